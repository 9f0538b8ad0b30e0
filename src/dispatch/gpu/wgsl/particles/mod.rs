//! The entry point of the loop over particles: a group takes a run of one tile's particles.
//!
//! Its extra bindings follow those of a reduction. Nothing about the rank or the tiles is built in,
//! so one pipeline, with one way of rounding, serves every partition.

mod current;
mod deposit;
mod faces;
mod gather;
mod spline;

use std::fmt::Write;

pub(in crate::dispatch::gpu) use self::deposit::write_replay;
use super::maths::MathsModule;
use super::reduce::{GroupFold, REDUCTION_BINDINGS};
use super::storage::CellType;
use super::{Binding, Shader, Word, joined, type_name};
use crate::dispatch::gpu::particles::numbers::{Key, LoopNumbers};
use crate::dispatch::gpu::particles::windows::GroupWindows;
use crate::dispatch::plan::particles::stencil::Stencil;
use crate::dispatch::plan::particles::{MOST_AXES, ParticleLoop, status};
use crate::error::Result;
use crate::kernel::leaf::Leaf;
use crate::kernel::program::Operand;
use crate::kernel::scalar::ScalarType;
use crate::layout::AXES;

const STATUS: usize = REDUCTION_BINDINGS;
const MARKS: usize = STATUS + 1;
const ITEMS: usize = STATUS + 2;
const RECORDS: usize = STATUS + 3;

/// Writes the parts of one loop's shader.
struct LoopWriter<'a> {
    shader: &'a mut Shader,
    work: &'a ParticleLoop<'a>,
    numbers: &'a LoopNumbers,
    real: &'static str,
}

impl<'a> LoopWriter<'a> {
    fn new(shader: &'a mut Shader, work: &'a ParticleLoop<'a>, numbers: &'a LoopNumbers) -> Self {
        shader.import(MathsModule::Classify, work.real);
        Self { shader, work, numbers, real: type_name(work.real) }
    }

    /// The expression for a number from the host.
    fn number(&mut self, key: Key) -> String {
        let (position, ty) = self.numbers.find(key);
        match ty {
            ScalarType::U64 => self.shader.position_word(Word::Extra(position)),
            _ => self.shader.word(Word::Extra(position), ty),
        }
    }

