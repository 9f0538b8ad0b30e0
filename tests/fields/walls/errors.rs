//! A bad wall is refused with its reason, and changes nothing.

use halofield::algebra::{
    Staggered, StaggeredExpression, derivative, laplace, staggered_derivative,
};
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error};
use crate::samples::field_of;
use crate::wall_suite::{all_cells, noise};

cases!(
    bad_walls_are_refused_on_all_ranks,
    a_panic_in_a_function_is_an_error,
    a_read_beyond_a_face_without_a_wall_is_refused,
    the_wall_of_one_component_does_not_excuse_another,
    a_read_that_may_not_happen_is_an_error_when_it_does,
    guards_in_place_of_walls_give_what_a_plain_loop_does,
    a_local_launch_reads_only_ghosts_that_something_defined,
);

fn a_read_beyond_a_face_without_a_wall_is_refused(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([7, 4]).periodic([true, false]).build(context)?;
        let mut u = Field::from_position(&layout, |x| x[1])?;
        let mut next = u.zeros_like()?;
        let refused =
            |outcome, parts: &[&str]| assert_error(outcome, ErrorKind::InvalidInput, parts);
        let rise = |u: &Field<f64, 2>, next: &mut Field<f64, 2>| {
            stencil("rise", kernel!(|i| next[i] = u[i.up(1)] - u[i]))
        };
        refused(rise(&u, &mut next), &["`rise`", "`u`", "upper end of axis 1", "`set_walls`"]);
        refused(next.assign(laplace(&u)), &["lower end of axis 1", "no wall"]);
        refused(laplace(&u).sum().map(drop), &["no wall"]);
        assert_eq!(next.norm_max()?, 0.0);

        // None of these goes beyond the faces.
        assert_eq!(laplace(&u).within(IndexBox::new([0, 1], [7, 3])?).norm_max()?, 0.0);
        assert_eq!(stencil_reduce("along", Max, kernel!(|i| u[i.up(0)] - u[i]))?, 0.0);
        let guarded = kernel!(|i| if i[1] > 0 { u[i] - u[i.down(1)] } else { 0.0 });
        assert_eq!(stencil_reduce("guarded", Sum, guarded)?, 21.0);

        // What is computed for a point on a Dirichlet wall is not kept.
        let mut flux = Field::zeros(&layout.with_centring(Centring::face(1)))?;
        refused(flux.assign(staggered_derivative(&u, 1)), &["lower end of axis 1"]);
        flux.set_wall(1, Side::Lower, Wall::dirichlet(0.0))?;
        refused(flux.assign(staggered_derivative(&u, 1)), &["upper end of axis 1"]);
        flux.set_walls(Wall::dirichlet(0.0))?;
        flux.assign(staggered_derivative(&u, 1))?;
        assert_eq!(flux.sum()?, 21.0);
        let steepest = kernel!(|i| {
            let rise = u[i] - u[i.down(1)];
            flux[i] = rise;
            rise.abs()
        });
        refused(stencil_reduce("steepest", Max, steepest).map(drop), &["lower end of axis 1"]);

        // One wall serves a read to one side. The older field has none, so a swap is found out.
        u.set_wall(1, Side::Upper, Wall::extrapolation(1))?;
        rise(&u, &mut next)?;
        assert_eq!((next.min()?, next.max()?), (1.0, 1.0));
        refused(rise(&next, &mut u), &["upper end of axis 1"]);
        next.set_walls(Wall::untouched())?;
        rise(&next, &mut u)?;
        assert_eq!((u.min()?, u.max()?), (-1.0, 0.0));
        Ok(())
    };
    [1, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

type Step = fn(&Field<f64, 2>, &mut Field<f64, 2>, i64) -> Result<()>;

/// Each reads one cell up along axis 1, but not from the index `last` on.
const UNSURE: [Step; 4] = [
    |u, next, last| {
        stencil("if", kernel!(|i| next[i] = if i[1] < last { u[i.up(1)] } else { 1.0 }))
    },
    |u, next, last| {
        let early = kernel!(|i| {
            next[i] = 1.0;
            if i[1] >= last {
                return;
            }
            next[i] = u[i.up(1)];
        });
        stencil("return", early)
    },
    |u, next, last| {
        let turns = kernel!(|i| {
            next[i] = 1.0;
            for _ in i[1]..last {
                next[i] = u[i.up(1)];
            }
        });
        stencil("loop", turns)
    },
    |u, next, last| stencil("data", kernel!(|i| next[i] = u[[i[0], (i[1] + 1).min(last)]])),
];

fn a_read_that_may_not_happen_is_an_error_when_it_does(backend: &Backend) -> Result<()> {
    let two_steps = |ranks, step: Step, last| {
        backend.job(ranks).try_run(|context: &Context| {
            let layout = Layout::builder([3, 9]).periodic([true, false]).build(context)?;
            let (mut u, mut next) = (Field::from_fn(&layout, |_| 1.0)?, Field::zeros(&layout)?);
            u.set_walls(Wall::mirror())?;
            step(&u, &mut next, last)?;
            assert_eq!(next.min()?, 1.0);
            step(&next, &mut u, last)?;
            u.min()
        })
    };
    for (ranks, step) in [1, 3].into_iter().flat_map(|ranks| UNSURE.map(|step| (ranks, step))) {
        assert_eq!(two_steps(ranks, step, 8)?[0], 1.0);
        let words = ["reads `u` at", "9], beyond the upper end of axis 1", "`set_walls`"];
        assert_error(two_steps(ranks, step, 9), ErrorKind::InvalidInput, &words);
    }

    // The fields change places, so the second step is the first to read the one without walls.
    let stepped = backend.job(1).try_run(|context: &Context| {
        let layout = Layout::builder([40, 9]).periodic([true, false]).build(context)?;
        let (mut u, mut next) = (Field::from_fn(&layout, |_| 1.0)?, Field::zeros(&layout)?);
        u.set_walls(Wall::mirror())?;
        stencil_steps("steps", 6, &mut u, &mut next, |u, next| {
            kernel!(|i| next[i] = if u[i] > 0.0 { u[i.down(1)] } else { 0.0 })
        })?;
        u.min()
    });
    assert_error(stepped, ErrorKind::InvalidInput, &["lower end of axis 1", "no wall"]);
    Ok(())
}

fn guards_in_place_of_walls_give_what_a_plain_loop_does(backend: &Backend) -> Result<()> {
    const SHAPE: [usize; 2] = [7, 5];
    let value = |i: Index<2>| (i[0] * i[0] * 3 + i[1] * 7 + i[0] * i[1]) as f64;
    let cells = IndexBox::from_shape(SHAPE)?;
    let around = |i: Index<2>| {
        let near = [i.down(0), i.up(0), i.down(1), i.up(1)];
        near.into_iter().filter(|&j| cells.contains(j)).map(value).sum::<f64>()
    };
    let expected: Vec<_> = cells.iter().map(around).collect();
    let check = |context: &Context| {
        let layout = Layout::builder(SHAPE).build(context)?;
        let (u, ends) = (Field::from_fn(&layout, value)?, cells.end());
        let mut sums = [u.zeros_like()?, u.zeros_like()?];
        for (is_local, sum) in [false, true].into_iter().zip(&mut sums) {
            u.fill_halo()?;
            let add = kernel!(|i| {
                for axis in 0..2 {
                    sum[i] += if i[axis] > 0 { u[i.down(axis)] } else { 0.0 };
                    sum[i] += if i[axis] + 1 < ends[axis] { u[i.up(axis)] } else { 0.0 };
                }
            });
            if is_local { parallel_for("add", layout.owned(), add) } else { stencil("add", add) }?;
            assert_eq!(Vec::from_iter(sum.to_global()?), expected);
        }

        // What is computed for a point on a Dirichlet wall is not kept.
        let mut flux = Field::zeros(&layout.with_centring(Centring::face(1)))?;
        flux.set_walls(Wall::dirichlet(0.0))?;
        stencil("flux", kernel!(|i| flux[i] = if i[0] == 0 { u[i] - u[i.down(1)] } else { 0.0 }))?;
        assert_eq!(flux.sum()?, 28.0);
        Ok(())
    };
    [1, 2, 4].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn a_local_launch_reads_only_ghosts_that_something_defined(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([6]).build(context)?;
        let (mut u, owned) = (Field::from_fn(&layout, |i| i[0] as f64)?, layout.owned());
        let rise =
            |u: &Field<f64, 1>| parallel_reduce("rise", owned, Sum, kernel!(|i| u[i + 1] - u[i]));
        let tiles = TeamPolicy::over(owned);
        let add =
            team_kernel!(|team| team.threads(team.begin()..team.end()).for_each(|j| u[j] += 1.0));
        parallel_for("teams", tiles, add)?;
        parallel_for(
            "atomics",
            owned,
            kernel!(|i| {
                u.atomic_add(i, -1.0);
            }),
        )?;
        u.fill_halo()?;
        assert_error(rise(&u), ErrorKind::InvalidInput, &["`rise`", "upper end of axis 0"]);
        assert_eq!(parallel_reduce("all", layout.with_ghosts(), Sum, kernel!(|i| u[i]))?, 15.0);
        if context.device().adapter().is_none() {
            let plain = stencil_reduce("plain", Sum, closure(&u, |i, u| u[i - 1]));
            assert_error(plain, ErrorKind::InvalidInput, &["lower end of axis 0"]);
        }
        parallel_for("ghost", 6..7, kernel!(|i| u[i] = 10.0))?;
        u.fill_halo()?;
        assert_eq!((rise(&u)?, rise(&u.try_clone()?)?), (10.0, 10.0));
        Ok(())
    };
    backend.on_ranks(1, check).map(drop)
}

fn the_wall_of_one_component_does_not_excuse_another(context: &Context) -> Result<()> {
    let layout = Layout::builder([5, 4]).periodic([false, true]).build(context)?;
    let mut v = Staggered::<f64, 2>::zeros(&layout, Centring::face)?;
    let mut w = v.zeros_like()?;
    v.set_walls(Wall::dirichlet(0.0), Wall::mirror())?;
    w[1] = Field::from_position(w[1].layout(), |x| 3.0 * x[0])?;
    let mut slopes = |w: &Staggered<f64, 2>| {
        v.assign(StaggeredExpression::from([derivative(&w[0], 0), derivative(&w[1], 0)]))
    };
    w[1].set_wall(0, Side::Upper, Wall::extrapolation(1))?;
    assert_error(slopes(&w), ErrorKind::InvalidInput, &["lower end of axis 0"]);
    w[1].set_walls(Wall::extrapolation(1))?;
    slopes(&w)?;
    assert_eq!((v[1].min()?, v[1].max()?), (3.0, 3.0));
    Ok(())
}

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
