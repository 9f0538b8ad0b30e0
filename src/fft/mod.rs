//! Fourier, sine and cosine transforms of distributed fields. [`Fft`] is the plan of one.

mod for_solvers;
mod plan;
mod route;
mod run;
mod spectrum;
mod transform;

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use self::plan::{Numbers, Plan};
pub use self::spectrum::SpectrumOf;
use self::transform::Axis;
pub use self::transform::Transform;
use crate::comm::Collective;
use crate::error::{Result, bail};
use crate::field::{Field, Layout};
use crate::kernel::scalar::Scalar;
use crate::kernel::value::Element;

/// The transform between fields of `V` on one layout and spectra of `S`, in 1 to 3 dimensions, with
/// its tables and buffers. [`SpectrumOf`] lists the types.
///
/// `forward` gives the plain sums of [`Transform`], and `inverse` divides so that it gives the
/// field back. Both have the same bits on any number of ranks and threads.
///
/// The spectrum has the field's order of axes, but cuts of its own. Of a real field, the last
/// Fourier axis has only the modes from 0 to `n / 2`: the others are their conjugates.
///
/// ```
/// use halofield::fft::{Fft, Transform};
/// use halofield::prelude::*;
///
/// halofield::run(|context| {
///     let layout = Layout::builder([6, 8]).periodic([true; 2]).build(context)?;
///     let mut fft = Fft::<f64, Complex<f64>, 2>::new(&layout, [Transform::Fourier; 2])?;
///     let mut u = Field::from_fn(&layout, |i| i[0] as f64)?;
///     let mut spectrum = Field::zeros(fft.spectrum_layout())?;
///
///     fft.forward(&u, &mut spectrum)?;
///     assert_eq!(spectrum.layout().domain().shape(), [6, 5]);
///     assert_eq!(spectrum.to_global()?[[0, 0]].re, u.sum()?);
///     fft.inverse(&spectrum, &mut u)?;
///     assert!((u.max()? - 5.0).abs() < 1e-14);
///     Ok(())
/// });
/// ```
pub struct Fft<V, S, const D: usize> {
    layout: Layout<D>,
    transforms: [Transform; D],
    axes: [Axis; D],
    plan: Plan<D>,
    elements: PhantomData<fn(V) -> S>,
}

impl<V: Element, S: SpectrumOf<V>, const D: usize> Fft<V, S, D> {
    /// Plans these `transforms`, one for each axis, for fields on `layout` with any ghost width.
    /// Collective. Whether an axis is periodic does not limit the choice.
    ///
    /// # Errors
    /// If an axis has too few points for its transform, `S` is not the type that the transforms
    /// give, the ranks gave different arguments, or the buffers or the type do not suit a device.
    pub fn new(layout: &Layout<D>, transforms: [Transform; D]) -> Result<Self> {
        Self::with_lengths(layout, transforms, None)
    }

    fn with_lengths(
        layout: &Layout<D>,
        transforms: [Transform; D],
        lengths: Option<[usize; D]>,
    ) -> Result<Self> {
        const { assert!(D <= 3, "transforms have 1 to 3 dimensions") };
        const { assert!(size_of::<V>() > 0, "a vector needs a component to be transformed") };
        let ([is_complex, _], scalar) = (S::IS_COMPLEX, V::Component::SCALAR_TYPE);
        let components = (size_of::<V>() / size_of::<V::Component>()) >> usize::from(is_complex);
        let round_bytes = plan::round_bytes(layout.context())?;
        let planned = Self::check_types(transforms).and_then(|()| {
            let axes = Axis::all(layout, transforms, lengths, !is_complex)?;
            let numbers = Numbers { scalar, components, is_complex };
            let plan = Plan::new(layout, &axes, numbers, round_bytes)?;
            Ok(Self { layout: layout.clone(), transforms, axes, plan, elements: PhantomData })
        });
        let padding = lengths.map(|lengths| format!(" padded to {lengths:?}")).unwrap_or_default();
        let (element, points) = (type_name::<V>(), layout.description());
        layout.agree_on(
            format_args!("plans {transforms:?}{padding} of {element} on {points}"),
            planned,
        )
    }

    fn check_types(transforms: [Transform; D]) -> Result<()> {
        let [is_complex, is_said_complex] = S::IS_COMPLEX;
        if is_said_complex != (is_complex || transforms.contains(&Transform::Fourier)) {
            let kind = if is_said_complex { "real" } else { "complex" };
            bail!(
                InvalidInput,
                "{transforms:?} of a field of {} gives a {kind} spectrum, not one of {}; give the \
                 spectrum a {kind} type",
                type_name::<V>(),
                type_name::<S>()
            );
        }
        Ok(())
    }

    /// The layout that spectra must have, with any ghost width. Its indices number the modes.
    /// Plans with the same layout and transforms give matching ones, for scalars and vectors alike.
    pub fn spectrum_layout(&self) -> &Layout<D> {
        &self.plan.spectrum
    }

