//! Writes atomic updates, and a group's own copies of scatter targets.

use super::function::{Function, emit};
use super::operation::literal;
use super::{Shader, joined, type_name};
use crate::dispatch::scatter::identity;
use crate::kernel::program::{ArrayType, Operand, Update, Variable};
use crate::kernel::scalar::ScalarType;

/// GPUs have no atomics on floats that can be relied on, so those are kept as their bits.
pub(super) fn stored_as(ty: ScalarType) -> ScalarType {
    if ty.is_float() { ty.unsigned() } else { ty }
}

impl Shader {
    /// Adds a function of a position in `variable` and the operands, which returns the old value.
    fn updater(&mut self, variable: &str, ty: ScalarType, update: Update) -> String {
        let (name, cell) =
            (format!("update_{variable}_{update:?}"), format!("&{variable}[position]"));
        let (value, bits) = (type_name(ty), type_name(stored_as(ty)));
        // A weak exchange may fail for no reason, so even one alone needs the loop.
        let by_exchange = |new: &str| {
            format!(
                "var seen = atomicLoad({cell});
                loop {{
                    let old = bitcast<{value}>(seen);
                    let wanted = bitcast<{bits}>({new});
                    if wanted == seen {{ break; }}
                    let attempt = atomicCompareExchangeWeak({cell}, seen, wanted);
                    if attempt.exchanged {{ break; }}
                    seen = attempt.old_value;
                }}
                return bitcast<{value}>(seen);"
            )
        };
        let extreme = |low: &str, high: &str| {
            let wins = format!("({low} < {high}) | ((a == old) & is_sign_negative_{value}({low}))");
            by_exchange(&format!(
                "select(old, a, is_nan_{value}(a) | (!is_nan_{value}(old) & ({wins})))"
            ))
        };
        let body = match (update, ty.is_float()) {
            (Update::Load, _) => format!("return bitcast<{value}>(atomicLoad({cell}));"),
            (Update::Swap, _) => {
                format!("return bitcast<{value}>(atomicExchange({cell}, bitcast<{bits}>(a)));")
            }
            (Update::CompareExchange, _) => {
                by_exchange(&format!("select(old, b, seen == bitcast<{bits}>(a))"))
            }
            (_, false) => format!("return atomic{update:?}({cell}, a);"),
            (Update::Min, true) => extreme("a", "old"),
            (Update::Max, true) => extreme("old", "a"),
            (Update::Sub, true) => by_exchange("old - a"),
            (_, true) => by_exchange("old + a"),
        };
        let operands = match update {
            Update::Load => String::new(),
            Update::CompareExchange => format!("a: {value}, b: {value}"),
            _ => format!("a: {value}"),
        };
        self.declare(&name, |_| {
            format!("fn {name}(position: u32, {operands}) -> {value} {{\n{body}\n}}")
        });
        name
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
        let (scalar, threads) = (ty.element.components().0, self.mapping.threads());
        let (copy, bits) = (format!("copy_{array}"), stored_as(scalar));
        self.position(array, ty, &[]);
        self.declared.insert(copy.clone());
        self.workgroup_array(
            &copy,
            &format!("atomic<{}>", type_name(bits)),
            bits.bits() as usize / 8,
            scalars,
        );
        let (untouched, publish) = (
            literal(bits, identity(update, scalar)),
            self.updater(&format!("array_{array}"), scalar, update),
        );
        let each = format!("for (var n = thread; n < {scalars}u; n += {threads}u)");
        self.before_loop +=
            &format!("{each} {{ atomicStore(&{copy}[n], {untouched}); }}\nworkgroupBarrier();\n");
        self.after_loop += &format!(
            "workgroupBarrier();\n{each} {{\nlet own = atomicLoad(&{copy}[n]);\nif own != {untouched} {{ {publish}(n, bitcast<{}>(own)); }}\n}}\n",
            type_name(scalar)
        );
    }
}

impl Function<'_> {
    pub(super) fn update(
        &mut self,
        array: usize,
        index: &[Operand],
        component: usize,
        update: Update,
        operands: &[Operand],
        result: Variable,
    ) {
        let (position, copy) = (self.locate(array, index), format!("copy_{array}"));
        let variable =
            if self.shader.declared.contains(&copy) { copy } else { format!("array_{array}") };
        let updater = self.shader.updater(&variable, self.program.variables[result].ty, update);
        let operands = joined(operands.iter().map(|operand| self.operand(*operand)), ", ");
        emit!(self, "let v{result} = {updater}({position} + {component}u, {operands});");
    }
}
