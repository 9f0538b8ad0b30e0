//! Finds ranks that wait for each other in a circle, by Chandy, Misra and Haas's edge chasing.
//!
//! A rank that has waited for a second sends one *probe* to the rank that it waits for. That rank
//! holds it for as long as it has not done what the sender waits for, and passes it on whenever it
//! has waited a second itself. A probe that comes back to its first wait has found a deadlock. One
//! that reaches a rank which is only slow stays there.
//!
//! A rank passes on only the probes of ranks with a higher, scrambled number. So one of a circle
//! gets round, and in a chain of P waits a probe makes about ln P hops.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};

use super::engine::Engine;
use super::packet::Packet;
use crate::comm::calls::mix;
use crate::comm::completion::{Completion, Fault, Operation};
use crate::comm::endpoint::{WAITS_SHOWN, deadlock};
use crate::comm::envelope::Purpose;
use crate::comm::round::{frame, unframe};
use crate::error::Result;

const PATIENCE: Duration = Duration::from_secs(1);

/// In place of a group, where the waits are not all in the collective calls of one.
const MIXED: u64 = u64::MAX;

/// What shows that the receiver of a probe has not yet done what its sender waits for.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Edge {
    /// That of a long message which the sender cannot get rid of, or 0 if it waits to receive.
    pub(super) mpi_tag: u64,
    /// The messages that the sender has had from the receiver.
    pub(super) received: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Path {
    pub(super) first_rank: u64,
    first_wait: u64,
    waits: u64,
    group: u64,
    /// The ranks on the way of which another thread might yet send or receive.
    with_other_threads: u64,
    pub(super) last_edge: Edge,
}

#[derive(Clone)]
pub(super) struct Probe {
    pub(super) path: Path,
    /// Those of the first waits.
    descriptions: Vec<String>,
}

impl Probe {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let descriptions = self.descriptions.iter().flat_map(|text| frame(text.as_bytes()));
        bytemuck::bytes_of(&self.path).iter().copied().chain(descriptions).collect()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (path, frames) = bytes.split_at_checked(size_of::<Path>())?;
        let descriptions = unframe(frames).into_iter().map(|text| String::from_utf8(text).ok());
        let descriptions = descriptions.collect::<Option<_>>()?;
        Some(Self { path: bytemuck::pod_read_unaligned(path), descriptions })
    }

    /// A rank makes a group's collective calls one at a time, so no other thread can end those.
    fn is_beyond_help(&self) -> bool {
        self.path.group != MIXED || self.path.with_other_threads == 0
    }
}

/// Looks after one wait.
pub(super) struct Watch<'a> {
    completion: &'a Arc<Completion>,
    operation: &'a Operation,
    describe: &'a dyn Fn() -> String,
    /// With the time since which it has been so.
    edge: Option<(Edge, Instant)>,
    /// Set once this wait has sent its own probe.
    number: Option<u64>,
    /// How many probes had come to this rank at the last look.
    looked_at: u64,
    /// The first ranks and waits of the probes that were passed on.
    passed: BTreeSet<[u64; 2]>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(
        completion: &'a Arc<Completion>,
        operation: &'a Operation,
        describe: &'a dyn Fn() -> String,
    ) -> Self {
        let (edge, number, looked_at, passed) = Default::default();
        Self { completion, operation, describe, edge, number, looked_at, passed }
    }

    /// Sends the probes that are due, and fails the wait if its own has come back.
    pub(super) fn look(&mut self, engine: &mut Engine) -> Result<()> {
        static WAITS: AtomicU64 = AtomicU64::new(0);
        let edge = engine.edge(self.completion, self.operation);
        if edge != self.edge.map(|(edge, _)| edge) {
            *self = Self::new(self.completion, self.operation, self.describe);
            self.edge = edge.map(|edge| (edge, Instant::now()));
        }
        let Some((edge, _)) = self.edge.filter(|(_, since)| since.elapsed() > PATIENCE) else {
            return Ok(());
        };
        let rank = self.operation.rank as u64;
        if self.number.is_none() {
            let first_wait = *self.number.insert(WAITS.fetch_add(1, Ordering::Relaxed));
            let path = Path { first_rank: rank, first_wait, group: self.group(), ..Path::zeroed() };
            self.pass_on(Probe { path, descriptions: Vec::new() }, edge, engine)?;
        }
        for probe in engine.probes_since(&mut self.looked_at) {
            let Path { first_rank, first_wait, waits, .. } = probe.path;
            if (first_rank, Some(first_wait)) == (rank, self.number) && probe.is_beyond_help() {
                let error = deadlock(probe.descriptions.iter().map(String::as_str), waits as usize);
                self.completion.finish(Err(Fault::Other(error)));
            } else if mix(first_rank, 0) > mix(rank, 0)
                && self.passed.insert([first_rank, first_wait])
            {
                self.pass_on(probe, edge, engine)?;
            }
        }
        Ok(())
    }

    fn pass_on(&self, mut probe: Probe, edge: Edge, engine: &mut Engine) -> Result<()> {
        let path = &mut probe.path;
        path.last_edge = edge;
        path.waits += 1;
        path.with_other_threads += u64::from(engine.threads.may_be_at_work());
        if path.group != self.group() {
            path.group = MIXED;
        }
        if probe.descriptions.len() < WAITS_SHOWN {
            probe.descriptions.push((self.describe)());
        }
        engine.tell(self.operation.peer, &Packet::Probe(probe))
    }

    fn group(&self) -> u64 {
        if self.operation.purpose == Purpose::Collective { self.operation.group } else { MIXED }
    }
}
