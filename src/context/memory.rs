//! Keeps account of the memory that the ranks of a node share.
//!
//! The system would grant more than it has, and kill a rank when the pages are touched. So what is
//! large is refused first. Each rank keeps the whole node's account, and so all decide alike.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable};

use super::cgroup;
use crate::comm::Communicator;
use crate::dispatch::memory::device::{Device, OwnMemory};
use crate::error::{Error, Result, error, lock};

/// Below this it is not worth asking the system again.
const LARGE: usize = 16 << 20;

/// Where something is allocated.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Host,
    Device,
}

/// What a rank tells the others of one memory that it draws on.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Source {
    /// The same on the ranks that share it.
    id: u64,
    free: u64,
    /// [`MACHINE`], [`GROUP`] or [`GPU`].
    kind: u32,
    /// 1 if the arrays of the rank's device are in it.
    holds_the_device: u32,
}

const MACHINE: u32 = 0;
const GROUP: u32 = 1;
const GPU: u32 = 2;

/// The machine's memory, a control group's or a GPU's.
struct Pool {
    id: u64,
    kind: u32,
    /// When the job began.
    free: usize,
    /// For each [`Place`], the ranks that have it here.
    ranks: [Vec<usize>; 2],
}

pub(super) struct Memory {
    pools: Vec<Pool>,
    /// The bytes that are set aside in each.
    reserved: Mutex<Vec<usize>>,
}

impl Memory {
    /// Collective over the `node`, whose ranks have these numbers in the context.
    pub(super) fn survey(node: &Communicator, ranks: &[usize], device: &Device) -> Result<Self> {
        let gpu = device.own_memory();
        // An integrated GPU tells of no memory, and a software one's is the host's.
        let is_on_the_host = gpu.as_ref().is_none_or(|memory| memory.is_the_hosts);
        let mut own = host_sources(is_on_the_host);
        own.extend(gpu.map(|OwnMemory { name, bytes: free, .. }| Source {
            id: hash_of(name),
            free,
            kind: GPU,
            holds_the_device: 1,
        }));
        Ok(Self::of(ranks, &node.all_gather(&own)?))
    }

    fn of(ranks: &[usize], sources: &[Vec<Source>]) -> Self {
        let mut pools = Vec::<Pool>::new();
        for (&rank, sources) in ranks.iter().zip(sources) {
            for &Source { id, free, kind, holds_the_device } in sources {
                let known = pools.iter().position(|pool| pool.id == id).unwrap_or_else(|| {
                    pools.push(Pool { id, kind, free: usize::MAX, ranks: Default::default() });
                    pools.len() - 1
                });
                let pool = &mut pools[known];
                pool.free = pool.free.min(free as usize);
                // A group can be mounted twice.
                let mut add = |place: Place| {
                    let ranks = &mut pool.ranks[place as usize];
                    ranks.extend((ranks.last() != Some(&rank)).then_some(rank));
                };
                if kind != GPU {
                    add(Place::Host);
                }
                if holds_the_device == 1 {
                    add(Place::Device);
                }
            }
        }
        // A GPU's remedy is the most specific, and the machine's the least.
        pools.sort_by_key(|pool| std::cmp::Reverse(pool.kind));
        Self { reserved: Mutex::new(vec![0; pools.len()]), pools }
    }

    /// Sets memory aside for something of which `rank` needs `bytes_of(rank)`.
    pub(super) fn reserve(
        self: &Arc<Self>,
        place: Place,
        bytes_of: &dyn Fn(usize) -> usize,
    ) -> Result<Reservation> {
        let need = |pool: &Pool| {
            let ranks = pool.ranks[place as usize].iter();
            ranks.map(|&rank| bytes_of(rank)).fold(0, usize::saturating_add)
        };
        self.reserve_in_each(self.pools.iter().map(need).collect())
    }

    fn reserve_in_each(self: &Arc<Self>, bytes: Vec<usize>) -> Result<Reservation> {
        let mut reserved = lock(&self.reserved);
        let left = self.pools.iter().zip(&*reserved).map(|(pool, taken)| pool.free - taken);
        self.check(&bytes, left)?;
        reserved.iter_mut().zip(&bytes).for_each(|(taken, more)| *taken += more);
        Ok(Reservation { memory: Arc::clone(self), bytes })
    }

    /// Names the pool that lacks the most, since a remedy for any other would not be enough.
    fn check(&self, bytes: &[usize], free: impl Iterator<Item = usize>) -> Result<()> {
        let all = self.pools.iter().zip(bytes).zip(free);
        let short = all.filter(|((_, needed), free)| *needed > free);
        match short.min_by_key(|((_, needed), free)| std::cmp::Reverse(**needed - free)) {
            Some(((pool, &needed), free)) => Err(pool.refusal(needed, free)),
            None => Ok(()),
        }
    }
}

