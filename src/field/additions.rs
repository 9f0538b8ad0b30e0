//! Adds boxes to each other in few launches.

use halofield_macros::kernel;

use crate::dispatch::capture::kernel::baseline;
use crate::dispatch::capture::window::{Region, USUAL_AXES, Window};
use crate::dispatch::launch::parallel::parallel_for;
use crate::dispatch::memory::copy_list::{CopyList, Effect};
use crate::dispatch::shape::geometry::Geometry;
use crate::error::Result;
use crate::kernel::scalar::{Scalar, ScalarType};
use crate::layout::{AXES, Cells};

/// These bound the time that planning takes, where a halo has very many boxes.
const MOST_BOXES: usize = 64;
const MOST_TRIES: usize = 8;

/// The lists that add the first of each pair to the second, in an order that the pairs alone decide.
///
/// Those that take from the array that they add to keep their order, since one may pass on what another
/// has added.
pub(super) fn in_launches(
    element_bytes: usize,
    effect: Effect,
    pairs: impl IntoIterator<Item = [Geometry; 2]>,
) -> Vec<CopyList> {
    let is_within = matches!(effect, Effect::Take(_));
    let mut launches = Vec::<(CopyList, Vec<Cells>)>::new();
    for [from, to] in pairs {
        let used = &[to.cells, from.cells][..1 + usize::from(is_within)];
        let has_room = |(_, boxes): &(_, Vec<Cells>)| {
            let is_apart =
                |other: &Cells| used.iter().all(|own| own.intersection(other).is_empty());
            boxes.len() < MOST_BOXES && boxes.iter().all(is_apart)
        };
        let first = launches.len().saturating_sub(if is_within { 1 } else { MOST_TRIES });
        let place =
            launches[first..].iter().position(has_room).map_or(launches.len(), |n| first + n);
        if place == launches.len() {
            launches.push((CopyList::with_effect(element_bytes, effect), Vec::new()));
        }
        launches[place].0.push(&from, &to);
        launches[place].1.extend(used);
    }
    launches.into_iter().map(|(list, _)| list).collect()
}

/// Adds `from` to `to` with a wall's `weight`.
///
/// # Safety
/// The regions must be made of this `scalar`, have one shape, not overlap, and be fit for a [`Window`].
pub(super) unsafe fn add_weighted(
    (scalar, dimensions): (ScalarType, usize),
    [from, to]: [Region; 2],
    weight: f64,
) -> Result<()> {
    fn typed<S: Scalar>(dimensions: usize) -> unsafe fn([Region; 2], f64) -> Result<()> {
        if dimensions <= USUAL_AXES { add::<S, USUAL_AXES> } else { add::<S, AXES> }
    }
    let add = match scalar {
        ScalarType::F32 => typed::<f32>(dimensions),
        ScalarType::F64 => typed::<f64>(dimensions),
        _ if (scalar, weight) == (ScalarType::I64, -1.0) => add::<i64, USUAL_AXES>,
        _ => unreachable!("integers have no walls but mirrors, and the images of sums"),
    };
    // SAFETY: passed on to the caller.
    from.parts().zip(to.parts()).try_for_each(|(from, to)| unsafe { add([from, to], weight) })
}

unsafe fn add<S: Scalar, const N: usize>(regions: [Region; 2], weight: f64) -> Result<()> {
    // SAFETY: passed on to the caller.
    let [ghosts, mut cells] = regions.map(|region| unsafe { Window::<S, N>::new(region) });
    let weight = S::of(weight);
    parallel_for("halo add", cells.indices(), baseline(kernel!(|i| cells[i] += weight * ghosts[i])))
}
