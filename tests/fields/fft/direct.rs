//! Compares a transform with its defining sums, and its inverse with the field.

use std::f64::consts::PI;
use std::hash::{DefaultHasher, Hash, Hasher};

use halofield::fft::{Fft, SpectrumOf, Transform};
use halofield::prelude::*;
use halofield::{Element, Result};

use crate::samples::{field_of, sample};

pub(crate) type C32 = Complex<f32>;
pub(crate) type C64 = Complex<f64>;

/// A rank compares as many modes as it can with so many terms in all.
const MOST_TERMS: usize = 1 << 18;

/// Components between -1 and 1 that look random.
pub(crate) fn noise<V: Element, const D: usize>(index: Index<D>, salt: u64) -> V {
    let mut element = [sample::<V, D>(index, salt)];
    for part in bytemuck::cast_slice_mut::<V, V::Component>(&mut element) {
        *part = Scalar::of(f64::of(*part) / 524_289.0 - 1.0);
    }
    element[0]
}

pub(crate) fn owned_values<V: Element, const D: usize>(field: &Field<V, D>) -> Result<Vec<V>> {
    let mut values = vec![V::zeroed(); field.owned().len()];
    field.copy_to_slice(field.owned(), &mut values).map(|()| values)
}

/// A hash of all bits and their indices, whoever owns them.
pub(crate) fn fingerprint<V: Element, const D: usize>(field: &Field<V, D>) -> Result<u64> {
    let hashes = field.owned().iter().zip(owned_values(field)?).map(|(index, value)| {
        let mut hasher = DefaultHasher::new();
        (index.0, bytemuck::bytes_of(&value)).hash(&mut hasher);
        hasher.finish()
    });
    let ranks = field.layout().context().communicator();
    ranks.all_reduce(hashes.fold(0, u64::wrapping_add), u64::wrapping_add)
}

/// The factor of point `j` in mode `k`, for `n` points.
fn factor(transform: Transform, n: usize, j: usize, k: usize) -> C64 {
    // Whole turns are taken out first, so that long lines lose no digits.
    let angle = |quarters: usize, half_period: usize| {
        PI * (quarters % (8 * half_period)) as f64 / (4 * half_period) as f64
    };
    let weight = |is_halved| if is_halved { 1.0 } else { 2.0 };
    Complex::from(match transform {
        Transform::Fourier => return Complex::cis(-angle(8 * j * k, n)),
        Transform::Cosine1 => weight(j == 0 || j == n - 1) * angle(4 * j * k, n - 1).cos(),
        Transform::Cosine2 => 2.0 * angle((2 * j + 1) * 2 * k, n).cos(),
        Transform::Cosine3 => weight(j == 0) * angle(2 * j * (2 * k + 1), n).cos(),
        Transform::Cosine4 => 2.0 * angle((2 * j + 1) * (2 * k + 1), n).cos(),
        Transform::Sine1 => 2.0 * angle(4 * (j + 1) * (k + 1), n + 1).sin(),
        Transform::Sine2 => 2.0 * angle((2 * j + 1) * 2 * (k + 1), n).sin(),
        Transform::Sine3 => weight(j == n - 1) * angle(2 * (j + 1) * (2 * k + 1), n).sin(),
        Transform::Sine4 => 2.0 * angle((2 * j + 1) * (2 * k + 1), n).sin(),
        _ => unreachable!(),
    })
}

/// All points but those on the Dirichlet walls of the transforms.
fn points_of<const D: usize>(layout: &Layout<D>, kinds: [Transform; D]) -> Result<IndexBox<D>> {
    let (mut begin, mut end) = (layout.domain().begin(), layout.domain().end());
    for axis in (0..D).filter(|&a| layout.domain().shape()[a] > layout.mesh().shape()[a]) {
        begin[axis] += i64::from(matches!(kinds[axis], Transform::Sine1 | Transform::Sine3));
        end[axis] -= i64::from(matches!(kinds[axis], Transform::Sine1 | Transform::Cosine3));
    }
    IndexBox::new(begin, end)
}

