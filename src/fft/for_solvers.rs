//! What spares the library's solvers copies and passes.

use super::{Fft, SpectrumOf, Transform};
use crate::error::Result;
use crate::field::{Field, Layout};
use crate::kernel::scalar::Real;
use crate::kernel::value::Element;

impl<V: Element, S: SpectrumOf<V>, const D: usize> Fft<V, S, D> {
    /// Like [`new`](Self::new), as if zeros followed the field's points up to these `lengths`. An
    /// inverse drops what falls on them. Lines that hold only such zeros are never stored, sent or
    /// transformed.
    pub(crate) fn padded(
        layout: &Layout<D>,
        transforms: [Transform; D],
        lengths: [usize; D],
    ) -> Result<Self> {
        Self::with_lengths(layout, transforms, Some(lengths))
    }
    /// [`forward`](Self::forward) for fields that all ranks have checked. It saves two reductions.
    pub(crate) fn forward_unagreed(
        &mut self,
        field: &Field<V, D>,
        spectrum: &mut Field<S, D>,
    ) -> Result<()> {
        // SAFETY: the types are those of the plan.
        unsafe { self.wide.forward_unagreed(&field.storage, &mut spectrum.storage) }
    }

    /// Like [`inverse`](Self::inverse), but it spoils the spectrum and so needs no buffer, does not
    /// divide by the [`normalisation`](Self::normalisation), and applies no walls.
    pub(crate) fn inverse_unscaled(
        &mut self,
        spectrum: &mut Field<S, D>,
        field: &mut Field<V, D>,
    ) -> Result<()> {
        // SAFETY: the types are those of the plan.
        unsafe { self.wide.inverse_unscaled(&mut spectrum.storage, &mut field.storage, [0, 1]) }
    }
}

impl<T: Real, S: SpectrumOf<T>, const D: usize> Fft<T, S, D> {
    /// Like [`inverse_unscaled`](Self::inverse_unscaled), to one of the components of each element.
    pub(crate) fn inverse_unscaled_component<E: Element<Component = T>>(
        &mut self,
        spectrum: &mut Field<S, D>,
        field: &mut Field<E, D>,
        component: usize,
    ) -> Result<()> {
        let part = [component, size_of::<E>() / size_of::<T>()];
        // SAFETY: a component is a `T`, as the plan has it.
        unsafe { self.wide.inverse_unscaled(&mut spectrum.storage, &mut field.storage, part) }
    }
}
