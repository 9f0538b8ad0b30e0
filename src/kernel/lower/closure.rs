//! Lowers closures, and the methods of arrays that take them.

use std::rc::Rc;

use super::Lowering;
use super::expression::number;
use super::term::{Lowered, Term, unsupported};
use crate::kernel::program::Operand;
use crate::kernel::scalar::ScalarType;
use crate::kernel::syntax::{Expr, Items, Operator};
use crate::kernel::value::{Shape, Type};

impl Lowering {
    pub(super) fn apply(&mut self, closure: &Term, arguments: Vec<Term>) -> Lowered {
        match closure.clone().dereferenced() {
            Term::Closure(closure, depth, around) if depth == self.frame.depth => {
                let at_call =
                    std::mem::replace(&mut self.frame.locals, Rc::unwrap_or_clone(around));
                let mut parameters = closure.parameters.iter().zip(arguments);
                let bound =
                    parameters.try_for_each(|(pattern, argument)| self.bind(pattern, argument));
                let result = bound.and_then(|()| self.term(&closure.body));
                self.frame.locals = at_call;
                result
            }
            _ => unsupported("calling a closure of another function"),
        }
    }

    pub(super) fn array_from_fn(&mut self, item: &Expr, ty: Type) -> Lowered {
        let Type::Repeated(Shape::Array, _, count) = ty else { unreachable!("it gives an array") };
        let positions = (0..count as i128).map(|n| Operand::integer(ScalarType::U64, n));
        self.mapped(positions.map(Term::Scalar).collect(), item)
    }

    pub(super) fn mapped(&mut self, items: Vec<Term>, change: &Expr) -> Lowered {
        let change = self.term(change)?;
        let items = items.into_iter().map(|item| self.apply(&change, vec![item]));
        Ok(Term::Group(Shape::Array, items.collect::<Lowered<_>>()?))
    }

    pub(super) fn sum(
        &mut self,
        label: usize,
        items: &Items,
        maps: &[Expr],
        ty: ScalarType,
    ) -> Lowered {
        let maps = self.terms(maps)?;
        let total = self.variables_holding(&number("-0", ty)?)?;
        self.for_loop(label, items, &mut |this, item| {
            let item = maps.iter().try_fold(item, |item, map| this.apply(map, vec![item]))?;
            let [so_far, item] = [total.clone(), item].map(|term| this.settled(term));
            let sum = this.operate(Operator::Add, &so_far, &item)?;
            this.assign(&total, &sum).map(|()| Term::unit())
        })?;
        Ok(self.settled(total))
    }
}
