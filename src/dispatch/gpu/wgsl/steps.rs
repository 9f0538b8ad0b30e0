//! The entry point that takes a tile through several steps.
//!
//! In each turn a plane is loaded, and every step computes one that lags behind that of the step before.
//! A thread keeps its own rows of the last few planes in registers. It gets other threads' cells from a
//! ring of planes in the group's memory, which were written in earlier turns, so a turn has one barrier.

use std::fmt::Write;
use std::ops::RangeInclusive;

use super::near::NearReads;
use super::{AxisWord, Shader, Word, joined, type_name};
use crate::dispatch::plan::fusion::{Beyond, Fusion};
use crate::kernel::scalar::ScalarType::{self, Bool, I32, I64, U32};
use crate::layout::{AXES, WideIndex};

const LAST: usize = AXES - 1;
const ROWS: usize = AXES - 2;

pub(in crate::dispatch::gpu) struct TimeTile {
    pub(in crate::dispatch::gpu) reads: NearReads,
    pub(in crate::dispatch::gpu) depth: usize,
    /// The threads across and down, and the rows of each.
    pub(in crate::dispatch::gpu) shape: [usize; 3],
    reach: WideIndex,
    beyond: [Beyond; AXES],
    /// The offsets along the march at which other threads' cells are read, and their components.
    ring: RangeInclusive<i64>,
    shared: Vec<usize>,
}

impl TimeTile {
    pub(in crate::dispatch::gpu) fn new(
        reads: NearReads,
        fusion: &Fusion,
        depth: usize,
        shape: [usize; 3],
    ) -> Self {
        let first = AXES - reads.dimensions;
        let is_aside = |offset: &WideIndex| offset.0[first + 1..].iter().any(|&along| along != 0);
        let aside = reads.numbers.iter().filter(|(offset, _)| is_aside(offset));
        let planes = aside.clone().map(|(offset, _)| offset[first]);
        let ring = planes.clone().min().unwrap_or(0)..=planes.max().unwrap_or(-1);
        let mut shared = Vec::from_iter(aside.map(|(_, component)| *component));
        shared.sort_unstable();
        shared.dedup();
        Self { reads, depth, shape, reach: fusion.reach, beyond: fusion.beyond, ring, shared }
    }

    pub(in crate::dispatch::gpu) fn has_rows(&self) -> bool {
        self.reads.dimensions == 3
    }

    pub(in crate::dispatch::gpu) fn threads(&self) -> usize {
        self.shape[0] * self.shape[1]
    }

    pub(in crate::dispatch::gpu) fn cells(&self) -> usize {
        self.threads() * self.shape[2]
    }

    /// The length and the number of the rows that the last step leaves right.
    pub(in crate::dispatch::gpu) fn kept(&self) -> [usize; 2] {
        let lost = |axis: usize| 2 * self.depth * self.reach[axis] as usize;
        let rows = (self.shape[1] * self.shape[2]).saturating_sub(lost(ROWS));
        [self.shape[0].saturating_sub(lost(LAST)), if self.has_rows() { rows } else { 1 }]
    }

    pub(in crate::dispatch::gpu) fn shared_bytes(&self) -> usize {
        self.shared.len()
            * self.depth
            * (self.shared_length() * self.number_bytes()).next_multiple_of(16)
    }

    /// The bytes that go to and from the group's memory for a cell and a step.
    pub(in crate::dispatch::gpu) fn shared_traffic(&self) -> f64 {
        let mut loads = Vec::new();
        for row in 0..self.shape[2] as i64 {
            let others = self.reads.numbers.iter().filter(|(offset, _)| !self.is_own(*offset, row));
            loads.extend(others.map(|(offset, n)| (offset.shifted(ROWS, row).0, n)));
        }
        loads.sort_unstable();
        loads.dedup();
        let numbers = loads.len() as f64 / self.shape[2] as f64 + self.shared.len() as f64;
        numbers * self.number_bytes() as f64
    }

