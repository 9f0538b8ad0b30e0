//! The memory of a species: an array for each scalar, of which only the width matters here.

use std::ops::Range;

use halofield_macros::kernel;

use super::schema::Schema;
use crate::context::{Context, Place, Reservation};
use crate::dispatch::capture::arguments::ArrayArgument;
use crate::dispatch::capture::array::Reborrowed;
use crate::dispatch::capture::kernel::{baseline, proved};
use crate::dispatch::launch::array::DeviceArray;
use crate::dispatch::launch::parallel::{parallel_for, unchecked_for};
use crate::dispatch::memory::buffer::with_room_to_grow;
use crate::dispatch::memory::device::Device;
use crate::error::{Error, Result, bail};
use crate::kernel::program::Access;
use crate::kernel::scalar::{Real, Scalar, ScalarType};
use crate::kernel::value::Type;

/// Shaders count a rank's particles in 32 bits.
const MOST_PARTICLES: usize = 1 << 31;

/// A column of so many is not worth the messages that would account for a copy of it.
const FEW_PARTICLES: usize = 1 << 20;

/// For each slot, a sort takes two keys, two places in the order, and a spare of each width.
const SORT_BYTES: usize = 4 * 4 + 4 + 8;

pub(super) enum Column {
    Narrow(DeviceArray<u32>),
    Wide(DeviceArray<u64>),
}

/// Evaluates an expression with `$array` as the array of a column, whichever its width.
macro_rules! with_array {
    ($column:expr, $array:ident => $value:expr) => {
        match $column {
            Column::Narrow($array) => $value,
            Column::Wide($array) => $value,
        }
    };
}
pub(super) use with_array;

pub(super) struct Columns {
    pub(super) device: Device,
    pub(super) columns: Vec<Column>,
    /// The slots that hold particles, which come first.
    pub(super) len: usize,
    /// The slots that every column has.
    pub(super) capacity: usize,
    /// One of each width, with which a column is swapped when it is put in order.
    spares: (Option<DeviceArray<u32>>, Option<DeviceArray<u64>>),
    /// For the columns of all ranks of the node, and for sorting them.
    room: Option<Reservation>,
    room_to_sort: Option<Reservation>,
}

impl Columns {
    pub(super) fn new(device: &Device, schema: &Schema) -> Result<Self> {
        let columns = schema.columns.iter().map(|(_, ty)| match ty.bits() {
            32 => DeviceArray::zeros(device, [0]).map(Column::Narrow),
            _ => DeviceArray::zeros(device, [0]).map(Column::Wide),
        });
        let columns = columns.collect::<Result<_>>()?;
        let (len, capacity, spares, room, room_to_sort) = Default::default();
        Ok(Self { device: device.clone(), columns, len, capacity, spares, room, room_to_sort })
    }

    /// The bytes of one particle.
    pub(super) fn row_bytes(&self) -> usize {
        self.columns.iter().map(|column| if let Column::Wide(_) = column { 8 } else { 4 }).sum()
    }

    /// Makes room for so many `particles` on this rank, of a `total` on all. Collective, and so is
    /// its error. Unless some rank grows, it takes one all-reduce.
    pub(super) fn reserve(
        &mut self,
        context: &Context,
        particles: usize,
        total: u64,
    ) -> Result<()> {
        let greatest = context.communicator().all_reduce(self.wish(particles), usize::max)?;
        self.grow(context, [particles, greatest], total)
    }

    /// So many `particles` if they do not fit, and else 0.
    pub(super) fn wish(&self, particles: usize) -> usize {
        if particles > self.capacity { particles } else { 0 }
    }

