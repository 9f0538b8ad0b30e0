//! What the library needs from a processor. A GPU's interface is one trait, so that its algorithms
//! are written once.

pub(crate) mod adapter;
pub(super) mod choice;
#[cfg(feature = "cuda")]
mod cuda;
pub(crate) mod host;
pub(super) mod memory;
#[cfg(feature = "gpu")]
mod wgpu;

use std::any::Any;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::memory::GpuMemory;
use crate::error::Result;

/// What every shader's text ends with.
pub(super) const INTRINSICS: &str = include_str!("intrinsics.wgsl");

/// One GPU. Its commands are recorded, and run from a flush on at the latest. They give what they would
/// in order, though a driver may overlap those of different [streams](OnStream).
///
/// A driver that has failed keeps its error, and returns that from every later call that can.
pub(super) trait Driver: Any + Send {
    /// So many zeros, if there is room for them.
    fn allocate(&mut self, bytes: u64, usage: Usage) -> Result<Option<GpuMemory>>;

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

    /// Flushes, and marks this point of the stream.
    fn signal(&mut self) -> Box<dyn Signal>;

    /// Makes the stream's later commands come after one of this driver's signals.
    fn follow(&mut self, signal: &dyn Signal);

    /// Flushes, and waits for everything.
    fn wait(&mut self) -> Result<()>;

    /// Waits for the launches that have a [`Timer`], and tells each its time.
    fn report_times(&mut self);
}

/// A point of a stream. Waiting for it needs no driver, which another thread may be using.
pub(super) trait Signal: Any + Send + Sync {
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
    /// Some array is [long](adapter::Limits::long_array).
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub(super) has_long_arrays: bool,
    /// So many groups should fit on one of the GPU's processors, even if that takes spills.
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub(super) resident_groups: Option<usize>,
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

thread_local! {
    static STREAM: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Until it is dropped, this thread's commands go to a numbered stream, and not to the main one.
pub(super) struct OnStream {
    outer: Option<usize>,
}

impl OnStream {
    pub(super) fn new(number: usize) -> Self {
        Self { outer: STREAM.replace(Some(number)) }
    }
}

impl Drop for OnStream {
    fn drop(&mut self) {
        STREAM.set(self.outer);
    }
}

/// The PTX that the CUDA driver makes of a shader.
#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
pub(super) fn ptx_of(source: &ShaderSource) -> Result<String> {
    #[cfg(feature = "cuda")]
    return cuda::print(source);
    #[cfg(not(feature = "cuda"))]
    Err(choice::not_built("cuda"))
}
