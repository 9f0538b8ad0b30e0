//! Where kernels run.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use super::cpu::{Caches, Threads};
use super::gpu::{self, Gpu};
use super::profile::Recorder;
use crate::error::{Error, Result, bail};

/// The back ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The calling thread alone.
    Serial,
    /// A pool of threads.
    Cpu,
    /// A GPU, through wgpu.
    Gpu,
}

impl FromStr for DeviceKind {
    type Err = Error;

    /// Reads `serial`, `cpu` or `gpu`, in any letter case.
    fn from_str(name: &str) -> Result<Self> {
        let kinds = [Self::Serial, Self::Cpu, Self::Gpu].into_iter();
        match { kinds }.find(|kind| kind.to_string().eq_ignore_ascii_case(name.trim())) {
            Some(kind) => Ok(kind),
            None => bail!(InvalidInput, "`{name}` is not a device; choose cpu, gpu or serial"),
        }
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Serial => "serial",
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
        })
    }
}

/// A GPU that the system offers, as [`Device::adapters`] lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adapter {
    /// The name that its driver gives.
    pub name: String,
    /// The programming interface, such as `vulkan`.
    pub interface: String,
    /// It runs on the CPU, and is good for tests only.
    pub is_software: bool,
    /// Kernels can use `f64`.
    pub has_f64: bool,
    /// Kernels can use atomics of 64 bits.
    pub has_i64_atomics: bool,
    /// Threads of a group can exchange values directly.
    pub has_subgroups: bool,
    /// The bytes that one array can hold: 32 GiB, or all its memory if that is known to be less.
    pub largest_array: u64,
    /// Ranks take it unasked: no adapter is of a better class.
    pub is_preferred: bool,
}

/// What a GPU pretends for a test.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pretence {
    /// It has no subgroup operations or timestamps.
    NoExtras,
    SmallBindings,
    SmallBuffers,
}

/// A place where kernels run and arrays live. Clones are the same device.
///
/// [`run`](crate::run) makes one for each rank. A launch runs on the device of its policy, else on
/// that of the fields that it uses, else on the device of the running job.
///
/// ```
/// use halofield::prelude::*;
///
/// let device = Device::cpu(2)?;
/// let policy = RangePolicy::from_count(100)?.on(&device);
/// assert_eq!(parallel_reduce("gauss", policy, Sum, kernel!(|i| i[0] + 1))?, 5050);
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    threads: Threads,
    gpu: Option<Arc<Gpu>>,
    /// That of the rank whose device this is, if its job is profiled.
    pub(crate) recorder: Option<Arc<Recorder>>,
    pub(crate) caches: Caches,
}

thread_local! {
    static OF_THE_JOB: RefCell<Option<Device>> = const { RefCell::new(None) };
}

impl Device {
    /// The calling thread alone.
    pub fn serial() -> Self {
        Self::on(Threads::Caller)
    }

    fn on(threads: Threads) -> Self {
        Self { threads, gpu: None, recorder: None, caches: Caches::default() }
    }

    /// A new pool of `threads` threads.
    ///
    /// # Errors
    /// If `threads` is 0 or absurd, or the system refuses to start them.
    pub fn cpu(threads: usize) -> Result<Self> {
        Threads::pool(threads).map(Self::on)
    }

    /// The GPU for the rank with this number on its node: ranks take the preferred
    /// [adapters](Self::adapters) in turn. Work on the host uses rayon's current pool.
    ///
    /// # Errors
    /// If there is no usable adapter, or the crate was built without the feature `gpu`.
    pub fn gpu(rank_on_node: usize) -> Result<Self> {
        Self::on(Threads::Ambient).with_gpu(rank_on_node)
    }

    pub(crate) fn with_gpu(self, rank_on_node: usize) -> Result<Self> {
        Ok(Self { gpu: Some(Arc::new(Gpu::open(rank_on_node, None)?)), ..self })
    }

    /// The first GPU as if it had no subgroup operations or timestamps, to test the code for such
    /// GPUs.
    #[doc(hidden)]
    pub fn gpu_without_subgroups() -> Result<Self> {
        Self::pretending(Pretence::NoExtras)
    }

