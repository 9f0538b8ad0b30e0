//! The kernels that add ghosts to cells.

use halofield_macros::kernel;

use crate::dispatch::capture::kernel::baseline;
use crate::dispatch::capture::window::{Region, USUAL_AXES, Window};
use crate::dispatch::launch::parallel::parallel_for;
use crate::error::Result;
use crate::kernel::scalar::{Scalar, ScalarType};
use crate::layout::AXES;

/// Those for one type of number.
pub(super) struct Adders {
    pub(super) add: unsafe fn(Region, Region, f64, bool) -> Result<()>,
    /// It only saves a launch, so fields of many dimensions go without.
    pub(super) fold_both: Option<unsafe fn([Region; 4]) -> Result<()>>,
    pub(super) clear: unsafe fn(Region) -> Result<()>,
}

impl Adders {
    pub(super) fn of(scalar: ScalarType, dimensions: usize) -> Self {
        match scalar {
            ScalarType::F32 => Self::typed::<f32>(dimensions),
            ScalarType::F64 => Self::typed::<f64>(dimensions),
            ScalarType::I32 => Self::typed::<i32>(dimensions),
            ScalarType::I64 => Self::typed::<i64>(dimensions),
            ScalarType::U64 => Self::typed::<u64>(dimensions),
            ScalarType::U32 | ScalarType::Bool => Self::typed::<u32>(dimensions),
        }
    }

    fn typed<S: Scalar>(dimensions: usize) -> Self {
        match dimensions <= USUAL_AXES {
            true => Self {
                add: add::<S, USUAL_AXES>,
                fold_both: Some(fold_both::<S>),
                clear: clear::<USUAL_AXES>,
            },
            false => Self { add: add::<S, AXES>, fold_both: None, clear: clear::<AXES> },
        }
    }
}

/// If it `takes` them, the ghosts are zero afterwards.
///
/// # Safety
/// The regions must have one shape, not overlap, and be fit for a [`Window`].
unsafe fn add<S: Scalar, const N: usize>(
    to: Region,
    from: Region,
    weight: f64,
    takes: bool,
) -> Result<()> {
    // SAFETY: passed on to the caller.
    let [mut cells, mut ghosts] = [to, from].map(|region| unsafe { Window::<S, N>::new(region) });
    // Integers have no walls but mirrors, whose weight is 1.
    let weight = S::of(weight);
    let zero = S::zero();
    let indices = cells.indices();
    let add = kernel!(|i| {
        cells[i] += weight * ghosts[i];
        ghosts[i] = if takes { zero } else { ghosts[i] };
    });
    parallel_for("halo add", indices, baseline(add))
}

/// Moves the second region onto the first, and the fourth onto the third, in one launch.
///
/// # Safety
/// As for [`add`].
unsafe fn fold_both<S: Scalar>(regions: [Region; 4]) -> Result<()> {
    // SAFETY: passed on to the caller.
    let windows = regions.map(|region| unsafe { Window::<S, USUAL_AXES>::new(region) });
    let [mut first, mut above, mut last, mut below] = windows;
    let zero = S::zero();
    let indices = first.indices();
    let add = kernel!(|i| {
        first[i] += above[i];
        last[i] += below[i];
        above[i] = zero;
        below[i] = zero;
    });
    parallel_for("halo add", indices, baseline(add))
}

/// # Safety
/// The region must be fit for a [`Window`].
unsafe fn clear<const N: usize>(region: Region) -> Result<()> {
    // SAFETY: passed on to the caller.
    let mut ghosts = unsafe { Window::<u32, N>::new(region) };
    parallel_for("halo clear", ghosts.indices(), baseline(kernel!(|i| ghosts[i] = 0)))
}
