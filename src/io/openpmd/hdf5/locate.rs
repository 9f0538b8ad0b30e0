//! Finding where the numbers of a dataset lie, and checking that they can be there.

use std::sync::Arc;

use hdf5_pure::{FormatError, Layout};

use super::dataset::{Chunk, Dataset, Stored};
use super::filter::Filter;
use super::guard::damaged;
use super::number::Number;
use super::object::Parser;
use crate::error::{Result, bail, error};
use crate::io::source::{AXES, padded};

/// In all datasets of a step together.
const MOST_CHUNKS: u64 = 1 << 21;
/// A filtered chunk is unpacked whole.
const MOST_CHUNK_BYTES: u64 = 64 << 20;

impl Stored {
    pub(super) fn locate(
        parser: &mut Parser,
        dataset: &hdf5_pure::Dataset,
        shape: &[u64],
    ) -> Result<Self> {
        let number = Number::of(&dataset.datatype().map_err(damaged)?)?;
        let layout = layout_of(dataset)?;
        let (chunk_shape, filters) = match &layout {
            Layout::Chunked { chunk_shape, .. } => {
                (chunk_shape.clone(), Filter::pipeline(dataset)?)
            }
            _ => (Vec::from_iter(shape.iter().map(|&extent| extent.max(1))), Vec::new()),
        };
        if shape.len() > AXES || chunk_shape.len() != shape.len() || chunk_shape.contains(&0) {
            return Err(damaged(format_args!("chunks of {chunk_shape:?} in a shape of {shape:?}")));
        }
        Dataset::check_shape(&chunk_shape)?;
        let (shape, chunk_shape) = (padded(shape, 1), padded(&chunk_shape, 1));
        let grid = [0, 1, 2].map(|axis| shape[axis].div_ceil(chunk_shape[axis]) as usize);
        let chunk_bytes = chunk_shape.iter().product::<u64>() * number.bytes as u64;
        if !filters.is_empty() && chunk_bytes > MOST_CHUNK_BYTES {
            bail!(
                InvalidInput,
                "its filtered chunks have {chunk_bytes} bytes, and the most is {MOST_CHUNK_BYTES}; \
                 make them smaller with `h5repack`"
            );
        }
        let chunks = match layout {
            _ if grid.contains(&0) => Vec::new(),
            Layout::Chunked { .. } => list_chunks(parser, dataset, chunk_shape, grid)?,
            Layout::Contiguous { address: Some(address), size } => {
                vec![Chunk::InFile { address, bytes: size, skipped_filters: 0 }]
            }
            Layout::Compact { size } if size == chunk_bytes => {
                vec![Chunk::InHeader(Arc::new(dataset.read_raw().map_err(damaged)?))]
            }
            _ => bail!(
                InvalidInput,
                "its numbers were never written, or are kept in other files; save them in this one"
            ),
        };
        // Deflate makes what it cannot compress only a little longer.
        let sizes =
            if filters.is_empty() { chunk_bytes..=chunk_bytes } else { 1..=2 * chunk_bytes + 64 };
        let is_sound = |chunk: &Chunk| match *chunk {
            Chunk::InFile { address, bytes, .. } => {
                sizes.contains(&bytes) && bytes <= parser.file_bytes.saturating_sub(address)
            }
            Chunk::InHeader(ref bytes) => bytes.len() as u64 == chunk_bytes,
        };
        if !chunks.iter().all(is_sound) {
            return Err(damaged("its numbers do not fit its shape, or lie beyond the file's end"));
        }
        let chunk_shape = chunk_shape.map(|extent| extent as usize);
        Ok(Self { number, chunk_shape, grid, chunks, filters })
    }
}

/// Tells the sound layout that the parser cannot follow from damage.
fn layout_of(dataset: &hdf5_pure::Dataset) -> Result<Layout> {
    match dataset.layout() {
        Err(hdf5_pure::Error::Format(FormatError::InvalidLayoutVersion(5))) => bail!(
            InvalidInput,
            "its chunks are in HDF5 2.0's layout, which is not read; write it in HDF5's default \
             format"
        ),
        layout => layout.map_err(damaged),
    }
}

fn list_chunks(
    parser: &mut Parser,
    dataset: &hdf5_pure::Dataset,
    chunk_shape: [u64; AXES],
    grid: [usize; AXES],
) -> Result<Vec<Chunk>> {
    let count = grid.iter().product::<usize>();
    let unwritten =
        || error!(InvalidInput, "some of its {count} chunks were never written; write all");
    if count as u64 > parser.file_bytes {
        return Err(unwritten());
    }
    if parser.chunks + count as u64 > MOST_CHUNKS {
        bail!(
            InvalidInput,
            "its step has over {MOST_CHUNKS} chunks; make them larger with `h5repack`"
        );
    }
    parser.chunks += count as u64;
    let mut chunks = vec![None; count];
    for chunk in dataset.chunks().map_err(damaged)? {
        let corner = padded(&chunk.offset, 0);
        // A dataset that has shrunk may keep chunks outside its shape.
        let place = (0..AXES).try_fold(0, |place, axis| {
            let at = corner[axis] / chunk_shape[axis];
            (at < grid[axis] as u64).then(|| place * grid[axis] + at as usize)
        });
        if let Some(place) = place {
            let (address, bytes) = (chunk.address, chunk.storage_size);
            let skipped_filters = match chunk.filters().bypasses_pipeline() {
                true => u32::MAX,
                false => chunk.filter_mask().raw_bits(),
            };
            chunks[place] = Some(Chunk::InFile { address, bytes, skipped_filters });
        }
    }
    chunks.into_iter().collect::<Option<_>>().ok_or_else(unwritten)
}