    /// Those that a thread keeps from one turn to the next.
    pub(in crate::dispatch::gpu) fn register_words(&self) -> usize {
        let planes = self.depth * (self.reach[self.first()] + self.lag()) as usize + 1;
        planes * self.shape[2] * self.components() * self.number_bytes() / 4
    }

    pub(in crate::dispatch::gpu) fn settings(&self) -> Vec<usize> {
        let (reach, beyond) = (self.reach.0.map(|n| n as usize), self.beyond.map(|n| n as usize));
        let own = [&[self.depth][..], &self.shape, &reach, &beyond].concat();
        own.into_iter().chain(self.reads.settings()).collect()
    }

    fn first(&self) -> usize {
        AXES - self.reads.dimensions
    }

    fn scalar(&self) -> ScalarType {
        self.reads.arrays[0].1.element.components().0
    }

    fn components(&self) -> usize {
        self.reads.arrays[0].1.element.components().1
    }

    fn number_bytes(&self) -> usize {
        self.scalar().bytes().max(4)
    }

    /// The planes by which each step is behind the one before.
    fn lag(&self) -> i64 {
        self.reach[self.first()].max(self.ring.end() + 1)
    }

    fn slots(&self) -> usize {
        self.ring.clone().count() + 1
    }

    /// What the threads at a tile's edge read beyond it.
    fn padding(&self) -> usize {
        (self.rows_of(self.reach) * self.shape[0] as i64 + self.reach[LAST]) as usize
    }

    fn shared_length(&self) -> usize {
        self.slots() * (self.cells() + self.padding()) + self.padding()
    }

    fn rows_of(&self, offset: WideIndex) -> i64 {
        if self.has_rows() { offset[ROWS] } else { 0 }
    }

    /// Whether a thread has the cell at `offset` from its `row` itself.
    fn is_own(&self, offset: WideIndex, row: i64) -> bool {
        offset[LAST] == 0 && (0..self.shape[2] as i64).contains(&(row + self.rows_of(offset)))
    }

    /// Each row of a thread with each component.
    fn numbers(&self) -> impl Iterator<Item = (i64, usize)> {
        (0..self.shape[2] as i64).flat_map(|row| (0..self.components()).map(move |n| (row, n)))
    }

    /// The variable for a number after so many steps, at an offset from the next step's plane.
    fn register(&self, steps: usize, plane: i64, (row, component): (i64, usize)) -> String {
        format!("cell_{steps}_{}_{row}_{component}", plane + self.reach[self.first()])
    }

