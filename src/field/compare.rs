//! Equality of fields, exact and approximate.

use approx::{AbsDiffEq, RelativeEq};

use super::Field;
use crate::dispatch::capture::reduce::combiner::components;
use crate::dispatch::shape::parts::slabs;
use crate::error::Result;
use crate::kernel::value::{CellValue, Element};
use crate::layout::IndexBox;

impl<T: CellValue, const D: usize> Field<T, D> {
    /// The owned cells in row-major order, brought to the host a box of bounded size at a time.
    fn owned_slabs(&self) -> impl Iterator<Item = Result<(IndexBox<D>, Vec<T>)>> {
        slabs(self.owned().widen(), size_of::<T>()).map(|slab| {
            let cells = slab.narrow();
            let mut values = vec![T::zeroed(); cells.len()];
            self.copy_to_slice(cells, &mut values).map(|()| (cells, values))
        })
    }

    /// Whether both have the same points, and all their values are `alike`.
    fn is_alike(&self, other: &Self, alike: impl Fn(&T, &T) -> bool) -> bool {
        self.try_compare(other, alike)
            .unwrap_or_else(|error| panic!("comparing two fields failed: {error}"))
    }

    fn try_compare(&self, other: &Self, alike: impl Fn(&T, &T) -> bool) -> Result<bool> {
        let own = self.layout();
        let theirs = other.layout();
        own.0.agree_on(
            format_args!(
                "compares {} with {}",
                self.storage.description(),
                other.storage.description()
            ),
            own.0.check_same_ranks(&theirs.0),
        )?;
        let _call = own.0.begin(&|call| {
            self.storage.sign(" of a field", call.say("a comparison"));
            other.storage.sign(" with a field", call);
        });
        if (own.domain(), own.centring()) != (theirs.domain(), theirs.centring()) {
            return Ok(false);
        }
        let ranks = own.context().communicator();
        let mut recut = None;
        if own.partition() != theirs.partition() {
            let zeros = ranks.agree(Self::zeros(&own.with_ghost_width(0)?))?;
            recut.insert(zeros).storage.copy_agreed(
                own.0.domain(),
                &other.storage,
                own.0.domain(),
            )?;
        }
        let mut pairs = self.owned_slabs().zip(recut.as_ref().unwrap_or(other).owned_slabs());
        let here = pairs.try_fold(true, |so_far, (left, right)| {
            let (_, left) = left?;
            let (_, right) = right?;
            Ok(so_far && left.iter().zip(&right).all(|(left, right)| alike(left, right)))
        });
        Ok(ranks.all_reduce(u8::from(ranks.agree(here)?), u8::min)? == 1)
    }
}

/// Compares two cells by their components.
fn each<T: Element>(
    alike: impl Fn(&T::Component, &T::Component) -> bool,
) -> impl Fn(&T, &T) -> bool {
    move |left, right| components(left).iter().zip(components(right)).all(|(a, b)| alike(a, b))
}

/// Fields are equal if they have the same shape, centring and values. Their cuts, ghosts, positions
/// and devices may differ. Collective; every rank gets the same answer.
///
/// # Panics
/// If the fields have different communicators, the ranks gave different arguments, a copy to equal
/// cuts does not fit in memory, or a rank or a device has failed.
impl<T: CellValue, const D: usize> PartialEq for Field<T, D> {
    fn eq(&self, other: &Self) -> bool {
        self.is_alike(other, PartialEq::eq)
    }
}

/// Like `==`, with a tolerance for each component. Collective.
impl<T: Element, const D: usize> AbsDiffEq for Field<T, D>
where
    T::Component: AbsDiffEq<Epsilon = T::Component>,
{
    type Epsilon = T::Component;

    fn default_epsilon() -> T::Component {
        T::Component::default_epsilon()
    }

    fn abs_diff_eq(&self, other: &Self, epsilon: T::Component) -> bool {
        self.is_alike(other, each::<T>(|left, right| left.abs_diff_eq(right, epsilon)))
    }
}

/// Like `==`, with a tolerance for each component. Collective.
///
/// ```
/// use halofield::approx::assert_relative_eq;
/// use halofield::prelude::*;
///
/// halofield::run(|context| {
///     let layout = Layout::builder([8, 6]).build(context)?;
///     let u = Field::from_position(&layout, |x| (x[0] + x[1]).exp())?;
///     let v = Field::from_position(&layout, |x| x[0].exp() * x[1].exp())?;
///     assert_relative_eq!(u, v, max_relative = 1e-12);
///     Ok(())
/// });
/// ```
impl<T: Element, const D: usize> RelativeEq for Field<T, D>
where
    T::Component: RelativeEq<Epsilon = T::Component>,
{
    fn default_max_relative() -> T::Component {
        T::Component::default_max_relative()
    }

    fn relative_eq(&self, other: &Self, epsilon: T::Component, max_relative: T::Component) -> bool {
        self.is_alike(
            other,
            each::<T>(|left, right| left.relative_eq(right, epsilon, max_relative)),
        )
    }
}
