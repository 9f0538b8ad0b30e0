//! Writes a kernel's loads and stores.

use super::atomic::stored_as;
use super::function::{FunctionKind, FunctionWriter, emit};
use super::storage::CellType;
use super::{Binding, GuardBound, Shader, Word, joined, type_name};
use crate::dispatch::memory::gpu::fault::Cause;
use crate::kernel::program::{Access, ArrayType, Operand, OutputComponent, Variable};
use crate::kernel::scalar::ScalarType;
use crate::layout::AXES;

/// The variable that has the own cell of an array of scalars, if [`Shader::keep_own_cell`] has made one.
pub(super) fn kept_copy(array: usize) -> String {
    format!("own_{array}")
}

impl Shader {
    /// Makes the kernel leave what it stores in `array` in a variable too. Loading it again would
    /// wait for the store.
    pub(in crate::dispatch::gpu) fn keep_own_cell(&mut self, array: usize, ty: ScalarType) {
        let name = kept_copy(array);
        self.declare(&name, |_| format!("var<private> {name}: {};", type_name(ty)));
    }

    /// The array through whose binding `array` is reached.
    fn bound_as(&self, array: usize) -> usize {
        self.aliases.get(array).copied().flatten().unwrap_or(array)
    }

    /// Declares the binding of `array`, and gives the position of a cell's first scalar in it.
    ///
    /// A cell that exists has a position that fits its type, so the terms may wrap.
    pub(super) fn position(&mut self, array: usize, ty: ArrayType, index: &[String]) -> String {
        let (scalar, components) = ty.element.components();
        let bound = self.bound_as(array);
        let name = format!("array_{bound}");
        let read_only = bound == array && !ty.is_written();
        let cell = match ty.access {
            Access::Atomic | Access::Scatter(_) => CellType::Atomic(stored_as(scalar)),
            _ => CellType::Scalar(scalar),
        };
        // Scratch has been declared with the team.
        self.bind(Binding::Array(bound), &name, cell, read_only);
        let mut position = self.position_word(Word::Origin(array));
        for (axis, component) in (AXES - index.len()..).zip(index) {
            position += &format!(" + Position(bitcast<u64>({component}))");
            if axis < AXES - 1 {
                position += &format!(" * {}", self.position_word(Word::Stride(array, axis)));
            }
        }
        format!("({position}) * {}", if self.is_split(array) { 1 } else { components })
    }

    pub(super) fn is_split(&self, array: usize) -> bool {
        self.splits.get(array) == Some(&true)
    }

    /// The position of one `component` of the cell at `position`.
    pub(super) fn component_at(
        &mut self,
        array: usize,
        position: &str,
        component: usize,
    ) -> String {
        if !self.is_split(array) {
            return format!("{position} + {component}");
        }
        format!("{position} + {component} * {}", self.position_word(Word::ComponentStride(array)))
    }

    pub(super) fn own_index(&self) -> Vec<String> {
        self.axes().map(|axis| format!("at[{axis}]")).collect()
    }

    /// The body of the function that makes the test of `Guard::allows`, for a team's `tile`.
    fn test_of_guard(&mut self, array: usize, dimensions: usize, tile: &[i64]) -> String {
        let mut tests = Vec::new();
        let mut outside = Vec::new();
        for axis in AXES - dimensions..AXES {
            let [begin, end, owned_begin, owned_end, radius] = [
                GuardBound::ReadableBegin,
                GuardBound::ReadableEnd,
                GuardBound::OwnedBegin,
                GuardBound::OwnedEnd,
                GuardBound::Radius,
            ]
            .map(|bound| self.word(Word::Guard(array, bound, axis), ScalarType::I64));
            tests.push(format!("(i{axis} >= {begin}) & (i{axis} < {end})"));
            tests.push(format!("(max(i{axis} - at[{axis}], at[{axis}] - i{axis}) <= {radius})"));
            outside.push(format!("u32((i{axis} < {owned_begin}) | (i{axis} >= {owned_end}))"));
        }
        for ((axis, own), extent) in (AXES - dimensions..).zip(self.axes()).zip(tile) {
            tests.push(format!("(bitcast<u64>(i{axis} - at[{own}]) < {extent}lu)"));
        }
        let lacks_corners = self.word(Word::LacksCorners(array), ScalarType::Bool);
        format!(
            "return ({}) && !({lacks_corners} && {} > 1u);",
            joined(tests, " & "),
            joined(outside, " + ")
        )
    }
}

