//! Indexing, loads, stores and atomics.

use naga::{ArraySize, AtomicFunction, TypeInner, UnaryOperator};

use super::code::{Term, bit_suffix, suffix};
use super::value::{Address, Space, Value, scalar_type};
use super::{Printer, unsupported};
use crate::dispatch::driver::cuda::LARGEST_OFFSET;
use crate::error::Result;
use crate::kernel::scalar::ScalarType::{self, Bool, U32, U64};

impl Space {
    fn name(self) -> &'static str {
        match self {
            Self::Parameters => "param",
            Self::Global => "global",
            Self::ReadOnly => "global.nc",
            Self::Shared => "shared",
            Self::Local => "local",
        }
    }

    /// With the threads that an atomic there must be seen by.
    fn atomic_name(self) -> &'static str {
        if self == Self::Shared { "relaxed.cta.shared" } else { "relaxed.gpu.global" }
    }
}

impl<'a> Printer<'a> {
    pub(super) fn access(&mut self, base: Value<'a>, index: Term) -> Result<Value<'a>> {
        let known = index.register.is_none().then_some(index.bits as usize);
        Ok(match (base, known) {
            (Value::Memory(address), _) => Value::Memory(self.part_at(address, index)?),
            (Value::Variable(registers), Some(n)) => {
                Value::Variable(registers.part(n).clone().into())
            }
            (Value::Parts(mut parts), Some(n)) => parts.swap_remove(n),
            (Value::Parts(parts), None) => {
                let mut chosen = parts[0].clone();
                for (number, part) in parts.iter().enumerate().skip(1) {
                    let is_it =
                        self.code.compare("eq", index, Term::constant(index.ty, number as u64));
                    let select = &mut |both: &[Term]| Ok(self.code.select(is_it, both[0], both[1]));
                    chosen = Value::zip(&[part, &chosen], select)?;
                }
                chosen
            }
            _ => return unsupported(&"a computed index into a variable in registers"),
        })
    }

    fn part_at(
        &mut self,
        Address { space, at, pointee }: Address<'a>,
        index: Term,
    ) -> Result<Address<'a>> {
        let (ty, at) = match pointee {
            TypeInner::Struct { members, .. } => {
                let member = &members[index.bits as usize];
                (member.ty, at.plus(member.offset.into()))
            }
            &TypeInner::Array { base, stride, .. } => (base, self.element_at(at, index, stride)),
            other => return unsupported(other),
        };
        Ok(Address { space, at, pointee: &self.module.types[ty].inner })
    }

    fn element_at(&mut self, first: Term, index: Term, stride: u32) -> Term {
        let stride = u64::from(stride);
        if index.register.is_none() || index.ty.bits() >= first.ty.bits() {
            let index = self.code.convert(index, first.ty);
            let distance = self.code.multiply(index, Term::constant(first.ty, stride));
            return self.code.add(first, distance);
        }
        // Without its constant, an index into a short array still fits a signed number.
        let constant = index.signed_constant();
        let (opcode, index, constant) = match self.has_long_arrays {
            false if constant.unsigned_abs() < LARGEST_OFFSET => {
                ("mad.wide.s32", index.without_constant(), constant as u64)
            }
            _ => ("mad.wide.u32", index, 0),
        };
        let operands = [index, Term::constant(U32, stride), first.without_constant()];
        self.code.apply(opcode, U64, &operands).plus(first.bits).plus(constant.wrapping_mul(stride))
    }

    /// The operand for an address.
    fn bracketed(&mut self, Address { space, at, .. }: Address) -> String {
        if space == Space::Parameters {
            return format!("[parameters+{}]", at.bits);
        }
        let at =
            if i32::try_from(at.signed_constant()).is_ok() { at } else { self.code.summed(at) };
        format!("[{}+{}]", self.code.operand(at.without_constant()), at.signed_constant())
    }

