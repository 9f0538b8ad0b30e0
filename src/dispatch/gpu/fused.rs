//! Temporal blocking: several steps of a stencil in one launch.
//!
//! A group marches a tile along the first axis, and takes each plane through all steps. Tiles overlap
//! by the reach of those steps, and compute that part again. The numbers suit an H100.

use std::sync::Arc;

use super::bind::{Extras, GpuLaunch};
use super::grid::{GroupGrid, MOST_GROUPS, Mapping};
use super::wgsl::{NearReads, TimeTile};
use crate::dispatch::driver::adapter::Limits;
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::plan::fusion::{Beyond, Fusion};
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::frame::Range;
use crate::error::Result;
use crate::kernel::program::Access;
use crate::layout::AXES;

const LAST: usize = AXES - 1;

/// With fewer bytes in a field, the GPU's cache holds it.
const LEAST_BYTES: usize = 32 << 20;

/// So many groups keep all processors busy almost to the end.
const ENOUGH_GROUPS: usize = 3000;

/// A march is at least so many times as long as the planes that it only starts from.
const LEAST_MARCH: usize = 8;

/// The threads across and down a group, and the rows of each, from the fastest on. A kernel that loads
/// other arrays needs more threads to hide those loads, and so skips the first.
const SHAPES_IN_3D: [[usize; 3]; 5] = [[64, 4, 8], [64, 16, 2], [64, 8, 4], [32, 8, 4], [32, 8, 2]];
const SHAPES_IN_2D: [[usize; 3]; 2] = [[256, 1, 1], [64, 1, 1]];

/// The registers of a group, and those that each thread needs besides its cells.
const GROUP_WORDS: usize = 64 << 10;
const SPARE_WORDS: usize = 32;

/// What a thread's cells may take.
const THREAD_WORDS: usize = 208;
/// With more in each thread, a plane leaves too few groups to a processor.
const THREAD_WORDS_IN_2D: usize = 48;

// What one processor does in a cycle, fitted to `benches/steps.rs`.
const MEMORY_BYTES: f64 = 11.5;
const CACHE_BYTES: f64 = 100.0;
const SHARED_BYTES: f64 = 110.0;
const OPERATIONS: f64 = 250.0;

/// A cell of the shell costs so many others, and more at the end of a row.
const IN_THE_SHELL: f64 = 3.0;
const AT_A_ROWS_END: f64 = 16.0;

/// The odd number of steps that is fastest in one launch, if that beats one by one.
pub(crate) fn best_depth(gpu: &Gpu, launch: &Launch, fusion: &Fusion) -> Option<usize> {
    if let Some((depth, _)) = launch.device.caches.forced {
        return best_tile(gpu, launch, fusion, depth | 1).map(|_| depth | 1);
    }
    let cell_bytes = launch.arrays()[*fusion.stepped.first()?].ty.element.bytes();
    if fusion.cells.len() * cell_bytes < LEAST_BYTES {
        return None;
    }
    let cost = |depth| Some((best_tile(gpu, launch, fusion, depth)?.0, depth));
    let depths = if launch.dimensions == 2 { &[3, 5, 7][..] } else { &[3] };
    let costs = depths.iter().copied().filter_map(cost);
    let (cost, depth) = costs.min_by(|a, b| a.0.total_cmp(&b.0))?;
    (cost < 1.0).then_some(depth)
}

/// Also gives a model of its time for a step, over that of a single one.
fn best_tile(gpu: &Gpu, launch: &Launch, fusion: &Fusion, depth: usize) -> Option<(f64, TimeTile)> {
    let Limits { rounds_as_written, group_bytes, largest_group, .. } = *gpu.limits();
    let is_test = gpu.info.adapter.is_software && launch.device.caches.forced.is_some();
    let is_output = |&array: &usize| launch.arrays()[array].ty.access == Access::Own;
    let output = (0..launch.arrays().len()).find(is_output)?;
    let is_folded_once = |axis: usize| {
        let length = fusion.cells.shape()[axis];
        let overhang = depth * fusion.reach[axis] as usize;
        length < MOST_GROUPS && (fusion.beyond[axis] == Beyond::Unknown || overhang <= length)
    };
    let suits = (rounds_as_written || is_test)
        && launch.overwrites(output)?
        && !fusion.core(depth).is_empty()
        && (0..AXES).all(is_folded_once);
    let loads_others = launch.arrays().len() > fusion.stepped.len() + 1;
    let (shapes, thread_words) = match launch.dimensions {
        2 if suits => (&SHAPES_IN_2D[..], THREAD_WORDS_IN_2D),
        3 if suits => (&SHAPES_IN_3D[usize::from(loads_others)..], THREAD_WORDS),
        _ => return None,
    };
    let reads = NearReads::of(launch, fusion)?;
    let mut tiles = shapes.iter().map(|&shape| TimeTile::new(reads.clone(), fusion, depth, shape));
    let tile = tiles.find(|tile| {
        tile.kept().iter().all(|&cells| cells > 0)
            && tile.shared_bytes() <= group_bytes
            && tile.threads() <= largest_group
            && tile.register_words() <= thread_words.min(GROUP_WORDS / tile.threads() - SPARE_WORDS)
    })?;
    Some((cost(launch, fusion, &tile), tile))
}

