//! Which rank owns which cells.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use super::cut_tree::CutTree;
use super::even_split::{even_split, grid_split};
use super::halo_plan::{HaloPlan, images};
use super::index::Index;
use super::index_box::IndexBox;
use super::layers::Layers;
use super::plane_sums::PlaneSums;
use super::side::WallSupport;
use super::weighted_split::weighted_split;
use super::wide::{AXES, Cells, WideIndex, narrowed, real_axes, widened};
use crate::error::{Result, bail, lock};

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
#[derive(PartialEq, Eq)]
#[repr(transparent)]
pub struct Partition<const D: usize>(pub(crate) WidePartition);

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
        let periodic = widened(periodic, false);
        WidePartition::new(D, domain.widen(), ranks, periodic, widened(splittable, false)).map(Self)
    }

    pub(crate) fn of(wide: &WidePartition) -> &Self {
        debug_assert_eq!(wide.dimensions, D);
        // SAFETY: this type is transparent.
        unsafe { &*std::ptr::from_ref(wide).cast() }
    }

    /// The cells of all ranks together.
    pub fn domain(&self) -> IndexBox<D> {
        self.0.domain().narrow()
    }

    /// The number of ranks, counting those that own nothing.
    pub fn ranks(&self) -> usize {
        self.0.ranks
    }

    /// Which axes wrap around.
    pub fn periodic(&self) -> [bool; D] {
        narrowed(self.0.periodic)
    }

    /// The cells of `rank`: an empty box if it has none, or if there is no such rank.
    pub fn owned(&self, rank: usize) -> IndexBox<D> {
        self.0.owned(rank).narrow()
    }

    /// The rank that owns `index`, or `None` outside the domain, on a periodic axis too.
    pub fn owner(&self, index: impl Into<Index<D>>) -> Option<usize> {
        self.0.owner(index.into().widen())
    }
}

/// A [`Partition`] of any dimension.
pub(crate) struct WidePartition {
    dimensions: usize,
    tree: CutTree,
    ranks: usize,
    periodic: [bool; AXES],
    plans: Mutex<HashMap<(usize, Layers, WallSupport), Arc<HaloPlan>>>,
}

impl WidePartition {
    pub(crate) fn new(
        dimensions: usize,
        domain: Cells,
        ranks: usize,
        periodic: [bool; AXES],
        splittable: [bool; AXES],
    ) -> Result<Self> {
        let shown = || domain.shown(dimensions);
        if let Some(axis) = real_axes(dimensions).position(|axis| domain.shape()[axis] == 0) {
            bail!(
                InvalidInput,
                "the domain {} has no cells on axis {axis}; give every axis at least 1",
                shown()
            );
        }
        if !(1..=MOST_RANKS).contains(&ranks) {
            bail!(
                InvalidInput,
                "cannot divide {} among {ranks} ranks; use 1 to {MOST_RANKS}",
                shown()
            );
        }
        let tree = even_split(domain, ranks, splittable);
        Ok(Self { dimensions, tree, ranks, periodic, plans: Mutex::default() })
    }

    /// A rank for each box of a grid with so many `slabs`, none of which may be empty. No axis wraps.
    pub(crate) fn grid(dimensions: usize, domain: Cells, slabs: [usize; AXES]) -> Self {
        let tree = grid_split(domain, slabs);
        let ranks = slabs.iter().product();
        Self { dimensions, tree, ranks, periodic: [false; AXES], plans: Mutex::default() }
    }

    fn with_tree(&self, tree: CutTree) -> Self {
        Self { tree, plans: Mutex::default(), ..*self }
    }

    /// The same domain cut into boxes of about equal weight. `weigh` fills in the sums for each
    /// level of cuts, to which every cell must add at least 1.
    pub(crate) fn weighted(
        &self,
        splittable: [bool; AXES],
        weigh: &mut dyn FnMut(&mut PlaneSums) -> Result<()>,
    ) -> Result<Self> {
        Ok(self.with_tree(weighted_split(self.domain(), self.ranks, splittable, weigh)?))
    }

    /// The same cuts, with `more` planes at the upper ends, which the ranks there get.
    pub(crate) fn extended(&self, more: WideIndex) -> Self {
        self.with_tree(
            self.tree.over(Cells::between(self.domain().begin(), self.domain().end() + more)),
        )
    }

