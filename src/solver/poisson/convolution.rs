//! What the direct methods share: transform the charge, multiply each mode, and transform back.

use std::any::type_name;
use std::array::from_fn;
use std::ops::Mul;

use halofield_macros::{kernel, kernel_fn};
use num_complex::Complex;

use super::pending::{PendingReport, Survey};
use crate::dispatch::capture::kernel::proved;
use crate::dispatch::capture::reduce::combiner::Sum;
use crate::error::{Result, bail};
use crate::fft::{Fft, SpectrumOf};
use crate::field::copy_plan::CopyPlan;
use crate::field::{Field, Layout, PendingReduction, stencil, stencil_reduce_later};
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::value::Element;
use crate::layout::{Index, IndexBox};

/// By so much the numbers within an inverse transform may exceed the bound of a survey.
const HEADROOM: f64 = 64.0;

/// The amplitude of a mode, which is complex if some axis has a Fourier transform.
pub(super) trait Amplitude<T: Real>:
    SpectrumOf<T> + Mul<Self, Output = Self> + Mul<T, Output = Self>
{
    /// A real amplitude is never given an imaginary part.
    fn with_parts(re: f64, im: f64) -> Self;

    /// The real part of mode 0, and the sum of the modes' sizes in the potential and, with the
    /// factor `unit`, in the charge. That bounds every output. The same pass writes the modes of the
    /// `potential`. Collective.
    fn survey<const D: usize>(
        density: &Field<Self, D>,
        response: &Field<T, D>,
        unit: T,
        potential: &mut Field<Self, D>,
    ) -> Result<PendingReduction<(T, T)>>;
}

#[kernel_fn]
fn only_in_mode_0<T: Real, const D: usize>(i: Index<D>, value: T) -> T {
    let mut bits = 0i64;
    for axis in 0..D {
        bits |= i[axis];
    }
    if bits == 0 { value } else { T::zero() }
}

impl<T: Real> Amplitude<T> for T {
    fn with_parts(re: f64, _: f64) -> Self {
        T::of(re)
    }

    fn survey<const D: usize>(
        density: &Field<Self, D>,
        response: &Field<T, D>,
        unit: T,
        potential: &mut Field<Self, D>,
    ) -> Result<PendingReduction<(T, T)>> {
        let parts = kernel!(|i| {
            potential[i] = density[i] * response[i];
            let size = density[i].abs() * (response[i].abs() + unit);
            (only_in_mode_0::<T, D>(i, density[i]), size)
        });
        stencil_reduce_later("solver survey", (Sum, Sum), proved(parts))
    }
}

impl<T: Real> Amplitude<T> for Complex<T> {
    fn with_parts(re: f64, im: f64) -> Self {
        Self::new(T::of(re), T::of(im))
    }

    fn survey<const D: usize>(
        density: &Field<Self, D>,
        response: &Field<T, D>,
        unit: T,
        potential: &mut Field<Self, D>,
    ) -> Result<PendingReduction<(T, T)>> {
        let parts = kernel!(|i| {
            potential[i] = density[i] * response[i];
            let size = (density[i].re.abs() + density[i].im.abs()) * (response[i].abs() + unit);
            (only_in_mode_0::<T, D>(i, density[i].re), size)
        });
        stencil_reduce_later("solver survey", (Sum, Sum), proved(parts))
    }
}

/// The wave numbers of each axis as a rule, which spares kernels a table and its checks.
#[derive(Clone, Copy)]
pub(super) struct Waves<T, const D: usize> {
    /// The modes above half of this are negative, and the one at half is the Nyquist mode.
    pub(super) periods: Index<D>,
    /// That of mode 0, and the step from one mode to the next.
    pub(super) rules: [[T; 2]; D],
}

#[kernel_fn]
fn wave_number<T: Real>(mode: i64, period: i64, rule: [T; 2]) -> T {
    let signed = if 2 * mode > period { mode - period } else { mode };
    rule[0] + T::of(signed as i32) * rule[1]
}