    /// Those of a struct or an array.
    fn parts_at(&mut self, address: Address<'a>) -> Result<Vec<Address<'a>>> {
        let count = match address.pointee {
            TypeInner::Struct { members, .. } => members.len() as u64,
            TypeInner::Array { size: ArraySize::Constant(length), .. } => length.get().into(),
            other => return unsupported(other),
        };
        (0..count).map(|n| self.part_at(address, Term::constant(U32, n))).collect()
    }

    pub(super) fn load(&mut self, pointer: &Value<'a>) -> Result<Value<'a>> {
        let address = match pointer {
            Value::Variable(registers) => return Ok(self.code.copy_of(registers)),
            &Value::Memory(address) => address,
            _ => unreachable!("naga has checked that it is a pointer"),
        };
        let Some((opcode, ty, count)) = transfer("ld", address)? else {
            let parts = self.parts_at(address)?.into_iter();
            let parts = parts.map(|part| self.load(&Value::Memory(part)));
            return parts.collect::<Result<_>>().map(Value::Parts);
        };
        let stored = if ty == Bool { U32 } else { ty };
        let registers = Vec::from_iter((0..count).map(|_| self.code.new_register(stored)));
        let (targets, source) = (self.listed(&registers), self.bracketed(address));
        self.code.line(format_args!("{opcode} {targets}, {source}"));
        let scalars = registers.into_iter().map(|x| Value::Scalar(self.code.convert(x, ty)));
        let mut scalars: Vec<_> = scalars.collect();
        Ok(if count == 1 { scalars.remove(0) } else { Value::Parts(scalars) })
    }

    pub(super) fn store(&mut self, pointer: &Value<'a>, value: &Value<'a>) -> Result<()> {
        let &Value::Memory(address) = pointer else {
            let Value::Variable(registers) = pointer else {
                unreachable!("naga has checked that it is a pointer")
            };
            self.code.assign_all(registers, value);
            return Ok(());
        };
        let Some((opcode, ty, _)) = transfer("st", address)? else {
            let mut parts = self.parts_at(address)?.into_iter().enumerate();
            return parts.try_for_each(|(n, part)| self.store(&Value::Memory(part), value.part(n)));
        };
        let stored = if ty == Bool { U32 } else { ty };
        let scalars =
            Vec::from_iter(value.scalars().into_iter().map(|x| self.code.convert(x, stored)));
        let (sources, target) = (self.listed(&scalars), self.bracketed(address));
        self.code.line(format_args!("{opcode} {target}, {sources}"));
        Ok(())
    }

    fn listed(&mut self, terms: &[Term]) -> String {
        let list = self.code.operands(terms);
        if terms.len() == 1 { list } else { format!("{{{list}}}") }
    }

    /// Gives the old value. An `operand` that is a float is added as one.
    pub(super) fn atomic(
        &mut self,
        pointer: &Value<'a>,
        function: AtomicFunction,
        mut operand: Term,
        expected: Option<Term>,
    ) -> Result<Value<'a>> {
        let &Value::Memory(address @ Address { pointee: &TypeInner::Atomic(cell), .. }) = pointer
        else {
            unreachable!("naga has checked that it points to an atomic")
        };
        let ty = operand.ty;
        if function == AtomicFunction::Subtract {
            operand = self.code.unary(UnaryOperator::Negate, operand);
        }
        let (operation, typed) = match function {
            AtomicFunction::Add | AtomicFunction::Subtract => {
                ("add", suffix(if ty.is_float() { ty } else { ty.unsigned() }))
            }
            AtomicFunction::Min => ("min", suffix(ty)),
            AtomicFunction::Max => ("max", suffix(ty)),
            AtomicFunction::And => ("and", bit_suffix(ty)),
            AtomicFunction::InclusiveOr => ("or", bit_suffix(ty)),
            AtomicFunction::ExclusiveOr => ("xor", bit_suffix(ty)),
            AtomicFunction::Exchange { compare: None } => ("exch", bit_suffix(ty)),
            AtomicFunction::Exchange { .. } => ("cas", bit_suffix(ty)),
        };
        let opcode = format!("atom.{}.{operation}.{typed}", address.space.atomic_name());
        let operands = self.code.operands(&Vec::from_iter(expected.into_iter().chain([operand])));
        let operands = format!("{}, {operands}", self.bracketed(address));
        let old = self.code.define(&opcode, scalar_type(cell)?, &operands);
        Ok(match expected {
            None => Value::Scalar(old),
            Some(expected) => Value::Parts(
                [old, self.code.compare("eq", old, expected)].map(Value::Scalar).into(),
            ),
        })
    }
}

/// If one instruction with this `stem` moves what is at `address`: its opcode, and the type and the
/// number of the scalars.
fn transfer(stem: &str, address: Address) -> Result<Option<(String, ScalarType, usize)>> {
    let (space, scalar, count) = match *address.pointee {
        TypeInner::Scalar(scalar) => (address.space.name(), scalar, 1),
        TypeInner::Atomic(scalar) => (address.space.atomic_name(), scalar, 1),
        TypeInner::Vector { size: naga::VectorSize::Bi, scalar } => {
            (address.space.name(), scalar, 2)
        }
        _ => return Ok(None),
    };
    let ty = scalar_type(scalar)?;
    let vector = if count == 2 { ".v2" } else { "" };
    let typed = if ty == Bool { "u8" } else { suffix(ty) };
    Ok(Some((format!("{stem}.{space}{vector}.{typed}"), ty, count)))
}
