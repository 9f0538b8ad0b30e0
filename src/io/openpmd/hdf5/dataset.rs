//! Where the numbers of a dataset lie, and reading a box of them.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::{Arc, Mutex};

use hdf5_pure::{ChunkIndex, FormatError, Layout};

use super::filter::Filter;
use super::guard::damaged;
use super::number::Number;
use super::object::Parser;
use crate::error::{Result, bail, error, lock};
use crate::io::positioned::read_at;
use crate::io::slab::StoredArray;
use crate::io::source::{AXES, padded};
use crate::layout::{Index, IndexBox};

/// Keeps every product of extents and sizes inside a word.
const MOST_NUMBERS: u64 = 1 << 48;
/// In all datasets of a step together.
const MOST_CHUNKS: u64 = 1 << 21;
/// A filtered chunk is unpacked whole.
const MOST_CHUNK_BYTES: u64 = 64 << 20;
/// Enough for a chunk of every record of a species, so that batches do not unpack one again.
const MOST_CACHED: (usize, usize) = (16, 256 << 20);

#[derive(Debug)]
pub(crate) struct Dataset {
    pub(crate) shape: Vec<u64>,
    /// Why it cannot be read matters only to those who try.
    stored: Result<Stored>,
}

/// Any layout, as chunks: a contiguous or compact dataset has one.
#[derive(Debug)]
struct Stored {
    number: Number,
    chunk_shape: [usize; AXES],
    /// How many there are along each axis.
    grid: [usize; AXES],
    /// In row-major order.
    chunks: Vec<Chunk>,
    filters: Vec<Filter>,
}

#[derive(Clone, Debug)]
enum Chunk {
    InFile { address: u64, bytes: u64, skipped_filters: u32 },
    InHeader(Arc<Vec<u8>>),
}

impl Dataset {
    pub(super) fn locate(parser: &mut Parser, dataset: &hdf5_pure::Dataset) -> Result<Self> {
        let shape = dataset.shape().map_err(damaged)?;
        Self::check_shape(&shape)?;
        Ok(Self { stored: Stored::locate(parser, dataset, &shape), shape })
    }

    pub(crate) fn check_shape(shape: &[u64]) -> Result<()> {
        let count = shape.iter().try_fold(1u64, |count, &extent| count.checked_mul(extent.max(1)));
        if count.is_none_or(|count| count > MOST_NUMBERS || usize::try_from(count).is_err()) {
            let shape = format!("{shape:?}");
            return Err(damaged(format_args!("the shape {shape:.100} has over 2^48 numbers")));
        }
        Ok(())
    }

    /// The parts of `cells` that lie in one chunk each.
    pub(crate) fn parts(&self, cells: IndexBox<AXES>) -> Result<Vec<IndexBox<AXES>>> {
        let stored = self.stored.as_ref().map_err(Clone::clone)?;
        Ok(stored.chunks_under(cells).map(|(_, whole)| whole.intersect(&cells)).collect())
    }

    /// The bytes of `cells`, which are inside its shape, in row-major order.
    pub(crate) fn read(
        &self,
        storage: &Storage,
        cells: IndexBox<AXES>,
    ) -> Result<(Number, Vec<u8>)> {
        let stored = self.stored.as_ref().map_err(Clone::clone)?;
        let element_bytes = stored.number.bytes;
        let (mut bytes, mut part_bytes) = (vec![0; cells.len() * element_bytes], Vec::new());
        for (chunk, whole) in stored.chunks_under(cells) {
            let part = whole.intersect(&cells);
            if part == cells {
                stored.read(storage, chunk, part.shift(-whole.begin()), &mut bytes)?;
                break;
            }
            part_bytes.resize(part.len() * element_bytes, 0);
            stored.read(storage, chunk, part.shift(-whole.begin()), &mut part_bytes)?;
            let array = StoredArray { offset: 0, shape: cells.shape(), element_bytes };
            let (length, starts) = array.runs(part.shift(-cells.begin()));
            for (run, start) in part_bytes.chunks(length).zip(starts) {
                bytes[start as usize..][..length].copy_from_slice(run);
            }
        }
        Ok((stored.number, bytes))
    }
}

