//! A mistake is the same error on all ranks, names its cause, and loses no particle.

use halofield::particle::*;
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error};
use crate::particle_suite::{Probe, Probes, probes};

cases!([serial]: a_later_reduction_that_fails_on_one_rank_is_an_error_of_the_next_loop);
cases!(
    faults_name_the_particle_and_change_no_field,
    a_fault_names_its_particle_among_many_that_leave,
    a_predicate_with_a_fault_removes_nothing,
    more_than_fit_in_memory_are_refused_with_both_sizes,
    a_reflection_must_know_what_to_turn_round,
);
cases!([serial]:
    bad_arguments_are_refused_before_anything_runs,
    a_kernel_that_fails_midway_leaves_the_species_usable,
    a_position_that_is_not_finite_stops_a_move_before_it_starts,
    ranks_must_agree_on_bounds_and_ids,
    a_gather_needs_the_walls_that_its_spline_can_reach,
);

fn setting(context: &Context) -> Result<(Layout<2>, Probes<f64, 2>)> {
    let layout = Layout::builder([9, 4]).build(context)?;
    let list = Vec::from_iter((0..9).map(|n| Probe::at([f64::from(n) + 0.5, 1.5], 1.0)));
    probes(&layout, &list).map(|particles| (layout, particles))
}

#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: Result<T>, parts: &[&str]) {
    assert_error(outcome, ErrorKind::InvalidInput, parts);
}

fn more_than_fit_in_memory_are_refused_with_both_sizes(backend: &Backend) -> Result<()> {
    #[derive(Particle)]
    struct Heavy {
        position: Vector<f64, 1>,
        payload: Vector<f64, 254>,
    }
    let check = |context: &Context| {
        let mut particles = Particles::<Heavy, 1>::new(&Layout::builder([8]).build(context)?)?;
        // 2048 bytes each, and a sixteenth to grow.
        let sizes = ["4000000000 particles do not fit", "8704.00 GB", "GB are free"];
        let created = particles.create(4_000_000_000, particle_kernel!(|_| {}));
        assert_error(created, ErrorKind::OutOfMemory, &sizes);
        let inserted = particles.insert((0..2_000_000_000).map(|_| unreachable!()));
        assert_error(inserted, ErrorKind::OutOfMemory, &sizes);
        let asked = context.check_memory((3 + context.rank()) * 1_000_000_000_000);
        assert_error(asked, ErrorKind::OutOfMemory, &["7000.00 GB", "GB are free"]);
        context.check_memory(1 << 20)
    };
    backend.on_ranks(2, check).map(drop)
}

fn a_fault_names_its_particle_among_many_that_leave(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([8, 4]).build(context)?;
        // The last particles are those whose slots the leavers would take.
        for lost in [1, 2998, 2999] {
            let mut particles: Probes<f64, 2> = probes(&layout, &[Probe::at([1.5; 2], 1.0); 3000])?;
            let nan = f64::NAN;
            let jump = particles.for_each(
                "jump",
                particle_kernel!(|p| {
                    let step = if p.id % 3 == 0 { 4.0 } else { 0.0 };
                    p.position[0] += if p.id == lost { nan } else { step };
                }),
            );
            assert_error(jump, ErrorKind::KernelFault, &[&format!("particle {lost},")]);
            assert_eq!(particles.total(), 3000);
        }
        Ok(())
    };
    backend.on_ranks(2, check).map(drop)
}

