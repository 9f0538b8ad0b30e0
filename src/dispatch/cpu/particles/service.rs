//! Serves the calls of one port for a thread.

use super::call::CallRows;
use super::current::{CurrentDepositor, CurrentScratch};
use super::deposit::{DepositScratch, Depositor};
use super::gather::{GatherScratch, Gatherer, Kinds};
use super::window::OpenWindow;
use super::worker::{LoopReport, ParticleBlock};
use crate::dispatch::capture::port::call_length;
use crate::dispatch::plan::particles::ParticleLoop;
use crate::kernel::staging::PortCalls;

/// What one stage of a gather or a deposit leaves for the next. Each part is made when it is first needed.
#[derive(Default)]
pub(super) struct StageScratch {
    gather: Option<Box<GatherScratch>>,
    deposit: Option<Box<DepositScratch>>,
    current: Option<Box<CurrentScratch>>,
    /// The deposits that belong to other ranks.
    pub(super) records: Vec<u64>,
}

impl StageScratch {
    /// Between a run of the body and its calls.
    pub(super) fn forget(&mut self) {
        self.gather.iter_mut().for_each(|scratch| scratch.forget());
    }
}

/// Apart, since the value is large and passes through the stack.
#[cold]
#[inline(never)]
fn boxed<T: Default>() -> Box<T> {
    Box::default()
}

enum Servers<'a> {
    Gather(Vec<Gatherer>),
    Deposit(Vec<Depositor<'a>>, OpenWindow<'a>),
    Current(Box<CurrentDepositor<'a>>, OpenWindow<'a>),
}

pub(super) struct Service<'a> {
    /// Each with the first round in which it is right.
    calls: Vec<(CallRows, usize)>,
    is_conditional: bool,
    axes: usize,
    servers: Servers<'a>,
}

/// Those of the rows of one call.
pub(super) fn call_bytes(work: &ParticleLoop, port: usize) -> usize {
    call_length(work.axes.len(), work.launch.arguments.ports[port].value.scalar_count())
        * work.real.bytes()
}

impl<'a> Service<'a> {
    /// A deposit has a `window`.
    ///
    /// # Safety
    /// While it lives, `rows` must be this thread's aligned room for all the `calls`.
    pub(super) unsafe fn new(
        work: &'a ParticleLoop<'a>,
        port: usize,
        (rows, calls): (*mut u8, &PortCalls),
        window: Option<OpenWindow<'a>>,
        kinds: &mut Kinds,
    ) -> Self {
        let (first, stencils) = work.stencils_of(port);
        let numbers = first..first + stencils.len();
        let servers = match window {
            None => {
                Servers::Gather(numbers.map(|number| Gatherer::new(work, number, kinds)).collect())
            }
            Some(window) if stencils[0].is_current() => {
                Servers::Current(Box::new(CurrentDepositor::new(work, first, &window)), window)
            }
            Some(window) => Servers::Deposit(
                numbers.map(|number| Depositor::new(work, number, &window)).collect(),
                window,
            ),
        };
        // SAFETY: as the caller promises.
        let rows_of = |call: usize| unsafe {
            CallRows::new(rows.add(call * call_bytes(work, port)), work.real.bytes())
        };
        Self {
            calls: calls
                .rounds
                .iter()
                .enumerate()
                .map(|(call, &round)| (rows_of(call), round))
                .collect(),
            is_conditional: calls.is_conditional,
            axes: work.axes.len(),
            servers,
        }
    }

    pub(super) fn gathers(&self) -> bool {
        matches!(self.servers, Servers::Gather(_))
    }

    /// Before a run of the body whose calls are then served.
    pub(super) fn prepare(&self) {
        self.calls
            .iter()
            .filter(|_| self.is_conditional)
            .for_each(|(call, _)| call.mark_as_not_made());
    }

    /// Serves the gathers of one `round`, or with none all calls.
    pub(super) fn serve(
        &self,
        round: Option<usize>,
        block: &ParticleBlock,
        scratch: &mut StageScratch,
        report: LoopReport,
    ) {
        // Where calls are skipped, any of them may be in any rows, and all are right only in the last round.
        let rounds = || self.calls.iter().map(|&(_, round)| round);
        let is_early = self.is_conditional && round.is_some() && round < rounds().max();
        let is_due = |own: usize| {
            round.is_none_or(|now| {
                if self.is_conditional { rounds().any(|own| own == now) } else { own == now }
            })
        };
        let StageScratch { gather, deposit, current, records } = scratch;
        for &(call, _) in self.calls.iter().filter(|&&(_, round)| is_due(round)) {
            // SAFETY: the call and the window are of the port that the servers were made for.
            unsafe {
                match &self.servers {
                    Servers::Gather(all) => {
                        let (scratch, report) =
                            (gather.get_or_insert_with(boxed), (!is_early).then_some(report));
                        scratch.begin(call, self.axes);
                        all.iter().for_each(|one| one.run(call, block, scratch, report));
                    }
                    Servers::Deposit(all, window) => {
                        let scratch = deposit.get_or_insert_with(boxed);
                        all.iter().for_each(|one| {
                            one.run((call, window), block, scratch, report, records)
                        });
                    }
                    Servers::Current(one, window) => {
                        one.run((call, window), block, current.get_or_insert_with(boxed), report)
                    }
                }
            }
        }
    }
}
