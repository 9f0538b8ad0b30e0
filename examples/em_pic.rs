//! A whole distributed electromagnetic particle-in-cell code: Weibel's instability in three dimensions.
//! Its arguments are the cells along an axis, the particles and the steps. The units make c and ω_p 1.

use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::{normal, uniform};
use halofield::solver::Yee;

#[derive(Particle)]
struct Electron {
    position: Vector<f64, 3>,
    /// The momentum over the mass, γv.
    #[particle(velocity)]
    u: Vector<f64, 3>,
}

fn argument(place: usize, usual: usize) -> halofield::Result<usize> {
    std::env::args().nth(place).map_or(Ok(usual), |n| n.parse().map_err(halofield::Error::other))
}

fn main() {
    halofield::run(|context| {
        let (cells, count, steps) = (argument(1, 32)?, argument(2, 1 << 20)?, argument(3, 600)?);
        let (h, spline, thermal) = (0.125, Spline::Linear, Vector([0.04, 0.2, 0.2]));
        let layout = Layout::builder([cells; 3]).spacing([h; 3]).periodic([true; 3]);
        let layout = layout.build(context)?;
        let (length, cell) = (cells as f64 * h, layout.mesh().cell_volume());
        let weight = length.powi(3) / count as f64;

        // The fields start as zero, so each electron leaves a fixed ion where it starts.
        let mut electrons = Particles::<Electron, 3>::new(&layout)?;
        electrons.create(
            count as u64,
            particle_kernel!(|p| for axis in 0..3 {
                p.position[axis] = length * uniform::<f64>(1, p.id, axis as u64);
                p.u[axis] = thermal[axis] * normal::<f64>(2, p.id, axis as u64);
            }),
        )?;
        let mut yee = Yee::builder(&layout).build()?;
        let (dt, charge) = (0.95 * yee.courant_limit(), -weight / cell);

        let mut start = None;
        for step in 1..=steps {
            yee.j.fill(0.0)?;
            let e = Gather::new(&yee.e, spline).conserving_energy();
            let b = Gather::new(&yee.b, spline).conserving_energy();
            let mut j = Current::new(&mut yee.j, spline, weight / cell, dt);
            let kinetic = electrons.reduce(
                "push",
                ExactSum,
                particle_kernel!(|p| {
                    let from = p.position;
                    p.u = relativistic_boris(p.u, e.at(from), b.at(from), -1.0, dt, 1.0);
                    let velocity = velocity_of(p.u, 1.0);
                    p.position = drift(from, velocity, dt);
                    j.deposit(from, p.position, velocity, charge);
                    lorentz_factor(p.u, 1.0) - 1.0
                }),
            )?;
            yee.step(dt)?;

            let (e, b) = (&yee.e, &yee.b);
            let squares = kernel!(|i| {
                let [e, b] = [[e[0][i], e[1][i], e[2][i]], [b[0][i], b[1][i], b[2][i]]];
                [Vector(e).norm_sqr(), Vector(b).norm_sqr()]
            });
            let squares = stencil_reduce("energy", ExactSum, squares)?;

            // The first step compiles the shaders, so it is not timed.
            let seconds = start.get_or_insert_with(std::time::Instant::now).elapsed().as_secs_f64();
            if context.rank() == 0 {
                let (time, kinetic) = (step as f64 * dt, weight * kinetic);
                let [electric, magnetic] = squares.map(|sum| cell * sum / 2.0);
                print!("t {time:.3} electric {electric:.9e} magnetic {magnetic:.9e} ");
                println!("kinetic {kinetic:.9e} after {seconds:.4} s");
            }
        }
        Ok(())
    });
}
