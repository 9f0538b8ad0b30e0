//! The kernel that computes a layer of ghosts.

use halofield_macros::kernel;

use super::condition::MOST_POINTS;
use crate::dispatch::capture::kernel::baseline;
use crate::dispatch::capture::window::{Region, USUAL_AXES, Window};
use crate::dispatch::launch::parallel::parallel_for;
use crate::error::Result;
use crate::kernel::scalar::{Real, ScalarType};
use crate::layout::AXES;

/// Sets `target` to the weighted sum of `data` and of at most [`MOST_POINTS`] `terms`.
///
/// # Safety
/// All regions must have one shape and be fit for a [`Window`], and no other may overlap `target`.
pub(super) unsafe fn weighted_sum<'a>(
    scalar: ScalarType,
    dimensions: usize,
    target: Region,
    data: (Region, f64),
    terms: &[(Region<'a>, f64)],
) -> Result<()> {
    let sum = match (scalar, dimensions <= USUAL_AXES) {
        (ScalarType::F32, true) => sum_as::<f32, USUAL_AXES>,
        (ScalarType::F32, false) => sum_as::<f32, AXES>,
        (_, true) => sum_as::<f64, USUAL_AXES>,
        (_, false) => sum_as::<f64, AXES>,
    };
    target.parts().zip(data.0.parts()).enumerate().try_for_each(|(number, (target, values))| {
        let part = |&(term, weight): &(Region<'a>, f64)| Some((term.parts().nth(number)?, weight));
        // SAFETY: passed on to the caller.
        unsafe { sum(target, (values, data.1), &Vec::from_iter(terms.iter().filter_map(part))) }
    })
}

unsafe fn sum_as<S: Real, const D: usize>(
    target: Region,
    data: (Region, f64),
    terms: &[(Region, f64)],
) -> Result<()> {
    // Spare terms are never read. Placing them in the target's buffer keeps to one shader.
    let term = |number: usize| terms.get(number).copied().unwrap_or((target, 0.0));
    let weights: [S; MOST_POINTS] = std::array::from_fn(|number| S::of(term(number).1));
    let count = terms.len();
    let data_weight = S::of(data.1);
    // SAFETY: the caller vouches for the regions.
    let window = |region| unsafe { Window::<S, D>::new(region) };
    let [u0, u1, u2, u3, u4, u5] = std::array::from_fn(|number| window(term(number).0));
    let mut ghosts = window(target);
    let data = window(data.0);
    parallel_for(
        "wall",
        ghosts.indices(),
        baseline(kernel!(|i| {
            let mut sum = data_weight * data[i];
            if count > 0 {
                sum += weights[0] * u0[i];
            }
            if count > 1 {
                sum += weights[1] * u1[i];
            }
            if count > 2 {
                sum += weights[2] * u2[i];
            }
            if count > 3 {
                sum += weights[3] * u3[i];
            }
            if count > 4 {
                sum += weights[4] * u4[i];
            }
            if count > 5 {
                sum += weights[5] * u5[i];
            }
            ghosts[i] = sum;
        })),
    )
}
