//! Copies from the card to the host.

use super::Cuda;
use super::api::Handle;
use super::event::Event;
use super::mailbox::Mailbox;
use super::memory::{Pinned, allocation_of};
use super::streams::MAIN;
use crate::dispatch::driver::memory::{GpuMemory, workspace_bytes};
use crate::error::Result;

/// Pinning is slow and takes memory from the system for good, so larger downloads do without.
const MOST_PINNED_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(super) struct Downloads {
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
        let Downloads { landing, mailbox, download, .. } = &mut self.downloads;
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
        if bytes <= MOST_PINNED_BYTES && landing.as_ref().is_none_or(|old| old.bytes < bytes) {
            *landing = None;
            *landing = Pinned::zeroed(card, workspace_bytes(bytes as u64) as usize).ok();
        }
        *download = Some(match landing.as_ref().filter(|landing| landing.bytes >= bytes) {
            Some(landing) => Download::Landing(copy_all(landing.pointer())?, bytes),
            None => {
                let mut heap = vec![0; bytes];
                Download::Heap(copy_all(heap.as_mut_ptr())?, heap)
            }
        });
        Ok(())
    }

    pub(super) fn await_download(&mut self, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        let Downloads { landing, mailbox, download, .. } = &mut self.downloads;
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
        self.deliveries.hand_over_all();
        Ok(())
    }
}
