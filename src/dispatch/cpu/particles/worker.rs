//! One thread's share of a loop over particles.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::faces;
use super::gather::Kinds;
use super::leavers::{STRETCH, bring_together};
use super::service::{Service, StageScratch, call_bytes};
use super::window::DepositWindow;
use crate::dispatch::capture::cursor::Slot;
use crate::dispatch::capture::port::{BLOCK, Stage};
use crate::dispatch::cpu::private::PrivateMemory;
use crate::dispatch::cpu::sweep::slots;
use crate::dispatch::driver::host::caches::prefetch;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::particles::{ParticleLoop, status};
use crate::dispatch::shape::guard::Guard;
use crate::error::Result;
use crate::kernel::staging::PortCalls;

/// How many blocks ahead the columns are fetched.
const BLOCKS_AHEAD: usize = 2;

/// Gets a block after its last stage, with the kernel's value for each lane.
pub(super) type TakeValues<'a> = &'a (dyn Fn(&ParticleBlock, *const u64) + Sync);

pub(super) struct ParticleBlock {
    pub(super) part: usize,
    /// The slot of lane 0.
    pub(super) first: usize,
    pub(super) lanes: Range<usize>,
}

/// The loop's status and marks, which all threads change.
#[derive(Clone, Copy)]
pub(super) struct LoopReport<'a> {
    status: &'a [AtomicU32],
    marks: &'a [AtomicU32],
}

impl<'a> LoopReport<'a> {
    pub(super) fn new(work: &ParticleLoop<'a>) -> Self {
        let atomics = |array: &'a Buffer| {
            let words = array.host_pointer().expect("the loop is on the host");
            // SAFETY: during a loop, nothing else uses these arrays.
            unsafe { std::slice::from_raw_parts(words.cast(), array.bytes() / size_of::<u32>()) }
        };
        Self { status: atomics(work.status), marks: atomics(work.marks) }
    }

    /// For the thread that has the slot's block, and with it the slot's word.
    pub(super) fn mark(&self, slot: usize) {
        self.mark_lanes(slot / 32 * 32, 1 << (slot % 32));
    }

    /// The same for the slots from `first`, which begins a word, that have a bit in `lanes`.
    pub(super) fn mark_lanes(&self, first: usize, lanes: u64) {
        const { assert!(BLOCK.is_multiple_of(32)) };
        debug_assert!(first.is_multiple_of(32));
        for (bits, word) in [lanes as u32, (lanes >> 32) as u32].into_iter().zip(first / 32..) {
            if bits != 0 {
                self.marks[word].store(self.marks[word].load(Relaxed) | bits, Relaxed);
            }
        }
        if lanes != 0 && self.status[status::ANY_MARKED].load(Relaxed) == 0 {
            self.count(status::ANY_MARKED);
        }
    }

    /// The words that hold the marks of some `slots`, each with its first slot and their bits.
    fn words(&self, slots: Range<usize>) -> impl Iterator<Item = (&AtomicU32, usize, u32)> {
        (slots.start / 32..slots.end.div_ceil(32)).map(move |word| {
            let below = |slot: usize| (1u64 << slot.saturating_sub(word * 32).min(32)) - 1;
            (&self.marks[word], word * 32, (below(slots.end) & !below(slots.start)) as u32)
        })
    }

    pub(super) fn count_marks(&self, slots: Range<usize>) -> usize {
        self.words(slots)
            .map(|(word, _, bits)| (word.load(Relaxed) & bits).count_ones() as usize)
            .sum()
    }

    /// Sets or clears those of `slots`, and lists the slots that have `changed`. For the thread that has them.
    pub(super) fn set_marks(&self, slots: Range<usize>, is_set: bool, changed: &mut Vec<u32>) {
        for (word, first, bits) in self.words(slots) {
            let old = word.load(Relaxed);
            let mut flips = bits & if is_set { !old } else { old };
            word.store(old ^ flips, Relaxed);
            while flips != 0 {
                changed.push(first as u32 + flips.trailing_zeros());
                flips &= flips - 1;
            }
        }
    }

    pub(super) fn has_faults(&self) -> bool {
        self.status[status::NOT_FINITE..status::WORDS].iter().any(|word| word.load(Relaxed) != 0)
    }

    pub(super) fn count(&self, word: usize) {
        self.status[word].fetch_add(1, Relaxed);
    }

    pub(super) fn fail(&self, word: usize, slot: usize) {
        self.status[word].fetch_max(!(slot as u32), Relaxed);
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// What a thread keeps between loops.
#[derive(Default)]
pub(super) struct ThreadMemory {
    rows: Vec<CacheLine>,
    values: Vec<CacheLine>,
    pub(super) scratch: StageScratch,
    swaps: [Vec<u32>; 2],
    /// By port.
    pub(super) windows: Vec<DepositWindow>,
}

pub(super) struct Worker<'a> {
    work: &'a ParticleLoop<'a>,
    report: LoopReport<'a>,
    /// The rounds of gathers, if it runs in stages.
    rounds: Option<usize>,
    /// Its windows are whole, so other threads' particles cost it no more than its own.
    pub(super) can_help: bool,
    slots: Vec<Slot>,
    /// Room for the kernel's values of a block.
    values: *mut u64,
    private: PrivateMemory<'a>,
    /// The first byte of each column that the kernel uses, and the size of its scalars.
    columns: Vec<(*const u8, usize)>,
    /// By port.
    services: Vec<Service<'a>>,
    scratch: RefCell<&'a mut StageScratch>,
    swaps: &'a mut [Vec<u32>; 2],
}

