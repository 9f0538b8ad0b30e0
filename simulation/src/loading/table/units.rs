//! Units, which are checked and never converted: a table does not know those of the run.

use super::names::Quantity::{self, Position, Velocity, Weight};
use super::{Fault, number, quoted};

const PURE_NUMBERS: [&str; 7] = ["", "1", "-", "norm", "normalised", "normalized", "dimensionless"];
const METRES: [&str; 5] = ["m", "metre", "metres", "meter", "meters"];
const SCALED_METRES: [&str; 7] = ["km", "cm", "mm", "um", "µm", "μm", "nm"];
const PER_SECOND: [&str; 5] = ["/s", "/sec", "/second", "s-1", "s⁻¹"];
const COUNTS: [&str; 3] = ["#", "count", "particles"];

/// Each column comes as its text in the file and the unit in that.
pub(super) fn check<'a>(
    quantities: &[Option<Quantity>],
    line: u64,
    columns: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<(), Fault> {
    for (quantity, (written, unit)) in quantities.iter().zip(columns) {
        let Some(quantity) = quantity.filter(|&quantity| !is_unscaled(quantity, unit)) else {
            continue;
        };
        let wanted = match quantity {
            Position(_) => "in the deck's units (m in SI)",
            Velocity(_) => "in the deck's units (m/s in SI)",
            Weight => "as a plain number",
        };
        let written = quoted(written);
        let name = quantity.name();
        let cause = format!("the unit in {written} is not converted; give {name} {wanted}");
        return Err(Fault::at(line, format!("{cause} and remove the unit")));
    }
    Ok(())
}

/// Refuses a remark such as `units: mm, km/s`.
pub(super) fn check_remark(line: u64, text: &str) -> Result<(), Fault> {
    let is_scaled = |word: &&str| {
        let unit = bare(word);
        let length = PER_SECOND.iter().find_map(|ending| unit.strip_suffix(ending));
        SCALED_METRES.contains(&length.unwrap_or(&unit))
    };
    let mut words = text.split([' ', '\t', ',', ';', ':', '=']);
    match words.find(is_scaled).filter(|_| text.to_lowercase().contains("unit")) {
        Some(unit) => Err(Fault::at(
            line,
            format!(
                "the unit {} is not converted; give the deck's units (m and m/s in SI), and remove \
                 this line",
                quoted(unit)
            ),
        )),
        None => Ok(()),
    }
}

/// As in `mm mm m/s m/s`.
pub(super) fn is_row_of_units(quantities: &[Option<Quantity>], cells: &[&str]) -> bool {
    let used = || cells.iter().zip(quantities).filter(|(_, q)| q.is_some()).map(|(cell, _)| *cell);
    let is_unit = |cell: &&str| {
        let unit = bare(cell);
        [&METRES[..], &SCALED_METRES, &["-"]].iter().any(|units| units.contains(&&*unit))
            || PER_SECOND.iter().any(|ending| unit.ends_with(ending))
            || cell.starts_with(['[', '('])
    };
    cells.len() <= quantities.len()
        && !used().any(|cell| cell != "1" && number::resembles_number(cell))
        && 2 * used().filter(is_unit).count() >= used().count().max(3)
}

fn is_unscaled(quantity: Quantity, unit: &str) -> bool {
    let unit = bare(unit);
    let is_metres = |unit: &str| METRES.contains(&unit);
    PURE_NUMBERS.contains(&&*unit)
        || match quantity {
            Position(_) => is_metres(&unit),
            Velocity(_) => PER_SECOND.iter().filter_map(|s| unit.strip_suffix(s)).any(is_metres),
            Weight => COUNTS.contains(&&*unit),
        }
}

fn bare(unit: &str) -> String {
    unit.to_lowercase().replace(|c| " []{}()^*·.".contains(c), "")
}
