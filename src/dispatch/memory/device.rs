//! Where kernels run.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use super::capabilities::Capabilities;
use super::gpu::Gpu;
pub(crate) use super::gpu::tape::Tape;
use super::profile::Recorder;
use crate::dispatch::driver::OnStream;
use crate::dispatch::driver::adapter::{Adapter, Emulation, GpuInfo};
use crate::dispatch::driver::choice::{self, Interface};
use crate::dispatch::driver::host::caches::Caches;
use crate::dispatch::driver::host::isa::Isa;
use crate::dispatch::driver::host::threads::Threads;
use crate::error::{Error, Result, bail, lock};

/// The back ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The calling thread alone.
    Serial,
    /// A pool of threads.
    Cpu,
    /// A GPU: through CUDA where NVIDIA's driver has a card, and else through wgpu.
    Gpu,
    /// Asks for a GPU through CUDA. The device's [kind](Device::kind) is then `Gpu`.
    Cuda,
    /// Asks for a GPU through wgpu. The device's kind is then `Gpu`.
    Wgpu,
}

impl FromStr for DeviceKind {
    type Err = Error;

    /// Reads `serial`, `cpu`, `gpu`, `cuda` or `wgpu`, in any letter case.
    fn from_str(name: &str) -> Result<Self> {
        let kinds = [Self::Serial, Self::Cpu, Self::Gpu, Self::Cuda, Self::Wgpu].into_iter();
        match { kinds }.find(|kind| kind.to_string().eq_ignore_ascii_case(name.trim())) {
            Some(kind) => Ok(kind),
            None => bail!(
                InvalidInput,
                "`{name}` is not a device; choose cpu, gpu, cuda, wgpu or serial"
            ),
        }
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Serial => "serial",
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
            Self::Cuda => "cuda",
            Self::Wgpu => "wgpu",
        })
    }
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
    /// Launches test even the reads that they have proved.
    pub(crate) audits_reads: bool,
}

