//! One file in Chrome's trace format for all ranks.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::comm::Communicator;
use crate::dispatch::memory::profile::{GPU_TRACK, Records};
use crate::error::{Error, Result};

pub(super) struct TraceFile {
    path: PathBuf,
    file: File,
}

impl TraceFile {
    /// Made when the job starts, so that a bad path does not cost a whole run.
    pub(super) fn create(path: PathBuf) -> Result<Self> {
        let file = File::create(&path).map_err(|cause| explain(&path, cause))?;
        Ok(Self { path, file })
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|cause| explain(&self.path, cause))
    }
}

fn explain(path: &Path, cause: std::io::Error) -> Error {
    Error::from(cause).context(format_args!("cannot write HALOFIELD_TRACE={}", path.display()))
}

/// Collective. Rank 0 has the `file`, and asks the others in turn so that it holds one's events only.
pub(super) fn write(
    ranks: &Communicator,
    records: &Records,
    file: Option<TraceFile>,
) -> Result<()> {
    let own = events(ranks.rank(), records).into_bytes();
    let left_out = ranks.all_reduce(records.intervals_left_out, |a, b| a + b)?;
    let Some(mut file) = file else {
        ranks.receive::<u8>(0, 0)?;
        return ranks.send(0, 0, own);
    };
    file.append(b"{\"traceEvents\":[\n")?;
    file.append(&own)?;
    for rank in 1..ranks.ranks() {
        ranks.send(rank, 0, vec![0u8])?;
        file.append(b",\n")?;
        file.append(&ranks.receive(rank, 0)?)?;
    }
    if left_out > 0 {
        eprintln!("warning: the trace is full, and lacks the last {left_out} events");
    }
    file.append(format!("\n],\"otherData\":{{\"eventsLeftOut\":{left_out}}}}}\n").as_bytes())
}

fn events(rank: usize, records: &Records) -> String {
    let naming = |what: &str, name: &str| {
        format!(
            r#"{{"name":"{what}_name","ph":"M","pid":{rank},"tid":{GPU_TRACK},"args":{{"name":"{name}"}}}}"#
        )
    };
    let mut text = naming("process", &format!("rank {rank}"));
    if records.intervals.iter().any(|interval| interval.track == GPU_TRACK) {
        text = text + ",\n" + &naming("thread", "GPU");
    }
    let names: Vec<_> = records.totals.iter().map(|total| escaped(&total.label)).collect();
    for interval in &records.intervals {
        let name = &names[interval.label];
        let track = interval.track;
        let [start, duration] = [interval.start, interval.duration].map(|t| t.as_secs_f64() * 1e6);
        text += ",\n";
        text += &format!(
            r#"{{"name":"{name}","ph":"X","pid":{rank},"tid":{track},"ts":{start:.3},"dur":{duration:.3}}}"#
        );
    }
    text
}

fn escaped(label: &str) -> String {
    let in_json = |c: char| match c {
        '"' | '\\' | ..' ' => format!("\\u{:04x}", u32::from(c)),
        _ => c.into(),
    };
    label.chars().map(in_json).collect()
}
