//! The shader for one Stockham pass over lines, whose butterflies are whole transforms.
//!
//! A group takes several such transforms, and runs each as Stockham stages of small radices: the
//! butterflies are in registers, and the numbers change threads through the group's memory. The
//! first stage reads the source and the last writes the target. Nothing is left to loops.

mod butterfly;
mod ends;
mod stage;

use self::butterfly::LineCode;
use super::storage::CellType;
use super::{Binding, Shader, type_name};
use crate::dispatch::gpu::lines::factors::even_factors;
use crate::kernel::scalar::ScalarType;

/// A group takes enough neighbouring lines to read so many adjacent bytes.
const SEGMENT_BYTES: usize = 64;

/// Small groups wait less at their barriers. On an H100, 128 threads took a sixth longer.
const THREADS: usize = 64;

/// A pass from modes loads three numbers for each of its own. With so few threads on a multiprocessor it
/// has registers for all those loads at once, which took 6% off an inverse transform on an H100.
const RESIDENT_THREADS_OF_MODES: usize = 512;

/// The largest butterflies, along rows and across them. These were fastest on an H100.
const RADIX_ALONG_ROWS: usize = 8;
const RADIX_ACROSS_ROWS: usize = 16;

/// What the numbers are at one end of a pass.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::dispatch::gpu) enum LineEnd {
    Complex,
    Real,
    /// Real ones, each two of which are taken as a complex one.
    Pairs,
    /// The half spectrum of the `Pairs` at the other end.
    Modes,
}

/// What the host supplies. A side is 0 for the source and 1 for the target.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::dispatch::gpu) enum LineWord {
    Count(usize),
    /// The inner count, as [`LineTile::padded`] gives it.
    PaddedCount,
    First(usize),
    Stride(usize, usize),
    Step(usize),
    Stored(usize),
    Factors(usize),
    /// What imaginary parts are multiplied by.
    Sign(usize),
    Scale,
    IsInPlace,
}

impl LineWord {
    /// In the order of a dispatch's extra words.
    #[rustfmt::skip]
    pub(in crate::dispatch::gpu) const ALL: [Self; 22] = {
        use LineWord::*;
        [
            Count(0), Count(1), Count(2), PaddedCount, Scale, IsInPlace,
            First(0), Stride(0, 0), Stride(0, 1), Stride(0, 2), Step(0), Stored(0), Factors(0), Sign(0),
            First(1), Stride(1, 0), Stride(1, 1), Stride(1, 2), Step(1), Stored(1), Factors(1), Sign(1),
        ]
    };
}

/// A pass that joins `radix` transforms of length `span`, within lines of `length`.
#[derive(Clone, Copy)]
pub(in crate::dispatch::gpu) struct LinePass {
    pub(in crate::dispatch::gpu) scalar: ScalarType,
    pub(in crate::dispatch::gpu) is_along_rows: bool,
    pub(in crate::dispatch::gpu) length: usize,
    pub(in crate::dispatch::gpu) radix: usize,
    pub(in crate::dispatch::gpu) span: usize,
    pub(in crate::dispatch::gpu) ends: [LineEnd; 2],
    pub(in crate::dispatch::gpu) has_factors: [bool; 2],
}

impl LinePass {
    pub(in crate::dispatch::gpu) fn settings(self) -> Vec<usize> {
        let Self { scalar, is_along_rows, length, radix, span, ends, has_factors } = self;
        let sizes = [scalar as usize, is_along_rows.into(), length, radix, span];
        [&sizes[..], &ends.map(|end| end as usize), &has_factors.map(usize::from)].concat()
    }

    /// The transforms of length `radix` in a line.
    fn parts(self) -> usize {
        self.length / self.radix
    }

    fn number_bytes(self) -> usize {
        self.scalar.bits() as usize / 4
    }
}

/// How a group shares the work of a pass.
pub(in crate::dispatch::gpu) struct LineTile {
    pass: LinePass,
    radices: Vec<usize>,
    /// The transforms of a group. Neighbouring threads have neighbouring ones, which are
    /// interleaved in the group's memory.
    slots: usize,
    /// The threads of each.
    members: usize,
}

