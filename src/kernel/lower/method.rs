//! Lowers the methods of numbers, vectors, indices and complex numbers.

use super::Lowering;
use super::term::{Lowered, Term, unsupported};
use crate::kernel::program::{Operand, Operation, Statement};
use crate::kernel::scalar::ScalarType;
use crate::kernel::syntax::Operator::{
    Add, BitAnd, BitOr, Div, Eq, Ge, Gt, Lt, Mul, Ne, Rem, Shl, Shr, Sub,
};
use crate::kernel::value::Shape;
use crate::kernel::vector::norm_scaling;

const NATIVE: &[&str] = &["sqrt", "floor", "ceil", "trunc", "round_ties_even", "mul_add"];

const ELEMENTARY: &[&str] = &[
    "exp", "exp2", "exp_m1", "ln", "log2", "log10", "ln_1p", "powf", "cbrt", "hypot", "sin", "cos",
    "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
    "erf",
];

impl Lowering {
    pub(super) fn method(&mut self, name: &'static str, operands: &[Term]) -> Lowered {
        if let ("len", Term::Group(_, items)) = (name, &operands[0]) {
            return Ok(Term::Scalar(Operand::integer(ScalarType::U64, items.len() as i128)));
        }
        let flat = Term::Group(Shape::Tuple, operands.to_vec()).scalars()?;
        if let Some(term) = self.builtin(name, &operands[0], &flat) {
            return Ok(term);
        }
        let term = match operands[0].shape() {
            None if name == "sin_cos" => Some(Term::group(Shape::Tuple, self.sin_cos(flat[0]))),
            None if flat[0].ty().is_float() => self.float_method(name, &flat).map(Term::Scalar),
            None => self.integer_method(name, &flat).map(Term::Scalar),
            Some(Shape::Vector) => self.vector_method(name, &operands[0].scalars()?, &flat),
            Some(Shape::Complex) => self.complex_method(name, &flat),
            Some(_) => None,
        };
        let Some(term) = term else {
            return unsupported(format_args!("the method `{name}` on this type"));
        };
        // The Rust body might have called a user's method of this name, with another result.
        Ok(self.opaque(&term))
    }

    /// The methods of [`crate::kernel::builtin`].
    fn builtin(&mut self, name: &str, receiver: &Term, flat: &[Operand]) -> Option<Term> {
        let distance = |cells| Operand::integer(ScalarType::I64, cells);
        Some(match (name, flat) {
            ("up", [index @ .., axis]) => self.shifted(index, *axis, distance(1)),
            ("down", [index @ .., axis]) => self.shifted(index, *axis, distance(-1)),
            ("shifted", [index @ .., axis, distance]) => self.shifted(index, *axis, *distance),
            ("min" | "max" | "abs", _) if receiver.shape() == Some(Shape::Vector) => {
                let count = receiver.scalars().ok()?.len();
                let each = (0..count).map(|component| {
                    let own = Vec::from_iter(flat.iter().copied().skip(component).step_by(count));
                    self.builtin(name, &Term::Scalar(own[0]), &own)
                });
                Term::Group(Shape::Vector, each.collect::<Option<_>>()?)
            }
            _ if receiver.shape().is_some() => return None,
            ("min", _) => Term::Scalar(self.builder.apply(Operation::Min, flat)),
            ("max", _) => Term::Scalar(self.builder.apply(Operation::Max, flat)),
            ("abs", &[x]) => Term::Scalar(self.abs(x)),
            ("clamp", &[x, low, high]) if x.ty().is_float() => {
                let below = self.builder.binary(Lt, x, low);
                let raised = self.builder.select(below, low, x);
                let above = self.builder.binary(Gt, raised, high);
                // NVIDIA's driver turns these two into a minimum and a maximum, which lose a NaN.
                let (clamped, nan) =
                    (self.builder.select(above, high, raised), self.float_method("is_nan", &[x])?);
                Term::Scalar(self.builder.select(nan, x, clamped))
            }
            ("clamp", &[x, low, high]) => {
                let raised = self.builder.apply(Operation::Max, &[x, low]);
                Term::Scalar(self.builder.apply(Operation::Min, &[raised, high]))
            }
            _ => return None,
        })
    }