    /// The first GPU as if every array above 1 KiB took two or three bindings, or with
    /// `several_buffers` two buffers, to test the code for large arrays.
    #[doc(hidden)]
    pub fn gpu_with_small_bindings(several_buffers: bool) -> Result<Self> {
        Self::pretending(if several_buffers {
            Pretence::SmallBuffers
        } else {
            Pretence::SmallBindings
        })
    }

    /// This device, made to take `steps` at once wherever that is right, as if its cache had so
    /// many bytes: to test on small grids what pays only on large ones.
    #[doc(hidden)]
    pub fn with_forced_passes(mut self, steps: usize, cache_bytes: usize) -> Self {
        self.caches.forced = Some((steps.max(1), cache_bytes));
        self
    }

    fn pretending(pretence: Pretence) -> Result<Self> {
        let gpu = Some(Arc::new(Gpu::open(0, Some(pretence))?));
        Ok(Self { gpu, ..Self::on(Threads::Ambient) })
    }

    /// The GPUs of this machine, best first.
    pub fn adapters() -> Vec<Adapter> {
        gpu::adapters()
    }

    /// The back end.
    pub fn kind(&self) -> DeviceKind {
        match (&self.gpu, &self.threads) {
            (Some(_), _) => DeviceKind::Gpu,
            (None, Threads::Caller) => DeviceKind::Serial,
            (None, _) => DeviceKind::Cpu,
        }
    }

    /// The number of threads that do the work on the host.
    pub fn threads(&self) -> usize {
        self.threads.count()
    }

    /// The GPU, if this is one.
    pub fn adapter(&self) -> Option<&Adapter> {
        self.gpu.as_deref().map(Gpu::adapter)
    }

    /// The host's threads as a device. For a CPU that is the device itself.
    pub fn host(&self) -> Self {
        Self { gpu: None, ..self.clone() }
    }

    /// Waits until every kernel launched so far has run.
    ///
    /// # Errors
    /// If one of them failed.
    pub fn fence(&self) -> Result<()> {
        self.gpu.as_deref().map_or(Ok(()), Gpu::fence)
    }

    /// Starts the launches that are batched, without waiting.
    pub(crate) fn flush(&self) {
        if let Some(gpu) = &self.gpu {
            gpu.flush();
        }
    }

    pub(crate) fn host_threads(&self) -> &Threads {
        &self.threads
    }

    pub(crate) fn as_gpu(&self) -> Option<&Arc<Gpu>> {
        self.gpu.as_ref()
    }

    /// Whether kernels on this device can use the arrays of `other`.
    pub(crate) fn shares_memory_with(&self, other: &Self) -> bool {
        self.gpu.as_ref().map(Arc::as_ptr) == other.gpu.as_ref().map(Arc::as_ptr)
    }

    /// The device for a launch that names none and uses no field.
    pub(crate) fn current() -> Self {
        static AMBIENT: LazyLock<Device> = LazyLock::new(|| Device::on(Threads::Ambient));
        OF_THE_JOB.with_borrow(Clone::clone).unwrap_or_else(|| AMBIENT.clone())
    }

    /// Runs `work` as one of this device's threads, with this as the current device. The caller
    /// then takes part in each launch, instead of waking the pool and sleeping.
    pub(crate) fn enter<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.threads.enter(|| self.as_current(work))
    }

    /// Runs `work` on the calling thread, with this as the current device.
    pub(crate) fn as_current<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Restore(Option<Device>);
        impl Drop for Restore {
            fn drop(&mut self) {
                OF_THE_JOB.set(self.0.take());
            }
        }
        let _restore = Restore(OF_THE_JOB.replace(Some(self.clone())));
        work()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.adapter(), self.kind(), self.threads()) {
            (Some(adapter), ..) => write!(f, "gpu ({})", adapter.name),
            (None, DeviceKind::Serial, _) => write!(f, "serial"),
            (None, _, 1) => write!(f, "cpu (1 thread)"),
            (None, _, threads) => write!(f, "cpu ({threads} threads)"),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
