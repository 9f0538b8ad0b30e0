//! Brings the cells of an array to the ranks that write them.
//!
//! The ranks' boxes interleave in a file in short runs, which are slow to write and share their
//! pages. So each rank takes a stretch of consecutive slabs, and gathers one of them in each round.

use super::slab::{Slabs, StoredArray};
use crate::comm::Communicator;
use crate::dispatch::shape::parts::share;
use crate::error::Result;
use crate::layout::{Index, IndexBox};

/// A writer holds a slab twice, in parts and whole, and a part of another's.
const SLAB_BYTES: usize = 4 << 20;

/// Parts whose runs in the file are this long are written as they are, which saves a copy.
const LONG_RUN_BYTES: usize = 512 << 10;

/// Copies a box of own cells to bytes that are aligned for any element.
pub(super) type Pack<'a, const D: usize> = &'a mut dyn FnMut(IndexBox<D>, &mut [u8]) -> Result<()>;

/// Takes a slab, or a large part of one, with its bytes in row-major order.
pub(super) type Take<'a, const D: usize> = &'a mut dyn FnMut(IndexBox<D>, &[u8]) -> Result<()>;

/// A row-major array that is spread over ranks.
pub(super) struct Spread<'a, const D: usize> {
    pub(super) ranks: &'a Communicator,
    pub(super) shape: [usize; D],
    /// This rank's boxes. Those of all ranks cover the array once.
    pub(super) own: &'a [IndexBox<D>],
    pub(super) element_bytes: usize,
    /// As for [`slabs`](super::slab::slabs).
    pub(super) depth: usize,
}

impl<const D: usize> Spread<'_, D> {
    /// Gives each slab to `take` on one rank. Collective, though an error may be this rank's alone.
    pub(super) fn gather(&self, pack: Pack<D>, take: Take<D>) -> Result<()> {
        let rank = self.ranks.rank();
        let ranks = self.ranks.ranks();
        let whole = IndexBox::from_shape(self.shape)?;
        let slabs = Slabs::new(whole, SLAB_BYTES / self.element_bytes.max(1), self.depth);
        let slab_of =
            |writer, round| share(slabs.len(), writer, ranks).nth(round).map(|n| slabs.get(n));
        let boxes = self.boxes_of_all()?;
        // After a failure a rank only passes messages, so that no other is left waiting.
        let mut outcome = Ok(());
        let mut room = Vec::new();
        let mut spare = Vec::new();
        for round in 0..slabs.len().div_ceil(ranks) {
            // All receives of a round start before its sends, so none can wait in a circle.
            let own_slab = slab_of(rank, round);
            let mut arriving = Vec::new();
            for &(owner, cells) in boxes.iter().filter(|(owner, _)| *owner != rank) {
                if let Some(part) = own_slab.and_then(|slab| overlap(slab, cells)) {
                    let words = self.room_for(part, &mut spare);
                    arriving.push((part, self.ranks.start_halo_receive(owner, words)?));
                }
            }
            let mut packed = |part, spare: &mut _| {
                let mut words = self.room_for(part, spare);
                if outcome.is_ok() {
                    outcome = pack(part, aligned(&mut words, self.bytes_in(part)));
                }
                words
            };
            for writer in (1..ranks).map(|later| (rank + later) % ranks) {
                for part in slab_of(writer, round).into_iter().flat_map(|slab| self.own_in(slab)) {
                    let sent = self.ranks.start_halo_send(writer, packed(part, &mut spare))?;
                    spare.push(sent.wait()?);
                }
            }
            let Some(slab) = own_slab else { continue };
            let mut parts = Vec::from_iter(self.own_in(slab).map(|p| (p, packed(p, &mut spare))));
            for (part, request) in arriving {
                parts.push((part, request.wait()?));
            }
            outcome = outcome.and_then(|()| self.hand_over(slab, &parts, &mut room, take));
            spare = parts.into_iter().map(|(_, words)| words).collect();
        }
        outcome
    }

    /// Each with its owner. Collective.
    fn boxes_of_all(&self) -> Result<Vec<(usize, IndexBox<D>)>> {
        let own = Vec::from_iter(self.own.iter().map(|cells| [cells.begin().0, cells.end().0]));
        let all = self.ranks.all_gather(&own)?.into_iter().enumerate();
        let between = |[begin, end]: [[i64; D]; 2]| IndexBox::between(Index(begin), Index(end));
        Ok(all.flat_map(|(rank, all)| all.into_iter().map(move |c| (rank, between(c)))).collect())
    }

    fn own_in(&self, slab: IndexBox<D>) -> impl Iterator<Item = IndexBox<D>> {
        self.own.iter().filter_map(move |&cells| overlap(slab, cells))
    }

    fn bytes_in(&self, cells: IndexBox<D>) -> usize {
        cells.len() * self.element_bytes
    }

    /// Words for the bytes of `cells`, from the `spare` ones if there are any.
    fn room_for(&self, cells: IndexBox<D>, spare: &mut Vec<Vec<u64>>) -> Vec<u64> {
        let mut words = spare.pop().unwrap_or_default();
        aligned(&mut words, self.bytes_in(cells));
        words.shrink_to(2 * words.len());
        words
    }

    /// Gives `take` the `parts` of a `slab`, joined in `room` unless they are large.
    fn hand_over(
        &self,
        slab: IndexBox<D>,
        parts: &[(IndexBox<D>, Vec<u64>)],
        room: &mut Vec<u64>,
        take: Take<D>,
    ) -> Result<()> {
        let array = |shape| StoredArray { offset: 0, shape, element_bytes: self.element_bytes };
        let mut parts = parts.iter().map(|(part, words)| {
            (*part, &bytemuck::cast_slice::<_, u8>(words)[..self.bytes_in(*part)])
        });
        let is_large = |part| part == slab || array(self.shape).runs(part).0 >= LONG_RUN_BYTES;
        if parts.clone().all(|(part, _)| is_large(part)) {
            return parts.try_for_each(|(part, bytes)| take(part, bytes));
        }
        let joined = aligned(room, self.bytes_in(slab));
        for (part, bytes) in parts {
            let (length, starts) = array(slab.shape()).runs(part.shifted(-slab.begin()));
            for (run, start) in bytes.chunks(length).zip(starts) {
                joined[start as usize..][..length].copy_from_slice(run);
            }
        }
        take(slab, joined)
    }
}

fn overlap<const D: usize>(a: IndexBox<D>, b: IndexBox<D>) -> Option<IndexBox<D>> {
    Some(a.intersection(&b)).filter(|both| !both.is_empty())
}

/// So many `bytes` of room in `words`, which align them for any element.
pub(super) fn aligned(words: &mut Vec<u64>, bytes: usize) -> &mut [u8] {
    let length = bytes.div_ceil(8);
    words.reserve_exact(length.saturating_sub(words.len()));
    words.resize(length, 0);
    &mut bytemuck::cast_slice_mut(words)[..bytes]
}
