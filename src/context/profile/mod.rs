//! Turns the profiler on for a job, and reports at its end.

mod table;
mod trace;

use std::sync::Arc;

use self::trace::TraceFile;
use super::job::setting;
use crate::comm::Communicator;
use crate::dispatch::memory::profile::Recorder;
use crate::error::{Result, bail};

pub(super) struct Profile {
    /// A group of its own, so that the report cannot meet messages that the job left unreceived.
    ranks: Communicator,
    recorder: Arc<Recorder>,
    wants_table: bool,
    wants_trace: bool,
    /// On rank 0.
    file: Option<TraceFile>,
}

impl Profile {
    /// Collective. Rank 0's environment decides, since a launcher need not pass it to all.
    pub(super) fn start(all: &Communicator) -> Result<Option<Self>> {
        let wanted = if all.rank() == 0 { wanted() } else { Ok((false, None)) };
        let (wants_table, file) = all.agree(wanted)?;
        let wishes = all.broadcast(0, vec![u8::from(wants_table), file.is_some().into()])?;
        let wants_table = wishes[0] == 1;
        let wants_trace = wishes[1] == 1;
        if !wants_table && !wants_trace {
            return Ok(None);
        }
        let ranks = all.split(0, all.rank())?;
        // The ranks' clocks start together.
        ranks.barrier()?;
        let recorder = Arc::new(Recorder::start(wants_trace));
        Ok(Some(Self { ranks, recorder, wants_table, wants_trace, file }))
    }

    pub(super) fn recorder(&self) -> Arc<Recorder> {
        Arc::clone(&self.recorder)
    }

    /// Collective. A rank that has failed never calls it, which ends it on the others as it does
    /// any collective call.
    pub(super) fn finish(mut self) -> Result<()> {
        let records = self.recorder.finish();
        if self.wants_table {
            table::print(&self.ranks, &records)?;
        }
        if self.wants_trace {
            trace::write(&self.ranks, &records, self.file.take())?;
        }
        Ok(())
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        // The recorder and a GPU that holds times for it would keep each other alive.
        self.recorder.stop();
    }
}

fn wanted() -> Result<(bool, Option<TraceFile>)> {
    let wants_table = match setting::<String>(None, "HALOFIELD_PROFILE")?.as_deref() {
        None | Some("0") => false,
        Some("1") => true,
        Some(other) => bail!(InvalidInput, "HALOFIELD_PROFILE={other}: choose 0 or 1"),
    };
    Ok((wants_table, setting(None, "HALOFIELD_TRACE")?.map(TraceFile::create).transpose()?))
}
