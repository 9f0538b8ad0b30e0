//! The end of a job, in a number of messages that grows with the ranks and not with their square.
//!
//! A rank that has left its body says so to those that it has been in touch with, and waits until each
//! has noted it. Then all that it has sent has arrived, and it joins a reduction over a tree. A second
//! reduction shares what the ranks have found wrong with their last calls.

use super::engine::Engine;
use super::packet::Packet;
use crate::comm::outcome::Outcome;
use crate::error::Result;

const CHILDREN: usize = 8;

/// What some ranks have come to.
#[derive(Clone)]
pub(super) struct Standing {
    /// The worst outcome, and the lowest rank that has it.
    pub(super) outcome: Outcome,
    pub(super) rank: usize,
    /// All have the same error, or none has one.
    pub(super) is_alike: bool,
}

impl Standing {
    fn join(self, other: Self) -> Self {
        let is_alike =
            self.is_alike && other.is_alike && self.outcome.error() == other.outcome.error();
        let order = |standing: &Self| match standing.outcome {
            Outcome::Failed(_) => (0, standing.rank),
            Outcome::Followed(_) => (1, standing.rank),
            Outcome::Recovered => (2, standing.rank),
            Outcome::Returned => (3, standing.rank),
        };
        Self { is_alike, ..std::cmp::min_by_key(self, other, order) }
    }
}

/// One of the two reductions.
#[derive(Default)]
pub(super) struct Tally {
    /// Those of this rank's children.
    pub(super) reports: Vec<Standing>,
    pub(super) result: Option<Standing>,
    has_reported: bool,
}

#[derive(Default)]
pub(super) struct End {
    pub(super) own: Option<Outcome>,
    pub(super) tallies: [Tally; 2],
    /// The ranks that have been told of this one's end, and have not answered.
    pub(super) unnoted: usize,
    /// Of those that this rank has heard to have failed by themselves.
    pub(super) lowest_failed: Option<usize>,
    pub(super) someone_aborts: bool,
}

impl Engine {
    /// Notes that this rank has left its body.
    pub(super) fn end(&mut self, outcome: &Outcome) -> Result<()> {
        let (rank, size) = self.place();
        self.ending.own = Some(outcome.clone());
        self.note_end(rank, outcome);
        self.unclaimed().into_iter().try_for_each(|message| self.refuse(message))?;
        let in_touch = Vec::from_iter((0..size).filter(|&peer| self.peers[peer].is_in_touch));
        in_touch.into_iter().try_for_each(|peer| self.tell_end(peer))
    }

    /// For a rank that has failed while some others go on, and may have to end the job.
    pub(super) fn tell_end_to_all(&mut self) -> Result<()> {
        (0..self.peers.len()).try_for_each(|peer| self.tell_end(peer))
    }

    /// Tells `peer` once, if this rank has ended.
    pub(super) fn tell_end(&mut self, peer: usize) -> Result<()> {
        let is_due = peer != self.place().0 && !self.peers[peer].knows_of_end;
        let Some(outcome) = self.ending.own.clone().filter(|_| is_due) else { return Ok(()) };
        self.peers[peer].knows_of_end = true;
        self.ending.unnoted += 1;
        self.tell(peer, &Packet::Ended(outcome))
    }

    pub(super) fn note_end(&mut self, rank: usize, outcome: &Outcome) {
        self.mailbox.end(rank, outcome.ending());
        if let Outcome::Failed(_) = outcome {
            let lowest = self.ending.lowest_failed.get_or_insert(rank);
            *lowest = rank.min(*lowest);
        }
    }

    /// Does this rank's part in a reduction as soon as it can, and gives the result once there is one.
    pub(super) fn tally(&mut self, round: usize, own: &Outcome) -> Result<Option<Standing>> {
        let rank = self.place().0;
        let children = self.children().len();
        let tally = &mut self.ending.tallies[round];
        if !tally.has_reported && tally.reports.len() == children && self.ending.unnoted == 0 {
            tally.has_reported = true;
            let own = Standing { outcome: Packet::as_sent(own), rank, is_alike: true };
            let joined = tally.reports.drain(..).fold(own, Standing::join);
            match rank {
                0 => self.share_result(round, joined)?,
                _ => self.tell((rank - 1) / CHILDREN, &Packet::Report(round, joined))?,
            }
        }
        Ok(self.ending.tallies[round].result.clone())
    }

    pub(super) fn share_result(&mut self, round: usize, result: Standing) -> Result<()> {
        self.ending.tallies[round].result = Some(result.clone());
        let packet = Packet::Result(round, result);
        self.children().try_for_each(|child| self.tell(child, &packet))
    }

    fn children(&self) -> std::ops::Range<usize> {
        let (rank, size) = self.place();
        let first = rank * CHILDREN + 1;
        first..size.min(first + CHILDREN)
    }
}
