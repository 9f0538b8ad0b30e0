//! Prints PTX from naga's checked form of a shader.
//!
//! Every function is inlined and every value split into scalars. NVIDIA's driver does the rest of the
//! optimising. Each float operation names its rounding, which forbids the driver to fuse it with another.

mod arithmetic;
mod code;
mod expression;
mod memory;
mod statement;
mod value;

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, Binding, BuiltIn, GlobalVariable};

use self::code::{Code, Term};
use self::expression::Frame;
use self::value::{Address, Space, Value};
use super::WARP;
use crate::dispatch::driver::ShaderSource;
use crate::error::{Result, bail, error};
use crate::kernel::scalar::ScalarType::{U32, U64};

/// The bytes of parameters that every driver lets a kernel have.
const MOST_PARAMETER_BYTES: usize = 4096;

/// A kernel with one parameter: the address of each array, and then the shader's words.
pub(super) struct Ptx {
    pub(super) text: String,
    pub(super) name: String,
    pub(super) threads: u32,
    pub(super) shared_bytes: u32,
    /// The words are too many, so the parameter ends with their address instead.
    pub(super) has_words_in_memory: bool,
}

struct Printer<'a> {
    module: &'a naga::Module,
    code: Code,
    /// A pointer to each global variable.
    globals: Vec<Value<'a>>,
    /// The variable that tells which lanes take part in a subgroup operation.
    partners: Option<Term>,
    has_long_arrays: bool,
    shared_bytes: u32,
}

pub(super) fn print(source: &ShaderSource) -> Result<Ptx> {
    let module = &checked(source.wgsl)?;
    let arrays = source.is_read_only.len();
    let has_words_in_memory = 8 * arrays + source.parameter_bytes > MOST_PARAMETER_BYTES;
    let mut printer = Printer {
        module,
        code: Code::default(),
        globals: Vec::new(),
        partners: None,
        has_long_arrays: source.has_long_arrays,
        shared_bytes: 0,
    };
    for (_, variable) in module.global_variables.iter() {
        let pointer = printer.global(variable, arrays, has_words_in_memory)?;
        printer.globals.push(pointer);
    }
    let entry = &module.entry_points[0];
    let inputs = entry.function.arguments.iter().map(|input| printer.built_in(&input.binding));
    let inputs = inputs.collect::<Result<_>>()?;
    printer.inline(&entry.function, inputs)?;

    // A profiler shows this name.
    let letters = source.label.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    let name = format!("halofield_{}", String::from_iter(letters));
    let threads = entry.workgroup_size[0];
    let bytes = 8 * arrays + if has_words_in_memory { 8 } else { source.parameter_bytes };
    let text = format!(
        ".version 7.0\n.target sm_70\n.address_size 64\n\
         .extern .shared .align 16 .b8 group_memory[];\n\
         .visible .entry {name}(.param .align 8 .b8 parameters[{bytes}])\n\
         .maxntid {threads}\n{}{{\n{}ret;\n}}\n",
        source.resident_groups.map_or(String::new(), |groups| format!(".minnctapersm {groups}\n")),
        printer.code.finish()
    );
    Ok(Ptx { text, name, threads, shared_bytes: printer.shared_bytes, has_words_in_memory })
}

fn checked(wgsl: &str) -> Result<naga::Module> {
    let refused = |cause: String| error!(Device, "its shader was refused: {cause}");
    let module =
        naga::front::wgsl::parse_str(wgsl).map_err(|cause| refused(cause.emit_to_string(wgsl)))?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(&module).map_err(|cause| refused(cause.emit_to_string(wgsl)))?;
    Ok(module)
}

/// For a part of WGSL that none of the library's shaders uses.
fn unsupported<T>(what: &dyn std::fmt::Debug) -> Result<T> {
    bail!(Device, "its shader has {what:?}, which the CUDA driver cannot print")
}

impl<'a> Printer<'a> {
    fn global(
        &mut self,
        variable: &'a GlobalVariable,
        arrays: usize,
        has_words_in_memory: bool,
    ) -> Result<Value<'a>> {
        let pointee = &self.module.types[variable.ty].inner;
        let mut address_at = |slot: usize| {
            let address =
                self.code.define("ld.param.u64", U64, &format!("[parameters+{}]", 8 * slot));
            self.code.apply("cvta.to.global.u64", U64, &[address])
        };
        let (space, at) = match (variable.space, &variable.binding) {
            (AddressSpace::Uniform, _) if has_words_in_memory => {
                (Space::ReadOnly, address_at(arrays))
            }
            (AddressSpace::Uniform, _) => {
                (Space::Parameters, Term::constant(U32, 8 * arrays as u64))
            }
            (AddressSpace::Storage { access }, Some(binding)) => {
                let is_written = access.contains(naga::StorageAccess::STORE);
                let space = if is_written { Space::Global } else { Space::ReadOnly };
                (space, address_at(binding.binding as usize - 1))
            }
            (AddressSpace::WorkGroup, _) => {
                let start = self.shared_bytes;
                self.shared_bytes += pointee.size(self.module.to_ctx()).next_multiple_of(16);
                (Space::Shared, self.code.define("mov.u32", U32, "group_memory").plus(start.into()))
            }
            (AddressSpace::Private, _) => {
                let first = match variable.init {
                    Some(init) => self.value(&Frame::of_constants(self.module), init)?,
                    None => self.zero(variable.ty)?,
                };
                let registers = self.code.copy_of(&first);
                if variable.name.as_deref() == Some("partners") {
                    self.partners = Some(registers.scalar());
                }
                return Ok(Value::Variable(registers.into()));
            }
            (other, _) => return unsupported(&other),
        };
        Ok(Value::Memory(Address { space, at, pointee }))
    }

    /// Groups and threads are numbered along the first axis alone.
    fn built_in(&mut self, binding: &Option<Binding>) -> Result<Value<'a>> {
        let mut special = |name| Value::Scalar(self.code.define("mov.u32", U32, name));
        let number = |number| Value::Scalar(Term::constant(U32, number));
        let Some(Binding::BuiltIn(built_in)) = binding else { return unsupported(binding) };
        Ok(match built_in {
            BuiltIn::LocalInvocationIndex => special("%tid.x"),
            BuiltIn::WorkGroupId => Value::Parts(vec![special("%ctaid.x"), number(0), number(0)]),
            BuiltIn::NumWorkGroups => {
                Value::Parts(vec![special("%nctaid.x"), number(1), number(1)])
            }
            BuiltIn::SubgroupInvocationId => special("%laneid"),
            BuiltIn::SubgroupSize => number(WARP as u64),
            other => return unsupported(other),
        })
    }
}
