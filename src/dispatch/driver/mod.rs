//! What the library needs from a processor. A GPU's interface is one trait, so that its algorithms
//! are written once.

pub(crate) mod adapter;
pub(crate) mod host;
pub(super) mod memory;
#[cfg(feature = "gpu")]
mod wgpu;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::adapter::{Adapter, Emulation, GpuInfo};
use self::memory::GpuMemory;
use crate::error::Result;

/// One GPU, with one queue. Its commands are recorded, and run in order from a flush on.
///
/// A driver that has failed keeps its error, and returns that from every later call that can.
pub(super) trait Driver: Any + Send {
    /// So many zeros, if there is room for them.
    fn allocate(&mut self, bytes: u64, usage: Usage) -> Option<GpuMemory>;

    /// Lets go of an allocation, which lasts until the commands that use it have run.
    fn free(&mut self, memory: &GpuMemory);

    /// Copies `parts` in turn to the front of `target`. This may overtake the commands that were
    /// recorded since the last flush.
    fn upload(&mut self, target: &GpuMemory, parts: &[&[u8]]) -> Result<()>;

    /// Records that these `bytes` become zeros.
    fn clear(&mut self, target: &GpuMemory, bytes: Range<u64>);

    /// Records a copy to the host of so many bytes from the front of each source.
    fn start_download(&mut self, sources: &[(&GpuMemory, usize)]) -> Result<()>;

    /// Waits for that copy, though not for what was recorded after its flush, and lends its bytes.
    fn finish_download(&mut self, take: &mut dyn FnMut(&[u8])) -> Result<()>;

    /// Records a copy to the host that nothing waits for. `take` gets it on any thread, at the
    /// latest during a wait for a later [`Signal`].
    fn download_later(&mut self, source: &GpuMemory, bytes: usize, take: Delivery);

    fn compile(&mut self, source: &ShaderSource) -> Result<Module>;

    /// Records a launch.
    fn launch(&mut self, dispatch: Dispatch) -> Result<()>;

    /// Starts what has been recorded.
    fn flush(&mut self);

    /// Flushes, and marks this point of the queue.
    fn signal(&mut self) -> Box<dyn Signal>;

    /// Flushes, and waits for everything.
    fn wait(&mut self) -> Result<()>;

    /// Waits for the launches that have a [`Timer`], and tells each its time.
    fn report_times(&mut self);
}

/// A point of a queue. Waiting for it needs no driver, which another thread may be using.
pub(super) trait Signal: Send + Sync {
    /// Whether the commands before it have ended, well or not.
    fn is_done(&self) -> bool;

    fn wait(&self) -> Result<()>;
}

/// Takes the time of some launches that follow each other.
pub(super) trait Timer: Send + Sync {
    fn add(&self, start: Instant, duration: Duration);
}

pub(super) type Delivery = Box<dyn FnOnce(Result<&[u8]>) + Send>;

/// A compiled shader, in its driver's own form.
pub(super) type Module = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    /// A user's array, to which an [`Emulation`] applies.
    Array,
    Workspace,
}

/// A shader with the entry point `main`. Binding 0 has its parameters.
pub(super) struct ShaderSource<'a> {
    pub(super) label: &'a str,
    pub(super) wgsl: &'a str,
    pub(super) parameter_bytes: usize,
    /// For each further binding, whether it is only read.
    pub(super) is_read_only: &'a [bool],
}

/// One launch of a shader.
pub(super) struct Dispatch<'a> {
    pub(super) module: &'a Module,
    /// Each takes a binding for each of its pages.
    pub(super) arrays: &'a [GpuMemory],
    pub(super) parameters: &'a [u64],
    /// A driver may start a few more, which the shader skips.
    pub(super) groups: usize,
    /// About how many cells it works on, which tells when a batch is worth starting.
    pub(super) cells: usize,
    pub(super) timer: Option<Arc<dyn Timer>>,
}

/// The GPUs of this machine, best first.
pub(super) fn adapters() -> Vec<Adapter> {
    #[cfg(feature = "gpu")]
    return wgpu::adapters();
    #[cfg(not(feature = "gpu"))]
    Vec::new()
}

/// Opens the GPU for the rank with this number on its node.
#[cfg_attr(not(feature = "gpu"), allow(unused_variables))]
pub(super) fn open(
    rank_on_node: usize,
    emulation: Option<Emulation>,
) -> Result<(GpuInfo, Box<dyn Driver>)> {
    #[cfg(feature = "gpu")]
    return wgpu::open(rank_on_node, emulation);
    #[cfg(not(feature = "gpu"))]
    crate::error::bail!(
        Unsupported,
        "this build has no GPU back end; turn on halofield's feature `gpu`"
    )
}
