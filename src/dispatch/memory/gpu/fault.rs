//! Turns what a failing kernel leaves on the GPU into an error, and prints what kernels have printed.

use std::sync::Arc;

use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::shape::guard::{Fault, Guard};
use crate::error::{Error, Result, error};
use crate::kernel::site::TypedKernel;
use crate::kernel::text::TypedText;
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
    /// The recorded index holds the scalars of the kernel's text with this number.
    Text(usize),
}

const FIRST_TEXT: usize = 1 << 20;

impl Cause {
    pub(crate) fn number(self) -> usize {
        match self {
            Self::Division => 0,
            Self::ZeroStep => 1,
            Self::Component => 2,
            Self::LongRange => 3,
            Self::Join => 4,
            Self::Array(array) => 5 + array,
            Self::Text(text) => FIRST_TEXT + text,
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
    /// The words that kernels have wanted in the log, which follows the record.
    logged: u32,
    index: [i64; AXES],
    at: [i64; AXES],
}

/// Each line has a word with its ticket and with 1 more than its text's number, and then its scalars.
pub(crate) const LOG_WORDS: usize = 1 << 14;

pub(crate) const RECORD_AND_LOG_BYTES: usize = size_of::<FaultRecord>() + 8 * LOG_WORDS;

/// After this many different launches that might fail, the host looks whether one has.
const MOST_PENDING: usize = 256;

/// What it takes to explain a fault of a launch that has long returned.
#[derive(Default)]
struct PendingLaunch {
    label: String,
    dimensions: usize,
    guards: Vec<Guard>,
    /// If it has texts.
    kernel: Option<Arc<TypedKernel>>,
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

    /// Those of the record that the pending launches may have written.
    pub(crate) fn bytes(&self) -> usize {
        let mut kernels = self.pending.iter().filter_map(|launch| launch.kernel.as_ref());
        match kernels.any(|kernel| kernel.program.prints()) {
            true => RECORD_AND_LOG_BYTES,
            false if self.are_possible() => size_of::<FaultRecord>(),
            false => 0,
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.pending.len() >= MOST_PENDING
    }

    /// The number under which the faults of a launch with these `guards` are recorded.
    pub(crate) fn ticket(
        &mut self,
        (label, dimensions): (&str, usize),
        kernel: Option<&Arc<TypedKernel>>,
        guards: &[Guard],
    ) -> usize {
        let kernel = kernel.filter(|kernel| !kernel.program.texts.is_empty());
        let same = |known: &PendingLaunch| {
            (known.label.as_str(), known.dimensions) == (label, dimensions)
                && known.guards == guards
                && known.kernel.as_ref().map(Arc::as_ptr) == kernel.map(Arc::as_ptr)
        };
        self.pending.iter().rposition(same).unwrap_or_else(|| {
            self.pending.push(PendingLaunch {
                label: label.into(),
                dimensions,
                guards: guards.into(),
                kernel: kernel.cloned(),
            });
            self.pending.len() - 1
        })
    }

    /// Makes the host look at the record, after a shader that joins what earlier ones have left.
    pub(crate) fn expect_a_join(&mut self) {
        if self.pending.is_empty() {
            self.pending.push(PendingLaunch::default());
        }
    }

    /// Takes the record as read after all pending launches have run.
    pub(crate) fn settle(&mut self, record: &[u8]) -> Result<()> {
        let (record, log) = record.split_at(size_of::<FaultRecord>());
        let record: FaultRecord = bytemuck::pod_read_unaligned(record);
        let pending = std::mem::take(&mut self.pending);
        if record.logged > 0 {
            print_log(&pending, &bytemuck::pod_collect_to_vec(log), record.logged as usize);
        }
        let launch = pending.get(record.ticket as usize).filter(|_| record.claimed != 0);
        launch.map_or(Ok(()), |launch| Err(launch.explain(&record)))
    }
}

fn print_log(pending: &[PendingLaunch], mut log: &[u64], logged: usize) {
    while let Some(&header) = log.split_off_first().filter(|&&header| header != 0) {
        let text = pending[(header >> 32) as usize].text(header as u32 as usize - 1);
        text.print(
            log.split_off(..text.arguments.scalar_count()).expect("only whole lines are kept"),
        );
    }
    if logged > LOG_WORDS {
        eprintln!(
            "warning: kernels have printed more than a GPU keeps between two waits; the rest is lost"
        );
    }
}

impl PendingLaunch {
    fn text(&self, number: usize) -> TypedText {
        self.kernel.as_ref().expect("it has texts").program.texts[number]
    }

    fn explain(&self, record: &FaultRecord) -> Error {
        let index = Index(record.index);
        let at = Index(record.at);
        let cause = record.cause as usize;
        if let Some(array) =
            cause.checked_sub(Cause::Array(0).number()).filter(|_| cause < FIRST_TEXT)
        {
            return self.guards[array].explain(
                &self.label,
                self.dimensions,
                &Fault { array, index, at },
            );
        }
        if cause == Cause::Join.number() {
            return error!(
                KernelFault,
                "the join of a `reducer!` failed: an attempt to divide by zero, a step of 0, an \
                 index out of bounds or an assertion"
            );
        }
        let what = match cause {
            FIRST_TEXT.. => {
                self.text(cause - FIRST_TEXT).format(bytemuck::cast_slice(&record.index))
            }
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
