//! Lowers the uses of captured arrays: loads, stores, atomic updates, gathers and deposits.

use super::Lowering;
use super::term::{Lowered, Term, unsupported};
use crate::kernel::program::{Access, Operand, Statement, Update};
use crate::kernel::scalar::ScalarType;
use crate::kernel::syntax::Operator;
use crate::kernel::value::{Shape, Type};

/// One cell of a captured array.
#[derive(Clone)]
pub(super) struct Cell {
    array: usize,
    index: Vec<Operand>,
}

impl Lowering {
    pub(super) fn cell(&mut self, array: usize, index: &Term) -> Lowered<Cell> {
        if index.holds(Shape::is_users) {
            return unsupported("an index of a type of your own");
        }
        let index = index.scalars()?.into_iter().map(|x| self.builder.cast(x, ScalarType::I64));
        Ok(Cell { array, index: index.collect() })
    }

    /// Whether a team writes `array`, which it does by stores at any index.
    pub(super) fn is_stored_to(&self, array: usize) -> bool {
        matches!(self.builder.program.arrays[array].access, Access::Team | Access::Scratch)
    }

    pub(super) fn load(&mut self, Cell { array, index }: Cell) -> Term {
        let (element, mut components) = (self.builder.program.arrays[array].element, Vec::new());
        let cell = Term::of_type(&element, &mut |ty| {
            components.push(self.builder.variable(ty, false));
            Operand::Variable(ty, components[components.len() - 1])
        });
        self.builder.push(Statement::Load { array, index, components });
        cell
    }

    pub(super) fn store(&mut self, Cell { array, index }: Cell, value: &Term) -> Lowered {
        let components = value.scalars()?;
        self.once(|this| {
            this.builder.push(Statement::Store { array, index, components });
            Ok(Term::unit())
        })
    }

    /// The value that `array` holds as words.
    pub(super) fn device_value(&mut self, array: usize, ty: &Type) -> Term {
        let mut position = 0..;
        Term::of_type(ty, &mut |ty| {
            let index =
                vec![Operand::integer(ScalarType::I64, position.next().unwrap_or_default())];
            let Term::Scalar(word) = self.load(Cell { array, index }) else {
                unreachable!("a word is a scalar")
            };
            if ty == ScalarType::Bool {
                return self.builder.with(Operator::Ne, word, 0.0);
            }
            let bits = self.builder.cast(word, ty.unsigned());
            self.builder.reinterpret(bits, ty)
        })
    }

    pub(super) fn use_port(
        &mut self,
        port: usize,
        ty: &Type,
        method: &str,
        arguments: &[Term],
    ) -> Lowered {
        let (statement, value) = match (method, arguments) {
            ("at", [position]) => {
                let value = Term::of_type(ty, &mut |ty| {
                    Operand::Variable(ty, self.builder.variable(ty, false))
                });
                let components =
                    value.scalars()?.into_iter().filter_map(Operand::variable).collect();
                (Statement::Gather { port, position: position.scalars()?, components }, value)
            }
            ("deposit", [position, amount]) => {
                let (position, amounts) = (position.scalars()?, amount.scalars()?);
                (Statement::Deposit { port, position, amounts }, Term::unit())
            }
            ("deposit", [start, end, velocity, charge]) => {
                let position = [start.scalars()?, end.scalars()?].concat();
                let across = velocity.scalars()?.split_off(position.len() / 2);
                let amounts = [charge.scalars()?, across].concat();
                (Statement::Deposit { port, position, amounts }, Term::unit())
            }
            _ => {
                return unsupported(format_args!("the method `{method}` on a gather or a deposit"));
            }
        };
        self.builder.push(statement);
        Ok(value)
    }

    /// An atomic method or a contribution to a scatter target, with its index and its values.
    pub(super) fn update(&mut self, array: usize, method: &str, arguments: &[Term]) -> Lowered {
        let update = match (method, self.builder.program.arrays[array].access) {
            ("contribute", Access::Scatter(update)) => update,
            ("atomic_add", _) => Update::Add,
            ("atomic_sub", _) => Update::Sub,
            ("atomic_min", _) => Update::Min,
            ("atomic_max", _) => Update::Max,
            ("atomic_and", _) => Update::And,
            ("atomic_or", _) => Update::Or,
            ("atomic_xor", _) => Update::Xor,
            ("atomic_swap" | "atomic_store", _) => Update::Swap,
            ("atomic_compare_exchange", _) => Update::CompareExchange,
            ("atomic_load", _) => Update::Load,
            _ => return unsupported(format_args!("the method `{method}` on an array")),
        };
        let Cell { index, .. } = self.cell(array, &arguments[0])?;
        let values = arguments[1..].iter().map(Term::scalars).collect::<Lowered<Vec<_>>>()?;
        let (ty, components) = self.builder.program.arrays[array].element.components();
        self.once(|this| {
            let mut old = Term::unit();
            for component in 0..components {
                let (operands, result) = (
                    values.iter().map(|value| value[component]).collect(),
                    this.builder.variable(ty, false),
                );
                this.builder.push(Statement::Update {
                    array,
                    index: index.clone(),
                    component,
                    update,
                    operands,
                    result,
                });
                if !matches!(method, "contribute" | "atomic_store") {
                    old = Term::Scalar(Operand::Variable(ty, result));
                }
            }
            Ok(old)
        })
    }
}
