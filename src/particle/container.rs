//! One species of particles.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use super::columns::Columns;
use super::departures::Departures;
use super::exchange::Post;
use super::geometry::axes_of;
use super::schema::{Particle, Schema};
use super::tiles::Tiles;
use crate::comm::{Collective, Identity, Signature};
use crate::dispatch::array::DeviceArray;
use crate::dispatch::particles::{Axis, LoopMemory, confine, status};
use crate::error::{Result, bail};
use crate::field::Layout;
use crate::field::sums::Sums;
use crate::layout::{Centring, Side};

/// What a face of the domain does to the particles that cross it. Periodic axes are the layout's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Boundary {
    /// Nothing: they fly on, and stay with the nearest rank. Depositing from out there is an error.
    #[default]
    Open,
    /// They are mirrored back in, and their velocities turn round.
    Reflecting,
    /// They are removed and [counted](Particles::absorbed). What they deposit out there is dropped.
    Absorbing,
}

impl Boundary {
    pub(super) fn code(self) -> u32 {
        match self {
            Self::Open => confine::OPEN,
            Self::Reflecting => confine::REFLECTING,
            Self::Absorbing => confine::ABSORBING,
        }
    }
}

/// A species of particles `P`, each on the rank that owns its cell, with a unique 64-bit id.
///
/// They live on the layout's device, with an array for each scalar of each attribute. Their order
/// is the library's, and changes. [The module](super) has an example.
pub struct Particles<P, const D: usize> {
    pub(super) species: Species<D>,
    attributes: PhantomData<fn() -> P>,
}

/// All of [`Particles`] but their type, so that it is compiled only once for each dimension.
pub(super) struct Species<const D: usize> {
    /// At cell centres.
    pub(super) layout: Layout<D>,
    pub(super) identity: Identity,
    pub(super) schema: Schema,
    pub(super) boundaries: [[Boundary; 2]; D],
    pub(super) axes: [Axis; D],
    pub(super) columns: Columns,
    /// These four are the same on all ranks.
    pub(super) total: u64,
    pub(super) next_id: u64,
    pub(super) absorbed: [[u64; 2]; D],
    /// Some particle may still have a position that is not finite.
    pub(super) has_lost_positions: bool,
    pub(super) tiles: Tiles,
    pub(super) workspace: Workspace<D>,
}

/// What is kept between loops only so that they need not allocate it.
pub(super) struct Workspace<const D: usize> {
    pub(super) status: DeviceArray<u32>,
    pub(super) departures: Departures,
    pub(super) post: Post,
    pub(super) memory: LoopMemory,
    pub(super) sums: Vec<Sums<D>>,
    /// A loop has failed midway, and left these in any state.
    pub(super) is_spoilt: bool,
}

impl<const D: usize> Workspace<D> {
    pub(super) fn new(layout: &Layout<D>) -> Result<Self> {
        Ok(Self {
            status: DeviceArray::zeros(layout.context().device(), [status::WORDS])?,
            departures: Departures::default(),
            post: Post::new(layout),
            memory: LoopMemory::default(),
            sums: Vec::new(),
            is_spoilt: false,
        })
    }
}

impl<P: Particle<D>, const D: usize> Particles<P, D> {
    /// A species with no particles yet, and open faces. It does not communicate.
    ///
    /// # Errors
    /// If the type of the coordinates is too coarse for the mesh.
    #[track_caller]
    pub fn new(layout: &Layout<D>) -> Result<Self> {
        let (layout, schema) = (layout.with_centring(Centring::CELL), Schema::of::<P, D>());
        let boundaries = [[Boundary::Open; 2]; D];
        let species = Species {
            axes: axes_of(&layout, schema.real(), &boundaries)?,
            columns: Columns::new(layout.context().device(), &schema)?,
            workspace: Workspace::new(&layout)?,
            identity: layout
                .context()
                .communicator()
                .identify(type_name::<P>(), &layout.domain().shape()),
            tiles: Tiles::default(),
            absorbed: [[0; 2]; D],
            has_lost_positions: false,
            total: 0,
            next_id: 0,
            boundaries,
            layout,
            schema,
        };
        Ok(Self { species, attributes: PhantomData })
    }

