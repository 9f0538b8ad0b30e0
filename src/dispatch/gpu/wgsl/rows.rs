//! The shader that copies particles.

use super::storage::CellType;
use super::{Binding, Shader, Word, joined};
use crate::dispatch::plan::rows::{OtherEnd, RowColumn, RowCopy};
use crate::dispatch::shape::frame::GROUP_THREADS;
use crate::kernel::scalar::ScalarType;

/// Binds the list and the rows if there are such, and then the `columns`. Its words are the count, the
/// first of the list, the first slot that is copied from, the words of a row, and each column's place.
pub(in crate::dispatch::gpu) fn write_row_copy(
    shader: &mut Shader,
    work: &RowCopy,
    columns: &[RowColumn],
) {
    let word = CellType::Scalar(ScalarType::U32);
    let packs = matches!(work.other, OtherEnd::ToRows(_));
    if work.list.is_some() {
        shader.bind(Binding::Extra(0), "slots", word, true);
    }
    if !matches!(work.other, OtherEnd::FromSlots(_)) {
        shader.bind_long(1, "rows", word, !packs);
    }
    let [count, first, from, row_words] = [0, 1, 2, 3].map(|n| shader.unsigned(Word::Extra(n)));
    let cases = Vec::from_iter(columns.iter().enumerate().map(|(number, column)| {
        let name = format!("column_{number}");
        let cell = if column.words == 2 { CellType::Pair(ScalarType::U32) } else { word };
        shader.bind_long(2 + number, &name, cell, packs);
        let place = shader.unsigned(Word::Extra(4 + number));
        let copy = match (work.other, column.words) {
            (OtherEnd::FromSlots(_), _) => {
                format!("set_{name}(own, {name}(Position({from} + row)));")
            }
            (OtherEnd::FromRows(_), 2) => {
                format!("set_{name}(own, vec2(rows(word), rows(word + 1)));")
            }
            (OtherEnd::FromRows(_), _) => format!("set_{name}(own, rows(word));"),
            (_, 2) => format!(
                "let both = {name}(own); set_rows(word, both.x); set_rows(word + 1, both.y);"
            ),
            _ if work.is_padded => format!("set_rows(word, {name}(own)); set_rows(word + 1, 0u);"),
            _ => format!("set_rows(word, {name}(own));"),
        };
        format!("if column == {number}u {{ let word = start + Position({place}); {copy} }}")
    }));
    let slot = if work.list.is_some() { "slots" } else { "u32" };
    let (width, rows) = (columns.len(), GROUP_THREADS / columns.len());
    let entry = shader.entry(GROUP_THREADS);
    shader.add(format!(
        "{entry}
            let column = thread / {rows}u;
            let row = group * {rows}u + thread % {rows}u;
            if (column >= {width}u) | (row >= {count}) {{ return; }}
            let own = Position({slot}({first} + row));
            let start = Position(row) * Position({row_words});
            {}
        }}",
        joined(cases, "\n")
    ));
}
