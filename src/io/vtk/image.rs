//! Fields as image data.

use std::path::Path;

use super::xml::{Appended, check_names};
use crate::context::Context;
use crate::error::{Result, bail, debug_by_name};
use crate::field::{Field, Layout};
use crate::io::PendingFile;
use crate::io::gather::{Spread, aligned};
use crate::io::output::{Frame, check_same_ranks, write_planned};
use crate::io::slab::StoredArray;
use crate::io::source::{AXES, FieldSource, Grid, check_shift, padded, shifted};
use crate::kernel::value::CellValue;
use crate::layout::{Index, IndexBox};

/// The file's slowest axis is a field's fastest. With this many cells of it in a slab, whole cache
/// lines of the field are read.
const DEPTH: usize = 16;

/// The rows that are transposed at once: as many as a set of the cache holds.
const ROWS_AT_ONCE: usize = 8;

/// Fields on one mesh of 1 to 3 dimensions, for a `.vti` file. [The module](super) has an example.
///
/// Fields at cell centres become cell data, and those at nodes point data, whose first plane is
/// repeated at the far end of a periodic axis. Fields on faces or edges become the points of a
/// shifted image, so they share a file only with others of their centring.
#[must_use = "nothing is written until `write`"]
pub struct Image<'a> {
    context: Context,
    grid: Result<Grid>,
    shift: [f64; AXES],
    fields: Vec<(String, Result<FieldSource<'a>>)>,
}

debug_by_name!([] Image<'_>);

/// A field with its array in the file, whose axes are z, y and x.
type Placed<'s, 'a> = (&'s FieldSource<'a>, StoredArray<AXES>);

impl<'a> Image<'a> {
    /// The mesh of `layout`, with no fields yet.
    pub fn new<const D: usize>(layout: &Layout<D>) -> Self {
        let (context, grid) = (layout.context().clone(), Grid::of(layout));
        Self { context, grid, shift: [0.0; AXES], fields: Vec::new() }
    }

    /// Adds a field, in its own type and with a component for each of a cell's numbers.
    pub fn field<T: CellValue, const D: usize>(
        mut self,
        name: &str,
        field: &'a Field<T, D>,
    ) -> Self {
        self.fields.push((name.to_owned(), FieldSource::of(field)));
        self
    }

    /// Moves the mesh by `shift` in the file.
    pub fn shifted<const D: usize>(self, shift: [f64; D]) -> Self {
        Self { shift: padded(&shift, 0.0), ..self }
    }

    /// Writes the file, which is whole or absent. Collective.
    ///
    /// # Errors
    /// The same on all ranks: [`InvalidInput`](crate::ErrorKind::InvalidInput) if a name is empty,
    /// repeated, above 200 bytes or has a control character, if a field is on another mesh or has
    /// more than 3 dimensions, if the centrings cannot share a file, or the shift is not finite; those of [`PendingFile`];
    /// and a failure of the device.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        write_planned(&self.context, path.as_ref(), self.plan(), |file, placed| {
            placed.into_iter().try_for_each(|(field, stored)| {
                let written = write_field(file, field, stored);
                file.settle(written)
            })
        })
    }

    fn plan(&self) -> Result<(Frame, Vec<Placed<'_, 'a>>)> {
        let (mesh, fields) = (self.grid.clone()?, self.checked_fields()?);
        check_shift(self.shift)?;
        let is_cell_data =
            |field: &FieldSource| !field.grid.nodal[..mesh.dimensions].contains(&true);
        let lattice =
            |field: &FieldSource| if is_cell_data(field) { [true; AXES] } else { field.grid.nodal };
        let nodal = fields.first().map_or([true; AXES], |(_, field)| lattice(field));
        if let Some((name, _)) = fields.iter().find(|(_, field)| lattice(field) != nodal) {
            bail!(
                InvalidInput,
                "the centrings of {:?} and {name:?} cannot share an image, as only cell centres \
                 and nodes can; write each to a file of its own",
                fields[0].0
            );
        }
        let points = [0, 1, 2].map(|axis| mesh.cells[axis] + usize::from(nodal[axis]));

        let (mut arrays, mut shapes) = (Appended::default(), Vec::new());
        let (mut point_data, mut cell_data) = (String::new(), String::new());
        for (name, field) in &fields {
            let (shape, lines) = match is_cell_data(field) {
                true => (field.grid.points, &mut cell_data),
                false => (points, &mut point_data),
            };
            let count = shape.iter().product::<usize>() as u64;
            *lines += &arrays.add(name, field.scalar, field.components, count);
            shapes.push([shape[2], shape[1], shape[0]]);
        }

        let offsets = Grid { nodal, ..mesh }.offsets();
        let origin = [0, 1, 2].map(|axis| mesh.origin[axis] + offsets[axis] * mesh.spacing[axis]);
        let [origin, spacing] = [shifted(origin, self.shift), mesh.spacing]
            .map(|[x, y, z]| format!("{x:?} {y:?} {z:?}"));
        let extent = points.map(|count| format!("0 {}", count - 1)).join(" ");
        let body = format!(
            "<ImageData WholeExtent=\"{extent}\" Origin=\"{origin}\" Spacing=\"{spacing}\">\n\
             <Piece Extent=\"{extent}\">\n<PointData>\n{point_data}</PointData>\n\
             <CellData>\n{cell_data}</CellData>\n</Piece>\n</ImageData>\n"
        );
        let (frame, starts) = arrays.finish("ImageData", &body);
        let placed = fields.iter().zip(shapes).zip(starts).map(|((&(_, field), shape), offset)| {
            (field, StoredArray { offset, shape, element_bytes: field.cell_bytes() })
        });
        Ok((frame, placed.collect()))
    }

    fn checked_fields(&self) -> Result<Vec<(&str, &FieldSource<'a>)>> {
        check_names(self.fields.iter().map(|(name, _)| name.as_str()))?;
        let mesh_of = |grid: &Grid| (grid.cells, grid.origin, grid.spacing);
        let (mesh, mut fields) = (mesh_of(&self.grid.clone()?), Vec::new());
        for (name, field) in &self.fields {
            let field = field.as_ref().map_err(Clone::clone)?;
            check_same_ranks(&self.context, field.context, name)?;
            if mesh_of(&field.grid) != mesh {
                bail!(
                    InvalidInput,
                    "the cells, origin and spacing of {name:?} are {:?}, and the image's are \
                     {mesh:?}; write it to a file of its own",
                    mesh_of(&field.grid)
                );
            }
            fields.push((name.as_str(), field));
        }
        Ok(fields)
    }
}

