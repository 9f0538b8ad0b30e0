//! The entry points of a scan.
//!
//! Their first extra binding holds the total, and after it a value for each group. The passes over
//! the range have one word, the tiles of a group; the scan of the totals has the number of groups.

use std::fmt::Write;

use super::collective::Monoid;
use super::operation::{from_word, to_word};
use super::reduce::joined_words;
use super::storage::CellType;
use super::{Binding, Fact, Shader, Word};
use crate::dispatch::plan::scan::Scan;
use crate::dispatch::shape::frame::GROUP_THREADS;
use crate::error::Result;
use crate::kernel::leaf::Leaf;
use crate::kernel::program::{ArrayType, Operand};
use crate::kernel::scalar::ScalarType;

/// What a pass over the range leaves behind.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::dispatch::gpu) enum ScanSink {
    /// Each group's total.
    Totals,
    /// Each group's count of the values to keep.
    Counts,
    Prefixes(Scan),
    /// The values to keep, in the second extra binding.
    Kept,
}

impl ScanSink {
    pub(in crate::dispatch::gpu) fn name(self) -> &'static str {
        match self {
            Self::Totals => "totals",
            Self::Counts => "counts",
            Self::Prefixes(Scan::Inclusive) => "inclusive scan",
            Self::Prefixes(Scan::Exclusive) => "exclusive scan",
            Self::Kept => "compaction",
        }
    }
}

/// The values of a tile that each thread takes: as many as leave room for several groups.
pub(in crate::dispatch::gpu) fn items_per_thread(leaves: &[Leaf]) -> usize {
    (4 / joined_words(leaves).max(1)).max(1)
}

fn load(monoid: &Monoid, entry: &str) -> String {
    monoid.build(|n, ty| {
        from_word(&format!("partials(({entry}) * {}u + {n}u)", monoid.members.len()), ty)
    })
}

fn store(monoid: &Monoid, entry: &str, value: &str) -> String {
    let words = monoid.members.len();
    let members = monoid.members.iter().enumerate();
    members
        .map(|(n, ty)| {
            format!(
                "set_partials(({entry}) * {words}u + {n}u, {});\n",
                to_word(&format!("{value}.v{n}"), *ty)
            )
        })
        .collect()
}

