//! Lets rustc tell the library the types that it inferred inside a kernel.
//!
//! The macros pass each literal, cast and helper call through a [`Probe`], an identity function
//! whose type parameter inference then fills in. So the typed form has exactly the types of the
//! Rust body, and the library needs no inference of its own.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::syntax::Function;
use super::value::{Type, Value, words_of};

/// Stands for the type at one place of a kernel.
pub struct Probe<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Probe<T> {}

impl<T> Default for Probe<T> {
    #[inline(always)]
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// Gives `value` back, and its type to the probe.
#[inline(always)]
pub fn tie<T: Value>(_: Probe<T>, value: T) -> T {
    value
}

/// A probe for the helper function that `H` stands for, with its generic arguments.
pub struct Called<H>(PhantomData<H>);

/// What a probe found.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Finding {
    Type(Type),
    Helper(fn() -> Description),
}

/// A tree of probes.
pub trait Probes: 'static {
    /// Appends the findings, from left to right.
    fn report(findings: &mut Vec<Finding>);
}

impl Probes for () {
    fn report(_: &mut Vec<Finding>) {}
}

impl<T: Value> Probes for Probe<T> {
    fn report(findings: &mut Vec<Finding>) {
        findings.push(Finding::Type(T::TYPE));
    }
}

impl<H: Helper> Probes for Probe<Called<H>> {
    fn report(findings: &mut Vec<Finding>) {
        findings.push(Finding::Helper(H::describe));
    }
}

impl<Left: Probes, Right: Probes> Probes for (Left, Right) {
    fn report(findings: &mut Vec<Finding>) {
        Left::report(findings);
        Right::report(findings);
    }
}

/// The companion type of a `#[kernel_fn]`.
///
/// # Safety
/// The description must be that of the function which the type's `call` runs: reads are left
/// unchecked on its word.
pub unsafe trait Helper: 'static {
    /// The function's body with these generic arguments.
    fn describe() -> Description;
}

/// A function's syntax with the types and constants of one instance.
#[derive(Clone, Debug)]
pub struct Description {
    pub(crate) function: &'static Function,
    pub(crate) findings: Vec<Finding>,
    pub(crate) constants: Vec<Constant>,
}

/// Equal descriptions have the same typed form.
impl PartialEq for Description {
    fn eq(&self, other: &Self) -> bool {
        let same = |pair: (&Finding, &Finding)| match pair {
            (Finding::Type(a), Finding::Type(b)) => a == b,
            (Finding::Helper(a), Finding::Helper(b)) => std::ptr::fn_addr_eq(*a, *b),
            _ => false,
        };
        std::ptr::eq(self.function, other.function)
            && self.findings.iter().zip(&other.findings).all(same)
            && self.constants == other.constants
    }
}

/// Equal for the same source with the same types, wherever it is written and in any process.
impl Hash for Description {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.function.hash(state);
        for finding in &self.findings {
            match finding {
                Finding::Type(ty) => ty.hash(state),
                Finding::Helper(describe) => describe().hash(state),
            }
        }
    }
}

impl Description {
    /// Joins a function's syntax with what its probes found and the constants that it names.
    pub fn new<P: Probes>(function: &'static Function, _: P, constants: Vec<Constant>) -> Self {
        let mut findings = Vec::new();
        P::report(&mut findings);
        Self { function, findings, constants }
    }
}

/// The value of a constant that a helper function names.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub(crate) ty: Type,
    pub(crate) words: Vec<u64>,
    /// The Rust body is sure to see this same value.
    pub(crate) proved: bool,
}

impl Constant {
    /// Describes `value`.
    pub fn new<V: Value>(value: V) -> Self {
        Self { ty: V::TYPE, words: words_of(&value), proved: true }
    }

    /// Describes a `value` that a function gave.
    pub fn unproved<V: Value>(value: V) -> Self {
        Self { proved: false, ..Self::new(value) }
    }
}
