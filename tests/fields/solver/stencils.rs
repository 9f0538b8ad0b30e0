//! Conjugate gradients on a user's operator.

use halofield::Result;
use halofield::algebra::*;
use halofield::ndarray::{Array1, Array2};
use halofield::prelude::*;
use halofield::solver::{ConjugateGradient, Preconditioner, Tolerance};

use super::support::{noise, relative_error};
use crate::harness::{Backend, assert_close};

cases!(variable_coefficients_match_a_dense_solve, singular_operators_and_changing_walls);

const CELLS: [usize; 2] = [7, 6];
const WALL_VALUE: f64 = 2.0;

/// Between two cells, either of which may be beyond a wall.
#[kernel_fn]
fn conductance(i: Index<2>, j: Index<2>) -> f64 {
    let (x, y) = ((i[0] + j[0]) as f64, (i[1] + j[1]) as f64);
    1.0 + 0.2 * x * x + 0.05 * y * y
}

fn neighbours(i: Index<2>) -> [Index<2>; 4] {
    [i.up(0), i.down(0), i.up(1), i.down(1)]
}

fn source(i: Index<2>) -> f64 {
    (i[0] * i[1] % 5) as f64
}

/// By Gauss-Jordan elimination.
fn dense_solution() -> Result<Array1<f64>> {
    let (cells, count) = (IndexBox::from_shape(CELLS)?, CELLS[0] * CELLS[1]);
    let mut system = Array2::zeros([count, count + 1]);
    for (row, i) in cells.iter().enumerate() {
        system[[row, count]] = source(i);
        for j in neighbours(i) {
            system[[row, row]] += conductance(i, j);
            match cells.iter().position(|cell| cell == j) {
                Some(column) => system[[row, column]] -= conductance(i, j),
                None => {
                    system[[row, row]] += conductance(i, j);
                    system[[row, count]] += 2.0 * WALL_VALUE * conductance(i, j);
                }
            }
        }
    }
    for pivot in 0..count {
        let scaled = &system.row(pivot) / system[[pivot, pivot]];
        for mut row in system.rows_mut() {
            let factor = -row[pivot];
            row.scaled_add(factor, &scaled);
        }
        system.row_mut(pivot).assign(&scaled);
    }
    Ok(system.column(count).to_owned())
}

fn diffusion(u: &Field<f64, 2>, image: &mut Field<f64, 2>) -> Result<()> {
    let flux = kernel!(|i| {
        let mut sum = 0.0;
        for j in [i.up(0), i.down(0), i.up(1), i.down(1)] {
            sum += conductance(i, j) * (u[i] - u[j]);
        }
        image[i] = sum;
    });
    stencil("diffusion", flux)
}

fn variable_coefficients_match_a_dense_solve(backend: &Backend) -> Result<()> {
    let with_each_preconditioner = |context: &Context| {
        let layout = Layout::builder(CELLS).build(context)?;
        let rhs = Field::from_fn(&layout, source)?;
        let diagonal = &Field::from_fn(&layout, |i| {
            let sides = |j| if layout.domain().contains(j) { 1.0 } else { 2.0 };
            neighbours(i).map(|j| sides(j) * conductance(i, j)).iter().sum()
        })?;
        let mut solver = ConjugateGradient::new().tolerance(Tolerance::default().relative(1e-12));
        let solve = |preconditioner| {
            let mut x = rhs.zeros_like()?;
            x.set_walls(Wall::dirichlet(WALL_VALUE))?;
            let report = solver.solve(diffusion, preconditioner, &rhs, &mut x)?;
            Ok((report.iterations(), x.to_global()?.into_iter().collect::<Vec<_>>()))
        };
        let mut divide = |r: &Field<f64, 2>, z: &mut Field<f64, 2>| z.assign(r / diagonal);
        let preconditioners = [
            Preconditioner::None,
            Preconditioner::Jacobi { diagonal },
            Preconditioner::Custom(&mut divide),
            Preconditioner::Chebyshev { diagonal, steps: 3, bound: 2.0 },
            Preconditioner::Multigrid { shift: 0.0 },
        ];
        preconditioners.into_iter().map(solve).collect::<Result<Vec<_>>>()
    };
    let (alone, exact) =
        (backend.on_ranks(1, with_each_preconditioner)?.remove(0), dense_solution()?);
    alone.iter().for_each(|(_, x)| assert_close(x, &exact.to_vec(), 1e-9));
    let [none, jacobi, custom, chebyshev] = [0, 1, 2, 3].map(|number| alone[number].0);
    assert!(none > jacobi && jacobi == custom && jacobi > chebyshev, "{none} {jacobi} {chebyshev}");
    assert!(backend.on_ranks(3, with_each_preconditioner)?[2] == alone);
    Ok(())
}

fn singular_operators_and_changing_walls(context: &Context) -> Result<()> {
    let layout =
        Layout::builder([9, 8]).ghost_width(2).build(context)?.with_centring(Centring::NODE);
    let (mut exact, mut rhs) = (noise::<f64, 2>(&layout, 1)?, Field::zeros(&layout)?);
    let mut solver = ConjugateGradient::new();
    for wall in [Wall::neumann(0.5), Wall::dirichlet(1.0), Wall::robin(1.0, 1.0, 2.0)] {
        exact.set_walls(wall)?;
        let operator =
            |u: &Field<f64, 2>, image: &mut Field<f64, 2>| image.assign(u - 4.0 * laplace(u));
        operator(&exact, &mut rhs)?;
        let mut x = exact.zeros_like()?;
        let report =
            solver.solve(operator, Preconditioner::Multigrid { shift: 0.25 }, &rhs, &mut x)?;
        assert!(relative_error(&x, &exact)? < 1e-8 && report.iterations() <= 8, "{report:?}");
    }

    exact.set_walls(Wall::mirror())?;
    let mean = exact.average()?;
    exact -= mean;
    rhs.assign(0.75 - laplace(&exact))?;
    let (mut x, mut solver) = (exact.zeros_like()?, solver.singular(true));
    let report = solver.solve(|u, y| y.assign(-laplace(u)), Preconditioner::None, &rhs, &mut x)?;
    assert!((report.removed_mean().unwrap() - 0.75).abs() < 1e-14);
    assert!(relative_error(&x, &exact)? < 1e-8);
    Ok(())
}
