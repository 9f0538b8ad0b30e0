//! Signals to real processes.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use halofield::Result;
use halofield::io::{Checkpoints, StopSignals};
use halofield::prelude::*;
use libc::{SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
use tempfile::tempdir;

use super::support::*;

/// The last rank gets the signals of the `case` at step 7.
fn job(context: &Context, folder: &Path, case: &str) -> Result<()> {
    let signals = StopSignals::install(context)?;
    for step in 0..100 {
        if let Some(signal) = signals.received()? {
            assert_eq!(signals.received()?, Some(signal));
            let store = Checkpoints::open(context, folder)?;
            let mut new = World::at(context, step)?.write(&store, step)?;
            new.state("signal", signal.to_string())?;
            return new.commit();
        }
        if (step, context.rank()) == (7, 2) {
            case.split(' ').for_each(|signal| raise(signal.parse().unwrap()));
        }
    }
    panic!("no signal was noted")
}

fn is_child() -> bool {
    child().map(|(folder, case)| halofield::run(|context| job(context, &folder, &case))).is_some()
}

#[test]
fn a_signal_to_one_rank_stops_all_at_one_step() -> Result<()> {
    if is_child() {
        return Ok(());
    }
    // Only SIGINT means more when it is repeated.
    let cases = [
        (format!("{SIGTERM} {SIGTERM}"), "SIGTERM"),
        (format!("{SIGINT}"), "SIGINT"),
        (format!("{SIGUSR1} {SIGUSR1}"), "SIGUSR1"),
        (format!("{SIGUSR2}"), "SIGUSR2"),
    ];
    for ranks in Ranks::ALL {
        for (case, name) in &cases {
            let folder = tempdir()?;
            ranks.run(folder.path(), case).assert_success();
            assert_eq!(restart(&alone(), folder.path())?, 8);
            let found = Checkpoints::open(&alone(), &folder)?.newest()?.unwrap();
            assert_eq!(found.state("signal")?, name.as_bytes());
        }
    }
    Ok(())
}

#[test]
fn a_second_sigint_ends_the_process() -> Result<()> {
    if is_child() {
        return Ok(());
    }
    let folder = tempdir()?;
    let ended = Ranks::Threads.run(folder.path(), &format!("{SIGINT} {SIGINT}"));
    assert_eq!((ended.status.signal(), files_in(folder.path()).len()), (Some(SIGINT), 0));
    Ok(())
}
