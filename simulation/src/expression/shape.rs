//! What the form of an expression proves about it.

use super::{Expression, FUNCTIONS, Operator, TIME};

impl Expression {
    pub(crate) fn uses(&self, variable: usize) -> bool {
        match self {
            Self::Number(_) => false,
            Self::Variable(own) => *own == variable,
            Self::Call(_, argument) => argument.uses(variable),
            Self::Pair(_, both) => both.iter().any(|operand| operand.uses(variable)),
        }
    }

    fn axes(&self) -> impl Iterator<Item = usize> {
        (0..TIME).filter(|&axis| self.uses(axis))
    }

    fn is_uniform(&self) -> bool {
        self.axes().next().is_none()
    }

    pub(crate) fn varies_in_time(&self) -> bool {
        self.uses(TIME)
    }

    /// Whether at any one time it is a constant plus multiples of the coordinates.
    pub(crate) fn is_affine(&self) -> bool {
        let Self::Pair(operator, both) = self else {
            return matches!(self, Self::Variable(_)) || self.is_uniform();
        };
        let [a, b] = &**both;
        match operator {
            Operator::Add | Operator::Subtract => a.is_affine() && b.is_affine(),
            Operator::Multiply if a.is_uniform() => b.is_affine(),
            Operator::Multiply | Operator::Divide => b.is_uniform() && a.is_affine(),
            _ => self.is_uniform(),
        }
    }

    /// A function of each coordinate alone, if the expression is their product.
    pub(crate) fn by_axis(&self, axes: usize) -> Option<Vec<Self>> {
        let mut products = vec![Self::Number(1.0); axes];
        for factor in self.factors()? {
            let axis = factor.axes().next().unwrap_or(0);
            products[axis] = Self::pair(Operator::Multiply, products[axis].clone(), factor);
        }
        Some(products)
    }

    /// Each has at most one coordinate, as have the terms below.
    fn factors(&self) -> Option<Vec<Self>> {
        match self {
            _ if self.axes().count() <= 1 => Some(vec![self.clone()]),
            Self::Pair(Operator::Multiply, both) => {
                Some([both[0].factors()?, both[1].factors()?].concat())
            }
            Self::Pair(Operator::Divide, both) => {
                let inverse = |factor| Self::pair(Operator::Divide, Self::Number(1.0), factor);
                let inverses = both[1].factors()?.into_iter().map(inverse);
                Some(both[0].factors()?.into_iter().chain(inverses).collect())
            }
            Self::Call(function, power) if FUNCTIONS[*function].0 == "exp" => {
                Some(power.terms()?.into_iter().map(|term| Self::call(*function, term)).collect())
            }
            _ => None,
        }
    }

    fn terms(&self) -> Option<Vec<Self>> {
        if self.axes().count() <= 1 {
            return Some(vec![self.clone()]);
        }
        let Self::Pair(operator, both) = self else { return None };
        let scaled = |sum: &Self, operator, by: &Self| -> Option<Vec<Self>> {
            Some(sum.terms()?.into_iter().map(|x| Self::pair(operator, x, by.clone())).collect())
        };
        let [a, b] = &**both;
        match operator {
            Operator::Add => Some([a.terms()?, b.terms()?].concat()),
            Operator::Subtract => {
                Some([a.terms()?, scaled(b, Operator::Multiply, &Self::Number(-1.0))?].concat())
            }
            Operator::Multiply if a.is_uniform() => scaled(b, *operator, a),
            Operator::Multiply | Operator::Divide if b.is_uniform() => scaled(a, *operator, b),
            _ => None,
        }
    }
}
