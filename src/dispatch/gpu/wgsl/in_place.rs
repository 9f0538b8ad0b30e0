//! The entry point of a pass that works in place.

use super::{AxisWord, Shader, Word, joined};
use crate::dispatch::plan::order::Pass;
use crate::kernel::scalar::ScalarType::{I64, U32};
use crate::layout::AXES;

const LAST: usize = AXES - 1;

/// The extra words of diagonals are the first index's distance from the colour, and the end of the
/// rows. Those of lines are their length, their step, and ones.
pub(in crate::dispatch::gpu) fn write_pass(shader: &mut Shader, pass: Pass) {
    let work = match pass {
        Pass::Diagonals { period, .. } => {
            let [excess, end] = [(0, U32), (1, I64)].map(|(n, ty)| shader.word(Word::Extra(n), ty));
            let across = Vec::from_iter((shader.axes().start..LAST).map(|axis| {
                let begin = shader.word(Word::Range(AxisWord::Begin, axis), I64);
                format!(" + u32(at[{axis}] - {begin}) % {period}u")
            }));
            format!(
                "let start = at[{LAST}];
                at[{LAST}] += i64(({period}u - ({excess}{}) % {period}u) % {period}u);
                if at[{LAST}] < {end} {{ body(); }}
                at[{LAST}] = start;",
                joined(across, "")
            )
        }
        Pass::Blocks { .. } => "body();".into(),
        Pass::Lines { axis, .. } => {
            let [length, step, ones] = [0, 1, 2].map(|n| shader.word(Word::Extra(n), I64));
            // The ones hide the count, as in `march`.
            format!(
                "var left = {length};
                loop {{
                body();
                left -= 1li;
                if (left & {ones}) == 0li {{ break; }}
                at[{axis}] += {step};
                }}"
            )
        }
    };
    shader.place();
    let has_turns = shader.dimensions > 1 && !matches!(pass, Pass::Lines { .. });
    let work = if has_turns { shader.march(&work) } else { work };
    let entry = shader.entry(shader.mapping.threads());
    shader.add(format!("{entry}\nif place(group) {{\n{work}\n}}\n}}"));
}
