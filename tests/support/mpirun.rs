//! Running one test of the current test binary again, under `mpirun` or as a plain process.
//!
//! ```text
//! #[test]
//! fn sums() {
//!     if mpirun::is_rerun() {
//!         return what_each_rank_does();
//!     }
//!     mpirun::mpirun(3).assert_success();
//! }
//! ```

// Each test binary uses a part of this.
#![allow(dead_code)]

#[path = "launcher.rs"]
mod launcher;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

const RERUN_VARIABLE: &str = "HALOFIELD_TEST_RERUN";
/// Only a hang takes this long.
const TIMEOUT: Duration = Duration::from_secs(180);

/// Whether this process was started by [`mpirun`] or [`rerun`].
pub(crate) fn is_rerun() -> bool {
    env::var_os(RERUN_VARIABLE).is_some()
}

/// Runs this test again on `ranks` processes.
pub(crate) fn mpirun(ranks: usize) -> Finished {
    // Ranks poll, so jobs side by side would only slow each other down.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);

    finish_test(launcher(ranks, &env::current_exe().unwrap()))
}

/// The command that starts `program` on `ranks` processes.
pub(crate) fn launcher(ranks: usize, program: &Path) -> Command {
    let mut command = launcher::command(ranks);
    command.arg(program);
    command
}

/// Runs this test again in one process of its own, with these variables set.
pub(crate) fn rerun(variables: &[(&str, &str)]) -> Finished {
    let mut command = Command::new(env::current_exe().unwrap());
    command.envs(variables.iter().copied());
    finish_test(command)
}

/// A job that has ended by itself.
#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Finished {
    #[track_caller]
    pub(crate) fn assert_success(&self) {
        assert!(self.status.success(), "{}\n{}\n{}", self.status, self.stdout, self.stderr);
    }

    /// Checks that the job failed and printed exactly one `error: ` line, and returns the rest of it.
    #[track_caller]
    pub(crate) fn only_error(&self) -> &str {
        let lines = self.stderr.lines();
        let errors: Vec<_> = lines.filter_map(|line| Some(line.split_once("error: ")?.1)).collect();
        assert!(!self.status.success() && errors.len() == 1, "{}\n{}", self.status, self.stderr);
        errors[0]
    }
}

/// Has `command`, which starts this binary, run only the test that calls this.
pub(crate) fn finish_test(mut command: Command) -> Finished {
    // The test harness names each thread after its test.
    let thread = thread::current();
    let test = thread.name().expect("this is a test's own thread");
    command.args([test, "--exact", "--nocapture", "--test-threads=1"]).env(RERUN_VARIABLE, "1");
    let finished = finish(&mut command);
    assert!(!finished.stdout.contains("running 0 tests"), "there is no test named {test}");
    finished
}

/// Runs `command` to its end, and panics if it hangs.
pub(crate) fn finish(command: &mut Command) -> Finished {
    // Files, since a full pipe would block the job.
    let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    let mut child = command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone().unwrap())
        .stderr(stderr.try_clone().unwrap())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
    let status = wait_at_most(&mut child, TIMEOUT);
    if status.is_none() {
        stop(&mut child);
    }
    let (stdout, stderr) = (contents(stdout), contents(stderr));
    let status = status.unwrap_or_else(|| panic!("{command:?} hangs\n{stdout}\n{stderr}"));
    Finished { status, stdout, stderr }
}

fn wait_at_most(child: &mut Child, limit: Duration) -> Option<ExitStatus> {
    let start = Instant::now();
    loop {
        let status = child.try_wait().unwrap();
        if status.is_some() || start.elapsed() > limit {
            return status;
        }
        thread::sleep(Duration::from_millis(10));
    }
}

/// Asks first, because a launcher that is killed outright leaves its ranks running.
fn stop(child: &mut Child) {
    let _ = Command::new("sh").arg("-c").arg(format!("kill {}", child.id())).status();
    if wait_at_most(child, Duration::from_secs(5)).is_none() {
        child.kill().and_then(|()| child.wait()).unwrap();
    }
}

fn contents(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}
