//! The float functions that WGSL lacks or leaves too inexact. A shader gets those that it calls.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

macro_rules! sources {
    ($($name:literal)*) => { [$(include_str!(concat!("maths/", $name, ".wgsl"))),*] };
}

const SOURCES: &[&str] = &sources!(
    "integer"
    "bits_f32" "pair_f32" "exponential_f32" "logarithm_f32" "trigonometric_f32" "hyperbolic_f32" "erf_f32"
    "bits_f64" "pair_f64" "exponential_f64" "logarithm_f64" "trigonometric_f64" "hyperbolic_f64" "erf_f64"
);

/// Each function of the sources starts with `fn` and ends with `}`, both at the start of a line.
static FUNCTIONS: LazyLock<HashMap<&str, String>> = LazyLock::new(|| {
    let starts = SOURCES.iter().flat_map(|source| source.split("\nfn ").skip(1));
    let functions = starts.filter_map(|start| {
        let (name, text) = (start.split_once('(')?.0, start.split_once("\n}")?.0);
        let code = text.lines().filter_map(|line| line.split("//").next());
        Some((name, format!("fn {}\n}}\n", super::joined(code, "\n"))))
    });
    functions.collect()
});

/// The functions that `text` calls, directly or through others.
pub(super) fn needed_by(text: &str) -> String {
    let (mut needed, mut pending) = (BTreeMap::new(), vec![text]);
    while let Some(text) = pending.pop() {
        for name in text.split(|letter: char| !letter.is_alphanumeric() && letter != '_') {
            if let Some(function) = FUNCTIONS.get(name)
                && needed.insert(name, &function[..]).is_none()
            {
                pending.push(function);
            }
        }
    }
    needed.into_values().collect()
}
