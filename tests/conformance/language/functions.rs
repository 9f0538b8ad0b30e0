//! Functions marked `#[kernel_fn]`.

use halofield::Result;
use halofield::prelude::*;

use self::polynomials::horner as evaluate;
use super::inputs::small;
use crate::halo_suite::Grid;
use crate::harness::Backend;
use crate::samples::assert_cells;

cases!(
    generic_and_imported_functions_can_be_nested,
    functions_return_early_and_change_their_arguments,
    reads_inside_a_function_count_for_the_halo,
);

mod polynomials {
    use halofield::prelude::*;

    const LEGENDRE: [i64; 3] = [-1, 0, 3];

    #[kernel_fn]
    pub(super) fn horner<T: Scalar, const N: usize>(coefficients: [T; N], x: T) -> T {
        let mut total = T::zero();
        for k in (0..N).rev() {
            total = total * x + coefficients[k];
        }
        total
    }

    #[kernel_fn]
    pub(super) fn legendre(x: i64) -> i64 {
        horner(LEGENDRE, x)
    }
}

#[kernel_fn]
fn twice_nested<T>(x: T) -> T
where
    T: Real,
{
    evaluate([T::one(), T::of(0.5)], evaluate([x, x, T::of(2)], x))
}

fn generic_and_imported_functions_can_be_nested(device: &Device) -> Result<()> {
    let inputs = small(1, 40);
    let mut found = vec![[0.0; 4]; inputs.len()];
    let work = kernel!(|i| {
        let x = inputs[i];
        found[i] = [
            polynomials::legendre(polynomials::legendre(x)) as f64,
            evaluate::<i32, 2>([4, -3], x as i32) as f64,
            twice_nested(x as f32) as f64,
            twice_nested(x as f64 / 4.0),
        ];
    });
    parallel_for("nested", crate::harness::first(inputs.len(), device), work)?;
    let (legendre, nested) = (|x: f64| 3.0 * x * x - 1.0, |x: f64| 1.0 + (x + 3.0 * x * x) / 2.0);
    for (x, found) in inputs.into_iter().map(|x| x as f64).zip(found) {
        assert_eq!(found, [legendre(legendre(x)), 4.0 - 3.0 * x, nested(x), nested(x / 4.0)]);
    }
    Ok(())
}

#[kernel_fn]
fn order(low: &mut i64, high: &mut i64) {
    if *low <= *high {
        return;
    }
    let gap = *low - *high;
    *low -= gap;
    *high += gap;
}

#[kernel_fn]
fn sort([a, b, c]: &mut [i64; 3]) {
    order(a, b);
    order(b, c);
    order(a, b);
}

#[kernel_fn]
fn divisor((mut a, mut b): (i64, i64)) -> i64 {
    loop {
        if b == 0 {
            return a.abs();
        }
        let rest = a % b;
        a = b;
        b = rest;
    }
}

fn functions_return_early_and_change_their_arguments(device: &Device) -> Result<()> {
    let (a, b, c) = (small(1, 60), small(2, 60), small(3, 60));
    let before: Vec<_> = (0..a.len()).map(|n| [a[n], b[n], c[n]]).collect();
    let (mut triples, mut divisors) = (before.clone(), vec![0; a.len()]);
    let work = kernel!(|i| {
        let pair = (a[i], b[i]);
        sort(&mut triples[i]);
        divisors[i] = divisor(pair) * 1000 + pair.0;
    });
    parallel_for("sort", crate::harness::first(a.len(), device), work)?;
    for (n, mut triple) in before.into_iter().enumerate() {
        let divides = |d: &i64| a[n] % d == 0 && b[n] % d == 0;
        let greatest = (1..=a[n].abs().max(b[n].abs())).rev().find(divides).unwrap_or(0);
        triple.sort_unstable();
        assert_eq!((triples[n], divisors[n]), (triple, greatest * 1000 + a[n]));
    }
    Ok(())
}

#[kernel_fn]
fn slope<T: Scalar, const D: usize>(u: &Reader<T, D>, i: Index<D>, axis: usize) -> T {
    u[i.up(axis)] - u[i.down(axis)]
}

#[kernel_fn]
fn twist<T: Scalar, const D: usize>(u: &Reader<T, D>, i: Index<D>) -> T {
    slope(u, i.up(0), D - 1) - slope(u, i.down(0), D - 1)
}

fn reads_inside_a_function_count_for_the_halo(backend: &Backend) -> Result<()> {
    let grid = Grid { shape: [7, 10], periodic: [true; 2], width: 1, mirrored: false };
    let check = |context: &Context| {
        let layout = grid.layout(context)?;
        let (u, v) = (grid.field::<i64>(&layout, 1)?, &grid.field::<i64>(&layout, 2)?);
        let mut out = u.zeros_like()?;
        stencil("twist", kernel!(|i| out[i] = twist(&u, i) + slope(&v, i, 0)))?;
        assert_cells(&out, &|i| {
            let [u, v] =
                [1, 2].map(|salt| move |offset| grid.value::<i64>(i + Index(offset), salt));
            u([1, 1]) - u([1, -1]) - u([-1, 1]) + u([-1, -1]) + v([1, 0]) - v([-1, 0])
        })
    };
    backend.on_ranks(4, check).map(drop)
}
