//! Fields of known, non-constant data, and ways to read them back from any device.

// Each test binary uses a part of this.
#![allow(dead_code)]

use halofield::prelude::*;
use halofield::{Element, Result};

/// A value that looks random in `index` and `salt`. Its components are whole numbers from 1 to
/// 2^20, which every scalar type holds exactly.
pub(crate) fn sample<T: Element, const D: usize>(index: Index<D>, salt: u64) -> T {
    let mix = |state: u64, word: u64| {
        let product = (state ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        product ^ product >> 29
    };
    let cell = index.0.iter().fold(mix(0, salt), |state, &component| mix(state, component as u64));
    let mut value = [T::zeroed()];
    let components: &mut [T::Component] = bytemuck::cast_slice_mut(&mut value);
    for (number, component) in components.iter_mut().enumerate() {
        *component = Scalar::of((mix(cell, number as u64) >> 44) + 1);
    }
    value[0]
}

/// `Field::from_fn`, compiled once for each type instead of once for each closure.
pub(crate) fn field_of<T: Element, const D: usize>(
    layout: &Layout<D>,
    value: &(dyn Fn(Index<D>) -> T + Sync),
) -> Result<Field<T, D>> {
    Field::from_fn(layout, value)
}

/// The field that holds `sample(i, salt)`.
pub(crate) fn sample_field<T: Element, const D: usize>(
    layout: &Layout<D>,
    salt: u64,
) -> Result<Field<T, D>> {
    field_of(layout, &|i| sample(i, salt))
}

/// Checks every cell that this rank owns.
#[track_caller]
pub(crate) fn assert_cells<T: Element, const D: usize>(
    field: &Field<T, D>,
    expected: &dyn Fn(Index<D>) -> T,
) -> Result<()> {
    let mut values = vec![T::zeroed(); field.owned().len()];
    field.copy_to_slice(field.owned(), &mut values)?;
    for (i, value) in field.owned().iter().zip(values) {
        assert_eq!(value, expected(i), "cell {i} of {field:?}");
    }
    Ok(())
}

/// Any cells of this rank, ghosts included, as a kernel sees them.
pub(crate) fn read_cells<T: Element, const D: usize>(
    field: &Field<T, D>,
    cells: &[Index<D>],
) -> Result<Vec<T>> {
    let positions: Vec<_> = cells.iter().map(|cell| cell.0).collect();
    let mut values = vec![T::zeroed(); cells.len()];
    parallel_for("read", cells.len(), kernel!(|n| values[n] = field[positions[n]]))?;
    Ok(values)
}
