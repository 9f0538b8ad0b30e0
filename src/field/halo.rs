//! A halo plan turned into copies within one field's memory.

use super::storage::Storage;
use super::wall::WallFill;
use crate::dispatch::copy::CopyList;
use crate::error::Result;
use crate::layout::{HaloShape, Index, IndexBox, Transfer};

pub(super) struct HaloCopies<const D: usize> {
    /// Periodic images of this rank's own cells.
    pub(super) local: CopyList,
    pub(super) walls: WallFill<D>,
    pub(super) sends: Vec<(usize, CopyList)>,
    pub(super) receives: Vec<(usize, CopyList)>,
    /// The owned cells that are too far from any ghost that waits for a message to read it.
    pub(super) interior: IndexBox<D>,
}

impl<const D: usize> HaloCopies<D> {
    pub(super) fn new(storage: &Storage<D>, shape: HaloShape<D>) -> Self {
        Self::outside(storage, shape, storage.layout.owned().with_axis(0, 0, 0))
    }

    /// Leaves out the ghosts in `filled`, none of which may come in a message.
    pub(super) fn outside(storage: &Storage<D>, shape: HaloShape<D>, filled: IndexBox<D>) -> Self {
        let Storage { layout, element_bytes, stored, .. } = storage;
        let (owned, depth) = (layout.owned(), Index(shape.depth.map(|depth| depth as i64)));
        let plan = storage.plan(shape);
        let mut local = CopyList::new(*element_bytes);
        for (from, to) in &plan.local {
            for ghosts in to.without(&filled) {
                let cells = ghosts.shifted(from.begin() - to.begin());
                local.push(&stored.part(cells.widen()), &stored.part(ghosts.widen()));
            }
        }
        let messages = |transfers: &[Transfer<D>], list: fn(usize, &_, &[_]) -> CopyList| {
            let message = |transfer: &Transfer<D>| {
                let boxes: Vec<_> = transfer.boxes.iter().map(IndexBox::widen).collect();
                (transfer.rank, list(*element_bytes, stored, &boxes))
            };
            transfers.iter().map(message).collect()
        };
        let layers = storage.walls.layers(layout, shape);
        let layers = layers.iter().flat_map(|layer| layer.outside(filled)).collect();
        let walls = WallFill::new(storage, layers, &plan.receives);
        Self {
            local,
            sends: messages(&plan.sends, CopyList::packing),
            receives: messages(&plan.receives, CopyList::unpacking),
            interior: interior(owned, depth, &plan.receives, walls.waiting_faces),
            walls,
        }
    }
}

/// What a deep halo needs between two steps, while the cells from other ranks are computed here.
pub(super) struct LocalFill<const D: usize> {
    /// For each periodic axis that no rank cuts, after those whose ghosts it copies.
    wraps: Vec<CopyList>,
    walls: WallFill<D>,
}

impl<const D: usize> LocalFill<D> {
    /// For a halo of the shape `deep`, of which one step reads `shape`.
    pub(super) fn new(storage: &Storage<D>, deep: HaloShape<D>, shape: HaloShape<D>) -> Self {
        let Storage { layout, element_bytes, stored, walls, .. } = storage;
        let (domain, cells) = (layout.domain(), deep.reach_along(0, layout.owned()));
        let depth = Index(shape.depth.map(|depth| depth as i64));
        let wrap = |axis: usize| {
            let (mut list, length) = (CopyList::new(*element_bytes), domain.end()[axis]);
            let plane = |at: i64| stored.part(cells.with_axis(axis, at, at + 1).widen());
            for ghost in (-depth[axis]..0).chain(length..length + depth[axis]) {
                list.push(&plane(ghost.rem_euclid(length)), &plane(ghost));
            }
            list
        };
        let wraps = |&axis: &usize| {
            layout.partition().periodic()[axis]
                && deep.depth[axis] == shape.depth[axis]
                && !cells.is_empty()
        };
        let mut layers = walls.layers(layout, deep);
        layers.retain(|layer| layer.is_within(domain.grown_by_axis(depth)));
        Self {
            wraps: (0..D).filter(wraps).map(wrap).collect(),
            walls: WallFill::new(storage, layers, &[]),
        }
    }

    /// # Safety
    /// `storage` must be the one that this was made for, and nothing else may use it.
    pub(super) unsafe fn run(&self, storage: &Storage<D>) -> Result<()> {
        // SAFETY: all of these write its ghosts from its other cells.
        unsafe {
            self.wraps.iter().try_for_each(|list| storage.buffer.copy_within(list))?;
            self.walls.start(storage)
        }
    }
}

/// Only the sides that wait for a message move in. A thin shell across the rows is slow to sweep,
/// so a side that this rank fills by itself should not have one.
fn interior<const D: usize>(
    owned: IndexBox<D>,
    depth: Index<D>,
    receives: &[Transfer<D>],
    waiting_walls: [[bool; 2]; D],
) -> IndexBox<D> {
    let (mut begin, mut end) = (owned.begin(), owned.end());
    let is_received = |face: IndexBox<D>| receives.iter().any(|transfer| transfer.meets(&face));
    for axis in 0..D {
        let (low, high, depth) = (begin[axis], end[axis], depth[axis]);
        let [lower_waits, upper_waits] = waiting_walls[axis];
        if lower_waits || is_received(owned.with_axis(axis, low - depth, low)) {
            begin[axis] += depth;
        }
        if upper_waits || is_received(owned.with_axis(axis, high, high + depth)) {
            end[axis] -= depth;
        }
    }
    IndexBox::between(begin, end)
}
