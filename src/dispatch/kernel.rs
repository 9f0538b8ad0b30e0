//! What can be launched.

use super::arguments::Arguments;
use super::cursor::Cursor;
use crate::kernel::probe::Probes;
use crate::kernel::site::{Instance, Site, Source};
use crate::layout::Index;

/// Work to do for each index of a `D`-dimensional range.
///
/// [`kernel!`](crate::kernel) makes one for every back end. [`closure`](crate::closure),
/// [`functor`](crate::functor) and a bare closure `|i: Index<D>| ...` hold any Rust, and run on
/// the CPU.
///
/// A [`team_kernel!`](crate::team_kernel) is a `Kernel<D, Teams>`.
pub trait Kernel<const D: usize, Kind = Indices>: Launchable<D, Kind = Kind> {}

impl<K: Launchable<D>, const D: usize> Kernel<D, K::Kind> for K {}

/// Marks the kernels and policies that run a body for each index.
#[derive(Clone, Copy, Debug)]
pub struct Indices;

/// Marks the kernels and policies that run a body for each team.
#[derive(Clone, Copy, Debug)]
pub struct Teams;

/// Marks the kernels that run a body for each particle.
#[derive(Clone, Copy, Debug)]
pub struct EachParticle;

/// [`Indices`], [`Teams`] or [`EachParticle`].
pub trait KernelKind: Send + Sync + Copy + 'static {
    /// Its rows step from tile to tile.
    const IS_STRIDED: bool;
}

impl KernelKind for Indices {
    const IS_STRIDED: bool = false;
}

impl KernelKind for EachParticle {
    const IS_STRIDED: bool = false;
}

impl KernelKind for Teams {
    const IS_STRIDED: bool = true;
}

/// A kernel that a graph can keep: any that the macros make.
#[diagnostic::on_unimplemented(
    message = "a graph records only kernels made by `kernel!` or `team_kernel!`"
)]
pub trait Recordable<const D: usize>: Launchable<D> {
    /// The kernel without its borrows.
    type Detached: Launchable<D, Output = Self::Output> + Send + 'static;

    /// The body alone.
    ///
    /// # Safety
    /// It may only be launched with arguments like the original's, in place of its own.
    unsafe fn detached(&self) -> Self::Detached;
}

impl<Body, R, Kind: KernelKind, const D: usize> Recordable<D> for Bound<'_, Body, D, Kind>
where
    Body: Fn(Cursor<'_, D>) -> R + Clone + Send + Sync + 'static,
{
    type Detached = Bound<'static, Body, D, Kind>;

    unsafe fn detached(&self) -> Self::Detached {
        Bound {
            arguments: Arguments::default(),
            description: self.description,
            body: self.body.clone(),
            kind: self.kind,
        }
    }
}

/// The workings of a [`Kernel`], which users cannot name.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel over {D} dimensions",
    note = "wrap a closure in `kernel!(...)`, or give a plain closure's index its type"
)]
pub trait Launchable<const D: usize>: Sync {
    /// What it gives for each index.
    type Output;

    /// Whether it runs for indices or for teams.
    type Kind: KernelKind;

    /// Whether a launch may need checked reads or rows with gaps, whose loops are slow to compile.
    const MAY_BE_GENERAL: bool = true;

    /// Its captures, and its description if it has one.
    fn parts(&self) -> Parts<'_>;

    /// Runs it for one index.
    fn run(&self, cursor: Cursor<'_, D>) -> Self::Output;
}

/// A kernel without its body.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub(crate) arguments: &'a Arguments<'a>,
    pub(crate) description: Option<Source<'a>>,
}

/// A body with the arguments that it was made for.
pub struct Bound<'a, Body, const D: usize, Kind = Indices> {
    kind: Kind,
    arguments: Arguments<'a>,
    description: Option<Source<'static>>,
    body: Body,
}

impl<'a, Body, const D: usize> Bound<'a, Body, D> {
    /// A kernel without a description, whose body must check all its reads.
    pub(crate) fn opaque(arguments: Arguments<'a>, body: Body) -> Self {
        Self { arguments, description: None, body, kind: Indices }
    }
}

impl<Body: Fn(Cursor<'_, D>) -> R + Sync, R, Kind: KernelKind, const D: usize> Launchable<D>
    for Bound<'_, Body, D, Kind>
{
    type Kind = Kind;
    type Output = R;

    fn parts(&self) -> Parts<'_> {
        Parts { arguments: &self.arguments, description: self.description }
    }

    #[inline(always)]
    fn run(&self, cursor: Cursor<'_, D>) -> R {
        (self.body)(cursor)
    }
}

impl<F: Fn(Index<D>) -> R + Sync, R, const D: usize> Launchable<D> for F {
    type Kind = Indices;
    type Output = R;

    fn parts(&self) -> Parts<'_> {
        static NONE: Arguments = Arguments {
            captures: Vec::new(),
            parameters: Vec::new(),
            arrays: Vec::new(),
            has_lanes: None,
            is_for_particles: false,
            columns: Vec::new(),
            ports: Vec::new(),
        };
        Parts { arguments: &NONE, description: None }
    }

    #[inline(always)]
    fn run(&self, cursor: Cursor<'_, D>) -> R {
        self(cursor.index)
    }
}

/// Gives a closure the signature of a body.
#[inline(always)]
pub fn body<Body: Fn(Cursor<'_, D>) -> R, R, const D: usize>(body: Body) -> Body {
    body
}

/// The kernel that `kernel!` expands to.
///
/// # Safety
/// `site` and `P` must describe `body`, and its handles must come from `arguments`.
pub unsafe fn portable<'a, P: Probes, Body: Fn(Cursor<'_, D>) -> R, R, Kind, const D: usize>(
    kind: Kind,
    site: &'static Site,
    _: P,
    arguments: Arguments<'a>,
    body: Body,
) -> Bound<'a, Body, D, Kind> {
    Bound { kind, arguments, description: Some(Source::Macro(site, Instance::new::<P>(D))), body }
}
