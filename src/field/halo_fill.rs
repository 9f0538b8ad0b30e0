//! Fills the halos of fields, with one message to each neighbour.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::halo::HaloCopies;
use super::storage::Storage;
use super::wide_layout::WideLayout;
use crate::comm::{Communicator, Request};
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::memory::profile::Call;
use crate::error::{Result, bail, lock};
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
        let mut pending =
            PendingFill { fields: Vec::new(), sends: Vec::new(), receives: Vec::new() };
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
pub(super) struct PendingFill<'a> {
    fields: Vec<FieldFill<'a>>,
    sends: Vec<Request<u8>>,
    receives: Vec<(usize, Request<u8>)>,
}

impl<'a> PendingFill<'a> {
    fn layout(&self) -> Option<&'a WideLayout> {
        self.fields.first().map(|field| &field.storage.layout)
    }

    /// For each neighbour, room for the lists that `side` picks from every field.
    fn messages(
        &self,
        layout: &WideLayout,
        side: fn(&HaloCopies) -> &[(usize, CopyList)],
    ) -> BTreeMap<usize, Vec<u8>> {
        let mut lengths = BTreeMap::<usize, usize>::new();
        for (rank, list) in self.fields.iter().flat_map(|field| side(&field.copies)) {
            *lengths.entry(*rank).or_default() += list.bytes();
        }
        lengths
            .into_iter()
            .map(|(rank, bytes)| (rank, layout.spare_messages().take(bytes)))
            .collect()
    }

    fn post_messages(&mut self) -> Result<()> {
        let Some(layout) = self.layout() else { return Ok(()) };
        let ranks = layout.context().communicator();
        for (rank, room) in self.messages(layout, |copies| &copies.receives) {
            self.receives.push((rank, ranks.start_halo_receive(rank, room)?));
        }
        let mut messages = self.messages(layout, |copies| &copies.sends);
        let mut unfilled: BTreeMap<_, _> =
            messages.iter_mut().map(|(rank, bytes)| (*rank, &mut bytes[..])).collect();
        for FieldFill { storage, copies, .. } in &self.fields {
            let jobs = copies.sends.iter().filter_map(|(rank, list)| {
                Some((list, unfilled.get_mut(rank)?.split_off_mut(..list.bytes())?))
            });
            // SAFETY: the lists read owned cells, which do not change while the field is borrowed.
            unsafe { storage.buffer.pack(&mut jobs.collect::<Vec<_>>())? };
        }
        for (rank, message) in messages {
            self.sends.push(ranks.start_halo_send(rank, message)?);
        }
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
        let has_messages = self.sends.len() + self.receives.len() > 0;
        self.layout().filter(|_| has_messages).map(|layout| layout.context().communicator())
    }

    /// The cells of `owned` whose neighbours are all in place already.
    pub(super) fn interior(&self, owned: Cells) -> Cells {
        self.fields.iter().fold(owned, |cells, field| cells.intersection(&field.copies.interior))
    }

    pub(super) fn finish(mut self) -> Result<()> {
        let Some(layout) = self.layout() else { return Ok(()) };
        let device = layout.context().device();
        if !self.receives.is_empty() {
            // A GPU works on what was launched since the start while the host waits.
            device.flush();
        }
        let arrived = self.receives.drain(..).map(|(rank, request)| Ok((rank, request.wait()?)));
        let waiting = Call::begin("halo wait", device);
        let arrived = waiting.time_on_host(|| arrived.collect::<Result<BTreeMap<_, _>>>())?;
        Call::begin("halo unpack", device).time_on(device, || self.unpack(&arrived))?;
        let sent = self.sends.into_iter().map(Request::wait);
        let sent = waiting.time_on_host(|| sent.collect::<Result<Vec<_>>>())?;
        layout.spare_messages().keep(arrived.into_values().chain(sent));
        Ok(())
    }

    fn unpack(&self, arrived: &BTreeMap<usize, Vec<u8>>) -> Result<()> {
        let mut unread: BTreeMap<_, _> =
            arrived.iter().map(|(rank, bytes)| (*rank, &bytes[..])).collect();
        for FieldFill { storage, copies, fresh } in &self.fields {
            let jobs = copies.receives.iter().filter_map(|(rank, list)| {
                Some((list, unread.get_mut(rank)?.split_off(..list.bytes())?))
            });
            let _sole_right = storage.ghosts.fill()?;
            // SAFETY: as when the fill was started.
            unsafe {
                storage.buffer.unpack(&jobs.collect::<Vec<_>>())?;
                copies.walls.finish(storage)?;
            }
            storage.ghosts.set_fresh(*fresh);
        }
        Ok(())
    }
}

/// The buffers of finished messages, so that a steady exchange allocates none.
#[derive(Default)]
pub(super) struct SpareMessages(Mutex<Vec<Vec<u8>>>);

impl SpareMessages {
    /// Enough for a halo with corners in four dimensions.
    const KEPT: usize = 256;

    pub(super) fn take(&self, bytes: usize) -> Vec<u8> {
        let mut spares = lock(&self.0);
        let roomy = spares.iter().enumerate().filter(|(_, spare)| spare.capacity() >= bytes);
        let best = roomy.min_by_key(|(_, spare)| (spare.len() != bytes, spare.capacity()));
        let mut message = best
            .map(|(number, _)| number)
            .map(|number| spares.swap_remove(number))
            .unwrap_or_default();
        message.resize(bytes, 0);
        message
    }

    pub(super) fn keep(&self, messages: impl Iterator<Item = Vec<u8>>) {
        let mut spares = lock(&self.0);
        spares.extend(messages.filter(|message| message.capacity() > 0));
        let excess = spares.len().saturating_sub(Self::KEPT);
        spares.drain(..excess);
    }
}
