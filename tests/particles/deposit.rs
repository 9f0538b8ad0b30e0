//! A deposit is accurate, cannot overflow, and has the same bits however it is shared out.

use fastrand::Rng;
use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use crate::harness::{Backend, RANK_COUNTS};
use crate::particle_suite::{Probe, Probes, plasma_bits, probes, random_position};
use crate::splines::{assert_field, plain_deposit};

cases!(
    charges_over_six_decades_give_the_same_bits_in_any_order_on_any_ranks,
    a_plasma_has_the_same_bits_on_any_ranks_with_or_without_rebalancing,
    all_particles_in_one_cell_do_not_overflow_it,
    a_deposit_at_any_distance_meets_the_faces_as_a_particle_would,
    species_add_up_in_one_field,
    a_crowd_elsewhere_costs_no_digits,
);
cases!([cpu]: threads_do_not_change_the_bits);
cases!([gpu_small_bindings, gpu_small_buffers]: bindings_do_not_change_the_bits);

fn six_decades(context: &Context, shuffle: u64) -> Result<Vec<u64>> {
    let layout = Layout::builder([40, 21, 10])
        .size([1.0, 0.7, 0.3])
        .periodic([false, true, true])
        .build(context)?;
    let rng = &mut Rng::with_seed(1);
    let charge =
        |rng: &mut Rng| 10f64.powf(6.0 * rng.f64() - 3.0) * if rng.bool() { 1.0 } else { -1.0 };
    let mut list = Vec::from_iter(
        (0..9000).map(|_| Probe::<f64, 3>::at(random_position(layout.mesh(), rng), charge(rng))),
    );
    Rng::with_seed(shuffle).shuffle(&mut list);
    let (mut particles, mut field) = (probes(&layout, &list)?, Field::<f64, 3>::zeros(&layout)?);
    particles.deposit(|p| p.charge, Spline::Linear, &mut field)?;
    if shuffle == 0 {
        assert_field(
            &field,
            1e-13,
            plain_deposit(&layout, Spline::Linear, list.iter().map(|p| (p.position.0, p.charge))),
        )?;
    }
    Ok(field.to_global()?.into_iter().map(f64::to_bits).collect())
}

fn charges_over_six_decades_give_the_same_bits_in_any_order_on_any_ranks(
    backend: &Backend,
) -> Result<()> {
    let alone = backend.on_ranks(1, |context| six_decades(context, 0))?.remove(0);
    for ranks in RANK_COUNTS {
        assert!(
            backend.on_ranks(ranks, |context| six_decades(context, ranks as u64))?[0] == alone,
            "{ranks} ranks differ"
        );
    }
    Ok(())
}

fn a_plasma_has_the_same_bits_on_any_ranks_with_or_without_rebalancing(
    backend: &Backend,
) -> Result<()> {
    for (spline, rank_counts) in [(Spline::Linear, &[2, 3, 7, 12][..]), (Spline::Quadratic, &[6])] {
        let alone = backend.on_ranks(1, |context| plasma_bits(context, spline, false))?.remove(0);
        assert!((1000..5000).contains(&alone[15]), "some particles are absorbed, and most are not");
        for &ranks in rank_counts {
            let found =
                backend.on_ranks(ranks, |context| plasma_bits(context, spline, ranks % 3 == 0))?;
            assert!(
                found.iter().all(|bits| *bits == alone),
                "{ranks} ranks differ with {spline:?}"
            );
        }
    }
    Ok(())
}

fn threads_do_not_change_the_bits(_: &Backend) -> Result<()> {
    let bits = |threads| {
        let context = Context::new(Communicator::single(), Device::cpu(threads)?)?;
        Ok::<_, halofield::Error>((
            six_decades(&context, threads as u64)?,
            plasma_bits(&context, Spline::Quadratic, false)?,
        ))
    };
    let one = bits(1)?;
    [2, 5, 16].into_iter().try_for_each(|threads| {
        bits(threads).map(|bits| assert!(bits == one, "{threads} threads differ"))
    })
}

#[cfg(feature = "gpu")]
fn bindings_do_not_change_the_bits(backend: &Backend) -> Result<()> {
    let bits = |context: &Context| {
        Ok((six_decades(context, 0)?, plasma_bits(context, Spline::Linear, true)?))
    };
    let expected = Backend::Gpu.on_ranks(1, bits)?.remove(0);
    for ranks in [1, 3] {
        assert!(backend.on_ranks(ranks, bits)?[0] == expected, "{ranks} ranks differ");
    }
    Ok(())
}

