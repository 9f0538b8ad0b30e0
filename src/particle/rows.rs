//! Particles as rows: in messages, where each scalar keeps its width, and on the host, where each has a
//! word of 64 bits.

use super::columns::{Column, Columns, with_array};
use crate::dispatch::launch::backend::copy_rows;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::profile::Call;
use crate::dispatch::plan::rows::{OtherEnd, RowColumn, RowCopy};
use crate::error::Result;

pub(super) const LABEL: &str = "move particles";

/// So many slots: the entries of a list from `first` on, or without one those numbers themselves.
#[derive(Clone, Copy)]
pub(super) struct Slots<'a> {
    pub(super) list: Option<&'a Buffer>,
    pub(super) first: usize,
    pub(super) count: usize,
}

impl Slots<'_> {
    pub(super) fn run(first: usize, count: usize) -> Self {
        Self { list: None, first, count }
    }
}

impl Columns {
    /// Where each column is in a row, and the words of that.
    pub(super) fn row(&self, is_padded: bool) -> (Vec<RowColumn<'_>>, usize) {
        let mut end = 0;
        let columns = Vec::from_iter(self.columns.iter().map(|column| {
            let words = if let Column::Wide(_) = column { 2 } else { 1 };
            let place = end;
            end += if is_padded { 2 } else { words };
            RowColumn { buffer: with_array!(column, array => &array.buffer), words, place }
        }));
        (columns, end)
    }

    /// Copies between `slots` and rows as messages have them, or other slots.
    ///
    /// # Safety
    /// As for [`copy_rows`].
    pub(super) unsafe fn copy(&self, slots: Slots, other: OtherEnd) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.copy_as(self.row(false), false, slots, other) }
    }

    /// The same for these columns, in rows of so many words.
    pub(super) unsafe fn copy_as(
        &self,
        (columns, row_words): (Vec<RowColumn>, usize),
        is_padded: bool,
        Slots { list, first, count }: Slots,
        other: OtherEnd,
    ) -> Result<()> {
        let work = RowCopy { columns: &columns, row_words, is_padded, count, list, first, other };
        // SAFETY: passed on to the caller.
        let copy = || unsafe { copy_rows(&self.device, &work) };
        Call::begin(LABEL, &self.device).time_on(&self.device, copy)
    }

    /// So many pass to or from the host at once: a GPU is waited for each time, and a CPU has a cache.
    fn rows_at_once(&self) -> usize {
        let on_host = self.device.threads() << 14;
        let words = self.device.capabilities().transfer_bytes.map_or(on_host, |bytes| bytes / 4);
        words.div_ceil(self.columns.len())
    }
}

/// The memory in which rows pass to and from the host.
#[derive(Default)]
pub(super) struct HostRows {
    on_device: Option<Buffer>,
    on_host: Vec<u64>,
}

impl HostRows {
    /// Lets `take` see the particles from slot `first` on, some at a time.
    pub(super) fn read(
        &mut self,
        columns: &Columns,
        first: usize,
        count: usize,
        take: &mut dyn FnMut(&[u64]),
    ) -> Result<()> {
        assert!(first + count <= columns.capacity);
        // SAFETY: those are slots.
        unsafe { self.read_slots(columns, Slots::run(first, count), take) }
    }

    /// # Safety
    /// The columns must have these slots.
    pub(super) unsafe fn read_slots(
        &mut self,
        columns: &Columns,
        slots: Slots,
        take: &mut dyn FnMut(&[u64]),
    ) -> Result<()> {
        for done in (0..slots.count).step_by(columns.rows_at_once()) {
            let count = columns.rows_at_once().min(slots.count - done);
            let words = count * columns.columns.len();
            let packed = Buffer::at_least(&mut self.on_device, &columns.device, words, 8)?;
            let slots = Slots { first: slots.first + done, count, ..slots };
            self.on_host.resize(words, 0);
            // SAFETY: the caller vouches for the slots, and the buffer is this one's own and has room.
            unsafe {
                columns.copy_as(columns.row(true), true, slots, OtherEnd::ToRows(packed))?;
                packed.read_front(bytemuck::cast_slice_mut(&mut self.on_host))?;
            }
            take(&self.on_host);
        }
        Ok(())
    }

    /// Adds the particles of `rows`, for which there must be room.
    pub(super) fn append(&mut self, columns: &mut Columns, rows: &[u64]) -> Result<()> {
        let width = columns.columns.len();
        let mut len = columns.len;
        assert!(len + rows.len() / width <= columns.capacity);
        for rows in rows.chunks(columns.rows_at_once() * width) {
            let packed = Buffer::at_least(&mut self.on_device, &columns.device, rows.len(), 8)?;
            packed.write_front(bytemuck::cast_slice(rows))?;
            let slots = Slots::run(len, rows.len() / width);
            // SAFETY: the columns have these slots, and are borrowed exclusively.
            unsafe { columns.copy_as(columns.row(true), true, slots, OtherEnd::FromRows(packed))? };
            len += slots.count;
        }
        columns.len = len;
        Ok(())
    }
}
