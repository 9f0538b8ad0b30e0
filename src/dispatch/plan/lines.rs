//! Batches of one-dimensional Fourier, sine and cosine transforms, on any device.
//!
//! The bits of a line's result depend on its values and its [`LineSpec`] alone: not on its strides,
//! its neighbours, its place in the batch, or whether it is transformed in place.

use std::ops::Range;

use crate::dispatch::memory::buffer::Buffer;
use crate::kernel::scalar::ScalarType;

/// What is done to each line. Nothing is normalised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LineKind {
    Forward,
    Backward,
    /// To the modes from 0 to half the length.
    FromReal,
    /// Ignores the imaginary parts of the modes that are their own mirror images.
    ToReal,
    Standing(StandingWaves),
}

/// A sine or cosine transform: the sum of `2 x[j] cos(π (j + a) (k + b) / P)` or of its sine, in
/// which a point with `j + a` at 0 or `P` counts half.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StandingWaves {
    pub(crate) is_sine: bool,
    /// From 1 to 4.
    pub(crate) variant: u8,
}

impl StandingWaves {
    /// `P`, for a line of this length.
    pub(crate) fn half_period(self, length: usize) -> usize {
        match (self.variant, self.is_sine) {
            (1, false) => length - 1,
            (1, true) => length + 1,
            _ => length,
        }
    }

    /// `2a` and `2b`.
    pub(crate) fn doubled_shifts(self) -> [usize; 2] {
        let whole = if self.is_sine { 2 } else { 0 };
        match self.variant {
            1 => [whole, whole],
            2 => [1, whole],
            3 => [whole, 1],
            _ => [1, 1],
        }
    }
}

impl LineKind {
    /// The kind that undoes this one, but for a factor.
    pub(crate) fn inverse(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
            Self::FromReal => Self::ToReal,
            Self::ToReal => Self::FromReal,
            Self::Standing(waves @ StandingWaves { variant: 2 | 3, .. }) => {
                Self::Standing(StandingWaves { variant: 5 - waves.variant, ..waves })
            }
            Self::Standing(_) => self,
        }
    }

    /// Whether the numbers that it reads are complex, and whether those that it writes are.
    pub(crate) fn is_complex(self) -> [bool; 2] {
        match self {
            Self::Forward | Self::Backward => [true, true],
            Self::FromReal => [false, true],
            Self::ToReal => [true, false],
            Self::Standing(_) => [false, false],
        }
    }

    /// How many numbers it reads and how many it writes, for a line of this length.
    pub(crate) fn numbers(self, length: usize) -> [usize; 2] {
        match self {
            Self::FromReal => [length, length / 2 + 1],
            Self::ToReal => [length / 2 + 1, length],
            _ => [length; 2],
        }
    }
}

/// All that may decide how a line is computed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LineSpec {
    pub(crate) kind: LineKind,
    pub(crate) length: usize,
    pub(crate) scalar: ScalarType,
    /// Lines run along the last axis. This only chooses what is fast.
    pub(crate) is_along_rows: bool,
}

/// Where lines are. Offsets count their numbers, real or complex.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) first: usize,
    /// From line to line, along the three axes of a batch.
    pub(crate) strides: [usize; 3],
    /// From number to number of one line.
    pub(crate) step: usize,
    /// The numbers that are stored. The rest of a line is read as zeros, and is not written.
    pub(crate) stored: usize,
}

impl Lines<'_> {
    pub(crate) fn start_of(&self, line: [usize; 3]) -> usize {
        self.first + (0..3).map(|axis| line[axis] * self.strides[axis]).sum::<usize>()
    }
}

/// Lines that go through several arrays of the host, in place of one side of a batch.
#[derive(Clone)]
pub(crate) struct SplitLines<'a> {
    /// Each has the numbers that follow those of the one before.
    pub(crate) pieces: Vec<Lines<'a>>,
    pub(crate) are_read: bool,
}

/// A box of lines to transform.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub(crate) counts: [usize; 3],
    pub(crate) from: Lines<'a>,
    pub(crate) to: Lines<'a>,
    /// What the results are multiplied by.
    pub(crate) scale: f64,
}

impl Batch<'_> {
    pub(crate) fn lines(&self) -> usize {
        self.counts.iter().product()
    }

    /// The lines at these outer indices.
    pub(crate) fn planes(mut self, planes: Range<usize>) -> Self {
        assert!(planes.end <= self.counts[0]);
        self.counts[0] = planes.len();
        for side in [&mut self.from, &mut self.to] {
            side.first = side.start_of([planes.start, 0, 0]);
        }
        self
    }

    /// The same lines with the two inner axes as one, if they continue each other. So do its `pieces`.
    pub(crate) fn merged(mut self, pieces: &mut [Lines]) -> Self {
        let [outer, middle, inner] = self.counts;
        let continues = |side: &Lines| side.strides[1] == inner * side.strides[2];
        if inner == 1 {
            let lower = |side: &mut Lines| side.strides[2] = side.strides[1];
            [&mut self.from, &mut self.to].into_iter().for_each(lower);
            pieces.iter_mut().for_each(lower);
        } else if !(continues(&self.from) && continues(&self.to) && pieces.iter().all(continues)) {
            return self;
        }
        Self { counts: [outer, 1, middle * inner], ..self }
    }
}
