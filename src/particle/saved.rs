//! A species as a checkpoint sees it: some counts, and rows with a word for each column.

use std::ops::Range;

use super::columns::Columns;
use super::container::{LoopWorkspace, Particles, Species};
use super::geometry::{cell_of, owner_of};
use super::rows::HostRows;
use super::tiles::Tiles;
use crate::comm::Communicator;
use crate::dispatch::shape::parts::share;
use crate::error::{Error, Result, bail, error};
use crate::kernel::scalar::ScalarType;

/// Rows are packed a column at a time, so a slab should stay in the cache.
const SLAB_WORDS: usize = 1 << 17;

/// What is the same on all ranks.
#[derive(Clone, Debug)]
pub(crate) struct Counts {
    pub(crate) total: u64,
    pub(crate) next_id: u64,
    /// At the lower and the upper face of each axis.
    pub(crate) absorbed: Vec<[u64; 2]>,
}

/// Fills rows with the saved particles from this number on.
pub(crate) type ReadRows<'a> = &'a mut dyn FnMut(usize, &mut [u64]) -> Result<()>;

/// A species of any type and dimension.
pub(crate) trait Saved {
    /// The attribute's name and the scalar's type for each word of a row after the id.
    fn attribute_columns(&self) -> &[(&'static str, ScalarType)];

    fn counts(&self) -> Counts;

    fn owned(&self) -> usize;

    /// Gives this rank's rows, some at a time. One that could not be restored is an error.
    fn for_each_slab(&self, visit: &mut dyn FnMut(&[u64]) -> Result<()>) -> Result<()>;

    /// Replaces the particles by the saved ones. Collective.
    fn restore(&mut self, counts: &Counts, read: ReadRows) -> Result<()>;
}

impl<P, const D: usize> Particles<P, D> {
    pub(crate) fn saved(&self) -> &dyn Saved {
        &self.species
    }

    pub(crate) fn saved_mut(&mut self) -> &mut dyn Saved {
        &mut self.species
    }
}

impl Saved for Species {
    fn attribute_columns(&self) -> &[(&'static str, ScalarType)] {
        &self.schema.columns[1..]
    }

    fn counts(&self) -> Counts {
        Counts { total: self.total, next_id: self.next_id, absorbed: self.absorbed.to_vec() }
    }

    fn owned(&self) -> usize {
        self.columns.len
    }

    fn for_each_slab(&self, visit: &mut dyn FnMut(&[u64]) -> Result<()>) -> Result<()> {
        let mut packer = HostRows::default();
        let mut rows = Vec::new();
        let len = self.columns.len;
        for first in (0..len).step_by(self.slab_rows()) {
            rows.clear();
            let count = self.slab_rows().min(len - first);
            packer.read(&self.columns, first, count, &mut |read| rows.extend(read))?;
            for row in rows.chunks_exact(self.schema.columns.len()) {
                self.check_position(row)?;
            }
            visit(&rows)?;
        }
        Ok(())
    }

    fn restore(&mut self, counts: &Counts, read: ReadRows) -> Result<()> {
        let ranks = self.layout.context().communicator().clone();
        // A first pass finds bad rows before anything changes, and lets the columns be made once.
        let owned = sum_over(&ranks, &ranks.agree(self.count_by_owner(counts, read))?)?;

        let device = self.columns.device.clone();
        let layout = &self.layout;
        let empty = || Columns::new(&device, &self.schema);
        let fresh = empty().and_then(|none| Ok((none, empty()?, LoopWorkspace::new(layout)?)));
        let (none, mut columns, workspace) = ranks.agree(fresh)?;
        (self.columns, self.workspace, self.tiles) = (none, workspace, Tiles::default());
        (self.total, self.fullest, self.has_lost_positions) = (0, 0, false);

        columns.reserve(self.layout.context(), owned[ranks.rank()], counts.total)?;
        self.distribute(counts, read, &mut columns)?;
        (self.columns, self.total, self.next_id) = (columns, counts.total, counts.next_id);
        self.absorbed.copy_from_slice(&counts.absorbed);
        self.settle("load particles")
    }
}

impl Species {
    fn slab_rows(&self) -> usize {
        SLAB_WORDS.div_ceil(self.schema.columns.len())
    }

    /// This rank's share of the saved particles, in as many slabs as on every other rank.
    fn slabs_to_read(&self, total: u64) -> impl Iterator<Item = Range<usize>> {
        let context = self.layout.context();
        let total = total as usize;
        let own = share(total, context.rank(), context.ranks());
        let slabs = total.div_ceil(context.ranks()).div_ceil(self.slab_rows());
        (0..slabs).map(move |slab| {
            let part = share(own.len(), slab, slabs);
            own.start + part.start..own.start + part.end
        })
    }

    #[inline]
    fn check_position(&self, row: &[u64]) -> Result<()> {
        if self.is_finite(row) { Ok(()) } else { Err(self.lost(row)) }
    }

    #[cold]
    fn lost(&self, row: &[u64]) -> Error {
        let position = self.position_in(row);
        error!(InvalidInput, "particle {} is at {position:?}; a position must be finite", row[0])
    }

    /// Reads a slab into `rows`, and gives each row after its owner.
    fn read_slab(
        &self,
        slab: Range<usize>,
        (next_id, read): (u64, ReadRows),
        rows: &mut Vec<u64>,
        mut visit: impl FnMut(usize, &[u64]),
    ) -> Result<()> {
        let width = self.schema.columns.len();
        rows.resize(slab.len() * width, 0);
        read(slab.start, rows)?;
        for row in rows.chunks_exact(width) {
            if row[0] >= next_id {
                bail!(InvalidInput, "a particle has the id {}, but the next is {next_id}", row[0]);
            }
            self.check_position(row)?;
            visit(owner_of(&self.layout, cell_of(&self.axes, &self.schema, row)), row);
        }
        Ok(())
    }

    fn count_by_owner(&self, counts: &Counts, read: ReadRows) -> Result<Vec<usize>> {
        let mut owned = vec![0; self.layout.context().ranks()];
        let mut rows = Vec::new();
        for slab in self.slabs_to_read(counts.total) {
            self.read_slab(slab, (counts.next_id, read), &mut rows, |owner, _| owned[owner] += 1)?;
        }
        Ok(owned)
    }

    /// Brings every saved particle to the `columns` of its owner. Collective.
    fn distribute(&self, counts: &Counts, read: ReadRows, columns: &mut Columns) -> Result<()> {
        let ranks = self.layout.context().communicator();
        let width = self.schema.columns.len();
        let mut unpacker = HostRows::default();
        let mut rows = Vec::new();
        for slab in self.slabs_to_read(counts.total) {
            let mut parcels = vec![Vec::new(); ranks.ranks()];
            ranks.agree(self.read_slab(
                slab,
                (counts.next_id, read),
                &mut rows,
                |owner, row| {
                    parcels[owner].extend_from_slice(row);
                },
            ))?;
            // The slabs of all ranks may be for one of them, which then takes them in turns.
            let arriving = sum_over(ranks, &Vec::from_iter(parcels.iter().map(Vec::len)))?;
            let turns = arriving.into_iter().max().unwrap_or(0).div_ceil(2 * SLAB_WORDS);
            for turn in 0..turns {
                let parts = parcels.iter().map(|parcel| {
                    let part = share(parcel.len() / width, turn, turns);
                    parcel[part.start * width..part.end * width].to_vec()
                });
                let arrived = ranks.all_to_all(parts.collect())?.concat();
                let after = columns.len + arrived.len() / width;
                columns.reserve(self.layout.context(), after, counts.total)?;
                ranks.agree(unpacker.append(columns, &arrived))?;
            }
        }
        Ok(())
    }
}

/// The sums of the ranks' lists, element by element. Collective.
fn sum_over(ranks: &Communicator, own: &[usize]) -> Result<Vec<usize>> {
    let numbers = bytemuck::pod_collect_to_vec::<u8, usize>;
    let sums = ranks.all_reduce_bytes(bytemuck::cast_slice(own).to_vec(), |left, right| {
        let pairs = numbers(left).into_iter().zip(numbers(right));
        pairs.flat_map(|(left, right)| (left + right).to_ne_bytes()).collect()
    })?;
    Ok(numbers(&sums))
}
