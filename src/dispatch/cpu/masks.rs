//! Finds the stretches in which all that a kernel reads of its masks is zero, as in open fluid.
//!
//! Those get a loop in which the compiler knows that, and so has neither branches nor masked loads.

use std::collections::BTreeSet;

use crate::dispatch::capture::arguments::ArrayArgument;
use crate::dispatch::capture::split::is_mask;
use crate::dispatch::driver::host::isa::multiversion;
use crate::dispatch::plan::launch::Launch;
use crate::kernel::reach::Read;
use crate::layout::{AXES, WideIndex};

const LAST: usize = AXES - 1;

/// Looking at more rows would cost more than it saves.
const MOST_ROWS: usize = 32;

/// The rows that are remembered to be clear, since their neighbours read them too.
const REMEMBERED: usize = 1024;

struct Mask<'a> {
    array: &'a ArrayArgument<'a>,
    cell_bytes: usize,
    /// From the kernel's own cell to where each row's reads begin.
    rows: Vec<isize>,
    /// How many more cells of a row are read than a stretch has.
    more: usize,
}

pub(super) struct Masks<'a> {
    masks: Vec<Mask<'a>>,
    clear: Vec<*const [u8]>,
}

impl<'a> Masks<'a> {
    /// If the launch has proved all their reads, and those are near the kernel's index.
    pub(super) fn of(launch: &Launch<'a>) -> Option<Self> {
        let mut masks = Vec::new();
        for (number, array) in launch.arrays().iter().enumerate() {
            let ArrayArgument { ty, geometry, .. } = array;
            if ty.is_written() || ty.dimensions != launch.dimensions || !is_mask(&ty.element) {
                continue;
            }
            let reads = launch.reads(number).filter(|_| !launch.guards[number].checked)?;
            let boxes = reads.iter().map(Read::offsets).collect::<Option<Vec<_>>>()?;
            let begin = boxes.iter().map(|offsets| offsets.begin()[LAST]).min().unwrap_or(0);
            let end = boxes.iter().map(|offsets| offsets.end()[LAST]).max().unwrap_or(1);
            let firsts = boxes.iter().map(|offsets| offsets.with_axis(LAST, begin, begin + 1));
            if firsts.clone().any(|firsts| firsts.len() > MOST_ROWS) {
                return None;
            }
            let rows = firsts.flat_map(|firsts| firsts.iter());
            let rows = Vec::from_iter(BTreeSet::from_iter(rows.map(|row| geometry.distance(row))));
            let (cell_bytes, more) = (ty.element.bytes(), (end - begin - 1) as usize);
            masks.push(Mask { array, cell_bytes, rows, more });
        }
        let rows: usize = masks.iter().map(|mask| mask.rows.len()).sum();
        (1..=MOST_ROWS).contains(&rows).then(|| Self { masks, clear: vec![&[]; REMEMBERED] })
    }

    /// For so many `cells` of the launch's range, from `start` on.
    pub(super) fn are_clear(&mut self, start: WideIndex, cells: usize) -> bool {
        self.masks.iter().all(|&Mask { array, cell_bytes, ref rows, more }| {
            let (memory, own) =
                (array.host_pointer().unwrap_or_default(), array.geometry.offset(start));
            rows.iter().all(|&offset| {
                // SAFETY: it is in the box around what the kernel reads, and nothing writes it meanwhile.
                let bytes = unsafe {
                    let first = memory.offset((own + offset) * cell_bytes as isize);
                    std::slice::from_raw_parts(first, (cells + more) * cell_bytes)
                };
                let hash = (own + offset).wrapping_mul(0x9E37_79B9) as usize >> 16;
                let known = &mut self.clear[hash % REMEMBERED];
                let is_clear = std::ptr::eq(*known, bytes) || are_all(bytes, 0);
                if is_clear {
                    *known = bytes;
                }
                is_clear
            })
        })
    }
}

/// Whether all `bytes` are this one.
pub(super) fn are_all(bytes: &[u8], byte: u8) -> bool {
    let mut differing = 0;
    // SAFETY: the processor has the instructions of its best copy.
    unsafe { difference_copies().best()(bytes, byte, &mut differing) };
    differing == 0
}

#[inline(always)]
fn difference(bytes: &[u8], byte: u8, differing: &mut u64) {
    let (words, rest) = bytes.as_chunks();
    let all = u64::from_ne_bytes([byte; 8]);
    *differing = words.iter().fold(0, |bits, &word| bits | (u64::from_ne_bytes(word) ^ all))
        | u64::from(rest.iter().any(|&other| other != byte));
}

multiversion! {
    fn difference_copies[](bytes: &[u8], byte: u8, differing: &mut u64) = difference[];
}
