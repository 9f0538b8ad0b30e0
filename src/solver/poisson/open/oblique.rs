//! The potential of a cell that moves at an angle to the axes. In its own frame the cell is a parallelepiped.

use std::array::from_fn;
use std::f64::consts::PI;

use super::integrated::{GAUSS, of_logarithm};
use crate::kernel::vector::Vector;

/// From so many edges away, the error of Gauss's rule is below 1e-9.
const FAR: f64 = 4.0;

pub(super) struct MovingCell {
    /// In its own frame. In 2-D the third is a unit vector across.
    edges: [Vector<f64, 3>; 3],
    axes: usize,
}

impl MovingCell {
    pub(super) fn new(spacing: &[f64], beta: &[f64]) -> Self {
        let beta = Vector(from_fn(|axis| beta.get(axis).copied().unwrap_or(0.0)));
        let gamma = (1.0 - beta.norm_sqr()).sqrt().recip();
        let edge = |axis: usize| {
            let unit = Vector(from_fn(|own| f64::from(own == axis)));
            (unit + beta * (beta[axis] * gamma * gamma / (1.0 + gamma)))
                * spacing.get(axis).copied().unwrap_or(1.0)
        };
        Self { edges: from_fn(edge), axes: spacing.len() }
    }

    /// At 0, for a density of 1 in the cell at `offset`.
    pub(super) fn potential(&self, offset: &[i64]) -> f64 {
        let [a, b, c] = self.edges;
        let edges = &self.edges[..self.axes];
        let centre = edges
            .iter()
            .zip(offset)
            .fold(Vector([0.0; 3]), |sum, (&edge, &i)| sum + edge * i as f64);
        let is_far = edges.iter().all(|edge| centre.norm_sqr() > FAR * FAR * edge.norm_sqr());
        let volume = a.cross(b).dot(c);
        let integral = match (self.axes, is_far) {
            (2, true) => -volume * gauss(a, centre, |x| gauss(b, x, |x| x.norm_sqr().ln())),
            (2, false) => {
                -2.0 * around(centre, a, b, |across, s| {
                    across * (0.5 * of_logarithm(1, s, across) - 0.25 * s)
                })
            }
            (_, true) => {
                volume
                    * gauss(a, centre, |x| {
                        gauss(b, x, |x| gauss(c, x, |x| x.norm_sqr().sqrt().recip()))
                    })
            }
            (_, false) => {
                let both = |[a, b, c]: [Vector<f64, 3>; 3]| {
                    face(centre + c * 0.5, a, b) + face(centre - c * 0.5, b, a)
                };
                0.5 * (both([a, b, c]) + both([b, c, a]) + both([c, a, b]))
            }
        };
        integral / (4.0 * PI)
    }
}

/// The mean along an `edge` that has this `middle`.
fn gauss(edge: Vector<f64, 3>, middle: Vector<f64, 3>, f: impl Fn(Vector<f64, 3>) -> f64) -> f64 {
    GAUSS.iter().map(|&(place, weight)| weight * f(middle + edge * place)).sum()
}

/// Sums the change of `antiderivative` along the sides of a parallelogram. It gets how far the side passes by 0
/// within the plane, outwards, and the place along the side from there.
fn around(
    middle: Vector<f64, 3>,
    a: Vector<f64, 3>,
    b: Vector<f64, 3>,
    antiderivative: impl Fn(f64, f64) -> f64,
) -> f64 {
    let normal = a.cross(b) / a.cross(b).norm();
    let of_side = |(side, outwards): (Vector<f64, 3>, Vector<f64, 3>)| {
        let (centre, along) = (middle + outwards * 0.5, side / side.norm());
        let across = centre.dot(along.cross(normal));
        let [start, end] =
            [-0.5, 0.5].map(|half| antiderivative(across, centre.dot(along) + half * side.norm()));
        end - start
    };
    [(a, -b), (b, a), (-a, b), (-b, -a)].into_iter().map(of_side).sum()
}

/// The integral of `1 / r` over a face, times its distance from 0 along `a × b`. No face's plane has 0 in it.
fn face(middle: Vector<f64, 3>, a: Vector<f64, 3>, b: Vector<f64, 3>) -> f64 {
    let distance = middle.dot(a.cross(b)) / a.cross(b).norm();
    let height = distance.abs();
    distance
        * around(middle, a, b, |across, s| {
            let nearest = across.hypot(height);
            let angle = (across * s / (nearest * nearest + height * nearest.hypot(s))).atan();
            across * (s / nearest).asinh() - height * angle
        })
}

#[cfg(test)]
mod tests {
    use super::MovingCell;
    use crate::solver::poisson::open::integrated::over_cell;

    #[test]
    fn along_an_axis_it_is_a_longer_cell() {
        let (spacing, stretched) = ([0.5, 0.3, 0.7], [0.5, 0.5, 0.7]);
        for axes in [2, 3] {
            let cell = MovingCell::new(&spacing[..axes], &[0.0, 0.8, 0.0][..axes]);
            for offset in [[0, 0, 0], [1, -2, 0], [-3, 1, 2], [6, 0, 0], [-20, 11, 5]] {
                let right = over_cell(&offset.map(|i| i as f64)[..axes], &stretched[..axes]);
                let found = cell.potential(&offset[..axes]);
                assert!((found / right - 1.0).abs() < 1e-8, "{offset:?}: {found} for {right}");
            }
        }
    }
}
