//! Straight-line code, and short forward transforms in it.

use num_complex::Complex;

use super::LineWord;
use crate::dispatch::gpu::lines::factors::root;
use crate::dispatch::gpu::wgsl::{Shader, Word, joined};
use crate::kernel::scalar::ScalarType;

/// The body of an entry point. Values are passed around by their names.
pub(super) struct LineCode<'a> {
    shader: &'a mut Shader,
    scalar: ScalarType,
    text: String,
}

impl<'a> LineCode<'a> {
    pub(super) fn new(shader: &'a mut Shader, scalar: ScalarType) -> Self {
        Self { shader, scalar, text: String::new() }
    }

    pub(super) fn finish(self) -> String {
        self.text
    }

    pub(super) fn add(&mut self, statement: impl AsRef<str>) {
        self.text += statement.as_ref();
        self.text.push('\n');
    }

    pub(super) fn value(&mut self, expression: String) -> String {
        let name = self.shader.fresh_name("v");
        self.add(format!("let {name} = {expression};"));
        name
    }

    pub(super) fn variable(&mut self, ty: &str) -> String {
        let name = self.shader.fresh_name("v");
        self.add(format!("var {name}: {ty};"));
        name
    }

    pub(super) fn word(&mut self, word: LineWord) -> String {
        let number = LineWord::ALL.iter().position(|known| *known == word);
        let extra = Word::Extra(number.expect("all words are listed"));
        match word {
            LineWord::Sign(_) | LineWord::Scale => self.shader.word(extra, self.scalar),
            LineWord::IsInPlace => self.shader.word(extra, ScalarType::Bool),
            LineWord::First(_) | LineWord::Stride(..) | LineWord::Step(_) => {
                self.shader.position_word(extra)
            }
            _ => self.shader.unsigned(extra),
        }
    }

    /// The forward transform of complex values.
    pub(super) fn butterfly(&mut self, values: &[String]) -> Vec<String> {
        let length = values.len();
        match (values, [4, 2, 3].into_iter().find(|&n| n < length && length.is_multiple_of(n))) {
            ([_], _) => values.to_vec(),
            ([a, b], _) => vec![self.value(format!("{a} + {b}")), self.value(format!("{a} - {b}"))],
            (_, Some(radix)) => self.composite(values, radix),
            (_, None) => self.odd(values),
        }
    }

    /// Transforms every `radix`-th value, and joins the results.
    fn composite(&mut self, values: &[String], radix: usize) -> Vec<String> {
        let length = values.len();
        let span = values.len() / radix;
        let comb = |first| values.iter().skip(first).step_by(radix).cloned().collect::<Vec<_>>();
        let parts: Vec<_> = (0..radix).map(|first| self.butterfly(&comb(first))).collect();
        let mut results = vec![String::new(); length];
        for mode in 0..span {
            let leg = |leg: usize| self.turned(&parts[leg][mode], root(leg * mode, length));
            let legs: Vec<_> = (0..radix).map(leg).collect();
            for (leg, result) in self.butterfly(&legs).into_iter().enumerate() {
                results[mode + leg * span] = result;
            }
        }
        results
    }

    /// The plain sums, in which mirrored values share their cosines and sines.
    fn odd(&mut self, values: &[String]) -> Vec<String> {
        let length = values.len();
        let first = &values[0];
        let [sums, differences] = ['+', '-'].map(|sign| {
            let pair =
                |j: usize| self.value(format!("{} {sign} {}", values[j], values[length - j]));
            (1..=length / 2).map(pair).collect::<Vec<_>>()
        });
        let mut results = vec![self.value(format!("{first} + {}", joined(&sums, " + "))); length];
        for mode in 1..=length / 2 {
            let series = |terms: &[String], part: fn(Complex<f64>) -> f64| {
                let factor = |j: usize| self.literal(part(root(j * mode, length)));
                joined(
                    terms.iter().zip(1..).map(|(term, j)| format!("{term} * {}", factor(j))),
                    " + ",
                )
            };
            let even = series(&sums, |root| root.re);
            let odd = series(&differences, |root| root.im);
            let even = self.value(format!("{first} + {even}"));
            let odd = self.value(odd);
            results[mode] = self.value(format!("{even} + C(-{odd}.y, {odd}.x)"));
            results[length - mode] = self.value(format!("{even} - C(-{odd}.y, {odd}.x)"));
        }
        results
    }

    fn turned(&mut self, value: &str, root: Complex<f64>) -> String {
        match (root.re, root.im) {
            (1.0, _) => value.to_owned(),
            (_, -1.0) => self.value(format!("C({value}.y, -{value}.x)")),
            (re, im) => {
                self.value(format!("times({value}, C({}, {}))", self.literal(re), self.literal(im)))
            }
        }
    }

    fn literal(&self, number: f64) -> String {
        match self.scalar {
            ScalarType::F32 => format!("({:?}f)", number as f32),
            _ => format!("({number:?}lf)"),
        }
    }
}
