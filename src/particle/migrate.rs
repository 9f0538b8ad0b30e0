//! After a loop: agrees on its outcome, and sends the marked particles and the far deposits on.
//!
//! The neighbours first tell each other how many particles come. So one all-reduce settles all else, and
//! the particles can then go from device to device in messages of known lengths.

use bytemuck::{Pod, Zeroable};

use super::arrivals::Turnover;
use super::binding::Needs;
use super::container::{LoopWorkspace, Species};
use super::departures::Listing;
use super::geometry::{cell_of, owner_of};
use super::run::LoopPurpose;
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::capture::reduce::erased::ErasedReducer;
use crate::dispatch::launch::backend::reduction::{Reduction, joined_states};
use crate::dispatch::memory::message::{Incoming, Message, Outgoing, Packed};
use crate::dispatch::memory::profile::Call;
use crate::dispatch::plan::particles::stencil::Stencil;
use crate::dispatch::plan::particles::{MOST_AXES, status};
use crate::error::{Error, Result, error};
use crate::layout::{Index, IndexBox};

/// In one round a rank sends this fraction of its particles, but no fewer than the least.
const ROUNDS: usize = 32;
const LEAST_ROUND: usize = 1 << 16;

/// Most particles go to a few ranks, and trying so many is faster than asking the partition.
const KNOWN_OWNERS: usize = 8;

pub(super) type Status = [u32; status::WORDS];

/// What all ranks must know before any particle moves.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Summary {
    greatest: Greatest,
    counts: RoundCounts,
}

/// The greatest of the ranks'.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Greatest {
    /// Of [`Needs::signature`], and of its complement.
    signatures: [u64; 2],
    /// The particles after those of the neighbours have come, and the same if they do not fit.
    particles: u64,
    wish: u64,
}

/// Sums over the ranks.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RoundCounts {
    with_unfinished_loops: u64,
    with_faults: u64,
    with_lost_positions: u64,
    with_records: u64,
    sending_far: u64,
    with_more_to_send: u64,
    strays: u64,
    removed: u64,
    absorbed: [[u64; 2]; MOST_AXES],
}

/// Joins two summaries, each of which the state of the kernel's reduction may follow.
fn join(reducer: Option<&dyn ErasedReducer>, left: &[u8], right: &[u8]) -> Vec<u8> {
    let [(left, left_state), (right, right_state)] =
        [left, right].map(|both| both.split_at(size_of::<Summary>()));
    let [left, right] = [left, right].map(bytemuck::pod_collect_to_vec::<u8, u64>);
    let words = left.into_iter().zip(right).enumerate();
    let words =
        words.map(|(n, (a, b))| if n < size_of::<Greatest>() / 8 { a.max(b) } else { a + b });
    let state = reducer.map(|reducer| joined_states(reducer, left_state, right_state));
    words.flat_map(u64::to_ne_bytes).chain(state.unwrap_or_default()).collect()
}

/// How a round has ended, which is the same on all ranks.
pub(super) enum MigrationRound {
    /// The loop has run to its end with this outcome and this state of its reduction. Some particles may
    /// have yet to leave.
    Done { outcome: Result<Vec<u64>>, transit: Transit, remains: bool },
    /// It stopped midway on some rank, and no particle has moved.
    Unfinished(Error),
}

/// The particles that are on their way, until [`Species::take_in`].
#[derive(Default)]
pub(super) struct Transit {
    incoming: Incoming,
    outgoing: Outgoing,
    holes: usize,
    arrivals: usize,
    /// Some rank has made deposits beyond its ghosts.
    pub(super) has_records: bool,
}

/// A list of the marked particles that has been launched.
#[derive(Clone, Copy, Default)]
pub(super) struct StartedList {
    room: usize,
    /// Those that it has after the status.
    words: usize,
}

/// A loop as it has run on this rank.
pub(super) struct Pass<'a> {
    pub(super) label: &'a str,
    pub(super) arguments: &'a Arguments<'a>,
    pub(super) needs: &'a Needs,
    pub(super) purpose: &'a LoopPurpose,
    /// With the listing of the marked particles, if they have been counted.
    pub(super) status: Result<(Status, Option<Listing>)>,
    pub(super) reduction: Option<Reduction<'a>>,
}

