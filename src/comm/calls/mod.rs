//! Finds out ranks that disagree on their collective calls.
//!
//! Every collective call begins by giving its [`Signature`]. Each message that it sends bears a
//! [`Stamp`]: a hash of that signature and of all before it, so a call that sends nothing is
//! compared by the next that does. The [`Wording`] of a signature goes along only in the first
//! message to each rank, which keeps it in case it has to name the call in an error.

mod digest;
mod identity;
mod mismatch;
mod signature;

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable};

use self::digest::Recent;
pub(super) use self::digest::mix;
pub(crate) use self::identity::Identity;
pub(super) use self::identity::Newcomers;
use self::identity::Roster;
pub(super) use self::mismatch::Party;
pub(crate) use self::signature::Signature;
pub(super) use self::signature::without_paths;
use self::signature::{Naming, Pass};
use crate::error::lock;

/// A rank sends a wording again once it has made this many other kinds of call.
const WORDINGS_KEPT: usize = 1024;

/// The wordings that one rank has sent to this one. It holds all that the sender counts on.
pub(super) type Heard = Recent<Arc<Wording>, { 2 * WORDINGS_KEPT }>;

/// What a message of a collective call says about that call.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stamp {
    /// A hash of the group's calls up to this one, which must be equal on all ranks.
    pub(super) history: u64,
    /// That of its wording.
    pub(super) key: u64,
    /// The census at this call, and a hash of those at the calls before it that sent nothing.
    censuses: [u64; 2],
    /// Hashes of the names of the fields, in this call and in those.
    pub(super) names: [u32; 2],
    /// That of the new fields too.
    whole_census: u32,
    /// Counts the group's calls, for errors alone.
    number: u32,
}

/// A call as an error names it.
#[derive(Debug, Default)]
pub(super) struct Wording {
    pub(super) hash: u64,
    pub(super) call: String,
    /// The call before it.
    pub(super) previous: String,
    /// Only if the call uses one of them.
    pub(super) newcomers: Option<Newcomers>,
}

/// The wordings of one rank's own calls, each with the ranks that have been sent it.
#[derive(Default)]
pub(super) struct Wordings(Mutex<Recent<(Arc<Wording>, Vec<usize>), WORDINGS_KEPT>>);

impl Wordings {
    pub(super) fn get(&self, key: u64) -> Option<Arc<Wording>> {
        lock(&self.0).get_mut(key).map(|(wording, _)| Arc::clone(wording))
    }

    /// The wording with this key, unless `rank` has been sent it.
    pub(super) fn news_for(&self, rank: usize, key: u64) -> Option<Arc<Wording>> {
        let mut table = lock(&self.0);
        let (wording, told) = table.get_mut(key)?;
        let place = told.binary_search(&rank).err()?;
        told.insert(place, rank);
        Some(Arc::clone(wording))
    }
}

/// One rank's collective calls in one group.
#[derive(Default)]
pub(super) struct Calls {
    log: Mutex<Log>,
    /// The name of the field that was last written locally, since the last call.
    last_written: AtomicU64,
}

#[derive(Default)]
struct Log {
    roster: Roster,
    history: u64,
    number: u32,
    /// Counts the all-reduces, broadcasts and the like, which even a failed rank takes part in.
    rounds: u64,
    /// Hashes of the names and the censuses of the calls since this rank's last message.
    unsent: [u64; 2],
    /// The last call's key, without and with the call before it.
    last_keys: [u64; 2],
    /// That of the innermost call that is under way.
    current: Option<Stamp>,
}

/// Whether a call enters the group's history.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Ordinary,
    /// It shares errors, so it must work between ranks of which some have skipped calls.
    Agreement,
}

/// A collective call that is under way, until this is dropped.
#[must_use = "the call's messages bear its signature only while this lives"]
pub(crate) struct Collective {
    calls: Option<Arc<Calls>>,
    outer: Option<Stamp>,
}

impl Collective {
    /// One that needs no signature, or has that of the call which it is part of.
    pub(crate) const UNSIGNED: Self = Self { calls: None, outer: None };
}

impl Drop for Collective {
    fn drop(&mut self) {
        if let Some(calls) = &self.calls {
            lock(&calls.log).current = self.outer;
        }
    }
}

pub(super) type Describe<'a> = &'a dyn Fn(&mut Signature);

