//! Faults in real processes. Each ends the whole job with one message, and leaves the last good
//! checkpoint as it was.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use halofield::Result;
use halofield::io::Checkpoints;
use halofield::prelude::*;
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use tempfile::TempDir;

use super::support::*;

const FILE_SIZE_LIMIT: u64 = 6 << 20;

/// A job that restarts, meets its fault, and would save step 3.
fn job(context: &Context, folder: &Path, fault: &str) -> Result<()> {
    let is_struck = |by: &str| fault == by && context.rank() == 2;
    if fault == "no permission" {
        // Root would pass any permissions. Capabilities are the thread's own.
        let mut sets = capabilities(None).unwrap();
        sets.effective = CapabilitySet::empty();
        set_capabilities(None, sets).unwrap();
    }
    if is_struck("no room") {
        let limit = libc::rlimit { rlim_cur: FILE_SIZE_LIMIT, rlim_max: FILE_SIZE_LIMIT };
        // SAFETY: the limit outlives the call.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
    }
    restart(context, folder)?;
    // Cut so that a rank whose write has failed still has cells to send to another.
    let columns = Layout::builder([4096, 1024]).splittable([false, true]).build(context)?;
    let large = Field::<f64, 2>::zeros(&columns)?;
    if is_struck("killed in a step") {
        raise(libc::SIGKILL);
    }
    large.fill_halo()?;
    let mut new = World::at(context, 3)?.write(&Checkpoints::open(context, folder)?, 3)?;
    if is_struck("killed in a checkpoint") {
        raise(libc::SIGKILL);
    }
    new.field("large", &large)?;
    if is_struck("killed before the commit") {
        raise(libc::SIGKILL);
    }
    new.commit()
}

/// Runs the job if this process is a child, and else gives a folder with two checkpoints.
fn parent() -> Option<TempDir> {
    if let Some((folder, fault)) = child() {
        halofield::run(|context| job(context, &folder, &fault));
        return None;
    }
    let (context, folder) = (alone(), tempfile::tempdir().unwrap());
    let store = Checkpoints::open(&context, &folder).unwrap();
    (1..3).for_each(|step| save(&context, &store, step).unwrap());
    Some(folder)
}

fn assert_is_as_before(folder: &Path) {
    assert_eq!(restart(&alone(), folder).unwrap(), 2);
    assert_eq!(files_in(folder), [1, 2].map(name_of));
}

#[test]
fn no_room_on_the_disk() {
    let Some(folder) = parent() else { return };
    for ranks in Ranks::ALL {
        let ended = ranks.run(folder.path(), "no room");
        let (error, file) = (ended.only_error(), folder.path().join(name_of(3)));
        let wanted = format!("cannot save \"large\": cannot write {}: File too", file.display());
        assert!(error.starts_with(&wanted) && ended.status.code() == Some(1), "{ended:?}");
        assert_eq!(files_in(folder.path()).len(), 2, "the unfinished file still takes room");
        assert_is_as_before(folder.path());
    }
}

#[test]
fn an_unwritable_folder() {
    let Some(folder) = parent() else { return };
    fs::set_permissions(&folder, Permissions::from_mode(0o555)).unwrap();
    for ranks in Ranks::ALL {
        let ended = ranks.run(folder.path(), "no permission");
        assert!(ended.only_error().contains(&(name_of(3) + ": Permission denied")), "{ended:?}");
        assert_is_as_before(folder.path());
    }
    fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn an_unreadable_checkpoint_is_not_taken_for_damaged() {
    let Some(folder) = parent() else { return };
    let newest = folder.path().join(name_of(2));
    fs::set_permissions(&newest, Permissions::from_mode(0o000)).unwrap();
    let ended = Ranks::Threads.run(folder.path(), "no permission");
    let wanted = format!("cannot read {}: Permission denied", newest.display());
    assert!(ended.only_error().starts_with(&wanted), "{ended:?}");
    fs::set_permissions(&newest, Permissions::from_mode(0o644)).unwrap();
    assert_is_as_before(folder.path());
}

#[test]
fn a_flipped_bit_and_a_truncated_file() {
    for ranks in Ranks::ALL {
        let Some(folder) = parent() else { return };
        let run = || ranks.run(folder.path(), "none");
        edit(&folder.path().join(name_of(2)), |bytes| bytes.truncate(500));
        run().assert_success();
        assert_eq!(files_in(folder.path()), [name_of(1), name_of(2) + ".damaged", name_of(3)]);

        edit(&folder.path().join(name_of(3)), |bytes| bytes[8_000_000] ^= 1);
        assert_eq!(restart(&alone(), folder.path()).unwrap(), 1);
        edit(&folder.path().join(name_of(1)), |bytes| bytes.truncate(500));
        let ended = run();
        let reasons = ["\"large\" do not match their checksum", "it is cut short"];
        assert!(reasons.iter().all(|words| ended.only_error().contains(words)), "{ended:?}");
    }
}

#[test]
#[cfg(feature = "mpi")]
fn a_killed_rank() {
    let Some(folder) = parent() else { return };
    for (fault, files) in
        [("killed in a step", 2), ("killed in a checkpoint", 3), ("killed before the commit", 3)]
    {
        let ended = Ranks::Mpi.run(folder.path(), fault);
        // The launcher reports it.
        let is_reported = [&ended.stdout, &ended.stderr].iter().any(|it| it.contains("signal 9"));
        assert!(!ended.status.success() && is_reported, "{ended:?}");
        assert_eq!(files_in(folder.path()).len(), files);
        assert_is_as_before(folder.path());
    }
}
