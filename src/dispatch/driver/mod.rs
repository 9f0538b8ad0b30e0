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

use self::host::memory::HostMemory;
use self::memory::GpuMemory;
use crate::comm::Exposed;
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

    /// Copies `parts`, which are whole words, in turn to the front of `target`. This may overtake the commands that were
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

    /// Records a copy of these `bytes` to memory of the host's, from which a message can go.
    fn stage_out(&mut self, source: &GpuMemory, bytes: Range<u64>) -> Result<Arc<dyn Exposed>>;

    /// So many bytes of the host's, for a message that is bound for `target`.
    fn staging_room(&mut self, target: &GpuMemory, bytes: u64) -> Result<Arc<dyn Exposed>>;

    /// Records the copy of such a `room`, which nothing else uses any more, to these `bytes`.
    fn stage_in(&mut self, room: &dyn Exposed, target: &GpuMemory, bytes: Range<u64>)
    -> Result<()>;

    /// Lets the GPU copy straight to and from so many `bytes`, whole pages, of the host's own memory.
    fn adopt(&mut self, memory: &Arc<HostMemory>, bytes: usize) -> Option<Adopted>;

    /// Starts copies from `memory` to such memory if they are `outbound`, and else to it. The signal is
    /// their end, which must come before that is dropped.
    fn copy_with_host(
        &mut self,
        memory: &GpuMemory,
        copies: &[HostCopy],
        outbound: bool,
    ) -> Result<Box<dyn Signal>>;

    /// Its address for MPI, if this driver's memory can hold messages by itself.
    fn address_of(&self, _: &GpuMemory) -> Option<usize> {
        None
    }

    /// Records copies from such memory of other drivers in this process.
    fn copy_from_peers(&mut self, _: &GpuMemory, _: &[PeerCopy]) -> Result<()> {
        unreachable!("a driver that gives no addresses has no peers")
    }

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
    /// Other GPUs and MPI may use it.
    Messages,
}

/// Memory of the host that a GPU can use, in its driver's own form.
pub(super) type Adopted = Box<dyn Any + Send + Sync>;

/// Some bytes of a GPU's memory, and their place in the host's.
#[cfg_attr(not(any(feature = "cuda", feature = "gpu")), allow(dead_code))]
pub(super) struct HostCopy<'a> {
    pub(super) bytes: Range<u64>,
    pub(super) host: &'a Adopted,
    pub(super) place: usize,
}

/// Some bytes of another GPU, which are ready after a signal of that one's.
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub(super) struct PeerCopy<'a> {
    pub(super) source: &'a GpuMemory,
    pub(super) bytes: Range<u64>,
    pub(super) ready: &'a dyn Signal,
    /// Where they go in the target.
    pub(super) to: u64,
}

/// The staging memory for a message of so many `bytes`. There are few sizes, so that it can be reused.
#[cfg(any(feature = "cuda", feature = "gpu"))]
fn staging_bytes(bytes: u64) -> u64 {
    bytes.next_power_of_two().max(1 << 14)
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

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
enum StreamName {
    Main,
    Aside,
    Numbered(usize),
}

thread_local! {
    static STREAM: Cell<StreamName> = const { Cell::new(StreamName::Main) };
}

/// Until it is dropped, this thread's commands go to another stream than the main one.
pub(super) struct OnStream {
    outer: StreamName,
}

impl OnStream {
    /// One of the users'.
    pub(super) fn new(number: usize) -> Self {
        Self { outer: STREAM.replace(StreamName::Numbered(number)) }
    }

    /// That for the library's work which the next launches will not need.
    pub(super) fn aside() -> Self {
        Self { outer: STREAM.replace(StreamName::Aside) }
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
