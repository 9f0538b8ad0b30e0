//! A layout of any dimension. Its axes are counted as in a wide index.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::context::Context;
use crate::dispatch::memory::message::MessagePool;
use crate::error::{Result, bail};
use crate::layout::{
    AXES, Cells, Centring, Index, Layers, WideIndex, WideMesh, WidePartition, real_axes,
};

/// Far beyond any use, and low enough that no extent can overflow.
const WIDEST_GHOSTS: usize = 1 << 20;

/// The most periodic images of the domain that a halo may hold.
const MOST_IMAGES: usize = 1 << 20;

#[derive(Clone)]
pub(crate) struct WideLayout {
    grid: Arc<SharedGrid>,
    centring: Centring<AXES>,
    /// That of the points, which on a nodal axis with walls outnumber the cells.
    partition: Arc<WidePartition>,
    owned: Cells,
    ghost_width: usize,
    is_by_component: bool,
}

/// What layouts that differ only in centring and ghost width have in common.
struct SharedGrid {
    context: Context,
    mesh: WideMesh,
    cells: Arc<WidePartition>,
    splittable: [bool; AXES],
    messages: Arc<MessagePool>,
}

impl WideLayout {
    /// The cell centres of `mesh`, with no ghosts. All ranks must give the same arguments.
    pub(crate) fn of_cells(
        context: &Context,
        mesh: WideMesh,
        cells: WidePartition,
        splittable: [bool; AXES],
    ) -> Self {
        Self::sharing(context, mesh, Arc::new(cells), splittable)
    }

    fn sharing(
        context: &Context,
        mesh: WideMesh,
        partition: Arc<WidePartition>,
        splittable: [bool; AXES],
    ) -> Self {
        let owned = partition.owned(context.rank());
        let grid = Arc::new(SharedGrid {
            context: context.clone(),
            mesh,
            cells: Arc::clone(&partition),
            splittable,
            messages: Arc::new(MessagePool::new(context.communicator(), context.device())),
        });
        Self {
            grid,
            centring: Centring::CELL,
            partition,
            owned,
            ghost_width: 0,
            is_by_component: false,
        }
    }

    /// This layout with other cuts through its cells. All ranks must give the same.
    pub(super) fn with_cuts(&self, cells: WidePartition) -> Self {
        let recut = Self::of_cells(self.context(), *self.mesh(), cells, self.splittable());
        let Self { ghost_width, is_by_component, .. } = *self;
        Self { ghost_width, is_by_component, ..recut.with_centring(self.centring) }
    }

    /// Its points on another `mesh` of the same shape, with no ghosts.
    pub(crate) fn with_mesh(&self, mesh: WideMesh) -> Self {
        Self::sharing(self.context(), mesh, Arc::clone(&self.grid.cells), self.splittable())
            .with_centring(self.centring)
    }

    pub(crate) fn with_ghost_width(&self, ghost_width: usize) -> Result<Self> {
        let shape = self.mesh().shape;
        let periodic = self.axes().filter(|&axis| self.partition.periodic()[axis]);
        let wraps = periodic.map(|axis| ghost_width.min(WIDEST_GHOSTS).div_ceil(shape[axis]));
        let images = wraps.fold(1usize, |images, wraps| images.saturating_mul(2 * wraps + 1));
        if ghost_width > WIDEST_GHOSTS || images > MOST_IMAGES {
            bail!(
                InvalidInput,
                "a ghost width of {ghost_width} is too much for a grid of {:?}: the most is \
                 {WIDEST_GHOSTS} layers, holding {MOST_IMAGES} periodic images of the grid",
                &shape[self.axes()]
            );
        }
        Ok(Self { ghost_width, ..self.clone() })
    }

    pub(crate) fn with_centring(&self, centring: Centring<AXES>) -> Self {
        let more = self.points_beyond_the_cells(centring);
        let partition = match () {
            _ if centring == self.centring => Arc::clone(&self.partition),
            _ if more == Index::splat(0) => Arc::clone(&self.grid.cells),
            _ => Arc::new(self.grid.cells.extended(more)),
        };
        let owned = partition.owned(self.context().rank());
        Self { grid: Arc::clone(&self.grid), centring, partition, owned, ..*self }
    }

