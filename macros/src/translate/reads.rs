//! Gives each read of a cell room for a copy, which a field that is stored by component needs. A read
//! that gets none is right too, but slow on such a field.

use quote::{quote, quote_spanned};
use syn::{Expr, FnArg, Pat, Type};

use super::capture::{is_named_like_a_constant, name_of};
use super::expression::inner_place;
use super::{Translator, generated_at};

impl Translator {
    /// Notes which of a function's parameters are shared references, before it is translated.
    pub(crate) fn note_signature<'a>(&mut self, inputs: impl IntoIterator<Item = &'a FnArg>) {
        for input in inputs {
            if let FnArg::Typed(syn::PatType { pat, ty, .. }) = input
                && let (Pat::Ident(name), Type::Reference(reference)) = (&**pat, &**ty)
                && reference.mutability.is_none()
            {
                self.shared.push(name.ident.clone());
            }
        }
    }

    fn root<'a>(&self, mut place: &'a Expr) -> &'a Expr {
        while let Some(inner) = inner_place(place).filter(|_| !self.is_outside(place)) {
            place = inner;
        }
        place
    }

    /// Whether a `place` that is not yet translated might be in an array that the kernel reads.
    pub(super) fn may_be_cell(&self, place: &Expr) -> bool {
        let root = self.root(place);
        match self.scope.local(root) {
            Some(local) => !self.scope.is_mutable(local) && !self.scope.is_own_index(root),
            None => {
                self.is_outside(root)
                    && !is_named_like_a_constant(root)
                    && !self.written.contains(&name_of(root))
            }
        }
    }

    /// The same, and no method can change it.
    pub(super) fn may_be_shared_cell(&self, place: &Expr) -> bool {
        let root = self.root(place);
        let is_shared = |local| self.shared.iter().any(|name| self.scope.is_first(name, local));
        self.may_be_cell(place) && self.scope.local(root).is_none_or(is_shared)
    }

    /// Translates an arm of a branch that has others.
    pub(super) fn in_arm<R>(&mut self, translate: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.arm.replace(self.arms_made);
        self.arms_made += 1;
        let translated = translate(self);
        self.arm = outer;
        translated
    }

    /// For a `place` that has been translated, and that is not used beyond its statement.
    pub(super) fn give_room(&self, place: &mut Expr) {
        match place {
            Expr::Index(syn::ExprIndex { expr: whole, .. }) => {
                self.give_room(whole);
                let arm = self.arm.map_or(quote!(None), |arm| quote!(Some(#arm)));
                **whole = Expr::Verbatim(quote_spanned! {generated_at(whole)=>
                    (#whole).__read_in_kernel(&mut ::core::mem::MaybeUninit::uninit(), ::core::option::Option::#arm)
                });
            }
            Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Unary(syn::ExprUnary { expr: inner, .. })
            | Expr::Reference(syn::ExprReference { expr: inner, .. })
            | Expr::Field(syn::ExprField { base: inner, .. }) => self.give_room(inner),
            _ => {}
        }
    }
}
