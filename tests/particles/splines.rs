//! B-splines by their closed form, in plain loops.

use std::collections::HashMap;

use halofield::particle::Spline;
use halofield::prelude::*;

/// The centred B-spline at so many cells from its middle, as a sum of truncated powers.
fn b_spline(degree: usize, distance: f64) -> f64 {
    let (mut sum, mut binomial) = (0.0, 1.0);
    for k in 0..=degree + 1 {
        let x = distance + (degree + 1) as f64 / 2.0 - k as f64;
        sum += if x >= 0.0 { binomial * x.powi(degree as i32) } else { 0.0 };
        binomial *= -((degree + 1 - k) as f64) / (k + 1) as f64;
    }
    sum / (1..=degree).product::<usize>() as f64
}

/// A spline, or its degree on each axis.
pub(crate) trait Degrees<const D: usize>: Copy {
    fn on(self, axis: usize) -> usize;
}

impl<const D: usize> Degrees<D> for Spline {
    fn on(self, _: usize) -> usize {
        self.degree()
    }
}

impl<const D: usize> Degrees<D> for [usize; D] {
    fn on(self, axis: usize) -> usize {
        self[axis]
    }
}

/// The points around `position` with their weights. Those beyond an end wrap, or are mirrored.
pub(crate) fn weights<const D: usize>(
    layout: &Layout<D>,
    spline: impl Degrees<D>,
    position: [f64; D],
) -> Vec<([i64; D], f64)> {
    let mut points = vec![([0; D], 1.0)];
    for axis in 0..D {
        let (mesh, first) = (layout.mesh(), layout.position([0; D])[axis]);
        let (at, cells) =
            ((position[axis] - first) / mesh.spacing()[axis], mesh.shape()[axis] as i64);
        let mirror = i64::from(!layout.centring().nodal()[axis]);
        let inside = |mut point: i64| {
            while !(0..layout.domain().end()[axis]).contains(&point) {
                point = match layout.partition().periodic()[axis] {
                    true => point.rem_euclid(cells),
                    false => (if point < 0 { 0 } else { 2 * cells }) - mirror - point,
                };
            }
            point
        };
        let near = (at as i64 - 4..at as i64 + 5)
            .filter(|&point| (at - point as f64).abs() <= (spline.on(axis) + 1) as f64 / 2.0);
        let near = Vec::from_iter(
            near.map(|point| (inside(point), b_spline(spline.on(axis), at - point as f64))),
        );
        points = Vec::from_iter(points.iter().flat_map(|&(mut index, weight)| {
            near.iter().map(move |&(point, own)| {
                index[axis] = point;
                (index, weight * own)
            })
        }));
    }
    points
}

pub(crate) fn plain_deposit<const D: usize>(
    layout: &Layout<D>,
    spline: impl Degrees<D>,
    amounts: impl IntoIterator<Item = ([f64; D], f64)>,
) -> Box<dyn Fn(Index<D>) -> f64> {
    let mut sums = HashMap::<[i64; D], f64>::new();
    for (position, amount) in amounts {
        weights(layout, spline, position)
            .into_iter()
            .for_each(|(index, weight)| *sums.entry(index).or_default() += amount * weight);
    }
    Box::new(move |index| sums.get(&index.0).copied().unwrap_or(0.0))
}

/// Checks this rank's points, to a `tolerance` times the greatest of all ranks.
#[track_caller]
pub(crate) fn assert_field<T: Real, const D: usize>(
    field: &Field<T, D>,
    tolerance: f64,
    expected: impl Fn(Index<D>) -> f64,
) -> halofield::Result<()> {
    let greatest = field.layout().domain().iter().map(|i| expected(i).abs()).fold(0.0, f64::max);
    let mut values = vec![T::zero(); field.owned().len()];
    field.copy_to_slice(field.owned(), &mut values)?;
    assert!(greatest > 0.0);
    for (i, value) in field.owned().iter().zip(values) {
        let error = (f64::of(value) - expected(i)).abs();
        assert!(
            error <= tolerance * greatest,
            "{value} at {i} is {error:e} from {} on {:?}",
            expected(i),
            field.layout()
        );
    }
    Ok(())
}
