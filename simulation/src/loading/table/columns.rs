//! Which column holds which quantity.

use super::names::Name;
use super::names::Quantity::{self, Position, Velocity};
use super::{Fault, quoted, units};

const MOST_NAMES_LISTED: usize = 8;

#[derive(Clone)]
pub(super) struct Columns {
    /// `None` where a column is ignored.
    pub(super) quantities: Vec<Option<Quantity>>,
    pub(super) header_line: Option<u64>,
}

impl Columns {
    pub(super) fn by_name(
        line: u64,
        names: &[Name],
        dimensions: usize,
        warnings: &mut Vec<Fault>,
    ) -> Result<Self, Fault> {
        let mut quantities: Vec<_> = names.iter().map(Name::quantity).collect();
        if dimensions == 1
            && !quantities.contains(&Some(Velocity(0)))
            // Beside `u`, `v` is the second component.
            && !names.iter().any(|name| name.stem == "u")
            && let Some(column) = names.iter().position(Name::is_bare_velocity)
        {
            quantities[column] = Some(Velocity(0));
        }
        drop_extra_axes(&mut quantities, dimensions);
        for quantity in Quantity::ALL {
            check_named_once(quantity, names, &quantities, dimensions)
                .map_err(|cause| Fault::at(line, cause))?;
        }
        units::check(&quantities, line, names.iter().map(|name| (&*name.written, &*name.unit)))?;

        let mut ignored: Vec<_> = (names.iter().zip(&quantities).zip(1..))
            .filter(|((_, quantity), _)| quantity.is_none())
            .map(|((name, _), number)| match name.written.as_str() {
                "" => format!("column {number}, which has no name"),
                written => quoted(written),
            })
            .collect();
        if ignored.len() > MOST_NAMES_LISTED {
            let more = ignored.split_off(MOST_NAMES_LISTED).len();
            ignored.push(format!("and {more} more"));
        }
        if !ignored.is_empty() {
            warnings.push(Fault::at(line, format!("this run ignores {}", ignored.join(", "))));
        }
        Ok(Self { quantities, header_line: Some(line) })
    }

    /// For a table without a header, whose first row is on `line`.
    pub(super) fn by_order(
        line: u64,
        width: usize,
        dimensions: usize,
        warnings: &mut Vec<Fault>,
    ) -> Result<Self, Fault> {
        let order: Vec<_> = match width {
            6 | 7 => Quantity::ALL[..width].into(),
            _ if width == 2 * dimensions => components(dimensions, dimensions),
            _ if width == dimensions + 3 => components(dimensions, 3),
            _ => {
                let header = listed(&components(dimensions, dimensions));
                let cause = format!(
                    "{width} columns without a header are ambiguous in {dimensions}-D; name them \
                     in a line above, such as `{header} weight`"
                );
                return Err(Fault::at(line, cause));
            }
        };
        let mut quantities: Vec<_> = order.iter().copied().map(Some).collect();
        drop_extra_axes(&mut quantities, dimensions);
        let ignored = match (width, dimensions) {
            (6.., 1) => ", and y and z are ignored",
            (6.., 2) => ", and z is ignored",
            _ => "",
        };
        // Other orders are common, such as `x px y py z pz`.
        warnings.push(Fault::of_file(format!(
            "no header names the columns, so they are read as `{}`{ignored}; name them in a line \
             above if they are others",
            listed(&order)
        )));
        Ok(Self { quantities, header_line: None })
    }
}

fn check_named_once(
    quantity: Quantity,
    names: &[Name],
    quantities: &[Option<Quantity>],
    dimensions: usize,
) -> Result<(), String> {
    let named = |wanted| names.iter().zip(quantities).filter(move |(_, q)| **q == wanted);
    let name = quantity.name();
    let mut columns = named(Some(quantity));
    match (columns.next(), columns.next()) {
        (Some((first, _)), Some((second, _))) => {
            let first = quoted(&first.written);
            let second = quoted(&second.written);
            return Err(format!("{first} and {second} both name {name}; remove or rename one"));
        }
        (Some(_), None) => return Ok(()),
        _ if matches!(quantity, Position(axis) if axis >= dimensions) => return Ok(()),
        _ => {}
    }
    let required = components(dimensions, dimensions);
    let near_miss = named(None).find(|(other, _)| other.resembles(quantity));
    match (near_miss.map(|(other, _)| quoted(&other.written)), required.contains(&quantity)) {
        (Some(other), true) => Err(format!(
            "there is {other} but no `{name}`; if it holds {name} in the deck's units, rename it"
        )),
        (Some(other), false) => Err(format!(
            "there is {other} but no `{name}`; if it holds {name} in the deck's units, rename it, \
             and otherwise call it `unused`"
        )),
        (None, true) => Err(format!(
            "the header has no `{name}`; a {dimensions}-D run needs the columns `{}`",
            listed(&required)
        )),
        (None, false) => Ok(()),
    }
}

fn drop_extra_axes(quantities: &mut [Option<Quantity>], dimensions: usize) {
    for quantity in quantities {
        quantity.take_if(|quantity| matches!(quantity, Position(axis) if *axis >= dimensions));
    }
}

fn components(positions: usize, velocities: usize) -> Vec<Quantity> {
    (0..positions).map(Position).chain((0..velocities).map(Velocity)).collect()
}

fn listed(quantities: &[Quantity]) -> String {
    quantities.iter().map(|quantity| quantity.name()).collect::<Vec<_>>().join(" ")
}