fn cost(launch: &Launch, fusion: &Fusion, tile: &TimeTile) -> f64 {
    let (depth, core) = (tile.depth, fusion.core(tile.depth));
    let [across, down] = tiles_over(fusion, tile);
    let computed = across * down * tile.cells() * core.shape()[AXES - launch.dimensions];
    let repeats = computed as f64 / core.len() as f64;

    let (mut stepped, mut others, mut walked) = (0.0, 0.0, 0.0);
    for (number, array) in launch.arrays().iter().enumerate() {
        let bytes = array.ty.element.bytes() as f64;
        let loaded = bytes * launch.reads(number).map_or(0, <[_]>::len) as f64 / CACHE_BYTES;
        *(if fusion.stepped.contains(&number) { &mut stepped } else { &mut others }) += loaded;
        walked += if array.field.is_some() { bytes / MEMORY_BYTES } else { 0.0 };
    }
    let operations = launch.typed.as_ref().map_or(0, |typed| typed.cost) as f64 / OPERATIONS;
    let single = walked.max(stepped + others).max(operations);
    let on_chip = (tile.shared_traffic() / SHARED_BYTES).max(operations) + others;
    let fused = walked / depth as f64 + repeats * on_chip;

    let in_shell = |axis: usize| {
        let lost = 1.0 - core.shape()[axis] as f64 / fusion.cells.shape()[axis] as f64;
        lost * if axis == LAST { AT_A_ROWS_END } else { IN_THE_SHELL }
    };
    fused / single + (0..AXES).map(in_shell).sum::<f64>()
}

/// How many cover a plane of the core, along its rows and across them.
fn tiles_over(fusion: &Fusion, tile: &TimeTile) -> [usize; 2] {
    let [.., rows, length] = fusion.core(tile.depth).shape();
    let [kept_length, kept_rows] = tile.kept();
    [length.div_ceil(kept_length), if tile.has_rows() { rows.div_ceil(kept_rows) } else { 1 }]
}

/// Writes the core of the last of so many steps to the launch's output, unless no tile suits it.
/// It tells which.
pub(crate) fn run(gpu: &Arc<Gpu>, launch: &Launch, fusion: &Fusion, depth: usize) -> Result<bool> {
    let Some((_, tile)) = best_tile(gpu, launch, fusion, depth) else { return Ok(false) };
    let range = Range::from(fusion.cells);
    let mut placed = GpuLaunch::new(gpu, launch, &range, Some(Mapping::Boxes))?;
    placed.settings = tile.settings();
    placed.near_reads = Some(tile.reads.clone());
    let pipeline = placed.pipeline("steps", &[], |shader| {
        tile.write(shader);
        Ok(())
    })?;

    let (core, first) = (fusion.core(depth), AXES - launch.dimensions);
    let [across, down] = tiles_over(fusion, &tile);
    let least = match launch.device.caches.forced {
        Some(_) => depth,
        None => LEAST_MARCH * 2 * depth * fusion.reach[first].max(1) as usize,
    };
    let planes = core.shape()[first];
    let marches = ENOUGH_GROUPS.div_ceil(across * down).min(planes / least).max(1);
    let march = planes.div_ceil(marches);
    let groups = across * down * planes.div_ceil(march);
    let words = [across, down, march, groups].map(|word| word as u64);
    let grid = GroupGrid::within(&range, fusion.cells);
    placed.dispatch(&pipeline, &grid, groups, &Extras::of(&[], &words))?;
    placed.finish().map(|()| true)
}
