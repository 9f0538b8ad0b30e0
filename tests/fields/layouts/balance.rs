//! Weighted bisection shares the weight, and keeps the promises of every partition.

use std::array::from_fn;

use fastrand::Rng;
use halofield::Result;
use halofield::prelude::*;

use crate::harness::{Backend, RANK_COUNTS};
use crate::samples::{assert_cells, field_of, sample};

cases!(cuts_depend_on_the_weights_alone, few_cells_or_axes_are_respected);
cases!([serial]:
    a_gaussian_is_shared_to_within_a_tenth,
    every_cell_has_one_owner_whatever_the_weights,
    flat_weights_give_compact_boxes,
    a_long_line_is_balanced,
    other_cuts_print_differently,
);

fn boxes<const D: usize>(layout: &Layout<D>) -> Vec<IndexBox<D>> {
    (0..layout.context().ranks()).map(|rank| layout.partition().owned(rank)).collect()
}

/// The weight of the heaviest rank over the mean.
fn imbalance<const D: usize>(
    even: &Layout<D>,
    weight: &(dyn Fn(Index<D>) -> f64 + Sync),
) -> Result<f64> {
    let own: f64 = even.balanced(&field_of(even, weight)?)?.owned().iter().map(weight).sum();
    let all = even.context().communicator().all_gather(&[own])?.concat();
    Ok(all.iter().copied().fold(0.0, f64::max) * all.len() as f64 / all.iter().sum::<f64>())
}

fn a_gaussian_is_shared_to_within_a_tenth(backend: &Backend) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let mut centres = vec![[16.0; 3], [20.5; 3], [20.0, 40.0, 28.0], [48.0, 16.0, 32.0], [3.4; 3]];
    centres.extend((0..2).map(|_| from_fn(|_| 8.0 + 48.0 * rng.f64())));
    for ranks in [3, 5, 12] {
        let ratios = backend.on_ranks(ranks, |context| {
            let even = Layout::builder([64; 3]).build(context)?;
            let ratios = centres.iter().map(|centre| {
                let bell = |at: f64| from_fn(|i| (-(i as f64 + 0.5 - at).powi(2) / 128.0).exp());
                let [x, y, z]: [[f64; 64]; 3] = centre.map(bell);
                imbalance(&even, &|i| x[i[0] as usize] * y[i[1] as usize] * z[i[2] as usize])
            });
            ratios.collect::<Result<Vec<_>>>()
        })?;
        assert!(ratios[0].iter().all(|&ratio| ratio < 1.1), "{ranks} ranks: {:.3?}", ratios[0]);
    }
    Ok(())
}

fn cuts_depend_on_the_weights_alone(backend: &Backend) -> Result<()> {
    let weight = |i: Index<3>| (sample::<u32, 3>(i, 1) >> 10) * (i[0] * i[2]) as u32;
    for ranks in RANK_COUNTS {
        let cuts = backend.on_ranks(ranks, |context| {
            let host = Context::new(context.communicator().clone(), Device::serial())?;
            let builder = Layout::builder([13, 6, 9]).periodic([false, true, false]).size([2.0; 3]);
            let cells = builder.clone().ghost_width(2).build(context)?;
            let faces = cells.with_centring(Centring::face(0));
            let first = faces.balanced(&field_of(&cells, &weight)?)?;
            assert_eq!((first.mesh(), first.domain()), (faces.mesh(), faces.domain()));
            assert_eq!((first.centring(), first.ghost_width()), (faces.centring(), 2));
            assert_eq!(first.partition().periodic(), [false, true, false]);

            let slabs = builder.splittable([false, false, true]).build(&host)?;
            for old in [slabs, first.with_centring(Centring::CELL)] {
                let again = faces.balanced(&field_of(&old, &|i| f64::from(weight(i)))?)?;
                assert_eq!(again.partition(), first.partition());
            }
            assert_eq!(
                first.balanced(&Field::<u32, 3>::zeros(&cells)?)?.partition(),
                faces.partition()
            );
            Ok(boxes(&first))
        })?;
        assert!(cuts.iter().all(|boxes| *boxes == cuts[0]));
    }
    Ok(())
}

