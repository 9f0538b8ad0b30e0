//! Fields of smooth or random data, and comparisons with functions of the index.

use halofield::prelude::*;
use halofield::{Element, Result};

use crate::harness::assert_close;
use crate::samples::{field_of, sample};

/// Between -1 and 1.
pub(crate) fn noise<const D: usize>(index: Index<D>, salt: u64) -> f64 {
    (sample::<f64, D>(index, salt) / 1_048_577.0).mul_add(2.0, -1.0)
}

pub(crate) fn noisy<const D: usize>(layout: &Layout<D>, salt: u64) -> Result<Field<f64, D>> {
    field_of(layout, &|i| noise(i, salt))
}

pub(crate) fn values<T: Element, const D: usize>(field: &Field<T, D>) -> Result<Vec<T>> {
    let mut values = vec![T::zeroed(); field.owned().len()];
    field.copy_to_slice(field.owned(), &mut values).map(|()| values)
}

/// Checks this rank's points.
#[track_caller]
pub(crate) fn assert_near<T: Element, const D: usize>(
    field: &Field<T, D>,
    tolerance: f64,
    expected: &dyn Fn(Index<D>) -> T,
) -> Result<()> {
    let expected: Vec<_> = field.owned().iter().map(expected).collect();
    assert_close(&values(field)?, &expected, tolerance);
    Ok(())
}

/// The greatest difference of any component on any rank from a function of position.
pub(crate) fn greatest_error<T: Element<Component = f64>, const D: usize>(
    field: &Field<T, D>,
    exact: &dyn Fn(Vector<f64, D>) -> T,
) -> Result<f64> {
    let exact: Vec<_> = field.owned().iter().map(|i| exact(field.layout().position(i))).collect();
    let [found, exact] =
        [values(field)?, exact].map(|v| bytemuck::pod_collect_to_vec::<T, f64>(&v));
    assert!(found.iter().all(|value| value.is_finite()));
    let own = found.iter().zip(exact).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    field.layout().context().communicator().all_reduce(own, f64::max)
}
