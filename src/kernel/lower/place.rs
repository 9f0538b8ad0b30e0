//! Lowers the expressions that name storage: variables, their parts, and array cells.

use super::Lowering;
use super::array::Cell;
use super::operator::own_operator;
use super::term::{Lowered, Term, unsupported};
use crate::kernel::program::{Failure, Operand, Statement};
use crate::kernel::syntax::{Expr, Operator};
use crate::kernel::value::Shape;

/// The candidates for a place, each with the condition under which it is the one meant.
///
/// There are several when a small array is indexed by a number that is not constant. Choosing
/// among scalars keeps such arrays in registers.
pub(super) struct Place {
    candidates: Vec<(Operand, Term)>,
    /// For a part of a cell that a team writes: the cell, and the variables that hold a copy.
    copy_of: Option<(Cell, Term)>,
}

impl Place {
    fn certain(term: Term) -> Self {
        Self { candidates: vec![(Operand::bool(true), term)], copy_of: None }
    }

    fn project(self, part: impl Fn(Term) -> Lowered) -> Lowered<Self> {
        let candidates =
            self.candidates.into_iter().map(|(condition, term)| Ok((condition, part(term)?)));
        Ok(Self { candidates: candidates.collect::<Lowered<_>>()?, copy_of: self.copy_of })
    }

    pub(super) fn borrowed(mut self) -> Lowered {
        match self.candidates.pop() {
            _ if self.copy_of.is_some() => unsupported("`&mut` of a cell that a team writes"),
            Some((_, term)) if self.candidates.is_empty() => Ok(Term::Reference(term.into())),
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
                    Term::Group(Shape::Tuple, mut parts) if member < parts.len() => {
                        Ok(parts.swap_remove(member))
                    }
                    _ => unsupported("a member of this value"),
                })
            }
            Expr::Named(whole, name) => self.place(whole)?.project(|term| term.into_member(name)),
            Expr::Index(whole, index) => {
                let (whole, index) = (self.place(whole)?, self.value(index)?);
                match whole.candidates[..] {
                    [(_, Term::Array(array))] => self.indexed(array, &index),
                    [(_, Term::Array(_)), ..] => self.cell_of_one(&whole.candidates, &index),
                    [(_, Term::Attribute(ref cell))] => Ok(Place::certain((**cell).clone())),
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

    pub(super) fn indexed(&mut self, array: usize, index: &Term) -> Lowered<Place> {
        // The macro has made sure that such an array is only indexed by the kernel's own index.
        if let Some(own_cell) = &self.own_cells[array] {
            return Ok(Place::certain(own_cell.clone()));
        }
        let cell = self.cell(array, index)?;
        let value = self.load(cell.clone());
        if !self.is_stored_to(array) {
            return Ok(Place::certain(value));
        }
        let copy = self.variables_holding(&value)?;
        Ok(Place { copy_of: Some((cell, copy.clone())), ..Place::certain(copy) })
    }

    /// In an array of fields, of which data chooses one.
    fn cell_of_one(&mut self, arrays: &[(Operand, Term)], index: &Term) -> Lowered<Place> {
        let mut candidates = Vec::new();
        for (is_chosen, array) in arrays {
            let &Term::Array(array) = array else { unreachable!("all have one type") };
            let blank = Term::constant(&self.builder.program.arrays[array].element, &[]);
            let load = &mut |this: &mut Self| this.cell(array, index).map(|cell| this.load(cell));
            let cell = match self.own_cells[array].clone() {
                Some(own_cell) => own_cell,
                None => self.branch(*is_chosen, load, &mut |_| Ok(blank.clone()))?,
            };
            candidates.push((*is_chosen, cell));
        }
        Ok(Place { candidates, copy_of: None })
    }

    /// The operands are as in [`Expr::Swap`].
    pub(super) fn swap(&mut self, operands: Vec<Term>) -> Lowered<()> {
        let target = |number: usize| Place::certain(operands[number].clone().dereferenced());
        let [one, other] = match &operands[1..] {
            [one, other] => [
                self.component(target(0), one.scalar()?)?,
                self.component(target(0), other.scalar()?)?,
            ],
            _ => [target(0), target(1)],
        };
        let values = [self.read(&other)?, self.read(&one)?];
        self.write(&one, &values[0])?;
        self.write(&other, &values[1])
    }

    /// The cell that `place` is, if a team writes it. Replacing it whole needs no load.
    pub(super) fn whole_stored_cell(&mut self, place: &Expr) -> Lowered<Option<Cell>> {
        if let Expr::Index(Expr::Capture(capture), index) = *place
            && let Term::Array(array) = self.frame.captures[*capture]
            && self.is_stored_to(array)
        {
            let index = self.value(index)?;
            return self.cell(array, &index).map(Some);
        }
        Ok(None)
    }

    fn component(&mut self, whole: Place, index: Operand) -> Lowered<Place> {
        let mut candidates = Vec::new();
        for (condition, term) in whole.candidates {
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
        Ok(Place { candidates, copy_of: whole.copy_of })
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
        let mut term = place.candidates[0].1.map(&mut |operand| self.builder.snapshot(operand));
        for (condition, candidate) in &place.candidates[1..] {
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
        for (condition, target) in &place.candidates {
            // Only a user's own compound assignment gives another type.
            if target.shape() != value.shape() {
                return own_operator();
            }
            for (old, &new) in target.scalars()?.into_iter().zip(&values) {
                let variables = &self.builder.program.variables;
                let Some(variable) = old.variable().filter(|&old| variables[old].mutable) else {
                    return unsupported("assigning to this place");
                };
                let value = self.builder.select(*condition, new, old);
                self.builder.push(Statement::Assign(variable, value));
            }
        }
        place.copy_of.iter().try_for_each(|(cell, copy)| self.store(cell.clone(), copy).map(drop))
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