fn every_cell_has_one_owner_whatever_the_weights(backend: &Backend) -> Result<()> {
    for ranks in [2, 3, 4, 7, 12, 17] {
        backend.on_ranks(ranks, |context| {
            let mut rng = Rng::with_seed(ranks as u64);
            for salt in 0..16 {
                let shape: [usize; 3] = from_fn(|_| rng.usize(1..=6));
                let splittable: [bool; 3] = from_fn(|_| rng.u8(..4) > 0);
                let even = Layout::builder(shape).splittable(splittable).build(context)?;
                let peak = Index(shape.map(|extent| rng.i64(0..extent as i64)));
                let weight = field_of(&even, &|i| match salt % 4 {
                    0 => f64::from(i == peak),
                    1 => f64::MAX,
                    2 => f64::from_bits(sample(i, salt)),
                    _ => sample::<f64, 3>(i, salt).powi(30),
                })?;
                let balanced = even.balanced(&weight)?;
                assert_eq!(balanced.splittable(), splittable);
                let cuttable = (0..3).filter(|&a| splittable[a]).map(|a| shape[a]).product();
                let (owned, boxes) = (balanced.owned(), boxes(&balanced));
                assert_eq!(owned.is_empty(), context.rank() >= cuttable, "{balanced:?}");
                let is_whole = |axis: usize| owned.shape()[axis] == shape[axis];
                assert!(owned.is_empty() || (0..3).all(|axis| splittable[axis] || is_whole(axis)));
                let owners = |i| boxes.iter().filter(|cells| cells.contains(i)).count();
                assert!(even.domain().iter().all(|i| owners(i) == 1), "{balanced:?}");
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The shapes of all ranks' boxes once a field has been balanced by itself.
fn balanced_shapes<const D: usize>(
    backend: &Backend,
    ranks: usize,
    (shape, splittable): ([usize; D], [bool; D]),
    weight: fn(Index<D>) -> f64,
) -> Result<Vec<[usize; D]>> {
    backend.on_ranks(ranks, |context| {
        let even = Layout::builder(shape).splittable(splittable).build(context)?;
        let mut u = field_of(&even, &weight)?;
        u.move_to(&even.balanced(&u)?)?;
        assert_cells(&u, &weight).map(|()| u.owned().shape())
    })
}

fn few_cells_or_axes_are_respected(backend: &Backend) -> Result<()> {
    let three = balanced_shapes(backend, 4, ([3], [true]), |i| (100 * i[0] * i[0]) as f64)?;
    assert_eq!(three, [[1], [1], [1], [0]]);
    let strip = balanced_shapes(backend, 8, ([2, 64], [true; 2]), |i| (1 + i[1] % 2) as f64)?;
    assert_eq!(strip, [[2, 8]; 8]);
    let only_z = ([64, 8, 8], [false, false, true]);
    let layers =
        balanced_shapes(backend, 4, only_z, |i| (i[0] * if i[2] < 2 { 3 } else { 1 }) as f64)?;
    assert_eq!(layers, [1, 1, 3, 3].map(|thickness| [64, 8, thickness]));
    Ok(())
}

fn flat_weights_give_compact_boxes(backend: &Backend) -> Result<()> {
    let cube = ([24; 3], [true; 3]);
    assert_eq!(balanced_shapes(backend, 4, cube, |_| 0.1)?, [[12, 12, 24]; 4]);
    assert_eq!(balanced_shapes(backend, 6, cube, |_| 0.1)?, [[12, 8, 24]; 6]);
    Ok(())
}

/// It has more planes than sums.
fn a_long_line_is_balanced(backend: &Backend) -> Result<()> {
    let ratios = backend.on_ranks(7, |context| {
        imbalance(&Layout::builder([100_003]).build(context)?, &|i| (i[0] as f64).powi(3))
    })?;
    assert!(ratios[0] < 1.001, "{ratios:?}");
    Ok(())
}

fn other_cuts_print_differently(backend: &Backend) -> Result<()> {
    let checked = backend.on_ranks(4, |context| {
        let even = Layout::builder([16]).build(context)?;
        let flat = even.balanced(&field_of(&even, &|_| 1.0)?)?;
        assert_eq!(format!("{flat:?}"), format!("{even:?}"));

        // Only the last cut moves, and the first two boxes do not show that.
        let weights = [3, 3, 3, 3, 3, 3, 3, 3, 6, 6, 2, 2, 2, 2, 2, 2].map(f64::from);
        let skewed = even.balanced(&field_of(&even, &|i| weights[i[0] as usize])?)?;
        let [before, after] = [&even, &skewed].map(|layout| format!("{layout:?}"));
        let start = "[0..16] on 4 ranks, cut into [[0..4], [4..8], ...] (fingerprint ";
        assert!(before.starts_with(start) && after.starts_with(start) && before != after);
        let (u, v) = (Field::<f64, 1>::zeros(&even)?, Field::<f64, 1>::zeros(&skewed)?);
        let error = Halo::of(&u).and(&v).fill().unwrap_err().to_string();
        assert!(error.contains(&before) && error.contains(&after), "{error}");
        Ok(())
    });
    checked.map(drop)
}
