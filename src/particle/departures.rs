//! Lists the marked particles by where they go, on the device.
//!
//! A thread takes a chunk of slots. It counts that chunk's particles into its column of a table, which
//! has a row for all of them, one for each neighbour, and one for those that go further. The prefix sums
//! of that table are the places in the list. So the list is in the order of the slots within each row,
//! and repeats from run to run.

use std::ops::Range;

use halofield_macros::kernel;

use super::columns::{Columns, as_numbers};
use super::geometry::bounds_of;
use super::rows::{LABEL, Slots};
use super::schema::Schema;
use super::tiles::coordinates;
use crate::dispatch::capture::kernel::baseline;
use crate::dispatch::launch::array::DeviceArray;
use crate::dispatch::launch::parallel::unchecked_for;
use crate::dispatch::launch::scan::prefix_sums;
use crate::dispatch::plan::particles::{MOST_AXES, ParticleAxis, status};
use crate::error::Result;
use crate::field::wide_layout::WideLayout;
use crate::kernel::scalar::{Real, ScalarType};

/// A chunk has a word of marks for each row of the table, within these limits.
const CHUNK_WORDS: [usize; 2] = [4, 64];

#[derive(Default)]
pub(super) struct Departures {
    /// A bit for each slot. All are clear between loops.
    marks: Option<DeviceArray<u32>>,
    /// For each neighbour and then for the domain, the first and the last coordinate on each axis.
    bounds: Option<DeviceArray<u64>>,
    counts: Option<DeviceArray<u32>>,
    places: Option<DeviceArray<u32>>,
    /// It only ever holds slots that the columns have, and those never shrink.
    slots: Option<DeviceArray<u32>>,
    table: Table,
}

#[derive(Clone, Copy, Default)]
struct Table {
    rows: usize,
    chunks: usize,
    chunk_words: usize,
}

/// The particles whose marks are read.
#[derive(Clone, Copy)]
pub(super) struct Marked<'a> {
    pub(super) columns: &'a Columns,
    pub(super) schema: &'a Schema,
}

/// Where each row of the table begins in the list, and where the last ends.
#[derive(Default)]
pub(super) struct Listing(pub(super) Vec<u32>);

impl Listing {
    /// The words that it takes after a loop's status.
    pub(super) fn most_words(neighbours: usize) -> usize {
        neighbours + 3
    }

    fn row(&self, row: usize) -> Range<usize> {
        self.0.get(row..row + 2).map_or(0..0, |ends| ends[0] as usize..ends[1] as usize)
    }

    /// All that leave, those that are dropped too. They come first in the list.
    pub(super) fn holes(&self) -> usize {
        self.row(0).len()
    }

    /// The entries for the neighbour of this number, or after the last for the ranks that are further.
    pub(super) fn bound_for(&self, neighbour: usize) -> Range<usize> {
        self.row(1 + neighbour)
    }
}

impl Departures {
    pub(super) fn marks(&mut self, columns: &Columns) -> Result<&DeviceArray<u32>> {
        Ok(DeviceArray::at_least(&mut self.marks, &columns.device, columns.len.div_ceil(32))?)
    }

    /// For particles that may go to these `neighbours`, unless it has been done for the present faces.
    pub(super) fn learn_bounds(
        &mut self,
        (layout, axes): (&WideLayout, &[ParticleAxis]),
        real: ScalarType,
        neighbours: &[usize],
    ) -> Result<()> {
        if self.bounds.is_none() {
            let boxes = neighbours.iter().map(|&rank| layout.partition().owned(rank));
            let bounds =
                boxes.chain([layout.domain()]).flat_map(|cells| bounds_of(axes, real, cells));
            let mut bytes = Vec::from_iter(bounds.flat_map(|x| match real {
                ScalarType::F32 => (x as f32).to_ne_bytes().to_vec(),
                _ => x.to_ne_bytes().to_vec(),
            }));
            bytes.resize((neighbours.len() + 1) * 2 * MOST_AXES * 8, 0);
            let words = bytemuck::pod_collect_to_vec(&bytes);
            self.bounds =
                Some(DeviceArray::from_slice(layout.context().device(), [words.len()], &words)?);
        }
        Ok(())
    }

    pub(super) fn forget_bounds(&mut self) {
        self.bounds = None;
    }

