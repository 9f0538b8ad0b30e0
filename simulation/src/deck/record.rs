//! The deck as used: every key, with defaults and flags filled in.

use std::collections::HashMap;
use std::fmt;

use super::section::{Setting, Used};

/// What a [`Deck`](super::Deck) starts with when it is displayed.
pub const FIRST_LINE: &str = "# The deck as used, with its defaults and flags.";

/// The keys that do not change a step's result, by how they start.
const FREE: &[&str] = &[
    "title",
    "constants.",
    "time.steps",
    "solver.max_iterations",
    "particles.rebalance",
    "output.folder",
    "output.dump_every",
    "output.formats",
    "output.checkpoint_every",
    "output.moments_every",
    "theory.",
];

pub(crate) struct Record(pub(super) Vec<Used>);

impl Record {
    fn binding(&self) -> impl Iterator<Item = &Setting> {
        let all = self.0.iter().flat_map(|(_, settings)| settings);
        all.filter(|setting| !FREE.iter().any(|free| setting.key.starts_with(free)))
    }

    /// The first key by which this is another simulation than `earlier`, in words, leaving out
    /// one that is `free`.
    pub(crate) fn difference_from(&self, earlier: &Self, free: Option<&str>) -> Option<String> {
        let by_key = [self, earlier].map(|record| -> HashMap<_, _> {
            record.binding().map(|setting| (&setting.key, setting)).collect()
        });
        let keys = self.binding().chain(earlier.binding()).map(|setting| &setting.key);
        keys.filter(|key| Some(key.as_str()) != free).find_map(|key| {
            match by_key.each_ref().map(|settings| settings.get(key)) {
                [Some(now), Some(then)] if now.meaning == then.meaning => None,
                [Some(now), Some(then)] if now.text == then.text => {
                    Some(format!("`{key}` is still {}, but a constant in it has changed", now.text))
                }
                both => {
                    let [now, then] = both.map(|setting| setting.map_or("absent", |own| &own.text));
                    Some(format!("`{key}` was {then}, and is now {now}"))
                }
            }
        })
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{FIRST_LINE}")?;
        for (header, settings) in self.0.iter().filter(|(_, settings)| !settings.is_empty()) {
            if !header.is_empty() {
                writeln!(f, "\n{header}")?;
            }
            for Setting { key, text, .. } in settings {
                writeln!(f, "{} = {text}", key.rsplit('.').next().unwrap_or(key))?;
            }
        }
        Ok(())
    }
}
