//! Adds ghosts to the cells that they stand for: a halo fill run backwards.

use super::Field;
use super::additions::{add_weighted, in_launches};
use super::storage::Storage;
use super::transfers::Transfers;
use super::wide_layout::WideLayout;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::copy_list::{CopyList, Effect};
use crate::dispatch::memory::message::Message;
use crate::dispatch::memory::profile::Call;
use crate::dispatch::shape::geometry::Geometry;
use crate::error::Result;
use crate::kernel::scalar::{Scalar, ScalarType};
use crate::kernel::value::Element;
use crate::layout::{AXES, Cells, Index};

impl<T: Element, const D: usize> Field<T, D> {
    /// Adds every ghost to the cells that [`fill_halo`](Self::fill_halo) fills it from, and sets it
    /// to zero. Collective. The ghosts are stale afterwards.
    ///
    /// It is the adjoint of the fill's linear part, so a ghost beyond a wall is added with the wall's
    /// weights. Ghosts beyond an untouched or a prescribed wall are left as they are. Integers add
    /// exactly, and floats in an order that is fixed for a given layout.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// Job::new().ranks(2).try_run(|context| {
    ///     let layout = Layout::builder([6]).periodic([true]).build(context)?;
    ///     let mut counts = Field::<i64, 1>::zeros(&layout)?;
    ///     let mut target = Scatter::new(&mut counts, Sum);
    ///     parallel_for("deposit", layout.owned(), kernel!(|i| target.contribute(i + 1, i[0])))?;
    ///     counts.accumulate_halo()?;
    ///     assert_eq!(counts.to_global()?.to_vec(), [5, 0, 1, 2, 3, 4]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), halofield::Error>(())
    /// ```
    ///
    /// # Errors
    /// If another rank or the device has failed, or there is no memory for the messages.
    pub fn accumulate_halo(&mut self) -> Result<()> {
        self.storage.accumulate_halo(T::Component::SCALAR_TYPE)
    }
}

impl Storage {
    /// Its elements must be made of this `scalar`.
    pub(super) fn accumulate_halo(&mut self, scalar: ScalarType) -> Result<()> {
        let _call = self.begin("accumulate_halo");
        self.outdate_ghosts();
        let plan =
            self.accumulation.take().unwrap_or_else(|| Accumulation::new(self, scalar, [false; _]));
        // SAFETY: the plan is this storage's, which is borrowed exclusively.
        let outcome = unsafe { plan.run(self, scalar) };
        self.accumulation = Some(plan);
        outcome
    }
}

/// For a rank without neighbours: its cells and their periodic images, an axis at a time. Edges and corners then
/// ride on the faces, which in 3-D takes 3 launches and not 26.
fn folds(layout: &WideLayout) -> Vec<(Cells, Cells)> {
    let owned = layout.owned();
    let periodic = layout.partition().periodic();
    let width = layout.ghost_width();
    let mut remaining =
        owned.grown_by_axis(Index::from_fn(|axis| if periodic[axis] { width as i64 } else { 0 }));
    let mut additions = Vec::new();
    for axis in (0..AXES).filter(|&axis| periodic[axis] && !owned.is_empty()) {
        let kept = remaining.with_axis(axis, owned.begin()[axis], owned.end()[axis]);
        let period = owned.shape()[axis];
        for wraps in (1..=width.div_ceil(period) as i64).flat_map(|wraps| [-wraps, wraps]) {
            let shift = Index::splat(0).shifted(axis, wraps * period as i64);
            let ghosts = kept.shifted(shift).intersection(&remaining);
            additions.push((ghosts.shifted(-shift), ghosts));
        }
        remaining = kept;
    }
    additions
}

/// The steps for one field, in their order, since the boxes that are added to overlap.
pub(super) struct Accumulation {
    /// Clears the cells that only walls use, and that still hold what the last fill put there.
    private: CopyList,
    through_walls: Vec<WallAddition>,
    sends: Transfers,
    /// The periodic images, which are cleared as they go, and then any ghosts that are left.
    local: Vec<CopyList>,
    receives: Vec<Message>,
    arrived: Vec<CopyList>,
}

enum WallAddition {
    Mirrored(CopyList),
    /// From ghosts to cells.
    Weighted([Cells; 2], f64),
}