fn faults_name_the_particle_and_change_no_field(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let (layout, mut particles) = setting(context)?;
        let (mut charge, nan) = (Field::<f64, 2>::zeros(&layout)?, f64::NAN);
        let mut deposit = |particles: &mut Probes<f64, 2>, shift: f64, amount: f64| {
            let mut rho = Deposit::new(&mut charge, Spline::Linear, 1.0);
            particles.for_each(
                "drop",
                particle_kernel!(|p| {
                    let is_odd_one = p.id == 7;
                    rho.deposit(
                        p.position + Vector([0.0, if is_odd_one { shift } else { 0.0 }]),
                        if is_odd_one { amount } else { 1.0 },
                    );
                }),
            )
        };
        for (shift, amount, cause) in [
            (-1.6, 1.0, "outside the domain"),
            (2.5, 1.0, "outside the domain"),
            (nan, 1.0, "not finite"),
            (0.0, -1.5, "bound of 1"),
            (0.0, nan, "NaN"),
        ] {
            assert_error(
                deposit(&mut particles, shift, amount),
                ErrorKind::KernelFault,
                &["`drop`", "particle 7,", "`rho`", cause],
            );
        }
        deposit(&mut particles, 0.0, 1.0)?;
        assert_eq!(charge.sum()?, 9.0);

        charge.set_walls(Wall::mirror())?;
        let e = Gather::new(&charge, Spline::Linear);
        let far = particles.for_each(
            "look",
            particle_kernel!(|p| p.charge = e.at(p.position * if p.id == 2 { 9.0 } else { 1.0 })),
        );
        assert_error(far, ErrorKind::KernelFault, &["particle 2,", "[2.5, 1.5]", "`e`", "ghosts"]);
        for bad in [nan, f64::NEG_INFINITY] {
            let lost = particles.for_each(
                "lose",
                particle_kernel!(|p| {
                    p.position = if p.id == 4 {
                        Vector([4.0, bad])
                    } else {
                        Vector([9.0, 3.0]) - p.position
                    };
                }),
            );
            assert_error(lost, ErrorKind::KernelFault, &["`lose`", "particle 4,", "not finite"]);
            assert_eq!(particles.to_global()?.len(), 9);
        }
        particles.sort()?;
        assert_eq!(particles.remove_if(particle_kernel!(|p| !p.position[1].is_finite()))?, 1);
        particles.for_each(
            "spoil",
            particle_kernel!(|p| p.charge = if p.id == 5 { nan } else { 1.0 }),
        )?;
        assert_error(
            particles.deposit(|p| p.charge, Spline::Linear, &mut charge),
            ErrorKind::KernelFault,
            &["particle 5,"],
        );
        assert_eq!(charge.sum()?, 9.0);
        Ok(())
    };
    [1, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn bad_arguments_are_refused_before_anything_runs(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let (layout, mut particles) = setting(context)?;
        let (before, mut charge) = (particles.to_global()?, Field::<f64, 2>::zeros(&layout)?);
        let other = Layout::builder([4, 9]).periodic([true, false]).build(context)?;
        refused(
            particles.gather(&Field::zeros(&other)?, Spline::Linear, |p| p.charge),
            &["mixes layouts", "[0..9, 0..4]", "[0..4, 0..9]"],
        );
        refused(
            particles.gather(&charge, Spline::Cubic, |p| p.charge),
            &["degree 3", "ghost_width(2)"],
        );
        refused(
            particles.gather(&Field::zeros(&layout)?, Spline::Linear, |p| p.position),
            &["two names"],
        );
        let single = Field::<f32, 2>::zeros(&layout)?;
        let e = Gather::new(&single, Spline::Linear);
        refused(
            particles.reduce("mixed", Sum, particle_kernel!(|_| e.at(Vector([1.0; 2])))),
            &["`e` holds f32", "f64"],
        );
        refused(
            parallel_reduce("plain", 1, Sum, kernel!(|_| e.at(Vector([1.0; 2])))),
            &["particle_kernel!"],
        );
        let mut rho = Deposit::new(&mut charge, Spline::Linear, f64::INFINITY);
        refused(
            particles.for_each("boundless", particle_kernel!(|p| rho.deposit(p.position, 1.0))),
            &["bound of `rho` is inf"],
        );
        let mut rho = Deposit::new(&mut charge, Spline::Linear, 1.0);
        refused(
            particles.for_each(
                "looped",
                particle_kernel!(|p| {
                    for _ in 0..p.id {
                        rho.deposit(p.position, 1.0)
                    }
                }),
            ),
            &["in a loop"],
        );
        refused(
            particles.create(3, particle_kernel!(|p| rho.deposit(p.position, 1.0))),
            &["new particles"],
        );
        refused(
            particles.create(context.rank() as u64, particle_kernel!(|_| {})),
            &["creates 0 particles", "creates 1 particles"],
        );
        assert_error(
            particles.create(1 << 50, particle_kernel!(|_| {})),
            ErrorKind::OutOfMemory,
            &["more ranks"],
        );
        refused(
            particles.remove_if(particle_kernel!(|p| {
                p.charge = 0.0;
                true
            })),
            &["changes an attribute"],
        );
        refused(
            particles.insert(
                [0.0, context.rank() as f64].map(|x| Probe::at([1.0, 1.0 / (1.0 - x)], 1.0)),
            ),
            &["particle 1 of", "rank 1", "inf"],
        );
        refused(particles.set_next_id(3), &["below 9"]);
        refused(particles.set_boundary(2, Side::Lower, Boundary::Absorbing), &["axis 2"]);
        refused(
            Probes::<f64, 2>::new(&other)?.set_boundary(0, Side::Lower, Boundary::Absorbing),
            &["periodic"],
        );
        refused(particles.move_to(&other), &["cannot move"]);
        refused(rebalance(&mut [&mut charge]), &["no particles"]);
        refused(
            Probes::<f32, 2>::new(&Layout::builder([9, 4]).origin([0.0, 1e8]).build(context)?),
            &["32 bits", "axis 1", "f64"],
        );
        assert_eq!((particles.to_global()?, particles.next_id()), (before, 9));
        Ok(())
    };
    backend.on_ranks(2, check).map(drop)
}

