//! The entry point of `parallel_for`, and how a thread finds its index.

use std::fmt::Write;

use super::{AxisWord, Fact, Shader, Word};
use crate::dispatch::gpu::grid::Mapping;
use crate::kernel::scalar::ScalarType::{Bool, I64, U64};

impl Shader {
    /// The statement that sets one component of `at` from the position along that axis.
    fn set_coordinate(&mut self, axis: usize, position: &str) -> String {
        let mut distance = format!("bitcast<i64>(u64({position}))");
        if self.strided {
            distance += &format!(" * {}", self.word(Word::Range(AxisWord::Step, axis), I64));
        }
        format!(
            "at[{axis}] = {} + {distance};\n",
            self.word(Word::Range(AxisWord::Begin, axis), I64)
        )
    }

    /// The statements that take `along_{axis}` off the row-major number `rest`.
    fn take_axis(&mut self, axis: usize, leaves_a_rest: bool) -> String {
        let mut text = format!("var along_{axis} = rest;\n");
        if leaves_a_rest {
            let [reciprocal, shift, divisor] =
                [AxisWord::Reciprocal, AxisWord::ReciprocalShift, AxisWord::Divisor]
                    .map(|what| self.unsigned(Word::Range(what, axis)));
            let _ = writeln!(
                text,
                "rest = u32((u64(rest) * u64({reciprocal})) >> {shift});\nalong_{axis} -= rest * {divisor};"
            );
        }
        text
    }

    /// Adds `fn place(group)`, which sets `at` for this thread and says whether that is in range.
    pub(super) fn place(&mut self) {
        let body =
            if self.mapping == Mapping::Boxes { self.place_in_box() } else { self.place_by_item() };
        self.add(format!("fn place(group: u32) -> bool {{\n{body}}}"));
    }

    /// With several axes this also sets `cells`, which the thread takes along the first.
    fn place_in_box(&mut self) -> String {
        let first = self.axes().start;
        let has_bands = self.dimensions > 1;
        let mut text = String::from("var rest = group;\nvar inside = true;\n");
        if has_bands {
            let is_flat = self.word(Word::Grid(Fact::IsFlat), Bool);
            let threads = self.mapping.threads();
            let _ = writeln!(text, "rest = select(group, group * {threads}u + thread, {is_flat});");
        }
        // What is then left is the band.
        text.extend(self.axes().rev().map(|axis| self.take_axis(axis, has_bands)));
        for axis in self.axes() {
            if axis != first {
                let band = self.unsigned(Word::Range(AxisWord::Band, axis));
                let _ = writeln!(text, "along_{axis} += rest * {band};");
            }
            let [span, shift, count] = [AxisWord::Span, AxisWord::ThreadShift, AxisWord::Count]
                .map(|what| self.unsigned(Word::Range(what, axis)));
            let _ = writeln!(
                text,
                "var position_{axis} = (along_{axis} << {span}) + ((thread >> {shift}) & ((1u << {span}) - 1u));"
            );
            if has_bands && axis == first {
                let turns = self.unsigned(Word::Grid(Fact::Turns));
                self.add("var<private> cells: u32;");
                let _ = writeln!(
                    text,
                    "position_{axis} <<= {turns};\ncells = min(1u << {turns}, {count} - position_{axis});"
                );
            }
            let _ = writeln!(text, "inside &= position_{axis} < {count};");
            text += &self.set_coordinate(axis, &format!("position_{axis}"));
        }
        text + "return inside;\n"
    }

    fn place_by_item(&mut self) -> String {
        let mut text =
            format!("item = {} + u64(group);\n", self.word(Word::Grid(Fact::FirstGroup), U64));
        if let Mapping::Items(threads) = self.mapping {
            let _ = writeln!(text, "item = item * {threads}lu + u64(thread);");
        }
        // With several axes there are fewer than 2^31 items.
        text += if self.dimensions == 1 { "let rest = item;\n" } else { "var rest = u32(item);\n" };
        for axis in self.axes().rev() {
            text += &self.take_axis(axis, axis != self.axes().start);
            text += &self.set_coordinate(axis, &format!("along_{axis}"));
        }
        let groups = self.unsigned(Word::Grid(Fact::Groups));
        let items = self.word(Word::Grid(Fact::Items), U64);
        text + &format!("return (group < {groups}) & (item < {items});\n")
    }

    /// The statements with which a thread does `work` for its `cells` along the first axis.
    ///
    /// They are counted by a shift, which hides their number from a driver that would unroll the
    /// loop. Its copies of the body might round differently, and the cuts decide which a cell gets.
    pub(super) fn march(&mut self, work: &str) -> String {
        let axis = self.axes().start;
        let step = match self.strided {
            true => self.word(Word::Range(AxisWord::Step, axis), I64),
            false => "1li".into(),
        };
        format!(
            "var left = 1u << (cells - 1u);
            loop {{
            {work}
            left >>= 1u;
            if left == 0u {{ break; }}
            at[{axis}] += {step};
            }}"
        )
    }

    /// A grid-stride loop in which each group does `turn` for the `count` groups from `first` on.
    pub(super) fn over_groups(&mut self, count: usize, turn: &str) -> String {
        let [groups, running] =
            [Fact::Groups, Fact::RunningGroups].map(|fact| self.unsigned(Word::Grid(fact)));
        let before = &self.before_loop;
        let after = &self.after_loop;
        format!(
            "if group >= {running} {{ return; }}\n{before}\
             for (var first = group * {count}u; first < {groups}; first += {running} * {count}u) {{\n{turn}}}\n{after}"
        )
    }
}

pub(in crate::dispatch::gpu) fn write_for(shader: &mut Shader) {
    shader.place();
    let work = match shader.mapping {
        Mapping::Boxes if shader.dimensions > 1 => {
            format!("if place(group) {{\n{}\n}}\n", shader.march("body();"))
        }
        Mapping::Boxes => "if place(group) { body(); }\n".into(),
        _ => shader.over_groups(1, "if place(first) { body(); }\n"),
    };
    let entry = shader.entry(shader.mapping.threads());
    shader.add(format!("{entry}\n{work}}}"));
}
