//! What the name of a column means.

use super::cells::Separator;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quantity {
    Position(usize),
    Velocity(usize),
    Weight,
}

use Quantity::{Position, Velocity, Weight};

const AXES: [&str; 3] = ["x", "y", "z"];
const POSITIONS: [&str; 4] = ["", "r", "pos", "position"];
const VELOCITIES: [&str; 3] = ["v", "vel", "velocity"];
const WEIGHTS: [&str; 4] = ["w", "weight", "weights", "weighting"];
/// These may be momenta or in units of c, so they cannot be taken as velocities.
const NEARLY_VELOCITIES: [&str; 8] = ["p", "u", "mom", "momentum", "beta", "gb", "bg", "speed"];

const PURE_NUMBERS: [&str; 7] = ["", "1", "-", "norm", "normalised", "normalized", "dimensionless"];
const METRES: [&str; 5] = ["m", "metre", "metres", "meter", "meters"];
const PER_SECOND: [&str; 5] = ["/s", "/sec", "/second", "s-1", "s⁻¹"];

impl Quantity {
    pub(super) const ALL: [Self; 7] =
        [Position(0), Position(1), Position(2), Velocity(0), Velocity(1), Velocity(2), Weight];

    pub(super) fn name(self) -> &'static str {
        match self {
            Position(axis) => AXES[axis],
            Velocity(axis) => ["vx", "vy", "vz"][axis],
            Weight => "weight",
        }
    }

    pub(super) fn unit(self) -> &'static str {
        match self {
            Position(_) => "m",
            Velocity(_) => "m/s",
            Weight => "a plain number",
        }
    }

    /// Whether values in `unit` can be used as they stand.
    pub(super) fn is_unscaled(self, unit: &str) -> bool {
        let unit = unit.to_lowercase().replace(|c| " []{}()^*·.".contains(c), "");
        let is_metres = |unit: &str| METRES.contains(&unit);
        PURE_NUMBERS.contains(&&*unit)
            || match self {
                Position(_) => is_metres(&unit),
                Velocity(_) => {
                    PER_SECOND.iter().filter_map(|s| unit.strip_suffix(s)).any(is_metres)
                }
                Weight => ["#", "count", "particles"].contains(&&*unit),
            }
    }
}

/// A header's cell.
pub(super) struct Name {
    pub(super) written: String,
    /// In lower case, without punctuation and unit.
    stem: String,
    pub(super) unit: String,
}

impl Name {
    fn new(written: String) -> Self {
        let lower = written.to_lowercase();
        let lower = lower.trim_start_matches(['[', '(', '{']);
        let (stem, unit) = lower
            .split_once(['[', '(', '{', '/'])
            .or_else(|| lower.split_once(" in "))
            .unwrap_or((lower, ""));
        // Operators stay, so that `x*1000` and `x'` are not x.
        let stem = stem.replace(|c: char| c.is_whitespace() || "_-.#])}\u{feff}".contains(c), "");
        Self { stem, unit: unit.to_owned(), written }
    }

    /// The line's names, by the separator that makes the most sense of it.
    pub(super) fn of_line(text: &str) -> (Separator, Vec<Self>) {
        let readings = Separator::ALL.map(|separator| (separator, Self::split(text, separator)));
        let sense = |names: &[Self]| {
            (names.iter().filter(|name| name.quantity().is_some()).count(), names.len() > 1)
        };
        let best = readings.into_iter().rev().max_by_key(|(_, names)| sense(names));
        best.unwrap_or((Separator::Spaces, Vec::new()))
    }

    fn split(text: &str, separator: Separator) -> Vec<Self> {
        let mut cells: Vec<String> = Vec::new();
        let mut is_in_unit = false;
        for cell in separator.filled(text) {
            is_in_unit |= separator == Separator::Spaces && cell.starts_with(['[', '(', '{', '/']);
            match cells.last_mut() {
                Some(last) if is_in_unit => last.extend([" ", cell]),
                _ => cells.push(cell.to_owned()),
            }
            is_in_unit = separator == Separator::Spaces
                && (is_in_unit || cell.contains(['[', '(', '{']))
                && !cell.contains([']', ')', '}'])
                && (cell == "/" || cells.last().is_some_and(|last| !last.contains(" /")));
        }
        cells.into_iter().map(Self::new).collect()
    }

    pub(super) fn quantity(&self) -> Option<Quantity> {
        Quantity::ALL.into_iter().find(|quantity| match *quantity {
            Position(axis) => self.is_component(axis, &POSITIONS),
            Velocity(axis) => self.is_component(axis, &VELOCITIES),
            Weight => WEIGHTS.contains(&&*self.stem),
        })
    }

    /// As in `v`, which names no axis.
    pub(super) fn is_bare_velocity(&self) -> bool {
        VELOCITIES.contains(&&*self.stem)
    }

    /// Whether this unknown name may have been meant as `quantity`.
    pub(super) fn resembles(&self, quantity: Quantity) -> bool {
        let stem = self.stem.as_str();
        self.quantity().is_none()
            && match quantity {
                Position(axis) => stem.starts_with(AXES[axis]) && stem.len() <= 3,
                Velocity(axis) => {
                    self.is_component(axis, &NEARLY_VELOCITIES)
                        || stem.starts_with(quantity.name())
                        || stem.starts_with('v') && stem.len() == 2
                        || stem.starts_with('v') && stem.len() == 3 && stem.ends_with(AXES[axis])
                        || stem.starts_with("vel") && stem.contains(AXES[axis])
                        || stem.strip_prefix(AXES[axis]).is_some_and(|rest| {
                            ["'", "p", "dot"].contains(&rest) || rest.starts_with("vel")
                        })
                }
                Weight => {
                    stem.contains("weigh")
                        || ["wt", "wgt", "ww", "wts"].contains(&stem)
                        || stem.len() < 12
                            && ["weight", "weighting"]
                                .iter()
                                .any(|name| strsim::osa_distance(stem, name) <= 2)
                }
            }
    }

    /// The quantity that it names or nearly names.
    pub(super) fn hint(&self) -> Option<Quantity> {
        let near = || Quantity::ALL.into_iter().rev().find(|&quantity| self.resembles(quantity));
        self.quantity().or_else(near).or(self.is_bare_velocity().then_some(Velocity(0)))
    }

    fn is_component(&self, axis: usize, words: &[&str]) -> bool {
        [self.stem.strip_suffix(AXES[axis]), self.stem.strip_prefix(AXES[axis])]
            .into_iter()
            .flatten()
            .any(|word| words.contains(&word))
    }
}
