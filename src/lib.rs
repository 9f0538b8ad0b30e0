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
//! | write a kernel | [`kernel!`], [`kernel_fn`], [`closure`] |
//! | run it on all ranks, with its halos | [`stencil`], [`stencil_reduce`] |
//! | run it on this rank | [`parallel_for`], [`parallel_reduce`], [`RangePolicy`] |
//! | exchange halos or messages yourself | [`Halo`], [`Communicator`] |
//!
//! The feature `gpu` is on by default. `mpi` adds real MPI, and needs its C library to build.
//! `npy` adds `NpyFile` and `write_npy`, which read and write fields as NumPy's files.

// So that the macros' paths work inside the library too.
extern crate self as halofield;

mod comm;
mod context;
mod dispatch;
mod error;
mod field;
#[cfg(feature = "npy")]
mod io;
mod kernel;
mod layout;

pub use comm::{Communicator, Request};
pub use context::{Context, Job, run};
pub use dispatch::array::DeviceArray;
pub use dispatch::atomic::Atomics;
pub use dispatch::closure::{Functor, Operands, closure, functor};
pub use dispatch::cursor::{Position, Reader};
pub use dispatch::device::{Adapter, Device, DeviceKind};
pub use dispatch::frame::Progress;
pub use dispatch::graph::{Graph, Resident};
pub use dispatch::kernel::{Indices, Kernel, Teams};
pub use dispatch::parallel::{
    parallel_for, parallel_reduce, parallel_reduce_all, parallel_reduce_into,
};
pub use dispatch::policy::{Policy, RangePolicy, Schedule, View};
pub use dispatch::raking::RakingLayout;
pub use dispatch::reduce::Reducer;
pub use dispatch::reduce::combiner::{
    All, Any, BitAnd, BitOr, BitXor, Combiner, Max, Min, Product, Sum,
};
pub use dispatch::reduce::exact::ExactSum;
pub use dispatch::reduce::extreme::{MaxLocation, MinLocation, MinMax};
pub use dispatch::scan::{Scan, compact, parallel_scan};
pub use dispatch::scatter::Scatter;
pub use dispatch::team::Team;
pub use dispatch::team::capture::Scratch;
pub use dispatch::team::members::Members;
pub use dispatch::team::policy::TeamPolicy;
pub use dispatch::value::DeviceValue;
pub use error::{Error, ErrorKind, Result};
pub use field::{
    Field, Halo, Layout, LayoutBuilder, PendingHalo, ViewWithGhosts, Wall, stencil, stencil_reduce,
};
pub use halofield_macros::{kernel, kernel_fn, reducer, team_kernel};
#[cfg(feature = "npy")]
pub use io::{NpyElement, NpyFile, PendingFile, write_npy};
pub use kernel::scalar::{Real, Scalar};
pub use kernel::value::{Element, Value};
pub use kernel::vector::Vector;
pub use layout::{Index, IndexBox, Partition, StridedBox};
pub use num_complex::Complex;
pub use {approx, ndarray, num_complex, num_traits};

/// What most programs use.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        All, Any, Communicator, Complex, Context, Device, DeviceArray, DeviceKind, DeviceValue,
        ExactSum, Field, Functor, Graph, Halo, Index, IndexBox, Job, Kernel, Layout, Max,
        MaxLocation, Min, MinLocation, MinMax, Product, RangePolicy, Reader, Real, Scalar, Scan,
        Scatter, Scratch, Sum, TeamPolicy, Vector, Wall, closure, compact, functor, kernel,
        kernel_fn, parallel_for, parallel_reduce, parallel_reduce_all, parallel_reduce_into,
        parallel_scan, reducer, stencil, stencil_reduce, team_kernel,
    };
}

/// What the macros expand to. It is not part of the interface, and changes freely.
#[doc(hidden)]
pub mod __private {
    pub use crate::dispatch::arguments::Arguments;
    pub use crate::dispatch::capture::Handle;
    pub use crate::dispatch::kernel::{Indices, Teams, body, portable};
    pub use crate::dispatch::reduce::combiner::custom_reducer;
    pub use crate::kernel::probe::{Called, Constant, Description, Helper, Probe, tie};
    pub use crate::kernel::site::Site;
    pub use crate::kernel::value::Shape;

    pub mod methods {
        pub use crate::dispatch::atomic::UpdatedInKernel as _;
        pub use crate::dispatch::capture::{IndexedInKernel as _, WrittenInKernel as _};
        pub use crate::dispatch::team::capture::WrittenByTeam as _;
    }

    pub mod builtin {
        pub use crate::kernel::builtin::*;
    }

    pub mod syntax {
        pub use crate::kernel::syntax::*;
    }
}
