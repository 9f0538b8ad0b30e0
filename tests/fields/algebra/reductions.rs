//! Reductions agree with plain loops and theory, and have the same bits on any number of ranks.

use halofield::Result;
use halofield::algebra::*;
use halofield::prelude::*;

use super::support::{noise, noisy};
use crate::harness::{Backend, RANK_COUNTS, assert_close};
use crate::samples::{field_of, sample, sample_field};

cases!(
    all_reductions_match_plain_loops_with_the_same_bits_on_any_ranks,
    a_product_of_small_whole_numbers_is_exact,
    a_product_overflows_only_if_its_result_does,
    norms_neither_overflow_nor_underflow,
    vectors_and_complex_numbers_are_measured_by_their_length,
    lengths_neither_overflow_nor_underflow,
    integrals_of_linear_functions_are_exact_at_every_centring,
);

fn all_reductions_match_plain_loops_with_the_same_bits_on_any_ranks(
    backend: &Backend,
) -> Result<()> {
    let (shape, cells) = ([5, 13, 9], IndexBox::new([1, 0, 2], [4, 7, 3])?);
    let reduce = |context: &Context| {
        let layout = Layout::builder(shape).spacing([0.5, 0.25, 3.0]).build(context)?;
        let (u, v) = (noisy(&layout, 1)?, noisy(&layout, 2)?);
        let w = &u * &v + 1.1;
        let positive = greater(&u, 0.0);
        assert!(positive.any()? && !positive.all()? && greater(w, 0.0).all()?);
        Ok([
            w.sum()?,
            w.product()?,
            w.min()?,
            w.max()?,
            u.norm_l1()?,
            u.norm_l2()?,
            u.norm_max()?,
            u.norm_lp(3.5)?,
            u.norm_lp(f64::INFINITY)?,
            w.inner(&v)?,
            w.integral()?,
            w.average()?,
            w.within(cells).sum()?,
            w.within(cells).average()?,
            positive.count()? as f64,
        ])
    };
    let all = || IndexBox::from_shape(shape).unwrap().iter();
    let (u, w) = (|i| noise(i, 1), |i| noise(i, 1) * noise(i, 2) + 1.1);
    let sum = |term: &dyn Fn(Index<3>) -> f64| all().map(term).sum::<f64>();
    let (largest, in_box) =
        (all().map(|i| u(i).abs()).fold(0.0, f64::max), cells.iter().map(w).sum());
    let expected = [
        sum(&w),
        all().map(w).product(),
        all().map(w).fold(9.0, f64::min),
        all().map(w).fold(0.0, f64::max),
        sum(&|i| u(i).abs()),
        sum(&|i| u(i) * u(i)).sqrt(),
        largest,
        sum(&|i| u(i).abs().powf(3.5)).powf(1.0 / 3.5),
        largest,
        sum(&|i| w(i) * noise(i, 2)),
        sum(&w) * 0.375,
        sum(&w) / 585.0,
        in_box,
        in_box / 21.0,
        all().filter(|&i| u(i) > 0.0).count() as f64,
    ];
    let alone = backend.on_ranks(1, reduce)?[0];
    assert!(expected[1] > 1.0, "a tiny product would pass any comparison");
    assert_close(&alone, &expected, 1e-13);
    for ranks in RANK_COUNTS {
        for found in backend.on_ranks(ranks, reduce)? {
            assert_eq!(found.map(f64::to_bits), alone.map(f64::to_bits), "on {ranks} ranks");
        }
    }
    Ok(())
}

fn line(context: &Context, values: &[f64]) -> Result<Field<f64, 1>> {
    field_of(&Layout::builder([values.len()]).build(context)?, &|i| values[i[0] as usize])
}

fn a_product_of_small_whole_numbers_is_exact(context: &Context) -> Result<()> {
    for seed in 0..40 {
        let factor = |n| (sample::<i64, 1>(Index([n]), seed) % 1000 - 300) as f64;
        let factors = [0, 1, 2, 3, 4].map(factor);
        assert_eq!(line(context, &factors)?.product()?, factors.iter().product::<f64>());
    }
    let layout = Layout::builder([6, 2]).build(context)?;
    let factors = sample_field::<u32, 2>(&layout, 1)?;
    let wrapped = layout.domain().iter().map(|i| sample(i, 1)).fold(1, u32::wrapping_mul);
    assert_eq!(factors.product()?, wrapped);
    assert_eq!(field_of(&layout, &|i| (i[0] + 1) as f32)?.product()?, 720.0 * 720.0);
    Ok(())
}