impl Accumulation {
    /// What comes back through a wall of an axis that `is_odd` changes its sign.
    pub(super) fn new(storage: &Storage, scalar: ScalarType, is_odd: [bool; AXES]) -> Self {
        let &Storage { ref layout, ref walls, ref stored, element_bytes, .. } = storage;
        let plan = storage.plan(layout.whole_halo());
        let dependent = walls.dependent_cells(layout);
        let clearing = |boxes: &[Cells]| {
            let mut list = CopyList::with_effect(element_bytes, Effect::Clear);
            boxes.iter().for_each(|&cells| list.push(&stored.part(cells), &stored.part(cells)));
            list
        };
        let mut through_walls = Vec::new();
        for layer in walls.layers(layout, layout.whole_halo()).iter().rev() {
            let ghosts = layer.cells.intersection(&dependent);
            let sign = if is_odd[layer.axis] { -1.0 } else { 1.0 };
            let terms =
                layer.terms.iter().map(|(to, weight)| (to.intersection(&dependent), sign * weight));
            let terms = terms.filter(|(to, _)| !to.is_empty() && !ghosts.is_empty());
            through_walls.extend(terms.map(|(to, weight)| {
                if weight != 1.0 {
                    return WallAddition::Weighted([ghosts, to], weight);
                }
                let mut list = CopyList::with_effect(element_bytes, Effect::Add(scalar));
                list.push(&stored.part(ghosts), &stored.part(to));
                WallAddition::Mirrored(list)
            }));
        }
        let sends = plan.receives.iter().map(|transfer| {
            (transfer.rank, CopyList::packing(element_bytes, stored, &transfer.boxes))
        });
        let receives = Message::in_a_row(
            plan.sends.iter().map(|transfer| (transfer.rank, transfer.cells() * element_bytes)),
        );
        let mut first = 0;
        let arrived = plan.sends.iter().flat_map(|transfer| &transfer.boxes).map(|&cells| {
            let packed = Geometry { first, ..Geometry::packed(cells) };
            first += cells.len() as isize;
            [packed, stored.part(cells)]
        });
        let periodic = if plan.sends.is_empty() { folds(layout) } else { plan.local.clone() };
        let images =
            periodic.iter().map(|&(cells, ghosts)| [ghosts, cells].map(|x| stored.part(x)));
        let mut local = in_launches(element_bytes, Effect::Take(scalar), images);
        let spent = dependent.without(&layout.owned());
        let taken: usize = periodic.iter().map(|(_, ghosts)| ghosts.len()).sum();
        local.extend((taken != spent.iter().map(Cells::len).sum()).then(|| clearing(&spent)));
        Self {
            private: clearing(&dependent.without(&layout.with_ghosts())),
            through_walls,
            sends: Transfers::new(sends.collect(), true),
            local,
            receives,
            arrived: in_launches(element_bytes, Effect::Add(scalar), arrived),
        }
    }

    /// # Safety
    /// This must have been made for `storage` and its `scalar`, and nothing else may use either.
    unsafe fn run(&self, storage: &Storage, scalar: ScalarType) -> Result<()> {
        let Storage { layout, buffer, .. } = storage;
        let device = layout.context().device();
        let passage = layout.context().passage();
        let mut incoming = layout.messages().start_receiving(passage, &self.receives)?;
        let adding = Call::begin("halo add", device);
        // SAFETY: all boxes are stored, and the two of an addition have one shape and do not overlap.
        adding.time_on(device, || unsafe {
            buffer.copy_within(&self.private)?;
            self.through_walls.iter().try_for_each(|addition| match addition {
                WallAddition::Mirrored(list) => buffer.copy_within(list),
                WallAddition::Weighted(boxes, weight) => {
                    let regions = boxes.map(|cells| storage.region(cells));
                    add_weighted((scalar, layout.dimensions()), regions, *weight)
                }
            })
        })?;
        let (sends, list) = self.sends.alone();
        // SAFETY: the list reads stored ghosts.
        let pack = &mut |messages: &_| unsafe { StridedCopies::copy_from(messages, buffer, &list) };
        let outgoing = Call::begin("halo pack", device)
            .time_on(device, || layout.messages().pack(passage, &sends, pack)?.send())?;
        // SAFETY: as above.
        let within = |list| unsafe { buffer.copy_within(list) };
        adding.time_on(device, || self.local.iter().try_for_each(within))?;
        let waiting = Call::begin("halo wait", device);
        if let Some(messages) = waiting.time_on_host(|| incoming.wait())? {
            // SAFETY: the lists read those messages, and add to owned cells.
            let add = |list| unsafe { buffer.copy_from(messages, list) };
            adding.time_on(device, || self.arrived.iter().try_for_each(add))?;
        }
        waiting.time_on_host(|| outgoing.wait())
    }
}
