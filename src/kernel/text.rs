//! What a kernel prints, or says when it fails. The host formats it for every back end.

use std::fmt::{self, Debug, Display, Formatter, LowerExp};
use std::hash::{Hash, Hasher};

use super::scalar::ScalarType;
use super::value::{Shape, Type, Value, words_of};

/// Where a text goes.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
#[allow(missing_docs)]
pub enum Sink {
    Output,
    Errors,
    /// It stops the kernel.
    Failure,
}

/// A format string, with the code that rustc has made of it.
#[allow(missing_docs)]
pub struct Text {
    pub source: &'static str,
    pub format: fn(&[Shown]) -> String,
    pub sink: Sink,
}

/// The same in every process.
impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.source, self.sink).hash(state);
    }
}

impl Debug for Text {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Debug::fmt(self.source, f)
    }
}

/// A text, with the type of the tuple of its arguments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TypedText {
    pub(crate) text: &'static Text,
    pub(crate) arguments: Type,
}

impl TypedText {
    pub(crate) fn format(&self, words: &[u64]) -> String {
        (self.text.format)(&Shown { ty: self.arguments, words }.parts())
    }

    pub(crate) fn print(&self, words: &[u64]) {
        match self.text.sink {
            Sink::Output => print!("{}", self.format(words)),
            _ => eprint!("{}", self.format(words)),
        }
    }
}

/// What `println!` and its kin become on the CPU.
#[cold]
#[inline(never)]
pub fn print<V: Value>(text: &'static Text, arguments: V) {
    TypedText { text, arguments: V::TYPE }.print(&words_of(&arguments));
}

/// What `panic!` and a failed `assert!` become.
#[cold]
#[inline(never)]
#[track_caller]
pub fn fail<V: Value>(text: &'static Text, arguments: V) -> ! {
    panic!("{}", TypedText { text, arguments: V::TYPE }.format(&words_of(&arguments)))
}

/// A value of any type, for a format string. Its options apply to each number.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    ty: Type,
    words: &'a [u64],
}

trait Number: Display + Debug + LowerExp {}

impl<T: Display + Debug + LowerExp> Number for T {}

type WriteNumber = fn(&dyn Number, &mut Formatter) -> fmt::Result;

impl Shown<'_> {
    fn parts(&self) -> Vec<Self> {
        let types = match self.ty {
            Type::Scalar(_) => Vec::new(),
            Type::Repeated(_, part, count) => vec![*part; count],
            Type::Members(_, parts) => parts.to_vec(),
        };
        let mut rest = self.words;
        let part = |ty: Type| {
            let words = rest.split_off(..ty.scalar_count()).expect("each scalar has a word");
            Self { ty, words }
        };
        types.into_iter().map(part).collect()
    }

    fn write(&self, f: &mut Formatter, number: WriteNumber) -> fmt::Result {
        let shape = match (self.ty, self.words.first().copied().unwrap_or_default()) {
            (Type::Scalar(ScalarType::Bool), word) => return Display::fmt(&(word != 0), f),
            (Type::Scalar(ScalarType::F32), word) => {
                return number(&f32::from_bits(word as u32), f);
            }
            (Type::Scalar(ScalarType::F64), word) => return number(&f64::from_bits(word), f),
            (Type::Scalar(ty), word) => return number(&ty.integer(word), f),
            (Type::Repeated(Shape::Enum(variants), ..), word) => {
                let variant = variants.iter().find(|(_, value)| *value == word as i32);
                return f.pad(variant.map_or("", |(name, _)| name));
            }
            (Type::Repeated(shape, ..) | Type::Members(shape, _), _) => shape,
        };
        let (name, [open, close], members): (_, _, &[_]) = match shape {
            Shape::Struct(shape) => (shape.name, [" { ", " }"], shape.members),
            Shape::Complex => ("Complex", [" { ", " }"], &["re", "im"]),
            Shape::Vector => ("Vector", ["([", "])"], &[]),
            Shape::Tuple => ("", ["(", ")"], &[]),
            _ => ("", ["[", "]"], &[]),
        };
        write!(f, "{name}{open}")?;
        for (position, part) in self.parts().iter().enumerate() {
            f.write_str(if position == 0 { "" } else { ", " })?;
            members.get(position).map_or(Ok(()), |member| write!(f, "{member}: "))?;
            part.write(f, number)?;
        }
        f.write_str(close)
    }
}

macro_rules! formats {
    ($($Format:ident),*) => {$(
        impl $Format for Shown<'_> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                self.write(f, |number, f| $Format::fmt(number, f))
            }
        }
    )*};
}

formats!(Display, Debug, LowerExp);
