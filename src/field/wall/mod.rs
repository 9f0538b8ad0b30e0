//! What lies beyond the end of an axis that is not periodic.

mod arithmetic;
mod condition;
mod data;
mod faces;
mod fill;
mod layers;
mod row_ends;
mod setting;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

pub(super) use self::condition::MOST_POINTS;
pub(crate) use self::condition::{Condition, Kind};
use self::data::{GivenData, WallData};
pub(crate) use self::faces::Face;
pub(crate) use self::faces::Walls;
pub(super) use self::fill::WallFill;
pub(super) use self::row_ends::RowEnds;
use crate::kernel::scalar::Real;
use crate::kernel::value::{CellValue, Element};
use crate::kernel::vector::Vector;

/// The boundary condition on one face of the domain: what a halo fill puts in the ghosts there.
///
/// Give it to [`Field::set_wall`](crate::Field::set_wall), which also reports bad arguments. A new
/// field has no walls, and to read beyond a face that has none is an error.
///
/// Derivatives are along the outward normal, in the units of the mesh. Vectors and complex numbers
/// meet a condition component by component. `docs/boundaries.md` has the formulas.
///
/// Walls are applied axis by axis in ascending order, each over the ghosts that the exchange and the
/// earlier axes have filled. So an edge or a corner follows the wall of its highest axis, whose
/// function is then called beyond the walls of the lower ones.
///
/// ```
/// use halofield::prelude::*;
///
/// halofield::run(|context| {
///     let layout = Layout::builder([4]).build(context)?;
///     let mut u = Field::from_position(&layout, |x| 3.0 * x[0])?;
///     u.set_wall(0, Side::Lower, Wall::dirichlet(0.0))?;
///     u.set_wall(0, Side::Upper, Wall::neumann_with(|_, t| 1.5 * t))?;
///     u.set_time(2.0)?;
///     let slope = kernel!(|i| (u[i + 1] - u[i - 1]) / 2.0);
///     assert_eq!(stencil_reduce("slope", Sum, slope)?, 4.0 * 3.0);
///     Ok(())
/// });
/// ```
#[derive(Clone)]
pub struct Wall<T, const D: usize> {
    face: Face,
    element: PhantomData<T>,
}

impl<T: CellValue, const D: usize> Wall<T, D> {
    /// No condition: the ghosts keep what was written to them, at first zero.
    pub fn untouched() -> Self {
        Self { face: Face::without_data(Kind::Untouched), element: PhantomData }
    }

    /// Each ghost is an exact copy of the point as far inside the wall as it is outside. This is
    /// `neumann(0)` for any element type.
    pub fn mirror() -> Self {
        Self { face: Face::without_data(Kind::Mirror), element: PhantomData }
    }

    pub(crate) fn condition(&self) -> Condition {
        self.face.condition
    }

    /// Whether it has no data, or only zeros.
    pub(crate) fn is_homogeneous(&self) -> bool {
        self.face.data.as_ref().is_none_or(|data| data.is_zero())
    }
}

/// The conditions for floats, and for vectors and complex numbers of them.
impl<T: Element<Component: Real>, const D: usize> Wall<T, D> {
    /// `u = g` on the wall. On a nodal axis the points on the wall are set to `g`; see
    /// [`Field::apply_walls`](crate::Field::apply_walls).
    pub fn dirichlet(g: T) -> Self {
        Self::robin(1.0, 0.0, g)
    }

    /// [`dirichlet`](Self::dirichlet) with a function of the position on the wall and the time.
    pub fn dirichlet_with(g: impl Fn(Vector<f64, D>, f64) -> T + Send + Sync + 'static) -> Self {
        Self::robin_with(1.0, 0.0, g)
    }

    /// `du/dn = g` on the wall.
    pub fn neumann(g: T) -> Self {
        Self::robin(0.0, 1.0, g)
    }

    /// [`neumann`](Self::neumann) with a function of the position on the wall and the time.
    pub fn neumann_with(g: impl Fn(Vector<f64, D>, f64) -> T + Send + Sync + 'static) -> Self {
        Self::robin_with(0.0, 1.0, g)
    }

    /// `a u + b du/dn = g` on the wall. With `b` = 0 it is a Dirichlet wall.
    pub fn robin(a: f64, b: f64, g: T) -> Self {
        Self::computed(Kind::Robin { a, b }, GivenData::Constant(g))
    }

    /// [`robin`](Self::robin) with a function of the position on the wall and the time.
    pub fn robin_with(
        a: f64,
        b: f64,
        g: impl Fn(Vector<f64, D>, f64) -> T + Send + Sync + 'static,
    ) -> Self {
        Self::computed(Kind::Robin { a, b }, GivenData::Function(Box::new(g)))
    }

    /// The ghosts continue the polynomial of this `degree`, 0 to 5, through the nearest points.
    pub fn extrapolation(degree: usize) -> Self {
        Self::computed(Kind::Extrapolation { degree }, GivenData::Constant(T::zeroed()))
    }

    /// Each ghost gets `value` at its own position and the field's time.
    pub fn prescribed(value: impl Fn(Vector<f64, D>, f64) -> T + Send + Sync + 'static) -> Self {
        Self::computed(Kind::Prescribed, GivenData::Function(Box::new(value)))
    }

    /// Makes a Dirichlet, Neumann or Robin wall take its ghosts from the polynomial of this
    /// `degree`, at most 5, that meets the condition and passes through the `degree` nearest points.
    ///
    /// Without it a wall reflects, which keeps the Laplacian symmetric and solutions second order.
    /// A `d`-th derivative of order `p` needs the degree `p + d - 1` to keep its order at the wall.
    #[must_use]
    pub fn exact_to_degree(mut self, degree: usize) -> Self {
        self.face.condition.exact_degree = Some(degree);
        self
    }

    fn computed(kind: Kind, given: GivenData<T, D>) -> Self {
        let data: Arc<dyn WallData> = Arc::new(given);
        Self { face: Face { data: Some(data), ..Face::without_data(kind) }, element: PhantomData }
    }
}

impl<T, const D: usize> fmt::Debug for Wall<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wall({})", self.face.condition)
    }
}
