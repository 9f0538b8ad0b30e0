//! Copies between the host and the card, through pinned memory.

use super::Cuda;
use super::api::Handle;
use super::event::Event;
use super::mailbox::Mailbox;
use super::memory::{Pinned, allocation_of};
use super::streams::MAIN;
use crate::dispatch::driver::memory::{GpuMemory, workspace_bytes};
use crate::error::{Result, error};

/// The host fills one piece of an upload while the card takes the other.
const PIECE_BYTES: usize = 4 << 20;

/// The driver puts an upload of at most this size into its own commands.
const INLINE_BYTES: usize = 64 << 10;

/// Pinning is slow and takes memory from the system for good, so larger downloads do without.
const MOST_PINNED_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(super) struct Transfers {
    /// Each with the end of the last copy from it.
    pieces: [Option<(Pinned, Option<Event>)>; 2],
    landing: Option<Pinned>,
    mailbox: Option<Mailbox>,
    download: Option<Download>,
}

/// A copy to the host that has begun, by where it goes.
enum Download {
    Mailbox(Handle),
    Landing(Event, usize),
    Heap(Event, Vec<u8>),
}

impl Cuda {
    /// New memory with these `words`.
    pub(super) fn holding(&mut self, words: &[u64]) -> Result<GpuMemory> {
        let memory = self.allocate_zeros(8 * words.len() as u64)?;
        let memory = memory.ok_or_else(|| error!(OutOfMemory, "the GPU's memory is full"))?;
        self.copy_to_card(&memory, &[bytemuck::cast_slice(words)]).map(|()| memory)
    }

    pub(super) fn copy_to_card(&mut self, target: &GpuMemory, parts: &[&[u8]]) -> Result<()> {
        assert!(parts.iter().map(|part| part.len() as u64).sum::<u64>() <= target.bytes);
        let (allocation, mut address) = allocation_of(target);
        let stream = self.stream_for(allocation, true)?;
        let (card, api) = (self.card, self.card.enter());
        for bytes in parts.iter().flat_map(|part| part.chunks(PIECE_BYTES)) {
            let copy = |from| {
                // SAFETY: the target has room, and the driver copies unpinned memory before it returns.
                api.check(unsafe { (api.copy_to_device)(address, from, bytes.len(), stream) })
            };
            if bytes.len() <= INLINE_BYTES {
                copy(bytes.as_ptr())?;
            } else {
                self.transfers.pieces.swap(0, 1);
                let (piece, last_use) = match &mut self.transfers.pieces[0] {
                    Some(kept) => kept,
                    none => none.insert((Pinned::zeroed(card, PIECE_BYTES)?, None)),
                };
                last_use.iter().try_for_each(Event::wait)?;
                // SAFETY: the piece has room, and the card has done with it.
                unsafe { piece.pointer().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
                copy(piece.pointer())?;
                *last_use = Some(Event::after(card, stream)?);
            }
            address += bytes.len() as u64;
        }
        Ok(())
    }

    /// It comes after the commands of all streams, whose faults it may bring.
    pub(super) fn begin_download(&mut self, sources: &[(&GpuMemory, usize)]) -> Result<()> {
        assert!(sources.iter().all(|(source, bytes)| *bytes as u64 <= source.bytes));
        // An error may have kept the last one from being finished.
        self.await_download(&mut |_| ())?;
        self.free_dropped()?;
        let stream = self.streams.current()?;
        if stream != MAIN || !Mailbox::can_take(sources) {
            self.submit()?;
        }
        self.join_all(stream)?;
        self.streams.count(stream);
        for (source, _) in sources {
            self.order(stream, allocation_of(source).0, false)?;
        }
        let (card, stream) = (self.card, self.streams.handle(stream));
        let Transfers { landing, mailbox, download, .. } = &mut self.transfers;
        if Mailbox::can_take(sources) {
            match mailbox {
                Some(mailbox) => mailbox,
                none => none.insert(Mailbox::new(card)?),
            }
            .send(&mut self.batches, sources);
            *download = Some(Download::Mailbox(stream));
            return self.batches.run(card, stream);
        }

        let api = card.enter();
        let copy_all = |mut target: *mut u8| {
            for &(source, bytes) in sources.iter().filter(|(_, bytes)| *bytes > 0) {
                // SAFETY: the target has room for all, and is kept until they have come.
                api.check(unsafe {
                    (api.copy_to_host)(target, allocation_of(source).1, bytes, stream)
                })?;
                target = target.wrapping_add(bytes);
            }
            Event::after(card, stream)
        };
        let bytes = sources.iter().map(|(_, bytes)| bytes).sum();
        *download = Some(if bytes > MOST_PINNED_BYTES {
            let mut heap = vec![0; bytes];
            Download::Heap(copy_all(heap.as_mut_ptr())?, heap)
        } else {
            landing.take_if(|old| old.bytes < bytes);
            let landing = match landing {
                Some(roomy) => roomy,
                none => none.insert(Pinned::zeroed(card, workspace_bytes(bytes as u64) as usize)?),
            };
            Download::Landing(copy_all(landing.pointer())?, bytes)
        });
        Ok(())
    }

    pub(super) fn await_download(&mut self, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        let Transfers { landing, mailbox, download, .. } = &mut self.transfers;
        match download.take() {
            None => return Ok(()),
            Some(Download::Mailbox(stream)) => {
                take(mailbox.as_mut().expect("it has been sent to").receive(stream)?)
            }
            Some(Download::Heap(end, heap)) => end.wait().map(|()| take(&heap))?,
            Some(Download::Landing(end, bytes)) => {
                end.wait()?;
                let landing = landing.as_ref().expect("it has been copied to");
                // SAFETY: so many bytes have come, and nothing is under way.
                take(unsafe { std::slice::from_raw_parts(landing.pointer(), bytes) })
            }
        }
        self.batches.launches_since_a_wait = 0;
        self.deliveries.hand_over();
        Ok(())
    }
}
