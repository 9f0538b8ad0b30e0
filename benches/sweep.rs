//! Times kernels as a user would write them, and prints one line of JSON for each case.
//!
//! `cargo bench --bench sweep -- CASE... [--device cpu|gpu] [--threads N] [--size N]`

#[path = "sweep/stencils.rs"]
mod stencils;
mod support;

use halofield::algebra::laplace;
use halofield::prelude::*;
use halofield::{Error, Result};
use support::{Flags, ROUNDS, WARM_UPS, on_gpu, time};

type Case = fn(&Context, usize) -> Result<Timing>;

const CASES: &[(&str, Case)] = &[
    ("sweep", sweep),
    ("sweep-f32", |context, size| stencils::star::<f32, 3>(context, [size; 3])),
    ("sweep-2d", |context, size| {
        let shape =
            if on_gpu(context) { [16 * size, size * size / 16] } else { [size.pow(3).isqrt(); 2] };
        stencils::star::<f64, 2>(context, shape)
    }),
    ("sweep-27", stencils::full_box),
    ("sweep-4th", stencils::fourth_order),
    ("long-rows", |context, _| stencils::star::<f64, 2>(context, [2, long(context)])),
    ("short-rows", |context, _| stencils::star::<f64, 2>(context, [long(context), 2])),
    ("pencil", |context, _| stencils::star::<f64, 3>(context, [4, 4, long(context) / 8])),
    ("six-axes", |context, _| stencils::star::<f64, 6>(context, [16; 6])),
    ("odd-rows", |context, _| stencils::star::<f64, 4>(context, [70; 4])),
    ("step", |context, size| step(context, size, |u, next| stencil("step", diffusion(u, next)))),
    ("step-formula", |context, size| {
        step(context, size, |u, next| next.assign(u + 0.1 * laplace(u)))
    }),
    ("step-in-turn", |context, size| {
        step(context, size, |u, next| {
            Halo::of(u).faces_only().fill()?;
            parallel_for("step", u.owned(), diffusion(u, next))
        })
    }),
    ("triad", |context, _| {
        triad(context, |a, b, s, c| {
            parallel_for("triad", a.owned(), kernel!(|i| a[i] = b[i] + s * c[i]))
        })
    }),
    ("triad-formula", |context, _| triad(context, |a, b, s, c| a.assign(b + s * c))),
    ("copy", copy),
    ("launch", launch),
    ("round-trip", round_trip),
    ("sum", |context, _| sum(context, Sum)),
    ("exact-sum", |context, _| sum(context, ExactSum)),
    ("dot", dot),
    ("sum-to-host", sum_to_host),
    ("scan", scan),
    ("sort", sort),
    ("histogram", histogram),
    ("matrix-vector", matrix_vector),
];

struct Timing {
    seconds: f64,
    /// Each array is counted as read once or written once.
    bytes: usize,
}

fn main() -> Result<()> {
    let flags = Flags::parse(CASES)?;
    flags.job.run(|context| {
        let size = flags.size.unwrap_or(if on_gpu(context) { 512 } else { 256 });
        for (name, case) in flags.cases_or(CASES) {
            let Timing { seconds, bytes } = case(context, size)?;
            if context.rank() == 0 {
                let (rate, device) = (bytes as f64 / seconds / 1e9, context.device());
                println!(r#"{{"name":"{name}","gb_per_second":{rate:.2},"seconds":{seconds:.3e},"device":"{device}"}}"#);
            }
        }
        Ok(())
    });
    Ok(())
}

/// The long axis of a thin grid that no cache holds.
fn long(context: &Context) -> usize {
    if on_gpu(context) { 1 << 25 } else { 1 << 23 }
}

/// A number in [0, 1) that looks random and has all its bits, from an index and a seed.
fn noise<const D: usize>(index: Index<D>, seed: u64) -> f64 {
    let key =
        index.0.iter().fold(seed, |key, &component| key.wrapping_mul(1_000_003) + component as u64);
    fastrand::Rng::with_seed(key).f64()
}

fn check(what: &str, got: f64, expected: f64) -> Result<()> {
    if (got - expected).abs() <= 1e-9 * expected.abs() {
        return Ok(());
    }
    Err(Error::other(format_args!("{what} gave {got}, not {expected}")))
}

fn cell<const D: usize>(field: &Field<f64, D>, index: Index<D>) -> Result<f64> {
    let mut value = [0.0];
    field.copy_to_slice(IndexBox::new(index, index + Index::splat(1))?, &mut value)?;
    Ok(value[0])
}

fn diffusion<'a>(u: &'a Field<f64, 3>, next: &'a mut Field<f64, 3>) -> impl Kernel<3, Output = ()> {
    kernel!(|i| {
        let mut around = -6.0 * u[i];
        for axis in 0..3 {
            around += u[i.up(axis)] + u[i.down(axis)];
        }
        next[i] = u[i] + 0.1 * around;
    })
}

