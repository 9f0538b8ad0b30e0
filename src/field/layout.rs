//! A partition bound to a context and a mesh.

use std::fmt;
use std::sync::Arc;

use super::exchange::SpareMessages;
use crate::context::Context;
use crate::error::{Result, bail};
use crate::kernel::vector::Vector;
use crate::layout::{Centring, Index, IndexBox, Mesh, Partition};

/// Far beyond any use, and low enough that no extent can overflow.
const WIDEST_GHOSTS: usize = 1 << 20;

/// The most periodic images of the domain that a halo may hold.
const MOST_IMAGES: usize = 1 << 20;

/// A mesh, shared among the ranks of a context, with a centring and a ghost width. Clones are cheap.
///
/// ```
/// use halofield::prelude::*;
///
/// Job::new().ranks(4).try_run(|context| {
///     let columns = Layout::builder([8, 8, 32]).splittable([true, true, false]).build(context)?;
///     assert_eq!(columns.owned().shape(), [4, 4, 32]);
///     assert_eq!(columns.with_ghost_width(2)?.with_ghosts().shape(), [8, 8, 36]);
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Clone)]
pub struct Layout<const D: usize> {
    grid: Arc<Grid<D>>,
    centring: Centring<D>,
    /// That of the points, which on a nodal axis with walls outnumber the cells.
    partition: Arc<Partition<D>>,
    owned: IndexBox<D>,
    ghost_width: usize,
}

/// What layouts that differ only in centring and ghost width have in common.
struct Grid<const D: usize> {
    context: Context,
    mesh: Mesh<D>,
    cells: Arc<Partition<D>>,
    splittable: [bool; D],
    spare_messages: SpareMessages,
}

/// The settings of a [`Layout`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LayoutBuilder<const D: usize> {
    shape: [usize; D],
    periodic: [bool; D],
    splittable: [bool; D],
    ghost_width: usize,
    origin: [f64; D],
    spacing: [f64; D],
}

impl<const D: usize> LayoutBuilder<D> {
    /// Sets the axes that wrap around. By default none does.
    pub fn periodic(self, periodic: [bool; D]) -> Self {
        Self { periodic, ..self }
    }

    /// Sets the axes that may be cut among the ranks. By default all may.
    pub fn splittable(self, splittable: [bool; D]) -> Self {
        Self { splittable, ..self }
    }

    /// Sets the layers of ghost cells on every side. The default is 1.
    pub fn ghost_width(self, ghost_width: usize) -> Self {
        Self { ghost_width, ..self }
    }

    /// Sets the lowest corner of the mesh. The default is 0.
    pub fn origin(self, origin: [f64; D]) -> Self {
        Self { origin, ..self }
    }

    /// Sets the length of a cell on each axis. The default is 1.
    pub fn spacing(self, spacing: [f64; D]) -> Self {
        Self { spacing, ..self }
    }

    /// Sets the spacing from the length of each whole axis.
    pub fn size(self, size: [f64; D]) -> Self {
        let spacing = std::array::from_fn(|axis| size[axis] / self.shape[axis] as f64);
        self.spacing(spacing)
    }

    /// Shares the grid among the ranks of `context`, with little surface between them. Collective.
    ///
    /// # Errors
    /// If the grid is empty or absurdly large, a length is not positive and finite, or the ranks
    /// gave different settings.
    pub fn build(self, context: &Context) -> Result<Layout<D>> {
        let own = format!("{self:?}").replace("LayoutBuilder ", "");
        let first = context.communicator().broadcast(0, own.clone().into_bytes())?;
        context.communicator().agree(check_same(&own, &first, context.rank()))?;
        let domain = IndexBox::from_shape(self.shape)?;
        let partition = Partition::new(domain, context.ranks(), self.periodic, self.splittable)?;
        let mesh = Mesh::new(self.shape, self.origin, self.spacing)?;
        Layout::of_cells(context, mesh, partition, self.splittable)
            .with_ghost_width(self.ghost_width)
    }
}

fn check_same(own: &str, first: &[u8], rank: usize) -> Result<()> {
    if own.as_bytes() != first {
        let first = String::from_utf8_lossy(first);
        bail!(
            InvalidInput,
            "all ranks must build the same layout, but rank 0 has {first} and rank {rank} has {own}"
        );
    }
    Ok(())
}

impl<const D: usize> Layout<D> {
    /// Starts a layout for the cells from 0 up to `shape`.
    pub fn builder(shape: [usize; D]) -> LayoutBuilder<D> {
        LayoutBuilder {
            shape,
            periodic: [false; D],
            splittable: [true; D],
            ghost_width: 1,
            origin: [0.0; D],
            spacing: [1.0; D],
        }
    }

    /// The cell centres of `mesh`, with no ghosts. All ranks must give the same arguments.
    pub(crate) fn of_cells(
        context: &Context,
        mesh: Mesh<D>,
        cells: Partition<D>,
        splittable: [bool; D],
    ) -> Self {
        let (owned, partition) = (cells.owned(context.rank()), Arc::new(cells));
        let (context, cells, spare_messages) =
            (context.clone(), Arc::clone(&partition), SpareMessages::default());
        let grid = Arc::new(Grid { context, mesh, cells, splittable, spare_messages });
        Self { grid, centring: Centring::CELL, partition, owned, ghost_width: 0 }
    }