fn all_particles_in_one_cell_do_not_overflow_it(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([5, 4]).build(context)?;
        let (mut particles, count) = (Probes::<f64, 2>::new(&layout)?, 1 << 17);
        particles.create(count, particle_kernel!(|p| p.position = Vector([3.5, 1.5])))?;
        for amount in [1f64.next_down(), -1.0, 1e300, -1e-290] {
            let mut charge = Field::<f64, 2>::zeros(&layout)?;
            let mut rho = Deposit::new(&mut charge, Spline::Linear, amount.abs());
            particles.for_each(
                "thrice",
                particle_kernel!(|p| {
                    for _ in 0..3 {
                        rho.deposit(p.position, amount);
                    }
                }),
            )?;
            assert_field(&charge, 1e-13, |i| {
                if i.0 == [3, 1] { 3.0 * count as f64 * amount } else { 0.0 }
            })?;
        }
        Ok(())
    };
    [1, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn a_deposit_at_any_distance_meets_the_faces_as_a_particle_would(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([24, 20, 3]).periodic([true, false, false]).build(context)?;
        let rng = &mut Rng::with_seed(3);
        let list = Vec::from_iter((0..600).map(|n| Probe::<f64, 3> {
            velocity: Vector(
                [1.0, 1.0, 0.01].map(|scale| scale * (rng.f64() - 0.5) * [3.0, 40.0, 1e3][n % 3]),
            ),
            ..Probe::at(random_position(layout.mesh(), rng), 1.0)
        }));
        let (mut particles, mut charge) =
            (probes(&layout, &list)?, Field::<f64, 3>::zeros(&layout)?);
        particles.set_boundaries(Boundary::Reflecting)?;
        particles.set_boundary(2, Side::Upper, Boundary::Absorbing)?;
        let mut rho = Deposit::new(&mut charge, Spline::Linear, 1.0);
        particles.for_each(
            "ahead",
            particle_kernel!(|p| rho.deposit(p.position + p.velocity, p.charge)),
        )?;
        particles.for_each("fly", particle_kernel!(|p| p.position += p.velocity))?;
        let moved = particles.to_global()?;
        assert!(moved.len() < list.len());
        assert_field(
            &charge,
            1e-11,
            plain_deposit(&layout, Spline::Linear, moved.iter().map(|(_, p)| (p.position.0, 1.0))),
        )
    };
    [1, 12].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn species_add_up_in_one_field(backend: &Backend) -> Result<()> {
    #[derive(Particle)]
    struct Ion {
        position: Vector<f64, 1>,
    }
    let check = |context: &Context| {
        let layout = Layout::builder([12]).periodic([true]).build(context)?;
        let mut electrons =
            probes(&layout, &[Probe::<f64, 1>::at([0.25], -1.0), Probe::at([1.5], -1.0)])?;
        let (mut ions, mut charge) =
            (Particles::<Ion, 1>::new(&layout)?, Field::<f64, 1>::zeros(&layout)?);
        ions.set_next_id(1 << 48)?;
        ions.create(4, particle_kernel!(|p| p.position[0] = (p.id % 8) as f64 + 0.5))?;
        rebalance(&mut [&mut electrons, &mut charge, &mut ions])?;
        assert_eq!(electrons.owned() + ions.owned(), 2);
        electrons.deposit(|p| p.charge, Spline::Linear, &mut charge)?;
        let mut rho = Deposit::new(&mut charge, Spline::Nearest, 2.0);
        ions.for_each("ions", particle_kernel!(|p| rho.deposit(p.position, 2.0)))?;
        assert_eq!(
            charge.to_global()?.to_vec(),
            [1.25, 1.0, 2.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -0.25]
        );
        assert_eq!(ions.to_global()?[3].0, (1 << 48) + 3);
        Ok(())
    };
    backend.on_ranks(3, check).map(drop)
}

fn a_crowd_elsewhere_costs_no_digits(context: &Context) -> Result<()> {
    let layout = Layout::builder([8]).periodic([true]).build(context)?;
    let beside = |crowd: u64| {
        let (mut particles, mut charge) =
            (Probes::<f64, 1>::new(&layout)?, Field::<f64, 1>::zeros(&layout)?);
        particles.create(
            1 + crowd,
            particle_kernel!(|p| p.position[0] = if p.id == 0 { 0.6 } else { 5.0 }),
        )?;
        let mut rho = Deposit::new(&mut charge, Spline::Linear, 1.0);
        particles.for_each("deposit", particle_kernel!(|p| rho.deposit(p.position, 1.0)))?;
        charge.to_global().map(|all| all[0])
    };
    assert_eq!(beside(1 << 17)?, beside(0)?);
    assert!((beside(0)? - 0.9).abs() < 5e-15);
    Ok(())
}
