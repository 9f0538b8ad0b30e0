//! Partitions tile their domain, keep their promises about axes, and compete with tensor grids.

use std::array::from_fn;

use fastrand::Rng;
use halofield::{ErrorKind, IndexBox, Partition};

fn split<const D: usize>(shape: [usize; D], ranks: usize, splittable: [bool; D]) -> Partition<D> {
    Partition::new(IndexBox::from_shape(shape).unwrap(), ranks, [false; D], splittable).unwrap()
}

fn shapes<const D: usize>(partition: &Partition<D>) -> Vec<[usize; D]> {
    (0..partition.ranks()).map(|rank| partition.owned(rank).shape()).collect()
}

fn check_random_tilings<const D: usize>(longest: usize) {
    let mut rng = Rng::with_seed(D as u64);
    for _ in 0..150 {
        let shape: [usize; D] = from_fn(|_| rng.usize(1..=longest));
        let origin: [i64; D] = from_fn(|_| rng.i64(-50..50));
        let domain = IndexBox::from_shape(shape).unwrap().shifted(origin);
        let (periodic, splittable) = (from_fn(|_| rng.bool()), from_fn(|_| rng.u8(..4) > 0));
        let ranks = rng.usize(1..=40);
        let partition = Partition::new(domain, ranks, periodic, splittable).unwrap();
        assert_eq!(partition.domain(), domain);
        assert_eq!((partition.ranks(), partition.periodic()), (ranks, periodic));

        let cuttable: usize = (0..D).filter(|&a| splittable[a]).map(|a| shape[a]).product();
        let mut cells = 0;
        for rank in 0..ranks {
            let owned = partition.owned(rank);
            assert_eq!(owned.is_empty(), rank >= cuttable, "rank {rank} of {partition}");
            let is_whole = |axis: usize| owned.shape()[axis] == shape[axis];
            assert!(owned.is_empty() || (0..D).all(|axis| splittable[axis] || is_whole(axis)));
            assert!(owned.iter().all(|cell| partition.owner(cell) == Some(rank)), "{partition}");
            cells += owned.len();
        }
        assert_eq!(cells, domain.len(), "{partition}");
        for (axis, extent) in shape.into_iter().enumerate() {
            assert_eq!(partition.owner(domain.begin().down(axis)), None);
            assert_eq!(partition.owner(domain.begin().shifted(axis, extent as i64)), None);
        }
    }
}

#[test]
fn every_cell_has_one_owner() {
    check_random_tilings::<1>(100);
    check_random_tilings::<2>(30);
    check_random_tilings::<3>(12);
    check_random_tilings::<4>(7);
    check_random_tilings::<5>(5);
    check_random_tilings::<6>(4);
}

#[test]
fn spare_ranks_are_empty() {
    let partition = split([3], 4, [true]);
    assert_eq!(shapes(&partition), [[1], [1], [1], [0]]);
    assert!(partition.owned(4).is_empty());
    assert_eq!(shapes(&split([5, 5], 2, [false; 2])), [[5, 5], [0, 0]]);
}

#[test]
fn the_last_axis_is_cut_only_when_that_pays() {
    assert_eq!(shapes(&split([64; 3], 2, [true; 3])), [[32, 64, 64]; 2]);
    assert_eq!(shapes(&split([64; 3], 4, [true; 3])), [[32, 32, 64]; 4]);
    assert_eq!(shapes(&split([2, 64], 8, [true; 2])), [[2, 8]; 8]);
    assert_eq!(shapes(&split([64, 8, 8], 4, [false, false, true])), [[64, 8, 2]; 4]);
}

#[derive(Clone, Copy, Debug)]
struct Quality {
    fullest: f64,
    /// The faces of all ranks, walls too, with those normal to the last axis counted four times.
    surface: f64,
}

fn surface<const D: usize>(shape: [usize; D], axis: usize) -> f64 {
    let area: usize = (0..D).filter(|&other| other != axis).map(|other| shape[other]).product();
    2.0 * area as f64 * if axis == D - 1 { 4.0 } else { 1.0 }
}

fn quality<const D: usize>(partition: &Partition<D>) -> Quality {
    let shapes = shapes(partition);
    Quality {
        fullest: shapes.iter().map(|shape| shape.iter().product::<usize>()).max().unwrap() as f64,
        surface: shapes.iter().flat_map(|&shape| (0..D).map(move |a| surface(shape, a))).sum(),
    }
}

