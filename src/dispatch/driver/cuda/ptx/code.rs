//! The text of a kernel's body, and the scalars that its instructions take.

use std::fmt::Write;

use crate::kernel::scalar::ScalarType::{self, Bool, F32, F64, I32, I64, U32, U64};

/// A register, a constant, or for an integer the sum of both.
///
/// The sum is made only when an instruction needs it, so a load can take the constant as its offset.
/// NVIDIA's driver cannot find that form itself, since an index of 32 bits might wrap.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub(super) ty: ScalarType,
    pub(super) register: Option<u32>,
    pub(super) bits: u64,
}

impl Term {
    pub(super) fn constant(ty: ScalarType, bits: u64) -> Self {
        Self { ty, register: None, bits: ty.wrap(bits.into()) }
    }

    pub(super) fn plus(self, bits: u64) -> Self {
        Self { bits: self.ty.wrap(self.bits.wrapping_add(bits).into()), ..self }
    }

    pub(super) fn without_constant(self) -> Self {
        Self { bits: 0, ..self }
    }

    pub(super) fn signed_constant(self) -> i64 {
        if self.ty.bits() == 64 { self.bits as i64 } else { (self.bits as i32).into() }
    }
}

/// What ends an instruction that computes with this type.
pub(super) fn suffix(ty: ScalarType) -> &'static str {
    match ty {
        Bool => "pred",
        ScalarType::U8 | ScalarType::U16 => unreachable!("WGSL has no such type"),
        I32 => "s32",
        U32 => "u32",
        I64 => "s64",
        U64 => "u64",
        F32 => "f32",
        F64 => "f64",
    }
}

/// What ends one that takes it as plain bits.
pub(super) fn bit_suffix(ty: ScalarType) -> &'static str {
    ["pred", "b32", "b64"][register_class(ty)]
}

fn register_class(ty: ScalarType) -> usize {
    if ty == Bool { 0 } else { ty.bits() as usize / 32 }
}

const REGISTER_NAMES: [&str; 3] = ["%p", "%r", "%d"];

#[derive(Clone, Copy)]
pub(super) struct Label(u32);

#[derive(Default)]
pub(super) struct Code {
    declarations: String,
    text: String,
    registers: [u32; 3],
    names: u32,
}

impl Code {
    pub(super) fn finish(self) -> String {
        let mut text = self.declarations;
        for (class, ty) in [Bool, U32, U64].into_iter().enumerate() {
            let count = self.registers[class] + 1;
            let _ = writeln!(text, ".reg .{} {}<{count}>;", bit_suffix(ty), REGISTER_NAMES[class]);
        }
        text + &self.text
    }

    pub(super) fn line(&mut self, instruction: std::fmt::Arguments) {
        let _ = writeln!(self.text, "{instruction};");
    }

    pub(super) fn new_register(&mut self, ty: ScalarType) -> Term {
        let count = &mut self.registers[register_class(ty)];
        *count += 1;
        Term { ty, register: Some(*count), bits: 0 }
    }

    /// The address of so many bytes of the thread's own memory.
    pub(super) fn new_local(&mut self, bytes: u32) -> Term {
        self.names += 1;
        let name = format!("local_{}", self.names);
        let _ = writeln!(self.declarations, ".local .align 16 .b8 {name}[{bytes}];");
        self.define("mov.u64", U64, &name)
    }

    /// A new register that `opcode` sets from these written `operands`.
    pub(super) fn define(&mut self, opcode: &str, ty: ScalarType, operands: &str) -> Term {
        let result = self.new_register(ty);
        let name = self.operand(result);
        self.line(format_args!("{opcode} {name}, {operands}"));
        result
    }

    pub(super) fn apply(&mut self, opcode: &str, ty: ScalarType, operands: &[Term]) -> Term {
        let operands = self.operands(operands);
        self.define(opcode, ty, &operands)
    }

    pub(super) fn assign(&mut self, register: Term, value: Term) {
        let operands = self.operands(&[register, value]);
        self.line(format_args!("mov.{} {operands}", suffix(value.ty)));
    }

    /// The same value as a register or as a constant, but not both.
    pub(super) fn summed(&mut self, term: Term) -> Term {
        if term.register.is_none() || term.bits == 0 {
            return term;
        }
        let parts = [term.without_constant(), Term { register: None, ..term }];
        self.apply(&format!("add.{}", suffix(term.ty)), term.ty, &parts)
    }

    pub(super) fn operands(&mut self, terms: &[Term]) -> String {
        let mut text = String::new();
        for (number, &term) in terms.iter().enumerate() {
            text += if number == 0 { "" } else { ", " };
            text += &self.operand(term);
        }
        text
    }

    pub(super) fn operand(&mut self, term: Term) -> String {
        let Term { ty, register, bits } = self.summed(term);
        match (register, ty) {
            (Some(number), _) => format!("{}{number}", REGISTER_NAMES[register_class(ty)]),
            (None, Bool) => {
                let predicate = self.define("mov.pred", Bool, if bits == 0 { "0" } else { "-1" });
                self.operand(predicate)
            }
            (None, F32) => format!("0f{bits:08X}"),
            (None, F64) => format!("0d{bits:016X}"),
            (None, _) => format!("{bits:#x}"),
        }
    }

    pub(super) fn new_label(&mut self) -> Label {
        self.names += 1;
        Label(self.names)
    }

    pub(super) fn place(&mut self, Label(number): Label) {
        let _ = writeln!(self.text, "L{number}:");
    }

    pub(super) fn jump(&mut self, Label(number): Label) {
        self.line(format_args!("bra L{number}"));
    }

    /// Jumps if the `condition` has the `wanted` value.
    pub(super) fn jump_if(&mut self, condition: Term, wanted: bool, Label(number): Label) {
        let condition = self.operand(condition);
        self.line(format_args!("@{}{condition} bra L{number}", if wanted { "" } else { "!" }));
    }
}
