//! The entry points of `parallel_reduce`.
//!
//! Its two stages bind, as extras, each group's partial states, the digits of exact sums, the state, and
//! the count of the groups that have ended. Where groups can see each other's stores, the last to end
//! does the second stage. Otherwise that is a launch, whose word is the number of groups.

use std::fmt::Write;

use super::collective::Monoid;
use super::operation::{from_word, to_word};
use super::storage::CellType;
use super::{Binding, Fact, Shader, Word, type_name};
use crate::dispatch::capture::reduce::superaccumulator::{self, DIGITS};
use crate::dispatch::shape::frame::GROUP_THREADS;
use crate::error::Result;
use crate::kernel::leaf::Leaf;
use crate::kernel::lower::lower_function;
use crate::kernel::program::Operand;
use crate::kernel::scalar::ScalarType;
use crate::kernel::value::{Shape, Type};

pub(in crate::dispatch::gpu) const REDUCTION_BINDINGS: usize = 4;

/// The most groups that run at once: a few for each processor of a large GPU.
pub(in crate::dispatch::gpu) const REDUCING_GROUPS: usize = 2048;

/// The most values that one thread takes in one dispatch. An exact sum's window holds so many.
pub(in crate::dispatch::gpu) const ITEMS_PER_THREAD: usize = 1024;

/// The `u32` digits and flags of one exact sum.
pub(in crate::dispatch::gpu) const DIGIT_WORDS: usize = 2 * DIGITS + 3;

/// Wider states are joined in turns, in about `TURN_BYTES` of workgroup memory.
const WIDEST_SCANNED_BYTES: usize = 32;
const TURN_BYTES: usize = 4096;

/// The words of the leaves that have a join.
pub(in crate::dispatch::gpu) fn joined_words(leaves: &[Leaf]) -> usize {
    leaves
        .iter()
        .map(|leaf| if let Leaf::Joined { identity, .. } = leaf { identity.len() } else { 0 })
        .sum()
}

/// The position in `partials` of one word of a group's state.
fn partial(leaves: &[Leaf], word: usize, group: &str) -> String {
    format!("{group} * {}u + {word}u", joined_words(leaves))
}

/// The statements with which thread 0 puts the join of all threads' `value` in `array`, each
/// member at its `position`.
fn gather(
    shader: &mut Shader,
    monoid: &Monoid,
    value: &str,
    array: &str,
    position: impl Fn(usize) -> String,
) -> Result<String> {
    let total = match monoid.bytes() > WIDEST_SCANNED_BYTES {
        true => format!("{}({value})", join_in_turns(shader, monoid)),
        false => format!("{}({value}).total", shader.group_scan(monoid, shader.mapping.threads())?),
    };
    let mut text = format!("{{\nlet total = {total};\nif thread == 0u {{\n");
    for (n, ty) in monoid.members.iter().enumerate() {
        let _ = writeln!(
            text,
            "set_{array}({}, {});",
            position(n),
            to_word(&format!("total.v{n}"), *ty)
        );
    }
    Ok(text + "}\n}\n")
}

/// Adds a function that gives thread 0 the join of all threads' values. The threads take turns at
/// a few cells, since workgroup memory cannot hold a wide value for each of them.
fn join_in_turns(shader: &mut Shader, monoid: &Monoid) -> String {
    let Monoid { ty, join, .. } = monoid;
    let name = format!("{join}_in_turns");
    if !shader.declared.insert(name.clone()) {
        return name;
    }
    let threads = shader.mapping.threads();
    let cells = (TURN_BYTES / monoid.bytes()).clamp(1, 16).min(threads);
    shader.workgroup_array(&format!("{name}_cells"), ty, monoid.bytes(), cells);
    shader.add(format!(
        "fn {name}(value: {ty}) -> {ty} {{
        let cell = thread % {cells}u;
        if thread == cell {{ {name}_cells[cell] = value; }}
        workgroupBarrier();
        for (var first = {cells}u; first < {threads}u; first += {cells}u) {{
        if thread == first + cell {{ {name}_cells[cell] = {join}({name}_cells[cell], value); }}
        workgroupBarrier();
        }}
        var total = {name}_cells[0];
        if thread == 0u {{
        for (var n = 1u; n < {cells}u; n++) {{ total = {join}(total, {name}_cells[n]); }}
        }}
        workgroupBarrier();
        return total;
        }}"
    ));
    name
}

