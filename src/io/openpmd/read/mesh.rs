//! A mesh record, whose axes may be stored in any order.

use super::component::Component;
use crate::error::{Result, bail};
use crate::io::openpmd::AXIS_NAMES;
use crate::io::openpmd::hdf5::{Object, Parser, Storage, printable};
use crate::io::slab::slabs;
use crate::io::source::AXES;
use crate::kernel::scalar::Real;
use crate::kernel::value::Element;
use crate::kernel::vector::Vector;
use crate::layout::{Index, IndexBox};

/// The file's slowest axis may be a field's fastest. With this many cells of it in a slab, whole
/// cache lines of the field are written.
const DEPTH: usize = 32;

/// What a cell of a mesh holds: a float, or a [`Vector`] of floats.
pub trait MeshElement: Element + sealed::Shaped {}

mod sealed {
    pub trait Shaped {
        const IS_VECTOR: bool;
    }
}

impl<T: Real> MeshElement for T {}

impl<T: Real> sealed::Shaped for T {
    const IS_VECTOR: bool = false;
}

impl<T: Real, const N: usize> MeshElement for Vector<T, N> {}

impl<T: Real, const N: usize> sealed::Shaped for Vector<T, N> {
    const IS_VECTOR: bool = true;
}

/// A scalar mesh, or one component of a vector mesh. Every list is in the order of `axes`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MeshInfo {
    /// Such as `rho` or `E/x`.
    pub name: String,
    /// The labels of its 1 to 3 axes. If all are among x, y and z they are in that order, however
    /// they are stored. Otherwise the slowest comes first.
    pub axes: Vec<String>,
    /// The number of points.
    pub shape: Vec<usize>,
    /// The lowest corner of the lowest cell, in metres.
    pub origin: Vec<f64>,
    /// The length of a cell, in metres.
    pub spacing: Vec<f64>,
    /// Where in its cell a point is: 0 if it is nodal, and 0.5 in the middle.
    pub position: Vec<f64>,
}

pub(super) struct Mesh {
    component: Component,
    /// For each of a field's axes, the file's.
    order: [usize; AXES],
}

impl Mesh {
    pub(super) fn components_of(
        parser: &mut Parser,
        record: &Object,
    ) -> Result<Vec<(MeshInfo, Self)>> {
        if record.optional_text("geometry")?.is_some_and(|geometry| geometry != "cartesian") {
            bail!(InvalidInput, "{} is not on a Cartesian grid; resample it first", record.path);
        }
        let labels = record.texts("axisLabels")?;
        let count = labels.len();
        if !(1..=AXES).contains(&count) {
            bail!(
                InvalidInput,
                "{} has {count} axes, and a mesh 1 to {AXES}; save a slice of it",
                record.path
            );
        }
        // Fortran's attributes list the fastest axis first, and HDF5's shapes never do.
        let is_fortran = record.optional_text("dataOrder")? == Some("F");
        let listed = |stored: usize| if is_fortran { count - 1 - stored } else { stored };
        let mut order = [0, 1, 2];
        if labels.iter().all(|label| AXIS_NAMES.contains(label)) {
            order[..count].sort_by_key(|&stored| labels[listed(stored)]);
        }
        let axes = || order[..count].iter().copied();
        let list = |object: &Object, name, units: &[f64]| {
            let numbers = object.numbers(name, count)?;
            Result::<Vec<_>>::Ok(axes().map(listed).map(|at| numbers[at] * units[at]).collect())
        };

        // From openPMD 2.0 on, each axis has its own.
        let units = record.numbers("gridUnitSI", count);
        let units = units.or_else(|_| record.number("gridUnitSI").map(|unit| vec![unit; count]))?;
        let members = parser.members(record)?.into_iter().map(|(_, member)| member);
        let members = members.collect::<Result<Vec<_>>>()?;
        let named = match Component::is_one(record) {
            true => vec![(record.name().to_owned(), record)],
            false => members
                .iter()
                .map(|part| (format!("{}/{}", record.name(), part.name()), part))
                .collect(),
        };
        let meshes = named.into_iter().map(|(name, object)| {
            let component = Component::of(parser, object, object.number("unitSI")?)?;
            if component.shape.len() != count {
                let (path, rank) = (&object.path, component.shape.len());
                bail!(InvalidInput, "{path} has {rank} axes and {count} labels; write it again");
            }
            let info = MeshInfo {
                name,
                axes: axes().map(|stored| printable(labels[listed(stored)])).collect(),
                shape: axes().map(|stored| component.shape[stored] as usize).collect(),
                origin: list(record, "gridGlobalOffset", &units)?,
                spacing: list(record, "gridSpacing", &units)?,
                position: list(object, "position", &[1.0; AXES])?,
            };
            Ok((info, Self { component, order }))
        });
        meshes.collect()
    }
}

/// Takes a box of a field, and its numbers in row-major order with the components last.
type Sink<'s> = dyn FnMut(IndexBox<AXES>, &[f64]) -> Result<()> + 's;

/// Gives `sink` the cells `owned` of the `components` of one record, in slabs.
pub(super) fn read(
    storage: &Storage,
    components: &[&Mesh],
    owned: IndexBox<AXES>,
    sink: &mut Sink,
) -> Result<()> {
    let (first, count) = (components[0], components.len());
    let mut inverse = [0; AXES];
    (0..AXES).for_each(|axis| inverse[first.order[axis]] = axis);
    let depth = if first.order == [0, 1, 2] { 1 } else { DEPTH };

    let mut numbers = Vec::new();
    for part in first.component.parts(permuted(owned, inverse))? {
        for slab in slabs(part, count * size_of::<f64>(), depth) {
            let (cells, [_, ny, nz]) = (permuted(slab, first.order), slab.shape());
            let strides = first.order.map(|stored| [ny * nz, nz, 1][stored]);
            numbers.resize(slab.len() * count, 0.0);
            for (n, mesh) in components.iter().enumerate() {
                let stored = mesh.component.read(storage, slab)?;
                let places = places(cells.shape(), strides);
                numbers[n..]
                    .iter_mut()
                    .step_by(count)
                    .zip(places)
                    .for_each(|(to, at)| *to = stored[at]);
            }
            sink(cells, &numbers)?;
        }
    }
    Ok(())
}

/// The box whose axis `a` is axis `order[a]` of `cells`.
fn permuted(cells: IndexBox<AXES>, order: [usize; AXES]) -> IndexBox<AXES> {
    let corner = |index: Index<AXES>| Index(order.map(|axis| index[axis]));
    IndexBox::between(corner(cells.begin()), corner(cells.end()))
}

/// Where the cells of a shape are in an array with these strides, in row-major order.
fn places([nx, ny, nz]: [usize; AXES], [x, y, z]: [usize; AXES]) -> impl Iterator<Item = usize> {
    (0..nx * ny).flat_map(move |row| (0..nz).map(move |k| row / ny * x + row % ny * y + k * z))
}
