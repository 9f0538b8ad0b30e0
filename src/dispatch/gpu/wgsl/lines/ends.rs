//! How a pass reads its source and writes its target. A place is an index into one of its parts.

use super::butterfly::LineCode;
use super::{LineEnd, LinePass, LineTile, LineWord};

impl LineTile {
    /// The inputs of the first stage at these places.
    pub(super) fn read(&self, code: &mut LineCode, places: &[String]) -> Vec<String> {
        let LinePass { length, radix, span, ends, has_factors, .. } = self.pass;
        let index = |place| code.value(format!("part + {place} * {}u", self.pass.parts()));
        let indices: Vec<_> = places.iter().map(index).collect();
        let mut values = match ends[0] {
            LineEnd::Modes => {
                return indices.iter().map(|mode| self.read_modes(code, mode)).collect();
            }
            LineEnd::Pairs => return indices.iter().map(|pair| read_pair(code, pair)).collect(),
            LineEnd::Real | LineEnd::Complex => self.read_numbers(code, &indices),
        };
        for ((value, index), place) in values.iter_mut().zip(&indices).zip(places) {
            if has_factors[0] {
                // The table ends with the numbers that are stored, and the rest are zeros.
                let first = code.word(LineWord::Factors(0));
                let factor = format!("table(select(0u, {first} + {index}, {index} < stored0))");
                *value = code.value(format!("times({value}, {factor})"));
            }
            if span > 1 {
                let power = format!("part % {span}u * {place} * {}u", length / (span * radix));
                *value = code.value(format!("times({value}, table({power}))"));
            }
        }
        values
    }

    /// Only loads depend on whether the pass is in place, so both ways share all arithmetic.
    fn read_numbers(&self, code: &mut LineCode, indices: &[String]) -> Vec<String> {
        let ends = self.pass.ends;
        let ty = if ends[0] == LineEnd::Real { "F" } else { "C" };
        let loaded: Vec<_> = indices.iter().map(|_| code.variable(ty)).collect();
        let loads = |array: &str| -> String {
            let load =
                |(name, index): (_, &String)| format!("{name} = {array}({});\n", offset(index));
            loaded.iter().zip(indices).map(load).collect()
        };
        if ends[0] == ends[1] {
            let is_in_place = code.word(LineWord::IsInPlace);
            let own = loads("outputs");
            let other = loads("inputs");
            code.add(format!("if {is_in_place} {{\n{own}}} else {{\n{other}}}"));
        } else {
            code.add(loads("inputs"));
        }
        let complex = |(name, index)| {
            let number = match ends[0] {
                LineEnd::Real => format!("C({name}, F())"),
                _ => format!("C({name}.x, {name}.y * {})", code.word(LineWord::Sign(0))),
            };
            code.value(format!("select(C(), {number}, {index} < stored0)"))
        };
        loaded.iter().zip(indices).map(complex).collect()
    }

    /// The conjugate of one mode of the pairs, from two modes of the real line.
    fn read_modes(&self, code: &mut LineCode, mode: &str) -> String {
        let mirrored = code.value(format!("{}u - {mode}", self.pass.length));
        let [own, other] = [mode, &mirrored].map(|index| {
            let number = code.value(format!("inputs({})", offset(index)));
            code.value(format!("C({number}.x, select({number}.y, F(), {mode} == 0u))"))
        });
        let factor = format!("table({} + {mode})", code.word(LineWord::Factors(0)));
        code.value(format!(
            "conjugate({own}) + {other} + times(conjugate({own}) - {other}, {factor})"
        ))
    }

    /// Writes a result of the last stage.
    pub(super) fn write_result(&self, code: &mut LineCode, place: &str, result: &str) {
        let LinePass { radix, span, ends, has_factors, .. } = self.pass;
        let first = format!("part / {span}u * {}u + part % {span}u", span * radix);
        let index = code.value(format!("{first} + {place} * {span}u"));
        let [scale, sign] = [LineWord::Scale, LineWord::Sign(1)].map(|word| code.word(word));
        let mut result = result.to_owned();
        if has_factors[1] {
            let first = code.word(LineWord::Factors(1));
            let factor = format!("table(select(0u, {first} + {index}, {index} < stored1))");
            result = code.value(format!("times({result}, {factor})"));
        }
        let result = code.value(format!("{result} * C({scale}, {scale} * {sign})"));
        match ends[1] {
            LineEnd::Real => store(code, &index, &format!("{result}.x")),
            LineEnd::Pairs => {
                store(code, &format!("(2u * {index})"), &format!("{result}.x"));
                store(code, &format!("(2u * {index} + 1u)"), &format!("{result}.y"));
            }
            _ => store(code, &index, &result),
        }
    }

    /// Makes the modes of the real line, two at a time, from those of the pairs in the tile.
    pub(super) fn write_modes(&self, code: &mut LineCode) {
        let length = self.pass.length;
        let [first, scale] = [LineWord::Factors(1), LineWord::Scale].map(|word| code.word(word));
        for (mode, condition) in self.turns(code, length / 2 + 1) {
            code.add(format!("if {condition} {{"));
            let mirrored = code.value(format!("{length}u - {mode}"));
            let own = code.value(self.cell(&mode));
            let other = self.cell(&code.value(format!("{mirrored} % {length}u")));
            let other = code.value(format!("conjugate({other})"));
            let even = code.value(format!("{own} + {other}"));
            let odd = code.value(format!("times({own} - {other}, table({first} + {mode}))"));
            store(code, &mode, &format!("({even} + {odd}) * (0.5 * {scale})"));
            code.add(format!("if {mirrored} != {mode} {{"));
            store(code, &mirrored, &format!("conjugate({even} - {odd}) * (0.5 * {scale})"));
            code.add("}}");
        }
    }
}

fn read_pair(code: &mut LineCode, pair: &str) -> String {
    let [even, odd] = [0, 1].map(|which| {
        let index = code.value(format!("2u * {pair} + {which}u"));
        format!("select(F(), inputs({}), {index} < stored0)", offset(&index))
    });
    code.value(format!("C({even}, {odd})"))
}

/// Where a number of the source is. One that is not stored is loaded from anywhere and then
/// dropped, since a branch would keep the loads from overlapping.
fn offset(index: &str) -> String {
    format!("select(Position(), start0 + Position({index}) * step0, {index} < stored0)")
}

fn store(code: &mut LineCode, index: &str, value: &str) {
    code.add(format!(
        "if {index} < stored1 {{ set_outputs(start1 + Position({index}) * step1, {value}); }}"
    ));
}
