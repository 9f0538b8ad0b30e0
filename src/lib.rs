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

// So that the macros' paths work inside the library too.
extern crate self as halofield;

mod comm;
mod context;
mod dispatch;
mod error;
mod field;
mod kernel;
mod layout;

pub use comm::{Communicator, Request};
pub use context::{Context, Job, run};
pub use dispatch::closure::{Functor, Operands, closure, functor};
pub use dispatch::cursor::{Position, Reader};
pub use dispatch::device::{Adapter, Device, DeviceKind};
pub use dispatch::kernel::Kernel;
pub use dispatch::parallel::{parallel_for, parallel_reduce};
pub use dispatch::policy::{IntoRangePolicy, RangePolicy, Schedule, View};
pub use dispatch::raking::RakingLayout;
pub use dispatch::reduce::Reducer;
pub use dispatch::reduce::combiner::{All, Any, BitAnd, BitOr, BitXor, Max, Min, Product, Sum};
pub use dispatch::reduce::exact::ExactSum;
pub use dispatch::reduce::extreme::{MaxLocation, MinLocation, MinMax};
pub use error::{Error, ErrorKind, Result};
pub use field::{
    Field, Halo, Layout, LayoutBuilder, PendingHalo, ViewWithGhosts, Wall, stencil, stencil_reduce,
};
pub use halofield_macros::{kernel, kernel_fn, reducer};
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
        All, Any, Communicator, Complex, Context, Device, DeviceKind, ExactSum, Field, Functor,
        Halo, Index, IndexBox, Job, Kernel, Layout, Max, MaxLocation, Min, MinLocation, MinMax,
        Product, RangePolicy, Reader, Real, Scalar, Sum, Vector, Wall, closure, functor, kernel,
        kernel_fn, parallel_for, parallel_reduce, reducer, stencil, stencil_reduce,
    };
}

/// What the macros expand to. It is not part of the interface, and changes freely.
#[doc(hidden)]
pub mod __private {
    pub use crate::dispatch::arguments::Arguments;
    pub use crate::dispatch::capture::{Handle, IndexedInKernel, WrittenInKernel};
    pub use crate::dispatch::kernel::{body, portable};
    pub use crate::dispatch::reduce::combiner::custom_reducer;
    pub use crate::kernel::probe::{Called, Constant, Description, Helper, Probe, tie};
    pub use crate::kernel::site::Site;
    pub use crate::kernel::value::Shape;

    pub mod builtin {
        pub use crate::kernel::builtin::*;
    }

    pub mod syntax {
        pub use crate::kernel::syntax::*;
    }
}