/// The bits of the fraction, the exponent of infinity, and the position of the least subnormal in
/// an exact sum.
fn float_format(ty: ScalarType) -> (usize, usize, usize) {
    if ty == ScalarType::F64 { (52, 0x7ff, 0) } else { (23, 0xff, 1074 - 149) }
}

/// For each exact sum, the first of its words in the state.
fn exact_starts(leaves: &[Leaf]) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut next = 0;
    for leaf in leaves {
        match leaf {
            Leaf::Joined { identity, .. } => next += identity.len(),
            Leaf::Exact(_) => {
                starts.push(next);
                next += superaccumulator::WORDS;
            }
        }
    }
    starts
}

/// Declares a group's digits for so many `sums`. Gives the statements that clear them, and those that
/// add them to the launch's. Both take all sums at once, since each turn waits for memory.
fn group_digits(shader: &mut Shader, sums: usize) -> [String; 2] {
    let words = sums * DIGIT_WORDS;
    shader.bind(Binding::Extra(1), "digits", CellType::Atomic(ScalarType::U32), false);
    shader.workgroup_array("group_digits", "atomic<u32>", 4, words);
    shader.add(format!("const SUM_DIGITS = {DIGITS}u;\n{}", include_str!("exact_digits.wgsl")));
    let each = format!("for (var n = thread; n < {words}u; n += {}u)", shader.mapping.threads());
    let add = shader.atomic("atomicAdd", "digits", "digit", "carry");
    [
        format!("{each} {{ atomicStore(&group_digits[n], 0u); }}\nworkgroupBarrier();\n"),
        format!(
            "workgroupBarrier();
            {each} {{
            var carry = atomicLoad(&group_digits[n]);
            for (var digit = n; carry != 0u; digit++) {{ carry = u32({add} > ~carry); }}
            }}\n"
        ),
    ]
}

/// `number` counts the exact sums.
fn exact_sum(shader: &mut Shader, number: usize, ty: ScalarType) -> String {
    let name = format!("exact_{number}");
    let (fraction_bits, top_exponent, first_position) = float_format(ty);
    let text = format!(
        include_str!("exact.wgsl.fmt"),
        name = name,
        float = type_name(ty),
        unsigned = type_name(ty.unsigned()),
        offset = number * DIGIT_WORDS,
        sign_bit = ty.bits() - 1,
        fraction_bits = fraction_bits,
        top_exponent = top_exponent,
        position_of_exponent_1 = first_position,
    );
    shader.add(text);
    name
}

/// The statements before and after a group's loop, in which each thread calls `take(body())`.
pub(super) struct GroupFold {
    pub(super) start: String,
    pub(super) end: String,
}

impl GroupFold {
    /// For a kernel that gives `results`.
    pub(super) fn new(shader: &mut Shader, results: &[Operand], leaves: &[Leaf]) -> Result<Self> {
        let values = shader.values(&results.iter().map(|result| result.ty()).collect::<Vec<_>>());
        let mut start = String::new();
        let mut take = String::new();
        let mut end = String::new();
        let mut next_value = 0;
        let mut next_word = 0;
        let mut sums = 0;
        for (number, leaf) in leaves.iter().enumerate() {
            match leaf {
                Leaf::Exact(ty) => {
                    let name = exact_sum(shader, sums, *ty);
                    sums += 1;
                    let _ = writeln!(take, "{name}_add(values.v{next_value});");
                    let _ = writeln!(end, "{name}_spill();");
                    next_value += 1;
                }
                Leaf::Joined { state, lift, .. } => {
                    let monoid = shader.monoid(std::slice::from_ref(leaf))?;
                    let taken = lift.as_ref().map_or(state, |(value, _)| value).scalar_count();
                    let mut lifted = monoid.build(|n, _| format!("values.v{}", next_value + n));
                    if let Some((value, lift)) = lift {
                        let index = Type::Repeated(
                            Shape::Index,
                            &Type::Scalar(ScalarType::I64),
                            shader.dimensions,
                        );
                        let own = (next_value..next_value + taken).map(|n| format!("values.v{n}"));
                        let parameters: Vec<_> =
                            own.chain(shader.axes().map(|axis| format!("at[{axis}]"))).collect();
                        let program = lower_function(lift.clone(), &[*value, index])?;
                        shader.function(
                            &format!("lift_{number}"),
                            &format!("values: {values}"),
                            &program,
                            &parameters,
                        )?;
                        lifted = format!("lift_{number}(values)");
                    }
                    shader.bind(
                        Binding::Extra(0),
                        "partials",
                        CellType::Scalar(ScalarType::U64),
                        false,
                    );
                    shader.add(format!("var<private> state_{number}: {};", monoid.ty));
                    let _ = writeln!(start, "state_{number} = {};", monoid.identity);
                    let _ = writeln!(
                        take,
                        "state_{number} = {}(state_{number}, {lifted});",
                        monoid.join
                    );
                    end += &gather(shader, &monoid, &format!("state_{number}"), "partials", |n| {
                        partial(leaves, next_word + n, "group")
                    })?;
                    next_value += taken;
                    next_word += monoid.members.len();
                }
            }
        }
        shader.add(format!("fn take(values: {values}) {{\n{take}}}"));
        if sums > 0 {
            let [clear, publish] = group_digits(shader, sums);
            start += &clear;
            end += &publish;
        }
        if shader.has_device_fence {
            end += &join_if_last(shader, leaves)?;
        }
        Ok(Self { start, end })
    }
}

