//! Steps with one deep exchange for several, where a rank's cells are so few that messages cost
//! more than computing some of its neighbours' cells again.
//!
//! The fields are copied to ones with wider ghosts, which takes little memory at this size.

use super::Steps;
use super::depth::agree;
use crate::dispatch::capture::arguments::{Arguments, ArrayArgument, Place};
use crate::dispatch::capture::kernel::Parts;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::launch::backend::for_each;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::policy::Settings;
use crate::dispatch::shape::frame::Range;
use crate::dispatch::shape::geometry::Geometry;
use crate::error::Result;
use crate::field::halo::LocalFill;
use crate::field::halo_fill::HaloFill;
use crate::field::storage::Storage;
use crate::field::sweep::{Sweep, fields_of, storage_of};
use crate::field::wide_layout::WideLayout;
use crate::layout::{Layers, WideIndex};

pub(super) struct Deep<'a> {
    steps: &'a Steps<'a>,
    depth: usize,
    /// The reach on the axes that the ranks cut, and else 0.
    growth: WideIndex,
    /// The two that are stepped, and then the others, each with how far it is read.
    fields: Vec<(&'a Storage, Layers)>,
    wide: WideLayout,
    reads_next: bool,
}

impl<'a> Deep<'a> {
    /// Collective.
    pub(super) fn plan(
        steps: &'a Steps<'a>,
        (sweep, halo): &(Sweep, HaloFill),
        count: usize,
    ) -> Result<Option<Self>> {
        let launch = &sweep.launch;
        let layout = &steps.fields[0].layout;
        let shape = halo.part_of(steps.fields[0]).layers;
        let mut fields = steps.fields.map(|field| (field, shape)).to_vec();
        for (.., field) in fields_of(steps.parts[0].arguments, layout.dimensions()) {
            if !fields.iter().any(|(known, _)| std::ptr::eq(*known, field)) {
                fields.push((field, halo.part_of(field).layers));
            }
        }
        let Some((depth, growth)) = agree(launch, &fields, count)? else { return Ok(None) };
        let widths = fields.iter().flat_map(|(_, shape)| deepened(*shape, growth, depth).depth.0);
        let wide = layout.with_ghost_width(widths.max().unwrap_or(0) as usize).ok();
        let is_updated = |(number, array): (usize, &ArrayArgument)| {
            array.ty.is_written() && launch.overwrites(number) != Some(true)
        };
        let reads_next = launch.arrays().iter().enumerate().any(is_updated);
        Ok(wide.map(|wide| Self { steps, depth, growth, fields, wide, reads_next }))
    }

    pub(super) fn run(&self, count: usize) -> Result<()> {
        let copies = self.fields.iter().map(|(field, _)| self.widened(field));
        let copies = copies.collect::<Result<Vec<_>>>()?;
        let shapes = self.fields.iter().map(|(_, shape)| deepened(*shape, self.growth, self.depth));
        let shapes: Vec<_> = shapes.collect();
        let refills = [0, 1].map(|n| LocalFill::new(&copies[n], shapes[n], self.fields[n].1));

        // Cells beyond a periodic edge run under their true indices, with the arrays moved to suit.
        let domain = self.wide.domain();
        let partition = self.wide.partition();
        let reach =
            |steps_left: usize| self.wide.owned().grown_by_axis(self.growth * steps_left as i64);
        let images = partition.images(reach(self.depth - 1));
        let offsets: Vec<_> = images.map(|(cells, image)| image.begin() - cells.begin()).collect();
        let arguments = self.steps.parts.map(|parts| {
            Vec::from_iter(
                offsets.iter().map(|&offset| self.moved(parts.arguments, &copies, offset)),
            )
        });
        let launch = |arguments| {
            let parts = Parts { arguments, ..self.steps.parts[0] };
            let range = domain.into();
            Launch::new(self.steps.label, self.wide.dimensions(), parts, range, Settings::default())
        };
        let launches = arguments.iter().flatten().map(launch).collect::<Result<Vec<_>>>()?;

        for step in 0..count {
            let read = step % 2;
            let written = 1 - step % 2;
            if step % self.depth == 0 {
                let mut halo = HaloFill::empty();
                let is_needed =
                    |&n: &usize| if n < 2 { n == read || self.reads_next } else { step == 0 };
                (0..copies.len()).filter(is_needed).for_each(|n| halo.add(&copies[n], shapes[n]));
                halo.fill()?;
            } else {
                // SAFETY: nothing else has the copy.
                unsafe { refills[read].run(&copies[read])? };
            }
            copies[written].ghosts.outdate();
            let cells = reach((self.depth - 1 - step % self.depth).min(count - 1 - step));
            for (launch, &offset) in launches[read * offsets.len()..].iter().zip(&offsets) {
                // The copies hold all that is within the reach of these cells.
                let range = Range::from(cells.shifted(-offset).intersection(&domain));
                for_each(launch, &range)?;
            }
        }
        // SAFETY: the fields that are stepped are borrowed exclusively.
        (0..2).try_for_each(|n| unsafe { copy_owned(&copies[n], self.fields[n].0) })
    }

    fn widened(&self, field: &Storage) -> Result<Storage> {
        let mut copy = Storage::zeroed(&self.wide, "u8", field.element_bytes)?;
        if field.walls.only_reflect(&field.layout) {
            copy.adopt_walls(field)?;
        }
        // SAFETY: nothing else has the copy yet.
        unsafe { copy_owned(field, &copy) }.map(|()| copy)
    }

    /// `arguments` with the copies in place of the fields, each cell `offset` below its place.
    fn moved<'c>(
        &self,
        arguments: &Arguments<'c>,
        copies: &'c [Storage],
        offset: WideIndex,
    ) -> Arguments<'c> {
        let mut moved = arguments.clone();
        for array in &mut moved.arrays {
            let is_its = |(field, _): &(&Storage, _)| {
                storage_of(array).is_some_and(|storage| std::ptr::eq(storage, *field))
            };
            let copy = &copies[self.fields.iter().position(is_its).expect("all arrays are fields")];
            let cells = copy.geometry.cells.shifted(-offset);
            (array.geometry, array.place) =
                (Geometry { cells, ..copy.geometry }, Place::Device(&copy.buffer));
            array.field = Some(copy.distributed());
        }
        moved
    }
}

/// The halo for `depth` steps of a field of which one step reads `shape`.
fn deepened(shape: Layers, growth: WideIndex, depth: usize) -> Layers {
    Layers { depth: shape.depth + growth * (depth as i64 - 1), corners: true }
}

/// # Safety
/// Nothing else may use `to`, or write `from`.
unsafe fn copy_owned(from: &Storage, to: &Storage) -> Result<()> {
    let owned = from.layout.owned();
    let mut list = CopyList::new(from.element_bytes);
    list.push(&from.stored.part(owned), &to.stored.part(owned));
    to.ghosts.outdate();
    // SAFETY: both hold the owned cells, and the caller vouches for the rest.
    unsafe { to.buffer.copy_from(&from.buffer, &list) }
}
