//! Where in space the cells and their points are.

use std::fmt;

use crate::error::{Result, bail};

/// Where in its cell a field's value sits: on each axis, in the middle or at the lower end.
///
/// Point `i` of an axis is at `origin + (i + 1/2) h` if it is in the middle, and at `origin + i h`
/// if it is nodal. A nodal axis between walls has one point more than it has cells.
///
/// ```
/// use halofield::Centring;
///
/// assert_eq!(Centring::face(0), Centring::nodal_on([true, false, false]));
/// assert_eq!(Centring::<2>::edge(1), Centring::face(0));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Centring<const D: usize>([bool; D]);

impl<const D: usize> Centring<D> {
    /// The centres of the cells.
    pub const CELL: Self = Self([false; D]);

    /// The corners of the cells.
    pub const NODE: Self = Self([true; D]);

    /// The centres of the faces that are normal to `axis`.
    ///
    /// # Panics
    /// If there is no such axis.
    #[track_caller]
    pub fn face(axis: usize) -> Self {
        Self::CELL.flipped(axis)
    }

    /// The middles of the edges that run along `axis`.
    ///
    /// # Panics
    /// If there is no such axis.
    #[track_caller]
    pub fn edge(axis: usize) -> Self {
        Self::NODE.flipped(axis)
    }

    /// At the lower end of the cell on the axes that are `true`, and in its middle on the others.
    pub const fn nodal_on(axes: [bool; D]) -> Self {
        Self(axes)
    }

    /// The axes on which it is at the lower end of the cell.
    pub const fn nodal(self) -> [bool; D] {
        self.0
    }

    /// Moved by half a cell along `axis`.
    #[track_caller]
    pub(crate) fn flipped(mut self, axis: usize) -> Self {
        assert!(axis < D, "there is no axis {axis} in {D} dimensions");
        self.0[axis] ^= true;
        self
    }

    /// How far point 0 is from the origin, in cells.
    pub(crate) fn offset(self, axis: usize) -> f64 {
        if self.0[axis] { 0.0 } else { 0.5 }
    }
}

impl<const D: usize> fmt::Display for Centring<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (nodal, middle): (Vec<_>, Vec<_>) = (0..D).partition(|&axis| self.0[axis]);
        match (&nodal[..], &middle[..]) {
            ([], _) => write!(f, "cell centres"),
            (_, []) => write!(f, "nodes"),
            ([axis], _) => write!(f, "faces normal to axis {axis}"),
            (_, [axis]) => write!(f, "edges along axis {axis}"),
            _ => write!(f, "points that are nodal on axes {nodal:?}"),
        }
    }
}

impl<const D: usize> fmt::Debug for Centring<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A uniform Cartesian mesh: the place and the size of a [`Layout`](crate::Layout)'s cells.
///
/// ```
/// use halofield::prelude::*;
///
/// halofield::run(|context| {
///     let layout = Layout::builder([8, 4]).origin([-1.0, 0.0]).size([2.0, 2.0]).build(context)?;
///     assert_eq!(layout.mesh().spacing(), [0.25, 0.5]);
///     assert_eq!(layout.position([0, 1]), Vector([-0.875, 0.75]));
///     Ok(())
/// });
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mesh<const D: usize> {
    shape: [usize; D],
    origin: [f64; D],
    spacing: [f64; D],
}

impl<const D: usize> Mesh<D> {
    pub(crate) fn new(shape: [usize; D], origin: [f64; D], spacing: [f64; D]) -> Result<Self> {
        let mesh = Self { shape, origin, spacing };
        for axis in 0..D {
            let (origin, spacing) = (origin[axis], spacing[axis]);
            if !(spacing.is_normal() && spacing > 0.0) {
                bail!(
                    InvalidInput,
                    "the cells are {spacing} long on axis {axis}; give a finite size above 0"
                );
            }
            if !(origin + mesh.size()[axis]).is_finite() {
                bail!(
                    InvalidInput,
                    "axis {axis} starts at {origin} and is {} long; both ends must be finite",
                    mesh.size()[axis]
                );
            }
        }
        Ok(mesh)
    }

    /// The number of cells on each axis.
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// The lowest corner of the lowest cell.
    pub fn origin(&self) -> [f64; D] {
        self.origin
    }

    /// The length of a cell on each axis.
    pub fn spacing(&self) -> [f64; D] {
        self.spacing
    }

    /// The length of each axis.
    pub fn size(&self) -> [f64; D] {
        std::array::from_fn(|axis| self.shape[axis] as f64 * self.spacing[axis])
    }

    /// The volume of one cell.
    pub fn cell_volume(&self) -> f64 {
        self.spacing.iter().product()
    }

    /// The coordinate that is so many `cells` from the origin.
    pub(crate) fn coordinate(&self, axis: usize, cells: f64) -> f64 {
        self.origin[axis] + cells * self.spacing[axis]
    }
}
