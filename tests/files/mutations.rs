//! Seeded damage to sound files: a reader gives values or an error, soon and in little memory.
//!
//! `HALOFIELD_MUTATIONS` sets how many damaged copies of each file are tried.

use std::fs;
use std::path::Path;
use std::sync::mpsc::channel;
use std::time::Duration;

use fastrand::Rng;
use halofield::io::openpmd::File;
use halofield::io::{NpyFile, vtk};
use halofield::prelude::*;
use halofield::{Context, Result};
use tempfile::tempdir;

use crate::foreign::made_by_h5py;
use crate::npy_bytes;
use crate::scene::Scene;
use crate::support::{job, on_all_ranks, python};

/// Just above the largest chunk that may be unpacked. No other test of this binary comes near it.
const HUGE_BYTES: usize = 65 << 20;
/// For one file. Only a hang takes this long.
const TIMEOUT: Duration = Duration::from_secs(60);

fn mutated(sound: &[u8], seed: u64) -> Vec<u8> {
    let (mut bytes, mut random) = (sound.to_vec(), Rng::with_seed(seed));
    for _ in 0..random.usize(1..=4) {
        // Structure is small numbers among zeros, and is hit more often than the arrays.
        let mut place = || {
            let tries = [(); 6].map(|()| random.usize(..bytes.len() - 8));
            let zeros = |at: usize| bytes[at..at + 8].iter().filter(|&&byte| byte == 0).count();
            tries.into_iter().find(|&at| (4..8).contains(&zeros(at))).unwrap_or(tries[0])
        };
        let (at, other) = (place(), place());
        match random.u8(..6) {
            0 => bytes[at] ^= 1 << random.u8(..8),
            1 => bytes[at] = random.u8(..),
            2 => bytes[at] = random.choice(*b"0189-,()[]<>\"").unwrap(),
            3 => bytes[at..at + 4].fill(random.choice([0, 0x7f, 0xff]).unwrap()),
            4 => bytes.copy_within(other & !7..(other & !7) + 8, at & !7),
            // An address that leads back a little, as in a loop.
            _ => bytes[at & !7..][..8]
                .copy_from_slice(&(at.saturating_sub(other % 256) as u64 & !7).to_le_bytes()),
        }
    }
    if random.u8(..20) == 0 {
        bytes.truncate(random.usize(..bytes.len()));
    }
    bytes
}

/// Damages the file at `path` again and again.
fn check(path: &Path, read: fn(&Context, &Path) -> Result<()>) {
    let count = std::env::var("HALOFIELD_MUTATIONS").map_or(150, |count| count.parse().unwrap());
    let (sound, own_path, (sender, outcomes)) =
        (fs::read(path).unwrap(), path.to_owned(), channel());
    std::thread::spawn(move || {
        let context = Context::new(Communicator::single(), Device::serial()).unwrap();
        read(&context, &own_path).unwrap();
        for seed in 0..count {
            fs::write(&own_path, mutated(&sound, seed)).unwrap();
            sender.send(read(&context, &own_path)).unwrap();
        }
    });
    let mut refused = 0;
    for seed in 0..count {
        let case = format!("{} with seed {seed}", path.display());
        let outcome = outcomes.recv_timeout(TIMEOUT).unwrap_or_else(|end| panic!("{case}: {end}"));
        let largest = crate::allocations::take_largest();
        assert!(largest < HUGE_BYTES, "{case}: {largest} bytes at once");
        if let Err(error) = outcome {
            let message = error.to_string();
            assert!(
                message.starts_with("cannot read ") && !message.contains("panicked"),
                "{case}: {message}"
            );
            refused += 1;
        }
    }
    assert!(refused > count / 10, "only {refused} copies of {} were refused", path.display());
}

fn read_openpmd(context: &Context, path: &Path) -> Result<()> {
    let file = File::open(context, path)?;
    for species in file.unreadable_species() {
        file.read_particles(&species.name, 0..0)?;
    }
    for mesh in file.unreadable_meshes().iter().filter(|mesh| mesh.name != "modes") {
        file.read_mesh::<f64, 1>(&mesh.name, &Layout::builder([1]).build(context)?)?;
    }
    for mesh in file.meshes() {
        if let Ok(shape @ [1..=20, 1..=20, 1..=20]) = <[usize; 3]>::try_from(&mesh.shape[..]) {
            file.read_mesh::<f64, 3>(&mesh.name, &Layout::builder(shape).build(context)?)?;
        }
    }
    file.species().iter().try_for_each(|species| {
        file.read_particles(&species.name, species.count.saturating_sub(1000)..species.count)
            .map(drop)
    })
}

#[test]
fn our_own_openpmd_files() {
    let folder = tempdir().unwrap();
    // In one dimension, most of the file is structure.
    let write =
        |context: &Context| Ok(Scene::<1>::new(context)?.write_openpmd(folder.path())?.path(0));
    check(&on_all_ranks(&job(1), write).unwrap(), read_openpmd);
}

#[test]
fn openpmd_files_of_other_codes() {
    let folder = made_by_h5py();
    for name in ["packed.h5", "v110.h5", "compact.h5", "tree.h5", "linked110.h5"] {
        check(&folder.path().join(name), read_openpmd);
    }
    python("make_species.py", folder.path());
    for name in ["long_doubles.h5", "long_doubles110.h5"] {
        check(&folder.path().join(name), read_openpmd);
    }
}

#[test]
fn npy_files() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("in.npy");
    let text = npy_bytes::dictionary("<i2", true, &[3, 4]);
    fs::write(&path, npy_bytes::with_header(1, &text, &[1; 24])).unwrap();
    check(&path, |context, path| {
        let file = NpyFile::open(context, path)?;
        let shape = file.shape().try_into().unwrap_or([3, 4]);
        file.read::<f32, 2>(&Layout::builder(shape).build(context)?).map(drop)
    });
}

#[test]
fn the_index_of_a_vtk_series() {
    let folder = tempdir().unwrap();
    crate::vtk::run(folder.path(), 1, None, &[0, 10, 20]).unwrap();
    check(&folder.path().join("run.pvd"), |context, path| {
        vtk::Series::resume(context, path.parent().unwrap(), "run", 10).map(drop)
    });
}