    fn of_axis<const N: usize>(&mut self, axis: usize, names: [&'static str; N]) -> [String; N] {
        names.map(|name| self.number(Key::Axis(axis, name)))
    }

    fn of_stencil<const N: usize>(
        &mut self,
        stencil: usize,
        axis: usize,
        names: [&'static str; N],
    ) -> [String; N] {
        names.map(|name| self.number(Key::Stencil(stencil, axis, name)))
    }

    /// In scalars. Along a row it is constant, so that those accesses share their address.
    fn stride(&mut self, stencil: usize, axis: usize) -> String {
        let Stencil { array, components, .. } = self.work.stencils[stencil];
        match axis + 1 == self.work.axes.len() {
            true if self.shader.is_split(array) => "Position(1)".into(),
            true => format!("Position({components})"),
            false => self.number(Key::Stencil(stencil, axis, "stride")),
        }
    }

    /// The name of one of the launch's arrays.
    fn array(&mut self, array: usize) -> String {
        self.shader.position(array, self.work.launch.arrays()[array].ty, &[]);
        format!("array_{array}")
    }

    /// The name of a column, and the present particle's position in it.
    fn own_cell(&mut self, array: usize) -> (String, String) {
        let ty = self.work.launch.arrays()[array].ty;
        (format!("array_{array}"), self.shader.position(array, ty, &self.shader.own_index()))
    }

    fn axes(&self) -> std::ops::Range<usize> {
        0..self.work.axes.len()
    }

    /// `x0: f64, x1: f64` and the like.
    fn parameters(&self, stem: &str, count: usize) -> String {
        joined((0..count).map(|n| format!("{stem}{n}: {}", self.real)), ", ")
    }

    fn write_reports(&mut self) {
        self.shader.bind(
            Binding::Extra(STATUS),
            "status",
            CellType::Atomic(ScalarType::U32),
            false,
        );
        self.shader.bind(Binding::Extra(MARKS), "marks", CellType::Atomic(ScalarType::U32), false);
        let report = self.shader.atomic("atomicMax", "status", "word", "~slot");
        let mark = self.shader.atomic("atomicOr", "marks", "slot / 32u", "1u << (slot % 32u)");
        let note =
            self.shader.atomic("atomicStore", "status", &format!("{}u", status::ANY_MARKED), "1u");
        self.shader.add(format!(
            "var<private> slot: u32;
            var<private> corner: array<u32, {MOST_AXES}>;
            fn report(word: u32) {{ {report}; }}
            fn mark() {{
            {mark};
            {note};
            }}"
        ));
    }
}

/// Surrounds the kernel, which gives `results`.
pub(in crate::dispatch::gpu) fn write_loop(
    shader: &mut Shader,
    work: &ParticleLoop,
    numbers: &LoopNumbers,
    windows: &GroupWindows,
    results: &[Operand],
    leaves: Option<&[Leaf]>,
) -> Result<()> {
    let fold = leaves.map(|leaves| GroupFold::new(shader, results, leaves)).transpose()?;
    let threads = shader.mapping.threads();
    shader.resident_groups = Some(windows.groups()[1]);
    let mut writer = LoopWriter::new(shader, work, numbers);
    writer.write_reports();
    let mut start = String::new();
    let mut end = String::new();
    for (number, port) in work.launch.arguments.ports.iter().enumerate() {
        match port.bound() {
            None => start += &writer.write_gather(number, &windows.copies, threads)?,
            Some(_) => end += &writer.write_deposit(number, threads)?,
        }
    }
    if !end.is_empty() {
        start += &writer.write_windows(windows.deposit_words, threads);
        end.insert_str(0, "workgroupBarrier();\n");
    }
    if !start.is_empty() {
        start += "workgroupBarrier();\n";
    }
    let mut turn = String::from(match &fold {
        Some(_) => "take(body());\n",
        None if work.marks_results => "if body().v0 { mark(); }\n",
        None => "body();\n",
    });
    if let Some(motion) = &work.motion {
        turn = writer.load_position(motion) + &turn + &writer.write_faces(motion)?;
    }
    if let Some(fold) = fold {
        start += &fold.start;
        end += &fold.end;
    }

    let [first_item, groups, listed, unlisted, item_size, count] =
        ["first_item", "groups", "listed", "unlisted", "item_size", "count"]
            .map(|name| writer.number(Key::Loop(name)));
    let item_words = 2 + MOST_AXES;
    let mut corners = String::new();
    for axis in writer.axes() {
        let _ =
            writeln!(corners, "corner[{axis}] = items(number * {item_words}u + {}u);", 2 + axis);
    }
    shader.bind(Binding::Extra(ITEMS), "items", CellType::Scalar(ScalarType::U32), true);
    let entry = shader.entry(threads);
    let last = AXES - 1;
    let before = shader.before_loop.clone();
    let after = shader.after_loop.clone();
    // Subgroups start at multiples of 32, which keeps their loads within whole lines.
    shader.add(format!(
        "{entry}
        if group >= {groups} {{ return; }}
        let number = {first_item} + group;
        var begin = {unlisted} + (number - {listed}) * {item_size};
        var end = begin + {item_size};
        if number < {listed} {{
        begin = items(number * {item_words}u);
        end = items(number * {item_words}u + 1u);
        {corners}}}
        end = min(end, {count});
        let sorted_slots = select(0u, end - begin, number < {listed});
        {before}{start}
        for (slot = (begin & ~31u) + thread; slot < end; slot += {threads}u) {{
        if slot >= begin {{
        at[{last}] = bitcast<i64>(u64(slot));
        {turn}}}
        }}
        {end}{after}}}"
    ));
    Ok(())
}

/// The call that stands for a kernel's gather or deposit.
pub(super) fn port_call(port: usize, arguments: impl IntoIterator<Item = String>) -> String {
    format!("port_{port}({})", joined(arguments, ", "))
}
