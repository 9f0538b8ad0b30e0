//! The rules that keep a kernel free of data races.

use super::capture::{Access, Capture, Mention};

/// A mention that could race, and what to say about it.
type Race<'a> = Option<(&'a Mention, String)>;

impl Capture {
    pub(super) fn race_between_indices(&self) -> Race<'_> {
        let (name, strays) =
            (&self.name, self.mentions.iter().filter(|mention| !mention.at.own_index));
        let stray = strays.min_by_key(|mention| mention.access != Access::Written)?;
        let message = match stray.access {
            Access::Written => format!(
                "data race: several indices could write this cell of `{name}`. A kernel writes an array \
                 only at its own index, so let each cell read what it needs, over a range with all axes \
                 of `{name}`. For a recurrence along an axis, use `in_place_kernel!` and `SweepOrder::along`; \
                 to combine values, `parallel_reduce`, atomics or a `Scatter`"
            ),
            _ => format!(
                "data race: this kernel writes `{name}`, so it may read it only at its own \
                 index; write the result to a second field, or use `in_place_kernel!` and a `SweepOrder` \
                 such as `SweepOrder::red_black()`"
            ),
        };
        Some((stray, message))
    }

    pub(super) fn update_in_an_order(&self) -> Race<'_> {
        let message =
            "an `in_place_kernel!` has no atomics and no `Scatter`; use a `kernel!` after it";
        Some((self.mentions.first()?, message.into()))
    }

    pub(super) fn race_with_updates(&self) -> Race<'_> {
        let (name, plain) =
            (&self.name, self.mentions.iter().find(|mention| mention.access != Access::Updated)?);
        Some((
            plain,
            format!(
                "data race: this kernel updates `{name}` at any index, so every use of it must be atomic"
            ),
        ))
    }

    pub(super) fn race_within_a_team(&self) -> Race<'_> {
        let name = &self.name;
        if let Some(held) =
            self.mentions.iter().find(|mention| mention.at.is_borrowed || !mention.at.is_indexed)
        {
            return Some((
                held,
                format!(
                    "data race: a team writes `{name}`, so it can only be indexed, and not borrowed"
                ),
            ));
        }
        self.mentions.iter().filter(|mention| mention.access == Access::Written).find_map(|write| {
            if write.at.regions.is_empty() {
                return Some((write, format!("data race: every thread of the team would write `{name}` here; do it in `team.once(|| ...)`")));
            }
            write.at.regions.iter().find_map(|(region, key)| {
                if key.is_none() {
                    return Some((write, format!(
                        "data race: several members of the team could write this cell of `{name}`. Its index must hold \
                         the index of each enclosing range, as in `{name}[j]`, `{name}[first + j]` or `{name}[[j, k]]`"
                    )));
                }
                let differs = |other: &&Mention| other.at.regions.iter().any(|(other, other_key)| other == region && other_key != key);
                Some((self.mentions.iter().find(differs)?, format!(
                    "data race: this range writes `{name}`, so it may use it only at the cell that it writes; \
                     read the others in a later range. For a recurrence along an axis, use `in_place_kernel!` \
                     and `SweepOrder::along`"
                )))
            })
        })
    }
}
