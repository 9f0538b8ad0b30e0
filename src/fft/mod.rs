//! Fourier, sine and cosine transforms of distributed fields. [`Fft`] is the plan of one.

mod batches;
mod cuts;
mod for_solvers;
mod moves;
mod plan;
mod route;
mod run;
mod spectrum;
mod transform;
mod wide;

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

pub use self::spectrum::SpectrumOf;
pub use self::transform::Transform;
use self::wide::{ElementTypes, WideFft};
use crate::error::Result;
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
    wide: WideFft,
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
        let types = ElementTypes {
            names: [type_name::<V>(), type_name::<S>()],
            is_complex: S::IS_COMPLEX,
            scalar: V::Component::SCALAR_TYPE,
            bytes: size_of::<V>(),
        };
        let wide = WideFft::new(
            &layout.0,
            &transforms,
            lengths.as_ref().map(|lengths| &lengths[..]),
            types,
        )?;
        Ok(Self { wide, elements: PhantomData })
    }

    /// The layout that spectra must have, with any ghost width. Its indices number the modes.
    /// Plans with the same layout and transforms give matching ones, for scalars and vectors alike.
    pub fn spectrum_layout(&self) -> &Layout<D> {
        Layout::of(self.wide.spectrum_layout())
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
        self.wide.wave_numbers(axis)
    }

    /// What [`inverse`](Self::inverse) divides by: the product over the axes of `n` for a Fourier
    /// transform, `2 (n - 1)` for `Cosine1`, `2 (n + 1)` for `Sine1`, and `2n` for the others.
    pub fn normalisation(&self) -> f64 {
        self.wide.normalisation()
    }

    /// Sets `spectrum` to the transform of `field`. Collective.
    ///
    /// # Errors
    /// If either is not on the plan's layout for it; or if a rank or a device has failed, which
    /// leaves the spectrum unspecified.
    pub fn forward(&mut self, field: &Field<V, D>, spectrum: &mut Field<S, D>) -> Result<()> {
        // SAFETY: the types are those of the plan.
        unsafe { self.wide.forward(&field.storage, &mut spectrum.storage) }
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
        // SAFETY: the types are those of the plan.
        unsafe { self.wide.inverse(&spectrum.storage, &mut field.storage) }
    }
}

impl<V, S, const D: usize> fmt::Debug for Fft<V, S, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.wide.fmt(f)
    }
}
