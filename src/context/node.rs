//! The ranks that share a machine, and how they divide its cores.

use std::collections::HashMap;

use crate::comm::Communicator;
use crate::error::Result;

pub(super) struct Node {
    pub(super) communicator: Communicator,
    /// The job's ranks that are on this node.
    pub(super) ranks: Vec<usize>,
    /// This rank's share of the cores that it may use.
    pub(super) cores: usize,
}

impl Node {
    /// Collective.
    pub(super) fn survey(all: &Communicator) -> Result<Self> {
        let node = all.split_by_node()?;
        let ranks = node.all_gather(&[all.rank()])?.concat();
        let usable = std::thread::available_parallelism().map_or(1, usize::from);
        let allowed = node.all_gather(&allowed_cores().unwrap_or_else(|| (0..usable).collect()))?;
        let cores = share_of_cores(&allowed, node.rank(), usable);
        Ok(Self { communicator: node, ranks, cores })
    }

    /// This rank's place among those of the node.
    pub(super) fn position(&self) -> usize {
        self.communicator.rank()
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
