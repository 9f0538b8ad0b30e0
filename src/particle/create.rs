//! Makes new particles.

use super::container::{Particles, Species};
use super::migrate::round_size;
use super::run::Purpose;
use super::schema::{Particle, attributes_of};
use crate::dispatch::cpu::share;
use crate::dispatch::kernel::{EachParticle, Kernel, Parts};
use crate::error::{Result, bail};

impl<P: Particle<D>, const D: usize> Particles<P, D> {
    /// Adds `count` particles over all ranks, with the next ids in turn. Collective.
    ///
    /// Their attributes start as zero, and the kernel sets them. It sees each id once, on some rank,
    /// so what it makes of `p.id` gives the same particles on any number of ranks. Then the faces'
    /// conditions are applied, and each goes to its owner.
    ///
    /// # Errors
    /// If the ranks gave different counts, the particles do not fit in memory, the kernel gathers or
    /// deposits, or as for [`for_each`](Self::for_each). Some of them may have been added by then.
    pub fn create<K: Kernel<1, EachParticle, Output = ()>>(
        &mut self,
        count: u64,
        kernel: impl FnOnce(P::Attributes) -> K,
    ) -> Result<()> {
        let (kernel, species) = (kernel(attributes_of::<P, D>()), &mut self.species);
        // Ranks without cells come last. They make none, so that they never hold any.
        let (rank, partition) = (species.layout.context().rank(), species.layout.partition());
        let ranks = (0..partition.ranks())
            .rfind(|&rank| !partition.owned(rank).is_empty())
            .map_or(1, |last| last + 1);
        let mean = usize::try_from(count.div_ceil(ranks as u64)).unwrap_or(usize::MAX);
        let checked = species.check_ids(count).and_then(|()| species.check_placing(kernel.parts()));
        let room = checked.and_then(|()| {
            species.columns.reserve(species.columns.len.saturating_add(if rank < ranks {
                mean
            } else {
                0
            }))
        });
        species.layout.agree_on(
            format_args!("creates {count} particles from the id {}", species.next_id),
            room,
        )?;
        // Most are made on another rank than their owner, so they come in batches.
        let (end, batch) =
            (species.next_id + count, if ranks == 1 { mean } else { ranks * round_size(mean) });
        while species.next_id < end {
            let batch = batch.min((end - species.next_id) as usize);
            let own = if rank < ranks { share(batch, rank, ranks) } else { 0..0 };
            let slots =
                species.columns.push_zeros(own.len(), species.next_id + own.start as u64)?;
            species.count_new(batch as u64);
            species.for_each("create", &kernel, Purpose::Place(slots))?;
        }
        Ok(())
    }

    /// Adds this rank's `particles`, which may be anywhere, and returns the id of its first.
    /// Collective. The ids go on in the order of the ranks, so particles that are shared among the
    /// ranks in their order get the same ids on any number of them.
    ///
    /// # Errors
    /// If a position is not finite, or they do not fit in memory; none is added then, on any rank.
    /// Also if another rank or the device has failed.
    pub fn insert(&mut self, particles: impl IntoIterator<Item = P>) -> Result<u64> {
        let mut rows = Vec::new();
        for particle in particles {
            rows.push(0);
            particle.put_words(&mut |word| rows.push(word));
        }
        self.species.insert(rows)
    }
}

impl<const D: usize> Species<D> {
    fn check_ids(&self, count: u64) -> Result<()> {
        if self.next_id.checked_add(count).is_none() {
            bail!(InvalidInput, "{count} more ids from {} on do not fit in 64 bits", self.next_id);
        }
        Ok(())
    }

    fn check_placing(&self, kernel: Parts) -> Result<()> {
        if !self.needs_of(kernel)?.stencils.is_empty() {
            bail!(
                InvalidInput,
                "new particles are not yet with their owners, so they cannot gather or deposit; do that in a `for_each` afterwards"
            );
        }
        Ok(())
    }

    fn count_new(&mut self, count: u64) {
        self.next_id += count;
        self.total += count;
    }

    fn insert(&mut self, mut rows: Vec<u64>) -> Result<u64> {
        self.check_positions("insert")?;
        let (context, width) = (self.layout.context().clone(), self.columns.columns.len());
        let _call = self.begin("insert");
        let counts = context.communicator().all_gather(&[(rows.len() / width) as u64])?.concat();
        let room = self.check_ids(counts.iter().sum()).and_then(|()| {
            self.check_rows(&rows)?;
            self.columns.reserve(self.columns.len + rows.len() / width)
        });
        self.layout
            .agree_on(format_args!("inserts particles from the id {}", self.next_id), room)?;
        let first_id = self.next_id + counts[..context.rank()].iter().sum::<u64>();
        rows.chunks_exact_mut(width).zip(0..).for_each(|(row, number)| row[0] = first_id + number);
        self.workspace.departures.replace(&mut self.columns, 0, &rows)?;
        drop(rows);
        self.count_new(counts.iter().sum());
        self.settle("insert").map(|()| first_id)
    }

    fn check_rows(&self, rows: &[u64]) -> Result<()> {
        for (number, row) in rows.chunks_exact(self.columns.columns.len()).enumerate() {
            let position: [f64; D] = std::array::from_fn(|axis| self.schema.coordinate(row, axis));
            if !position.iter().all(|x| x.is_finite()) {
                let rank = self.layout.context().rank();
                bail!(
                    InvalidInput,
                    "particle {number} of those that rank {rank} inserts is at {position:?}; a position must be finite"
                );
            }
        }
        Ok(())
    }
}