/// The wave number in a first derivative. That of the Nyquist mode vanishes on the points.
#[kernel_fn]
pub(super) fn slope_number<T: Real>(mode: i64, period: i64, rule: [T; 2]) -> T {
    if 2 * mode == period { T::zero() } else { wave_number::<T>(mode, period, rule) }
}

impl<T: Real, const D: usize> Waves<T, D> {
    /// `fourier_lengths` has the length of each axis with a Fourier transform.
    fn new<S: SpectrumOf<T>>(fft: &Fft<T, S, D>, fourier_lengths: [Option<usize>; D]) -> Self {
        let numbers: [_; D] = from_fn(|axis| fft.wave_numbers(axis));
        let period = |axis: usize| fourier_lengths[axis].unwrap_or(2 * numbers[axis].len()) as i64;
        let rules = from_fn(|axis| {
            let first = numbers[axis][0];
            [first, numbers[axis].get(1).map_or(0.0, |next| (next - first).abs())].map(T::of)
        });
        Self { periods: Index(from_fn(period)), rules }
    }
}

pub(super) struct Convolution<T, S, const D: usize> {
    fft: Fft<T, S, D>,
    /// The modes of the charge that was loaded last.
    pub(super) density: Field<S, D>,
    /// What turns those into the potential's, over the transform's normalisation.
    pub(super) response: Field<T, D>,
    pub(super) waves: Waves<T, D>,
    /// The modes of one output, which its inverse transform spoils.
    work: Field<S, D>,
    /// They are those of the potential.
    work_is_potential: bool,
}

impl<T: Real, S: Amplitude<T>, const D: usize> Convolution<T, S, D> {
    /// Collective.
    pub(super) fn new(
        fft: Fft<T, S, D>,
        fourier_lengths: [Option<usize>; D],
        response: Field<T, D>,
    ) -> Result<Self> {
        let density = zeros(fft.spectrum_layout())?;
        let work = zeros(fft.spectrum_layout())?;
        let waves = Waves::new(&fft, fourier_lengths);
        Ok(Self { waves, fft, density, response, work, work_is_potential: false })
    }

    pub(super) fn fft(&self) -> &Fft<T, S, D> {
        &self.fft
    }

    /// Loads the right-hand side, and unless it `is_checked_later` waits to see that it is good. If its
    /// mean is removed, so much `more` is. Collective.
    pub(super) fn load_rhs(
        &mut self,
        rho: &Field<T, D>,
        more: Option<f64>,
        is_checked_later: bool,
    ) -> Result<PendingReport> {
        let report = PendingReport::after(self.load(rho, "the right-hand side")?, more);
        if is_checked_later { Ok(report) } else { report.finish().map(PendingReport::known) }
    }

    /// Transforms `rho`, which errors call `name`. The survey gives its mean if mode 0 is constant, and
    /// is the one time that a solve waits for a GPU. Collective.
    pub(super) fn load(&mut self, rho: &Field<T, D>, name: &'static str) -> Result<Survey> {
        self.fft.forward_unagreed(rho, &mut self.density)?;
        let normalisation = self.fft.normalisation();
        let unit = T::of(normalisation.recip());
        let sums = S::survey(&self.density, &self.response, unit, &mut self.work)?;
        self.work_is_potential = true;
        Ok(Box::new(move || {
            let (sum, bound) = sums.finish()?;
            // Every point has a part in mode 0, so it shows a bad value anywhere.
            if !sum.is_finite() {
                bail!(
                    InvalidInput,
                    "{name} holds NaN, is infinite or overflows; give finite values that are well \
                 within the range of {}",
                    type_name::<T>()
                );
            }
            if !(bound * T::of(HEADROOM)).is_finite() {
                bail!(
                    InvalidInput,
                    "the solution is beyond the range of {}; use other units",
                    type_name::<T>()
                );
            }
            // Adding 0 gives a zero the same sign on any number of ranks.
            Ok((f64::of(sum) + 0.0) / normalisation)
        }))
    }

