//! The derivative along an axis with walls, which turns sines into cosines and cosines into sines.

use crate::error::Result;
use crate::fft::{Fft, Transform};
use crate::field::copy_plan::CopyPlan;
use crate::field::{Field, Layout};
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;
use crate::layout::Index;
use crate::solver::poisson::convolution::{Amplitude, Convolution, zeros};

pub(super) struct Slope<T, S, const D: usize> {
    axis: usize,
    /// That of the derivative's negative.
    sign: f64,
    fft: Fft<T, S, D>,
    modes: Field<S, D>,
    /// Takes each mode of the potential to the derivative's mode with the same wave number. Those
    /// that have no partner are constant, or their derivative vanishes on the points.
    renumbering: CopyPlan,
}

/// The transform of a derivative, the sign of its negative, and how far the modes' numbers go up.
fn derivative_of(transform: Transform) -> (Transform, f64, i64) {
    match transform {
        Transform::Sine1 => (Transform::Cosine1, -1.0, 1),
        Transform::Sine2 => (Transform::Cosine2, -1.0, 1),
        Transform::Sine3 => (Transform::Cosine3, -1.0, 0),
        Transform::Sine4 => (Transform::Cosine4, -1.0, 0),
        Transform::Cosine1 => (Transform::Sine1, 1.0, -1),
        Transform::Cosine2 => (Transform::Sine2, 1.0, -1),
        Transform::Cosine3 => (Transform::Sine3, 1.0, 0),
        Transform::Cosine4 => (Transform::Sine4, 1.0, 0),
        Transform::Fourier => unreachable!("a periodic axis keeps its transform"),
    }
}

impl<T: Real, S: Amplitude<T>, const D: usize> Slope<T, S, D> {
    /// For a potential with these `transforms`, whose modes are laid out like `source`. Collective.
    pub(super) fn new(
        layout: &Layout<D>,
        mut transforms: [Transform; D],
        axis: usize,
        source: &Field<S, D>,
    ) -> Result<Self> {
        let (transform, sign, shift) = derivative_of(transforms[axis]);
        transforms[axis] = transform;
        let fft = Fft::new(layout, transforms)?;
        let modes = zeros(fft.spectrum_layout())?;
        let from = source.layout().domain();
        let to = modes.layout().domain();
        let begin = (-shift).max(0);
        let end = from.end()[axis].min(to.end()[axis] - shift);
        let to = to.with_axis(axis, begin + shift, end + shift);
        let renumbering = CopyPlan::new(
            &modes.storage,
            to.widen(),
            &source.storage,
            from.with_axis(axis, begin, end).widen(),
        );
        Ok(Self { axis, sign, fft, modes, renumbering })
    }

    /// Writes the field's component along this axis. Collective.
    pub(super) fn write_downhill(
        &mut self,
        convolution: &mut Convolution<T, S, D>,
        field: &mut Field<Vector<T, D>, D>,
    ) -> Result<()> {
        let Self { axis, sign, ref mut fft, ref mut modes, ref mut renumbering } = *self;
        let source =
            convolution.differentiate(Index::splat(0).up(axis), S::with_parts(sign, 0.0))?;
        let cleared = modes.fill(S::with_parts(0.0, 0.0));
        let copied = renumbering.run(&mut modes.storage, &source.storage);
        field.layout().context().communicator().agree(cleared.and(copied))?;
        fft.inverse_unscaled_component(modes, field, axis)
    }
}
