//! The typed form of a kernel: structured statements on scalars.
//!
//! Helpers are inlined, short loops unrolled, and vectors, arrays and tuples split into their
//! scalars, so an analysis or a back end has few cases to handle.

use super::leaf::Leaf;
use super::scalar::ScalarType;
use super::syntax::{Level, Operator};
use super::text::{Sink, TypedText};
use super::value::Type;

/// A position in [`Program::variables`].
pub(crate) type Variable = usize;

/// Names a [`Statement::Block`] or a loop, for leaving it.
pub(crate) type Label = usize;

#[derive(Clone, Copy, Debug)]
pub(crate) struct VariableInfo {
    pub(crate) ty: ScalarType,
    /// Set by [`Statement::Assign`], and visible everywhere; else defined once, in its block.
    pub(crate) mutable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operand {
    Constant(ScalarType, u64),
    Variable(ScalarType, Variable),
}

impl Operand {
    pub(crate) fn ty(self) -> ScalarType {
        let (Self::Constant(ty, _) | Self::Variable(ty, _)) = self;
        ty
    }

    /// An integer, or a bool as 0 or 1.
    pub(crate) fn integer(ty: ScalarType, value: i128) -> Self {
        Self::Constant(ty, ty.wrap(value))
    }

    pub(crate) fn bool(value: bool) -> Self {
        Self::Constant(ScalarType::Bool, value.into())
    }

    /// A small whole number or a float, in any type.
    pub(crate) fn number(ty: ScalarType, value: f64) -> Self {
        Self::Constant(ty, if ty.is_float() { ty.float(value) } else { ty.wrap(value as i128) })
    }

    /// The value of a constant integer or bool.
    pub(crate) fn known(self) -> Option<i128> {
        match self {
            Self::Constant(ty, word) if !ty.is_float() => Some(ty.integer(word)),
            _ => None,
        }
    }

    pub(crate) fn variable(self) -> Option<Variable> {
        match self {
            Self::Variable(_, variable) => Some(variable),
            Self::Constant(..) => None,
        }
    }
}

/// An operation with Rust's meaning. Integers wrap, and divisors have been checked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operation {
    Copy,
    /// A copy whose value no analysis may rely on.
    Opaque,
    /// A component of the kernel's index.
    Coordinate(usize),
    /// A captured scalar, by its position among all captured words.
    Parameter(usize),
    Setting(Setting),
    Negate,
    Not,
    Binary(Operator),
    /// The second operand if the first is true, else the third.
    Select,
    /// `as`, to the variable's type.
    Cast,
    /// The same bits as the variable's type.
    Reinterpret,
    Min,
    Max,
    /// A float method that hardware has, such as `sqrt`, or an integer's `count_ones`.
    Native(&'static str),
    /// A float method, such as `exp`, for which a back end may need code of its own.
    Elementary(&'static str),
}

/// Something about the launch as a whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Setting {
    /// The position of the kernel's index in the range, in row-major order.
    Item,
    Total,
    GroupSize,
    /// The groups that run side by side.
    Grid,
    /// The end of the range on an axis.
    End(usize),
}

/// An atomic change of one scalar. `Min` and `Max` order floats as the reducers do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Update {
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
    Swap,
    /// Its operands are the expected value and the new one.
    CompareExchange,
    Load,
}