/// The statements with which the last group to end does the second stage.
fn join_if_last(shader: &mut Shader, leaves: &[Leaf]) -> Result<String> {
    add_join(shader, leaves)?;
    shader.bind(Binding::Extra(3), "arrivals", CellType::Atomic(ScalarType::U32), false);
    shader.workgroup_array("arrived", "u32", 4, 1);
    let groups = shader.unsigned(Word::Grid(Fact::RunningGroups));
    let arrive = shader.atomic("atomicAdd", "arrivals", "0u", "1u");
    let reset = shader.atomic("atomicStore", "arrivals", "0u", "0u");
    Ok(format!(
        "storageBarrier();
        if thread == 0u {{
        arrived[0] = 1u;
        if {groups} > 1u {{
        device_fence();
        arrived[0] = {arrive} + 1u;
        if arrived[0] == {groups} {{ device_fence(); {reset}; }}
        }}
        }}
        workgroupBarrier();
        if arrived[0] == {groups} {{ join_shares({groups}); }}\n"
    ))
}

/// The first stage, around a kernel that gives `results`.
pub(in crate::dispatch::gpu) fn write_shares(
    shader: &mut Shader,
    results: &[Operand],
    leaves: &[Leaf],
    unrolled: usize,
) -> Result<()> {
    let GroupFold { start, end } = GroupFold::new(shader, results, leaves)?;
    let threads = shader.mapping.threads();
    let values = shader.values(&results.iter().map(|result| result.ty()).collect::<Vec<_>>());
    shader.place();

    // All threads of a team hold its one value.
    let counts = if shader.team_lanes.is_some() { " && thread == 0u" } else { "" };
    // All loads of a turn are issued before the first value is needed.
    let mut run = String::new();
    let mut join = String::new();
    for k in 0..unrolled {
        let _ = writeln!(
            run,
            "let inside_{k} = place(first + {k}u);\nlet at_{k} = at;\nvar values_{k} = {values}();"
        );
        let _ = writeln!(run, "if inside_{k} {{ values_{k} = body(); }}");
        let _ = writeln!(join, "if inside_{k}{counts} {{ at = at_{k}; take(values_{k}); }}");
    }
    let work = shader.over_groups(unrolled, &(run + &join));
    let entry = shader.entry(threads);
    shader.add(format!("{entry}\n{start}{work}{end}}}"));
    Ok(())
}

/// The second stage as a launch of one group.
pub(in crate::dispatch::gpu) fn write_join(shader: &mut Shader, leaves: &[Leaf]) -> Result<()> {
    add_join(shader, leaves)?;
    let shares = shader.unsigned(Word::Extra(0));
    let entry = shader.entry(GROUP_THREADS);
    shader.add(format!("{entry}\njoin_shares({shares});\n}}"));
    Ok(())
}

