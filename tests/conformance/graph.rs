//! Values that stay on the device, and graphs that are replayed with them.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error, first};

fn a_result_feeds_the_next_kernel(device: &Device) -> Result<()> {
    let values: Vec<i32> = (0..5000).map(|n| n * 37 % 1001 - 400).collect();
    let mut x = DeviceArray::from_slice(device, [5000], &values)?;
    let mut facts = DeviceValue::new(device, ((0, 0), false, 0.0f32))?;
    let survey = kernel!(|i| (x[i], x[i] == 600, x[i] as f32));
    parallel_reduce_into("survey", 5000, (MinMax, Any, ExactSum), &mut facts, survey)?;
    let shift = kernel!(|i| {
        let ((low, high), found, total) = facts.get();
        x[i] += if found { high - low } else { 0 } + total as i32;
    });
    parallel_for("shift", 5000, shift)?;
    let total: i32 = values.iter().sum();
    assert_eq!(facts.read()?, ((-400, 600), true, total as f32));
    assert!(x.to_vec()?.into_iter().eq(values.iter().map(|value| value + 1000 + total)));

    parallel_reduce_into(
        "nothing",
        0,
        (MinMax, Any, ExactSum),
        &mut facts,
        kernel!(|i| (x[i], true, 1.0)),
    )?;
    assert_eq!(facts.read()?, ((i32::MAX, i32::MIN), false, 0.0));
    Ok(())
}

/// The host's rounding is tested against big integers, so it can stand as the reference here.
fn rounds_like_the_host<T: Real>(device: &Device, from_bits: fn(u64) -> T) -> Result<()> {
    let (mut random, mut total) =
        (fastrand::Rng::with_seed(11), DeviceValue::new(device, T::zero())?);
    let (one, half_ulp, tiny) = (T::one(), T::epsilon() / T::of(2), from_bits(1));
    let mut sums = vec![
        vec![one, half_ulp],
        vec![one, half_ulp, tiny],
        vec![-one, -T::epsilon(), -half_ulp],
        vec![tiny, tiny, -T::min_positive_value()],
        vec![T::max_value(), T::max_value()],
        vec![T::max_value(), one, -T::max_value()],
        vec![one, -one],
        vec![T::neg_infinity(), one],
        vec![T::infinity(), T::neg_infinity()],
    ];
    sums.extend((0..60).map(|_| {
        let large = from_bits(random.u64(..));
        vec![large, large * T::of(random.f64() - 0.5), from_bits(random.u64(..))]
    }));
    for x in sums {
        parallel_reduce_into("exact", x.len(), ExactSum, &mut total, kernel!(|i| x[i]))?;
        let expected = parallel_reduce(
            "exact",
            first(x.len(), &Device::serial()),
            ExactSum,
            kernel!(|i| x[i]),
        )?;
        let total = total.read()?;
        assert!(
            total == expected || (total.is_nan() && expected.is_nan()),
            "{x:?}: {total:?}, not {expected:?}"
        );
    }
    Ok(())
}

fn an_exact_sum_is_rounded_on_the_device(device: &Device) -> Result<()> {
    rounds_like_the_host(device, f64::from_bits)?;
    rounds_like_the_host(device, |bits| f32::from_bits(bits as u32))
}

fn a_reduction_spans_all_ranks(backend: &Backend) -> Result<()> {
    let totals = backend.on_ranks(4, |context| {
        let own = first(context.rank() * 10, context.device());
        parallel_reduce_all(
            "triangles",
            context.communicator(),
            own,
            (Sum, Max),
            kernel!(|i| (i[0], i[0])),
        )
    })?;
    assert_eq!(totals, [(45 + 190 + 435, 29); 4]);
    Ok(())
}

fn a_graph_orders_launches_by_what_they_use(device: &Device) -> Result<()> {
    let n = 20_000;
    let [mut a, mut b, mut c] = [(); 3].map(|()| DeviceArray::<i64>::zeros(device, [n]).unwrap());
    let (mut scale, mut total, mut graph) =
        (DeviceValue::new(device, 0)?, DeviceValue::new(device, 0)?, Graph::new());
    graph.parallel_for("a", n, kernel!(|i| a[i] += scale.get() * i[0]))?;
    graph.parallel_for("b", n, kernel!(|i| b[i] = a[i] + 1))?;
    graph.parallel_for("c", n, kernel!(|i| c[i] = 2 * a[i]))?;
    graph.parallel_reduce_into("total", n, Sum, &mut total, kernel!(|i| b[i] + c[i]))?;
    let mut offset = Scratch::<i64>::new([1]);
    let lower = team_kernel!(|team| {
        team.once(|| offset[0] = scale.get());
        team.threads(team.begin()..team.end()).for_each(|j| a[j] -= offset[0]);
    });
    graph.parallel_for("lower", TeamPolicy::over(IndexBox::from_shape([n])?), lower)?;
    let dependencies: [&[usize]; 5] = [&[], &[0], &[0], &[1, 2], &[0, 1, 2]];
    assert_eq!([0, 1, 2, 3, 4].map(|launch| graph.dependencies(launch)), dependencies);
    assert_eq!(a.to_vec()?, vec![0; n], "recording runs nothing");

    let mut plain = vec![0; n];
    for factor in [3, -1, 8] {
        scale.set(factor)?;
        graph.replay(&mut [&mut total, &mut c, &mut b, &mut a], &[&scale])?;
        (0..).zip(&mut plain).for_each(|(i, a)| *a += factor * i);
        assert_eq!(total.read()?, plain.iter().map(|a| 3 * a + 1).sum::<i64>());
        plain.iter_mut().for_each(|a| *a -= factor);
    }
    let without_c = graph.replay(&mut [&mut total, &mut b, &mut a], &[&scale, &c]);
    assert_error(without_c, ErrorKind::InvalidInput, &["`c`", "written"]);
    assert!(a.to_vec()? == plain, "a refused replay runs nothing");

    let on_host = graph.parallel_for("host", n, kernel!(|i| a[i] = plain[i]));
    assert_error(on_host, ErrorKind::InvalidInput, &["`plain`", "DeviceArray"]);
    Ok(())
}

fn a_graph_replays_stencils(backend: &Backend) -> Result<()> {
    let rolled = backend.on_ranks(3, |context| {
        let layout = Layout::builder([11, 2]).periodic([true; 2]).build(context)?;
        let mut u = Field::from_fn(&layout, |i| i[0] * i[0] + i[1])?;
        let (mut v, mut graph) = (u.zeros_like()?, Graph::new());
        graph.stencil("there", kernel!(|i| v[i] = u[i.up(0)]))?;
        graph.stencil("back", kernel!(|i| u[i] = v[i.up(0)]))?;
        (0..4).try_for_each(|_| graph.replay(&mut [&mut u, &mut v], &[]))?;
        u.to_global()
    })?;
    let expected = halofield::ndarray::Array2::from_shape_fn((11, 2), |(a, b)| {
        (((a + 8) % 11).pow(2) + b) as i64
    });
    assert_eq!(rolled, vec![expected; 3]);
    Ok(())
}

cases!(
    a_result_feeds_the_next_kernel,
    an_exact_sum_is_rounded_on_the_device,
    a_reduction_spans_all_ranks,
    a_graph_orders_launches_by_what_they_use,
    a_graph_replays_stencils,
);
