//! The types of number in a file, and their conversion to those of a field.

use half::f16;

use crate::error::{Result, bail};
use crate::kernel::scalar::{Scalar, ScalarType, Widest};
use crate::kernel::value::{Bits, CellValue, Shape, Type, bytes_mut};

/// How NumPy sees one cell of a field.
pub(super) struct Cell {
    /// The lengths of its vectors, arrays and structs, outermost first. They follow the grid's axes.
    pub(super) axes: Vec<usize>,
    pub(super) is_complex: bool,
}

impl Cell {
    pub(super) fn of<T: CellValue>() -> Self {
        let (mut axes, mut ty) = (Vec::new(), T::TYPE);
        while let Type::Repeated(Shape::Array | Shape::Vector, part, count) = ty {
            axes.push(count);
            ty = *part;
        }
        if let Type::Members(..) = ty {
            axes.push(ty.scalar_count());
        }
        Self { axes, is_complex: matches!(ty, Type::Repeated(Shape::Complex, ..)) }
    }
}

/// NumPy's name for the numbers of `T` as they lie in memory, such as `<f8`.
pub(super) fn descriptor<T: CellValue>() -> String {
    let order = if cfg!(target_endian = "big") { '>' } else { '<' };
    let scalar = T::TYPE.components().0;
    let (family, parts) = match scalar {
        ScalarType::Bool => ('b', 1),
        _ if Cell::of::<T>().is_complex => ('c', 2),
        _ if scalar.is_float() => ('f', 1),
        _ if scalar.is_signed_integer() => ('i', 1),
        _ => ('u', 1),
    };
    format!("{}{family}{}", if scalar.bytes() == 1 { '|' } else { order }, parts * scalar.bytes())
}

#[derive(Clone, Copy, Debug)]
enum Number {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

/// The type of a file's cells.
#[derive(Clone, Copy, Debug)]
pub(super) struct StoredType {
    number: Number,
    is_big_endian: bool,
    pub(super) is_complex: bool,
    pub(super) bytes: usize,
}

/// A number that the field's type cannot hold.
pub(super) struct Misfit {
    /// The cell's place among those that were decoded.
    pub(super) position: usize,
    pub(super) value: String,
}

impl StoredType {
    /// Reads one of NumPy's names, such as `>i2`.
    pub(super) fn parse(descriptor: &str) -> Result<Self> {
        let name = descriptor.strip_prefix(['<', '>', '=', '|']).unwrap_or(descriptor);
        let (number, bytes) = match name {
            "b1" | "?" => (Number::Bool, 1),
            "i1" => (Number::I8, 1),
            "i2" => (Number::I16, 2),
            "i4" => (Number::I32, 4),
            "i8" => (Number::I64, 8),
            "u1" => (Number::U8, 1),
            "u2" => (Number::U16, 2),
            "u4" => (Number::U32, 4),
            "u8" => (Number::U64, 8),
            "f2" => (Number::F16, 2),
            "f4" => (Number::F32, 4),
            "f8" => (Number::F64, 8),
            "c8" => (Number::F32, 8),
            "c16" => (Number::F64, 16),
            "f12" | "f16" | "c24" | "c32" => bail!(
                InvalidInput,
                "it holds long doubles ({descriptor}), whose bits differ from one processor to \
                 another; save it as float64 or complex128"
            ),
            _ if name.starts_with('O') => bail!(
                InvalidInput,
                "it holds pickled Python objects; save an array of numbers, as with \
                 `a.astype(float)`"
            ),
            _ => bail!(
                InvalidInput,
                "its type {descriptor:.40} is not a number; save an array of floats or integers"
            ),
        };
        let is_big_endian = descriptor.starts_with('>')
            || (cfg!(target_endian = "big") && !descriptor.starts_with('<'));
        Ok(Self { number, is_big_endian, is_complex: name.starts_with('c'), bytes })
    }

    /// Converts whole cells. Real ones leave the imaginary parts of complex `values` as they are.
    pub(super) fn decode<T: CellValue>(self, bytes: &[u8], values: &mut [T]) -> Result<(), Misfit> {
        match self.number {
            Number::Bool => self.convert(bytes, values, |[byte]| u32::from(byte != 0)),
            Number::I8 => self.convert(bytes, values, |b| i32::from(i8::from_le_bytes(b))),
            Number::I16 => self.convert(bytes, values, |b| i32::from(i16::from_le_bytes(b))),
            Number::I32 => self.convert(bytes, values, i32::from_le_bytes),
            Number::I64 => self.convert(bytes, values, i64::from_le_bytes),
            Number::U8 => self.convert(bytes, values, |[byte]| u32::from(byte)),
            Number::U16 => self.convert(bytes, values, |b| u32::from(u16::from_le_bytes(b))),
            Number::U32 => self.convert(bytes, values, u32::from_le_bytes),
            Number::U64 => self.convert(bytes, values, u64::from_le_bytes),
            Number::F16 => self.convert(bytes, values, |b| f16::from_le_bytes(b).to_f32()),
            Number::F32 => self.convert(bytes, values, f32::from_le_bytes),
            Number::F64 => self.convert(bytes, values, f64::from_le_bytes),
        }
    }

    fn convert<T: CellValue, Stored: Scalar, const BYTES: usize>(
        self,
        bytes: &[u8],
        values: &mut [T],
        from_little_endian: impl Fn([u8; BYTES]) -> Stored,
    ) -> Result<(), Misfit> {
        // SAFETY: it gets only numbers that the type allows.
        let numbers: &mut [T::Bits] = bytemuck::cast_slice_mut(unsafe { bytes_mut(values) });
        let step = if Cell::of::<T>().is_complex && !self.is_complex { 2 } else { 1 };
        for (n, &(mut word)) in bytes.as_chunks::<BYTES>().0.iter().enumerate() {
            if self.is_big_endian {
                word.reverse();
            }
            let stored = from_little_endian(word);
            let Some(converted) = word_for(stored, const { T::TYPE.innermost() }) else {
                let position = n * step * size_of::<T::Bits>() / size_of::<T>();
                return Err(Misfit { position, value: format!("{stored:?}") });
            };
            numbers[n * step] = T::Bits::of_word(converted);
        }
        Ok(())
    }
}

/// The bits of `stored` in the type `number`. A float may be rounded but must not overflow. Anything
/// else must be exact.
#[inline(always)]
fn word_for(stored: impl Scalar, number: &Type) -> Option<u64> {
    let scalar = if let Type::Scalar(scalar) = *number { scalar } else { ScalarType::U8 };
    let whole = match (scalar, stored.widest()) {
        (ScalarType::F64, _) => return Some(f64::of(stored).to_bits()),
        (ScalarType::F32, _) => {
            let rounded = f32::of(stored);
            return (rounded.is_finite() == f64::of(stored).is_finite())
                .then(|| rounded.to_bits().into());
        }
        (_, Widest::Signed(stored)) => i128::from(stored),
        (_, Widest::Unsigned(stored)) => i128::from(stored),
        (_, Widest::Float(stored)) => (stored.fract() == 0.0).then_some(stored as i128)?,
    };
    let (least, greatest) = scalar.limits();
    Some(scalar.wrap(whole))
        .filter(|&word| (least..=greatest).contains(&whole) && number.allows(word))
}