    fn shifted(&mut self, index: &[Operand], axis: Operand, distance: Operand) -> Term {
        let chosen = self.positions(axis, index.len());
        let components = index.iter().zip(chosen).map(|(&component, chosen)| {
            let offset = self.builder.select(chosen, distance, Operand::integer(distance.ty(), 0));
            self.builder.binary(Add, component, offset)
        });
        Term::group(Shape::Index, components)
    }

    fn abs(&mut self, x: Operand) -> Operand {
        if x.ty().is_float() {
            self.builder.apply(Operation::Native("abs"), &[x])
        } else if x.ty().is_signed_integer() {
            let negated = self.builder.negate(x);
            self.builder.apply(Operation::Max, &[x, negated])
        } else {
            x
        }
    }

    fn sin_cos(&mut self, angle: Operand) -> [Operand; 2] {
        ["sin", "cos"].map(|name| self.builder.apply(Operation::Elementary(name), &[angle]))
    }

    /// The sign bit and the other bits of a float. Drivers may assume that there is no NaN and no
    /// signed zero, so whatever depends on those goes through integers.
    fn sign_and_magnitude(&mut self, x: Operand) -> (Operand, Operand) {
        let ty = x.ty().unsigned();
        let (bits, sign) = (self.builder.reinterpret(x, ty), 1i128 << (ty.bits() - 1));
        let mut masked = |mask| self.builder.binary(BitAnd, bits, Operand::integer(ty, mask));
        (masked(sign), masked(sign - 1))
    }

    fn copysign(&mut self, magnitude: Operand, sign: Operand) -> Operand {
        let (sign, bits) = (self.sign_and_magnitude(sign).0, self.sign_and_magnitude(magnitude).1);
        let bits = self.builder.binary(BitOr, sign, bits);
        self.builder.reinterpret(bits, magnitude.ty())
    }

    fn float_method(&mut self, name: &'static str, operands: &[Operand]) -> Option<Operand> {
        let (x, ty) = (operands[0], operands[0].ty());
        let number = |value| Operand::number(ty, value);
        Some(match (name, &operands[1..]) {
            _ if NATIVE.contains(&name) => self.builder.apply(Operation::Native(name), operands),
            _ if ELEMENTARY.contains(&name) => {
                self.builder.apply(Operation::Elementary(name), operands)
            }
            ("recip", []) => self.builder.binary(Div, number(1.0), x),
            ("to_degrees", []) => self.builder.with(Mul, x, 1f64.to_degrees()),
            ("to_radians", []) => self.builder.with(Mul, x, 1f64.to_radians()),
            ("to_bits", []) => self.builder.reinterpret(x, ty.unsigned()),
            ("copysign", &[sign]) => self.copysign(x, sign),
            ("fract", []) => {
                let whole = self.float_method("trunc", operands)?;
                self.builder.binary(Sub, x, whole)
            }
            ("round", []) => {
                let (whole, fraction) =
                    (self.float_method("trunc", &[x])?, self.float_method("fract", &[x])?);
                let (size, away) = (self.abs(fraction), self.copysign(number(1.0), x));
                let up = self.builder.binary(Ge, size, number(0.5));
                let next = self.builder.binary(Add, whole, away);
                self.builder.select(up, next, whole)
            }
            ("signum", []) => {
                let (nan, one) =
                    (self.float_method("is_nan", &[x])?, self.copysign(number(1.0), x));
                self.builder.select(nan, x, one)
            }
            ("is_nan" | "is_infinite" | "is_finite", []) => {
                let infinity = Operand::Constant(ty.unsigned(), ty.float(f64::INFINITY));
                let magnitude = self.sign_and_magnitude(x).1;
                let test = match name {
                    "is_nan" => Gt,
                    "is_infinite" => Eq,
                    _ => Lt,
                };
                self.builder.binary(test, magnitude, infinity)
            }
            ("is_sign_negative" | "is_sign_positive", []) => {
                let sign = self.sign_and_magnitude(x).0;
                self.builder.with(if name == "is_sign_negative" { Ne } else { Eq }, sign, 0.0)
            }
            ("powi", &[exponent]) => {
                let size = self.abs(exponent);
                let size = match exponent.known() {
                    Some(known) => Operand::integer(ScalarType::U32, known.abs()),
                    None => self.builder.cast(size, ScalarType::U32),
                };
                let (power, negative) = (self.power(x, size), self.builder.with(Lt, exponent, 0.0));
                let inverse = self.builder.binary(Div, number(1.0), power);
                self.builder.select(negative, inverse, power)
            }
            (_, &[divisor]) => self.euclidean(name, x, divisor)?,
            _ => return None,
        })
    }

