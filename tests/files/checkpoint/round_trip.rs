//! What is loaded has the bits that were saved, on any ranks and devices.

use std::fs;
use std::path::Path;

use halofield::io::Checkpoints;
use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::uniform;
use halofield::{Element, Result};
use tempfile::tempdir;

use super::support::*;

#[test]
fn written_on_4_ranks_with_one_empty_and_read_on_3() {
    let folder = tempdir().unwrap();
    on_ranks(4, |context| {
        assert_eq!(layout(context)?.owned().is_empty(), context.rank() == 3);
        save(context, &Checkpoints::open(context, &folder)?, 5)
    });
    for ranks in [3, 1, 2, 7] {
        on_ranks(ranks, |context| restart(context, folder.path()).map(|step| assert_eq!(step, 5)));
    }
}

#[test]
#[cfg(feature = "gpu")]
fn from_a_cpu_to_a_gpu_and_back() -> Result<()> {
    let folder = tempdir()?;
    on_ranks(3, |context| save(context, &Checkpoints::open(context, &folder)?, 5));
    Job::new().device(DeviceKind::Gpu).ranks(2).try_run(|context| {
        let (store, mut world) = (Checkpoints::open(context, &folder)?, World::empty(context)?);
        world.load(&store.newest()?.unwrap())?;
        world.assert_is_at(5)?;
        store.clear()?;
        world.write(&store, 5)?.commit()
    })?;
    assert_eq!(restart(&alone(), folder.path())?, 5);
    Ok(())
}

#[test]
#[cfg(feature = "mpi")]
fn between_threads_and_mpi_processes() -> Result<()> {
    if let Some((folder, _)) = child() {
        halofield::run(|context| {
            assert_eq!((context.ranks(), restart(context, &folder)?), (3, 5));
            save(context, &Checkpoints::open(context, &folder)?, 6)
        });
        return Ok(());
    }
    let folder = tempdir()?;
    on_ranks(4, |context| save(context, &Checkpoints::open(context, &folder)?, 5));
    Ranks::Mpi.run(folder.path(), "any").assert_success();
    assert_eq!(restart(&alone(), folder.path())?, 6);
    Ok(())
}

/// Any bits at all, so floats include NaNs with payloads.
fn noise<T: Element, const D: usize>(layout: &Layout<D>) -> Result<Field<T, D>> {
    Field::from_fn(layout, |i| {
        let seed = i.0.iter().fold(1, |seed, &n| seed * 1021 + n as u64);
        let mut value = T::zeroed();
        fastrand::Rng::with_seed(seed).fill(bytemuck::bytes_of_mut(&mut value));
        value
    })
}

fn bits_of<T: Element, const D: usize>(field: &Field<T, D>) -> Result<Vec<u8>> {
    let mut values = vec![T::zeroed(); field.owned().len()];
    field.copy_to_slice(field.owned(), &mut values)?;
    Ok(bytemuck::cast_slice(&values).to_vec())
}

fn check_field<T: Element, const D: usize>(shape: [usize; D], centring: Centring<D>) {
    let layout = |context: &Context, splittable, ghosts| {
        let cells = Layout::builder(shape).splittable(splittable).ghost_width(ghosts);
        Ok::<_, halofield::Error>(cells.build(context)?.with_centring(centring))
    };
    let (any_axis, last_axis) = ([true; D], std::array::from_fn(|axis| axis == D - 1));
    let folder = tempdir().unwrap();
    let files = [(1, any_axis), (6, any_axis), (3, last_axis)].map(|(ranks, splittable)| {
        on_ranks(ranks, |context| {
            let mut new = Checkpoints::open(context, &folder)?.create(0)?;
            new.field("u", &noise::<T, D>(&layout(context, splittable, 1)?)?)?;
            new.commit()
        });
        fs::read(folder.path().join(name_of(0))).unwrap()
    });
    assert!(files.iter().all(|file| *file == files[0]), "the file depends on the cuts");
    for (ranks, splittable) in [(4, any_axis), (2, last_axis)] {
        on_ranks(ranks, |context| {
            let mut u = Field::<T, D>::zeros(&layout(context, splittable, 2)?)?;
            Checkpoints::open(context, &folder)?.newest()?.unwrap().read_field("u", &mut u)?;
            assert!(bits_of(&u)? == bits_of(&noise::<T, D>(u.layout())?)?);
            Ok(())
        });
    }
}

#[test]
fn fields_of_any_element_dimension_and_centring_give_one_file_on_any_cuts() {
    check_field::<u32, 1>([5], Centring::NODE);
    check_field::<Complex<f64>, 3>([8, 12, 16], Centring::face(1));
    check_field::<[Vector<f32, 3>; 3], 5>([2, 3, 1, 4, 3], Centring::edge(0));
}

#[test]
fn a_field_of_several_slabs() {
    check_field::<Complex<f64>, 3>([70, 90, 101], Centring::CELL);
    // Some ranks share slabs in long runs, and the last slab has an odd number of values.
    check_field::<u32, 2>([21, 110_001], Centring::CELL);
}

#[test]
fn loading_makes_the_ghosts_stale() {
    let folder = tempdir().unwrap();
    on_ranks(2, |context| {
        let (store, mut world) = (Checkpoints::open(context, &folder)?, World::at(context, 1)?);
        save(context, &store, 50)?;
        world.phi.fill_halo()?;
        world.load(&store.newest()?.unwrap())?;
        let phi = &world.phi;
        let outcome = parallel_reduce("up", phi.owned(), Max, kernel!(|i| phi[i.up(1)]));
        assert_eq!(outcome.unwrap_err().kind(), halofield::ErrorKind::StaleGhosts);
        world.assert_is_at(50)
    });
}