/// Why a kernel stops. Rust panics in the same cases.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Failure {
    Division,
    ZeroStep,
    LongRange,
    Component { index: Operand, length: usize },
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Define(Variable, Operation, Vec<Operand>),
    Assign(Variable, Operand),
    /// Defines a variable for each component of one cell of an array.
    Load {
        array: usize,
        index: Vec<Operand>,
        components: Vec<Variable>,
    },
    /// Replaces a cell of an array that a team writes.
    Store {
        array: usize,
        index: Vec<Operand>,
        components: Vec<Operand>,
    },
    /// Changes one component of a cell atomically, and defines `result` as its old value.
    Update {
        array: usize,
        index: Vec<Operand>,
        component: usize,
        update: Update,
        operands: Vec<Operand>,
        result: Variable,
    },
    /// Defines the components of a field's value at a point in space.
    Gather {
        port: usize,
        position: Vec<Operand>,
        components: Vec<Variable>,
    },
    /// Adds amounts to a field around a point in space.
    Deposit {
        port: usize,
        position: Vec<Operand>,
        amounts: Vec<Operand>,
    },
    Require(Operand, Failure),
    /// Prints one of the program's texts with these scalars, or fails with it and goes no further.
    Say(usize, Vec<Operand>),
    If(Operand, Vec<Statement>, Vec<Statement>),
    Block(Label, Vec<Statement>),
    Loop(Label, Vec<Statement>),
    /// Defines `counter` as `first`, then moves it by `step` for as long as it does not pass
    /// `last`. It runs at least once.
    For {
        label: Label,
        counter: Variable,
        first: Operand,
        last: Operand,
        step: Operand,
        descending: bool,
        body: Vec<Statement>,
    },
    /// Goes on after the block or loop with this label.
    Exit(Label),
    Nested(Box<Nested>),
    /// One thread of the team, or one lane of the thread, runs `body` between two barriers. The
    /// others then get its values of the `results`.
    Once {
        per_thread: bool,
        body: Vec<Statement>,
        results: Vec<Variable>,
    },
}

/// A range that a team's members share, between two barriers.
#[derive(Clone, Debug)]
pub(crate) struct Nested {
    pub(crate) level: Level,
    pub(crate) count: Operand,
    /// Defined for the bodies as each `u32` below `count`.
    pub(crate) position: Variable,
    pub(crate) body: Vec<Statement>,
    pub(crate) fold: Option<Fold>,
}

/// The reduction or scan of a nested range. All its variables are mutable.
#[derive(Clone, Debug)]
pub(crate) struct Fold {
    pub(crate) leaves: Vec<Leaf>,
    /// What the range's body assigns.
    pub(crate) values: Vec<Variable>,
    pub(crate) totals: Vec<Variable>,
    /// For a scan: the join of the values before each position, which `with_prefix` then uses.
    pub(crate) prefixes: Vec<Variable>,
    pub(crate) with_prefix: Vec<Statement>,
}

impl Statement {
    /// The operands that this statement itself reads.
    pub(crate) fn operands(&self) -> Vec<Operand> {
        match self {
            Self::Define(_, _, operands)
            | Self::Say(_, operands)
            | Self::Load { index: operands, .. }
            | Self::Gather { position: operands, .. } => operands.clone(),
            Self::Assign(_, operand) | Self::Require(operand, _) | Self::If(operand, ..) => {
                vec![*operand]
            }
            Self::For { first, last, step, .. } => vec![*first, *last, *step],
            Self::Store { index, components: operands, .. }
            | Self::Deposit { position: index, amounts: operands, .. }
            | Self::Update { index, operands, .. } => [&index[..], operands].concat(),
            Self::Nested(nested) => vec![nested.count],
            Self::Block(..) | Self::Loop(..) | Self::Exit(_) | Self::Once { .. } => Vec::new(),
        }
    }

    /// The lists of statements that it holds, in the order of the source.
    pub(crate) fn bodies(&self) -> impl Iterator<Item = &[Self]> {
        let bodies: [&[Self]; 2] = match self {
            Self::If(_, then, otherwise) => [then, otherwise],
            Self::Block(_, body)
            | Self::Loop(_, body)
            | Self::For { body, .. }
            | Self::Once { body, .. } => [body, &[]],
            Self::Nested(nested) => {
                [&nested.body, nested.fold.as_ref().map_or(&[], |fold| &fold.with_prefix)]
            }
            _ => [&[], &[]],
        };
        bodies.into_iter().filter(|body| !body.is_empty())
    }

    /// The number, among the kernel's gathers and deposits, of the one that this statement uses.
    pub(crate) fn port(&self) -> Option<usize> {
        match self {
            Self::Gather { port, .. } | Self::Deposit { port, .. } => Some(*port),
            _ => None,
        }
    }

    /// The array and the index of a statement that uses a cell.
    pub(crate) fn cell(&self) -> Option<(usize, &[Operand])> {
        match self {
            Self::Load { array, index, .. }
            | Self::Store { array, index, .. }
            | Self::Update { array, index, .. } => Some((*array, index)),
            _ => None,
        }
    }
}

/// Calls `visit` on every statement, nested ones too, in the order of the source.
pub(crate) fn walk<'a>(statements: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in statements {
        visit(statement);
        statement.bodies().for_each(|body| walk(body, visit));
    }
}

