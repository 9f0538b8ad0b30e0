//! The eigenvectors of the Laplacian along one short axis.

use crate::solver::ends::End;
use crate::solver::laplacian::share_beyond;

/// Jacobi's rotations need about ten for the last digit.
const SWEEPS: usize = 16;

/// Both matrices are square and row-major. Where points are held at zero, as many modes are zero too.
pub(super) struct Modes {
    /// A row for each mode, which gives its amplitude.
    pub(super) analysis: Vec<f64>,
    /// A row for each point, which gives its value.
    pub(super) synthesis: Vec<f64>,
    pub(super) eigenvalues: Vec<f64>,
}

/// A term `weight * (u[a] - u[b])²` of the Laplacian's quadratic form. No `b` stands for a zero.
struct Spring {
    a: usize,
    b: Option<usize>,
    weight: f64,
}

impl Modes {
    /// For so many `points` that are `h` apart.
    pub(super) fn new(points: usize, h: f64, ends: [End; 2], is_nodal: bool) -> Self {
        let is_held = ends.map(|end| is_nodal && end == End::Dirichlet);
        let first = usize::from(is_held[0]);
        let n = points - first - usize::from(is_held[1]);
        let (springs, masses) = chain(n, h, ends, is_nodal);

        let mut matrix = vec![vec![0.0; n]; n];
        for &Spring { a, b, weight } in &springs {
            let signed = [(a, 1.0)].into_iter().chain(b.map(|b| (b, -1.0)));
            for (row, left) in signed.clone() {
                for (column, right) in signed.clone() {
                    matrix[row][column] +=
                        weight * left * right / (masses[row] * masses[column]).sqrt();
                }
            }
        }
        let zeros = vec![0.0; points * points];
        let mut modes =
            Self { analysis: zeros.clone(), synthesis: zeros, eigenvalues: vec![1.0; points] };
        for (mode, vector) in eigenvectors(matrix).into_iter().enumerate() {
            let u = Vec::from_iter(vector.iter().zip(&masses).map(|(x, mass)| x / mass.sqrt()));
            for (point, (value, mass)) in (first..).zip(u.iter().zip(&masses)) {
                modes.analysis[mode * points + point] = value * mass;
                modes.synthesis[point * points + mode] = *value;
            }
            // As a sum of squares, even a tiny one is accurate and not negative.
            let energy = |&Spring { a, b, weight }: &Spring| {
                weight * (u[a] - b.map_or(0.0, |b| u[b])).powi(2)
            };
            modes.eigenvalues[mode] = springs.iter().map(energy).sum::<f64>() / (h * h);
        }
        modes
    }
}

/// The springs of `n` unknowns, and the weight of each in the inner product.
fn chain(n: usize, h: f64, ends: [End; 2], is_nodal: bool) -> (Vec<Spring>, Vec<f64>) {
    let mut springs = Vec::from_iter((1..n).map(|a| Spring { a, b: Some(a - 1), weight: 1.0 }));
    let mut masses = vec![1.0; n];
    for (end, a) in ends.into_iter().zip([0, n.saturating_sub(1)]).filter(|_| n > 0) {
        springs.push(match end {
            // Each end gives half of the spring that closes the ring.
            End::Periodic => Spring { a, b: Some(n - 1 - a), weight: 0.5 },
            End::Robin { leak } if is_nodal => {
                masses[a] = 0.5;
                Spring { a, b: None, weight: leak * h }
            }
            _ => Spring { a, b: None, weight: share_beyond(end, is_nodal, h) },
        });
    }
    (springs, masses)
}

/// Those of a symmetric matrix, by Jacobi's rotations. They take only operations that every
/// processor rounds alike.
fn eigenvectors(mut matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    let n = matrix.len();
    let mut vectors =
        Vec::from_iter((0..n).map(|row| Vec::from_iter((0..n).map(|k| f64::from(k == row)))));
    let pairs = (0..n).flat_map(|q| (0..q).map(move |p| (p, q)));
    for (p, q) in std::iter::repeat_n(pairs, SWEEPS).flatten() {
        if matrix[p][q].abs() < 1e-20 {
            continue;
        }
        let cotangent = (matrix[q][q] - matrix[p][p]) / (2.0 * matrix[p][q]);
        let tangent = cotangent.signum() / (cotangent.abs() + (cotangent * cotangent + 1.0).sqrt());
        let cosine = (tangent * tangent + 1.0).sqrt().recip();
        let turned = |a: f64, b: f64| (cosine * (a - tangent * b), cosine * (b + tangent * a));
        matrix.iter_mut().for_each(|row| (row[p], row[q]) = turned(row[p], row[q]));
        for rows in [&mut matrix, &mut vectors] {
            let [low, high] = rows.get_disjoint_mut([p, q]).expect("they differ");
            low.iter_mut().zip(high).for_each(|(a, b)| (*a, *b) = turned(*a, *b));
        }
    }
    vectors
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::{End, Modes};

    #[test]
    fn the_eigenvalues_are_those_of_sines_and_the_two_matrices_undo_each_other() {
        // The points, the ends, whether those are points, and the first and the step of the half waves.
        let cases = [
            (7, [End::Dirichlet; 2], false, [1.0, 1.0]),
            (32, [End::NEUMANN; 2], false, [0.0, 1.0]),
            (5, [End::Dirichlet, End::NEUMANN], false, [0.5, 1.0]),
            (9, [End::Dirichlet; 2], true, [1.0, 1.0]),
            (6, [End::NEUMANN; 2], true, [0.0, 1.0]),
            (4, [End::NEUMANN, End::Dirichlet], true, [0.5, 1.0]),
            (6, [End::Periodic; 2], false, [0.0, 2.0]),
            (2, [End::Periodic; 2], true, [0.0, 2.0]),
            (1, [End::Periodic; 2], false, [0.0, 2.0]),
        ];
        for (points, ends, is_nodal, [first, step]) in cases {
            let h = 0.3;
            let Modes { analysis, synthesis, eigenvalues } = Modes::new(points, h, ends, is_nodal);
            let cells = points - usize::from(is_nodal && ends[0] != End::Periodic);
            let n = points - ends.iter().filter(|&&end| is_nodal && end == End::Dirichlet).count();
            let theory =
                |k| (2.0 * (PI * (first + step * k as f64) / (2 * cells) as f64).sin() / h).powi(2);
            let mut both = [eigenvalues[..n].to_vec(), (0..n).map(theory).collect()];
            both.iter_mut().for_each(|values| values.sort_by(f64::total_cmp));
            assert!(both[0].iter().zip(&both[1]).all(|(a, b)| (a - b).abs() < 1e-12), "{both:?}");
            for (a, b) in (0..n).flat_map(|a| (0..n).map(move |b| (a, b))) {
                let terms =
                    (0..points).map(|k| analysis[a * points + k] * synthesis[k * points + b]);
                assert!((terms.sum::<f64>() - f64::from(a == b)).abs() < 1e-13);
            }
        }
    }
}
