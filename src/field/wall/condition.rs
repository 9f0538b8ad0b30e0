//! A wall's condition, and the weights by which its ghosts follow from the points inside.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::error::{Result, bail};

const HIGHEST_DEGREE: usize = 5;

/// The most points that a ghost is computed from.
pub(in crate::field) const MOST_POINTS: usize = HIGHEST_DEGREE + 1;

/// A sum this much smaller than its terms is taken for zero.
const CANCELLED: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Untouched,
    Mirror,
    /// `a u + b du/dn = g`: Dirichlet if `b` is 0, and Neumann if `a` is.
    Robin {
        a: f64,
        b: f64,
    },
    Extrapolation {
        degree: usize,
    },
    Prescribed,
}

/// A wall without its data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Condition {
    pub(crate) kind: Kind,
    /// That of a Robin wall's polynomial. Without one the wall reflects.
    pub(crate) exact_degree: Option<usize>,
}

impl Hash for Condition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (std::mem::discriminant(&self.kind), self.exact_degree).hash(state);
        match self.kind {
            Kind::Robin { a, b } => [a, b].map(f64::to_bits).hash(state),
            Kind::Extrapolation { degree } => degree.hash(state),
            Kind::Untouched | Kind::Mirror | Kind::Prescribed => {}
        }
    }
}

/// The axis that a wall ends.
#[derive(Clone, Copy)]
pub(super) struct Normal {
    pub(super) is_nodal: bool,
    pub(super) spacing: f64,
    pub(super) points: usize,
}

impl Normal {
    /// How many cells inside the wall a point is. The outermost is point 0, and ghosts are negative.
    fn place(&self, point: i64) -> f64 {
        point as f64 + if self.is_nodal { 0.0 } else { 0.5 }
    }

    fn mirror_point(&self, layer: i64) -> i64 {
        if self.is_nodal { layer } else { layer - 1 }
    }
}

/// A ghost as a weighted sum.
pub(super) struct Formula {
    pub(super) data_weight: f64,
    /// Points, counted inwards from the outermost, with their weights.
    pub(super) terms: Vec<(i64, f64)>,
}

impl Condition {
    /// The points next to the wall that all layers read. A reflection needs no more than the ghosts
    /// on the other side of any rank that it concerns.
    pub(super) fn support(&self, normal: Normal) -> usize {
        match (self.kind, self.exact_degree) {
            (Kind::Extrapolation { degree }, _) => degree + 1,
            (_, Some(degree)) => degree + usize::from(self.pinned_weight(normal).is_some()),
            _ => 0,
        }
    }

    /// What the data is multiplied by to give the points on the wall, if the wall fixes those.
    pub(super) fn pinned_weight(&self, normal: Normal) -> Option<f64> {
        match self.kind {
            Kind::Robin { a, b: 0.0 } if normal.is_nodal => Some(a.recip()),
            _ => None,
        }
    }

    /// Whether the ghosts depend on the field.
    pub(super) fn reads_points(&self) -> bool {
        !matches!(self.kind, Kind::Untouched | Kind::Prescribed)
    }

    /// The formula for the ghosts that are `layer` points beyond the outermost one. Its weights are
    /// not finite if the condition does not determine them.
    pub(super) fn formula(&self, normal: Normal, layer: i64) -> Formula {
        let ghost = normal.place(-layer);
        let mirror = normal.mirror_point(layer);
        let (data_weight, terms) = match (self.kind, self.exact_degree) {
            (Kind::Untouched | Kind::Prescribed, _) => (1.0, Vec::new()),
            (Kind::Mirror, _) => (0.0, vec![(mirror, 1.0)]),
            (Kind::Extrapolation { degree }, _) => {
                let points = 0..degree as i64 + 1;
                let weight = |point| lagrange(normal, points.clone(), point, ghost).0;
                (0.0, points.clone().map(|point| (point, weight(point))).collect())
            }
            (Kind::Robin { a, b }, Some(degree)) => {
                let end = self.support(normal) as i64;
                return fitted(a, b, normal, end - degree as i64..end, ghost);
            }
            (Kind::Robin { a, b }, None) if normal.is_nodal && b != 0.0 => {
                let weight = -2.0 * ghost * normal.spacing / b;
                let on_wall = (a != 0.0).then_some((0, -a * weight));
                (weight, [(mirror, 1.0)].into_iter().chain(on_wall).collect())
            }
            (Kind::Robin { a, b }, None) => {
                let distance = -ghost * normal.spacing;
                let divisor = sum_or_zero(a * distance, b);
                (2.0 * distance / divisor, vec![(mirror, (b - a * distance) / divisor)])
            }
        };
        Formula { data_weight, terms }
    }

