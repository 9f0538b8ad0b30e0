//! A species' density in a form that can be sampled.

use halofield::particle::Density;
use halofield::{Device, Real, Result};

use crate::bad_input;
use crate::deck::{Domain, Species};
use crate::expression::Expression;
use crate::subdivision::Subdivision;

/// A factor's tree has the first of these leaves that leave little in doubt.
const LEAVES_ON_AN_AXIS: [usize; 3] = [1 << 10, 1 << 13, 1 << 16];
const LITTLE_DOUBT: f64 = 0.02;
const PEAK_PROBES: usize = 4096;

/// The leaves of a joint density's tree are the first of these that make sampling easy.
const LEAVES: [usize; 3] = [1 << 14, 1 << 16, 1 << 18];
const EASY_ACCEPTANCE: f64 = 0.8;
const LEAST_ACCEPTANCE: f64 = 0.02;

/// So many of the probes that find a joint density's integral are to fall within it. The error is
/// then below a part in a thousand even at the least acceptance.
const PAIRS: f64 = (1 << 19) as f64;

pub(crate) struct Profile {
    pub(crate) integral: f64,
    pub(crate) peak: f64,
    pub(crate) form: Form,
}

pub(crate) enum Form {
    /// The density is the product of these, one for each axis.
    ByAxis(Vec<Factor>),
    Joint(Subdivision),
}

/// A function of one coordinate, and the places at which it has to be looked at.
pub(crate) struct Factor {
    expression: Expression,
    interval: std::ops::Range<f64>,
    breakpoints: Vec<f64>,
}

impl Factor {
    /// None if it has too many features for a table.
    fn new(expression: Expression, domain: &Domain, axis: usize) -> Option<Self> {
        let mut tree = Subdivision::new(&expression, domain.corners());
        LEAVES_ON_AN_AXIS.into_iter().find(|&leaves| {
            tree.refine(leaves);
            tree.doubt() <= LITTLE_DOUBT * tree.survey(0.0).size
        })?;
        Some(Self { breakpoints: tree.middles(axis), interval: domain.interval(axis), expression })
    }

    fn at(&self, x: f64) -> f64 {
        self.expression.density_at(&[x; 3])
    }

    /// In a coordinate that is 0 at `offset`.
    pub(crate) fn table<T: Real>(&self, device: &Device, offset: f64) -> Result<Density<T>> {
        let interval = self.interval.start - offset..self.interval.end - offset;
        let breakpoints: Vec<_> = self.breakpoints.iter().map(|x| x - offset).collect();
        Density::with_breakpoints(device, interval, &breakpoints, |x| self.at(x + offset))
    }
}

impl Profile {
    pub(crate) fn new(species: &Species, domain: &Domain) -> Result<Self> {
        // The joint form also takes what the other refuses, such as two negative factors.
        let by_axis = species.density.by_axis(domain.axes());
        let profile = match by_axis.and_then(|factors| Self::by_axis(factors, domain)) {
            Some(profile) => Ok(profile),
            None => Self::joint(&species.density, domain),
        };
        profile.map_err(|cause| bad_input(format_args!("{}: {cause}", species.density_origin)))
    }

    fn by_axis(factors: Vec<Expression>, domain: &Domain) -> Option<Self> {
        let factors = factors.into_iter().enumerate();
        let factors = factors.map(|(axis, own)| Factor::new(own, domain, axis));
        let factors = factors.collect::<Option<Vec<_>>>()?;
        let mut integral = 1.0;
        let mut peak = 1.0;
        for factor in &factors {
            let table = factor.table::<f64>(&Device::serial(), 0.0).ok()?;
            let probes = (0..PEAK_PROBES).map(|probe| (probe as f64 + 0.5) / PEAK_PROBES as f64);
            integral *= table.integral();
            peak *= probes.map(|share| factor.at(table.quantile(share))).fold(0.0, f64::max);
        }
        integral.is_normal().then_some(Self { integral, peak, form: Form::ByAxis(factors) })
    }

    fn joint(density: &Expression, domain: &Domain) -> Result<Self, String> {
        let mut tree = Subdivision::new(density, domain.corners());
        let mut acceptance = 0.0;
        for leaves in LEAVES {
            tree.refine(leaves);
            let survey = tree.survey(0.0);
            acceptance = survey.acceptance;
            if !(0.0..EASY_ACCEPTANCE).contains(&acceptance) || survey.worst.1 < 0.0 {
                break;
            }
        }
        let survey = tree.survey(PAIRS / acceptance.clamp(LEAST_ACCEPTANCE, 1.0));
        let (place, value) = survey.worst;
        if !(value.is_finite() && value >= 0.0) {
            let place = &place[..domain.axes()];
            return Err(format!(
                "it is {value:.3e} at {place:.3?}, but must be finite and not negative"
            ));
        }
        match survey.mean * domain.volume() {
            0.0 => Err("it is zero all over the box; check `box.origin` and `box.length`".into()),
            integral if !integral.is_normal() => Err(format!("its integral is {integral:e}")),
            _ if survey.acceptance < LEAST_ACCEPTANCE => Err(
                "its structure is too fine to be sampled; widen it, turn it along the axes, or \
                 give the particles in a `file`"
                    .into(),
            ),
            integral => Ok(Self { integral, peak: survey.peak, form: Form::Joint(tree) }),
        }
    }
}
