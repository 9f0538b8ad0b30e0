//! Undoing what was done to a chunk before it was stored.

use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;

use super::guard::damaged;
use crate::error::{Result, bail};

const CHECKSUM_BYTES: usize = 4;
/// Each can come once.
const MOST_FILTERS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(super) enum Filter {
    Deflate,
    Shuffle,
    Fletcher32,
}

impl Filter {
    /// The filters of a dataset, in the order in which they were applied.
    pub(super) fn pipeline(dataset: &hdf5_pure::Dataset) -> Result<Vec<Self>> {
        let ids = dataset.filters().map_err(damaged)?;
        if ids.len() > MOST_FILTERS {
            bail!(
                InvalidInput,
                "it has {} filters; save it with at most {MOST_FILTERS}",
                ids.len()
            );
        }
        let filters = ids.into_iter().map(|id| match id.get() {
            1 => Ok(Self::Deflate),
            2 => Ok(Self::Shuffle),
            3 => Ok(Self::Fletcher32),
            id => bail!(
                InvalidInput,
                "it uses HDF5's filter {id}, and only deflate, shuffle and Fletcher-32 are read; \
                 convert it with `h5repack -f GZIP=1`"
            ),
        });
        filters.collect()
    }

    /// A whole chunk has `chunk_bytes`, in numbers of `width` bytes.
    pub(super) fn undo(
        self,
        mut bytes: Vec<u8>,
        chunk_bytes: usize,
        width: usize,
    ) -> Result<Vec<u8>> {
        match self {
            Self::Deflate => {
                decompress_to_vec_zlib_with_limit(&bytes, chunk_bytes + CHECKSUM_BYTES)
                    .map_err(|cause| damaged(format_args!("a chunk does not inflate: {cause}")))
            }
            Self::Shuffle => {
                // What is left over after the last whole number stays where it is.
                let (count, mut numbers) = (bytes.len() / width, bytes.clone());
                for (n, number) in numbers.chunks_exact_mut(width).enumerate() {
                    (0..width).for_each(|byte| number[byte] = bytes[byte * count + n]);
                }
                Ok(numbers)
            }
            Self::Fletcher32 => {
                let stored = bytes.split_off(bytes.len().saturating_sub(CHECKSUM_BYTES));
                if stored != fletcher32(&bytes).to_le_bytes() {
                    return Err(damaged("a chunk does not match its checksum"));
                }
                Ok(bytes)
            }
        }
    }
}

/// Over big-endian pairs of bytes, in ones' complement: a sum that has left 0 never returns to it.
fn fletcher32(bytes: &[u8]) -> u32 {
    let add = |a: u32, b: u32| ((a + b) & 0xffff) + ((a + b) >> 16);
    let (low, high) = bytes.chunks(2).fold((0, 0), |(low, high), pair| {
        let word = u16::from_be_bytes([pair[0], pair.get(1).copied().unwrap_or(0)]);
        let low = add(low, word.into());
        (low, add(high, low))
    });
    high << 16 | low
}
