//! Least and greatest values, and where they are.

use halofield::Result;
use halofield::prelude::*;

use super::LENGTHS;
use crate::harness::{Backend, RANK_COUNTS, first};
use crate::samples::{field_of, sample};

cases!([serial, cpu, gpu, gpu_without_subgroups]:
    extremes_agree_with_a_loop_at_every_length,
    infinities_negative_values_and_signed_zeros_are_ordered,
    the_limits_of_an_integer_have_a_location,
    one_nan_anywhere_wins,
);
cases!(ties_go_to_the_lowest_global_index, one_nan_on_any_rank_wins);

/// The least and the greatest value with their positions, on which all five reducers must agree.
fn extremes<T: Scalar>(x: &[T], device: &Device) -> Result<Option<[(T, i64); 2]>> {
    let reducers = (Min, Max, MinMax, MinLocation, MaxLocation);
    let work = kernel!(|i| (x[i], x[i], x[i], x[i], x[i]));
    let (min, max, both, least, greatest) =
        parallel_reduce("extremes", first(x.len(), device), reducers, work)?;
    // As text, in which NaN equals NaN and the zeros differ.
    assert_eq!(format!("{both:?}"), format!("{:?}", (min, max)));
    for (value, located) in [(min, least), (max, greatest)] {
        let same = |other: T| other == value || f64::of(other).is_nan() && f64::of(value).is_nan();
        assert_eq!(located.map(|(value, _)| same(value)), x.first().map(|_| true));
    }
    Ok(least.zip(greatest).map(|((_, low), (_, high))| [(min, low[0]), (max, high[0])]))
}

fn check_lengths<T: Scalar>(device: &Device, offset: i64) -> Result<()> {
    for length in LENGTHS {
        let whole = (0..length as i64).map(|n| (sample::<i64, 1>(Index([n]), 1) % 999 + offset, n));
        let x: Vec<T> = whole.clone().map(|(value, _)| T::of(value)).collect();
        let ends = whole.clone().min().zip(whole.max_by_key(|&(value, n)| (value, -n)));
        let expected = ends.map(|ends| [ends.0, ends.1].map(|(value, n)| (T::of(value), n)));
        assert_eq!(extremes(&x, device)?, expected, "{length} values");
    }
    Ok(())
}

fn extremes_agree_with_a_loop_at_every_length(device: &Device) -> Result<()> {
    check_lengths::<f32>(device, -500)?;
    check_lengths::<f64>(device, -2000)?;
    check_lengths::<i32>(device, -500)?;
    check_lengths::<u64>(device, (1 << 32) - 500)
}

fn infinities_negative_values_and_signed_zeros_are_ordered(device: &Device) -> Result<()> {
    for infinity in [f64::INFINITY, f64::NEG_INFINITY] {
        assert_eq!(extremes(&[infinity; 10], device)?, Some([(infinity, 0); 2]));
    }
    assert_eq!(extremes(&[-3.0, -2.0], device)?, Some([(-3.0, 0), (-2.0, 1)]));
    for zeros in [[0.0f32, -0.0, 0.0], [-0.0, 0.0, -0.0]] {
        let ends = extremes(&zeros, device)?.unwrap();
        assert_eq!(ends.map(|(zero, at)| (zero.is_sign_negative(), at)), [(true, 0), (false, 0)]);
    }
    Ok(())
}

fn the_limits_of_an_integer_have_a_location(device: &Device) -> Result<()> {
    for limit in [i32::MIN, i32::MAX] {
        assert_eq!(extremes(&[limit; 20], device)?, Some([(limit, 0); 2]));
    }
    assert_eq!(extremes(&[1 << 63, u64::MAX, 0, 5], device)?, Some([(0, 2), (u64::MAX, 1)]));
    Ok(())
}

fn one_nan_anywhere_wins(device: &Device) -> Result<()> {
    fn check<T: Real>(device: &Device) -> Result<()> {
        for (at, nan) in [(0, T::nan()), (17, -T::nan()), (2600, T::nan()), (4098, -T::nan())] {
            let mut x: Vec<T> = (0..4099).map(|n| sample(Index([n]), 1)).collect();
            (x[5], x[6], x[at]) = (T::infinity(), T::neg_infinity(), nan);
            let ends = extremes(&x, device)?.unwrap();
            assert_eq!(ends.map(|(value, at)| (value.is_nan(), at)), [(true, at as i64); 2]);
        }
        Ok(())
    }
    check::<f32>(device).and_then(|()| check::<f64>(device))
}

/// The extremes of a 4x5 field, read through its halo, so that interior and shell both take part.
fn locate(
    context: &Context,
    value: &(dyn Fn(Index<2>) -> f64 + Sync),
) -> Result<[(f64, Index<2>); 2]> {
    let u = field_of(&Layout::builder([4, 5]).periodic([true; 2]).build(context)?, value)?;
    let work = kernel!(|i| (u[i + [1, 1]], u[i + [1, 1]]));
    let (least, greatest) = stencil_reduce("locate", (MinLocation, MaxLocation), work)?;
    let ends = [least.unwrap(), greatest.unwrap()];
    assert_eq!(format!("{:?}", [u.min()?, u.max()?]), format!("{:?}", ends.map(|end| end.0)));
    Ok(ends)
}

fn ties_go_to_the_lowest_global_index(backend: &Backend) -> Result<()> {
    for ranks in RANK_COUNTS {
        let ones = backend.on_ranks(ranks, |context| locate(context, &|_| 1.0))?;
        assert_eq!(ones, vec![[(1.0, Index([0, 0])); 2]; ranks]);
        let peaks = |i: Index<2>| f64::from([[2, 4], [3, 1], [0, 0]].contains(&i.0));
        let found = backend.on_ranks(ranks, |context| locate(context, &peaks))?;
        assert_eq!(found, vec![[(0.0, Index([0, 0])), (1.0, Index([1, 3]))]; ranks]);
    }
    Ok(())
}

fn one_nan_on_any_rank_wins(backend: &Backend) -> Result<()> {
    for at in [[1, 1], [1, 4], [3, 1], [3, 4]].map(Index) {
        let value = |i| if i == at { f64::NAN } else { sample(i, 1) };
        for ends in backend.on_ranks(4, |context| locate(context, &value))? {
            assert_eq!(ends.map(|(value, i)| (value.is_nan(), i)), [(true, at - [1, 1]); 2]);
        }
    }
    Ok(())
}
