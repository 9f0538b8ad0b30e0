//! The description of a kernel's body that the macros emit as constant data.
//!
//! Locals, labels, captures and probes are numbered within one function. A probe is a place whose
//! type rustc inferred; see [`super::probe`].
#![allow(missing_docs)]

use super::text::Text;
use super::value::Shape;

/// A kernel or a helper function. Label 0 is the function itself, so `return` is a `Break`.
#[derive(Debug, Hash)]
pub struct Function {
    pub name: &'static str,
    pub parameters: &'static [Pattern],
    /// It is a method that takes `&mut self`.
    pub changes_receiver: bool,
    pub body: Expr,
}

#[derive(Debug, Hash)]
pub enum Pattern {
    Ignore,
    Bind {
        local: usize,
        mutable: bool,
    },
    /// A tuple or an array, part by part.
    Parts(&'static [Pattern]),
    Members(&'static [(&'static str, Pattern)]),
    /// What is behind a reference.
    Target(&'static Pattern),
    Equal(Literal),
    Between {
        begin: Option<Literal>,
        end: Option<Literal>,
        inclusive: bool,
    },
    /// None of them binds a name.
    AnyOf(&'static [Pattern]),
    /// `name @ pattern`.
    Both(&'static [Pattern; 2]),
}

/// A value in a pattern.
#[derive(Debug, Hash)]
pub enum Literal {
    /// It has the type of what it is compared with.
    Digits(&'static str),
    Value(&'static Expr),
}

#[derive(Debug, Hash)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Expr,
    pub body: Expr,
}

#[derive(Debug, Hash)]
pub enum Expr {
    Bool(bool),
    Number {
        digits: &'static str,
        probe: usize,
    },
    Local(usize),
    Capture(usize),
    Negate(&'static Expr),
    Not(&'static Expr),
    Binary(Operator, &'static Expr, &'static Expr),
    And(&'static Expr, &'static Expr),
    Or(&'static Expr, &'static Expr),
    Cast {
        value: &'static Expr,
        probe: usize,
    },
    BorrowMut(&'static Expr),
    Dereference(&'static Expr),
    Index(&'static Expr, &'static Expr),
    /// `.0`, `.1` and so on.
    Member(&'static Expr, usize),
    Named(&'static Expr, &'static str),
    Struct {
        members: &'static [(&'static str, Expr)],
        rest: Option<&'static Expr>,
        probe: usize,
    },
    Group(Shape, &'static [Expr]),
    /// `Index([..])` or `Vector([..])`.
    Wrap(Shape, &'static Expr),
    /// One value in every part of the probed type.
    Splat {
        value: &'static Expr,
        probe: usize,
    },
    /// A method's name, and its receiver followed by its arguments.
    Method(&'static str, &'static [Expr]),
    /// The result of a method, with the type that it has in the Rust body.
    Typed {
        method: &'static str,
        value: &'static Expr,
        probe: usize,
    },
    Call {
        probe: usize,
        arguments: &'static [Expr],
    },
    Closure(&'static Closure),
    /// The call of a closure.
    Apply(&'static Expr, &'static [Expr]),
    FromFn {
        item: &'static Expr,
        probe: usize,
    },
    /// An array, and the closure for each of its items.
    Map(&'static Expr, &'static Expr),
    /// Each item goes through the closures of `maps`.
    Sum {
        label: usize,
        items: Items,
        maps: &'static [Expr],
        probe: usize,
    },
    /// Two references, or one to an array and two positions in that.
    Swap(&'static [Expr]),
    /// Prints or fails. The arguments are a tuple.
    Say {
        text: &'static Text,
        arguments: &'static Expr,
        probe: usize,
    },
    Let(Pattern, &'static Expr),
    /// `let` without a value, for these locals.
    Declare(std::ops::Range<usize>),
    Match(&'static Expr, &'static [Arm]),
    Assign {
        place: &'static Expr,
        operator: Option<Operator>,
        value: &'static Expr,
    },
    /// Statements, of which the last gives the value.
    Block(&'static [Expr]),
    Labelled(usize, &'static Expr),
    If(&'static Expr, &'static Expr, &'static Expr),
    Loop {
        label: usize,
        body: &'static Expr,
    },
    For {
        label: usize,
        pattern: Pattern,
        items: Items,
        body: &'static Expr,
    },
    Break(usize, &'static Expr),
    /// A method without arguments of the launch's progress or of the team.
    Ask(&'static str),
    /// A team's nested range: `for_each` has no combiner, and `scan` has a second stage.
    Nested {
        level: Level,
        bounds: [&'static Expr; 2],
        combiner: Option<usize>,
        stages: &'static [Closure],
    },
    /// A section for one member, which may be given a rank.
    Once {
        rank: Option<&'static Expr>,
        body: &'static Expr,
    },
}

#[derive(Debug, Hash)]
pub struct Closure {
    pub parameters: &'static [Pattern],
    pub body: Expr,
}

/// The members of a team among which a nested range is shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    Threads,
    Lanes,
    ThreadsAndLanes,
}

/// What a `for` loop walks over.
#[derive(Debug, Hash)]
pub enum Items {
    Range {
        begin: &'static Expr,
        end: &'static Expr,
        inclusive: bool,
        reversed: bool,
        step: Option<&'static Expr>,
    },
    Array(&'static Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Operator {
    pub(crate) fn compares(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}