impl Calls {
    pub(super) fn begin(
        self: &Arc<Self>,
        wordings: &Wordings,
        role: Role,
        describe: Describe,
    ) -> Collective {
        let mut log = lock(&self.log);
        if role == Role::Agreement && log.current.is_some() {
            return Collective::UNSIGNED;
        }
        let stamp = self.sign(&mut log, wordings, role, describe);
        Collective { calls: Some(Arc::clone(self)), outer: log.current.replace(stamp) }
    }

    /// The stamp of an all-reduce or the like, which is a call of its own unless one is under way.
    pub(super) fn stamp_round(&self, wordings: &Wordings, role: Role, describe: Describe) -> Stamp {
        let mut log = lock(&self.log);
        let mut stamp = match log.current {
            Some(stamp) => {
                let mut signature = Signature::new(Pass::Hash(self.naming(&mut log)));
                describe(&mut signature);
                Stamp { history: mix(stamp.history, signature.hash.finish()), ..stamp }
            }
            None => self.sign(&mut log, wordings, role, describe),
        };
        log.note_sent(&stamp);
        log.rounds += 1;
        stamp.history = mix(stamp.history, log.rounds);
        stamp
    }

    /// The stamp of a message between two ranks, within a collective call.
    pub(super) fn stamp_message(&self) -> Stamp {
        let mut log = lock(&self.log);
        let unsigned = Stamp { history: log.history, number: log.number, ..Stamp::default() };
        let stamp = log.current.unwrap_or(unsigned);
        log.note_sent(&stamp);
        stamp
    }

    pub(super) fn history(&self) -> u64 {
        lock(&self.log).history
    }

    /// All ranks have learned of an error, which may have made some of them skip calls.
    pub(super) fn start_afresh(&self) {
        let mut log = lock(&self.log);
        (log.history, log.unsent) = (log.rounds, [0; 2]);
    }

    fn naming<'a>(&'a self, log: &'a mut Log) -> Naming<'a> {
        let Log { roster, history, .. } = log;
        Naming { calls: self, roster, next_name: *history, names: 0, newcomers: None }
    }

    fn sign(&self, log: &mut Log, wordings: &Wordings, role: Role, describe: Describe) -> Stamp {
        let census = log.roster.census;
        let whole_census = log.roster.whole_census();
        let mut signature = Signature::new(Pass::Hash(self.naming(log)));
        describe(&mut signature);
        let Signature { hash, fleeting, mut remarks, pass: Pass::Hash(naming) } = signature else {
            unreachable!("a signature keeps its pass")
        };
        let Naming { names, newcomers, .. } = naming;
        newcomers.iter().for_each(|newcomers| newcomers.hash(&mut remarks));
        let hash = hash.finish();
        let own_key = mix(hash, remarks.finish());
        let key = mix(own_key.rotate_left(1), log.last_keys[0]);

        let mut table = lock(&wordings.0);
        if !table.is_young(key) {
            let previous = table.get_mut(log.last_keys[1]).map(|(last, _)| last.call.clone());
            let previous = previous.unwrap_or_default();
            let wording = Wording { hash, call: words_of(describe), previous, newcomers };
            table.insert(key, (Arc::new(wording), Vec::new()));
        }
        if role == Role::Agreement {
            return Stamp { key, number: log.number.wrapping_add(1), ..Stamp::default() };
        }

        let [earlier_names, earlier_census] = log.unsent;
        if names != 0 {
            log.unsent = [mix(earlier_names, names), mix(earlier_census, whole_census)];
            self.last_written.store(0, Ordering::Relaxed);
        }
        log.history = mix(log.history, hash ^ fleeting);
        log.number = log.number.wrapping_add(1);
        log.last_keys = [own_key, key];
        Stamp {
            history: log.history,
            key,
            censuses: [census, earlier_census],
            names: [names as u32, earlier_names as u32],
            whole_census: whole_census as u32,
            number: log.number,
        }
    }
}

impl Log {
    fn note_sent(&mut self, stamp: &Stamp) {
        if stamp.key == self.last_keys[1] {
            self.unsent = [0; 2];
        }
    }
}

fn words_of(describe: Describe) -> String {
    /// Two of them fit in a packet, and in an error.
    const LONGEST: usize = 400;
    let mut signature = Signature::new(Pass::Words(String::new()));
    describe(&mut signature);
    let Pass::Words(mut words) = signature.pass else { unreachable!("a signature keeps its pass") };
    if words.len() > LONGEST {
        words.truncate(words.floor_char_boundary(LONGEST));
        words.push_str("...");
    }
    words
}
