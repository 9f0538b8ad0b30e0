//! The float functions that WGSL lacks or leaves too inexact. A shader asks for those that it calls.

use super::Shader;
use crate::kernel::scalar::ScalarType;

/// What every constant passes through.
pub(super) const LITERALS: &str = include_str!("maths/literals.wgsl");

/// A file of functions, whose names end in their precision.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MathsModule {
    Integer,
    Classify,
    Bits,
    Pair,
    Logarithm,
    Exponential,
    Trigonometric,
    Hyperbolic,
    Erf,
}

impl MathsModule {
    /// The one that has an [`Elementary`](crate::kernel::program::Operation::Elementary) function.
    pub(super) fn with(function: &str) -> Self {
        match function {
            "rem" => Self::Bits,
            "ln" | "log2" | "log10" | "ln_1p" => Self::Logarithm,
            "exp" | "exp2" | "exp_m1" | "powf" | "cbrt" | "hypot" => Self::Exponential,
            "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "atan2" => Self::Trigonometric,
            "sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh" => Self::Hyperbolic,
            "erf" => Self::Erf,
            _ => unreachable!("no typed form calls `{function}`"),
        }
    }

    /// Those that it calls, apart from what they call.
    fn callees(self) -> &'static [Self] {
        match self {
            Self::Integer | Self::Classify => &[],
            Self::Bits => &[Self::Integer, Self::Classify],
            Self::Pair => &[Self::Bits],
            Self::Logarithm | Self::Trigonometric => &[Self::Pair],
            Self::Exponential => &[Self::Logarithm],
            Self::Hyperbolic | Self::Erf => &[Self::Exponential],
        }
    }

    pub(super) fn text(self, is_wide: bool) -> &'static str {
        macro_rules! file {
            ($name:literal) => {
                match is_wide {
                    true => include_str!(concat!("maths/", $name, "_f64.wgsl")),
                    false => include_str!(concat!("maths/", $name, "_f32.wgsl")),
                }
            };
        }
        match self {
            Self::Integer => include_str!("maths/integer.wgsl"),
            Self::Classify => file!("classify"),
            Self::Bits => file!("bits"),
            Self::Pair => file!("pair"),
            Self::Logarithm => file!("logarithm"),
            Self::Exponential => file!("exponential"),
            Self::Trigonometric => file!("trigonometric"),
            Self::Hyperbolic => file!("hyperbolic"),
            Self::Erf => file!("erf"),
        }
    }
}

impl Shader {
    /// Lets it call the functions of `module` for floats of type `ty`.
    pub(super) fn import(&mut self, module: MathsModule, ty: ScalarType) {
        self.note_type(ty);
        // Both precisions share the integers.
        if self.maths.insert((module, ty == ScalarType::F64 && module != MathsModule::Integer)) {
            module.callees().iter().for_each(|callee| self.import(*callee, ty));
        }
    }
}
