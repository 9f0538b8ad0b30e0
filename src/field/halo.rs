//! A halo plan turned into copies within one field's memory.

use super::storage::Storage;
use super::wall::{Wall, mirrored_planes};
use crate::dispatch::copy::CopyList;
use crate::layout::{HaloShape, Index, IndexBox, Transfer};

pub(super) struct HaloCopies<const D: usize> {
    /// Periodic images of this rank's own cells.
    pub(super) local: CopyList,
    /// One list for each axis with walls. They run in turn, which also fills the corners.
    pub(super) walls: Vec<CopyList>,
    /// Whether the walls copy cells that arrive in messages, and so must wait for those.
    pub(super) walls_need_messages: bool,
    pub(super) sends: Vec<(usize, CopyList)>,
    pub(super) receives: Vec<(usize, CopyList)>,
    /// The owned cells that are too far from any ghost in a message to read it.
    pub(super) interior: IndexBox<D>,
}

impl<const D: usize> HaloCopies<D> {
    pub(super) fn new(storage: &Storage<D>, shape: HaloShape<D>) -> Self {
        let Storage { layout, element_bytes, geometry, .. } = storage;
        let (owned, depth) = (layout.owned(), Index(shape.depth.map(|depth| depth as i64)));
        let plan = layout.partition().halo_plan(layout.context().rank(), shape);
        let within = |pairs: &mut dyn Iterator<Item = (IndexBox<D>, IndexBox<D>)>| {
            let mut list = CopyList::new(*element_bytes);
            pairs.for_each(|(from, to)| {
                list.push(&geometry.part(from.widen()), &geometry.part(to.widen()))
            });
            list
        };
        let messages = |transfers: &[Transfer<D>], list: fn(usize, &_, &[_]) -> CopyList| {
            let message = |transfer: &Transfer<D>| {
                let boxes: Vec<_> = transfer.boxes.iter().map(IndexBox::widen).collect();
                (transfer.rank, list(*element_bytes, geometry, &boxes))
            };
            transfers.iter().map(message).collect()
        };

        let mirrors = storage.walls == Wall::Mirror && !owned.is_empty();
        let walled = (0..D).filter(|&axis| mirrors && !layout.partition().periodic()[axis]);
        let planes = |axis| {
            let reach =
                if shape.corners { depth } else { Index::splat(0).shifted(axis, depth[axis]) };
            mirrored_planes(owned.grow_by_axis(reach), layout.domain(), axis)
        };
        let walls = walled.clone().map(|axis| within(&mut planes(axis)));
        let mirrors_ghosts = walled.flat_map(planes).any(|(image, _)| !owned.covers(&image));
        Self {
            local: within(&mut plan.local.iter().copied()),
            walls: walls.filter(|list| list.bytes() > 0).collect(),
            walls_need_messages: !plan.receives.is_empty() && mirrors_ghosts,
            sends: messages(&plan.sends, CopyList::packing),
            receives: messages(&plan.receives, CopyList::unpacking),
            interior: interior(owned, depth, &plan.receives),
        }
    }
}

/// Only the sides that wait for a message move in. A thin shell across the rows is slow to sweep,
/// so a side that this rank fills by itself should not have one.
fn interior<const D: usize>(
    owned: IndexBox<D>,
    depth: Index<D>,
    receives: &[Transfer<D>],
) -> IndexBox<D> {
    let (mut begin, mut end) = (owned.begin(), owned.end());
    let is_received = |face: IndexBox<D>| {
        receives
            .iter()
            .flat_map(|transfer| &transfer.boxes)
            .any(|cells| !cells.intersect(&face).is_empty())
    };
    for axis in 0..D {
        let (low, high, depth) = (begin[axis], end[axis], depth[axis]);
        if is_received(owned.with_axis(axis, low - depth, low)) {
            begin[axis] += depth;
        }
        if is_received(owned.with_axis(axis, high, high + depth)) {
            end[axis] -= depth;
        }
    }
    IndexBox::between(begin, end)
}