impl LineTile {
    pub(in crate::dispatch::gpu) fn new(
        pass: LinePass,
        most_bytes: usize,
        most_threads: usize,
    ) -> Self {
        let limit = if pass.is_along_rows { RADIX_ALONG_ROWS } else { RADIX_ACROSS_ROWS };
        let radices = even_factors(pass.radix, limit);
        let members = (pass.radix / radices[0]).min(most_threads);
        let wanted = (THREADS / members).max(SEGMENT_BYTES / pass.number_bytes());
        let room = (most_bytes / pass.number_bytes() / pass.radix).min(most_threads / members);
        Self { pass, radices, slots: 1 << wanted.min(room).ilog2(), members }
    }

    /// Idle slots after a long row of lines let each group start on a segment.
    pub(in crate::dispatch::gpu) fn padded(&self, inner_count: usize) -> usize {
        let unit = SEGMENT_BYTES / self.pass.number_bytes();
        let gains = !self.pass.is_along_rows && inner_count >= 4 * unit;
        if gains { inner_count.next_multiple_of(unit) } else { inner_count }
    }

    pub(in crate::dispatch::gpu) fn groups(&self, lines: usize) -> usize {
        (lines * self.pass.parts()).div_ceil(self.slots)
    }

    /// Binds the table, the source and the target.
    pub(in crate::dispatch::gpu) fn write(&self, shader: &mut Shader) {
        let pass = self.pass;
        let float = type_name(self.pass.scalar);
        shader.add(format!(
            "alias F = {float};
            alias C = vec2<{float}>;
            fn times(a: C, b: C) -> C {{ return C(fma(a.x, b.x, -(a.y * b.y)), fma(a.x, b.y, a.y * b.x)); }}
            fn conjugate(a: C) -> C {{ return C(a.x, -a.y); }}"
        ));
        let [source, target] = pass.ends.map(|end| match end {
            LineEnd::Real | LineEnd::Pairs => CellType::Scalar(pass.scalar),
            LineEnd::Complex | LineEnd::Modes => CellType::Pair(pass.scalar),
        });
        shader.bind(Binding::Extra(0), "table", CellType::Pair(pass.scalar), true);
        shader.bind_long(1, "inputs", source, true);
        shader.bind_long(2, "outputs", target, false);
        if self.radices.len() > 1 || pass.ends[1] == LineEnd::Modes {
            shader.workgroup_array("tile", "C", pass.number_bytes(), self.slots * pass.radix);
        }
        let mut code = LineCode::new(shader, pass.scalar);
        self.locate(&mut code);
        let mut span = 1;
        for &radix in &self.radices {
            self.stage(&mut code, radix, span);
            span *= radix;
        }
        if pass.ends[1] == LineEnd::Modes {
            self.write_modes(&mut code);
        }
        let body = code.finish();
        let threads = self.slots * self.members;
        if pass.ends[0] == LineEnd::Modes {
            shader.resident_groups = Some((RESIDENT_THREADS_OF_MODES / threads).max(1));
        }
        let entry = shader.entry(threads);
        shader.add(format!("{entry}\n{body}}}"));
    }

    /// Defines `slot`, `member` and `part`, and for each side `start`, `step` and `stored`.
    fn locate(&self, code: &mut LineCode) {
        let slots = self.slots;
        let parts = self.pass.parts();
        code.add(format!("let slot = thread % {slots}u; let member = thread / {slots}u;"));
        let [outers, middles, inners] = [0, 1, 2].map(|axis| code.word(LineWord::Count(axis)));
        let mut digits =
            [("inner", code.word(LineWord::PaddedCount)), ("part", format!("{parts}u"))];
        if self.pass.is_along_rows {
            digits.reverse();
        }
        code.add(format!("var outer = group * {slots}u + slot;"));
        for (digit, base) in digits.into_iter().chain([("middle", middles)]) {
            code.add(format!("let {digit} = outer % {base}; outer /= {base};"));
        }
        // An idle slot has no numbers, but must reach the barriers.
        code.add(format!("let is_busy = inner < {inners} && outer < {outers};"));
        for side in 0..2 {
            let [a, b, c] = [0, 1, 2].map(|axis| code.word(LineWord::Stride(side, axis)));
            let [first, step, stored] = [LineWord::First, LineWord::Step, LineWord::Stored]
                .map(|word| code.word(word(side)));
            code.add(format!(
                "let start{side} = {first} + Position(outer) * {a} + Position(middle) * {b} + Position(inner) * {c};
                let step{side} = {step};
                let stored{side} = select(0u, {stored}, is_busy);"
            ));
        }
    }
}
