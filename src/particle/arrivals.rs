//! Puts the particles that arrive into the holes of those that have left, on the device.
//!
//! Each takes a hole of its own tile while there is one, so it is no stray. The others take the holes that
//! are left, in order, and then new slots. If holes remain, the last particles move into them.

use halofield_macros::kernel;

use super::columns::{Columns, as_numbers};
use super::rows::{LABEL, Slots};
use super::schema::Schema;
use super::tiles::{Tiles, find_tiles, first_at_least};
use crate::dispatch::capture::kernel::baseline;
use crate::dispatch::launch::array::DeviceArray;
use crate::dispatch::launch::parallel::unchecked_for;
use crate::dispatch::launch::scan::prefix_sums;
use crate::dispatch::launch::sort::sort_front;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::plan::particles::{MOST_AXES, ParticleAxis};
use crate::dispatch::plan::rows::{OtherEnd, RowColumn};
use crate::error::Result;
use crate::kernel::scalar::{Real, ScalarType};

/// Fewer cost less as strays than the launches that would place them.
const LEAST_MATCHED: usize = 512;

#[derive(Default)]
pub(super) struct Arrivals {
    coordinates: [Option<DeviceArray<u64>>; MOST_AXES],
    /// The tiles of the arrivals in ascending order, and the rows that have them.
    keys: Option<DeviceArray<u32>>,
    order: Option<DeviceArray<u32>>,
    spares: [Option<Buffer>; 2],
    /// For each tile its first key and its first hole, how many of those are matched, and the sums of that.
    firsts: Option<DeviceArray<[u32; 2]>>,
    matched: Option<DeviceArray<u32>>,
    matched_before: Option<DeviceArray<u32>>,
    /// The slot for each arrival, and then for each of the slots that are given up.
    targets: Option<DeviceArray<u32>>,
}

/// One rank's change of particles.
#[derive(Clone, Copy)]
pub(super) struct Turnover<'a> {
    /// It begins with so many `holes`, in ascending order.
    pub(super) list: &'a DeviceArray<u32>,
    pub(super) holes: usize,
    /// It has so many `arrivals`, unless there are none.
    pub(super) rows: Option<&'a Buffer>,
    pub(super) arrivals: usize,
}

impl Arrivals {
    /// # Safety
    /// `turnover` must be as it says, with holes among the particles, and there must be room.
    pub(super) unsafe fn place(
        &mut self,
        columns: &mut Columns,
        (schema, axes, tiles): (&Schema, &[ParticleAxis], &Tiles),
        turnover: Turnover,
    ) -> Result<()> {
        let Turnover { holes, rows, arrivals, .. } = turnover;
        let new_len = columns.len + arrivals - holes;
        assert!(new_len <= columns.capacity);
        let mut matched_tiles = 0;
        if let Some((rows, starts)) = rows.zip(tiles.starts_on_device())
            && arrivals.min(holes) >= LEAST_MATCHED
        {
            matched_tiles = tiles.starts.len() - 1;
            // SAFETY: passed on to the caller.
            unsafe { self.sort_by_tile(columns, schema, axes, rows, arrivals)? };
            self.match_tiles(turnover, starts, matched_tiles, new_len)?;
        }
        let given_up = holes.saturating_sub(arrivals);
        if arrivals + given_up > 0 {
            let list =
                Some(&self.find_targets(turnover, matched_tiles, [columns.len, new_len])?.buffer);
            // SAFETY: each target is a hole or a new slot and is taken once, or is its own source.
            unsafe {
                if let Some(rows) = rows {
                    columns.copy(
                        Slots { list, first: 0, count: arrivals },
                        OtherEnd::FromRows(rows),
                    )?;
                }
                if given_up > 0 {
                    let slots = Slots { list, first: arrivals, count: given_up };
                    columns.copy(slots, OtherEnd::FromSlots(new_len))?;
                }
            }
        }
        columns.len = new_len;
        Ok(())
    }

    /// # Safety
    /// There must be so many `rows`.
    unsafe fn sort_by_tile(
        &mut self,
        columns: &Columns,
        schema: &Schema,
        axes: &[ParticleAxis],
        rows: &Buffer,
        count: usize,
    ) -> Result<()> {
        let device = &columns.device;
        let slots = self.coordinates.iter_mut().take(axes.len());
        let arrays = slots.map(|slot| Ok(&*DeviceArray::at_least(slot, device, count)?));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let (all, row_words) = columns.row(false);
        let position = all[schema.position..].iter().zip(&arrays);
        let position =
            position.map(|(column, array)| RowColumn { buffer: &array.buffer, ..*column });
        let row = (position.collect(), row_words);
        // SAFETY: the arrays are this one's own, and have room.
        unsafe { columns.copy_as(row, false, Slots::run(0, count), OtherEnd::FromRows(rows))? };
        let keys = DeviceArray::at_least(&mut self.keys, device, count)?;
        let order = DeviceArray::at_least(&mut self.order, device, count)?;
        fn find<T: Real>(
            arrays: &[&DeviceArray<u64>],
            axes: &[ParticleAxis],
            outputs: [&mut DeviceArray<u32>; 2],
            count: usize,
        ) -> Result<()> {
            let numbers =
                || std::array::from_fn(|axis| as_numbers::<T>(arrays[axis % arrays.len()]));
            find_tiles::<T>([numbers(), numbers()], count, axes, 0.0, outputs)
        }
        let find = if schema.real() == ScalarType::F32 { find::<f32> } else { find::<f64> };
        find(&arrays, axes, [keys, order], count)?;
        let tiles = axes.iter().map(|axis| axis.tiles).product::<usize>();
        sort_front(keys, order, count, tiles.next_power_of_two().ilog2(), &mut self.spares)
    }

