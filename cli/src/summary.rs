//! The JSON record of a run.

use std::fs;
use std::path::{Path, PathBuf};

use halofield::io::PendingFile;
use halofield::{Context, Result};
use serde_json::{Value, json};

use crate::bad_input;
use crate::options::Options;
use crate::phases::Phases;
use halofield_simulation::notation::name_of;

/// What a subcommand has to say when it is done.
pub(crate) struct Outcome {
    pub(crate) command: &'static str,
    /// An object with its own settings, defaults filled in.
    pub(crate) settings: Value,
    /// An object with what it found or measured.
    pub(crate) results: Value,
    /// The same for a person.
    pub(crate) report: String,
    /// Where the summary goes, whether or not `--summary` names another place too.
    pub(crate) own_summary: Option<PathBuf>,
    /// The outputs that get their names together with the summary.
    pub(crate) files: Vec<PendingFile>,
}

impl Outcome {
    pub(crate) fn new(
        command: &'static str,
        settings: Value,
        results: Value,
        report: String,
    ) -> Self {
        Self { command, settings, results, report, own_summary: None, files: Vec::new() }
    }
}

/// Checks, before a run, that its `outputs` and its summary can be written, and that the summary
/// would replace no other file of the run. Collective.
pub(crate) fn check_files(
    context: &Context,
    options: &Options,
    inputs: &[&Path],
    outputs: &[&Path],
) -> Result<()> {
    let try_out = |path: &Path| Ok(PendingFile::create(context, path)?.destination().to_owned());
    let mut taken = outputs.iter().map(|path| try_out(path)).collect::<Result<Vec<_>>>()?;
    // NFS would remember that a name is missing, after rank 0 has made the file.
    if context.rank() == 0 {
        taken.extend(inputs.iter().filter_map(|path| path.canonicalize().ok()));
    }
    context.communicator().agree(match &options.summary {
        Some(summary) if taken.contains(&try_out(summary)?) => Err(bad_input(format_args!(
            "--summary {} would replace the run's input or output; give it a name of its own",
            summary.display()
        ))),
        _ => Ok(()),
    })
}

/// Writes the summary, if one was asked for, and commits it with the outcome's files: all or none.
/// Collective.
pub(crate) fn commit(
    context: &Context,
    options: &Options,
    outcome: &mut Outcome,
    phases: &Phases,
) -> Result<()> {
    let mut files = std::mem::take(&mut outcome.files);
    let paths: Vec<_> = outcome.own_summary.iter().chain(&options.summary).collect();
    if !paths.is_empty() {
        let text = text(context, options, outcome, phases)?;
        for path in paths {
            files.push(pending_text(context, path, &text)?);
        }
    }
    PendingFile::commit_all(files)
}

/// Collective.
fn text(
    context: &Context,
    options: &Options,
    outcome: &Outcome,
    phases: &Phases,
) -> Result<String> {
    let (all, device) = (context.communicator(), context.device());
    let peaks = all.all_gather(peak_memory_bytes().as_slice())?.concat();
    let mut summary = json!({
        "command": outcome.command,
        "version": env!("CARGO_PKG_VERSION"),
        "device": device.to_string(),
        "settings": {
            "device": device.kind().to_string(),
            "threads": device.threads(),
            "ranks": context.ranks(),
            "precision": name_of(options.precision),
        },
    });
    add_members(&mut summary["settings"], &outcome.settings);
    add_members(&mut summary, &outcome.results);
    summary["phases"] = phases.statistics(context)?.into();
    summary["peak_memory_bytes"] = json!(peaks.iter().max());
    summary["peak_memory_bytes_by_rank"] = json!(peaks);
    Ok(format!("{summary:#}\n"))
}

/// Writes rank 0's `text`, whole or not at all. Collective.
pub(crate) fn write_text(context: &Context, path: &Path, text: &str) -> Result<()> {
    pending_text(context, path, text)?.commit()
}

fn pending_text(context: &Context, path: &Path, text: &str) -> Result<PendingFile> {
    let mut file = PendingFile::create(context, path)?;
    let own = if context.rank() == 0 { text } else { "" };
    context.communicator().agree(file.write_at(0, own.as_bytes()))?;
    Ok(file)
}

fn add_members(object: &mut Value, members: &Value) {
    for (name, value) in members.as_object().into_iter().flatten() {
        object[name] = value.clone();
    }
}

/// The most memory that this process has had resident, where the system says.
fn peak_memory_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}
