//! The same step in plain Rust on the same threads: unsorted particles, and a pass for each operation.

use halofield::prelude::*;
use halofield::{Error, Result};
use rayon::prelude::*;

use crate::{DT, Plasma, Point, ROUNDS};

/// The eight cells around a point of a periodic cube, with their weights.
#[inline(always)]
fn corners(position: Point, size: usize) -> [(usize, f64); 8] {
    let axes = position.0.map(|x| {
        let above = (x + 0.5) as usize;
        let fraction = x + 0.5 - above as f64;
        [
            (if above == 0 { size } else { above } - 1, 1.0 - fraction),
            (if above == size { 0 } else { above }, fraction),
        ]
    });
    std::array::from_fn(|corner| {
        let [(i, x), (j, y), (k, z)] =
            [axes[0][corner >> 2], axes[1][corner >> 1 & 1], axes[2][corner & 1]];
        ((i * size + j) * size + k, x * y * z)
    })
}

struct Arrays {
    size: usize,
    field: Vec<Point>,
    positions: Vec<Point>,
    velocities: Vec<Point>,
    gathered: Vec<Point>,
    /// A copy of the grid for each thread.
    charges: Vec<Vec<f64>>,
}

impl Arrays {
    /// Leaves the charge in the first copy.
    fn step(&mut self) {
        let (size, length, field) = (self.size, self.size as f64, &self.field);
        self.gathered.par_iter_mut().zip(&self.positions).for_each(|(e, &x)| {
            *e = corners(x, size)
                .iter()
                .fold(Vector::splat(0.0), |sum, &(cell, weight)| sum + weight * field[cell]);
        });
        (&mut self.positions, &mut self.velocities, &self.gathered).into_par_iter().for_each(
            |(x, v, &e)| {
                *v -= DT * e;
                let wrapped = |x: f64| {
                    if x < 0.0 {
                        x + length
                    } else if x >= length {
                        x - length
                    } else {
                        x
                    }
                };
                *x = Vector((*x + DT * *v).0.map(wrapped));
            },
        );
        let shares = self.positions.par_chunks(self.positions.len().div_ceil(self.charges.len()));
        self.charges.par_iter_mut().zip(shares).for_each(|(charge, positions)| {
            charge.fill(0.0);
            for &x in positions {
                corners(x, size).into_iter().for_each(|(cell, weight)| charge[cell] -= weight);
            }
        });
        let (total, others) = self.charges.split_first_mut().expect("there is a thread");
        total.par_chunks_mut(size * size).enumerate().for_each(|(plane, total)| {
            for other in &*others {
                total
                    .iter_mut()
                    .zip(&other[plane * size * size..])
                    .for_each(|(total, own)| *total += own);
            }
        });
    }
}

/// Also checks that the library deposits what this does.
pub(crate) fn time(plasma: &mut Plasma) -> Result<f64> {
    let electrons = plasma.electrons.to_global()?;
    let (positions, velocities): (Vec<_>, _) =
        electrons.into_iter().map(|(_, p)| (p.position, p.velocity)).unzip();
    let (field, size) =
        (plasma.field.to_global()?.into_iter().collect(), plasma.field.layout().mesh().shape()[0]);
    let charges = vec![vec![0.0; size.pow(3)]; rayon::current_num_threads()];
    let mut arrays =
        Arrays { size, field, gathered: positions.clone(), positions, velocities, charges };
    arrays.step();
    plasma.step()?;
    let charges = plasma.charge.to_global()?.into_iter().zip(&arrays.charges[0]);
    let difference = charges.map(|(own, plain)| (own - plain).abs()).fold(0.0, f64::max);
    if difference.is_nan() || difference > 1e-9 * plasma.charge.norm_max()? {
        return Err(Error::other(format_args!("the deposits differ by {difference}")));
    }
    let mut times = Vec::from_iter((0..ROUNDS).map(|_| {
        let start = std::time::Instant::now();
        arrays.step();
        start.elapsed().as_secs_f64()
    }));
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}
