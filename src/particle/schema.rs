//! What a type of particle consists of.

use crate::dispatch::capture::attribute::Attribute;
use crate::dispatch::plan::particles::MOST_AXES;
use crate::kernel::scalar::{Real, Scalar, ScalarType};
use crate::kernel::value::{Element, Type};
use crate::kernel::vector::Vector;

/// The attributes of one particle in `D` dimensions. Derive it; [the macro](macro@super::Particle)
/// has the rules. It cannot be implemented by hand, as its hidden methods change freely.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a particle in {D} dimensions",
    note = "it needs `#[derive(Particle)]` and a field `position: Vector<T, {D}>`"
)]
pub trait Particle<const D: usize>: Sized {
    /// The type of its coordinates.
    type Real: Real;

    /// What a kernel's or a selecting closure's `p` is: an [`Attribute`] for each field.
    type Attributes;

    #[doc(hidden)]
    const HAS_NO_VELOCITY: bool;

    #[doc(hidden)]
    fn describe() -> Vec<AttributeInfo>;

    #[doc(hidden)]
    fn attributes(columns: &mut Numbering) -> Self::Attributes;

    #[doc(hidden)]
    fn put_words(&self, put: &mut impl FnMut(u64));

    #[doc(hidden)]
    fn take_words(words: &mut impl Iterator<Item = u64>) -> Self;
}

/// The type of a position.
#[diagnostic::on_unimplemented(
    message = "a particle's position is a `Vector` of `f32` or `f64`, not `{Self}`"
)]
pub trait Coordinates<const D: usize> {
    /// That of one coordinate.
    type Real: Real;
}

impl<T: Real, const D: usize> Coordinates<D> for Vector<T, D> {
    type Real = T;
}

/// The type of what a reflection turns round.
#[diagnostic::on_unimplemented(
    message = "a particle's velocity is a float or a `Vector` of floats, not `{Self}`"
)]
pub trait Directed: Element {}

impl<T: Real> Directed for T {}
impl<T: Real, const N: usize> Directed for Vector<T, N> {}

#[derive(Clone, Copy, PartialEq)]
enum AttributeRole {
    Plain,
    Position,
    Velocity,
}

/// One field of a particle's struct.
pub struct AttributeInfo {
    name: &'static str,
    ty: Type,
    role: AttributeRole,
}

#[allow(missing_docs)]
impl AttributeInfo {
    pub fn plain<V: Element>(name: &'static str) -> Self {
        Self { name, ty: V::TYPE, role: AttributeRole::Plain }
    }

    pub fn position<V: Element>(name: &'static str) -> Self {
        Self { role: AttributeRole::Position, ..Self::plain::<V>(name) }
    }

    pub fn velocity<V: Directed>(name: &'static str) -> Self {
        Self { role: AttributeRole::Velocity, ..Self::plain::<V>(name) }
    }
}

/// Gives each attribute the next columns, after that of the ids.
pub struct Numbering(usize);

impl Numbering {
    /// The next attribute.
    pub fn attribute<V: Element>(&mut self) -> Attribute<V> {
        let first = self.0;
        self.0 += V::TYPE.scalar_count();
        Attribute::new(first)
    }
}

pub(super) fn attributes_of<P: Particle<D>, const D: usize>() -> P::Attributes {
    P::attributes(&mut Numbering(1))
}

/// The columns of a species: the ids, and then one for each scalar of each attribute.
pub(super) struct Schema {
    pub(super) dimensions: usize,
    /// The attribute's name and the scalar's type.
    pub(super) columns: Vec<(&'static str, ScalarType)>,
    /// The first of the position's columns.
    pub(super) position: usize,
    /// The columns of velocities, each after the axis along which it points.
    pub(super) velocities: Vec<(usize, usize)>,
    /// It is known what a reflection turns round, if anything.
    pub(super) can_reflect: bool,
}

impl Schema {
    pub(super) fn of<P: Particle<D>, const D: usize>() -> Self {
        const { assert!(1 <= D && D <= MOST_AXES, "particles have 1 to 3 dimensions") };
        Self::new(D, <P::Real as Scalar>::SCALAR_TYPE, P::describe(), P::HAS_NO_VELOCITY)
    }

    fn new(
        dimensions: usize,
        real: ScalarType,
        attributes: Vec<AttributeInfo>,
        has_no_velocity: bool,
    ) -> Self {
        let mut schema = Self {
            dimensions,
            columns: vec![("id", ScalarType::U64)],
            position: 0,
            velocities: Vec::new(),
            can_reflect: has_no_velocity,
        };
        for AttributeInfo { name, ty, role } in attributes {
            let first = schema.columns.len();
            schema.columns.extend(ty.scalars().into_iter().map(|scalar| (name, scalar)));
            match role {
                AttributeRole::Position => schema.position = first,
                AttributeRole::Velocity => {
                    schema.velocities.extend((0..dimensions).zip(first..schema.columns.len()))
                }
                AttributeRole::Plain => {}
            }
        }
        schema.can_reflect |= !schema.velocities.is_empty();
        // The trait can be implemented by hand, and the loops rely on this.
        let position =
            schema.columns.get(schema.position..schema.position + dimensions).unwrap_or_default();

        assert!(
            position.len() == dimensions && position.iter().all(|(_, ty)| *ty == real),
            "a particle has a position"
        );
        schema
    }

    /// The type of the coordinates.
    pub(super) fn real(&self) -> ScalarType {
        self.columns[self.position].1
    }

    /// A coordinate of the particle whose columns hold the words `row`.
    pub(super) fn coordinate(&self, row: &[u64], axis: usize) -> f64 {
        match (self.real(), row[self.position + axis]) {
            (ScalarType::F32, word) => f32::from_bits(word as u32).into(),
            (_, word) => f64::from_bits(word),
        }
    }
}
