//! Which rank owns which cells.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::cut_tree::CutTree;
use super::even_split::even_split;
use super::halo_plan::images;
use super::weighted_split::weighted_split;
use super::{HaloPlan, HaloShape, Index, IndexBox, PlaneSums, WallSupport};
use crate::error::{Result, bail};

/// Every rank stores a cut for each of the others, so a wild count must not reach the allocator.
const MOST_RANKS: usize = 1 << 24;

/// With more boxes than this, a partition is printed as the first few and a fingerprint.
const MOST_BOXES_SHOWN: usize = 3;

/// A domain divided into one box for each rank.
///
/// The boxes are near in size and have little surface, on any number of ranks. They need not line
/// up as a grid. Cuts across the last axis count as dearer than others, because its cells are
/// adjacent in memory.
///
/// ```
/// use halofield::{IndexBox, Partition};
///
/// let domain = IndexBox::from_shape([8, 8, 8])?;
/// let partition = Partition::new(domain, 4, [true; 3], [true; 3])?;
/// assert_eq!(partition.owned(1), IndexBox::new([0, 4, 0], [4, 8, 8])?);
/// assert_eq!(partition.owner([7, 0, 3]), Some(2));
/// # Ok::<(), halofield::Error>(())
/// ```
pub struct Partition<const D: usize> {
    tree: CutTree<D>,
    ranks: usize,
    periodic: [bool; D],
    plans: Mutex<PlanCache<D>>,
}

type PlanCache<const D: usize> = HashMap<(usize, HaloShape<D>, WallSupport<D>), Arc<HaloPlan<D>>>;

impl<const D: usize> Partition<D> {
    /// Divides `domain` among `ranks`, cutting only the axes that are `splittable`.
    ///
    /// If those axes have fewer cells than there are ranks, the last ranks own nothing.
    ///
    /// # Errors
    /// If the domain is empty, or `ranks` is 0 or above 2^24.
    pub fn new(
        domain: IndexBox<D>,
        ranks: usize,
        periodic: [bool; D],
        splittable: [bool; D],
    ) -> Result<Self> {
        if let Some(axis) = domain.shape().iter().position(|&extent| extent == 0) {
            bail!(
                InvalidInput,
                "the domain {domain} has no cells on axis {axis}; give every axis at least 1"
            );
        }
        if !(1..=MOST_RANKS).contains(&ranks) {
            bail!(
                InvalidInput,
                "cannot divide {domain} among {ranks} ranks; use 1 to {MOST_RANKS}"
            );
        }
        let tree = even_split(domain, ranks, splittable);
        Ok(Self { tree, ranks, periodic, plans: Mutex::default() })
    }

    /// The same domain cut into boxes of about equal weight. `weigh` fills in the sums for each
    /// level of cuts, to which every cell must add at least 1.
    pub(crate) fn weighted(
        &self,
        splittable: [bool; D],
        weigh: impl FnMut(&mut PlaneSums<D>) -> Result<()>,
    ) -> Result<Self> {
        let tree = weighted_split(self.domain(), self.ranks, splittable, weigh)?;
        Ok(Self { tree, plans: Mutex::default(), ..*self })
    }

    /// The same cuts, with `more` planes at the upper ends, which the ranks there get.
    pub(crate) fn extended(&self, more: Index<D>) -> Self {
        let domain = IndexBox::between(self.domain().begin(), self.domain().end() + more);
        Self { tree: self.tree.over(domain), plans: Mutex::default(), ..*self }
    }

    /// The same domain shared evenly among the first `ranks`, at least one. The others own nothing.
    pub(crate) fn gathered(&self, ranks: usize) -> Self {
        let tree = even_split(self.domain(), ranks.clamp(1, self.ranks), [true; D]);
        Self { tree, plans: Mutex::default(), ..*self }
    }

