//! A box divided among ranks by nested axis-aligned cuts.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::Index;
use super::wide::{AXES, Cells, WideIndex};
use crate::error::Result;

/// A plane through a box. The first `lower_ranks` of the box's ranks get the cells below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cut {
    pub(super) axis: usize,
    pub(super) at: i64,
    pub(super) lower_ranks: usize,
}

/// A binary tree of cuts whose leaves are the ranks in order, none of them empty.
#[derive(Debug)]
pub(super) struct CutTree {
    domain: Cells,
    /// In preorder. A subtree of `n` ranks has `n - 1` cuts, so nodes need no links.
    cuts: Arc<[Cut]>,
    /// Kept, since ranks compare it in every step, and it takes a visit to all boxes.
    fingerprint: OnceLock<u32>,
}

impl CutTree {
    fn new(domain: Cells, cuts: Arc<[Cut]>) -> Self {
        Self { domain, cuts, fingerprint: OnceLock::new() }
    }

    /// Asks `choose` for the cut of every box that has several ranks.
    pub(super) fn build(
        domain: Cells,
        ranks: usize,
        mut choose: impl FnMut(&Cells, usize) -> Cut,
    ) -> Self {
        let mut cuts = Vec::with_capacity(ranks - 1);
        let mut pending = vec![(domain, ranks)];
        while let Some((cells, ranks)) = pending.pop() {
            debug_assert!(ranks > 0 && !cells.is_empty());
            if ranks > 1 {
                let cut = choose(&cells, ranks);
                let (lower, upper) = cells.split(cut.axis, cut.at);
                pending.extend([(upper, ranks - cut.lower_ranks), (lower, cut.lower_ranks)]);
                cuts.push(cut);
            }
        }
        Self::new(domain, cuts.into())
    }

    /// Like [`Self::build`], but asks for the cuts of all boxes at one depth together.
    pub(super) fn build_by_level(
        domain: Cells,
        ranks: usize,
        mut choose: impl FnMut(&[(Cells, usize)]) -> Result<Vec<Cut>>,
    ) -> Result<Self> {
        let mut chosen = HashMap::new();
        let mut level = vec![(domain, ranks)];
        loop {
            level.retain(|&(_, ranks)| ranks > 1);
            if level.is_empty() {
                return Ok(Self::build(domain, ranks, |cells, _| chosen[cells]));
            }
            let cuts = choose(&level)?;
            for ((cells, ranks), cut) in std::mem::take(&mut level).into_iter().zip(cuts) {
                let (lower, upper) = cells.split(cut.axis, cut.at);
                level.extend([(lower, cut.lower_ranks), (upper, ranks - cut.lower_ranks)]);
                chosen.insert(cells, cut);
            }
        }
    }

    /// The same cuts through a box that holds this tree's.
    pub(super) fn over(&self, domain: Cells) -> Self {
        Self::new(domain, Arc::clone(&self.cuts))
    }

    /// The cuts of the grid that keeps the even indices of the chosen `axes`, unless that would
    /// leave a rank with no cells. The domain must begin at 0.
    pub(super) fn halved(&self, axes: [bool; AXES]) -> Option<Self> {
        let halve = |axis: usize, at: i64| if axes[axis] { (at + 1) / 2 } else { at };
        let corner = |index: WideIndex| Index::from_fn(|axis| halve(axis, index[axis]));
        let halved = |cells: Cells| Cells::between(corner(cells.begin()), corner(cells.end()));
        let cuts = self.cuts.iter().map(|cut| Cut { at: halve(cut.axis, cut.at), ..*cut });
        let keeps_all = self.leaves().into_iter().all(|cells| !halved(cells).is_empty());
        keeps_all.then(|| Self::new(halved(self.domain), cuts.collect()))
    }

    pub(super) fn domain(&self) -> Cells {
        self.domain
    }

    /// The cells of `rank`, if it is a leaf.
    pub(super) fn cells_of(&self, rank: usize) -> Option<Cells> {
        (rank <= self.cuts.len()).then(|| self.descend(|upper| rank >= upper.first_rank).cells)
    }

    /// The rank that holds `index`, if it is in the domain.
    pub(super) fn rank_at(&self, index: WideIndex) -> Option<usize> {
        let mut cuts = &self.cuts[..];
        let mut rank = 0;
        while let Some((cut, rest)) = cuts.split_first() {
            let (lower, upper) = rest.split_at(cut.lower_ranks - 1);
            let is_above = index[cut.axis] >= cut.at;
            cuts = if is_above { upper } else { lower };
            rank += if is_above { cut.lower_ranks } else { 0 };
        }
        self.domain.contains(index).then_some(rank)
    }

    /// Calls `visit` in rank order with each rank's part of `cells`, unless that is empty.
    pub(super) fn for_each_overlap(&self, cells: &Cells, mut visit: impl FnMut(usize, Cells)) {
        let mut pending = vec![Subtree { cells: self.domain.intersection(cells), ..self.root() }];
        while let Some(subtree) = pending.pop() {
            if subtree.cells.is_empty() {
                continue;
            }
            match subtree.halves() {
                Some((lower, upper)) => pending.extend([upper, lower]),
                None => visit(subtree.first_rank, subtree.cells),
            }
        }
    }

    /// The cells of each rank that has any.
    pub(super) fn leaves(&self) -> Vec<Cells> {
        let mut leaves = Vec::with_capacity(self.cuts.len() + 1);
        self.for_each_overlap(&self.domain, |_, cells| leaves.push(cells));
        leaves
    }

    /// A hash that is the same in every process and build, which the standard library's need not be.
    pub(super) fn fingerprint(&self) -> u32 {
        *self.fingerprint.get_or_init(|| {
            let corners =
                self.leaves().into_iter().flat_map(|cells| [cells.begin().0, cells.end().0]);
            let hash = corners.flatten().fold(1u64, |hash, corner| {
                let product = (hash ^ corner as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                product ^ product >> 32
            });
            hash as u32
        })
    }

    fn root(&self) -> Subtree<'_> {
        Subtree { cells: self.domain, first_rank: 0, cuts: &self.cuts }
    }

    fn descend(&self, take_upper: impl Fn(&Subtree<'_>) -> bool) -> Subtree<'_> {
        let mut subtree = self.root();
        while let Some((lower, upper)) = subtree.halves() {
            subtree = if take_upper(&upper) { upper } else { lower };
        }
        subtree
    }
}

/// Parallel cuts give the same boxes in whichever order they are made, so the leaves decide.
impl PartialEq for CutTree {
    fn eq(&self, other: &Self) -> bool {
        let has_same_cuts = Arc::ptr_eq(&self.cuts, &other.cuts) || self.cuts == other.cuts;
        self.domain == other.domain && (has_same_cuts || self.leaves() == other.leaves())
    }
}

struct Subtree<'tree> {
    cells: Cells,
    first_rank: usize,
    cuts: &'tree [Cut],
}

impl Subtree<'_> {
    /// The parts below and above the first cut, or `None` for a single rank.
    fn halves(&self) -> Option<(Self, Self)> {
        let (cut, rest) = self.cuts.split_first()?;
        let (lower_cuts, upper_cuts) = rest.split_at(cut.lower_ranks - 1);
        let (lower, upper) = self.cells.split(cut.axis, cut.at);
        Some((
            Self { cells: lower, first_rank: self.first_rank, cuts: lower_cuts },
            Self { cells: upper, first_rank: self.first_rank + cut.lower_ranks, cuts: upper_cuts },
        ))
    }
}
