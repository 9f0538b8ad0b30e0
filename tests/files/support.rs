//! What the tests of all formats use.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

pub(crate) fn job(ranks: usize) -> Job {
    Job::new().ranks(ranks).threads(1).device(DeviceKind::Cpu)
}

/// Rank 0's outcome, after checking that any error is the same on all ranks.
pub(crate) fn on_all_ranks<T: Send>(
    job: &Job,
    work: impl Fn(&Context) -> Result<T> + Sync,
) -> Result<T> {
    let mut outcomes = job.try_run(|context| Ok(work(context)))?;
    assert!(outcomes.iter().all(|outcome| outcome.as_ref().err() == outcomes[0].as_ref().err()));
    outcomes.swap_remove(0)
}

#[track_caller]
pub(crate) fn assert_refused<T>(result: Result<T>, words: &str) {
    let Err(error) = result else { panic!("no error with `{words}`") };
    assert!(error.to_string().contains(words), "no `{words}` in: {error}");
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

/// Runs a script of the folder `python`, which must succeed, and gives what it printed.
#[track_caller]
pub(crate) fn python(script: &str, argument: impl AsRef<OsStr>) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let output = Command::new(root.join("target/python-readers/bin/python"))
        .arg("-B")
        .arg(root.join("tests/files/python").join(script))
        .arg(argument)
        .output()
        .expect("the Python readers are missing; `bash scripts/test` installs them");
    let [printed, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{script} failed:\n{printed}{errors}");
    printed
}
