//! Reduces every kind of line transform to forward complex transforms with small factors.
//!
//! Each kind is a sum `after[k] Σ before[j] x[j] exp(-2πi jk / period)`, with conjugates or a real
//! part taken at its ends. If the period has a large prime, the sum becomes a convolution with a
//! chirp (Bluestein's method). A transform too long for one group is split into Stockham passes,
//! whose radices are as large as a group can take.

use num_complex::Complex;
use rustfft::FftPlanner;

use super::factors::{even_factors, root, small_primes};
use crate::dispatch::gpu::wgsl::{LineEnd, LinePass};
use crate::dispatch::plan::lines::{LineKind, LineSpec, StandingWaves};

/// With more numbers than this, a group would run out of registers.
const LONGEST_IN_A_GROUP: usize = 2048;

/// The passes of a split transform leave a group room for enough neighbours to fill cache lines.
const LONGEST_OF_A_SPLIT: usize = 256;

type Factors = Vec<Complex<f64>>;

pub(super) struct Recipe {
    /// That of the complex transforms.
    pub(super) length: usize,
    pub(super) sweeps: Vec<LineSweep>,
    /// The roots of unity of order `length`, and then the factors of the sweeps.
    pub(super) table: Factors,
}

/// One dispatch. Its arrays are for what it reads and for what it writes.
#[derive(Clone, Copy)]
pub(super) struct LineSweep {
    pub(super) pass: LinePass,
    /// Where in the table the factors start.
    pub(super) factors: [usize; 2],
    /// Numbers are conjugated as they are read, or last of all as they are written.
    pub(super) conjugates: [bool; 2],
}

/// What happens to the numbers on their way into a complex transform, or out of it.
struct RecipeEnd {
    form: LineEnd,
    factors: Option<Factors>,
    conjugates: bool,
}

impl Recipe {
    pub(super) fn new(spec: LineSpec, group_bytes: usize) -> Self {
        let longest = LONGEST_IN_A_GROUP.min(group_bytes / (spec.scalar.bits() as usize / 4));
        let (period, [before, after]) = as_pairs(spec, longest).unwrap_or_else(|| as_sum(spec));
        let (length, transforms) = match small_primes(period) {
            Some(_) => (period, vec![[before, after]]),
            None => as_convolution(period, spec.kind.numbers(spec.length), [before, after]),
        };
        let table = (0..length).map(|power| root(power, length)).collect();
        let mut recipe = Self { length, sweeps: Vec::new(), table };
        let limit = if length <= longest { longest } else { LONGEST_OF_A_SPLIT };
        for ends in transforms {
            recipe.add_transform(spec, &even_factors(length, limit), ends);
        }
        recipe
    }

    fn add_transform(&mut self, spec: LineSpec, radices: &[usize], ends: [RecipeEnd; 2]) {
        let first = self.sweeps.len();
        let mut span = 1;
        for &radix in radices {
            let pass = LinePass {
                scalar: spec.scalar,
                is_along_rows: spec.is_along_rows,
                length: self.length,
                radix,
                span,
                ends: [LineEnd::Complex; 2],
                has_factors: [false; 2],
            };
            self.sweeps.push(LineSweep { pass, factors: [0; 2], conjugates: [false; 2] });
            span *= radix;
        }
        for (side, end) in ends.into_iter().enumerate() {
            let sweep = &mut self.sweeps[first + side * (radices.len() - 1)];
            (sweep.pass.ends[side], sweep.pass.has_factors[side]) =
                (end.form, end.factors.is_some());
            (sweep.factors[side], sweep.conjugates[side]) = (self.table.len(), end.conjugates);
            self.table.extend(end.factors.into_iter().flatten());
        }
    }
}

/// A real line of even length as a complex one of half that, if one group can take it.
fn as_pairs(
    LineSpec { kind, length, .. }: LineSpec,
    longest: usize,
) -> Option<(usize, [RecipeEnd; 2])> {
    let is_real = matches!(kind, LineKind::FromReal | LineKind::ToReal);
    if !(is_real && length.is_multiple_of(2) && length / 2 <= longest) {
        return None;
    }
    small_primes(length)?;
    let factors = (0..=length / 2).map(|mode| -Complex::<f64>::I * root(mode, length)).collect();
    let modes = RecipeEnd { form: LineEnd::Modes, factors: Some(factors), conjugates: false };
    let pairs =
        RecipeEnd { form: LineEnd::Pairs, factors: None, conjugates: kind == LineKind::ToReal };
    Some((length / 2, if kind == LineKind::FromReal { [pairs, modes] } else { [modes, pairs] }))
}

/// The period and the ends of the sum that a transform is.
fn as_sum(LineSpec { kind, length, .. }: LineSpec) -> (usize, [RecipeEnd; 2]) {
    let [mut before, mut after] = kind.is_complex().map(|is_complex| RecipeEnd {
        form: if is_complex { LineEnd::Complex } else { LineEnd::Real },
        factors: None,
        conjugates: matches!(kind, LineKind::Backward | LineKind::ToReal),
    });
    // A number stands for its mirror image too, unless it is on the mirror.
    let weight = |doubled: usize, period| if doubled.is_multiple_of(period) { 1.0 } else { 2.0 };
    let mut period = length;
    if kind == LineKind::ToReal {
        before.factors = Some((0..=length / 2).map(|j| weight(2 * j, period).into()).collect());
    } else if let LineKind::Standing(waves @ StandingWaves { is_sine, .. }) = kind {
        period = 2 * waves.half_period(length);
        let [a, b] = waves.doubled_shifts();
        let turn = if is_sine { Complex::I } else { Complex::ONE };
        let of_point = |j| root(j * b, 2 * period) * weight(2 * j + a, period);
        before.factors = Some((0..length).map(of_point).collect());
        after.factors =
            Some((0..length).map(|k| root(a * (2 * k + b), 4 * period) * turn).collect());
    }
    (period, [before, after])
}

/// The length and the ends of two transforms that give a sum of any period, since
/// `2jk = j² + k² - (k - j)²`. The second is backward, by way of conjugates.
fn as_convolution(
    period: usize,
    [inputs, outputs]: [usize; 2],
    [before, after]: [RecipeEnd; 2],
) -> (usize, Vec<[RecipeEnd; 2]>) {
    let at_least = |odd: usize| odd * (inputs + outputs - 1).div_ceil(odd).next_power_of_two();
    let length = at_least(1).min(at_least(3)).min(at_least(5));
    let chirp = |j: usize| root(((j as u128).pow(2) % (2 * period) as u128) as usize, 2 * period);
    let with_chirp =
        |end: &RecipeEnd, j: usize| end.factors.as_ref().map_or(chirp(j), |f| f[j] * chirp(j));

    let mut kernel = vec![Complex::ZERO; length];
    (0..outputs).for_each(|lag| kernel[lag] = chirp(lag).conj() / length as f64);
    (1..inputs).for_each(|lag| kernel[length - lag] = chirp(lag).conj() / length as f64);
    FftPlanner::new().plan_fft_forward(length).process(&mut kernel);

    let first = [
        RecipeEnd {
            factors: Some((0..inputs).map(|j| with_chirp(&before, j)).collect()),
            ..before
        },
        RecipeEnd { form: LineEnd::Complex, factors: Some(kernel), conjugates: true },
    ];
    let factors = Some((0..outputs).map(|k| with_chirp(&after, k).conj()).collect());
    let second = [
        RecipeEnd { form: LineEnd::Complex, factors: None, conjugates: false },
        RecipeEnd { form: after.form, factors, conjugates: !after.conjugates },
    ];
    (length, vec![first, second])
}