fn a_kernel_that_fails_midway_leaves_the_species_usable(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let (layout, mut particles) = setting(context)?;
        let (mut charge, table) = (Field::<f64, 2>::zeros(&layout)?, vec![1.0; 8]);
        particles.set_boundaries(Boundary::Absorbing)?;
        let mut rho = Deposit::new(&mut charge, Spline::Linear, 1.0);
        let failed = particles.for_each(
            "past",
            particle_kernel!(|p| {
                rho.deposit(p.position, table[p.id]);
                p.position[0] = 6.0 - p.position[0];
            }),
        );
        assert_error(failed, ErrorKind::KernelFault, &["`past`", "`table` at [8]"]);
        assert_eq!((particles.total(), particles.absorbed(0, Side::Lower)), (7, 2));
        particles.deposit(|p| p.charge, Spline::Nearest, &mut charge)?;
        assert_eq!(
            charge.to_global()?.column(1).to_vec(),
            [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 1.0]
        );
        Ok(())
    };
    [1, 2].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn a_predicate_with_a_fault_removes_nothing(context: &Context) -> Result<()> {
    let (layout, mut particles) = setting(context)?;
    particles.insert([Probe::at([-50.0, 1.0], 1.0)])?;
    let mut field = Field::from_position(&layout, |x| 1.0 + x[0])?;
    field.set_walls(Wall::mirror())?;
    let density = Gather::new(&field, Spline::Linear);
    let thin = particles.remove_if(particle_kernel!(|p| density.at(p.position) < 0.1));
    assert_error(thin, ErrorKind::KernelFault, &["particle 9,"]);
    assert_eq!(
        (particles.total(), particles.remove_if(particle_kernel!(|_| false))?, particles.owned()),
        (10, 0, 10)
    );
    Ok(())
}

fn a_position_that_is_not_finite_stops_a_move_before_it_starts(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([1, 3]).build(context)?;
        let (mut particles, mut charge) =
            (Probes::<f64, 2>::new(&layout)?, Field::<f64, 2>::zeros(&layout)?);
        let whole = Layout::builder([1, 3]).splittable([true, false]).build(context)?;
        let outcomes = [
            particles.create(4, particle_kernel!(|p| p.position[1] = 2.0 / (3 - p.id) as f64)),
            particles.deposit(|p| p.charge, Spline::Quartic, &mut charge),
            repartition(&whole, &mut [&mut particles, &mut charge]),
            particles.insert([Probe::at([0.5; 2], 1.0)]).map(drop),
        ];
        outcomes.into_iter().for_each(|outcome| {
            assert_error(outcome, ErrorKind::KernelFault, &["particle 3,", "not finite"])
        });
        assert_eq!(
            (particles.total(), particles.layout().owned(), charge.owned()),
            (4, layout.owned(), layout.owned())
        );
        particles.remove_if(particle_kernel!(|p| p.id == 3))?;
        particles.move_to(&whole)?;
        Ok(particles.owned())
    };
    assert_eq!(backend.on_ranks(4, check)?, [3, 0, 0, 0]);
    Ok(())
}

