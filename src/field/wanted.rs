//! The part of a field's halo that a launch reads.

use std::ops::Range;

use super::storage::Storage;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::shape::ghosts::Sides;
use crate::kernel::reach::ALL_COMPONENTS;
use crate::layout::{AXES, Cells, Layers, Side, Transfer};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Wanted {
    pub(super) layers: Layers,
    pub(super) sides: Sides,
    /// The number of components that their bits tell apart.
    pub(super) components: usize,
    /// The launch reads the other end of its own rows in place of their periodic images.
    pub(super) wraps_rows: bool,
}

impl From<Layers> for Wanted {
    fn from(layers: Layers) -> Self {
        let sides = layers.depth.0.map(|depth| [if depth > 0 { ALL_COMPONENTS } else { 0 }; 2]);
        Self { layers, sides, components: 1, wraps_rows: false }
    }
}

impl Wanted {
    pub(super) fn nothing() -> Self {
        Layers { corners: false, ..Layers::NONE }.into()
    }

    pub(super) fn union(self, other: Self) -> Self {
        let components = self.components.max(other.components);
        let both = |axis: usize, side: usize| match self.sides[axis][side] | other.sides[axis][side]
        {
            bits if bits.count_ones() as usize == components => ALL_COMPONENTS,
            bits => bits,
        };
        let sides = std::array::from_fn(|axis| [0, 1].map(|side| both(axis, side)));
        let wraps_rows = self.wraps_rows && other.wraps_rows;
        Self { layers: self.layers.union(other.layers), sides, components, wraps_rows }
    }

    /// Whether it is all of its layers.
    pub(super) fn is_whole(&self) -> bool {
        self.sides == Self::from(self.layers).sides
    }

    fn components_beyond(&self, sides: &[Option<Side>; AXES]) -> u64 {
        let of_axis = |axis: usize| Some(self.sides[axis][sides[axis]? as usize]);
        (0..AXES).filter_map(of_axis).fold(ALL_COMPONENTS, |all, bits| all & bits)
    }

    /// `transfers` without the boxes of which nothing is read.
    pub(super) fn trimmed(&self, transfers: &[Transfer]) -> Vec<Transfer> {
        let trim = |Transfer { rank, boxes, beyond }: &Transfer| {
            let read =
                boxes.iter().zip(beyond).filter(|(_, sides)| self.components_beyond(sides) != 0);
            let (boxes, beyond) = read.map(|(cells, sides)| (*cells, *sides)).unzip();
            Transfer { rank: *rank, boxes, beyond }
        };
        transfers.iter().map(trim).filter(|transfer| !transfer.boxes.is_empty()).collect()
    }

    /// The list that packs what is read of a trimmed `transfer`, or unpacks it.
    pub(super) fn list(&self, storage: &Storage, transfer: &Transfer, packs: bool) -> CopyList {
        let count = self.parts(storage);
        let mut list = CopyList::new(storage.element_bytes);
        for (&cells, sides) in transfer.boxes.iter().zip(&transfer.beyond) {
            for components in runs_of(self.components_beyond(sides), count) {
                list.push_components(&storage.stored.part(cells), components, count, packs);
            }
        }
        list
    }

    /// Adds the copy of `cells` to their periodic image, which lies beyond these `sides`. Only where
    /// the components lie apart is it cheaper to leave out those that are not read.
    pub(super) fn push_image(
        &self,
        list: &mut CopyList,
        storage: &Storage,
        [cells, ghosts]: [Cells; 2],
        sides: &[Option<Side>; AXES],
    ) {
        let [from, to] = [cells, ghosts].map(|cells| storage.stored.part(cells));
        let count = from.split.count;
        let read = if count > 1 { self.components_beyond(sides) } else { ALL_COMPONENTS };
        runs_of(read, count).for_each(|components| list.push_some(&from, &to, components, count));
    }

    /// The parts of a cell that a message tells apart.
    fn parts(&self, storage: &Storage) -> usize {
        let is_partial =
            self.sides.as_flattened().iter().any(|bits| ![0, ALL_COMPONENTS].contains(bits));
        if is_partial { self.components } else { storage.stored.split.count }
    }
}

/// The runs of set bits among the first `count`.
fn runs_of(mut bits: u64, count: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        // There may be more components than bits.
        if bits == ALL_COMPONENTS {
            bits = 0;
            return Some(0..count);
        }
        let start =
            Some(bits.trailing_zeros()).filter(|&start| bits != 0 && (start as usize) < count)?;
        let end = start + (bits >> start).trailing_ones();
        bits &= u64::MAX.unbounded_shl(end);
        Some(start as usize..count.min(end as usize))
    })
}