    /// Like [`Self::reserve`], where the `greatest` of all ranks' wishes is known.
    pub(super) fn grow(
        &mut self,
        context: &Context,
        [particles, greatest]: [usize; 2],
        total: u64,
    ) -> Result<()> {
        let wish = self.wish(particles);
        if greatest == 0 {
            return Ok(());
        }
        let too_many = |error: Error| error.context(format_args!("{total} particles do not fit"));
        if greatest > MOST_PARTICLES {
            let bytes = particles.saturating_mul(self.row_bytes());
            let lack = context.reserve_together(Place::Device, bytes).err();
            bail!(
                OutOfMemory,
                "a rank would hold {greatest} particles, above its limit of {MOST_PARTICLES}; use \
                 more ranks{}",
                lack.map(|lack| format!("; besides, {lack}")).unwrap_or_default()
            );
        }
        (self.spares, self.room_to_sort) = Default::default();
        let capacity = if wish == 0 { self.capacity } else { with_room_to_grow(wish) };
        let growth = (capacity - self.capacity) * self.row_bytes();
        let more = context.reserve_together(Place::Device, growth).map_err(too_many)?;
        // One column at a time is there twice.
        let copied = if wish == 0 { 0 } else { self.capacity * size_of::<u64>() };
        let copy =
            (greatest > FEW_PARTICLES).then(|| context.reserve_together(Place::Device, copied));
        let _copy = copy.transpose().map_err(too_many)?;
        let len = self.len;
        let mut columns = self.columns.iter_mut().filter(|_| wish > 0);
        let grown =
            columns.try_for_each(|column| with_array!(column, array => grow(array, len, capacity)));
        context.communicator().agree(grown).map_err(too_many)?;
        self.capacity = capacity;
        match &mut self.room {
            Some(room) if room.is_beside(&more) => room.absorb(more),
            room => *room = Some(more),
        }
        Ok(())
    }

    /// Sets aside what a sort takes. It does not communicate.
    pub(super) fn reserve_for_sort(&mut self) -> Result<()> {
        if let (Some(room), None) = (&self.room, &self.room_to_sort) {
            let spare = room.in_proportion(SORT_BYTES, self.row_bytes());
            let spare = spare.map_err(|error| error.context("a sort of particles does not fit"))?;
            self.room_to_sort = Some(spare);
        }
        Ok(())
    }

    /// Adds particles with ids from `first_id` on, whose attributes are zero. There must be room.
    pub(super) fn push_zeros(&mut self, count: usize, first_id: u64) -> Result<Range<usize>> {
        let slots = self.len..self.len + count;
        for (number, column) in self.columns.iter_mut().enumerate() {
            let [first, step] = if number == 0 { [first_id, 1] } else { [0; 2] };
            with_array!(column, array => count_up(array, slots.clone(), first, step))?;
        }
        self.len = slots.end;
        Ok(slots)
    }

    /// Puts the particle of slot `order[n]` in slot `n`.
    ///
    /// # Safety
    /// `order` must have a slot below `len` for each particle.
    pub(super) unsafe fn reorder(&mut self, order: &DeviceArray<u32>) -> Result<()> {
        // Both first: failing between two columns would mix the particles up.
        for column in &self.columns {
            match column {
                Column::Narrow(_) => provide(&mut self.spares.0, &self.device, self.capacity)?,
                Column::Wide(_) => provide(&mut self.spares.1, &self.device, self.capacity)?,
            }
        }
        // SAFETY: the caller vouches for the order, and all arrays have the capacity.
        self.columns.iter_mut().try_for_each(|column| unsafe {
            match column {
                Column::Narrow(array) => reorder(array, self.spares.0.as_mut(), order, self.len),
                Column::Wide(array) => reorder(array, self.spares.1.as_mut(), order, self.len),
            }
        })
    }

    /// A column as an array of its true type, to be used at the kernel's own index.
    pub(super) fn argument(
        &self,
        column: usize,
        name: &'static str,
        ty: ScalarType,
    ) -> ArrayArgument<'_> {
        let mut argument =
            with_array!(&self.columns[column], array => array.argument(name, Access::Own));
        assert_eq!(argument.ty.element.bytes() * 8, ty.bits() as usize);
        argument.ty.element = Type::Scalar(ty);
        argument
    }
}

/// The front of some words, as so many numbers of the coordinates' type.
pub(super) fn as_numbers<T: Real>(words: &DeviceArray<u64>) -> Reborrowed<'_, T> {
    let mut argument = words.argument("numbers", Access::Read);
    argument.ty.element = T::TYPE;
    Reborrowed::new(argument)
}

