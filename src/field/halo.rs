//! A halo plan turned into copies within one field's memory.

use super::storage::Storage;
use super::transfers::Transfers;
use super::wall::WallFill;
use super::wanted::Wanted;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::copy_list::CopyList;
use crate::error::Result;
use crate::layout::{AXES, Cells, Layers, Transfer, WideIndex};

pub(super) struct HaloCopies {
    pub(super) wanted: Wanted,
    /// Periodic images of this rank's own cells.
    pub(super) local: CopyList,
    pub(super) walls: WallFill,
    pub(super) sends: Transfers,
    pub(super) receives: Transfers,
    /// The owned cells that are too far from any ghost that waits for a message to read it.
    pub(super) interior: Cells,
}

impl HaloCopies {
    pub(super) fn new(storage: &Storage, wanted: Wanted) -> Self {
        let owned = storage.layout.owned();
        let along_rows = WideIndex::splat(0).shifted(AXES - 1, wanted.layers.depth[AXES - 1]);
        let unread = if wanted.wraps_rows {
            owned.grown_by_axis(along_rows)
        } else {
            owned.with_axis(0, 0, 0)
        };
        Self::outside(storage, wanted, unread)
    }

    /// Leaves out the ghosts in `filled`, none of which may come in a message.
    pub(super) fn outside(storage: &Storage, wanted: Wanted, filled: Cells) -> Self {
        let shape = wanted.layers;
        let Storage { layout, element_bytes, .. } = storage;
        let owned = layout.owned();
        let depth = shape.depth;
        let plan = storage.plan(shape);
        let mut local = CopyList::new(*element_bytes);
        for ((from, to), sides) in plan.local.iter().zip(&plan.local_beyond) {
            for ghosts in to.without(&filled) {
                let cells = ghosts.shifted(from.begin() - to.begin());
                wanted.push_image(&mut local, storage, [cells, ghosts], sides);
            }
        }
        let [sends, receives] = [&plan.sends, &plan.receives].map(|all| wanted.trimmed(all));
        let messages = |transfers: &[Transfer], packs| {
            let message =
                |transfer: &Transfer| (transfer.rank, wanted.list(storage, transfer, packs));
            Transfers::new(transfers.iter().map(message).collect(), packs)
        };
        let layers = storage.walls.layers(layout, shape);
        let layers = layers.iter().flat_map(|layer| layer.outside(filled)).collect();
        let walls = WallFill::new(storage, layers, &receives);
        Self {
            wanted,
            local,
            sends: messages(&sends, true),
            receives: messages(&receives, false),
            interior: interior(owned, depth, &receives, walls.waiting_faces),
            walls,
        }
    }
}

/// What a deep halo needs between two steps, while the cells from other ranks are computed here.
pub(super) struct LocalFill {
    /// For each periodic axis that no rank cuts, after those whose ghosts it copies.
    wraps: Vec<CopyList>,
    walls: WallFill,
}

impl LocalFill {
    /// For a halo of the shape `deep`, of which one step reads `shape`.
    pub(super) fn new(storage: &Storage, deep: Layers, shape: Layers) -> Self {
        let Storage { layout, element_bytes, stored, walls, .. } = storage;
        let domain = layout.domain();
        let cells = deep.reach_along(layout.axes().start, layout.owned());
        let depth = shape.depth;
        let wrap = |axis: usize| {
            let mut list = CopyList::new(*element_bytes);
            let length = domain.end()[axis];
            let plane = |at: i64| stored.part(cells.with_axis(axis, at, at + 1));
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
            wraps: (0..AXES).filter(wraps).map(wrap).collect(),
            walls: WallFill::new(storage, layers, &[]),
        }
    }

    /// # Safety
    /// `storage` must be the one that this was made for, and nothing else may use it.
    pub(super) unsafe fn run(&self, storage: &Storage) -> Result<()> {
        // SAFETY: all of these write its ghosts from its other cells.
        unsafe {
            self.wraps.iter().try_for_each(|list| storage.buffer.copy_within(list))?;
            self.walls.start(storage)
        }
    }
}

/// Only the sides that wait for a message move in. A thin shell across the rows is slow to sweep,
/// so a side that this rank fills by itself should not have one.
fn interior(
    owned: Cells,
    depth: WideIndex,
    receives: &[Transfer],
    waiting_walls: [[bool; 2]; AXES],
) -> Cells {
    let mut begin = owned.begin();
    let mut end = owned.end();
    let is_received = |face: Cells| receives.iter().any(|transfer| transfer.meets(&face));
    for axis in 0..AXES {
        let low = begin[axis];
        let high = end[axis];
        let depth = depth[axis];
        let [lower_waits, upper_waits] = waiting_walls[axis];
        if lower_waits || is_received(owned.with_axis(axis, low - depth, low)) {
            begin[axis] += depth;
        }
        if upper_waits || is_received(owned.with_axis(axis, high, high + depth)) {
            end[axis] -= depth;
        }
    }
    Cells::between(begin, end)
}
