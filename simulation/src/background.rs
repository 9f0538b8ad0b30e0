//! A fixed charge density, of which no part is missed for being narrower than a cell.

use std::array::from_fn;

use crate::checks::probe::points;
use crate::deck::Domain;
use crate::expression::Expression;
use crate::subdivision::{Corners, Subdivision};

/// The evaluations for the whole box, and for all cells along a surface together.
const MOST_EFFORT: f64 = (1 << 23) as f64;
const LEAST_EFFORT: f64 = 512.0;

/// With so many times more doubt than charge, the probes would miss too much.
const MOST_DOUBT: f64 = 50.0;

/// Its integral over the box, unless it is too fine to be found.
pub(crate) fn total(density: &Expression, domain: &Domain) -> Option<f64> {
    let (mean, doubt) = mean(density, domain.corners(), 1 << 12, MOST_EFFORT);
    (doubt <= MOST_DOUBT).then_some(mean * domain.volume())
}

/// How much it may vary within a cell that resolves it.
pub(crate) fn smooth_variation(density: &Expression, domain: &Domain) -> f64 {
    let values = points(domain).into_iter().map(|centre| density.density_at(&centre));
    let [least, greatest] =
        values.fold([f64::MAX, f64::MIN], |[least, most], x| [least.min(x), most.max(x)]);
    0.25 * (greatest - least).max(0.1 * greatest.abs())
}

/// What it counts for in the cell around `centre`: its value there, or its mean if it may vary by
/// more than `smooth` within the cell.
pub(crate) fn in_cell(density: &Expression, domain: &Domain, centre: &[f64], smooth: f64) -> f64 {
    let mut halves = domain.spacings().map(|h| 0.5 * h);
    let halves: [f64; 3] = from_fn(|_| halves.next().unwrap_or(0.0));
    // A hair short of the faces, on which a jump would otherwise count as inside.
    let corners = [-1.0 + 1e-9, 1.0 - 1e-9]
        .map(|side| from_fn(|axis| centre.get(axis).map_or(0.0, |x| x + side * halves[axis])));
    let bounds = density.bounds(&corners);
    if bounds.high - bounds.low <= smooth {
        return density.density_at(centre);
    }
    let on_a_surface = domain.grid.cells().powf(1.0 - 1.0 / domain.axes() as f64);
    mean(density, corners, 24, (MOST_EFFORT / on_a_surface.max(32.0)).max(LEAST_EFFORT)).0
}

/// With the doubt that is left, over the mean of the magnitude. It takes more than so many `leaves`,
/// and up to about `effort` evaluations, only where there is much doubt.
fn mean(density: &Expression, corners: Corners, mut leaves: usize, effort: f64) -> (f64, f64) {
    let mut tree = Subdivision::new(density, corners);
    let over = |doubt: f64, size: f64| if doubt == 0.0 { 0.0 } else { doubt / size };
    let doubt = loop {
        tree.refine(leaves);
        let doubt = over(tree.doubt(), tree.survey(0.0).size);
        leaves *= 4;
        if doubt <= 1.0 || 32.0 * leaves as f64 > effort {
            break doubt.min(1.0);
        }
    };
    let survey = tree.survey(0.25 * effort * doubt * doubt);
    (survey.mean, over(tree.doubt(), survey.size))
}