/// Cuts a list of records apart.
pub(super) fn records_in<'a>(
    mut words: &'a [u64],
    stencils: &[Stencil],
    dimensions: usize,
) -> impl Iterator<Item = &'a [u64]> {
    std::iter::from_fn(move || {
        words.split_off(..stencils[*words.first()? as usize].record_words(dimensions))
    })
}

/// How many particles of a rank that has so many move in one round.
pub(super) fn round_size(particles: usize) -> usize {
    (particles / ROUNDS).max(LEAST_ROUND)
}

fn most_in_round(particles: usize, drops_all: bool) -> usize {
    if drops_all { particles } else { round_size(particles).min(particles) }
}

impl Species {
    /// Starts a round after a loop. Collective.
    pub(super) fn migrate(&mut self, pass: Pass) -> Result<MigrationRound> {
        let Pass { label, arguments, needs, purpose, status, reduction } = pass;
        let removes = *purpose == LoopPurpose::Remove;
        let reducer = reduction.as_ref().map(Reduction::reducer);
        let mut state = reducer.map(ErasedReducer::empty_state).unwrap_or_default();
        let mut fault = Ok(());
        let addressed = status.and_then(|(status, listing)| {
            state = reduction.map_or(Ok(Vec::new()), Reduction::into_state)?;
            fault = self.first_fault(label, arguments, needs, &status);
            self.address(&status, listing, &needs.stencils, removes)
        });
        let (mut counts, listing, packed) = addressed.unwrap_or_else(|error| {
            fault = Err(error);
            (
                RoundCounts { with_unfinished_loops: 1, ..RoundCounts::zeroed() },
                Listing::default(),
                None,
            )
        });

        let context = self.layout.context().clone();
        let ranks = context.communicator();
        let waiting = Call::begin("particle wait", &self.columns.device);
        let post = &mut self.workspace.post;
        let bound_for = &|neighbour| listing.bound_for(neighbour).len();
        let coming = match purpose.moves(needs) || needs.deposits() {
            true => waiting.time_on_host(|| post.tell_neighbours(ranks, bound_for))?,
            false => Vec::new(),
        };
        let holes = listing.holes;
        let arrivals = coming.iter().sum();
        let width = self.columns.columns.len();
        let after = |far: &[u64]| self.columns.len - holes + arrivals + far.len() / width;
        let particles = after(&post.incoming.particles);
        counts.with_faults = fault.is_err().into();
        counts.sending_far = post.goes_far().into();
        let signature = needs.signature(&self.columns.device);
        let wish = self.columns.wish(particles) as u64;
        let greatest =
            Greatest { signatures: [signature, !signature], particles: particles as u64, wish };
        let own = [bytemuck::bytes_of(&Summary { greatest, counts }), bytemuck::cast_slice(&state)]
            .concat();
        let all = waiting
            .time_on_host(|| ranks.all_reduce_with_deferred(own, &|a, b| join(reducer, a, b)))?;
        let (all, state) = all.split_at(size_of::<Summary>());
        let Summary { greatest, counts: all } = bytemuck::pod_read_unaligned(all);

        let mut outcome = if all.with_faults > 0 { ranks.agree(fault) } else { Ok(()) };
        if greatest.signatures[0] != !greatest.signatures[1] {
            outcome = Err(error!(
                InvalidInput,
                "kernel `{label}`: the ranks deposit with different bounds or splines, or some on a CPU and some on a GPU; \
                 give all the same, and take a bound from a `reduce`"
            ));
        }
        let outcome = match outcome.map(|()| bytemuck::pod_collect_to_vec(state)) {
            Err(error) if all.with_unfinished_loops > 0 => {
                return Ok(MigrationRound::Unfinished(error));
            }
            // The predicate has judged some particle by a value that it could not gather.
            outcome @ Err(_) if removes => {
                return Ok(MigrationRound::Done {
                    outcome,
                    transit: Transit::default(),
                    remains: false,
                });
            }
            outcome => outcome,
        };

        // Until all have room, each rank keeps what it will send.
        let mut sizes = [particles, greatest.particles as usize, greatest.wish as usize];
        if all.sending_far > 0 {
            waiting.time_on_host(|| post.deliver_far(ranks))?;
            let particles = after(&post.incoming.particles);
            let own = [particles, self.columns.wish(particles)];
            let [fullest, wish] = ranks.all_reduce(own, |a, b| [a[0].max(b[0]), a[1].max(b[1])])?;
            sizes = [particles, fullest, wish];
        }
        let [particles, fullest, wish] = sizes;
        self.columns.grow(&context, [particles, wish], self.total)?;
        let lengths = coming.iter().map(|count| count * self.columns.row_bytes());
        let messages = Message::in_a_row(post.neighbours.iter().copied().zip(lengths));
        let incoming = self.workspace.messages.start_receiving(context.passage(), &messages)?;
        let outgoing = packed.map(Packed::send).transpose()?.unwrap_or_default();
        self.fullest = fullest;
        self.note_counts(&all);
        let transit =
            Transit { incoming, outgoing, holes, arrivals, has_records: all.with_records > 0 };
        Ok(MigrationRound::Done { outcome, transit, remains: all.with_more_to_send > 0 })
    }