    /// The same domain shared evenly among the first `ranks`, at least one. The others own nothing.
    pub(crate) fn gathered(&self, ranks: usize) -> Self {
        self.with_tree(even_split(self.domain(), ranks.clamp(1, self.ranks), [true; AXES]))
    }

    /// The partition in which index `j` of the chosen `axes` belongs to the owner of `2 j` here,
    /// unless a rank would lose all its cells. The domain must begin at 0.
    pub(crate) fn halved(&self, axes: [bool; AXES]) -> Option<Self> {
        Some(self.with_tree(self.tree.halved(axes)?))
    }

    pub(crate) fn domain(&self) -> Cells {
        self.tree.domain()
    }

    pub(crate) fn ranks(&self) -> usize {
        self.ranks
    }

    pub(crate) fn periodic(&self) -> [bool; AXES] {
        self.periodic
    }

    pub(crate) fn owned(&self, rank: usize) -> Cells {
        self.tree.cells_of(rank).unwrap_or_else(|| {
            let corner = self.domain().begin();
            let emptied = |cells: Cells, axis| cells.with_axis(axis, corner[axis], corner[axis]);
            real_axes(self.dimensions).fold(self.domain(), emptied)
        })
    }

    pub(crate) fn owner(&self, index: WideIndex) -> Option<usize> {
        self.tree.rank_at(index)
    }

    /// The ranks that own some of `cells`, in order, each with its part.
    pub(crate) fn overlaps(&self, cells: &Cells) -> Vec<(usize, Cells)> {
        let mut parts = Vec::new();
        self.tree.for_each_overlap(cells, |rank, part| parts.push((rank, part)));
        parts
    }

    /// The parts of the domain that fall in `window`, where they are or whole periods away, each
    /// with the place where it falls.
    pub(crate) fn images(&self, window: Cells) -> impl Iterator<Item = (Cells, Cells)> {
        images(self, self.domain(), window)
    }

    /// What `rank` copies, sends and receives to fill these `layers` of ghosts, and to have the
    /// support of the walls that they cross.
    pub(crate) fn halo_plan(
        &self,
        rank: usize,
        layers: Layers,
        support: WallSupport,
    ) -> Arc<HaloPlan> {
        let build = || Arc::new(HaloPlan::new(self, rank, layers, support));
        Arc::clone(lock(&self.plans).entry((rank, layers, support)).or_insert_with(build))
    }
}

impl PartialEq for WidePartition {
    fn eq(&self, other: &Self) -> bool {
        self.ranks == other.ranks && self.periodic == other.periodic && self.tree == other.tree
    }
}

impl Eq for WidePartition {}

impl fmt::Display for WidePartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |cells: Cells| cells.shown(self.dimensions);
        let plural = if self.ranks == 1 { "" } else { "s" };
        write!(f, "{} on {} rank{plural}", shown(self.domain()), self.ranks)?;
        let periodic = &self.periodic[real_axes(self.dimensions)];
        let wrapped = Vec::from_iter((0..self.dimensions).filter(|&axis| periodic[axis]));
        if !wrapped.is_empty() {
            write!(f, ", periodic on axes {wrapped:?}")?;
        }
        if self.tree.cells_of(MOST_BOXES_SHOWN).is_some() {
            let [first, second] = [0, 1].map(|rank| shown(self.owned(rank)));
            let all = self.tree.fingerprint();
            write!(f, ", cut into [{first}, {second}, ...] (fingerprint {all:08x})")?;
        } else if self.ranks > 1 {
            let boxes = Vec::from_iter(self.tree.leaves().into_iter().map(shown));
            write!(f, ", cut into [{}]", boxes.join(", "))?;
        }
        Ok(())
    }
}

impl<const D: usize> fmt::Display for Partition<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<const D: usize> fmt::Debug for Partition<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Partition")
            .field("domain", &self.domain())
            .field("ranks", &self.ranks())
            .field("periodic", &self.periodic())
            .field("fingerprint", &format_args!("{:08x}", self.0.tree.fingerprint()))
            .finish_non_exhaustive()
    }
}
