//! Distributed N-dimensional fields with ghost cells. A kernel is written once, takes one vector
//! index, and runs on one core, on all cores or on a GPU; halos travel over MPI.
//!
//! ```
#![doc = include_str!("../examples/hello_stencil.rs")]
//! ```
//!
//! | To | See |
//! |---|---|
//! | start the ranks and choose the device | [`run`], [`Job`], [`Context`] |
//! | share a grid and put values on it | [`Layout`], [`Field`] |
//! | write a formula over fields | [`algebra`] |
//! | set boundary conditions | [`Wall`] |
//! | take Fourier, sine and cosine transforms | [`fft`] |
//! | move particles through the fields | [`particle`] |
//! | solve Poisson's equation, or a linear system | [`solver`] |
//! | write a kernel | [`kernel!`], [`kernel_fn`], [`closure`] |
//! | run it on all ranks, with its halos | [`stencil`], [`stencil_reduce`], [`stencil_reduce_later`] |
//! | run it on this rank | [`parallel_for`], [`parallel_reduce`], [`RangePolicy`] |
//! | overlap work on the host and the device | [`task_scope`], [`Stream`] |
//! | see where the time goes | [`ProfileRegion`] |
//! | exchange halos or messages yourself | [`Halo`], [`Communicator`] |
//!
//! The features `cuda` and `gpu`, which is wgpu, are on by default. `mpi` adds real MPI, and needs its C library to build.
//! `npy`, `vtk`, `openpmd` and `checkpoint` each add a file format to the module `io`.
//!
//! The crates that are re-exported here appear in signatures. What this reference does not show is
//! not part of the interface, though a macro or a bound may name it.

// Parts of a kernel's typed form and of a launch have no reader but the GPU back end.
#![cfg_attr(not(any(feature = "cuda", feature = "gpu")), allow(dead_code))]

// So that the macros' paths work inside the library too.
extern crate self as halofield;

mod comm;
mod context;
mod dispatch;
mod error;
pub mod fft;
mod field;
#[cfg(any(feature = "checkpoint", feature = "npy", feature = "openpmd", feature = "vtk"))]
pub mod io;
mod kernel;
mod layout;
pub mod particle;
pub mod solver;

pub use comm::{Communicator, Request, Traffic};
pub use context::{Context, Job, run};
pub use dispatch::capture::atomic::Atomics;
pub use dispatch::capture::closure::{Functor, Operands, closure, functor};
pub use dispatch::capture::cursor::Reader;
pub use dispatch::capture::kernel::{EachParticle, InPlace, Indices, Kernel, Teams};
pub use dispatch::capture::position::Position;
pub use dispatch::capture::reduce::Reducer;
pub use dispatch::capture::reduce::combiner::{
    All, Any, BitAnd, BitOr, BitXor, Combiner, Max, Min, Product, Sum,
};
pub use dispatch::capture::reduce::exact::ExactSum;
pub use dispatch::capture::reduce::extreme::{MaxLocation, MinLocation, MinMax};
pub use dispatch::capture::scatter::Scatter;
pub use dispatch::capture::team::Team;
pub use dispatch::capture::team::members::Members;
pub use dispatch::capture::team::raking::RakingLayout;
pub use dispatch::capture::team::scratch::Scratch;
pub use dispatch::driver::adapter::Adapter;
pub use dispatch::launch::array::DeviceArray;
pub use dispatch::launch::graph::{Graph, Resident};
pub use dispatch::launch::in_place::parallel_for_in_place;
pub use dispatch::launch::parallel::{
    parallel_for, parallel_reduce, parallel_reduce_all, parallel_reduce_into,
};
pub use dispatch::launch::scan::{compact, parallel_scan};
pub use dispatch::launch::sort::sort_by_key;
pub use dispatch::launch::task::{Dependencies, TaskBuilder, TaskFuture, Tasks, task_scope};
pub use dispatch::launch::value::DeviceValue;
pub use dispatch::memory::device::{Device, DeviceKind};
pub use dispatch::memory::profile::ProfileRegion;
pub use dispatch::memory::stream::{Event, LaunchTarget, Stream};
pub use dispatch::plan::order::SweepOrder;
pub use dispatch::plan::policy::{Policy, RangePolicy, Schedule, View};
pub use dispatch::plan::scan::Scan;
pub use dispatch::plan::team_policy::TeamPolicy;
pub use dispatch::shape::frame::Progress;
pub use error::{Error, ErrorKind, Result};
pub use field::algebra;
pub use field::{
    Field, Halo, Layout, LayoutBuilder, PendingHalo, PendingReduction, ViewWithGhosts, Wall,
    stencil, stencil_reduce, stencil_reduce_later,
};
pub use field::{Movable, Stepped, repartition, stencil_in_place, stencil_steps};

