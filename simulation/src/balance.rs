//! When to cut the box anew.

use halofield::{Context, Result};

use crate::plasma::AnyPlasma;

const LONGEST_PAUSE: u64 = 256;

pub(crate) struct Balancer {
    threshold: Option<f64>,
    cells: f64,
    /// Cuts run between cells, so new ones may be no better. Each such try doubles the pause.
    pause: u64,
    steps_to_wait: u64,
    pub(crate) repartitions: u64,
}

impl Balancer {
    pub(crate) fn new(context: &Context, threshold: Option<f64>, cells: f64) -> Self {
        let threshold = threshold.filter(|_| context.ranks() > 1);
        Self { threshold, cells, pause: 0, steps_to_wait: 0, repartitions: 0 }
    }

    /// Once in each step. Collective.
    pub(crate) fn tend(&mut self, context: &Context, plasma: &mut dyn AnyPlasma) -> Result<()> {
        let Some(threshold) = self.threshold else { return Ok(()) };
        // A cell costs about as much as a particle, so a few particles must not make the cells uneven.
        let threshold = threshold * (1.0 + self.cells / plasma.particles().0.max(1) as f64);
        if self.steps_to_wait > 0 {
            self.steps_to_wait -= 1;
        } else if plasma.most_imbalance()? > threshold && imbalance(context, plasma)? > threshold {
            plasma.rebalance()?;
            self.repartitions += 1;
            let has_helped = imbalance(context, plasma)? <= threshold;
            self.pause = if has_helped { 0 } else { (2 * self.pause).clamp(1, LONGEST_PAUSE) };
            self.steps_to_wait = self.pause;
        }
        Ok(())
    }
}

/// By what fraction the fullest rank exceeds the mean. Collective.
pub(crate) fn imbalance(context: &Context, plasma: &dyn AnyPlasma) -> Result<f64> {
    let (total, owned) = plasma.particles();
    let fullest = context.communicator().all_reduce(owned, usize::max)?;
    Ok(if total == 0 { 0.0 } else { (fullest * context.ranks()) as f64 / total as f64 - 1.0 })
}
