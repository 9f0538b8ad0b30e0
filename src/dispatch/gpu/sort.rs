//! A radix sort on a GPU, from the lowest digit up, in which no group waits for another.
//!
//! Keys are cut into tiles, and tiles are gathered into chunks. Each pass counts the digits, scans
//! the counts, and scatters. Its table has a column for each digit, and these rows:
//!
//! | Row | After the scans |
//! |---|---|
//! | one for each tile | the keys of that digit in the earlier tiles of its chunk |
//! | one for each chunk | the keys of that digit in the earlier chunks |
//! | the last | the keys of lower digits |

use std::sync::Arc;

use super::pipeline::{Pipeline, Variant, pipeline_for};
use super::wgsl::{Shader, SortTile};
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::memory::gpu::queue::GpuWorkspace;
use crate::dispatch::plan::sort::{DIGITS, digit_shifts, ordering_flips};
use crate::error::{Result, bail, lock};
use crate::kernel::scalar::ScalarType;

/// Enough to fill a large GPU, and few enough for one group to scan.
const MOST_CHUNKS: usize = 1024;

/// Shaders count keys in 32 bits, and past the end of the last tile.
const MOST_KEYS: usize = 1 << 31;

/// An array of up to so many bytes is worth a spare, if that saves a pass.
const LARGEST_SPARE: usize = 16 << 20;

/// Records the sort of `length` keys, of which there is at least one, by their lowest `bits`. The arrays
/// may trade places with their `spares`.
pub(crate) fn sort(
    gpu: &Arc<Gpu>,
    (keys, key, bits): (&mut Buffer, ScalarType, u32),
    (values, value_bytes): (&mut Buffer, usize),
    length: usize,
    spares: &mut [Option<Buffer>; 2],
) -> Result<()> {
    if length > MOST_KEYS {
        bail!(
            Unsupported,
            "a sort was given {length} keys, but a GPU sorts at most {MOST_KEYS}; sort them in parts"
        );
    }
    let key_bytes = key.bits() as usize / 8;
    let subgroup = gpu.info.adapter.has_subgroups.then_some(gpu.limits().narrowest_subgroup);
    let mut tile = SortTile::new(key_bytes, value_bytes, subgroup);
    let tiles = length.div_ceil(tile.keys());
    let chunk_tiles = tiles.div_ceil(MOST_CHUNKS);
    let chunks = tiles.div_ceil(chunk_tiles);
    // The scan of the last row leaves its total in one more cell.
    let table_bytes = 4 * ((tiles + chunks + 1) * DIGITS + 1);
    tile.is_table_paged = table_bytes as u64 > gpu.limits().binding_bytes;

    let pipeline = |purpose, write: fn(SortTile, &mut Shader) -> Result<()>| {
        let settings = vec![key_bytes, value_bytes, tile.is_table_paged.into()];
        let variant = Variant { purpose, settings, ..Variant::default() };
        pipeline_for(gpu, "sort", None, variant, |shader| write(tile, shader))
    };
    let count = pipeline("count of digits", SortTile::write_count)?;
    let scan = pipeline("scan of digits", SortTile::write_scan)?;
    let scatter = pipeline("scatter by digit", SortTile::write_scatter)?;

    let mut from = [&*keys, &*values].map(|array| array.on_gpu().memory.clone());
    let takes_one_pass =
        1u128 << bits <= DIGITS as u128 && keys.bytes().max(values.bytes()) <= LARGEST_SPARE;
    for (array, spare) in
        [&mut *keys, &mut *values].into_iter().zip(spares).filter(|_| takes_one_pass)
    {
        let kept = spare.take().filter(|spare| spare.bytes() == array.bytes());
        let other = kept.map_or_else(|| Buffer::zeroed(&array.device, array.bytes()), Ok)?;
        *spare = Some(std::mem::replace(array, other));
    }

    // Otherwise the other arrays are workspaces, which these two locks keep from other threads.
    let _turn = lock(&gpu.workspace_turn);
    let mut queue = lock(&gpu.queue);
    let table = queue.workspace(GpuWorkspace::Counts, table_bytes)?;
    let mut to = match takes_one_pass {
        true => [keys, values].map(|array| array.on_gpu().memory.clone()),
        false => [
            queue.workspace(GpuWorkspace::Partials, length * key_bytes)?,
            queue.workspace(GpuWorkspace::Staging, length * value_bytes)?,
        ],
    };
    let mut dispatch = |pipeline: &Pipeline, arrays: &[_], words: &[usize], groups, cells| {
        let buffers = [std::slice::from_ref(&table), arrays].concat();
        let words: Vec<_> = words.iter().map(|&word| word as u64).collect();
        pipeline.launch(&mut queue, &buffers, &words, groups, cells)
    };
    // With workspaces the number of passes is even, so the last one writes the caller's own buffers.
    let bits = if takes_one_pass { 1 } else { bits.next_multiple_of(16) };
    for shift in digit_shifts(key).filter(|&shift| shift < bits) {
        let [if_clear, if_set] =
            ordering_flips(key).map(|flip| (flip >> (shift / 32 * 32)) as u32 as usize);
        let words = [length, chunk_tiles, tiles, chunks, shift as usize, if_clear, if_set];
        dispatch(&count, &from[..1], &words, chunks, length)?;
        dispatch(&scan, &[], &[tiles * DIGITS, chunks, DIGITS], DIGITS, 0)?;
        dispatch(&scan, &[], &[(tiles + chunks) * DIGITS, DIGITS, 1], 1, 0)?;
        dispatch(&scatter, &[&from[..], &to].concat(), &words, tiles, length)?;
        (from, to) = (to, from);
    }
    Ok(())
}