/// A pass over the range. Threads load and store neighbouring values, which memory likes, but each
/// scans a run of its own, so a tile is turned over in the group's memory in between.
pub(in crate::dispatch::gpu) fn write_scan(
    shader: &mut Shader,
    results: &[Operand],
    leaves: &[Leaf],
    sink: ScanSink,
    output: Option<(usize, ArrayType)>,
) -> Result<()> {
    let types: Vec<_> = results.iter().map(|result| result.ty()).collect();
    let values = shader.values(&types);
    let monoid = shader.monoid(leaves)?;
    let items = items_per_thread(leaves);
    let scan = shader.group_scan(&monoid, GROUP_THREADS)?;
    let is_first_pass = matches!(sink, ScanSink::Totals | ScanSink::Counts);
    let Monoid { identity, join, ty, .. } = &monoid;
    // An odd distance between the threads' runs keeps them in different banks.
    let stride = items | 1;
    shader.workgroup_array("tile", ty, monoid.bytes(), GROUP_THREADS * stride);
    shader.bind(Binding::Extra(0), "partials", CellType::Scalar(ScalarType::U64), !is_first_pass);
    shader.place();
    shader.add(format!(
        "fn cell(n: u32) -> u32 {{ return n / {items}u * {stride}u + n % {items}u; }}"
    ));

    let [mut declare, mut run, mut put, mut rake, mut rescan, mut write] =
        [const { String::new() }; 6];
    for k in 0..items {
        let striped = format!("tile[cell({}u + thread)]", k * GROUP_THREADS);
        let own = format!("tile[thread * {stride}u + {k}u]");
        let term = if matches!(sink, ScanSink::Counts | ScanSink::Kept) {
            format!("{ty}(u32(values_{k}.v0))")
        } else {
            format!("values_{k}")
        };
        let _ = writeln!(declare, "var inside_{k} = false;\nvar next_{k} = {values}();");
        let _ = writeln!(
            run,
            "inside_{k} = place(ahead + {k}u);\nif inside_{k} {{ next_{k} = body(); }}"
        );
        let _ = writeln!(put, "let values_{k} = next_{k};\nlet counts_{k} = inside_{k};");
        let _ = writeln!(
            put,
            "if counts_{k} {{ {striped} = {term}; }} else {{ {striped} = {identity}; }}"
        );
        let _ = writeln!(rake, "let own_{k} = {own};\nraked = {join}(raked, own_{k});");
        let advance = format!("so_far = {join}(so_far, own_{k});");
        let keep = format!("{own} = so_far;");
        let _ = if sink == ScanSink::Prefixes(Scan::Inclusive) {
            writeln!(rescan, "{advance}\n{keep}")
        } else {
            writeln!(rescan, "{keep}\n{advance}")
        };
        match (sink, output) {
            (ScanSink::Prefixes(_), Some((array, output))) => {
                let position = shader.position(array, output, &shader.own_index());
                let stores = (0..types.len()).map(|n| {
                    let position = shader.component_at(array, &position, n);
                    format!("set_array_{array}({position}, {striped}.v{n});\n")
                });
                let _ =
                    writeln!(write, "if place(first + {k}u) {{\n{}}}", stores.collect::<String>());
            }
            (ScanSink::Kept, _) => {
                let components = types.len() - 1;
                shader.bind_long(1, "kept", CellType::Scalar(types[components]), false);
                let stores = (0..components).map(|n| {
                    format!(
                        "set_kept(Position({striped}.v0) * {components} + {n}, values_{k}.v{});\n",
                        n + 1
                    )
                });
                let _ = writeln!(
                    write,
                    "if counts_{k} && values_{k}.v0 {{\n{}}}",
                    stores.collect::<String>()
                );
            }
            _ => {}
        }
    }
    let (start, second_half, end) = if is_first_pass {
        (
            identity.clone(),
            String::new(),
            format!("if thread == 0u {{\n{}}}", store(&monoid, "group + 1u", "carry")),
        )
    } else {
        let second_half = format!(
            "var so_far = {join}(carry, scanned.before);\n{rescan}workgroupBarrier();\n{write}"
        );
        (load(&monoid, "group + 1u"), second_half, String::new())
    };
    let tiles = shader.unsigned(Word::Extra(0));
    let groups = shader.unsigned(Word::Grid(Fact::Groups));
    let entry = shader.entry(GROUP_THREADS);
    shader.add(format!(
        "{entry}
        var carry = {start};
        let end = min((group + 1u) * {tiles} * {items}u, {groups});
        var ahead = group * {tiles} * {items}u;
        {declare}{run}while ahead < end {{
            let first = ahead;
            ahead += {items}u;
            {put}// The next tile's loads are under way during this one's barriers.
            if ahead < end {{\n{run}}}
            workgroupBarrier();
            var raked = {identity};
            {rake}let scanned = {scan}(raked);
            {second_half}
            carry = {join}(carry, scanned.total);
        }}
        {end}
        }}"
    ));
    Ok(())
}

/// One group turns each group's total into its start, and puts the total of all in front.
pub(in crate::dispatch::gpu) fn write_scan_of_totals(
    shader: &mut Shader,
    leaves: &[Leaf],
    largest_group: usize,
) -> Result<()> {
    let monoid = shader.monoid(leaves)?;
    // The whole GPU waits for this group, so it is as large as its memory surely allows.
    let threads = if monoid.bytes() <= 8 { largest_group.min(1024) } else { GROUP_THREADS };
    shader.bind(Binding::Extra(0), "partials", CellType::Scalar(ScalarType::U64), false);
    let scan = shader.group_scan(&monoid, threads)?;
    let count = shader.unsigned(Word::Extra(0));
    let total = load(&monoid, "n + 1u");
    let start = store(&monoid, "n + 1u", "so_far");
    let whole = store(&monoid, "0u", "scanned.total");
    let Monoid { identity, join, .. } = &monoid;
    let entry = shader.entry(threads);
    let own = format!("for (var n = thread * share; n < min((thread + 1u) * share, {count}); n++)");
    shader.add(format!(
        "{entry}
        let share = ({count} + {threads}u - 1u) / {threads}u;
        var so_far = {identity};
        {own} {{ so_far = {join}(so_far, {total}); }}
        let scanned = {scan}(so_far);
        so_far = scanned.before;
        {own} {{
            let next = {join}(so_far, {total});
            {start}so_far = next;
        }}
        if thread == 0u {{ {whole} }}
        }}"
    ));
    Ok(())
}
