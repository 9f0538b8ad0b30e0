//! Writes WGSL: a kernel's typed form as a function, and the entry points around it.

mod array;
mod atomic;
mod collective;
mod copy;
mod function;
mod in_place;
mod lines;
mod maths;
mod near;
mod operation;
mod particles;
mod range;
mod reduce;
mod rows;
mod scan;
mod sort;
mod steps;
mod storage;
mod team;

use std::collections::{BTreeSet, HashSet};

use self::collective::Monoid;
pub(super) use self::copy::write_copy;
pub(super) use self::in_place::write_pass;
pub(super) use self::lines::{LineEnd, LinePass, LineTile, LineWord};
use self::maths::{LITERALS, MathsModule};
use self::storage::CellType;
use super::grid::Mapping;
use crate::dispatch::driver::INTRINSICS;
use crate::dispatch::driver::adapter::GpuInfo;
use crate::kernel::leaf::Leaf;
use crate::kernel::scalar::ScalarType;
use crate::layout::AXES;

pub(super) use self::near::NearReads;
pub(super) use self::particles::{write_loop, write_replay};
pub(super) use self::range::write_for;
pub(super) use self::reduce::{
    DIGIT_WORDS, ITEMS_PER_THREAD, REDUCING_GROUPS, REDUCTION_BINDINGS, joined_words,
    write_deliver, write_join, write_shares,
};
pub(super) use self::rows::write_row_copy;
pub(super) use self::scan::{ScanSink, items_per_thread, write_scan, write_scan_of_totals};
pub(super) use self::sort::SortTile;
pub(super) use self::steps::TimeTile;
pub(super) use self::storage::{Form, Paging, StorageBinding};

/// What a shader may ask about one axis of its grid.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AxisWord {
    Begin,
    End,
    Step,
    Count,
    Span,
    ThreadShift,
    /// The boxes from one band to the next.
    Band,
    Divisor,
    Reciprocal,
    ReciprocalShift,
}

/// What a shader may ask about its grid as a whole.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fact {
    FirstGroup,
    /// Those that cover the range.
    Groups,
    RunningGroups,
    IsFlat,
    /// The logarithm of the cells that a thread takes along the first axis.
    Turns,
    Items,
    /// As the policy has it, which a scan's own groups need not follow.
    GroupSize,
    Grid,
}

/// What a shader may ask about one axis of an array's guard.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum GuardBound {
    ReadableBegin,
    ReadableEnd,
    OwnedBegin,
    OwnedEnd,
    Radius,
    /// The length of the rows if they wrap, else 0.
    Period,
}

/// A number that the host supplies with each dispatch. Axes are counted as in a wide index.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Word {
    Range(AxisWord, usize),
    Grid(Fact),
    Origin(usize),
    Stride(usize, usize),
    /// From one component to the next, in an array that is stored by those.
    ComponentStride(usize),
    Guard(usize, GuardBound, usize),
    LacksCorners(usize),
    Parameter(usize),
    Ticket,
    /// A reduction's state already holds something.
    HasBegun,
    /// Known to one entry point and to the code that dispatches it.
    Extra(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    Array(usize),
    Fault,
    Extra(usize),
}

/// A shader that is being written. It gets only the words and bindings that it asks for.
pub(super) struct Shader {
    text: String,
    declared: HashSet<String>,
    monoids: Vec<(Vec<Leaf>, Monoid)>,
    pub(super) words: Vec<(Word, ScalarType)>,
    pub(super) bindings: Vec<StorageBinding>,
    pub(super) workgroup_bytes: usize,
    /// For each of a kernel's arrays, the written one whose binding it shares, if any.
    pub(super) aliases: Vec<Option<usize>>,
    /// For each of them, whether it is stored by component.
    pub(super) splits: Vec<bool>,
    near_reads: Option<NearReads>,
    pub(super) needs_f64: bool,
    pub(super) needs_wide_atomics: bool,
    /// The parts of the library of functions that it calls, each with its precision.
    maths: BTreeSet<(MathsModule, bool)>,
    has_f64: bool,
    has_subgroups: bool,
    /// If it is known, so that divisions by it become shifts.
    subgroup_width: Option<usize>,
    has_device_fence: bool,
    rounds_as_written: bool,
    /// A function through which each float result goes, while one that is to be exact is written.
    float_guard: Option<&'static str>,
    /// As [`ShaderSource`](crate::dispatch::driver::ShaderSource) has it.
    pub(super) resident_groups: Option<usize>,
    dimensions: usize,
    strided: bool,
    mapping: Mapping,
    /// For a team: the GPU's threads for each of its own.
    team_lanes: Option<usize>,
    /// Statements for each team, and for each group around its loop over the range.
    start_of_team: String,
    before_loop: String,
    after_loop: String,
    names_made: usize,
}

