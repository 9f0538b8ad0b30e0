//! How counts, grids and choices are written.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;

const MOST_DIMENSIONS: usize = 6;

/// Comparing two words takes the product of their lengths.
const LONGEST_WORD: usize = 64;

const MOST_OFFERED: usize = 24;

/// Above this a float skips whole numbers.
const LARGEST_EXACT_FLOAT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Reads `1000000` or `1e6`.
pub fn parse_count(text: &str) -> Result<usize, String> {
    match text.trim().parse::<f64>() {
        Ok(count) if count >= LARGEST_EXACT_FLOAT => {
            Err(format!("`{text}` is too large; a count is below {LARGEST_EXACT_FLOAT:.0e}"))
        }
        Ok(count) if count >= 0.0 && count.fract() == 0.0 => Ok(count as usize),
        _ => Err(format!("`{text}` is not a count; write a whole number, such as 200 or 1e6")),
    }
}

/// The word that chooses `value` on the command line.
pub fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

/// As in `1 rank` and `2 ranks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// As in `1.5 GiB`.
pub fn in_bytes(bytes: f64) -> String {
    let units = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB"];
    let power = ((bytes.log2() / 10.0) as usize).min(units.len() - 1);
    format!("{:.1} {}", bytes / (10.0 * power as f64).exp2(), units[power])
}

/// Offers the `known` word that a misspelt one is near, or else the first few of them.
pub(crate) fn suggestion<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> String {
    let word: String = word.to_lowercase().chars().take(LONGEST_WORD).collect();
    let known: Vec<_> = known.collect();
    let distance = |known: &str| {
        let known = known.to_lowercase();
        let edits = strsim::osa_distance(&word, &known);
        let letters = word.chars().count();
        let is_a_part =
            letters.min(known.len()) >= 3 && (known.contains(&word) || word.contains(&known));
        let is_a_slip = edits <= (letters / 3).clamp(usize::from(letters > 1), 3);
        (is_a_slip || is_a_part).then_some(edits)
    };
    match known.iter().filter_map(|known| Some((distance(known)?, known))).min_by_key(|own| own.0) {
        Some((_, nearest)) => format!("did you mean `{nearest}`?"),
        None if known.len() > MOST_OFFERED => {
            format!("give one of {}, ...", known[..MOST_OFFERED].join(", "))
        }
        None => format!("give one of {}", known.join(", ")),
    }
}

/// The cells along each axis, written `32x32x32`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid(pub Vec<usize>);

impl Grid {
    /// The number of axes.
    pub fn dimensions(&self) -> usize {
        self.0.len()
    }

    /// The product of the extents.
    pub fn cells(&self) -> f64 {
        self.0.iter().map(|&extent| extent as f64).product()
    }
}

impl FromStr for Grid {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let extents = text.split(['x', 'X']).map(parse_count).collect::<Result<Vec<_>, _>>();
        let extents =
            extents.map_err(|cause| format!("a grid is written 32x32x32, but {cause}"))?;
        if extents.len() > MOST_DIMENSIONS {
            return Err(format!("it has {} axes; give 1 to {MOST_DIMENSIONS}", extents.len()));
        }
        if extents.contains(&0) {
            return Err("every axis needs one cell or more".into());
        }
        Ok(Self(extents))
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(usize::to_string).collect::<Vec<_>>().join("x"))
    }
}