    fn note_counts(&mut self, all: &RoundCounts) {
        self.has_lost_positions |= all.with_lost_positions > 0;
        self.tiles.note_all(all.strays, self.total);
        self.total -= all.removed + all.absorbed.as_flattened().iter().sum::<u64>();
        let absorbed = self.absorbed.as_flattened_mut().iter_mut().zip(all.absorbed.as_flattened());
        absorbed.for_each(|(so_far, now)| *so_far += now);
    }

    /// Ends a round. A GPU may go on with that during the launches that follow.
    pub(super) fn take_in(&mut self, transit: Transit) -> Result<()> {
        let Transit { incoming, outgoing, holes, arrivals, .. } = transit;
        let Self { schema, axes, columns, tiles, workspace, .. } = self;
        let device = columns.device.clone();
        let waiting = Call::begin("particle wait", &device);
        if holes + arrivals > 0 {
            device.aside(|| {
                let mut incoming = incoming;
                let rows = waiting.time_on_host(|| incoming.wait())?;
                let turnover =
                    Turnover { list: workspace.departures.holes(columns)?, holes, rows, arrivals };
                // SAFETY: those have been listed and received, and room has been made.
                unsafe { workspace.arrivals.place(columns, (schema, axes, tiles), turnover) }
            })?;
        }
        workspace.rows.append(columns, &std::mem::take(&mut workspace.post.incoming.particles))?;
        waiting.time_on_host(|| outgoing.wait())
    }

    /// Counts the marked particles, and lists as many as are expected.
    pub(super) fn start_first_list(&mut self, drops_all: bool) -> Result<StartedList> {
        let room = self.workspace.departures.count(&self.columns, &mut self.workspace.status)?;
        self.start_list(room, drops_all)
    }

    /// After a count, with `room` for so many or for a round.
    fn start_list(&mut self, room: usize, drops_all: bool) -> Result<StartedList> {
        let Self { layout, schema, axes, columns, workspace, .. } = self;
        let LoopWorkspace { departures, post, status, messages, .. } = workspace;
        let room = room.min(most_in_round(columns.len, drops_all));
        departures.list(columns, room, status)?;
        if room == 0 || drops_all {
            return Ok(StartedList { room, words: 1 });
        }
        departures.learn_bounds((layout, axes), schema.real(), &post.neighbours)?;
        let words = departures.sort((columns, schema), room, status)?;
        // SAFETY: so many have been sorted, and the buffer has a row for each.
        let pack = &mut |rows: &_| unsafe { departures.pack(columns, room, rows) };
        workspace.leaving =
            Some(messages.fill(layout.context().passage(), room * columns.row_bytes(), pack)?);
        Ok(StartedList { room, words })
    }

