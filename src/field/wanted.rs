//! The part of a field's halo that a launch reads.

use std::ops::Range;

use super::storage::Storage;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::shape::ghosts::Sides;
use crate::kernel::reach::ALL_COMPONENTS;
use crate::layout::{AXES, Layers, Side, Transfer};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Wanted {
    pub(super) layers: Layers,
    pub(super) sides: Sides,
    /// The number of components that their bits tell apart.
    pub(super) components: usize,
}

impl From<Layers> for Wanted {
    fn from(layers: Layers) -> Self {
        let sides = layers.depth.0.map(|depth| [if depth > 0 { ALL_COMPONENTS } else { 0 }; 2]);
        Self { layers, sides, components: 1 }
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
        Self { layers: self.layers.union(other.layers), sides, components }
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
        let is_partial =
            self.sides.as_flattened().iter().any(|bits| ![0, ALL_COMPONENTS].contains(bits));
        let count = if is_partial { self.components } else { 1 };
        let mut list = CopyList::new(storage.element_bytes / count);
        for (&cells, sides) in transfer.boxes.iter().zip(&transfer.beyond) {
            for components in runs_of(self.components_beyond(sides), count) {
                list.push_components(&storage.stored.part(cells), components, count, packs);
            }
        }
        list
    }
}

/// The runs of set bits among the first `count`.
fn runs_of(mut bits: u64, count: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = Some(bits.trailing_zeros()).filter(|&start| (start as usize) < count)?;
        let end = start + (bits >> start).trailing_ones();
        bits &= u64::MAX.unbounded_shl(end);
        Some(start as usize..count.min(end as usize))
    })
}
