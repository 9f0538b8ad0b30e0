//! What spares the library's solvers copies and passes. It is visible only so that tests and
//! benchmarks can reach it: it is not part of the interface, and changes freely.

use super::{Fft, SpectrumOf, Transform};
use crate::error::{Result, bail};
use crate::field::{Field, Layout};
use crate::kernel::scalar::Real;
use crate::kernel::value::Element;
use crate::kernel::vector::Vector;

#[doc(hidden)]
impl<V: Element, S: SpectrumOf<V>, const D: usize> Fft<V, S, D> {
    /// Like [`new`](Self::new), as if zeros followed the field's points up to these `lengths`. An
    /// inverse drops what falls on them. Lines that hold only such zeros are never stored, sent or
    /// transformed.
    pub fn padded(
        layout: &Layout<D>,
        transforms: [Transform; D],
        lengths: [usize; D],
    ) -> Result<Self> {
        Self::with_lengths(layout, transforms, Some(lengths))
    }

    /// Like [`inverse`](Self::inverse), but it spoils the spectrum and so needs no buffer, does not
    /// divide by the [`normalisation`](Self::normalisation), and applies no walls.
    pub fn inverse_unscaled(
        &mut self,
        spectrum: &mut Field<S, D>,
        field: &mut Field<V, D>,
    ) -> Result<()> {
        self.agree(self.check_layouts(field.layout(), spectrum.layout()))?;
        let (source, target) = (spectrum.values_to_write(), field.values_to_write());
        // SAFETY: the layouts were checked, the types are the plan's, and both are borrowed.
        let outcome = unsafe { self.plan.inverse(source, false, target, 1.0) };
        self.agree(outcome)
    }
}

#[doc(hidden)]
impl<T: Real, S: SpectrumOf<T>, const D: usize> Fft<T, S, D> {
    /// Like [`forward`](Self::forward), from one component of a field of vectors.
    pub fn forward_component<const N: usize>(
        &mut self,
        field: &Field<Vector<T, N>, D>,
        component: usize,
        spectrum: &mut Field<S, D>,
    ) -> Result<()> {
        let checked = self.check_layouts(field.layout(), spectrum.layout());
        self.agree(checked.and(check_component(component, N)))?;
        let source = field.values().component(component, N);
        // SAFETY: the layouts were checked, a component is a `T`, and both are borrowed.
        let outcome = unsafe { self.plan.forward(source, spectrum.values_to_write()) };
        self.agree(outcome)
    }

    /// Like [`inverse_unscaled`](Self::inverse_unscaled), to one component of a field of vectors.
    pub fn inverse_unscaled_component<const N: usize>(
        &mut self,
        spectrum: &mut Field<S, D>,
        field: &mut Field<Vector<T, N>, D>,
        component: usize,
    ) -> Result<()> {
        let checked = self.check_layouts(field.layout(), spectrum.layout());
        self.agree(checked.and(check_component(component, N)))?;
        let target = field.values_to_write().component(component, N);
        // SAFETY: the layouts were checked, a component is a `T`, and both are borrowed.
        let outcome = unsafe { self.plan.inverse(spectrum.values_to_write(), false, target, 1.0) };
        self.agree(outcome)
    }
}

fn check_component(component: usize, count: usize) -> Result<()> {
    if component >= count {
        bail!(InvalidInput, "a vector of {count} has no component {component}; they start at 0");
    }
    Ok(())
}