pub use kernel::random;
pub use kernel::scalar::{Real, Scalar};
pub use kernel::value::{CellValue, Element, Value};
pub use kernel::vector::Vector;
pub use layout::{Centring, Index, IndexBox, Mesh, Partition, Side, StridedBox};
pub use num_complex::Complex;
pub use {approx, bytemuck, ndarray, num_complex, num_traits};

/// Lets a struct be a field's cell or a particle's attribute, and implements [`Value`](trait@Value) too.
///
/// It must be `#[repr(C)]`, and its members [elements](trait@Element) with one type of number. Like a
/// [`Vector`], it then adds, subtracts, and scales by such a number. Files have its numbers as components.
///
/// An enum without fields becomes a [`CellValue`]. It must be `#[repr(u8)]`, and have a variant 0.
///
/// ```
/// use halofield::prelude::*;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Element)]
/// #[repr(C)]
/// struct Gas {
///     density: f64,
///     momentum: Vector<f64, 2>,
/// }
///
/// let gas = Gas { density: 1.0, momentum: Vector([2.0, 3.0]) };
/// assert_eq!((gas + 0.5 * gas).momentum, Vector([3.0, 4.5]));
/// ```
pub use halofield_macros::Element;
/// Lets kernels hold a struct with named members that are [values](trait@Value), or an enum without fields.
///
/// Neither may implement `Deref`, and an enum must derive `PartialEq`.
///
/// ```
/// use halofield::prelude::*;
///
/// #[derive(Clone, Copy, PartialEq, Value)]
/// enum Limiter {
///     Upwind,
///     Minmod,
/// }
///
/// let (limiter, ratios) = (Limiter::Minmod, vec![-1.0, 0.5, 3.0]);
/// let total = parallel_reduce("limit", 3, Sum, kernel!(|i| match limiter {
///     Limiter::Upwind => 0.0,
///     Limiter::Minmod => f64::clamp(ratios[i], 0.0, 1.0),
/// }))?;
/// assert_eq!(total, 1.5);
/// # Ok::<(), halofield::Error>(())
/// ```
pub use halofield_macros::Value;
/// Makes a kernel that may read the arrays that it writes at other indices too, as Gauss-Seidel does.
///
/// [`stencil_in_place`] and [`parallel_for_in_place`] run it in a [`SweepOrder`], and first prove that it
/// cannot race there. It writes only at its own index, and its other reads find the cells as they were
/// before it ran for that index. It has no atomics.
pub use halofield_macros::in_place_kernel;
/// Makes a [`Kernel`] for every back end from a closure of one index.
///
/// The body is Rust, limited to what numerical code needs; `docs/language.md` lists it. It may write
/// an array only at its own index. A second argument gives it its [`Progress`].
///
/// ```
/// use halofield::prelude::*;
///
/// let (x, mut y, a) = (vec![1.0, 2.0], vec![10.0, 20.0], 3.0);
/// parallel_for("axpy", 2, kernel!(|i| y[i] += a * x[i]))?;
/// assert_eq!(y, [13.0, 26.0]);
/// # Ok::<(), halofield::Error>(())
/// ```
pub use halofield_macros::kernel;
/// Lets kernels call a free function, or those of an `impl` block. They stay callable from plain Rust.
///
/// Its body is in the kernel language. It may be generic, and takes an array as a [`Reader`].
///
/// ```
/// use halofield::prelude::*;
///
/// #[kernel_fn]
/// fn slope<T: Real>(u: &Reader<T, 1>, i: Index<1>) -> T {
///     (u[i + 1] - u[i - 1]) / T::of(2)
/// }
///
/// let u = vec![0.0, 1.0, 4.0, 9.0];
/// assert_eq!(parallel_reduce("steepest", 1..3, Max, kernel!(|i| slope(&u, i)))?, 4.0);
/// # Ok::<(), halofield::Error>(())
/// ```
pub use halofield_macros::kernel_fn;
/// Makes a [`Reducer`] from an identity and a join in the kernel language.
///
/// The join must be associative, and except in scans commutative. What it takes from outside is
/// built in, so on a GPU each new value of that makes a new shader.
///
/// ```
/// use halofield::prelude::*;
///
/// let hypotenuse = reducer!(0.0f64, |a, b| a.hypot(b));
/// let sides = vec![3.0, 4.0];
/// assert_eq!(parallel_reduce("length", 2, hypotenuse, kernel!(|i| sides[i]))?, 5.0);
/// # Ok::<(), halofield::Error>(())
/// ```
pub use halofield_macros::reducer;
/// Makes a kernel for a [`TeamPolicy`] from a closure of one [`Team`].
///
/// `docs/teams.md` has the rules that keep it from racing, and [`Scratch`] an example.
pub use halofield_macros::team_kernel;

