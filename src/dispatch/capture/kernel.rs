//! What can be launched.

use std::marker::PhantomData;

use super::arguments::Arguments;
use super::array::Counted;
use super::cursor::Cursor;
use super::loops::{Code, Copies};
use crate::kernel::probe::Probes;
use crate::kernel::site::{Instance, Site, Source};
use crate::layout::Index;

/// Work to do for each index of a `D`-dimensional range.
///
/// [`kernel!`](crate::kernel) makes one for every back end. [`closure`](crate::closure),
/// [`functor`](crate::functor) and a bare closure `|i: Index<D>| ...` hold any Rust, and run on
/// the CPU.
///
/// A [`team_kernel!`](crate::team_kernel) is a `Kernel<D, Teams>`, and an
/// [`in_place_kernel!`](crate::in_place_kernel) a `Kernel<D, InPlace>`.
pub trait Kernel<const D: usize, Kind = Indices>: Launchable<D, Kind = Kind> {}

impl<K: Launchable<D>, const D: usize> Kernel<D, K::Kind> for K {}

/// Marks the kernels and policies that run a body for each index.
#[derive(Clone, Copy, Debug)]
pub struct Indices;

/// Marks the kernels that read the neighbours of what they write, and so need a [`SweepOrder`](crate::SweepOrder).
#[derive(Clone, Copy, Debug)]
pub struct InPlace;

/// Marks the kernels and policies that run a body for each team.
#[derive(Clone, Copy, Debug)]
pub struct Teams;

/// Marks the kernels that run a body for each particle.
#[derive(Clone, Copy, Debug)]
pub struct EachParticle;

/// [`Indices`], [`InPlace`], [`Teams`] or [`EachParticle`].
pub trait KernelKind: Send + Sync + Copy + 'static {
    /// Its rows step from tile to tile.
    const IS_STRIDED: bool = false;
    const IS_FOR_PARTICLES: bool = false;
    const IS_IN_PLACE: bool = false;
}

impl KernelKind for InPlace {
    const IS_IN_PLACE: bool = true;
}

impl KernelKind for Indices {}

impl KernelKind for EachParticle {
    const IS_FOR_PARTICLES: bool = true;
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

impl<Body, R, Kind: KernelKind, H: Handles + 'static, const D: usize> Recordable<D>
    for BoundKernel<'_, Body, D, Kind, H>
where
    Body: Fn(Cursor<'_, D>) -> R + Clone + Send + Sync + 'static,
{
    type Detached = BoundKernel<'static, Body, D, Kind, H>;

    unsafe fn detached(&self) -> Self::Detached {
        BoundKernel {
            arguments: Arguments::default(),
            description: self.description,
            body: self.body.clone(),
            kind: self.kind,
            handles: PhantomData,
        }
    }
}

/// The workings of a [`Kernel`], which users cannot name.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel over {D} dimensions",
    note = "wrap a closure in `kernel!(...)`, or give a plain closure's index its type"
)]
pub trait Launchable<const D: usize>: Sized + Sync {
    /// What it gives for each index.
    type Output;

    /// Whether it runs for indices or for teams.
    type Kind: KernelKind;

    /// Which copies of its loop are compiled.
    const COPIES: Copies = Copies::All;

    /// Whether it indexes an array by data, and so gets loops for that.
    const MAY_STRAY: bool = false;

    /// Whether a vectorised row would gather from some array.
    const GATHERS: bool = false;

    /// How many arrays it opens with [`Written`](super::written::Written).
    const OUTPUTS: usize = 0;

    /// Whether it gets loops for fields that are stored by component.
    const HAS_LARGE_CELLS: bool = false;

    /// Whether it then gets some for clear masks too.
    const HAS_MASKS: bool = false;

    /// Whether it gets loops for launches in which those of its body with captured bounds are short.
    const HAS_EVEN_LOOPS: bool = false;