impl Shader {
    pub(super) fn new(GpuInfo { adapter, limits, .. }: &GpuInfo) -> Self {
        Self {
            text: String::new(),
            declared: HashSet::new(),
            monoids: Vec::new(),
            words: Vec::new(),
            bindings: Vec::new(),
            workgroup_bytes: 0,
            aliases: Vec::new(),
            splits: Vec::new(),
            near_reads: None,
            rounds_as_written: limits.rounds_as_written,
            float_guard: None,
            needs_f64: false,
            needs_wide_atomics: false,
            maths: BTreeSet::new(),
            has_f64: adapter.has_f64,
            has_subgroups: adapter.has_subgroups,
            subgroup_width: limits.has_one_subgroup_width.then_some(limits.narrowest_subgroup),
            has_device_fence: limits.has_device_fence,
            resident_groups: None,
            dimensions: 0,
            strided: false,
            mapping: Mapping::Boxes,
            team_lanes: None,
            start_of_team: String::new(),
            before_loop: String::new(),
            after_loop: String::new(),
            names_made: 0,
        }
    }

    pub(super) fn set_range(&mut self, dimensions: usize, strided: bool, mapping: Mapping) {
        (self.dimensions, self.strided, self.mapping) = (dimensions, strided, mapping);
        self.add(format!("var<private> at: array<i64, {AXES}>;\nvar<private> item: u64;"));
    }

    /// The kernel's axes, counted as in a wide index.
    fn axes(&self) -> std::ops::Range<usize> {
        AXES - self.dimensions..AXES
    }

    fn add(&mut self, item: impl AsRef<str>) {
        self.text += item.as_ref();
        self.text.push('\n');
    }

    /// Adds the item that `write` gives, unless one of this name is there.
    fn declare(&mut self, name: &str, write: impl FnOnce(&mut Self) -> String) {
        if self.declared.insert(name.into()) {
            let item = write(self);
            self.add(item);
        }
    }

    fn fresh_name(&mut self, stem: &str) -> String {
        self.names_made += 1;
        format!("{stem}_{}", self.names_made)
    }

    /// The expression for a word.
    fn word(&mut self, word: Word, ty: ScalarType) -> String {
        self.note_type(ty);
        let number =
            self.words.iter().position(|known| *known == (word, ty)).unwrap_or_else(|| {
                self.words.push((word, ty));
                self.words.len() - 1
            });
        if ty == ScalarType::Bool {
            format!("(words.w{number} != 0u)")
        } else {
            format!("words.w{number}")
        }
    }

    fn unsigned(&mut self, word: Word) -> String {
        self.word(word, ScalarType::U32)
    }

    /// For a position in an array that may be long, or the distance between two.
    fn position_word(&mut self, word: Word) -> String {
        format!("Position({})", self.word(word, ScalarType::U64))
    }

    fn note_type(&mut self, ty: ScalarType) {
        self.needs_f64 |= ty == ScalarType::F64;
    }

    fn note_cells(&mut self, cell: CellType) {
        self.note_type(cell.scalar());
        self.needs_wide_atomics |= matches!(cell, CellType::Atomic(ty) if ty.bits() == 64);
    }

    /// The text reaches an array through the functions that [`storage`] names.
    fn bind(&mut self, binding: Binding, name: &str, cell: CellType, is_read_only: bool) {
        if self.declared.insert(name.into()) {
            self.note_cells(cell);
            let atomics = BTreeSet::new();
            self.bindings.push(StorageBinding {
                binding,
                cell,
                is_read_only,
                may_be_long: matches!(binding, Binding::Array(_)),
                name: name.into(),
                atomics,
            });
        }
    }

    /// For an extra array whose functions take a `Position`, as those of a kernel's own arrays do.
    fn bind_long(&mut self, extra: usize, name: &str, cell: CellType, is_read_only: bool) {
        self.bind(Binding::Extra(extra), name, cell, is_read_only);
        self.binding_of(name).expect("it has been bound").may_be_long = true;
    }

    fn binding_of(&mut self, array: &str) -> Option<&mut StorageBinding> {
        self.bindings.iter_mut().find(|storage| storage.name == array)
    }

    /// The expression for a cell of an array, which is bound or in the group's memory.
    fn load(&mut self, array: &str, position: &str) -> String {
        match self.binding_of(array) {
            Some(_) => format!("{array}({position})"),
            None => format!("{array}[{position}]"),
        }
    }