/// The manual's code is compiled and run with the other examples.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/tutorial.md")]
#[doc = include_str!("../docs/reproducibility.md")]
#[doc = include_str!("../docs/tasks-and-streams.md")]
#[doc = include_str!("../docs/profiling.md")]
#[doc = include_str!("../docs/kernels.md")]
#[doc = include_str!("../docs/language.md")]
#[doc = include_str!("../docs/in-place.md")]
#[doc = include_str!("../docs/algebra.md")]
#[doc = include_str!("../docs/boundaries.md")]
#[doc = include_str!("../docs/particles.md")]
#[doc = include_str!("../docs/electromagnetic.md")]
#[doc = include_str!("../docs/dispatch.md")]
#[doc = include_str!("../docs/teams.md")]
#[doc = include_str!("../docs/layouts.md")]
#[doc = include_str!("../docs/sampling.md")]
#[doc = include_str!("../docs/fft.md")]
#[doc = include_str!("../docs/solvers.md")]
#[cfg_attr(all(feature = "openpmd", feature = "vtk"), doc = include_str!("../docs/files.md"))]
#[cfg_attr(feature = "checkpoint", doc = include_str!("../docs/checkpoints.md"))]
struct Manual;

/// What most programs use.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        All, Any, Centring, Communicator, Complex, Context, Device, DeviceArray, DeviceKind,
        DeviceValue, ExactSum, Field, Functor, Graph, Halo, Index, IndexBox, Job, Kernel, Layout,
        Max, MaxLocation, Min, MinLocation, MinMax, Product, RangePolicy, Reader, Real, Scalar,
        Scan, Scatter, Scratch, Side, Sum, SweepOrder, TeamPolicy, Vector, View, Wall, closure,
        compact, functor, parallel_for, parallel_for_in_place, parallel_reduce,
        parallel_reduce_all, parallel_reduce_into, parallel_scan, repartition, stencil,
        stencil_in_place, stencil_reduce, stencil_reduce_later, stencil_steps,
    };
    // `crate::kernel` would bring the module of that name along.
    pub use halofield_macros::{
        Element, Value, in_place_kernel, kernel, kernel_fn, reducer, team_kernel,
    };
}

/// What the macros expand to. It is not part of the interface, and changes freely.
#[doc(hidden)]
pub mod __private {
    pub use crate::dispatch::capture::arguments::Arguments;
    pub use crate::dispatch::capture::array::{EvenLoops, Handle};
    pub use crate::dispatch::capture::attribute::Id;
    pub use crate::dispatch::capture::in_place::Reread;
    pub use crate::dispatch::capture::kernel::{
        EachParticle, InPlace, Indices, Teams, body, portable,
    };
    pub use crate::dispatch::capture::port::port;
    pub use crate::dispatch::capture::reduce::combiner::custom_reducer;
    pub use crate::dispatch::capture::table::Named;
    pub use crate::dispatch::capture::written::{Close, Written, run_body};
    pub use crate::kernel::probe::{Called, Constant, Description, Helper, Probe, tie};
    pub use crate::kernel::site::Site;
    pub use crate::kernel::text::{Shown, Sink, Text, fail, print};
    pub use crate::kernel::value::sealed::Sealed;
    pub use crate::kernel::value::{Shape, StructShape, Type};
    pub use crate::particle::schema::{AttributeInfo, Coordinates, Numbering};

    pub mod methods {
        pub use crate::dispatch::capture::array::{
            IndexedInKernel as _, SeveralWrittenInKernel as _, WrittenInKernel as _,
        };
        pub use crate::dispatch::capture::atomic::UpdatedInKernel as _;
        pub use crate::dispatch::capture::reads::ReadInKernel as _;
        pub use crate::dispatch::capture::table::NoTable as _;
        pub use crate::dispatch::capture::team::scratch::WrittenByTeam as _;
        pub use crate::kernel::builtin::{Numbers as _, PlainNumber as _, Shown as _};
    }

    pub mod builtin {
        pub use crate::kernel::builtin::*;
    }

    pub mod syntax {
        pub use crate::kernel::syntax::*;
    }
}