    /// Whether it is for fields that are stored by component.
    const IS_STAGED: bool = false;

    /// Its captures, and its description if it has one.
    fn captures(&self) -> Captures<'_>;

    /// It with its type erased.
    #[inline(always)]
    fn parts(&self) -> Parts<'_> {
        let Captures { arguments, description } = self.captures();
        Parts { arguments, description, code: Code::of(self) }
    }

    /// Runs it for one index.
    fn run(&self, cursor: Cursor<'_, D>) -> Self::Output;
}

/// A kernel without its body.
pub struct Captures<'a> {
    pub(crate) arguments: &'a Arguments<'a>,
    pub(crate) description: Option<Source<'a>>,
}

/// A kernel with its type erased, so that what launches it is compiled once.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub(crate) arguments: &'a Arguments<'a>,
    pub(crate) description: Option<Source<'a>>,
    pub(crate) code: Code<'a>,
}

/// Four lists of the handles of a kernel's captures.
pub trait Handles {
    /// Those that may be indexed by data.
    type Straying: Counted;
    /// Those too, and the others whose index may not move in even steps.
    type Gathered: Counted;
    /// All that it reads with brackets.
    type Read: Counted;
    /// Its outputs.
    type Written: Counted;
}

impl<S: Counted, G: Counted, R: Counted, W: Counted> Handles for (S, G, R, W) {
    type Gathered = G;
    type Read = R;
    type Straying = S;
    type Written = W;
}

/// A body with the arguments that it was made for.
pub struct BoundKernel<'a, Body, const D: usize, Kind = Indices, H = ((), (), (), ())> {
    kind: Kind,
    handles: PhantomData<fn() -> H>,
    arguments: Arguments<'a>,
    description: Option<Source<'static>>,
    body: Body,
}

impl<'a, Body, const D: usize> BoundKernel<'a, Body, D> {
    /// A kernel without a description, whose body must check all its reads.
    pub(crate) fn opaque(arguments: Arguments<'a>, body: Body) -> Self {
        Self { arguments, description: None, body, kind: Indices, handles: PhantomData }
    }
}

impl<Body: Fn(Cursor<'_, D>) -> R + Sync, R, Kind: KernelKind, H: Handles, const D: usize>
    Launchable<D> for BoundKernel<'_, Body, D, Kind, H>
{
    type Kind = Kind;
    type Output = R;

    const MAY_STRAY: bool = H::Straying::ARRAYS > 0;
    const GATHERS: bool = H::Gathered::ARRAYS > 0;
    const OUTPUTS: usize = H::Written::ARRAYS;
    const HAS_LARGE_CELLS: bool = !Kind::IS_IN_PLACE
        && !Kind::IS_FOR_PARTICLES
        && (H::Read::HAS_LARGE_CELLS || H::Written::HAS_LARGE_CELLS);
    const HAS_MASKS: bool = H::Read::HAS_MASKS;
    const HAS_EVEN_LOOPS: bool = H::Read::HAS_EVEN_LOOPS;

    fn captures(&self) -> Captures<'_> {
        Captures { arguments: &self.arguments, description: self.description }
    }

    #[inline(always)]
    fn run(&self, cursor: Cursor<'_, D>) -> R {
        (self.body)(cursor)
    }
}

impl<F: Fn(Index<D>) -> R + Sync, R, const D: usize> Launchable<D> for F {
    type Kind = Indices;
    type Output = R;

    fn captures(&self) -> Captures<'_> {
        static NONE: Arguments = Arguments {
            captures: Vec::new(),
            parameters: Vec::new(),
            arrays: Vec::new(),
            has_lanes: None,
            is_for_particles: false,
            columns: Vec::new(),
            ports: Vec::new(),
            rereads: Vec::new(),
            most_turns: None,
            straying: 0,
        };
        Captures { arguments: &NONE, description: None }
    }

    #[inline(always)]
    fn run(&self, cursor: Cursor<'_, D>) -> R {
        self(cursor.index)
    }
}

