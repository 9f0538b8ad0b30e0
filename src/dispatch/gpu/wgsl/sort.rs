//! The shaders of a radix sort.
//!
//! Statements are written out for each of a thread's keys, which keeps those in registers whether
//! or not a driver unrolls loops.

use super::collective::Monoid;
use super::storage::{CellType, around_position};
use super::{Binding, Shader, Word, joined};
use crate::dispatch::plan::sort::DIGITS;
use crate::error::Result;
use crate::kernel::scalar::ScalarType;

/// A band is the threads that share a counter for each digit, so their number bounds the memory.
const BANDS: usize = 8;

/// A band's members are the bits of a word.
const WIDEST_BAND: usize = 32;

/// Narrower subgroups would make tiles too small to pay.
const NARROWEST_BAND: usize = 8;

/// The words of a dispatch of [`SortTile::write_count`] or [`SortTile::write_scatter`].
const PASS_WORDS: [&str; 7] =
    ["key_count", "chunk_tiles", "tiles", "chunks", "shift", "flip_if_clear", "flip_if_set"];

/// The words of a dispatch of [`SortTile::write_scan`].
const SCAN_WORDS: [&str; 3] = ["first_cell", "cells", "stride"];

/// The keys that one group sorts at a time, and how its threads share them.
#[derive(Clone, Copy)]
pub(in crate::dispatch::gpu) struct SortTile {
    key_words: usize,
    value_words: usize,
    uses_ballots: bool,
    band: usize,
    pub(in crate::dispatch::gpu) is_table_paged: bool,
}

impl SortTile {
    pub(in crate::dispatch::gpu) fn new(
        key_bytes: usize,
        value_bytes: usize,
        narrowest_subgroup: Option<usize>,
    ) -> Self {
        let width = narrowest_subgroup.filter(|&width| width >= NARROWEST_BAND);
        Self {
            key_words: key_bytes / 4,
            value_words: value_bytes / 4,
            uses_ballots: width.is_some(),
            band: width.unwrap_or(WIDEST_BAND).min(WIDEST_BAND),
            is_table_paged: false,
        }
    }

    pub(in crate::dispatch::gpu) fn keys(self) -> usize {
        self.threads() * self.keys_per_thread()
    }

    fn threads(self) -> usize {
        BANDS * self.band
    }

    /// As many as fit in 32 KiB beside the counters and, without ballots, the masks.
    fn keys_per_thread(self) -> usize {
        (if self.uses_ballots { 16 } else { 12 }) / self.cell_words()
    }

    /// The width of a slot in the group's memory.
    fn cell_words(self) -> usize {
        self.key_words.max(self.value_words).min(2)
    }

