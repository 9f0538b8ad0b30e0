//! The loop over particles, as far as the back ends share it. Each has its own algorithm.

pub(crate) mod confine;
pub(crate) mod spline;
pub(crate) mod status;
pub(crate) mod stencil;

use std::ops::Range;

use self::confine::AxisEnds;
use self::stencil::Stencil;
use super::launch::Launch;
use super::rows::RowColumn;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::device::Device;
use crate::dispatch::shape::ghosts::EVERYWHERE;
use crate::kernel::scalar::ScalarType;
use crate::layout::Cells;

/// Particles have at most so many axes.
pub(crate) const MOST_AXES: usize = 3;

/// One axis of the mesh and of this rank. Its lengths are numbers of the positions' own type.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ParticleAxis {
    pub(crate) ends: AxisEnds<f64>,
    /// The codes of the lower and the upper face's conditions.
    pub(crate) faces: [u32; 2],
    /// `(x - low) * scale` counts cells from the origin.
    pub(crate) scale: f64,
    pub(crate) cells: i64,
    /// The coordinates in this rank's cells, from the first up to the second.
    pub(crate) own: [f64; 2],
    /// Whether this rank is at each end of the axis, and so keeps what is beyond.
    pub(crate) is_at_end: [bool; 2],
    pub(crate) first_cell: i64,
    /// The cells of a tile, and this rank's tiles.
    pub(crate) tile: i64,
    pub(crate) tiles: usize,
}

impl ParticleAxis {
    pub(crate) fn is_periodic(&self) -> bool {
        self.faces[0] == confine::PERIODIC
    }

    /// The ends for coordinates that count cells, in the type `real`.
    pub(crate) fn ends_in_cells(&self, real: ScalarType) -> AxisEnds<f64> {
        let cells = self.cells as f64;
        let last = if real == ScalarType::F32 {
            (cells as f32).next_down().into()
        } else {
            cells.next_down()
        };
        [0.0, cells, last, cells]
    }

    /// The coordinates, in cells, of the deposits that no face's condition changes. Those near a
    /// periodic axis wrap as whole cells, which rounds nothing.
    pub(crate) fn plain_deposits(&self) -> [f64; 2] {
        let cells = self.cells as f64;
        if self.is_periodic() { [-cells, 2.0 * cells] } else { [0.0, cells] }
    }

    /// As [`spline::path_end`] takes them.
    pub(crate) fn rebounds(&self) -> [f64; 2] {
        self.faces.map(|face| match face {
            confine::REFLECTING => -1.0,
            confine::ABSORBING => 0.0,
            _ => 1.0,
        })
    }
}

/// What it costs a back end when particles leave the tiles that they were sorted into.
pub(crate) struct Tuning {
    /// The cells of a tile on each axis.
    pub(crate) tile: i64,
    /// A particle that is more cells than this from its tile is slow: a stray.
    pub(crate) margin: i64,
    /// A sort takes as long as so many loops lose if all particles are strays.
    pub(crate) sort_cost: f64,
}

impl Tuning {
    pub(crate) fn of(device: &Device, dimensions: usize) -> Self {
        let (tile, margin) =
            [(512, 256), (32, 14), (device.capabilities().particle_tile, 3)][dimensions - 1];
        Self { tile, margin, sort_cost: device.capabilities().sort_cost }
    }
}

/// Which particles slow a loop.
#[derive(Clone, Copy)]
pub(crate) struct Strays {
    /// Those that are more cells than this from their tiles.
    pub(crate) margin: f64,
    /// Each costs as much as so many usual ones.
    pub(crate) weight: f64,
}

/// The arrays that the faces' conditions act on, after the kernel has moved a particle.
#[derive(Default, Clone)]
pub(crate) struct Motion {
    /// By axis.
    pub(crate) positions: Vec<usize>,
    /// Each with the axis along which it points.
    pub(crate) velocities: Vec<(usize, usize)>,
}

/// One run of a kernel over some of this rank's particles.
#[derive(Clone)]
pub(crate) struct ParticleLoop<'a> {
    pub(crate) launch: &'a Launch<'a>,
    /// The type of positions, and of all that is gathered or deposited.
    pub(crate) real: ScalarType,
    pub(crate) axes: &'a [ParticleAxis],
    pub(crate) stencils: &'a [Stencil],
    pub(crate) slots: Range<usize>,
    /// Where each tile began at the last sort, and where the last one ended. Any particle may be
    /// anywhere: this decides only the speed.
    pub(crate) tile_starts: &'a [u32],
    pub(crate) motion: Option<Motion>,
    /// All columns of the species. Between ranks, a loop that moves particles may change their order.
    pub(crate) columns: &'a [RowColumn<'a>],
    /// The particles for which the kernel gives `true` are marked.
    pub(crate) marks_results: bool,
    /// Whether a deposit can be too far for this rank's sums.
    pub(crate) has_other_ranks: bool,
    /// The loop changes these two atomically. Their words have 32 bits.
    pub(crate) status: &'a Buffer,
    /// A bit for each slot, set for the particles that must leave this rank.
    pub(crate) marks: &'a Buffer,
}

impl ParticleLoop<'_> {
    /// Those of one port, and the number of the first.
    pub(crate) fn stencils_of(&self, port: usize) -> (usize, &[Stencil]) {
        let [first, end] =
            [port, port + 1].map(|port| self.stencils.partition_point(|own| own.port < port));
        (first, &self.stencils[first..end])
    }

    /// The points that the sums of all a deposit's stencils have.
    pub(crate) fn shared_points(&self, port: usize) -> Cells {
        let arrays = &self.launch.arrays()[self.launch.arguments.ports[port].arrays.clone()];
        arrays.iter().fold(EVERYWHERE, |all, array| all.intersection(&array.geometry.cells))
    }

    /// The first cell of a tile, counted from this rank's first.
    pub(crate) fn corner_of(&self, mut tile: usize) -> [i64; MOST_AXES] {
        let mut corner = [0; MOST_AXES];
        for (corner, axis) in corner.iter_mut().zip(self.axes).rev() {
            (*corner, tile) = ((tile % axis.tiles) as i64 * axis.tile, tile / axis.tiles);
        }
        corner
    }
}
