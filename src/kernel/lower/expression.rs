//! Lowers expressions, each by its kind.

use super::Lowering;
use super::operator::{has_arithmetic, own_operator};
use super::term::{Lowered, Stop, Term, unsupported};
use crate::kernel::program::{Operand, Statement};
use crate::kernel::scalar::ScalarType;
use crate::kernel::syntax::Expr;
use crate::kernel::text::{Sink, Text, TypedText};
use crate::kernel::value::{Shape, Type};
use crate::layout::AXES;

impl Lowering {
    /// The value of `expr`, which may be a reference.
    pub(super) fn term(&mut self, expr: &Expr) -> Lowered {
        match *expr {
            Expr::Bool(value) => Ok(Term::Scalar(Operand::bool(value))),
            Expr::Number { digits, probe } => number(digits, self.probed_scalar(probe)?),
            Expr::Local(_)
            | Expr::Capture(_)
            | Expr::Dereference(_)
            | Expr::Index(..)
            | Expr::Member(..)
            | Expr::Named(..) => {
                let place = self.place(expr)?;
                self.read(&place)
            }
            Expr::BorrowMut(target) => self.place(target)?.borrowed(),
            Expr::Negate(value) => match self.value(value)? {
                Term::Group(shape, _) if shape.is_users() && !has_arithmetic(shape) => {
                    own_operator()
                }
                value => Ok(value.map(&mut |x| self.builder.negate(x))),
            },
            Expr::Not(value) => match self.value(value)? {
                Term::Group(..) => own_operator(),
                value => Ok(value.map(&mut |x| self.builder.not(x))),
            },
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.operate(operator, &left, &right)
            }
            Expr::And(left, right) => self.choose(left, right, &Expr::Bool(false)),
            Expr::Or(left, right) => self.choose(left, &Expr::Bool(true), right),
            Expr::Cast { value, probe } => {
                let value = match self.value(value)? {
                    Term::Group(Shape::Enum(_), discriminant) => discriminant[0].scalar()?,
                    value => value.scalar()?,
                };
                Ok(Term::Scalar(self.builder.cast(value, self.probed_scalar(probe)?)))
            }
            Expr::Struct { members, rest, probe } => self.struct_of(members, rest, probe),
            Expr::Group(shape, parts) => Ok(Term::Group(shape, self.terms(parts)?)),
            Expr::Wrap(shape, array) => Ok(Term::Group(shape, self.value(array)?.into_parts()?)),
            Expr::Splat { value, probe } => match self.probed_type(probe) {
                Type::Repeated(shape, _, count) => {
                    Ok(Term::Group(shape, vec![self.value(value)?; count]))
                }
                _ => unsupported("repeating a value into this type"),
            },
            Expr::Method(name, operands) => {
                let operands = operands.iter().map(|operand| self.value(operand));
                let operands = operands.collect::<Lowered<Vec<_>>>()?;
                match operands[0] {
                    Term::Array(array) => self.update(array, name, &operands[1..]),
                    Term::DeviceValue(array, ty) => Ok(self.device_value(array, &ty)),
                    Term::Port(port, ty) => self.use_port(port, &ty, name, &operands[1..]),
                    _ => self.method(name, &operands),
                }
            }
            Expr::Typed { method, value, probe } => match self.term(value)? {
                value if value.has_type(&self.probed_type(probe)) => Ok(value),
                _ => unsupported(format_args!("another trait's method `{method}`")),
            },
            Expr::Call { probe, arguments } => self.call(probe, arguments),
            Expr::Closure(closure) => {
                Ok(Term::Closure(closure, self.frame.depth, self.frame.locals.clone().into()))
            }
            Expr::Apply(closure, arguments) => {
                let (closure, arguments) = (self.term(closure)?, self.terms(arguments)?);
                self.apply(&closure, arguments)
            }
            Expr::FromFn { item, probe } => self.array_from_fn(item, self.probed_type(probe)),
            Expr::Map(array, change) => {
                let items = self.value(array)?.into_parts()?;
                self.mapped(items, change)
            }
            Expr::Sum { label, ref items, maps, probe } => {
                self.sum(label, items, maps, self.probed_scalar(probe)?)
            }
            Expr::Swap(operands) => {
                let operands = self.terms(operands)?;
                self.swap(operands).map(|()| Term::unit())
            }
            Expr::Say { text, arguments, probe } => self.say(text, arguments, probe),
            Expr::Declare(ref locals) => {
                self.frame.locals.extend(locals.clone().map(|local| (local, Term::Unset)));
                Ok(Term::unit())
            }
            Expr::Match(value, arms) => {
                let value = self.term(value)?;
                self.first_arm(&value, arms)
            }
            Expr::Let(ref pattern, value) => {
                let value = self.term(value)?;
                self.bind(pattern, value).map(|()| Term::unit())
            }
            Expr::Assign { place, operator, value } => {
                let mut value = self.term(value)?;
                if let Expr::Local(local) = *place
                    && let Term::Unset = self.frame.locals[&local]
                {
                    let variables = self.variables_like(&value);
                    self.frame.locals.insert(local, variables);
                }
                if operator.is_none()
                    && let Some(cell) = self.whole_stored_cell(place)?
                {
                    return self.store(cell, &value);
                }
                let place = self.place(place)?;
                if let Some(operator) = operator {
                    let (old, change) = (self.read(&place)?, self.settled(value));
                    value = self.operate(operator, &old, &change)?;
                }
                self.write(&place, &value).map(|()| Term::unit())
            }
            Expr::Block(statements) => {
                statements.iter().try_fold(Term::unit(), |_, statement| self.term(statement))
            }
            Expr::Labelled(label, body) => self.labelled(label, |this| this.term(body)),
            Expr::If(condition, then, otherwise) => self.choose(condition, then, otherwise),
            Expr::Loop { label, body } => self.endless_loop(label, body),
            Expr::For { label, ref pattern, ref items, body } => {
                self.for_loop(label, items, &mut |this, item| {
                    this.bind(pattern, item)?;
                    this.term(body)
                })
            }
            Expr::Ask(question) => self.ask(question),
            Expr::Nested { level, bounds, combiner, stages } => {
                self.nested_range(level, bounds, combiner, stages)
            }
            Expr::Once { rank, body } => self.section(rank, body),
            Expr::Break(label, value) => {
                let value = self.term(value)?;
                self.exit(label, &value)
            }
        }
    }

    fn struct_of(
        &mut self,
        members: &[(&str, Expr)],
        rest: Option<&Expr>,
        probe: usize,
    ) -> Lowered {
        let given =
            members.iter().map(|(_, value)| self.term(value)).collect::<Lowered<Vec<_>>>()?;
        let blank = Term::constant(&self.probed_type(probe), &[]);
        let Term::Group(shape, mut parts) = rest.map_or(Ok(blank), |rest| self.value(rest))? else {
            unreachable!("a struct has parts")
        };
        for ((name, _), value) in members.iter().zip(given) {
            parts[shape.member(name).expect("rustc has found it")] = value;
        }
        Ok(Term::Group(shape, parts))
    }

    fn say(&mut self, text: &'static Text, arguments: &Expr, probe: usize) -> Lowered {
        let Expr::Group(_, arguments) = arguments else { unreachable!("they are a tuple") };
        let values = arguments.iter().map(|argument| self.value(argument)?.scalars());
        let values = values.collect::<Lowered<Vec<_>>>()?.concat();
        // A GPU leaves them where it would leave an index.
        if text.sink == Sink::Failure && values.len() > AXES {
            return unsupported(format_args!("a failure that shows more than {AXES} numbers"));
        }
        self.builder.push(Statement::Say(self.builder.program.texts.len(), values));
        let arguments = self.probed_type(probe);
        self.builder.program.texts.push(TypedText { text, arguments });
        if text.sink == Sink::Failure { Err(Stop::Diverged) } else { Ok(Term::unit()) }
    }

    pub(super) fn terms(&mut self, exprs: &[Expr]) -> Lowered<Vec<Term>> {
        exprs.iter().map(|expr| self.term(expr)).collect()
    }

    /// The value of `expr`, read through references as operators and methods do.
    pub(super) fn value(&mut self, expr: &Expr) -> Lowered {
        let term = self.term(expr)?;
        Ok(self.settled(term))
    }

    pub(super) fn settled(&mut self, term: Term) -> Term {
        term.dereferenced().map(&mut |operand| self.builder.snapshot(operand))
    }

    pub(super) fn scalar(&mut self, expr: &Expr) -> Lowered<Operand> {
        self.value(expr)?.scalar()
    }

    fn probed_scalar(&self, probe: usize) -> Lowered<ScalarType> {
        match self.probed_type(probe) {
            Type::Scalar(ty) => Ok(ty),
            _ => unsupported("a cast to a type that is not a number"),
        }
    }
}

pub(super) fn number(digits: &str, ty: ScalarType) -> Lowered {
    let word = match ty {
        ScalarType::F32 => digits.parse::<f32>().ok().map(|value| value.to_bits().into()),
        ScalarType::F64 => digits.parse::<f64>().ok().map(f64::to_bits),
        _ => digits.parse::<i128>().ok().map(|value| ty.wrap(value)),
    };
    match word {
        Some(word) => Ok(Term::Scalar(Operand::Constant(ty, word))),
        None => unsupported(format_args!("the literal {digits}")),
    }
}
