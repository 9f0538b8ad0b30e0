//! Which of a file's axes a run of fewer dimensions takes.

use halofield::io::openpmd::SpeciesInfo;

use super::Warnings;
use super::survey::Survey;
use crate::expression::VARIABLES;
use crate::notation::counted;

/// The file's axis and sign for each of the run's.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Axes(pub(super) [(usize, f64); 3]);

/// How much a coordinate of the file tells. Codes of fewer dimensions write those they lack as 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Coordinate {
    Absent,
    Zero,
    Constant,
    Varying,
}

impl Axes {
    pub(super) const SAME: Self = Self([(0, 1.0), (1, 1.0), (2, 1.0)]);
    // Every turn keeps the handedness, which a magnetic field depends on.
    const ZXY: Self = Self([(2, 1.0), (0, 1.0), (1, 1.0)]);
    const YZX: Self = Self([(1, 1.0), (2, 1.0), (0, 1.0)]);
    const XZY: Self = Self([(0, 1.0), (2, 1.0), (1, -1.0)]);

    /// Those that drop the least.
    pub(super) fn choose(
        info: &SpeciesInfo,
        survey: &Survey,
        dimensions: usize,
        warnings: &mut Warnings,
    ) -> Result<Self, String> {
        let coordinate = |&(axis, _): &(usize, f64)| match survey.positions[axis].0 {
            _ if !info.axes[axis] => Coordinate::Absent,
            Some([least, greatest]) if least < greatest => Coordinate::Varying,
            Some([0.0, _]) | None => Coordinate::Zero,
            Some(_) => Coordinate::Constant,
        };
        let by_preference: &[Self] = match dimensions {
            1 => &[Self::SAME, Self::ZXY, Self::YZX],
            2 => &[Self::SAME, Self::XZY, Self::YZX],
            _ => &[Self::SAME],
        };
        let worth = |axes: &&Self| {
            let kept = axes.0[..dimensions].iter().map(coordinate);
            (kept.clone().min(), kept.max())
        };
        // Of equals, this takes the last.
        let axes = *by_preference.iter().rev().max_by_key(worth).unwrap_or(&Self::SAME);
        let (kept, dropped) = axes.0.split_at(dimensions);
        let run = format!("a run in {}", counted(dimensions, "dimension"));
        if let Some(absent) = kept.iter().find(|axis| coordinate(axis) == Coordinate::Absent) {
            return Err(format!(
                "it has no position along {}, which {run} needs; give a grid of fewer axes",
                VARIABLES[absent.0]
            ));
        }
        if axes != Self::SAME {
            let sign = |sign: f64| if sign < 0.0 { "-" } else { "" };
            let [x, y, z] = axes.0.map(|(axis, own)| format!("{}{}", sign(own), VARIABLES[axis]));
            warnings.push(format!("its {x}, {y} and {z} become x, y and z"));
        }
        let lost = dropped.iter().filter(|axis| coordinate(axis) > Coordinate::Zero);
        let lost = Vec::from_iter(lost.map(|&(axis, _)| VARIABLES[axis]));
        if !lost.is_empty() {
            warnings.push(format!("{run} ignores its positions along {}", lost.join(" and ")));
        }
        Ok(axes)
    }

    pub(super) fn turned(self, vector: [f64; 3]) -> [f64; 3] {
        self.0.map(|(axis, sign)| sign * vector[axis])
    }
}
