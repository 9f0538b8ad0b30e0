//! The entry point of `parallel_for`, and how a thread finds its index.

use std::fmt::Write;

use super::{Axis, GROUP_THREADS, Shader, Word};
use crate::kernel::scalar::ScalarType;

impl Shader {
    /// The statement that sets one component of `at` from the position along that axis.
    pub(super) fn set_coordinate(&mut self, axis: usize, position: &str) -> String {
        let mut distance = format!("bitcast<i64>(u64({position}))");
        if self.strided {
            distance +=
                &format!(" * {}", self.word(Word::Range(Axis::Step, axis), ScalarType::I64));
        }
        format!(
            "at[{axis}] = {} + {distance};\n",
            self.word(Word::Range(Axis::Begin, axis), ScalarType::I64)
        )
    }

    /// Adds `fn place(group)`, which sets `at` for this thread and says whether that is in range.
    pub(super) fn place(&mut self) {
        let mut text =
            String::from("fn place(group: u32) -> bool {\nvar rest = group;\nvar inside = true;\n");
        for axis in self.axes().rev() {
            let is_outermost = axis == self.axes().start;
            let mut word = |what| self.unsigned(Word::Range(what, axis));
            let _ = writeln!(text, "var group_{axis} = rest;");
            if !is_outermost {
                let _ = writeln!(
                    text,
                    "rest = u32((u64(rest) * u64({})) >> {});",
                    word(Axis::Reciprocal),
                    word(Axis::ReciprocalShift)
                );
                let _ = writeln!(text, "group_{axis} -= rest * {};", word(Axis::Groups));
            }
            let (span, shift) = (word(Axis::Span), word(Axis::ThreadShift));
            let _ = writeln!(
                text,
                "let position_{axis} = (group_{axis} << {span}) + ((thread >> {shift}) & ((1u << {span}) - 1u));"
            );
            let _ = writeln!(text, "inside &= position_{axis} < {};", word(Axis::Count));
            text += &self.set_coordinate(axis, &format!("position_{axis}"));
        }
        self.add(text + "return inside;\n}");
    }
}

pub(in crate::dispatch::gpu) fn write_for(shader: &mut Shader) {
    shader.place();
    let entry = shader.entry(GROUP_THREADS);
    shader.add(format!("{entry}\nif place(group) {{ body(); }}\n}}"));
}
