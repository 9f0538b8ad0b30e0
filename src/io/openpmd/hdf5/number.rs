//! The types of number in a dataset.

use hdf5_pure::{
    Datatype, DatatypeByteOrder, FixedPointType, FloatingPointLayout, FloatingPointType,
    MantissaNormalization,
};

use crate::error::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Family {
    /// float32 or float64.
    Float,
    /// A float16, or a long double of any processor.
    OtherFloat(FloatingPointLayout),
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Number {
    family: Family,
    is_big_endian: bool,
    pub(super) bytes: usize,
}

impl Number {
    pub(super) fn of(datatype: &Datatype) -> Result<Self> {
        let (family, size, order) = match datatype {
            Datatype::FloatingPoint(float) if is_ieee(*float) => {
                (Family::Float, float.size(), float.byte_order())
            }
            Datatype::FloatingPoint(float) if fits_a_wide_word(*float) => {
                (Family::OtherFloat(float.layout()), float.size(), float.byte_order())
            }
            Datatype::FixedPoint(integer) if fills_its_bytes(*integer) => {
                let signed = integer.layout().signed();
                let family = if signed { Family::Signed } else { Family::Unsigned };
                (family, integer.size(), integer.byte_order())
            }
            _ => bail!(
                InvalidInput,
                "its numbers are not real floats or integers of 8 to 64 bits; save them as one of these"
            ),
        };
        let is_big_endian = order == DatatypeByteOrder::BigEndian;
        Ok(Self { family, is_big_endian, bytes: size.get() as usize })
    }

    /// The bits of each number in `bytes`, with the sign of an integer extended.
    fn words(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        let spare = 64 - 8 * self.bytes as u32;
        bytes.chunks_exact(self.bytes).map(move |number| {
            let push = |word: u64, byte: &u8| word << 8 | u64::from(*byte);
            let word = match (self.is_big_endian, number.try_into()) {
                (false, Ok(all_eight)) => u64::from_le_bytes(all_eight),
                (false, Err(_)) => number.iter().rfold(0, push),
                (true, _) => number.iter().fold(0, push),
            };
            match self.family {
                Family::Signed => ((word << spare) as i64 >> spare) as u64,
                _ => word,
            }
        })
    }

    pub(crate) fn floats(self, bytes: &[u8]) -> Vec<f64> {
        if let Family::OtherFloat(layout) = self.family {
            let push = |word: u128, byte: &u8| word << 8 | u128::from(*byte);
            let words = bytes.chunks_exact(self.bytes).map(|number| match self.is_big_endian {
                true => number.iter().fold(0, push),
                false => number.iter().rfold(0, push),
            });
            return words.map(|word| float_of(word, layout)).collect();
        }
        Vec::from_iter(self.words(bytes).map(|word| match (self.family, self.bytes) {
            (Family::Float, 4) => f32::from_bits(word as u32).into(),
            (Family::Float, _) => f64::from_bits(word),
            (Family::Signed, _) => word as i64 as f64,
            _ => word as f64,
        }))
    }

    /// Integers with all their bits, which a float would round. Floats give nothing.
    pub(crate) fn integers(self, bytes: &[u8]) -> Option<Vec<u64>> {
        matches!(self.family, Family::Signed | Family::Unsigned)
            .then(|| self.words(bytes).collect())
    }
}

fn is_ieee(float: FloatingPointType) -> bool {
    float.byte_order() != DatatypeByteOrder::Vax
        && matches!(
            (float.size().get(), float.layout()),
            (4, FloatingPointLayout::IEEE754_BINARY32) | (8, FloatingPointLayout::IEEE754_BINARY64)
        )
}

fn fits_a_wide_word(float: FloatingPointType) -> bool {
    float.byte_order() != DatatypeByteOrder::Vax
        && float.size().get() <= 16
        && (2..=20).contains(&float.layout().exponent_size())
}

/// The nearest f64 to the float with these bits.
fn float_of(word: u128, layout: FloatingPointLayout) -> f64 {
    let field = |start: u8, bits: u8| {
        word.unbounded_shr(start.into()) & !u128::MAX.unbounded_shl(bits.into())
    };
    let exponent = field(layout.exponent_location(), layout.exponent_size());
    // The x87 format stores the leading one.
    let is_implied = layout.mantissa_normalization() == MantissaNormalization::ImpliedLeadingOne;
    let fraction_bits = layout.mantissa_size().saturating_sub(u8::from(!is_implied));
    let mut mantissa = field(layout.mantissa_location(), layout.mantissa_size());
    if is_implied && exponent > 0 {
        mantissa |= 1_u128.unbounded_shl(fraction_bits.into());
    }
    let size = if exponent.count_ones() < layout.exponent_size().into() {
        let power = (exponent.max(1) as i32).saturating_sub_unsigned(layout.exponent_bias());
        libm::scalbn(mantissa as f64, power.saturating_sub(fraction_bits.into()))
    } else if field(layout.mantissa_location(), fraction_bits) == 0 {
        f64::INFINITY
    } else {
        f64::NAN
    };
    if field(layout.sign_location(), 1) == 0 { size } else { -size }
}

fn fills_its_bytes(integer: FixedPointType) -> bool {
    let (size, layout) = (integer.size().get(), integer.layout());
    matches!(size, 1 | 2 | 4 | 8)
        && (layout.bit_offset(), u32::from(layout.bit_precision())) == (0, 8 * size)
}
