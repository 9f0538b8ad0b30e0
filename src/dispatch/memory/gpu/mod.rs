//! An open GPU, and what the library keeps for it whatever its driver.

pub(crate) mod fault;
pub(crate) mod queue;
pub(crate) mod read;
pub(crate) mod submission;
pub(crate) mod tape;

use std::any::Any;
use std::sync::{Arc, Mutex};

use self::queue::Queue;
use crate::dispatch::driver::Usage;
use crate::dispatch::driver::adapter::{Emulation, GpuInfo, Limits};
use crate::dispatch::driver::choice::{self, Interface};
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::shape::parts::WORD_BYTES;
use crate::error::{Result, lock};

pub(crate) struct Gpu {
    pub(crate) info: GpuInfo,
    /// The algorithms' compiled shaders. Before the queue, so that they go before its driver.
    pub(crate) shaders: Mutex<Option<Box<dyn Any + Send>>>,
    pub(crate) queue: Mutex<Queue>,
    /// Held over a series of launches that pass results through the workspaces.
    pub(crate) workspace_turn: Mutex<()>,
}

impl Gpu {
    pub(super) fn open(
        interface: Interface,
        rank_on_node: usize,
        emulation: Option<Emulation>,
    ) -> Result<Self> {
        let (info, driver) = choice::open(interface, rank_on_node, emulation)?;
        let queue = Mutex::new(Queue::new(info.clone(), driver)?);
        Ok(Self { info, shaders: Mutex::default(), queue, workspace_turn: Mutex::default() })
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.info.limits
    }
}

/// An array in a GPU's memory, which keeps that GPU open.
pub(crate) struct GpuBuffer {
    pub(crate) memory: GpuMemory,
    pub(crate) gpu: Arc<Gpu>,
}

impl GpuBuffer {
    pub(crate) fn zeroed(gpu: &Arc<Gpu>, bytes: usize) -> Result<Self> {
        Self::for_usage(gpu, bytes, Usage::Array)
    }

    pub(super) fn for_usage(gpu: &Arc<Gpu>, bytes: usize, usage: Usage) -> Result<Self> {
        let bytes = bytes.checked_next_multiple_of(WORD_BYTES).unwrap_or(bytes);
        let memory = lock(&gpu.queue).allocate(bytes as u64, usage)?;
        Ok(Self { memory, gpu: Arc::clone(gpu) })
    }

    /// A table of constants. Making it does not end the batch.
    pub(crate) fn holding(gpu: &Arc<Gpu>, bytes: &[u8]) -> Result<Self> {
        let buffer = Self::zeroed(gpu, bytes.len())?;
        lock(&gpu.queue).driver.upload(&buffer.memory, &[bytes])?;
        Ok(buffer)
    }
}

impl Drop for GpuBuffer {
    fn drop(&mut self) {
        lock(&self.gpu.queue).free(&self.memory);
    }
}