    /// Checks what does not depend on the grid.
    pub(super) fn check_settings(&self) -> Result<()> {
        let degree = match (self.kind, self.exact_degree) {
            (Kind::Robin { a, b }, _) if !(a.is_finite() && b.is_finite()) => {
                bail!(InvalidInput, "the wall is {self}; give finite coefficients")
            }
            (Kind::Robin { a: 0.0, b: 0.0 }, _) => {
                bail!(InvalidInput, "the wall is {self}, which says nothing; make a or b non-zero")
            }
            (Kind::Robin { .. }, degree) => degree.unwrap_or(0),
            (_, Some(_)) => bail!(
                InvalidInput,
                "the wall is {self}, but `exact_to_degree` is only for Dirichlet, Neumann and \
                 Robin walls; leave it out"
            ),
            (Kind::Extrapolation { degree }, None) => degree,
            _ => 0,
        };
        if degree > HIGHEST_DEGREE {
            bail!(InvalidInput, "the wall is {self}; use a degree of at most {HIGHEST_DEGREE}");
        }
        Ok(())
    }

    /// Checks that it can fill so many `layers` at an end of this axis.
    pub(super) fn check_on(&self, normal: Normal, layers: usize) -> Result<()> {
        let support = self.support(normal);
        let points = normal.points;
        if support > points {
            bail!(
                InvalidInput,
                "the wall is {self}, which needs {support} points, but the axis has {points}; \
                 lower the degree, or use more cells"
            );
        }
        let is_singular = |&layer: &usize| {
            let Formula { data_weight, terms } = self.formula(normal, layer as i64);
            !(data_weight.is_finite() && terms.iter().all(|(_, weight)| weight.is_finite()))
        };
        if let Some(layer) = (1..=layers.max(1)).find(is_singular) {
            bail!(
                InvalidInput,
                "the wall is {self}, which is singular for ghost layer {layer} at a spacing of {}; \
                 give a and b the same sign, or change the spacing or the degree",
                normal.spacing
            );
        }
        Ok(())
    }
}

type PointRange = std::ops::Range<i64>;

/// The polynomial through `points` that meets a Robin condition, at `ghost`. It is their Lagrange
/// polynomial, plus the multiple of one that vanishes on all of them that meets the condition.
fn fitted(a: f64, b: f64, normal: Normal, points: PointRange, ghost: f64) -> Formula {
    // Places count inwards, and the normal points outwards.
    let condition =
        |(value, slope): (f64, f64)| sum_or_zero(a * value, -b * slope / normal.spacing);
    let vanishing = |at| product_of_roots(points.clone().map(|point| normal.place(point)), at);
    let data_weight = vanishing(ghost).0 / condition(vanishing(0.0));
    let term = |point| {
        let basis = |at| lagrange(normal, points.clone(), point, at);
        (point, basis(ghost).0 - data_weight * condition(basis(0.0)))
    };
    Formula { data_weight, terms: points.clone().map(term).collect() }
}

/// The value and the slope of the polynomial that is 1 at `point` and 0 at the other `points`.
fn lagrange(normal: Normal, points: PointRange, point: i64, at: f64) -> (f64, f64) {
    let others = points.filter(|&other| other != point).map(|other| normal.place(other));
    let (scale, _) = product_of_roots(others.clone(), normal.place(point));
    let (value, slope) = product_of_roots(others, at);
    (value / scale, slope / scale)
}

/// The value and the slope of the product of `at - root`.
fn product_of_roots(roots: impl Iterator<Item = f64>, at: f64) -> (f64, f64) {
    roots
        .fold((1.0, 0.0), |(value, slope), root| (value * (at - root), slope * (at - root) + value))
}

fn sum_or_zero(first: f64, second: f64) -> f64 {
    let sum = first + second;
    if sum.abs() < CANCELLED * first.abs() { 0.0 } else { sum }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Untouched => write!(f, "untouched"),
            Kind::Mirror => write!(f, "a mirror"),
            Kind::Robin { a: 1.0, b: 0.0 } => write!(f, "Dirichlet"),
            Kind::Robin { a: 0.0, b: 1.0 } => write!(f, "Neumann"),
            Kind::Robin { a, b } => write!(f, "Robin with a = {a} and b = {b}"),
            Kind::Extrapolation { degree } => write!(f, "an extrapolation of degree {degree}"),
            Kind::Prescribed => write!(f, "prescribed"),
        }?;
        self.exact_degree.map_or(Ok(()), |degree| write!(f, ", exact to degree {degree}"))
    }
}
