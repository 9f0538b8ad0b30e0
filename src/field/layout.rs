//! A partition bound to a context.

use std::fmt;
use std::sync::Arc;

use super::exchange::SpareMessages;
use crate::context::Context;
use crate::error::{Result, bail};
use crate::layout::{Index, IndexBox, Partition};

/// Far beyond any use, and low enough that no extent can overflow.
const WIDEST_GHOSTS: usize = 1 << 20;

/// The most periodic images of the domain that a halo may hold.
const MOST_IMAGES: usize = 1 << 20;

/// A grid, shared among the ranks of a context, with a ghost width. Clones are cheap.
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
    shared: Arc<Shared<D>>,
    ghost_width: usize,
}

struct Shared<const D: usize> {
    context: Context,
    partition: Partition<D>,
    owned: IndexBox<D>,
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

    /// Shares the grid among the ranks of `context`, with little surface between them. Collective.
    ///
    /// # Errors
    /// If the grid is empty or absurdly large, or the ranks gave different settings.
    pub fn build(self, context: &Context) -> Result<Layout<D>> {
        let own = format!("{self:?}").replace("LayoutBuilder ", "");
        let first = context.communicator().broadcast(0, own.clone().into_bytes())?;
        context.communicator().agree(check_same(&own, &first, context.rank()))?;
        let domain = IndexBox::from_shape(self.shape)?;
        let partition = Partition::new(domain, context.ranks(), self.periodic, self.splittable)?;
        let (owned, spare_messages) = (partition.owned(context.rank()), SpareMessages::default());
        let shared =
            Arc::new(Shared { context: context.clone(), partition, owned, spare_messages });
        Layout { shared, ghost_width: 0 }.with_ghost_width(self.ghost_width)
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
        LayoutBuilder { shape, periodic: [false; D], splittable: [true; D], ghost_width: 1 }
    }

    /// The same partition with another ghost width. Fields of both can be used together.
    ///
    /// # Errors
    /// If the width is absurd.
    pub fn with_ghost_width(&self, ghost_width: usize) -> Result<Self> {
        let (shape, periodic) = (self.domain().shape(), self.partition().periodic());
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
        Ok(Self { shared: Arc::clone(&self.shared), ghost_width })
    }

    /// The rank that this belongs to.
    pub fn context(&self) -> &Context {
        &self.shared.context
    }

    /// Which rank owns which cells.
    pub fn partition(&self) -> &Partition<D> {
        &self.shared.partition
    }

    /// The cells of all ranks.
    pub fn domain(&self) -> IndexBox<D> {
        self.partition().domain()
    }

    /// The cells of this rank. With more ranks than cells, some have none.
    pub fn owned(&self) -> IndexBox<D> {
        self.shared.owned
    }

    /// The cells of this rank, and its ghosts.
    pub fn with_ghosts(&self) -> IndexBox<D> {
        self.owned().grow(self.ghost_width as i64)
    }

    /// The layers of ghost cells on every side.
    pub fn ghost_width(&self) -> usize {
        self.ghost_width
    }

    pub(super) fn full_depth(&self) -> Index<D> {
        Index::splat(self.ghost_width as i64)
    }

    pub(super) fn spare_messages(&self) -> &SpareMessages {
        &self.shared.spare_messages
    }

    /// Whether each rank has the same cells and the same neighbours in both.
    pub(super) fn matches(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
            || (self.context().is_same_rank(other.context())
                && self.partition() == other.partition())
    }
}

impl<const D: usize> fmt::Debug for Layout<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, ghost width {}, on {}",
            self.partition(),
            self.ghost_width,
            self.context().device()
        )
    }
}
