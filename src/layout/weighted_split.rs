//! Where to cut a grid whose cells differ in cost: orthogonal recursive bisection.
//!
//! One plane can hold several percent of a box's weight, so halving the ranks on a fixed axis would
//! add that error at every level. Instead each axis is tried with many divisions of the ranks.
//!
//! The floats here meet only in products and quotients, which every machine rounds alike.

use super::PlaneSums;
use super::cut_tree::{Cut, CutTree};
use super::even_split::{even_split, face_cost, slab_limits};
use super::plane_sums::RunningWeight;
use super::wide::{AXES, Cells};
use crate::error::Result;

/// Cuts whose load is within this factor of the least count as equally balanced.
const ABOUT_EQUAL: f64 = 1.01;

/// While the heaviest rank has more than this times the mean, other first cuts are tried.
const GOOD_ENOUGH: f64 = 1.05;

/// The most first cuts that are tried.
const MOST_ATTEMPTS: usize = 6;

/// Cuts `domain` into `ranks` boxes of about equal weight, or into as many as the splittable axes
/// allow. `weigh` is called once for each level of cuts, in each attempt.
pub(super) fn weighted_split(
    domain: Cells,
    ranks: usize,
    splittable: [bool; AXES],
    mut weigh: &mut dyn FnMut(&mut PlaneSums) -> Result<()>,
) -> Result<CutTree> {
    let ranks = ranks.min(slab_limits(&domain, splittable).iter().product());
    if ranks == 1 {
        return Ok(even_split(domain, ranks, splittable));
    }
    let mut whole = PlaneSums::new([domain].into_iter(), splittable);
    weigh(&mut whole)?;
    let mean = whole.profile(0, 0).total() as f64 / ranks as f64;
    let mut untried = candidates(&domain, ranks, splittable, |axis| whole.profile(0, axis));
    let first = take_best(&mut untried);
    let (mut tree, mut heaviest) = bisect(domain, ranks, splittable, first, &mut weigh)?;

    // A cut cannot see how well its halves will divide, so another may end better.
    for _ in 1..MOST_ATTEMPTS {
        untried.retain(|candidate| candidate.load * ABOUT_EQUAL < heaviest);
        if heaviest <= GOOD_ENOUGH * mean || untried.is_empty() {
            break;
        }
        let other = bisect(domain, ranks, splittable, take_best(&mut untried), &mut weigh)?;
        if other.1 * ABOUT_EQUAL < heaviest {
            (tree, heaviest) = other;
        }
    }
    Ok(tree)
}

/// The tree that begins with the cut `first`, and the weight of its heaviest rank.
fn bisect(
    domain: Cells,
    ranks: usize,
    splittable: [bool; AXES],
    first: Candidate,
    weigh: &mut impl FnMut(&mut PlaneSums) -> Result<()>,
) -> Result<(CutTree, f64)> {
    let mut heaviest = first.load;
    let tree = CutTree::build_by_level(domain, ranks, |level| {
        if level[0].0 == domain {
            return Ok(vec![first.cut]);
        }
        let mut sums = PlaneSums::new(level.iter().map(|&(cells, _)| cells), splittable);
        weigh(&mut sums)?;
        let cuts = level.iter().enumerate().map(|(number, (cells, ranks))| {
            let profile = |axis| sums.profile(number, axis);
            let best = take_best(&mut candidates(cells, *ranks, splittable, profile));
            // No load is above the weight of the heaviest rank, whose last cut has just that.
            heaviest = best.load.max(heaviest);
            best.cut
        });
        Ok(cuts.collect())
    })?;
    Ok((tree, heaviest))
}

#[derive(Clone, Copy)]
struct Candidate {
    cut: Cut,
    /// The weight for each rank, on the side where that is more.
    load: f64,
    /// The cost of the new face for each rank on the side with fewer.
    surface: f64,
}

/// Of the best balanced cuts, gives the one with the least surface. It is removed, and so are its
/// twins on other axes, which a symmetric weight has.
fn take_best(candidates: &mut Vec<Candidate>) -> Candidate {
    let least = candidates.iter().map(|candidate| candidate.load).fold(f64::INFINITY, f64::min);
    let balanced = candidates.iter().filter(|candidate| candidate.load <= least * ABOUT_EQUAL);
    let best =
        balanced.min_by(|a, b| a.surface.total_cmp(&b.surface).then(a.load.total_cmp(&b.load)));
    let best = *best.expect("a box has no more ranks than cuttable cells");
    let likeness =
        |Candidate { cut, load, .. }: &Candidate| (cut.at, cut.lower_ranks, *load as f32);
    candidates.retain(|other| likeness(other) != likeness(&best));
    best
}

/// The best plane for each axis and each division of the ranks that leaves none of them empty.
fn candidates(
    cells: &Cells,
    ranks: usize,
    splittable: [bool; AXES],
    profile: impl Fn(usize) -> RunningWeight,
) -> Vec<Candidate> {
    let most_slabs = slab_limits(cells, splittable);
    // This keeps the tree shallow, and still admits the middle plane of a box with no spare cell.
    let fewest = (ranks / 4).max(1);
    let mut candidates = Vec::new();
    for axis in (0..AXES).filter(|&axis| most_slabs[axis] > 1) {
        let profile = profile(axis);
        let extent = most_slabs[axis];
        let ranks_per_layer = most_slabs.iter().product::<usize>() / extent;
        for lower_ranks in fewest..=ranks - fewest {
            let shares = [lower_ranks, ranks - lower_ranks];
            let [thinnest, left_above] = shares.map(|ranks| ranks.div_ceil(ranks_per_layer));
            if thinnest + left_above <= extent {
                let (thickness, load) = best_plane(&profile, shares, thinnest, extent - left_above);
                candidates.push(Candidate {
                    cut: Cut { axis, at: cells.begin()[axis] + thickness as i64, lower_ranks },
                    load,
                    surface: face_cost(cells.shape(), axis) / shares[0].min(shares[1]) as f64,
                });
            }
        }
    }
    candidates
}

/// The thickness of the lower side, within the limits, that has the least load; and that load.
fn best_plane(
    profile: &RunningWeight,
    [lower_ranks, upper_ranks]: [usize; 2],
    thinnest: usize,
    thickest: usize,
) -> (usize, f64) {
    let loads = |thickness: usize| {
        let below = profile.below(thickness);
        (below as f64 / lower_ranks as f64, (profile.total() - below) as f64 / upper_ranks as f64)
    };
    let mut thin = thinnest;
    let mut thick = thickest;
    while thick - thin > 1 {
        let middle = thin.midpoint(thick);
        let (lower, upper) = loads(middle);
        if lower < upper { thin = middle } else { thick = middle }
    }
    let [thin, thick] = [thin, thick].map(|thickness| {
        let (lower, upper) = loads(thickness);
        (thickness, lower.max(upper))
    });
    if thin.1 <= thick.1 { thin } else { thick }
}
