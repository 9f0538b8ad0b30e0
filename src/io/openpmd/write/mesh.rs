//! A field as a mesh record.

use super::series::Scales;
use crate::context::Context;
use crate::error::{Result, bail};
use crate::field::Field;
use crate::field::algebra::Staggered;
use crate::io::PendingFile;
use crate::io::gather::Spread;
use crate::io::openpmd::hdf5::{Arrays, Node};
use crate::io::openpmd::{AXIS_NAMES, MeshElement, Unit};
use crate::io::output::check_same_ranks;
use crate::io::slab::StoredArray;
use crate::io::source::{AXES, FieldSource, shifted};
use crate::kernel::scalar::Real;

/// What can be written as a mesh: a [`Field`] of floats or of vectors of up to 3 floats, or a
/// [`Staggered`] one on periodic axes, where its components have one shape.
pub trait MeshData: sealed::Fields {}

mod sealed {
    use super::{FieldSource, Result};

    pub trait Fields {
        /// Whether the record has components x, y and z, even if only one.
        const IS_VECTOR: bool;

        /// Their components, one after the other, are the record's.
        fn fields(&self) -> Result<Vec<FieldSource<'_>>>;
    }
}

impl<T: MeshElement, const D: usize> MeshData for Field<T, D> {}

impl<T: MeshElement, const D: usize> sealed::Fields for Field<T, D> {
    const IS_VECTOR: bool = T::IS_VECTOR;

    fn fields(&self) -> Result<Vec<FieldSource<'_>>> {
        Ok(vec![FieldSource::of(self)?])
    }
}

impl<T: Real, const D: usize> MeshData for Staggered<T, D> {}

impl<T: Real, const D: usize> sealed::Fields for Staggered<T, D> {
    const IS_VECTOR: bool = true;

    fn fields(&self) -> Result<Vec<FieldSource<'_>>> {
        self.components().iter().map(FieldSource::of).collect()
    }
}

pub(super) struct Mesh<'a> {
    pub(super) name: String,
    pub(super) unit: Unit,
    is_vector: bool,
    fields: Result<Vec<FieldSource<'a>>>,
}

impl<'a> Mesh<'a> {
    pub(super) fn new<M: MeshData>(name: &str, data: &'a M, unit: Unit) -> Self {
        Self { name: name.to_owned(), unit, is_vector: M::IS_VECTOR, fields: data.fields() }
    }

    /// Its record, and where each component's array starts.
    pub(super) fn plan(
        &self,
        context: &Context,
        scales: &Scales,
        shift: [f64; AXES],
        arrays: &mut Arrays,
    ) -> Result<(Node, Vec<u64>)> {
        let (name, fields) = (&self.name, self.fields.as_ref().map_err(Clone::clone)?);
        let (mut components, mut offsets) = (Vec::new(), Vec::new());
        let (grid, axes) = (fields[0].grid, ..fields[0].grid.dimensions);
        for field in fields {
            check_same_ranks(context, field.context, name)?;
            // openPMD-api, and so ParaView, would pass over the record.
            if field.grid.points != grid.points {
                let (first, other) = (&grid.points[axes], &field.grid.points[axes]);
                bail!(
                    InvalidInput,
                    "the components of {name:?} have {first:?} and {other:?} points, and those of \
                     a mesh have one shape; add each as a mesh of its own"
                );
            }
            for _ in 0..field.components {
                let (node, offset) =
                    arrays.add(field.scalar, &field.grid.points.map(|n| n as u64)[axes]);
                let node = node.numbers("position", &field.grid.offsets()[axes]);
                components.push(node.number("unitSI", self.unit.to_si));
                offsets.push(offset);
            }
        }
        if components.len() > AXIS_NAMES.len() {
            let count = components.len();
            bail!(InvalidInput, "{name:?} has {count} components, and a mesh up to 3; split it");
        }
        let record = match self.is_vector {
            true => AXIS_NAMES
                .iter()
                .zip(components)
                .fold(Node::group(), |record, (name, node)| record.member(name, node)),
            false => components.remove(0),
        };
        let record = record
            .text("geometry", "cartesian")
            .text("dataOrder", "C")
            .letters("axisLabels", &AXIS_NAMES[axes])
            .numbers("gridSpacing", &grid.spacing[axes])
            .numbers("gridGlobalOffset", &shifted(grid.origin, shift)[axes])
            .number("gridUnitSI", scales.length)
            .numbers("unitDimension", &self.unit.powers)
            .number("timeOffset", 0.0);
        Ok((record, offsets))
    }

    /// Collective.
    pub(super) fn write(&self, file: &mut PendingFile, mut offsets: &[u64]) -> Result<()> {
        for field in self.fields.iter().flatten() {
            let (own, later) = offsets.split_at(field.components);
            let written = write_field(file, field, own);
            file.settle(written)?;
            offsets = later;
        }
        Ok(())
    }
}

/// Each component has its offset. Collective, though an error may be this rank's alone.
fn write_field(file: &mut PendingFile, field: &FieldSource, offsets: &[u64]) -> Result<()> {
    let (ranks, shape) = (field.context.communicator(), field.grid.points);
    let (width, element_bytes) = (field.scalar_bytes(), field.cell_bytes());
    let mut numbers = Vec::new();
    let spread = Spread { ranks, shape, own: &[field.grid.owned], element_bytes, depth: 1 };
    spread.gather(&mut |cells, to| field.copy(cells, to), &mut |slab, cells| {
        offsets.iter().enumerate().try_for_each(|(component, &offset)| {
            let bytes = match field.components {
                1 => cells,
                count => pick(cells, width, component, count, &mut numbers),
            };
            StoredArray { offset, shape, element_bytes: width }.write(file, slab, bytes)
        })
    })
}

/// One `component` of every `count` numbers of `width` bytes.
fn pick<'r>(
    cells: &[u8],
    width: usize,
    component: usize,
    count: usize,
    room: &'r mut Vec<u8>,
) -> &'r [u8] {
    room.clear();
    for cell in cells.chunks_exact(count * width) {
        room.extend_from_slice(&cell[component * width..][..width]);
    }
    room
}
