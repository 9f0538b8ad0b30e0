//! The report of a solve that has not been waited for.

use std::fmt;

use crate::error::Result;
use crate::solver::convergence::Report;

/// Checks the modes of a charge, and gives its mean. Collective.
pub(super) type Survey = Box<dyn FnOnce() -> Result<f64> + Send>;

/// What [`Poisson::field_later`](super::Poisson::field_later) gives. It borrows nothing.
#[must_use = "only `finish` tells whether the field is of any use"]
pub struct PendingReport {
    report: Report,
    survey: Option<Survey>,
}

impl PendingReport {
    pub(super) fn known(report: Report) -> Self {
        Self { report, survey: None }
    }

    /// That of a direct method. If that removes a mean, it is the survey's and so much `more`.
    pub(super) fn after(survey: Survey, more: Option<f64>) -> Self {
        Self { report: Report { residuals: Vec::new(), removed_mean: more }, survey: Some(survey) }
    }

    /// The number of iterations, which is known at once.
    pub fn iterations(&self) -> usize {
        self.report.iterations()
    }

    /// The report. Collective. It waits for a GPU only if nothing has been read from that since the
    /// solve.
    ///
    /// # Errors
    /// If a value of `rho` was not finite or the solution has overflowed, or a rank or a device has
    /// failed.
    pub fn finish(self) -> Result<Report> {
        let Self { mut report, survey } = self;
        if let Some(mean) = survey.map(|survey| survey()).transpose()? {
            report.removed_mean = report.removed_mean.map(|more| mean + more);
        }
        Ok(report)
    }
}

impl fmt::Debug for PendingReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingReport").finish_non_exhaustive()
    }
}
