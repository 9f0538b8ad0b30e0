//! One array of a record, which is a dataset or the same number throughout.

use crate::error::Result;
use crate::io::openpmd::hdf5::{Dataset, Object, Parser, Storage};
use crate::io::source::AXES;
use crate::layout::IndexBox;

pub(super) struct Component {
    /// For messages.
    pub(super) path: String,
    pub(super) shape: Vec<u64>,
    pub(super) to_si: f64,
    values: Values,
}

enum Values {
    Constant(f64),
    Stored(Dataset),
}

impl Component {
    /// Whether a record is its own only component.
    pub(super) fn is_one(record: &Object) -> bool {
        record.is_dataset() || record.has("value")
    }

    pub(super) fn of(parser: &mut Parser, object: &Object, to_si: f64) -> Result<Self> {
        let (shape, values) = match object.dataset(parser)? {
            Some(dataset) => (dataset.shape.clone(), Values::Stored(dataset)),
            None if !object.has("shape") => (Vec::new(), Values::Constant(object.number("value")?)),
            None => (object.counts("shape")?, Values::Constant(object.number("value")?)),
        };
        Dataset::check_shape(&shape).map_err(|error| error.context(&object.path))?;
        Ok(Self { path: object.path.clone(), shape, to_si, values })
    }

    pub(super) fn is_constant(&self) -> bool {
        matches!(self.values, Values::Constant(_))
    }

    /// Cuts `cells` into the boxes that are cheapest to read.
    pub(super) fn parts(&self, cells: IndexBox<AXES>) -> Result<Vec<IndexBox<AXES>>> {
        match &self.values {
            Values::Constant(_) => Ok(vec![cells]),
            Values::Stored(dataset) => {
                dataset.parts(cells).map_err(|error| error.context(&self.path))
            }
        }
    }

    /// The numbers of `cells`, which are inside its shape, in SI and in row-major order.
    pub(super) fn read(&self, storage: &Storage, cells: IndexBox<AXES>) -> Result<Vec<f64>> {
        let mut numbers = match &self.values {
            Values::Constant(value) => vec![*value; cells.len()],
            Values::Stored(dataset) => {
                let (number, bytes) =
                    dataset.read(storage, cells).map_err(|e| e.context(&self.path))?;
                number.floats(&bytes)
            }
        };
        numbers.iter_mut().for_each(|number| *number *= self.to_si);
        Ok(numbers)
    }

    /// The numbers of `cells` as they are, if it is a dataset of integers.
    pub(super) fn read_integers(
        &self,
        storage: &Storage,
        cells: IndexBox<AXES>,
    ) -> Result<Option<Vec<u64>>> {
        let Values::Stored(dataset) = &self.values else { return Ok(None) };
        let (number, bytes) = dataset.read(storage, cells).map_err(|e| e.context(&self.path))?;
        Ok(number.integers(&bytes))
    }
}
