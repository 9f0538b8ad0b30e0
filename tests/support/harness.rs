//! Stamps each case out for the back ends.
//!
//! ```text
//! fn squares_are_right(device: &Device) -> Result<()> { ... }
//!
//! cases!([serial, cpu, gpu]: squares_are_right);
//! ```
//!
//! makes the tests `squares_are_right::serial` and so on. Without the list, a case runs on those
//! three; the others are `gpu_without_subgroups`, `gpu_small_bindings` and `gpu_small_buffers`. To
//! run all `gpu` cases as one of the last two, set `HALOFIELD_TEST_GPU` to its name.
//!
//! With `HALOFIELD_TEST_AUDIT` set, every device tests the reads that were proved safe too.
//!
//! A case takes one of
//!
//! - `&Device`, which it shares with the other tests;
//! - `&Context`, one rank on that device;
//! - `&Backend`, to start several ranks, or to get a device on which a kernel may fail.

// Each test binary uses a part of this.
#![allow(dead_code)]

use std::fmt::Debug;
use std::sync::OnceLock;

use halofield::prelude::*;
use halofield::{Element, ErrorKind, Result};

macro_rules! cases {
    ($($case:ident),+ $(,)?) => {
        cases!([serial, cpu, gpu]: $($case),+);
    };
    ($backends:tt: $($case:ident),+ $(,)?) => {
        $(cases!(@module $case $backends);)+
    };
    (@module $case:ident [$($backend:ident),+]) => {
        mod $case {
            $(cases!(@backend $case $backend);)+
        }
    };
    (@backend $case:ident serial) => { cases!(@test $case serial Serial all()); };
    (@backend $case:ident cpu) => { cases!(@test $case cpu Cpu all()); };
    (@backend $case:ident gpu) => { cases!(@test $case gpu Gpu feature = "gpu"); };
    (@backend $case:ident gpu_without_subgroups) => {
        cases!(@test $case gpu_without_subgroups GpuWithoutSubgroups feature = "gpu");
    };
    (@backend $case:ident gpu_small_bindings) => {
        cases!(@test $case gpu_small_bindings GpuSmallBindings feature = "gpu");
    };
    (@backend $case:ident gpu_small_buffers) => {
        cases!(@test $case gpu_small_buffers GpuSmallBuffers feature = "gpu");
    };
    (@test $case:ident $name:ident $backend:ident $condition:meta) => {
        #[test]
        #[cfg($condition)]
        fn $name() -> halofield::Result<()> {
            super::$case(&$crate::harness::Fixture::of($crate::harness::Backend::$backend)?)
        }
    };
}

/// The numbers of ranks that distributed cases run on.
pub(crate) const RANK_COUNTS: [usize; 7] = [1, 2, 3, 4, 6, 7, 12];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Backend {
    Serial,
    Cpu,
    Gpu,
    GpuWithoutSubgroups,
    /// Every array but the smallest takes several bindings.
    GpuSmallBindings,
    /// It also takes several buffers, and so has no windows.
    GpuSmallBuffers,
}

impl Backend {
    pub(crate) fn kind(self) -> DeviceKind {
        match self {
            Self::Serial => DeviceKind::Serial,
            Self::Cpu => DeviceKind::Cpu,
            _ => DeviceKind::Gpu,
        }
    }

    /// A device for one test. A GPU reports a fault at its next read, whichever test makes that.
    pub(crate) fn private_device(self) -> Result<Device> {
        let device = self.open()?;
        let audits = std::env::var_os("HALOFIELD_TEST_AUDIT").is_some();
        Ok(if audits { device.with_audited_reads() } else { device })
    }

    fn open(self) -> Result<Device> {
        match self {
            Self::Serial => Ok(Device::serial()),
            Self::Cpu => Device::cpu(3),
            Self::Gpu => match std::env::var("HALOFIELD_TEST_GPU").as_deref() {
                Ok("gpu_small_bindings") => Self::GpuSmallBindings.open(),
                Ok("gpu_small_buffers") => Self::GpuSmallBuffers.open(),
                _ => Device::gpu(0),
            },
            Self::GpuWithoutSubgroups => Device::gpu_without_subgroups(),
            Self::GpuSmallBindings => Device::gpu_with_small_bindings(false),
            Self::GpuSmallBuffers => Device::gpu_with_small_bindings(true),
        }
    }

    /// One rank on a [private device](Self::private_device).
    pub(crate) fn private_context(self) -> Result<Context> {
        Context::new(Communicator::single(), self.private_device()?)
    }

    /// The device of all tests in which no kernel fails.
    pub(crate) fn shared_device(self) -> Result<Device> {
        static DEVICES: [OnceLock<Result<Device>>; 6] = [const { OnceLock::new() }; 6];
        DEVICES[self as usize].get_or_init(|| self.private_device()).clone()
    }

    /// Runs `body` on threads as ranks. They share a device, so each shader is compiled once.
    pub(crate) fn on_ranks<R: Send>(
        self,
        ranks: usize,
        body: impl Fn(&Context) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let device = self.shared_device()?;
        let job = Job::new().ranks(ranks).device(DeviceKind::Serial);
        job.try_run(|rank| body(&Context::new(rank.communicator().clone(), device.clone())?))
    }

    /// A job whose ranks each open a device of their own, as they do for a user.
    pub(crate) fn job(self, ranks: usize) -> Job {
        Job::new().ranks(ranks).device(self.kind()).threads(2)
    }
}

/// What a case can take as its argument.
pub(crate) trait Fixture: Sized {
    fn of(backend: Backend) -> Result<Self>;
}

impl Fixture for Backend {
    fn of(backend: Backend) -> Result<Self> {
        Ok(backend)
    }
}

impl Fixture for Device {
    fn of(backend: Backend) -> Result<Self> {
        backend.shared_device()
    }
}

impl Fixture for Context {
    fn of(backend: Backend) -> Result<Self> {
        Context::new(Communicator::single(), backend.shared_device()?)
    }
}

/// The policy for `0..count` on `device`.
pub(crate) fn first(count: usize, device: &Device) -> RangePolicy<1> {
    RangePolicy::from_count(count).expect("the count is small").on(device)
}

/// Checks that `outcome` is an error of this kind whose message has all these parts.
#[track_caller]
pub(crate) fn assert_error<T: Debug>(outcome: Result<T>, kind: ErrorKind, parts: &[&str]) {
    let error = outcome.expect_err("this must fail");
    assert_eq!(error.kind(), kind, "{error}");
    for part in parts {
        assert!(error.to_string().contains(part), "{part:?} is not in: {error}");
    }
}

/// Compares by component. NaN equals NaN, and finite numbers may differ by `tolerance` times the
/// greater of 1 and the expected size.
#[track_caller]
pub(crate) fn assert_close<T: Element>(actual: &[T], expected: &[T], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    let width = size_of::<T>() / size_of::<T::Component>();
    let [actual, expected] = [actual, expected].map(bytemuck::cast_slice::<T, T::Component>);
    for (n, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
        let (a, b) = (f64::of(actual), f64::of(expected));
        let near = b.is_finite() && (a - b).abs() < tolerance * b.abs().max(1.0);
        assert!(
            actual == expected || (a.is_nan() && b.is_nan()) || near,
            "element {}, component {}: {actual:?}, but {expected:?} is right",
            n / width,
            n % width
        );
    }
}

pub(crate) fn is_cuda(device: &Device) -> bool {
    device.adapter().is_some_and(|adapter| adapter.interface == "cuda")
}
