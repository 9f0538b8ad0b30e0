//! Writes a typed form as a WGSL function.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::maths::MathsModule;
use super::operation::{Typed, cast, literal, operation};
use super::particles::port_call;
use super::storage::CellType;
use super::{AxisWord, Binding, Fact, Shader, Word, joined, type_name};
use crate::dispatch::memory::gpu::fault::{Cause, LOG_WORDS};
use crate::dispatch::shape::guard::Guard;
use crate::error::Result;
use crate::kernel::liveness::live_variables;
use crate::kernel::program::{
    Failure, Label, Operand, Operation, Program, Setting, Statement, Variable,
};
use crate::kernel::scalar::ScalarType;
use crate::kernel::text::Sink;
use crate::layout::AXES;

impl Shader {
    /// Adds `fn body()`, which runs a kernel for the index `at` and returns its values.
    pub(in crate::dispatch::gpu) fn kernel(
        &mut self,
        program: &Program,
        guards: &[Guard],
    ) -> Result<()> {
        FunctionWriter::new(self, program, FunctionKind::Kernel(guards)).write("body", "")
    }

    /// Adds a function whose parameters are, in turn, the expressions `parameters`.
    pub(super) fn function(
        &mut self,
        name: &str,
        signature: &str,
        program: &Program,
        parameters: &[String],
    ) -> Result<()> {
        FunctionWriter::new(self, program, FunctionKind::Helper(parameters)).write(name, signature)
    }
}

#[derive(Clone, Copy)]
pub(super) enum FunctionKind<'a> {
    Kernel(&'a [Guard]),
    Helper(&'a [String]),
}

pub(super) struct FunctionWriter<'a> {
    pub(super) shader: &'a mut Shader,
    pub(super) program: &'a Program,
    pub(super) source: FunctionKind<'a>,
    pub(super) is_live: Vec<bool>,
    /// The components of own cells that have a flag, which says that they have been assigned.
    pub(super) flagged: BTreeSet<Variable>,
    text: String,
    result_type: String,
    /// The enclosing loops, each with the labels further out that are left from inside it.
    loops: Vec<(Label, BTreeSet<Label>)>,
    /// WGSL leaves one loop at a time, so leaving several sets a flag for the outermost.
    flags: BTreeSet<Label>,
    /// In a team: the labels of the enclosing members' work, which a failure leaves.
    pub(super) escapes: Vec<Label>,
    pub(super) members_written: usize,
    /// The first thing that could not be written.
    outcome: Result<()>,
}

/// Appends a formatted line to a function.
macro_rules! emit {
    ($function:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $function.push(&line)
    }};
}
pub(super) use emit;

impl<'a> FunctionWriter<'a> {
    fn new(shader: &'a mut Shader, program: &'a Program, source: FunctionKind<'a>) -> Self {
        program.variables.iter().for_each(|variable| shader.note_type(variable.ty));
        let result_type =
            shader.values(&program.results.iter().map(|result| result.ty()).collect::<Vec<_>>());
        Self {
            shader,
            program,
            source,
            is_live: live_variables(program),
            flagged: BTreeSet::new(),
            text: String::new(),
            result_type,
            loops: Vec::new(),
            flags: BTreeSet::new(),
            escapes: Vec::new(),
            members_written: 0,
            outcome: Ok(()),
        }
    }

    pub(super) fn push(&mut self, line: &str) {
        self.text += line;
        self.text.push('\n');
    }

    fn write(mut self, name: &str, signature: &str) -> Result<()> {
        if let FunctionKind::Kernel(_) = self.source {
            self.start_team();
        }
        self.load_own_cells();
        self.statements(&self.program.body);
        self.store_own_cells();
        let results = joined(self.program.results.iter().map(|result| self.operand(*result)), ", ");
        let Self { shader, program, text, result_type, flags, outcome, .. } = self;
        let mut variables = String::new();
        for (number, variable) in
            program.variables.iter().enumerate().filter(|(_, variable)| variable.mutable)
        {
            let _ = writeln!(variables, "var v{number}: {};", type_name(variable.ty));
        }
        variables.extend(flags.iter().map(|label| format!("var leaving_{label}: bool;\n")));
        shader.add(format!("fn {name}({signature}) -> {result_type} {{\n{variables}{text}return {result_type}({results});\n}}"));
        outcome
    }

