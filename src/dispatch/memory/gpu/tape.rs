//! Keeps the launches of some work, so that it can run again without the code that made them.

use std::thread::ThreadId;

use super::queue::Queue;
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::driver::{Dispatch, Module};
use crate::error::Result;

pub(crate) struct Tape(Vec<KeptLaunch>);

struct KeptLaunch {
    module: Module,
    arrays: Vec<GpuMemory>,
    parameters: Vec<u64>,
    groups: usize,
    cells: usize,
}

impl Queue {
    pub(in crate::dispatch) fn launch(&mut self, dispatch: Dispatch) -> Result<()> {
        if let Some((_, Tape(launches))) =
            self.recording.as_mut().filter(|(thread, _)| *thread == this_thread())
        {
            let Dispatch { module, arrays, parameters, groups, cells, ref timer } = dispatch;
            let (arrays, parameters) = (arrays.to_vec(), parameters.to_vec());
            // The number of a fault and the timer are good for one launch.
            let may_fail = arrays.iter().any(|array| array.shares_memory_with(&self.faults.record));
            launches.push(KeptLaunch { module: module.clone(), arrays, parameters, groups, cells });
            if may_fail || timer.is_some() {
                self.spoil_tape();
            }
        }
        self.driver.launch(dispatch)
    }

    /// For all that is more than a launch, or uses the workspaces, since a tape cannot repeat that.
    pub(super) fn spoil_tape(&mut self) {
        self.recording = None;
    }

    pub(in crate::dispatch::memory) fn start_tape(&mut self) {
        self.recording = Some((this_thread(), Tape(Vec::new())));
    }

    /// What this thread has launched since it started one, if that has not been spoilt.
    pub(in crate::dispatch::memory) fn finish_tape(&mut self) -> Option<Tape> {
        self.recording.take_if(|(thread, _)| *thread == this_thread()).map(|(_, tape)| tape)
    }

    pub(in crate::dispatch::memory) fn play(&mut self, Tape(launches): &Tape) -> Result<()> {
        launches.iter().try_for_each(
            |&KeptLaunch { ref module, ref arrays, ref parameters, groups, cells }| {
                self.driver.launch(Dispatch {
                    module,
                    arrays,
                    parameters,
                    groups,
                    cells,
                    timer: None,
                })
            },
        )
    }
}

fn this_thread() -> ThreadId {
    std::thread::current().id()
}
