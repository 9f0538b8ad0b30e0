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

    /// Like [`inverse`](Self::inverse), but it spoils the spectrum and so needs no buffer, does not
    /// divide by the [`normalisation`](Self::normalisation), and applies no walls.
    pub(crate) fn inverse_unscaled(
        &mut self,
        spectrum: &mut Field<S, D>,
        field: &mut Field<V, D>,
    ) -> Result<()> {
        self.agree(self.check_layouts(field.layout(), spectrum.layout()))?;
        let _call = self.begin("the inverse transform", field, spectrum);
        let (source, target) = (spectrum.values_to_write(), field.values_to_write());
        // SAFETY: the layouts were checked, the types are the plan's, and both are borrowed.
        let outcome = unsafe { self.plan.inverse(source, false, target, 1.0) };
        self.agree(outcome)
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
        self.agree(self.check_layouts(field.layout(), spectrum.layout()))?;
        let _call = self.begin("the inverse transform", field, spectrum);
        let target = field.values_to_write().component(component, size_of::<E>() / size_of::<T>());
        // SAFETY: the layouts were checked, a component is a `T`, and both are borrowed.
        let outcome = unsafe { self.plan.inverse(spectrum.values_to_write(), false, target, 1.0) };
        self.agree(outcome)
    }
}
