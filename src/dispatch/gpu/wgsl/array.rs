//! Writes a kernel's loads and stores.

use super::function::{Function, Source, emit};
use super::{Binding, Bound, Word, joined, type_name};
use crate::dispatch::gpu::fault::Cause;
use crate::kernel::program::{Operand, Variable};
use crate::kernel::scalar::ScalarType;
use crate::layout::AXES;

impl Function<'_> {
    /// Binds `array`, and gives the position of a cell's first scalar in it.
    ///
    /// A cell that exists has a position below 2^32, so all of it is worked out modulo that.
    fn position(&mut self, array: usize, index: &[String]) -> String {
        let ty = self.program.arrays[array];
        let (scalar, components) = ty.element.components();
        self.shader.bind(
            Binding::Array(array),
            &format!("array_{array}"),
            &format!("array<{}>", type_name(scalar)),
            !ty.written,
        );
        let mut position = self.shader.unsigned(Word::Origin(array));
        for (axis, component) in (AXES - index.len()..).zip(index) {
            position += &format!(" + u32(bitcast<u64>({component}))");
            if axis < AXES - 1 {
                position += &format!(" * {}", self.shader.unsigned(Word::Stride(array, axis)));
            }
        }
        let name = self.shader.fresh_name("position");
        emit!(self, "let {name} = ({position}) * {components}u;");
        name
    }

    pub(super) fn load(&mut self, array: usize, index: &[Operand], components: &[Variable]) {
        let index: Vec<_> = index.iter().map(|component| self.operand(*component)).collect();
        if matches!(self.source, Source::Kernel(guards) if guards[array].checked) {
            self.check(array, &index);
        }
        let position = self.position(array, &index);
        for (component, variable) in components.iter().enumerate() {
            emit!(self, "let v{variable} = array_{array}[{position} + {component}u];");
        }
    }

    /// The test of `Guard::allows`.
    fn check(&mut self, array: usize, index: &[String]) {
        let name = format!("allows_{array}");
        self.shader.declare(&name, |shader| {
            let (mut parameters, mut tests, mut outside) = (Vec::new(), Vec::new(), Vec::new());
            for axis in AXES - index.len()..AXES {
                let mut bound =
                    |bound| shader.word(Word::Guard(array, bound, axis), ScalarType::I64);
                parameters.push(format!("i{axis}: i64"));
                tests.push(format!(
                    "(i{axis} >= {}) & (i{axis} < {})",
                    bound(Bound::ReadableBegin),
                    bound(Bound::ReadableEnd)
                ));
                tests.push(format!(
                    "(max(i{axis} - at[{axis}], at[{axis}] - i{axis}) <= {})",
                    bound(Bound::Radius)
                ));
                outside.push(format!(
                    "u32((i{axis} < {}) | (i{axis} >= {}))",
                    bound(Bound::OwnedBegin),
                    bound(Bound::OwnedEnd)
                ));
            }
            let lacks_corners = shader.word(Word::LacksCorners(array), ScalarType::Bool);
            format!(
                "fn {name}({}) -> bool {{\nreturn {} && !({lacks_corners} && {} > 1u);\n}}",
                joined(parameters, ", "),
                format_args!("({})", joined(tests, " & ")),
                joined(outside, " + "),
            )
        });
        let wide =
            std::iter::repeat_n("0li".into(), AXES - index.len()).chain(index.iter().cloned());
        self.fail_unless(&format!("{name}({})", joined(index, ", ")), Cause::Array(array), wide);
    }

    fn own_position(&mut self, array: usize) -> String {
        let index: Vec<_> = self.shader.axes().map(|axis| format!("at[{axis}]")).collect();
        self.position(array, &index)
    }

    pub(super) fn load_own_cells(&mut self) {
        for output in &self.program.outputs {
            let position = self.own_position(output.array);
            for (number, component) in
                output.components.iter().enumerate().filter(|(_, component)| component.loaded)
            {
                emit!(
                    self,
                    "v{} = array_{}[{position} + {number}u];",
                    component.variable,
                    output.array
                );
            }
        }
    }

    pub(super) fn store_own_cells(&mut self) {
        for output in &self.program.outputs {
            let position = self.own_position(output.array);
            for (number, component) in
                output.components.iter().enumerate().filter(|(_, component)| component.stored)
            {
                emit!(
                    self,
                    "array_{}[{position} + {number}u] = v{};",
                    output.array,
                    component.variable
                );
            }
        }
    }
}
