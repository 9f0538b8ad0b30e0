//! A whole distributed particle-in-cell code: Landau damping in three dimensions.
//! Its arguments are the cells along an axis, the particles and the steps.

use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::quiet;
use halofield::solver::{Gradient, Method, Poisson};

#[derive(Particle)]
struct Electron {
    position: Vector<f64, 3>,
    velocity: Vector<f64, 3>,
}

fn argument(place: usize, usual: usize) -> halofield::Result<usize> {
    std::env::args().nth(place).map_or(Ok(usual), |n| n.parse().map_err(halofield::Error::other))
}

fn main() {
    halofield::run(|context| {
        let (cells, count, steps) = (argument(1, 32)?, argument(2, 1 << 20)?, argument(3, 100)?);
        let (k, length) = (0.5, 4.0 * std::f64::consts::PI);
        let layout = Layout::builder([cells; 3]).size([length; 3]).periodic([true; 3]);
        let layout = layout.build(context)?;
        let (cell, weight) = (layout.mesh().cell_volume(), length.powi(3) / count as f64);
        let (dt, charge) = (f64::min(0.05, length / cells as f64 / 2.0), -weight / cell);

        let ripple = Density::new(context.device(), 0.0..length, |x| 1.0 + 0.05 * (k * x).cos())?;
        let mut electrons = Particles::<Electron, 3>::new(&layout)?;
        electrons.create(
            count as u64,
            particle_kernel!(|p| for axis in 0..3 {
                p.position[axis] = quantile(&ripple, quiet::<f64>(42, p.id, axis as u64));
                p.velocity[axis] = normal_quantile(quiet::<f64>(42, p.id, 3 + axis as u64));
            }),
        )?;

        let poisson = Poisson::builder(&layout).method(Method::Spectral);
        let mut poisson = poisson.gradient(Gradient::Differences).build()?;
        let (mut density, mut field) = (Field::zeros(&layout)?, Field::zeros(&layout)?);
        let mut rho = Deposit::new(&mut density, Spline::Linear, weight / cell);
        electrons.for_each("deposit", particle_kernel!(|p| rho.deposit(p.position, charge)))?;

        let mut start = None;
        for step in 0..=steps {
            poisson.field(&density, &mut field)?;
            let squares = stencil_reduce("energy", ExactSum, kernel!(|i| field[i].norm_sqr()))?;

            // The half kick that ends the step before and the one that begins this are one pass.
            let arrival = if step == 0 { 0.0 } else { dt / 2.0 };
            density.fill(0.0)?;
            let e = Gather::new(&field, Spline::Linear);
            let mut rho = Deposit::new(&mut density, Spline::Linear, weight / cell);
            let speeds = electrons.reduce(
                "push",
                ExactSum,
                particle_kernel!(|p| {
                    let pull = -e.at(p.position);
                    let now = p.velocity + arrival * pull;
                    p.velocity = now + dt / 2.0 * pull;
                    p.position += dt * p.velocity;
                    rho.deposit(p.position, charge);
                    now.norm_sqr()
                }),
            )?;

            // The first step compiles the shaders, so it is not timed.
            let seconds = start.get_or_insert_with(std::time::Instant::now).elapsed().as_secs_f64();
            let (time, energies) = (step as f64 * dt, [cell * squares, weight * speeds]);
            if context.rank() == 0 {
                let [field, kinetic] = energies.map(|twice| twice / 2.0);
                println!(
                    "t {time:.3} field {field:.9e} kinetic {kinetic:.9e} after {seconds:.4} s"
                );
            }
        }
        Ok(())
    });
}
