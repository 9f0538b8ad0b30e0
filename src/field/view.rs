//! A field's cells on the host, without a copy.

use std::ops;

use ndarray::{ArrayView, ArrayViewMut, Dim, Dimension, RawArrayViewMut, ShapeBuilder};

use super::Field;
use crate::dispatch::capture::position::Position;
use crate::dispatch::shape::ghosts::{EVERYWHERE, Reading};
use crate::error::{Result, bail, debug_by_name};
use crate::kernel::value::CellValue;
use crate::layout::{AXES, IndexBox, Layers};

pub(super) fn dimension<const D: usize>(extents: [usize; D]) -> Dim<[usize; D]>
where
    Dim<[usize; D]>: Dimension,
{
    let mut dimension = <Dim<[usize; D]>>::zeros(D);
    dimension.slice_mut().copy_from_slice(&extents);
    dimension
}

/// ndarray views, for 1 to 6 dimensions. Their indices start at 0, and there may be gaps between
/// their rows and planes, even without ghosts.
impl<T: CellValue, const D: usize> Field<T, D>
where
    Dim<[usize; D]>: Dimension,
{
    /// The cells that this rank owns.
    ///
    /// # Errors
    /// If the field is on a GPU or stored by component; [`to_local`](Self::to_local) copies it from there.
    pub fn view(&self) -> Result<ArrayView<'_, T, Dim<[usize; D]>>> {
        // SAFETY: owned cells change only through an exclusive borrow.
        Ok(unsafe { self.raw_view(self.owned())?.deref_into_view() })
    }

    /// The cells that this rank owns, for writing. The ghosts become stale.
    ///
    /// # Errors
    /// If the field is on a GPU or stored by component.
    pub fn view_mut(&mut self) -> Result<ArrayViewMut<'_, T, Dim<[usize; D]>>> {
        let view = self.raw_view(self.owned())?;
        self.storage.outdate_ghosts();
        // SAFETY: the field is borrowed exclusively.
        Ok(unsafe { view.deref_into_view_mut() })
    }

    /// The owned cells and the ghosts. No halo fill can start while the result is held.
    ///
    /// # Errors
    /// If the field is on a GPU or stored by component, or the faces of its halo are stale.
    pub fn view_with_ghosts(&self) -> Result<ViewWithGhosts<'_, T, D>> {
        let reading = self.storage.ghosts.read()?;
        let faces = Layers { corners: false, ..self.storage.layout.whole_halo() };
        if !self.storage.ghosts.fresh().covers(&faces) && !self.owned().is_empty() {
            bail!(
                StaleGhosts,
                "the field's ghosts have not been filled since it changed; call `fill_halo()` first"
            );
        }
        // SAFETY: the ghosts do not change while `reading` lives, and the view is only lent.
        let view = unsafe { self.raw_view(self.layout().with_ghosts())?.deref_into_view() };
        Ok(ViewWithGhosts { view, _reading: reading })
    }

    /// The owned cells and the ghosts, for writing. Ghosts that were fresh still count as fresh:
    /// keeping them so is the caller's task.
    ///
    /// # Errors
    /// If the field is on a GPU or stored by component.
    pub fn view_with_ghosts_mut(&mut self) -> Result<ArrayViewMut<'_, T, Dim<[usize; D]>>> {
        self.storage.identity.note_local_write();
        self.storage.ghosts.define(&EVERYWHERE);
        self.storage.ghosts.log_write(&EVERYWHERE);
        // SAFETY: the field is borrowed exclusively.
        Ok(unsafe { self.raw_view(self.layout().with_ghosts())?.deref_into_view_mut() })
    }

    fn raw_view(&self, cells: IndexBox<D>) -> Result<RawArrayViewMut<T, Dim<[usize; D]>>> {
        let Some(memory) = self.storage.buffer.host_pointer() else {
            bail!(
                Unsupported,
                "a field on a GPU has no view on the host; copy its cells with `to_local()`"
            );
        };
        let geometry = &self.storage.geometry;
        if geometry.is_split() {
            bail!(
                Unsupported,
                "a field that is stored by component has no view; copy its cells with `to_local()`, or \
                 build its layout without `by_component`"
            );
        }
        let shape = dimension(cells.shape());
        if cells.is_empty() {
            // SAFETY: an empty view follows no pointer, and this one is aligned.
            return Ok(unsafe { RawArrayViewMut::from_shape_ptr(shape, memory.cast()) });
        }
        let strides =
            dimension(std::array::from_fn(|axis| geometry.strides[AXES - D + axis] as usize));
        // SAFETY: the cells are in the buffer, which is row-major.
        Ok(unsafe {
            let first = memory.cast::<T>().offset(geometry.offset(cells.begin().widen()));
            RawArrayViewMut::from_shape_ptr(shape.strides(strides), first)
        })
    }
}

/// Keeps a field's ghosts as they are, so that they can be viewed.
pub struct ViewWithGhosts<'a, T, const D: usize> {
    view: ArrayView<'a, T, Dim<[usize; D]>>,
    _reading: Reading<'a>,
}

debug_by_name!([T, const D: usize] ViewWithGhosts<'_, T, D>);

impl<T, const D: usize> ViewWithGhosts<'_, T, D>
where
    Dim<[usize; D]>: Dimension,
{
    /// The owned cells and the ghosts.
    pub fn view(&self) -> ArrayView<'_, T, Dim<[usize; D]>> {
        self.view.view()
    }
}

/// An owned cell of a field on the host, by its global index.
///
/// # Panics
/// If this rank does not own the cell, or the field is on a GPU or stored by component.
impl<T: CellValue, P: Position<D>, const D: usize> ops::Index<P> for Field<T, D> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, position: P) -> &T {
        let index = position.to_index();
        let owned = self.owned();
        assert!(
            owned.contains(index),
            "index {index} is outside the field's owned cells {owned}; `to_global()` has those of \
             other ranks, and `kernel!` or an operand of `closure` can read ghosts"
        );
        let memory = self.storage.buffer.host_pointer();
        let memory =
            memory.expect("a field on a GPU cannot be indexed on the host; use `to_local()`");
        assert!(
            !self.storage.geometry.is_split(),
            "a field that is stored by component can be indexed only in a kernel; use `to_local()`"
        );
        // SAFETY: the cell is in the buffer, and changes only through an exclusive borrow.
        unsafe { &*memory.cast::<T>().offset(self.storage.geometry.offset(index.widen())) }
    }
}