/// Collective, though an error may be this rank's alone.
fn write_field(
    file: &mut PendingFile,
    field: &FieldSource,
    stored: StoredArray<AXES>,
) -> Result<()> {
    let StoredArray { shape, element_bytes, .. } = stored;
    let (ranks, own) = (field.context.communicator(), &own_boxes(&field.grid, shape));
    let mut room = Vec::new();
    let pack = &mut |cells, to: &mut [u8]| {
        let (cells, points) = (reversed(cells), field.grid.points.map(|count| count as i64));
        let periods = Index::from_fn(|axis| cells.begin()[axis] / points[axis] * points[axis]);
        let from = aligned(&mut room, to.len());
        field.copy(cells.shifted(-periods), from).map(|()| transpose(from, cells.shape(), to))
    };
    Spread { ranks, shape, own, element_bytes, depth: DEPTH }
        .gather(pack, &mut |slab, bytes| stored.write(file, slab, bytes))
}

/// This rank's boxes of the image, on the file's axes. Where the image has one point more than the
/// field, the axis is periodic and that point is the first again.
fn own_boxes(grid: &Grid, shape: [usize; AXES]) -> Vec<IndexBox<AXES>> {
    let mut boxes = vec![reversed(grid.owned)];
    for (axis, &points) in grid.points.iter().rev().enumerate() {
        if shape[axis] > points {
            for cells in boxes.clone() {
                if !cells.is_empty() && cells.begin()[axis] == 0 {
                    boxes.push(cells.with_axis(axis, points as i64, shape[axis] as i64));
                }
            }
        }
    }
    boxes
}

fn reversed(cells: IndexBox<AXES>) -> IndexBox<AXES> {
    let corner = |Index([x, y, z]): Index<AXES>| Index([z, y, x]);
    IndexBox::between(corner(cells.begin()), corner(cells.end()))
}

/// Reverses the axes of a row-major array of this shape.
fn transpose(from: &[u8], [nx, ny, nz]: [usize; AXES], to: &mut [u8]) {
    let width = from.len() / (nx * ny * nz);
    for y in 0..ny {
        for first in (0..nx).step_by(ROWS_AT_ONCE) {
            for z in 0..nz {
                for x in first..nx.min(first + ROWS_AT_ONCE) {
                    let cell = &from[((x * ny + y) * nz + z) * width..][..width];
                    to[((z * ny + y) * nx + x) * width..][..width].copy_from_slice(cell);
                }
            }
        }
    }
}
