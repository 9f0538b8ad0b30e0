//! A driver, with the account of its memory and the buffers that launches share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::ThreadId;

use super::fault::{Faults, RECORD_AND_LOG_BYTES};
use super::read::DeferredRead;
use super::submission::FaultCopy;
use super::tape::Tape;
use crate::dispatch::driver::adapter::{Adapter, GpuInfo};
use crate::dispatch::driver::memory::{GpuMemory, workspace_bytes};
use crate::dispatch::driver::{Driver, Usage};
use crate::error::{Result, bail};

/// Buffers that are kept between launches, and grow when needed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum GpuWorkspace {
    /// Packed cells on their way to or from the host.
    Staging,
    /// Each group's part of a reduction.
    Partials,
    /// The digits of exact sums, which are zero between launches.
    Digits,
    /// The groups of a reduction that have left their part, which is zero between launches.
    Arrivals,
    /// A sort's table of the digits in each tile.
    Counts,
}

/// The states of most reductions fit in this.
const LEAST_STATE_BYTES: u64 = 4096;

pub(crate) struct Queue {
    info: GpuInfo,
    /// The bytes of the arrays and the workspaces.
    held: u64,
    workspaces: BTreeMap<GpuWorkspace, GpuMemory>,
    /// For the states of reductions, kept since making one is slow.
    spare_states: Vec<GpuMemory>,
    pub(super) deferred: Vec<Arc<DeferredRead>>,
    pub(crate) faults: Faults,
    /// Fault records that were taken out for streams, and may still have something to report.
    pub(super) fault_copies: Vec<Arc<FaultCopy>>,
    /// With the thread whose launches it keeps.
    pub(super) recording: Option<(ThreadId, Tape)>,
    /// Last, so that it ends after its memory.
    pub(in crate::dispatch) driver: Box<dyn Driver>,
}

impl Queue {
    pub(super) fn new(info: GpuInfo, mut driver: Box<dyn Driver>) -> Result<Self> {
        let Some(record) = driver.allocate(RECORD_AND_LOG_BYTES as u64, Usage::Workspace)? else {
            bail!(OutOfMemory, "the memory of {} is full", info.adapter.name);
        };
        Ok(Self {
            info,
            held: 0,
            workspaces: BTreeMap::new(),
            spare_states: Vec::new(),
            deferred: Vec::new(),
            faults: Faults::new(record),
            fault_copies: Vec::new(),
            recording: None,
            driver,
        })
    }

    /// So many zeros. Too many for the GPU are an error and no more.
    pub(super) fn allocate(&mut self, bytes: u64, usage: Usage) -> Result<GpuMemory> {
        self.spoil_tape();
        let GpuInfo { adapter: Adapter { name, largest_array, .. }, memory, .. } = &self.info;
        if bytes > *largest_array {
            bail!(
                OutOfMemory,
                "an array of {bytes} bytes is above the {largest_array} that one array on {name} \
                 can hold; share it among more GPUs, or use f32"
            );
        }
        // Some drivers grant more than they have, and then crawl or end the process.
        let may_fit = memory.is_none_or(|memory| self.held + bytes <= memory);
        let granted = if may_fit { self.driver.allocate(bytes, usage)? } else { None };
        let Some(granted) = granted else {
            let of_memory = memory.map(|memory| format!(" of its {memory}")).unwrap_or_default();
            bail!(
                OutOfMemory,
                "{name} has no room for an array of {bytes} bytes, with {}{of_memory} bytes taken \
                 by this rank; use more GPUs, fewer ranks on each, or a smaller problem",
                self.held
            );
        };
        self.held += granted.bytes();
        Ok(granted)
    }

    pub(super) fn free(&mut self, memory: &GpuMemory) {
        self.held -= memory.bytes();
        self.driver.free(memory);
    }

    /// At least so many `bytes` of a workspace.
    pub(crate) fn workspace(&mut self, workspace: GpuWorkspace, bytes: usize) -> Result<GpuMemory> {
        self.spoil_tape();
        let bytes = bytes as u64;
        match self.workspaces.get(&workspace) {
            Some(old) if old.bytes() >= bytes => return Ok(old.front(bytes)),
            _ => self.workspaces.remove(&workspace).iter().for_each(|old| self.free(old)),
        }
        let memory = self.allocate(workspace_bytes(bytes), Usage::Workspace)?;
        self.workspaces.insert(workspace, memory.clone());
        Ok(memory)
    }

    /// Room for the state of a reduction, which goes back to [`Self::keep_state`].
    pub(crate) fn take_state(&mut self, bytes: u64) -> Result<GpuMemory> {
        match self.spare_states.pop() {
            Some(spare) if spare.bytes() >= bytes => return Ok(spare),
            small => small.iter().for_each(|small| self.free(small)),
        }
        self.allocate(bytes.max(LEAST_STATE_BYTES), Usage::Workspace)
    }

    pub(crate) fn keep_state(&mut self, state: GpuMemory) {
        self.spare_states.push(state);
    }

    /// Writes `parts` in turn, after everything recorded so far, and before everything recorded later.
    pub(crate) fn write(&mut self, target: &GpuMemory, parts: &[&[u8]]) -> Result<()> {
        self.spoil_tape();
        self.driver.flush();
        self.driver.upload(target, parts)
    }
}
