//! `ExactSum` gives the bits of the true sum, rounded once.

use fastrand::Rng;
use halofield::Result;
use halofield::prelude::*;

use super::LENGTHS;
use crate::harness::{Backend, RANK_COUNTS, first};
use crate::samples::field_of;

cases!([serial, cpu, gpu, gpu_without_subgroups]:
    a_small_term_survives_cancellation_in_any_order,
    random_terms_of_any_range_sum_exactly,
    ties_round_to_even_and_a_distant_term_breaks_them,
    only_the_final_sum_can_overflow,
    infinities_and_nan_behave_as_in_addition,
    many_equal_terms_carry,
    vectors_complex_numbers_and_integers_sum_by_component,
);
cases!(a_field_sums_to_the_same_bits_on_any_ranks);

/// The sum of finite terms in a big integer, with a cell for each binary digit.
fn reference<T: Real>(terms: &[T]) -> T {
    const UNIT: i32 = -1200;
    let digits_of = |sign: i128| {
        let mut digits = vec![0i128; 2400];
        for (significand, exponent, term_sign) in terms.iter().map(|term| term.integer_decode()) {
            digits[(i32::from(exponent) - UNIT) as usize] +=
                sign * i128::from(term_sign) * i128::from(significand);
        }
        for place in 1..digits.len() {
            digits[place] += digits[place - 1] >> 1;
            digits[place - 1] &= 1;
        }
        Some((sign, digits)).filter(|(_, digits)| digits[2399] == 0)
    };
    let (sign, digits) = digits_of(1).or_else(|| digits_of(-1)).unwrap();
    let Some(top) = digits.iter().rposition(|&digit| digit == 1) else { return T::zero() };
    // A subnormal sum has fewer digits, and those below them are zero.
    let last = top - -f64::of(T::epsilon()).log2() as usize;
    let kept = digits[last..=top].iter().rev().fold(0, |kept, digit| 2 * kept + digit);
    let up = digits[last - 1] == 1 && (kept % 2 == 1 || digits[..last - 1].contains(&1));
    T::of(libm::scalbn((sign * (kept + i128::from(up))) as f64, last as i32 + UNIT))
}

fn sum<T: Real>(terms: &[T], device: &Device) -> Result<T> {
    parallel_reduce("exact", first(terms.len(), device), ExactSum, kernel!(|i| terms[i]))
}

/// Terms of either sign with exponents in `low..=high`.
fn random<T: Real>(rng: &mut Rng, length: usize, (low, high): (i32, i32)) -> Vec<T> {
    let mut term = || libm::scalbn(2.0 * rng.f64() - 1.0, rng.i32(low..=high));
    (0..length).map(|_| T::of(term())).collect()
}

fn a_small_term_survives_cancellation_in_any_order(device: &Device) -> Result<()> {
    let terms = [1e16, 1.0, -1e16];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        assert_eq!(sum(&order.map(|n| terms[n]), device)?, 1.0);
    }
    let rng = &mut Rng::with_seed(1);
    let mut terms: Vec<f64> = random(rng, 5000, (-1074, 1023));
    terms.extend(terms.clone().iter().map(|term| -term).chain([5e-324]));
    rng.shuffle(&mut terms);
    assert_eq!(sum(&terms, device)?.to_bits(), 1);
    Ok(())
}

fn random_terms_of_any_range_sum_exactly(device: &Device) -> Result<()> {
    fn check<T: Real>(device: &Device, ranges: &[(i32, i32)]) -> Result<()> {
        let rng = &mut Rng::with_seed(2);
        for (&range, length) in ranges.iter().flat_map(|range| LENGTHS.map(|n| (range, n))) {
            let terms = random::<T>(rng, length.min(20_011), range);
            let [found, right] = [sum(&terms, device)?, reference(&terms)];
            assert_eq!(found.integer_decode(), right.integer_decode(), "{length} in {range:?}");
        }
        Ok(())
    }
    check::<f32>(device, &[(0, 0), (-30, 30), (-149, -130), (-149, 110), (100, 118)])?;
    let subnormal = [(-1074, -1040), (-1060, -950)];
    check::<f64>(device, &subnormal)?;
    check::<f64>(device, &[(0, 0), (-24, 24), (-90, 90), (-1074, 1000), (1000, 1015), (1018, 1021)])
}

