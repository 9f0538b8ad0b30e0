//! Which checkpoints a folder keeps, and which it gives.

use std::fs;
use std::path::Path;

use halofield::io::{Checkpoints, PendingFile};
use halofield::{ErrorKind, Result};
use tempfile::{TempDir, tempdir};

use super::support::*;

fn folder_with(steps: &[u64]) -> TempDir {
    let folder = tempdir().unwrap();
    on_ranks(2, |context| {
        let store = Checkpoints::open(context, &folder)?;
        steps.iter().try_for_each(|&step| save(context, &store, step))
    });
    folder
}

fn flip_a_bit(folder: &Path, step: u64) {
    edit(&folder.join(name_of(step)), |bytes| bytes[60] ^= 4);
}

#[test]
fn a_new_folder_is_made_and_has_none() {
    let folder = tempdir().unwrap();
    on_ranks(2, |context| {
        let store = Checkpoints::open(context, folder.path().join("out/checkpoints"))?;
        assert!(store.newest()?.is_none() && store.steps()?.is_empty());
        store.create(0)?.commit()?;
        assert_eq!(store.newest()?.unwrap().names().count(), 0);
        Ok(())
    });
}

#[test]
fn the_last_two_are_kept_and_a_step_may_be_saved_again() -> Result<()> {
    let folder = folder_with(&[0, 9, 10, 10]);
    assert_eq!(files_in(folder.path()), [9, 10].map(name_of));
    let folder = folder_with(&[7, 9_999_999_999, 10_000_000_000, 10_000_000_001]);
    assert_eq!(files_in(folder.path()), [10_000_000_000, 10_000_000_001].map(name_of));
    assert_eq!(restart(&alone(), folder.path())?, 10_000_000_001);
    Ok(())
}

#[test]
fn a_damaged_one_is_passed_over_with_its_reason() {
    let folder = folder_with(&[100, 200]);
    flip_a_bit(folder.path(), 200);
    fs::copy(folder.path().join(name_of(100)), folder.path().join(name_of(300))).unwrap();
    fs::create_dir(folder.path().join(name_of(400))).unwrap();
    let before = files_in(folder.path());
    on_ranks(3, |context| {
        let found = Checkpoints::open(context, &folder)?.newest()?.unwrap();
        let reasons = Vec::from_iter(found.passed_over().iter().map(|error| error.to_string()));
        let wanted = [
            (400, "is damaged: it is not a regular file"),
            (300, "is misnamed: it holds step 100"),
            (200, "is damaged: the data of \"φ\" do not match their checksum"),
        ];
        let path = |step| folder.path().join(name_of(step));
        assert_eq!(reasons, wanted.map(|(step, why)| format!("{} {why}", path(step).display())));
        assert_eq!((found.path(), restart(context, folder.path())?), (&*path(100), 100));
        Ok(())
    });
    assert_eq!(files_in(folder.path()), before);
}

#[test]
fn a_damaged_one_neither_displaces_the_last_good_one_nor_hides_the_next() {
    for (next, looks_first) in [150, 200, 250].into_iter().flat_map(|n| [(n, true), (n, false)]) {
        let folder = folder_with(&[100, 200]);
        flip_a_bit(folder.path(), 200);
        on_ranks(2, |context| {
            let store = Checkpoints::open(context, &folder)?;
            if looks_first {
                assert_eq!(store.newest()?.unwrap().step(), 100);
            }
            save(context, &store, next)?;
            assert_eq!(store.steps()?, [100, next]);
            assert!(store.newest()?.unwrap().passed_over().is_empty());
            save(context, &store, 300)?;
            assert_eq!(store.steps()?, [next, 300]);
            Ok(())
        });
        assert!(files_in(folder.path()).contains(&(name_of(200) + ".damaged")));
    }
}

