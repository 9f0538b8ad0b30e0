//! A launch over a layout's points, and the halos that it needs.

use super::captured::sign_fields;
use super::exchange::Halo;
use super::layout::Layout;
use super::missing_walls::{check_walls, kept_points};
use super::storage::Storage;
use crate::comm::{Collective, Communicator, Signature};
use crate::dispatch::arguments::{Arguments, ArrayArgument};
use crate::dispatch::ghosts::Layers;
use crate::dispatch::kernel::Parts;
use crate::dispatch::launch::{Launch, Range};
use crate::dispatch::policy::Settings;
use crate::error::{Result, bail};
use crate::kernel::program::Access;
use crate::kernel::reach::Read;
use crate::layout::{HaloShape, Index, IndexBox};

/// The indices of a sweep on all ranks: a box of a layout's points.
#[derive(Clone, Copy)]
pub(super) struct Points<'a, const D: usize> {
    layout: &'a Layout<D>,
    all: IndexBox<D>,
    /// The end of the largest box that the ranks have agreed on, which decides the halos.
    end: Index<D>,
}

impl<'a, const D: usize> Points<'a, D> {
    pub(super) fn of(layout: &'a Layout<D>) -> Self {
        Self { layout, all: layout.domain(), end: layout.domain().end() }
    }

    /// Those in `cells`, which must be the same on all ranks.
    pub(super) fn within(self, cells: IndexBox<D>) -> Self {
        let all = self.all.intersection(&cells);
        Self { all, end: all.end(), ..self }
    }

    /// Those in a box that a user gave. The halos stay as they are, so no rank waits in vain if
    /// the ranks give different boxes.
    pub(super) fn chosen(self, cells: Option<IndexBox<D>>) -> Result<Self> {
        let all = cells.unwrap_or(self.all);
        if !self.all.covers(&all) {
            bail!(InvalidInput, "the box {all} is not within the field's points, {}", self.all);
        }
        Ok(Self { all, ..self })
    }

    fn owned(&self) -> IndexBox<D> {
        self.layout.owned().intersection(&self.all)
    }
}

/// The fields of `D` dimensions among a kernel's arrays, with their numbers.
pub(super) fn fields_of<'a, const D: usize>(
    arguments: &'a Arguments<'a>,
) -> impl Iterator<Item = (usize, &'a ArrayArgument<'a>, &'a Storage<D>)> {
    let arrays = arguments.arrays.iter().enumerate();
    arrays.filter_map(|(number, array)| Some((number, array, storage_of(array)?)))
}

pub(super) fn written<'a, const D: usize>(
    launch: &Launch<'a>,
) -> impl Iterator<Item = &'a Storage<D>> {
    let fields = fields_of::<D>(launch.arguments);
    fields.filter(|(_, array, _)| array.ty.is_written()).map(|(.., storage)| storage)
}

pub(super) fn storage_of<'a, const D: usize>(array: &ArrayArgument<'a>) -> Option<&'a Storage<D>> {
    array.field?.storage.downcast_ref()
}

/// A kernel whose reads are safe once its halos are filled.
pub(super) struct Sweep<'a, const D: usize> {
    pub(super) launch: Launch<'a>,
    pub(super) layout: &'a Layout<D>,
    owned: IndexBox<D>,
}

