//! Recognises the indices that differ between all members of a team's nested range.
//!
//! Such an index holds each part of the range's own index, perhaps shifted by something that is the
//! same for all members. Two indices with the same key never name one cell for two members.

use quote::ToTokens;
use syn::{BinOp, Expr, Pat, Type};

use super::Translator;
use super::team::{Region, TEAM_FACTS};

/// One part of a range's index, shifted.
#[derive(Clone)]
pub(super) struct Shifted {
    pub(super) part: usize,
    /// Equal for equal shifts.
    pub(super) form: String,
}

pub(super) fn peeled(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Group(syn::ExprGroup { expr: inner, .. }) => peeled(inner),
        _ => expr,
    }
}

impl Translator {
    /// For each enclosing region, the key of `index` if it has one.
    pub(super) fn keys(&self, index: &Expr) -> Vec<(usize, Option<String>)> {
        let components = components(peeled(index));
        let key = |region: &Region| {
            let part_key = |part| {
                let shifted = components.iter().map(|component| self.shifted(region, component));
                shifted.enumerate().find_map(|(axis, shifted)| {
                    shifted
                        .filter(|shifted| shifted.part == part)
                        .map(|shifted| format!("{axis}:{};", shifted.form))
                })
            };
            (0..region.index_parts.unwrap_or(0)).map(part_key).collect()
        };
        self.regions.iter().map(|region| (region.number, key(region))).collect()
    }

    /// For each enclosing region, what `expr` is of its index.
    pub(super) fn shifted_index(&self, expr: &Expr) -> Vec<Option<Shifted>> {
        self.regions.iter().map(|region| self.shifted(region, expr)).collect()
    }

    /// Notes that the variable just bound by `pattern` is such an expression.
    pub(super) fn note_alias(&mut self, pattern: &Pat, shifted: Vec<Option<Shifted>>) {
        if let Ok(Some(local)) = self.scope.fixed_name(pattern) {
            for (region, shifted) in self.regions.iter_mut().zip(shifted) {
                region.shifted.extend(shifted.map(|shifted| (local, shifted)));
            }
        }
    }

    fn shifted(&self, region: &Region, expr: &Expr) -> Option<Shifted> {
        let then = |own: &Expr, step: String| {
            self.shifted(region, own)
                .map(|shifted| Shifted { form: format!("({}{step})", shifted.form), ..shifted })
        };
        match peeled(expr) {
            Expr::Cast(cast) if is_64_bits(&cast.ty) => {
                then(&cast.expr, format!(" as {}", cast.ty.to_token_stream()))
            }
            Expr::Binary(syn::ExprBinary {
                left,
                op: op @ (BinOp::Add(_) | BinOp::Sub(_)),
                right,
                ..
            }) => {
                let by = |side: &str, own: &Expr, common: &Expr| {
                    let step =
                        format!(" {side} {} {}", op.to_token_stream(), common.to_token_stream());
                    self.is_common(region, common).then(|| then(own, step)).flatten()
                };
                by("left", left, right).or_else(|| by("right", right, left))
            }
            name => region.shifted.get(&self.scope.local(name)?).cloned(),
        }
    }

    /// Whether `expr` surely has the same value for all members of `region`.
    fn is_common(&self, region: &Region, expr: &Expr) -> bool {
        let common = |expr| self.is_common(region, expr);
        match peeled(expr) {
            Expr::Lit(_) => true,
            outside if self.is_outside(outside) => true,
            name @ Expr::Path(_) => {
                self.scope.local(name).is_some_and(|local| local < region.first_local)
            }
            Expr::Binary(binary) => common(&binary.left) && common(&binary.right),
            Expr::Unary(syn::ExprUnary { expr: inner, .. })
            | Expr::Cast(syn::ExprCast { expr: inner, .. })
            | Expr::Field(syn::ExprField { base: inner, .. }) => common(inner),
            // An array from outside might be one that the range writes.
            Expr::Index(indexing) => {
                !self.is_outside(&indexing.expr)
                    && common(&indexing.expr)
                    && common(&indexing.index)
            }
            Expr::Array(array) => array.elems.iter().all(common),
            Expr::MethodCall(call) => {
                self.scope.is_launch(&call.receiver)
                    && TEAM_FACTS.contains(&call.method.to_string().as_str())
            }
            _ => false,
        }
    }
}

/// The components of `[a, b]` or `Index([a, b])`; else the index itself.
fn components(index: &Expr) -> Vec<&Expr> {
    match index {
        Expr::Array(array) => array.elems.iter().collect(),
        Expr::Call(call) if call.args.len() == 1 && is_index_constructor(&call.func) => {
            components(peeled(&call.args[0]))
        }
        _ => vec![index],
    }
}

fn is_index_constructor(function: &Expr) -> bool {
    matches!(function, Expr::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "Index"))
}

/// A cast to such a type keeps distinct integers distinct.
fn is_64_bits(ty: &Type) -> bool {
    ["i64", "u64", "isize", "usize"].contains(&ty.to_token_stream().to_string().as_str())
}
