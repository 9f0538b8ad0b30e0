//! Explicit steps of Maxwell's equations.

mod absorber;
mod four_potential;
mod smoothing;
mod yee;

pub use self::four_potential::{FourPotential, Scheme};
pub use self::smoothing::Smoother;
pub use self::yee::{Yee, YeeBuilder};
use crate::error::{Result, bail};
use crate::field::Layout;

/// The vacuum, in the user's units.
#[derive(Clone, Copy, Debug)]
struct Vacuum {
    c: f64,
    permittivity: f64,
}

impl Vacuum {
    const NORMALISED: Self = Self { c: 1.0, permittivity: 1.0 };

    fn check<const D: usize>(self, layout: &Layout<D>) -> Result<()> {
        const { assert!(D <= 3, "Maxwell's equations have at most three dimensions") };
        let Self { c, permittivity } = self;
        if ![c, permittivity].iter().all(|constant| constant.is_normal() && *constant > 0.0) {
            bail!(
                InvalidInput,
                "light has the speed {c} and the vacuum the permittivity {permittivity}; both must be positive"
            );
        }
        if layout.ghost_width() == 0 {
            bail!(
                InvalidInput,
                "Maxwell's equations need ghosts; build the layout with `.ghost_width(1)` or more"
            );
        }
        Ok(())
    }

    /// The longest stable step of second-order differences. An axis of one periodic cell has no waves.
    fn courant_limit<const D: usize>(self, layout: &Layout<D>) -> f64 {
        let (mesh, periodic) = (layout.mesh(), layout.partition().periodic());
        let has_waves = |axis: &usize| mesh.shape()[*axis] > 1 || !periodic[*axis];
        let squares: f64 = (0..D).filter(has_waves).map(|axis| mesh.spacing()[axis].powi(-2)).sum();
        (self.c * squares.sqrt()).recip()
    }
}

/// Refuses a step that is above the `limit` by more than f32 rounds.
fn check_step(dt: f64, limit: f64) -> Result<()> {
    if !(dt > 0.0 && dt.is_finite() && dt <= limit * (1.0 + f64::from(f32::EPSILON))) {
        bail!(
            InvalidInput,
            "the time step is {dt}; it must be positive, and at most the Courant limit of {limit}"
        );
    }
    Ok(())
}