fn numbers<V: Element>(values: &[V], is_complex: bool) -> Vec<C64> {
    let parts = bytemuck::cast_slice::<V, V::Component>(values).chunks(1 + usize::from(is_complex));
    parts.map(|z| Complex::new(f64::of(z[0]), z.get(1).map_or(0.0, |&im| f64::of(im)))).collect()
}

/// The mode's sum for each component of the `values`, which fill a box of this `shape`.
fn sums(values: &[C64], axes: &[(Transform, usize)], mode: &[i64]) -> Vec<C64> {
    let Some((&(transform, points), rest)) = axes.split_first() else {
        return values.into();
    };
    let mut reduced = vec![Complex::ZERO; values.len() / points];
    for (j, plane) in values.chunks(reduced.len()).enumerate() {
        let factor = factor(transform, points, j, mode[0] as usize);
        reduced.iter_mut().zip(plane).for_each(|(sum, value)| *sum += factor * value);
    }
    sums(&reduced, rest, &mode[1..])
}

/// Gives the fingerprints of the spectrum and of the round trip.
pub(crate) fn check<V: Element, S: SpectrumOf<V>, const D: usize>(
    layout: &Layout<D>,
    transforms: [Transform; D],
) -> Result<[u64; 2]> {
    check_plan(&mut Fft::<V, S, D>::new(layout, transforms)?, layout, transforms)
}

pub(crate) fn check_plan<V: Element, S: SpectrumOf<V>, const D: usize>(
    fft: &mut Fft<V, S, D>,
    layout: &Layout<D>,
    transforms: [Transform; D],
) -> Result<[u64; 2]> {
    let (points, value) = (points_of(layout, transforms)?, |i| noise::<V, D>(i, 1));
    let ([is_complex, is_complex_spectrum], u) = (S::IS_COMPLEX, field_of(layout, &value)?);
    let mut shape = points.shape();
    if let Some(axis) = transforms.iter().rposition(|&t| t == Transform::Fourier && !is_complex) {
        shape[axis] = shape[axis] / 2 + 1;
    }
    assert_eq!(fft.spectrum_layout().domain().shape(), shape, "{fft:?}");

    // Both targets start full, so that a value that is not written shows.
    let mut spectrum = field_of(fft.spectrum_layout(), &|i| noise::<S, D>(i, 2))?;
    let mut back = field_of(layout, &|i| noise::<V, D>(i, 3))?;
    let field_before = fingerprint(&u)?;
    fft.forward(&u, &mut spectrum)?;
    let spectrum_before = fingerprint(&spectrum)?;
    fft.inverse(&spectrum, &mut back)?;
    assert_eq!((fingerprint(&u)?, fingerprint(&spectrum)?), (field_before, spectrum_before));

    let tolerance = if size_of::<V::Component>() == 4 { 2e-5 } else { 1e-13 };
    let compare = |what, index: Index<D>, found: Vec<C64>, expected: Vec<C64>, size: f64| {
        assert_eq!(found.len(), expected.len());
        let is_near = found.iter().zip(&expected).all(|(a, b)| (a - b).norm() <= tolerance * size);
        assert!(is_near, "{what} {index} is {found:?}, but {expected:?} is right, for {fft:?}");
    };
    let values = numbers(&points.iter().map(value).collect::<Vec<_>>(), is_complex);
    let axes: Vec<_> = (0..D).map(|a| (transforms[a], points.shape()[a])).collect();
    let stride = (spectrum.owned().len() * values.len() / MOST_TERMS) | 1;
    for (mode, found) in spectrum.owned().iter().zip(owned_values(&spectrum)?).step_by(stride) {
        let (found, expected) =
            (numbers(&[found], is_complex_spectrum), sums(&values, &axes, &mode.0));
        compare("mode", mode, found, expected, fft.normalisation().sqrt());
    }
    for (i, found) in back.owned().iter().zip(owned_values(&back)?) {
        let expected = if points.contains(i) { value(i) } else { noise(i, 3) };
        compare("point", i, numbers(&[found], is_complex), numbers(&[expected], is_complex), 1.0);
    }
    Ok([spectrum_before, fingerprint(&back)?])
}
