//! Arrays above one binding of a GPU, and above its memory.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error, first};
use crate::samples::{field_of, sample};

cases!([gpu]:
    a_field_above_one_binding_works,
    full_memory_ends_the_job_with_the_sizes,
    memory_that_is_given_back_can_be_used_again,
);
cases!([gpu_small_bindings, gpu_small_buffers]: bindings_and_ranks_change_no_bit);
cases!([gpu_small_bindings]: too_many_bindings_are_an_error_with_both_counts);

#[kernel_fn]
fn pattern(i: [i64; 3]) -> f64 {
    ((i[0] * i[0] * 7 + i[1] * 131 + i[2] * i[0]) % 1021) as f64
}

/// Above lavapipe's 128 MiB, and on a large GPU above the 4 GiB at which offsets could wrap.
fn a_field_above_one_binding_works(context: &Context) -> Result<()> {
    let is_large = context.device().adapter().is_some_and(|gpu| gpu.largest_array > 20 << 30);
    let shape = if is_large { [601, 1000, 1000] } else { [301, 240, 240] };
    let layout = Layout::builder(shape).periodic([true; 3]).build(context)?;
    let (mut u, mut next) = (Field::<f64, 3>::zeros(&layout)?, Field::<f64, 3>::zeros(&layout)?);
    let [planes, rows, columns] = shape.map(|extent| extent as i64);
    let at = |x: i64, y: i64, z| pattern([x.rem_euclid(planes), y.rem_euclid(rows), z]);
    let change = |[x, y, z]: [i64; 3]| at(x + 1, y, z) - 2.0 * at(x - 1, y, z) + at(x, y + 1, z);
    // A line across all planes and the last plane, since the host would take long over all cells.
    let check = |field: &Field<f64, 3>, expected: &dyn Fn([i64; 3]) -> f64| {
        for begin in [[0, rows - 1, 0], [planes - 1, 0, 0]] {
            let cells = IndexBox::new(begin, [planes, rows, columns])?;
            let mut found = vec![0.0; cells.len()];
            field.copy_to_slice(cells, &mut found)?;
            assert!(cells.iter().zip(found).all(|(i, found)| found == expected(i.0)));
        }
        Ok::<_, halofield::Error>(())
    };

    stencil("pattern", kernel!(|i| u[i] = pattern([i[0], i[1], i[2]])))?;
    stencil("change", kernel!(|i| next[i] = u[i.up(0)] - 2.0 * u[i.down(0)] + u[i.up(1)]))?;
    check(&next, &change)?;
    assert_eq!((next.sum()?, u.max()?), (0.0, 1020.0));

    parallel_for("shuffle", u.owned(), kernel!(|i| u[i] = next[[i[0] * 97 % planes, i[1], i[2]]]))?;
    check(&u, &|[x, y, z]| change([x * 97 % planes, y, z]))
}

/// What each kind of launch makes of floats that a driver could fuse in more than one way.
fn bits(context: &Context) -> Result<Vec<Vec<u64>>> {
    let layout = Layout::builder([45, 9, 14]).periodic([true, false, true]).build(context)?;
    let mut u = field_of(&layout, &|i| sample::<f64, 3>(i, 1).sqrt())?;
    u.set_walls(Wall::mirror())?;
    let (mut next, device) = (u.zeros_like()?, context.device());
    let mut results = Vec::new();
    stencil(
        "near",
        kernel!(|i| next[i] = u[i.up(0)] * u[i] - u[i.down(1)] * u[i.up(2)] + 0.3 * u[i.down(0)]),
    )?;
    results.push(next.to_global()?.into_iter().chain([next.sum()?, next.max()?]).collect());
    stencil(
        "upwind",
        kernel!(|i| next[i] = u[i] * u[i + [u[i] as i64 % 3 - 1, 0, 0]] - 0.7 * u[i]),
    )?;
    results.push(next.to_global()?.into_iter().collect());

    let length = 5003;
    let values = Vec::from_iter((0..length).map(|n| sample::<f64, 1>(Index([n as i64]), 2).sqrt()));
    let x = DeviceArray::from_slice(device, [length], &values)?;
    let mut y = DeviceArray::<f64>::zeros(device, [length])?;
    let anywhere = kernel!(|n| {
        let own = n[0] as usize;
        y[n] = x[own * 31 % length] * x[n] - x[own * 57 % length] * x[length - 1 - own];
    });
    parallel_for("anywhere", length, anywhere)?;
    results.push(y.to_vec()?);
    for (n, found) in results[2].iter().enumerate() {
        let near = values[n * 31 % length] * values[n];
        assert!((found - near + values[n * 57 % length] * values[length - 1 - n]).abs() < 1e-8);
    }
    parallel_scan("prefixes", length, Sum, Scan::Inclusive, &mut y, kernel!(|n| x[n] * x[n]))?;
    results.push(y.to_vec()?);
    Ok(results.into_iter().map(|values| values.into_iter().map(f64::to_bits).collect()).collect())
}

