//! Closures, the methods of small arrays, and arrays of fields.

use halofield::algebra::Staggered;
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use super::inputs::{floats, moderate, small};
use crate::harness::{Backend, assert_error};
use crate::samples::{assert_cells, field_of, sample};

cases!(
    closures_see_and_change_the_variables_around_them,
    arrays_are_made_mapped_summed_and_swapped,
    vectors_have_sizes_and_extremes,
    methods_may_be_named_by_their_type,
    fields_may_stand_in_an_array,
    a_staggered_field_is_indexed_by_axis,
);

const WEIGHTS: [f64; 3] = [0.5, 0.25, 0.125];

#[kernel_fn]
fn halved(x: f64) -> f64 {
    let half = |x| x * WEIGHTS[0];
    half(x) + WEIGHTS.len() as f64
}

fn closures_see_and_change_the_variables_around_them(device: &Device) -> Result<()> {
    let numbers = small(1, 50);
    assert_agrees!(device, |n| {
        let mut total = 1;
        let next = |offset: usize| numbers[(n + offset) % numbers.len()];
        let limited = |x: i64, most: i64| {
            if x > most {
                return most;
            }
            x + next(2)
        };
        let mut add = |x| {
            total = 3 * total + x;
            total
        };
        let first = add(limited(next(0), 20));
        for turn in 0..n % 4 {
            add(next(turn));
        }
        [first, total, limited(limited(first, 9), 5)]
    });
    Ok(())
}

fn arrays_are_made_mapped_summed_and_swapped(device: &Device) -> Result<()> {
    let (inputs, scales) = (small(2, 64), vec![2.0, 4.0, 8.0]);
    assert_agrees!(device, |n| {
        let x = inputs[n] as f64;
        let mut made: [f64; 3] = std::array::from_fn(|q| x + WEIGHTS[q]);
        made.swap(n % 3, n / 3 % 3);
        let mut mapped = made.map(halved).map(|y| y - x).map(f64::abs);
        if n % 2 == 0 {
            std::mem::swap(&mut made, &mut mapped);
        }
        let mut scaled = 0.0;
        for (q, y) in [(0, 1.0), (2, x)].iter() {
            scaled += scales[*q] * y * (scales.len() + made.len() + WEIGHTS.len()) as f64;
        }
        let plain: f64 = made.iter().sum();
        let squares = mapped.iter().map(|&y| y * y).map(|y| y + x).sum::<f64>();
        let counted: usize = (0..n % 7).rev().map(|k| k * k).sum();
        [made[0], mapped[1], scaled, plain, squares, counted as f64]
    });
    Ok(())
}

fn vectors_have_sizes_and_extremes(device: &Device) -> Result<()> {
    let (a, b, whole) = (moderate::<f32>(3), moderate::<f32>(4), small(5, 9));
    assert_agrees!(device, |n| {
        let (u, v) = (Vector([a[n], b[n], 1.0]), Vector([b[n], -a[n], a[n]]));
        let k = Vector([whole[n], 2]).abs().min(Vector::splat(5));
        [u.abs(), u.min(v), u.max(v.abs()), Vector([k[0] as f32, k[1] as f32, 0.0])]
    });
    let (u, v) = (Vector([-1.0, f64::NAN, 3.0]), Vector([0.5, 2.0, -4.0]));
    let found = [v.abs(), u.min(v), u.max(v)].map(|vector| vector.0);
    assert_eq!(found, [[0.5, 2.0, 4.0], [-1.0, 2.0, -4.0], [0.5, 2.0, 3.0]]);
    Ok(())
}

fn methods_may_be_named_by_their_type(device: &Device) -> Result<()> {
    let (a, whole) = (floats::<f64>(6), small(7, 9));
    assert_agrees!(device, |n| {
        let x = if f64::is_finite(a[n]) { a[n] } else { 1.5 };
        [f64::max(x, 0.25), f64::floor(f64::abs(x)), f64::from(i64::pow(whole[n], 2) as i32)]
    });
    Ok(())
}

fn fields_may_stand_in_an_array(backend: &Backend) -> Result<()> {
    const STEPS: [[i64; 2]; 3] = [[0, 0], [1, 0], [-1, 1]];
    let check = |context: &Context| {
        let layout = Layout::builder([9, 7]).periodic([true; 2]).build(context)?;
        let value = |q: usize, i: Index<2>| {
            sample(Index([i[0].rem_euclid(9), i[1].rem_euclid(7) + 10 * q as i64]), 0)
        };
        let [a, b, c] = [0, 1, 2].map(|q| field_of(&layout, &|i| value(q, i)));
        let f = [a?, b?, c?];
        let mut g = [f[0].zeros_like()?, f[0].zeros_like()?, f[0].zeros_like()?];
        let pull = kernel!(|i| {
            for q in 0..3 {
                g[q][i] = f[q][i - Index(STEPS[q])];
            }
            let chosen = (i[0] + i[1]) as usize % 3;
            g[chosen][i] += f[2 - chosen][i.up(1)];
        });
        stencil("pull", pull)?;
        for (q, field) in g.iter().enumerate() {
            assert_cells(field, &|i| {
                let is_chosen = (i[0] + i[1]) as usize % 3 == q;
                value(q, i - Index(STEPS[q])) + if is_chosen { value(2 - q, i.up(1)) } else { 0.0 }
            })?;
        }
        let beyond = stencil_reduce("beyond", Sum, kernel!(|i| f[i[0] as usize / 2][i]));
        assert_error(beyond, ErrorKind::KernelFault, &["`beyond`", "the len is 3"]);
        Ok(())
    };
    backend.on_ranks(1, check).map(drop)
}

fn a_staggered_field_is_indexed_by_axis(backend: &Backend) -> Result<()> {
    #[kernel_fn]
    fn divergence(v: &[Reader<f64, 2>; 2], i: Index<2>) -> f64 {
        (0..2).map(|axis| v[axis][i.up(axis)] - v[axis][i]).sum()
    }
    let check = |context: &Context| {
        let layout = Layout::builder([9, 7]).periodic([true; 2]).build(context)?;
        let value = |i: Index<2>| sample(Index([i[0].rem_euclid(9), i[1].rem_euclid(7)]), 0);
        let u = field_of(&layout, &value)?;
        let mut v = Staggered::<f64, 2>::zeros(&layout, Centring::face)?;
        let gradient = kernel!(|i| for axis in 0..2 {
            v[axis][i] = u[i] - u[i.down(axis)];
        });
        stencil("gradient", gradient)?;
        let mut d = u.zeros_like()?;
        stencil("divergence", kernel!(|i| d[i] = divergence(&v, i)))?;
        let second =
            |i: Index<2>, axis| (value(i.up(axis)) - value(i)) - (value(i) - value(i.down(axis)));
        assert_cells(&d, &|i| second(i, 0) + second(i, 1))
    };
    backend.on_ranks(3, check).map(drop)
}