    fn integer_method(&mut self, name: &'static str, operands: &[Operand]) -> Option<Operand> {
        let (x, ty) = (operands[0], operands[0].ty());
        Some(match (name, &operands[1..]) {
            ("wrapping_add", &[y]) => self.builder.binary(Add, x, y),
            ("wrapping_sub", &[y]) => self.builder.binary(Sub, x, y),
            ("wrapping_mul", &[y]) => self.builder.binary(Mul, x, y),
            // For the reducers, which treat integers and floats alike.
            ("is_nan", []) => Operand::bool(false),
            ("is_sign_negative", []) => self.builder.with(Lt, x, 0.0),
            ("pow", &[exponent]) => self.power(x, exponent),
            ("signum", []) => {
                let raised = self.builder.apply(Operation::Max, &[x, Operand::integer(ty, -1)]);
                self.builder.apply(Operation::Min, &[raised, Operand::integer(ty, 1)])
            }
            ("count_ones" | "leading_zeros" | "trailing_zeros", []) => {
                let bits = self.builder.cast(x, ty.unsigned());
                let spare = f64::from(32u32.saturating_sub(ty.bits()));
                let count = self.builder.define(ScalarType::U32, Operation::Native(name), &[bits]);
                // A GPU counts in at least 32 bits.
                match name {
                    "leading_zeros" => self.builder.with(Sub, count, spare),
                    _ => self.builder.apply(
                        Operation::Min,
                        &[count, Operand::integer(count.ty(), ty.bits().into())],
                    ),
                }
            }
            ("rotate_left" | "rotate_right", &[count]) => {
                let (bits, back) =
                    (self.builder.cast(x, ty.unsigned()), self.builder.negate(count));
                let (left, right) =
                    if name == "rotate_left" { (count, back) } else { (back, count) };
                let (high, low) =
                    (self.builder.binary(Shl, bits, left), self.builder.binary(Shr, bits, right));
                let rotated = self.builder.binary(BitOr, high, low);
                self.builder.cast(rotated, ty)
            }
            (_, &[divisor]) => self.euclidean(name, x, divisor)?,
            _ => return None,
        })
    }

    fn euclidean(&mut self, name: &str, x: Operand, divisor: Operand) -> Option<Operand> {
        let remainder = self.builder.binary(Rem, x, divisor);
        let negative = self.builder.with(Lt, remainder, 0.0);
        let (plain, corrected) = match name {
            "rem_euclid" => {
                let size = self.abs(divisor);
                (remainder, self.builder.binary(Add, remainder, size))
            }
            "div_euclid" => {
                let mut quotient = self.builder.binary(Div, x, divisor);
                if x.ty().is_float() {
                    quotient = self.float_method("trunc", &[quotient])?;
                }
                let positive = self.builder.with(Gt, divisor, 0.0);
                let [down, up] = [Sub, Add].map(|step| self.builder.with(step, quotient, 1.0));
                (quotient, self.builder.select(positive, down, up))
            }
            _ => return None,
        };
        Some(self.builder.select(negative, corrected, plain))
    }

    /// `base` to the power of a `u32`, by squaring.
    fn power(&mut self, mut base: Operand, exponent: Operand) -> Operand {
        let ty = base.ty();
        let Some(mut remaining) = exponent.known() else { return self.power_loop(base, exponent) };
        let mut power = None;
        while remaining > 0 {
            if remaining & 1 == 1 {
                power = Some(power.map_or(base, |power| self.builder.binary(Mul, power, base)));
            }
            remaining >>= 1;
            if remaining > 0 {
                base = self.builder.binary(Mul, base, base);
            }
        }
        power.unwrap_or(Operand::number(ty, 1.0))
    }

