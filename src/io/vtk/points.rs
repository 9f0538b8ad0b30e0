//! Particles as polygonal data, with a vertex for each.

use std::path::Path;

use bytemuck::{bytes_of, cast_slice};

use super::xml::{Appended, check_names};
use crate::error::{Result, debug_by_name};
use crate::io::PendingFile;
use crate::io::output::{Frame, first_rows, write_planned};
use crate::io::source::{check_shift, padded, shifted};
use crate::kernel::scalar::{Scalar, ScalarType};
use crate::kernel::value::Element;
use crate::particle::{Particle, Particles};

/// A species, for a `.vtp` file. [The module](super) has an example.
///
/// The file has the positions in f64, with 0 on the axes that the layout lacks, and an array `id`.
/// The order of the particles is that of the ranks, so follow one by its id.
#[must_use = "nothing is written until `write`"]
pub struct Points<'a, P, const D: usize> {
    particles: &'a Particles<P, D>,
    shift: [f64; 3],
    arrays: Vec<Array>,
    values: Vec<Values<'a, P>>,
}

debug_by_name!([P, const D: usize] Points<'_, P, D>);

/// Gives the bytes of an attribute of some particles.
type Values<'a, P> = Box<dyn Fn(&[P]) -> Vec<u8> + 'a>;

struct Array {
    name: String,
    scalar: ScalarType,
    components: usize,
}

impl<'a, P: Particle<D>, const D: usize> Points<'a, P, D> {
    /// The positions and the ids of `particles`.
    pub fn new(particles: &'a Particles<P, D>) -> Self {
        Self { particles, shift: [0.0; 3], arrays: Vec::new(), values: Vec::new() }
    }

    /// Adds an array of what `value` makes of each particle. It is plain Rust, and runs on the host.
    pub fn attribute<V: Element>(mut self, name: &str, value: impl Fn(&P) -> V + 'a) -> Self {
        const { assert!(size_of::<V>() > 0, "an attribute has at least one component") };
        let (scalar, components) = (V::Component::SCALAR_TYPE, V::TYPE.scalar_count());
        self.arrays.push(Array { name: name.to_owned(), scalar, components });
        self.values.push(Box::new(move |particles| {
            let mut bytes = Vec::with_capacity(particles.len() * size_of::<V>());
            particles.iter().for_each(|p| bytes.extend_from_slice(bytes_of(&value(p))));
            bytes
        }));
        self
    }

    /// Moves the positions by `shift` in the file.
    pub fn shifted(self, shift: [f64; D]) -> Self {
        Self { shift: padded(&shift, 0.0), ..self }
    }

    /// Writes the file, which is whole or absent. Collective.
    ///
    /// # Errors
    /// The same on all ranks: [`InvalidInput`](crate::ErrorKind::InvalidInput) if a name is empty,
    /// repeated, `id`, above 200 bytes or has a control character, or the shift is not finite; those of [`PendingFile`]; and a
    /// failure of the device.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let context = self.particles.layout().context();
        let planned = check_shift(self.shift).and(plan(&self.arrays, self.particles.total()));
        write_planned(context, path.as_ref(), planned, |file, starts| {
            let mut row = first_rows(context, &[self.particles.owned() as u64])?[0];
            self.particles.in_parts(|ids, positions, particles| {
                let values = Vec::from_iter(self.values.iter().map(|values| values(particles)));
                let positions = Vec::from_iter(positions.iter().map(|&x| shifted(x, self.shift)));
                write_part(file, &starts, row, ids, &positions, &values)?;
                row += ids.len() as u64;
                Ok(())
            })
        })
    }
}

fn plan(attributes: &[Array], count: u64) -> Result<(Frame, Vec<u64>)> {
    check_names(attributes.iter().map(|array| array.name.as_str()).chain(["id"]))?;
    let mut arrays = Appended::default();
    let positions = arrays.add("position", ScalarType::F64, 3, count);
    let connectivity = arrays.add("connectivity", ScalarType::I64, 1, count);
    let ends = arrays.add("offsets", ScalarType::I64, 1, count);
    let mut data = arrays.add("id", ScalarType::U64, 1, count);
    for Array { name, scalar, components } in attributes {
        data += &arrays.add(name, *scalar, *components, count);
    }
    let body = format!(
        "<PolyData>\n<Piece NumberOfPoints=\"{count}\" NumberOfVerts=\"{count}\">\n\
         <Points>\n{positions}</Points>\n<Verts>\n{connectivity}{ends}</Verts>\n\
         <PointData>\n{data}</PointData>\n</Piece>\n</PolyData>\n"
    );
    Ok(arrays.finish("PolyData", &body))
}

/// Writes the rows from `first` on of each array, in the order of [`plan`].
fn write_part(
    file: &mut PendingFile,
    starts: &[u64],
    first: u64,
    ids: &[u64],
    positions: &[[f64; 3]],
    attributes: &[Vec<u8>],
) -> Result<()> {
    let count = ids.len();
    let rows = Vec::from_iter(first..=first + count as u64);
    let always = [
        cast_slice(positions),
        cast_slice(&rows[..count]),
        cast_slice(&rows[1..]),
        cast_slice(ids),
    ];
    let parts = always.into_iter().chain(attributes.iter().map(Vec::as_slice));
    parts.zip(starts).try_for_each(|(bytes, start)| {
        file.write_at(start + first * (bytes.len() / count) as u64, bytes)
    })
}
