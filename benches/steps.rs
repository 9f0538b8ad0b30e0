//! Times `stencil_steps` beside a loop of `stencil`, whose bits it must give.
//!
//! `cargo bench --bench steps -- CASE... [--device cpu|gpu] [--threads N] [--size N]`

mod support;

use halofield::Result;
use halofield::prelude::*;
use support::{Flags, on_gpu};

const STEPS: usize = 64;
const ROUNDS: usize = 3;

type Case = fn(&Context, usize) -> Result<Times>;

const CASES: &[(&str, Case)] = &[
    ("periodic", |context, size| star::<f64, 3>(context, [size; 3], None)),
    ("mirrors", |context, size| star::<f64, 3>(context, [size; 3], Some(Wall::mirror()))),
    ("dirichlet", |context, size| star(context, [size; 3], Some(Wall::dirichlet(0.5)))),
    ("f32", |context, size| star::<f32, 3>(context, [size; 3], None)),
    ("2d", |context, size| star::<f64, 2>(context, [size.pow(3).isqrt(); 2], None)),
    ("27-point", full_box),
    ("13-point", fourth_order),
    ("coefficient", coefficient),
    ("two-components", gray_scott),
];

/// In seconds for a step.
struct Times {
    at_once: f64,
    one_by_one: f64,
    bytes: usize,
}

fn main() -> Result<()> {
    let flags = Flags::parse(CASES)?;
    flags.job.run(|context| {
        let size = flags.size.unwrap_or(if on_gpu(context) { 512 } else { 256 });
        for (name, case) in flags.cases_or(CASES) {
            let Times { at_once, one_by_one, bytes } = case(context, size)?;
            let (rate, gain) = (bytes as f64 / at_once / 1e9, one_by_one / at_once);
            if context.rank() == 0 {
                println!(r#"{{"name":"{name}","gb_per_second":{rate:.1},"seconds":{at_once:.3e},"over_one_by_one":{gain:.2}}}"#);
            }
        }
        Ok(())
    });
    Ok(())
}

/// Fills a field with rough numbers below 1, on its device.
fn roughen<T: Real, const D: usize>(u: &mut Field<T, D>) -> Result<()> {
    let rough = kernel!(|i| {
        let mut key = 1u64;
        for axis in 0..D {
            key = (key ^ key >> 29 ^ i[axis] as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
        u[i] = T::of(key >> 40) / T::of(1 << 24);
    });
    stencil("rough", rough)
}

/// The median time of a step, where `work` takes them all.
fn step_time(context: &Context, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..1 + ROUNDS {
        let start = std::time::Instant::now();
        work().and_then(|()| context.device().fence())?;
        times.push(start.elapsed().as_secs_f64() / STEPS as f64);
    }
    times[1..].sort_by(f64::total_cmp);
    context.communicator().all_reduce(times[1 + ROUNDS / 2], f64::max)
}

/// Steps `$u` both ways by the kernel whose `$body` sets `$next`.
macro_rules! compared {
    ($u:ident, |$next:ident, $i:ident| $body:expr) => {{
        let (context, cells) = ($u.layout().context().clone(), $u.layout().domain().len());
        let (mut fast, mut $next) = ($u.try_clone()?, $u.zeros_like()?);
        let at_once = step_time(&context, || {
            stencil_steps("steps", STEPS, &mut fast, &mut $next, |$u, $next| kernel!(|$i| $body))
        })?;
        let one_by_one = step_time(&context, || {
            (0..STEPS).try_for_each(|_| {
                stencil("step", kernel!(|$i| $body)).map(|()| std::mem::swap(&mut $u, &mut $next))
            })
        })?;
        let is_same = stencil_reduce("compare", All, kernel!(|i| fast[i] == $u[i]))?;
        assert!(is_same, "the steps differ from a loop's");
        Ok(Times { at_once, one_by_one, bytes: 2 * cells * cell_bytes(&fast) })
    }};
}

fn cell_bytes<T, const D: usize>(_: &Field<T, D>) -> usize {
    size_of::<T>()
}

fn torus<const D: usize>(
    context: &Context,
    shape: [usize; D],
    reach: usize,
) -> Result<Field<f64, D>> {
    let layout = Layout::builder(shape).periodic([true; D]).ghost_width(reach).build(context)?;
    let mut u = Field::zeros(&layout)?;
    roughen(&mut u).map(|()| u)
}

#[kernel_fn]
fn around<T: Real, const D: usize>(u: &Reader<T, D>, i: Index<D>, distance: i64) -> T {
    let mut sum = -T::of(2 * D) * u[i];
    for axis in 0..D {
        sum += u[i.shifted(axis, distance)] + u[i.shifted(axis, -distance)];
    }
    sum
}

fn star<T: Real, const D: usize>(
    context: &Context,
    shape: [usize; D],
    wall: Option<Wall<T, D>>,
) -> Result<Times> {
    let mut u =
        Field::zeros(&Layout::builder(shape).periodic([wall.is_none(); D]).build(context)?)?;
    wall.map_or(Ok(()), |wall| u.set_walls(wall))?;
    roughen(&mut u)?;
    compared!(u, |next, i| next[i] = u[i] + T::of(0.1) * around(&u, i, 1))
}

fn fourth_order(context: &Context, size: usize) -> Result<Times> {
    let mut u = torus(context, [size; 3], 2)?;
    compared!(u, |next, i| next[i] = u[i] + 0.08 * around(&u, i, 1) - 0.005 * around(&u, i, 2))
}

fn full_box(context: &Context, size: usize) -> Result<Times> {
    let mut u = torus(context, [size; 3], 1)?;
    compared!(u, |next, i| {
        let mut sum = 0.0;
        for n in 0..27 {
            sum += u[i + [n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1]];
        }
        next[i] = 0.46 * u[i] + 0.02 * sum;
    })
}

fn coefficient(context: &Context, size: usize) -> Result<Times> {
    let (mut u, rate) = (torus(context, [size; 3], 1)?, torus(context, [size; 3], 0)?);
    compared!(u, |next, i| next[i] = u[i] + 0.1 * rate[i] * around(&u, i, 1))
}

fn gray_scott(context: &Context, size: usize) -> Result<Times> {
    let rough = torus(context, [size.pow(3).isqrt(); 2], 1)?;
    let mut u = Field::<Vector<f64, 2>, 2>::zeros(rough.layout())?;
    stencil("start", kernel!(|i| u[i] = Vector([1.0 - 0.5 * rough[i], 0.25 * rough[i]])))?;
    compared!(u, |next, i| {
        let spread = u[i.up(0)] + u[i.down(0)] + u[i.up(1)] + u[i.down(1)] - u[i] * 4.0;
        let reaction = u[i][0] * u[i][1] * u[i][1];
        let feed = 0.16 * spread[0] - reaction + 0.035 * (1.0 - u[i][0]);
        next[i] = u[i] + Vector([feed, 0.08 * spread[1] + reaction - 0.1 * u[i][1]]);
    })
}
