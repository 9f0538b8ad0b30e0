//! Diffuses a wave on a periodic grid: on all cores, on a GPU or under `mpirun`.

use halofield::prelude::*;

fn main() {
    // Ranks come from mpirun and the device from HALOFIELD_DEVICE. An error ends every rank.
    halofield::run(|context| {
        let layout = Layout::builder([64, 48, 32]).periodic([true; 3]).build(context)?;
        let mut u = Field::<f64, 3>::from_fn(&layout, |i| (i[0] as f64 * 0.1).sin())?;
        let mut next = u.zeros_like()?;
        for _ in 0..100 {
            let diffuse = kernel!(|i| {
                let mut around = -6.0 * u[i];
                for axis in 0..3 {
                    around += u[i.up(axis)] + u[i.down(axis)];
                }
                next[i] = u[i] + 0.1 * around;
            });
            // Exchanges the halo of `u` while it computes the interior.
            stencil("diffuse", diffuse)?;
            std::mem::swap(&mut u, &mut next);
        }
        let peak = u.max()?;
        if context.rank() == 0 {
            println!("the peak is {peak} on {}", context.device());
        }
        Ok(())
    })
}
