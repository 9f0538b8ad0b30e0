//! Keeps particles that are near each other in space near each other in memory.
//!
//! Nothing but speed depends on it. A sort costs several loops, so it waits until the strays, which
//! a sample finds after each move, have cost as much. The ranks pool their samples and so sort in
//! the same step, since all wait for any that does.
//!
//! Such a sort puts a particle in the tile where its velocity will have taken it halfway to the next
//! one. The particles then first gather and later scatter, so a sort lasts twice as long.

use halofield_macros::{kernel, kernel_fn};

use super::columns::Columns;
use super::schema::Schema;
use crate::dispatch::capture::array::Reborrowed;
use crate::dispatch::capture::cursor::Reader;
use crate::dispatch::capture::kernel::{checked, proved};
use crate::dispatch::capture::reduce::combiner::Sum;
use crate::dispatch::launch::array::DeviceArray;
use crate::dispatch::launch::parallel::{parallel_for, parallel_reduce};
use crate::dispatch::launch::sort::sort_front;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::plan::particles::{MOST_AXES, ParticleAxis, Tuning, status};
use crate::error::Result;
use crate::kernel::scalar::{Real, Scalar, ScalarType};

const SAMPLES: usize = 1024;

/// A rank whose strays have cost it so many sorts no longer waits for the others.
const SORTS_WORTH_GOING_ALONE: f64 = 3.0;

/// A particle that is more tiles than this from its own has jumped, as across a periodic face.
const FARTHEST_FLIGHT: f64 = 2.5;

/// The most tiles that a sort looks ahead for a particle of the r.m.s. speed.
const FARTHEST_LOOKAHEAD: f64 = 0.875;

#[derive(Default)]
pub(super) struct Tiles {
    /// Where each tile began at the last sort, and where the last ended. Empty before the first.
    pub(super) starts: Vec<u32>,
    starts_on_device: Option<DeviceArray<u32>>,
    /// The sum, over the loops since then, of the fraction of strays: here, and on all ranks.
    lost: [f64; 2],
    /// The last sort went by the positions after this much time.
    lookahead: f64,
    keys: Option<DeviceArray<u32>>,
    order: Option<DeviceArray<u32>>,
    spares: [Option<Buffer>; 2],
}

/// For each axis, the coordinate of this rank's first cell and the tiles in a unit of length; then
/// the number of tiles. Missing axes have one tile, with every coordinate in its middle.
type TileMap<T> = ([[T; 3]; MOST_AXES], [u32; MOST_AXES]);

fn map_of<T: Real>(axes: &[ParticleAxis]) -> TileMap<T> {
    let of_axis = |axis: &ParticleAxis| {
        ([axis.own[0], axis.scale / axis.tile as f64, 0.0], axis.tiles as u32)
    };
    let all: [_; MOST_AXES] =
        std::array::from_fn(|number| axes.get(number).map_or(([0.0, 0.0, 0.5], 1), of_axis));
    (all.map(|(numbers, _)| numbers.map(T::of)), all.map(|(_, tiles)| tiles))
}

/// A coordinate in tiles from this rank's first cell.
#[kernel_fn]
fn in_tiles<T: Real>(x: T, map: [T; 3]) -> T {
    (x - map[0]) * map[1] + map[2]
}

/// The first of the `length` ascending numbers that is at least `wanted`.
#[kernel_fn]
fn first_at_least(numbers: &Reader<u32, 1>, length: u32, wanted: u32) -> u32 {
    let mut low = 0;
    let mut high = length;
    while low < high {
        let middle = low + (high - low) / 2;
        if numbers[middle] < wanted { low = middle + 1 } else { high = middle }
    }
    low
}

/// The columns of the coordinates. Missing axes repeat the first.
fn coordinates<'a, T: Real>(
    columns: &'a Columns,
    schema: &Schema,
    dimensions: usize,
) -> [Reborrowed<'a, T>; MOST_AXES] {
    std::array::from_fn(|axis| {
        Reborrowed::new(columns.argument(
            schema.position + axis % dimensions,
            "position",
            schema.real(),
        ))
    })
}

/// Those of a velocity, if the particles have one in the positions' type.
fn velocities<'a, T: Real>(
    columns: &'a Columns,
    schema: &Schema,
    dimensions: usize,
) -> Option<[Reborrowed<'a, T>; MOST_AXES]> {
    let own = schema.velocities.get(..dimensions)?;
    let fits = |(axis, &(along, column)): (usize, &(usize, usize))| {
        along == axis && schema.columns[column].1 == schema.real()
    };
    let column =
        |axis: usize| columns.argument(own[axis % dimensions].1, "velocity", schema.real());
    own.iter()
        .enumerate()
        .all(fits)
        .then(|| std::array::from_fn(|axis| Reborrowed::new(column(axis))))
}

