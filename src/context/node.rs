//! The ranks that share a machine, and how they divide its cores and its memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::comm::Communicator;
use crate::error::{Result, error};

pub(super) struct Node {
    /// The job's ranks that are on this node.
    pub(super) ranks: Vec<usize>,
    /// This rank's place among them.
    pub(super) position: usize,
    /// This rank's share of the cores that it may use.
    pub(super) cores: usize,
    /// The bytes that were free when the job began.
    memory: usize,
    /// The bytes that all these ranks have in fields, which each of them works out alone.
    reserved: AtomicUsize,
}

impl Node {
    /// Collective.
    pub(super) fn survey(all: &Communicator) -> Result<Self> {
        let node = all.split_by_node()?;
        let ranks = node.all_gather(&[all.rank()])?.concat();
        let usable = std::thread::available_parallelism().map_or(1, usize::from);
        let allowed = node.all_gather(&allowed_cores().unwrap_or_else(|| (0..usable).collect()))?;
        let cores = share_of_cores(&allowed, node.rank(), usable);
        let memory = node.all_reduce(free_memory(), usize::min)?;
        Ok(Self { ranks, position: node.rank(), cores, memory, reserved: AtomicUsize::new(0) })
    }

    /// The system would grant more than it has, and kill a rank when the pages are touched. So
    /// this refuses first, on all ranks of the node alike and without a message between them.
    pub(super) fn reserve(
        self: &Arc<Self>,
        bytes_of: impl Fn(usize) -> usize,
    ) -> Result<Reservation> {
        let bytes = self.ranks.iter().map(|&rank| bytes_of(rank)).fold(0, usize::saturating_add);
        let fits =
            |reserved: usize| reserved.checked_add(bytes).filter(|total| *total <= self.memory);
        self.reserved.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits).map_err(
            |reserved| {
                let [needed, free] =
                    [bytes, self.memory - reserved].map(|bytes| bytes as f64 / 1e9);
                error!(
                    OutOfMemory,
                    "it needs {needed:.2} GB on this node, where {free:.2} GB are free; use more \
                 nodes, a smaller grid or a narrower type"
                )
            },
        )?;
        Ok(Reservation { node: Arc::clone(self), bytes })
    }
}

/// Memory that is set aside until this is dropped.
pub(crate) struct Reservation {
    node: Arc<Node>,
    bytes: usize,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.node.reserved.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// Each core is divided among the ranks that are allowed on it, so a launcher's binding is
/// respected. Fewer `usable` cores than allowed ones mean a quota, which all ranks share.
fn share_of_cores(allowed: &[Vec<usize>], rank: usize, usable: usize) -> usize {
    let mut users = HashMap::<usize, f64>::new();
    allowed.iter().flatten().for_each(|&core| *users.entry(core).or_default() += 1.0);
    let share: f64 = allowed[rank].iter().map(|core| 1.0 / users[core]).sum();
    let quota = if usable < allowed[rank].len() { usable / allowed.len() } else { usable };
    ((share + 1e-9) as usize).min(quota).max(1)
}

#[cfg(target_os = "linux")]
fn allowed_cores() -> Option<Vec<usize>> {
    use rustix::thread::{CpuSet, sched_getaffinity};
    let mask = sched_getaffinity(None).ok()?;
    Some((0..CpuSet::MAX_CPU).filter(|&core| mask.is_set(core)).collect())
}

#[cfg(not(target_os = "linux"))]
fn allowed_cores() -> Option<Vec<usize>> {
    None
}

fn free_memory() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    // A container's own count of free memory leaves out its file cache, which it would give up.
    let in_container =
        system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let free =
        (system.available_memory() + system.free_swap()).min(in_container.unwrap_or(u64::MAX));
    // Where the system does not say, the allocator has the last word.
    if free == 0 { usize::MAX } else { free as usize }
}

#[cfg(test)]
mod tests {
    use super::share_of_cores;

    #[test]
    fn ranks_share_the_cores_that_they_are_allowed_on() {
        let cores = |range: std::ops::Range<usize>| range.collect::<Vec<_>>();
        assert_eq!(share_of_cores(&vec![cores(0..12); 3], 1, 12), 4);
        assert_eq!(share_of_cores(&vec![cores(0..2); 7], 6, 2), 1);
        let by_socket = [cores(0..8), cores(8..16), cores(0..8)];
        assert_eq!([0, 1, 2].map(|rank| share_of_cores(&by_socket, rank, 8)), [4, 8, 4]);
        assert_eq!(share_of_cores(&vec![cores(0..64); 2], 0, 6), 3);
    }
}
