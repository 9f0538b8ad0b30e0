//! Where in space the cells and their points are.

use std::fmt;

use super::wide::{AXES, narrowed, real_axes, widened};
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

    pub(crate) fn widen(self) -> Centring<AXES> {
        Centring(widened(self.0, false))
    }

    /// How far point 0 is from the origin, in cells.
    pub(crate) fn offset(self, axis: usize) -> f64 {
        if self.0[axis] { 0.0 } else { 0.5 }
    }
}

impl<const D: usize> fmt::Display for Centring<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.widen().shown(D))
    }
}

impl Centring<AXES> {
    pub(crate) fn narrow<const D: usize>(self) -> Centring<D> {
        Centring(narrowed(self.0))
    }

    /// The real axes, for a message.
    pub(crate) fn shown(&self, dimensions: usize) -> String {
        let is_nodal = &self.0[real_axes(dimensions)];
        let (nodal, middle): (Vec<_>, Vec<_>) = (0..dimensions).partition(|&axis| is_nodal[axis]);
        match (&nodal[..], &middle[..]) {
            ([], _) => "cell centres".into(),
            (_, []) => "nodes".into(),
            ([axis], _) => format!("faces normal to axis {axis}"),
            (_, [axis]) => format!("edges along axis {axis}"),
            _ => format!("points that are nodal on axes {nodal:?}"),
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
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Mesh<const D: usize>(pub(crate) WideMesh);

impl<const D: usize> Mesh<D> {
    pub(crate) fn new(shape: [usize; D], origin: [f64; D], spacing: [f64; D]) -> Result<Self> {
        WideMesh::new(&shape, &origin, &spacing).map(Self)
    }

    pub(crate) fn of(wide: &WideMesh) -> &Self {
        debug_assert_eq!(wide.dimensions, D);
        // SAFETY: this type is transparent.
        unsafe { &*std::ptr::from_ref(wide).cast() }
    }

    /// The number of cells on each axis.
    pub fn shape(&self) -> [usize; D] {
        narrowed(self.0.shape)
    }

    /// The lowest corner of the lowest cell.
    pub fn origin(&self) -> [f64; D] {
        narrowed(self.0.origin)
    }

    /// The length of a cell on each axis.
    pub fn spacing(&self) -> [f64; D] {
        narrowed(self.0.spacing)
    }

    /// The length of each axis.
    pub fn size(&self) -> [f64; D] {
        narrowed(self.0.size())
    }

    /// The volume of one cell.
    pub fn cell_volume(&self) -> f64 {
        self.0.spacing.iter().product()
    }

    /// The coordinate that is so many `cells` from the origin.
    #[inline]
    pub(crate) fn coordinate(&self, axis: usize, cells: f64) -> f64 {
        self.0.coordinate(AXES - D + axis, cells)
    }
}

impl<const D: usize> fmt::Debug for Mesh<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mesh")
            .field("shape", &self.shape())
            .field("origin", &self.origin())
            .field("spacing", &self.spacing())
            .finish()
    }
}

/// A [`Mesh`] of any dimension. The axes that are not real have one cell, from 0 to 1.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct WideMesh {
    pub(crate) dimensions: usize,
    pub(crate) shape: [usize; AXES],
    pub(crate) origin: [f64; AXES],
    pub(crate) spacing: [f64; AXES],
}

impl WideMesh {
    /// Takes the real axes alone.
    pub(crate) fn new(shape: &[usize], origin: &[f64], spacing: &[f64]) -> Result<Self> {
        let dimensions = shape.len();
        let mut mesh =
            Self { dimensions, shape: [1; AXES], origin: [0.0; AXES], spacing: [1.0; AXES] };
        for (axis, wide) in real_axes(dimensions).enumerate() {
            mesh.shape[wide] = shape[axis];
            mesh.origin[wide] = origin[axis];
            mesh.spacing[wide] = spacing[axis];
            if !(spacing[axis].is_normal() && spacing[axis] > 0.0) {
                bail!(
                    InvalidInput,
                    "the cells are {} long on axis {axis}; give a finite size above 0",
                    spacing[axis]
                );
            }
            let size = mesh.size()[wide];
            if !(origin[axis] + size).is_finite() {
                bail!(
                    InvalidInput,
                    "axis {axis} starts at {} and is {size} long; both ends must be finite",
                    origin[axis]
                );
            }
        }
        Ok(mesh)
    }

    pub(crate) fn size(&self) -> [f64; AXES] {
        std::array::from_fn(|axis| self.shape[axis] as f64 * self.spacing[axis])
    }

    /// The coordinate that is so many `cells` from the origin.
    #[inline]
    pub(crate) fn coordinate(&self, axis: usize, cells: f64) -> f64 {
        self.origin[axis] + cells * self.spacing[axis]
    }
}
