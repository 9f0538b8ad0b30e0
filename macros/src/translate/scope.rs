//! The variables and labels that are visible at a point of the body.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Expr, Ident, Lifetime, Pat, Result};

use super::{refuse, support};

/// A loop or a labelled block.
struct Target {
    name: Option<Lifetime>,
    /// `break` leaves this label; a loop's `continue` leaves the next.
    label: usize,
    is_loop: bool,
}

#[derive(Default)]
pub(super) struct Scope {
    locals: Vec<(Ident, usize)>,
    locals_made: usize,
    own_index: Option<usize>,
    targets: Vec<Target>,
    labels_made: usize,
}

impl Scope {
    /// Declares the variables of `pattern`, and describes it.
    pub(super) fn bind(&mut self, pattern: &Pat) -> Result<TokenStream> {
        let support = support();
        let variant = match pattern {
            Pat::Type(typed) => return self.bind(&typed.pat),
            Pat::Paren(inner) => return self.bind(&inner.pat),
            Pat::Wild(_) => quote!(Ignore),
            Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
                let (local, mutable) = (self.locals_made, name.mutability.is_some());
                self.locals_made += 1;
                self.locals.push((name.ident.clone(), local));
                quote!(Bind { local: #local, mutable: #mutable })
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                let parts = elems.iter().map(|part| self.bind(part)).collect::<Result<Vec<_>>>()?;
                quote!(Parts(&[#(#parts),*]))
            }
            _ => return refuse(pattern, "this pattern", "use a name, `_`, a tuple or an array"),
        };
        Ok(quote!(#support::syntax::Pattern::#variant))
    }

    /// Notes that the variable just bound by `pattern` is the kernel's own index.
    pub(super) fn fix_own_index(&mut self, pattern: &Pat) -> Result<()> {
        match pattern {
            Pat::Type(typed) => return self.fix_own_index(&typed.pat),
            Pat::Wild(_) => {}
            Pat::Ident(name) if name.mutability.is_none() => {
                self.own_index = Some(self.locals_made - 1)
            }
            _ => {
                let message =
                    "a kernel's index is a plain name that cannot change; copy it with `let`";
                return Err(Error::new_spanned(pattern, message));
            }
        }
        Ok(())
    }

    fn find(&self, name: &Ident) -> Option<&(Ident, usize)> {
        self.locals.iter().rfind(|(local, _)| local == name)
    }

    pub(super) fn is_local(&self, name: &Ident) -> bool {
        self.find(name).is_some()
    }

    /// The number of the variable that `name` means, which from now on it means to rustc too.
    pub(super) fn resolve(&self, name: &mut Ident) -> Option<usize> {
        let (binding, local) = self.find(name)?;
        name.set_span(name.span().resolved_at(binding.span()));
        Some(*local)
    }

    pub(super) fn is_own_index(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Group(group) => self.is_own_index(&group.expr),
            Expr::Path(path) => {
                let local = path.path.get_ident().and_then(|name| self.find(name));
                local.is_some_and(|(_, local)| Some(*local) == self.own_index)
            }
            _ => false,
        }
    }

    /// A mark to which [`Self::forget_since`] goes back at the end of a block.
    pub(super) fn mark(&self) -> usize {
        self.locals.len()
    }

    pub(super) fn forget_since(&mut self, mark: usize) {
        self.locals.truncate(mark);
    }

    pub(super) fn enter(&mut self, name: Option<&syn::Label>, is_loop: bool) -> usize {
        // Label 0 is the function's own.
        let label = self.labels_made + 1;
        self.labels_made += 2;
        self.targets.push(Target { name: name.map(|label| label.name.clone()), label, is_loop });
        label
    }

    pub(super) fn leave(&mut self) {
        self.targets.pop();
    }

    /// The label that a `break` with this name leaves.
    pub(super) fn target(&self, name: &mut Option<Lifetime>) -> Option<usize> {
        let target = self.targets.iter().rfind(|target| match name {
            Some(name) => target.name.as_ref() == Some(name),
            None => target.is_loop,
        })?;
        if name.is_some() {
            name.clone_from(&target.name);
        }
        Some(target.label)
    }
}
