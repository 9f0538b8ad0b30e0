//! The loop over particles on the host.
//!
//! Each thread takes a run of slots, a block at a time, and each block goes through stages that
//! vectorise: see [`crate::kernel::staging`]. Only the user's body is compiled for each kernel.

mod deposit;
mod faces;
mod gather;
mod locate;
mod window;
mod worker;

use std::mem::MaybeUninit;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) use self::deposit::replay;
pub(crate) use self::worker::ThreadMemory;
use self::worker::{Block, Body, Report, Worker};
use super::isa::{Isa, multiversion};
use super::rows::sheet_folder;
use super::sweep::Sheet;
use super::threads::{Shared, share};
use crate::dispatch::cursor::{Cursor, Slot};
use crate::dispatch::frame::Frame;
use crate::dispatch::kernel::Launchable;
use crate::dispatch::particles::port::{BLOCK, Stage};
use crate::dispatch::particles::{LoopMemory, ParticleLoop};
use crate::dispatch::reduce::{Reduce, empty_state};
use crate::error::{Result, lock};
use crate::kernel::value::Value;
use crate::layout::Index;

/// The most parts of a loop. It does not depend on the threads, so neither does a reduction.
const MOST_PARTS: usize = 512;

/// The particles that make it worth handing a part to another thread.
const WORTH_A_PART: usize = 1024;

type Values<K> = [MaybeUninit<<K as Launchable<1>>::Output>; BLOCK];

#[inline(always)]
fn run_lanes<K: Launchable<1>>(
    kernel: &K,
    cursor: Cursor<1>,
    lanes: Range<usize>,
    mut take: impl FnMut(usize, K::Output),
) {
    for lane in lanes.start..lanes.end.min(BLOCK) {
        take(lane, kernel.run(Cursor { index: Index([lane as i64]), ..cursor }));
    }
}

#[inline(always)]
fn run_stage<K: Launchable<1>, const APPLIES: bool>(
    kernel: &K,
    frame: &Frame,
    slots: &[Slot],
    lanes: Range<usize>,
    values: &mut Values<K>,
) {
    let stage = if APPLIES { Stage::Apply } else { Stage::Locate };
    let cursor = Cursor { index: Index([0]), slots, frame, general: false, stage };
    run_lanes(
        kernel,
        cursor,
        lanes,
        #[inline(always)]
        |lane, value| {
            if APPLIES {
                values[lane].write(value);
            }
        },
    );
}

multiversion! {
    fn stage_runner[K: Launchable<1>, const APPLIES: bool](
        kernel: &K, frame: &Frame, slots: &[Slot], lanes: Range<usize>, values: &mut Values<K>
    ) = run_stage[K, APPLIES];
}

/// Runs the loop, and calls `take` with each block and the values that `kernel` gave for it.
fn run<K: Launchable<1>>(
    work: &ParticleLoop,
    memory: &mut LoopMemory,
    kernel: &K,
    take: impl Fn(&Block, &[K::Output]) + Sync,
) -> Result<()> {
    let (locate, apply) =
        (stage_runner::<K, false>(Isa::best()), stage_runner::<K, true>(Isa::best()));
    let frame = &work.launch.frame;
    share_among_threads(work, memory, &|stage, slots, block| {
        let (mut values, lanes): (Values<K>, _) =
            ([const { MaybeUninit::uninit() }; BLOCK], block.lanes.clone());
        match stage {
            // SAFETY: the processor has the instructions of its best level.
            Stage::Locate => return unsafe { locate(kernel, frame, slots, lanes, &mut values) },
            // SAFETY: as above.
            Stage::Apply => unsafe { apply(kernel, frame, slots, lanes, &mut values) },
            Stage::Direct(serve) => {
                let stage = Stage::Direct(serve);
                let cursor = Cursor { index: Index([0]), slots, frame, general: true, stage };
                run_lanes(kernel, cursor, lanes, |lane, value| _ = values[lane].write(value));
            }
        }
        // SAFETY: the body has given a value for each of the lanes.
        take(block, unsafe { values[block.lanes.clone()].assume_init_ref() });
    })
}

