//! Fills the halos of fields.

use std::sync::Arc;

use super::halo::HaloCopies;
use super::halo_messages::HaloMessages;
use super::storage::Storage;
use super::wanted::Wanted;
use super::wide_layout::WideLayout;
use crate::comm::{Collective, Communicator};
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::message::Outgoing;
use crate::dispatch::memory::profile::Call;
use crate::dispatch::shape::ghosts::PartlyFresh;
use crate::error::{Result, bail};
use crate::layout::{Cells, Layers};

/// A [`Halo`](crate::Halo) of any dimension.
pub(super) struct HaloFill<'a> {
    fields: Vec<(&'a Storage, Wanted)>,
    pub(super) faces_only: bool,
    /// Copies that take the place of the only field's own.
    chosen: Option<Arc<HaloCopies>>,
}

impl<'a> HaloFill<'a> {
    pub(super) fn empty() -> Self {
        Self { fields: Vec::new(), faces_only: false, chosen: None }
    }

    /// A fill of one field by `copies`, which were made for it.
    pub(super) fn by(storage: &'a Storage, copies: Arc<HaloCopies>) -> Self {
        Self { fields: vec![(storage, copies.wanted)], faces_only: false, chosen: Some(copies) }
    }

    /// What it fills of `storage`.
    pub(super) fn part_of(&self, storage: &Storage) -> Wanted {
        let known = self.fields.iter().find(|(known, _)| std::ptr::eq(*known, storage));
        known.map_or(Wanted::nothing(), |(_, wanted)| *wanted)
    }

    pub(super) fn add(&mut self, storage: &'a Storage, wanted: impl Into<Wanted>) {
        match self.fields.iter_mut().find(|(known, _)| std::ptr::eq(*known, storage)) {
            Some((_, known)) => *known = known.union(wanted.into()),
            None => self.fields.push((storage, wanted.into())),
        }
    }

    /// Collective.
    pub(super) fn fill(self) -> Result<()> {
        let _call = self.begin();
        self.start_in_call()?.finish()
    }

    /// Collective. Other calls may come before its end.
    pub(super) fn start(self) -> Result<PendingFill<'a>> {
        let _call = self.begin();
        self.launch(false)
    }

    /// Within a collective call whose signature has these fields. It must finish in that call, before
    /// any other message.
    pub(super) fn start_in_call(self) -> Result<PendingFill<'a>> {
        self.launch(true)
    }

    fn begin(&self) -> Option<Collective> {
        self.fields.first().map(|(first, _)| {
            first.layout.begin(&|call| {
                call.say(if self.faces_only { "a halo fill, faces only," } else { "a halo fill" });
                for (number, (storage, _)) in self.fields.iter().enumerate() {
                    storage.sign(if number == 0 { " of a field" } else { " and a field" }, call);
                }
            })
        })
    }

    fn launch(self, finishes_in_call: bool) -> Result<PendingFill<'a>> {
        let mut pending = PendingFill::default();
        for &(storage, mut wanted) in &self.fields {
            let first = &self.fields[0].0.layout;
            if !storage.layout.matches(first) {
                let other = &storage.layout;
                bail!(
                    InvalidInput,
                    "one halo fill cannot mix layouts: {first:?}, and {other:?}; fill them apart"
                );
            }
            wanted.layers.corners &= !self.faces_only;
            pending.fresh.push(storage.ghosts.fresh());
            pending
                .fields
                .push((storage, self.chosen.clone().unwrap_or_else(|| storage.halo(wanted))));
        }
        let Some(context) = pending.layout().map(WideLayout::context) else { return Ok(pending) };
        let packing = Call::begin("halo pack", context.device());
        let copied = packing.time_on(context.device(), || {
            if context.ranks() > 1 {
                pending.messages = HaloMessages::start(&pending.fields, finishes_in_call)?;
            }
            pending.copy_own_cells()
        });
        if copied.is_err() && finishes_in_call {
            // The neighbours may wait for an answer. The first error says more than any of this.
            let _ = std::mem::take(&mut pending.messages).finish(&pending.fields, [&packing; 2]);
        }
        copied.map(|()| pending)
    }
}

/// A fill that has been started.
#[derive(Default)]
pub(super) struct PendingFill<'a> {
    fields: Vec<(&'a Storage, Arc<HaloCopies>)>,
    /// For each field, what was fresh before.
    fresh: Vec<Layers>,
    messages: HaloMessages,
}

impl<'a> PendingFill<'a> {
    fn layout(&self) -> Option<&'a WideLayout> {
        self.fields.first().map(|(storage, _)| &storage.layout)
    }

    /// Fills the ghosts that need no message.
    fn copy_own_cells(&self) -> Result<()> {
        for (storage, copies) in &self.fields {
            let _sole_right = storage.ghosts.fill()?;
            storage.ghosts.set_fresh(Layers::NONE);
            // SAFETY: both write ghosts, to which this has the sole right, and the field is
            // borrowed, so its owned cells do not change.
            unsafe {
                storage.buffer.copy_within(&copies.local)?;
                copies.walls.start(storage)?;
            }
        }
        Ok(())
    }

    /// The ranks, if a message to or from one of them is under way.
    pub(super) fn awaited_ranks(&self) -> Option<&'a Communicator> {
        self.layout()
            .filter(|_| !self.messages.is_empty())
            .map(|layout| layout.context().communicator())
    }

    /// The cells of `owned` whose neighbours are all in place already.
    pub(super) fn interior(&self, owned: Cells) -> Cells {
        self.fields.iter().fold(owned, |cells, (_, copies)| cells.intersection(&copies.interior))
    }

    pub(super) fn finish(self) -> Result<()> {
        let Some(layout) = self.layout() else { return Ok(()) };
        let device = layout.context().device();
        let waiting = Call::begin("halo wait", device);
        let unpacking = Call::begin("halo unpack", device);
        let sends = self.messages.finish(&self.fields, [&waiting, &unpacking])?;
        unpacking.time_on(device, || {
            for ((storage, copies), fresh) in self.fields.iter().zip(self.fresh) {
                let _sole_right = storage.ghosts.fill()?;
                // SAFETY: as when the fill was started.
                unsafe { copies.walls.finish(storage)? };
                let wanted @ Wanted { layers, sides, wraps_rows, .. } = copies.wanted;
                let (is_new, is_whole) = (!fresh.covers(&layers), wanted.is_whole() && !wraps_rows);
                storage.ghosts.set_fresh(if is_new && is_whole { layers } else { fresh });
                let part = PartlyFresh { layers, sides, wraps_rows };
                storage.ghosts.set_partly_fresh((is_new && !is_whole).then_some(part));
            }
            Ok(())
        })?;
        waiting.time_on_host(|| sends.into_iter().try_for_each(Outgoing::wait))
    }
}