pub(crate) struct OwnMemory<'a> {
    /// It tells this memory from that of the node's other devices.
    pub(crate) name: &'a str,
    pub(crate) bytes: u64,
    /// It is taken out of the host's.
    pub(crate) is_the_hosts: bool,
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
        Self { threads, gpu: None, recorder: None, caches: Caches::default(), audits_reads: false }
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
    /// If there is no usable adapter, `CUDA_VISIBLE_DEVICES` hides all cards, or the crate was built
    /// without the features `cuda` and `gpu`.
    pub fn gpu(rank_on_node: usize) -> Result<Self> {
        Self::on(Threads::Ambient).with_gpu(Interface::Best, rank_on_node)
    }

    /// Like [`gpu`](Self::gpu), among the cards that CUDA shows.
    ///
    /// # Errors
    /// If there is none, or the crate was built without the feature `cuda`.
    pub fn cuda(rank_on_node: usize) -> Result<Self> {
        Self::on(Threads::Ambient).with_gpu(Interface::Cuda, rank_on_node)
    }

    /// Like [`gpu`](Self::gpu), among the best of wgpu's adapters.
    ///
    /// # Errors
    /// If there is none, or the crate was built without the feature `gpu`.
    pub fn wgpu(rank_on_node: usize) -> Result<Self> {
        Self::on(Threads::Ambient).with_gpu(Interface::Wgpu, rank_on_node)
    }

    fn with_gpu(self, interface: Interface, rank_on_node: usize) -> Result<Self> {
        Ok(Self { gpu: Some(Arc::new(Gpu::open(interface, rank_on_node, None)?)), ..self })
    }

    /// The device of a rank with so many `threads`, which takes the GPU with this number if any.
    pub(crate) fn of_kind(
        kind: DeviceKind,
        threads: usize,
        gpu_number: &dyn Fn() -> Result<usize>,
    ) -> Result<Self> {
        let interface = match kind {
            DeviceKind::Serial => return Ok(Self::serial()),
            DeviceKind::Cpu => return Self::cpu(threads),
            DeviceKind::Gpu => Interface::Best,
            DeviceKind::Cuda => Interface::Cuda,
            DeviceKind::Wgpu => Interface::Wgpu,
        };
        Self::cpu(threads)?.with_gpu(interface, gpu_number()?)
    }

    /// Gives the calling thread the CUDA context that such a device will have, if any.
    pub(crate) fn enter_cuda(kind: DeviceKind, gpu_number: usize) {
        if matches!(kind, DeviceKind::Gpu | DeviceKind::Cuda) {
            choice::enter_cuda(gpu_number);
        }
    }

    /// The first GPU as if it had no `f64`, to test the code for such GPUs.
    #[doc(hidden)]
    pub fn gpu_without_f64() -> Result<Self> {
        Self::emulating(Emulation::NoF64)
    }

    /// This device, made to test every read of a kernel. One that was proved safe and is not then
    /// gives an error of the kind `Other`.
    #[doc(hidden)]
    pub fn with_audited_reads(self) -> Self {
        Self { audits_reads: true, ..self }
    }

    /// Keeps all CPU kernels of this process to the baseline (0), AVX2 (1) or AVX-512 (2), to test
    /// each. Tells whether the processor has that level.
    #[doc(hidden)]
    pub fn limit_vector_instructions(level: u8) -> bool {
        Isa::limit_to(level)
    }

    /// The first GPU as if it had no subgroup operations or timestamps, to test the code for such
    /// GPUs.
    #[doc(hidden)]
    pub fn gpu_without_subgroups() -> Result<Self> {
        Self::emulating(Emulation::NoExtras)
    }

    /// The first GPU as if every array above 1 KiB took two or three bindings, or with
    /// `several_buffers` two buffers, to test the code for large arrays. Under CUDA they take positions
    /// of 64 bits instead.
    #[doc(hidden)]
    pub fn gpu_with_small_bindings(several_buffers: bool) -> Result<Self> {
        Self::emulating(if several_buffers {
            Emulation::SmallBuffers
        } else {
            Emulation::SmallBindings
        })
    }

    /// This device, made to take `steps` at once wherever that is right, as if its cache had so
    /// many bytes: to test on small grids what pays only on large ones.
    #[doc(hidden)]
    pub fn with_forced_passes(mut self, steps: usize, cache_bytes: usize) -> Self {
        self.caches.forced = Some((steps.max(1), cache_bytes));
        self
    }

    fn emulating(emulation: Emulation) -> Result<Self> {
        let gpu = Some(Arc::new(Gpu::open(Interface::Best, 0, Some(emulation))?));
        Ok(Self { gpu, ..Self::on(Threads::Ambient) })
    }

    /// The GPUs of this machine, best first. A card appears once for each interface that has it.
    pub fn adapters() -> Vec<Adapter> {
        choice::adapters()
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
        self.gpu.as_ref().map(|gpu| &gpu.info.adapter)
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
        self.gpu.as_ref().map_or(Ok(()), |gpu| lock(&gpu.queue).fence())
    }

    /// Starts the launches that are batched, without waiting.
    pub(crate) fn flush(&self) {
        if let Some(gpu) = &self.gpu {
            lock(&gpu.queue).driver.flush();
        }
    }

    /// Does `work` so that a GPU may overlap it with later launches that use other arrays.
    pub(crate) fn aside<R>(&self, work: impl FnOnce() -> R) -> R {
        let _stream = OnStream::aside();
        work()
    }

    /// Does `work`, or on a GPU plays the `tape` of an earlier time, which costs the host far less.
    ///
    /// # Safety
    /// Each time with this tape, `work` must launch the same kernels on the same arrays and values. It
    /// must leave nothing else changed, and so send no message.
    pub(crate) unsafe fn repeat(
        &self,
        tape: &mut Option<Tape>,
        work: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let Some(gpu) = &self.gpu else { return work() };
        if let Some(tape) = tape {
            return lock(&gpu.queue).play(tape);
        }
        lock(&gpu.queue).start_tape();
        let outcome = work();
        *tape = lock(&gpu.queue).finish_tape().filter(|_| outcome.is_ok());
        outcome
    }

    pub(crate) fn host_threads(&self) -> &Threads {
        &self.threads
    }

    pub(in crate::dispatch) fn gpu_handle(&self) -> Option<&Arc<Gpu>> {
        self.gpu.as_ref()
    }

    pub(crate) fn capabilities(&self) -> Capabilities {
        self.gpu.as_ref().map_or(Capabilities::HOST, |gpu| Capabilities::of_gpu(gpu.limits()))
    }

    /// The memory that it has apart from the host's, if that is known.
    pub(crate) fn own_memory(&self) -> Option<OwnMemory<'_>> {
        let GpuInfo { adapter, memory, address, .. } = &self.gpu.as_ref()?.info;
        Some(OwnMemory { name: address, bytes: (*memory)?, is_the_hosts: adapter.is_software })
    }

    /// The bytes that one array can hold.
    pub(crate) fn largest_array(&self) -> u64 {
        self.adapter().map_or(u64::MAX, |adapter| adapter.largest_array)
    }

    /// What its user should be told, if it is not what they may think.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let Some(Adapter { name, is_software, has_f64, .. }) = self.adapter() else {
            return Vec::new();
        };
        let slow = is_software.then(|| {
            format!(
                "no GPU was found; {name} stands in for one, slowly. If this machine has a card of \
                 NVIDIA's, choosing the device cuda says why it is not used"
            )
        });
        let narrow = (!has_f64).then(|| format!("{name} has no f64, so only f32 kernels will run"));
        slow.into_iter().chain(narrow).collect()
    }

    /// Gives an earlier kernel's fault to the next read, from a reader that cannot return it. A
    /// device that runs behind the host reports each only once.
    pub(crate) fn report_again(&self, fault: Error) {
        if let Some(gpu) = &self.gpu {
            lock(&gpu.queue).report_again(fault);
        }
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
            (Some(adapter), ..) => write!(f, "gpu ({}, {})", adapter.name, adapter.interface),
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
