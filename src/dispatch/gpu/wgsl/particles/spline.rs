//! Writes the arithmetic of splines from its Rust, and rounds its results to whole numbers.

use super::LoopWriter;
use crate::dispatch::gpu::particles::numbers::Key;
use crate::dispatch::gpu::wgsl::joined;
use crate::dispatch::plan::particles::spline::{leg, path, path_end, relay, weights, with_points};
use crate::error::Result;
use crate::kernel::lower::lower_function;
use crate::kernel::probe::Helper;
use crate::kernel::program::Program;
use crate::kernel::scalar::{Real, ScalarType};
use crate::kernel::value::Value;

/// Adding it leaves a whole number in the lowest bits, which is quicker than a conversion.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// The functions of [`crate::dispatch::plan::particles::spline`], some for so many points.
#[derive(Clone, Copy)]
pub(super) enum SplineFunction {
    Weights(usize),
    /// The same, with the same bits in every shader.
    ExactWeights(usize),
    PathEnd,
    Path,
    Relay,
    Leg(usize),
}

impl SplineFunction {
    fn name(self) -> String {
        match self {
            Self::Weights(points) => format!("weights_{points}"),
            Self::ExactWeights(points) => format!("exact_weights_{points}"),
            Self::PathEnd => "path_end".into(),
            Self::Path => "path".into(),
            Self::Relay => "relay".into(),
            Self::Leg(points) => format!("leg_{points}"),
        }
    }

    fn typed<T: Real>(self) -> Result<Program> {
        match self {
            Self::Weights(points) | Self::ExactWeights(points) => {
                lower_function(with_points!(points, N => weights::<T, N>::describe()), &[T::TYPE])
            }
            Self::PathEnd => {
                lower_function(path_end::<T>::describe(), &[T::TYPE, T::TYPE, <[T; 2]>::TYPE])
            }
            Self::Path => lower_function(path::<T>::describe(), &[T::TYPE; 2]),
            Self::Relay => lower_function(relay::<T>::describe(), &[T::TYPE; 3]),
            Self::Leg(points) => lower_function(
                with_points!(points, N => leg::<T, N>::describe(); 2 3 4 5),
                &[T::TYPE; 3],
            ),
        }
    }
}

impl LoopWriter<'_> {
    /// The call of `function`, whose result has the members `v0`, `v1` and so on.
    pub(super) fn spline(
        &mut self,
        function: SplineFunction,
        arguments: &[String],
    ) -> Result<String> {
        let name = function.name();
        if self.shader.declared.insert(name.clone()) {
            let program = if self.work.real == ScalarType::F32 {
                function.typed::<f32>()
            } else {
                function.typed::<f64>()
            }?;
            let parameters = Vec::from_iter((0..arguments.len()).map(|n| format!("x{n}")));
            let signature = self.parameters("x", arguments.len());
            self.shader.float_guard =
                matches!(function, SplineFunction::ExactWeights(_)).then(|| self.guard()).flatten();
            self.shader.function(&name, &signature, &program, &parameters)?;
            self.shader.float_guard = None;
        }
        Ok(format!("{name}({})", joined(arguments, ", ")))
    }

    /// A function that gives its argument, and across which the driver can neither fuse nor reorder, if it would.
    fn guard(&mut self) -> Option<&'static str> {
        if self.shader.rounds_as_written {
            return None;
        }
        let (real, bits) = (self.real, self.work.real.bits());
        let zero = self.number(Key::Loop("zero"));
        self.shader.declare("as_written", |_| {
            format!("fn as_written(x: {real}) -> {real} {{ return bitcast<{real}>(bitcast<u{bits}>(x) ^ u{bits}({zero})); }}")
        });
        Some("as_written")
    }

    /// A product that has the same bits in every shader.
    pub(super) fn exact_product(&mut self, left: &str, right: &str) -> String {
        format!("{}({left} * {right})", self.guard().unwrap_or_default())
    }

    /// The same as an `i64`. One that `is_short` fits 32 bits.
    pub(super) fn whole_product(&mut self, left: &str, right: &str, is_short: bool) -> String {
        let product = self.exact_product(left, right);
        let shifted = match self.work.real {
            ScalarType::F32 if is_short => return format!("i64(i32(round({product})))"),
            ScalarType::F32 => return format!("i64({product})"),
            _ if self.shader.rounds_as_written => format!("fma({left}, {right}, f64({ROUNDER:?}))"),
            _ => format!("{product} + f64({ROUNDER:?})"),
        };
        format!("(bitcast<i64>({shifted}) - {}li)", ROUNDER.to_bits())
    }
}
