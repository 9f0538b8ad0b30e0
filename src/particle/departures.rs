//! Lists the marked particles and sorts them by where they go, on the device.
//!
//! They are listed in the order of their slots, and copied to rows in one pass. All later work is on those
//! rows. The host does not wait for their number, but leaves room for a few more than there were lately.

use std::ops::Range;

use halofield_macros::{kernel, kernel_fn};

use super::columns::Columns;
use super::geometry::bounds_of;
use super::rows::{LABEL, Slots};
use super::schema::Schema;
use super::tiles::first_at_least;
use crate::dispatch::capture::kernel::baseline;
use crate::dispatch::capture::window::{Region, Window};
use crate::dispatch::launch::array::DeviceArray;
use crate::dispatch::launch::parallel::unchecked_for;
use crate::dispatch::launch::scan::prefix_sums;
use crate::dispatch::launch::sort::sort_front;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::plan::particles::{MOST_AXES, ParticleAxis, status};
use crate::dispatch::plan::rows::OtherEnd;
use crate::dispatch::shape::geometry::Geometry;
use crate::error::Result;
use crate::field::wide_layout::WideLayout;
use crate::kernel::scalar::ScalarType;
use crate::layout::IndexBox;

/// A thread lists the marks of so many words.
const CHUNK_WORDS: usize = 4;

#[derive(Default)]
pub(super) struct Departures {
    /// A bit for each slot. All are clear between loops.
    marks: Option<DeviceArray<u32>>,
    /// The marks in each chunk, and before it.
    counts: Option<DeviceArray<u32>>,
    places: Option<DeviceArray<u32>>,
    /// It only ever holds slots that the columns have, and those never shrink.
    slots: Option<DeviceArray<u32>>,
    rows: Option<DeviceArray<u32>>,
    /// For each neighbour and then for the domain, the first and the last coordinate on each axis.
    bounds: Option<DeviceArray<i64>>,
    /// The first of those boxes that holds each particle, in ascending order, and its number in the list.
    boxes: Option<DeviceArray<u32>>,
    order: Option<DeviceArray<u32>>,
    spares: [Option<Buffer>; 2],
    /// How many were marked in the last loops.
    lately: [usize; 3],
}

/// What the host learns of a list.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) marked: usize,
    /// Those of them that there was room for. They leave or are dropped.
    pub(super) holes: usize,
    /// Where those of each box begin in the order, and where the last end.
    starts: Vec<u32>,
}

impl Listing {
    /// The words that it takes after a loop's status.
    pub(super) fn most_words(neighbours: usize) -> usize {
        neighbours + 3
    }

    pub(super) fn new(words: &[u32], room: usize) -> Self {
        let Some((&marked, starts)) = words.split_first() else { return Self::default() };
        Self { marked: marked as usize, holes: room.min(marked as usize), starts: starts.to_vec() }
    }

    /// The entries for the neighbour of this number, or after the last for the ranks that are further.
    pub(super) fn bound_for(&self, neighbour: usize) -> Range<usize> {
        self.starts
            .get(neighbour..neighbour + 2)
            .map_or(0..0, |ends| ends[0] as usize..ends[1] as usize)
    }
}