#[test]
fn one_that_does_not_read_back_replaces_none() {
    for step in [2, 3] {
        let folder = folder_with(&[1, 2]);
        on_ranks(3, |context| {
            let mut new = Checkpoints::open(context, &folder)?.create(step)?;
            new.state("long", [7; 300_000])?;
            if context.rank() == 0 {
                // As a file system would that loses a write.
                let hidden = folder.path().join(&files_in(folder.path())[0]);
                edit(&hidden, |bytes| bytes[100_000..101_000].fill(0));
            }
            let error = new.commit().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Io);
            assert!(error.to_string().contains("does not read back whole"), "{error}");
            Ok(())
        });
        assert_eq!(files_in(folder.path()), [1, 2].map(name_of));
        assert_eq!(restart(&alone(), folder.path()).unwrap(), 2);
    }
}

#[test]
fn a_folder_of_only_damaged_ones_is_not_taken_for_empty() -> Result<()> {
    let (context, folder) = (alone(), folder_with(&[1, 2]));
    flip_a_bit(folder.path(), 1);
    edit(&folder.path().join(name_of(2)), |bytes| bytes.truncate(100));
    let store = Checkpoints::open(&context, &folder)?;
    let message = assert_refused(store.newest(), "no checkpoint is whole").to_string();
    assert!(message.contains("cut short: it has 100 bytes") && message.contains(&name_of(1)));
    save(&context, &store, 0)?;
    assert_eq!(restart(&context, folder.path())?, 0);
    Ok(())
}

#[test]
fn an_earlier_step_is_refused_beside_a_whole_later_one() -> Result<()> {
    let (context, folder) = (alone(), folder_with(&[100, 200]));
    assert_refused(Checkpoints::open(&context, &folder)?.create(150), &name_of(200));
    assert_eq!(files_in(folder.path()), [100, 200].map(name_of));
    Ok(())
}

#[test]
fn a_later_version_is_refused_and_not_passed_over() {
    let folder = folder_with(&[1, 2]);
    edit(&folder.path().join(name_of(2)), |bytes| {
        bytes.truncate(12);
        bytes[8] = 2;
        bytes.extend(crc32fast::hash(bytes).to_le_bytes());
    });
    on_ranks(2, |context| {
        let store = Checkpoints::open(context, &folder)?;
        for error in [store.newest().unwrap_err(), store.create(3).unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.to_string().contains("version 2, and this build reads up to version 1"));
        }
        Ok(())
    });
    assert_eq!(files_in(folder.path()), [1, 2].map(name_of));
}

#[test]
fn unfinished_ones_go_and_other_files_stay() -> Result<()> {
    let (context, folder) = (alone(), folder_with(&[1, 2]));
    let others = ["energy.csv", "step-0000000001.checkpoint.copy", "step-3.checkpoint"];
    others.iter().try_for_each(|name| fs::write(folder.path().join(name), "mine"))?;
    flip_a_bit(folder.path(), 2);
    let (store, world) = (Checkpoints::open(&context, &folder)?, World::at(&context, 3)?);
    drop(world.write(&store, 3)?);
    assert_eq!(files_in(folder.path()).len(), 5);
    std::mem::forget(world.write(&store, 3)?);
    assert_eq!(files_in(folder.path()).len(), 6);

    let output = PendingFile::create(&context, folder.path().join(others[0]))?;
    let store = Checkpoints::open(&context, &folder)?;
    output.commit()?;
    assert_eq!((files_in(folder.path()).len(), store.steps()?), (5, vec![1]));
    store.clear()?;
    assert_eq!(files_in(folder.path()), others);
    Ok(())
}

#[test]
fn names_are_only_text_and_state_is_that_of_rank_0() {
    let (folder, longest) = (tempdir().unwrap(), "x".repeat(255));
    let names = ["../up", "/", "a\nb\0", "電子", &longest];
    on_ranks(2, |context| {
        let store = Checkpoints::open(context, folder.path().join("inner"))?;
        let mut new = store.create(0)?;
        for name in names {
            new.state(name, if context.rank() == 0 { name } else { "ignored" })?;
        }
        new.state("nothing", [])?;
        new.commit()?;
        let found = store.newest()?.unwrap();
        assert!(names.iter().all(|name| found.state(name).unwrap() == name.as_bytes()));
        assert!(found.state("nothing")?.is_empty());
        Ok(())
    });
    assert_eq!(files_in(folder.path()), ["inner"]);
    assert_eq!(files_in(&folder.path().join("inner")), [name_of(0)]);
}