    fn power_loop(&mut self, base: Operand, exponent: Operand) -> Operand {
        let state = [Operand::number(base.ty(), 1.0), base, exponent].map(|start| {
            let variable = self.builder.variable(start.ty(), true);
            self.builder.push(Statement::Assign(variable, start));
            (variable, Operand::Variable(start.ty(), variable))
        });
        let [(_, power), (_, base), (_, remaining)] = state;
        let outer = std::mem::take(&mut self.builder.program.body);
        self.labels += 1;
        let done = self.builder.with(Eq, remaining, 0.0);
        self.builder.push(Statement::If(done, vec![Statement::Exit(self.labels)], Vec::new()));
        let (bit, product) =
            (self.builder.with(BitAnd, remaining, 1.0), self.builder.binary(Mul, power, base));
        let odd = self.builder.with(Ne, bit, 0.0);
        let next = [
            self.builder.select(odd, product, power),
            self.builder.binary(Mul, base, base),
            self.builder.with(Shr, remaining, 1.0),
        ];
        for ((variable, _), value) in state.into_iter().zip(next) {
            self.builder.push(Statement::Assign(variable, value));
        }
        let body = std::mem::replace(&mut self.builder.program.body, outer);
        self.builder.push(Statement::Loop(self.labels, body));
        self.builder.snapshot(power)
    }

    fn dot(&mut self, left: &[Operand], right: &[Operand]) -> Option<Operand> {
        let products = left.iter().zip(right).map(|(&a, &b)| self.builder.binary(Mul, a, b));
        let products: Vec<_> = products.collect();
        products.into_iter().reduce(|sum, product| self.builder.binary(Add, sum, product))
    }

    /// As `Vector::norm` has it.
    fn norm(&mut self, v: &[Operand]) -> Option<Operand> {
        let ty = v.first()?.ty();
        let [small, large, factor] = norm_scaling(ty);
        let sizes: Vec<_> = v.iter().map(|&x| self.abs(x)).collect();
        let size = sizes.into_iter().reduce(|sum, x| self.builder.binary(Add, sum, x))?;
        let is_small = self.builder.with(Lt, size, small);
        let is_large = self.builder.with(Gt, size, large);
        let [scale, back] = [factor, factor.recip()].map(|if_small| {
            let [if_small, if_large, one] =
                [if_small, if_small.recip(), 1.0].map(|x| Operand::number(ty, x));
            let otherwise = self.builder.select(is_large, if_large, one);
            self.builder.select(is_small, if_small, otherwise)
        });
        let scaled: Vec<_> = v.iter().map(|&x| self.builder.binary(Mul, x, scale)).collect();
        let square = self.dot(&scaled, &scaled)?;
        let root = self.float_method("sqrt", &[square])?;
        Some(self.builder.binary(Mul, root, back))
    }

    fn vector_method(&mut self, name: &str, v: &[Operand], flat: &[Operand]) -> Option<Term> {
        let w = &flat[v.len()..];
        Some(Term::Scalar(match name {
            "sum" => v.iter().copied().reduce(|sum, x| self.builder.binary(Add, sum, x))?,
            "dot" => self.dot(v, w)?,
            "norm_sqr" => self.dot(v, v)?,
            "norm" => self.norm(v)?,
            "cross" if (v.len(), w.len()) == (3, 3) => {
                let minor = |(j, k): (usize, usize)| self.products([v[j], w[k]], Sub, [v[k], w[j]]);
                return Some(Term::group(Shape::Vector, [(1, 2), (2, 0), (0, 1)].map(minor)));
            }
            _ => return None,
        }))
    }

    fn complex_method(&mut self, name: &str, z: &[Operand]) -> Option<Term> {
        let &[re, im] = z else { return None };
        Some(match name {
            "norm_sqr" => Term::Scalar(self.dot(z, z)?),
            "norm" => Term::Scalar(self.float_method("hypot", z)?),
            "arg" => Term::Scalar(self.float_method("atan2", &[im, re])?),
            "conj" => Term::group(Shape::Complex, [re, self.builder.negate(im)]),
            "exp" => {
                let (size, [sin, cos]) = (self.float_method("exp", &[re])?, self.sin_cos(im));
                Term::group(Shape::Complex, [cos, sin].map(|x| self.builder.binary(Mul, size, x)))
            }
            _ => return None,
        })
    }
}