/// The 7-point sweep alone, as the peers run it: the cells around the grid stay as they are.
fn sweep(context: &Context, size: usize) -> Result<Timing> {
    let layout = Layout::builder([size; 3]).build(context)?;
    let mut u = Field::from_fn(&layout, |i| noise(i, 1))?;
    u.set_walls(Wall::untouched())?;
    let mut next = u.zeros_like()?;
    let seconds = time(context, 50, || {
        // One rank has no neighbours, so nothing is exchanged.
        stencil("sweep", diffusion(&u, &mut next))?;
        std::mem::swap(&mut u, &mut next);
        Ok(())
    })?;
    let i = layout.owned().begin() + [3, 1, 2];
    let neighbours = (0..3).flat_map(|axis| [i.up(axis), i.down(axis)]);
    let around = neighbours.map(|j| cell(&next, j)).sum::<Result<f64>>()?;
    check("the sweep", cell(&u, i)?, 0.4 * cell(&next, i)? + 0.1 * around)?;
    Ok(Timing { seconds, bytes: 16 * size.pow(3) })
}

/// The sweep on a periodic grid, halo included.
fn step(
    context: &Context,
    size: usize,
    diffuse: fn(&Field<f64, 3>, &mut Field<f64, 3>) -> Result<()>,
) -> Result<Timing> {
    let layout = Layout::builder([size; 3]).periodic([true; 3]).build(context)?;
    let mut u = Field::from_fn(&layout, |i| noise(i, 1))?;
    let (mut next, total) = (u.zeros_like()?, u.sum()?);
    let seconds = time(context, 50, || {
        diffuse(&u, &mut next)?;
        std::mem::swap(&mut u, &mut next);
        Ok(())
    })?;
    check("the total after diffusion", u.sum()?, total)?;
    Ok(Timing { seconds, bytes: 16 * size.pow(3) })
}

/// Fields of noise that are far larger than any cache.
fn long_fields<const N: usize>(context: &Context) -> Result<([Field<f64, 1>; N], usize)> {
    let length = if on_gpu(context) { 1 << 27 } else { 1 << 26 };
    let layout = Layout::builder([length]).ghost_width(0).build(context)?;
    let fields = (0..N as u64).map(|seed| Field::from_fn(&layout, |i| noise(i, seed << 20)));
    let fields = fields.collect::<Result<Vec<_>>>()?;
    Ok((fields.try_into().expect("N were made"), length))
}

type Line = Field<f64, 1>;

fn triad(
    context: &Context,
    assign: fn(&mut Line, &Line, f64, &Line) -> Result<()>,
) -> Result<Timing> {
    let ([mut a, b, c], length) = long_fields(context)?;
    let seconds = time(context, 50, || assign(&mut a, &b, 3.0, &c))?;
    check("the triad", a.sum()?, b.sum()? + 3.0 * c.sum()?)?;
    Ok(Timing { seconds, bytes: 24 * length })
}

fn copy(context: &Context, _: usize) -> Result<Timing> {
    let ([mut a, b], length) = long_fields(context)?;
    let seconds = time(context, 50, || parallel_for("copy", a.owned(), kernel!(|i| a[i] = b[i])))?;
    check("the copy", a.sum()?, b.sum()?)?;
    Ok(Timing { seconds, bytes: 16 * length })
}

/// Launches of a tiny kernel, each of which depends on the last.
fn launch(context: &Context, _: usize) -> Result<Timing> {
    const LAUNCHES: usize = 2000;
    let layout = Layout::builder([8; 3]).build(context)?;
    let mut u = Field::from_fn(&layout, |i| noise(i, 1))?;
    let (mut next, total) = (u.zeros_like()?, u.sum()?);
    let seconds = time(context, 1, || {
        (0..LAUNCHES).try_for_each(|_| {
            parallel_for("tick", u.owned(), kernel!(|i| next[i] = u[i] + 1.0))?;
            std::mem::swap(&mut u, &mut next);
            Ok(())
        })
    })?;
    check("the ticks", u.sum()?, total + (512 * LAUNCHES * (WARM_UPS + ROUNDS)) as f64)?;
    Ok(Timing { seconds: seconds / LAUNCHES as f64, bytes: 16 * 512 })
}

/// Tiny sums, each of which the host waits for.
fn round_trip(context: &Context, _: usize) -> Result<Timing> {
    const TRIPS: usize = 200;
    let layout = Layout::builder([8; 3]).build(context)?;
    let (u, mut total) = (Field::from_fn(&layout, |i| noise(i, 1))?, 0.0);
    let seconds = time(context, 1, || {
        (0..TRIPS).try_for_each(|_| {
            parallel_reduce("sum", u.owned(), Sum, kernel!(|i| u[i])).map(|sum| total = sum)
        })
    })?;
    check("the sum", total, u.to_local()?.sum())?;
    Ok(Timing { seconds: seconds / TRIPS as f64, bytes: 8 * 512 })
}

