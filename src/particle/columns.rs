//! The memory of a species: an array for each scalar, of which only the width matters here.

use std::ops::Range;

use halofield_macros::kernel;

use super::schema::Schema;
use crate::dispatch::arguments::ArrayArgument;
use crate::dispatch::array::{DeviceArray, with_room_to_grow};
use crate::dispatch::device::Device;

use crate::dispatch::parallel::{parallel_for, unchecked_for};

use crate::error::{Result, bail};
use crate::kernel::program::Access;
use crate::kernel::scalar::{Scalar, ScalarType};
use crate::kernel::value::Type;

/// Shaders count a rank's particles in 32 bits.
const MOST_PARTICLES: usize = 1 << 31;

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
}

impl Columns {
    pub(super) fn new(device: &Device, schema: &Schema) -> Result<Self> {
        let columns = schema.columns.iter().map(|(_, ty)| match ty.bits() {
            32 => DeviceArray::zeros(device, [0]).map(Column::Narrow),
            _ => DeviceArray::zeros(device, [0]).map(Column::Wide),
        });
        let columns = columns.collect::<Result<_>>()?;
        Ok(Self { device: device.clone(), columns, len: 0, capacity: 0, spares: (None, None) })
    }

    /// Makes room for so many particles in all, one column at a time, so that the peak is small.
    pub(super) fn reserve(&mut self, particles: usize) -> Result<()> {
        if particles > MOST_PARTICLES {
            bail!(
                OutOfMemory,
                "a rank would hold {particles} particles, above its limit of {MOST_PARTICLES}; use more ranks"
            );
        }
        if particles > self.capacity {
            let (capacity, len) = (with_room_to_grow(particles), self.len);
            self.spares = (None, None);
            let grown = self
                .columns
                .iter_mut()
                .try_for_each(|column| with_array!(column, array => grow(array, len, capacity)));
            grown.map_err(|error| {
                error.context(format_args!("{particles} particles do not fit on one rank"))
            })?;
            self.capacity = capacity;
        }
        Ok(())
    }

    /// Adds particles with ids from `first_id` on, whose attributes are zero.
    pub(super) fn push_zeros(&mut self, count: usize, first_id: u64) -> Result<Range<usize>> {
        self.reserve(self.len + count)?;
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

fn grow<S: Scalar>(array: &mut DeviceArray<S>, len: usize, capacity: usize) -> Result<()> {
    let mut grown = DeviceArray::zeros(array.device(), [capacity])?;
    parallel_for("grow particles", len, kernel!(|n| grown[n] = array[n]))?;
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
        kernel!(|n| array[n] = S::of(first + step * (n[0] - start) as u64)),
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
    let kernel = kernel!(|n| spare[n] = array[order[n]]);
    // SAFETY: passed on to the caller.
    unsafe { unchecked_for("sort particles", 0..len, kernel)? };
    std::mem::swap(array, spare);
    Ok(())
}
