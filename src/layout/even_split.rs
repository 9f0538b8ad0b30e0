//! Where to cut a grid whose cells all cost the same.
//!
//! A tensor grid of ranks has the fewest neighbours, but only suits rank counts with the right
//! factors. Bisection suits any count. Both are tried, and the cheaper one is kept.

use super::cut_tree::{Cut, CutTree};
use super::wide::{AXES, Cells};

/// What a cell of a face normal to the last axis costs, when those of other faces cost 1. Such a
/// face is packed one cell at a time, and its cut shortens the vectorised rows.
const LAST_AXIS_WEIGHT: f64 = 4.0;

/// Cuts `domain` into `ranks` boxes, or into as many as the splittable axes allow.
pub(super) fn even_split(domain: Cells, ranks: usize, splittable: [bool; AXES]) -> CutTree {
    let most_slabs = slab_limits(&domain, splittable);
    let ranks = ranks.min(most_slabs.iter().product());
    let bisected = CutTree::build(domain, ranks, |cells, ranks| bisect(cells, ranks, splittable));
    match cheapest_grid(domain.shape(), ranks, most_slabs) {
        Some((slabs, cost)) if cost <= tree_cost(&bisected, ranks) => grid_split(domain, slabs),
        _ => bisected,
    }
}

/// Cuts `domain` into so many `slabs` on each axis, with the ranks in row-major order.
pub(super) fn grid_split(domain: Cells, slabs: [usize; AXES]) -> CutTree {
    CutTree::build(domain, slabs.iter().product(), |cells, ranks| grid_cut(cells, ranks, slabs))
}

/// How many slabs each axis can be cut into.
pub(super) fn slab_limits(cells: &Cells, splittable: [bool; AXES]) -> [usize; AXES] {
    let shape = cells.shape();
    std::array::from_fn(|axis| if splittable[axis] { shape[axis] } else { 1 })
}

fn face_weight(axis: usize) -> f64 {
    if axis + 1 == AXES { LAST_AXIS_WEIGHT } else { 1.0 }
}

/// The weighted area of one face normal to `axis`.
pub(super) fn face_cost(shape: [usize; AXES], axis: usize) -> f64 {
    face_weight(axis) * (shape.iter().product::<usize>() / shape[axis]) as f64
}

/// A model of one step: the fullest rank's cells, and the mean cost of a rank's inner faces.
fn step_cost(fullest: usize, inner_faces: f64, ranks: usize) -> f64 {
    fullest as f64 + inner_faces / ranks as f64
}

fn tree_cost(tree: &CutTree, ranks: usize) -> f64 {
    let domain = tree.domain();
    let mut fullest = 0;
    let mut inner_faces = 0.0;
    tree.for_each_overlap(&domain, |_, cells| {
        fullest = fullest.max(cells.len());
        for axis in (0..AXES).filter(|&axis| cells.end()[axis] < domain.end()[axis]) {
            inner_faces += 2.0 * face_cost(cells.shape(), axis);
        }
    });
    step_cost(fullest, inner_faces, ranks)
}

fn grid_cost(shape: [usize; AXES], slabs: [usize; AXES]) -> f64 {
    let fullest = (0..AXES).map(|axis| shape[axis].div_ceil(slabs[axis])).product();
    let inner_faces = (0..AXES).map(|axis| 2.0 * (slabs[axis] - 1) as f64 * face_cost(shape, axis));
    step_cost(fullest, inner_faces.sum(), slabs.iter().product())
}

/// The slab counts and the cost of the best tensor grid, if any gives cells to every rank.
fn cheapest_grid(
    shape: [usize; AXES],
    ranks: usize,
    most_slabs: [usize; AXES],
) -> Option<([usize; AXES], f64)> {
    let divisors: Vec<usize> = (1..=ranks).filter(|&count| ranks.is_multiple_of(count)).collect();
    let mut best: Option<([usize; AXES], f64)> = None;
    let mut pending = vec![([1; AXES], 0, ranks)];
    while let Some((mut slabs, axis, unplaced)) = pending.pop() {
        if unplaced == 1 {
            let cost = grid_cost(shape, slabs);
            if best.is_none_or(|(_, least)| cost < least) {
                best = Some((slabs, cost));
            }
        } else if axis < AXES {
            let fewest = unplaced.div_ceil(most_slabs[axis + 1..].iter().product());
            let most = unplaced.min(most_slabs[axis]);
            let start = divisors.partition_point(|&count| count < fewest);
            for &count in divisors[start..].iter().take_while(|&&count| count <= most) {
                if unplaced.is_multiple_of(count) {
                    slabs[axis] = count;
                    pending.push((slabs, axis + 1, unplaced / count));
                }
            }
        }
    }
    best
}

/// The next cut of a tensor grid whose ranks are numbered in row-major order.
fn grid_cut(cells: &Cells, ranks: usize, slabs: [usize; AXES]) -> Cut {
    let mut axis = AXES - 1;
    let mut ranks_per_slab = 1;
    while ranks > ranks_per_slab * slabs[axis] {
        ranks_per_slab *= slabs[axis];
        axis -= 1;
    }
    let count = ranks / ranks_per_slab;
    let thickness = scaled(cells.shape()[axis], count / 2, count);
    Cut {
        axis,
        at: cells.begin()[axis] + thickness as i64,
        lower_ranks: count / 2 * ranks_per_slab,
    }
}

/// A cut near the middle of the axis that wants the most slabs, between two of those slabs.
fn bisect(cells: &Cells, ranks: usize, splittable: [bool; AXES]) -> Cut {
    let most_slabs = slab_limits(cells, splittable);
    let (axis, count) = most_divided_axis(most_slabs, ranks);
    let extent = most_slabs[axis];
    let thickness = scaled(extent, scaled(ranks, count / 2, count), ranks).clamp(1, extent - 1);

    // The plane was rounded to whole cells, so the ranks follow it, as far as each side has room.
    let ranks_per_layer = most_slabs.iter().product::<usize>() / extent;
    let fewest = ranks.saturating_sub((extent - thickness) * ranks_per_layer).max(1);
    let most = (thickness * ranks_per_layer).min(ranks - 1);
    let lower_ranks = scaled(ranks, thickness, extent).clamp(fewest, most);
    Cut { axis, at: cells.begin()[axis] + thickness as i64, lower_ranks }
}

/// The axis with the most slabs, and their number, in the grid of least weighted surface.
///
/// That grid's boxes are cubes once each axis is divided by its weight. Their side is found by
/// search, because a root may round differently on another rank's machine.
fn most_divided_axis(most_slabs: [usize; AXES], ranks: usize) -> (usize, usize) {
    let length = |axis: usize| most_slabs[axis] as f64 / face_weight(axis);
    let longest = (0..AXES)
        .filter(|&axis| most_slabs[axis] > 1)
        .reduce(|best, axis| if length(axis) > length(best) { axis } else { best })
        .expect("a box has no more ranks than cuttable cells");
    let boxes = |count: f64| -> f64 {
        let slabs = |axis| count * length(axis) / length(longest);
        (0..AXES).map(|axis| slabs(axis).clamp(1.0, most_slabs[axis] as f64)).product()
    };
    let mut low = 2;
    let mut high = most_slabs[longest].min(ranks);
    while low < high {
        let middle = low.midpoint(high);
        if boxes(middle as f64 + 0.5) < ranks as f64 {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    (longest, low)
}

/// `total * part / whole`, to the nearest integer.
fn scaled(total: usize, part: usize, whole: usize) -> usize {
    ((total as u128 * part as u128 + whole as u128 / 2) / whole as u128) as usize
}