    /// For each index of the spectrum on `axis`, the mode's radians per unit of length. On a
    /// Fourier axis that has all its modes, those from `n / 2` on are negative.
    ///
    /// ```
    /// use halofield::fft::{Fft, Transform};
    /// use halofield::prelude::*;
    ///
    /// halofield::run(|context| {
    ///     let layout = Layout::builder([4, 4]).size([std::f64::consts::TAU; 2]).build(context)?;
    ///     let fft = Fft::<f32, Complex<f32>, 2>::new(&layout, [Transform::Fourier; 2])?;
    ///     assert_eq!(fft.wave_numbers(0), [0.0, 1.0, -2.0, -1.0]);
    ///     assert_eq!(fft.wave_numbers(1), [0.0, 1.0, 2.0]);
    ///     Ok(())
    /// });
    /// ```
    ///
    /// # Panics
    /// If there is no such axis.
    #[track_caller]
    pub fn wave_numbers(&self, axis: usize) -> Vec<f64> {
        assert!(axis < D, "there is no axis {axis} in {D} dimensions");
        (0..self.axes[axis].modes()).map(|mode| self.axes[axis].wave_number(mode)).collect()
    }

    /// What [`inverse`](Self::inverse) divides by: the product over the axes of `n` for a Fourier
    /// transform, `2 (n - 1)` for `Cosine1`, `2 (n + 1)` for `Sine1`, and `2n` for the others.
    pub fn normalisation(&self) -> f64 {
        self.axes.iter().map(|axis| axis.period() as f64).product()
    }

    /// Sets `spectrum` to the transform of `field`. Collective.
    ///
    /// # Errors
    /// If either is not on the plan's layout for it; or if a rank or a device has failed, which
    /// leaves the spectrum unspecified.
    pub fn forward(&mut self, field: &Field<V, D>, spectrum: &mut Field<S, D>) -> Result<()> {
        self.agree(self.check_layouts(field.layout(), spectrum.layout()))?;
        let _call = self.begin("the forward transform", field, spectrum);
        // SAFETY: the layouts were checked, the types are the plan's, and both are borrowed.
        let outcome = unsafe { self.plan.forward(field.values(), spectrum.values_to_write()) };
        self.agree(outcome)
    }

    /// Sets `field` to the one whose transform is `spectrum`, except for the points on its
    /// Dirichlet walls. Collective. The ghosts become stale.
    ///
    /// The first call makes a buffer as large as the spectrum. For a real field, modes that should
    /// be each other's conjugates but are not count with their conjugate-symmetric part.
    ///
    /// # Errors
    /// As for [`forward`](Self::forward), and if that buffer does not fit in memory.
    pub fn inverse(&mut self, spectrum: &Field<S, D>, field: &mut Field<V, D>) -> Result<()> {
        let checked = self.check_layouts(field.layout(), spectrum.layout());
        let prepared = checked.and_then(|()| self.plan.make_spare(size_of::<S>()));
        self.agree(prepared)?;
        let _call = self.begin("the inverse transform", field, spectrum);
        let (scale, target) = (self.normalisation().recip(), field.values_to_write());
        // SAFETY: as in `forward`, and the spare was made.
        let outcome = unsafe { self.plan.inverse(spectrum.values(), true, target, scale) };
        self.agree(outcome.and_then(|()| field.apply_walls()))
    }

    fn check_layouts(&self, field: &Layout<D>, spectrum: &Layout<D>) -> Result<()> {
        let ends = [
            ("field", field, &self.layout, "make a plan for its layout, or move it to the plan's"),
            ("spectrum", spectrum, &self.plan.spectrum, "make it on `spectrum_layout()`"),
        ];
        for (what, given, planned, remedy) in ends {
            let is_near = given.context().device().shares_memory_with(planned.context().device());
            if !(is_near && given.matches(planned) && given.centring() == planned.centring()) {
                bail!(
                    InvalidInput,
                    "the {what} of a transform is on {given:?}, but the plan is for {planned:?}; \
                     {remedy}"
                );
            }
        }
        Ok(())
    }

    fn begin<E>(&self, what: &str, field: &Field<E, D>, spectrum: &Field<S, D>) -> Collective {
        self.layout.begin(&|call| {
            field.sign(" with a field", call.say(what).include(self.transforms));
            spectrum.sign(" and a spectrum", call);
        })
    }

    fn agree(&self, outcome: Result<()>) -> Result<()> {
        self.layout.context().communicator().agree(outcome)
    }
}

impl<V, S, const D: usize> fmt::Debug for Fft<V, S, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fft")
            .field("transforms", &self.transforms)
            .field("layout", &self.layout)
            .field("spectrum_layout", &self.plan.spectrum)
            .finish_non_exhaustive()
    }
}