    pub(super) fn by_component(self, is_by_component: bool) -> Self {
        Self { is_by_component, ..self }
    }

    pub(super) fn is_by_component(&self) -> bool {
        self.is_by_component
    }

    /// 1 on each axis whose upper wall has points of this centring, else 0.
    pub(crate) fn points_beyond_the_cells(&self, centring: Centring<AXES>) -> WideIndex {
        let periodic = self.partition.periodic();
        Index::from_fn(|axis| (centring.nodal()[axis] && !periodic[axis]).into())
    }

    #[inline]
    pub(crate) fn dimensions(&self) -> usize {
        self.grid.mesh.dimensions
    }

    /// The real axes.
    pub(crate) fn axes(&self) -> Range<usize> {
        real_axes(self.dimensions())
    }

    /// The number by which users know a real `axis`.
    pub(crate) fn shown_axis(&self, axis: usize) -> usize {
        axis - self.axes().start
    }

    #[inline]
    pub(crate) fn mesh(&self) -> &WideMesh {
        &self.grid.mesh
    }

    pub(crate) fn centring(&self) -> Centring<AXES> {
        self.centring
    }

    /// The coordinate of the points with this `index` on `axis`.
    #[inline]
    pub(crate) fn coordinate(&self, axis: usize, index: i64) -> f64 {
        self.mesh().coordinate(axis, index as f64 + self.centring.offset(axis))
    }

    pub(crate) fn context(&self) -> &Context {
        &self.grid.context
    }

    pub(crate) fn partition(&self) -> &WidePartition {
        &self.partition
    }

    pub(crate) fn domain(&self) -> Cells {
        self.partition.domain()
    }

    #[inline]
    pub(crate) fn owned(&self) -> Cells {
        self.owned
    }

    pub(crate) fn with_ghosts(&self) -> Cells {
        self.owned.grown_by_axis(self.whole_halo().depth)
    }

    pub(crate) fn ghost_width(&self) -> usize {
        self.ghost_width
    }

    /// So many `layers` on each real axis.
    pub(crate) fn depth(&self, layers: usize) -> WideIndex {
        Index::from_fn(|axis| if self.axes().contains(&axis) { layers as i64 } else { 0 })
    }

    pub(crate) fn whole_halo(&self) -> Layers {
        Layers { depth: self.depth(self.ghost_width), corners: true }
    }

    pub(super) fn messages(&self) -> &Arc<MessagePool> {
        &self.grid.messages
    }

    pub(crate) fn splittable(&self) -> [bool; AXES] {
        self.grid.splittable
    }

    /// Whether both have the same mesh, and each rank the same cells and the same neighbours.
    /// Their centrings and ghost widths may differ.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.grid, &other.grid)
            || (self.context().is_same_rank(other.context())
                && self.mesh() == other.mesh()
                && self.grid.cells == other.grid.cells)
    }

    /// A box of it, for a message.
    pub(crate) fn shown(&self, cells: Cells) -> String {
        cells.shown(self.dimensions())
    }

    pub(crate) fn shown_centring(&self) -> String {
        self.centring.shown(self.dimensions())
    }

    /// What is the same on all ranks, in words. Their devices may differ.
    pub(crate) fn description(&self) -> impl fmt::Display {
        LayoutInWords(self)
    }
}

struct LayoutInWords<'a>(&'a WideLayout);

impl fmt::Display for LayoutInWords<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(layout) = self;
        let WideMesh { origin, spacing, .. } = layout.mesh();
        write!(f, "{}", layout.partition)?;
        if layout.centring != Centring::CELL {
            write!(f, ", at {}", layout.shown_centring())?;
        }
        if *origin != [0.0; AXES] || *spacing != [1.0; AXES] {
            write!(
                f,
                ", origin {:?}, spacing {:?}",
                &origin[layout.axes()],
                &spacing[layout.axes()]
            )?;
        }
        write!(f, ", ghost width {}", layout.ghost_width)
    }
}

impl fmt::Debug for WideLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, on {}", self.description(), self.context().device())
    }
}
