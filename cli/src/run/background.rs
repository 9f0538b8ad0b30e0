//! A fixed charge density, of which no part is missed for being narrower than a cell.

use std::array::from_fn;

use super::deck::Domain;
use super::expression::Expression;
use super::probe::points;
use super::subdivision::{Corners, Subdivision};

const LEAVES_IN_THE_BOX: usize = 1 << 12;
const LEAVES_IN_A_CELL: usize = 24;

/// Its integral over the box.
pub(super) fn total(density: &Expression, domain: &Domain) -> f64 {
    mean(density, domain.corners(), LEAVES_IN_THE_BOX) * domain.volume()
}

/// How much it may vary within a cell that resolves it.
pub(super) fn smooth_variation(density: &Expression, domain: &Domain) -> f64 {
    let values = points(domain).into_iter().map(|centre| density.at(&centre, 0.0));
    let [least, greatest] =
        values.fold([f64::MAX, f64::MIN], |[least, most], x| [least.min(x), most.max(x)]);
    0.25 * (greatest - least).max(0.1 * greatest.abs())
}

/// What it counts for in the cell around `centre`: its value there, or its mean if it may vary by
/// more than `smooth` within the cell.
pub(super) fn in_cell(density: &Expression, domain: &Domain, centre: &[f64], smooth: f64) -> f64 {
    let mut halves = domain.spacings().map(|h| 0.5 * h);
    let halves: [f64; 3] = from_fn(|_| halves.next().unwrap_or(0.0));
    // A hair short of the faces, on which a jump would otherwise count as inside.
    let corners = [-1.0 + 1e-9, 1.0 - 1e-9]
        .map(|side| from_fn(|axis| centre.get(axis).map_or(0.0, |x| x + side * halves[axis])));
    let bounds = density.bounds(&corners);
    match bounds.high - bounds.low <= smooth {
        true => density.at(centre, 0.0),
        false => mean(density, corners, LEAVES_IN_A_CELL),
    }
}

fn mean(density: &Expression, corners: Corners, leaves: usize) -> f64 {
    let mut tree = Subdivision::new(density, corners);
    tree.refine(leaves);
    tree.survey(0.0).mean
}
