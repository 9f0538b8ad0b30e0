//! Scans, compaction and histograms.

use halofield::ndarray::Array3;
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error, first};
use crate::team::compose;

/// Around the edges of a GPU's tiles, and long enough for several tiles in each group.
const LENGTHS: [usize; 8] = [0, 1, 255, 2047, 2048, 2049, 70_001, 4_300_003];

fn numbers(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(7);
    (0..count).map(|_| random.u32(..200)).collect()
}

fn sums_match_a_running_total(device: &Device) -> Result<()> {
    for length in LENGTHS {
        let values = numbers(length);
        let (x, mut prefix) = (
            DeviceArray::from_slice(device, [length], &values)?,
            DeviceArray::zeros(device, [length])?,
        );
        let mut running = vec![0];
        values.iter().for_each(|value| running.push(running[running.len() - 1] + value));
        for (kind, expected) in
            [(Scan::Exclusive, &running[..length]), (Scan::Inclusive, &running[1..])]
        {
            assert_eq!(
                parallel_scan("sums", length, Sum, kind, &mut prefix, kernel!(|i| x[i]))?,
                running[length]
            );
            assert!(prefix.to_vec()? == expected, "{kind:?} scan of {length}");
        }
    }
    Ok(())
}

fn a_join_that_does_not_commute_keeps_row_major_order(device: &Device) -> Result<()> {
    let cells = IndexBox::new([1, 2, 0], [40, 31, 90])?.strided([1, 2, 3])?;
    let map = |i: Index<3>| [(2 * (i[0] + i[2]) + 1) as u32, (i[1] * i[2]) as u32];
    let (maps, mut out) = (
        Array3::from_shape_fn((40, 33, 90), |(a, b, c)| map(Index([a, b, c].map(|n| n as i64)))),
        Array3::from_elem((40, 33, 90), [7; 2]),
    );
    let (mut expected, mut so_far) = (out.clone(), [1, 0]);
    for i in cells.iter() {
        so_far = compose(so_far, map(i));
        expected[i.0.map(|n| n as usize)] = so_far;
    }
    let (policy, then) =
        (RangePolicy::from(cells).on(device), reducer!([1, 0], |f, g| compose(f, g)));
    assert_eq!(
        parallel_scan("maps", policy, then, Scan::Inclusive, &mut out, kernel!(|i| maps[i]))?,
        so_far
    );
    assert_eq!(out, expected);
    Ok(())
}

fn wide_values_scan_by_component(device: &Device) -> Result<()> {
    let values: Vec<_> = numbers(5 * 3001)
        .chunks(5)
        .map(|five| Vector(std::array::from_fn(|n| f64::from(five[n]))))
        .collect();
    let mut highest = vec![Vector::<f64, 5>::default(); values.len()];
    parallel_scan(
        "highest",
        first(values.len(), device),
        Max,
        Scan::Exclusive,
        &mut highest,
        kernel!(|i| values[i]),
    )?;
    let mut so_far = Vector::splat(f64::NEG_INFINITY);
    for (value, highest) in values.iter().zip(highest) {
        assert_eq!(highest, so_far);
        so_far = Vector(std::array::from_fn(|n| so_far[n].max(value[n])));
    }
    Ok(())
}

fn compaction_keeps_the_chosen_in_order(device: &Device) -> Result<()> {
    for (length, below) in LENGTHS.into_iter().zip([9, 200, 0, 100, 200, 1, 30, 2]) {
        let values = numbers(length);
        let x = DeviceArray::from_slice(device, [length], &values)?;
        let kept = compact("small", length, kernel!(|i| (x[i] < below, [i[0] as u32, x[i]])))?;
        let expected =
            (0..).zip(values).filter(|(_, value)| *value < below).map(|(n, value)| [n, value]);
        assert!(kept.to_vec()?.into_iter().eq(expected), "{length} values");
    }
    Ok(())
}

cases!([serial, cpu, gpu, gpu_without_subgroups, gpu_small_bindings]:
    sums_match_a_running_total,
    a_join_that_does_not_commute_keeps_row_major_order,
    wide_values_scan_by_component,
    compaction_keeps_the_chosen_in_order,
);

#[test]
fn a_float_scan_has_the_same_bits_on_any_threads() -> Result<()> {
    let scan = |device: Device| {
        let mut prefix = vec![0.0; 300_000];
        let wave = kernel!(|i| (i[0] as f64).sin());
        parallel_scan("wave", first(300_000, &device), Sum, Scan::Inclusive, &mut prefix, wave)
            .map(|total| (total, prefix))
    };
    assert!(scan(Device::serial())? == scan(Device::cpu(5)?)?);
    Ok(())
}

fn a_histogram_counts_each_key(backend: &Backend) -> Result<()> {
    let device = backend.private_device()?;
    for (length, bins) in [(0, 200), (50, 200), (300_000, 200), (300_000, 100_000)] {
        let (values, mut expected) = (numbers(length), vec![0; bins]);
        values.iter().for_each(|&key| expected[key as usize] += 1);
        assert!(
            DeviceArray::from_slice(&device, [length], &values)?.histogram(bins)?.to_vec()?
                == expected
        );
    }
    let outside = DeviceArray::from_slice(&device, [3], &[1, -4, 0])?
        .histogram(2)
        .and_then(|counts| counts.to_vec());
    assert_error(outside, ErrorKind::KernelFault, &["histogram", "[-4]", "0..2"]);
    Ok(())
}

fn a_scan_refuses_what_it_cannot_do(device: &Device) -> Result<()> {
    let (mut out, mut side) = (vec![0; 4], vec![0; 4]);
    let too_long =
        parallel_scan("long", first(5, device), Sum, Scan::Inclusive, &mut out, kernel!(|i| i[0]));
    assert_error(too_long, ErrorKind::InvalidInput, &["long", "[0..5]", "[0..4]"]);
    let writes = kernel!(|i| {
        side[i] += 1;
        i[0]
    });
    let outcome = parallel_scan("twice", first(4, device), Sum, Scan::Inclusive, &mut out, writes);
    assert_error(outcome, ErrorKind::InvalidInput, &["`side`", "twice"]);
    Ok(())
}

cases!(a_histogram_counts_each_key, a_scan_refuses_what_it_cannot_do);
