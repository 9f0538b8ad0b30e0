//! The table of the time under each label.

use std::collections::{BTreeMap, BTreeSet};

use crate::comm::{Communicator, Traffic};
use crate::dispatch::memory::profile::{Records, Total};
use crate::error::Result;

/// One label, over the ranks that have it.
#[derive(Default)]
struct Row {
    most_calls: u64,
    seconds: Vec<f64>,
    bytes: u64,
    checked: BTreeSet<String>,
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
    let line = |total: &Total| {
        let words = [&total.label].into_iter().chain(&total.checked).map(|word| on_one_line(word));
        Vec::from_iter(words).join("\t") + "\n"
    };
    let labels: String = totals.clone().map(line).collect();
    let numbers: Vec<_> =
        totals.map(|total| [total.calls, total.time.as_nanos() as u64, total.bytes]).collect();
    let gathered = ranks.gather(0, labels.as_bytes())?.zip(ranks.gather(0, &numbers)?);
    let Some((labels, numbers)) = gathered else { return Ok(()) };
    let mut rows = BTreeMap::<String, Row>::new();
    for (labels, numbers) in labels.iter().zip(numbers) {
        for (line, [calls, nanoseconds, bytes]) in
            String::from_utf8_lossy(labels).lines().zip(numbers)
        {
            let mut words = line.split('\t').map(String::from);
            let row = rows.entry(words.next().unwrap_or_default()).or_default();
            row.checked.extend(words);
            row.bytes += bytes;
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
    let mut table = format!(
        "{:width$}  ranks      calls        min s       mean s        max s     GB/s\n",
        "label"
    );
    let mut checks = String::new();
    for (label, row) in rows {
        let ranks = row.seconds.len();
        let calls = row.most_calls;
        let max = row.max();
        let min = row.seconds.iter().copied().fold(max, f64::min);
        let mean = row.seconds.iter().sum::<f64>() / ranks as f64;
        table += &format!("{label:width$} {ranks:6} {calls:10} {min:12.6} {mean:12.6} {max:12.6}");
        if row.bytes > 0 && mean > 0.0 {
            table += &format!(" {:8.1}", row.bytes as f64 / (mean * ranks as f64) / 1e9);
        }
        table.push('\n');
        if !row.checked.is_empty() {
            checks +=
                &format!("kernel `{label}` checked {}\n", Vec::from_iter(row.checked).join(", "));
        }
    }
    table + &checks
}