    /// This layout with other cuts through its cells. All ranks must give the same.
    pub(super) fn with_cuts(&self, cells: Partition<D>) -> Self {
        let recut = Self::of_cells(self.context(), *self.mesh(), cells, self.splittable());
        Self { ghost_width: self.ghost_width, ..recut.with_centring(self.centring) }
    }

    /// The same partition with another ghost width. Fields of both can be used together.
    ///
    /// # Errors
    /// If the width is absurd.
    pub fn with_ghost_width(&self, ghost_width: usize) -> Result<Self> {
        let (shape, periodic) = (self.mesh().shape(), self.partition().periodic());
        let wraps = (0..D)
            .filter(|&axis| periodic[axis])
            .map(|axis| ghost_width.min(WIDEST_GHOSTS).div_ceil(shape[axis]));
        let images = wraps.fold(1usize, |images, wraps| images.saturating_mul(2 * wraps + 1));
        if ghost_width > WIDEST_GHOSTS || images > MOST_IMAGES {
            bail!(
                InvalidInput,
                "a ghost width of {ghost_width} is too much for a grid of {shape:?}: the most is \
                 {WIDEST_GHOSTS} layers, holding {MOST_IMAGES} periodic images of the grid"
            );
        }
        Ok(Self { ghost_width, ..self.clone() })
    }

    /// The same cells with their values at other points. Kernels can mix fields of both.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// halofield::run(|context| {
    ///     let cells = Layout::builder([8, 4]).periodic([false, true]).build(context)?;
    ///     let nodes = cells.with_centring(Centring::NODE);
    ///     assert_eq!(nodes.domain().shape(), [9, 4]);
    ///     assert_eq!(nodes.position([8, 1]), Vector([8.0, 1.0]));
    ///     Ok(())
    /// });
    /// ```
    #[must_use]
    pub fn with_centring(&self, centring: Centring<D>) -> Self {
        let (cells, more) = (&self.grid.cells, self.points_beyond_the_cells(centring));
        let partition = match () {
            _ if centring == self.centring => Arc::clone(&self.partition),
            _ if more == Index::splat(0) => Arc::clone(cells),
            _ => Arc::new(cells.extended(more)),
        };
        let (grid, owned) = (Arc::clone(&self.grid), partition.owned(self.context().rank()));
        Self { grid, centring, partition, owned, ghost_width: self.ghost_width }
    }

    /// 1 on each axis whose upper wall has points of this centring, else 0.
    pub(crate) fn points_beyond_the_cells(&self, centring: Centring<D>) -> Index<D> {
        let periodic = self.partition.periodic();
        Index::from_fn(|axis| (centring.nodal()[axis] && !periodic[axis]).into())
    }

    /// Where the cells are in space.
    pub fn mesh(&self) -> &Mesh<D> {
        &self.grid.mesh
    }

    /// Where in its cell each value sits.
    pub fn centring(&self) -> Centring<D> {
        self.centring
    }

    /// The place in space of the point with this index, which may be outside the domain.
    pub fn position(&self, index: impl Into<Index<D>>) -> Vector<f64, D> {
        let index = index.into();
        Vector(std::array::from_fn(|axis| {
            self.mesh().coordinate(axis, index[axis] as f64 + self.centring.offset(axis))
        }))
    }

    /// The rank that this belongs to.
    pub fn context(&self) -> &Context {
        &self.grid.context
    }

    /// Which rank owns which cells.
    pub fn partition(&self) -> &Partition<D> {
        &self.partition
    }

    /// The points of all ranks: one for each cell, and on a nodal axis also those on its upper wall.
    pub fn domain(&self) -> IndexBox<D> {
        self.partition().domain()
    }

    /// The cells of this rank. With more ranks than cells, some have none.
    pub fn owned(&self) -> IndexBox<D> {
        self.owned
    }

    /// The cells of this rank, and its ghosts.
    pub fn with_ghosts(&self) -> IndexBox<D> {
        self.owned().grown(self.ghost_width as i64)
    }

    /// The layers of ghost cells on every side.
    pub fn ghost_width(&self) -> usize {
        self.ghost_width
    }

    pub(super) fn full_depth(&self) -> Index<D> {
        Index::splat(self.ghost_width as i64)
    }

    pub(super) fn spare_messages(&self) -> &SpareMessages {
        &self.grid.spare_messages
    }

    /// The axes that may be cut among the ranks.
    pub fn splittable(&self) -> [bool; D] {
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

    /// What is the same on all ranks, in words. Their devices may differ.
    pub(crate) fn description(&self) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let mesh = self.mesh();
            write!(f, "{}", self.partition())?;
            if self.centring != Centring::CELL {
                write!(f, ", at {}", self.centring)?;
            }
            if (mesh.origin(), mesh.spacing()) != ([0.0; D], [1.0; D]) {
                write!(f, ", origin {:?}, spacing {:?}", mesh.origin(), mesh.spacing())?;
            }
            write!(f, ", ghost width {}", self.ghost_width)
        })
    }
}

impl<const D: usize> fmt::Debug for Layout<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, on {}", self.description(), self.context().device())
    }
}
