//! Patterns, and `match`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, Lit, Member, Pat, RangeLimits, Result};

use super::capture::{Access, At};
use super::expression::{number, ungroup};
use super::{Translator, generated_at, node, refuse, support};

/// In the arm of a `match`: the statements that make sure that the names taken for constants are such.
type Checks<'a> = Option<&'a mut TokenStream>;

impl Translator {
    /// Declares the variables of `pattern`, and describes it.
    pub(super) fn pattern(&mut self, pattern: &mut Pat, mut checks: Checks) -> Result<TokenStream> {
        let support = support();
        let variant = match pattern {
            Pat::Type(syn::PatType { pat: inner, .. })
            | Pat::Paren(syn::PatParen { pat: inner, .. }) => {
                return self.pattern(inner, checks);
            }
            Pat::Wild(_) => quote!(Ignore),
            Pat::Ident(syn::PatIdent {
                ident,
                by_ref: None,
                mutability: None,
                subpat: None,
                ..
            }) if checks.is_some() && ident.to_string().starts_with(char::is_uppercase) => {
                let constant = self.literal(&syn::parse_quote!(#ident), checks)?;
                quote!(Equal(#constant))
            }
            Pat::Ident(name) if name.by_ref.is_none() => {
                let mutable = name.mutability.is_some();
                let local = self.scope.declare(&name.ident, mutable);
                let bind = quote!(Bind { local: #local, mutable: #mutable });
                match &mut name.subpat {
                    Some((_, inner)) => {
                        let inner = self.pattern(inner, checks)?;
                        quote!(Both(&[#support::syntax::Pattern::#bind, #inner]))
                    }
                    None if checks.is_some() => {
                        // So that rustc cannot take it for a constant.
                        *pattern = Pat::Verbatim(quote_spanned!(generated_at(name)=> #name @ _));
                        bind
                    }
                    None => bind,
                }
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                let parts = elems.iter_mut().map(|part| self.pattern(part, checks.as_deref_mut()));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                quote!(Parts(&[#(#parts),*]))
            }
            Pat::Struct(whole) => {
                let members = whole.fields.iter_mut().map(|field| {
                    let name = member_name(&field.member)?;
                    field.colon_token =
                        field.colon_token.or(checks.is_some().then(Default::default));
                    let inner = self.pattern(&mut field.pat, checks.as_deref_mut())?;
                    Ok(quote!((#name, #inner)))
                });
                let members = members.collect::<Result<Vec<_>>>()?;
                quote!(Members(&[#(#members),*]))
            }
            Pat::Reference(reference) => {
                let target = self.pattern(&mut reference.pat, checks)?;
                quote!(Target(&#target))
            }
            Pat::Lit(value) => {
                let value = self.literal(&Expr::Lit(value.clone()), checks)?;
                quote!(Equal(#value))
            }
            Pat::Path(constant) => {
                let constant = self.literal(&Expr::Path(constant.clone()), checks)?;
                quote!(Equal(#constant))
            }
            Pat::Range(range) => {
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                let [begin, end] = [&range.start, &range.end].map(|end| match end {
                    Some(end) => {
                        self.literal(end, checks.as_deref_mut()).map(|end| quote!(Some(#end)))
                    }
                    None => Ok(quote!(None)),
                });
                let (begin, end, option) = (begin?, end?, quote!(::core::option::Option));
                quote!(Between { begin: #option::#begin, end: #option::#end, inclusive: #inclusive })
            }
            Pat::Or(any) => {
                let before = self.scope.locals_made;
                let cases =
                    any.cases.iter_mut().map(|case| self.pattern(case, checks.as_deref_mut()));
                let cases = cases.collect::<Result<Vec<_>>>()?;
                if self.scope.locals_made > before {
                    return refuse(any, "a name among alternatives", "give each its own arm");
                }
                quote!(AnyOf(&[#(#cases),*]))
            }
            _ => {
                let remedy =
                    "use a name, `_`, a constant, a range, or a whole tuple, array or struct";
                return refuse(pattern, "this pattern", remedy);
            }
        };
        Ok(quote!(#support::syntax::Pattern::#variant))
    }

    fn literal(&mut self, value: &Expr, checks: Checks) -> Result<TokenStream> {
        let (support, mut value) = (support(), value.clone());
        ungroup(&mut value);
        if let Some(digits) = number(&value) {
            return Ok(quote!(#support::syntax::Literal::Digits(#digits)));
        }
        let described = match (&value, checks) {
            (Expr::Lit(syn::ExprLit { lit: Lit::Bool(value), .. }), _) => {
                node(quote!(Bool(#value)))
            }
            (Expr::Path(path), Some(checks)) => {
                checks.extend(quote_spanned!(generated_at(path)=> let _ = const { #path };));
                self.capture(&mut value, Access::Value, At::default())
            }
            _ => return refuse(value, "this pattern", ""),
        };
        Ok(quote!(#support::syntax::Literal::Value(&#described)))
    }

    pub(super) fn matching(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let (span, support) = (generated_at(expr), support());
        let Expr::Match(whole) = expr else { unreachable!() };
        let value = self.expression(&mut whole.expr)?;
        let (mut checks, mut arms) = (TokenStream::new(), Vec::new());
        for arm in &mut whole.arms {
            let mark = self.scope.mark();
            let (pattern, guard) = match &mut arm.pat {
                Pat::Guard(guarded) => (
                    self.pattern(&mut guarded.pat, Some(&mut checks))?,
                    self.expression(&mut guarded.guard)?,
                ),
                plain => (self.pattern(plain, Some(&mut checks))?, node(quote!(Bool(true)))),
            };
            let body = self.in_arm(|this| this.expression(&mut arm.body))?;
            self.scope.forget_since(mark);
            arm.comma = Some(Default::default());
            arm.attrs.push(syn::parse_quote!(#[allow(clippy::redundant_pattern)]));
            arms.push(
                quote!(#support::syntax::Arm { pattern: #pattern, guard: #guard, body: #body }),
            );
        }
        if !checks.is_empty() {
            let whole = whole.to_token_stream();
            *expr = Expr::Verbatim(quote_spanned!(span=> ({ #checks #whole })));
        }
        Ok(node(quote!(Match(&#value, &[#(#arms),*]))))
    }
}

pub(super) fn member_name(member: &Member) -> Result<String> {
    match member {
        Member::Named(name) => Ok(name.unraw().to_string()),
        Member::Unnamed(_) => refuse(member, "a numbered member in braces", "use parentheses"),
    }
}
