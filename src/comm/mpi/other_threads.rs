//! Tells a rank that waits from one that only has a thread which waits.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

const THREADS: &str = "/proc/self/task";

/// The threads that this process had when its job began, if the system tells.
#[derive(Default)]
pub(super) struct OtherThreads(Option<Vec<OsString>>);

impl OtherThreads {
    pub(super) fn now() -> Self {
        let threads = fs::read_dir(THREADS).ok();
        Self(threads.and_then(|all| all.map(|thread| Some(thread.ok()?.file_name())).collect()))
    }

    /// Whether the job has started a thread, or one of its pool besides the caller is not idle.
    pub(super) fn may_be_at_work(&self) -> bool {
        let (Some(first), Some(present)) = (&self.0, Self::now().0) else { return true };
        let Ok(caller) = fs::read_link("/proc/thread-self") else { return true };
        let is_busy = |thread: &OsString| {
            let read = |file| fs::read_to_string(Path::new(THREADS).join(thread).join(file));
            // The others are MPI's and the drivers'.
            let is_of_the_pool = read("comm").is_ok_and(|name| name.starts_with("halofield-"));
            let is_asleep = read("stat").is_ok_and(|status| status.contains(") S "));
            let will_wake =
                read("wchan").is_ok_and(|place| place != "0" && !place.contains("futex"));
            is_of_the_pool && !caller.ends_with(thread) && (!is_asleep || will_wake)
        };
        present.iter().any(|thread| !first.contains(thread) || is_busy(thread))
    }
}
