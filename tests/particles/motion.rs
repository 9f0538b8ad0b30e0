//! No particle is lost, whatever moves it.

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use crate::harness::{Backend, RANK_COUNTS};
use crate::particle_suite::{Probe, Probes, probes, random_history, streaming_crowd};

cases!(
    particles_survive_any_history_on_random_layouts,
    a_particle_at_the_centre_of_eight_ranks_stays_one,
    a_periodic_axis_takes_any_coordinate_inside,
    all_particles_may_move_to_the_farthest_rank,
    a_particle_exactly_on_a_face_is_turned_or_absorbed,
    more_particles_than_one_round_takes_all_arrive,
    crowds_trade_places_with_one_reduction_a_step,
);

fn particles_survive_any_history_on_random_layouts(backend: &Backend) -> Result<()> {
    // Every message to or from a GPU waits for it.
    let (seeds, steps) = if backend.kind() == DeviceKind::Gpu { (1, 8) } else { (4, 14) };
    for (ranks, seed) in
        RANK_COUNTS.into_iter().flat_map(|ranks| (0..seeds).map(move |seed| (ranks, seed)))
    {
        backend.on_ranks(ranks, |context| {
            random_history::<1>(context, seed, steps)?;
            random_history::<2>(context, seed, steps)?;
            random_history::<3>(context, seed, steps)
        })?;
    }
    Ok(())
}

fn a_particle_at_the_centre_of_eight_ranks_stays_one(backend: &Backend) -> Result<()> {
    let counts = backend.on_ranks(8, |context| {
        let layout =
            Layout::builder([6, 6, 24]).size([0.7; 3]).periodic([true; 3]).build(context)?;
        let mut particles = probes(&layout, &[Probe::<f64, 3>::at([0.35; 3], 1.0)])?;
        particles.for_each("stay", particle_kernel!(|p| p.position *= 1.0))?;
        assert_eq!(particles.total(), 1);
        Ok(particles.owned())
    })?;
    assert_eq!(counts.iter().sum::<usize>(), 1);
    Ok(())
}

fn wraps<T: Real>(context: &Context) -> Result<()> {
    let layout = Layout::builder([10]).size([1.0]).periodic([true]).build(context)?;
    let cases =
        [(-1e-17, 0.0), (1.0, 0.0), (7.6, 0.6), (-0.25, 0.75), (-1e4 - 0.5, 0.5), (3e30, 0.0)];
    let particles =
        probes(&layout, &cases.map(|(x, _)| Probe::<T, 1>::at([x], 1.0)))?.to_global()?;
    assert_eq!(particles.len(), cases.len());
    for ((_, p), (given, expected)) in particles.into_iter().zip(cases) {
        let x = f64::of(p.position[0]);
        assert!(
            (0.0..1.0).contains(&x) && (x - expected).abs() < 8.0 * f64::of(T::epsilon()),
            "{given} became {x}"
        );
    }
    Ok(())
}

fn a_periodic_axis_takes_any_coordinate_inside(backend: &Backend) -> Result<()> {
    [1, 3].into_iter().try_for_each(|ranks| {
        backend
            .on_ranks(ranks, |context| wraps::<f64>(context).and(wraps::<f32>(context)))
            .map(drop)
    })
}

fn all_particles_may_move_to_the_farthest_rank(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([64]).build(context)?;
        let (mut particles, mut charge) =
            (Probes::<f64, 1>::new(&layout)?, Field::<f64, 1>::zeros(&layout)?);
        particles
            .insert([Probe::at([8.0 * context.rank() as f64 + 1.0], context.rank() as f64)])?;
        assert_eq!(particles.owned(), 1);
        let mut rho = Deposit::new(&mut charge, Spline::Linear, 7.0);
        particles.for_each(
            "leap",
            particle_kernel!(|p| {
                p.position[0] = if p.position[0] < 32.0 { 63.25 } else { 0.75 };
                rho.deposit(p.position, p.charge);
            }),
        )?;
        assert_eq!(
            (particles.total(), particles.owned()),
            (8, if [0, 7].contains(&context.rank()) { 4 } else { 0 })
        );
        let charge = charge.to_global()?;
        assert_eq!(
            ([charge[0], charge[1], charge[62], charge[63]], charge.sum()),
            ([16.5, 5.5, 1.5, 4.5], 28.0)
        );
        Ok(())
    };
    backend.on_ranks(8, check).map(drop)
}

fn a_particle_exactly_on_a_face_is_turned_or_absorbed(context: &Context) -> Result<()> {
    let layout = Layout::builder([7]).origin([0.1]).size([2.3]).build(context)?;
    let high = 0.1 + layout.mesh().size()[0];
    for (lower, upper) in [
        (Boundary::Reflecting, Boundary::Reflecting),
        (Boundary::Open, Boundary::Reflecting),
        (Boundary::Absorbing, Boundary::Absorbing),
    ] {
        let mut particles = probes(&layout, &[0.1, high].map(|x| Probe::<f64, 1>::at([x], 1.0)))?;
        particles.set_boundary(0, Side::Lower, lower)?;
        particles.set_boundary(0, Side::Upper, upper)?;
        let found = particles.to_global()?;
        assert_eq!(found[0].1, Probe::at([0.1], 1.0));
        match found.get(1) {
            Some((_, p)) => assert!(
                (high - 1e-14..high).contains(&p.position[0])
                    && p.velocity == Vector([-1.0, 2.0, 3.0]),
                "{p:?}"
            ),
            None => {
                assert_eq!((upper, particles.absorbed(0, Side::Upper)), (Boundary::Absorbing, 1))
            }
        }
    }
    Ok(())
}

fn more_particles_than_one_round_takes_all_arrive(backend: &Backend) -> Result<()> {
    #[derive(Particle)]
    struct Grain {
        position: Vector<f32, 1>,
        twin: u32,
    }
    let check = |context: &Context| {
        let (mut grains, count) =
            (Particles::<Grain, 1>::new(&Layout::builder([4]).build(context)?)?, 180_000);
        grains.set_boundaries(Boundary::Absorbing)?;
        grains.create(count, particle_kernel!(|p| p.twin = p.id as u32))?;
        grains.for_each("blow", particle_kernel!(|p| p.position[0] = (p.id % 6) as f32))?;
        assert_eq!(
            (grains.total(), grains.owned(), grains.absorbed(0, Side::Upper)),
            (120_000, 60_000, 60_000)
        );
        let found = grains.to_global()?.into_iter().map(|(id, p)| (id, p.twin, p.position[0]));
        assert!(found.eq((0..count).filter(|id| id % 6 < 4).map(|id| (
            id,
            id as u32,
            (id % 6) as f32
        ))));
        Ok(())
    };
    backend.on_ranks(2, check).map(drop)
}

fn crowds_trade_places_with_one_reduction_a_step(backend: &Backend) -> Result<()> {
    [2, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, streaming_crowd).map(drop))
}
