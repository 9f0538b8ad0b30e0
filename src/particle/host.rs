//! Particles as the host sees them.

use ndarray::{ArrayView1, ArrayViewMut1};

use super::container::{Particles, Species};
use super::rows::HostRows;
use super::schema::{Particle, attributes_of};
use crate::context::Place;
use crate::dispatch::capture::attribute::Attribute;
use crate::error::{Result, bail};
use crate::kernel::scalar::Scalar;
use crate::kernel::value::Element;

impl<P: Particle<D>, const D: usize> Particles<P, D> {
    /// Copies of this rank's particles with their ids, from any device, in the order of the views.
    ///
    /// # Errors
    /// If the device or an earlier kernel on it has failed.
    pub fn to_local(&self) -> Result<Vec<(u64, P)>> {
        Ok(self.particles_in(&self.species.rows()?).collect())
    }

    /// Copies of all particles, by ascending id, on every rank. Collective.
    ///
    /// # Errors
    /// If they do not fit in memory, or another rank or the device has failed.
    pub fn to_global(&self) -> Result<Vec<(u64, P)>> {
        let context = self.layout().context();
        let row_bytes = 8 * self.species.columns.columns.len();
        let room =
            context.reserve(Place::Host, |_| (self.total() as usize).saturating_mul(2 * row_bytes));
        let _room =
            room.map_err(|error| error.context("all particles on every rank do not fit"))?;
        let _call = self.species.begin("to_global");
        let parts = context.communicator().all_gather(&self.species.rows()?)?;
        let mut all = Vec::from_iter(parts.iter().flat_map(|rows| self.particles_in(rows)));
        all.sort_unstable_by_key(|(id, _)| *id);
        Ok(all)
    }

    /// Gives `take` this rank's particles a few megabytes at a time, from any device: their ids,
    /// their positions with 0 on the missing axes, and themselves.
    #[cfg(any(feature = "openpmd", feature = "vtk"))]
    pub(crate) fn in_parts(
        &self,
        mut take: impl FnMut(&[u64], &[[f64; 3]], &[P]) -> Result<()>,
    ) -> Result<()> {
        const WORDS_IN_A_PART: usize = 1 << 18;
        let Species { columns, schema, .. } = &self.species;
        let width = columns.columns.len();
        let mut reader = HostRows::default();
        let step = WORDS_IN_A_PART.div_ceil(width);
        let mut rows = Vec::new();
        for first in (0..columns.len).step_by(step) {
            rows.clear();
            let count = step.min(columns.len - first);
            reader.read(columns, first, count, &mut |read| rows.extend_from_slice(read))?;
            let positions = Vec::from_iter(rows.chunks_exact(width).map(|row| {
                std::array::from_fn(
                    |axis| if axis < D { schema.coordinate(row, axis) } else { 0.0 },
                )
            }));
            let (ids, particles): (Vec<_>, Vec<_>) = self.particles_in(&rows).unzip();
            take(&ids, &positions, &particles)?;
        }
        Ok(())
    }

    fn particles_in(&self, rows: &[u64]) -> impl Iterator<Item = (u64, P)> {
        let rows = rows.chunks_exact(self.species.columns.columns.len());
        rows.map(|row| (row[0], P::take_words(&mut row[1..].iter().copied())))
    }

    /// The ids of this rank's particles, without a copy.
    ///
    /// # Errors
    /// If they are on a GPU; [`to_local`](Self::to_local) copies them from there.
    pub fn ids(&self) -> Result<ArrayView1<'_, u64>> {
        self.view(|_| Attribute::<u64>::new(0)).map(|views| views[0])
    }

    /// An attribute of this rank's particles without a copy, as in `view(|p| p.velocity)`: an array
    /// for each component.
    ///
    /// # Errors
    /// As for [`ids`](Self::ids).
    pub fn view<V: Element>(
        &self,
        attribute: impl FnOnce(P::Attributes) -> Attribute<V>,
    ) -> Result<Vec<ArrayView1<'_, V::Component>>> {
        let columns = self.species.host_columns(attribute(attributes_of::<P, D>()))?;
        // SAFETY: each has so many particles, and changes only through an exclusive borrow.
        Ok(Vec::from_iter(columns.into_iter().map(|column| unsafe {
            ArrayView1::from_shape_ptr(self.owned(), column.cast_const())
        })))
    }

    /// Lends `change` the arrays of [`view`](Self::view) for writing. Collective: particles whose
    /// position changes then meet the faces, and go to their owners.
    ///
    /// # Errors
    /// As for [`ids`](Self::ids) and [`for_each`](Self::for_each).
    pub fn edit<V: Element>(
        &mut self,
        attribute: impl FnOnce(P::Attributes) -> Attribute<V>,
        change: impl FnOnce(&mut [ArrayViewMut1<'_, V::Component>]),
    ) -> Result<()> {
        let columns = self.species.host_columns(attribute(attributes_of::<P, D>()));
        let columns = self.layout().context().communicator().agree(columns)?;
        // SAFETY: each has so many particles, they do not overlap, and all are borrowed exclusively.
        change(&mut Vec::from_iter(
            columns
                .into_iter()
                .map(|column| unsafe { ArrayViewMut1::from_shape_ptr(self.owned(), column) }),
        ));
        self.species.settle("edit")
    }
}

impl Species {
    fn rows(&self) -> Result<Vec<u64>> {
        let mut rows = Vec::new();
        let mut keep = |read: &[u64]| rows.extend_from_slice(read);
        HostRows::default().read(&self.columns, 0, self.columns.len, &mut keep)?;
        Ok(rows)
    }

    fn host_columns<V: Element>(&self, attribute: Attribute<V>) -> Result<Vec<*mut V::Component>> {
        let columns = attribute.column..attribute.column + V::TYPE.scalar_count();
        let ty = V::Component::SCALAR_TYPE;
        let pointers = columns.map(|column| {
            if self.schema.columns.get(column).is_none_or(|(_, own)| *own != ty) {
                bail!(InvalidInput, "{attribute:?} belongs to another type of particle");
            }
            match self.columns.argument(column, "", ty).host_pointer() {
                Some(pointer) => Ok(pointer.cast()),
                None => bail!(
                    Unsupported,
                    "particles on a GPU have no view on the host; copy them with `to_local()`"
                ),
            }
        });
        pointers.collect()
    }
}