    /// Binds the table and the keys.
    pub(in crate::dispatch::gpu) fn write_count(self, shader: &mut Shader) -> Result<()> {
        self.bind_table_and_keys(shader, false);
        shader.workgroup_array("counts", "atomic<u32>", 4, DIGITS);
        shader.add(concat!(include_str!("sort/digit.wgsl"), include_str!("sort/count.wgsl")));
        let load = self.each_key(|k| format!("let key_{k} = load_key(first + {k}u * THREADS);"));
        let count = self.each_key(|k| {
            format!("if first + {k}u * THREADS < key_count() {{ atomicAdd(&counts[digit_of(key_{k})], 1u); }}")
        });
        shader.add(format!(
            "fn work(chunk: u32) {{
                for (var digit = thread; digit < DIGITS; digit += THREADS) {{
                    atomicStore(&counts[digit], 0u);
                }}
                let end = min((chunk + 1u) * chunk_tiles(), tiles());
                for (var tile = chunk * chunk_tiles(); tile < end; tile++) {{
                    let first = tile * TILE + thread;
                    {load}
                    note_counts(tile);
                    {count}
                }}
                note_counts(tiles() + chunk);
            }}"
        ));
        self.finish(shader, &PASS_WORDS);
        Ok(())
    }

    /// Binds the table.
    pub(in crate::dispatch::gpu) fn write_scan(self, shader: &mut Shader) -> Result<()> {
        shader.bind(Binding::Extra(0), "table", CellType::Scalar(ScalarType::U32), false);
        self.add_sum_before(shader)?;
        let [table, end] = around_position("table", self.is_table_paged);
        shader.add(format!(include_str!("sort/scan.wgsl.fmt"), table = table, end = end));
        self.finish(shader, &SCAN_WORDS);
        Ok(())
    }

    /// Binds the table, the keys and the values, then the targets for those two.
    pub(in crate::dispatch::gpu) fn write_scatter(self, shader: &mut Shader) -> Result<()> {
        let unit_words = if self.value_words == 2 { 2 } else { 1 };
        self.bind_table_and_keys(shader, true);
        shader.bind(Binding::Extra(2), "from_values", type_of(unit_words), true);
        shader.bind(Binding::Extra(3), "to_keys", type_of(self.key_words), false);
        shader.bind(Binding::Extra(4), "to_values", type_of(unit_words), false);
        shader.add(format!(
            "alias Value = {};
            alias Cell = {};
            const VALUE_WORDS = {}u;
            fn as_key(cell: Cell) -> Key {{ return vec2<u32>(cell).{}; }}
            fn as_value(cell: Cell) -> Value {{ return vec2<u32>(cell).{}; }}",
            type_of(unit_words).value(),
            type_of(self.cell_words()).value(),
            self.value_words,
            &"xy"[..self.key_words],
            &"xy"[..unit_words],
        ));
        shader.workgroup_array("staged", "Cell", 4 * self.cell_words(), self.keys());
        shader.workgroup_array("counts", "atomic<u32>", 4, BANDS * DIGITS);
        shader.workgroup_array("offsets", "u32", 4, DIGITS);
        // With subgroups this also declares `lane` and `lanes`.
        self.add_sum_before(shader)?;
        let rank = if self.uses_ballots {
            include_str!("sort/rank_by_ballots.wgsl")
        } else {
            shader.workgroup_array("masks", "atomic<u32>", 4, BANDS * DIGITS);
            include_str!("sort/rank_by_masks.wgsl")
        };
        shader.add([include_str!("sort/digit.wgsl"), rank].concat());
        let [table, end] = around_position("table", self.is_table_paged);
        shader.add(format!(include_str!("sort/scatter.wgsl.fmt"), table = table, end = end));
        let move_keys = self.move_keys();
        let move_values = self.move_values();
        // A dispatch may have a few groups too many.
        shader.add(format!(
            "fn work(tile: u32) {{
                if tile >= tiles() {{ return; }}
                let filled = min(key_count() - tile * TILE, TILE);
                let first = tile * TILE + thread / BAND * BAND * ITEMS + thread % BAND;
                {move_keys}
                {move_values}
            }}"
        ));
        self.finish(shader, &PASS_WORDS);
        Ok(())
    }

    fn move_keys(self) -> String {
        [
            self.each_key(|k| format!("let index_{k} = first + {k}u * BAND;")),
            self.each_key(|k| format!("let key_{k} = load_key(index_{k});")),
            "start_tile(tile);".into(),
            // Past the end, keys take the last digit and so the last slots, which are not written out.
            self.each_key(|k| format!("let digit_{k} = select(DIGITS - 1u, digit_of(key_{k}), index_{k} < key_count());")),
            self.each_key(|k| format!("let rank_{k} = rank_in_band(digit_{k});")),
            "assign_slots();".into(),
            self.each_key(|k| format!("let slot_{k} = atomicLoad(&counts[counter_of(digit_{k})]) + rank_{k};")),
            self.each_key(|k| format!("staged[slot_{k}] = Cell(key_{k});")),
            "workgroupBarrier();".into(),
            self.each_key(|k| format!("let out_{k} = thread + {k}u * THREADS;")),
            self.each_key(|k| format!("let sorted_{k} = as_key(staged[out_{k}]);")),
            self.each_key(|k| format!("let place_{k} = offsets[digit_of(sorted_{k})] + out_{k};")),
            self.each_key(|k| format!("if out_{k} < filled {{ set_to_keys(place_{k}, sorted_{k}); }}")),
        ]
        .join("\n")
    }

    fn move_values(self) -> String {
        let between_barriers =
            |stores: String| format!("\nworkgroupBarrier();\n{stores}\nworkgroupBarrier();\n");
        match self.value_words {
            0 => String::new(),
            // They go the way that their keys went, once every thread has read those.
            1 | 2 => self.each_key(|k| {
                format!("let value_{k} = from_values(min(index_{k}, key_count() - 1u));")
            }) + &between_barriers(
                self.each_key(|k| format!("staged[slot_{k}] = Cell(value_{k});")),
            ) + &self.each_key(|k| {
                format!(
                    "if out_{k} < filled {{ set_to_values(place_{k}, as_value(staged[out_{k}])); }}"
                )
            }),
            // They do not fit in the slots, which instead say where each comes from and goes to.
            _ => {
                between_barriers(self.each_key(|k| {
                    format!("staged[slot_{k}] = vec2(index_{k}, offsets[digit_{k}] + slot_{k});")
                })) + "for (var unit = thread; unit < filled * VALUE_WORDS; unit += THREADS) {
                        let ends = staged[unit / VALUE_WORDS] * VALUE_WORDS + unit % VALUE_WORDS;
                        set_to_values(ends.y, from_values(ends.x));
                    }"
            }
        }
    }

    fn each_key(self, statement: fn(usize) -> String) -> String {
        joined((0..self.keys_per_thread()).map(statement), "\n")
    }

    fn bind_table_and_keys(self, shader: &mut Shader, only_reads_table: bool) {
        shader.add(format!("alias Key = {};", type_of(self.key_words).value()));
        shader.bind(
            Binding::Extra(0),
            "table",
            CellType::Scalar(ScalarType::U32),
            only_reads_table,
        );
        shader.bind(Binding::Extra(1), "from_keys", type_of(self.key_words), true);
    }

    /// Adds `sum_before`, the sum of what the group's earlier threads pass to it.
    fn add_sum_before(self, shader: &mut Shader) -> Result<()> {
        let members = vec![ScalarType::U32];
        let ty = shader.values(&members);
        shader.add(format!("fn add(a: {ty}, b: {ty}) -> {ty} {{ return {ty}(a.v0 + b.v0); }}"));
        let sum = Monoid { members, identity: format!("{ty}(0u)"), join: "add".into(), ty };
        let scan = shader.group_scan(&sum, self.threads())?;
        let ty = &sum.ty;
        shader.add(format!(
            "fn sum_before(count: u32) -> u32 {{ return {scan}({ty}(count)).before.v0; }}"
        ));
        Ok(())
    }

    /// Adds a function for each of the `words`, and an entry point that calls `work` with the
    /// group's number.
    fn finish(self, shader: &mut Shader, words: &[&str]) {
        let constants = [
            ("DIGITS", DIGITS),
            ("BANDS", BANDS),
            ("BAND", self.band),
            ("THREADS", self.threads()),
            ("ITEMS", self.keys_per_thread()),
            ("TILE", self.keys()),
        ];
        shader
            .add(joined(constants.map(|(name, value)| format!("const {name} = {value}u;")), "\n"));
        for (number, name) in words.iter().enumerate() {
            let word = shader.unsigned(Word::Extra(number));
            shader.add(format!("fn {name}() -> u32 {{ return {word}; }}"));
        }
        let entry = shader.entry(self.threads());
        shader.add(format!("{entry}\nwork(group);\n}}"));
    }
}

fn type_of(words: usize) -> CellType {
    if words == 2 { CellType::Pair(ScalarType::U32) } else { CellType::Scalar(ScalarType::U32) }
}
