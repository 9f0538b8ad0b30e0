//! Arrays for plain loops, which take slices of rows so that the compiler can drop their bounds checks.

use halofield::prelude::*;
use halofield::{Element, Result};

/// A cube of cells with one layer of ghosts.
pub(crate) struct Cube<T> {
    pub(crate) cells: Vec<T>,
    edge: usize,
}

impl<T: Element + PartialEq> Cube<T> {
    pub(crate) fn of(field: &Field<T, 3>) -> Result<Self> {
        let all = field.to_global()?;
        let edge = all.shape()[0];
        let stored = IndexBox::<3>::from_shape([edge + 2; 3])?;
        let cells = stored.iter().map(|i| all[i.0.map(|at| (at as usize + edge - 1) % edge)]);
        Ok(Self { cells: cells.collect(), edge })
    }

    pub(crate) fn assert_is(&self, field: &Field<T, 3>) -> Result<()> {
        let own = self.rows().flat_map(|row| self.line(row, self.edge));
        assert!(own.eq(&field.to_global()?), "the kernel and the plain loop differ");
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn strides(&self) -> [usize; 3] {
        [(self.edge + 2).pow(2), self.edge + 2, 1]
    }

    /// The position of each row's first owned cell.
    #[inline(always)]
    pub(crate) fn rows(&self) -> impl Iterator<Item = usize> + use<T> {
        let (edge, [plane, row, _]) = (self.edge, self.strides());
        (1..edge + 1).flat_map(move |i| (1..edge + 1).map(move |j| i * plane + j * row + 1))
    }

    #[inline(always)]
    pub(crate) fn line(&self, first: usize, length: usize) -> &[T] {
        &self.cells[first..][..length]
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, first: usize) -> &mut [T] {
        &mut self.cells[first..][..self.edge]
    }
}

impl Cube<f64> {
    /// The 7-point star at each position of a row.
    #[inline(always)]
    pub(crate) fn star(&self, row: usize, length: usize) -> impl Fn(usize) -> f64 {
        let pair = |axis: usize| {
            (
                self.line(row - self.strides()[axis], length),
                self.line(row + self.strides()[axis], length),
            )
        };
        let (x, y, z, own) = (pair(0), pair(1), pair(2), self.line(row, length));
        #[inline(always)]
        move |k| x.0[k] + x.1[k] + y.0[k] + y.1[k] + z.0[k] + z.1[k] - 6.0 * own[k]
    }
}

/// Runs `work`, compiled for the instructions that kernels get.
pub(crate) fn with_best_instructions(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma,bmi2")]
        fn avx2(work: impl FnOnce()) {
            work()
        }

        #[target_feature(enable = "avx2,fma,bmi2,avx512f,avx512dq,avx512vl,avx512bw")]
        fn avx512(work: impl FnOnce()) {
            work()
        }

        use std::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") && has!("bmi2") {
            let is_wide =
                has!("avx512f") && has!("avx512dq") && has!("avx512vl") && has!("avx512bw");
            // SAFETY: the processor has these instructions.
            return unsafe { if is_wide { avx512(work) } else { avx2(work) } };
        }
    }
    work()
}
