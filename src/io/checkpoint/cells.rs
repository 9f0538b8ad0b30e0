//! Moves a field's cells to and from its item, where they lie in the row-major order of the whole
//! grid. The element's type is erased, so that this is compiled once for each dimension.

use crate::comm::Communicator;
use crate::error::Result;
use crate::field::Layout;
use crate::io::slab::{StoredArray, slabs};
use crate::layout::IndexBox;

/// Writes bytes at an offset in an item's data.
pub(super) type Sink<'a> = &'a mut dyn FnMut(u64, &[u8]) -> Result<()>;

/// Fills bytes from an offset in an item's data.
pub(super) type Source<'a> = &'a dyn Fn(u64, &mut [u8]) -> Result<()>;

/// Copies a box of owned cells to bytes that are aligned for any element.
pub(super) type Pack<'a, const D: usize> = &'a dyn Fn(IndexBox<D>, &mut [u8]) -> Result<()>;

/// The reverse of [`Pack`].
pub(super) type Unpack<'a, const D: usize> = &'a mut dyn FnMut(IndexBox<D>, &[u8]) -> Result<()>;

/// Ranks whose cells interleave in shorter runs than this gather them first, since small writes to
/// one file are several times slower, and on a cluster contend for the same blocks.
const SHORT_RUN_BYTES: usize = 128 << 10;

/// Collective, though an error may be this rank's alone.
///
/// All ranks go through the slabs of the whole grid in one order, so none can wait in a circle.
pub(super) fn write<const D: usize>(
    layout: &Layout<D>,
    element_bytes: usize,
    pack: Pack<D>,
    sink: Sink,
) -> Result<()> {
    let stored = StoredArray { offset: 0, shape: layout.domain().shape(), element_bytes };
    let mut writer = Writer { stored, pack, sink, outcome: Ok(()), held: None, words: Vec::new() };
    let ranks = layout.context().communicator();
    for (number, slab) in slabs(layout.domain(), element_bytes, 1).enumerate() {
        let own = slab.intersection(&layout.owned());
        if own.is_empty() {
            continue;
        }
        let parts = layout.partition().overlaps(&slab);
        if parts.iter().all(|&(_, part)| stored.runs(part).0 >= SHORT_RUN_BYTES) || own == slab {
            writer.write_own(own);
            continue;
        }
        // The owners gather a slab each in turn, and then write side by side.
        let turn = number % parts.len();
        match parts[turn].0 {
            rank if rank == ranks.rank() => writer.gather(ranks, slab, &parts)?,
            rank => drop(ranks.start_halo_send(rank, writer.packed(own))?.wait()?),
        }
        if turn == parts.len() - 1 {
            writer.flush();
        }
    }
    writer.flush();
    writer.outcome
}

struct Writer<'a, const D: usize> {
    stored: StoredArray<D>,
    pack: Pack<'a, D>,
    sink: Sink<'a>,
    /// After a failure a rank only passes messages, so that no other is left waiting.
    outcome: Result<()>,
    /// The cells that are in `words` and not yet in the file.
    held: Option<IndexBox<D>>,
    words: Vec<u64>,
}

impl<const D: usize> Writer<'_, D> {
    fn bytes_in(&self, cells: IndexBox<D>) -> usize {
        cells.len() * self.stored.element_bytes
    }

    fn pack_into(&mut self, cells: IndexBox<D>, mut words: Vec<u64>) -> Vec<u64> {
        let bytes = aligned(&mut words, self.bytes_in(cells));
        self.outcome = self.outcome.clone().and_then(|()| (self.pack)(cells, bytes));
        words
    }

    fn packed(&mut self, cells: IndexBox<D>) -> Vec<u64> {
        self.pack_into(cells, Vec::new())
    }

    fn write_own(&mut self, cells: IndexBox<D>) {
        self.flush();
        let words = std::mem::take(&mut self.words);
        (self.words, self.held) = (self.pack_into(cells, words), Some(cells));
        self.flush();
    }

    fn gather(
        &mut self,
        ranks: &Communicator,
        slab: IndexBox<D>,
        parts: &[(usize, IndexBox<D>)],
    ) -> Result<()> {
        self.flush();
        let (whole, bytes) =
            (StoredArray { shape: slab.shape(), ..self.stored }, self.bytes_in(slab));
        for &(rank, part) in parts {
            let words = if rank == ranks.rank() {
                self.packed(part)
            } else {
                ranks.start_halo_receive(rank, vec![0; self.bytes_in(part).div_ceil(8)])?.wait()?
            };
            let (run_bytes, offsets) = whole.runs(part.shifted(-slab.begin()));
            let to = aligned(&mut self.words, bytes);
            for (run, offset) in bytemuck::cast_slice(&words).chunks(run_bytes).zip(offsets) {
                to[offset as usize..][..run_bytes].copy_from_slice(run);
            }
        }
        self.held = Some(slab);
        Ok(())
    }

    fn flush(&mut self) {
        if let (Some(cells), Ok(())) = (self.held.take(), &self.outcome) {
            let (run_bytes, offsets) = self.stored.runs(cells);
            let mut runs = bytemuck::cast_slice(&self.words).chunks(run_bytes).zip(offsets);
            self.outcome = runs.try_for_each(|(run, offset)| (self.sink)(offset, run));
        }
    }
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

fn aligned(words: &mut Vec<u64>, bytes: usize) -> &mut [u8] {
    words.resize(words.len().max(bytes.div_ceil(8)), 0);
    &mut bytemuck::cast_slice_mut(words)[..bytes]
}
