//! Copies from the host to the card.
//!
//! All go through pinned memory of our own. The driver would read the caller's after the call has
//! returned, if something else had pinned that, as MPI does with its buffers.

use super::Cuda;
use super::event::Event;
use super::memory::{Pinned, allocation_of};
use crate::dispatch::driver::memory::GpuMemory;
use crate::error::Result;

const PIECE_BYTES: usize = 4 << 20;

/// What a copy takes of a piece is a multiple of this, which bounds their number.
const SLOT_BYTES: usize = 4 << 10;

/// The host fills the first piece while the card takes from the second.
#[derive(Default)]
pub(super) struct Uploads([Piece; 2]);

#[derive(Default)]
struct Piece {
    memory: Option<Pinned>,
    used: usize,
    /// The ends of the copies from it.
    copies: Vec<Event>,
}

impl Uploads {
    fn with_room(&mut self, bytes: usize) -> Result<&mut Piece> {
        if self.0[0].used + bytes > PIECE_BYTES {
            self.0.swap(0, 1);
            self.0[0].copies.drain(..).try_for_each(|copy| copy.wait())?;
            self.0[0].used = 0;
        }
        Ok(&mut self.0[0])
    }
}

impl Cuda {
    pub(super) fn copy_to_card(&mut self, target: &GpuMemory, parts: &[&[u8]]) -> Result<()> {
        assert!(parts.iter().map(|part| part.len() as u64).sum::<u64>() <= target.bytes);
        let (allocation, mut address) = allocation_of(target);
        let stream = self.stream_for(allocation, true)?;
        let (card, api) = (self.card, self.card.enter());
        for bytes in parts.iter().flat_map(|part| part.chunks(PIECE_BYTES)) {
            let Piece { memory, used, copies } = self.uploads.with_room(bytes.len())?;
            let memory = match memory {
                Some(memory) => memory,
                none => none.insert(Pinned::zeroed(card, PIECE_BYTES)?),
            };
            // SAFETY: the piece has room, where the card reads nothing now, and so has the target.
            api.check(unsafe {
                let slot = memory.pointer().add(*used);
                slot.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                (api.copy_to_device)(address, slot, bytes.len(), stream)
            })?;
            copies.push(Event::after(card, stream)?);
            *used += bytes.len().next_multiple_of(SLOT_BYTES);
            address += bytes.len() as u64;
        }
        Ok(())
    }
}
