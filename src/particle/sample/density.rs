//! Any density on an interval, as a table that kernels invert.

use std::any::type_name;
use std::fmt;
use std::ops::Range;

use halofield_macros::kernel_fn;

use super::pieces::{self, Piece};
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::capture::array::{IndexedInKernel, ReadHandle};
use crate::dispatch::capture::cursor::Reader;
use crate::dispatch::launch::array::DeviceArray;
use crate::dispatch::memory::device::Device;
use crate::error::{Result, bail};
use crate::kernel::scalar::{Real, Scalar};
use crate::layout::Index;

/// For one piece: the share of the mass before it, the inverse of its own share, its first and last
/// position, and its cubic. Row 0 has no piece, and holds a power of two, n. The last number of row k,
/// up to n, is the row in which the share k / n falls.
type Row<T> = [T; 8];

/// What `&density` is inside a kernel. A `#[kernel_fn]` takes it as `&DensityTable<T>`, to
/// pass it to [`quantile`]. Its rows are not part of the interface, and may change.
pub type DensityTable<T> = Reader<Row<T>, 1>;

/// A density on an interval, tabulated so that [`quantile`] can sample it in a kernel.
///
/// In `f64`, the distribution function of the samples is within 10⁻⁹ of the true one. The density
/// may have jumps, zeros, gaps, steep tails and narrow peaks.
///
/// ```
/// use halofield::particle::{Density, quantile};
/// use halofield::prelude::*;
/// use halofield::random::quiet;
///
/// halofield::run(|context| {
///     let ramp = Density::<f64>::new(context.device(), 0.0..3.0, |x| x)?;
///     assert!((ramp.integral() - 4.5).abs() < 1e-12);
///     let position = kernel!(|i| quantile(&ramp, quiet::<f64>(42, i[0] as u64, 0)));
///     let mean = parallel_reduce("mean", 10_000, Sum, position)? / 1e4;
///     assert!((mean - 2.0).abs() < 1e-3);
///     Ok(())
/// });
/// ```
pub struct Density<T> {
    rows: Vec<Row<T>>,
    table: DeviceArray<Row<T>>,
    interval: Range<f64>,
    integral: f64,
}

impl<T: Real> Density<T> {
    /// Tabulates `density`, which need not be normalised. It may hold any Rust: it runs on the
    /// host, and only inside `interval`. This does not communicate.
    ///
    /// It looks for peaks and gaps at a million even places. For narrower ones, or to spare that
    /// search, use [`with_breakpoints`](Self::with_breakpoints).
    ///
    /// # Errors
    /// If the interval is empty or not finite in `T`; if the density is negative, infinite or NaN
    /// somewhere, zero everywhere, or as rough as noise; or if the device fails.
    pub fn new(
        device: &Device,
        interval: Range<f64>,
        density: impl Fn(f64) -> f64,
    ) -> Result<Self> {
        Self::tabulated(device, interval, None, &density)
    }

    /// Like [`new`](Self::new), for a density whose peaks and gaps you know. Each that is narrower
    /// than 1/1000 of the interval must hold one of the `breakpoints`.
    ///
    /// ```
    /// use halofield::{Device, particle::Density};
    ///
    /// let foil = |x: f64| if (x - 0.3).abs() < 1e-9 { 1e9 } else { 1.0 };
    /// let density = Density::<f64>::with_breakpoints(&Device::serial(), 0.0..1.0, &[0.3], foil)?;
    /// assert!((density.integral() - 3.0).abs() < 1e-6);
    /// # Ok::<(), halofield::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_breakpoints(
        device: &Device,
        interval: Range<f64>,
        breakpoints: &[f64],
        density: impl Fn(f64) -> f64,
    ) -> Result<Self> {
        Self::tabulated(device, interval, Some(breakpoints), &density)
    }

    fn tabulated(
        device: &Device,
        interval: Range<f64>,
        breakpoints: Option<&[f64]>,
        density: &dyn Fn(f64) -> f64,
    ) -> Result<Self> {
        let (rows, integral) = tabulate(&interval, breakpoints, density)
            .map_err(|error| error.context(format_args!("the density on {interval:?}")))?;
        let table = DeviceArray::from_slice(device, [rows.len()], &rows)?;
        Ok(Self { rows, table, interval, integral })
    }

    /// The integral over the interval of the function that it was made from.
    pub fn integral(&self) -> f64 {
        self.integral
    }

    /// What [`quantile`] gives in a kernel, for plain Rust.
    pub fn quantile(&self, u: T) -> T {
        within_piece(self.rows[row_at(&self.rows, u)], u)
    }
}

