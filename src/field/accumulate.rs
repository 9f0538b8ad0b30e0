//! Adds ghosts to the cells that they stand for: a halo fill run backwards.

use super::Field;
use super::adders::Adders;
use super::storage::Storage;
use super::wide_layout::WideLayout;
use crate::comm::Request;
use crate::dispatch::capture::window::Region;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::memory::profile::Call;
use crate::dispatch::shape::geometry::Geometry;
use crate::error::Result;
use crate::kernel::scalar::{Scalar, ScalarType};
use crate::kernel::value::Element;
use crate::layout::{AXES, Cells, Index, IndexBox};

impl<T: Element, const D: usize> Field<T, D> {
    /// Adds every ghost to the cells that [`fill_halo`](Self::fill_halo) fills it from, and sets it
    /// to zero. Collective. The ghosts are stale afterwards.
    ///
    /// It is the adjoint of the fill's linear part, so a ghost beyond a wall is added with the wall's
    /// weights. Ghosts beyond an untouched or a prescribed wall are left as they are. Integers add
    /// exactly, and floats in an order that is fixed for a given layout.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// Job::new().ranks(2).try_run(|context| {
    ///     let layout = Layout::builder([6]).periodic([true]).build(context)?;
    ///     let mut counts = Field::<i64, 1>::zeros(&layout)?;
    ///     let mut target = Scatter::new(&mut counts, Sum);
    ///     parallel_for("deposit", layout.owned(), kernel!(|i| target.contribute(i + 1, i[0])))?;
    ///     counts.accumulate_halo()?;
    ///     assert_eq!(counts.to_global()?.to_vec(), [5, 0, 1, 2, 3, 4]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), halofield::Error>(())
    /// ```
    ///
    /// # Errors
    /// If another rank or the device has failed, or there is no memory for the messages.
    pub fn accumulate_halo(&mut self) -> Result<()> {
        self.storage.accumulate_halo(T::Component::SCALAR_TYPE)
    }
}

impl Storage {
    /// Its elements must be made of this `scalar`.
    pub(super) fn accumulate_halo(&mut self, scalar: ScalarType) -> Result<()> {
        let _call = self.begin("accumulate_halo");
        self.outdate_ghosts();
        let plan = self.accumulation.take().map_or_else(|| Accumulation::new(self), Ok)?;
        // SAFETY: the plan is this storage's, which is borrowed exclusively.
        let outcome = unsafe { plan.run(self, Adders::of(scalar, self.layout.dimensions())) };
        self.accumulation = Some(plan);
        outcome
    }
}

/// Stored cells, and the ghosts that are added to them with a weight.
type GhostAddition = (Cells, Cells, f64);

/// For a rank without neighbours: its periodic images, an axis at a time. Edges and corners then
/// ride on the faces, which in 3-D takes 3 launches and not 26.
fn folds(layout: &WideLayout) -> Vec<GhostAddition> {
    let owned = layout.owned();
    let periodic = layout.partition().periodic();
    let width = layout.ghost_width();
    let mut remaining =
        owned.grown_by_axis(Index::from_fn(|axis| if periodic[axis] { width as i64 } else { 0 }));
    let mut additions = Vec::new();
    for axis in (0..AXES).filter(|&axis| periodic[axis] && !owned.is_empty()) {
        let kept = remaining.with_axis(axis, owned.begin()[axis], owned.end()[axis]);
        let period = owned.shape()[axis];
        for wraps in (1..=width.div_ceil(period) as i64).flat_map(|wraps| [-wraps, wraps]) {
            let shift = Index::splat(0).shifted(axis, wraps * period as i64);
            let ghosts = kept.shifted(shift).intersection(&remaining);
            additions.push((ghosts.shifted(-shift), ghosts, 1.0));
        }
        remaining = kept;
    }
    additions
}

/// The boxes of two additions that one launch can make, such as those at the two ends of an axis.
fn two_apart(additions: &[GhostAddition]) -> Option<[Cells; 4]> {
    let &[(a, b, _), (c, d, _)] = additions else { return None };
    let are_apart =
        [(a, c), (a, d), (b, c), (b, d)].iter().all(|(x, y)| x.intersection(y).is_empty());
    (are_apart && a.shape() == c.shape()).then_some([a, b, c, d])
}

/// The steps for one field, in their order, since the boxes that are added to overlap.
pub(super) struct Accumulation {
    /// The cells that only walls use, and that still hold what the last fill put there.
    private: Vec<Cells>,
    through_walls: Vec<GhostAddition>,
    sends: Vec<(usize, CopyList)>,
    /// These clear their ghosts as they go. If those are all, nothing is left in `spent`.
    periodic: Vec<GhostAddition>,
    spent: Vec<Cells>,
    /// Each copies a message to its place in `arrivals`.
    receives: Vec<(usize, CopyList)>,
    arrivals: Buffer,
    /// Owned cells, and where in `arrivals` their share is.
    arrived: Vec<(Cells, Geometry)>,
}