    pub(super) fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Constant(ty, word) => literal(ty, word),
            Operand::Variable(_, variable) => format!("v{variable}"),
        }
    }

    pub(super) fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Define(variable, ..) if !self.is_live[*variable] => {}
            Statement::Define(variable, operation, operands) => {
                let ty = self.program.variables[*variable].ty;
                let value = self.value(*operation, ty, operands);
                match self.shader.float_guard.filter(|_| ty.is_float()) {
                    Some(guard) => emit!(self, "let v{variable} = {guard}({value});"),
                    None => emit!(self, "let v{variable} = {value};"),
                }
            }
            Statement::Assign(variable, value) => {
                emit!(self, "v{variable} = {};", self.operand(*value));
                if self.flagged.contains(variable) {
                    emit!(self, "is_set_{variable} = true;");
                }
            }
            Statement::Load { array, index, components } => self.load(*array, index, components),
            Statement::Gather { port, position, components } => {
                let value = self.shader.fresh_name("gathered");
                let position = position.iter().map(|x| self.operand(*x));
                emit!(self, "let {value} = {};", port_call(*port, position));
                for (member, variable) in components.iter().enumerate() {
                    emit!(self, "let v{variable} = {value}.v{member};");
                }
            }
            Statement::Deposit { port, .. } => {
                emit!(
                    self,
                    "{};",
                    port_call(*port, statement.operands().into_iter().map(|x| self.operand(x)))
                );
            }
            Statement::Require(condition, failure) => self.require(*condition, *failure),
            Statement::Say(text, values) => self.say(*text, values),
            Statement::If(condition, then, otherwise) => {
                emit!(self, "if {} {{", self.operand(*condition));
                self.statements(then);
                if !otherwise.is_empty() {
                    self.push("} else {");
                    self.statements(otherwise);
                }
                self.push("}");
            }
            Statement::Block(label, body) => self.looped(*label, |function| {
                function.statements(body);
                function.push("break;");
            }),
            Statement::Loop(label, body) => {
                self.looped(*label, |function| function.statements(body))
            }
            Statement::For { label, counter, first, last, step, descending, body } => {
                let ty = type_name(first.ty());
                let unsigned = type_name(step.ty());
                let [first, last, step] = [first, last, step].map(|operand| self.operand(*operand));
                let (high, low, sign) =
                    if *descending { (&first, &last, '-') } else { (&last, &first, '+') };
                // Counting down what is left cannot overflow, even at the ends of the type.
                emit!(self, "var next_{label} = {first};");
                emit!(self, "var left_{label} = bitcast<{unsigned}>({high} - {low});");
                self.looped(*label, |function| {
                    emit!(function, "let v{counter} = next_{label};");
                    function.statements(body);
                    emit!(function, "if left_{label} < {step} {{ break; }}");
                    emit!(function, "left_{label} -= {step};");
                    emit!(function, "next_{label} {sign}= bitcast<{ty}>({step});");
                });
            }
            Statement::Exit(label) => self.exit(*label),
            Statement::Store { array, index, components } => self.store(*array, index, components),
            Statement::Update { array, index, component, update, operands, result } => {
                self.update(*array, index, *component, *update, operands, *result)
            }
            Statement::Once { per_thread, body, results } => self.once(*per_thread, body, results),
            Statement::Nested(nested) => {
                if let Err(error) = self.nested(nested) {
                    self.outcome = Err(error);
                }
            }
        }
    }

    fn value(&mut self, what: Operation, ty: ScalarType, operands: &[Operand]) -> String {
        match (what, self.source) {
            (Operation::Coordinate(axis), _) => format!("at[{}]", self.shader.axes().start + axis),
            (Operation::Setting(setting), _) => {
                let word = match setting {
                    Setting::Item => return "item".into(),
                    Setting::Total => Word::Grid(Fact::Items),
                    Setting::GroupSize => Word::Grid(Fact::GroupSize),
                    Setting::Grid => Word::Grid(Fact::Grid),
                    Setting::End(axis) => {
                        Word::Range(AxisWord::End, self.shader.axes().start + axis)
                    }
                };
                self.shader.word(word, ty)
            }
            (Operation::Parameter(number), FunctionKind::Kernel(_)) => {
                self.shader.word(Word::Parameter(number), ty)
            }
            (Operation::Parameter(number), FunctionKind::Helper(parameters)) => {
                parameters[number].clone()
            }
            _ => {
                self.import_for(what, ty, operands);
                let operands: Vec<Typed> =
                    operands.iter().map(|&x| (self.operand(x), x.ty())).collect();
                operation(what, ty, &operands)
            }
        }
    }

    /// Imports the functions that an operation with a result of type `ty` calls.
    fn import_for(&mut self, what: Operation, ty: ScalarType, operands: &[Operand]) {
        operands.iter().for_each(|operand| self.shader.note_type(operand.ty()));
        match what {
            Operation::Elementary(name) => self.shader.import(MathsModule::with(name), ty),
            Operation::Native("trunc" | "round_ties_even") if ty == ScalarType::F64 => {
                self.shader.import(MathsModule::Bits, ty)
            }
            Operation::Cast if operands[0].ty().is_float() && !ty.is_float() => {
                self.shader.import(MathsModule::Classify, operands[0].ty())
            }
            _ => {}
        }
    }

    pub(super) fn looped(&mut self, label: Label, body: impl FnOnce(&mut Self)) {
        self.loops.push((label, BTreeSet::new()));
        self.push("loop {");
        body(self);
        self.push("}");
        let further = self.loops.pop().map(|(_, further)| further).unwrap_or_default();
        if self.flags.contains(&label) {
            emit!(self, "leaving_{label} = false;");
        }
        for outer in further {
            emit!(self, "if leaving_{outer} {{ break; }}");
            if let Some((_, further)) = self.loops.last_mut().filter(|(label, _)| *label != outer) {
                further.insert(outer);
            }
        }
    }

    fn exit(&mut self, label: Label) {
        if let Some((_, further)) =
            self.loops.last_mut().filter(|(innermost, _)| *innermost != label)
        {
            further.insert(label);
            self.flags.insert(label);
            emit!(self, "leaving_{label} = true;");
        }
        // Under a condition, so that what follows is not unreachable code to naga.
        self.push("if true { break; }");
    }

    fn require(&mut self, condition: Operand, failure: Failure) {
        let (cause, details) = match failure {
            Failure::Division => (Cause::Division, Vec::new()),
            Failure::ZeroStep => (Cause::ZeroStep, Vec::new()),
            Failure::LongRange => (Cause::LongRange, Vec::new()),
            Failure::Component { index, length } => {
                let position = cast(&self.operand(index), index.ty(), ScalarType::I64);
                (Cause::Component, vec![position, format!("{length}li")])
            }
        };
        let details = details.into_iter().chain(std::iter::repeat("0li".into())).take(AXES);
        self.fail_unless(&self.operand(condition), cause, details);
    }

    fn say(&mut self, text: usize, values: &[Operand]) {
        let word = |value: &Operand| {
            let bits = value.ty().unsigned();
            let own = match value.ty() {
                ScalarType::Bool => format!("u32({})", self.operand(*value)),
                _ => format!("bitcast<{}>({})", type_name(bits), self.operand(*value)),
            };
            cast(&own, bits, ScalarType::U64)
        };
        let words = Vec::from_iter(values.iter().map(word));
        values.iter().for_each(|value| self.shader.note_type(value.ty()));
        if self.program.texts[text].text.sink == Sink::Failure {
            let words = words.iter().map(|word| format!("bitcast<i64>({word})"));
            let words = words.chain(std::iter::repeat("0li".into())).take(AXES);
            return self.fail_unless("false", Cause::Text(text), words);
        }
        self.bind_faults();
        let header = format!("(u64(ticket()) << 32u) | {}lu", text + 1);
        let length = words.len() + 1;
        // The first test keeps the count from wrapping.
        emit!(self, "if atomicLoad(&fault.logged) <= LOG_WORDS {{");
        emit!(self, "let first = atomicAdd(&fault.logged, {length}u);");
        emit!(self, "if first + {length}u <= LOG_WORDS {{");
        for (position, word) in [header].into_iter().chain(words).enumerate() {
            emit!(self, "fault.log[first + {position}u] = {word};");
        }
        self.push("}\n}");
    }

    fn bind_faults(&mut self) {
        self.shader.declare("Fault", |shader| {
            shader.bind(Binding::Fault, "fault", CellType::Record("Fault"), false);
            let record = include_str!("fault_record.wgsl");
            format!("const AXES = {AXES};\nconst LOG_WORDS = {LOG_WORDS}u;\n{record}")
        });
        if let FunctionKind::Kernel(_) = self.source {
            self.shader.declare("fail", |shader| {
                let ticket = shader.unsigned(Word::Ticket);
                format!("fn ticket() -> u32 {{ return {ticket}; }}\n{}", include_str!("fault.wgsl"))
            });
        }
    }

    /// Records a fault, with a wide index that says more, and stops this index's work.
    pub(super) fn fail_unless(
        &mut self,
        condition: &str,
        cause: Cause,
        index: impl Iterator<Item = String>,
    ) {
        self.bind_faults();
        // A join may run apart from its launch, and must go on to its group's barriers.
        if let FunctionKind::Helper(_) = self.source {
            let claims = "atomicExchange(&fault.claimed, 1u) == 0u";
            let record = format!("fault.ticket = 0u;\nfault.cause = {}u;", Cause::Join.number());
            return emit!(self, "if !({condition}) && {claims} {{\n{record}\n}}");
        }
        let cause = cause.number();
        let index = joined(index, ", ");
        emit!(self, "if !({condition}) {{\nfail({cause}u, array<i64, {AXES}>({index}));");
        if !self.escapes.is_empty() {
            self.push("atomicStore(&team_failed[0], 1u);");
        }
        self.escape();
        self.push("}");
    }

    /// Leaves the present member's work, or the whole body.
    pub(super) fn escape(&mut self) {
        match self.escapes.last() {
            Some(&label) => self.exit(label),
            None => emit!(self, "return {}();", self.result_type),
        }
    }
}
