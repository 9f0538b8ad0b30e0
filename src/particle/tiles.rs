//! Keeps particles that are near each other in space near each other in memory.
//!
//! Nothing but speed depends on it. A sort costs several loops, so it waits until the strays, which
//! a sample finds after each move, have cost as much. The ranks pool their samples and so sort in
//! the same step, since all wait for any that does.

use halofield_macros::{kernel, kernel_fn};

use super::columns::Columns;
use super::lookahead::{Flight, next_lookahead};
use super::schema::Schema;
use crate::dispatch::capture::array::Reborrowed;
use crate::dispatch::capture::cursor::Reader;
use crate::dispatch::capture::kernel::{checked, proved};
use crate::dispatch::launch::array::DeviceArray;
use crate::dispatch::launch::parallel::parallel_for;
use crate::dispatch::launch::sort::sort_front;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::plan::particles::{MOST_AXES, ParticleAxis, Strays, Tuning, status};
use crate::error::Result;
use crate::kernel::scalar::{Real, Scalar, ScalarType};

const SAMPLES: usize = 1024;

/// A rank whose strays have cost it so many sorts no longer waits for the others.
const SORTS_WORTH_GOING_ALONE: f64 = 3.0;

#[derive(Default)]
pub(super) struct Tiles {
    /// Where each tile began at the last sort, and where the last ended. Empty before the first.
    pub(super) starts: Vec<u32>,
    starts_on_device: Option<DeviceArray<u32>>,
    /// The sum, over the loops since then, of the fraction of strays: here, and on all ranks.
    lost: [f64; 2],
    /// That of the strays in the last sample.
    weight: f64,
    /// The last sort went by the positions after this much time.
    lookahead: f64,
    /// Those of the last sample, which tell of this sort if it `has_flights`.
    flights: Option<DeviceArray<Flight>>,
    has_flights: bool,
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
pub(super) fn first_at_least(numbers: &Reader<u32, 1>, length: u32, wanted: u32) -> u32 {
    let mut low = 0;
    let mut high = length;
    while low < high {
        let middle = low + (high - low) / 2;
        if numbers[middle] < wanted { low = middle + 1 } else { high = middle }
    }
    low
}

/// The columns of the coordinates. Missing axes repeat the first.
pub(super) fn coordinates<'a, T: Real>(
    columns: &'a Columns,
    schema: &Schema,
) -> [Reborrowed<'a, T>; MOST_AXES] {
    std::array::from_fn(|axis| {
        Reborrowed::new(columns.argument(
            schema.position + axis % schema.dimensions,
            "position",
            schema.real(),
        ))
    })
}

/// Whether the particles have one with a component for each axis, in the positions' type.
fn has_velocity(schema: &Schema, dimensions: usize) -> bool {
    let fits = |axis: usize, &(along, column): &(usize, usize)| {
        along == axis && schema.columns[column].1 == schema.real()
    };
    (0..dimensions).all(|axis| schema.velocities.get(axis).is_some_and(|own| fits(axis, own)))
}

/// Its columns. Without one, any columns do, since nothing looks ahead.
fn velocities<'a, T: Real>(
    columns: &'a Columns,
    schema: &Schema,
    dimensions: usize,
) -> [Reborrowed<'a, T>; MOST_AXES] {
    if !has_velocity(schema, dimensions) {
        return coordinates(columns, schema);
    }
    let column = |axis: usize| schema.velocities[axis % dimensions].1;
    std::array::from_fn(|axis| {
        Reborrowed::new(columns.argument(column(axis), "velocity", schema.real()))
    })
}

impl Tiles {
    /// The `starts`, if there has been a sort.
    pub(super) fn starts_on_device(&self) -> Option<&DeviceArray<u32>> {
        self.starts_on_device.as_ref().filter(|_| !self.starts.is_empty())
    }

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
        let has_flights = std::mem::take(&mut self.has_flights);
        self.lookahead = match self.flights.as_ref().filter(|_| looks_ahead && has_flights) {
            Some(flights) => next_lookahead(self.lookahead, &flights.to_vec()?[..SAMPLES]),
            None => 0.0,
        };
        let len = columns.len;
        let device = columns.device.clone();
        let tiles = axes.iter().map(|axis| axis.tiles).product::<usize>();
        let keys = DeviceArray::at_least(&mut self.keys, &device, len)?;
        let order = DeviceArray::at_least(&mut self.order, &device, len)?;

