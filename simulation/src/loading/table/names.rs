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
const OPENING: [char; 3] = ['[', '(', '{'];
const CLOSING: [char; 3] = [']', ')', '}'];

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
}

/// A header's cell.
pub(super) struct Name {
    pub(super) written: String,
    /// In lower case, without punctuation and unit.
    pub(super) stem: String,
    pub(super) unit: String,
}

impl Name {
    fn new(written: String) -> Self {
        let lower = written.to_lowercase();
        let lower = lower.trim_start_matches(OPENING);
        let (stem, unit) = lower
            .split_once(|c| c == '/' || OPENING.contains(&c))
            .or_else(|| lower.split_once(" in "))
            .unwrap_or((lower, ""));
        // Operators stay, so that `x*1000` and `x'` are not x.
        let stem = stem.replace(|c: char| c.is_whitespace() || "_-.#])}\u{feff}".contains(c), "");
        Self { stem, unit: unit.to_owned(), written }
    }

    /// The line's names, by the separator that makes the most sense of it.
    pub(super) fn of_line(text: &str) -> (Separator, Vec<Self>) {
        let text = text.trim_end_matches([',', ';', '|', ' ', '\t']);
        let readings = Separator::ALL.map(|separator| (separator, Self::split(text, separator)));
        let sense = |names: &[Self]| {
            (names.iter().filter(|name| name.quantity().is_some()).count(), names.len() > 1)
        };
        let best = readings.into_iter().rev().max_by_key(|(_, names)| sense(names));
        best.unwrap_or((Separator::Spaces, Vec::new()))
    }

    fn split(text: &str, separator: Separator) -> Vec<Self> {
        let mut cells: Vec<String> = Vec::new();
        for cell in separator.filled(text) {
            // Spaces also part a name from its unit, as in `vx [m / s]` and `x / m`.
            let is_open =
                |name: &str| name.ends_with('/') || name.rfind(OPENING) > name.rfind(CLOSING);
            match cells.last_mut().filter(|_| separator == Separator::Spaces) {
                Some(name)
                    if is_open(name) || cell.starts_with(OPENING) || cell.starts_with('/') =>
                {
                    name.extend([" ", cell]);
                }
                _ => cells.push(cell.to_owned()),
            }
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