/// An integer that is ordered as the float with these words is, and beyond all others for a NaN. So one
/// kernel serves both precisions.
#[kernel_fn]
fn ordered(high: u32, low: u32) -> i64 {
    let size = (((high & 0x7fff_ffff) as i64) << 32) | low as i64;
    if high >> 31 == 0 { size } else { -size }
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
            let bounds = Vec::from_iter(bounds.map(|x| match real {
                ScalarType::F32 => ordered((x as f32).to_bits(), 0),
                _ => ordered((x.to_bits() >> 32) as u32, x.to_bits() as u32),
            }));
            self.bounds =
                Some(DeviceArray::from_slice(layout.context().device(), [bounds.len()], &bounds)?);
        }
        Ok(())
    }

    pub(super) fn forget_bounds(&mut self) {
        self.bounds = None;
    }

    /// Counts the marked particles without waiting for a GPU, and gives the room that a list should have.
    pub(super) fn count(
        &mut self,
        columns: &Columns,
        status: &mut DeviceArray<u32>,
    ) -> Result<usize> {
        let device = &columns.device;
        let words = columns.len.div_ceil(32);
        let chunks = words.div_ceil(CHUNK_WORDS);
        let marks = &*DeviceArray::at_least(&mut self.marks, device, words)?;
        let counts = DeviceArray::at_least(&mut self.counts, device, chunks + 1)?;
        let count = kernel!(|n| {
            let mut marked = 0;
            for word in 0..CHUNK_WORDS {
                let word = n[0] as usize * CHUNK_WORDS + word;
                marked += if word < words { marks[word].count_ones() } else { 0 };
            }
            counts[n] = marked;
        });
        // SAFETY: there are so many of each.
        unsafe { unchecked_for(LABEL, chunks + 1, baseline(count))? };
        let places = DeviceArray::at_least(&mut self.places, device, chunks + 1)?;
        prefix_sums(LABEL, counts, places, chunks + 1)?;
        if device.capabilities().transfer_bytes.is_some() {
            let most = self.lately.into_iter().fold(0, usize::max);
            // In steps, so that a GPU's launches repeat.
            return Ok(
                (most + most / 16).next_multiple_of((most / 16).next_power_of_two().max(256))
            );
        }
        self.list(columns, 0, status)?;
        let mut words = [0; status::WORDS + 1];
        status.read_front(&mut words).map(|()| words[status::WORDS] as usize)
    }

    /// After a count: lists the first marked particles in so much `room`, and puts their number after the
    /// words of `status`. If all fit, it clears their marks.
    pub(super) fn list(
        &mut self,
        columns: &Columns,
        room: usize,
        status: &mut DeviceArray<u32>,
    ) -> Result<()> {
        let chunks = columns.len.div_ceil(32 * CHUNK_WORDS);
        let (marks, places) =
            self.marks.as_mut().zip(self.places.as_ref()).expect("they have been counted");
        let slots = DeviceArray::at_least(&mut self.slots, &columns.device, room)?;
        let most = room as u32;
        let list = kernel!(|n| {
            let chunk = n[0] as usize;
            if chunk == 0 {
                status.atomic_store(status::WORDS, places[chunks]);
            }
            let mut place = places[chunk];
            let end = places[chunks.min(chunk + 1)].min(most);
            let mut word = chunk * CHUNK_WORDS;
            while place < end {
                let mut bits = marks.atomic_load(word);
                if places[chunks] <= most {
                    marks.atomic_store(word, 0);
                }
                while (bits != 0) & (place < end) {
                    slots.atomic_store(place, word as u32 * 32 + bits.trailing_zeros());
                    bits &= bits - 1;
                    place += 1;
                }
                word += 1;
            }
        });
        // SAFETY: a chunk's words have as many marks as it has places, and the list has the room.
        unsafe { unchecked_for(LABEL, if room == 0 { 1 } else { chunks.max(1) }, baseline(list)) }
    }

    /// After a list with so much `room`: copies and sorts its particles, and adds the rest of their
    /// [`Listing`] to `status`. It gives the number of that listing's words.
    pub(super) fn sort(
        &mut self,
        (columns, schema): (&Columns, &Schema),
        room: usize,
        status: &mut DeviceArray<u32>,
    ) -> Result<usize> {
        let device = &columns.device;
        let (row, width) = columns.row(false);
        let (first, words) = (row[schema.position].place, row[schema.position].words);
        let rows = &*DeviceArray::at_least(&mut self.rows, device, room * width)?;
        let list = self.slots.as_ref().map(|list| &list.buffer);
        // SAFETY: the list holds slots, and there is a row for each.
        unsafe {
            columns.copy(Slots { list, first: 0, count: room }, OtherEnd::ToRows(&rows.buffer))?
        };

        let bounds = self.bounds.as_ref().expect("they have been learnt");
        let (last, dimensions) = ((bounds.len() / (2 * MOST_AXES)) as u32, schema.dimensions);
        let boxes = DeviceArray::at_least(&mut self.boxes, device, room)?;
        let order = DeviceArray::at_least(&mut self.order, device, room)?;
        let so_far = &*status;
        let find = kernel!(|n| {
            let mut position = [0i64; MOST_AXES];
            for axis in 0..MOST_AXES {
                let low = n[0] as usize * width + first + axis.min(dimensions - 1) * words;
                position[axis] =
                    ordered(rows[low + words - 1], if words == 2 { rows[low] } else { 0 });
            }
            let mut found = if (n[0] as u32) < so_far[status::WORDS] { 0 } else { last };
            while found < last {
                let mut is_within = true;
                for axis in 0..MOST_AXES {
                    let ends = 2 * (found as usize * MOST_AXES + axis);
                    is_within &=
                        (position[axis] >= bounds[ends]) & (position[axis] <= bounds[ends + 1]);
                }
                if is_within {
                    break;
                }
                found += 1;
            }
            boxes[n] = found;
            order[n] = n[0] as u32;
        });
        // SAFETY: there are so many rows and bounds.
        unsafe { unchecked_for(LABEL, room, baseline(find))? };
        sort_front(boxes, order, room, last.ilog2() + 1, &mut self.spares)?;
        let (length, starts) = (room as u32, last as usize + 1);
        assert!(status::WORDS + starts < status.len());
        let report = kernel!(|n| {
            let start = first_at_least(&boxes, length, n[0] as u32);
            status.atomic_store(status::WORDS + 1 + n[0] as usize, start);
        });
        // SAFETY: the status has these words.
        unsafe { unchecked_for(LABEL, starts, baseline(report))? };
        Ok(1 + starts)
    }

    /// After the last list of a loop.
    pub(super) fn finish(&mut self, &Listing { marked, holes, .. }: &Listing) -> Result<()> {
        self.lately = [marked, self.lately[0], self.lately[1]];
        self.marks.iter_mut().filter(|_| marked > holes).try_for_each(|marks| marks.fill(0))
    }

    /// Puts the first so many rows of the order in `messages`.
    ///
    /// # Safety
    /// So many must have been sorted, and have room there.
    pub(super) unsafe fn pack(
        &self,
        columns: &Columns,
        count: usize,
        messages: &Buffer,
    ) -> Result<()> {
        let (rows, order) =
            self.rows.as_ref().zip(self.order.as_ref()).expect("they have been sorted");
        let width = columns.row_bytes() / size_of::<u32>();
        let geometry =
            Geometry::packed(IndexBox::new([0, 0], [count as i64, width as i64])?.widen());
        // SAFETY: passed on to the caller.
        unsafe {
            let mut packed =
                Window::<u32, 2>::new(Region { buffer: messages, geometry, element_bytes: 4 });
            let indices = packed.indices();
            let copy = kernel!(|i| packed[i] = rows[order[i[0]] as usize * width + i[1] as usize]);
            unchecked_for(LABEL, indices, baseline(copy))
        }
    }

    /// The slots of some `entries` of the order, which then serve for nothing else.
    pub(super) fn take_slots(&mut self, entries: Range<usize>) -> Result<Slots<'_>> {
        let (Some(slots), Some(order)) =
            (&self.slots, self.order.as_mut().filter(|_| !entries.is_empty()))
        else {
            return Ok(Slots::run(0, 0));
        };
        assert!(entries.end <= order.len());
        let range = entries.start as i64..entries.end as i64;
        // SAFETY: the order holds numbers of the list.
        unsafe { unchecked_for(LABEL, range, baseline(kernel!(|n| order[n] = slots[order[n]])))? };
        Ok(Slots { list: Some(&order.buffer), first: entries.start, count: entries.len() })
    }

    /// The list, which begins with the holes.
    pub(super) fn holes(&mut self, columns: &Columns) -> Result<&DeviceArray<u32>> {
        Ok(DeviceArray::at_least(&mut self.slots, &columns.device, 0)?)
    }
}
