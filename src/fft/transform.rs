//! What is done along one axis.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use crate::dispatch::plan::lines::{LineKind, StandingWaves};
use crate::error::{Result, bail};
use crate::field::wide_layout::WideLayout;

/// Tables grow with the length, and a wild one must not reach the allocator.
const LONGEST: usize = 1 << 27;

/// The transform along one axis. For `n` points `x[j]`, mode `k` is the sum over `j` that is given
/// below. These are the definitions of FFTW and SciPy.
///
/// Each sine or cosine transform suits one centring and one pair of walls. On a nodal axis between
/// walls, the points on its Dirichlet walls are not among the `n`: `forward` does not read them and
/// `inverse` does not compute them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transform {
    /// `x[j] exp(-2πi jk / n)`, for a periodic axis.
    Fourier,
    /// `2 x[j] cos(π jk / (n - 1))`, the first and the last term halved. Nodal, both walls Neumann.
    Cosine1,
    /// `2 x[j] cos(π (j + ½) k / n)`. Cell-centred, both walls Neumann.
    Cosine2,
    /// `2 x[j] cos(π j (k + ½) / n)`, the first term halved. Nodal, Neumann below Dirichlet.
    Cosine3,
    /// `2 x[j] cos(π (j + ½) (k + ½) / n)`. Cell-centred, Neumann below Dirichlet.
    Cosine4,
    /// `2 x[j] sin(π (j + 1) (k + 1) / (n + 1))`. Nodal, both walls Dirichlet.
    Sine1,
    /// `2 x[j] sin(π (j + ½) (k + 1) / n)`. Cell-centred, both walls Dirichlet.
    Sine2,
    /// `2 x[j] sin(π (j + 1) (k + ½) / n)`, the last term halved. Nodal, Dirichlet below Neumann.
    Sine3,
    /// `2 x[j] sin(π (j + ½) (k + ½) / n)`. Cell-centred, Dirichlet below Neumann.
    Sine4,
}

impl Transform {
    fn kind(self, halves: bool) -> LineKind {
        let standing = |is_sine, variant| LineKind::Standing(StandingWaves { is_sine, variant });
        match self {
            Self::Fourier if halves => LineKind::FromReal,
            Self::Fourier => LineKind::Forward,
            Self::Cosine1 => standing(false, 1),
            Self::Cosine2 => standing(false, 2),
            Self::Cosine3 => standing(false, 3),
            Self::Cosine4 => standing(false, 4),
            Self::Sine1 => standing(true, 1),
            Self::Sine2 => standing(true, 2),
            Self::Sine3 => standing(true, 3),
            Self::Sine4 => standing(true, 4),
        }
    }
}

/// The forward transform along one axis of a layout.
#[derive(Clone, Debug)]
pub(super) struct FftAxis {
    pub(super) kind: LineKind,
    /// The field's points that take part.
    pub(super) points: Range<i64>,
    /// Their number, with the zeros that follow them.
    pub(super) length: usize,
    spacing: f64,
}

impl FftAxis {
    /// Of a real field, the last Fourier axis keeps half its modes.
    pub(super) fn all(
        layout: &WideLayout,
        transforms: &[Transform],
        lengths: Option<&[usize]>,
        is_real: bool,
    ) -> Result<Vec<Self>> {
        let halved = transforms.iter().rposition(|&kind| is_real && kind == Transform::Fourier);
        let on_walls = layout.points_beyond_the_cells(layout.centring());
        let axes = Vec::from_iter(layout.axes().enumerate().map(|(axis, wide)| {
            let [below, above] = match transforms[axis] {
                Transform::Sine1 => [on_walls[wide]; 2],
                Transform::Sine3 => [on_walls[wide], 0],
                Transform::Cosine3 => [0, on_walls[wide]],
                _ => [0; 2],
            };
            let points = below..layout.domain().end()[wide] - above;
            let length = lengths.map_or((points.end - below) as usize, |lengths| lengths[axis]);
            let kind = transforms[axis].kind(halved == Some(axis));
            Self { kind, points, length, spacing: layout.mesh().spacing[wide] }
        }));
        for (number, (axis, &transform)) in axes.iter().zip(transforms).enumerate() {
            let points = axis.points.end - axis.points.start;
            let length = axis.length;
            let fewest = if transform == Transform::Cosine1 { 2 } else { 1 };
            if points < fewest {
                bail!(
                    InvalidInput,
                    "axis {number} has {points} points to transform, but {transform:?} needs at \
                     least {fewest}; give it more cells"
                );
            }
            if length > LONGEST {
                bail!(
                    InvalidInput,
                    "axis {number} would have a transform of length {length}; one rank takes a \
                     whole line, so give it at most {LONGEST}"
                );
            }
            if length < points as usize {
                bail!(
                    InvalidInput,
                    "axis {number} has {points} points, so it cannot be padded to {length}; give \
                     at least {points}"
                );
            }
        }
        Ok(axes)
    }

    pub(super) fn modes(&self) -> usize {
        self.kind.numbers(self.length)[1]
    }

    /// In points. A transform and its unscaled inverse multiply by this.
    pub(super) fn period(&self) -> usize {
        match self.kind {
            LineKind::Standing(waves) => 2 * waves.half_period(self.length),
            _ => self.length,
        }
    }

    pub(super) fn wave_number(&self, mode: usize) -> f64 {
        let phase = match self.kind {
            LineKind::Standing(waves) => PI * (2 * mode + waves.doubled_shifts()[1]) as f64,
            LineKind::Forward if 2 * mode >= self.length => -TAU * (self.length - mode) as f64,
            _ => TAU * mode as f64,
        };
        phase / (self.period() as f64 * self.spacing)
    }
}
