//! Tells whether two ranks mean the same field or species.
//!
//! Those are made without a message, and a rank may make, write and swap some that the others do
//! not. So each has a *name*: at first the line that made it with its turn there, and then the last
//! collective call that used it. A *census* is a hash of the names that are alive on a rank, and of
//! how often each has been written since it got its name. Ranks with one census have done the same
//! to their fields, so if they give a call different names, they mean different fields. Otherwise
//! nothing can be told, and the call makes their names agree again.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::Calls;
use super::digest::{Digest, mix};
use crate::error::lock;

/// What the collective calls of one group know of a field or a species.
pub(crate) struct Identity {
    /// Absent on a single rank.
    calls: Option<Arc<Calls>>,
    pub(super) element: &'static str,
    /// A hash of the element's type and of the grid.
    pub(super) kind: u64,
    pub(super) made_at: &'static Location<'static>,
    /// A hash of that line.
    pub(super) site: u64,
    /// How many others from that line were new when this was made.
    pub(super) turn: u64,
    /// These three change only while the group's log is locked.
    name: AtomicU64,
    writes: AtomicU64,
    /// No collective call has used it yet.
    is_new: AtomicBool,
}

impl Identity {
    #[track_caller]
    pub(in crate::comm) fn new(
        calls: Option<&Arc<Calls>>,
        element: &'static str,
        shape: &[usize],
    ) -> Self {
        let made_at = Location::caller();
        let site = hash_of(made_at);
        let turn = calls.map_or(0, |calls| lock(&calls.log).roster.admit(site));
        Self {
            calls: calls.cloned(),
            element,
            kind: hash_of((element, shape)),
            made_at,
            site,
            turn,
            name: mix(site, turn).into(),
            writes: 0.into(),
            is_new: true.into(),
        }
    }

    /// Notes a write that the other ranks need not make too. Several in a row count once, so that
    /// it does not matter in how many pieces a rank writes its cells.
    pub(crate) fn note_local_write(&self) {
        let Some(calls) = &self.calls else { return };
        if calls.last_written.load(Relaxed) != self.name.load(Relaxed) {
            let roster = &mut lock(&calls.log).roster;
            let before = self.entry();
            self.writes.fetch_add(1, Relaxed);
            let census = roster.census_with(self);
            *census = census.wrapping_add(self.entry()).wrapping_sub(before);
            calls.last_written.store(self.name.load(Relaxed), Relaxed);
        }
    }

    pub(super) fn belongs_to(&self, calls: &Calls) -> bool {
        self.calls.as_deref().is_some_and(|own| std::ptr::eq(own, calls))
    }

    pub(super) fn is_new(&self) -> bool {
        self.is_new.load(Relaxed)
    }

    fn entry(&self) -> u64 {
        entry(self.name.load(Relaxed), self.writes.load(Relaxed))
    }
}

impl Drop for Identity {
    fn drop(&mut self) {
        if let Some(calls) = &self.calls {
            lock(&calls.log).roster.remove(self);
        }
    }
}

fn hash_of(value: impl Hash) -> u64 {
    let mut digest = Digest::default();
    value.hash(&mut digest);
    digest.finish()
}

/// A census is the sum of these.
fn entry(name: u64, writes: u64) -> u64 {
    mix(mix(name, 0), writes)
}

/// The identities that are alive on one rank of a group.
#[derive(Default)]
pub(super) struct Roster {
    /// The census of those that a collective call has used.
    pub(super) census: u64,
    /// The others, by site, so that a field which only one rank has does not hide the rest.
    new: BTreeMap<u64, Site>,
}

#[derive(Default)]
struct Site {
    turns: u64,
    alive: usize,
    census: u64,
}

impl Roster {
    /// Adds a new one from this site, and gives its turn.
    fn admit(&mut self, site: u64) -> u64 {
        let Site { turns, alive, census } = self.new.entry(site).or_default();
        *census = census.wrapping_add(entry(mix(site, *turns), 0));
        *alive += 1;
        std::mem::replace(turns, *turns + 1)
    }

    fn census_with(&mut self, identity: &Identity) -> &mut u64 {
        match identity.is_new() {
            true => &mut self.new.get_mut(&identity.site).expect("it was admitted").census,
            false => &mut self.census,
        }
    }

    fn remove(&mut self, identity: &Identity) {
        let census = self.census_with(identity);
        *census = census.wrapping_sub(identity.entry());
        if identity.is_new()
            && let Some(site) = self.new.get_mut(&identity.site)
        {
            site.alive -= 1;
            site.turns -= u64::from(site.turns == identity.turn + 1);
            if site.alive == 0 {
                self.new.remove(&identity.site);
            }
        }
    }

    /// Gives it a `name` that all ranks agree on, and returns its old one.
    pub(super) fn rename(&mut self, identity: &Identity, name: u64) -> u64 {
        self.remove(identity);
        let old = identity.name.load(Relaxed);
        identity.name.store(name, Relaxed);
        identity.writes.store(0, Relaxed);
        identity.is_new.store(false, Relaxed);
        self.census = self.census.wrapping_add(identity.entry());
        old
    }

    /// The census of all, new or not.
    pub(super) fn whole_census(&self) -> u64 {
        self.new.values().fold(self.census, |sum, site| sum.wrapping_add(site.census))
    }

    pub(super) fn newcomers(&self) -> Newcomers {
        let sites = self.new.iter().map(|(&site, Site { census, .. })| [site, *census]);
        Newcomers { used: Vec::new(), sites: sites.collect() }
    }
}

/// A rank's new identities at the start of a call.
#[derive(Clone, Debug, Default, Hash)]
pub(in crate::comm) struct Newcomers {
    /// The sites of those that the call uses.
    pub(in crate::comm) used: Vec<u64>,
    /// Each site with its census, in ascending order.
    pub(in crate::comm) sites: Vec<[u64; 2]>,
}

impl Newcomers {
    /// Whether both ranks have what either uses, and agree on every site that they share.
    pub(super) fn match_those_of(&self, other: &Self) -> bool {
        let is_on_both = |&site: &u64| self.census_at(site).and(other.census_at(site)).is_some();
        let agrees =
            |&[site, own]: &[u64; 2]| other.census_at(site).is_none_or(|census| census == own);
        self.used.iter().chain(&other.used).all(is_on_both) && self.sites.iter().all(agrees)
    }

    fn census_at(&self, site: u64) -> Option<u64> {
        let place = self.sites.binary_search_by_key(&site, |&[site, _]| site).ok()?;
        Some(self.sites[place][1])
    }
}