    /// The partition in which index `j` of the chosen `axes` belongs to the owner of `2 j` here,
    /// unless a rank would lose all its cells. The domain must begin at 0.
    pub(crate) fn halved(&self, axes: [bool; D]) -> Option<Self> {
        Some(Self { tree: self.tree.halved(axes)?, plans: Mutex::default(), ..*self })
    }

    /// The cells of all ranks together.
    pub fn domain(&self) -> IndexBox<D> {
        self.tree.domain()
    }

    /// The number of ranks, counting those that own nothing.
    pub fn ranks(&self) -> usize {
        self.ranks
    }

    /// Which axes wrap around.
    pub fn periodic(&self) -> [bool; D] {
        self.periodic
    }

    /// The cells of `rank`: an empty box if it has none, or if there is no such rank.
    pub fn owned(&self, rank: usize) -> IndexBox<D> {
        let corner = self.domain().begin();
        self.tree.cells_of(rank).unwrap_or(IndexBox::between(corner, corner))
    }

    /// The rank that owns `index`, or `None` outside the domain, on a periodic axis too.
    pub fn owner(&self, index: impl Into<Index<D>>) -> Option<usize> {
        self.tree.rank_at(index.into())
    }

    /// The ranks that own some of `cells`, in order, each with its part.
    pub(crate) fn overlaps(&self, cells: &IndexBox<D>) -> Vec<(usize, IndexBox<D>)> {
        let mut parts = Vec::new();
        self.tree.for_each_overlap(cells, |rank, part| parts.push((rank, part)));
        parts
    }

    /// The parts of the domain that fall in `window`, where they are or whole periods away, each
    /// with the place where it falls.
    pub(crate) fn images(
        &self,
        window: IndexBox<D>,
    ) -> impl Iterator<Item = (IndexBox<D>, IndexBox<D>)> {
        images(self, self.domain(), window)
    }

    /// What `rank` copies, sends and receives to fill ghosts of the given shape, and to have the
    /// support of the walls that they cross.
    pub(crate) fn halo_plan(
        &self,
        rank: usize,
        shape: HaloShape<D>,
        support: WallSupport<D>,
    ) -> Arc<HaloPlan<D>> {
        // Only finished plans are inserted, so a panic cannot leave the cache half-written.
        let mut plans = self.plans.lock().unwrap_or_else(PoisonError::into_inner);
        let build = || Arc::new(HaloPlan::new(self, rank, shape, support));
        Arc::clone(plans.entry((rank, shape, support)).or_insert_with(build))
    }
}

impl<const D: usize> PartialEq for Partition<D> {
    fn eq(&self, other: &Self) -> bool {
        self.ranks == other.ranks && self.periodic == other.periodic && self.tree == other.tree
    }
}

impl<const D: usize> Eq for Partition<D> {}

impl<const D: usize> fmt::Display for Partition<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.ranks == 1 { "" } else { "s" };
        write!(f, "{} on {} rank{plural}", self.domain(), self.ranks)?;
        let wrapped: Vec<usize> = (0..D).filter(|&axis| self.periodic[axis]).collect();
        if !wrapped.is_empty() {
            write!(f, ", periodic on axes {wrapped:?}")?;
        }
        if self.tree.cells_of(MOST_BOXES_SHOWN).is_some() {
            let (first, second, all) = (self.owned(0), self.owned(1), self.tree.fingerprint());
            write!(f, ", cut into [{first}, {second}, ...] (fingerprint {all:08x})")?;
        } else if self.ranks > 1 {
            write!(f, ", cut into {:?}", self.tree.leaves())?;
        }
        Ok(())
    }
}

impl<const D: usize> fmt::Debug for Partition<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Partition")
            .field("domain", &self.domain())
            .field("ranks", &self.ranks)
            .field("periodic", &self.periodic)
            .field("fingerprint", &format_args!("{:08x}", self.tree.fingerprint()))
            .finish_non_exhaustive()
    }
}