fn a_product_overflows_only_if_its_result_does(context: &Context) -> Result<()> {
    let (huge, tiny, infinity) = (2f64.powi(1000), f64::from_bits(3), f64::INFINITY);
    let cases: [(&[f64], f64); 8] = [
        (&[huge, huge, -3.0, 1.0 / huge, 0.5 / huge], -1.5),
        (&[tiny, huge, 2f64.powi(74)], 3.0),
        (&[huge, -huge], -infinity),
        (&[tiny, tiny], 0.0),
        (&[-2.0, 0.0, huge], -0.0),
        (&[-2.0, -infinity, tiny], infinity),
        (&[0.0, infinity], f64::NAN),
        (&[1.0, f64::NAN], f64::NAN),
    ];
    for (factors, expected) in cases {
        let product = line(context, factors)?.product()?;
        assert!(
            product.to_bits() == expected.to_bits() || (product.is_nan() && expected.is_nan()),
            "{factors:?} gave {product}"
        );
    }
    Ok(())
}

fn norms_neither_overflow_nor_underflow(context: &Context) -> Result<()> {
    for scale in [1e-300, 1e-170, 1.0, 1e170, 1e300] {
        let u = line(context, &[3.0 * scale, 0.0, -4.0 * scale])?;
        assert_close(&[u.norm_l2()? / scale, u.norm_lp(2.0)? / scale], &[5.0; 2], 1e-15);
    }
    let zeros = line(context, &[0.0; 2])?;
    assert_eq!((zeros.norm_l2()?, zeros.norm_lp(3.0)?), (0.0, 0.0));
    assert_eq!(zeros.within(IndexBox::new([1], [1])?).norm_max()?, 0.0);
    let broken = line(context, &[1.0, f64::NAN])?;
    assert!(
        broken.norm_l2()?.is_nan() && broken.norm_lp(3.0)?.is_nan() && broken.norm_max()?.is_nan()
    );
    Ok(())
}

fn vectors_and_complex_numbers_are_measured_by_their_length(context: &Context) -> Result<()> {
    let layout = Layout::builder([2]).build(context)?;
    let parts = [[3.0f32, -4.0], [0.0, 12.0]];
    let v = field_of(&layout, &|i| Vector(parts[i[0] as usize]))?;
    assert_close(&[v.norm_l1()?, v.norm_l2()?, v.inner(&v)?], &[17.0, 13.0, 169.0], 1e-6);
    let z = complex(v.component(0), v.component(1));
    assert_eq!(z.inner(z * Complex::new(0.0, 1.0))?, Complex::new(0.0, 169.0));
    Ok(())
}

fn lengths_neither_overflow_nor_underflow(backend: &Backend) -> Result<()> {
    fn check<T: Real>(context: &Context, scales: &[f64], tolerance: f64) -> Result<()> {
        let layout = Layout::builder([4]).build(context)?;
        for &scale in scales {
            let vector = Vector([3.0, 0.0, -4.0].map(|side| T::of(side * scale)));
            let v = field_of(&layout, &|_| vector)?;
            let z = complex(v.component(0), v.component(2));
            let lengths = [
                vector.norm(),
                stencil_reduce("length", Max, kernel!(|i| v[i].norm()))?,
                v.norm_max()?,
                v.norm_l1()? / T::of(4),
                v.norm_l2()? / T::of(2),
                v.norm_lp(2.0)? / T::of(2),
                z.norm_max()?,
            ];
            assert_close(&lengths.map(|length| f64::of(length) / scale), &[5.0; 7], tolerance);
        }
        Ok(())
    }
    let both = |context: &Context| {
        check::<f32>(context, &[1e-36, 1e-25, 1e-15, 1.0, 1e18, 1e25, 1e36], 1e-6)?;
        check::<f64>(context, &[1e-300, 1e-160, 1e-145, 1e151, 1e160, 1e300], 1e-15)
    };
    [1, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, both).map(drop))
}

fn integrals_of_linear_functions_are_exact_at_every_centring(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let builder = Layout::builder([4, 6, 2]).periodic([false, false, true]);
        let cells = builder.origin([1.0, -2.0, 0.0]).size([2.0, 3.0, 0.5]).build(context)?;
        for centring in [Centring::CELL, Centring::NODE, Centring::face(1), Centring::edge(1)] {
            let layout = cells.with_centring(centring);
            let x = layout.positions::<f64>();
            let u = x.component(0) * (x.component(1) + 4.0);
            // The integrals of x from 1 to 3, of y + 4 from -2 to 1, and of 1 from 0 to 1/2.
            assert_eq!((u.integral()?, u.average()?), (4.0 * 10.5 * 0.5, 7.0), "at {centring}");
        }
        Ok(())
    };
    [1, 7].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}