    /// Counts the marked particles among the first `slots`, and puts the words of their [`Listing`] after
    /// those of `status`. It does not wait for a GPU, and returns the number of those words.
    pub(super) fn count(
        &mut self,
        marked: Marked,
        slots: usize,
        drops_all: bool,
        status: &mut DeviceArray<u32>,
    ) -> Result<usize> {
        let device = &marked.columns.device;
        let boxes = self.bounds.as_ref().filter(|_| !drops_all).map_or(0, DeviceArray::len);
        let rows = 1 + boxes / (2 * MOST_AXES);
        let chunk_words = rows.clamp(CHUNK_WORDS[0], CHUNK_WORDS[1]);
        let chunks = slots.div_ceil(32 * chunk_words);
        self.table = Table { rows, chunks, chunk_words };
        let length = rows * chunks + 1;
        DeviceArray::at_least(&mut self.counts, device, length)?;
        self.visit(marked, false)?;
        let counts = self.counts.as_ref().expect("it has been made");
        let places = DeviceArray::at_least(&mut self.places, device, length)?;
        prefix_sums(LABEL, counts, places, length)?;
        assert!(status::WORDS + rows < status.len());
        let report = kernel!(|n| {
            let row = n[0] as usize;
            status.atomic_store(status::WORDS + row, places[row * chunks]);
        });
        // SAFETY: both have these entries.
        unsafe { unchecked_for(LABEL, rows + 1, baseline(report))? };
        Ok(rows + 1)
    }

    /// After a count: the most slots from the first on of which at `most` so many are marked.
    pub(super) fn slots_with(&self, most: usize) -> Result<usize> {
        let mut before = vec![0; self.table.chunks + 1];
        self.places.as_ref().expect("they have been counted").read_front(&mut before)?;
        let chunks = before.partition_point(|&marked| marked as usize <= most) - 1;
        Ok(chunks * 32 * self.table.chunk_words)
    }

    /// Lists those that were counted last, which has given `listing`, and clears all marks.
    pub(super) fn list(&mut self, marked: Marked, listing: &Listing) -> Result<()> {
        let length = listing.0.last().map_or(0, |&end| end as usize);
        DeviceArray::at_least(&mut self.slots, &marked.columns.device, length)?;
        self.visit(marked, true)?;
        let has_seen_all = self.table.chunks * 32 * self.table.chunk_words >= marked.columns.len;
        self.marks.iter_mut().filter(|_| !has_seen_all).try_for_each(|marks| marks.fill(0))
    }

    /// Some entries of the list.
    pub(super) fn slots(&self, entries: Range<usize>) -> Slots<'_> {
        let list = self.slots.as_ref().map(|list| &list.buffer);
        Slots { list, first: entries.start, count: entries.len() }
    }

    /// The list, which begins with the holes.
    pub(super) fn holes(&mut self, columns: &Columns) -> Result<&DeviceArray<u32>> {
        Ok(DeviceArray::at_least(&mut self.slots, &columns.device, 0)?)
    }

    fn visit(&mut self, marked: Marked, lists: bool) -> Result<()> {
        let is_single = marked.schema.real() == ScalarType::F32;
        if is_single {
            self.visit_as::<f32>(marked, lists)
        } else {
            self.visit_as::<f64>(marked, lists)
        }
    }

    fn visit_as<T: Real>(&mut self, Marked { columns, schema }: Marked, lists: bool) -> Result<()> {
        let Table { rows, chunks, chunk_words } = self.table;
        let device = &columns.device;
        let words = columns.len.div_ceil(32);
        let marks = DeviceArray::at_least(&mut self.marks, device, words)?;
        let slots = DeviceArray::at_least(&mut self.slots, device, 0)?;
        let table = if lists { &mut self.places } else { &mut self.counts };
        let table = table.as_mut().expect("it has been made");
        let [x, y, z] = coordinates::<T>(columns, schema);
        // With one row, no bounds are read.
        let [any, ..] = coordinates::<T>(columns, schema);
        let bounds = self.bounds.as_ref().map_or(any, as_numbers::<T>);
        let visit = kernel!(|n| {
            let chunk = n[0] as usize;
            if !lists {
                for row in 0..rows {
                    table.atomic_store(row * chunks + chunk, 0);
                }
            }
            let mut hole = table.atomic_load(chunk);
            for word in chunk * chunk_words..words.min((chunk + 1) * chunk_words) {
                let mut bits = marks.atomic_load(word);
                if lists & (bits != 0) {
                    marks.atomic_store(word, 0);
                }
                while bits != 0 {
                    let slot = word as u32 * 32 + bits.trailing_zeros();
                    bits &= bits - 1;
                    if lists {
                        slots.atomic_store(hole, slot);
                    }
                    hole += 1;
                    let position = [x[slot], y[slot], z[slot]];
                    for row in 1..rows {
                        let mut is_within = true;
                        for axis in 0..MOST_AXES {
                            let ends = 2 * ((row - 1) * MOST_AXES + axis);
                            is_within &= (position[axis] >= bounds[ends])
                                & (position[axis] <= bounds[ends + 1]);
                        }
                        if is_within {
                            let place = table.atomic_load(row * chunks + chunk);
                            table.atomic_store(row * chunks + chunk, place + 1);
                            if lists {
                                slots.atomic_store(place, slot);
                            }
                            break;
                        }
                    }
                }
            }
            table.atomic_store(chunk, hole);
        });
        // SAFETY: only particles are marked, the bounds have a box for each row but the first, and the
        // list has room for all that were counted.
        unsafe { unchecked_for(LABEL, chunks, baseline(visit)) }
    }
}
