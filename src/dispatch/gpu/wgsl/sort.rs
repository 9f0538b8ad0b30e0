//! The shaders of a radix sort.
//!
//! In their texts `$name` is filled in here, and a line with `#` is repeated for each of a thread's
//! keys, which keeps those in registers whether or not a driver unrolls loops.

use super::collective::Monoid;
use super::{Binding, Shader, Word, joined};
use crate::dispatch::sort::DIGITS;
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
    ["$length", "$chunk_tiles", "$tiles", "$chunks", "$shift", "$flip_if_clear", "$flip_if_set"];

/// The words of a dispatch of [`SortTile::write_scan`].
const SCAN_WORDS: [&str; 3] = ["$first_cell", "$cells", "$stride"];

/// The keys that one group sorts at a time, and how its threads share them.
#[derive(Clone, Copy)]
pub(in crate::dispatch::gpu) struct SortTile {
    key_words: usize,
    value_words: usize,
    uses_ballots: bool,
    band: usize,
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
        let text = concat!(include_str!("sort/digit.wgsl"), include_str!("sort/count.wgsl"));
        self.finish(shader, text, &PASS_WORDS);
        Ok(())
    }

    /// Binds the table.
    pub(in crate::dispatch::gpu) fn write_scan(self, shader: &mut Shader) -> Result<()> {
        shader.bind(Binding::Extra(0), "table", "array<u32>", false);
        self.add_sum_before(shader)?;
        self.finish(shader, include_str!("sort/scan.wgsl"), &SCAN_WORDS);
        Ok(())
    }

    /// Binds the table, the keys and the values, then the targets for those two.
    pub(in crate::dispatch::gpu) fn write_scatter(self, shader: &mut Shader) -> Result<()> {
        let (unit_words, move_values) = match self.value_words {
            0 => (1, ""),
            words @ (1 | 2) => (words, include_str!("sort/move_narrow.wgsl")),
            _ => (1, include_str!("sort/move_wide.wgsl")),
        };
        self.bind_table_and_keys(shader, true);
        shader.bind(Binding::Extra(2), "from_values", "array<Value>", true);
        shader.bind(Binding::Extra(3), "to_keys", "array<Key>", false);
        shader.bind(Binding::Extra(4), "to_values", "array<Value>", false);
        shader.add(format!(
            "alias Value = {};
            alias Cell = {};
            const VALUE_WORDS = {}u;
            fn as_key(cell: Cell) -> Key {{ return vec2<u32>(cell).{}; }}
            fn as_value(cell: Cell) -> Value {{ return vec2<u32>(cell).{}; }}",
            type_of(unit_words),
            type_of(self.cell_words()),
            self.value_words,
            &"xy"[..self.key_words],
            &"xy"[..unit_words],
        ));
        shader.workgroup_array("staged", "Cell", 4 * self.cell_words(), self.keys());
        shader.workgroup_array("counts", "atomic<u32>", 4, BANDS * DIGITS);
        shader.workgroup_array("offsets", "u32", 4, DIGITS);
        // With subgroups this also declares `lane` and `lanes`.
        self.add_sum_before(shader)?;
        let mut clear_counter = String::from("atomicStore(&counts[counter], 0u);");
        let rank = if self.uses_ballots {
            include_str!("sort/rank_by_ballots.wgsl")
        } else {
            shader.workgroup_array("masks", "atomic<u32>", 4, BANDS * DIGITS);
            clear_counter += "\natomicStore(&masks[counter], 0u);";
            include_str!("sort/rank_by_masks.wgsl")
        };
        let scatter = include_str!("sort/scatter.wgsl")
            .replace("$clear_counter", &clear_counter)
            .replace("$move_values", move_values);
        let text = [include_str!("sort/digit.wgsl"), rank, &scatter].concat();
        self.finish(shader, &text, &PASS_WORDS);
        Ok(())
    }

    fn bind_table_and_keys(self, shader: &mut Shader, only_reads_table: bool) {
        shader.add(format!("alias Key = {};", type_of(self.key_words)));
        shader.bind(Binding::Extra(0), "table", "array<u32>", only_reads_table);
        shader.bind(Binding::Extra(1), "from_keys", "array<Key>", true);
    }

    /// Adds `sum_before`, the sum of what the group's earlier threads pass to it.
    fn add_sum_before(self, shader: &mut Shader) -> Result<()> {
        let members = vec![ScalarType::U32];
        let ty = shader.values(&members);
        shader.add(format!("fn add(a: {ty}, b: {ty}) -> {ty} {{ return {ty}(a.v0 + b.v0); }}"));
        let sum = Monoid { members, identity: format!("{ty}(0u)"), join: "add".into(), ty };
        let (scan, ty) = (shader.group_scan(&sum, self.threads())?, &sum.ty);
        shader.add(format!(
            "fn sum_before(count: u32) -> u32 {{ return {scan}({ty}(count)).before.v0; }}"
        ));
        Ok(())
    }

    /// Adds `text`, and an entry point that calls its function `work` with the group's number.
    fn finish(self, shader: &mut Shader, text: &str, words: &[&str]) {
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
        let text = words.iter().enumerate().fold(text.to_owned(), |text, (number, name)| {
            text.replace(name, &shader.unsigned(Word::Extra(number)))
        });
        for line in text.lines() {
            let copies = if line.contains('#') { self.keys_per_thread() } else { 1 };
            (0..copies).for_each(|item| shader.add(line.replace('#', &item.to_string())));
        }
        let entry = shader.entry(self.threads());
        shader.add(format!("{entry}\nwork(group);\n}}"));
    }
}

fn type_of(words: usize) -> &'static str {
    if words == 2 { "vec2<u32>" } else { "u32" }
}
