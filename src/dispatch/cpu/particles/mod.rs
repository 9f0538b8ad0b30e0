//! The loop over particles on the host.
//!
//! Each thread takes a run of slots, a block at a time, and each block goes through stages that
//! vectorise: see [`crate::kernel::staging`]. Only the user's body is compiled for each kernel.

mod call;
mod current;
mod deposit;
mod faces;
mod gather;
mod leavers;
mod locate;
mod service;
mod window;
mod worker;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use self::deposit::replay;
use self::worker::{LoopReport, TakeValues, ThreadMemory, Worker};
use crate::dispatch::capture::port::BLOCK;
use crate::dispatch::capture::reduce::erased::ErasedReducer;
use crate::dispatch::driver::host::threads::Shared;
use crate::dispatch::plan::particles::ParticleLoop;
use crate::dispatch::shape::parts::share;
use crate::dispatch::shape::sheet::{Sheet, Walk};
use crate::error::{Result, lock};
use crate::layout::Index;

/// The most parts of a loop. It does not depend on the threads, so neither does a reduction.
const MOST_PARTS: usize = 512;

/// The particles that make it worth handing a part to another thread.
const WORTH_A_PART: usize = 1024;

/// What loops keep between launches, so that a steady one allocates no arrays.
#[derive(Default)]
pub(crate) struct CpuLoopMemory {
    threads: Vec<ThreadMemory>,
    /// Each part's state of a reduction.
    states: Vec<u64>,
}

/// Runs the loop, and adds the deposits that belong to other ranks to `records`.
pub(crate) fn for_each(
    work: &ParticleLoop,
    memory: &mut CpuLoopMemory,
    records: &mut Vec<u64>,
) -> Result<()> {
    assert_eq!(work.launch.code.value_bytes(), usize::from(work.marks_results));
    let report = work.marks_results.then(|| LoopReport::new(work));
    share_among_threads(work, &mut memory.threads, records, &|block, values| {
        let Some(report) = &report else { return };
        // SAFETY: the kernel has given a byte for each of the lanes.
        let is_marked = |&lane: &usize| unsafe { *values.cast::<u8>().add(lane) != 0 };
        block.lanes.clone().filter(is_marked).for_each(|lane| report.mark(block.first + lane));
    })
}

/// Like [`for_each`], and adds the kernel's values to `state`.
///
/// # Safety
/// The reducer must take values of their type.
pub(crate) unsafe fn reduce(
    work: &ParticleLoop,
    CpuLoopMemory { threads, states }: &mut CpuLoopMemory,
    records: &mut Vec<u64>,
    reducer: &dyn ErasedReducer,
    state: &mut [u64],
) -> Result<()> {
    let empty = reducer.empty_state();
    let words = empty.len();
    // Apart by a cache line, since neighbouring parts may be on different threads.
    let pitch = words + 8;
    states.resize(pitch * parts(work), 0);
    states.chunks_exact_mut(pitch).for_each(|part| part[..words].copy_from_slice(&empty));
    let shared = Shared(states.as_mut_ptr());
    share_among_threads(work, threads, records, &|block, values| {
        let start = Index([(block.first + block.lanes.start) as i64]).widen();
        let sheet = Sheet {
            start,
            length: block.lanes.len(),
            rows: 1,
            step: 1,
            row_step: 1,
            masks_are_clear: false,
            walk: Walk::Rows,
        };
        let values = values.wrapping_byte_add(block.lanes.start * work.launch.code.value_bytes());
        // SAFETY: each part has one thread, and the kernel has given a value for each of the lanes.
        unsafe {
            let state = std::slice::from_raw_parts_mut(shared.get().add(block.part * pitch), words);
            reducer.fold(state, values, &sheet);
        }
    })?;
    states.chunks_exact(pitch).for_each(|part| reducer.merge(state, &part[..words]));
    Ok(())
}

fn parts(work: &ParticleLoop) -> usize {
    (work.slots.len() / WORTH_A_PART).clamp(1, MOST_PARTS)
}

/// The slots of some of the parts. Blocks start at multiples of their size.
fn slots_of(work: &ParticleLoop, some: Range<usize>) -> Range<usize> {
    let first = work.slots.start / BLOCK;
    let end = work.slots.end.div_ceil(BLOCK);
    let edge = |part| (first + share(end - first, part, parts(work)).start) * BLOCK;
    edge(some.start).max(work.slots.start)..edge(some.end).min(work.slots.end)
}

fn share_among_threads(
    work: &ParticleLoop,
    kept: &mut Vec<ThreadMemory>,
    records: &mut Vec<u64>,
    take: TakeValues,
) -> Result<()> {
    let pool = work.launch.device.host_threads();
    let parts = parts(work);
    let threads = pool.count().min(parts);
    if kept.len() < threads {
        kept.resize_with(threads, ThreadMemory::default);
    }
    let memories: Vec<_> =
        kept[..threads].iter_mut().map(|own| Mutex::new((own, Ok(())))).collect();
    let next_parts = Vec::from_iter(
        (0..threads).map(|thread| AtomicUsize::new(share(parts, thread, threads).start)),
    );
    pool.on_each_if(threads > 1, &|thread, _| {
        let Some(own) = memories.get(thread) else { return };
        let (memory, outcome) = &mut *lock(own);
        let own_parts = share(parts, thread, threads);
        let attempt = AssertUnwindSafe(|| {
            let mut worker = Worker::new(work, memory, slots_of(work, own_parts), threads)?;
            // One thread that shares its core would otherwise hold up all the others.
            let runs = if worker.can_help { threads } else { 1 };
            for owner in (thread..thread + runs).map(|owner| owner % threads) {
                let end = share(parts, owner, threads).end;
                let taken = std::iter::repeat_with(|| next_parts[owner].fetch_add(1, Relaxed));
                for part in taken.take_while(|&part| part < end) {
                    worker.run(part, slots_of(work, part..part + 1), take);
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
    window::merge(work, &mut kept[..threads]);
    kept.iter_mut().for_each(|own| records.append(&mut own.scratch.records));
    Ok(())
}
