//! A field's values for a person to read.

use std::collections::HashMap;
use std::fmt;

use super::Field;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::copy_list::CopyList;
use crate::error::{ErrorKind, Result};
use crate::kernel::value::{CellValue, bytes_mut};
use crate::layout::{Index, IndexBox};

/// No more values than this are printed. Two on each of eight axes must fit.
const MOST_SHOWN: usize = 500;

/// The values at each end of an axis whose middle is left out, if there is room for them.
const EDGE: usize = 3;

/// Prints the layout, and then this rank's own values as ndarray does, with the middle of long axes
/// left out. It does not communicate, and reads only what it shows.
///
/// ```
/// use halofield::prelude::*;
///
/// let context = Context::new(Communicator::single(), Device::serial())?;
/// let u = Field::from_position(&Layout::builder([2, 3]).build(&context)?, |x| x[0] * x[1])?;
/// let expected = "\
/// Field<f64> on [0..2, 0..3] on 1 rank, ghost width 1, on serial
/// [[0.250, 0.750, 1.250],
///  [0.750, 2.250, 3.750]]";
/// assert_eq!(format!("{u:.3?}"), expected);
/// # Ok::<(), halofield::Error>(())
/// ```
impl<T: CellValue, const D: usize> fmt::Debug for Field<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let context = self.layout().context();
        let owned = self.owned();
        writeln!(f, "Field<{}> on {:?}", std::any::type_name::<T>(), self.layout())?;
        if owned.is_empty() {
            return write!(f, "rank {} owns no cells", context.rank());
        }
        if context.ranks() > 1 {
            writeln!(f, "rank {} owns {owned}:", context.rank())?;
        }
        let excerpt = Excerpt::of(owned);
        match self.values_in(&excerpt.boxes()) {
            Ok(values) => excerpt.write(f, &values, owned.begin(), 0),
            Err(error) => {
                // Printing must not hide a fault from the program.
                if error.kind() == ErrorKind::KernelFault {
                    context.device().report_again(error.clone());
                }
                write!(f, "the values cannot be read: {error}")
            }
        }
    }
}

impl<T: CellValue, const D: usize> Field<T, D> {
    /// The values in some boxes of owned cells, in one read of the device.
    fn values_in(&self, boxes: &[IndexBox<D>]) -> Result<HashMap<Index<D>, T>> {
        assert!(boxes.iter().all(|cells| self.owned().covers(cells)));
        let wide: Vec<_> = boxes.iter().map(IndexBox::widen).collect();
        let list = CopyList::packing(size_of::<T>(), &self.storage.geometry, &wide);
        let mut values = vec![T::zeroed(); boxes.iter().map(IndexBox::len).sum()];
        // SAFETY: owned cells are in the buffer, and change only through an exclusive borrow.
        unsafe { self.storage.buffer.pack(&mut [(&list, bytes_mut(&mut values))])? };
        Ok(boxes.iter().flat_map(IndexBox::iter).zip(values).collect())
    }
}

/// The cells of a box that are printed.
struct Excerpt<const D: usize> {
    cells: IndexBox<D>,
    /// For each axis that is not shown whole, the planes that are shown at each end.
    edges: [Option<i64>; D],
}

impl<const D: usize> Excerpt<D> {
    fn of(cells: IndexBox<D>) -> Self {
        let shape = cells.shape();
        let mut shown = cells.shape();
        if cells.len() > MOST_SHOWN {
            shown = shape.map(|extent| extent.min(2 * EDGE));
        }
        for axis in 0..D {
            if shown.iter().product::<usize>() > MOST_SHOWN {
                shown[axis] = shown[axis].min(2);
            }
        }
        let edge = |axis: usize| (shown[axis] < shape[axis]).then_some(shown[axis] as i64 / 2);
        Self { cells, edges: std::array::from_fn(edge) }
    }

    /// The runs of planes that are shown on `axis`, each as its begin and end.
    fn runs(&self, axis: usize) -> Vec<(i64, i64)> {
        let begin = self.cells.begin()[axis];
        let end = self.cells.end()[axis];
        match self.edges[axis] {
            Some(edge) => vec![(begin, begin + edge), (end - edge, end)],
            None => vec![(begin, end)],
        }
    }

    fn boxes(&self) -> Vec<IndexBox<D>> {
        (0..D).fold(vec![self.cells], |boxes, axis| {
            let parts = self.runs(axis).into_iter().flat_map(|(begin, end)| {
                boxes.iter().map(move |cells| cells.with_axis(axis, begin, end))
            });
            parts.collect()
        })
    }

    /// Writes the values that share the components of `index` before `axis`.
    fn write(
        &self,
        f: &mut fmt::Formatter<'_>,
        values: &HashMap<Index<D>, impl fmt::Debug>,
        mut index: Index<D>,
        axis: usize,
    ) -> fmt::Result {
        if axis == D {
            return values[&index].fmt(f);
        }
        let separator = match D - 1 - axis {
            0 => ", ".to_string(),
            inner_axes => format!(",{}{}", "\n".repeat(inner_axes), " ".repeat(axis + 1)),
        };
        f.write_str("[")?;
        for (number, (begin, end)) in self.runs(axis).into_iter().enumerate() {
            if number > 0 {
                write!(f, "{separator}...{separator}")?;
            }
            for at in begin..end {
                f.write_str(if at > begin { &separator } else { "" })?;
                index[axis] = at;
                self.write(f, values, index, axis + 1)?;
            }
        }
        f.write_str("]")
    }
}
