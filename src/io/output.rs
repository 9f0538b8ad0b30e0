//! The steps that the writers of time series share.

use std::fs;
use std::path::Path;

use super::PendingFile;
use crate::context::Context;
use crate::error::{Error, Result, bail, error};

/// Leaves room for a step and an extension in a file name of 255 bytes.
const LONGEST_NAME: usize = 200;

/// Checks what all names have in common. `what` says whose it is.
pub(super) fn check_name(what: &str, name: &str) -> Result<()> {
    if !(1..=LONGEST_NAME).contains(&name.len()) {
        let length = name.len();
        bail!(InvalidInput, "the name of {what} has {length} bytes; give 1 to {LONGEST_NAME}");
    }
    // XML has no way to write these.
    if name.contains(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}')) {
        bail!(InvalidInput, "the name {name:?} of {what} has a control character; remove it");
    }
    Ok(())
}

/// Makes the `folder` of a series whose files start with `name`, and cannot leave it. Collective.
pub(super) fn start_series(context: &Context, folder: &Path, name: &str) -> Result<()> {
    let checked = check_name("a series", name).and_then(|()| {
        // A colon names a drive on Windows, and openPMD's readers expand a percent sign.
        if name.starts_with('.') || name.contains(['/', '\\', ':', '%']) {
            bail!(
                InvalidInput,
                "a series cannot be named {name:?}; give a plain name, without / \\ : % or a \
                 leading dot"
            );
        }
        Ok(())
    });
    context.communicator().agree(checked)?;
    let made = if context.rank() == 0 { fs::create_dir_all(folder) } else { Ok(()) };
    context.communicator().agree(made.map_err(|cause| {
        error!(InvalidInput, "cannot make the folder {}: {cause}; choose another", folder.display())
    }))
}

/// The name of one step's file.
pub(super) fn step_file(series: &str, step: u64, extension: &str) -> String {
    format!("{series}_{step:06}.{extension}")
}

/// Replaces `path` with rank 0's `text`. Collective.
pub(super) fn write_text(context: &Context, path: &Path, text: &str) -> Result<()> {
    let mut file = PendingFile::create(context, path)?;
    let written = if context.rank() == 0 { file.write_at(0, text.as_bytes()) } else { Ok(()) };
    context.communicator().agree(written)?;
    file.commit()
}

/// All of a file but its arrays, as bytes with their offsets. Every rank works it out for itself.
pub(super) type Frame = Vec<(u64, Vec<u8>)>;

/// Writes a file from a plan: rank 0 its frame, and every rank what `fill` does. Collective.
///
/// `fill` runs on all ranks or on none, so it may communicate.
pub(super) fn write_planned<Plan>(
    context: &Context,
    path: &Path,
    planned: Result<(Frame, Plan)>,
    fill: impl FnOnce(&mut PendingFile, Plan) -> Result<()>,
) -> Result<()> {
    let ranks = context.communicator();
    let refused = |error: Error| error.context(format_args!("cannot write {}", path.display()));
    let (frame, plan) = ranks.agree(planned.map_err(refused))?;
    ranks.agree(check_same_frame(context, &frame).map_err(refused))?;

    let mut file = PendingFile::create(context, path)?;
    let written = fill(&mut file, plan).and_then(|()| {
        let mut own = frame.iter().filter(|_| context.rank() == 0);
        own.try_for_each(|(offset, bytes)| file.write_at(*offset, bytes))
    });
    ranks.agree(written)?;
    file.commit()
}

/// Ranks that disagree on the frame would write over each other's arrays.
fn check_same_frame(context: &Context, frame: &Frame) -> Result<()> {
    let own = Vec::from_iter(frame.iter().flat_map(|(_, bytes)| bytes).copied());
    if context.communicator().broadcast(0, own.clone())? != own {
        bail!(
            InvalidInput,
            "rank {} describes other contents than rank 0; give the same names, data and times \
             on all ranks",
            context.rank()
        );
    }
    Ok(())
}

/// The sums of `counts` over the ranks before this one: where its particles start. Collective.
pub(super) fn first_rows(context: &Context, counts: &[u64]) -> Result<Vec<u64>> {
    let all = context.communicator().all_gather(counts)?;
    let before = &all[..context.rank()];
    Ok(Vec::from_iter((0..counts.len()).map(|n| before.iter().map(|counts| counts[n]).sum())))
}

/// Checks that what is called `name` lives on the ranks that write the file.
pub(super) fn check_same_ranks(writers: &Context, owners: &Context, name: &str) -> Result<()> {
    if !writers.communicator().is_same(owners.communicator()) {
        bail!(
            InvalidInput,
            "{name:?} has another communicator than the file; make both contexts from one"
        );
    }
    Ok(())
}
