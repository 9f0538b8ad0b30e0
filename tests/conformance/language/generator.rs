//! Writes `generated.rs`: kernels of seeded random expressions. Some cannot overflow or round, some
//! round at every turn, and the others read an array under conditions.
//!
//! After a change here, run this module's test with `HALOFIELD_REGENERATE=1`.

use fastrand::Rng;

const KERNELS: usize = 4;
const EXPRESSIONS: usize = 18;
const DEPTH: usize = 4;
const READING_KERNELS: usize = 24;

/// Each type, with the array of two inputs that have it.
const TYPES: [(&str, &str); 8] = [
    ("i32", "a"),
    ("u32", "b"),
    ("i64", "c"),
    ("u64", "d"),
    ("f32", "x"),
    ("f64", "y"),
    ("u8", "e"),
    ("u16", "f"),
];

// In a form, `#` stands for an expression of its own type, `@` for one of any type, `$` for a
// count, `?` for a condition, and `T` for the type.
const ANY_FORMS: &[&str] = &[
    "(@ as T)",
    "(@ as T)",
    "#.min(#)",
    "#.max(#)",
    "(if ? { # } else { # })",
    "[#, #][$ as usize % 2]",
    "T::max(#, #)",
    "(match $ % 5 { 0 | 3 => #, 1..=2 if ? => #, _ => # })",
    "({ let late; if ? { late = #; } else { late = #; } late })",
    "({ let floor = #; let raise = |v: T| v.max(floor); raise(#).min(raise(#)) })",
    "[#, #].map(|v| v.min(#))[$ as usize % 2]",
    "(Both { first: #, second: # }).on(if ? { Hand::Left } else { Hand::Right })",
];
const INTEGER_FORMS: &[&str] = &[
    "#.wrapping_add(#)",
    "#.wrapping_sub(#)",
    "#.wrapping_mul(#)",
    "(# / (# & !1 | 2))",
    "(# % (# & !1 | 2))",
    "#.div_euclid(# & !1 | 2)",
    "#.rem_euclid(# & !1 | 2)",
    "(# << ($ % T::BITS))",
    "(# >> ($ % T::BITS))",
    "#.rotate_left($)",
    "(# ^ #)",
    "(!#)",
    "(#.leading_zeros() as T)",
    "(? as T)",
    "[# & 15, # & 63].iter().sum::<T>()",
    "std::array::from_fn::<T, 3, _>(|q| # ^ q as T)[$ as usize % 3]",
];
const FLOAT_FORMS: &[&str] = &[
    "#.floor()",
    "#.ceil()",
    "#.round()",
    "#.round_ties_even()",
    "#.trunc()",
    "#.abs()",
    "(-#)",
    "(# * 0.25)",
];

/// Of positive numbers, with much that a compiler could fuse or reorder.
const ROUNDING_FORMS: &[&str] = &[
    "(# + # + #)",
    "(# * #)",
    "(# / #)",
    "(# * # + #)",
    "((# - # * #).abs() + 1.0)",
    "(# / 3.0 + # * 0.1)",
    "(1.0 / #.sqrt())",
    "#.sqrt()",
];

/// Of the kernel's index `k`, the captured `p` and `q`, and the data `m`.
const INDEX_FORMS: &[&str] = &[
    "(# + #)",
    "(# - #)",
    "(# * 3)",
    "(# / 2)",
    "(# / -3)",
    "(# % 7)",
    "(# % p)",
    "(# >> 1)",
    "(# & 12)",
    "#.min(#)",
    "#.max(#)",
    "#.clamp(q, 40)",
    "#.abs()",
    "#.rem_euclid(p)",
    "(# as u8 as i64)",
    "(if ? { # } else { # })",
];

/// Here `~` stands for a read at an index, and `^` for one at `j`.
const READING_FORMS: &[&str] = &[
    "~",
    "if ? { ~ } else { ~ }",
    "if ? && ? { ~ } else { 0 }",
    "if ? || ? { 1 } else { ~ }",
    "{ let j = #; if j < # { ^ } else { 0 } }",
    "{ let j = #; if !(j > # || # > j) { ^ } else { 0 } }",
    "{ let j = #; match j { 3..40 => ^, 45 if ? => ~, _ => 0 } }",
    "{ let mut j = #; if j > # { j = #; } ^ }",
    "'early: { if ? { break 'early 2; } ~ }",
    "{ let mut sum = 0; for j in # % 3..# % 5 { sum += ^; } sum }",
    "{ let mut sum = 0; for j in -q..=q { if ? { sum += ^ + ~; } } sum }",
    "{ let read = |j: i64| if j != # { ^ } else { 0 }; read(#) + read(#) }",
];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn leaf(rng: &mut Rng, (name, variable): (&str, &str)) -> String {
    match (rng.u8(..8), &name[..1]) {
        (0, "f") => format!("({:?}_{name})", f64::from(rng.i8(..)) / 2.0),
        (0, "i") => format!("({}_{name})", rng.i8(-9..9)),
        (0, _) => format!("{}_{name}", rng.u8(..9)),
        (1, _) => format!("{name}::{}", pick(rng, &["MIN", "MAX"])),
        _ => format!("{variable}[{}]", rng.u8(..2)),
    }
}

