//! `sort_by_key` against the standard library's stable sort, on every back end.

use std::cmp::Ordering;

use fastrand::Rng;
use halofield::prelude::*;
use halofield::{Element, ErrorKind, Result, sort_by_key};

/// Each key's value is made from its position, so that any change of order shows.
fn check_with<K: Scalar, V: Element>(
    device: &Device,
    keys: &[K],
    order: impl Fn(&K, &K) -> Ordering,
    value_at: impl Fn(usize) -> V,
) -> Result<()> {
    let length = keys.len();
    let values: Vec<_> = (0..length).map(value_at).collect();
    let mut sorted_keys = DeviceArray::from_slice(device, [length], keys)?;
    let mut sorted_values = DeviceArray::from_slice(device, [length], &values)?;
    sort_by_key(&mut sorted_keys, &mut sorted_values)?;

    let mut origins: Vec<_> = (0..length).collect();
    origins.sort_by(|&a, &b| order(&keys[a], &keys[b]));
    let found = sorted_keys.to_vec()?.into_iter().zip(sorted_values.to_vec()?);
    for (place, ((key, value), origin)) in found.zip(origins).enumerate() {
        assert!(
            order(&key, &keys[origin]).is_eq() && value == values[origin],
            "place {place} of {length} holds {:?}, not {:?}",
            (key, value),
            (keys[origin], values[origin])
        );
    }
    Ok(())
}

fn check<K: Scalar + Ord>(device: &Device, keys: &[K]) -> Result<()> {
    check_with(device, keys, K::cmp, |position| position as u32)
}

/// Keys drawn from a smaller set, so that most have duplicates.
fn keys_from<K: Copy>(length: usize, special: &[K], draw: impl Fn(&mut Rng) -> K) -> Vec<K> {
    let mut rng = Rng::with_seed(length as u64);
    let set: Vec<_> = (0..length / 4 + 1).map(|_| draw(&mut rng)).collect();
    let mut keys: Vec<_> = (0..length).map(|_| set[rng.usize(..set.len())]).collect();
    for &key in special.iter().cycle().take(length.min(4 * special.len())) {
        keys[rng.usize(..length)] = key;
    }
    keys
}

fn sorts_lengths_around_the_edges_of_tiles(device: &Device) -> Result<()> {
    for edge in [1, 32, 512, 1024, 1536, 2048, 3072, 4096, 8192, 1 << 15] {
        for length in edge - 1..=edge + 1 {
            check(device, &keys_from(length, &[0, u32::MAX], |rng| rng.u32(..)))?;
            check(device, &keys_from(length, &[0, u64::MAX], |rng| rng.u64(..)))?;
        }
    }
    Ok(())
}

fn sorts_over_a_million_keys(device: &Device) -> Result<()> {
    check(device, &keys_from(1_200_007, &[], |rng| rng.u32(..)))
}

fn sorts_every_type_of_integer(device: &Device) -> Result<()> {
    check(device, &keys_from(5000, &[i32::MIN, -1, 0, i32::MAX], |rng| rng.i32(..)))?;
    check(device, &keys_from(5000, &[i64::MIN, -1, 0, 1 << 31, i64::MAX], |rng| rng.i64(..)))?;
    check(device, &keys_from(5000, &[isize::MIN, -1, 0], |rng| rng.isize(-300..300)))?;
    check(device, &keys_from(5000, &[0, usize::MAX], |rng| rng.usize(..)))
}

fn sorts_floats_in_total_order(device: &Device) -> Result<()> {
    let special = [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e-45, -1e-45];
    let singles = keys_from(5000, &special, |rng| f32::from_bits(rng.u32(..)));
    check_with(device, &singles, f32::total_cmp, |position| position as u32)?;
    let doubles = keys_from(5000, &special.map(f64::from), |rng| f64::from_bits(rng.u64(..)));
    check_with(device, &doubles, f64::total_cmp, |position| position as u32)
}

fn sorts_keys_with_constant_digits(device: &Device) -> Result<()> {
    for varying in [0, 1, 0xff00, 0xff_00ff, 0xff_ffff, 1 << 31] {
        check(device, &keys_from(40_000, &[], |rng| rng.u32(..) | !varying))?;
    }
    check(device, &(0..40_000).collect::<Vec<u32>>())?;
    check(device, &(0..40_000).rev().collect::<Vec<u32>>())
}

