//! Copies between layouts within a node, straight from one rank's array to another's.
//!
//! One of the two arrays is in shared memory. The ranks of the other copy plane by plane, or work on its cells in place.
//! Short messages tell them when they may begin, and the owners when they have finished.

use std::ops::Range;

use super::copy_plan::{CopyEnd, OnPlanes};
use super::memory::FieldMemory;
use super::rounds::SharedCells;
use super::storage::Storage;
use super::wide_layout::WideLayout;
use crate::comm::{Communicator, Request};
use crate::dispatch::driver::host::shared::{Offer, SharedName};
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::memory::profile::Call;
use crate::dispatch::shape::geometry::Geometry;
use crate::error::Result;
use crate::layout::{AXES, Cells};

/// Where the node's other ranks have their parts of an array.
pub(crate) struct OtherParts(Vec<OtherPart>);

struct OtherPart {
    rank: usize,
    buffer: Buffer,
    geometry: Geometry,
}

impl OtherParts {
    /// Maps the parts of those that this rank `needs`. Collective. If that fails on any rank, or one has
    /// no `offer` of its own part, none gets any.
    pub(crate) fn map(
        array: &Storage,
        offer: Option<Offer>,
        needs: &dyn Fn(usize) -> bool,
    ) -> Result<Option<Self>> {
        let context = array.layout.context();
        let (node, ranks) = context.node();
        let Geometry { strides, first, .. } = array.geometry;
        let names = node.all_gather(offer.as_ref().map(|offer| offer.name).as_slice())?;
        let places = node.all_gather(&[&strides[..], &[first]].concat())?;
        let part = |((&rank, name), place): ((&usize, Vec<SharedName>), Vec<isize>)| {
            let buffer = Buffer::of_other_rank(context.device(), *name.first()?)?;
            let cells = array.layout.partition().owned(rank);
            let strides = *place.first_chunk()?;
            let geometry = Geometry { strides, first: place[AXES], ..Geometry::packed(cells) };
            Some(OtherPart { rank, buffer, geometry })
        };
        let all = ranks.iter().zip(names).zip(places);
        let needed = all.filter(|((rank, _), _)| **rank != context.rank() && needs(**rank));
        let parts: Option<_> = needed.map(part).collect();
        let have_all = context.communicator().all_reduce(u8::from(parts.is_some()), u8::min)?;
        Ok(parts.filter(|_| have_all == 1).map(Self))
    }
}

/// One rank's part in the copies among the ranks of its node, its own cells included.
pub(crate) struct SharedCopy {
    ranks: Communicator,
    /// The shared array is the source.
    pulls: bool,
    /// The ranks whose parts this one uses, and those that use its part.
    owners: Vec<usize>,
    users: Vec<usize>,
    rounds: Vec<Round>,
    /// The parts of this rank's box, under the private array's indices.
    pieces: Vec<(Home, Geometry)>,
    /// All of this rank's part of the shared array.
    shared_planes: Range<i64>,
}

/// The array that has some cells while they are on the node.
#[derive(Clone, Copy)]
enum Home {
    /// They go to or come from another node.
    Private,
    OwnPart,
    OtherPart(usize),
}

/// What the ranks of the private array do while they have the shared one.
pub(crate) enum PrivateWork<'a> {
    Copy,
    /// It uses the [pieces](SharedCopy::pieces), and takes the place of the work on the private planes too.
    InPlace(&'a mut dyn FnMut() -> Result<()>),
}

/// Some planes of the private array.
struct Round {
    planes: Range<i64>,
    /// Each with the number of the other rank's part, unless it is this rank's.
    lists: Vec<(Option<usize>, CopyList)>,
}

