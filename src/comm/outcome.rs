//! How each rank ended, and which error speaks for the job.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::communicator::Communicator;
use super::completion::Ending;
use super::farewell::Farewell;
use crate::error::{Error, ErrorKind, Result};

/// How long the others get to end by themselves after a rank has failed.
pub(super) const GRACE: Duration = Duration::from_millis(750);

/// What every rank of a job runs.
pub(super) type Body<'a, R> = &'a (dyn Fn(Communicator) -> Result<R> + Sync);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Returned,
    /// Returned, though a collective call had failed on it.
    Recovered,
    Failed(Error),
    /// Failed after learning that another rank had, so its error is not the cause.
    Followed(Error),
}

impl Outcome {
    /// Runs one rank. There is a value if it returned.
    pub(super) fn of<R>(
        body: Body<R>,
        communicator: &Communicator,
    ) -> (Self, Option<(R, Farewell)>) {
        let result = catch_unwind(AssertUnwindSafe(|| body(communicator.clone())));
        let result = result.unwrap_or_else(|payload| Err(Error::from_panic(&*payload)));
        let endpoint = communicator.endpoint();
        match result.and_then(|value| Ok((value, Farewell::send(communicator)?))) {
            Ok(value) if endpoint.is_out_of_step() => (Self::Recovered, Some(value)),
            Ok(value) => (Self::Returned, Some(value)),
            Err(error) if endpoint.saw_failure_elsewhere() => (Self::Followed(error), None),
            Err(error) => (Self::Failed(error), None),
        }
    }

    pub(super) fn error(&self) -> Option<&Error> {
        match self {
            Self::Returned | Self::Recovered => None,
            Self::Failed(error) | Self::Followed(error) => Some(error),
        }
    }

    pub(super) fn ending(&self) -> Ending {
        if self.error().is_none() { Ending::Returned } else { Ending::Failed }
    }

    /// Whether no rank knows of anything wrong, so that their last calls should be compared.
    pub(super) fn all_returned(outcomes: &[Option<Self>]) -> bool {
        outcomes.iter().all(|outcome| *outcome == Some(Self::Returned))
    }
}

/// The failure that speaks for a job.
pub(super) struct Verdict {
    pub(super) rank: usize,
    pub(super) error: Error,
    /// Whether every rank failed with this very error.
    pub(super) is_shared: bool,
}

impl Verdict {
    /// Blames the lowest rank that failed by itself. Ranks that still run have no outcome.
    pub(super) fn on(outcomes: &[Option<Outcome>]) -> Option<Self> {
        let error_of = |rank: usize| outcomes[rank].as_ref().and_then(Outcome::error);
        let rank = (0..outcomes.len())
            .filter(|&rank| error_of(rank).is_some())
            .min_by_key(|&rank| matches!(outcomes[rank], Some(Outcome::Followed(_))))?;
        let is_shared = (0..outcomes.len()).all(|other| error_of(other) == error_of(rank));
        Some(Self { rank, error: error_of(rank)?.clone(), is_shared })
    }

    pub(super) fn into_error(self) -> Error {
        if self.is_shared {
            return self.error;
        }
        self.error.context(format_args!("rank {}", self.rank))
    }
}

/// A failed job, as one of its processes sees it.
pub(super) struct Failure {
    pub(super) error: Error,
    pub(super) part: Part,
}

/// What a process does about a failure, so that the job prints it once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Print,
    /// Another process prints, and `MPI_Finalize` waits for it.
    #[cfg_attr(not(feature = "mpi"), expect(dead_code))]
    Leave,
    /// Another process prints and cannot be reached. The launcher would kill it if this one left.
    Linger,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, part: Part::Print }
    }
}

/// Writes the line in one piece, so that the output of other ranks cannot break it up.
pub(super) fn print(error: &Error) {
    // There is nowhere left to report a failure to write.
    let _ = std::io::stderr().write_all(format!("error: {error}\n").as_bytes());
}

/// Never empty.
pub(super) fn encode_error(error: &Error) -> Vec<u8> {
    let residuals: &[u8] = bytemuck::cast_slice(error.residuals());
    let length = residuals.len().to_le_bytes();
    [&[error.kind() as u8], &length[..], residuals, error.to_string().as_bytes()].concat()
}

/// `None` for no bytes.
pub(super) fn decode_error(bytes: &[u8]) -> Option<Error> {
    let (&code, rest) = bytes.split_first()?;
    let (&length, rest) = rest.split_first_chunk()?;
    let (residuals, message) = rest.split_at_checked(usize::from_le_bytes(length))?;
    let mut kinds = std::iter::successors(Some(ErrorKind::InvalidInput), next_kind);
    let kind = kinds.find(|&kind| kind as u8 == code).unwrap_or(ErrorKind::Other);
    let error = Error::new(kind, String::from_utf8_lossy(message));
    Some(error.with_residuals(&bytemuck::pod_collect_to_vec(residuals)))
}

/// A chain rather than a list, so that a new kind does not compile until it is added here.
fn next_kind(kind: &ErrorKind) -> Option<ErrorKind> {
    use ErrorKind::*;
    Some(match kind {
        InvalidInput => StaleGhosts,
        StaleGhosts => KernelFault,
        KernelFault => Unsupported,
        Unsupported => OutOfMemory,
        OutOfMemory => Device,
        Device => Communication,
        Communication => Io,
        Io => NotConverged,
        NotConverged => Other,
        Other => return None,
    })
}