pub(crate) fn for_each<K: Launchable<1>>(
    work: &ParticleLoop,
    memory: &mut LoopMemory,
    kernel: &K,
    is_marked: fn(&K::Output) -> bool,
) -> Result<()> {
    let report = work.marks_results.then(|| Report::new(work));
    run(work, memory, kernel, |block, values| {
        let Some(report) = &report else { return };
        let marked = block.lanes.clone().zip(values).filter(|(_, value)| is_marked(value));
        marked.for_each(|(lane, _)| report.mark(block.first + lane));
    })
}

/// Adds the values of `kernel` to `state`.
pub(crate) fn reduce<K: Launchable<1, Output = T>, R: Reduce<T, 1>, T: Value>(
    work: &ParticleLoop,
    memory: &mut LoopMemory,
    kernel: &K,
    reducer: &R,
    state: &mut [u64],
) -> Result<()> {
    // Apart by a cache line, since neighbouring parts may be on different threads.
    let (words, fold) = (reducer.words(), sheet_folder::<R, T, 1>(Isa::best()));
    let (pitch, empty, mut states) =
        (words + 8, empty_state(reducer), std::mem::take(&mut memory.states));
    states.resize(pitch * parts(work), 0);
    states.chunks_exact_mut(pitch).for_each(|part| part[..words].copy_from_slice(&empty));
    let shared = Shared(states.as_mut_ptr());
    run(work, memory, kernel, |block, values| {
        let start = Index([(block.first + block.lanes.start) as i64]).widen();
        let sheet = Sheet { start, length: values.len(), rows: 1, step: 1, row_step: 1 };
        // SAFETY: each part has one thread, and the processor has the instructions of its best level.
        unsafe {
            let state = std::slice::from_raw_parts_mut(shared.get().add(block.part * pitch), words);
            fold(reducer, state, values, &sheet);
        }
    })?;
    states.chunks_exact(pitch).for_each(|part| reducer.merge(state, &part[..words]));
    memory.states = states;
    Ok(())
}

fn parts(work: &ParticleLoop) -> usize {
    (work.slots.len() / WORTH_A_PART).clamp(1, MOST_PARTS)
}

/// The slots of some of the parts. Blocks start at multiples of their size.
fn slots_of(work: &ParticleLoop, some: Range<usize>) -> Range<usize> {
    let (first, end) = (work.slots.start / BLOCK, work.slots.end.div_ceil(BLOCK));
    let edge = |part| (first + share(end - first, part, parts(work)).start) * BLOCK;
    edge(some.start).max(work.slots.start)..edge(some.end).min(work.slots.end)
}

fn share_among_threads(work: &ParticleLoop, memory: &mut LoopMemory, body: Body) -> Result<()> {
    let (pool, parts) = (work.launch.device.host_threads(), parts(work));
    let threads = pool.count().min(parts);
    if memory.threads.len() < threads {
        memory.threads.resize_with(threads, ThreadMemory::default);
    }
    let memories: Vec<_> =
        memory.threads[..threads].iter_mut().map(|own| Mutex::new((own, Ok(())))).collect();
    let next_parts = Vec::from_iter(
        (0..threads).map(|thread| AtomicUsize::new(share(parts, thread, threads).start)),
    );
    pool.on_each_if(threads > 1, &|thread, _| {
        let Some(own) = memories.get(thread) else { return };
        let ((memory, outcome), own_parts) = (&mut *lock(own), share(parts, thread, threads));
        let attempt = AssertUnwindSafe(|| {
            let mut worker = Worker::new(work, memory, slots_of(work, own_parts), threads)?;
            // One thread that shares its core would otherwise hold up all the others.
            let runs = if worker.can_help { threads } else { 1 };
            for owner in (thread..thread + runs).map(|owner| owner % threads) {
                let end = share(parts, owner, threads).end;
                let taken = std::iter::repeat_with(|| next_parts[owner].fetch_add(1, Relaxed));
                for part in taken.take_while(|&part| part < end) {
                    worker.run(part, slots_of(work, part..part + 1), body);
                }
            }
            worker.finish();
            Ok(())
        });
        *outcome = catch_unwind(attempt)
            .unwrap_or_else(|payload| Err(work.launch.explain_panic(&*payload)));
    });
    memories.iter().try_for_each(|own| lock(own).1.clone())?;
    drop(memories);
    window::merge(work, &mut memory.threads[..threads]);
    memory.threads.iter_mut().for_each(|own| memory.records.append(&mut own.records));
    Ok(())
}
