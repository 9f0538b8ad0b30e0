//! The orders in which a kernel can update an array in place, and the proof that it cannot race.

use std::fmt;

use super::launch::Launch;
use super::report::shown_read;
use crate::dispatch::shape::frame::Range;
use crate::error::{Result, bail};
use crate::kernel::bounds::Bound;
use crate::kernel::span::Span;
use crate::layout::{AXES, Cells, Index, WideIndex, real_axes};

/// Each colour is a launch, so more would be a mistake.
const MOST_COLOURS: usize = 1 << 16;

const FARTHEST_READ: i128 = 64;

/// The order of the cells for an [`in_place_kernel!`](crate::in_place_kernel).
///
/// Colours run one after another, from 0 up, and a cell may read only cells of other colours. They
/// follow from the global index, so the result does not depend on threads or ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SweepOrder {
    pattern: Pattern,
    is_reversed: bool,
    only: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Pattern {
    Diagonals(usize),
    Blocks(usize),
    Along(usize),
}

/// The cells of a range that one launch takes.
#[derive(Clone, Copy)]
pub(crate) enum Pass {
    /// Those whose components add up to `colour`, modulo `period`.
    Diagonals { period: i64, colour: i64 },
    /// Those whose components equal `colour`, modulo `period`.
    Blocks { period: i64, colour: WideIndex },
    /// All, and those of each line along the wide `axis` in turn. The `step` is 1 or -1.
    Lines { axis: usize, step: i64 },
}

impl SweepOrder {
    /// Two colours, as on a chessboard: `diagonals(2)`.
    pub fn red_black() -> Self {
        Self::diagonals(2)
    }

    /// A cell's colour is the sum of its index, modulo `colours`. A kernel that reads up to `r` cells
    /// along the axes needs `r + 1`.
    pub fn diagonals(colours: usize) -> Self {
        Self::of(Pattern::Diagonals(colours))
    }

    /// Each cell of a block of `period` cells along every axis has its own colour, in row-major order.
    /// A kernel that reads up to `r` cells in any direction needs `r + 1`.
    pub fn blocks(period: usize) -> Self {
        Self::of(Pattern::Blocks(period))
    }

    /// A recurrence: the cells of each line along `axis` run in ascending order, and may read any
    /// others of that line.
    pub fn along(axis: usize) -> Self {
        Self::of(Pattern::Along(axis))
    }

    fn of(pattern: Pattern) -> Self {
        Self { pattern, is_reversed: false, only: None }
    }

    /// The opposite order.
    #[must_use]
    pub fn reversed(self) -> Self {
        Self { is_reversed: !self.is_reversed, ..self }
    }

    /// Runs the cells of one colour alone.
    #[must_use]
    pub fn only(self, colour: usize) -> Self {
        Self { only: Some(colour), ..self }
    }

    /// The passes of `launch`, if none of them can race within `cells`.
    pub(crate) fn passes(self, launch: &Launch, cells: Cells) -> Result<Vec<Pass>> {
        let Launch { label, dimensions, .. } = *launch;
        let colours = match self.pattern {
            Pattern::Diagonals(colours) => colours,
            Pattern::Blocks(period) => period.saturating_pow(dimensions as u32),
            Pattern::Along(_) => 1,
        };
        let has = format_args!("kernel `{label}` runs in the order `{self}`");
        match (self.pattern, self.only) {
            _ if !(1..=MOST_COLOURS).contains(&colours) => {
                bail!(InvalidInput, "{has}, with {colours} colours; give it 1 to {MOST_COLOURS}")
            }
            (Pattern::Along(axis), _) if axis >= dimensions => {
                bail!(InvalidInput, "{has}, but its axes are 0 to {}", dimensions - 1)
            }
            (Pattern::Along(_), Some(_)) => bail!(InvalidInput, "{has}, but lines have no colours"),
            (_, Some(only)) if only >= colours => {
                bail!(InvalidInput, "{has}, but its colours are 0 to {}", colours - 1)
            }
            _ if cells.is_empty() => {}
            _ => self.check_reads(launch, cells)?,
        }
        let chosen = self.only.map_or(0..colours, |only| only..only + 1);
        let mut passes = Vec::from_iter(chosen.map(|colour| self.pass(colour, dimensions)));
        if self.is_reversed {
            passes.reverse();
        }
        Ok(passes)
    }

    fn pass(self, colour: usize, dimensions: usize) -> Pass {
        match self.pattern {
            Pattern::Diagonals(period) => {
                Pass::Diagonals { period: period as i64, colour: colour as i64 }
            }
            Pattern::Blocks(period) => {
                let period = period as i64;
                let end = Index::from_fn(|axis| if axis < AXES - dimensions { 1 } else { period });
                Pass::Blocks { period, colour: Cells::between(Index::splat(0), end).nth(colour) }
            }
            Pattern::Along(axis) => Pass::Lines {
                axis: AXES - dimensions + axis,
                step: if self.is_reversed { -1 } else { 1 },
            },
        }
    }

