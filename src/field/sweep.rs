//! A launch over a layout's points, and the halos that it needs.

use super::captured::sign_fields;
use super::halo_fill::HaloFill;
use super::missing_walls::{check_walls, kept_points};
use super::storage::Storage;
use super::wanted::Wanted;
use super::wide_layout::WideLayout;
use crate::comm::{Collective, Communicator, Signature};
use crate::dispatch::capture::arguments::{Arguments, ArrayArgument};
use crate::dispatch::capture::kernel::Parts;
use crate::dispatch::capture::reduce::erased::Reducing;
use crate::dispatch::launch::backend::for_each;
use crate::dispatch::launch::backend::reduction::Reduction;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::policy::Settings;
use crate::dispatch::shape::frame::Range;
use crate::error::{Result, bail};
use crate::kernel::program::Access;
use crate::kernel::reach::{ALL_COMPONENTS, Read};
use crate::layout::{AXES, Cells, Layers, WideIndex};

/// The indices of a sweep on all ranks: a box of a layout's points.
#[derive(Clone, Copy)]
pub(super) struct SweepPoints<'a> {
    layout: &'a WideLayout,
    pub(super) all: Cells,
    /// The end of the largest box that the ranks have agreed on, which decides the halos.
    end: WideIndex,
}

impl<'a> SweepPoints<'a> {
    pub(super) fn of(layout: &'a WideLayout) -> Self {
        Self { layout, all: layout.domain(), end: layout.domain().end() }
    }

    /// Those in `cells`, which must be the same on all ranks.
    pub(super) fn within(self, cells: Cells) -> Self {
        let all = self.all.intersection(&cells);
        Self { all, end: all.end(), ..self }
    }

    /// Those in a box that a user gave. The halos stay as they are, so no rank waits in vain if
    /// the ranks give different boxes.
    pub(super) fn chosen(self, cells: Option<Cells>) -> Result<Self> {
        let all = cells.unwrap_or(self.all);
        if !self.all.covers(&all) {
            let [all, points] = [all, self.all].map(|cells| self.layout.shown(cells));
            bail!(InvalidInput, "the box {all} is not within the field's points, {points}");
        }
        Ok(Self { all, ..self })
    }

    fn owned(&self) -> Cells {
        self.layout.owned().intersection(&self.all)
    }
}

/// The fields of so many `dimensions` among a kernel's arrays, with their numbers.
pub(crate) fn fields_of<'a>(
    arguments: &'a Arguments<'a>,
    dimensions: usize,
) -> impl Iterator<Item = (usize, &'a ArrayArgument<'a>, &'a Storage)> {
    let arrays = arguments.arrays.iter().enumerate();
    let arrays = arrays.filter(move |(_, array)| array.ty.dimensions == dimensions);
    arrays.filter_map(|(number, array)| Some((number, array, storage_of(array)?)))
}

pub(super) fn written<'a>(launch: &Launch<'a>) -> impl Iterator<Item = &'a Storage> {
    let fields = fields_of(launch.arguments, launch.dimensions);
    fields.filter(|(_, array, _)| array.ty.is_written()).map(|(.., storage)| storage)
}

pub(super) fn storage_of<'a>(array: &ArrayArgument<'a>) -> Option<&'a Storage> {
    array.field?.storage.downcast_ref()
}

/// A kernel whose reads are safe once its halos are filled.
pub(super) struct Sweep<'a> {
    pub(super) launch: Launch<'a>,
    pub(super) layout: &'a WideLayout,
    /// Those of all ranks.
    pub(super) points: Cells,
    owned: Cells,
}