impl SharedCopy {
    /// Between a box of a `private` array and one of a `shared` array without ghosts, of which `others`
    /// has the parts on this node. A round has about so many bytes.
    pub(crate) fn new(
        [private, shared]: [(FieldMemory, Cells); 2],
        others: &OtherParts,
        pulls: bool,
        round_bytes: usize,
    ) -> Self {
        let (FieldMemory { layout, element_bytes, .. }, cells) = private;
        let context = layout.context();
        let [own_end, shared_end] =
            [private, shared].map(|(values, box_)| CopyEnd::new(values, box_));
        let is_near = |rank: &usize| context.node().1.binary_search(rank).is_ok();
        let place = |piece: &SharedCells| {
            let number = others.0.iter().position(|part| part.rank == piece.rank);
            let (home, end, array) = match number {
                Some(number) => (Home::OtherPart(number), &shared_end, &others.0[number].geometry),
                None if piece.rank == context.rank() => {
                    (Home::OwnPart, &shared_end, &shared.0.geometry)
                }
                None => (Home::Private, &own_end, &private.0.geometry),
            };
            let there = array.part(end.indices.outer(piece.cells));
            (home, Geometry { cells: own_end.indices.outer(piece.cells), ..there })
        };
        let mut pieces = own_end.pieces(&shared_end);
        let places = pieces.iter().map(place).collect();
        pieces.retain(|piece| is_near(&piece.rank));
        let owned = cells.intersection(&layout.owned());
        let all = planes_of(layout, owned);
        let count = (owned.len() * element_bytes).div_ceil(round_bytes).max(1);
        let thickness = ((all.end - all.start) as usize).div_ceil(count).max(1);
        let round = |start: i64| {
            let planes = start..all.end.min(start + thickness as i64);
            let slab = owned.with_axis(layout.axes().start, planes.start, planes.end);
            let slab = own_end.indices.inner(slab);
            let lists = pieces.iter().filter_map(|piece| {
                let cells =
                    Some(piece.cells.intersection(&slab)).filter(|cells| !cells.is_empty())?;
                let number = others.0.iter().position(|part| part.rank == piece.rank);
                assert!(number.is_some() || piece.rank == context.rank());
                let part = number.map_or(&shared.0.geometry, |number| &others.0[number].geometry);
                let [here, there] = [own_end.locate(cells), shared_end.indices.locate(cells, part)];
                let mut list = CopyList::new(element_bytes);
                if pulls {
                    list.push(&there, &here)
                } else {
                    list.push(&here, &there)
                }
                Some((number, list))
            });
            Round { lists: lists.collect(), planes }
        };
        let is_other = |rank: &usize| *rank != context.rank() && is_near(rank);
        let users = shared_end.pieces(&own_end).into_iter().map(|piece| piece.rank);
        Self {
            ranks: context.communicator().clone(),
            pulls,
            owners: pieces.iter().map(|piece| piece.rank).filter(is_other).collect(),
            users: users.filter(is_other).collect(),
            rounds: all.clone().step_by(thickness).map(round).collect(),
            pieces: places,
            shared_planes: planes_of(layout, shared.1.intersection(&shared.0.layout.owned())),
        }
    }

    /// Where this rank's box of the private array has its source or its target on the node.
    pub(crate) fn pieces<'a>(
        &self,
        [private, shared]: [&'a Buffer; 2],
        others: &'a OtherParts,
    ) -> Vec<(&'a Buffer, Geometry)> {
        let buffer = |home| match home {
            Home::Private => private,
            Home::OwnPart => shared,
            Home::OtherPart(number) => &others.0[number].buffer,
        };
        self.pieces.iter().map(|&(home, geometry)| (buffer(home), geometry)).collect()
    }

    /// Like [`CopyPlan::exchange`](super::CopyPlan::exchange). `remote` makes the copies between nodes.
    ///
    /// # Safety
    /// As for that, with the arrays and the `others` that this was made for.
    pub(crate) unsafe fn exchange(
        &self,
        [private, shared]: [&Buffer; 2],
        others: &OtherParts,
        [prepare, finish]: [OnPlanes; 2],
        work: PrivateWork,
        remote: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let whole = Some(self.shared_planes.clone()).filter(|planes| !planes.is_empty());
        let mut outcome = Ok(());
        if self.pulls {
            outcome = whole.clone().map_or(Ok(()), &mut *prepare);
        }
        let ready = self.notify(&self.users, &self.owners)?;
        if self.pulls {
            outcome = outcome.and(remote());
        }
        let waiting = Call::begin("copy wait", &private.device);
        waiting.time_on_host(|| wait(ready))?;
        let lists = self.rounds.iter().flat_map(|round| &round.lists);
        let bytes = lists.filter_map(|(number, list)| number.map(|_| list.bytes()));
        self.ranks.count_shared_bytes(bytes.sum());
        let rounds = match work {
            PrivateWork::Copy => &self.rounds[..],
            PrivateWork::InPlace(work) => {
                outcome = outcome.and(work());
                &[]
            }
        };
        for Round { planes, lists } in rounds {
            if !self.pulls {
                outcome = outcome.and(prepare(planes.clone()));
            }
            for (number, list) in lists {
                let part = number.map_or(shared, |number| &others.0[number].buffer);
                let [to, from] = if self.pulls { [private, part] } else { [part, private] };
                // SAFETY: the part's owner leaves it alone between the two notices, and no two ranks
                // write one cell.
                outcome = outcome.and(unsafe { to.copy_from(from, list) });
            }
            if self.pulls {
                outcome = outcome.and(finish(planes.clone()));
            }
        }
        let done = self.notify(&self.owners, &self.users)?;
        if !self.pulls {
            outcome = outcome.and(remote());
        }
        waiting.time_on_host(|| wait(done))?;
        outcome.and(whole.filter(|_| !self.pulls).map_or(Ok(()), finish))
    }

    /// Starts empty messages to some ranks and from some.
    fn notify(&self, to: &[usize], from: &[usize]) -> Result<Vec<Request<u8>>> {
        let receives = from.iter().map(|&rank| self.ranks.start_halo_receive(rank, Vec::new()));
        // The copies are plain loads and stores, which MPI need not order.
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        receives
            .chain(to.iter().map(|&rank| self.ranks.start_halo_send(rank, Vec::new())))
            .collect()
    }
}

fn wait(notices: Vec<Request<u8>>) -> Result<()> {
    notices.into_iter().try_for_each(|notice| notice.wait().map(drop))?;
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
    Ok(())
}

fn planes_of(layout: &WideLayout, cells: Cells) -> Range<i64> {
    let first = layout.axes().start;
    if cells.is_empty() { 0..0 } else { cells.begin()[first]..cells.end()[first] }
}
