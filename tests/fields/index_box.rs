//! Box operations against plain loops over cells.

use std::array::from_fn;

use fastrand::Rng;
use halofield::{ErrorKind, Index, IndexBox};

/// The cells from -9 to 9 on each axis that pass `keep`, in row-major order.
fn cells_where(keep: impl Fn(Index<3>) -> bool) -> Vec<Index<3>> {
    let mut cells = Vec::new();
    for x in -9..=9 {
        for y in -9..=9 {
            for z in -9..=9 {
                cells.extend(Some(Index([x, y, z])).filter(|&cell| keep(cell)));
            }
        }
    }
    cells
}

fn cells(cells: IndexBox<3>) -> Vec<Index<3>> {
    cells.iter().collect()
}

/// Runs `check` on boxes within -4..5, some of them empty.
fn for_random_boxes(mut check: impl FnMut(IndexBox<3>, &mut Rng)) {
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        check(random_box(&mut rng), &mut rng);
    }
}

fn random_box(rng: &mut Rng) -> IndexBox<3> {
    let begin: [i64; 3] = from_fn(|_| rng.i64(-4..=0));
    IndexBox::new(begin, begin.map(|from| rng.i64(from..=5))).unwrap()
}

#[test]
fn iteration_counting_and_membership_agree() {
    for_random_boxes(|a, _| {
        let expected = cells_where(|i| (0..3).all(|d| a.begin()[d] <= i[d] && i[d] < a.end()[d]));
        assert_eq!(cells(a), expected);
        assert_eq!(cells_where(|i| a.contains(i)), expected);
        assert_eq!((a.len(), a.is_empty()), (expected.len(), expected.is_empty()));
        assert_eq!(a.shape().iter().product::<usize>(), expected.len());
    });
}

#[test]
fn intersect_and_covers() {
    for_random_boxes(|a, rng| {
        let b = random_box(rng);
        let both = a.intersection(&b);
        assert_eq!(cells(both), cells_where(|i| a.contains(i) && b.contains(i)));
        assert_eq!(a.covers(&b), b.iter().all(|i| a.contains(i)), "{a} and {b}");
        assert!(a.covers(&both) && b.covers(&both));
    });
}

#[test]
fn shift_grow_and_shrink() {
    for_random_boxes(|a, rng| {
        let offset: [i64; 3] = from_fn(|_| rng.i64(-4..=4));
        assert_eq!(cells(a.shifted(offset)), cells_where(|i| a.contains(i - offset)));
        let around = cells_where(|i| i.0.iter().all(|component| component.abs() <= 1));
        assert_eq!(cells(a.grown(1)), cells_where(|i| around.iter().any(|&d| a.contains(i + d))));
        assert_eq!(cells(a.grown(-1)), cells_where(|i| around.iter().all(|&d| a.contains(i + d))));
        assert_eq!(cells(a.grown(3)), cells(a.grown(1).grown(1).grown(1)));
        assert!(a.grown(-5).is_empty());
    });
}

#[test]
fn split_inside_and_outside_the_box() {
    for_random_boxes(|a, rng| {
        let (axis, at) = (rng.usize(..3), rng.i64(-7..=7));
        let (lower, upper) = a.split(axis, at);
        assert_eq!(cells(lower), cells_where(|i| a.contains(i) && i[axis] < at));
        assert_eq!(cells(upper), cells_where(|i| a.contains(i) && i[axis] >= at));
    });
}

#[test]
fn strides_start_at_the_first_cell() {
    for_random_boxes(|a, rng| {
        let step: [usize; 3] = from_fn(|_| [1, 2, 3, 20, usize::MAX][rng.usize(..5)]);
        let on_step = |i: Index<3>, d| ((i - a.begin())[d] as usize).is_multiple_of(step[d]);
        let expected = cells_where(|i| a.contains(i) && (0..3).all(|d| on_step(i, d)));
        let strided = a.strided(step).unwrap();
        assert_eq!(strided.iter().collect::<Vec<_>>(), expected);
        assert_eq!(strided.shape().iter().product::<usize>(), expected.len());
    });
}

#[test]
fn bad_boxes_are_named() {
    let unit = IndexBox::from_shape([1, 1]).unwrap();
    for (error, named) in [
        (IndexBox::new([0, 3], [1, 2]).unwrap_err(), "backwards on axis 1"),
        (IndexBox::new(i64::MIN, i64::MAX).unwrap_err(), "beyond ±2^60"),
        (IndexBox::from_shape([1, usize::MAX]).unwrap_err(), "axis 1 is above 2^60"),
        (IndexBox::from_shape([1 << 32; 2]).unwrap_err(), "more than 2^60 indices"),
        (unit.strided([1, 0]).unwrap_err(), "step on axis 1 is 0"),
    ] {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(named), "{error}");
    }
}