/// How many tiles a position is from the middle of the tile with this number, on each axis.
#[kernel_fn]
fn from_middle<T: Real>(position: [T; 3], maps: [[T; 3]; 3], tiles: [u32; 3], tile: u32) -> [T; 3] {
    let mut rest = tile;
    let mut distances = position;
    for axis in (0..MOST_AXES).rev() {
        let middle = T::of(rest % tiles[axis]) + T::of(0.5);
        distances[axis] = in_tiles(position[axis], maps[axis]) - middle;
        rest /= tiles[axis];
    }
    distances
}

impl Tiles {
    pub(super) fn is_sort_due(
        &self,
        particles: usize,
        axes: &[ParticleAxis],
        tuning: &Tuning,
    ) -> bool {
        let sorted = self.starts.last().map_or(0, |&sorted| sorted as usize);
        let has_tiles = axes.iter().any(|axis| axis.tiles > 1);
        let [here, on_all] = self.lost.map(|lost| lost / tuning.sort_cost);
        let has_paid = on_all >= 1.0 || here >= SORTS_WORTH_GOING_ALONE;
        has_tiles && particles > 0 && (has_paid || sorted < particles / 2)
    }

    /// By the present positions, unless it `looks_ahead`.
    pub(super) fn sort(
        &mut self,
        columns: &mut Columns,
        schema: &Schema,
        axes: &[ParticleAxis],
        looks_ahead: bool,
    ) -> Result<()> {
        let is_narrow = schema.real() == ScalarType::F32;
        let next_lookahead = if is_narrow { next_lookahead::<f32> } else { next_lookahead::<f64> };
        self.lookahead = match self.sorted_starts(columns).filter(|_| looks_ahead) {
            Some(starts) => next_lookahead(columns, schema, axes, starts, self.lookahead)?,
            None => 0.0,
        };
        let len = columns.len;
        let device = columns.device.clone();
        let tiles = axes.iter().map(|axis| axis.tiles).product::<usize>();
        let keys = DeviceArray::at_least(&mut self.keys, &device, len)?;
        let order = DeviceArray::at_least(&mut self.order, &device, len)?;

        let find_tiles = if is_narrow { find_tiles::<f32> } else { find_tiles::<f64> };
        find_tiles(columns, schema, axes, self.lookahead, keys, order)?;
        sort_front(keys, order, len, tiles.next_power_of_two().ilog2(), &mut self.spares)?;
        // A fault of the GPU must show before the order is trusted; reading the starts does that.
        let starts = DeviceArray::at_least(&mut self.starts_on_device, &device, tiles + 1)?;
        let length = len as u32;
        parallel_for(
            "sort particles",
            tiles + 1,
            checked(kernel!(|tile| starts[tile] = first_at_least(&keys, length, tile[0] as u32))),
        )?;
        self.starts.resize(tiles + 1, 0);
        starts.read_front(&mut self.starts)?;
        self.lost = [0.0; 2];
        // SAFETY: the order is the slots, sorted.
        unsafe { columns.reorder(order) }
    }

    fn sorted_starts(&self, columns: &Columns) -> Option<&DeviceArray<u32>> {
        self.starts_on_device.as_ref().filter(|_| columns.len > 0 && !self.starts.is_empty())
    }

    /// Counts the strays of a sample into the status, without waiting.
    pub(super) fn sample(
        &self,
        columns: &Columns,
        schema: &Schema,
        axes: &[ParticleAxis],
        status: &mut DeviceArray<u32>,
    ) -> Result<()> {
        let Some(starts) = self.sorted_starts(columns) else { return Ok(()) };
        let count_strays = if schema.real() == ScalarType::F32 {
            count_strays::<f32>
        } else {
            count_strays::<f64>
        };
        count_strays(columns, schema, axes, starts, status)
    }

    /// Notes how many of the sample of so many `particles` are strays, and gives how many of all are.
    pub(super) fn note_sample(&mut self, strays: u32, particles: usize) -> u64 {
        self.lost[0] += f64::from(strays) / SAMPLES as f64;
        u64::from(strays) * particles as u64 / SAMPLES as u64
    }

    /// Notes the strays among the particles of all ranks.
    pub(super) fn note_all(&mut self, strays: u64, particles: u64) {
        self.lost[1] += strays as f64 / particles.max(1) as f64;
    }
}

