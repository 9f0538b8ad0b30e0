//! Tells a rank that waits from one that only has a thread which waits.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

const THREADS: &str = "/proc/self/task";

/// The program's own, from before MPI and the devices started theirs.
pub(super) static BEFORE_MPI: LazyLock<OtherThreads> = LazyLock::new(OtherThreads::now);

/// Some threads of this process, if the system tells.
#[derive(Default)]
pub(super) struct OtherThreads(Option<Vec<OsString>>);

impl OtherThreads {
    pub(super) fn now() -> Self {
        let threads = fs::read_dir(THREADS).ok();
        Self(threads.and_then(|all| all.map(|thread| Some(thread.ok()?.file_name())).collect()))
    }

    /// Whether there is a thread besides these, or one of the program's or its pool's besides the
    /// caller is not idle.
    pub(super) fn may_be_at_work(&self) -> bool {
        let (Some(first), Some(present)) = (&self.0, Self::now().0) else { return true };
        let Ok(caller) = fs::read_link("/proc/thread-self") else { return true };
        let is_busy = |thread: &OsString| {
            let read = |file| fs::read_to_string(Path::new(THREADS).join(thread).join(file));
            // The others are MPI's and the drivers'.
            let is_of_the_pool = read("comm").is_ok_and(|name| name.starts_with("halofield-"));
            let is_own = is_of_the_pool || BEFORE_MPI.0.iter().flatten().any(|own| own == thread);
            let is_asleep = read("stat").is_ok_and(|status| status.contains(") S "));
            let will_wake =
                read("wchan").is_ok_and(|place| place != "0" && !place.contains("futex"));
            // That is a futex's fourth argument.
            let has_a_timeout = read("syscall")
                .is_ok_and(|call| call.split(' ').nth(4).is_some_and(|at| at != "0x0"));
            is_own && !caller.ends_with(thread) && (!is_asleep || will_wake || has_a_timeout)
        };
        present.iter().any(|thread| !first.contains(thread) || is_busy(thread))
    }
}
