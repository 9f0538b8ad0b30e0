//! Memory that the ranks of a node map together.
//!
//! It is a file without a name, which the others open through its maker's process. Unlike a window of
//! MPI's, each rank can let go of it alone, and a container's small `/dev/shm` does not limit it.

use std::fs::File;

use bytemuck::{Pod, Zeroable};
use memmap2::MmapOptions;

use super::caches::CACHE_LINE;
use super::memory::HostMemory;
use super::threads::Threads;

/// What another rank needs to find it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SharedName {
    process: usize,
    descriptor: usize,
    /// It is in the file's label, since a process in another container may have the same number.
    token: usize,
    pub(crate) bytes: usize,
}

/// Others can map the memory while this lives.
pub(crate) struct Offer {
    pub(crate) name: SharedName,
    _file: File,
}

impl HostMemory {
    /// So many zeros, if the system can share them.
    pub(crate) fn shared(threads: &Threads, bytes: usize) -> Option<(Self, Offer)> {
        use std::hash::{BuildHasher, RandomState};
        let token = RandomState::new().hash_one(bytes) as usize;
        let (file, descriptor) = anonymous_file(&label(token), (bytes + CACHE_LINE) as u64)?;
        let name = SharedName { process: std::process::id() as usize, descriptor, token, bytes };
        let memory = Self::mapped(MmapOptions::new().map_raw(&file).ok()?, 0);
        Some((memory.touched(threads, bytes), Offer { name, _file: file }))
    }

    pub(crate) fn of_other_rank(name: SharedName) -> Option<Self> {
        let path = format!("/proc/{}/fd/{}", name.process, name.descriptor);
        std::fs::read_link(&path).ok()?.to_str()?.find(&label(name.token))?;
        let file = File::options().read(true).write(true).open(path).ok()?;
        Some(Self::mapped(MmapOptions::new().map_raw(&file).ok()?, 0))
    }
}

fn label(token: usize) -> String {
    format!("halofield-{token:x}")
}

/// Also gives its descriptor.
#[cfg(target_os = "linux")]
fn anonymous_file(label: &str, bytes: u64) -> Option<(File, usize)> {
    // A file above `ulimit -f` would end the process with a signal.
    let limit = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
    limit.is_none_or(|limit| bytes <= limit).then_some(())?;
    let file = rustix::fs::memfd_create(label, rustix::fs::MemfdFlags::CLOEXEC).ok()?;
    rustix::fs::ftruncate(&file, bytes).ok()?;
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&file) as usize;
    Some((file.into(), descriptor))
}

#[cfg(not(target_os = "linux"))]
fn anonymous_file(_: &str, _: u64) -> Option<(File, usize)> {
    None
}