/// Every tensor grid of `ranks` in which no rank is empty.
fn tensor_grids<const D: usize>(shape: [usize; D], ranks: usize) -> Vec<Quality> {
    let divisors: Vec<usize> = (1..=ranks).filter(|&count| ranks.is_multiple_of(count)).collect();
    let choices = IndexBox::from_shape([divisors.len(); D]).unwrap().iter();
    choices
        .map(|choice| choice.0.map(|position| divisors[position as usize]))
        .filter(|slabs| slabs.iter().product::<usize>() == ranks)
        .filter(|slabs| (0..D).all(|axis| slabs[axis] <= shape[axis]))
        .map(|slabs| Quality {
            fullest: (0..D).map(|a| shape[a].div_ceil(slabs[a]) as f64).product(),
            surface: (0..D).map(|a| slabs[a] as f64 * surface(shape, a)).sum(),
        })
        .collect()
}

fn compare_with_tensor_grids<const D: usize>(shortest: usize, longest: usize) {
    let mut rng = Rng::with_seed(D as u64);
    for _ in 0..400 {
        let shape: [usize; D] = from_fn(|_| rng.usize(shortest..=longest));
        let partition = split(shape, rng.usize(1..=100), [true; D]);
        let ours = quality(&partition);
        // The bounds hold against every grid, so against the best by either measure.
        for grid in tensor_grids(shape, partition.ranks()) {
            let case = format!("{partition}: {ours:?} against {grid:?}");
            assert!(ours.surface <= 1.25 * grid.surface, "{case}");
            assert!(ours.fullest <= 1.25 * grid.fullest, "{case}");
        }
    }
}

#[test]
fn no_tensor_grid_is_much_better() {
    compare_with_tensor_grids::<1>(100, 1000);
    compare_with_tensor_grids::<2>(64, 1000);
    compare_with_tensor_grids::<3>(32, 300);
    compare_with_tensor_grids::<4>(16, 64);
}

#[test]
fn a_prime_number_of_ranks_beats_slabs() {
    for (extent, ranks) in [(64, 7), (70, 7), (128, 13), (256, 97)] {
        let ours = quality(&split([extent; 3], ranks, [true; 3]));
        let slabs = tensor_grids([extent; 3], ranks);
        assert!(slabs.iter().all(|slabs| ours.surface < 0.85 * slabs.surface), "{ours:?}");
        assert!(ours.fullest < 1.1 * (extent.pow(3) / ranks) as f64, "{ours:?}");
    }
}

#[test]
fn many_ranks_and_huge_domains() {
    for (shape, ranks) in [([4096; 3], 100_003), ([1 << 20; 3], 1000), ([1, 1 << 60, 1], 77)] {
        let partition = split(shape, ranks, [true; 3]);
        let mean = partition.domain().len() as f64 / ranks as f64;
        assert!(quality(&partition).fullest < 1.1 * mean, "{partition}");
        assert_eq!(partition.owner(partition.domain().end() - [1; 3]), Some(ranks - 1));
    }
}

#[test]
fn equality_and_display_follow_the_geometry() {
    fn shareable(_: &(impl Send + Sync)) {}
    let partition = split([8, 6], 2, [true; 2]);
    shareable(&partition);
    assert_eq!(partition, split([8, 6], 2, [true, false]));
    assert_ne!(partition, split([8, 6], 2, [false, true]));
    assert_ne!(split([1], 1, [true]), split([1], 2, [true]));
    assert_eq!(
        partition.to_string(),
        "[0..8, 0..6] on 2 ranks, cut into [[0..4, 0..6], [4..8, 0..6]]"
    );
    assert_eq!(split([8, 6], 1, [true; 2]).to_string(), "[0..8, 0..6] on 1 rank");

    let periodic = Partition::new(partition.domain(), 2, [false, true], [true; 2]).unwrap();
    assert_ne!(partition, periodic);
    assert!(periodic.to_string().starts_with("[0..8, 0..6] on 2 ranks, periodic on axes [1], cut"));
}

#[test]
fn bad_arguments_are_named() {
    for (shape, ranks, named) in [
        ([4, 0], 2, "[0..4, 0..0] has no cells on axis 1"),
        ([4, 4], 0, "among 0 ranks; use 1 to"),
        ([1 << 20; 2], 1 << 30, "among 1073741824 ranks; use 1 to 16777216"),
    ] {
        let domain = IndexBox::from_shape(shape).unwrap();
        let error = Partition::new(domain, ranks, [false; 2], [true; 2]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(named), "{error}");
    }
}
