//! Finds a matrix's largest eigenvalue by replaying one recorded step of the power method.

use std::f32::consts::PI;

use halofield::prelude::*;

const N: i64 = 12;

fn main() {
    halofield::run(|context| {
        let device = context.device();
        let (mut x, mut y) = (
            DeviceArray::<f32>::zeros(device, [N as usize])?,
            DeviceArray::<f32>::zeros(device, [N as usize])?,
        );
        x.fill(1.0)?;
        let (mut diagonal, mut square) =
            (DeviceValue::new(device, 0.0f32)?, DeviceValue::new(device, 0.0f32)?);

        // The matrix has `diagonal` on its diagonal and ones beside it.
        let mut step = Graph::new();
        let multiply = kernel!(|i| {
            let below = if i[0] > 0 { x[i - 1] } else { 0.0 };
            let above = if i[0] < N - 1 { x[i + 1] } else { 0.0 };
            y[i] = below + diagonal.get() * x[i] + above;
        });
        step.parallel_for("multiply", 0..N, multiply)?;
        step.parallel_reduce_into("norm", 0..N, Sum, &mut square, kernel!(|i| y[i] * y[i]))?;
        step.parallel_for("normalise", 0..N, kernel!(|i| x[i] = y[i] / square.get().sqrt()))?;

        for value in [2.0, 3.0] {
            diagonal.set(value)?;
            // The host does not wait here: the norm never leaves the device.
            (0..200)
                .try_for_each(|_| step.replay(&mut [&mut x, &mut y, &mut square], &[&diagonal]))?;
            let (found, theory) =
                (square.read()?.sqrt(), value + 2.0 * (PI / (N + 1) as f32).cos());
            println!("diagonal {value}: {found:.5}, where theory gives {theory:.5}");
            assert!((found - theory).abs() < 1e-4);
        }
        Ok(())
    })
}
