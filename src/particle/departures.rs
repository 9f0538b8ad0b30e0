//! Takes the marked particles out of the columns, and puts those that arrive in, on the device.
//!
//! Arrivals fill the holes, and the last particles fill the holes that remain. All of it goes by
//! the order of the slots, so it repeats from run to run.

use halofield_macros::kernel;

use super::columns::{Column, Columns, with_array};
use crate::dispatch::capture::kernel::{baseline, checked, proved};
use crate::dispatch::capture::reduce::combiner::Sum;
use crate::dispatch::launch::array::DeviceArray;
use crate::dispatch::launch::parallel::{parallel_for, unchecked_for};
use crate::dispatch::launch::scan::parallel_scan;
use crate::dispatch::plan::scan::Scan;
use crate::error::Result;
use crate::kernel::scalar::Scalar;

const LABEL: &str = "move particles";

/// Particles pass to and from the host as rows, with a word for each column, so many at once. A GPU
/// is waited for each time, and a CPU runs through them once for each column, in its cache.
fn rows_at_once(columns: &Columns) -> usize {
    let device = &columns.device;
    let words =
        device.capabilities().transfer_bytes.map_or(device.threads() << 14, |bytes| bytes / 4);
    words.div_ceil(columns.columns.len())
}

#[derive(Default)]
pub(super) struct Departures {
    /// A bit for each slot. All are clear between loops.
    marks: Option<DeviceArray<u32>>,
    /// For each word of those, the marks before it.
    marks_before: Option<DeviceArray<u32>>,
    /// The slots of the particles that leave now, in ascending order. It only ever holds slots that
    /// the columns have, and those never shrink.
    holes: Option<DeviceArray<u32>>,
    rows: Option<DeviceArray<u64>>,
    rows_on_host: Vec<u64>,
}

impl Departures {
    pub(super) fn marks(&mut self, columns: &Columns) -> Result<&DeviceArray<u32>> {
        Ok(DeviceArray::at_least(&mut self.marks, &columns.device, columns.len.div_ceil(32))?)
    }

    /// Lists the first marked particles, at `most` so many, and returns how many are marked in all.
    pub(super) fn list(&mut self, columns: &Columns, most: usize) -> Result<usize> {
        let device = &columns.device;
        let words = columns.len.div_ceil(32);
        let marks = DeviceArray::at_least(&mut self.marks, device, words)?;
        let before = DeviceArray::at_least(&mut self.marks_before, device, words)?;
        let marked = parallel_scan(
            LABEL,
            words,
            Sum,
            Scan::Exclusive,
            before,
            proved(kernel!(|word| marks[word].count_ones())),
        )? as usize;
        let listed = marked.min(most);
        let holes = DeviceArray::at_least(&mut self.holes, device, listed)?;
        parallel_for(
            LABEL,
            words,
            checked(kernel!(|word| {
                let mut bits = marks[word];
                let mut hole = before[word] as usize;
                while (bits != 0) & (hole < listed) {
                    holes.atomic_store(hole, word[0] as u32 * 32 + bits.trailing_zeros());
                    bits &= bits - 1;
                    hole += 1;
                }
            })),
        )?;
        Ok(marked)
    }

    /// Lets `take` see the first `count` listed particles, or without a list those from `first` on.
    pub(super) fn read(
        &mut self,
        columns: &Columns,
        first: Option<usize>,
        count: usize,
        take: &mut dyn FnMut(&[u64]),
    ) -> Result<()> {
        let width = columns.columns.len();
        let holes = &*DeviceArray::at_least(&mut self.holes, &columns.device, 0)?;
        for done in (0..count).step_by(rows_at_once(columns)) {
            let count = rows_at_once(columns).min(count - done);
            let slots = Slots {
                holes,
                listed: first.map_or(usize::MAX, |_| 0),
                then: first.unwrap_or(0),
                skipped: done,
            };
            let packed = DeviceArray::at_least(&mut self.rows, &columns.device, count * width)?;
            for (number, column) in columns.columns.iter().enumerate() {
                with_array!(column, array => pack(array, &slots, count, packed, [number, width]))?;
            }
            self.rows_on_host.resize(count * width, 0);
            packed.read_front(&mut self.rows_on_host)?;
            take(&self.rows_on_host);
        }
        Ok(())
    }