    /// The extra words are the tiles along and across the rows, the planes of a march, and the groups.
    /// Positions count from the start of the range.
    pub(in crate::dispatch::gpu) fn write(&self, shader: &mut Shader) {
        let (first, lag, depth) = (self.first(), self.lag(), self.depth as i64);
        let ty = type_name(self.scalar());
        (first..AXES).for_each(|axis| self.add_fold(shader, axis));
        let mut text = self.place(shader);
        let planes = -self.reach[first]..=lag;
        let mut shift = String::new();
        for steps in 0..self.depth {
            for component in &self.shared {
                let stored = type_name(if self.scalar() == Bool { U32 } else { self.scalar() });
                let name = format!("ring_{steps}_{component}");
                shader.workgroup_array(&name, stored, self.number_bytes(), self.shared_length());
            }
            for (plane, number) in
                planes.clone().flat_map(|n| self.numbers().map(move |one| (n, one)))
            {
                let name = self.register(steps, plane, number);
                let _ = writeln!(text, "var {name}: {ty};");
                if plane < lag {
                    let _ =
                        writeln!(shift, "{name} = {};", self.register(steps, plane + 1, number));
                }
            }
        }
        // Slot 0 is being written, and each other one was written so many turns ago.
        for slot in 0..self.slots() {
            let start = self.padding() + slot * (self.cells() + self.padding());
            let _ = writeln!(text, "var slot_{slot} = {start} + own;");
        }
        let _ = writeln!(shift, "let oldest = slot_{};", self.slots() - 1);
        shift.extend(
            (1..self.slots()).rev().map(|slot| format!("slot_{slot} = slot_{};\n", slot - 1)),
        );
        shift += "slot_0 = oldest;";

        let mut turn = String::new();
        for number @ (row, component) in self.numbers() {
            let _ = writeln!(text, "var coming_{row}_{component}: {ty};");
            let _ = writeln!(turn, "{} = coming_{row}_{component};", self.register(0, lag, number));
        }
        turn += &self.load(shader, "newest + 1");
        turn.extend((1..=self.depth).map(|step| self.step(shader, step)));
        turn += &self.share();
        let start = format!("begin_{first} - {}", depth * self.reach[first]);
        text += &self.load(shader, &start);
        let entry = shader.entry(self.threads());
        shader.add(format!(
            "{entry}\n{text}for (var newest = {start}; newest < end_{first} + {}; newest++) {{
            {turn}{shift}
            workgroupBarrier();
            }}\n}}",
            depth * lag
        ));
    }

    /// Adds the function that gives the index of the cell which a position stands for.
    fn add_fold(&self, shader: &mut Shader, axis: usize) {
        let begin = shader.word(Word::Range(AxisWord::Begin, axis), I64);
        let count = shader.word(Word::Range(AxisWord::Count, axis), I32);
        let folded = match self.beyond[axis] {
            Beyond::Unknown => "p".into(),
            Beyond::Images => {
                format!("select(select(p, p + {count}, p < 0), p - {count}, p >= {count})")
            }
            Beyond::Mirrors => format!("min(max(p, -1 - p), 2 * {count} - 1 - p)"),
        };
        shader.add(format!(
            "fn fold_{axis}(p: i32) -> i64 {{ return {begin} + i64(min(max({folded}, 0), {count} - 1)); }}"
        ));
    }

    /// Defines the box that the group writes, and the thread's first position on each axis of the tile.
    fn place(&self, shader: &mut Shader) -> String {
        let [across, down, march, groups] = [0, 1, 2, 3].map(|n| shader.word(Word::Extra(n), I32));
        let ([width, _, rows], [kept_length, kept_rows]) = (self.shape, self.kept());
        let mut text = format!(
            "let tile = i32(group);
            if tile >= {groups} {{ return; }}
            let column = i32(thread % {width}u);
            let row = i32(thread / {width}u) * {rows};
            let own = row * {width} + column;\n"
        );
        for axis in self.first()..AXES {
            let (number, extent, within) = match axis {
                LAST => (format!("tile % {across}"), kept_length.to_string(), "column"),
                ROWS if self.has_rows() => {
                    (format!("tile / {across} % {down}"), kept_rows.to_string(), "row")
                }
                _ => (format!("tile / ({across} * {down})"), march.clone(), "0"),
            };
            let overlap = self.depth as i64 * self.reach[axis];
            let margin = if self.beyond[axis] == Beyond::Unknown { overlap } else { 0 };
            let count = shader.word(Word::Range(AxisWord::Count, axis), I32);
            let _ = writeln!(
                text,
                "let begin_{axis} = {margin} + ({number}) * {extent};
                let end_{axis} = min(begin_{axis} + {extent}, {count} - {margin});
                let position_{axis} = begin_{axis} - {overlap} + {within};"
            );
            if axis == LAST {
                // A cell in a mirror has its neighbours on the other sides.
                let is_mirrored = self.beyond[LAST] == Beyond::Mirrors;
                let _ = writeln!(
                    text,
                    "at[{LAST}] = fold_{LAST}(position_{LAST});
                    let right = select(1, -1, {is_mirrored} && (position_{LAST} < 0 || position_{LAST} >= {count}));"
                );
            }
        }
        if self.has_rows() {
            text.extend(
                (0..rows)
                    .map(|row| format!("let row_{row} = fold_{ROWS}(position_{ROWS} + {row});\n")),
            );
        }
        text
    }

    fn go_to(&self, row: i64) -> String {
        if self.has_rows() { format!("at[{ROWS}] = row_{row};\n") } else { String::new() }
    }

    /// The position of a component of the cell `at` in the input or the output.
    fn position(&self, shader: &mut Shader, which: usize, component: usize) -> (String, String) {
        let (array, ty) = self.reads.arrays[which];
        let cell = shader.position(array, ty, &shader.own_index());
        (format!("array_{array}"), shader.component_at(array, &cell, component))
    }

    fn load(&self, shader: &mut Shader, plane: &str) -> String {
        let mut text = format!("at[{0}] = fold_{0}({plane});\n", self.first());
        for (row, component) in self.numbers() {
            let (array, position) = self.position(shader, 0, component);
            let value = shader.load(&array, &position);
            let _ = writeln!(text, "{}coming_{row}_{component} = {value};", self.go_to(row));
        }
        text
    }

    fn step(&self, shader: &mut Shader, step: usize) -> String {
        let (first, ty) = (self.first(), type_name(self.scalar()));
        let plane = format!("newest - {}", step as i64 * self.lag());
        // The ring's edge holds any words, and a narrow number may index a table unchecked.
        let mask = match self.scalar() {
            ScalarType::U8 => " & 0xffu",
            ScalarType::U16 => " & 0xffffu",
            _ => "",
        };
        let mut text = format!("at[{first}] = fold_{first}({plane});\n");
        for row in 0..self.shape[2] as i64 {
            text += &self.go_to(row);
            for (number, &(offset, component)) in self.reads.numbers.iter().enumerate() {
                let other_row = row + self.rows_of(offset);
                let value = if self.is_own(offset, row) {
                    self.register(step - 1, offset[first], (other_row, component))
                } else {
                    let (slot, down) =
                        (self.ring.end() + 1 - offset[first], other_row * self.shape[0] as i64);
                    format!(
                        "{ty}(ring_{}_{component}[slot_{slot} + ({down}) + right * ({})]{mask})",
                        step - 1,
                        offset[LAST]
                    )
                };
                let _ = writeln!(text, "near_{number} = {value};");
            }
            let is_needed = (first..AXES).map(|axis| {
                let position = match axis {
                    _ if axis == first => plane.clone(),
                    LAST => format!("position_{LAST}"),
                    _ => format!("position_{axis} + {row}"),
                };
                let margin = (self.depth - step) as i64 * self.reach[axis];
                format!(
                    "({position} >= begin_{axis} - {margin}) & ({position} < end_{axis} + {margin})"
                )
            });
            let is_needed = joined(is_needed, " & ");
            // Other cells hold any numbers, but a branch would keep the rows from overlapping.
            let runs = if self.reads.may_stop { &is_needed } else { "true" };
            let _ = writeln!(text, "if {runs} {{ body(); }}");
            for component in 0..self.components() {
                let result = format!("result_{component}");
                let _ = if step < self.depth {
                    writeln!(
                        text,
                        "{} = {result};",
                        self.register(step, self.lag(), (row, component))
                    )
                } else {
                    let (array, position) = self.position(shader, 1, component);
                    writeln!(
                        text,
                        "if {is_needed} {{ {} }}",
                        shader.store(&array, &position, &result)
                    )
                };
            }
        }
        text
    }

    /// Gives the other threads the planes that they first read in the next turn.
    fn share(&self) -> String {
        let mut text = String::new();
        let stored = type_name(if self.scalar() == Bool { U32 } else { self.scalar() });
        for steps in 0..self.depth {
            for number @ (row, component) in self.numbers().filter(|(_, n)| self.shared.contains(n))
            {
                let (down, value) =
                    (row * self.shape[0] as i64, self.register(steps, self.ring.end() + 1, number));
                let _ = writeln!(
                    text,
                    "ring_{steps}_{component}[slot_0 + {down}] = {stored}({value});"
                );
            }
        }
        text
    }
}
