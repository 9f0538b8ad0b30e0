//! The memory that one part of a launch has for itself: scratch, and copies of scatter targets.

use crate::dispatch::capture::arguments::ArrayArgument;
use crate::dispatch::capture::atomic::atomically;
use crate::dispatch::capture::cursor::Slot;
use crate::dispatch::capture::scatter::identity;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::geometry::Geometry;
use crate::kernel::program::{Access, Update};
use crate::kernel::scalar::{Scalar, ScalarType};
use crate::layout::Index;

/// A scatter target above this is not copied for each part.
const LARGEST_COPY_BYTES: usize = 64 << 20;

pub(super) struct PrivateMemory<'a> {
    launch: &'a Launch<'a>,
    /// By array. Words, so that every element is aligned.
    blocks: Vec<(usize, Vec<u64>)>,
}

impl<'a> PrivateMemory<'a> {
    /// Points `slots` at new memory where they need it, for one of `parts` that share `cells`.
    pub(super) fn new(launch: &'a Launch, slots: &mut [Slot], parts: usize, cells: usize) -> Self {
        let mut blocks = Vec::new();
        for (number, (array, slot)) in launch.arrays().iter().zip(slots).enumerate() {
            let element = array.ty.element;
            let packed = Geometry::packed(array.geometry.cells);
            let mut block = match array.ty.access {
                _ if array.is_scratch() => {
                    slot.scratch_bytes = array.geometry.length() * element.bytes();
                    vec![0; slot.scratch_bytes.div_ceil(8)]
                }
                Access::Scatter(_) if parts == 1 => {
                    slot.is_private = true;
                    continue;
                }
                // A copy pays only if it gets about a contribution for each of its cells.
                Access::Scatter(update)
                    if packed.length()
                        <= (cells / parts).min(LARGEST_COPY_BYTES / element.bytes().max(1)) =>
                {
                    (slot.origin, slot.strides, slot.is_private) =
                        (packed.offset(Index::splat(0)), packed.strides, true);
                    let scalar = element.components().0;
                    let word = identity(update, scalar);
                    vec![
                        if scalar.bits() == 32 { word << 32 | word } else { word };
                        (packed.length() * element.bytes()).div_ceil(8)
                    ]
                }
                _ => continue,
            };
            slot.base = block.as_mut_ptr().cast();
            blocks.push((number, block));
        }
        Self { launch, blocks }
    }

    /// Joins the copies of scatter targets to the real ones.
    pub(super) fn publish(self) {
        for (number, block) in &self.blocks {
            let array = &self.launch.arrays()[*number];
            let Access::Scatter(update) = array.ty.access else { continue };
            let publish = match array.ty.element.components().0 {
                ScalarType::F32 => publish::<f32>,
                ScalarType::F64 => publish::<f64>,
                ScalarType::I32 => publish::<i32>,
                ScalarType::I64 => publish::<i64>,
                ScalarType::U64 => publish::<u64>,
                ScalarType::U32 => publish::<u32>,
                ScalarType::Bool | ScalarType::U8 | ScalarType::U16 => {
                    unreachable!("only elements are scattered")
                }
            };
            publish(array, update, block);
        }
    }
}

fn publish<T: Scalar>(array: &ArrayArgument, update: Update, block: &[u64]) {
    let target = array.host_pointer().unwrap_or_default().cast::<T>();
    let components = array.ty.element.components().1;
    let untouched = T::take_words(&mut std::iter::once(identity(update, T::SCALAR_TYPE)));
    for (index, cell) in array
        .geometry
        .cells
        .iter()
        .zip(bytemuck::cast_slice::<u64, T>(block).chunks(components.max(1)))
    {
        for (n, &value) in cell.iter().enumerate().filter(|(_, value)| **value != untouched) {
            let offset = array.geometry.offset(index) * components as isize + n as isize;
            // SAFETY: the cell is in the array, which during this launch is only used atomically.
            unsafe { atomically(target.offset(offset), update, value, value) };
        }
    }
}