impl<'a> Sweep<'a> {
    /// Adds what the kernel reads to `halo`. Its fields must match the points' layout.
    pub(super) fn new(
        label: &'a str,
        parts: Parts<'a>,
        points: SweepPoints<'a>,
        halo: &mut HaloFill<'a>,
    ) -> Result<Self> {
        let owned = points.owned();
        let device = Some(points.layout.context().device().clone());
        let settings = Settings { device, ..Settings::default() };
        let dimensions = points.layout.dimensions();
        let mut launch = Launch::new(label, dimensions, parts, owned.into(), settings)?;
        let mut fields = fields_of(parts.arguments, dimensions).peekable();
        for array in 0..launch.arrays().len() {
            match fields.next_if(|(number, ..)| *number == array) {
                Some((_, argument, storage)) if argument.ty.access == Access::Read => {
                    let wanted = admit_with_halo(&mut launch, array, storage, points.end)?;
                    if wanted.layers.axes() > 0 {
                        check_walls(&launch, array, storage, points.all)?;
                        let wraps_rows = may_wrap_rows(&launch, storage, wanted);
                        launch.guards[array].wraps_rows = wraps_rows;
                        halo.add(storage, Wanted { wraps_rows, ..wanted });
                    }
                }
                Some((_, argument, _)) if argument.ty.access != Access::Own => bail!(
                    InvalidInput,
                    "kernel `{label}` updates the field `{}` at any index, and what lands in its \
                     ghosts would never reach their owners; use `parallel_for`, which is local to \
                     the rank, and then `accumulate_halo`",
                    argument.name
                ),
                _ => launch.admit(array)?,
            }
        }
        launch.guard_edge(&|launch| kept_points(launch, points.all), false)?;
        Ok(Self { launch, layout: points.layout, points: points.all, owned })
    }

    /// Begins the collective call that runs it. `what` comes before its label, and `more` after.
    pub(super) fn begin(&self, what: &str, more: &dyn Fn(&mut Signature)) -> Collective {
        let Launch { label, typed, arguments, dimensions, .. } = &self.launch;
        self.layout.begin(&|call| {
            more(call.say(what).label(label).include(typed.as_ref().map_or(0, |k| k.source_hash)));
            sign_fields(arguments, *dimensions, call);
        })
    }

    /// Fills `halo`, and calls `run` for the interior meanwhile and for the shell afterwards.
    pub(super) fn run_during(
        &self,
        halo: HaloFill,
        run: &mut dyn FnMut(&Launch, &Range) -> Result<()>,
    ) -> Result<()> {
        self.run_rest_during(self.owned.with_axis(0, 0, 0), halo, run)
    }

    /// The same for the points that are not in `done`.
    pub(super) fn run_rest_during(
        &self,
        done: Cells,
        halo: HaloFill,
        run: &mut dyn FnMut(&Launch, &Range) -> Result<()>,
    ) -> Result<()> {
        let Self { launch, owned, .. } = self;
        self.note_writes();
        let pending = halo.start_in_call()?;
        // A kernel that counts its items needs them in one launch.
        let in_one_piece = launch.typed.as_ref().is_some_and(|typed| typed.asks_for_settings);
        let interior =
            if in_one_piece { owned.with_axis(0, 0, 0) } else { pending.interior(*owned) };
        let mut run_rest = |cells: Cells, awaited: Option<&Communicator>| {
            let run = &mut |launch: &Launch, part: &Range| {
                launch.in_flight.during(awaited, || run(launch, part))
            };
            cells.without(&done).into_iter().try_for_each(|part| launch.in_parts(&part.into(), run))
        };
        let outcome = run_rest(interior, pending.awaited_ranks());
        // Even after a fault, since the neighbours may wait for an answer.
        outcome.and(pending.finish())?;
        owned.without(&interior).into_iter().try_for_each(|shell| run_rest(shell, None))
    }

    pub(super) fn note_writes(&self) {
        self.launch.note_writes();
        // Also on a rank that writes nothing itself, as its ghosts may copy what others write.
        written(&self.launch).for_each(|storage| storage.ghosts.set_fresh(Layers::NONE));
    }

    /// Runs it for the points that are not in `done`. The halos must have been filled.
    pub(super) fn run_outside(&self, done: Cells) -> Result<()> {
        let mut shells = self.owned.without(&done).into_iter();
        shells.try_for_each(|shell| self.launch.in_parts(&shell.into(), &mut for_each))
    }

    /// Runs it as the kernel of `work`, and gives the state of the reduction over all ranks.
    pub(super) fn reduce_during(&self, halo: HaloFill, work: Reducing) -> Result<Vec<u64>> {
        self.run_reducing(halo, work)?.into_state_of_all(self.layout.context().communicator())
    }

