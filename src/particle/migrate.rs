//! After a loop: reports its faults, and sends the marked particles and the far deposits on.

use bytemuck::{Pod, Zeroable};

use super::binding::Needs;
use super::container::Species;
use super::geometry::{cell_of, is_absorbed, owner_of};
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::memory::profile::Call;
use crate::dispatch::plan::particles::stencil::Stencil;
use crate::dispatch::plan::particles::{MOST_AXES, status};
use crate::error::{Error, Result, bail, error};
use crate::layout::{Index, IndexBox};

/// In one round a rank sends this fraction of its particles, but no fewer than the least.
const ROUNDS: usize = 32;
const LEAST_ROUND: usize = 1 << 16;

/// Most particles go to a few ranks, and trying so many is faster than asking the partition.
const KNOWN_OWNERS: usize = 8;

pub(super) type Status = [u32; status::WORDS];

/// What all ranks must know before they exchange anything.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Summary {
    /// The least and the greatest [`Needs::signature`].
    signatures: [u64; 2],
    counts: RoundCounts,
}

/// Sums over the ranks.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RoundCounts {
    with_unfinished_loops: u64,
    with_faults: u64,
    with_lost_positions: u64,
    sending: u64,
    sending_far: u64,
    with_more_to_send: u64,
    strays: u64,
    removed: u64,
    absorbed: [[u64; 2]; MOST_AXES],
}

impl Summary {
    fn join(self, other: Self) -> Self {
        type Words = [u64; size_of::<RoundCounts>() / 8];
        let [own, others] = [self.counts, other.counts].map(bytemuck::cast::<_, Words>);
        Self {
            signatures: [
                self.signatures[0].min(other.signatures[0]),
                self.signatures[1].max(other.signatures[1]),
            ],
            counts: bytemuck::cast::<Words, _>(std::array::from_fn(|n| own[n] + others[n])),
        }
    }
}

/// How a round has ended, which is the same on all ranks.
pub(super) enum MigrationRound {
    /// The loop has run to its end with this outcome, and some particles may have yet to move.
    Done { outcome: Result<()>, remains: bool },
    /// It stopped midway on some rank, and no particle has moved.
    Unfinished(Error),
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

impl Species {
    /// One round after a loop that has given `status`. Collective. The marked particles are dropped
    /// if it `removes`.
    pub(super) fn migrate(
        &mut self,
        label: &str,
        arguments: &Arguments,
        needs: &Needs,
        status: Result<Status>,
        removes: bool,
    ) -> Result<MigrationRound> {
        let addressed = status.and_then(|status| {
            let fault = self.first_fault(label, arguments, needs, &status);
            self.address(&status, &needs.stencils, removes)
                .map(|(counts, listed)| (counts, listed, fault))
        });
        let (mut counts, listed, fault) = addressed.unwrap_or_else(|error| {
            (RoundCounts { with_unfinished_loops: 1, ..RoundCounts::zeroed() }, 0, Err(error))
        });
        counts.with_faults = fault.is_err().into();
        let ranks = self.layout.context().communicator();
        let waiting = Call::begin("particle wait", &self.columns.device);
        let own = Summary { signatures: [needs.signature(&self.columns.device); 2], counts };
        let Summary { signatures, counts: all } =
            waiting.time_on_host(|| ranks.all_reduce(own, Summary::join))?;

        let mut outcome = if all.with_faults > 0 { ranks.agree(fault) } else { Ok(()) };
        if signatures[0] != signatures[1] {
            outcome = Err(error!(
                InvalidInput,
                "kernel `{label}`: the ranks deposit with different bounds or splines, or some on a CPU and some on a GPU; \
                 give all the same, and take a bound from a `reduce`"
            ));
        }
        match outcome {
            Err(error) if all.with_unfinished_loops > 0 => {
                return Ok(MigrationRound::Unfinished(error));
            }
            // The predicate has judged some particle by a value that it could not gather.
            Err(_) if removes => return Ok(MigrationRound::Done { outcome, remains: false }),
            _ => {}
        }
        let post = &mut self.workspace.post;
        let columns = &mut self.columns;
        if all.sending > 0 {
            waiting.time_on_host(|| post.deliver(&self.layout, all.sending_far > 0))?;
            // Until all have room, each rank keeps what it has sent.
            let arrivals = post.incoming.particles.len() / columns.columns.len();
            let context = self.layout.context();
            let after = columns.len - listed + arrivals;
            waiting.time_on_host(|| columns.reserve(context, after, self.total))?;
        }
        self.workspace.departures.replace(columns, listed, &post.incoming.particles)?;
        post.incoming.particles.clear();
        self.has_lost_positions |= all.with_lost_positions > 0;
        self.tiles.note_all(all.strays, self.total);
        self.total -= all.removed + all.absorbed.as_flattened().iter().sum::<u64>();
        let absorbed = self.absorbed.as_flattened_mut().iter_mut().zip(all.absorbed.as_flattened());
        absorbed.for_each(|(so_far, now)| *so_far += now);
        Ok(MigrationRound::Done { outcome, remains: all.with_more_to_send > 0 })
    }

