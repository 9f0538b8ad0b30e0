//! Which element types a field and its spectrum can have.

use num_complex::Complex;

use crate::kernel::scalar::Real;
use crate::kernel::value::Element;
use crate::kernel::vector::Vector;

/// The element of the spectrum of a field of `V`. `T` is `f32` or `f64`.
///
/// | Field | Spectrum with a [`Fourier`](super::Transform::Fourier) axis | Without |
/// |---|---|---|
/// | `T` | `Complex<T>` | `T` |
/// | `Vector<T, N>` | `[Complex<T>; N]` | `Vector<T, N>` |
/// | `Complex<T>` | `Complex<T>` | `Complex<T>` |
#[diagnostic::on_unimplemented(message = "a field of `{V}` has no spectrum of `{Self}`")]
pub trait SpectrumOf<V: Element>: Element {
    /// Whether the field is complex, and whether the spectrum is.
    #[doc(hidden)]
    const IS_COMPLEX: [bool; 2];
}

impl<T: Real> SpectrumOf<T> for T {
    const IS_COMPLEX: [bool; 2] = [false, false];
}

impl<T: Real> SpectrumOf<T> for Complex<T> {
    const IS_COMPLEX: [bool; 2] = [false, true];
}

impl<T: Real> SpectrumOf<Complex<T>> for Complex<T> {
    const IS_COMPLEX: [bool; 2] = [true, true];
}

impl<T: Real, const N: usize> SpectrumOf<Vector<T, N>> for Vector<T, N> {
    const IS_COMPLEX: [bool; 2] = [false, false];
}

impl<T: Real, const N: usize> SpectrumOf<Vector<T, N>> for [Complex<T>; N] {
    const IS_COMPLEX: [bool; 2] = [false, true];
}