/// Adds `fn join_shares(shares)`, which is the second stage.
fn add_join(shader: &mut Shader, leaves: &[Leaf]) -> Result<()> {
    shader.bind(Binding::Extra(2), "state", CellType::Scalar(ScalarType::U64), false);
    let has_begun = shader.word(Word::HasBegun, ScalarType::Bool);
    let threads = shader.mapping.threads();
    let mut text = take_digits(shader, &exact_starts(leaves), &has_begun);
    let mut next_partial = 0;
    let mut next_word = 0;
    for (number, leaf) in leaves.iter().enumerate() {
        if let Leaf::Exact(_) = leaf {
            next_word += superaccumulator::WORDS;
            continue;
        }
        shader.bind(Binding::Extra(0), "partials", CellType::Scalar(ScalarType::U64), true);
        let monoid = shader.monoid(std::slice::from_ref(leaf))?;
        let position = |n: usize| format!("{}u", next_word + n);
        let earlier = monoid.build(|n, ty| from_word(&format!("state({})", position(n)), ty));
        let share = monoid.build(|n, ty| {
            from_word(&format!("partials({})", partial(leaves, next_partial + n, "share")), ty)
        });
        let _ = writeln!(
            text,
            "var state_{number} = {};
            if thread == 0u && {has_begun} {{ state_{number} = {earlier}; }}
            for (var share = thread; share < shares; share += {threads}u) {{ state_{number} = {}(state_{number}, {share}); }}",
            monoid.identity, monoid.join,
        );
        text += &gather(shader, &monoid, &format!("state_{number}"), "state", position)?;
        next_partial += monoid.members.len();
        next_word += monoid.members.len();
    }
    shader.add(format!("fn join_shares(shares: u32) {{\n{text}}}"));
    Ok(())
}

/// The statements that move the launch's digits to the sums with these `starts` in the state.
fn take_digits(shader: &mut Shader, starts: &[usize], has_begun: &str) -> String {
    if starts.is_empty() {
        return String::new();
    }
    shader.bind(Binding::Extra(1), "digits", CellType::Atomic(ScalarType::U32), false);
    let words = superaccumulator::WORDS;
    let start = starts.iter().enumerate().fold("0u".to_owned(), |others, (number, start)| {
        format!("{others} + select(0u, {start}u, sum == {number}u)")
    });
    let [negative, positive] = [DIGITS, 0].map(|first| {
        shader.atomic(
            "atomicExchange",
            "digits",
            &format!("sum * {DIGIT_WORDS}u + {first}u + own"),
            "0u",
        )
    });
    format!(
        "for (var n = thread; n < {}u; n += {}u) {{
        let sum = n / {words}u;
        let own = n % {words}u;
        let place = {start} + own;
        var word = 0lu;
        if own < {DIGITS}u {{ word = u64({positive}); }}
        let other = u64({negative});
        word = select(other, word - other, own < {DIGITS}u);
        if {has_begun} {{ word += state(place); }}
        set_state(place, word);
        }}\n",
        starts.len() * words,
        shader.mapping.threads()
    )
}

/// One thread copies the state, which is the first binding, to the second as the result's words.
pub(in crate::dispatch::gpu) fn write_deliver(shader: &mut Shader, leaves: &[Leaf]) {
    shader.bind(Binding::Extra(0), "state", CellType::Scalar(ScalarType::U64), true);
    shader.bind(Binding::Extra(1), "result", CellType::Scalar(ScalarType::U64), false);
    let mut words = Vec::new();
    let mut next = 0;
    for leaf in leaves {
        match leaf {
            Leaf::Joined { identity, .. } => {
                words.extend((next..next + identity.len()).map(|word| format!("state({word})")));
                next += identity.len();
            }
            Leaf::Exact(ty) => {
                shader.declare("round_exact", |_| {
                    format!("const DIGITS = {DIGITS}u;\n{}", include_str!("round.wgsl"))
                });
                let (fraction_bits, _, lowest) = float_format(*ty);
                words.push(format!(
                    "round_exact({next}u, {fraction_bits}u, {}u, {lowest}u)",
                    ty.bits() - 1
                ));
                next += superaccumulator::WORDS;
            }
        }
    }
    let stores: String =
        words.iter().enumerate().map(|(n, word)| format!("set_result({n}, {word});\n")).collect();
    let entry = shader.entry(1);
    shader.add(format!("{entry}\n{stores}}}"));
}