    /// The statement that sets such a cell.
    fn store(&mut self, array: &str, position: &str, value: &str) -> String {
        match self.binding_of(array) {
            Some(_) => format!("set_{array}({position}, {value});"),
            None => format!("{array}[{position}] = {value};"),
        }
    }

    /// The call of the atomic built-in `operation` for such a cell.
    fn atomic(&mut self, operation: &str, array: &str, position: &str, operands: &str) -> String {
        match self.binding_of(array) {
            Some(storage) => {
                storage.atomics.insert(operation.into());
                format!("{operation}_{array}({position}, {operands})")
            }
            None => format!("{operation}(&{array}[{position}], {operands})"),
        }
    }

    fn workgroup_array(&mut self, name: &str, element: &str, element_bytes: usize, length: usize) {
        self.workgroup_bytes += (element_bytes * length.max(1)).next_multiple_of(16);
        self.add(format!("var<workgroup> {name}: array<{element}, {}>;", length.max(1)));
    }

    /// The struct with these members, `v0`, `v1` and so on.
    fn values(&mut self, members: &[ScalarType]) -> String {
        members.iter().for_each(|ty| self.note_type(*ty));
        let name = format!("Values_{}", joined(members.iter().map(|ty| type_name(*ty)), "_"));
        self.declare(&name, |_| {
            let members =
                members.iter().enumerate().map(|(n, ty)| format!("v{n}: {}", type_name(*ty)));
            // A struct cannot be empty.
            let members = Some(joined(members, ", ")).filter(|list| !list.is_empty());
            format!("struct {name} {{ {} }}", members.unwrap_or("unused: u32".into()))
        });
        name
    }

    /// The start of the entry point, after which `thread` and `group` are defined.
    fn entry(&mut self, threads: usize) -> String {
        let mut inputs = String::from(
            "@builtin(local_invocation_index) local: u32, @builtin(workgroup_id) id: vec3<u32>, \
             @builtin(num_workgroups) size: vec3<u32>",
        );
        let mut start = String::from("thread = local;\nlet group = id.y * size.x + id.x;");
        self.add("var<private> thread: u32;");
        if self.declared.contains("lane") {
            inputs += ", @builtin(subgroup_invocation_id) own_lane: u32, @builtin(subgroup_size) width: u32";
            start += "\nlane = own_lane;";
            start.extend(self.subgroup_width.is_none().then_some("\nlanes = width;"));
        }
        format!("@compute @workgroup_size({threads})\nfn main({inputs}) {{\n{start}")
    }

    pub(super) fn parameter_bytes(&self) -> usize {
        (8 * self.words.len().max(1)).next_multiple_of(16)
    }

    pub(super) fn source(&self, form: &Form, has_float_atomics: bool) -> String {
        // Each word takes 8 bytes whatever its type, so the host can write them all alike.
        let member = |(number, (_, ty)): (usize, &(Word, ScalarType))| {
            let ty = if *ty == ScalarType::Bool { ScalarType::U32 } else { *ty };
            format!("@size(8) w{number}: {},\n", type_name(ty))
        };
        let members = joined(self.words.iter().enumerate().map(member), "");
        let members = if members.is_empty() { "unused: u32".into() } else { members };
        let mut text = String::from(if self.has_f64 { "enable wgpu_f64;\n" } else { "" });
        text += &format!(
            "struct Words {{\n{members}}}\n@group(0) @binding(0) var<uniform> words: Words;\n"
        );
        text += &format!("alias Position = {};\n", if form.is_long { "u64" } else { "u32" });
        text += &format!("const HAS_FLOAT_ATOMICS = {has_float_atomics};\n");
        let mut binding = 1;
        for (storage, &paging) in self.bindings.iter().zip(&form.pagings) {
            text += &storage.declare(binding, paging);
            binding += Paging::bindings(paging);
        }
        text += &self.text;
        text += LITERALS;
        text.extend(self.maths.iter().map(|(module, is_wide)| module.text(*is_wide)));
        text + INTRINSICS
    }
}

fn type_name(ty: ScalarType) -> &'static str {
    match ty {
        ScalarType::Bool => "bool",
        ScalarType::I32 => "i32",
        ScalarType::U8 | ScalarType::U16 | ScalarType::U32 => "u32",
        ScalarType::I64 => "i64",
        ScalarType::U64 => "u64",
        ScalarType::F32 => "f32",
        ScalarType::F64 => "f64",
    }
}

fn joined(parts: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    parts.into_iter().map(|part| part.as_ref().to_owned()).collect::<Vec<_>>().join(separator)
}
