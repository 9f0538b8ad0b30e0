//! One Stockham stage within a group. A place is an index into the transform of a slot.

use super::butterfly::LineCode;
use super::{LineEnd, LineTile};

impl LineTile {
    /// Joins transforms of length `span`, `radix` at a time.
    pub(super) fn stage(&self, code: &mut LineCode, radix: usize, span: usize) {
        let count = self.pass.radix / radix;
        let is_last = span * radix == self.pass.radix;
        let turns: Vec<_> = self.turns(code, count);
        let places: Vec<_> = (turns.iter())
            .flat_map(|(number, _)| {
                (0..radix).map(move |leg| format!("({number} + {}u)", leg * count))
            })
            .collect();
        let values = match span {
            1 => self.read(code, &places),
            _ => places.iter().map(|place| code.value(self.cell(place))).collect(),
        };
        let stays = !is_last || self.pass.ends[1] == LineEnd::Modes;
        if stays && span > 1 {
            code.add("workgroupBarrier();");
        }
        for ((number, condition), legs) in turns.iter().zip(values.chunks(radix)) {
            let turned =
                |(leg, value): (usize, &String)| match leg * self.pass.length / (span * radix) {
                    power if power == 0 || span == 1 => value.clone(),
                    power => {
                        code.value(format!("times({value}, table({number} % {span}u * {power}u))"))
                    }
                };
            let legs: Vec<_> = legs.iter().enumerate().map(turned).collect();
            let results = code.butterfly(&legs);
            let first =
                code.value(format!("{number} / {span}u * {}u + {number} % {span}u", span * radix));
            code.add(format!("if {condition} {{"));
            for (leg, result) in results.iter().enumerate() {
                let place = format!("({first} + {}u)", leg * span);
                if stays {
                    code.add(format!("{} = {result};", self.cell(&place)));
                } else {
                    self.write_result(code, &place, result);
                }
            }
            code.add("}");
        }
        if stays {
            code.add("workgroupBarrier();");
        }
    }

    /// Shares `count` items among the members. For each turn it gives a valid item's number, and
    /// the condition that the item is this member's.
    pub(super) fn turns(&self, code: &mut LineCode, count: usize) -> Vec<(String, String)> {
        let turn = |first: usize| match format!("member + {first}u") {
            number if first + self.members <= count => (code.value(number), "true".into()),
            number => (
                code.value(format!("min({number}, {}u)", count - 1)),
                format!("{number} < {count}u"),
            ),
        };
        (0..count).step_by(self.members).map(turn).collect()
    }

    /// A place of this thread's transform in the group's memory.
    pub(super) fn cell(&self, place: &str) -> String {
        format!("tile[{place} * {}u + slot]", self.slots)
    }
}
