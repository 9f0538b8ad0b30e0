//! A field without its type and dimension, so that the writers are compiled only once.

use crate::context::Context;
use crate::error::{Result, bail};
use crate::field::{Field, Layout};
use crate::kernel::scalar::ScalarType;
use crate::kernel::value::CellValue;
use crate::layout::{Index, IndexBox};

/// The axes that a grid in a file has at most.
pub(super) const AXES: usize = 3;

/// A layout, with one nodal point on each axis that it lacks.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub(super) dimensions: usize,
    /// 0 on the axes that it lacks.
    pub(super) cells: [usize; AXES],
    pub(super) points: [usize; AXES],
    pub(super) owned: IndexBox<AXES>,
    pub(super) origin: [f64; AXES],
    pub(super) spacing: [f64; AXES],
    pub(super) nodal: [bool; AXES],
}

impl Grid {
    pub(super) fn of<const D: usize>(layout: &Layout<D>) -> Result<Self> {
        if D > AXES {
            bail!(
                InvalidInput,
                "a field has {D} dimensions, and the format takes 1 to {AXES}; use a slice of it, \
                 or a .npy file"
            );
        }
        let (mesh, owned) = (layout.mesh(), layout.owned());
        Ok(Self {
            dimensions: D,
            cells: padded(&mesh.shape(), 0),
            points: padded(&layout.domain().shape(), 1),
            owned: IndexBox::between(
                Index(padded(&owned.begin().0, 0)),
                Index(padded(&owned.end().0, 1)),
            ),
            origin: padded(&mesh.origin(), 0.0),
            spacing: padded(&mesh.spacing(), 1.0),
            nodal: padded(&layout.centring().nodal(), true),
        })
    }

    /// How far point 0 is from the origin, in cells.
    pub(super) fn offsets(&self) -> [f64; AXES] {
        self.nodal.map(|is_nodal| if is_nodal { 0.0 } else { 0.5 })
    }
}

pub(super) fn padded<T: Copy>(values: &[T], filler: T) -> [T; AXES] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(filler))
}

pub(super) fn shifted(position: [f64; AXES], shift: [f64; AXES]) -> [f64; AXES] {
    std::array::from_fn(|axis| position[axis] + shift[axis])
}

pub(super) fn check_shift(shift: [f64; AXES]) -> Result<()> {
    if !shift.iter().all(|length| length.is_finite()) {
        bail!(InvalidInput, "the shift is {shift:?}; give a finite one");
    }
    Ok(())
}

/// A box of a [`Grid`] in the layout's own dimension.
pub(super) fn unpadded<const D: usize>(cells: IndexBox<AXES>) -> IndexBox<D> {
    let corner = |index: Index<AXES>| Index::from_fn(|axis| index[axis]);
    IndexBox::between(corner(cells.begin()), corner(cells.end()))
}

trait AnyField {
    fn copy(&self, cells: IndexBox<AXES>, bytes: &mut [u8]) -> Result<()>;
}

impl<T: CellValue, const D: usize> AnyField for Field<T, D> {
    fn copy(&self, cells: IndexBox<AXES>, bytes: &mut [u8]) -> Result<()> {
        self.storage.read_owned(unpadded::<D>(cells).widen(), bytes)
    }
}

/// A borrowed field of any type and dimension.
#[allow(unreachable_pub, reason = "a sealed trait names it, where there is one")]
pub struct FieldSource<'a> {
    pub(super) context: &'a Context,
    pub(super) grid: Grid,
    pub(super) scalar: ScalarType,
    pub(super) components: usize,
    field: &'a dyn AnyField,
}

impl<'a> FieldSource<'a> {
    pub(super) fn of<T: CellValue, const D: usize>(field: &'a Field<T, D>) -> Result<Self> {
        const { assert!(size_of::<T>() > 0, "a field's cells have at least one component") };
        Ok(Self {
            context: field.layout().context(),
            grid: Grid::of(field.layout())?,
            scalar: T::TYPE.components().0,
            components: T::TYPE.scalar_count(),
            field,
        })
    }

    pub(super) fn scalar_bytes(&self) -> usize {
        self.scalar.bytes()
    }

    pub(super) fn cell_bytes(&self) -> usize {
        self.components * self.scalar_bytes()
    }

    /// Copies owned `cells` in row-major order, to `bytes` that are aligned for any element.
    pub(super) fn copy(&self, cells: IndexBox<AXES>, bytes: &mut [u8]) -> Result<()> {
        self.field.copy(cells, bytes)
    }
}
