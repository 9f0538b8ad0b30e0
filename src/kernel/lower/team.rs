//! Lowers what a kernel asks about its launch, and a team's nested ranges and sections.

use super::Lowering;
use super::term::{Lowered, Term, unsupported};
use crate::kernel::program::{
    Failure, Fold, Nested, Operand, Operation, Setting, Statement, Variable,
};
use crate::kernel::scalar::ScalarType::{I64, U32, U64};
use crate::kernel::syntax::Operator::{Add, Div, Le, Lt, Mul, Rem, Sub};
use crate::kernel::syntax::{Closure, Expr, Level, Operator};
use crate::kernel::value::Shape;

/// A nested range is counted in 32 bits, which GPUs divide much faster.
pub(crate) const LONGEST_NESTED_RANGE: usize = (1 << 31) - 1;

/// The shape of the teams, which is built into the typed form.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TeamShape {
    pub(crate) size: usize,
    pub(crate) vector_length: usize,
    /// The extents of the part of the range that each team gets.
    pub(crate) tile: Vec<i64>,
    /// Each team's rank is its index, so what it indexes by that can be proved.
    pub(crate) is_plain: bool,
}

/// Who runs the statements that are being written.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Actor {
    /// One thread of the hardware.
    #[default]
    One,
    /// All lanes of a team's thread, each doing the same.
    Thread,
    /// All threads of a team, each doing the same.
    Team,
}

impl Lowering {
    fn setting(&mut self, setting: Setting) -> Operand {
        self.builder.define(U64, Operation::Setting(setting), &[])
    }

    /// A division whose divisor is known not to be zero.
    fn divide(&mut self, operator: Operator, left: Operand, right: Operand) -> Operand {
        match right.known() {
            Some(_) => self.builder.binary(operator, left, right),
            None => self.builder.apply(Operation::Binary(operator), &[left, right]),
        }
    }

    fn divide_up(&mut self, left: Operand, right: Operand) -> Operand {
        let below = self.builder.with(Sub, left, 1.0);
        let whole = self.divide(Div, below, right);
        self.builder.with(Add, whole, 1.0)
    }

    fn team(&self) -> Lowered<TeamShape> {
        self.team.clone().map_or_else(|| unsupported("a team outside a team kernel"), Ok)
    }

    /// The methods of `Progress` and the plain ones of `Team`.
    pub(super) fn ask(&mut self, question: &str) -> Lowered {
        let count = |count: usize| Operand::integer(U64, count as i128);
        Ok(Term::Scalar(match question {
            "barrier" => return Ok(Term::unit()),
            "begin" => return Ok(Term::group(Shape::Index, self.coordinates.clone())),
            "end" => return self.tile_end(),
            "league_rank" if self.team()?.is_plain => self.builder.cast(self.coordinates[0], U64),
            "item" | "league_rank" => self.setting(Setting::Item),
            "total" | "league_size" => self.setting(Setting::Total),
            "group_size" => self.setting(Setting::GroupSize),
            "team_size" => count(self.team()?.size),
            "vector_length" => count(self.team()?.vector_length),
            "team_rank" => self.team_rank.unwrap_or(count(0)),
            _ => {
                let [item, total, size, grid] =
                    [Setting::Item, Setting::Total, Setting::GroupSize, Setting::Grid]
                        .map(|setting| self.setting(setting));
                let (group, groups) = (self.divide(Div, item, size), self.divide_up(total, size));
                let before = self.builder.binary(Mul, group, size);
                let left = self.builder.binary(Sub, total, before);
                match question {
                    "batch" => self.divide(Div, group, grid),
                    "batches" => self.divide_up(groups, grid),
                    "active" => self.builder.apply(Operation::Min, &[left, size]),
                    "is_last_group" => self.builder.binary(Le, left, size),
                    _ => return unsupported(format_args!("the method `{question}`")),
                }
            }
        }))
    }

    fn tile_end(&mut self) -> Lowered {
        let (tile, begin) = (self.team()?.tile, self.coordinates.clone());
        let ends = begin.into_iter().zip(tile).enumerate().map(|(axis, (begin, tile))| {
            // Written as a bounded offset from the index, which the reach analysis can follow.
            let end = self.builder.define(I64, Operation::Setting(Setting::End(axis)), &[]);
            let left = self.builder.binary(Sub, end, begin);
            let extent =
                self.builder.apply(Operation::Min, &[left, Operand::integer(I64, tile.into())]);
            let extent = self.builder.apply(Operation::Max, &[extent, Operand::integer(I64, 1)]);
            self.builder.binary(Add, begin, extent)
        });
        Ok(Term::group(Shape::Index, ends))
    }