fn expression(rng: &mut Rng, ty: (&str, &str), depth: usize) -> String {
    if depth == 0 || (depth < DEPTH && rng.u8(..5) == 0) {
        return leaf(rng, ty);
    }
    let forms = [ANY_FORMS, if ty.0.starts_with('f') { FLOAT_FORMS } else { INTEGER_FORMS }];
    let forms = forms[usize::from(rng.u8(..5) < 3)];
    let form = pick(rng, forms).replace("BITS", "bits").replace('T', ty.0).replace("bits", "BITS");
    let fill = |symbol| {
        let (other, comparison) = (pick(rng, &TYPES), pick(rng, &["<", "<=", "==", "!=", ">"]));
        let mut operand = |ty| expression(rng, ty, depth - 1);
        match symbol {
            '#' => operand(ty),
            '@' => operand(other),
            '$' => operand(TYPES[1]),
            '?' => format!("({} {comparison} {})", operand(other), operand(other)),
            _ => symbol.into(),
        }
    };
    form.chars().map(fill).collect()
}

fn rounding_expression(rng: &mut Rng, depth: usize) -> String {
    if depth == 0 {
        return format!("x[{}]", rng.u8(..3));
    }
    let form = pick(rng, ROUNDING_FORMS).chars();
    form.map(|c| if c == '#' { rounding_expression(rng, depth - 1) } else { c.into() }).collect()
}

fn rounding_case(rng: &mut Rng) -> String {
    let mut text = String::from(
        "
fn random_arithmetic_has_the_bits_of_plain_rust_except_through_wgpu(device: &Device) -> Result<()> {
    let tolerance = if device.adapter().is_none() || is_cuda(device) { 0.0 } else { 1e-3 };
",
    );
    for ty in ["f32", "f64"] {
        text += &format!(
            "    let reals = moderate::<{ty}>(7);
    assert_agrees!(device, tolerance, |n| {{
        let x = [reals[n].abs(), reals[n / 2].abs(), reals[n / 3].abs()];
        [
"
        );
        text.extend(
            (0..EXPRESSIONS).map(|_| format!("            {},\n", rounding_expression(rng, 3))),
        );
        text += "        ]\n    });\n";
    }
    text + "    Ok(())\n}\n"
}

fn filled_for_reading(rng: &mut Rng, form: &str, depth: usize) -> String {
    let fill = |symbol| {
        let comparison = pick(rng, &["<", "<=", "==", "!=", ">", ">="]);
        let mut index = || match depth == 0 || rng.u8(..4) == 0 {
            true => pick(rng, &["k", "k", "k", "k", "p", "q", "m", "5_i64"]).into(),
            false => {
                let form = pick(rng, INDEX_FORMS);
                filled_for_reading(rng, form, depth - 1)
            }
        };
        match symbol {
            '#' => index(),
            '~' => format!("x[{} + shift]", index()),
            '^' => "x[j + shift]".into(),
            '?' => format!("({} {comparison} {})", index(), index()),
            _ => symbol.into(),
        }
    };
    form.chars().map(fill).collect()
}

fn reading_case(rng: &mut Rng) -> String {
    let mut text = String::from(
        "\nfn random_reads_fail_just_where_plain_rust_does(backend: &Backend) -> Result<()> {\n",
    );
    for form in READING_FORMS.iter().cycle().take(READING_KERNELS) {
        let body = filled_for_reading(rng, form, 2);
        text += &format!("    assert_reads!(backend, |k, p, q, m, x, shift| {body});\n");
    }
    text + "    Ok(())\n}\n"
}

fn source() -> String {
    let rng = &mut Rng::with_seed(1);
    let mut text = String::from(
        "//! Written by `generator.rs`.

#![allow(unused_parens, unused_variables, unused_comparisons, clippy::all)]

use halofield::{Device, Result};

use super::inputs::{Both, Hand, floats, integers, moderate};
use super::reads::assert_reads;
use crate::harness::{Backend, is_cuda};

cases!(random_expressions_agree, random_arithmetic_has_the_bits_of_plain_rust_except_through_wgpu);
cases!(random_reads_fail_just_where_plain_rust_does);

fn random_expressions_agree(device: &Device) -> Result<()> {
    let inputs = (integers::<i32>(1), integers::<u32>(2), integers::<i64>(3), integers::<u64>(4));
    let reals = (floats::<f32>(5), floats::<f64>(6));
",
    );
    for _ in 0..KERNELS {
        text += "    assert_agrees!(device, |n| {
        let (a, b) = ([inputs.0[n], inputs.0[n / 2]], [inputs.1[n], inputs.1[n / 2]]);
        let (c, d) = ([inputs.2[n], inputs.2[n / 2]], [inputs.3[n], inputs.3[n / 2]]);
        let (x, y) = ([reals.0[n], reals.0[n / 2]], [reals.1[n], reals.1[n / 2]]);
        let (e, f) = (b.map(|v| v as u8), d.map(|v| v as u16));
        [
";
        for ty in TYPES.into_iter().cycle().take(EXPRESSIONS) {
            text += &format!("            {} as i64,\n", expression(rng, ty, DEPTH));
        }
        text += "        ]\n    });\n";
    }
    text + "    Ok(())\n}\n" + &rounding_case(rng) + &reading_case(rng)
}

#[test]
fn the_generated_kernels_are_up_to_date() -> std::io::Result<()> {
    if std::env::var_os("HALOFIELD_REGENERATE").is_some() {
        std::fs::write("tests/conformance/language/generated.rs", source())?;
    }
    let committed = include_str!("generated.rs");
    assert!(committed.lines().eq(source().lines()), "run this with HALOFIELD_REGENERATE=1");
    Ok(())
}
