//! Who sends which box to whom to fill ghost cells.
//!
//! Every ghost comes straight from the rank that owns its cell, never through a third, so one
//! round of messages is enough at any depth.

use std::collections::BTreeSet;

use super::layers::Layers;
use super::partition::WidePartition;
use super::wide::{AXES, Cells, WideIndex};
use super::{Index, Side, WallSupport};

/// One rank's part in an exchange. Ghosts beyond a wall are left out; the others appear once.
#[derive(Debug, Default)]
pub(crate) struct HaloPlan {
    /// Owned cells, each with the ghosts of this rank that are their periodic image.
    pub(crate) local: Vec<(Cells, Cells)>,
    /// For each of those, as in a [`Transfer`].
    pub(crate) local_beyond: Vec<[Option<Side>; AXES]>,
    /// Owned cells, for each neighbour in rank order.
    pub(crate) sends: Vec<Transfer>,
    /// Ghosts in unwrapped indices, for each neighbour in rank order, box for box as it sends them.
    pub(crate) receives: Vec<Transfer>,
}

/// The contents of one message. There is at least one box, and none is empty.
#[derive(Debug)]
pub(crate) struct Transfer {
    pub(crate) rank: usize,
    pub(crate) boxes: Vec<Cells>,
    /// For each box, the sides of its receiver to which a kernel must look to depend on it.
    pub(crate) beyond: Vec<[Option<Side>; AXES]>,
}

impl Transfer {
    pub(crate) fn cells(&self) -> usize {
        self.boxes.iter().map(Cells::len).sum()
    }

    /// Whether it holds any of `cells`.
    pub(crate) fn meets(&self, cells: &Cells) -> bool {
        self.boxes.iter().any(|part| !part.intersection(cells).is_empty())
    }
}

impl HaloPlan {
    pub(super) fn new(
        partition: &WidePartition,
        rank: usize,
        shape: Layers,
        support: WallSupport,
    ) -> Self {
        let mine = partition.owned(rank);
        if mine.is_empty() {
            return Self::default();
        }
        let copies = |source, target| copies(partition, source, target, shape, support);
        let local = copies(mine, mine);
        let sides =
            local.iter().map(|&(_, ghosts)| beyond(partition, mine, ghosts, shape, support));
        let mut plan = Self { local_beyond: sides.collect(), local, ..Self::default() };
        // A thin rank at a wall may read ranks that do not read it. A shape that is as deep as any
        // support is symmetric again, so it finds both kinds.
        let depth = Index::from_fn(|axis| {
            shape.depth[axis].max(support.0[axis][0].max(support.0[axis][1]) as i64)
        });
        for rank in neighbours(partition, rank, Layers { depth, ..shape }) {
            let theirs = partition.owned(rank);
            let transfer = |source, target, own_end: fn((Cells, Cells)) -> Cells| {
                let copies = copies(source, target);
                let sides = |&(_, ghosts): &_| beyond(partition, target, ghosts, shape, support);
                let beyond = copies.iter().map(sides).collect();
                Transfer { rank, boxes: copies.into_iter().map(own_end).collect(), beyond }
            };
            plan.sends.push(transfer(mine, theirs, |(cells, _)| cells));
            plan.receives.push(transfer(theirs, mine, |(_, ghosts)| ghosts));
        }
        plan.sends.retain(|transfer| !transfer.boxes.is_empty());
        plan.receives.retain(|transfer| !transfer.boxes.is_empty());
        plan
    }
}

/// The sides of `owned` beyond which all of `ghosts` lie. On a thin rank a wall may be computed from the
/// ghosts of the opposite side, so that axis is left out.
fn beyond(
    partition: &WidePartition,
    owned: Cells,
    ghosts: Cells,
    shape: Layers,
    support: WallSupport,
) -> [Option<Side>; AXES] {
    let reach = owned.grown_by_axis(shape.depth);
    std::array::from_fn(|axis| {
        let crosses = |side: &Side| side.layers_beyond(partition.domain(), axis, reach) > 0;
        let meets_wall = !partition.periodic()[axis] && Side::BOTH.iter().any(crosses);
        let farthest = shape.depth[axis] as usize + support.0[axis][0].max(support.0[axis][1]);
        let is_beyond =
            |side: &Side| side.layers_beyond(owned, axis, ghosts) >= ghosts.shape()[axis] as i64;
        Side::BOTH
            .into_iter()
            .find(is_beyond)
            .filter(|_| !meets_wall || owned.shape()[axis] > farthest)
    })
}

/// The other ranks that own a ghost of `rank`.
fn neighbours(partition: &WidePartition, rank: usize, shape: Layers) -> BTreeSet<usize> {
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
fn copies(
    partition: &WidePartition,
    source: Cells,
    target: Cells,
    shape: Layers,
    support: WallSupport,
) -> Vec<(Cells, Cells)> {
    let reaches = shape.reach(target).map(|reach| support.extend(partition, reach));
    let all = reaches.flat_map(|reach| images(partition, source, reach));
    all.filter(|&(_, image)| image != target).collect()
}

/// The parts of `source` that fall in `window`, where they are or whole periods away, each with
/// the place where it falls.
pub(super) fn images(
    partition: &WidePartition,
    source: Cells,
    window: Cells,
) -> impl Iterator<Item = (Cells, Cells)> {
    let period = partition.domain().end() - partition.domain().begin();
    let mut first = WideIndex::splat(0);
    let mut end = WideIndex::splat(1);
    for axis in (0..AXES).filter(|&axis| partition.periodic()[axis]) {
        first[axis] = (window.begin()[axis] - source.end()[axis]).div_euclid(period[axis]) + 1;
        end[axis] = (window.end()[axis] - 1 - source.begin()[axis]).div_euclid(period[axis]) + 1;
    }
    Cells::between(first, end).iter().filter_map(move |wraps| {
        let offset = Index::from_fn(|axis| wraps[axis] * period[axis]);
        let image = source.shifted(offset).intersection(&window);
        (!image.is_empty()).then(|| (image.shifted(-offset), image))
    })
}

#[cfg(test)]
mod tests;