impl Pool {
    fn refusal(&self, needed: usize, free: usize) -> Error {
        let sharers = self.ranks[Place::Device as usize].len();
        let (place, remedy) = match self.kind {
            MACHINE => ("on this node".into(), "use more nodes"),
            GROUP => (
                "within the memory limit of the job or the container".into(),
                "ask for more memory, or use more nodes",
            ),
            _ if sharers > 1 => (format!("on a GPU that {sharers} ranks share"), "use more GPUs"),
            _ => ("on the GPU".into(), "use more GPUs"),
        };
        // More digits where two would not tell the sizes apart, or show neither.
        let digits = if needed - free < 10_000_000 { 4 } else { 2 };
        let [needed, free] = [needed, free].map(|bytes| bytes as f64 / 1e9);
        error!(
            OutOfMemory,
            "it needs {needed:.digits$} GB {place}, where {free:.digits$} GB are free; {remedy}, a \
             smaller problem or a narrower type"
        )
    }
}

/// Memory that is set aside until this is dropped.
pub(crate) struct Reservation {
    memory: Arc<Memory>,
    /// In each pool.
    bytes: Vec<usize>,
}

impl Reservation {
    /// Asks the system again, which also knows what the program has allocated by itself.
    pub(crate) fn check_still_free(&self) -> Result<()> {
        if self.bytes.iter().all(|&bytes| bytes < LARGE) {
            return Ok(());
        }
        let sources = host_sources(true);
        let free = |pool: &Pool| {
            let source = sources.iter().find(|source| source.id == pool.id);
            source.map_or(usize::MAX, |source| source.free as usize)
        };
        self.memory.check(&self.bytes, self.memory.pools.iter().map(free))
    }

    /// Another one, with `parts` for each `whole` of this one's bytes.
    pub(crate) fn in_proportion(&self, parts: usize, whole: usize) -> Result<Self> {
        let scaled = self.bytes.iter().map(|bytes| (bytes / whole).saturating_mul(parts));
        self.memory.reserve_in_each(scaled.collect())
    }

    /// Whether it is in the account of `other`.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.memory, &other.memory)
    }

    /// Takes over one that [is beside](Self::is_beside) it.
    pub(crate) fn absorb(&mut self, mut other: Self) {
        let more = std::mem::take(&mut other.bytes);
        self.bytes.iter_mut().zip(more).for_each(|(bytes, more)| *bytes += more);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut reserved = lock(&self.memory.reserved);
        reserved.iter_mut().zip(&self.bytes).for_each(|(taken, bytes)| *taken -= bytes);
    }
}

fn host_sources(holds_the_device: bool) -> Vec<Source> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let holds_the_device = holds_the_device.into();
    let machine = match system.available_memory() + system.free_swap() {
        // Where the system does not say, the allocator has the last word.
        0 => u64::MAX,
        free => free,
    };
    let groups = cgroup::limits().into_iter().map(|(folder, free)| Source {
        id: group_id(&folder),
        free: free as u64,
        kind: GROUP,
        holds_the_device,
    });
    let machine = Source { id: 0, free: machine, kind: MACHINE, holds_the_device };
    groups.chain([machine]).collect()
}

/// Ranks in containers of their own can have one path for different groups.
#[cfg(unix)]
fn group_id(folder: &Path) -> u64 {
    use std::os::unix::fs::MetadataExt;
    hash_of(folder.metadata().map(|folder| (folder.dev(), folder.ino())).ok())
}

#[cfg(not(unix))]
fn group_id(folder: &Path) -> u64 {
    hash_of(folder)
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    const GB: usize = 1_000_000_000;

    /// Ranks 4 and 5 share a GPU, and 6 has its own. Each has a group of its own, within the job's.
    fn node() -> Arc<Memory> {
        let source = |id, kind, free: usize| Source {
            id,
            free: (free * GB) as u64,
            kind,
            holds_the_device: (kind == GPU).into(),
        };
        let of_rank = |rank: u64| {
            let [own, job] = [source(10 + rank, GROUP, 5), source(1, GROUP, 12)];
            vec![own, job, source(0, MACHINE, 64), source(20 + rank / 2, GPU, 16)]
        };
        Arc::new(Memory::of(&[4, 5, 6], &[0, 1, 2].map(of_rank)))
    }

    fn refusal(memory: &Arc<Memory>, place: Place, sizes: [usize; 3]) -> Option<String> {
        let reserved = memory.reserve(place, &|rank| sizes[rank - 4] * GB);
        reserved.err().map(|error| error.to_string())
    }

    #[test]
    fn ranks_count_together_in_the_memories_that_they_share() {
        let memory = node();
        assert_eq!(refusal(&memory, Place::Host, [5, 5, 2]), None);
        assert_eq!(refusal(&memory, Place::Device, [8, 8, 16]), None);
        for (place, sizes, words) in [
            (Place::Host, [5, 5, 5], "15.00 GB within the memory limit"),
            (Place::Host, [0, 6, 0], "where 5.00 GB are free"),
            (Place::Device, [9, 8, 0], "17.00 GB on a GPU that 2 ranks share, where 16.00 GB"),
        ] {
            assert!(refusal(&memory, place, sizes).unwrap().contains(words), "{words}");
        }
    }

    #[test]
    fn memory_is_taken_until_its_reservation_is_dropped() {
        let memory = node();
        let mut taken = memory.reserve(Place::Host, &|_| 2 * GB).unwrap();
        taken.absorb(taken.in_proportion(1, 2).unwrap());
        assert!(refusal(&memory, Place::Host, [2, 2, 0]).unwrap().contains("where 3.00 GB"));
        drop(taken);
        assert_eq!(refusal(&memory, Place::Host, [4, 4, 4]), None);
    }
}
