//! Creating particles, seeing them on the host, and balancing them.

use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::quiet_if;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error};
use crate::particle_suite::{Probe, Probes, probes};
use crate::samples::{assert_cells, sample, sample_field};

cases!(
    later_particles_leave_the_earlier_ones_and_get_new_ids,
    a_slot_that_is_used_again_starts_as_zeros,
    sampled_particles_are_the_same_on_any_ranks_and_can_be_balanced,
    an_empty_species_runs_and_reduces_to_the_identity,
);
cases!([serial, cpu]: views_show_the_particles_and_edits_move_them);
cases!([gpu]: particles_on_a_gpu_have_no_view);

fn line(context: &Context) -> Result<Layout<1>> {
    Layout::builder([16]).periodic([true]).build(context)
}

fn later_particles_leave_the_earlier_ones_and_get_new_ids(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let (mut particles, mut expected) = (Probes::<f64, 1>::new(&line(context)?)?, Vec::new());
        for (turn, count) in (1..).zip([100, 1000, 10, 10, 10, 0, 1]) {
            particles.create(count, particle_kernel!(|p| p.position[0] = (p.id % 16) as f64))?;
            particles.for_each(
                "set",
                particle_kernel!(|p| p.tag[0] = if p.tag[0] == 0 { turn } else { p.tag[0] }),
            )?;
            expected.extend(std::iter::repeat_n(turn, count as usize));
        }
        let found = particles.to_global()?.into_iter().map(|(id, p)| (id, p.tag[0], p.position[0]));
        assert!(found.eq((0..).zip(expected).map(|(id, turn)| (id, turn, (id % 16) as f64))));
        Ok(())
    };
    [1, 2].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn a_slot_that_is_used_again_starts_as_zeros(context: &Context) -> Result<()> {
    let mut particles = probes(&line(context)?, &[Probe::<f64, 1>::at([3.0], 5.0); 2])?;
    assert_eq!(particles.remove_if(particle_kernel!(|_| true))?, 2);
    particles.create(1, particle_kernel!(|_| {}))?;
    assert_eq!(
        particles.to_global()?,
        [(2, Probe { velocity: Vector::splat(0.0), ..Probe::at([0.0], 0.0) })]
    );
    Ok(())
}

fn sampled_particles_are_the_same_on_any_ranks_and_can_be_balanced(
    backend: &Backend,
) -> Result<()> {
    for is_quiet in [false, true] {
        let load = |context: &Context| {
            let layout = Layout::builder([90, 70]).build(context)?;
            let cloud = Density::new(context.device(), 0.0..70.0, |x: f64| {
                (-((x - 25.0) / 14.0).powi(2)).exp()
            })?;
            let (mut particles, mut field) =
                (Probes::<f64, 2>::new(&layout)?, sample_field::<i64, 2>(&layout, 1)?);
            particles.create(
                6000,
                particle_kernel!(|p| {
                    p.position = Vector([
                        quantile(&cloud, quiet_if(is_quiet, 7, p.id, 0)),
                        quantile(&cloud, quiet_if(is_quiet, 7, p.id, 1)),
                    ]);
                    p.velocity[0] = normal_quantile(quiet_if(is_quiet, 7, p.id, 2));
                }),
            )?;
            assert!(context.ranks() == 1 || particles.imbalance()? > 0.5);
            let balanced = rebalance(&mut [&mut particles, &mut field])?;
            assert!(particles.imbalance()? < 0.1);
            assert_eq!([particles.layout().owned(), field.owned()], [balanced.owned(); 2]);
            assert_cells(&field, &|i| sample(i, 1))?;
            particles.to_global()
        };
        let alone = backend.on_ranks(1, load)?.remove(0);
        [5, 12].into_iter().try_for_each(|ranks| {
            backend.on_ranks(ranks, load).map(|found| assert!(found[0] == alone))
        })?;
    }
    Ok(())
}

fn an_empty_species_runs_and_reduces_to_the_identity(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([3]).build(context)?;
        let (mut particles, mut charge) =
            (Probes::<f64, 1>::new(&layout)?, Field::<f64, 1>::zeros(&layout)?);
        particles.sort()?;
        particles.deposit(|p| p.charge, Spline::Linear, &mut charge)?;
        let extremes =
            particles.reduce("none", (Sum, Max), particle_kernel!(|p| (p.charge, p.charge)))?;
        assert_eq!(
            (extremes, charge.norm_max()?, particles.imbalance()?),
            ((0.0, f64::NEG_INFINITY), 0.0, 0.0)
        );
        rebalance(&mut [&mut particles]).map(drop)
    };
    backend.on_ranks(4, check).map(drop)
}

fn views_show_the_particles_and_edits_move_them(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let list = [1.0, 5.0, 9.0, 15.0]
            .map(|x| Probe::<f32, 1> { tag: [7, x as u32], ..Probe::at([x], x) });
        let mut particles = probes(&line(context)?, &list)?;
        particles.edit(|p| p.position, |axes| axes[0] += 4.0)?;
        let (ids, tags, x) =
            (particles.ids()?, particles.view(|p| p.tag)?, particles.view(|p| p.position)?[0]);
        let mut found =
            Vec::from_iter((0..ids.len()).map(|n| (ids[n], tags[0][n], tags[1][n], x[n])));
        found.sort_by_key(|(id, ..)| *id);
        assert_eq!(
            found,
            [[(0, 7, 1, 5.0), (3, 7, 15, 3.0)], [(1, 7, 5, 9.0), (2, 7, 9, 13.0)]][context.rank()]
        );
        Ok(())
    };
    backend.on_ranks(2, check).map(drop)
}

fn particles_on_a_gpu_have_no_view(context: &Context) -> Result<()> {
    assert_error(
        Probes::<f32, 1>::new(&line(context)?)?.ids(),
        ErrorKind::Unsupported,
        &["to_local()"],
    );
    Ok(())
}
