//! Fills the halos of fields, with one message to each neighbour.

use std::sync::Arc;

use super::halo::HaloCopies;
use super::storage::Storage;
use super::transfers::Transfers;
use super::wide_layout::WideLayout;
use crate::comm::Communicator;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::memory::message::{Incoming, Outgoing};
use crate::dispatch::memory::profile::Call;
use crate::error::{Result, bail};
use crate::layout::{Cells, Layers};

/// A [`Halo`](crate::Halo) of any dimension.
pub(super) struct HaloFill<'a> {
    fields: Vec<(&'a Storage, Layers)>,
    pub(super) faces_only: bool,
    /// Copies that take the place of the only field's own.
    chosen: Option<Arc<HaloCopies>>,
}

impl<'a> HaloFill<'a> {
    pub(super) fn empty() -> Self {
        Self { fields: Vec::new(), faces_only: false, chosen: None }
    }

    /// A fill of one field by `copies`, which were made for it and for `shape`.
    pub(super) fn by(storage: &'a Storage, shape: Layers, copies: Arc<HaloCopies>) -> Self {
        Self { fields: vec![(storage, shape)], faces_only: false, chosen: Some(copies) }
    }

    /// What it fills of `storage`.
    pub(super) fn shape_of(&self, storage: &Storage) -> Layers {
        let known = self.fields.iter().find(|(known, _)| std::ptr::eq(*known, storage));
        known.map_or(Layers { corners: false, ..Layers::NONE }, |(_, shape)| *shape)
    }

    pub(super) fn add(&mut self, storage: &'a Storage, shape: Layers) {
        match self.fields.iter_mut().find(|(known, _)| std::ptr::eq(*known, storage)) {
            Some((_, known)) => *known = known.union(shape),
            None => self.fields.push((storage, shape)),
        }
    }

    /// Collective.
    pub(super) fn fill(self) -> Result<()> {
        self.start()?.finish()
    }

    /// Collective.
    pub(super) fn start(self) -> Result<PendingFill<'a>> {
        let _call = self.fields.first().map(|(first, _)| {
            first.layout.begin(&|call| {
                call.say(if self.faces_only { "a halo fill, faces only," } else { "a halo fill" });
                for (number, (storage, _)) in self.fields.iter().enumerate() {
                    storage.sign(if number == 0 { " of a field" } else { " and a field" }, call);
                }
            })
        });
        self.start_in_call()
    }

    /// [`start`](Self::start), within a collective call whose signature has these fields.
    pub(super) fn start_in_call(self) -> Result<PendingFill<'a>> {
        let mut pending = PendingFill::default();
        for &(storage, shape) in &self.fields {
            let first = &self.fields[0].0.layout;
            if !storage.layout.matches(first) {
                let other = &storage.layout;
                bail!(
                    InvalidInput,
                    "one halo fill cannot mix layouts: {first:?}, and {other:?}; fill them apart"
                );
            }
            let shape = Layers { corners: shape.corners && !self.faces_only, ..shape };
            let fresh =
                Some(storage.ghosts.fresh()).filter(|fresh| fresh.covers(&shape)).unwrap_or(shape);
            let copies = self.chosen.clone().unwrap_or_else(|| storage.halo(shape));
            pending.fields.push(FieldFill { storage, copies, fresh });
        }
        if let Some(device) = pending.layout().map(|layout| layout.context().device()) {
            Call::begin("halo pack", device).time_on(device, || {
                pending.post_messages()?;
                pending.copy_own_cells()
            })?;
        }
        Ok(pending)
    }
}

struct FieldFill<'a> {
    storage: &'a Storage,
    copies: Arc<HaloCopies>,
    /// What is fresh once the fill has finished.
    fresh: Layers,
}

/// A fill that has been started.
#[derive(Default)]
pub(super) struct PendingFill<'a> {
    fields: Vec<FieldFill<'a>>,
    outgoing: Outgoing,
    incoming: Incoming,
    /// For each field, what unpacks the messages.
    unpacking: Vec<Arc<CopyList>>,
}

impl<'a> PendingFill<'a> {
    fn layout(&self) -> Option<&'a WideLayout> {
        self.fields.first().map(|field| &field.storage.layout)
    }

    fn post_messages(&mut self) -> Result<()> {
        let Some(layout) = self.layout().filter(|layout| layout.context().ranks() > 1) else {
            return Ok(());
        };
        let passage = layout.context().passage();
        let together = |side: fn(&HaloCopies) -> &Transfers| {
            Transfers::together(&Vec::from_iter(
                self.fields.iter().map(|field| side(&field.copies)),
            ))
        };
        let (receives, unpacking) = together(|copies| &copies.receives);
        let (sends, packing) = together(|copies| &copies.sends);
        self.incoming = layout.messages().start_receiving(passage, &receives)?;
        self.unpacking = unpacking;
        let packed = layout.messages().pack(passage, &sends, &mut |buffer| {
            // SAFETY: the lists read owned cells, which do not change while the field is borrowed.
            self.fields.iter().zip(&packing).try_for_each(|(field, list)| unsafe {
                buffer.copy_from(&field.storage.buffer, list)
            })
        });
        self.outgoing = packed?.send()?;
        Ok(())
    }

    /// Fills the ghosts that need no message.
    fn copy_own_cells(&self) -> Result<()> {
        for FieldFill { storage, copies, .. } in &self.fields {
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
        let has_messages = !(self.outgoing.is_empty() && self.incoming.is_empty());
        self.layout().filter(|_| has_messages).map(|layout| layout.context().communicator())
    }

    /// The cells of `owned` whose neighbours are all in place already.
    pub(super) fn interior(&self, owned: Cells) -> Cells {
        self.fields.iter().fold(owned, |cells, field| cells.intersection(&field.copies.interior))
    }

    pub(super) fn finish(mut self) -> Result<()> {
        let Some(layout) = self.layout() else { return Ok(()) };
        let device = layout.context().device();
        let waiting = Call::begin("halo wait", device);
        let arrived = waiting.time_on_host(|| self.incoming.wait())?;
        Call::begin("halo unpack", device).time_on(device, || {
            for (number, FieldFill { storage, copies, fresh }) in self.fields.iter().enumerate() {
                let _sole_right = storage.ghosts.fill()?;
                // SAFETY: as when the fill was started.
                unsafe {
                    if let Some(messages) = arrived {
                        storage.buffer.copy_from(messages, &self.unpacking[number])?;
                    }
                    copies.walls.finish(storage)?;
                }
                storage.ghosts.set_fresh(*fresh);
            }
            Ok(())
        })?;
        waiting.time_on_host(|| self.outgoing.wait())
    }
}