impl<'a> Worker<'a> {
    /// The worker for the `own` slots, as one of so many `threads`.
    pub(super) fn new(
        work: &'a ParticleLoop<'a>,
        memory: &'a mut ThreadMemory,
        own: Range<usize>,
        threads: usize,
    ) -> Result<Self> {
        let launch = work.launch;
        let ThreadMemory { rows, values, scratch, swaps, windows } = memory;
        let typed = launch.typed.as_ref().expect("a macro made it");
        let ports = &launch.arguments.ports;
        let staging = typed.staging.as_ref().filter(|_| {
            !launch.guards.iter().any(Guard::is_tested)
                && launch.arrays().iter().all(|array| array.geometry.strides.ends_with(&[1]))
        });
        let one_call = PortCalls { rounds: vec![0], is_conditional: false };
        let calls = Vec::from_iter(
            (0..ports.len()).map(|port| staging.map_or(one_call.clone(), |all| all.calls(port))),
        );
        let bytes_of = |port: usize| calls[port].rounds.len() * call_bytes(work, port);
        let lines = |bytes: usize| bytes.div_ceil(size_of::<CacheLine>());
        rows.resize(lines((0..ports.len()).map(bytes_of).sum()), CacheLine([0; _]));
        values.resize(lines(BLOCK * launch.code.value_bytes()), CacheLine([0; _]));
        windows.resize_with(windows.len().max(ports.len()), DepositWindow::default);

        let (mut slots, kinds) = (slots(launch), &mut Kinds::default());
        let private = PrivateMemory::new(launch, &mut slots, threads, work.slots.len());
        let (mut next, mut services, mut can_help) =
            (rows.as_mut_ptr().cast::<u8>(), Vec::new(), true);
        for (number, (port, window)) in ports.iter().zip(windows).enumerate() {
            let window = port.bound().map(|_| window.open(work, number, &own)).transpose()?;
            can_help &= window.as_ref().is_none_or(|window| window.is_whole);
            slots[port.arrays.start].base = next;
            // SAFETY: the rows have room for the calls of all ports, in turn.
            services
                .push(unsafe { Service::new(work, number, (next, &calls[number]), window, kinds) });
            next = next.wrapping_add(bytes_of(number));
        }
        let column = |&(array, _): &(usize, usize)| {
            (slots[array].base.cast_const(), launch.arrays()[array].ty.element.bytes())
        };
        Ok(Self {
            work,
            report: LoopReport::new(work),
            rounds: staging.map(|staging| staging.rounds),
            can_help,
            columns: launch.arguments.columns.iter().map(column).collect(),
            slots,
            values: values.as_mut_ptr().cast(),
            private,
            services,
            scratch: RefCell::new(scratch),
            swaps,
        })
    }

    pub(super) fn run(&mut self, part: usize, slots: Range<usize>, take: TakeValues) {
        let mut start = slots.start;
        while start < slots.end {
            let end = slots.end.min(start / BLOCK * BLOCK + STRETCH);
            self.run_stretch(part, start..end, take);
            if self.work.has_other_ranks && self.work.motion.is_some() {
                // SAFETY: these blocks are this thread's.
                unsafe { bring_together(self.work, start..end, self.report, self.swaps) };
            }
            start = end;
        }
    }

    fn run_stretch(&mut self, part: usize, slots: Range<usize>, take: TakeValues) {
        for first in (slots.start / BLOCK * BLOCK..slots.end).step_by(BLOCK) {
            let lanes = slots.start.saturating_sub(first)..(slots.end - first).min(BLOCK);
            // The body's index is the lane.
            for &(array, _) in &self.work.launch.arguments.columns {
                self.slots[array].origin = first as isize;
            }
            self.run_block(&ParticleBlock { part, first, lanes }, take);
        }
    }

    fn run_block(&self, block: &ParticleBlock, take: TakeValues) {
        // In turns between the stages, so that the memory works while the core computes.
        let fetch = |turn| {
            for &(column, bytes) in self.columns.iter().skip(turn).step_by(3) {
                prefetch::<1>(
                    column.wrapping_add((block.first + BLOCKS_AHEAD * BLOCK) * bytes),
                    BLOCK * bytes,
                );
            }
        };
        let Launch { code, frame, .. } = self.work.launch;
        // SAFETY: the slots are the launch's, only proved reads are staged, and the block is this thread's.
        let body = |stage: Stage| unsafe {
            code.run_stage(stage, frame, &self.slots, block.lanes.clone(), self.values)
        };
        if let Some(rounds) = self.rounds {
            let scratch = &mut **self.scratch.borrow_mut();
            let services =
                |gathers| self.services.iter().filter(move |own| own.gathers() == gathers);
            fetch(0);
            for round in 0..rounds {
                services(true).for_each(Service::prepare);
                body(Stage::Locate);
                scratch.forget();
                services(true).for_each(|own| own.serve(Some(round), block, scratch, self.report));
            }
            fetch(1);
            services(false).for_each(Service::prepare);
            body(Stage::Apply);
            fetch(2);
            services(false).for_each(|own| own.serve(None, block, scratch, self.report));
        } else {
            body(Stage::Direct(&|port, lane| {
                let (scratch, alone) = (
                    &mut **self.scratch.borrow_mut(),
                    ParticleBlock { lanes: lane..lane + 1, ..*block },
                );
                scratch.forget();
                self.services[port].serve(None, &alone, scratch, self.report);
            }));
        }
        take(block, self.values);
        if let Some(motion) = &self.work.motion {
            // SAFETY: the block's particles are this thread's.
            unsafe { faces::apply(self.work, motion, block, self.report) };
        }
    }

    pub(super) fn finish(self) {
        self.private.publish();
    }
}
