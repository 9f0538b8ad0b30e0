//! The rows of a table whose layout is known.

use std::path::Path;

use super::cells::{Separator, is_blank, without_comment};
use super::layout::TableLayout;
use super::lines::Lines;
use super::names::Quantity;
use super::number::Numbers;
use super::{Fault, Row, quoted};

pub(super) struct Rows {
    lines: Lines,
    layout: TableLayout,
    numbers: Numbers,
}

impl Rows {
    pub(super) fn open(path: &Path, layout: TableLayout) -> Result<Self, Fault> {
        Ok(Self { lines: Lines::open(path)?, layout, numbers: Numbers::default() })
    }

    pub(super) fn next_row(&mut self) -> Result<Option<Row>, Fault> {
        while let Some((line, text)) = self.lines.next_line()? {
            let text = without_comment(&text);
            if line >= self.layout.first_line && !is_blank(text) {
                return parse(&self.layout, line, text, &mut self.numbers).map(Some);
            }
        }
        self.numbers.check_commas().map(|()| None)
    }
}

pub(super) fn parse(
    layout: &TableLayout,
    line: u64,
    text: &str,
    numbers: &mut Numbers,
) -> Result<Row, Fault> {
    let quantities = &layout.columns.quantities;
    let separator = layout.separator.for_row(text, quantities.len());
    let mut cells = separator.split(text);
    let mut row = Row { line, position: [0.0; 3], velocity: [0.0; 3], weight: 1.0 };
    // A wrong number of cells shifts the values, so it is reported before any of them.
    let mut first_fault = None;
    for quantity in quantities {
        let cell = cells.next().ok_or_else(|| ragged(layout, separator, line, text))?;
        let Some(quantity) = *quantity else { continue };
        match (quantity, numbers.read(cell, line)) {
            (Quantity::Position(axis), Ok(value)) => row.position[axis] = value,
            (Quantity::Velocity(axis), Ok(value)) => row.velocity[axis] = value,
            (Quantity::Weight, Ok(value)) if value >= 0.0 => row.weight = value,
            (_, outcome) => {
                first_fault.get_or_insert_with(|| bad_value(quantity, cell, outcome.err()));
            }
        }
    }
    if !cells.all(str::is_empty) {
        return Err(ragged(layout, separator, line, text));
    }
    first_fault.map_or(Ok(row), |cause| Err(Fault::at(line, cause)))
}

fn bad_value(quantity: Quantity, cell: &str, cause: Option<String>) -> String {
    let name = quantity.name();
    match cause {
        _ if cell.is_empty() => format!("{name} is empty; fill it in or remove the row"),
        Some(cause) => format!("{name} = {} {cause}", quoted(cell)),
        None => format!("{name} = {} is negative; the sign belongs to the charge", quoted(cell)),
    }
}

fn ragged(layout: &TableLayout, separator: Separator, line: u64, text: &str) -> Fault {
    let found = separator.filled(text).len();
    let width = layout.columns.quantities.len();
    let model = match layout.columns.header_line {
        Some(header) => format!("the header on line {header}"),
        None => format!("line {}", layout.first_line),
    };
    let remedy = match separator {
        Separator::COMMA if found > width => "look for decimal commas or thousands separators",
        _ if found == 1 => "use one separator throughout, and put `#` before remarks",
        _ => "give every column one value",
    };
    let text = quoted(text.trim());
    let plural = if found == 1 { "" } else { "s" };
    Fault::at(line, format!("{text} has {found} column{plural}, but {model} has {width}; {remedy}"))
}
