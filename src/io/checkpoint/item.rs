//! What a checkpoint says of each thing in it, and whether that fits where it is to be loaded.

use std::fmt;

use crate::error::{Result, bail};
use crate::field::Layout;
use crate::kernel::scalar::ScalarType;
use crate::kernel::value::CellValue;
use crate::particle::saved::{Counts, Saved};

#[derive(Clone, Debug)]
pub(super) struct Item {
    pub(super) name: String,
    pub(super) content: Content,
    /// Where its data lie in the file.
    pub(super) offset: u64,
    pub(super) bytes: u64,
    pub(super) checksum: u32,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    State { bytes: u64 },
    Field { axes: Vec<Axis>, element: Numbers },
    Particles { axes: Vec<Axis>, counts: Counts, attributes: Vec<Attribute> },
}

impl Content {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::State { .. } => "state",
            Self::Field { .. } => "a field",
            Self::Particles { .. } => "a species of particles",
        }
    }

    /// The length of its data, unless that overflows.
    pub(super) fn bytes(&self) -> Option<u64> {
        match self {
            Self::State { bytes } => Some(*bytes),
            Self::Field { axes, element } => (axes.iter())
                .try_fold(element.bytes() as u64, |bytes, axis| bytes.checked_mul(axis.points()?)),
            Self::Particles { counts, attributes, .. } => {
                counts.total.checked_mul(record_bytes(attributes) as u64)
            }
        }
    }
}

/// All of a layout on one axis, but for its cuts and ghosts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub(super) cells: u64,
    pub(super) origin: f64,
    pub(super) spacing: f64,
    pub(super) is_periodic: bool,
    pub(super) is_nodal: bool,
}

impl Axis {
    pub(super) fn all_of<const D: usize>(layout: &Layout<D>) -> Vec<Self> {
        let mesh = layout.mesh();
        Vec::from_iter((0..D).map(|axis| Self {
            cells: mesh.shape()[axis] as u64,
            origin: mesh.origin()[axis],
            spacing: mesh.spacing()[axis],
            is_periodic: layout.partition().periodic()[axis],
            is_nodal: layout.centring().nodal()[axis],
        }))
    }

    fn points(&self) -> Option<u64> {
        self.cells.checked_add((self.is_nodal && !self.is_periodic).into())
    }
}

pub(super) fn check_same_axes(saved: &[Axis], given: &[Axis]) -> Result<()> {
    fn check<T: PartialEq + fmt::Debug>(
        both: [&[Axis]; 2],
        what: &str,
        of: fn(&Axis) -> T,
    ) -> Result<()> {
        let [saved, given] = both.map(|axes| Vec::from_iter(axes.iter().map(of)));
        if saved != given {
            bail!(
                InvalidInput,
                "it was saved with {what} {saved:?}, but the layout has {given:?}; build the \
                 layout as it was then"
            );
        }
        Ok(())
    }
    check([saved, given], "the shape", |axis| axis.cells)?;
    check([saved, given], "the origin", |axis| axis.origin)?;
    check([saved, given], "the spacing", |axis| axis.spacing)?;
    check([saved, given], "the periodic axes", |axis| axis.is_periodic)?;
    check([saved, given], "a centring that is nodal on", |axis| axis.is_nodal)
}

/// The type of a cell or an attribute: so many scalars, however Rust groups them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Numbers {
    pub(super) scalar: ScalarType,
    pub(super) count: usize,
}

impl Numbers {
    pub(super) fn of<T: CellValue>() -> Self {
        let (scalar, count) = T::TYPE.components();
        Self { scalar, count }
    }

    pub(super) fn scalar_bytes(self) -> usize {
        self.scalar.bytes()
    }

    pub(super) fn bytes(self) -> usize {
        self.scalar_bytes() * self.count
    }
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scalar = format!("{:?}", self.scalar).to_lowercase();
        if self.count == 1 { f.write_str(&scalar) } else { write!(f, "[{scalar}; {}]", self.count) }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Attribute {
    pub(super) name: String,
    pub(super) numbers: Numbers,
}

impl Attribute {
    pub(super) fn all_of(species: &dyn Saved) -> Vec<Self> {
        let attributes = species.attribute_columns().chunk_by(|a, b| a.0 == b.0);
        Vec::from_iter(attributes.map(|columns| Self {
            name: columns[0].0.into(),
            numbers: Numbers { scalar: columns[0].1, count: columns.len() },
        }))
    }
}

pub(super) const ID_BYTES: usize = 8;

/// What one particle takes in the file.
pub(super) fn record_bytes(attributes: &[Attribute]) -> usize {
    ID_BYTES + attributes.iter().map(|attribute| attribute.numbers.bytes()).sum::<usize>()
}
