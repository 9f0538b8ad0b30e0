//! Between particles and fields.

use halofield_macros::particle_kernel;

use super::container::Particles;
use super::schema::Particle;
use crate::dispatch::capture::arguments::{Arguments, ArrayArgument};
use crate::dispatch::capture::attribute::Attribute;
use crate::dispatch::capture::port::{Depositing, Gathering, OpenPort, PortHandle, PortKind};
use crate::dispatch::capture::reduce::combiner::{Max, Min, components};
use crate::error::{Result, debug_by_name};
use crate::field::Field;
use crate::field::algebra::{Linear, Staggered};
use crate::kernel::program::Access;
use crate::kernel::scalar::{Real, Scalar};
use crate::kernel::value::Element;
use crate::kernel::vector::Vector;

/// The shape of a particle: a B-spline, which covers one point more than its degree on each axis.
///
/// A gather needs `(degree + 1) / 2` layers of ghosts at cell centres, and `degree / 2 + 1` at any
/// other centring. A deposit needs none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Spline {
    /// Degree 0: the nearest point.
    Nearest,
    /// Degree 1: cloud in cell.
    #[default]
    Linear,
    /// Degree 2: the triangular cloud.
    Quadratic,
    /// Degree 3.
    Cubic,
    /// Degree 4.
    Quartic,
}

impl Spline {
    /// All of them, each at the position of its degree.
    pub const ALL: &[Self] =
        &[Self::Nearest, Self::Linear, Self::Quadratic, Self::Cubic, Self::Quartic];

    /// The degree of its polynomials.
    pub fn degree(self) -> usize {
        self as usize
    }
}

/// What particles gather from and deposit to: a [`Field`] of floats, or of vectors or complex
/// numbers of them, at any centring; or a [`Staggered`] field. Its `Value` is that at a point.
pub trait Interpolated<const D: usize>: Fields<D> {}

impl<F: Fields<D>, const D: usize> Interpolated<D> for F {}

/// The workings of [`Interpolated`], which users cannot name.
#[diagnostic::on_unimplemented(
    message = "particles in {D} dimensions cannot gather from or deposit to `{Self}`"
)]
pub trait Fields<const D: usize> {
    /// What it has at a point.
    type Value: Linear;

    /// What each of its fields holds.
    type Element: Linear;

    /// The fields whose components, in turn, are those of the value.
    fn fields(&self) -> &[Field<Self::Element, D>];
}

impl<V: Linear, const D: usize> Fields<D> for Field<V, D> {
    type Element = V;
    type Value = V;

    fn fields(&self) -> &[Self] {
        std::slice::from_ref(self)
    }
}

impl<T: Real, const D: usize, const C: usize> Fields<D> for Staggered<T, D, C> {
    type Element = T;
    type Value = Vector<T, C>;

    fn fields(&self) -> &[Field<T, D>] {
        self.components()
    }
}

pub(super) fn arrays<'a, F: Fields<D>, const D: usize>(
    field: &'a F,
    name: &'static str,
    access: Access,
) -> impl Iterator<Item = ArrayArgument<'a>> {
    field.fields().iter().map(move |field| field.argument(name, access))
}

/// A field that a particle kernel reads as `e.at(position)`.
///
/// The position must be within the ghosts of the particle's rank, as the particle's own is until
/// the kernel moves it. Where the spline can reach beyond the domain, the field needs a
/// [`Wall`](crate::Wall), which fills those ghosts.
pub struct Gather<'a, F, const D: usize> {
    field: &'a F,
    spline: Spline,
    conserves_energy: bool,
}

/// A [`Gather`] of values `V` as a `#[kernel_fn]` takes it: pass `&e` for `e: &GatherPort<V, D>`.
pub type GatherPort<'a, V, const D: usize> = OpenPort<'a, V, Gathering, D>;

/// A [`Deposit`] of values `V` as a `#[kernel_fn]` takes it: pass `&mut rho` for `rho: &mut DepositPort<V, D>`.
pub type DepositPort<'a, V, const D: usize> = OpenPort<'a, V, Depositing, D>;

impl<T: Real, const D: usize, const C: usize> Gather<'_, Staggered<T, D, C>, D> {
    /// Lowers the degree by one along the axes on which a component sits between the nodes, as a
    /// [`Current`](super::Current) has it. The field's work on the particles then matches the energy that their current takes from it.
    pub fn conserving_energy(self) -> Self {
        Self { conserves_energy: true, ..self }
    }
}