impl<'a, const D: usize> Sweep<'a, D> {
    /// Adds what the kernel reads to `halo`. Its fields must match the points' layout.
    pub(super) fn new(
        label: &'a str,
        parts: Parts<'a>,
        points: Points<'a, D>,
        halo: &mut Halo<'a, D>,
    ) -> Result<Self> {
        let (owned, device) = (points.owned(), Some(points.layout.context().device().clone()));
        let settings = Settings { device, ..Settings::default() };
        let mut launch = Launch::new(label, D, parts, range(owned), settings)?;
        let mut fields = fields_of::<D>(parts.arguments).peekable();
        for array in 0..launch.arrays().len() {
            match fields.next_if(|(number, ..)| *number == array) {
                Some((_, argument, storage)) if argument.ty.access == Access::Read => {
                    let shape = admit_with_halo(&mut launch, array, storage, points.end)?;
                    if shape.depth != [0; D] {
                        check_walls(&launch, array, storage, points.all)?;
                        halo.add(storage, shape);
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
        launch.guard_edge(&|launch| kept_points(launch, points.all).widen(), false)?;
        Ok(Self { launch, layout: points.layout, owned })
    }

    /// Begins the collective call that runs it. `what` comes before its label, and `more` after.
    pub(super) fn begin(&self, what: &str, more: &dyn Fn(&mut Signature)) -> Collective {
        let Launch { label, typed, arguments, .. } = &self.launch;
        self.layout.begin(&|call| {
            more(call.say(what).label(label).include(typed.as_ref().map_or(0, |k| k.source_hash)));
            sign_fields::<D>(arguments, call);
        })
    }

    /// Fills `halo`, and calls `run` for the interior meanwhile and for the shell afterwards.
    pub(super) fn run_during(
        &self,
        halo: Halo<D>,
        run: &mut dyn FnMut(&Launch, &Range) -> Result<()>,
    ) -> Result<()> {
        self.run_rest_during(self.owned.with_axis(0, 0, 0), halo, run)
    }

    /// The same for the points that are not in `done`.
    pub(super) fn run_rest_during(
        &self,
        done: IndexBox<D>,
        halo: Halo<D>,
        run: &mut dyn FnMut(&Launch, &Range) -> Result<()>,
    ) -> Result<()> {
        let Self { launch, owned, .. } = self;
        self.note_writes();
        let pending = halo.start_in_call()?;
        // A kernel that counts its items needs them in one launch.
        let in_one_piece = launch.typed.as_ref().is_some_and(|typed| typed.asks_for_settings);
        let interior =
            if in_one_piece { owned.with_axis(0, 0, 0) } else { pending.interior(*owned) };
        let mut run_rest = |cells: IndexBox<D>, awaited: Option<&Communicator>| {
            let run = &mut |launch: &Launch, part: &Range| {
                launch.in_flight.during(awaited, || run(launch, part))
            };
            cells.without(&done).into_iter().try_for_each(|part| launch.in_parts(&range(part), run))
        };
        run_rest(interior, pending.awaited_ranks())?;
        pending.finish()?;
        owned.without(&interior).into_iter().try_for_each(|shell| run_rest(shell, None))
    }

    pub(super) fn note_writes(&self) {
        self.launch.note_writes();
        // Also on a rank that writes nothing itself, as its ghosts may copy what others write.
        written::<D>(&self.launch).for_each(|storage| _ = storage.ghosts.set_fresh(Layers::NONE));
    }

    /// Calls `run` for the points that are not in `done`. The halos must have been filled.
    pub(super) fn run_outside(
        &self,
        done: IndexBox<D>,
        run: &mut dyn FnMut(&Launch, &Range) -> Result<()>,
    ) -> Result<()> {
        let mut shells = self.owned.without(&done).into_iter();
        shells.try_for_each(|shell| self.launch.in_parts(&range(shell), run))
    }

    /// Gives the points that lie on a wall the value that the wall prescribes.
    pub(super) fn finish(&self) -> Result<()> {
        // SAFETY: a kernel borrows what it writes exclusively, and this one has run.
        written::<D>(&self.launch).try_for_each(|storage| unsafe { storage.pin_walls() })
    }
}

fn range<const D: usize>(cells: IndexBox<D>) -> Range {
    Range::from(cells.widen())
}

/// Finds the halo that the kernel reads of a field, and guards the field accordingly. Nothing here
/// depends on the rank, so all ranks agree on what to exchange and on any error.
fn admit_with_halo<const D: usize>(
    launch: &mut Launch,
    array: usize,
    storage: &Storage<D>,
    end_of_range: Index<D>,
) -> Result<HaloShape<D>> {
    let width = storage.layout.ghost_width();
    let overhang = end_of_range - storage.layout.domain().end();
    let (mut shape, mut checked) = (HaloShape { depth: [0; D], corners: false }, false);
    let Some(reads) = launch.reads(array) else {
        return Ok(guard(
            launch,
            array,
            storage,
            HaloShape { depth: [width; D], corners: true },
            false,
        ));
    };
    for read in reads {
        let distances = distances(read, overhang);
        let beyond =
            distances.iter().position(|distance| distance.is_none_or(|distance| distance > width));
        if let Some(axis) = beyond.filter(|_| read.certain && !distances.contains(&None)) {
            let (label, name, distance) =
                (launch.label, launch.arrays()[array].name, distances[axis].unwrap_or(0));
            bail!(
                InvalidInput,
                "kernel `{label}` reads `{name}` {distance} cells away on axis {axis}, but its \
                 ghost width is {width}; build its layout with `.ghost_width({distance})`"
            );
        }
        let depths = distances.map(|distance| distance.unwrap_or(width).min(width));
        checked |= beyond.is_some();
        shape.corners |= depths.iter().filter(|&&depth| depth > 0).count() > 1;
        shape.depth = std::array::from_fn(|axis| shape.depth[axis].max(depths[axis]));
    }
    Ok(guard(launch, array, storage, shape, checked))
}

/// How deep into the ghosts a read may go on each axis, where that is known. A range of nodes
/// overhangs a field of cells by one point at an upper wall.
fn distances<const D: usize>(read: &Read, overhang: Index<D>) -> [Option<usize>; D] {
    std::array::from_fn(|axis| {
        let (span, overhang) = (read.spans[axis], i128::from(overhang[axis].max(0)));
        (span.axis == Some(axis)).then(|| (-span.low).max(span.high + overhang) as usize)
    })
}

fn guard<const D: usize>(
    launch: &mut Launch,
    array: usize,
    storage: &Storage<D>,
    shape: HaloShape<D>,
    checked: bool,
) -> HaloShape<D> {
    let (guard, depth) = (&mut launch.guards[array], Index(shape.depth.map(|depth| depth as i64)));
    guard.restrict(storage.ghosts.owned, Layers { depth: depth.widen(), corners: shape.corners });
    // Measured from the index, not from the rank's edge, so that a fault is one on any partition.
    (guard.radius, guard.checked) = (depth.widen(), checked);
    shape
}
