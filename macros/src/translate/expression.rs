//! Values, operators and places.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{BinOp, Expr, ExprBinary, Ident, Lit, Member, Result, UnOp};

use super::capture::At;
use super::pattern::member_name;
use super::{Access, Translator, generated_at, node, refuse, support};

impl Translator {
    pub(super) fn expression(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        ungroup(expr);
        if let Some(digits) = number(expr) {
            let probe = self.tie(expr);
            return Ok(node(quote!(Number { digits: #digits, probe: #probe })));
        }
        if self.is_outside(expr) {
            return Ok(self.capture(expr, Access::Value, At::default()));
        }
        self.note_operation(expr);
        let support = support();
        Ok(match expr {
            Expr::Lit(syn::ExprLit { lit: Lit::Bool(value), .. }) => node(quote!(Bool(#value))),
            Expr::Paren(inner) => self.expression(&mut inner.expr)?,
            Expr::Path(_)
            | Expr::Field(_)
            | Expr::Index(_)
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. }) => {
                let may_be_cell = self.may_be_cell(expr);
                let described = self.place(expr, Access::Value)?;
                if may_be_cell {
                    self.give_room(expr);
                }
                described
            }
            Expr::Reference(reference) if reference.mutability.is_some() => {
                // All that a particle kernel can lend whole is a deposit.
                let is_deposit = self.is_for_particles && self.is_outside(&reference.expr);
                let access = if is_deposit { Access::Updated } else { Access::Written };
                let target = self.borrowed(&mut reference.expr, access)?;
                node(quote!(BorrowMut(&#target)))
            }
            // What a shared reference points to cannot change, so it is as good as its value.
            Expr::Reference(reference) => self.borrowed(&mut reference.expr, Access::Indexed)?,
            Expr::Unary(unary) => {
                let value = self.expression(&mut unary.expr)?;
                match unary.op {
                    UnOp::Not(_) => node(quote!(Not(&#value))),
                    _ => node(quote!(Negate(&#value))),
                }
            }
            Expr::Binary(_) => self.binary(expr)?,
            Expr::Assign(assign) => {
                if let Expr::Tuple(_) | Expr::Array(_) | Expr::Infer(_) = *assign.left {
                    return refuse(&assign.left, "assigning to a pattern", "use `let`");
                }
                let value = self.expression(&mut assign.right)?;
                let place = self.place(&mut assign.left, Access::Written)?;
                node(
                    quote!(Assign { place: &#place, operator: ::core::option::Option::None, value: &#value }),
                )
            }
            Expr::Cast(cast) => {
                let value = self.expression(&mut cast.expr)?;
                let probe = self.tie(expr);
                node(quote!(Cast { value: &#value, probe: #probe }))
            }
            Expr::Array(array) => {
                let parts = self.expressions(&mut array.elems)?;
                node(quote!(Group(#support::Shape::Array, &[#(#parts),*])))
            }
            Expr::Tuple(tuple) => {
                let parts = self.expressions(&mut tuple.elems)?;
                node(quote!(Group(#support::Shape::Tuple, &[#(#parts),*])))
            }
            Expr::Repeat(repeat) => {
                let value = self.expression(&mut repeat.expr)?;
                let probe = self.tie(expr);
                node(quote!(Splat { value: &#value, probe: #probe }))
            }
            Expr::Call(_) => self.call(expr)?,
            Expr::MethodCall(_) => self.method(expr, Access::Value)?,
            Expr::Struct(_) => self.struct_literal(expr)?,
            _ => self.control(expr)?,
        })
    }

    fn struct_literal(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let Expr::Struct(literal) = expr else { unreachable!() };
        let members = literal.fields.iter_mut().map(|field| {
            let (name, value) = (member_name(&field.member)?, self.expression(&mut field.expr)?);
            // Without a colon, only the member is written out.
            match &field.expr {
                _ if field.colon_token.is_some() => {}
                Expr::Path(local) => field.member = local.path.segments[0].ident.clone().into(),
                _ => field.colon_token = Some(syn::Token![:](generated_at(&field.member))),
            }
            Ok(quote!((#name, #value)))
        });
        let members = members.collect::<Result<Vec<_>>>()?;
        let rest = match &mut literal.rest {
            Some(rest) => self.expression(rest).map(|rest| quote!(Some(&#rest)))?,
            None => quote!(None),
        };
        let probe = self.tie(expr);
        Ok(node(quote!(Struct {
            members: &[#(#members),*],
            rest: ::core::option::Option::#rest,
            probe: #probe,
        })))
    }

    pub(super) fn expressions<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<Vec<TokenStream>> {
        exprs.into_iter().map(|expr| self.expression(expr)).collect()
    }

    /// The arguments of a call, which has ended before a cell that it is lent would.
    pub(super) fn arguments<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<Vec<TokenStream>> {
        let argument = |expr: &mut Expr| {
            let is_lent = matches!(expr, Expr::Reference(lent) if lent.mutability.is_none() && self.may_be_cell(&lent.expr));
            let described = self.expression(expr)?;
            if is_lent {
                self.give_room(expr);
            }
            Ok(described)
        };
        exprs.into_iter().map(argument).collect()
    }

    /// Expressions that run while something may be borrowed.
    pub(super) fn operands<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<Vec<TokenStream>> {
        let outer = std::mem::replace(&mut self.is_in_operand, true);
        let described = self.arguments(exprs);
        self.is_in_operand = outer;
        described
    }

    pub(super) fn borrowed(&mut self, expr: &mut Expr, access: Access) -> Result<TokenStream> {
        // The root of a place is the first thing in it to be mentioned.
        let mut root = &*expr;
        while let Some(inner) = inner_place(root).filter(|_| !self.is_outside(root)) {
            root = inner;
        }
        self.next_is_borrowed = self.is_outside(root);
        self.place(expr, access)
    }

    /// An expression that may name storage, which is then used as `access` says.
    pub(super) fn place(&mut self, expr: &mut Expr, access: Access) -> Result<TokenStream> {
        ungroup(expr);
        if self.is_outside(expr) {
            return Ok(self.capture(expr, access, At::default()));
        }
        Ok(match expr {
            Expr::Paren(inner) => self.place(&mut inner.expr, access)?,
            Expr::Path(path) => {
                let local = self.scope.resolve(&mut path.path.segments[0].ident);
                if local == self.scope.launch {
                    return refuse(path, "the team or the progress as a value", "call its methods");
                }
                local.into_iter().for_each(|local| self.note_variable(local));
                node(quote!(Local(#local)))
            }
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: reference, .. }) => {
                let reference = self.place(reference, access)?;
                node(quote!(Dereference(&#reference)))
            }
            Expr::Field(field) => {
                let whole = self.place(&mut field.base, access)?;
                match &field.member {
                    Member::Unnamed(position) => {
                        let position = position.index as usize;
                        node(quote!(Member(&#whole, #position)))
                    }
                    named => member_name(named).map(|name| node(quote!(Named(&#whole, #name))))?,
                }
            }
            Expr::Index(indexing) => {
                let before_whole = self.mark();
                let whole = if self.is_outside(&indexing.expr) {
                    let access = if access == Access::Written { access } else { Access::Indexed };
                    let own_index = std::mem::take(&mut self.next_has_own_index)
                        || self.scope.is_own_index(&indexing.index);
                    let regions = self.keys(&indexing.index);
                    self.capture(
                        &mut indexing.expr,
                        access,
                        At { own_index, regions, is_indexed: true, is_borrowed: false },
                    )
                } else {
                    // In an array of fields, the second index is that of the cell.
                    self.next_has_own_index = self.scope.is_own_index(&indexing.index)
                        && matches!(&*indexing.expr, Expr::Index(inner) if self.is_outside(&inner.expr));
                    self.place(&mut indexing.expr, access)?
                };
                let before_index = self.mark();
                let index = self.operands([&mut *indexing.index])?.remove(0);
                self.note_index(before_whole, before_index);
                node(quote!(Index(&#whole, &#index)))
            }
            _ => self.expression(expr)?,
        })
    }

    fn binary(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let (span, support) = (generated_at(expr), support());
        let Expr::Binary(ExprBinary { left, op, right, .. }) = expr else { unreachable!() };
        let Some((name, assigns)) = operator(op) else { return refuse(op, "this operator", "") };
        let name = Ident::new(name, Span::call_site());
        if !assigns {
            let (left, right) = (self.expression(left)?, self.expression(right)?);
            return Ok(match op {
                BinOp::And(_) | BinOp::Or(_) => node(quote!(#name(&#left, &#right))),
                _ => node(quote!(Binary(#support::syntax::Operator::#name, &#left, &#right))),
            });
        }
        let (value, place) = (self.expression(right)?, self.place(left, Access::Written)?);
        // Which side Rust evaluates first depends on the types. The description says the right.
        if !matches!(**left, Expr::Path(_)) {
            let change = Ident::new("change", Span::mixed_site().located_at(span));
            *expr =
                Expr::Verbatim(quote_spanned!(span=> { let #change = #right; #left #op #change }));
        }
        let operator = quote!(::core::option::Option::Some(#support::syntax::Operator::#name));
        Ok(node(quote!(Assign { place: &#place, operator: #operator, value: &#value })))
    }
}

/// The place of which `expr` is a part.
pub(super) fn inner_place(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Group(syn::ExprGroup { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: inner, .. })
        | Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Index(syn::ExprIndex { expr: inner, .. }) => Some(inner),
        _ => None,
    }
}

/// Removes the invisible brackets around a fragment of `macro_rules!`. rustc ignores them in what a
/// procedural macro gives back, whereas syn writes parentheses where precedence needs them.
pub(super) fn ungroup(expr: &mut Expr) {
    while let Expr::Group(group) = expr {
        *expr = std::mem::replace(&mut group.expr, Expr::Verbatim(TokenStream::new()));
    }
}

/// The digits of a literal. One that is negated or cast counts whole, since rustc types it whole.
pub(super) fn number(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(value), .. }) => Some(value.base10_digits().into()),
        Expr::Lit(syn::ExprLit { lit: Lit::Float(value), .. }) => {
            Some(value.base10_digits().into())
        }
        Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr: inner, .. })
            if matches!(**inner, Expr::Lit(_)) =>
        {
            number(inner)
                .filter(|digits| !digits.starts_with('-'))
                .map(|digits| format!("-{digits}"))
        }
        Expr::Cast(cast) => match &*cast.expr {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(value), .. }) if value.suffix().is_empty() => {
                number(&cast.expr)
            }
            _ => None,
        },
        _ => None,
    }
}

/// The operator's name in the description, and whether it assigns.
fn operator(op: &BinOp) -> Option<(&'static str, bool)> {
    macro_rules! operators {
        ($($plain:ident $($assigning:ident)?),*) => {
            match op {
                $(
                    BinOp::$plain(_) => Some((stringify!($plain), false)),
                    $(BinOp::$assigning(_) => Some((stringify!($plain), true)),)?
                )*
                _ => None,
            }
        };
    }
    operators!(
        Add AddAssign, Sub SubAssign, Mul MulAssign, Div DivAssign, Rem RemAssign,
        BitAnd BitAndAssign, BitOr BitOrAssign, BitXor BitXorAssign, Shl ShlAssign, Shr ShrAssign,
        And, Or, Eq, Ne, Lt, Le, Gt, Ge
    )
}