fn ranks_must_agree_on_bounds_and_ids(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let (layout, mut particles) = setting(context)?;
        let mut charge = Field::<f64, 2>::zeros(&layout)?;
        let mut rho = Deposit::new(&mut charge, Spline::Linear, [1.0, 3.0][context.rank()]);
        refused(
            particles.for_each("own", particle_kernel!(|p| rho.deposit(p.position, 1.0))),
            &["different bounds"],
        );
        assert_eq!(charge.norm_max()?, 0.0);
        particles.set_next_id(10 + context.rank() as u64)?;
        refused(particles.insert([Probe::at([0.5; 2], 1.0)]), &["the id 10", "the id 11"]);
        Ok(())
    };
    backend.on_ranks(2, check).map(drop)
}

fn a_gather_needs_the_walls_that_its_spline_can_reach(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([9, 4]).ghost_width(2).build(context)?;
        let mut particles = probes(&layout, &[Probe::at([0.25, 3.75], 1.0)])?;
        let mut read = |field: &Field<f64, 2>, spline| {
            let e = Gather::new(field, spline);
            particles.reduce("read", Max, particle_kernel!(|p| e.at(p.position)))
        };
        let ramp = |layout: &Layout<2>| Field::from_position(layout, |x| x[0] + 2.0 * x[1]);
        let (mut cells, nodes) = (ramp(&layout)?, ramp(&layout.with_centring(Centring::NODE))?);
        refused(read(&cells, Spline::Linear), &["`e` has no wall", "lower end of axis 0"]);
        refused(read(&nodes, Spline::Quadratic), &["degree 2", "no wall"]);
        assert_eq!((read(&cells, Spline::Nearest)?, read(&nodes, Spline::Linear)?), (7.5, 7.75));
        cells.set_walls(Wall::extrapolation(1))?;
        assert_eq!(read(&cells, Spline::Linear)?, 7.75);
        Ok(())
    };
    [1, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn a_reflection_must_know_what_to_turn_round(backend: &Backend) -> Result<()> {
    #[derive(Particle)]
    struct Unmarked {
        position: Vector<f64, 1>,
        u: f64,
    }
    #[derive(Particle)]
    struct Marked {
        position: Vector<f64, 1>,
        #[particle(velocity)]
        u: f64,
    }
    #[derive(Particle)]
    #[particle(no_velocity)]
    struct Walker {
        position: Vector<f64, 1>,
    }
    let check = |context: &Context| {
        let layout = Layout::builder([6]).build(context)?;
        let mut unmarked = Particles::<Unmarked, 1>::new(&layout)?;
        let marks = ["`#[particle(velocity)]`", "`#[particle(no_velocity)]`"];
        refused(unmarked.set_boundaries(Boundary::Reflecting), &marks);
        refused(unmarked.set_boundary(0, Side::Upper, Boundary::Reflecting), &marks);
        unmarked.set_boundaries(Boundary::Absorbing)?;

        let mut marked = Particles::<Marked, 1>::new(&layout)?;
        marked.set_boundaries(Boundary::Reflecting)?;
        marked.create(1, particle_kernel!(|p| p.u = 2.25))?;
        for _ in 0..4 {
            marked.for_each("drift", particle_kernel!(|p| p.position[0] += p.u))?;
        }
        let ends = marked.reduce("ends", Max, particle_kernel!(|p| [p.position[0], p.u]))?;
        assert_eq!(ends, [3.0, -2.25]);

        let mut walkers = Particles::<Walker, 1>::new(&layout)?;
        walkers.set_boundaries(Boundary::Reflecting)?;
        walkers.create(1, particle_kernel!(|p| p.position[0] = -0.5))?;
        assert_eq!(walkers.reduce("place", Max, particle_kernel!(|p| p.position[0]))?, 0.5);
        Ok(())
    };
    [1, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn a_later_reduction_that_fails_on_one_rank_is_an_error_of_the_next_loop(
    backend: &Backend,
) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([6]).periodic([true]).build(context)?;
        let mut particles = probes(&layout, &[Probe::<f64, 1>::at([0.5], 1.0)])?;
        let u = Field::from_fn(&layout, |i| i[0])?;
        let later = stencil_reduce_later("inverse", Sum, kernel!(|i| 6 / u[i]));
        assert_eq!(later.is_err(), context.rank() == 0);
        assert_error(
            particles.for_each("idle", particle_kernel!(|_| {})),
            ErrorKind::Communication,
            &["some ranks only"],
        );
        Ok(())
    };
    backend.on_ranks(3, check).map(drop)
}