impl Accumulation {
    fn new(storage: &Storage) -> Result<Self> {
        let Storage { layout, walls, stored, element_bytes, .. } = storage;
        let plan = storage.plan(storage.layout.whole_halo());
        let dependent = walls.dependent_cells(layout);

        let mut through_walls = Vec::new();
        for layer in walls.layers(layout, storage.layout.whole_halo()).iter().rev() {
            let ghosts = layer.cells.intersection(&dependent);
            let terms =
                layer.terms.iter().map(|(to, weight)| (to.intersection(&dependent), *weight));
            let terms = terms.filter(|(to, _)| !to.is_empty() && !ghosts.is_empty());
            through_walls.extend(terms.map(|(to, weight)| (to, ghosts, weight)));
        }

        let sends = plan.receives.iter().map(|transfer| {
            (transfer.rank, CopyList::packing(*element_bytes, stored, &transfer.boxes))
        });

        let mut receives = Vec::new();
        let mut arrived = Vec::new();
        let mut elements = 0;
        for transfer in &plan.sends {
            let start = elements;
            for cells in &transfer.boxes {
                let first = elements as isize;
                arrived.push((*cells, Geometry { first, ..Geometry::packed(*cells) }));
                elements += cells.len();
            }
            let place = IndexBox::between(Index([start as i64]), Index([elements as i64])).widen();
            let row = Geometry { first: start as isize, ..Geometry::packed(place) };
            receives.push((transfer.rank, CopyList::unpacking(*element_bytes, &row, &[place])));
        }

        let mut spent = dependent.without(&layout.owned());
        let periodic = match plan.sends.is_empty() {
            true => folds(layout),
            false => plan.local.iter().map(|&(cells, ghosts)| (cells, ghosts, 1.0)).collect(),
        };
        let cleared = periodic.iter().map(|(_, ghosts, _): &GhostAddition| ghosts.len());
        if cleared.sum::<usize>() == spent.iter().map(Cells::len).sum::<usize>() {
            spent.clear();
        }

        Ok(Self {
            private: dependent.without(&layout.with_ghosts()),
            through_walls,
            sends: sends.collect(),
            periodic,
            spent,
            receives,
            arrivals: Buffer::zeroed(layout.context().device(), elements * element_bytes)?,
            arrived,
        })
    }

    /// # Safety
    /// This must have been made for `storage`, and nothing else may use either.
    unsafe fn run(&self, storage: &Storage, adders: Adders) -> Result<()> {
        let Adders { add, fold_both, clear } = adders;
        let Storage { layout, buffer, .. } = storage;
        let ranks = layout.context().communicator();
        let device = layout.context().device();
        let room = |(_, list): &(usize, CopyList)| layout.spare_messages().take(list.bytes());
        // SAFETY: the two boxes of an addition are stored, have one shape and do not overlap.
        let add_within = |&(to, from, weight): &GhostAddition, takes| unsafe {
            add(storage.region(to), storage.region(from), weight, takes)
        };
        // SAFETY: the boxes that are cleared are stored.
        let clear = |cells: &Cells| unsafe { clear(storage.region(*cells)) };

        let receives =
            self.receives.iter().map(|from| ranks.start_halo_receive(from.0, room(from)));
        let receives = receives.collect::<Result<Vec<_>>>()?;
        self.private.iter().try_for_each(clear)?;
        self.through_walls.iter().try_for_each(|addition| add_within(addition, false))?;

        let mut messages: Vec<_> = self.sends.iter().map(room).collect();
        let jobs = self.sends.iter().zip(&mut messages).map(|(to, bytes)| (&to.1, &mut bytes[..]));
        // SAFETY: the lists read stored ghosts.
        let pack = || unsafe { buffer.pack(&mut jobs.collect::<Vec<_>>()) };
        Call::begin("halo pack", device).time_on(device, pack)?;
        let sends = self.sends.iter().zip(messages);
        let sends = sends.map(|(to, message)| ranks.start_halo_send(to.0, message));
        let sends = sends.collect::<Result<Vec<_>>>()?;

        for additions in self.periodic.chunks(2) {
            match two_apart(additions).zip(fold_both) {
                // SAFETY: the boxes are stored, have one shape and do not overlap.
                Some((boxes, fold_both)) => unsafe {
                    fold_both(boxes.map(|cells| storage.region(cells)))?
                },
                None => additions.iter().try_for_each(|addition| add_within(addition, true))?,
            }
        }
        self.spent.iter().try_for_each(clear)?;
        if !receives.is_empty() {
            // A GPU works on those while the host waits.
            device.flush();
        }

        let waiting = Call::begin("halo wait", device);
        let wait = |requests: Vec<Request<u8>>| {
            let messages = requests.into_iter().map(Request::wait);
            waiting.time_on_host(|| messages.collect::<Result<Vec<_>>>())
        };
        let messages = wait(receives)?;
        let jobs = self.receives.iter().zip(&messages).map(|(from, bytes)| (&from.1, &bytes[..]));
        // SAFETY: the lists write parts of `arrivals`, which was made to hold them all.
        let unpack = || unsafe { self.arrivals.unpack(&jobs.collect::<Vec<_>>()) };
        Call::begin("halo unpack", device).time_on(device, unpack)?;
        for &(cells, geometry) in &self.arrived {
            let to = storage.region(cells);
            // SAFETY: the cells are owned, and their share has their shape and lies in `arrivals`.
            unsafe { add(to, Region { buffer: &self.arrivals, geometry, ..to }, 1.0, false)? };
        }
        layout.spare_messages().keep(messages.into_iter().chain(wait(sends)?));
        Ok(())
    }
}
