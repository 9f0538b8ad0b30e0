//! Files with any bytes changed.

use std::fs;
use std::path::Path;

use crc32fast::hash;
use fastrand::Rng;
use halofield::io::Checkpoint;
use halofield::prelude::*;
use halofield::{ErrorKind, Result};
use tempfile::tempdir;

use super::fixture;
use super::support::*;
use crate::{allocations, mpirun};

const HEADER_BYTES: usize = 48;

/// The names of the fixture's items, and the lengths of their data.
const ITEMS: [(&str, usize); 4] = [("deck", 9), ("φ", 48), ("ions", 6 * 52), ("flux", 96)];
const TABLE: usize = HEADER_BYTES + 9 + 48 + 6 * 52 + 96;

/// Without truncating, after which ext4 would flush the file.
fn overwrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = fs::File::options().write(true).create(true).truncate(false).open(path)?;
    std::io::Write::write_all(&mut file, bytes)?;
    Ok(file.set_len(bytes.len() as u64)?)
}

fn assert_all_are_damaged(ranks: usize, files: &[Vec<u8>]) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("file");
    on_ranks(ranks, |context| {
        for bytes in files {
            let written = if context.rank() == 0 { overwrite(&path, bytes) } else { Ok(()) };
            context.communicator().agree(written)?;
            assert_refused(Checkpoint::open(context, &path), "is damaged");
        }
        Ok(())
    });
}

#[test]
fn every_flipped_bit_is_found() {
    let whole = fixture::bytes();
    let flipped = |bit: usize| {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        bytes
    };
    assert_all_are_damaged(1, &Vec::from_iter((0..8 * whole.len()).map(flipped)));
    assert_all_are_damaged(3, &Vec::from_iter((0..8 * TABLE).step_by(8).map(flipped)));
}

#[test]
fn every_other_length_is_found() {
    let (whole, longer) = (fixture::bytes().len(), [fixture::bytes(), vec![0; 9]].concat());
    let lengths = (0..longer.len()).filter(|&length| length != whole);
    assert_all_are_damaged(1, &Vec::from_iter(lengths.map(|length| longer[..length].to_vec())));
}

fn put(bytes: &mut [u8], at: usize, new: &[u8]) {
    bytes.iter_mut().skip(at).zip(new).for_each(|(byte, new)| *byte = *new);
}

fn place_of(text: &str, whole: &[u8]) -> usize {
    TABLE + whole[TABLE..].windows(text.len()).position(|part| part == text.as_bytes()).unwrap()
}

/// Gives a changed fixture the checksums that lie where the `whole` one has them.
fn mend(bytes: &mut [u8], whole: &[u8]) {
    let mut sum = |at, from: usize, to: usize| {
        let checksum = hash(bytes.get(from..to.min(bytes.len())).unwrap_or_default());
        put(bytes, at, &checksum.to_le_bytes());
    };
    let mut start = HEADER_BYTES;
    for (name, length) in ITEMS {
        sum(place_of(name, whole) + name.len(), start, start + length);
        start += length;
    }
    sum(12, 0, 12);
    sum(40, TABLE, usize::MAX);
    sum(44, 16, 44);
}

fn mutate(bytes: &mut Vec<u8>, random: &mut Rng) {
    let extremes = [0, 1, 255, 1 << 16, 1 << 30, u32::MAX.into(), 1 << 61, u64::MAX];
    let floats = [f64::NAN, f64::INFINITY, f64::MAX, -1e300].map(f64::to_bits);
    let word = random.choice([&extremes[..], &floats].concat()).unwrap().to_le_bytes();
    let at = random.usize(..bytes.len());
    match random.u8(..8) {
        0 | 1 => bytes[at] ^= 1 << random.u8(..8),
        2 => bytes[at] = random.u8(..8),
        3 | 4 => put(bytes, at, &word),
        5 => put(bytes, at, &word[..4]),
        kind => {
            let end = bytes.len().min(at + random.usize(..9));
            bytes.splice(at..end, word[..random.usize(1..9)].iter().copied());
            if kind == 6 {
                let table_bytes = bytes.len().saturating_sub(TABLE) as u32;
                put(bytes, 32, &table_bytes.to_le_bytes());
            }
        }
    }
}

