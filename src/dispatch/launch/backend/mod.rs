//! The one place that hands work to a back end.

pub(crate) mod copy;
pub(crate) mod lines;
pub(crate) mod particles;
pub(crate) mod reduction;

use std::sync::Arc;

use crate::dispatch::capture::reduce::combiner::Combine;
use crate::dispatch::cpu;
pub(crate) use crate::dispatch::cpu::time::tiling::{TimeTiling, Workload};
use crate::dispatch::cpu::whole_cells::{for_sweep, with_whole_cells};
use crate::dispatch::gpu;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::device::Device;
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::plan::fusion::Fusion;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::order::Pass;
use crate::dispatch::plan::rows::RowCopy;
use crate::dispatch::plan::scan::Scan;
use crate::dispatch::shape::frame::Range;
use crate::error::Result;
use crate::kernel::scalar::Scalar;
use crate::kernel::value::{Element, from_words};
use crate::layout::Cells;

#[derive(Clone, Copy)]
enum Backend<'a> {
    Cpu,
    Gpu(&'a Arc<Gpu>),
}

impl<'a> Backend<'a> {
    fn of(device: &'a Device) -> Self {
        device.gpu_handle().map_or(Self::Cpu, Self::Gpu)
    }
}

/// Runs a kernel that gives no value over a part of the launch's admitted range.
pub(crate) fn for_each(launch: &Launch, range: &Range) -> Result<()> {
    if range.len() == 0 {
        return Ok(());
    }
    launch.report_cells(range.len());
    launch.issue(&mut || match Backend::of(&launch.device) {
        Backend::Cpu => for_sweep(launch, range, &mut |launch| cpu::range::for_each(launch, range)),
        Backend::Gpu(device) => gpu::range::for_each(device, launch, range),
    })
}

/// Runs one of the passes that an order has given for the launch, over `cells` of its admitted range.
pub(crate) fn run_pass(launch: &Launch, cells: Cells, pass: Pass) -> Result<()> {
    let run = &mut |launch: &Launch, part: &Range| {
        let cells = part.hull();
        if cells.is_empty() {
            return Ok(());
        }
        launch.report_cells(cells.len());
        launch.issue(&mut || match Backend::of(&launch.device) {
            Backend::Cpu => {
                for_sweep(launch, part, &mut |launch| cpu::in_place::run(launch, cells, pass))
            }
            Backend::Gpu(device) => gpu::in_place::run(device, launch, cells, pass),
        })
    };
    let segments = pass.segments(cells, |axis| launch.edge_cuts(axis));
    segments.into_iter().try_for_each(|segment| launch.in_parts(&segment.into(), run))
}

/// The steps that the launch's device would take in one launch, if any. Their number is odd.
pub(crate) fn fused_depth(launch: &Launch, fusion: &Fusion) -> Option<usize> {
    match Backend::of(&launch.device) {
        Backend::Cpu => None,
        Backend::Gpu(device) => gpu::fused::best_depth(device, launch, fusion),
    }
}

/// Writes the core of the last of so many steps to the launch's output if it can, and tells whether it has.
/// The launch must have no other output and no checks, and its other fields their halos.
pub(crate) fn run_fused(launch: &Launch, fusion: &Fusion, depth: usize) -> Result<bool> {
    let mut has_run = false;
    if let Backend::Gpu(device) = Backend::of(&launch.device) {
        launch.issue(&mut || {
            gpu::fused::run(device, launch, fusion, depth).map(|has| has_run = has)
        })?;
    }
    launch.report_cells(usize::from(has_run) * depth * fusion.core(depth).len());
    Ok(has_run)
}

/// # Safety
/// All rows and slots must be in their buffers, which are on `device`. None that is written may be used
/// by anything else.
pub(crate) unsafe fn copy_rows(device: &Device, work: &RowCopy) -> Result<()> {
    match Backend::of(device) {
        _ if work.count == 0 => {}
        // SAFETY: passed on to the caller.
        Backend::Cpu => unsafe { cpu::rows::copy(device.host_threads(), work) },
        Backend::Gpu(device) => gpu::rows::copy(device, work)?,
    }
    Ok(())
}

/// Writes the prefixes to the launch's last array, and returns the total. A GPU gives the identity
/// instead, and is not waited for, unless it `wants_total`.
///
/// # Safety
/// That array and the kernel's values must be of type `T`.
pub(super) unsafe fn scan<T: Element>(
    launch: &Launch,
    combiner: &impl Combine<T>,
    kind: Scan,
    wants_total: bool,
) -> Result<T> {
    let mut total = combiner.identity();
    if launch.frame.range.len() > 0 {
        launch.issue(&mut || {
            total = match Backend::of(&launch.device) {
                Backend::Cpu => {
                    return with_whole_cells(launch, None, &mut |launch| {
                        // SAFETY: passed on to the caller.
                        unsafe { cpu::scan::scan(launch, combiner, kind) }.map(|all| total = all)
                    });
                }
                Backend::Gpu(device) => {
                    gpu::scan::scan(device, launch, &combiner.described(), kind, wants_total)?
                        .map_or(total, |words| from_words(&words))
                }
            };
            Ok(())
        })?;
    }
    Ok(total)
}

/// The values to keep, and their number.
///
/// # Safety
/// The kernel must give values of type `(bool, T)`.
pub(super) unsafe fn compact<T: Element>(launch: &Launch) -> Result<(Buffer, usize)> {
    let mut kept = None;
    if launch.frame.range.len() > 0 {
        launch.issue(&mut || {
            kept = Some(match Backend::of(&launch.device) {
                Backend::Cpu => {
                    return for_sweep(launch, &launch.frame.range, &mut |launch| {
                        // SAFETY: passed on to the caller.
                        unsafe { cpu::scan::compact::<T>(launch) }.map(|all| kept = Some(all))
                    });
                }
                Backend::Gpu(device) => gpu::scan::compact(device, launch, size_of::<T>())?,
            });
            Ok(())
        })?;
    }
    kept.map_or_else(|| Ok((Buffer::zeroed(&launch.device, 0)?, 0)), Ok)
}

/// Sorts the first `length` keys and values of two buffers on one device. The keys differ only in
/// their lowest `bits`. Spare memory is kept in `spares`.
pub(super) fn sort<K: Scalar, V: Element>(
    keys: &mut Buffer,
    values: &mut Buffer,
    length: usize,
    bits: u32,
    spares: &mut [Option<Buffer>; 2],
) -> Result<()> {
    match Backend::of(&keys.device) {
        _ if length < 2 => Ok(()),
        Backend::Cpu => cpu::sort::sort::<K, V>(keys, values, length, spares),
        Backend::Gpu(device) => gpu::sort::sort(
            &device.clone(),
            (keys, K::SCALAR_TYPE, bits),
            (values, size_of::<V>()),
            length,
            spares,
        ),
    }
}