    /// Puts this round's particles and all records in parcels, and gives how many particles go.
    fn address(
        &mut self,
        status: &Status,
        stencils: &[Stencil],
        removes: bool,
    ) -> Result<(RoundCounts, usize)> {
        let drops_all = removes || self.layout.context().ranks() == 1;
        let most = if drops_all { usize::MAX } else { round_size(self.columns.len) };
        let marked = match status[status::ANY_MARKED] {
            0 => 0,
            _ => self.workspace.departures.list(&self.columns, most)?,
        };
        let listed = marked.min(most);
        if !drops_all {
            self.address_particles(listed)?;
        }
        self.address_records(stencils);
        let [sending, sending_far] = self.workspace.post.traffic().map(u64::from);
        let counts = RoundCounts {
            with_lost_positions: (status[status::NOT_FINITE] != 0).into(),
            sending,
            sending_far,
            with_more_to_send: (marked > listed).into(),
            strays: self.tiles.note_sample(status[status::STRAYS], self.columns.len),
            removed: if removes { marked as u64 } else { 0 },
            absorbed: std::array::from_fn(|axis| {
                [0, 1].map(|side| status[status::ABSORBED + 2 * axis + side].into())
            }),
            ..RoundCounts::zeroed()
        };
        Ok((counts, listed))
    }

    fn address_particles(&mut self, listed: usize) -> Result<()> {
        let Self { layout, schema, axes, columns, workspace, .. } = self;
        let mut known = Vec::<(IndexBox<MOST_AXES>, usize)>::new();
        workspace.departures.read(columns, None, listed, &mut |rows| {
            for row in rows.chunks_exact(columns.columns.len()) {
                if axes
                    .iter()
                    .enumerate()
                    .any(|(number, axis)| is_absorbed(axis, schema.coordinate(row, number)))
                {
                    continue;
                }
                let cell = cell_of(axes, schema, row);
                let found = known.iter().find(|(cells, _)| cells.contains(cell));
                let owner = found.map(|&(_, rank)| rank).unwrap_or_else(|| {
                    let owner = owner_of(layout, cell);
                    if known.len() < KNOWN_OWNERS {
                        known.push((layout.partition().owned(owner).narrow(), owner));
                    }
                    owner
                });
                workspace.post.to(owner).particles.extend_from_slice(row);
            }
        })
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

    /// The error for the first of the faults in `status`, while its particle is still in its slot.
    fn first_fault(
        &mut self,
        label: &str,
        arguments: &Arguments,
        needs: &Needs,
        status: &Status,
    ) -> Result<()> {
        let Some(word) = (status::NOT_FINITE..status::WORDS).find(|&word| status[word] != 0) else {
            return Ok(());
        };
        let mut row = Vec::<u64>::new();
        let slot = Some(!status[word] as usize);
        self.workspace.departures.read(&self.columns, slot, 1, &mut |read| row.extend(read))?;
        let position = self.position_in(&row);
        let particle =
            format!("kernel `{label}`: particle {}, which is now at {position:?},", row[0]);
        let Some(number) =
            (0..needs.stencils.len()).rfind(|&number| status::outside(number) <= word)
        else {
            bail!(
                KernelFault,
                "{particle} has a position that is not finite; it is kept, so set it or remove it"
            );
        };
        let port = &arguments.ports[needs.stencils[number].port];
        let mesh = self.layout.mesh();
        let name = port.name;
        let origin = &mesh.origin[self.layout.axes()];
        let size = &mesh.size()[self.layout.axes()];
        match port.bound {
            Some(bound) if word == status::above_bound(number) => bail!(
                KernelFault,
                "{particle} deposits to `{name}` an amount that is NaN or above its bound of {bound}; give a bound that holds for all"
            ),
            Some(_) => bail!(
                KernelFault,
                "{particle} deposits to `{name}` at a point that is not finite, or outside the domain of size {size:?} from \
                 {origin:?}; make the faces reflecting or absorbing"
            ),
            None => bail!(
                KernelFault,
                "{particle} gathers from `{name}` at a point that is not finite, or beyond the ghosts of its rank's cells {}; \
                 gather before it moves, widen the ghosts, or keep it in the domain",
                self.layout.shown(self.layout.owned())
            ),
        }
    }
}
