//! Makes new particles.

use super::container::{Particles, Species};
use super::migrate::round_size;
use super::run::LoopPurpose;
use super::schema::{Particle, attributes_of};
use crate::context::Place;
use crate::dispatch::capture::kernel::{EachParticle, Kernel, Parts};
use crate::dispatch::shape::parts::share;
use crate::error::{Error, Result, bail};

/// Particles of an unknown number are collected in pieces of this size, each only if it fits.
const PIECE_BYTES: usize = 16 << 20;

/// Appends the next particle's row, with a zero for its id, unless there is none.
type NextRow<'a> = &'a mut dyn FnMut(&mut Vec<u64>) -> Option<()>;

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
        self.species.create(count, kernel(attributes_of::<P, D>()).parts())
    }

    /// Adds this rank's `particles`, which may be anywhere, and returns the id of its first.
    /// Collective. The ids go on in the order of the ranks, so particles that are shared among the
    /// ranks in their order get the same ids on any number of them.
    ///
    /// # Errors
    /// If a position is not finite, or they do not fit in memory; none is added then, on any rank.
    /// Also if another rank or the device has failed.
    pub fn insert(&mut self, particles: impl IntoIterator<Item = P>) -> Result<u64> {
        let mut particles = particles.into_iter();
        self.species.insert(particles.size_hint().0, &mut |rows| {
            particles.next().map(|particle| {
                rows.push(0);
                particle.put_words(&mut |word| rows.push(word));
            })
        })
    }
}

impl Species {
    fn create(&mut self, count: u64, kernel: Parts) -> Result<()> {
        // Ranks without cells come last. They make none, so that they never hold any.
        let rank = self.layout.context().rank();
        let partition = self.layout.partition();
        let ranks = (0..partition.ranks())
            .rfind(|&rank| !partition.owned(rank).is_empty())
            .map_or(1, |last| last + 1);
        let mean = usize::try_from(count.div_ceil(ranks as u64)).unwrap_or(usize::MAX);
        let checked = self.check_ids(count).and_then(|()| self.check_placing(kernel));
        self.layout.agree_on(
            format_args!("creates {count} particles from the id {}", self.next_id),
            checked,
        )?;
        let _call = self.begin("the creation");
        self.reserve(if rank < ranks { mean } else { 0 }, count)?;
        // Most are made on another rank than their owner, so they come in batches.
        let end = self.next_id + count;
        let batch = if ranks == 1 { mean } else { ranks * round_size(mean) };
        while self.next_id < end {
            let batch = batch.min((end - self.next_id) as usize);
            let own = if rank < ranks { share(batch, rank, ranks) } else { 0..0 };
            self.reserve(own.len(), batch as u64)?;
            let slots = self.columns.push_zeros(own.len(), self.next_id + own.start as u64)?;
            self.count_new(batch as u64);
            self.run("create", kernel, LoopPurpose::Place(slots))?;
        }
        Ok(())
    }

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

    /// Makes room for so many more `particles` on this rank, and `on_all`. Collective.
    fn reserve(&mut self, particles: usize, on_all: u64) -> Result<()> {
        let after = self.columns.len.saturating_add(particles);
        self.columns.reserve(self.layout.context(), after, self.total.saturating_add(on_all))
    }

    fn count_new(&mut self, count: u64) {
        self.next_id += count;
        self.total += count;
    }

    /// The rows of `at_least` so many particles, on the host. Collective, but the inner error is this
    /// rank's alone.
    fn collect_rows(&mut self, at_least: usize, next_row: NextRow) -> Result<Result<Vec<u64>>> {
        let context = self.layout.context().clone();
        let width = self.columns.columns.len();
        let too_many = |error: Error| error.context("a copy of the new particles does not fit");
        let announced = at_least.saturating_mul(width * size_of::<u64>());
        let total = context.communicator().all_reduce(at_least as u64, u64::saturating_add)?;
        // The few that a source injects in each step are not worth the messages.
        let _room = if total > (PIECE_BYTES / (width * size_of::<u64>())) as u64 {
            self.reserve(at_least, total)?;
            Some(context.reserve_together(Place::Host, announced).map_err(too_many)?)
        } else {
            None
        };
        let mut rows = Vec::with_capacity(at_least * width);
        let mut allowed = announced + PIECE_BYTES;
        let mut outcome = Ok(());
        while outcome.is_ok() && next_row(&mut rows).is_some() {
            if size_of_val(&rows[..]) > allowed {
                // The node's other ranks may be collecting too, and the columns are yet to come.
                let later = allowed - announced;
                let needs = |rank| PIECE_BYTES + if rank == context.rank() { later } else { 0 };
                outcome =
                    context.reserve(Place::Host, needs).and_then(|room| room.check_still_free());
                allowed += PIECE_BYTES;
            }
        }
        Ok(outcome.map(|()| rows).map_err(too_many))
    }

    fn insert(&mut self, at_least: usize, next_row: NextRow) -> Result<u64> {
        self.check_positions("insert")?;
        let _call = self.begin("insert");
        let (mut rows, collected) = match self.collect_rows(at_least, next_row)? {
            Ok(rows) => (rows, Ok(())),
            Err(error) => (Vec::new(), Err(error)),
        };
        let context = self.layout.context().clone();
        let width = self.columns.columns.len();
        let counts = context.communicator().all_gather(&[(rows.len() / width) as u64])?.concat();
        let checked =
            collected.and(self.check_ids(counts.iter().sum())).and(self.check_rows(&rows));
        self.layout
            .agree_on(format_args!("inserts particles from the id {}", self.next_id), checked)?;
        self.reserve(rows.len() / width, counts.iter().sum())?;
        let first_id = self.next_id + counts[..context.rank()].iter().sum::<u64>();
        rows.chunks_exact_mut(width).zip(0..).for_each(|(row, number)| row[0] = first_id + number);
        self.workspace.rows.append(&mut self.columns, &rows)?;
        drop(rows);
        self.count_new(counts.iter().sum());
        self.settle("insert").map(|()| first_id)
    }

    fn check_rows(&self, rows: &[u64]) -> Result<()> {
        for (number, row) in rows.chunks_exact(self.columns.columns.len()).enumerate() {
            if !self.is_finite(row) {
                let position = self.position_in(row);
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
