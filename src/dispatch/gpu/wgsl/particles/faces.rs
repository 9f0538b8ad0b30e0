//! Writes what follows the kernel for a particle that it has moved.

use std::fmt::Write;

use super::LoopWriter;
use crate::dispatch::gpu::wgsl::array::kept_copy;
use crate::dispatch::gpu::wgsl::joined;
use crate::dispatch::plan::particles::confine::{AxisEnds, confine};
use crate::dispatch::plan::particles::{Motion, status};
use crate::error::Result;
use crate::kernel::lower::lower_function;
use crate::kernel::probe::Helper;
use crate::kernel::program::Program;
use crate::kernel::scalar::{Real, ScalarType};
use crate::kernel::value::Value;

fn typed_confine<T: Real>() -> Result<Program> {
    lower_function(confine::<T>::describe(), &[T::TYPE, AxisEnds::<T>::TYPE, <[u32; 2]>::TYPE])
}

impl LoopWriter<'_> {
    /// The call of `confine` for `x`, between the `ends` that these numbers of the axis give.
    pub(super) fn confine(
        &mut self,
        axis: usize,
        x: &str,
        ends: AxisEnds<&'static str>,
    ) -> Result<String> {
        if self.shader.declared.insert("confine".into()) {
            let program = if self.work.real == ScalarType::F32 {
                typed_confine::<f32>()
            } else {
                typed_confine::<f64>()
            }?;
            let signature = format!("{}, x5: u32, x6: u32", self.parameters("x", 5));
            let parameters = Vec::from_iter((0..7).map(|n| format!("x{n}")));
            self.shader.function("confine", &signature, &program, &parameters)?;
        }
        let ends = self.of_axis(axis, ends);
        let faces = self.of_axis(axis, ["lower", "upper"]);
        Ok(format!("confine({x}, {}, {})", joined(ends, ", "), joined(faces, ", ")))
    }

    /// The statements before the kernel, which may fail before it stores the position.
    pub(super) fn load_position(&mut self, motion: &Motion) -> String {
        let load = |&array: &usize| {
            let (column, cell) = self.own_cell(array);
            format!("{} = {column}({cell});\n", kept_copy(array))
        };
        motion.positions.iter().map(load).collect()
    }

    /// The statements that apply the faces' conditions, and mark a particle that must leave.
    pub(super) fn write_faces(&mut self, motion: &Motion) -> Result<String> {
        let mut loads = String::new();
        let mut confined = String::new();
        let mut is_finite = Vec::new();
        let mut is_own = Vec::new();
        for (axis, &array) in motion.positions.iter().enumerate() {
            let (column, cell) = self.own_cell(array);
            let call =
                self.confine(axis, &format!("x{axis}"), ["low", "high", "last", "length"])?;
            let [low, high, is_first, is_last] =
                self.of_axis(axis, ["own_low", "own_high", "is_first", "is_last"]);
            let velocities = motion.velocities.iter().filter(|(along, _)| *along == axis);
            let turns = Vec::from_iter(velocities.map(|&(_, array)| {
                let (column, cell) = self.own_cell(array);
                format!("set_{column}({cell}, -{column}({cell}));")
            }));
            let _ = writeln!(loads, "let x{axis} = {};", kept_copy(array));
            let _ = writeln!(
                confined,
                "if (x{axis} < {low}) | (x{axis} >= {high}) {{
                let fate = {call};
                set_{column}({cell}, fate.v0);
                if fate.v1 {{ {} }}
                leaves |= ((fate.v0 < {low}) & !{is_first}) | ((fate.v0 >= {high}) & !{is_last});
                if (absorbed_by == 0u) & (fate.v2 != 0u) {{ absorbed_by = {}u + fate.v2; }}
                }}",
                joined(turns, " "),
                2 * axis,
            );
            is_finite.push(format!("is_finite_{}(x{axis})", self.real));
            is_own.push(format!("(x{axis} >= {low}) & (x{axis} < {high})"));
        }
        let count = self.shader.atomic(
            "atomicAdd",
            "status",
            &format!("{}u + absorbed_by - 1u", status::ABSORBED),
            "1u",
        );
        Ok(format!(
            "{loads}
            if !({}) {{
            report({}u);
            }} else if !({}) {{
            var leaves = false;
            var absorbed_by = 0u;
            {confined}
            if absorbed_by != 0u {{ {count}; }}
            if leaves | (absorbed_by != 0u) {{ mark(); }}
            }}\n",
            joined(is_finite, " & "),
            status::NOT_FINITE,
            joined(is_own, " & "),
        ))
    }
}