#[derive(Particle, Debug, PartialEq)]
struct Electron {
    position: Vector<f64, 2>,
    velocity: Vector<f64, 2>,
}

/// The electrons with their ids, and their charge.
type Plasma = (Vec<(u64, Electron)>, Vec<f64>);

/// Goes on from the newest checkpoint to the step `end`.
fn plasma(context: &Context, folder: &Path, end: u64) -> Result<Plasma> {
    let layout = Layout::builder([12, 8]).periodic([true, false]).build(context)?;
    let (mut rho, mut electrons) = (Field::<f64, 2>::zeros(&layout)?, Particles::new(&layout)?);
    electrons.set_boundaries(Boundary::Absorbing)?;
    let store = Checkpoints::open(context, folder)?;
    let found = store.newest()?;
    if let Some(found) = &found {
        found.read_field("rho", &mut rho)?;
        found.read_particles("electrons", &mut electrons)?;
    }
    for step in found.map_or(0, |found| found.step())..end {
        let pair = |n, which: u64| Vector([0, 1].map(|axis| uniform(step, n, 2 * which + axis)));
        let born = |n| Electron { position: 8.0 * pair(n, 0), velocity: pair(n, 1) };
        electrons.insert((0..100).filter(|_| context.rank() == 0).map(born))?;
        let mut charge = Deposit::new(&mut rho, Spline::Linear, 1.0);
        electrons.for_each(
            "drift",
            particle_kernel!(|p| {
                p.position += p.velocity;
                charge.deposit(p.position, 1.0);
            }),
        )?;
    }
    let mut new = store.create(end)?;
    new.field("rho", &rho)?;
    new.particles::<Electron, 2>("electrons", &electrons)?;
    new.commit()?;
    assert_eq!(electrons.total() + electrons.absorbed(1, Side::Upper), 100 * end);
    Ok((electrons.to_global()?, rho.to_global()?.into_iter().collect()))
}

#[test]
fn a_run_that_restarts_on_other_ranks_has_the_bits_of_one_that_never_stops() -> Result<()> {
    let (unbroken, folder) = (plasma(&alone(), tempdir()?.path(), 6)?, tempdir()?);
    on_ranks(4, |context| plasma(context, folder.path(), 0).map(drop));
    on_ranks(2, |context| plasma(context, folder.path(), 2).map(drop));
    on_ranks(5, |context| plasma(context, folder.path(), 4).map(drop));
    on_ranks(3, |context| plasma(context, folder.path(), 6).map(|end| assert!(end == unbroken)));
    Ok(())
}

#[test]
fn attributes_are_matched_by_name() -> Result<()> {
    #[derive(Particle)]
    struct Shuffled {
        tag: u64,
        hits: u32,
        velocity: Vector<f32, 3>,
        position: Vector<f64, 2>,
        charge: i32,
    }
    let (context, folder) = (alone(), tempdir()?);
    let store = Checkpoints::open(&context, &folder)?;
    save(&context, &store, 0)?;
    let mut shuffled = Particles::<Shuffled, 2>::new(&layout(&context)?)?;
    store.newest()?.unwrap().read_particles("ions", &mut shuffled)?;
    let ions = shuffled.to_global()?.into_iter().map(|(_, particle)| {
        let Shuffled { tag, hits, velocity, position, charge } = particle;
        Ion { position, velocity, charge, hits, tag }
    });
    assert_eq!(Vec::from_iter(ions), Vec::from_iter((2..8).map(ion)));
    Ok(())
}

#[test]
fn particles_beyond_an_open_face_are_kept_unless_the_face_now_absorbs() {
    let folder = tempdir().unwrap();
    on_ranks(3, |context| {
        let (store, layout) = (Checkpoints::open(context, &folder)?, layout(context)?);
        let (mut open, mut loaded) = (Particles::new(&layout)?, Particles::<Ion, 2>::new(&layout)?);
        open.insert((0..11).filter(|_| context.rank() == 1).map(ion))?;
        let mut new = store.create(0)?;
        new.particles("ions", &open)?;
        new.commit()?;
        let found = store.newest()?.unwrap();
        found.read_particles("ions", &mut loaded)?;
        assert_eq!((loaded.to_global()?, loaded.owned()), (open.to_global()?, open.owned()));
        loaded.set_boundary(0, Side::Upper, Boundary::Absorbing)?;
        found.read_particles("ions", &mut loaded)?;
        assert_eq!((loaded.total(), loaded.absorbed(0, Side::Upper)), (8, 3));
        Ok(())
    });
}

#[test]
fn uneven_cuts_share_each_slab_among_other_ranks() {
    let folder = tempdir().unwrap();
    on_ranks(7, |context| {
        let even = Layout::builder([150, 130, 140]).build(context)?;
        let weight = Field::from_position(&even, |x| (-x.norm_sqr() / 9000.0).exp())?;
        let store = Checkpoints::open(context, &folder)?;
        let mut new = store.create(0)?;
        new.field("u", &noise::<Complex<f64>, 3>(&even.balanced(&weight)?)?)?;
        new.commit()?;
        let mut u = Field::<Complex<f64>, 3>::zeros(&even)?;
        store.newest()?.unwrap().read_field("u", &mut u)?;
        assert!(bits_of(&u)? == bits_of(&noise::<Complex<f64>, 3>(&even)?)?);
        Ok(())
    });
}
