//! The same bits on any ranks and cuts.

use halofield::Result;
use halofield::prelude::*;
use halofield::solver::{Method, Poisson, Report, Tolerance};

use super::support::{METHODS, grounded, noise, solve};
use crate::harness::Backend;

cases!(every_method_on_any_ranks, coarse_levels_on_several_ranks, a_repartition_changes_no_bit);
cases!([serial]: a_wall_value_given_only_where_it_acts);

/// The report, and the bits of the potential and the field.
fn outcome(layout: &Layout<2>, method: Method, relative: f64) -> Result<(Report, Vec<u64>)> {
    let mut solver = Poisson::builder(layout)
        .wall(0, Side::Lower, Wall::dirichlet_with(|x, _| x[1].sin()))
        .wall(0, Side::Upper, Wall::robin(1.0, 2.0, 0.5))
        .method(method)
        .tolerance(Tolerance::default().relative(relative))
        .build()?;
    let (mut phi, mut e) = (Field::<f64, 2>::zeros(layout)?, Field::zeros(layout)?);
    let report = solver.potential_and_field(&noise(layout, 1)?, &mut phi, &mut e)?;
    let values = phi.to_global()?.into_iter().chain(e.to_global()?.into_iter().flat_map(|e| e.0));
    Ok((report, values.map(f64::to_bits).collect()))
}

fn channel(context: &Context, cells: [usize; 2]) -> Result<Layout<2>> {
    Layout::builder(cells).periodic([false, true]).build(context)
}

fn a_wall_value_given_only_where_it_acts(backend: &Backend) -> Result<()> {
    let outcomes = backend.on_ranks(2, |context| {
        let layout = channel(context, [12, 3])?;
        let value = if context.rank() == 0 { 3.0 } else { 0.0 };
        let solver = grounded(&layout).wall(0, Side::Lower, Wall::dirichlet(value));
        solve(solver, &Field::<f64, 2>::zeros(&layout)?)?.0.max()
    })?;
    // The straight line from 3 to 0, half a cell from its start.
    assert!(outcomes.iter().all(|first| (first - 2.875).abs() < 1e-8), "{outcomes:?}");
    Ok(())
}

fn every_method_on_any_ranks(backend: &Backend) -> Result<()> {
    for (method, centring) in METHODS.into_iter().zip([Centring::CELL, Centring::NODE].repeat(3)) {
        let on = |ranks| {
            backend.on_ranks(ranks, |context| {
                // On 7 ranks, some have a single plane and some none.
                let slabs = Layout::builder([5, 9]).splittable([true, ranks < 7]);
                let slabs = slabs.periodic([false, true]).build(context)?;
                outcome(&slabs.with_centring(centring), method, 1e-4)
            })
        };
        let alone = on(1)?.remove(0);
        for ranks in [3, 4, 7] {
            assert!(on(ranks)?.iter().all(|found| *found == alone), "{method:?} on {ranks}");
        }
    }
    Ok(())
}

fn coarse_levels_on_several_ranks(backend: &Backend) -> Result<()> {
    for centring in [Centring::CELL, Centring::NODE] {
        let on = |ranks| {
            backend.on_ranks(ranks, |context| {
                let even = channel(context, [101, 83])?;
                let bisected = even.balanced(&Field::from_fn(&even, |i| 1 + i[0] * i[1])?)?;
                outcome(&bisected.with_centring(centring), Method::default(), 1e-2)
            })
        };
        let alone = on(1)?.remove(0);
        // The second level stays on 5 ranks, and is gathered from 9 onto 4.
        for ranks in [5, 9] {
            assert!(on(ranks)?[0] == alone, "at {centring} on {ranks}");
        }
    }
    Ok(())
}

fn a_repartition_changes_no_bit(backend: &Backend) -> Result<()> {
    backend.on_ranks(3, |context| {
        let even = channel(context, [14, 11])?;
        let moved = even.balanced(&Field::from_fn(&even, |i| 1 + i[0].pow(4))?)?;
        assert_ne!(even.partition(), moved.partition());
        let twice = |second: &Layout<2>| -> Result<_> {
            let (mut solver, mut phi) = (grounded::<f64, 2>(&even).build()?, Field::zeros(&even)?);
            let mut rho = noise(&even, 1)?;
            solver.potential(&rho, &mut phi)?;
            rho += 0.01;
            repartition(second, &mut [&mut rho, &mut phi])?;
            Ok((solver.potential(&rho, &mut phi)?, phi.to_global()?))
        };
        let (stayed, followed) = (twice(&even)?, twice(&moved)?);
        assert!(stayed == followed && followed.0.residuals()[0] < 0.1);
        assert_eq!(solve::<f64, 2>(grounded(&moved), &noise(&moved, 1)?)?.1.residuals()[0], 1.0);
        Ok(())
    })?;
    Ok(())
}

#[cfg(feature = "mpi")]
#[test]
fn processes_give_the_bits_of_one_rank() {
    if !crate::mpirun::is_rerun() {
        return crate::mpirun::mpirun(3).assert_success();
    }
    Job::new().device(DeviceKind::Serial).run(|context| {
        assert_eq!(context.ranks(), 3);
        let alone = Context::new(Communicator::single(), Device::serial())?;
        let on = |context| outcome(&channel(context, [75, 61])?, Method::default(), 1e-6);
        assert!(on(context)? == on(&alone)?);
        Ok(())
    })
}
