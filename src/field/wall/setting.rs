//! Sets a field's walls and its time.

use super::Wall;
use super::condition::Condition;
use super::faces::{Face, axis_with_walls, faces_with_walls};
use crate::error::{Result, bail};
use crate::field::Field;
use crate::field::storage::Storage;
use crate::kernel::value::CellValue;
use crate::layout::{AXES, Side};

/// Boundary conditions. These calls do not communicate, but all ranks must make them alike.
impl<T: CellValue, const D: usize> Field<T, D> {
    /// Sets the condition at one end of an axis. The ghosts become stale. [`Wall`] has an example.
    ///
    /// # Errors
    /// If the axis is periodic or missing, or has fewer points than the wall needs; if the wall's
    /// degree is above 5, its numbers are not finite, or its Robin pair is singular on this mesh.
    /// The field is then as it was. Also as for [`apply_walls`](Self::apply_walls).
    pub fn set_wall(&mut self, axis: usize, side: Side, wall: Wall<T, D>) -> Result<()> {
        self.storage.set_faces(Some((axis, side)), &wall.face)
    }

    /// Sets the condition at both ends of every axis that is not periodic.
    ///
    /// # Errors
    /// As for [`set_wall`](Self::set_wall).
    pub fn set_walls(&mut self, wall: Wall<T, D>) -> Result<()> {
        self.storage.set_faces(None, &wall.face)
    }

    /// The time that the walls' functions are given. At first it is 0.
    pub fn time(&self) -> f64 {
        self.storage.walls.time
    }

    /// Sets the time that the walls' functions are given. If it changes, the ghosts become stale.
    ///
    /// # Errors
    /// If it is not finite, and as for [`apply_walls`](Self::apply_walls).
    pub fn set_time(&mut self, time: f64) -> Result<()> {
        self.storage.set_time(time)
    }

    /// Gives the points that lie on a Dirichlet wall, as those of a nodal axis do, the wall's value.
    ///
    /// Such points are owned, so a halo fill leaves them alone. Call this after writing them with
    /// `parallel_for`, by a copy or from the host. Setting a wall or the time, [`fill`](Self::fill),
    /// [`assign`](Self::assign) and [`stencil`](crate::stencil) do it by themselves.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// halofield::run(|context| {
    ///     let nodes = Layout::builder([3]).build(context)?.with_centring(Centring::NODE);
    ///     let mut u = Field::zeros(&nodes)?;
    ///     u.set_walls(Wall::dirichlet(5.0))?;
    ///     parallel_for("ramp", u.owned(), kernel!(|i| u[i] = i[0] as f64))?;
    ///     u.apply_walls()?;
    ///     assert_eq!(u.to_global()?.to_vec(), [5.0, 1.0, 2.0, 5.0]);
    ///     Ok(())
    /// });
    /// ```
    ///
    /// # Errors
    /// If a wall's function panics, or the device fails.
    pub fn apply_walls(&mut self) -> Result<()> {
        self.storage.apply_walls()
    }

    pub(crate) fn wall_condition(&self, axis: usize, side: Side) -> Condition {
        self.storage.walls.condition(AXES - D + axis, side)
    }
}

impl Storage {
    /// Puts `face` at the end of an axis that a user has named, or at all that can have a wall.
    pub(in crate::field) fn set_faces(
        &mut self,
        end: Option<(usize, Side)>,
        face: &Face,
    ) -> Result<()> {
        face.check_settings()?;
        let ends = match end {
            Some((axis, side)) => vec![(axis_with_walls(&self.layout, axis)?, side)],
            None => faces_with_walls(&self.layout).collect(),
        };
        let changes = ends.into_iter().map(|(axis, side)| (axis, side, face));
        self.replace_walls(self.walls.changed(&self.layout, changes)?);
        self.apply_walls()
    }

    pub(crate) fn apply_walls(&mut self) -> Result<()> {
        // SAFETY: it is borrowed exclusively.
        unsafe { self.pin_walls() }
    }

    fn set_time(&mut self, time: f64) -> Result<()> {
        if !time.is_finite() {
            bail!(InvalidInput, "the time is {time}; give a finite one");
        }
        if std::mem::replace(&mut self.walls.time, time).to_bits() != time.to_bits() {
            self.outdate_ghosts();
        }
        self.apply_walls()
    }

    /// Takes the walls and the time of a field with the same element type, mesh and periodic axes,
    /// on any partition. The ghosts become stale, and no owned point changes.
    pub(in crate::field) fn adopt_walls(&mut self, other: &Self) -> Result<()> {
        assert_eq!(self.element_bytes, other.element_bytes);
        assert_eq!(self.layout.partition().periodic(), other.layout.partition().periodic());
        self.replace_walls(other.walls.changed(&self.layout, [])?);
        Ok(())
    }
}
