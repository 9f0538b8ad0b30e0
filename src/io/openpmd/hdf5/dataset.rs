//! Reading a box of a dataset's numbers.

use std::fs::File;
use std::sync::Arc;

use hdf5_pure::Layout;

use super::filter::Filter;
use super::guard::damaged;
use super::number::Number;
use super::object::Parser;
use super::storage::Storage;
use crate::error::Result;
use crate::io::positioned::read_at;
use crate::io::slab::StoredArray;
use crate::io::source::AXES;
use crate::layout::{Index, IndexBox};

/// Keeps every product of extents and sizes inside a word.
const MOST_NUMBERS: u64 = 1 << 48;

#[derive(Debug)]
pub(crate) struct Dataset {
    pub(crate) shape: Vec<u64>,
    /// Why it cannot be read matters only to those who try.
    stored: Result<Stored>,
}

/// Any layout, as chunks: a contiguous or compact dataset has one.
#[derive(Debug)]
pub(super) struct Stored {
    pub(super) number: Number,
    pub(super) chunk_shape: [usize; AXES],
    /// How many there are along each axis.
    pub(super) grid: [usize; AXES],
    /// In row-major order.
    pub(super) chunks: Vec<Chunk>,
    pub(super) filters: Vec<Filter>,
}

#[derive(Clone, Debug)]
pub(super) enum Chunk {
    InFile { address: u64, bytes: u64, skipped_filters: u32 },
    InHeader(Arc<Vec<u8>>),
}

impl Dataset {
    pub(super) fn locate(parser: &mut Parser, dataset: &hdf5_pure::Dataset) -> Result<Self> {
        let mut shape = dataset.shape().map_err(damaged)?;
        // A null dataspace, as of an empty species, has neither axes nor a scalar's bytes.
        let has_no_bytes = |layout| {
            matches!(layout, Layout::Contiguous { size: 0, .. } | Layout::Compact { size: 0 })
        };
        if shape.is_empty() && dataset.layout().is_ok_and(has_no_bytes) {
            shape.push(0);
        }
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
        Ok(stored.chunks_under(cells).map(|(_, whole)| whole.intersection(&cells)).collect())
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
            let part = whole.intersection(&cells);
            if part == cells {
                stored.read(storage, chunk, part.shifted(-whole.begin()), &mut bytes)?;
                break;
            }
            part_bytes.resize(part.len() * element_bytes, 0);
            stored.read(storage, chunk, part.shifted(-whole.begin()), &mut part_bytes)?;
            let array = StoredArray { offset: 0, shape: cells.shape(), element_bytes };
            let (length, starts) = array.runs(part.shifted(-cells.begin()));
            for (run, start) in part_bytes.chunks(length).zip(starts) {
                bytes[start as usize..][..length].copy_from_slice(run);
            }
        }
        Ok((stored.number, bytes))
    }
}

impl Stored {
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
