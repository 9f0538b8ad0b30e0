//! Multigrid converges at one rate on awkward grids.

use halofield::Result;
use halofield::algebra::*;
use halofield::prelude::*;
use halofield::solver::{Method, Poisson};

use super::support::{noise, solve};

cases!([serial]: awkward_lines, awkward_planes, awkward_boxes);

/// Solves for noise between each kind of wall, and checks the residual by other means.
fn check<const D: usize>(context: &Context, cells: [usize; D], spacing: [f64; D]) -> Result<()> {
    let (dirichlet, neumann) = (Wall::dirichlet(0.0), Wall::neumann(0.0));
    let kinds = [
        None,
        Some([dirichlet.clone(), dirichlet.clone()]),
        Some([neumann.clone(), neumann.clone()]),
        Some([neumann, dirichlet]),
        Some([Wall::robin(50.0, 1.0, 0.0), Wall::robin(0.01, 1.0, 0.0)]),
    ];
    for (walls, centring) in kinds.iter().flat_map(|k| [(k, Centring::CELL), (k, Centring::NODE)]) {
        let layout = Layout::builder(cells).spacing(spacing).periodic([walls.is_none(); D]);
        let layout = layout.build(context)?.with_centring(centring);
        let (mut solver, mut rho) = (Poisson::builder(&layout), noise::<f64, D>(&layout, 5)?);
        for axis in 0..D {
            for (side, wall) in [Side::Lower, Side::Upper].into_iter().zip(walls.iter().flatten()) {
                solver = solver.wall(axis, side, wall.clone());
                rho.set_wall(axis, side, wall.clone())?;
            }
        }
        for (method, most) in [(Method::default(), 10), (Method::Multigrid, 18)] {
            let (found, report) = solve(solver.clone().method(method), &rho)?;
            let (mut phi, mut left) = (rho.zeros_like()?, rho.zeros_like()?);
            phi.assign(&found)?;
            left.assign(&rho + laplace(&phi) - report.removed_mean().unwrap_or(0.0))?;
            let (left, iterations) = (left.norm_max()?, report.iterations());
            assert!(
                left < 1e-7 && iterations <= most,
                "{method:?} on {layout:?} with {walls:?}: {left:e} after {iterations}"
            );
        }
    }
    Ok(())
}

fn awkward_lines(context: &Context) -> Result<()> {
    [1, 2, 3, 5, 64, 65, 127].into_iter().try_for_each(|cells| check(context, [cells], [1.0]))
}

fn awkward_planes(context: &Context) -> Result<()> {
    check(context, [17, 23], [1.0, 1.3])?;
    check(context, [20, 9], [0.01, 1.0])?;
    check(context, [33, 2], [1.0, 0.1])?;
    check(context, [1, 31], [0.1, 1.0])
}

fn awkward_boxes(context: &Context) -> Result<()> {
    check(context, [7, 9, 6], [1.0, 0.8, 3.0])
}