/// The position below which the share `u` of a [`Density`] lies, in a kernel: pass `&density`.
///
/// For any `u` but NaN it is in the half-open interval, and not in a gap of the density.
#[kernel_fn]
pub fn quantile<T: Real>(density: &DensityTable<T>, u: T) -> T {
    // The guide leaves a binary search of a step or two, whose branches no processor can foresee.
    let slots = density[0][0];
    let slot = u32::of(u * slots).min(u32::of(slots) - 1);
    let mut row = u32::of(density[slot][7]);
    let mut candidates = u32::of(density[slot + 1][7]) - row + 1;
    while candidates > 1 {
        let half = candidates / 2;
        row += if density[row + half][0] <= u { half } else { 0 };
        candidates -= half;
    }
    within_piece(density[row], u)
}

#[kernel_fn]
fn within_piece<T: Real>(row: Row<T>, u: T) -> T {
    let [before, scale, first, last, linear, square, cube, _] = row;
    let t = ((u - before) * scale).clamp(T::zero(), T::one());
    (first + t * (linear + t * (square + t * cube))).clamp(first, last)
}

/// The rows of the table, and the integral.
fn tabulate<T: Real>(
    interval: &Range<f64>,
    breakpoints: Option<&[f64]>,
    density: &dyn Fn(f64) -> f64,
) -> Result<(Vec<Row<T>>, f64)> {
    let start = T::of(interval.start);
    let end = T::of(interval.end);
    let precision = type_name::<T>();
    if !(start < end && (end - start).is_finite()) {
        bail!(InvalidInput, "the interval must be finite and start below its end, in {precision}");
    }
    let ends = [interval.start, interval.end.next_down()];
    let pieces = match breakpoints {
        Some(breakpoints) => pieces::cut(density, ends, breakpoints)?,
        None => pieces::cut(density, ends, &pieces::rough_places(density, ends[0], ends[1]))?,
    };
    let integral: f64 = pieces.iter().map(|piece| piece.mass).sum();

    let mut rows = vec![[T::zero(); 8]];
    let mut before = 0.0;
    for piece in &pieces {
        // What falls in a piece that has no row goes to the end of the row before it.
        rows.extend(row(piece, before / integral, piece.mass / integral, end));
        before += piece.mass;
    }
    if rows.len() == 1 {
        bail!(InvalidInput, "it is positive at no {precision}; widen it, or move it nearer to 0");
    }
    let slots = 1usize << (rows.len() - 1).ilog2();
    (rows[0][0], rows[0][7]) = (T::of(slots), T::one());
    for slot in 1..=slots {
        rows[slot][7] = T::of(row_at(&rows, T::of(slot) / T::of(slots)));
    }
    Ok((rows, integral))
}

fn row_at<T: Real>(rows: &[Row<T>], u: T) -> usize {
    rows[1..].partition_point(|row| row[0] <= u).max(1)
}

/// None for a piece that must not be sampled, or that `T` cannot tell from nothing.
fn row<T: Real>(piece: &Piece, before: f64, share: f64, end: T) -> Option<Row<T>> {
    let first = -at_most::<T>(-piece.start);
    let last = at_most::<T>(piece.end).min(below(end));
    let [before, scale] = [before, share.recip()].map(T::of);
    let [linear, square, cube] = piece.cubic.map(T::of);
    let row = [before, scale, first, last, linear, square, cube, T::zero()];
    (!piece.has_a_zero && first <= last && scale.is_finite()).then_some(row)
}

fn at_most<T: Real>(x: f64) -> T {
    let nearest = T::of(x);
    if f64::of(nearest) > x { below(nearest) } else { nearest }
}

fn below<T: Real>(x: T) -> T {
    if size_of::<T>() == 8 { T::of(f64::of(x).next_down()) } else { T::of(f32::of(x).next_down()) }
}

// Not an `Array`, which a kernel could write to.
impl<T: Real> IndexedInKernel<Index<1>> for Density<T> {
    type Handle = ReadHandle<Row<T>, 1>;

    fn __indexed_in_kernel<'a>(
        &'a self,
        name: &'static str,
        named_like_a_constant: bool,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        self.table.__indexed_in_kernel(name, named_like_a_constant, arguments)
    }
}

impl<T: Real> fmt::Debug for Density<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let precision = type_name::<T>();
        let pieces = self.rows.len() - 1;
        let device = self.table.device();
        write!(f, "Density<{precision}> on {:?} in {pieces} pieces on {device}", self.interval)
    }
}
