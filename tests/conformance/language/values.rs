//! Small arrays, indices, vectors and complex numbers.

use halofield::Result;
use halofield::prelude::*;

use super::inputs::{moderate, small};

cases!(
    small_arrays_take_indices_from_data,
    references_change_what_they_point_to,
    indices_have_arithmetic,
    vectors_have_arithmetic_and_products,
    complex_numbers_have_arithmetic_and_methods,
    parts_of_a_cell_can_be_written_alone,
);

fn small_arrays_take_indices_from_data(device: &Device) -> Result<()> {
    let inputs = small(1, 99);
    assert_agrees!(device, |n| {
        let (a, row, column) = (inputs[n], n % 2, n / 2 % 3);
        let mut table = [[a, 2, 3], [-a; 3], [0; 3]];
        table[row][column] += 100;
        table[2] = table[1 - row];
        table[2][(column + 1) % 3] = table[row][column] * [5, 7, 11][n % 3];
        let mut pairs = [(a, 1.5), (4, 2.5)];
        pairs[row].0 -= pairs[1 - row].1 as i64;
        table[0][0] ^= pairs[0].0 * pairs[1].0;
        table
    });
    Ok(())
}

fn references_change_what_they_point_to(device: &Device) -> Result<()> {
    assert_agrees!(device, |n| {
        let (mut cells, mut pair) = ([n as i64, 2, 3, 4], (1, n as i64));
        let second = &mut cells[1];
        *second += 10;
        let again = &mut *second;
        *again *= 3;
        let (left, right) = &mut pair;
        *left += *right;
        for cell in &mut cells {
            *cell += pair.0;
        }
        let (shared, mut total) = (&cells, 0);
        for cell in shared {
            total += cell * *cell + cell.signum();
        }
        cells[3] = total + shared[n % 4];
        cells
    });
    Ok(())
}

fn indices_have_arithmetic(device: &Device) -> Result<()> {
    let inputs = small(1, 5);
    assert_agrees!(device, |n| {
        let (i, axis) = (Index([inputs[n], n as i64, -4]), n % 3);
        let mut j = i * 3 - Index::splat(2) + [1, 0, inputs[n]];
        j += i;
        j -= [1, 2, 3];
        j[axis] = 0;
        let tests = [(i == j) as i64, (i.up(1).down(axis) != i) as i64, (Index([i[1]]) + 2)[0]];
        [j.0, (-i).0, i.up(axis).0, i.down(2).shifted(axis, inputs[n]).0, tests]
    });
    Ok(())
}

fn vectors_have_arithmetic_and_products(device: &Device) -> Result<()> {
    let (left, right, whole) = (moderate::<f64>(1), moderate::<f64>(2), small(3, 50));
    assert_agrees!(device, 1e-14, |n| {
        let (a, b) = (left[n], right[n]);
        let (v, w) = (Vector([a, b, 0.5]), Vector([b, -1.25, a]) + Vector::splat(5.0));
        let mut x = v;
        x += w;
        x *= 0.5;
        x -= v * w;
        x /= w;
        x[n % 3] = a;
        let sizes = Vector([v.norm(), v.norm_sqr(), v.sum()]);
        let others = Vector([v.dot(w), (v == w) as i32 as f64, v.0[1]]);
        [v - w, -v / b, 2.0 * v, v / w, v.cross(w), x, sizes, others]
    });
    assert_agrees!(device, |n| {
        let v = Vector([whole[n] as i32, -7]);
        [v * v - v / 3, 5 * -v, Vector([v.dot(v), v.sum()])]
    });
    Ok(())
}

fn complex_numbers_have_arithmetic_and_methods(device: &Device) -> Result<()> {
    let (left, right) = (moderate::<f64>(1), moderate::<f64>(2));
    assert_agrees!(device, 1e-14, |n| {
        let (a, b) = (left[n], right[n]);
        let (z, w) = (Complex::new(a, b), Complex::new(b * 0.5, 1.0 - a));
        let mut x = z;
        x *= w;
        x += a;
        x /= z;
        x -= w;
        x.im += x.re;
        [
            [z + w, z - w, z * w, z / w, -z, x],
            [z + a, z - b, z * a, z / b, z.conj(), z.exp()],
            [a + w, a - w, a * w, a / w, Complex::new(z.norm(), z.arg()), z * z.norm_sqr()],
        ]
    });
    Ok(())
}

fn parts_of_a_cell_can_be_written_alone(device: &Device) -> Result<()> {
    let mut waves: Vec<_> = (0..70).map(|n| Complex::new(n as f32, -1.0)).collect();
    let mut frames: Vec<_> = (0..70).map(|n| [Vector([n, 1, 2]), Vector([3, 4, -n])]).collect();
    let (mut expected_waves, mut expected_frames) = (waves.clone(), frames.clone());
    let work = kernel!(|i| {
        waves[i].im = waves[i].re * 2.0;
        frames[i][i[0] as usize % 2][i[0] as usize % 3] += 50;
    });
    parallel_for("parts", crate::harness::first(70, device), work)?;
    for n in 0..70 {
        expected_waves[n].im = 2.0 * n as f32;
        expected_frames[n][n % 2][n % 3] += 50;
    }
    assert_eq!((waves, frames), (expected_waves, expected_frames));
    Ok(())
}

fn arrays_and_tuples_compare_part_by_part(device: &Device) -> Result<()> {
    assert_agrees!(device, |n| {
        let (a, b) = ([n % 2, n % 3], [n / 6 % 2, n / 12 % 3]);
        [(a < b) as u32, (a <= b) as u32, ((a[0], a[1]) > (b[0], b[1])) as u32, (a >= b) as u32]
    });
    Ok(())
}

cases!(arrays_and_tuples_compare_part_by_part);
