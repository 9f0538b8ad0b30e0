//! Turns what a failing kernel leaves on the GPU into an error.

use super::stretch::Stretch;
use crate::dispatch::guard::{Fault, Guard};
use crate::dispatch::launch::Launch;
use crate::error::{Error, Result, error};
use crate::layout::{AXES, Index};

/// What went wrong at one place of a shader, as the number that it records.
#[derive(Clone, Copy)]
pub(super) enum Cause {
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
    pub(super) fn number(self) -> usize {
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
struct Record {
    claimed: u32,
    ticket: u32,
    cause: u32,
    unused: u32,
    index: [i64; AXES],
    at: [i64; AXES],
}

pub(super) const RECORD_BYTES: usize = size_of::<Record>();

/// After this many different launches that might fail, the host looks whether one has.
const MOST_PENDING: usize = 256;

/// What it takes to explain a fault of a launch that has long returned.
struct Pending {
    label: String,
    dimensions: usize,
    guards: Vec<Guard>,
}

pub(super) struct Faults {
    /// Holds the first fault since the last read.
    pub(super) record: Stretch,
    pending: Vec<Pending>,
}

impl Faults {
    pub(super) fn new(record: Stretch) -> Self {
        Self { record, pending: Vec::new() }
    }

    pub(super) fn are_possible(&self) -> bool {
        !self.pending.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.pending.len() >= MOST_PENDING
    }

    /// The number under which a fault of `launch` is recorded.
    pub(super) fn ticket(&mut self, launch: &Launch) -> usize {
        let Launch { label, dimensions, guards, .. } = launch;
        let same = |known: &Pending| {
            (&*known.label, known.dimensions) == (label, *dimensions) && known.guards == *guards
        };
        self.pending.iter().rposition(same).unwrap_or_else(|| {
            self.pending.push(Pending {
                label: (*label).into(),
                dimensions: *dimensions,
                guards: guards.clone(),
            });
            self.pending.len() - 1
        })
    }

    /// Makes the host look at the record, after a shader that joins what earlier ones have left.
    pub(super) fn expect_a_join(&mut self) {
        if self.pending.is_empty() {
            self.pending.push(Pending { label: String::new(), dimensions: 0, guards: Vec::new() });
        }
    }

    /// Takes the record as read after all pending launches have run.
    pub(super) fn settle(&mut self, record: &[u8]) -> Result<()> {
        let (record, pending): (Record, _) =
            (bytemuck::pod_read_unaligned(record), std::mem::take(&mut self.pending));
        let launch = pending.get(record.ticket as usize).filter(|_| record.claimed != 0);
        launch.map_or(Ok(()), |launch| Err(launch.explain(&record)))
    }
}

impl Pending {
    fn explain(&self, record: &Record) -> Error {
        let (index, at, cause) = (Index(record.index), Index(record.at), record.cause as usize);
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