    /// Collective. It leaves the points on a Dirichlet wall alone.
    pub(super) fn write_potential(
        &mut self,
        other_response: Option<&Field<T, D>>,
        target: &mut Field<T, D>,
    ) -> Result<()> {
        let Self { fft, density, response, work, work_is_potential, .. } = self;
        if !std::mem::take(work_is_potential) || other_response.is_some() {
            let density = &*density;
            let response = other_response.unwrap_or(response);
            stencil("solver potential", proved(kernel!(|i| work[i] = density[i] * response[i])))?;
        }
        fft.inverse_unscaled(work, target)
    }

    /// The potential's modes, times `turn` and each axis's wave number to its order of at most 2.
    pub(super) fn differentiate(&mut self, orders: Index<D>, turn: S) -> Result<&Field<S, D>> {
        self.work_is_potential = false;
        let Waves { periods, rules } = self.waves;
        let work = &mut self.work;
        let density = &self.density;
        let response = &self.response;
        let pass = kernel!(|i| {
            let mut factor = response[i];
            for axis in 0..D {
                let once = slope_number::<T>(i[axis], periods[axis], rules[axis]);
                let k = wave_number::<T>(i[axis], periods[axis], rules[axis]);
                let power = if orders[axis] == 1 { once } else { k * k };
                factor *= if orders[axis] == 0 { T::one() } else { power };
            }
            work[i] = density[i] * turn * factor;
        });
        stencil("solver derivative", proved(pass))?;
        Ok(&self.work)
    }

    /// Writes such a derivative, along Fourier axes, to one component of `target`. Collective.
    pub(super) fn write_derivative<E: Element<Component = T>>(
        &mut self,
        (orders, turn): (Index<D>, S),
        target: &mut Field<E, D>,
        component: usize,
    ) -> Result<()> {
        self.differentiate(orders, turn)?;
        self.fft.inverse_unscaled_component(&mut self.work, target, component)
    }

    /// Writes the field's component along a Fourier axis. Collective.
    pub(super) fn write_downhill<E: Element<Component = T>>(
        &mut self,
        axis: usize,
        target: &mut Field<E, D>,
    ) -> Result<()> {
        self.write_derivative((Index::splat(0).up(axis), S::with_parts(0.0, -1.0)), target, axis)
    }
}

/// A field that all ranks get, or none. Collective.
pub(super) fn zeros<E: Element, const D: usize>(layout: &Layout<D>) -> Result<Field<E, D>> {
    layout.context().communicator().agree(Field::zeros(layout))
}

/// Between boxes that the ranks are known to agree on. Collective.
pub(super) fn copy<V: Element, const D: usize>(
    target: &mut Field<V, D>,
    to: IndexBox<D>,
    source: &Field<V, D>,
    from: IndexBox<D>,
) -> Result<()> {
    let copied = CopyPlan::new(&target.storage, to.widen(), &source.storage, from.widen())
        .run(&mut target.storage, &source.storage);
    source.layout().context().communicator().agree(copied)
}

/// Refuses units in which a response, which goes as a length to this `power`, does not fit in `T`.
pub(super) fn check_units<T: Real, const D: usize>(layout: &Layout<D>, power: i32) -> Result<()> {
    let mesh = layout.mesh();
    let most_modes = layout.domain().len() as f64 * 8.0;
    for (axis, (h, length)) in mesh.spacing().into_iter().zip(mesh.size()).enumerate() {
        let extremes = [(h / 8.0).powi(power) / most_modes, (8.0 * length).powi(power)];
        if !extremes.into_iter().all(|extreme| T::of(extreme).is_normal()) {
            bail!(
                InvalidInput,
                "cells that are {h:e} long on axis {axis} put the potential beyond the range of {}; \
                 use other units of length",
                type_name::<T>()
            );
        }
    }
    Ok(())
}
