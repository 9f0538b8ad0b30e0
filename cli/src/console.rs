//! What the user sees, all of it from rank 0.

use std::io::{self, Write};

use halofield::{Context, Error, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::options::Options;

/// Prints rank 0's `text` as a line of standard output. Collective.
pub(crate) fn print(context: &Context, text: &str) -> Result<()> {
    let printed = if context.rank() == 0 { writeln!(io::stdout(), "{text}") } else { Ok(()) };
    context.communicator().agree(match printed {
        // A reader that has seen enough, such as `head`, is no failure.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.map_err(|cause| Error::from(cause).context("cannot write the report")),
    })
}

/// Prints rank 0's `text` on standard error, even under `--quiet`.
pub(crate) fn warn(context: &Context, text: &str) {
    if context.rank() == 0 {
        // A warning that cannot be shown is no reason to stop.
        let _ = writeln!(io::stderr(), "warning: {text}");
    }
}

/// A bar on standard error, which draws only on a terminal and goes when it is dropped.
pub(crate) fn progress_bar(context: &Context, options: &Options, steps: usize) -> ProgressBar {
    if options.quiet || context.rank() != 0 {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{wide_bar} step {pos} of {len}, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}