/// A kernel of the library's own, of which only the [`Copies`] with this number are compiled.
pub(crate) struct WithCopies<K, const COPIES: usize>(K);

impl<K: Launchable<D>, const COPIES: usize, const D: usize> Launchable<D>
    for WithCopies<K, COPIES>
{
    type Kind = K::Kind;
    type Output = K::Output;

    const COPIES: Copies = Copies::FEWER[COPIES];
    const OUTPUTS: usize = K::OUTPUTS;
    const HAS_LARGE_CELLS: bool = K::HAS_LARGE_CELLS;

    fn captures(&self) -> Captures<'_> {
        self.0.captures()
    }

    #[inline(always)]
    fn run(&self, cursor: Cursor<'_, D>) -> K::Output {
        self.0.run(cursor)
    }
}

/// A kernel for launches in which its loops with captured bounds have few turns.
#[repr(transparent)]
pub(super) struct WithFewTurns<K>(K);

impl<K: Launchable<D>, const D: usize> Launchable<D> for WithFewTurns<K> {
    type Kind = K::Kind;
    type Output = K::Output;

    const GATHERS: bool = K::GATHERS;
    const OUTPUTS: usize = K::OUTPUTS;

    fn captures(&self) -> Captures<'_> {
        self.0.captures()
    }

    #[inline(always)]
    fn run(&self, cursor: Cursor<'_, D>) -> K::Output {
        self.0.run(Cursor { has_few_turns: true, ..cursor })
    }
}

/// For a kernel that reads only at its own index, in rows without gaps.
pub(crate) fn proved<K>(kernel: K) -> WithCopies<K, { Copies::Proved as usize }> {
    WithCopies(kernel)
}

/// For such a kernel that gains nothing by wider vectors, or has little to do.
pub(crate) fn baseline<K>(kernel: K) -> WithCopies<K, { Copies::Baseline as usize }> {
    WithCopies(kernel)
}

/// For a kernel whose reads follow from data.
pub(crate) fn checked<K>(kernel: K) -> WithCopies<K, { Copies::Checked as usize }> {
    WithCopies(kernel)
}

/// Gives a closure the signature of a body.
#[inline(always)]
pub fn body<Body: Fn(Cursor<'_, D>) -> R, R, const D: usize>(body: Body) -> Body {
    body
}

/// The kernel that `kernel!` expands to.
///
/// # Safety
/// `site`, `P` and `H` must describe `body`, and its handles must come from `arguments`.
pub unsafe fn portable<'a, P: Probes, Body: Fn(Cursor<'_, D>) -> R, R, Kind, H, const D: usize>(
    kind: Kind,
    site: &'static Site,
    _: P,
    _: H,
    arguments: Arguments<'a>,
    body: Body,
) -> BoundKernel<'a, Body, D, Kind, H> {
    BoundKernel {
        kind,
        handles: PhantomData,
        arguments,
        description: Some(Source::Macro(site, Instance::new::<P>(D))),
        body,
    }
}

#[cfg(test)]
mod tests {
    use crate::ErrorKind;
    use crate::prelude::*;

    /// The description of a kernel that stays in its array is given to a body that does not.
    #[test]
    fn an_audit_finds_a_wrong_proof() -> crate::Result<()> {
        for device in [Device::serial(), Device::cpu(2)?] {
            let device = device.with_audited_reads();
            let cells = crate::DeviceArray::<i32>::from_slice(&device, [3], &[1, 2, 3])?;
            let near = kernel!(|i| cells[i]);
            let mut far = kernel!(|i| cells[i + Index([1])]);
            far.description = near.description;
            let error = parallel_reduce("far", 3, Sum, far).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Other);
            assert!(error.to_string().contains("wrongly proved"), "{error}");
            assert_eq!(parallel_reduce("near", 3, Sum, near)?, 6);
        }
        Ok(())
    }
}