    pub(super) fn run_reducing<'b>(
        &self,
        halo: HaloFill,
        work: Reducing<'b>,
    ) -> Result<Reduction<'b>> {
        let mut reduction = Reduction::new(work);
        self.run_during(halo, &mut |launch, range| reduction.add(launch, range))?;
        self.finish().map(|()| reduction)
    }

    /// Gives the points that lie on a wall the value that the wall prescribes.
    pub(super) fn finish(&self) -> Result<()> {
        // SAFETY: a kernel borrows what it writes exclusively, and this one has run.
        written(&self.launch).try_for_each(|storage| unsafe { storage.pin_walls() })
    }
}

/// Finds the halo that the kernel reads of a field, and guards the field accordingly. Nothing here
/// depends on the rank, so all ranks agree on what to exchange and on any error.
fn admit_with_halo(
    launch: &mut Launch,
    array: usize,
    storage: &Storage,
    end_of_range: WideIndex,
) -> Result<Wanted> {
    let layout = &storage.layout;
    let width = layout.ghost_width();
    let overhang = end_of_range - layout.domain().end();
    let mut wanted = Wanted::nothing();
    let mut checked = false;
    let Some(reads) = launch.reads(array) else {
        return Ok(guard(launch, array, storage, layout.whole_halo().into(), false));
    };
    for read in reads {
        let distances =
            layout.axes().enumerate().map(|(axis, wide)| distance(read, axis, overhang[wide]));
        let is_beyond =
            |(_, distance): &(_, Option<usize>)| distance.is_none_or(|distance| distance > width);
        let beyond = distances.clone().enumerate().find(is_beyond);
        let is_sure = read.certain && distances.clone().all(|distance| distance.is_some());
        if let Some((axis, Some(distance))) = beyond.filter(|_| is_sure) {
            bail!(
                InvalidInput,
                "kernel `{}` reads `{}` {distance} cells away on axis {axis}, but its ghost width \
                 is {width}; build its layout with `.ghost_width({distance})`",
                launch.label,
                launch.arrays()[array].name
            );
        }
        let mut reach = Wanted::nothing();
        for ((axis, wide), distance) in layout.axes().enumerate().zip(distances) {
            let depth = distance.unwrap_or(width).min(width) as i64;
            let span = read.spans[axis];
            let looks = [span.low < 0, span.high + i128::from(overhang[wide].max(0)) > 0];
            let is_read = looks.map(|looks| depth > 0 && (looks || distance.is_none()));
            reach.layers.depth[wide] = depth;
            reach.sides[wide] = is_read.map(|is_read| if is_read { read.components } else { 0 });
        }
        reach.layers.corners = reach.layers.axes() > 1;
        if read.components != ALL_COMPONENTS {
            reach.components = launch.arrays()[array].ty.element.components().1;
        }
        checked |= beyond.is_some();
        wanted = wanted.union(reach);
    }
    Ok(guard(launch, array, storage, wanted, checked))
}

/// Whether the kernel can do without the ghosts at the ends of the rows, which are slow to fill for many
/// components. Other walls than these might not give corners the values of their periodic images.
fn may_wrap_rows(launch: &Launch, storage: &Storage, wanted: Wanted) -> bool {
    let (layout, last) = (&storage.layout, AXES - 1);
    let length = layout.domain().shape()[last];
    launch.device.capabilities().wraps_split_rows
        && storage.geometry.is_split()
        && launch.arguments.rereads.is_empty()
        && layout.partition().periodic()[last]
        && layout.owned().shape()[last] == length
        && (1..=length as i64).contains(&wanted.layers.depth[last])
        && storage.walls.only_reflect(layout)
}

/// How deep into the ghosts a read may go on one of the kernel's axes, if that is known. A range of
/// nodes overhangs a field of cells by one point at an upper wall.
fn distance(read: &Read, axis: usize, overhang: i64) -> Option<usize> {
    let span = read.spans[axis];
    (span.axis == Some(axis))
        .then(|| (-span.low).max(span.high + i128::from(overhang.max(0))) as usize)
}

fn guard(
    launch: &mut Launch,
    array: usize,
    storage: &Storage,
    wanted: Wanted,
    checked: bool,
) -> Wanted {
    let guard = &mut launch.guards[array];
    guard.restrict(storage.ghosts.owned, wanted.layers);
    // Measured from the index, not from the rank's edge, so that a fault is one on any partition.
    guard.radius = wanted.layers.depth;
    guard.checked = checked;
    wanted
}
