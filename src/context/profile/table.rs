//! The table of the time under each label.

use std::collections::BTreeMap;

use crate::comm::{Communicator, Traffic};
use crate::dispatch::memory::profile::Records;
use crate::error::Result;

/// One label, over the ranks that have it.
#[derive(Default)]
struct Row {
    most_calls: u64,
    seconds: Vec<f64>,
}

impl Row {
    fn max(&self) -> f64 {
        self.seconds.iter().copied().fold(0.0, f64::max)
    }
}

/// Collective. Rank 0 prints.
pub(super) fn print(ranks: &Communicator, records: &Records) -> Result<()> {
    let Traffic { messages, device_to_device, through_host, over_mpi, .. } = ranks.traffic();
    let sent = ranks.gather(0, &[messages, device_to_device, through_host, over_mpi])?;
    let totals = records.totals.iter();
    let labels: String = totals.clone().map(|total| on_one_line(&total.label) + "\n").collect();
    let numbers: Vec<_> = totals.map(|total| [total.calls, total.time.as_nanos() as u64]).collect();
    let gathered = ranks.gather(0, labels.as_bytes())?.zip(ranks.gather(0, &numbers)?);
    let Some((labels, numbers)) = gathered else { return Ok(()) };
    let mut rows = BTreeMap::<String, Row>::new();
    for (labels, numbers) in labels.iter().zip(numbers) {
        for (label, [calls, nanoseconds]) in String::from_utf8_lossy(labels).lines().zip(numbers) {
            let row = rows.entry(label.into()).or_default();
            row.most_calls = row.most_calls.max(calls);
            row.seconds.push(nanoseconds as f64 * 1e-9);
        }
    }
    eprint!("{}", format(rows.into_iter().collect()));
    if let Some(sent) = sent.filter(|sent| sent.len() > 1) {
        let mean = |of: usize| sent.iter().map(|own| own[of]).sum::<u64>() / sent.len() as u64;
        let [messages, direct, staged, over_mpi] = [0, 1, 2, 3].map(mean);
        eprintln!(
            "a rank sent {messages} messages on average, with {direct} bytes device to device and \
             {staged} through the host; MPI carried {over_mpi}"
        );
    }
    Ok(())
}

fn on_one_line(label: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    label.chars().map(shown).collect()
}

fn format(mut rows: Vec<(String, Row)>) -> String {
    rows.sort_by(|(_, a), (_, b)| b.max().total_cmp(&a.max()));
    let width = rows.iter().map(|(label, _)| label.chars().count()).fold("label".len(), usize::max);
    let mut table =
        format!("{:width$}  ranks      calls        min s       mean s        max s\n", "label");
    for (label, row) in rows {
        let ranks = row.seconds.len();
        let calls = row.most_calls;
        let max = row.max();
        let min = row.seconds.iter().copied().fold(max, f64::min);
        let mean = row.seconds.iter().sum::<f64>() / ranks as f64;
        table +=
            &format!("{label:width$} {ranks:6} {calls:10} {min:12.6} {mean:12.6} {max:12.6}\n");
    }
    table
}