fn bindings_and_ranks_change_no_bit(backend: &Backend) -> Result<()> {
    let expected = Backend::Gpu.on_ranks(1, bits)?.remove(0);
    for ranks in [1, 3] {
        for (kind, found) in backend.on_ranks(ranks, bits)?[0].iter().enumerate() {
            assert!(*found == expected[kind], "result {kind} differs on {ranks} ranks");
        }
    }
    Ok(())
}

fn too_many_bindings_are_an_error_with_both_counts(backend: &Backend) -> Result<()> {
    let device = backend.private_device()?;
    // Each takes three bindings.
    let values = Vec::from_iter(0..2500u32);
    let array = || DeviceArray::from_slice(&device, [values.len()], &values);
    let [a, b, c, d, e, f, g, h, j, k, l] = [(); 11].map(|()| array().expect("it is small"));
    let total = kernel!(|n| {
        let m = n[0] * 7 % 2500;
        a[m] + b[m] + c[m] + d[m] + e[m] + f[m] + g[m] + h[m] + j[m] + k[m] + l[m]
    });
    match parallel_reduce("many", first(2500, &device), Sum, total) {
        Ok(total) => assert_eq!(total, 11 * values.iter().sum::<u32>()),
        // Only lavapipe and the like have so few.
        refused => assert_error(refused, ErrorKind::Unsupported, &["`many` needs 3", "limit of"]),
    }
    Ok(())
}

/// Adds arrays until one is refused. Memory is cleared at its first use, so this takes none of the
/// host's on lavapipe.
fn exhaust(device: &Device, held: &mut Vec<DeviceArray<f64>>) -> Result<()> {
    let bytes = device.adapter().expect("it is a GPU").largest_array as usize / 4 / 8 * 8;
    (0..1000)
        .try_for_each(|_| DeviceArray::zeros(device, [bytes / 8]).map(|array| held.push(array)))
}

/// Filling a real GPU would starve the tests that run beside these.
fn may_be_filled(backend: &Backend) -> Result<bool> {
    let is_software = backend.shared_device()?.adapter().is_some_and(|gpu| gpu.is_software);
    Ok(is_software || std::env::var("RUST_TEST_THREADS").is_ok_and(|threads| threads == "1"))
}

fn full_memory_ends_the_job_with_the_sizes(backend: &Backend) -> Result<()> {
    if !may_be_filled(backend)? {
        return Ok(());
    }
    let bytes = backend.shared_device()?.adapter().expect("it is a GPU").largest_array / 4 / 8 * 8;
    let outcome = backend.job(2).try_run(|context| {
        if context.rank() == 1 {
            exhaust(context.device(), &mut Vec::new())?;
        }
        context.communicator().barrier()
    });
    let parts = [&format!("no room for an array of {bytes} bytes"), "bytes taken", "more GPUs"];
    assert_error(outcome, ErrorKind::OutOfMemory, &parts);
    Ok(())
}

fn memory_that_is_given_back_can_be_used_again(backend: &Backend) -> Result<()> {
    if !may_be_filled(backend)? {
        return Ok(());
    }
    let (device, mut counts) = (backend.private_device()?, Vec::new());
    for _ in 0..2 {
        let mut held = Vec::new();
        assert_error(exhaust(&device, &mut held), ErrorKind::OutOfMemory, &["no room"]);
        counts.push(held.len());
    }
    assert!(counts[0] > 0 && counts[1] == counts[0], "{counts:?}");
    assert_eq!(DeviceArray::from_slice(&device, [3], &[4, 5, 6])?.to_vec()?, [4, 5, 6]);
    Ok(())
}
