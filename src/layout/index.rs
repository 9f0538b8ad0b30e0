//! The vector index that every kernel receives.

use std::fmt;
use std::ops::{self, Add, AddAssign, Mul, Neg, Sub, SubAssign};

/// A signed, global position in a `D`-dimensional grid.
///
/// ```
/// use halofield::Index;
///
/// let i = Index([4, 0, -2]);
/// assert_eq!(i[2], -2);
/// assert_eq!(i.up(0).down(1), i + [1, -1, 0]);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Index<const D: usize>(pub [i64; D]);

impl<const D: usize> Index<D> {
    /// The index with the same value on every axis.
    #[inline(always)]
    pub const fn splat(value: i64) -> Self {
        Self([value; D])
    }

    /// The next cell along `axis`.
    #[inline(always)]
    #[must_use]
    pub const fn up(self, axis: usize) -> Self {
        self.shifted(axis, 1)
    }

    /// The previous cell along `axis`.
    #[inline(always)]
    #[must_use]
    pub const fn down(self, axis: usize) -> Self {
        self.shifted(axis, -1)
    }

    /// The cell `distance` further along `axis`.
    #[inline(always)]
    #[must_use]
    pub const fn shifted(mut self, axis: usize, distance: i64) -> Self {
        self.0[axis] += distance;
        self
    }

    #[inline(always)]
    pub(crate) fn from_fn(mut component: impl FnMut(usize) -> i64) -> Self {
        // A plain loop, which always inlines and unrolls inside a kernel's row.
        let mut index = Self::splat(0);
        for axis in 0..D {
            index.0[axis] = component(axis);
        }
        index
    }
}

impl<const D: usize> From<[i64; D]> for Index<D> {
    #[inline(always)]
    fn from(components: [i64; D]) -> Self {
        Self(components)
    }
}

impl From<i64> for Index<1> {
    #[inline(always)]
    fn from(position: i64) -> Self {
        Self([position])
    }
}

impl<const D: usize> ops::Index<usize> for Index<D> {
    type Output = i64;

    #[inline(always)]
    fn index(&self, axis: usize) -> &i64 {
        &self.0[axis]
    }
}

impl<const D: usize> ops::IndexMut<usize> for Index<D> {
    #[inline(always)]
    fn index_mut(&mut self, axis: usize) -> &mut i64 {
        &mut self.0[axis]
    }
}

macro_rules! offset_operator {
    ($Operator:ident $method:ident $Assign:ident $assign:ident) => {
        impl<const D: usize, Offset: Into<Self>> $Operator<Offset> for Index<D> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, offset: Offset) -> Self {
                let offset = offset.into();
                Self::from_fn(|axis| self[axis].$method(offset[axis]))
            }
        }

        impl<const D: usize, Offset: Into<Self>> $Assign<Offset> for Index<D> {
            #[inline(always)]
            fn $assign(&mut self, offset: Offset) {
                *self = self.$method(offset);
            }
        }
    };
}

offset_operator!(Add add AddAssign add_assign);
offset_operator!(Sub sub SubAssign sub_assign);

impl<const D: usize> Mul<i64> for Index<D> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: i64) -> Self {
        Self::from_fn(|axis| self[axis] * factor)
    }
}

impl<const D: usize> Neg for Index<D> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::from_fn(|axis| -self[axis])
    }
}

impl<const D: usize> fmt::Debug for Index<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<const D: usize> fmt::Display for Index<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}