    /// After so many `tiles` come the slots that have not been sorted, and then an entry for the end.
    fn match_tiles(
        &mut self,
        Turnover { list, holes, arrivals, .. }: Turnover,
        starts: &DeviceArray<u32>,
        tiles: usize,
        new_len: usize,
    ) -> Result<()> {
        let device = list.device();
        let keys = self.keys.as_ref().expect("they have been sorted");
        let firsts = DeviceArray::at_least(&mut self.firsts, device, tiles + 2)?;
        let matched = DeviceArray::at_least(&mut self.matched, device, tiles + 2)?;
        let [holes, arrivals, last, new_len] = [holes, arrivals, tiles, new_len].map(|n| n as u32);
        let count = kernel!(|n| {
            let mut ends = [[0u32; 2]; 2];
            for side in 0..2 {
                let tile = last.min((n[0] + side) as u32);
                let first_hole = first_at_least(&list, holes, starts[tile].min(new_len));
                ends[side as usize] = [first_at_least(&keys, arrivals, tile), first_hole];
            }
            firsts[n] = ends[0];
            matched[n] = (ends[1][0] - ends[0][0]).min(ends[1][1] - ends[0][1]);
        });
        // SAFETY: the searches stay within the holes and the keys, and there is a start after the last tile.
        unsafe { unchecked_for(LABEL, tiles + 2, baseline(count))? };
        let before = DeviceArray::at_least(&mut self.matched_before, device, tiles + 2)?;
        prefix_sums(LABEL, matched, before, tiles + 2)
    }

    /// So many `tiles` have been matched, or none.
    fn find_targets(
        &mut self,
        Turnover { list, holes, arrivals, .. }: Turnover,
        tiles: usize,
        lengths: [usize; 2],
    ) -> Result<&DeviceArray<u32>> {
        let device = list.device();
        let count = arrivals.max(holes);
        let keys = &*DeviceArray::at_least(&mut self.keys, device, 0)?;
        let order = &*DeviceArray::at_least(&mut self.order, device, 0)?;
        let firsts = &*DeviceArray::at_least(&mut self.firsts, device, 0)?;
        let before = &*DeviceArray::at_least(&mut self.matched_before, device, 0)?;
        let targets = DeviceArray::at_least(&mut self.targets, device, count)?;
        let [holes, arrivals, tiles] = [holes, arrivals, tiles].map(|n| n as u32);
        let [old_len, new_len] = lengths.map(|n| n as u32);
        let find = kernel!(|n| {
            let number = n[0] as u32;
            let mut entry = number;
            // Among the arrivals and the last particles, those before it that their tiles did not take.
            let mut turn = number;
            let mut target = u32::MAX;
            if number >= arrivals {
                let slot = new_len + (number - arrivals);
                let earlier = first_at_least(&list, holes, slot);
                turn -= earlier - first_at_least(&list, holes, new_len);
                if tiles > 0 {
                    turn -= before[tiles];
                }
                if earlier < holes && list[earlier] == slot {
                    target = slot;
                }
            } else if tiles > 0 {
                let tile = keys[number];
                let within = number - firsts[tile][0];
                entry = order[number];
                if within < before[tile + 1] - before[tile] {
                    target = list[firsts[tile][1] + within];
                } else {
                    turn -= before[tile + 1];
                }
            }
            if target == u32::MAX {
                let mut hole = turn;
                if tiles > 0 {
                    // The last tile before which at most so many holes are left.
                    let mut low = 0;
                    let mut high = tiles;
                    while low < high {
                        let middle = high - (high - low) / 2;
                        if firsts[middle][1] - before[middle] <= turn {
                            low = middle
                        } else {
                            high = middle - 1
                        }
                    }
                    hole += before[low + 1];
                }
                target = if hole < holes { list[hole] } else { old_len + (hole - holes) };
            }
            targets.atomic_store(entry, target);
        });
        // SAFETY: the tables are those of this turnover if there are tiles, and are not read otherwise.
        unsafe { unchecked_for(LABEL, count, baseline(find))? };
        Ok(targets)
    }
}