    /// Removes the `listed` particles, and adds those of `rows`, for which there must be room.
    pub(super) fn replace(
        &mut self,
        columns: &mut Columns,
        listed: usize,
        rows: &[u64],
    ) -> Result<()> {
        let width = columns.columns.len();
        let device = &columns.device;
        let old_len = columns.len;
        let arrivals = rows.len() / width;
        let holes = &*DeviceArray::at_least(&mut self.holes, device, 0)?;
        let at_once = rows_at_once(columns);
        for (piece, rows) in rows.chunks(at_once * width).enumerate() {
            let slots = Slots { holes, listed, then: old_len, skipped: piece * at_once };
            let packed = DeviceArray::at_least(&mut self.rows, device, rows.len())?;
            packed.write_front(rows)?;
            for (number, column) in columns.columns.iter_mut().enumerate() {
                with_array!(column, array => unpack(array, &slots, rows.len() / width, packed, [number, width]))?;
            }
        }
        columns.len = old_len + arrivals - listed;
        if let (Some(marks), Some(before), true) = (&mut self.marks, &self.marks_before, listed > 0)
        {
            let tail = Tail {
                marks,
                before,
                holes,
                listed: listed as u32,
                slots: columns.len.min(old_len)..old_len,
                filled: arrivals,
            };
            columns
                .columns
                .iter_mut()
                .try_for_each(|column| with_array!(column, array => close_holes(array, &tail)))?;
            marks.fill(0)?;
        }
        Ok(())
    }
}

/// The slots of some rows: the first `listed` holes and `then` consecutive ones, less the `skipped`.
struct Slots<'a> {
    holes: &'a DeviceArray<u32>,
    listed: usize,
    then: usize,
    skipped: usize,
}

impl Slots<'_> {
    /// Checks that so many rows are in the list, and their slots among so many.
    fn check(&self, rows: usize, slots: usize) {
        let end = self.skipped + rows;
        assert!(
            end.min(self.listed) <= self.holes.len()
                && self.then + end.saturating_sub(self.listed) <= slots
        );
    }
}

fn pack<S: Scalar>(
    array: &DeviceArray<S>,
    slots: &Slots,
    count: usize,
    packed: &mut DeviceArray<u64>,
    [column, width]: [usize; 2],
) -> Result<()> {
    let &Slots { holes, listed, then, skipped } = slots;
    slots.check(count, array.len());
    assert!(column < width && count * width <= packed.len());
    let kernel = baseline(kernel!(|n| {
        let row = n[0] as usize + skipped;
        let slot = if row < listed { holes[row] as usize } else { then + row - listed };
        packed.atomic_store(n[0] as usize * width + column, u64::of(array[slot]));
    }));
    // SAFETY: the lengths have been checked, and every hole is a slot.
    unsafe { unchecked_for(LABEL, 0..count, kernel) }
}

fn unpack<S: Scalar>(
    array: &mut DeviceArray<S>,
    slots: &Slots,
    count: usize,
    packed: &DeviceArray<u64>,
    [column, width]: [usize; 2],
) -> Result<()> {
    let &Slots { holes, listed, then, skipped } = slots;
    slots.check(count, array.len());
    assert!(column < width && count * width <= packed.len());
    let kernel = baseline(kernel!(|n| {
        let row = n[0] as usize + skipped;
        let slot = if row < listed { holes[row] as usize } else { then + row - listed };
        array.atomic_store(slot, S::of(packed[n[0] as usize * width + column]));
    }));
    // SAFETY: as for packing.
    unsafe { unchecked_for(LABEL, 0..count, kernel) }
}

/// The `slots` that are given up, after arrivals have `filled` the first of the `listed` holes.
struct Tail<'a> {
    marks: &'a DeviceArray<u32>,
    before: &'a DeviceArray<u32>,
    holes: &'a DeviceArray<u32>,
    listed: u32,
    slots: std::ops::Range<usize>,
    filled: usize,
}

/// The last particle that stays goes to the first hole that is left, and so on inwards.
fn close_holes<S: Scalar>(array: &mut DeviceArray<S>, tail: &Tail) -> Result<()> {
    let Tail { marks, before, holes, .. } = tail;
    let listed = tail.listed;
    let filled = tail.filled;
    let last = tail.slots.end - 1;
    parallel_for(
        LABEL,
        tail.slots.clone(),
        checked(kernel!(|n| {
            let slot = n[0] as usize;
            let word = marks[slot / 32];
            let bit = 1u32 << (slot % 32);
            let holes_before = (before[slot / 32] + (word & (bit - 1)).count_ones()).min(listed);
            if (word & bit == 0) | (holes_before == listed) {
                let staying_after = last - slot - (listed - holes_before) as usize;
                array.atomic_store(holes[filled + staying_after], array.atomic_load(slot));
            }
        })),
    )
}
