use halofield::particle::*;
use halofield::prelude::*;

#[derive(Particle)]
struct Nowhere {
    speed: f64,
}

#[derive(Particle)]
struct Twice {
    position: Vector<f64, 1>,
    id: u64,
}

#[derive(Particle)]
struct Grain {
    position: Vector<f64, 1>,
}

fn races(grains: &mut Particles<Grain, 1>, table: &mut [f64]) {
    let _ = grains.for_each("id", particle_kernel!(|p| p.id = 0));
    let _ = grains.for_each("table", particle_kernel!(|p| table[p.id] = 1.0));
    let _ = grains.for_each("whole", particle_kernel!(|p| drop(p)));
}

fn reads_what_it_deposits_to(grains: &mut Particles<Grain, 1>, field: &mut Field<f64, 1>) {
    let e = Gather::new(&*field, Spline::Linear);
    let mut rho = Deposit::new(field, Spline::Linear, 1.0);
    let _ = grains.for_each("both", particle_kernel!(|p| rho.deposit(p.position, e.at(p.position))));
}

#[derive(Particle)]
struct OnALine {
    position: f64,
}

fn main() {}
