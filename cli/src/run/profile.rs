//! A species' density in a form that can be sampled.

use halofield::particle::Density;
use halofield::{Device, Result};

use super::deck::{Domain, Species};
use super::expression::Expression;
use crate::bad_input;

/// A joint table has about the first number of boxes, or one for each cell up to the second.
const USUAL_BOXES: f64 = (1 << 21) as f64;
const MOST_BOXES: f64 = (1 << 23) as f64;

const PEAK_PROBES: usize = 4096;

pub(super) struct Profile {
    pub(super) integral: f64,
    pub(super) peak: f64,
    pub(super) form: Form,
}

pub(super) enum Form {
    /// The density is the product of these, each a function of its own axis.
    ByAxis(Vec<Expression>),
    Joint(Table),
}

/// A density that is constant in each of many small boxes. It is sampled axis by axis.
pub(super) struct Table {
    pub(super) boxes: Vec<usize>,
    /// For each axis, and each choice of boxes on the axes before it, the share of the particles
    /// below each edge: from 0 to 1.
    pub(super) shares: Vec<Vec<f64>>,
}

impl Profile {
    pub(super) fn new(species: &Species, domain: &Domain) -> Result<Self> {
        // The joint table also takes what the other refuses, such as two negative factors.
        let by_axis = species.density.by_axis(domain.axes());
        let profile = match by_axis.and_then(|factors| Self::by_axis(factors, domain)) {
            Some(profile) => Ok(profile),
            None => Self::joint(&species.density, domain),
        };
        profile.map_err(|cause| bad_input(format_args!("{}: {cause}", species.density_origin)))
    }

    fn by_axis(factors: Vec<Expression>, domain: &Domain) -> Option<Self> {
        let (mut integral, mut peak) = (1.0, 1.0);
        for (axis, factor) in factors.iter().enumerate() {
            let at = |x| factor.at(&[x; 3], 0.0);
            let table = Density::<f64>::new(&Device::serial(), domain.interval(axis), at).ok()?;
            let probes = (0..PEAK_PROBES).map(|probe| (probe as f64 + 0.5) / PEAK_PROBES as f64);
            integral *= table.integral();
            peak *= probes.map(|share| at(table.quantile(share))).fold(0.0, f64::max);
        }
        integral.is_normal().then_some(Self { integral, peak, form: Form::ByAxis(factors) })
    }

    fn joint(density: &Expression, domain: &Domain) -> Result<Self, String> {
        let (boxes, axes) = (boxes_for(domain), domain.axes());
        let (count, mut position) = (boxes.iter().product::<usize>(), vec![0.0; axes]);
        let mut sums = Vec::with_capacity(count);
        for mut number in 0..count {
            for axis in (0..axes).rev() {
                let middle = ((number % boxes[axis]) as f64 + 0.5) / boxes[axis] as f64;
                position[axis] = domain.origin[axis] + middle * domain.lengths[axis];
                number /= boxes[axis];
            }
            let value = density.at(&position, 0.0);
            if !(value.is_finite() && value >= 0.0) {
                return Err(format!(
                    "it is {value:.3e} at {position:.3?}, but must be finite and not negative"
                ));
            }
            sums.push(value);
        }
        let (peak, mut shares) = (sums.iter().copied().fold(0.0, f64::max), vec![Vec::new(); axes]);
        for axis in (0..axes).rev() {
            sums = sums.chunks(boxes[axis]).map(|row| add_shares(row, &mut shares[axis])).collect();
        }
        match sums[0] / count as f64 * domain.volume() {
            0.0 => Err("it is zero all over the box; check `box.origin` and `box.length`".into()),
            integral if !integral.is_normal() => Err(format!("its integral is {integral:e}")),
            integral => Ok(Self { integral, peak, form: Form::Joint(Table { boxes, shares }) }),
        }
    }
}

fn boxes_for(domain: &Domain) -> Vec<usize> {
    let by_axis = |ratio: f64| ratio.powf(1.0 / domain.axes() as f64);
    let finer = by_axis(USUAL_BOXES / domain.grid.cells()).round().max(1.0);
    let scale = finer.min(by_axis(MOST_BOXES / domain.grid.cells()));
    domain.grid.0.iter().map(|&cells| (cells as f64 * scale).ceil() as usize).collect()
}

/// Gives the sum of `row`.
fn add_shares(row: &[f64], shares: &mut Vec<f64>) -> f64 {
    let (sum, mut below) = (row.iter().sum::<f64>(), 0.0);
    shares.push(0.0);
    shares.extend(row.iter().map(|value| {
        below += value;
        if sum > 0.0 { below / sum } else { 1.0 }
    }));
    sum
}