fn ties_round_to_even_and_a_distant_term_breaks_them(device: &Device) -> Result<()> {
    fn check<T: Real>(device: &Device) -> Result<()> {
        let (one, ulp, speck) = (T::one(), T::epsilon(), T::min_positive_value());
        let half = ulp / T::of(2);
        for (terms, right) in [
            ([one, half, T::zero()], one),
            ([one, half, ulp], one + ulp + ulp),
            ([one, half, speck], one + ulp),
            ([one + ulp, half, -speck], one + ulp),
        ] {
            assert_eq!((sum(&terms, device)?, reference(&terms)), (right, right));
            assert_eq!(sum(&terms.map(|term| -term), device)?, -right);
        }
        Ok(())
    }
    check::<f32>(device).and_then(|()| check::<f64>(device))
}

fn only_the_final_sum_can_overflow(device: &Device) -> Result<()> {
    fn check<T: Real>(device: &Device) -> Result<()> {
        let most = T::max_value();
        assert_eq!(sum(&[vec![most; 3000], vec![-most; 2999]].concat(), device)?, most);
        assert_eq!(sum(&[most, T::one()], device)?, most);
        assert_eq!(sum(&[most, most * T::epsilon() / T::of(2)], device)?, T::infinity());
        assert_eq!(sum(&[-most; 3000], device)?, T::neg_infinity());
        Ok(())
    }
    check::<f32>(device).and_then(|()| check::<f64>(device))
}

fn infinities_and_nan_behave_as_in_addition(device: &Device) -> Result<()> {
    fn check<T: Real>(device: &Device) -> Result<()> {
        let specials = [T::one(), T::infinity(), T::neg_infinity(), T::nan()];
        for (a, b) in specials.into_iter().flat_map(|a| specials.map(|b| (a, b))) {
            let mut terms = vec![T::zero(); 3000];
            (terms[7], terms[2900]) = (a, b);
            assert_eq!(format!("{:?}", sum(&terms, device)?), format!("{:?}", a + b));
        }
        Ok(())
    }
    check::<f32>(device).and_then(|()| check::<f64>(device))
}

fn many_equal_terms_carry(device: &Device) -> Result<()> {
    let count = 1 << 21;
    for term in [2.0 - f64::EPSILON, -(2.0 - f64::EPSILON) * 2f64.powi(31)] {
        let found = parallel_reduce("carry", first(count, device), ExactSum, kernel!(|_| term))?;
        assert_eq!(found, term * count as f64);
    }
    Ok(())
}

fn vectors_complex_numbers_and_integers_sum_by_component(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(3);
    let [a, b, c] = [(); 3].map(|()| random::<f64>(rng, 3001, (-200, 200)));
    let [re, im] = [(); 2].map(|()| random::<f32>(rng, 3001, (-40, 40)));
    let work = kernel!(|i| (Vector([a[i], b[i], c[i]]), [i[0], -1], Complex::new(re[i], im[i])));
    let found =
        parallel_reduce("parts", first(3001, device), (ExactSum, ExactSum, ExactSum), work)?;
    let vector = Vector([&a, &b, &c].map(|terms| reference(terms)));
    assert_eq!(found, (vector, [3001 * 1500, -3001], Complex::new(reference(&re), reference(&im))));
    Ok(())
}

fn a_field_sums_to_the_same_bits_on_any_ranks(backend: &Backend) -> Result<()> {
    let terms = random::<f64>(&mut Rng::with_seed(4), 37 * 53, (-60, 60));
    let term = |i: Index<2>| terms[(i[0] * 53 + i[1]) as usize];
    for ranks in RANK_COUNTS {
        let found = backend.on_ranks(ranks, |context| {
            let layout = Layout::builder([37, 53]).periodic([true; 2]).build(context)?;
            let u = field_of(&layout, &term)?;
            Ok([u.sum()?, stencil_reduce("shifted", ExactSum, kernel!(|i| u[i + [1, -1]]))?])
        })?;
        assert_eq!(found, vec![[reference(&terms); 2]; ranks]);
    }
    Ok(())
}
