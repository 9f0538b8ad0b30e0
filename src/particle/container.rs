//! One species of particles.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use super::arrivals::Arrivals;
use super::columns::Columns;
use super::departures::{Departures, Listing};
use super::exchange::Post;
use super::geometry::axes_of;
use super::rows::HostRows;
use super::schema::{Particle, Schema};
use super::tiles::Tiles;
use crate::comm::{Collective, Identity, Signature};
use crate::dispatch::launch::array::DeviceArray;
use crate::dispatch::launch::backend::particles::LoopRunner;
use crate::dispatch::memory::message::{Filled, MessagePool};
use crate::dispatch::plan::particles::{ParticleAxis, confine, status};
use crate::error::{Result, bail};
use crate::field::Layout;
use crate::field::sums::Sums;
use crate::field::wide_layout::WideLayout;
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
    pub(super) species: Species,
    attributes: PhantomData<fn() -> P>,
}

/// All of [`Particles`] but their type and their dimension, so that it is compiled only once.
pub(super) struct Species {
    /// At cell centres.
    pub(super) layout: WideLayout,
    pub(super) identity: Identity,
    pub(super) schema: Schema,
    /// These two have an entry for each axis, and so has `absorbed`.
    pub(super) boundaries: Vec<[Boundary; 2]>,
    pub(super) axes: Vec<ParticleAxis>,
    pub(super) columns: Columns,
    /// These five are the same on all ranks.
    pub(super) total: u64,
    /// The particles of the rank that has the most.
    pub(super) fullest: usize,
    pub(super) next_id: u64,
    pub(super) absorbed: Vec<[u64; 2]>,
    /// Some particle may still have a position that is not finite.
    pub(super) has_lost_positions: bool,
    pub(super) tiles: Tiles,
    pub(super) workspace: LoopWorkspace,
}

/// What is kept between loops only so that they need not allocate it.
pub(super) struct LoopWorkspace {
    /// That of a loop, and after it the listing of the particles that leave.
    pub(super) status: DeviceArray<u32>,
    /// The status has yet to be cleared.
    pub(super) has_old_status: bool,
    pub(super) departures: Departures,
    /// The rows of their last list, in the order of their neighbours.
    pub(super) leaving: Option<Filled>,
    pub(super) arrivals: Arrivals,
    pub(super) rows: HostRows,
    pub(super) post: Post,
    pub(super) messages: MessagePool,
    pub(super) runner: LoopRunner,
    pub(super) sums: Vec<Sums>,
    /// A loop has failed midway, and left these in any state.
    pub(super) is_spoilt: bool,
}

impl LoopWorkspace {
    pub(super) fn new(layout: &WideLayout) -> Result<Self> {
        let context = layout.context();
        let post = Post::new(layout);
        let words = status::WORDS + Listing::most_words(post.neighbours.len());
        Ok(Self {
            status: DeviceArray::zeros(context.device(), [words])?,
            has_old_status: false,
            departures: Departures::default(),
            leaving: None,
            arrivals: Arrivals::default(),
            rows: HostRows::default(),
            post,
            messages: MessagePool::new(context.communicator(), context.device()),
            runner: LoopRunner::default(),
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
        let species = Species::new(&layout.0, Schema::of::<P, D>(), type_name::<P>())?;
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
        Layout::of(&self.species.layout)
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
        self.species.set_boundary(axis, side, boundary)
    }

    /// Sets the condition at both ends of every axis that is not periodic. Collective.
    ///
    /// # Errors
    /// If it reflects and the particles [name no velocity](macro@super::Particle), or as for
    /// [`for_each`](Self::for_each).
    pub fn set_boundaries(&mut self, boundary: Boundary) -> Result<()> {
        self.species.set_boundaries(vec![[boundary; 2]; D])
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
        self.species.sort(false)
    }
}

impl Species {
    /// `name` is that of the particles' type.
    #[track_caller]
    fn new(layout: &WideLayout, schema: Schema, name: &'static str) -> Result<Self> {
        let layout = layout.with_centring(Centring::CELL);
        let boundaries = vec![[Boundary::Open; 2]; layout.dimensions()];
        Ok(Self {
            axes: axes_of(&layout, schema.real(), &boundaries)?,
            columns: Columns::new(layout.context().device(), &schema)?,
            workspace: LoopWorkspace::new(&layout)?,
            identity: layout.identify(name),
            tiles: Tiles::default(),
            absorbed: vec![[0; 2]; layout.dimensions()],
            has_lost_positions: false,
            total: 0,
            fullest: 0,
            next_id: 0,
            boundaries,
            layout,
            schema,
        })
    }

    pub(super) fn dimensions(&self) -> usize {
        self.axes.len()
    }

    /// The position of the particle whose columns hold the words `row`, for a message.
    pub(super) fn position_in(&self, row: &[u64]) -> Vec<f64> {
        (0..self.dimensions()).map(|axis| self.schema.coordinate(row, axis)).collect()
    }

    #[inline]
    pub(super) fn is_finite(&self, row: &[u64]) -> bool {
        (0..self.dimensions()).all(|axis| self.schema.coordinate(row, axis).is_finite())
    }

    fn set_boundary(&mut self, axis: usize, side: Side, boundary: Boundary) -> Result<()> {
        if self.axes.get(axis).is_none_or(ParticleAxis::is_periodic) {
            bail!(
                InvalidInput,
                "axis {axis} of {:?} is periodic or missing, so it has no faces",
                self.layout
            );
        }
        let mut boundaries = self.boundaries.clone();
        boundaries[axis][side as usize] = boundary;
        self.set_boundaries(boundaries)
    }

    /// Begins the collective call `what` on this species alone.
    pub(super) fn begin(&self, what: &str) -> Collective {
        self.layout.begin(&|call| self.sign(call.say(what)))
    }

    /// Adds it to the signature of a collective call.
    pub(super) fn sign(&self, call: &mut Signature) {
        call.say(" of a species").data(&self.identity);
    }

    fn set_boundaries(&mut self, boundaries: Vec<[Boundary; 2]>) -> Result<()> {
        self.check_positions("set_boundary")?;
        let mut faces = boundaries.iter().zip(&self.axes);
        let reflects =
            faces.any(|(ends, axis)| !axis.is_periodic() && ends.contains(&Boundary::Reflecting));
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
        self.workspace.departures.forget_bounds();
        self.settle("set_boundary")
    }

    pub(super) fn sort(&mut self, looks_ahead: bool) -> Result<()> {
        self.columns.reserve_for_sort()?;
        self.tiles.sort(&mut self.columns, &self.schema, &self.axes, looks_ahead)
    }
}

impl<P, const D: usize> fmt::Debug for Particles<P, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = type_name::<P>();
        let Species { total, columns, layout, .. } = &self.species;
        write!(f, "{total} particles of {name}, {} of them here, on {layout:?}", columns.len)
    }
}
