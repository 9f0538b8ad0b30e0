//! Moves a field's cells to and from its item, where they lie in the row-major order of the whole
//! grid. The element's type is erased, so that this is compiled once for each dimension.

use crate::error::Result;
use crate::field::Layout;
use crate::io::gather::{Pack, Spread, aligned};
use crate::io::slab::{StoredArray, slabs};
use crate::layout::IndexBox;

/// Writes bytes at an offset in an item's data.
pub(super) type Sink<'a> = &'a mut dyn FnMut(u64, &[u8]) -> Result<()>;

/// Fills bytes from an offset in an item's data.
pub(super) type Source<'a> = &'a dyn Fn(u64, &mut [u8]) -> Result<()>;

/// The reverse of [`Pack`].
pub(super) type Unpack<'a, const D: usize> = &'a mut dyn FnMut(IndexBox<D>, &[u8]) -> Result<()>;

/// Collective, though an error may be this rank's alone.
pub(super) fn write<const D: usize>(
    layout: &Layout<D>,
    element_bytes: usize,
    pack: Pack<D>,
    sink: Sink,
) -> Result<()> {
    let (ranks, shape) = (layout.context().communicator(), layout.domain().shape());
    let spread = Spread { ranks, shape, own: &[layout.owned()], element_bytes, depth: 1 };
    spread.gather(pack, &mut |slab, bytes| {
        let (length, offsets) = StoredArray { offset: 0, shape, element_bytes }.runs(slab);
        bytes.chunks(length).zip(offsets).try_for_each(|(run, offset)| sink(offset, run))
    })
}

/// It does not communicate.
pub(super) fn read<const D: usize>(
    layout: &Layout<D>,
    element_bytes: usize,
    source: Source,
    unpack: Unpack<D>,
) -> Result<()> {
    let stored = StoredArray { offset: 0, shape: layout.domain().shape(), element_bytes };
    let mut words = Vec::new();
    for slab in slabs(layout.owned(), element_bytes, 1) {
        let bytes = aligned(&mut words, slab.len() * element_bytes);
        let (run_bytes, offsets) = stored.runs(slab);
        let mut runs = bytes.chunks_mut(run_bytes).zip(offsets);
        runs.try_for_each(|(run, offset)| source(offset, run))?;
        unpack(slab, bytes)?;
    }
    Ok(())
}