        let find_tiles = if schema.real() == ScalarType::F32 {
            find_own_tiles::<f32>
        } else {
            find_own_tiles::<f64>
        };
        find_tiles(columns, schema, axes, self.lookahead, [keys, order])?;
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

    /// Counts the strays of a sample into the status, without waiting.
    pub(super) fn sample(
        &mut self,
        columns: &Columns,
        schema: &Schema,
        axes: &[ParticleAxis],
        strays: Strays,
        status: &mut DeviceArray<u32>,
    ) -> Result<()> {
        self.weight = strays.weight;
        let Some(starts) =
            self.starts_on_device.as_ref().filter(|_| columns.len > 0 && !self.starts.is_empty())
        else {
            return Ok(());
        };
        let flights = DeviceArray::at_least(&mut self.flights, &columns.device, SAMPLES)?;
        self.has_flights = has_velocity(schema, axes.len());
        let count_strays = if schema.real() == ScalarType::F32 {
            count_strays::<f32>
        } else {
            count_strays::<f64>
        };
        count_strays(columns, schema, axes, strays.margin, starts, status, flights)
    }

    /// Notes how many of the sample of so many `particles` are strays, and gives how many usual ones all are worth.
    pub(super) fn note_sample(&mut self, strays: u32, particles: usize) -> u64 {
        let share = self.weight * f64::from(strays) / SAMPLES as f64;
        self.lost[0] += share;
        (share * particles as f64) as u64
    }

    /// Notes the strays among the particles of all ranks.
    pub(super) fn note_all(&mut self, strays: u64, particles: u64) {
        self.lost[1] += strays as f64 / particles.max(1) as f64;
    }
}

fn find_own_tiles<T: Real>(
    columns: &Columns,
    schema: &Schema,
    axes: &[ParticleAxis],
    lookahead: f64,
    outputs: [&mut DeviceArray<u32>; 2],
) -> Result<()> {
    let motion = [coordinates::<T>(columns, schema), velocities::<T>(columns, schema, axes.len())];
    find_tiles(motion, columns.len, axes, lookahead, outputs)
}

/// Writes the tile and the number of each of so many particles, which have these positions and velocities.
pub(super) fn find_tiles<T: Real>(
    [[x, y, z], [u, v, w]]: [[Reborrowed<T>; MOST_AXES]; 2],
    count: usize,
    axes: &[ParticleAxis],
    lookahead: f64,
    [keys, order]: [&mut DeviceArray<u32>; 2],
) -> Result<()> {
    let (maps, tiles) = map_of::<T>(axes);
    let (looks_ahead, time) = (lookahead != 0.0, T::of(lookahead));
    parallel_for(
        "sort particles",
        count,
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
    margin: f64,
    starts: &DeviceArray<u32>,
    status: &mut DeviceArray<u32>,
    flights: &mut DeviceArray<Flight>,
) -> Result<()> {
    let [x, y, z] = coordinates::<T>(columns, schema);
    let [u, v, w] = velocities::<T>(columns, schema, axes.len());
    let (maps, tiles) = map_of::<T>(axes);
    let len = columns.len;
    let all_tiles = tiles.iter().product::<u32>();
    let farthest = T::of(0.5 + margin / axes[0].tile as f64);
    parallel_for(
        "find strays",
        SAMPLES,
        checked(kernel!(|sample| {
            let slot = (sample[0] as usize * len / SAMPLES) as u32;
            let position = [x[slot], y[slot], z[slot]];
            let velocity = [u[slot], v[slot], w[slot]];
            let mut rest = first_at_least(&starts, all_tiles + 1, slot + 1) - 1;
            let is_sorted = rest < all_tiles;
            let mut is_stray = !is_sorted;
            let mut flight = [[0.0f32; 2]; MOST_AXES];
            for axis in (0..MOST_AXES).rev() {
                let middle = T::of(rest % tiles[axis]) + T::of(0.5);
                let distance = in_tiles(position[axis], maps[axis]) - middle;
                is_stray |= distance.abs() > farthest;
                if is_sorted {
                    flight[axis] = [f32::of(distance), f32::of(velocity[axis] * maps[axis][1])];
                }
                rest /= tiles[axis];
            }
            flights[sample] = flight;
            if is_stray {
                status.atomic_add(status::STRAYS, 1);
            }
        })),
    )
}
