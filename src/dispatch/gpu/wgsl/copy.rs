//! The shader that runs a list of strided copies.

use super::storage::CellType;
use super::{Binding, Shader, Word};
use crate::dispatch::memory::copy_list::{CopyList, Effect};
use crate::dispatch::shape::frame::GROUP_THREADS;
use crate::kernel::scalar::ScalarType;

/// Binds the table, the target and, unless the copy is `within` the target, the source. Its words
/// are the number of units, where source and target start, and the number of blocks.
pub(in crate::dispatch::gpu) fn write_copy(shader: &mut Shader, list: &CopyList, within: bool) {
    let units = match (list.effect, list.unit) {
        (Effect::Add(scalar) | Effect::Take(scalar), _) if scalar.is_float() => {
            CellType::Scalar(scalar)
        }
        (Effect::Add(_) | Effect::Take(_), 8) => CellType::Scalar(ScalarType::U64),
        (_, 16) => CellType::Pair(ScalarType::U64),
        (_, 8) => CellType::Pair(ScalarType::U32),
        (_, 2) => CellType::Scalar(ScalarType::U16),
        (_, 1) => CellType::Scalar(ScalarType::U8),
        _ => CellType::Scalar(ScalarType::U32),
    };
    shader.bind(Binding::Extra(0), "table", CellType::Scalar(ScalarType::U64), true);
    shader.bind_long(1, "to_units", units, false);
    if !within {
        shader.bind_long(2, "from_units", units, true);
    }
    let source = if within { "to_units" } else { "from_units" };
    let [count, from, to] = [0, 1, 2].map(|extra| shader.position_word(Word::Extra(extra)));
    let blocks = shader.unsigned(Word::Extra(3));
    let zero = format!("{}(0)", units.value());
    let add = format!("set_to_units(there, to_units(there) + {source}(here));");
    let effect = match list.effect {
        Effect::Copy => format!("set_to_units(there, {source}(here));"),
        Effect::Add(_) => add,
        Effect::Take(_) => format!("{add}\nset_to_units(here, {zero});"),
        Effect::Clear => format!("set_to_units(there, {zero});"),
    };
    shader.add(include_str!("copy.wgsl"));
    let entry = shader.entry(GROUP_THREADS);
    shader.add(format!(
        "{entry}
        let unit = Position(group) * {GROUP_THREADS} + Position(thread);
        if unit < {count} {{
            let ends = locate(unit, {blocks});
            let here = {from} + ends.x;
                let there = {to} + ends.y;
                {effect}
        }}
        }}"
    ));
}
