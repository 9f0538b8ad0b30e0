//! Turns what a failing kernel leaves on the GPU into an error.

use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::shape::guard::{Fault, Guard};
use crate::error::{Error, Result, error};
use crate::layout::{AXES, Index};

/// What went wrong at one place of a shader, as the number that it records.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    Division,
    ZeroStep,
    LongRange,
    /// The first two words of the recorded index are the position and the length.
    Component,
    /// Either of those in a reducer's join, whose launch and index are not recorded.
    Join,
    Array(usize),
}

impl Cause {
    pub(crate) fn number(self) -> usize {
        match self {
            Self::Division => 0,
            Self::ZeroStep => 1,
            Self::Component => 2,
            Self::LongRange => 3,
            Self::Join => 4,
            Self::Array(array) => 5 + array,
        }
    }
}

/// The struct `Fault` of the shaders.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct FaultRecord {
    claimed: u32,
    ticket: u32,
    cause: u32,
    unused: u32,
    index: [i64; AXES],
    at: [i64; AXES],
}

pub(crate) const RECORD_BYTES: usize = size_of::<FaultRecord>();

/// After this many different launches that might fail, the host looks whether one has.
const MOST_PENDING: usize = 256;

/// What it takes to explain a fault of a launch that has long returned.
struct PendingLaunch {
    label: String,
    dimensions: usize,
    guards: Vec<Guard>,
}

pub(crate) struct Faults {
    /// Holds the first fault since the last read.
    pub(crate) record: GpuMemory,
    pending: Vec<PendingLaunch>,
}

impl Faults {
    pub(crate) fn new(record: GpuMemory) -> Self {
        Self { record, pending: Vec::new() }
    }

    pub(crate) fn are_possible(&self) -> bool {
        !self.pending.is_empty()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.pending.len() >= MOST_PENDING
    }

    /// The number under which the faults of a launch with these `guards` are recorded.
    pub(crate) fn ticket(&mut self, label: &str, dimensions: usize, guards: &[Guard]) -> usize {
        let same = |known: &PendingLaunch| {
            known.label == label && known.dimensions == dimensions && known.guards == guards
        };
        self.pending.iter().rposition(same).unwrap_or_else(|| {
            self.pending.push(PendingLaunch {
                label: label.into(),
                dimensions,
                guards: guards.into(),
            });
            self.pending.len() - 1
        })
    }

    /// Makes the host look at the record, after a shader that joins what earlier ones have left.
    pub(crate) fn expect_a_join(&mut self) {
        if self.pending.is_empty() {
            self.pending.push(PendingLaunch {
                label: String::new(),
                dimensions: 0,
                guards: Vec::new(),
            });
        }
    }

    /// Takes the record as read after all pending launches have run.
    pub(crate) fn settle(&mut self, record: &[u8]) -> Result<()> {
        let (record, pending): (FaultRecord, _) =
            (bytemuck::pod_read_unaligned(record), std::mem::take(&mut self.pending));
        let launch = pending.get(record.ticket as usize).filter(|_| record.claimed != 0);
        launch.map_or(Ok(()), |launch| Err(launch.explain(&record)))
    }
}

impl PendingLaunch {
    fn explain(&self, record: &FaultRecord) -> Error {
        let index = Index(record.index);
        let at = Index(record.at);
        let cause = record.cause as usize;
        if let Some(array) = cause.checked_sub(Cause::Array(0).number()) {
            return self.guards[array].explain(
                &self.label,
                self.dimensions,
                &Fault { array, index, at },
            );
        }
        if cause == Cause::Join.number() {
            return error!(
                KernelFault,
                "the join of a `reducer!` failed: an attempt to divide by zero, a step of 0 or an \
                 index out of bounds"
            );
        }
        let what = match cause {
            _ if cause == Cause::Division.number() => {
                "an attempt to divide by zero, or with overflow".into()
            }
            _ if cause == Cause::ZeroStep.number() => "a loop with a step of 0".into(),
            _ if cause == Cause::LongRange.number() => {
                "a nested range has more than 2^31 - 1 indices".into()
            }
            _ => format!(
                "index out of bounds: the len is {} but the index is {}",
                index[1], index[0] as u64
            ),
        };
        error!(
            KernelFault,
            "kernel `{}` failed at index {}: {what}",
            self.label,
            at.shown(self.dimensions)
        )
    }
}
