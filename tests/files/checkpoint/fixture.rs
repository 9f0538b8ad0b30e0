//! A file of version 1, which must load for ever. Never write it again.

use std::fs;

use halofield::Result;
use halofield::io::{Checkpoint, Checkpoints};
use halofield::ndarray::array;
use halofield::prelude::*;

use super::support::*;

const PATH: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/checkpoint/version-1.checkpoint");
const STEP: u64 = 120;

pub(crate) fn bytes() -> Vec<u8> {
    fs::read(PATH).unwrap()
}

fn check(context: &Context) -> Result<()> {
    let (found, mut world) = (Checkpoint::open(context, PATH)?, World::empty(context)?);
    assert_eq!(found.step(), STEP);
    assert_eq!(Vec::from_iter(found.names()), ["deck", "φ", "ions", "flux"]);
    assert_eq!(found.state("deck")?, b"dt = 0.1\n");
    world.load(&found)?;
    let World { phi, flux, ions } = world;
    assert_eq!(phi.to_global()?, array![[120.0, 120.25], [121.0, 121.25], [122.0, 122.25]]);
    let flux = flux.to_global()?;
    assert_eq!(flux.dim(), (4, 2));
    assert!(flux.indexed_iter().all(|((x, y), f)| *f == Vector([x as f32, y as f32, -1.5])));
    assert_eq!((ions.total(), ions.next_id()), (6, (1 << 40) + 11));
    assert_eq!([Side::Lower, Side::Upper].map(|side| ions.absorbed(0, side)), [2, 3]);
    let ions = ions.to_global()?;
    let (position, velocity) = (Vector([-0.75, 2.375]), Vector([3.0, -0.5, 0.1]));
    let second = Ion { position, velocity, charge: -3, hits: 21, tag: u64::MAX - 3 };
    assert_eq!(ions[1], ((1 << 40) + 3, second));
    assert_eq!(ions, Vec::from_iter((2..8).map(|n| (FIRST_ID + n, ion(n)))));
    Ok(())
}

#[test]
fn version_1_loads() {
    [1, 4].into_iter().for_each(|ranks| on_ranks(ranks, check));
}

/// This one goes when a later version is written.
#[test]
fn version_1_is_still_what_is_written() -> Result<()> {
    let (context, folder) = (alone(), tempfile::tempdir()?);
    let mut world = World::empty(&context)?;
    world.load(&Checkpoint::open(&context, PATH)?)?;
    world.write(&Checkpoints::open(&context, &folder)?, STEP)?.commit()?;
    assert_eq!(fs::read(folder.path().join(name_of(STEP)))?, bytes());
    Ok(())
}