impl FunctionWriter<'_> {
    /// Checks `index` if the launch could not prove it, and gives the variable with its position.
    pub(super) fn locate(&mut self, array: usize, index: &[Operand]) -> String {
        let mut index: Vec<_> = index.iter().map(|component| self.operand(*component)).collect();
        if let FunctionKind::Kernel(guards) = self.source
            && guards[array].is_tested()
        {
            let name = format!("allows_{array}");
            let axes = AXES - index.len()..AXES;
            self.shader.declare(&name, |shader| {
                let parameters = joined(axes.map(|axis| format!("i{axis}: i64")), ", ");
                format!(
                    "fn {name}({parameters}) -> bool {{\n{}\n}}",
                    shader.test_of_guard(array, index.len(), &guards[array].tile)
                )
            });
            let wide =
                std::iter::repeat_n("0li".into(), AXES - index.len()).chain(index.iter().cloned());
            self.fail_unless(
                &format!("{name}({})", joined(&index, ", ")),
                Cause::Array(array),
                wide,
            );
        }
        // Whether or not they wrap on this rank, so that all ranks have one shader.
        if let Some(last) = index.last_mut()
            && self.shader.is_split(array)
            && self.program.arrays[array].access == Access::Read
        {
            let [begin, end, period] =
                [GuardBound::OwnedBegin, GuardBound::OwnedEnd, GuardBound::Period].map(|bound| {
                    self.shader.word(Word::Guard(array, bound, AXES - 1), ScalarType::I64)
                });
            *last = format!(
                "({last} + select(select(0li, -{period}, {last} >= {end}), {period}, {last} < {begin}))"
            );
        }
        self.named_position(array, &index)
    }

    fn named_position(&mut self, array: usize, index: &[String]) -> String {
        let name = self.shader.fresh_name("position");
        let position = self.shader.position(array, self.program.arrays[array], index);
        emit!(self, "let {name} = {position};");
        name
    }

    /// The expression for one component of the cell at `position`.
    fn component(&mut self, array: usize, position: &str, component: usize) -> String {
        let name = format!("array_{}", self.shader.bound_as(array));
        let position = self.shader.component_at(array, position, component);
        self.shader.load(&name, &position)
    }

    fn set_component(&mut self, array: usize, position: &str, component: usize, value: &str) {
        let position = self.shader.component_at(array, position, component);
        emit!(self, "{}", self.shader.store(&format!("array_{array}"), &position, value));
    }

    pub(super) fn load(&mut self, array: usize, index: &[Operand], components: &[Variable]) {
        if self.load_near(index, components) {
            return;
        }
        let position = self.locate(array, index);
        for (component, &variable) in components.iter().enumerate() {
            if self.is_live[variable] {
                emit!(self, "let v{variable} = {};", self.component(array, &position, component));
            }
        }
    }

    pub(super) fn store(&mut self, array: usize, index: &[Operand], components: &[Operand]) {
        let position = self.locate(array, index);
        for (component, value) in components.iter().enumerate() {
            self.set_component(array, &position, component, &self.operand(*value));
        }
    }

    /// Whether the old value of a component that may be left as it is must be loaded. Otherwise a flag
    /// says whether to store it.
    fn needs_old(&self, array: usize, component: &OutputComponent) -> bool {
        component.is_read || component.loaded && self.shader.declared.contains(&kept_copy(array))
    }

    pub(super) fn load_own_cells(&mut self) {
        for output in &self.program.outputs {
            let position = self.named_position(output.array, &self.shader.own_index());
            for (number, component) in output.components.iter().enumerate() {
                if self.needs_old(output.array, component) {
                    let value = self.component(output.array, &position, number);
                    emit!(self, "v{} = {value};", component.variable);
                } else if component.loaded && component.leader == component.variable {
                    emit!(self, "var is_set_{} = false;", component.variable);
                    self.flagged.insert(component.variable);
                }
            }
        }
    }

    pub(super) fn store_own_cells(&mut self) {
        for output in &self.program.outputs {
            if self.shader.near_reads.is_some() {
                for (number, component) in output.components.iter().enumerate() {
                    emit!(self, "result_{number} = v{};", component.variable);
                }
                continue;
            }
            let position = self.named_position(output.array, &self.shader.own_index());
            let stored = output.components.iter().enumerate().filter(|(_, own)| own.stored);
            let stored = Vec::from_iter(stored);
            for run in stored.chunk_by(|(_, one), (_, other)| one.leader == other.leader) {
                let leader = run[0].1.leader;
                let is_flagged = self.flagged.contains(&leader);
                self.push(&if is_flagged { format!("if is_set_{leader} {{") } else { "{".into() });
                for (number, component) in run {
                    let value = format!("v{}", component.variable);
                    self.set_component(output.array, &position, *number, &value);
                }
                self.push("}");
            }
            for (_, component) in stored {
                if self.shader.declared.contains(&kept_copy(output.array)) {
                    emit!(self, "{} = v{};", kept_copy(output.array), component.variable);
                }
            }
        }
    }
}