    /// Makes the ids of new particles go on from `id`, as in `1 << 48` for a second species whose
    /// ids must differ from the first's. Without it they start at 0. All ranks must give the same.
    ///
    /// # Errors
    /// If that id, or a later one, has been given out.
    pub fn set_next_id(&mut self, id: u64) -> Result<()> {
        let next = self.species.next_id;
        if id < next {
            bail!(
                InvalidInput,
                "the ids below {next} have been given out, so {id} cannot be the next"
            );
        }
        self.species.next_id = id;
        Ok(())
    }

    /// The id that the next new particle gets.
    pub fn next_id(&self) -> u64 {
        self.species.next_id
    }

    /// The cells that decide which rank has which particle.
    pub fn layout(&self) -> &Layout<D> {
        &self.species.layout
    }

    /// The number of particles on all ranks. It does not communicate.
    pub fn total(&self) -> u64 {
        self.species.total
    }

    /// The number of particles on this rank.
    pub fn owned(&self) -> usize {
        self.species.columns.len
    }

    /// Sets the condition at one end of an axis, and applies it to any particle out there. Collective.
    ///
    /// # Errors
    /// If the axis is periodic or missing, or as for [`set_boundaries`](Self::set_boundaries).
    pub fn set_boundary(&mut self, axis: usize, side: Side, boundary: Boundary) -> Result<()> {
        let mut boundaries = self.species.boundaries;
        if self.layout().partition().periodic().get(axis) != Some(&false) {
            bail!(
                InvalidInput,
                "axis {axis} of {:?} is periodic or missing, so it has no faces",
                self.layout()
            );
        }
        boundaries[axis][side as usize] = boundary;
        self.species.set_boundaries(boundaries)
    }

    /// Sets the condition at both ends of every axis that is not periodic. Collective.
    ///
    /// # Errors
    /// If it reflects and the particles [name no velocity](macro@super::Particle), or as for
    /// [`for_each`](Self::for_each).
    pub fn set_boundaries(&mut self, boundary: Boundary) -> Result<()> {
        self.species.set_boundaries([[boundary; 2]; D])
    }

    /// How many particles a face has absorbed so far, on all ranks. One that crosses several faces
    /// at once counts for that of the lowest axis. It does not communicate.
    ///
    /// # Panics
    /// If there is no such axis.
    pub fn absorbed(&self, axis: usize, side: Side) -> u64 {
        self.species.absorbed[axis][side as usize]
    }

    /// Sorts this rank's particles into tiles now. Loops do that by themselves when it pays.
    ///
    /// # Errors
    /// If the spare memory does not fit, or the device has failed.
    pub fn sort(&mut self) -> Result<()> {
        self.species.sort()
    }
}

impl<const D: usize> Species<D> {
    /// Begins the collective call `what` on this species alone.
    pub(super) fn begin(&self, what: &str) -> Collective {
        self.layout.begin(&|call| self.sign(call.say(what)))
    }

    /// Adds it to the signature of a collective call.
    pub(super) fn sign(&self, call: &mut Signature) {
        call.say(" of a species").data(&self.identity);
    }

    fn set_boundaries(&mut self, boundaries: [[Boundary; 2]; D]) -> Result<()> {
        self.check_positions("set_boundary")?;
        let mut faces = boundaries.iter().zip(self.layout.partition().periodic());
        let reflects = faces.any(|(ends, wraps)| !wraps && ends.contains(&Boundary::Reflecting));
        if reflects && !self.schema.can_reflect {
            bail!(
                InvalidInput,
                "a reflecting face turns round a particle's velocity, but no field is called \
                 `velocity`; mark the one to turn with `#[particle(velocity)]`, or the struct with \
                 `#[particle(no_velocity)]` if it has none"
            );
        }
        let axes = axes_of(&self.layout, self.schema.real(), &boundaries);
        self.axes = self.layout.agree_on(format_args!("sets the faces {boundaries:?}"), axes)?;
        self.boundaries = boundaries;
        self.settle("set_boundary")
    }

    pub(super) fn sort(&mut self) -> Result<()> {
        self.columns.reserve_for_sort()?;
        self.tiles.sort(&mut self.columns, &self.schema, &self.axes)
    }
}

impl<P, const D: usize> fmt::Debug for Particles<P, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, Species { total, columns, layout, .. }) = (type_name::<P>(), &self.species);
        write!(f, "{total} particles of {name}, {} of them here, on {layout:?}", columns.len)
    }
}