fn load_all(context: &Context, path: &Path, world: &mut World) -> Result<()> {
    let found = Checkpoint::open(context, path)?;
    found.names().for_each(|name| drop(found.state(name)));
    world.load(&found)
}

#[test]
fn mutations_cause_no_panic_hang_or_large_allocation() -> Result<()> {
    if !mpirun::is_rerun() {
        mpirun::rerun(&[]).assert_success();
        return Ok(());
    }
    let (context, folder, whole) = (alone(), tempdir()?, fixture::bytes());
    let (path, mut world) = (folder.path().join("file"), World::empty(&context)?);
    let (mut random, mut outcomes, peak) =
        (Rng::with_seed(1), String::new(), allocations::Peak::start());
    for round in 0..20_000 {
        let mut bytes = whole.clone();
        (0..random.u8(1..4)).for_each(|_| mutate(&mut bytes, &mut random));
        if round % 8 != 0 {
            mend(&mut bytes, &whole);
        }
        overwrite(&path, &bytes)?;
        let outcome = match load_all(&context, &path, &mut world) {
            Ok(()) => {
                assert!(round % 8 != 0 || bytes == whole, "round {round} went unnoticed");
                assert_eq!(world.ions.total(), world.ions.owned() as u64);
                "loaded".into()
            }
            Err(error) => {
                let kinds = [ErrorKind::InvalidInput, ErrorKind::Unsupported];
                assert!(kinds.contains(&error.kind()), "round {round}: {error}");
                error.to_string()
            }
        };
        REACHED.iter().filter(|words| outcome.contains(**words)).for_each(|words| {
            if !outcomes.contains(words) {
                outcomes += words;
            }
        });
    }
    assert!(peak.bytes() < 1 << 20, "{} bytes were allocated", peak.bytes());
    assert_eq!(
        Vec::from_iter(REACHED.iter().filter(|words| !outcomes.contains(**words))),
        [&""; 0]
    );
    Ok(())
}

/// The mutations must get past the checksums to each of these.
const REACHED: [&str; 18] = [
    "loaded",
    "format version",
    "the number of items",
    "the table's length",
    "the table ends inside it",
    "after the last item",
    "its items end at byte",
    "a name's length",
    "not UTF-8",
    "no kind of item",
    "a state's length",
    "the number of axes",
    "the code of a scalar",
    "the number of attributes",
    "does not fit in 64 bits",
    "kept or absorbed",
    "a particle has the id",
    "a position must be finite",
];

#[test]
fn a_bad_particle_on_one_rank_changes_nothing_on_any() -> Result<()> {
    let (folder, whole) = (tempdir()?, fixture::bytes());
    let (path, mut bytes) = (folder.path().join("file"), whole.clone());
    put(&mut bytes, HEADER_BYTES + 9 + 48 + 5 * 52 + 8, &f64::NAN.to_le_bytes());
    mend(&mut bytes, &whole);
    fs::write(&path, bytes)?;
    on_ranks(3, |context| {
        let (found, mut world) = (Checkpoint::open(context, &path)?, World::at(context, 4)?);
        assert_refused(found.read_particles("ions", &mut world.ions), "must be finite");
        world.assert_is_at(4)
    });
    Ok(())
}

#[test]
fn a_name_that_is_used_twice_is_damage() {
    let whole = fixture::bytes();
    let mut bytes = whole.clone();
    put(&mut bytes, place_of("flux", &whole), b"deck");
    mend(&mut bytes, &whole);
    assert_all_are_damaged(1, &[bytes]);
}
