//! Lowers the expressions that name storage: variables, their parts, and array cells.

use super::Lowering;
use super::term::{Lowered, Term, unsupported};
use crate::kernel::program::{Failure, Operand, Statement};
use crate::kernel::scalar::ScalarType;
use crate::kernel::syntax::{Expr, Operator};
use crate::kernel::value::Shape;

/// The candidates for a place, each with the condition under which it is the one meant.
///
/// There are several when a small array is indexed by a number that is not constant. Choosing
/// among scalars keeps such arrays in registers.
pub(super) struct Place(Vec<(Operand, Term)>);

impl Place {
    fn certain(term: Term) -> Self {
        Self(vec![(Operand::bool(true), term)])
    }

    fn project(self, part: impl Fn(Term) -> Lowered) -> Lowered<Self> {
        let candidates = self.0.into_iter().map(|(condition, term)| Ok((condition, part(term)?)));
        candidates.collect::<Lowered<_>>().map(Self)
    }

    pub(super) fn borrowed(mut self) -> Lowered {
        match self.0.pop() {
            Some((_, term)) if self.0.is_empty() => Ok(Term::Reference(term.into())),
            _ => unsupported("`&mut` of an element whose position is not constant"),
        }
    }
}

impl Lowering {
    pub(super) fn place(&mut self, expr: &Expr) -> Lowered<Place> {
        match *expr {
            Expr::Local(local) => Ok(Place::certain(self.frame.locals[&local].clone())),
            Expr::Capture(capture) => Ok(Place::certain(self.frame.captures[capture].clone())),
            // A shared reference is described as its target, so there may be none to remove.
            Expr::Dereference(reference) => {
                self.place(reference)?.project(|term| Ok(term.dereferenced()))
            }
            Expr::Member(whole, member) => {
                self.place(whole)?.project(|term| match term.dereferenced() {
                    Term::Group(Shape::Index | Shape::Vector, parts) => {
                        Ok(Term::Group(Shape::Array, parts))
                    }
                    Term::Group(_, mut parts) if member < parts.len() => {
                        Ok(parts.swap_remove(member))
                    }
                    _ => unsupported("a member of this value"),
                })
            }
            Expr::Index(whole, index) => {
                let (whole, index) = (self.place(whole)?, self.value(index)?);
                match whole.0[..] {
                    [(_, Term::Array(array))] => self.cell(array, &index).map(Place::certain),
                    _ => self.component(whole, index.scalar()?),
                }
            }
            // A temporary gets variables of its own, since it may be borrowed and changed.
            _ => {
                let term = self.term(expr)?;
                let is_data = term.scalars().is_ok();
                Ok(Place::certain(if is_data { self.variables_holding(&term)? } else { term }))
            }
        }
    }

    fn cell(&mut self, array: usize, index: &Term) -> Lowered {
        // The macro has made sure that a written array is only indexed by the kernel's own index.
        if let Some(own_cell) = &self.own_cells[array] {
            return Ok(own_cell.clone());
        }
        let index = index.scalars()?.into_iter().map(|x| self.builder.cast(x, ScalarType::I64));
        let index = index.collect();
        let element = self.builder.program.arrays[array].element;
        let mut components = Vec::new();
        let cell = Term::of_type(&element, &mut |ty| {
            components.push(self.builder.variable(ty, false));
            Operand::Variable(ty, components[components.len() - 1])
        });
        self.builder.push(Statement::Load { array, index, components });
        Ok(cell)
    }

    fn component(&mut self, whole: Place, index: Operand) -> Lowered<Place> {
        let mut candidates = Vec::new();
        for (condition, term) in whole.0 {
            let parts = term.into_parts()?;
            let matches = self.positions(index, parts.len());
            let in_range = matches.iter().any(|matches| matches.known() != Some(0));
            for (matches, part) in matches.into_iter().zip(parts) {
                // Out of range the kernel has failed by now, and any part gives the right type.
                if matches.known() != Some(0) || !in_range {
                    let both = match condition.known() {
                        Some(1) => matches,
                        _ => self.builder.binary(Operator::BitAnd, condition, matches),
                    };
                    candidates.push((both, part));
                }
            }
        }
        if candidates.is_empty() {
            return unsupported("indexing an array of length 0");
        }
        Ok(Place(candidates))
    }

    /// Checks `index` against `length`, and tells for each position whether it is that one.
    pub(super) fn positions(&mut self, index: Operand, length: usize) -> Vec<Operand> {
        let in_range = self.builder.with(Operator::Lt, index, length as f64);
        self.builder.require(in_range, Failure::Component { index, length });
        (0..length)
            .map(|position| self.builder.with(Operator::Eq, index, position as f64))
            .collect()
    }

    pub(super) fn read(&mut self, place: &Place) -> Lowered {
        let mut term = place.0[0].1.map(&mut |operand| self.builder.snapshot(operand));
        for (condition, candidate) in &place.0[1..] {
            let mut chosen = candidate.scalars()?.into_iter();
            term = term.map(&mut |other| {
                let chosen = self.builder.snapshot(chosen.next().unwrap_or(other));
                self.builder.select(*condition, chosen, other)
            });
        }
        Ok(term)
    }

    pub(super) fn write(&mut self, place: &Place, value: &Term) -> Lowered<()> {
        let values = value.scalars()?;
        for (condition, target) in &place.0 {
            for (old, &new) in target.scalars()?.into_iter().zip(&values) {
                let variables = &self.builder.program.variables;
                let Some(variable) = old.variable().filter(|&old| variables[old].mutable) else {
                    return unsupported("assigning to this place");
                };
                let value = self.builder.select(*condition, new, old);
                self.builder.push(Statement::Assign(variable, value));
            }
        }
        Ok(())
    }

    /// New variables, not yet assigned, in the shape of `model`.
    pub(super) fn variables_like(&mut self, model: &Term) -> Term {
        model.map(&mut |x| Operand::Variable(x.ty(), self.builder.variable(x.ty(), true)))
    }

    pub(super) fn assign(&mut self, variables: &Term, value: &Term) -> Lowered<()> {
        self.write(&Place::certain(variables.clone()), value)
    }

    pub(super) fn variables_holding(&mut self, value: &Term) -> Lowered {
        let variables = self.variables_like(value);
        self.assign(&variables, value).map(|()| variables)
    }
}
