//! Writes atomic updates, and a group's own copies of scatter targets.

use super::function::{FunctionWriter, emit};
use super::maths::MathsModule;
use super::operation::literal;
use super::{Shader, joined, type_name};
use crate::dispatch::capture::scatter::identity;
use crate::kernel::program::{ArrayType, Operand, Update, Variable};
use crate::kernel::scalar::ScalarType;

/// WGSL has no atomics on floats that can be relied on, so those are kept as their bits.
pub(super) fn stored_as(ty: ScalarType) -> ScalarType {
    if ty.is_float() { ty.unsigned() } else { ty }
}

impl Shader {
    /// Adds a function of a position in `variable` and the operands, which returns the old value.
    fn updater(&mut self, variable: &str, ty: ScalarType, update: Update) -> String {
        let name = format!("update_{variable}_{update:?}");
        let value = type_name(ty);
        let bits = type_name(stored_as(ty));
        if ty.is_float() && matches!(update, Update::Min | Update::Max) {
            self.import(MathsModule::Classify, ty);
        }
        let shortcut = match update {
            Update::Add if ty.is_float() => self.native_addition(variable, ty, "a"),
            Update::Sub if ty.is_float() => self.native_addition(variable, ty, "-a"),
            _ => String::new(),
        };
        let mut atomic = |operation: &str, operands: &str| {
            self.atomic(operation, variable, "position", operands)
        };
        let extreme = |low: &str, high: &str| {
            let wins = format!("({low} < {high}) | ((a == old) & is_sign_negative_{value}({low}))");
            format!("select(old, a, is_nan_{value}(a) | (!is_nan_{value}(old) & ({wins})))")
        };
        // What has no built-in is an expression for the new value.
        let new = match (update, ty.is_float()) {
            (Update::CompareExchange, _) => {
                Some(format!("select(old, b, seen == bitcast<{bits}>(a))"))
            }
            (Update::Load | Update::Swap, _) | (_, false) => None,
            (Update::Min, true) => Some(extreme("a", "old")),
            (Update::Max, true) => Some(extreme("old", "a")),
            (Update::Sub, true) => Some("old - a".into()),
            (_, true) => Some("old + a".into()),
        };
        let body = match (update, new) {
            // A weak exchange may fail for no reason, so even one alone needs the loop.
            (_, Some(new)) => format!(
                "var seen = {};
                loop {{
                    let old = bitcast<{value}>(seen);
                    let wanted = bitcast<{bits}>({new});
                    if wanted == seen {{ break; }}
                    let attempt = {};
                    if attempt.exchanged {{ break; }}
                    seen = attempt.old_value;
                }}
                return bitcast<{value}>(seen);",
                atomic("atomicLoad", ""),
                atomic("atomicCompareExchangeWeak", "seen, wanted"),
            ),
            (Update::Load, _) => format!("return bitcast<{value}>({});", atomic("atomicLoad", "")),
            (Update::Swap, _) => {
                let old = atomic("atomicExchange", &format!("bitcast<{bits}>(a)"));
                format!("return bitcast<{value}>({old});")
            }
            _ => format!("return {};", atomic(&format!("atomic{update:?}"), "a")),
        };
        let operands = match update {
            Update::Load => String::new(),
            Update::CompareExchange => format!("a: {value}, b: {value}"),
            _ => format!("a: {value}"),
        };
        self.declare(&name, |_| {
            format!("fn {name}(position: Position, {operands}) -> {value} {{\n{shortcut}{body}\n}}")
        });
        name
    }

    /// The statement that adds `addend` and returns, where the GPU has an instruction for that.
    fn native_addition(&mut self, variable: &str, ty: ScalarType, addend: &str) -> String {
        let (value, bits) = (type_name(ty), type_name(stored_as(ty)));
        let name = format!("float_addend_{value}");
        self.declare(&name, |_| {
            format!("fn {name}(a: {value}) -> {bits} {{ return bitcast<{bits}>(a); }}")
        });
        // The instruction flushes subnormal numbers of 32 bits, which a larger addend hides.
        let is_exact = if ty == ScalarType::F32 { " && !(abs(a) < 0x1p-100f)" } else { "" };
        let old = self.atomic("atomicAdd", variable, "position", &format!("{name}({addend})"));
        format!("if HAS_FLOAT_ATOMICS{is_exact} {{ return bitcast<{value}>({old}); }}\n")
    }

    /// Gives each group a copy of the first `scalars` of a scatter target, which it joins to the
    /// real one after its last index.
    pub(in crate::dispatch::gpu) fn copy_for_each_group(
        &mut self,
        array: usize,
        ty: ArrayType,
        update: Update,
        scalars: usize,
    ) {
        let scalar = ty.element.components().0;
        let threads = self.mapping.threads();
        let copy = format!("copy_{array}");
        let bits = stored_as(scalar);
        self.position(array, ty, &[]);
        self.declared.insert(copy.clone());
        self.workgroup_array(
            &copy,
            &format!("atomic<{}>", type_name(bits)),
            bits.bits() as usize / 8,
            scalars,
        );
        let untouched = literal(bits, identity(update, scalar));
        let publish = self.updater(&format!("array_{array}"), scalar, update);
        let each = format!("for (var n = thread; n < {scalars}u; n += {threads}u)");
        self.before_loop +=
            &format!("{each} {{ atomicStore(&{copy}[n], {untouched}); }}\nworkgroupBarrier();\n");
        self.after_loop += &format!(
            "workgroupBarrier();\n{each} {{\nlet own = atomicLoad(&{copy}[n]);\nif own != {untouched} {{ {publish}(Position(n), bitcast<{}>(own)); }}\n}}\n",
            type_name(scalar)
        );
    }
}

impl FunctionWriter<'_> {
    pub(super) fn update(
        &mut self,
        array: usize,
        index: &[Operand],
        component: usize,
        update: Update,
        operands: &[Operand],
        result: Variable,
    ) {
        let position = self.locate(array, index);
        let copy = format!("copy_{array}");
        let variable =
            if self.shader.declared.contains(&copy) { copy } else { format!("array_{array}") };
        let updater = self.shader.updater(&variable, self.program.variables[result].ty, update);
        let operands = joined(operands.iter().map(|operand| self.operand(*operand)), ", ");
        let position = self.shader.component_at(array, &position, component);
        emit!(self, "let v{result} = {updater}({position}, {operands});");
    }
}