debug_by_name!([F, const D: usize] Gather<'_, F, D>);

impl<F, const D: usize> Clone for Gather<'_, F, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F, const D: usize> Copy for Gather<'_, F, D> {}

impl<'a, F: Interpolated<D>, const D: usize> Gather<'a, F, D> {
    /// Interpolates `field` by `spline`.
    pub fn new(field: &'a F, spline: Spline) -> Self {
        Self { field, spline, conserves_energy: false }
    }

    #[doc(hidden)]
    pub fn __indexed_in_kernel(
        &self,
        name: &'static str,
        _: bool,
        arguments: &mut Arguments<'a>,
    ) -> PortHandle<F::Value, Gathering, D> {
        let kind = PortKind::Gather { conserves_energy: self.conserves_energy };
        arguments.port(arrays(self.field, name, Access::Read), self.spline.degree(), kind)
    }
}

/// A field to which a particle kernel adds by `rho.deposit(position, amount)`.
///
/// The amounts are summed as integers, so the result has the same bits for any order of the
/// particles and any number of threads and ranks. It is added to what the field holds, and is not
/// divided by the cell's volume.
///
/// The position may be anywhere: it meets the faces' conditions as a particle would, though the
/// amount is never turned round. What a spline spills over a wall is mirrored back in.
pub struct Deposit<'a, F, const D: usize> {
    field: &'a mut F,
    spline: Spline,
    bound: f64,
    has_images: bool,
}

debug_by_name!([F, const D: usize] Deposit<'_, F, D>);

impl<'a, F: Interpolated<D>, const D: usize> Deposit<'a, F, D> {
    /// Shares amounts among the points of `field` by `spline`. No amount's component may be above
    /// `bound` in size, which all ranks give alike. They are rounded to about `bound` over 2^48.
    pub fn new(field: &'a mut F, spline: Spline, bound: <F::Value as Element>::Component) -> Self {
        Self { field, spline, bound: f64::of(bound), has_images: false }
    }

    /// Brings what spills over a wall back with the opposite sign, as the image in a conductor. This is the
    /// charge that a [`Current`](super::Current) conserves.
    pub fn with_images(self) -> Self {
        Self { has_images: true, ..self }
    }

    #[doc(hidden)]
    pub fn __updated_in_kernel<'k>(
        &'k mut self,
        name: &'static str,
        arguments: &mut Arguments<'k>,
    ) -> PortHandle<F::Value, Depositing, D> {
        arguments.port(
            arrays(self.field, name, Access::Atomic),
            self.spline.degree(),
            PortKind::Deposit { bound: self.bound, has_images: self.has_images },
        )
    }
}

/// An attribute beside the position, so that the library's own kernels need not know the struct.
struct Pair<T, V, const D: usize> {
    position: Attribute<Vector<T, D>>,
    value: Attribute<V>,
}

impl<P: Particle<D>, const D: usize> Particles<P, D> {
    pub(super) fn position(&self) -> Attribute<Vector<P::Real, D>> {
        Attribute::new(self.species.schema.position)
    }

    fn pair<V>(&self, value: Attribute<V>) -> Pair<P::Real, V, D> {
        Pair { position: self.position(), value }
    }

    /// Sets an attribute to the field's value at each particle, as in
    /// `gather(&e, Spline::Linear, |p| p.field)`. Collective.
    ///
    /// # Errors
    /// If the attribute is the position, or as for [`for_each`](Self::for_each).
    pub fn gather<V: Linear<Component = P::Real>>(
        &mut self,
        field: &impl Interpolated<D, Value = V>,
        spline: Spline,
        attribute: impl FnOnce(P::Attributes) -> Attribute<V>,
    ) -> Result<()> {
        let field = Gather::new(field, spline);
        let pair = self.pair(attribute(super::schema::attributes_of::<P, D>()));
        self.for_each("gather", |_| {
            with(pair, particle_kernel!(|p| p.value = field.at(p.position)))
        })
    }

    /// Adds an attribute of each particle to the field, as in
    /// `deposit(|p| p.charge, Spline::Linear, &mut rho)`. Collective. It is a [`Deposit`] whose
    /// bound is found in a pass before.
    ///
    /// # Errors
    /// If the attribute is the position or is not finite, or as for [`for_each`](Self::for_each).
    #[doc(alias = "scatter")]
    pub fn deposit<V: Linear<Component = P::Real>>(
        &mut self,
        attribute: impl FnOnce(P::Attributes) -> Attribute<V>,
        spline: Spline,
        field: &mut impl Interpolated<D, Value = V>,
    ) -> Result<()> {
        let value = attribute(super::schema::attributes_of::<P, D>());
        let pair = self.pair(value);
        let again = self.pair(value);
        let (least, greatest) = self.reduce("scatter", (Min, Max), |_| {
            with(pair, particle_kernel!(|p| (p.value, p.value)))
        })?;
        // One that is not finite then exceeds the bound, which names its particle.
        let sizes = [least, greatest]
            .into_iter()
            .flat_map(|ends| components(&ends).to_vec())
            .map(num_traits::Float::abs);
        let is_finite = sizes.clone().all(num_traits::Float::is_finite);
        let bound = if is_finite {
            sizes.fold(Scalar::of(0), num_traits::Float::max)
        } else {
            num_traits::Float::max_value()
        };
        let mut field = Deposit::new(field, spline, bound);
        self.for_each("scatter", |_| {
            with(again, particle_kernel!(|p| field.deposit(p.position, p.value)))
        })
    }
}

/// Gives a particle kernel other attributes than those of the struct.
pub(super) fn with<A, K>(attributes: A, kernel: impl FnOnce(A) -> K) -> K {
    kernel(attributes)
}