fn find_tiles<T: Real>(
    columns: &Columns,
    schema: &Schema,
    axes: &[ParticleAxis],
    lookahead: f64,
    keys: &mut DeviceArray<u32>,
    order: &mut DeviceArray<u32>,
) -> Result<()> {
    let [x, y, z] = coordinates::<T>(columns, schema, axes.len());
    let (maps, tiles) = map_of::<T>(axes);
    // With no time to look ahead, any columns do.
    let [u, v, w] = velocities::<T>(columns, schema, axes.len())
        .unwrap_or_else(|| coordinates(columns, schema, axes.len()));
    let (looks_ahead, time) = (lookahead != 0.0, T::of(lookahead));
    parallel_for(
        "sort particles",
        columns.len,
        proved(kernel!(|n| {
            let mut position = [x[n], y[n], z[n]];
            if looks_ahead {
                position = [x[n] + time * u[n], y[n] + time * v[n], z[n] + time * w[n]];
            }
            let mut key = 0;
            for axis in 0..MOST_AXES {
                key = key * tiles[axis]
                    + u32::of(in_tiles(position[axis], maps[axis])).min(tiles[axis] - 1);
            }
            keys[n] = key;
            order[n] = n[0] as u32;
        })),
    )
}

fn count_strays<T: Real>(
    columns: &Columns,
    schema: &Schema,
    axes: &[ParticleAxis],
    starts: &DeviceArray<u32>,
    status: &mut DeviceArray<u32>,
) -> Result<()> {
    let [x, y, z] = coordinates::<T>(columns, schema, axes.len());
    let (maps, tiles) = map_of::<T>(axes);
    let Tuning { tile, margin, .. } = Tuning::of(&columns.device, axes.len());
    let len = columns.len;
    let all_tiles = tiles.iter().product::<u32>();
    let farthest = T::of(0.5 + margin as f64 / tile as f64);
    parallel_for(
        "find strays",
        SAMPLES,
        checked(kernel!(|sample| {
            let slot = (sample[0] as usize * len / SAMPLES) as u32;
            let position = [x[slot], y[slot], z[slot]];
            let tile = first_at_least(&starts, all_tiles + 1, slot + 1) - 1;
            let distances = from_middle(position, maps, tiles, tile);
            let mut is_stray = tile == all_tiles;
            for axis in 0..MOST_AXES {
                is_stray |= distances[axis].abs() > farthest;
            }
            if is_stray {
                status.atomic_add(status::STRAYS, 1);
            }
        })),
    )
}

/// Half of the time that the last sort has lasted, which looked `lookahead` ahead.
///
/// The library knows no time step. But a particle's distance from its tile is its velocity times the
/// time since it was there, so a least-squares fit to a sample gives that time.
fn next_lookahead<T: Real>(
    columns: &Columns,
    schema: &Schema,
    axes: &[ParticleAxis],
    starts: &DeviceArray<u32>,
    lookahead: f64,
) -> Result<f64> {
    let Some([u, v, w]) = velocities::<T>(columns, schema, axes.len()) else { return Ok(0.0) };
    let [x, y, z] = coordinates::<T>(columns, schema, axes.len());
    let (maps, tiles) = map_of::<T>(axes);
    let len = columns.len;
    let all_tiles = tiles.iter().product::<u32>();
    let farthest = T::of(FARTHEST_FLIGHT);
    let moments = kernel!(|sample| {
        let slot = (sample[0] as usize * len / SAMPLES) as u32;
        let tile = first_at_least(&starts, all_tiles + 1, slot + 1) - 1;
        let distances = from_middle([x[slot], y[slot], z[slot]], maps, tiles, tile);
        let velocity = [u[slot], v[slot], w[slot]];
        let mut sums = [T::zero(); 3];
        for axis in 0..MOST_AXES {
            let speed = velocity[axis] * maps[axis][1];
            if (tile < all_tiles) & (distances[axis].abs() < farthest) {
                sums[0] += speed * distances[axis];
                sums[1] += speed * speed;
            }
            sums[2] += speed * speed;
        }
        sums
    });
    let sums: [T; 3] = parallel_reduce("time since a sort", SAMPLES, Sum, checked(moments))?;
    let [products, squares, all_squares] = sums.map(f64::of);
    let time = (lookahead + products / squares) / 2.0;
    let most = FARTHEST_LOOKAHEAD / (all_squares / SAMPLES as f64).sqrt();
    Ok(if time.is_finite() && most.is_finite() { time.clamp(-most, most) } else { 0.0 })
}