fn grow<S: Scalar>(array: &mut DeviceArray<S>, len: usize, capacity: usize) -> Result<()> {
    let mut grown = DeviceArray::zeros(array.device(), [capacity])?;
    parallel_for("grow particles", len, baseline(kernel!(|n| grown[n] = array[n])))?;
    *array = grown;
    // A GPU frees the old array only when the copy has run.
    array.device().fence()
}

fn count_up<S: Scalar>(
    array: &mut DeviceArray<S>,
    slots: Range<usize>,
    first: u64,
    step: u64,
) -> Result<()> {
    let start = slots.start as i64;
    parallel_for(
        "new particles",
        slots,
        baseline(kernel!(|n| array[n] = S::of(first + step * (n[0] - start) as u64))),
    )
}

fn provide<S: Scalar>(
    spare: &mut Option<DeviceArray<S>>,
    device: &Device,
    capacity: usize,
) -> Result<()> {
    if spare.is_none() {
        *spare = Some(DeviceArray::zeros(device, [capacity])?);
    }
    Ok(())
}

/// # Safety
/// All three must have `len` elements, and those of `order` must be below `len`.
unsafe fn reorder<S: Scalar>(
    array: &mut DeviceArray<S>,
    spare: Option<&mut DeviceArray<S>>,
    order: &DeviceArray<u32>,
    len: usize,
) -> Result<()> {
    let spare = spare.expect("it has been provided");
    let kernel = proved(kernel!(|n| spare[n] = array[order[n]]));
    // SAFETY: passed on to the caller.
    unsafe { unchecked_for("sort particles", 0..len, kernel)? };
    std::mem::swap(array, spare);
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::ErrorKind;
    use crate::context::{Place, Reservation};
    use crate::particle::*;
    use crate::prelude::*;

    #[derive(Particle)]
    struct Grain {
        position: Vector<f64, 1>,
        payload: Vector<f64, 6>,
    }

    const ROW_BYTES: usize = 64;

    /// Takes all of the node's memory but so many `bytes`.
    fn leave_only(context: &Context, bytes: usize) -> Reservation {
        let take = |all| context.reserve(Place::Host, |rank| if rank == 0 { all } else { 0 });
        let with_bit =
            |free, bit: u32| if take(free | 1 << bit).is_ok() { free | 1 << bit } else { free };
        take((0..usize::BITS).rev().fold(0, with_bit) - bytes).unwrap()
    }

    #[track_caller]
    fn assert_refused<T: std::fmt::Debug>(outcome: crate::Result<T>, words: &str) {
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
        assert!(error.to_string().contains(words), "{error}");
        assert!(error.to_string().contains("GB are free"), "{error}");
    }

    #[test]
    fn the_ranks_of_a_node_grow_only_while_all_of_them_fit() {
        const COUNT: usize = 200_000;
        let outcome = Job::new().ranks(2).device(DeviceKind::Serial).try_run(|context| {
            let layout = Layout::builder([64]).periodic([true]).build(context)?;
            let mut grains = Particles::<Grain, 1>::new(&layout)?;
            let _taken = leave_only(context, COUNT * ROW_BYTES * 13 / 10);
            // Each rank's half would fit.
            let twice = grains.create(2 * COUNT as u64, particle_kernel!(|_| {}));
            assert_refused(twice, "400000 particles do not fit: it needs 0.03 GB");

            let grain = |_| Grain { position: Vector([0.5]), payload: Vector::splat(1.0) };
            let without_end = (0..u64::MAX).map(grain).filter(|_| true);
            assert_refused(grains.insert(without_end), "the new particles");

            // Each rank makes its own, and then all go to one.
            let start = 32.0 * context.rank() as f64;
            grains.create(COUNT as u64, particle_kernel!(|p| p.position[0] = start))?;
            assert_refused(grains.sort(), "a sort");
            let gathered = grains.for_each("gather", particle_kernel!(|p| p.position[0] = 0.5));
            assert_refused(gathered, "200000 particles do not fit");
            assert_eq!(grains.reduce("count", Sum, particle_kernel!(|_| 1))?, COUNT as i32);
            Ok(())
        });
        outcome.unwrap();
    }
}