fn moves_values_of_any_width(device: &Device) -> Result<()> {
    let short = keys_from(5000, &[], |rng| rng.u32(..));
    check_with(device, &short, u32::cmp, |_| [0u32; 0])?;
    check_with(device, &short, u32::cmp, |n| n as f64 / 3.0)?;
    check_with(device, &short, u32::cmp, |n| Vector([n as f32, 0.5, -(n as f32)]))?;
    let long = keys_from(5000, &[], |rng| rng.i64(..));
    check_with(device, &long, i64::cmp, |n| Complex::new(n as f32, -(n as f32)))?;
    check_with(device, &long, i64::cmp, |n| [1, 2, 3, 4, 5, 6].map(|part| (n * part) as f64 / 7.0))
}

fn leaves_the_arrays_known_to_a_graph(device: &Device) -> Result<()> {
    let mut keys = DeviceArray::from_slice(device, [3], &[3u32, 1, 2])?;
    let mut values = DeviceArray::from_slice(device, [3], &[10u32, 20, 30])?;
    let mut graph = Graph::new();
    graph.parallel_for("add", 3, kernel!(|i| values[i] += keys[i]))?;
    sort_by_key(&mut keys, &mut values)?;
    graph.replay(&mut [&mut values], &[&keys])?;
    assert_eq!(values.to_vec()?, [21, 32, 13]);
    Ok(())
}

fn shares_a_device_among_threads(device: &Device) -> Result<()> {
    std::thread::scope(|scope| {
        let sorts = [33_000, 34_000, 35_000].map(|length| {
            scope.spawn(move || check(device, &keys_from(length, &[], |rng| rng.u32(..))))
        });
        sorts.into_iter().try_for_each(|sort| sort.join().unwrap())
    })
}

fn refuses_different_lengths(device: &Device) -> Result<()> {
    let mut keys = DeviceArray::<u32>::zeros(device, [3])?;
    let error = sort_by_key(&mut keys, &mut DeviceArray::<f32>::zeros(device, [4])?).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(error.to_string().contains("3 keys and 4 values"), "{error}");
    Ok(())
}

#[cfg(feature = "gpu")]
#[test]
fn refuses_different_devices() -> Result<()> {
    let mut keys = DeviceArray::<u32>::zeros(&Device::gpu(0)?, [3])?;
    for other in [Device::serial(), Device::gpu(0)?] {
        let mut values = DeviceArray::<u32>::zeros(&other, [3])?;
        let error = sort_by_key(&mut keys, &mut values).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains("another device"), "{error}");
    }
    Ok(())
}

macro_rules! on_every_back_end {
    ($($test:ident),* $(,)?) => {
        on_every_back_end!(@on serial, Ok(Device::serial()), $($test)*);
        on_every_back_end!(@on cpu, Device::cpu(3), $($test)*);
        #[cfg(feature = "gpu")]
        on_every_back_end!(@on gpu, Device::gpu(0), $($test)*);
        #[cfg(feature = "gpu")]
        on_every_back_end!(@on gpu_without_subgroups, Device::gpu_without_subgroups(), $($test)*);
    };
    (@on $back_end:ident, $device:expr, $($test:ident)*) => {
        mod $back_end {
            use super::*;

            // One for all tests, so that each shader is compiled once.
            static DEVICE: std::sync::LazyLock<Result<Device>> = std::sync::LazyLock::new(|| $device);

            $(#[test]
            fn $test() -> Result<()> {
                super::$test(&DEVICE.clone()?)
            })*
        }
    };
}

// Only these, since each length takes shaders of its own there.
#[cfg(feature = "gpu")]
on_every_back_end!(
    @on gpu_small_bindings,
    Device::gpu_with_small_bindings(false),
    sorts_floats_in_total_order moves_values_of_any_width
);

on_every_back_end!(
    sorts_lengths_around_the_edges_of_tiles,
    sorts_over_a_million_keys,
    sorts_every_type_of_integer,
    sorts_floats_in_total_order,
    sorts_keys_with_constant_digits,
    moves_values_of_any_width,
    leaves_the_arrays_known_to_a_graph,
    shares_a_device_among_threads,
    refuses_different_lengths,
);
