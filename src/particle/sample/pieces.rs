//! Cuts a density into pieces, on each of which a cubic inverts its distribution function.
//!
//! The idea is that of Hörmann and Leydold, "Continuous random variate generation by fast numerical
//! inversion" (2003): Hermite interpolation, with pieces halved until it is good enough.

use crate::error::{Result, bail};

const FIRST_PIECES: usize = 1024;
const SCAN_POINTS: usize = 1 << 20;
const MOST_PIECES: usize = 1 << 18;

/// The error that a piece may have, as a share of the whole mass.
const TOLERANCE: f64 = 1e-10;

/// Errors of mass add up from piece to piece, while those of the cubics do not.
const MASS_ERROR_WEIGHT: f64 = 1000.0;

/// The nodes and weights of Lobatto's rule on [0, 1]. It includes the ends, so it misses no jump.
const LOBATTO: [(f64, f64); 5] = [
    (0.0, 1.0 / 20.0),
    (0.172_673_164_646_011_43, 49.0 / 180.0),
    (0.5, 16.0 / 45.0),
    (0.827_326_835_353_988_5, 49.0 / 180.0),
    (1.0, 1.0 / 20.0),
];

pub(super) struct Piece {
    pub(super) start: f64,
    pub(super) end: f64,
    pub(super) mass: f64,
    /// The share t of the mass lies within c₀ t + c₁ t² + c₂ t³ of the start.
    pub(super) cubic: [f64; 3],
    /// Whether the density is zero somewhere in it. It then ends up with next to no mass.
    pub(super) has_a_zero: bool,
    error: f64,
}

/// The places at which a fine scan finds the density rough, and which the first pieces may miss.
pub(super) fn rough_places(density: &dyn Fn(f64) -> f64, start: f64, end: f64) -> Vec<f64> {
    let place = |number: usize| between(start, end, number as f64 / SCAN_POINTS as f64);
    let values: Vec<_> = (0..=SCAN_POINTS).map(|number| density(place(number))).collect();
    let faint = TOLERANCE * values.iter().sum::<f64>();
    let is_rough = |&number: &usize| {
        let [before, at, after] = [0, 1, 2].map(|step| values[number + step - 1]);
        let bend = (before - 2.0 * at + after).abs();
        bend > faint.max(1e-4 * before.max(at).max(after)) || !(0.0..f64::INFINITY).contains(&at)
    };
    (1..SCAN_POINTS).filter(is_rough).take(MOST_PIECES).map(place).collect()
}

/// The pieces from `start` to `end`, both included, in order. Their mass is finite and positive.
/// Some begin at each of the `breakpoints`, so that the density is looked at there.
pub(super) fn cut(
    density: &dyn Fn(f64) -> f64,
    [start, end]: [f64; 2],
    breakpoints: &[f64],
) -> Result<Vec<Piece>> {
    let even =
        (0..=FIRST_PIECES).map(|edge| between(start, end, edge as f64 / FIRST_PIECES as f64));
    let inside = breakpoints.iter().copied().filter(|place| (start..end).contains(place));
    let mut edges: Vec<_> = even.chain(inside).collect();
    edges.sort_by(f64::total_cmp);
    let first = edges.windows(2).map(|ends| Piece::new(density, ends[0], ends[1]));
    let mut pieces = first.collect::<Result<Vec<_>>>()?;
    loop {
        let (count, allowed) = (pieces.len(), TOLERANCE * checked_mass(&pieces)?);
        let mut finer = Vec::with_capacity(count);
        for piece in pieces {
            let middle = between(piece.start, piece.end, 0.5);
            if piece.error > allowed && piece.start < middle && middle < piece.end {
                finer.push(Piece::new(density, piece.start, middle)?);
                finer.push(Piece::new(density, middle, piece.end)?);
            } else {
                finer.push(piece);
            }
        }
        if finer.len() > MOST_PIECES {
            bail!(
                InvalidInput,
                "it is too rough for a table of {MOST_PIECES} pieces; smooth it, and compute it in f64"
            );
        }
        if finer.len() == count {
            return Ok(finer);
        }
        pieces = finer;
    }
}

fn checked_mass(pieces: &[Piece]) -> Result<f64> {
    let mass: f64 = pieces.iter().map(|piece| piece.mass).sum();
    if mass == 0.0 {
        bail!(
            InvalidInput,
            "it is zero wherever it was tried; if it has a narrow peak, give its place to `with_breakpoints`"
        );
    }
    if !mass.is_normal() {
        bail!(
            InvalidInput,
            "its integral, {mass:e}, is beyond the range of f64; scale it towards 1"
        );
    }
    Ok(mass)
}

/// Exact at both ends, and never beyond them.
fn between(start: f64, end: f64, share: f64) -> f64 {
    if share == 1.0 { end } else { (start + share * (end - start)).min(end) }
}

impl Piece {
    fn new(density: &dyn Fn(f64) -> f64, start: f64, end: f64) -> Result<Self> {
        let mut probe = Probe { density, least: f64::INFINITY, most: 0.0 };
        let (width, middle) = (end - start, between(start, end, 0.5));
        let mass = probe.integral(start, middle)? + probe.integral(middle, end)?;
        let mass_error = (mass - probe.integral(start, end)?).abs();
        if probe.least == 0.0 || mass == 0.0 {
            let error = MASS_ERROR_WEIGHT * mass;
            return Ok(Self { start, end, mass, cubic: [0.0; 3], has_a_zero: true, error });
        }

        // Slopes of up to three times the mean keep a cubic rising.
        let [first, last] = [probe.at(start)?, probe.at(end)?].map(|f| (mass / f).min(3.0 * width));
        let cubic = [first, 3.0 * width - 2.0 * first - last, first + last - 2.0 * width];
        let mut miss: f64 = 0.0;
        for t in [0.25, 0.5, 0.75] {
            let x = start + t * (cubic[0] + t * (cubic[1] + t * cubic[2]));
            miss = miss.max((probe.integral(start, x.min(end))? - t * mass).abs());
        }
        // No halving takes away the rounding of a position.
        let rounding = probe.most * f64::EPSILON * start.abs().max(end.abs());
        let has_a_zero = probe.least == 0.0;
        let doubtful_mass = if has_a_zero { mass } else { mass_error };
        let error = (miss - rounding).max(MASS_ERROR_WEIGHT * doubtful_mass);
        Ok(Self { start, end, mass, cubic, has_a_zero, error })
    }
}

/// Evaluates a density, checks its values and keeps their range.
struct Probe<'a> {
    density: &'a dyn Fn(f64) -> f64,
    least: f64,
    most: f64,
}

impl Probe<'_> {
    fn at(&mut self, x: f64) -> Result<f64> {
        let value = (self.density)(x);
        if !(value.is_finite() && value >= 0.0) {
            bail!(InvalidInput, "it is {value} at {x}, but must be finite and not negative");
        }
        (self.least, self.most) = (self.least.min(value), self.most.max(value));
        Ok(value)
    }

    fn integral(&mut self, start: f64, end: f64) -> Result<f64> {
        let terms =
            LOBATTO.iter().map(|&(t, weight)| Ok(weight * self.at(between(start, end, t))?));
        Ok(terms.sum::<Result<f64>>()? * (end - start))
    }
}