/// How a kernel uses an array.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Access {
    Read,
    /// Written and read, at the kernel's own index alone.
    Own,
    Atomic,
    /// Like `Atomic`, but with one kind of update and no results, so copies of it may be used.
    Scatter(Update),
    /// Written and read by a team, within its own tile.
    Team,
    /// Written and read by a team, which has this memory for itself.
    Scratch,
}

/// The type of a captured array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ArrayType {
    pub(crate) element: Type,
    pub(crate) dimensions: usize,
    pub(crate) access: Access,
}

impl ArrayType {
    pub(crate) fn is_written(&self) -> bool {
        self.access != Access::Read
    }
}

/// The kernel's own cell of an array that it writes, kept in variables while the body runs.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub(crate) array: usize,
    pub(crate) components: Vec<OutputComponent>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct OutputComponent {
    pub(crate) variable: Variable,
    /// The old value may be read or kept.
    pub(crate) loaded: bool,
    /// It may be read.
    pub(crate) is_read: bool,
    pub(crate) stored: bool,
    /// The variable of the first component that is assigned whenever this one is, and no other time.
    pub(crate) leader: Variable,
}

impl Output {
    /// Whether the whole cell is always replaced, and never read before that.
    pub(crate) fn overwrites(&self) -> bool {
        self.components.iter().all(|component| component.stored && !component.loaded)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub(crate) variables: Vec<VariableInfo>,
    pub(crate) body: Vec<Statement>,
    pub(crate) arrays: Vec<ArrayType>,
    pub(crate) outputs: Vec<Output>,
    /// The scalars of the value that the body gives.
    pub(crate) results: Vec<Operand>,
    pub(crate) texts: Vec<TypedText>,
}

impl Program {
    /// Whether it asks where it is in its launch.
    pub(crate) fn asks_for_settings(&self) -> bool {
        let mut asks = false;
        walk(&self.body, &mut |statement| {
            asks |= matches!(statement, Statement::Define(_, Operation::Setting(_), _))
        });
        asks
    }

    pub(crate) fn prints(&self) -> bool {
        self.texts.iter().any(|typed| typed.text.sink != Sink::Failure)
    }

    /// Whether it can print, or fail with a message that tells which cell came first.
    pub(crate) fn shows_its_order(&self) -> bool {
        let mut checks = !self.texts.is_empty();
        walk(&self.body, &mut |statement| {
            checks |= matches!(statement, Statement::Require(_, Failure::Component { .. }))
        });
        checks
    }

    /// Whether some data might make it fail, or never end.
    pub(crate) fn may_stop(&self) -> bool {
        let mut may_stop = !self.texts.is_empty();
        walk(&self.body, &mut |statement| {
            may_stop |= matches!(
                statement,
                Statement::Require(..) | Statement::Loop(..) | Statement::For { .. }
            )
        });
        may_stop
    }

    /// Whether one thread of a team, in one range, stores to an array and uses it again.
    pub(crate) fn lanes_share_memory(&self) -> bool {
        let mut shares = false;
        walk(&self.body, &mut |range| {
            if matches!(range, Statement::Nested(nested) if nested.level == Level::Threads) {
                let (mut uses, mut stored) = (vec![0; self.arrays.len()], Vec::new());
                walk(std::slice::from_ref(range), &mut |statement| {
                    statement.cell().iter().for_each(|(array, _)| uses[*array] += 1);
                    if let Statement::Store { array, .. } = statement {
                        stored.push(*array);
                    }
                });
                shares |= stored.iter().any(|&array| uses[array] > 1);
            }
        });
        shares
    }

    /// A rough count of the operations for one index.
    pub(crate) fn cost(&self) -> usize {
        let mut cost = 1;
        walk(&self.body, &mut |statement| {
            cost += match statement {
                Statement::Loop(..) | Statement::For { .. } => 1000,
                Statement::Nested(_) => 10_000,
                Statement::Define(_, Operation::Elementary(_), _)
                | Statement::Gather { .. }
                | Statement::Deposit { .. } => 50,
                Statement::Define(_, Operation::Copy | Operation::Parameter(_), _) => 0,
                _ => 1,
            }
        });
        cost
    }
}
