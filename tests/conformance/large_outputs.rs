//! Outputs of 32 MiB and more, which a CPU writes past its cache.

use halofield::Result;
use halofield::ndarray::Array2;
use halofield::prelude::*;

use crate::harness::first;

cases!([serial, cpu]:
    a_long_line_is_written_between_untouched_ends,
    odd_rows_of_a_field_are_written_and_their_ghosts_are_not,
    vectors_and_a_second_output_are_written_during_a_reduction,
    cells_and_components_that_are_not_written_keep_their_values,
    three_outputs_are_written_from_a_table,
);

/// So many `i64` are a little over 32 MiB.
const CELLS: usize = (4 << 20) + 37;

#[track_caller]
fn assert_all<T: PartialEq>(values: &[T], expected: impl Fn(i64) -> T) {
    assert_eq!(values.iter().zip(0..).position(|(value, n)| *value != expected(n)), None);
}

fn a_long_line_is_written_between_untouched_ends(device: &Device) -> Result<()> {
    let (mut line, inner) = (vec![-1; CELLS], 3..CELLS as i64 - 5);
    let policy = RangePolicy::new(inner.start, inner.end)?.on(device);
    parallel_for("line", policy, kernel!(|i| line[i] = 3 * i[0]))?;
    assert_all(&line, |n| if inner.contains(&n) { 3 * n } else { -1 });
    Ok(())
}

fn odd_rows_of_a_field_are_written_and_their_ghosts_are_not(context: &Context) -> Result<()> {
    for shape in [[3, 21_001, 67], [2, 2100, 1001]] {
        let mut u = Field::<i64, 3>::zeros(&Layout::builder(shape).build(context)?)?;
        stencil("rows", kernel!(|i| u[i] = (i[0] << 40) + (i[1] << 20) + i[2] + 1))?;
        let cells = u.view_with_ghosts_mut()?;
        for (plane, a) in cells.outer_iter().zip(-1..) {
            for (row, b) in plane.outer_iter().zip(-1..) {
                let owned = |axis: usize, at| (0..shape[axis] as i64).contains(&at);
                let start = (owned(0, a) && owned(1, b)).then(|| (a << 40) + (b << 20));
                let expected = |n| start.filter(|_| owned(2, n - 1)).map_or(0, |start| start + n);
                assert_all(row.as_slice().unwrap(), expected);
            }
        }
    }
    Ok(())
}

fn vectors_and_a_second_output_are_written_during_a_reduction(device: &Device) -> Result<()> {
    let (rows, columns) = (4201, 1001);
    let mut vectors = Array2::from_elem((rows, columns), Vector([0i32; 3]));
    let mut numbers = Array2::<i64>::zeros((rows, columns));
    let policy = RangePolicy::from_view(&numbers, 0)?.on(device);
    let work = kernel!(|i| {
        vectors[i] = Vector([i[0] as i32, i[1] as i32, 7]);
        numbers[i] = i[0] * 1001 + i[1];
        numbers[i]
    });
    let (total, cells) = (parallel_reduce("both", policy, Sum, work)?, (rows * columns) as i64);
    assert_eq!(total, cells * (cells - 1) / 2);
    assert_all(numbers.as_slice().unwrap(), |n| n);
    assert_all(vectors.as_slice().unwrap(), |n| Vector([n as i32 / 1001, n as i32 % 1001, 7]));
    Ok(())
}

fn cells_and_components_that_are_not_written_keep_their_values(device: &Device) -> Result<()> {
    let old = || (0..CELLS as i32).map(|n| [n, -n]).collect::<Vec<_>>();
    let (mut branch, mut part, mut chosen, mut looped, mut late) =
        (old(), old(), old(), old(), old());
    let work = kernel!(|i| {
        if i[0] % 3 == 0 {
            branch[i] = [1, 2];
        }
        part[i][1] = 5;
        chosen[i][i[0] as usize % 2] = 9;
        for _ in 0..i[0] % 2 {
            looped[i] = [3, 4];
        }
        if i[0] % 5 == 0 {
            return;
        }
        late[i] = [6, 7];
    });
    parallel_for("some", first(CELLS, device), work)?;
    let old = |n: i64| [n as i32, -n as i32];
    assert_all(&branch, |n| if n % 3 == 0 { [1, 2] } else { old(n) });
    assert_all(&part, |n| [old(n)[0], 5]);
    assert_all(&chosen, |n| if n % 2 == 0 { [9, old(n)[1]] } else { [old(n)[0], 9] });
    assert_all(&looped, |n| if n % 2 == 1 { [3, 4] } else { old(n) });
    assert_all(&late, |n| if n % 5 == 0 { old(n) } else { [6, 7] });
    Ok(())
}

fn three_outputs_are_written_from_a_table(device: &Device) -> Result<()> {
    let (kinds, table) = (Vec::from_iter((0..CELLS as u32).map(|n| n % 3)), vec![5, 7, 11]);
    let (mut a, mut b, mut c) = (vec![0; CELLS], vec![0i32; CELLS], vec![1; CELLS]);
    let work = kernel!(|i| {
        a[i] = table[kinds[i]] * i[0];
        b[i] = i[0] as i32;
        c[i] -= a[i];
    });
    parallel_for("three", first(CELLS, device), work)?;
    assert_all(&a, |n| table[n as usize % 3] * n);
    assert_all(&b, |n| n as i32);
    assert_all(&c, |n| 1 - a[n as usize]);
    Ok(())
}
