//! Closures, and what arrays and ranges do with them.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprMethodCall, Ident, Result};

use super::control::{bare, is_call};
use super::{Translator, generated_at, node, refuse, support};

impl Translator {
    /// A closure that the body calls itself. It is left with an attribute, which only an argument may have.
    pub(super) fn local_closure(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let Expr::Closure(closure) = bare(expr) else { unreachable!() };
        if let Some(keyword) = closure.capture {
            return refuse(keyword, "`move`", "leave it out");
        }
        if let Some(keyword) = closure.asyncness {
            return refuse(keyword, "`async`", "");
        }
        let (label, outside) = self.scope.enter_closure();
        let parameters = self.parameters(&mut closure.inputs)?;
        let body = self.operands([&mut *closure.body])?.remove(0);
        self.scope.leave_closure(outside);
        closure.attrs.push(syn::parse_quote!(#[inline(always)]));
        *expr = Expr::Verbatim(quote!(#closure));
        let (support, body) = (support(), node(quote!(Labelled(#label, &#body))));
        Ok(node(
            quote!(Closure(&#support::syntax::Closure { parameters: &[#(#parameters),*], body: #body })),
        ))
    }

    /// The function of one argument that `map` or `from_fn` is given.
    pub(super) fn function_argument(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        match bare(expr) {
            Expr::Closure(_) => {}
            Expr::Path(function) => {
                let item = Ident::new("__item", Span::mixed_site());
                *expr =
                    syn::parse_quote_spanned!(generated_at(function)=> |#item| #function(#item));
            }
            other => return refuse(other, "this function", "write a closure, or name one"),
        }
        self.local_closure(expr)
    }

    /// `items.map(..).sum()`, if that is what `expr` is.
    pub(super) fn sum(&mut self, expr: &mut Expr) -> Result<Option<TokenStream>> {
        let Expr::MethodCall(ExprMethodCall { receiver, method, turbofish, .. }) = expr else {
            unreachable!()
        };
        let mut source = (**receiver).clone();
        let mut maps = Vec::new();
        while is_call(bare(&mut source), "map", 1) {
            let Expr::MethodCall(call) = bare(&mut source) else { unreachable!() };
            maps.insert(0, call.args[0].clone());
            source = (*call.receiver).clone();
        }
        let items = bare(&mut source);
        let iterators = [("iter", 0), ("rev", 0), ("step_by", 1)];
        if !matches!(items, Expr::Range(_))
            && !iterators.iter().any(|&(name, n)| is_call(items, name, n))
        {
            return Ok(None);
        }
        let described = self.items(items)?;
        let label = self.scope.enter(None, false);
        self.scope.leave();
        let stages =
            maps.iter_mut().map(|map| self.function_argument(map)).collect::<Result<Vec<_>>>()?;
        let (span, support) = (generated_at(method), support());
        let items = maps.iter().fold(
            quote!(#items),
            |items, map| quote_spanned!(span=> ::core::iter::Iterator::map(#items, #map)),
        );
        *expr = Expr::Verbatim(quote_spanned!(span=> #support::builtin::sum #turbofish(#items)));
        let probe = self.tie(expr);
        Ok(Some(node(
            quote!(Sum { label: #label, items: #described, maps: &[#(#stages),*], probe: #probe }),
        )))
    }
}