    fn check_reads(self, launch: &Launch, cells: Cells) -> Result<()> {
        let bounds = launch.bounds(cells).expect("only the macro makes such a kernel");
        for &(array, _) in &launch.arguments.rereads {
            for read in &bounds.0[array] {
                let Some(remedy) = self.conflict(read) else { continue };
                let span = |(axis, bound): (usize, &Bound)| Span {
                    axis: Some(axis),
                    low: bound.offset.0,
                    high: bound.offset.1,
                };
                bail!(
                    InvalidInput,
                    "data race: kernel `{}` reads {}, which in the order `{self}` may be written \
                     at the same time; {remedy}",
                    launch.label,
                    shown_read(launch.arrays()[array].name, read.iter().enumerate().map(span))
                );
            }
        }
        Ok(())
    }

    /// What to do about a read, if another cell of the pass may be among those that it reaches.
    fn conflict(self, read: &[Bound]) -> Option<String> {
        let reach = |bound: &Bound| (-bound.offset.0).max(bound.offset.1);
        if let Pattern::Along(along) = self.pattern {
            let strays =
                read.iter().enumerate().any(|(axis, bound)| axis != along && reach(bound) > 0);
            return strays.then(|| "a recurrence reads only its own line".into());
        }
        let farthest = read.iter().map(reach).max()?;
        if farthest > FARTHEST_READ {
            return Some("colours need a small offset from the index that no data decides".into());
        }
        let mut offsets = Cells::between(Index::splat(0), Index::splat(1));
        for (axis, Bound { offset, .. }) in real_axes(read.len()).zip(read) {
            offsets = offsets.with_axis(axis, offset.0 as i64, offset.1 as i64 + 1);
        }
        let is_alike = |offset| offset != Index::splat(0) && self.keeps_colour(offset);
        let remedy =
            || format!("that needs more colours, such as `SweepOrder::blocks({})`", farthest + 1);
        offsets.iter().any(is_alike).then(remedy)
    }

    fn keeps_colour(self, offset: WideIndex) -> bool {
        match self.pattern {
            Pattern::Diagonals(period) => offset.0.iter().sum::<i64>() % period as i64 == 0,
            Pattern::Blocks(period) => offset.0.iter().all(|along| along % period as i64 == 0),
            Pattern::Along(_) => true,
        }
    }
}

/// As it is written, without `SweepOrder::`.
impl fmt::Display for SweepOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pattern {
            Pattern::Diagonals(2) => write!(f, "red_black()"),
            Pattern::Diagonals(colours) => write!(f, "diagonals({colours})"),
            Pattern::Blocks(period) => write!(f, "blocks({period})"),
            Pattern::Along(axis) => write!(f, "along({axis})"),
        }?;
        f.write_str(if self.is_reversed { ".reversed()" } else { "" })?;
        self.only.map_or(Ok(()), |colour| write!(f, ".only({colour})"))
    }
}

impl Pass {
    /// The indices at which its work begins: the cells themselves, the first cells of lines, or for
    /// diagonals the first of each `period` cells of a row.
    pub(crate) fn starts(self, cells: Cells) -> Range {
        let (cells, step) = match self {
            Self::Diagonals { period, .. } => {
                (cells, Index::splat(1).shifted(AXES - 1, period - 1))
            }
            Self::Blocks { period, colour } => {
                let begin = cells.begin();
                let first = |axis| begin[axis] + (colour[axis] - begin[axis]).rem_euclid(period);
                (Cells::between(Index::from_fn(first), cells.end()), Index::splat(period))
            }
            Self::Lines { axis, step } => {
                let first = if step > 0 { cells.begin()[axis] } else { cells.end()[axis] - 1 };
                (cells.with_axis(axis, first, first + 1), Index::splat(1))
            }
        };
        cells.strided(step.0.map(|step| step as usize)).expect("steps are at least 1")
    }

    /// Cuts `cells` across its lines at these places, into parts that come in its order.
    pub(crate) fn segments(self, cells: Cells, cuts: impl Fn(usize) -> Vec<i64>) -> Vec<Cells> {
        let Self::Lines { axis, step } = self else { return vec![cells] };
        let (begin, end) = (cells.begin()[axis], cells.end()[axis]);
        let mut cuts = cuts(axis);
        cuts.retain(|cut| (begin..end).contains(cut));
        cuts.extend([begin, end]);
        cuts.sort_by_key(|cut| step * cut);
        cuts.dedup();
        let segment =
            |ends: &[i64]| cells.with_axis(axis, ends[0].min(ends[1]), ends[0].max(ends[1]));
        cuts.windows(2).map(segment).collect()
    }
}