impl Stored {
    fn locate(parser: &mut Parser, dataset: &hdf5_pure::Dataset, shape: &[u64]) -> Result<Self> {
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

    /// The chunks that hold some of `cells`, each with all of its own.
    fn chunks_under(
        &self,
        cells: IndexBox<AXES>,
    ) -> impl Iterator<Item = (&Chunk, IndexBox<AXES>)> {
        let step = self.chunk_shape.map(|extent| extent as i64);
        let first = Index::from_fn(|axis| cells.begin()[axis] / step[axis]);
        let end = Index::from_fn(|axis| (cells.end()[axis] + step[axis] - 1) / step[axis]);
        IndexBox::<AXES>::between(first, if cells.is_empty() { first } else { end }).iter().map(
            move |at| {
                let place =
                    (0..AXES).fold(0, |place, axis| place * self.grid[axis] + at[axis] as usize);
                let begin = Index::from_fn(|axis| at[axis] * step[axis]);
                (&self.chunks[place], IndexBox::between(begin, begin + step))
            },
        )
    }

    /// `cells` are counted from the chunk's corner.
    fn read(
        &self,
        storage: &Storage,
        chunk: &Chunk,
        cells: IndexBox<AXES>,
        to: &mut [u8],
    ) -> Result<()> {
        let array =
            StoredArray { offset: 0, shape: self.chunk_shape, element_bytes: self.number.bytes };
        let whole = match *chunk {
            Chunk::InFile { address, .. } if self.filters.is_empty() => {
                return StoredArray { offset: address, ..array }.read(&storage.file, cells, to);
            }
            Chunk::InFile { address, bytes, skipped_filters } => {
                // By identity, since two datasets of a damaged file may claim one address.
                let key = std::ptr::from_ref(chunk).addr();
                storage
                    .cached(key, || self.unpack(&storage.file, address, bytes, skipped_filters))?
            }
            Chunk::InHeader(ref bytes) => bytes.clone(),
        };
        let (length, starts) = array.runs(cells);
        for (run, start) in to.chunks_mut(length).zip(starts) {
            run.copy_from_slice(&whole[start as usize..][..length]);
        }
        Ok(())
    }

    fn unpack(
        &self,
        file: &File,
        address: u64,
        bytes: u64,
        skipped_filters: u32,
    ) -> Result<Vec<u8>> {
        let chunk_bytes = self.chunk_shape.iter().product::<usize>() * self.number.bytes;
        let mut bytes = vec![0; bytes as usize];
        read_at(file, address, &mut bytes)?;
        for (n, filter) in self.filters.iter().enumerate().rev() {
            if skipped_filters & 1 << n == 0 {
                bytes = filter.undo(bytes, chunk_bytes, self.number.bytes)?;
            }
        }
        if bytes.len() != chunk_bytes {
            return Err(damaged(format_args!(
                "a chunk has {} of {chunk_bytes} bytes",
                bytes.len()
            )));
        }
        Ok(bytes)
    }
}

/// Tells the two sound layouts that the parser cannot follow from damage.
fn layout_of(dataset: &hdf5_pure::Dataset) -> Result<Layout> {
    let what = match dataset.layout() {
        Err(hdf5_pure::Error::Format(FormatError::InvalidLayoutVersion(5))) => "HDF5 2.0's layout",
        Ok(Layout::Chunked { index: ChunkIndex::BTreeV2, .. }) => "a version 2 B-tree",
        layout => return layout.map_err(damaged),
    };
    bail!(
        InvalidInput,
        "its chunks are in {what}, which is not read; write it in HDF5's default format"
    )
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
    parser.chunks += count as u64;
    if parser.chunks > MOST_CHUNKS {
        bail!(
            InvalidInput,
            "its step has over {MOST_CHUNKS} chunks; make them larger with `h5repack`"
        );
    }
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
            chunks[place] =
                Some(Chunk::InFile { address, bytes, skipped_filters: chunk.filter_mask });
        }
    }
    chunks.into_iter().collect::<Option<_>>().ok_or_else(unwritten)
}

/// An open file, and the chunks that were last unpacked.
pub(crate) struct Storage {
    file: File,
    cache: Mutex<VecDeque<(usize, Arc<Vec<u8>>)>>,
}

impl Storage {
    pub(crate) fn new(file: File) -> Self {
        Self { file, cache: Mutex::default() }
    }

    fn cached(&self, key: usize, unpack: impl FnOnce() -> Result<Vec<u8>>) -> Result<Arc<Vec<u8>>> {
        let mut cache = lock(&self.cache);
        let known = cache.iter().position(|(own, _)| *own == key).and_then(|at| cache.remove(at));
        let bytes = known.map_or_else(|| unpack().map(Arc::new), |(_, bytes)| Ok(bytes))?;
        cache.push_back((key, bytes.clone()));
        let (most_chunks, most_bytes) = MOST_CACHED;
        while cache.len() > most_chunks
            || cache.iter().map(|(_, b)| b.len()).sum::<usize>() > most_bytes
        {
            cache.pop_front();
        }
        Ok(bytes)
    }
}