    /// Runs `lower` as another actor, with its statements going to a new list.
    fn acting_as(
        &mut self,
        actor: Actor,
        lower: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered<(Vec<Statement>, Term)> {
        let outer = (std::mem::replace(&mut self.actor, actor), self.team_rank);
        let lowered = self.nested(lower);
        (self.actor, self.team_rank) = outer;
        match lowered? {
            (statements, Some(term)) => Ok((statements, term)),
            _ => unsupported("a section of a team that never ends"),
        }
    }

    /// Has one thread of the hardware do what `lower` writes, and shares its value with the others.
    pub(super) fn once(&mut self, lower: impl FnOnce(&mut Self) -> Lowered) -> Lowered {
        if self.actor == Actor::One {
            return lower(self);
        }
        let (body, value) = self.acting_as(Actor::One, |this| {
            lower(this).and_then(|value| this.variables_holding(&value))
        })?;
        let per_thread = self.actor == Actor::Thread;
        self.builder.push(Statement::Once { per_thread, body, results: variables_of(&value)? });
        Ok(value.map(&mut |operand| self.builder.snapshot(operand)))
    }

    pub(super) fn section(&mut self, rank: Option<&Expr>, body: &Expr) -> Lowered {
        let outer = self.team_rank;
        if let Some(rank) = rank {
            let (index, length) = (self.scalar(rank)?, self.team()?.size);
            let exists = self.builder.with(Lt, index, length as f64);
            self.builder.require(exists, Failure::Component { index, length });
            self.team_rank = Some(index);
        }
        let value = self.once(|this| this.term(body));
        self.team_rank = outer;
        value
    }

    /// The extent of each axis of a nested range and their product, as `u32`.
    fn extents(&mut self, begin: &[Operand], end: &[Operand]) -> (Vec<Operand>, Operand) {
        let too_long = Operand::integer(U64, LONGEST_NESTED_RANGE as i128 + 1);
        let (mut extents, mut count) = (Vec::new(), Operand::integer(U64, 1));
        for (&begin, &end) in begin.iter().zip(end) {
            let (runs, distance) =
                (self.builder.binary(Lt, begin, end), self.builder.binary(Sub, end, begin));
            let distance = self.builder.cast(distance, distance.ty().unsigned());
            let distance = self.builder.cast(distance, U64);
            let extent = self.builder.select(runs, distance, Operand::integer(U64, 0));
            let extent = self.builder.apply(Operation::Min, &[extent, too_long]);
            let product = self.builder.binary(Mul, count, extent);
            count = self.builder.apply(Operation::Min, &[product, too_long]);
            extents.push(self.builder.cast(extent, U32));
        }
        let fits = self.builder.binary(Lt, count, too_long);
        self.builder.require(fits, Failure::LongRange);
        (extents, self.builder.cast(count, U32))
    }

    /// The index at `position` of the range from `begin` with these `extents`.
    fn nested_index(&mut self, begin: &Term, extents: &[Operand], mut position: Operand) -> Term {
        let mut offsets = Vec::new();
        for (axis, &extent) in extents.iter().enumerate().rev() {
            let extent = self.builder.apply(Operation::Max, &[extent, Operand::integer(U32, 1)]);
            if axis == 0 {
                // True of the outermost axis anyway, and it gives the reach analysis its bound.
                let last = self.builder.with(Sub, extent, 1.0);
                offsets.push(if extents.len() == 1 {
                    position
                } else {
                    self.builder.apply(Operation::Min, &[position, last])
                });
            } else {
                offsets.push(self.divide(Rem, position, extent));
                position = self.divide(Div, position, extent);
            }
        }
        begin.map(&mut |begin| {
            let offset = self.builder.cast(offsets.pop().unwrap_or(position), begin.ty());
            self.builder.binary(Add, begin, offset)
        })
    }

    pub(super) fn nested_range(
        &mut self,
        level: Level,
        bounds: [&Expr; 2],
        combiner: Option<usize>,
        stages: &[Closure],
    ) -> Lowered {
        let (begin, end) = (self.value(bounds[0])?, self.value(bounds[1])?);
        let (extents, count) = self.extents(&begin.scalars()?, &end.scalars()?);
        let (position, shape) = (self.builder.variable(U32, false), self.team()?);
        let stage = |this: &mut Self, closure: &Closure, prefix: Option<Term>| {
            let position = Operand::Variable(U32, position);
            if level != Level::Lanes {
                let lanes = if level == Level::Threads { 1 } else { shape.vector_length };
                let thread = this.builder.with(Div, position, lanes as f64);
                let rank = this.builder.with(Rem, thread, shape.size as f64);
                this.team_rank = Some(this.builder.cast(rank, U64));
            }
            let arguments =
                std::iter::once(this.nested_index(&begin, &extents, position)).chain(prefix);
            for (pattern, argument) in closure.parameters.iter().zip(arguments) {
                this.bind(pattern, argument)?;
            }
            let value = this.term(&closure.body)?;
            this.variables_holding(&value)
        };
        let actor = if level == Level::Threads { Actor::Thread } else { Actor::One };
        let (body, value) = self.acting_as(actor, |this| stage(this, &stages[0], None))?;

        let (total, mut fold) = (self.variables_like(&value), None);
        if let Some(combiner) = combiner {
            let Term::Combiner(leaves) = self.frame.captures[combiner].clone() else {
                unreachable!("the macro captures the reducer of a nested range as one")
            };
            let (mut prefixes, mut with_prefix) = (Vec::new(), Vec::new());
            if let Some(closure) = stages.get(1) {
                let prefix = self.variables_like(&value);
                prefixes = variables_of(&prefix)?;
                with_prefix = self
                    .acting_as(actor, |this| {
                        let prefix = prefix.map(&mut |operand| this.builder.snapshot(operand));
                        stage(this, closure, Some(prefix))
                    })?
                    .0;
            }
            fold = Some(Fold {
                leaves,
                values: variables_of(&value)?,
                totals: variables_of(&total)?,
                prefixes,
                with_prefix,
            });
        }
        self.builder.push(Statement::Nested(Box::new(Nested {
            level,
            count,
            position,
            body,
            fold,
        })));
        Ok(total.map(&mut |operand| self.builder.snapshot(operand)))
    }
}

fn variables_of(term: &Term) -> Lowered<Vec<Variable>> {
    Ok(term.scalars()?.into_iter().filter_map(Operand::variable).collect())
}