/// The sum stays on the device, as in a solver's loop.
fn sum(
    context: &Context,
    reducer: impl halofield::Reducer<f64, 1, Output = f64> + Copy,
) -> Result<Timing> {
    let (([x], length), mut total) =
        (long_fields(context)?, DeviceValue::new(context.device(), 0.0)?);
    let seconds = time(context, 50, || {
        parallel_reduce_into("sum", x.owned(), reducer, &mut total, kernel!(|i| x[i]))
    })?;
    check("the sum", total.read()?, x.to_local()?.sum())?;
    Ok(Timing { seconds, bytes: 8 * length })
}

fn dot(context: &Context, _: usize) -> Result<Timing> {
    let (([x, y], length), mut total) =
        (long_fields(context)?, DeviceValue::new(context.device(), 0.0)?);
    let seconds = time(context, 50, || {
        parallel_reduce_into("dot", x.owned(), Sum, &mut total, kernel!(|i| x[i] * y[i]))
    })?;
    check("the dot product", total.read()?, x.to_local()?.dot(&y.to_local()?))?;
    Ok(Timing { seconds, bytes: 16 * length })
}

/// Each sum is read on the host before the next starts.
fn sum_to_host(context: &Context, _: usize) -> Result<Timing> {
    let (([x], length), mut total) = (long_fields(context)?, 0.0);
    let seconds = time(context, 10, || {
        parallel_reduce("sum", x.owned(), Sum, kernel!(|i| x[i])).map(|sum| total = sum)
    })?;
    check("the sum", total, x.to_local()?.sum())?;
    Ok(Timing { seconds, bytes: 8 * length })
}

/// The total is read on the host each time.
fn scan(context: &Context, _: usize) -> Result<Timing> {
    let ([x, mut prefix], length) = long_fields(context)?;
    let seconds = time(context, 10, || {
        parallel_scan("scan", x.owned(), Sum, Scan::Inclusive, &mut prefix, kernel!(|i| x[i]))
            .map(drop)
    })?;
    let third = x.owned().len() / 3;
    let expected = x.to_local()?.iter().take(third + 1).sum();
    check("the scan", cell(&prefix, x.owned().begin() + third as i64)?, expected)?;
    Ok(Timing { seconds, bytes: 16 * length })
}

/// Random 32-bit keys with their positions as values. Restoring them is timed too.
fn sort(context: &Context, _: usize) -> Result<Timing> {
    let (length, device, mut random) = (1 << 26, context.device(), fastrand::Rng::with_seed(1));
    let original: Vec<u32> = (0..length).map(|_| random.u32(..)).collect();
    let unsorted = DeviceArray::from_slice(device, [length], &original)?;
    let (mut keys, mut values) =
        (DeviceArray::zeros(device, [length])?, DeviceArray::zeros(device, [length])?);
    let seconds = time(context, 5, || {
        parallel_for(
            "restore",
            length,
            kernel!(|i| {
                keys[i] = unsorted[i];
                values[i] = i[0] as u32;
            }),
        )?;
        halofield::sort_by_key(&mut keys, &mut values)
    })?;
    let pairs: Vec<_> = keys.to_vec()?.into_iter().zip(values.to_vec()?).collect();
    if !pairs.is_sorted() || pairs.iter().any(|&(key, value)| original[value as usize] != key) {
        return Err(Error::other("the keys are not sorted stably with their values"));
    }
    Ok(Timing { seconds, bytes: 16 * length })
}

/// A weighted histogram of 256 bins, by a scatter target.
fn histogram(context: &Context, _: usize) -> Result<Timing> {
    let (([x], length), mut bins) =
        (long_fields(context)?, DeviceArray::zeros(context.device(), [256])?);
    let seconds = time(context, 10, || {
        bins.fill(0.0)?;
        let mut target = Scatter::new(&mut bins, Sum);
        parallel_for(
            "histogram",
            x.owned(),
            kernel!(|i| target.contribute((x[i] * 256.0) as u32, x[i])),
        )
    })?;
    check("the histogram", bins.to_vec()?.iter().sum(), x.to_local()?.sum())?;
    Ok(Timing { seconds, bytes: 8 * length })
}

/// A team for each row of a square matrix.
fn matrix_vector(context: &Context, _: usize) -> Result<Timing> {
    let (n, device) = (8192, context.device());
    let values: Vec<f64> = (0..n * n).map(|k| noise(Index([k as i64]), 1)).collect();
    let (a, x) = (
        DeviceArray::from_slice(device, [n, n], &values)?,
        DeviceArray::from_slice(device, [n], &values[..n])?,
    );
    let mut y = DeviceArray::zeros(device, [n])?;
    let seconds = time(context, 50, || {
        let product = team_kernel!(|team| {
            let row = team.league_rank();
            let total = team.threads(0..n).reduce(Sum, |column| a[[row, column]] * x[column]);
            team.once(|| y[row] = total);
        });
        parallel_for("matrix-vector", TeamPolicy::new(n)?, product)
    })?;
    check(
        "the product",
        y.to_vec()?[5],
        values[5 * n..].iter().zip(&values[..n]).map(|(a, x)| a * x).sum(),
    )?;
    Ok(Timing { seconds, bytes: 8 * n * n })
}
