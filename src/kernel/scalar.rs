//! The numbers that kernels compute with.

use std::fmt::{Debug, Display};

use num_traits::{AsPrimitive, Float, FloatConst, NumAssign};

use super::value::{CellValue, Element, Type, Value, sealed::Sealed};

/// The scalar types of the kernel language. `usize` is `U64` and `isize` is `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ScalarType {
    Bool,
    U8,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

const _: () = assert!(size_of::<usize>() == 8, "halofield needs a 64-bit target");

impl ScalarType {
    pub(crate) const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub(crate) fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    pub(crate) fn is_signed_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::I64 | Self::U64 | Self::F64 => 64,
            Self::U16 => 16,
            Self::U8 => 8,
            _ => 32,
        }
    }

    /// Its size in an array or a file.
    pub(crate) fn bytes(self) -> usize {
        if self == Self::Bool { 1 } else { self.bits() as usize / 8 }
    }

    /// The unsigned integer of the same width.
    pub(crate) fn unsigned(self) -> Self {
        match self.bits() {
            64 => Self::U64,
            32 => Self::U32,
            _ => self,
        }
    }

    /// The least and the greatest value of an integer or a bool.
    pub(crate) fn limits(self) -> (i128, i128) {
        let half = 1 << (self.bits() - 1);
        match self {
            Self::Bool => (0, 1),
            Self::I32 | Self::I64 => (-half, half - 1),
            _ => (0, 2 * half - 1),
        }
    }

    /// The integer that a word of this type stands for.
    pub(crate) fn integer(self, word: u64) -> i128 {
        match self {
            Self::I32 => (word as i32).into(),
            Self::I64 => (word as i64).into(),
            _ => word.into(),
        }
    }

    /// The word for `integer`, wrapped into this type.
    pub(crate) fn wrap(self, integer: i128) -> u64 {
        integer as u64 & (u64::MAX >> (64 - self.bits()))
    }

    /// The word for `number` in a float type.
    pub(crate) fn float(self, number: f64) -> u64 {
        if self == Self::F32 { (number as f32).to_bits().into() } else { number.to_bits() }
    }
}

/// A number in a kernel: `f32`, `f64`, `i32`, `u32`, `i64`, `u64`, `isize` or `usize`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a plain number of the kernel language")]
pub trait Scalar: Element<Component = Self> + NumAssign + PartialOrd + Display + Debug {
    #[doc(hidden)]
    const SCALAR_TYPE: ScalarType;

    /// Converts any number as `as` does. Generic kernels write their constants with it.
    ///
    /// ```
    /// use halofield::{Real, Scalar};
    ///
    /// fn mean<T: Real>(total: T, count: usize) -> T {
    ///     total / T::of(count)
    /// }
    /// assert_eq!(mean(3.0f32, 2), 1.5);
    /// assert_eq!(i64::of(-2.7), -2);
    /// ```
    fn of<Source: Scalar>(number: Source) -> Self;

    #[doc(hidden)]
    fn widest(self) -> Widest;
}

/// A number in the widest type of its family, from which `as` gives the same as from its own.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Widest {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

/// `f32` or `f64`, for kernels that are written once for both.
pub trait Real: Scalar + Float + FloatConst {
    /// The error function.
    #[must_use]
    fn erf(self) -> Self;
}

impl Real for f32 {
    #[inline]
    fn erf(self) -> Self {
        libm::erff(self)
    }
}

impl Real for f64 {
    #[inline]
    fn erf(self) -> Self {
        libm::erf(self)
    }
}

macro_rules! number_values {
    ($($T:ty: $scalar_type:ident, $Bits:ty;)*) => {$(
        // SAFETY: it is one scalar.
        unsafe impl Sealed for $T {}

        impl Value for $T {
            const TYPE: Type = Type::Scalar(ScalarType::$scalar_type);

            fn put_words(&self, put: &mut impl FnMut(u64)) {
                put(bytemuck::cast::<$T, $Bits>(*self).as_());
            }

            fn take_words(words: &mut impl Iterator<Item = u64>) -> Self {
                bytemuck::cast::<$Bits, $T>(words.next().unwrap_or_default().as_())
            }
        }

        impl CellValue for $T {
            type Bits = $Bits;
        }
    )*};
}

number_values! {
    u8: U8, u8;
    u16: U16, u16;
}

macro_rules! scalars {
    ($($T:ty: $scalar_type:ident, $family:ident, $Bits:ty;)*) => {$(
        number_values!($T: $scalar_type, $Bits;);

        impl Element for $T {
            type Component = $T;
        }

        impl Scalar for $T {
            const SCALAR_TYPE: ScalarType = ScalarType::$scalar_type;

            #[inline(always)]
            fn of<Source: Scalar>(number: Source) -> Self {
                match number.widest() {
                    Widest::Signed(number) => number.as_(),
                    Widest::Unsigned(number) => number.as_(),
                    Widest::Float(number) => number.as_(),
                }
            }

            #[inline(always)]
            fn widest(self) -> Widest {
                Widest::$family(self.as_())
            }
        }
    )*};
}

scalars! {
    f32: F32, Float, u32;
    f64: F64, Float, u64;
    i32: I32, Signed, u32;
    u32: U32, Unsigned, u32;
    i64: I64, Signed, u64;
    u64: U64, Unsigned, u64;
    isize: I64, Signed, u64;
    usize: U64, Unsigned, u64;
}
