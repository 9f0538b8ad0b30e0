//! Mistakes in saving and loading, which all ranks are told alike.

use halofield::io::{Checkpoint, Checkpoints, PendingCheckpoint};
use halofield::particle::*;
use halofield::prelude::*;
use halofield::{ErrorKind, Result};
use tempfile::tempdir;

use super::support::*;

fn with_a_checkpoint(check: fn(&Context, &Checkpoint) -> Result<()>) {
    let folder = tempdir().unwrap();
    on_ranks(2, |context| {
        let store = Checkpoints::open(context, &folder)?;
        save(context, &store, 1)?;
        check(context, &store.newest()?.unwrap())
    });
}

#[test]
fn a_field_must_be_what_was_saved() {
    with_a_checkpoint(|context, found| {
        let same = Layout::builder([3, 2]).origin([-1.0, 2.0]).spacing([0.5, 0.25]);
        let nodes = layout(context)?.with_centring(Centring::NODE);
        for (layout, words) in [
            (Layout::builder([2, 3]).build(context)?, "shape [3, 2], but the layout has [2, 3]"),
            (same.clone().origin([0.0; 2]).build(context)?, "origin [-1.0, 2.0], but"),
            (same.clone().spacing([0.5; 2]).build(context)?, "spacing [0.5, 0.25], but"),
            (same.build(context)?, "periodic axes [false, true], but"),
            (nodes.clone(), "nodal on [false, false], but the layout has [true, true]"),
        ] {
            assert_refused(found.read_field("φ", &mut Field::<f64, 2>::zeros(&layout)?), words);
        }
        let mut line = Field::<f64, 1>::zeros(&Layout::builder([6]).build(context)?)?;
        assert_refused(found.read_field("φ", &mut line), "shape [3, 2], but the layout has [6]");
        let mut single = Field::<f32, 2>::zeros(&nodes)?;
        assert_refused(found.read_field("φ", &mut single), "saved as f64, but the field holds f32");
        assert_refused(found.read_field("flux", &mut single), "saved as [f32; 3], but");
        Ok(())
    });
}

#[test]
fn a_name_must_be_there_and_of_its_kind() {
    with_a_checkpoint(|context, found| {
        let mut world = World::at(context, 9)?;
        assert_refused(found.state("dock"), r#"only ["deck", "φ", "ions", "flux"]"#);
        assert_refused(found.state("φ"), "it is a field, not state");
        assert_refused(found.read_field("ions", &mut world.phi), "particles, not a field");
        assert_refused(found.read_particles("deck", &mut world.ions), "it is state, not a species");
        let name = ["φ", "other"][context.rank()];
        assert_refused(found.read_field(name, &mut world.phi), "the same arguments");
        assert_refused(found.read_field("φ", &mut World::empty(&alone())?.phi), "communicator");
        world.assert_is_at(9)
    });
}

#[derive(Particle)]
struct Bare<T: Real> {
    position: Vector<T, 2>,
}

#[derive(Particle)]
struct Heavy {
    position: Vector<f64, 2>,
    mass: f64,
}

#[test]
fn particles_must_be_what_was_saved() {
    with_a_checkpoint(|context, found| {
        let (layout, other) = (layout(context)?, Layout::builder([3, 2]).build(context)?);
        assert_refused(
            found.read_particles("ions", &mut Particles::<Bare<f32>, 2>::new(&layout)?),
            "\"position\" was saved as [f64; 2], but the struct has [f32; 2]",
        );
        assert_refused(
            found.read_particles("ions", &mut Particles::<Bare<f64>, 2>::new(&layout)?),
            "\"velocity\" was saved, but the struct lacks it",
        );
        assert_refused(
            found.read_particles("ions", &mut Particles::<Heavy, 2>::new(&layout)?),
            "the struct has an attribute \"mass\"",
        );
        let mut elsewhere = Particles::<Ion, 2>::new(&other)?;
        assert_refused(found.read_particles("ions", &mut elsewhere), "origin");
        Ok(())
    });
}

#[test]
fn what_could_not_be_loaded_is_not_saved_and_spoils_the_commit() {
    type Mistake = fn(&Context, &mut PendingCheckpoint) -> Result<()>;
    let mistakes: [(Mistake, &str); 6] = [
        (|_, new| new.state("φ", "again"), "has that name already"),
        (|_, new| new.state("", "x"), "length in bytes is 0, and must be from 1 to 255"),
        (|_, new| new.state(&"é".repeat(128), "x"), "length in bytes is 256"),
        (|context, new| new.state(&context.rank().to_string(), "x"), "the same arguments"),
        (|_, new| new.field("own", &World::empty(&alone())?.phi), "another communicator"),
        (
            |context, new| {
                let mut ions = World::at(context, 0)?.ions;
                let lose = |x| if x == 0.25 { f64::NAN } else { x };
                let lost = ions.edit(|p| p.position, |axes| axes[0].mapv_inplace(lose));
                assert_eq!(lost.unwrap_err().kind(), ErrorKind::KernelFault);
                new.particles("lost", &ions)
            },
            "particle 1099511627783 is at [NaN, 2.375]",
        ),
    ];
    let folder = tempdir().unwrap();
    on_ranks(2, |context| {
        let (store, world) = (Checkpoints::open(context, &folder)?, World::at(context, 0)?);
        assert_refused(store.create(context.rank() as u64), "the same arguments");
        for (mistake, words) in mistakes {
            let mut new = world.write(&store, 0)?;
            assert_refused(mistake(context, &mut new), words);
            assert_refused(new.commit(), "an incomplete checkpoint cannot be committed");
        }
        Ok(())
    });
    assert_eq!(files_in(folder.path()), [""; 0]);
}

#[test]
fn the_table_is_full_before_it_is_too_large_to_read() -> Result<()> {
    let (context, folder) = (alone(), tempdir()?);
    let store = Checkpoints::open(&context, &folder)?;
    for (width, most, words) in [(1, 16384, "items is 16385"), (255, 15420, "0 to 4194304")] {
        let filled = || {
            let mut new = store.create(0)?;
            (0..most).try_for_each(|n| new.state(&format!("{n:width$}"), [])).map(|()| new)
        };
        assert_refused(filled()?.state(&"x".repeat(width), []), words);
        filled()?.commit()?;
        assert_eq!(store.newest()?.unwrap().names().count(), most);
    }
    Ok(())
}

#[test]
fn a_file_is_no_folder() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    on_ranks(2, |context| {
        assert_refused(Checkpoints::open(context, &file), "cannot make the folder");
        Ok(())
    });
    Ok(())
}
