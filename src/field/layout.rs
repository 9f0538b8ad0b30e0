//! A partition bound to a context and a mesh.

use std::fmt;

use super::wide_layout::WideLayout;
use crate::context::Context;
use crate::error::{Result, error};
use crate::kernel::vector::Vector;
use crate::layout::{AXES, Centring, Index, IndexBox, Mesh, Partition, narrowed, widened};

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
#[repr(transparent)]
pub struct Layout<const D: usize>(pub(crate) WideLayout);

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
    by_component: bool,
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

    /// Stores fields whose cells have 4 to 64 numbers by component (SoA) on a CPU too, as a GPU always
    /// does. Kernels then vectorise across cells. Such a field has no ndarray view and cannot be indexed
    /// outside a kernel; [`to_local`](crate::Field::to_local) copies its cells.
    pub fn by_component(self) -> Self {
        Self { by_component: true, ..self }
    }

    /// Shares the grid among the ranks of `context`, with little surface between them. Collective.
    ///
    /// # Errors
    /// If the grid is empty or absurdly large, a length is not positive and finite, or the ranks
    /// gave different settings.
    pub fn build(self, context: &Context) -> Result<Layout<D>> {
        let Self { shape, periodic, splittable, ghost_width, origin, spacing, by_component } =
            &self;
        check_same_settings(context, &self)?;
        let partition =
            Partition::new(IndexBox::from_shape(*shape)?, context.ranks(), *periodic, *splittable)?;
        let mesh = Mesh::new(*shape, *origin, *spacing)?;
        let Layout(wide) = Layout::of_cells(context, mesh, partition, *splittable);
        Layout(wide.by_component(*by_component)).with_ghost_width(*ghost_width)
    }
}

/// Collective.
fn check_same_settings(context: &Context, settings: &dyn fmt::Debug) -> Result<()> {
    let own = format!("{settings:?}").replace("LayoutBuilder ", "");
    let first = context.communicator().broadcast(0, own.clone().into_bytes())?;
    let first = String::from_utf8_lossy(&first);
    let rank = context.rank();
    context.communicator().agree(match own == first {
        true => Ok(()),
        false => Err(error!(
            InvalidInput,
            "all ranks must build the same layout, but rank 0 has {first} and rank {rank} has {own}"
        )),
    })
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
            by_component: false,
        }
    }

    /// The cell centres of `mesh`, with no ghosts. All ranks must give the same arguments.
    pub(crate) fn of_cells(
        context: &Context,
        mesh: Mesh<D>,
        cells: Partition<D>,
        splittable: [bool; D],
    ) -> Self {
        Self(WideLayout::of_cells(context, mesh.0, cells.0, widened(splittable, false)))
    }

    pub(crate) fn of(wide: &WideLayout) -> &Self {
        debug_assert_eq!(wide.dimensions(), D);
        // SAFETY: this type is transparent.
        unsafe { &*std::ptr::from_ref(wide).cast() }
    }

    /// The same partition with another ghost width. Fields of both can be used together.
    ///
    /// # Errors
    /// If the width is absurd.
    pub fn with_ghost_width(&self, ghost_width: usize) -> Result<Self> {
        self.0.with_ghost_width(ghost_width).map(Self)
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
        Self(self.0.with_centring(centring.widen()))
    }

    /// Where the cells are in space.
    pub fn mesh(&self) -> &Mesh<D> {
        Mesh::of(self.0.mesh())
    }

    /// Where in its cell each value sits.
    pub fn centring(&self) -> Centring<D> {
        self.0.centring().narrow()
    }

    /// The place in space of the point with this index, which may be outside the domain.
    pub fn position(&self, index: impl Into<Index<D>>) -> Vector<f64, D> {
        let index = index.into();
        Vector(std::array::from_fn(|axis| self.0.coordinate(AXES - D + axis, index[axis])))
    }

    /// The rank that this belongs to.
    pub fn context(&self) -> &Context {
        self.0.context()
    }

    /// Which rank owns which cells.
    pub fn partition(&self) -> &Partition<D> {
        Partition::of(self.0.partition())
    }

    /// The points of all ranks: one for each cell, and on a nodal axis also those on its upper wall.
    pub fn domain(&self) -> IndexBox<D> {
        self.0.domain().narrow()
    }

    /// The cells of this rank. With more ranks than cells, some have none.
    pub fn owned(&self) -> IndexBox<D> {
        self.0.owned().narrow()
    }

    /// The cells of this rank, and its ghosts.
    pub fn with_ghosts(&self) -> IndexBox<D> {
        self.0.with_ghosts().narrow()
    }

    /// The layers of ghost cells on every side.
    pub fn ghost_width(&self) -> usize {
        self.0.ghost_width()
    }

    /// The axes that may be cut among the ranks.
    pub fn splittable(&self) -> [bool; D] {
        narrowed(self.0.splittable())
    }
}

impl<const D: usize> fmt::Debug for Layout<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}
