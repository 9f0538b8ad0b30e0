//! The walls of one field, and its time.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use super::condition::{Condition, Kind, Normal};
use super::data::{WallData, WallValues};
use crate::error::{Result, bail};
use crate::field::wide_layout::WideLayout;
use crate::layout::{AXES, Cells, Side, WallSupport};

/// A [`Wall`](super::Wall), whatever its element type.
#[derive(Clone)]
pub(crate) struct Face {
    pub(super) condition: Condition,
    /// Absent if the wall computes nothing.
    pub(super) data: Option<Arc<dyn WallData>>,
    /// Whether anyone has chosen it. A face that has no wall yet is untouched by a fill too.
    pub(super) is_set: bool,
}

impl Face {
    pub(crate) fn without_data(kind: Kind) -> Self {
        Self { condition: Condition { kind, exact_degree: None }, data: None, is_set: true }
    }

    pub(super) fn check_settings(&self) -> Result<()> {
        self.condition.check_settings()?;
        self.data.as_ref().map_or(Ok(()), |data| data.check())
    }
}

/// The faces of a periodic axis are untouched.
pub(crate) struct Walls {
    /// These and the values are for the real axes.
    faces: Vec<[Face; 2]>,
    /// Equal on ranks that have set the same kinds of wall, whatever their values.
    pub(in crate::field) hash: u64,
    pub(in crate::field) time: f64,
    /// Each is made at its first use.
    values: Vec<[Mutex<Option<WallValues>>; 2]>,
}

impl Walls {
    pub(in crate::field) fn unset(layout: &WideLayout) -> Self {
        let unset = |_| Face { is_set: false, ..Face::without_data(Kind::Untouched) };
        Self::of(vec![Side::BOTH.map(unset); layout.dimensions()], 0.0)
    }

    fn of(faces: Vec<[Face; 2]>, time: f64) -> Self {
        let mut hasher = DefaultHasher::new();
        for (place, face) in faces.as_flattened().iter().enumerate().filter(|(_, f)| f.is_set) {
            (place, face.condition).hash(&mut hasher);
        }
        let values = faces.iter().map(|_| Default::default()).collect();
        Self { faces, hash: hasher.finish(), time, values }
    }

    /// These walls for a field on `layout`, with `changes` on real axes. Whether it fails does
    /// not depend on the rank.
    pub(super) fn changed<'a>(
        &self,
        layout: &WideLayout,
        changes: impl IntoIterator<Item = (usize, Side, &'a Face)>,
    ) -> Result<Self> {
        let mut faces = self.faces.clone();
        for (axis, side, face) in changes {
            faces[layout.shown_axis(axis)][side as usize] = face.clone();
        }
        for (axis, side) in faces_with_walls(layout) {
            let shown = layout.shown_axis(axis);
            let Face { condition, .. } = &faces[shown][side as usize];
            condition
                .check_on(normal(layout, axis), layout.ghost_width())
                .map_err(|error| error.context(format_args!("the {side} end of axis {shown}")))?;
        }
        Ok(Self::of(faces, self.time))
    }

    pub(crate) fn condition(&self, axis: usize, side: Side) -> Condition {
        self.face(axis, side).condition
    }

    pub(super) fn face(&self, axis: usize, side: Side) -> &Face {
        &self.faces[axis + self.faces.len() - AXES][side as usize]
    }

    pub(super) fn values(&self, axis: usize, side: Side) -> &Mutex<Option<WallValues>> {
        &self.values[axis + self.faces.len() - AXES][side as usize]
    }

    /// The first of the faces that `is_crossed` which has no wall.
    pub(in crate::field) fn missing(
        &self,
        layout: &WideLayout,
        is_crossed: impl Fn(usize, Side) -> bool,
    ) -> Option<(usize, Side)> {
        faces_with_walls(layout)
            .find(|&(axis, side)| !self.face(axis, side).is_set && is_crossed(axis, side))
    }

    /// A box that ends at the faces which have no wall.
    pub(in crate::field) fn defined(&self, layout: &WideLayout) -> Cells {
        let missing =
            faces_with_walls(layout).filter(|&(axis, side)| !self.face(axis, side).is_set);
        missing.fold(Cells::unbounded(), |cells, (axis, side)| {
            let domain = layout.domain();
            match side {
                Side::Lower => cells.split(axis, domain.begin()[axis]).1,
                Side::Upper => cells.split(axis, domain.end()[axis]).0,
            }
        })
    }

    /// Whether the wall gives the points that lie on it their values.
    pub(in crate::field) fn pins(&self, layout: &WideLayout, axis: usize, side: Side) -> bool {
        self.condition(axis, side).pinned_weight(normal(layout, axis)).is_some()
    }

    /// Whether the ghosts at both ends of `axis` are the cells before them in reverse.
    pub(in crate::field) fn are_mirrors(&self, layout: &WideLayout, axis: usize) -> bool {
        let is_mirror = |side| self.condition(axis, side).kind == Kind::Mirror;
        !layout.centring().nodal()[axis] && Side::BOTH.into_iter().all(is_mirror)
    }

    /// Whether a field of zeros has ghosts of zeros.
    pub(crate) fn are_homogeneous(&self) -> bool {
        self.faces.as_flattened().iter().flat_map(|face| &face.data).all(|data| data.is_zero())
    }

    /// Whether each ghost follows from the points between it and its mirror point, by a rule that
    /// is the same all along the wall and holds at any depth.
    pub(in crate::field) fn only_reflect(&self, layout: &WideLayout) -> bool {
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

    pub(in crate::field) fn support(&self, layout: &WideLayout) -> WallSupport {
        let mut support = WallSupport([[0; 2]; AXES]);
        for (axis, side) in faces_with_walls(layout) {
            support.0[axis][side as usize] =
                self.condition(axis, side).support(normal(layout, axis));
        }
        support
    }
}

/// The wide axis for one that a user has named, if that can have walls.
pub(super) fn axis_with_walls(layout: &WideLayout, axis: usize) -> Result<usize> {
    let dimensions = layout.dimensions();
    match layout.axes().nth(axis) {
        None => bail!(
            InvalidInput,
            "there is no axis {axis} in {dimensions} dimensions; give one below {dimensions}"
        ),
        Some(wide) if layout.partition().periodic()[wide] => bail!(
            InvalidInput,
            "axis {axis} is periodic, so it has no walls; change that with the layout's `periodic`"
        ),
        Some(wide) => Ok(wide),
    }
}

/// In the order in which they are applied.
pub(super) fn faces_with_walls(layout: &WideLayout) -> impl Iterator<Item = (usize, Side)> + use<> {
    let periodic = layout.partition().periodic();
    layout
        .axes()
        .filter(move |&axis| !periodic[axis])
        .flat_map(|axis| Side::BOTH.map(|side| (axis, side)))
}

pub(super) fn normal(layout: &WideLayout, axis: usize) -> Normal {
    Normal {
        is_nodal: layout.centring().nodal()[axis],
        spacing: layout.mesh().spacing[axis],
        points: layout.domain().shape()[axis],
    }
}
