//! Who sends which box to whom to fill ghost cells.
//!
//! Every ghost comes straight from the rank that owns its cell, never through a third, so one
//! round of messages is enough at any depth.

use std::collections::BTreeSet;

use super::{Index, IndexBox, Partition, WallSupport};

/// Which ghosts around a rank's box are filled.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct HaloShape<const D: usize> {
    /// Layers on both sides of each axis.
    pub(crate) depth: [usize; D],
    /// Whether edges and corners are filled as well as faces.
    pub(crate) corners: bool,
}

impl<const D: usize> HaloShape<D> {
    /// The box that holds `owned` and all ghosts that are outside it along `axis`.
    pub(crate) fn reach_along(&self, axis: usize, owned: IndexBox<D>) -> IndexBox<D> {
        let depth = Index(self.depth.map(|layers| layers as i64));
        let along = Index::splat(0).shifted(axis, depth[axis]);
        owned.grown_by_axis(if self.corners { depth } else { along })
    }

    /// Boxes that hold `owned` and its ghosts. They overlap only in `owned`.
    fn reach(&self, owned: IndexBox<D>) -> impl Iterator<Item = IndexBox<D>> {
        (0..if self.corners { 1 } else { D }).map(move |axis| self.reach_along(axis, owned))
    }
}

/// One rank's part in an exchange. Ghosts beyond a wall are left out; the others appear once.
#[derive(Debug, Default)]
pub(crate) struct HaloPlan<const D: usize> {
    /// Owned cells, each with the ghosts of this rank that are their periodic image.
    pub(crate) local: Vec<(IndexBox<D>, IndexBox<D>)>,
    /// Owned cells, for each neighbour in rank order.
    pub(crate) sends: Vec<Transfer<D>>,
    /// Ghosts in unwrapped indices, for each neighbour in rank order, box for box as it sends them.
    pub(crate) receives: Vec<Transfer<D>>,
}

/// The contents of one message. There is at least one box, and none is empty.
#[derive(Debug)]
pub(crate) struct Transfer<const D: usize> {
    pub(crate) rank: usize,
    pub(crate) boxes: Vec<IndexBox<D>>,
}

impl<const D: usize> Transfer<D> {
    /// Whether it holds any of `cells`.
    pub(crate) fn meets(&self, cells: &IndexBox<D>) -> bool {
        self.boxes.iter().any(|part| !part.intersection(cells).is_empty())
    }
}

impl<const D: usize> HaloPlan<D> {
    pub(super) fn new(
        partition: &Partition<D>,
        rank: usize,
        shape: HaloShape<D>,
        support: WallSupport<D>,
    ) -> Self {
        let mine = partition.owned(rank);
        if mine.is_empty() {
            return Self::default();
        }
        let copies = |source, target| copies(partition, source, target, shape, support);
        let mut plan = Self { local: copies(mine, mine), ..Self::default() };
        // A thin rank at a wall may read ranks that do not read it. A shape that is as deep as any
        // support is symmetric again, so it finds both kinds.
        let depth = std::array::from_fn(|axis| {
            support.0[axis].into_iter().fold(shape.depth[axis], usize::max)
        });
        for rank in neighbours(partition, rank, HaloShape { depth, ..shape }) {
            let theirs = partition.owned(rank);
            let sent = copies(mine, theirs).into_iter().map(|(cells, _)| cells);
            plan.sends.push(Transfer { rank, boxes: sent.collect() });
            let filled = copies(theirs, mine).into_iter().map(|(_, cells)| cells);
            plan.receives.push(Transfer { rank, boxes: filled.collect() });
        }
        plan.sends.retain(|transfer| !transfer.boxes.is_empty());
        plan.receives.retain(|transfer| !transfer.boxes.is_empty());
        plan
    }
}

/// The other ranks that own a ghost of `rank`.
fn neighbours<const D: usize>(
    partition: &Partition<D>,
    rank: usize,
    shape: HaloShape<D>,
) -> BTreeSet<usize> {
    let mut owners = BTreeSet::new();
    for reach in shape.reach(partition.owned(rank)) {
        for (cells, _) in partition.images(reach) {
            owners.extend(partition.overlaps(&cells).into_iter().map(|(owner, _)| owner));
        }
    }
    owners.remove(&rank);
    owners
}

/// The parts of `source` that are ghosts of `target`, each with those ghosts. Sender and receiver
/// both call this, which is why they agree on the order.
fn copies<const D: usize>(
    partition: &Partition<D>,
    source: IndexBox<D>,
    target: IndexBox<D>,
    shape: HaloShape<D>,
    support: WallSupport<D>,
) -> Vec<(IndexBox<D>, IndexBox<D>)> {
    let reaches = shape.reach(target).map(|reach| support.extend(partition, reach));
    let all = reaches.flat_map(|reach| images(partition, source, reach));
    all.filter(|&(_, image)| image != target).collect()
}

/// The parts of `source` that fall in `window`, where they are or whole periods away, each with
/// the place where it falls.
pub(super) fn images<const D: usize>(
    partition: &Partition<D>,
    source: IndexBox<D>,
    window: IndexBox<D>,
) -> impl Iterator<Item = (IndexBox<D>, IndexBox<D>)> {
    let period = partition.domain().end() - partition.domain().begin();
    let (mut first, mut end) = (Index::<D>::splat(0), Index::<D>::splat(1));
    for axis in (0..D).filter(|&axis| partition.periodic()[axis]) {
        first[axis] = (window.begin()[axis] - source.end()[axis]).div_euclid(period[axis]) + 1;
        end[axis] = (window.end()[axis] - 1 - source.begin()[axis]).div_euclid(period[axis]) + 1;
    }
    IndexBox::between(first, end).iter().filter_map(move |wraps| {
        let offset = Index::from_fn(|axis| wraps[axis] * period[axis]);
        let image = source.shifted(offset).intersection(&window);
        (!image.is_empty()).then(|| (image.shifted(-offset), image))
    })
}

#[cfg(test)]
mod tests;
