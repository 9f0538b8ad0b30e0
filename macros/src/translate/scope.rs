//! The variables and labels that are visible at a point of the body.

use syn::ext::IdentExt;
use syn::{Error, Expr, Ident, Lifetime, Pat, Result};

/// A loop or a labelled block.
struct Target {
    name: Option<Lifetime>,
    /// `break` leaves this label; a loop's `continue` leaves the next.
    label: usize,
    is_loop: bool,
}

/// What a closure hides.
pub(super) struct Outside(Vec<Target>, usize, usize);

#[derive(Default)]
pub(super) struct Scope {
    locals: Vec<(Ident, usize)>,
    /// Variables are numbered in the order in which they are declared.
    pub(super) locals_made: usize,
    mutable: Vec<usize>,
    pub(super) own_index: Option<usize>,
    /// The variable of the team or of the progress.
    pub(super) launch: Option<usize>,
    pub(super) return_label: usize,
    targets: Vec<Target>,
    labels_made: usize,
}

impl Scope {
    /// Gives the number of a new variable.
    pub(super) fn declare(&mut self, name: &Ident, is_mutable: bool) -> usize {
        self.locals.push((name.clone(), self.locals_made));
        self.mutable.extend(is_mutable.then_some(self.locals_made));
        self.locals_made += 1;
        self.locals_made - 1
    }

    /// Whether `expr` names a variable that is not `mut`.
    pub(super) fn is_fixed(&self, expr: &Expr) -> bool {
        self.local(expr).is_some_and(|local| !self.is_mutable(local))
    }

    pub(super) fn is_visible(&self, local: usize) -> bool {
        self.locals.iter().any(|(_, known)| *known == local)
    }

    pub(super) fn is_mutable(&self, local: usize) -> bool {
        self.mutable.contains(&local)
    }

    /// The variable that `pattern`, which was just bound, names for good.
    pub(super) fn fixed_name(&self, pattern: &Pat) -> Result<Option<usize>> {
        match pattern {
            Pat::Type(typed) => self.fixed_name(&typed.pat),
            Pat::Wild(_) => Ok(None),
            Pat::Ident(name) if name.mutability.is_none() => {
                Ok(self.find(&name.ident).map(|(_, local)| *local))
            }
            _ => {
                let message =
                    "a kernel's index is a plain name that cannot change; copy it with `let`";
                Err(Error::new_spanned(pattern, message))
            }
        }
    }

    fn find(&self, name: &Ident) -> Option<&(Ident, usize)> {
        self.locals.iter().rfind(|(local, _)| local.unraw() == name.unraw())
    }

    /// Whether `local` is the first variable of this `name`, and so its parameter if it has one.
    pub(super) fn is_first(&self, name: &Ident, local: usize) -> bool {
        self.locals
            .iter()
            .find(|(known, _)| known == name)
            .is_some_and(|(_, first)| *first == local)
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

    /// The variable that `expr` is, if it is a plain name.
    pub(super) fn local(&self, expr: &Expr) -> Option<usize> {
        match expr {
            Expr::Group(group) => self.local(&group.expr),
            Expr::Path(path) => Some(self.find(path.path.get_ident()?)?.1),
            _ => None,
        }
    }

    pub(super) fn is_own_index(&self, expr: &Expr) -> bool {
        self.local(expr).is_some_and(|local| Some(local) == self.own_index)
    }

    /// Whether `expr` names the kernel's team or progress.
    pub(super) fn is_launch(&self, expr: &Expr) -> bool {
        self.local(expr).is_some_and(|local| Some(local) == self.launch)
    }

    /// Starts a closure, which no `break` can leave, and returns the label of its `return`.
    pub(super) fn enter_closure(&mut self) -> (usize, Outside) {
        let label = self.enter(None, false);
        self.leave();
        let outside = Outside(std::mem::take(&mut self.targets), self.return_label, self.mark());
        self.return_label = label;
        (label, outside)
    }

    pub(super) fn leave_closure(&mut self, Outside(targets, return_label, mark): Outside) {
        (self.targets, self.return_label) = (targets, return_label);
        self.forget_since(mark);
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
            Some(name) => {
                target.name.as_ref().is_some_and(|own| own.ident.unraw() == name.ident.unraw())
            }
            None => target.is_loop,
        })?;
        if name.is_some() {
            name.clone_from(&target.name);
        }
        Some(target.label)
    }
}
