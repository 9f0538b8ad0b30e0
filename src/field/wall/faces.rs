//! The walls of one field, and its time.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use super::condition::{Condition, Kind, Normal};
use super::data::{Data, Values};
use crate::error::{Result, bail};
use crate::field::Layout;
use crate::layout::{AXES, Cells, Side, WallSupport};

/// A [`Wall`](super::Wall), whatever its element type.
#[derive(Clone)]
pub(super) struct Face<const D: usize> {
    pub(super) condition: Condition,
    /// Absent if the wall computes nothing.
    pub(super) data: Option<Arc<dyn Data<D>>>,
    /// Whether anyone has chosen it. A face that has no wall yet is untouched by a fill too.
    pub(super) is_set: bool,
}

impl<const D: usize> Face<D> {
    pub(super) fn without_data(kind: Kind) -> Self {
        Self { condition: Condition { kind, exact_degree: None }, data: None, is_set: true }
    }

    pub(super) fn check_settings(&self) -> Result<()> {
        self.condition.check_settings()?;
        self.data.as_ref().map_or(Ok(()), |data| data.check())
    }
}

/// The faces of a periodic axis are untouched.
pub(crate) struct Walls<const D: usize> {
    faces: [[Face<D>; 2]; D],
    /// Equal on ranks that have set the same kinds of wall, whatever their values.
    pub(in crate::field) hash: u64,
    pub(in crate::field) time: f64,
    /// Each is made at its first use.
    values: [[Mutex<Option<Values<D>>>; 2]; D],
}

impl<const D: usize> Walls<D> {
    pub(in crate::field) fn unset() -> Self {
        let unset = |_| Face { is_set: false, ..Face::without_data(Kind::Untouched) };
        Self::of(std::array::from_fn(|_| Side::BOTH.map(unset)), 0.0)
    }

    fn of(faces: [[Face<D>; 2]; D], time: f64) -> Self {
        let mut hasher = DefaultHasher::new();
        for (place, face) in faces.as_flattened().iter().enumerate().filter(|(_, f)| f.is_set) {
            (place, face.condition).hash(&mut hasher);
        }
        let values = std::array::from_fn(|_| Default::default());
        Self { faces, hash: hasher.finish(), time, values }
    }

    /// These walls for a field on `layout`, with `changes`. Whether it fails does not depend on the
    /// rank.
    pub(super) fn changed<'a>(
        &self,
        layout: &Layout<D>,
        changes: impl IntoIterator<Item = (usize, Side, &'a Face<D>)>,
    ) -> Result<Self> {
        let mut faces = self.faces.clone();
        for (axis, side, face) in changes {
            check_axis(layout, axis)?;
            faces[axis][side as usize] = face.clone();
        }
        for (axis, side) in faces_with_walls(layout) {
            let Face { condition, .. } = &faces[axis][side as usize];
            condition
                .check_on(normal(layout, axis), layout.ghost_width())
                .map_err(|error| error.context(format_args!("the {side} end of axis {axis}")))?;
        }
        Ok(Self::of(faces, self.time))
    }

    pub(crate) fn condition(&self, axis: usize, side: Side) -> Condition {
        self.face(axis, side).condition
    }

    pub(super) fn face(&self, axis: usize, side: Side) -> &Face<D> {
        &self.faces[axis][side as usize]
    }

    pub(super) fn values(&self, axis: usize, side: Side) -> &Mutex<Option<Values<D>>> {
        &self.values[axis][side as usize]
    }

    /// The first of the faces that `is_crossed` which has no wall.
    pub(in crate::field) fn missing(
        &self,
        layout: &Layout<D>,
        is_crossed: impl Fn(usize, Side) -> bool,
    ) -> Option<(usize, Side)> {
        faces_with_walls(layout)
            .find(|&(axis, side)| !self.face(axis, side).is_set && is_crossed(axis, side))
    }

    /// A box that ends at the faces which have no wall.
    pub(in crate::field) fn defined(&self, layout: &Layout<D>) -> Cells {
        let missing =
            faces_with_walls(layout).filter(|&(axis, side)| !self.face(axis, side).is_set);
        missing.fold(Cells::unbounded(), |cells, (axis, side)| {
            let (domain, wide) = (layout.domain(), AXES - D + axis);
            match side {
                Side::Lower => cells.split(wide, domain.begin()[axis]).1,
                Side::Upper => cells.split(wide, domain.end()[axis]).0,
            }
        })
    }

    /// Whether the wall gives the points that lie on it their values.
    pub(in crate::field) fn pins(&self, layout: &Layout<D>, axis: usize, side: Side) -> bool {
        self.condition(axis, side).pinned_weight(normal(layout, axis)).is_some()
    }

    /// Whether a field of zeros has ghosts of zeros.
    pub(crate) fn are_homogeneous(&self) -> bool {
        self.faces.as_flattened().iter().flat_map(|face| &face.data).all(|data| data.is_zero())
    }

    /// Whether each ghost follows from the points between it and its mirror point, by a rule that
    /// is the same all along the wall and holds at any depth.
    pub(in crate::field) fn only_reflect(&self, layout: &Layout<D>) -> bool {
        faces_with_walls(layout).all(|(axis, side)| {
            let Face { condition, data, .. } = self.face(axis, side);
            match condition.kind {
                Kind::Robin { a, b } => {
                    a * b >= 0.0
                        && condition.exact_degree.is_none()
                        && condition.pinned_weight(normal(layout, axis)).is_none()
                        && data.as_ref().is_some_and(|data| data.is_constant())
                }
                kind => kind == Kind::Mirror,
            }
        })
    }

    pub(in crate::field) fn support(&self, layout: &Layout<D>) -> WallSupport<D> {
        WallSupport(std::array::from_fn(|axis| {
            Side::BOTH.map(|side| self.condition(axis, side).support(normal(layout, axis)))
        }))
    }
}

fn check_axis<const D: usize>(layout: &Layout<D>, axis: usize) -> Result<()> {
    match layout.partition().periodic().get(axis) {
        None => {
            bail!(InvalidInput, "there is no axis {axis} in {D} dimensions; give one below {D}")
        }
        Some(true) => bail!(
            InvalidInput,
            "axis {axis} is periodic, so it has no walls; change that with the layout's `periodic`"
        ),
        Some(false) => Ok(()),
    }
}

/// In the order in which they are applied.
pub(super) fn faces_with_walls<const D: usize>(
    layout: &Layout<D>,
) -> impl Iterator<Item = (usize, Side)> + use<D> {
    let periodic = layout.partition().periodic();
    (0..D).filter(move |&axis| !periodic[axis]).flat_map(|axis| Side::BOTH.map(|side| (axis, side)))
}

pub(super) fn normal<const D: usize>(layout: &Layout<D>, axis: usize) -> Normal {
    Normal {
        is_nodal: layout.centring().nodal()[axis],
        spacing: layout.mesh().spacing()[axis],
        points: layout.domain().shape()[axis],
    }
}