    /// Waits for the status, and for the listing after it.
    pub(super) fn read_status(&self, list: StartedList) -> Result<(Status, Listing)> {
        let mut all = vec![0; status::WORDS + list.words];
        self.workspace.status.read_front(&mut all)?;
        let (status, listing) = all.split_first_chunk().expect("it has that length");
        Ok((*status, Listing::new(listing, list.room)))
    }

    /// Packs this round's particles for the neighbours, and puts all else that goes in parcels.
    fn address(
        &mut self,
        status: &Status,
        listing: Option<Listing>,
        stencils: &[Stencil],
        removes: bool,
    ) -> Result<(RoundCounts, Listing, Option<Packed>)> {
        let drops_all = removes || self.layout.context().ranks() == 1;
        let mut listing = match listing {
            _ if status[status::ANY_MARKED] == 0 => Listing::default(),
            Some(listing) => listing,
            None => self.start_first_list(drops_all).and_then(|list| self.read_status(list))?.1,
        };
        let marked = listing.marked;
        if listing.holes < marked.min(most_in_round(self.columns.len, drops_all)) {
            listing = self.start_list(marked, drops_all).and_then(|list| self.read_status(list))?.1;
        }
        self.workspace.departures.finish(&listing)?;
        let packed = (marked > 0 && !drops_all).then(|| self.pack(&listing)).transpose()?;
        let with_records = (!self.workspace.runner.records.is_empty()).into();
        self.address_records(stencils);
        let counts = RoundCounts {
            with_records,
            with_lost_positions: (status[status::NOT_FINITE] != 0).into(),
            with_more_to_send: (marked > listing.holes).into(),
            strays: self.tiles.note_sample(status[status::STRAYS], self.columns.len),
            removed: if removes { marked as u64 } else { 0 },
            absorbed: std::array::from_fn(|axis| {
                [0, 1].map(|side| status[status::ABSORBED + 2 * axis + side].into())
            }),
            ..RoundCounts::zeroed()
        };
        Ok((counts, listing, packed))
    }

    fn pack(&mut self, listing: &Listing) -> Result<Packed> {
        let Self { layout, schema, axes, columns, workspace, .. } = self;
        let LoopWorkspace { departures, post, messages, rows, leaving, .. } = workspace;
        let far = listing.bound_for(post.neighbours.len());
        let bytes = |(number, &rank)| (rank, listing.bound_for(number).len() * columns.row_bytes());
        let to_neighbours = Message::in_a_row(post.neighbours.iter().enumerate().map(bytes));
        let packed = messages.cut(layout.context().passage(), leaving.take(), &to_neighbours)?;

        let mut known = Vec::<(IndexBox<MOST_AXES>, usize)>::new();
        let address = &mut |rows: &[u64]| {
            for row in rows.chunks_exact(columns.columns.len()) {
                let cell = cell_of(axes, schema, row);
                let found = known.iter().find(|(cells, _)| cells.contains(cell));
                let owner = found.map(|&(_, rank)| rank).unwrap_or_else(|| {
                    let owner = owner_of(layout, cell);
                    if known.len() < KNOWN_OWNERS {
                        known.push((layout.partition().owned(owner).narrow(), owner));
                    }
                    owner
                });
                post.to(owner).particles.extend_from_slice(row);
            }
        };
        // SAFETY: the list holds slots.
        unsafe { rows.read_slots(columns, departures.take_slots(far)?, address)? };
        Ok(packed)
    }

    fn address_records(&mut self, stencils: &[Stencil]) {
        let mut records = std::mem::take(&mut self.workspace.runner.records);
        for record in records_in(&records, stencils, self.dimensions()) {
            let mut cell = Index::splat(0);
            for (number, axis) in self.axes.iter().enumerate() {
                let middle = stencils[record[0] as usize].middle(record[1 + 2 * number] as i64);
                cell[MOST_AXES - self.axes.len() + number] = middle.clamp(0, axis.cells - 1);
            }
            self.workspace.post.to(owner_of(&self.layout, cell)).records.extend(record);
        }
        records.clear();
        self.workspace.runner.records = records;
    }
}
