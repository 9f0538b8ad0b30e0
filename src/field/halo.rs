//! A halo plan turned into copies within one field's memory.

use super::storage::Storage;
use super::wall::WallFill;
use crate::dispatch::copy::CopyList;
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
        let Storage { layout, element_bytes, stored, .. } = storage;
        let (owned, depth) = (layout.owned(), Index(shape.depth.map(|depth| depth as i64)));
        let plan = storage.plan(shape);
        let mut local = CopyList::new(*element_bytes);
        for (from, to) in &plan.local {
            local.push(&stored.part(from.widen()), &stored.part(to.widen()));
        }
        let messages = |transfers: &[Transfer<D>], list: fn(usize, &_, &[_]) -> CopyList| {
            let message = |transfer: &Transfer<D>| {
                let boxes: Vec<_> = transfer.boxes.iter().map(IndexBox::widen).collect();
                (transfer.rank, list(*element_bytes, stored, &boxes))
            };
            transfers.iter().map(message).collect()
        };
        let walls = WallFill::new(storage, shape, &plan.receives);
        Self {
            local,
            sends: messages(&plan.sends, CopyList::packing),
            receives: messages(&plan.receives, CopyList::unpacking),
            interior: interior(owned, depth, &plan.receives, walls.waiting_faces),
            walls,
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
