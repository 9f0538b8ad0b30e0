//! Scalar operations as WGSL expressions with Rust's meaning.

use super::type_name;
use crate::kernel::program::Operation;
use crate::kernel::scalar::ScalarType::{self, Bool, F64, U32, U64};
use crate::kernel::syntax::Operator;

/// An expression that is cheap to repeat, and its type.
pub(super) type Typed = (String, ScalarType);

/// A `u8` or a `u16` is kept in the low bits of a `u32`.
pub(super) fn operation(operation: Operation, ty: ScalarType, operands: &[Typed]) -> String {
    let value = in_register(operation, ty, operands);
    if ty.bits() < 32 { format!("({value}) & {}u", ty.limits().1) } else { value }
}

fn in_register(operation: Operation, ty: ScalarType, operands: &[Typed]) -> String {
    let all = super::joined(operands.iter().map(|(text, _)| text), ", ");
    let name = type_name(ty);
    match (operation, operands) {
        (Operation::Copy | Operation::Opaque, _) => all,
        (Operation::Negate, _) if ty.is_float() => format!("-{all}"),
        (Operation::Negate, _) => format!("{name}() - {all}"),
        (Operation::Not, _) if ty == Bool => format!("!{all}"),
        (Operation::Not, _) => format!("~{all}"),
        (Operation::Binary(operator), [left, right]) => binary(operator, left, right),
        (Operation::Select, [(condition, _), (then, _), (otherwise, _)]) => {
            format!("select({otherwise}, {then}, {condition})")
        }
        (Operation::Cast, [(value, from)]) => cast(value, *from, ty),
        (Operation::Reinterpret, _) => format!("bitcast<{name}>({all})"),
        (Operation::Min, _) => format!("min({all})"),
        (Operation::Max, _) => format!("max({all})"),
        (Operation::Native(method), [(_, operand_type), ..]) => native(method, *operand_type, &all),
        (Operation::Elementary(method), _) => format!("{method}_{name}({all})"),
        _ => {
            unreachable!("{operation:?} with {} operands is not in any typed form", operands.len())
        }
    }
}

fn binary(operator: Operator, (a, ty): &Typed, (b, right_type): &Typed) -> String {
    let symbol = match operator {
        // Rust masks the count; a GPU need not.
        Operator::Shl | Operator::Shr => {
            let symbol = if operator == Operator::Shl { "<<" } else { ">>" };
            return format!("{a} {symbol} ({} & {}u)", cast(b, *right_type, U32), ty.bits() - 1);
        }
        // Vulkan leaves the remainder of negative numbers undefined.
        Operator::Rem => return format!("{a} - ({a} / {b}) * {b}"),
        // WGSL's `!=` is false for NaN.
        Operator::Ne => return format!("!({a} == {b})"),
        Operator::BitXor if *ty == Bool => "!=",
        Operator::Add => "+",
        Operator::Sub => "-",
        Operator::Mul => "*",
        Operator::Div => "/",
        Operator::BitAnd => "&",
        Operator::BitOr => "|",
        Operator::BitXor => "^",
        Operator::Eq => "==",
        Operator::Lt => "<",
        Operator::Le => "<=",
        Operator::Gt => ">",
        Operator::Ge => ">=",
    };
    if *ty == Bool && operator.compares() {
        format!("u32({a}) {symbol} u32({b})")
    } else {
        format!("{a} {symbol} {b}")
    }
}

fn native(method: &str, ty: ScalarType, x: &str) -> String {
    let (low, high) = (format!("u32({x})"), format!("u32({x} >> 32u)"));
    let zeros = |count: &str, near: &str, far: &str| {
        format!("select({count}({near}), 32u + {count}({far}), {near} == 0u)")
    };
    match (method, ty) {
        ("count_ones", U64) => format!("countOneBits({low}) + countOneBits({high})"),
        ("leading_zeros", U64) => zeros("countLeadingZeros", &high, &low),
        ("trailing_zeros", U64) => zeros("countTrailingZeros", &low, &high),
        ("count_ones", _) => format!("countOneBits({x})"),
        ("leading_zeros", _) => format!("countLeadingZeros({x})"),
        ("trailing_zeros", _) => format!("countTrailingZeros({x})"),
        ("trunc" | "round_ties_even", F64) => format!("{method}_f64({x})"),
        ("round_ties_even", _) => format!("round({x})"),
        ("mul_add", _) => format!("fma({x})"),
        _ => format!("{method}({x})"),
    }
}

pub(super) fn cast(value: &str, from: ScalarType, to: ScalarType) -> String {
    let (source, target) = (type_name(from), type_name(to));
    if from == to {
        value.into()
    } else if from == Bool {
        cast(&format!("u32({value})"), U32, to)
    } else if to.is_float() {
        format!("{target}({value})")
    } else if from.is_float() {
        // WGSL saturates at the last float that fits, where Rust gives the greatest integer.
        let greatest = to.limits().1;
        let limit = literal(from, from.float((greatest + 1) as f64));
        let saturated = format!(
            "select({target}({value}), {}, {value} >= {limit})",
            literal(to, greatest as u64)
        );
        format!("select({saturated}, {target}(), is_nan_{source}({value}))")
    } else {
        // The width changes with the signedness kept, which naga gets right.
        let resized = match (from.is_signed_integer(), to.bits()) {
            (true, 64) => "i64",
            (true, _) => "i32",
            (false, _) => type_name(to.unsigned()),
        };
        format!("bitcast<{target}>({resized}({value}))")
    }
}

/// A constant. Its bits pass through a function, since WGSL has no literal for many values and
/// refuses to fold others, such as a division by zero.
pub(super) fn literal(ty: ScalarType, word: u64) -> String {
    match (ty, ty.bits()) {
        (Bool, _) => format!("(late_u32({word}u) != 0u)"),
        (_, 64) => format!("bitcast<{}>(late_u64({word}lu))", type_name(ty)),
        _ => format!("bitcast<{}>(late_u32({word}u))", type_name(ty)),
    }
}

/// A scalar as the `u64` that the host calls its word.
pub(super) fn to_word(value: &str, ty: ScalarType) -> String {
    match ty {
        Bool => format!("u64(u32({value}))"),
        _ => format!("u64(bitcast<{}>({value}))", type_name(ty.unsigned())),
    }
}

pub(super) fn from_word(word: &str, ty: ScalarType) -> String {
    match ty {
        Bool => format!("({word} != 0lu)"),
        _ => format!("bitcast<{}>({}({word}))", type_name(ty), type_name(ty.unsigned())),
    }
}
