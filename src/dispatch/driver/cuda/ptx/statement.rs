//! Prints statements, and inlines calls.

use naga::{
    AtomicFunction, Barrier, Expression, Function, GatherMode, Handle, LocalVariable, Statement,
    SwitchCase, SwitchValue, TypeInner,
};

use super::code::{Label, Term};
use super::expression::Frame;
use super::value::{Address, Space, Value};
use super::{Printer, unsupported};
use crate::error::Result;
use crate::kernel::scalar::ScalarType::U32;

impl<'a> Printer<'a> {
    pub(super) fn inline(
        &mut self,
        function: &'a Function,
        mut arguments: Vec<Value<'a>>,
    ) -> Result<Option<Value<'a>>> {
        // The functions of `intrinsics.wgsl`.
        match function.name.as_deref() {
            Some("float_addend_f32" | "float_addend_f64") => return Ok(arguments.pop()),
            Some("device_fence") => self.code.line(format_args!("fence.acq_rel.gpu")),
            _ => {}
        }
        let mut frame = Frame::new(&function.expressions, arguments);
        for (_, local) in function.local_variables.iter() {
            let pointer = self.local(&frame, local)?;
            frame.locals.push(pointer);
        }
        let (body, last) = match function.body.split_last() {
            Some((&Statement::Return { value }, body)) => (body, Some(value)),
            _ => (&function.body[..], None),
        };
        self.block(&mut frame, body)?;
        // With no other way out, what is known of the result need not pass through registers.
        if frame.exit.is_none() {
            return last.flatten().map(|result| self.value(&frame, result)).transpose();
        }
        last.map(|result| self.leave(&mut frame, result)).transpose()?;
        let (end, result) = frame.exit.expect("it has just been seen");
        self.code.place(end);
        Ok(result)
    }

    /// An array is put in memory, since registers cannot be indexed.
    fn local(&mut self, frame: &Frame<'a>, local: &LocalVariable) -> Result<Value<'a>> {
        let first = match local.init {
            Some(init) => self.value(frame, init)?,
            None => self.zero(local.ty)?,
        };
        let pointee @ TypeInner::Array { .. } = &self.module.types[local.ty].inner else {
            return Ok(Value::Variable(self.code.copy_of(&first).into()));
        };
        let at = self.code.new_local(pointee.size(self.module.to_ctx()));
        let pointer = Value::Memory(Address { space: Space::Local, at, pointee });
        self.store(&pointer, &first).map(|()| pointer)
    }

    fn leave(&mut self, frame: &mut Frame<'a>, result: Option<Handle<Expression>>) -> Result<()> {
        let result = result.map(|result| self.value(frame, result)).transpose()?;
        let (end, registers) = frame.exit.get_or_insert_with(|| (self.code.new_label(), None));
        match (&registers, result) {
            (Some(registers), Some(result)) => self.code.assign_all(registers, &result),
            (_, result) => *registers = result.map(|result| self.code.copy_of(&result)),
        }
        self.code.jump(*end);
        Ok(())
    }

    fn block(&mut self, frame: &mut Frame<'a>, statements: &'a [Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(frame, statement))
    }

    fn statement(&mut self, frame: &mut Frame<'a>, statement: &'a Statement) -> Result<()> {
        match *statement {
            Statement::Emit(ref expressions) => {
                for expression in expressions.clone() {
                    frame.values[expression.index()] = Some(self.value(frame, expression)?);
                }
            }
            Statement::Block(ref block) => self.block(frame, block)?,
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.scalar(frame, condition)?;
                self.branch(frame, condition, accept, reject)?;
            }
            Statement::Switch { selector, ref cases } => {
                let selector = self.scalar(frame, selector)?;
                self.switch(frame, selector, cases)?;
            }
            Statement::Loop { ref body, ref continuing, break_if } => {
                let [start, next, end] = [(); 3].map(|()| self.code.new_label());
                let outer = std::mem::replace(&mut frame.targets, [Some(end), Some(next)]);
                self.code.place(start);
                self.block(frame, body)?;
                self.code.place(next);
                self.block(frame, continuing)?;
                if let Some(condition) = break_if {
                    let condition = self.scalar(frame, condition)?;
                    self.code.jump_if(condition, true, end);
                }
                self.code.jump(start);
                self.code.place(end);
                frame.targets = outer;
            }
            Statement::Break | Statement::Continue => {
                let target = frame.targets[usize::from(matches!(statement, Statement::Continue))];
                self.code.jump(target.expect("naga has checked that it is in a loop"));
            }
            Statement::Return { value } => self.leave(frame, value)?,
            Statement::Store { pointer, value } => {
                let operands = self.values(frame, &[pointer, value])?;
                self.store(&operands[0], &operands[1])?;
            }
            Statement::Atomic { pointer, fun, value, result } => {
                let expected = match fun {
                    AtomicFunction::Exchange { compare: Some(x) } => Some(self.scalar(frame, x)?),
                    _ => None,
                };
                let operands = self.values(frame, &[pointer, value])?;
                let old = self.atomic(&operands[0], fun, operands[1].scalar(), expected)?;
                if let Some(result) = result {
                    frame.values[result.index()] = Some(old);
                }
            }
            Statement::Call { function, ref arguments, result } => {
                let arguments = self.values(frame, arguments)?;
                let value = self.inline(&self.module.functions[function], arguments)?;
                if let Some(result) = result {
                    frame.values[result.index()] = value;
                }
            }
            _ => self.collective(frame, statement)?,
        }
        Ok(())
    }

    fn branch(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Term,
        then: &'a [Statement],
        otherwise: &'a [Statement],
    ) -> Result<()> {
        if condition.register.is_none() {
            return self.block(frame, if condition.bits != 0 { then } else { otherwise });
        }
        let [middle, end] = [(); 2].map(|()| self.code.new_label());
        self.code.jump_if(condition, false, middle);
        self.block(frame, then)?;
        self.code.jump(end);
        self.code.place(middle);
        self.block(frame, otherwise)?;
        self.code.place(end);
        Ok(())
    }

    fn switch(
        &mut self,
        frame: &mut Frame<'a>,
        selector: Term,
        cases: &'a [SwitchCase],
    ) -> Result<()> {
        let end = self.code.new_label();
        let starts: Vec<Label> = cases.iter().map(|_| self.code.new_label()).collect();
        let mut default = end;
        for (case, &start) in cases.iter().zip(&starts) {
            let bits = match case.value {
                SwitchValue::I32(value) => value as u64,
                SwitchValue::U32(value) => value.into(),
                SwitchValue::Default => {
                    default = start;
                    continue;
                }
            };
            let is_it = self.code.compare("eq", selector, Term::constant(selector.ty, bits));
            self.code.jump_if(is_it, true, start);
        }
        self.code.jump(default);
        let outer = frame.targets[0].replace(end);
        for (case, start) in cases.iter().zip(starts) {
            self.code.place(start);
            self.block(frame, &case.body)?;
            if !case.fall_through {
                self.code.jump(end);
            }
        }
        frame.targets[0] = outer;
        self.code.place(end);
        Ok(())
    }

    /// What several threads do together.
    fn collective(&mut self, frame: &mut Frame<'a>, statement: &Statement) -> Result<()> {
        let number = |bits| Term::constant(U32, bits);
        let partners = self.partners.unwrap_or(number(u64::MAX));
        match *statement {
            Statement::ControlBarrier(barrier) if barrier == Barrier::SUB_GROUP => {
                let partners = self.code.operand(partners);
                self.code.line(format_args!("bar.warp.sync {partners}"));
            }
            Statement::ControlBarrier(_) => self.code.line(format_args!("bar.sync 0")),
            Statement::SubgroupBallot { result, predicate: Some(predicate) } => {
                let operands = [self.scalar(frame, predicate)?, partners];
                let votes = self.code.apply("vote.sync.ballot.b32", U32, &operands);
                let words = [votes, number(0), number(0), number(0)];
                frame.values[result.index()] = Some(Value::Parts(words.map(Value::Scalar).into()));
            }
            Statement::SubgroupGather { mode, argument, result } => {
                // The limit is the farthest lane that a value can come from.
                let (opcode, lane, limit) = match mode {
                    GatherMode::Shuffle(lane) => ("shfl.sync.idx.b32", lane, 31),
                    GatherMode::ShuffleUp(distance) => ("shfl.sync.up.b32", distance, 0),
                    _ => return unsupported(&mode),
                };
                let value = self.scalar(frame, argument)?;
                let operands = [value, self.scalar(frame, lane)?, number(limit), partners];
                let moved = self.code.apply(opcode, value.ty, &operands);
                frame.values[result.index()] = Some(Value::Scalar(moved));
            }
            _ => return unsupported(statement),
        }
        Ok(())
    }
}
