//! A bad wall is refused with its reason, and changes nothing.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error};
use crate::samples::field_of;
use crate::wall_suite::{all_cells, noise};

cases!(bad_walls_are_refused_on_all_ranks, a_panic_in_a_function_is_an_error);

fn bad_walls_are_refused_on_all_ranks(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([8, 3, 2]).periodic([false, false, true]).ghost_width(2);
        let mut u = field_of(&layout.build(context)?, &|i| noise(i, 1))?;
        u.set_walls(Wall::neumann(1.0))?;
        u.fill_halo()?;
        let before = all_cells(&u)?;

        let refused =
            |outcome, parts: &[&str]| assert_error(outcome, ErrorKind::InvalidInput, parts);
        refused(u.set_wall(2, Side::Lower, Wall::mirror()), &["axis 2 is periodic"]);
        refused(u.set_wall(3, Side::Upper, Wall::mirror()), &["no axis 3 in 3 dimensions"]);
        refused(u.set_time(f64::NAN), &["NaN", "finite"]);
        let walls: [(_, &[_]); 13] = [
            (Wall::extrapolation(3), &["lower end of axis 1", "needs 4 points", "has 3"]),
            (Wall::neumann(0.0).exact_to_degree(4), &["Neumann", "needs 4 points"]),
            (Wall::extrapolation(6), &["degree 6", "at most 5"]),
            (Wall::extrapolation(usize::MAX), &["at most 5"]),
            (Wall::dirichlet(0.0).exact_to_degree(6), &["degree 6", "at most 5"]),
            (Wall::mirror().exact_to_degree(2), &["a mirror", "`exact_to_degree`"]),
            (Wall::robin(0.0, 0.0, 1.0), &["a = 0 and b = 0"]),
            (Wall::robin(f64::NAN, 1.0, 1.0), &["a = NaN", "finite"]),
            (Wall::robin(1.0, f64::INFINITY, 1.0), &["b = inf", "finite"]),
            (Wall::dirichlet(f64::INFINITY), &["inf", "finite"]),
            (Wall::robin(2.0, -3.0, 1.0), &["singular", "layer 2"]),
            (Wall::robin(2.0, -1.0, 1.0).exact_to_degree(1), &["singular"]),
            (Wall::neumann(1.0).exact_to_degree(0), &["singular"]),
        ];
        for (wall, parts) in walls {
            refused(u.set_walls(wall), parts);
        }

        assert_eq!((all_cells(&u)?, u.time()), (before.clone(), 0.0));
        u.fill_halo()?;
        assert_eq!(all_cells(&u)?, before);
        Ok(())
    };
    backend.on_ranks(3, check).map(drop)
}

fn a_panic_in_a_function_is_an_error(context: &Context) -> Result<()> {
    let mut u = Field::<f64, 1>::zeros(&Layout::builder([2]).build(context)?)?;
    u.set_walls(Wall::prescribed(|_, t| if t < 1.0 { panic!("too early") } else { t }))?;
    assert_error(u.fill_halo(), ErrorKind::KernelFault, &["wall function", "too early"]);
    u.set_time(2.0)?;
    u.fill_halo()?;
    assert_eq!(all_cells(&u)?, [2.0, 0.0, 0.0, 2.0]);
    Ok(())
}
