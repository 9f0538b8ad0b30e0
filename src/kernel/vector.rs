//! Small vectors with arithmetic.

use std::ops::{
    Add, AddAssign, Div, DivAssign, Index, IndexMut, Mul, MulAssign, Neg, Sub, SubAssign,
};

use approx::{AbsDiffEq, RelativeEq};
use bytemuck::{Pod, Zeroable};

use super::builtin;
use super::scalar::{Real, Scalar, ScalarType};

/// `N` numbers that add, subtract, multiply and divide component by component, and scale by a
/// number.
///
/// ```
/// use halofield::Vector;
///
/// let (x, y) = (Vector([1.0, 0.0, 0.0]), Vector([0.0, 2.0, 0.0]));
/// assert_eq!(x.cross(y) * 0.5, Vector([0.0, 0.0, 1.0]));
/// assert_eq!((x + y).dot(y), 4.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Vector<T, const N: usize>(pub [T; N]);

// SAFETY: a transparent wrapper of an array of zeroable parts.
unsafe impl<T: Zeroable, const N: usize> Zeroable for Vector<T, N> {}
// SAFETY: a transparent wrapper of an array of plain data, which has no padding.
unsafe impl<T: Pod, const N: usize> Pod for Vector<T, N> {}

impl<T: Scalar, const N: usize> Vector<T, N> {
    /// The vector with `value` in every component.
    #[inline(always)]
    pub fn splat(value: T) -> Self {
        Self([value; N])
    }

    /// The sum of the components, from first to last.
    #[inline(always)]
    pub fn sum(self) -> T {
        let mut total = if N == 0 { T::zero() } else { self[0] };
        for component in 1..N {
            total += self[component];
        }
        total
    }

    /// The scalar product.
    #[inline(always)]
    pub fn dot(self, other: Self) -> T {
        (self * other).sum()
    }

    /// The square of the length.
    #[inline(always)]
    pub fn norm_sqr(self) -> T {
        self.dot(self)
    }

    /// The size of each component.
    #[inline(always)]
    #[must_use]
    pub fn abs(self) -> Self {
        builtin::abs(self)
    }

    /// The smaller of each pair of components. A NaN loses against a number.
    #[inline(always)]
    #[must_use]
    pub fn min(self, other: Self) -> Self {
        builtin::min(self, other)
    }

    /// The greater of each pair of components. A NaN loses against a number.
    #[inline(always)]
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        builtin::max(self, other)
    }

    #[inline(always)]
    fn zip(mut self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
        for component in 0..N {
            self[component] = combine(self[component], other[component]);
        }
        self
    }
}

impl<T: Real, const N: usize> Vector<T, N> {
    /// The length, also where its square is beyond the type's range.
    #[inline(always)]
    pub fn norm(self) -> T {
        let [small, large, factor] = norm_scaling(T::SCALAR_TYPE).map(T::of);
        let size = Self(self.0.map(T::abs)).sum();
        let choose = |if_small, if_large| match size {
            _ if size < small => if_small,
            _ if size > large => if_large,
            _ => T::one(),
        };
        (self * choose(factor, factor.recip())).norm_sqr().sqrt() * choose(factor.recip(), factor)
    }
}

/// The sizes between which a vector's squares keep their digits, and a power of two that brings
/// any other size between them.
#[inline(always)]
pub(crate) fn norm_scaling(ty: ScalarType) -> [f64; 3] {
    let exponents = if ty == ScalarType::F32 { [-48, 60, 100] } else { [-480, 500, 600] };
    exponents.map(|exponent: i64| f64::from_bits(((1023 + exponent) as u64) << 52))
}

impl<T: Scalar> Vector<T, 3> {
    /// The vector product.
    #[inline(always)]
    #[must_use]
    pub fn cross(self, other: Self) -> Self {
        let minor = |j: usize, k: usize| self[j] * other[k] - self[k] * other[j];
        Self([minor(1, 2), minor(2, 0), minor(0, 1)])
    }
}

impl<T: Scalar, const N: usize> Default for Vector<T, N> {
    fn default() -> Self {
        Self::splat(T::zero())
    }
}

impl<T, const N: usize> From<[T; N]> for Vector<T, N> {
    fn from(components: [T; N]) -> Self {
        Self(components)
    }
}

impl<T, const N: usize> Index<usize> for Vector<T, N> {
    type Output = T;

    #[inline(always)]
    fn index(&self, component: usize) -> &T {
        &self.0[component]
    }
}

impl<T, const N: usize> IndexMut<usize> for Vector<T, N> {
    #[inline(always)]
    fn index_mut(&mut self, component: usize) -> &mut T {
        &mut self.0[component]
    }
}

impl<T: Scalar + Neg<Output = T>, const N: usize> Neg for Vector<T, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.zip(self, |component, _| -component)
    }
}

macro_rules! operator {
    ($Operator:ident $method:ident $Assign:ident $assign:ident, $Other:ty, $widen:path) => {
        impl<T: Scalar, const N: usize> $Operator<$Other> for Vector<T, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: $Other) -> Self {
                self.zip($widen(other), T::$method)
            }
        }

        impl<T: Scalar, const N: usize> $Assign<$Other> for Vector<T, N> {
            #[inline(always)]
            fn $assign(&mut self, other: $Other) {
                *self = self.$method(other);
            }
        }
    };
}

operator!(Add add AddAssign add_assign, Self, Self::from);
operator!(Sub sub SubAssign sub_assign, Self, Self::from);
operator!(Mul mul MulAssign mul_assign, Self, Self::from);
operator!(Div div DivAssign div_assign, Self, Self::from);
operator!(Mul mul MulAssign mul_assign, T, Self::splat);
operator!(Div div DivAssign div_assign, T, Self::splat);

macro_rules! scale_from_the_left {
    ($($T:ty),*) => {$(
        impl<const N: usize> Mul<Vector<$T, N>> for $T {
            type Output = Vector<$T, N>;

            #[inline(always)]
            fn mul(self, vector: Self::Output) -> Self::Output {
                vector * self
            }
        }
    )*};
}

scale_from_the_left!(f32, f64, i32, u32, i64, u64, isize, usize);

impl<T: AbsDiffEq<Epsilon: Clone>, const N: usize> AbsDiffEq for Vector<T, N> {
    type Epsilon = T::Epsilon;

    fn default_epsilon() -> T::Epsilon {
        T::default_epsilon()
    }

    fn abs_diff_eq(&self, other: &Self, epsilon: T::Epsilon) -> bool {
        self.0[..].abs_diff_eq(&other.0[..], epsilon)
    }
}

impl<T: RelativeEq<Epsilon: Clone>, const N: usize> RelativeEq for Vector<T, N> {
    fn default_max_relative() -> T::Epsilon {
        T::default_max_relative()
    }

    fn relative_eq(&self, other: &Self, epsilon: T::Epsilon, max_relative: T::Epsilon) -> bool {
        self.0[..].relative_eq(&other.0[..], epsilon, max_relative)
    }
}
