//! What a kernel takes from its surroundings.

use halofield::Result;
use halofield::prelude::*;

use crate::harness::first;

cases!(
    values_of_every_type_are_captured_anew_at_each_launch,
    constants_and_statics_are_captured,
    members_of_a_struct_are_captured_one_by_one,
    each_instance_of_a_generic_kernel_has_its_own_constants,
    many_arrays_and_a_long_table_fit_in_one_kernel,
    a_kernel_in_a_macro_takes_names_and_expressions,
);

fn values_of_every_type_are_captured_anew_at_each_launch(device: &Device) -> Result<()> {
    for turn in [-3i32, 0, 8] {
        let (flag, narrow, wide) = (turn > 0, turn as u32, u64::MAX - turn.unsigned_abs() as u64);
        let (single, double) = (turn as f32 / 4.0, f64::from(turn) * 1e200);
        let (table, pair) = ([[turn, 1], [2, -turn]], (turn as isize, (0.5, flag)));
        let (vector, wave) = (Vector([single, 2.0]), Complex::new(1.0, double));
        let (index, borrowed) = (Index([7, i64::from(turn)]), &double);
        assert_agrees!(device, |n| [
            [flag as i32 as f64, turn as f64, narrow as f64, (wide % 1000) as f64],
            [single as f64, double, *borrowed, table[n % 2][n / 2 % 2] as f64],
            [pair.0 as f64, if pair.1.1 { pair.1.0 } else { 0.0 }, wave.im, wave.conj().im],
            [vector[n % 2] as f64, vector.sum() as f64, index[1] as f64, index.up(0)[0] as f64],
        ]);
    }
    Ok(())
}

const ORDER: usize = 3;
const WEIGHTS: [f64; ORDER] = [0.25, -1.5, 4.0];
static SHIFT: (i64, f64) = (5, 0.125);

mod units {
    pub(super) const SCALE: f64 = 8.0;
}

#[allow(clippy::needless_range_loop)]
fn constants_and_statics_are_captured(device: &Device) -> Result<()> {
    assert_agrees!(device, |n| {
        let mut total = 0.0;
        for k in 0..ORDER {
            total += WEIGHTS[k] * (n + k) as f64;
        }
        for weight in WEIGHTS {
            total += weight * units::SCALE;
        }
        [total, WEIGHTS[n % ORDER], SHIFT.0 as f64 + SHIFT.1, std::f64::consts::PI, f64::MIN]
    });
    Ok(())
}

struct Mesh {
    spacing: [i64; 2],
    _name: String,
}

struct Model {
    mesh: Mesh,
    old: Vec<i64>,
    new: Vec<i64>,
}

impl Model {
    const GAIN: i64 = 3;

    fn step(&mut self, device: &Device) -> Result<()> {
        let policy = first(self.old.len(), device);
        let work = kernel!(|i| self.new[i] += Self::GAIN * self.old[i] + self.mesh.spacing[1]);
        parallel_for("step", policy, work)
    }
}

fn members_of_a_struct_are_captured_one_by_one(device: &Device) -> Result<()> {
    let mesh = Mesh { spacing: [1, 20], _name: "not a value of the language".into() };
    let mut model = Model { mesh, old: vec![1, -2, 3], new: vec![100, 200, 300] };
    model.step(device)?;
    assert_eq!(model.new, [123, 214, 329]);
    Ok(())
}

fn each_instance_of_a_generic_kernel_has_its_own_constants(device: &Device) -> Result<()> {
    fn scaled<T: Scalar, const FACTOR: i64>(device: &Device) -> Result<T> {
        parallel_reduce(
            "scaled",
            first(4, device),
            Sum,
            kernel!(|i| T::of(i[0] * FACTOR) / T::of(2)),
        )
    }
    assert_eq!((scaled::<i32, 3>(device)?, scaled::<i32, 5>(device)?), (8, 14));
    assert_eq!(scaled::<f32, 3>(device)?, 9.0);
    Ok(())
}

fn many_arrays_and_a_long_table_fit_in_one_kernel(device: &Device) -> Result<()> {
    let [a, b, c, d, e, f, g, h, j, k] =
        std::array::from_fn(|n| super::inputs::small(n as u64, 99));
    let table: [i64; 100] = std::array::from_fn(|n| (n * n) as i64);
    assert_agrees!(device, |n| [
        [a[n], b[n], c[n], d[n], e[n], table[n % 100]],
        [f[n], g[n], h[n], j[n], k[n], table[99]],
    ]);
    Ok(())
}

fn a_kernel_in_a_macro_takes_names_and_expressions(device: &Device) -> Result<()> {
    let policy = first(3, device);
    macro_rules! update {
        ($out:ident $operator:tt $input:expr, $factor:expr) => {
            parallel_for("update", &policy, kernel!(|i| $out[i] $operator $input[i] * $factor))
        };
    }
    let (mut totals, parts, one) = (vec![1, 2, 3], (vec![10, 20, 30], ()), 1);
    update!(totals += parts.0, one + 1)?;
    update!(totals *= totals, -1)?;
    assert_eq!(totals, [-21 * 21, -42 * 42, -63 * 63]);
    Ok(())
}
