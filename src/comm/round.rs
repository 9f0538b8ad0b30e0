//! The patterns of messages behind the collective calls.

use bytemuck::Pod;

use super::calls::{Describe, Role, Stamp};
use super::communicator::Communicator;
use super::envelope::Purpose;
use super::request::Request;
use crate::error::Result;

/// Above this, a message from each rank to each would cost more than relaying them.
const MOST_DIRECT_RANKS: usize = 32;

/// Makes one value of those of lower and of higher ranks.
type Join<'a> = &'a dyn Fn(&[u8], &[u8]) -> Vec<u8>;

/// One collective call on one rank.
pub(super) struct Round<'a> {
    communicator: &'a Communicator,
    root: usize,
    stamp: Stamp,
}

impl<'a> Round<'a> {
    pub(super) fn new(communicator: &'a Communicator, describe: Describe) -> Result<Self> {
        Self::start(communicator, Role::Ordinary, 0, describe)
    }

    pub(super) fn start(
        communicator: &'a Communicator,
        role: Role,
        root: usize,
        describe: Describe,
    ) -> Result<Self> {
        // A refused call is not counted, so the ranks stay in step.
        communicator.check_rank("root", root)?;
        communicator.transport().check_usable()?;
        Ok(Self { communicator, root, stamp: communicator.stamp_round(role, describe) })
    }

    /// Recursive doubling. Each join has the lower ranks on its left, and the ranks that repeat it
    /// have the same operands, so all end with the same bits.
    pub(super) fn all_reduce(&self, mut value: Vec<u8>, join: Join) -> Result<Vec<u8>> {
        let (rank, size) = (self.communicator.rank(), self.communicator.ranks());
        if size > 1 {
            self.communicator.endpoint().sent.count_reduction();
        }
        // The first ranks share a seat in pairs, to leave a power of two.
        let seats = 1 << size.ilog2();
        let pairs = size - seats;
        let is_paired = rank < 2 * pairs;
        if is_paired && rank % 2 == 1 {
            self.start_send(rank - 1, value)?.wait()?;
            return self.receive(rank - 1);
        }
        if is_paired {
            value = join(&value, &self.receive(rank + 1)?);
        }
        let seat = if is_paired { rank / 2 } else { rank - pairs };
        for level in 0..size.ilog2() {
            let other_seat = seat ^ (1 << level);
            let partner = other_seat + other_seat.min(pairs);
            let send = self.start_send(partner, value.clone())?;
            let theirs = self.receive(partner)?;
            send.wait()?;
            value = if rank < partner { join(&value, &theirs) } else { join(&theirs, &value) };
        }
        if is_paired {
            self.start_send(rank + 1, value.clone())?.wait()?;
        }
        Ok(value)
    }

    pub(super) fn all_gather<T: Pod>(&self, data: &[T]) -> Result<Vec<Vec<T>>> {
        Ok(unframe(&self.all_reduce(frame(data), &|left, right| [left, right].concat())?))
    }

    pub(super) fn broadcast<T: Pod + Send>(&self, data: Vec<T>) -> Result<Vec<T>> {
        let data = self.parent().map_or(Ok(data), |parent| self.receive(parent))?;
        // The child with the most descendants goes first.
        for child in self.children().into_iter().rev() {
            self.start_send(child, data.clone())?.wait()?;
        }
        Ok(data)
    }

    pub(super) fn gather<T: Pod>(&self, data: &[T]) -> Result<Option<Vec<Vec<T>>>> {
        let mut frames = frame(data);
        for child in self.children() {
            frames.extend_from_slice(&self.receive(child)?);
        }
        if let Some(parent) = self.parent() {
            self.start_send(parent, frames)?.wait()?;
            return Ok(None);
        }
        let mut parts = unframe(&frames);
        parts.rotate_right(self.root);
        Ok(Some(parts))
    }

    /// Among few ranks all messages are under way at once, and each part is moved only once.
    pub(super) fn all_to_all<T: Pod + Send>(&self, mut parts: Vec<Vec<T>>) -> Result<Vec<Vec<T>>> {
        let (rank, size) = (self.communicator.rank(), self.communicator.ranks());
        if size > MOST_DIRECT_RANKS {
            return self.all_to_all_by_relay(parts);
        }
        // Each rank begins with its neighbour, so that they do not all address rank 0 first.
        let peers = (1..size).map(|step| (rank + step) % size);
        let mut exchanges = Vec::with_capacity(size);
        for peer in peers {
            let receive = self.start_receive(peer)?;
            let send = self.start_send(peer, std::mem::take(&mut parts[peer]))?;
            exchanges.push((peer, receive, send));
        }
        for (peer, receive, send) in exchanges {
            parts[peer] = receive.wait()?;
            send.wait()?;
        }
        Ok(parts)
    }

    /// Bruck's method: a part hops by the powers of two that add up to its distance. So a rank
    /// sends one message for each power, and an empty part costs nothing.
    fn all_to_all_by_relay<T: Pod + Send>(&self, parts: Vec<Vec<T>>) -> Result<Vec<Vec<T>>> {
        let (rank, size) = (self.communicator.rank(), self.communicator.ranks());
        // By their whole distance, of which a rank never holds two.
        let mut held = parts;
        held.rotate_left(rank);
        for hop in (0..size.next_power_of_two().ilog2()).map(|level| 1 << level) {
            let leaving =
                (0..size).filter(|&distance| distance & hop != 0 && !held[distance].is_empty());
            let distances = Vec::from_iter(leaving);
            let mut message = frame(&distances);
            for distance in distances {
                message.extend(frame(&std::mem::take(&mut held[distance])));
            }
            let send = self.start_send((rank + hop) % size, message)?;
            let message = self.receive::<u8>((rank + size - hop) % size)?;
            send.wait()?;
            let (distances, frames) = first_frame::<usize>(&message);
            for (distance, part) in distances.into_iter().zip(unframe(frames)) {
                held[distance] = part;
            }
        }
        held.reverse();
        held.rotate_right((rank + 1) % size);
        Ok(held)
    }

    /// This rank's place in a binomial tree whose root has place 0.
    fn place(&self) -> usize {
        let size = self.communicator.ranks();
        (self.communicator.rank() + size - self.root) % size
    }

    fn rank_at(&self, place: usize) -> usize {
        (place + self.root) % self.communicator.ranks()
    }

    fn parent(&self) -> Option<usize> {
        let place = self.place();
        (place > 0).then(|| self.rank_at(place & (place - 1)))
    }

    /// In the order of their places, and the places below each child follow it without a gap.
    fn children(&self) -> Vec<usize> {
        let place = self.place();
        (0..place.trailing_zeros())
            .map(|level| place + (1 << level))
            .take_while(|&child| child < self.communicator.ranks())
            .map(|child| self.rank_at(child))
            .collect()
    }

    fn start_send<T: Pod + Send>(&self, to: usize, data: Vec<T>) -> Result<Request<T>> {
        self.communicator.post_send(to, Purpose::Collective, self.stamp, data)
    }

    fn receive<T: Pod + Send>(&self, from: usize) -> Result<Vec<T>> {
        self.start_receive(from)?.wait()
    }

    fn start_receive<T: Pod + Send>(&self, from: usize) -> Result<Request<T>> {
        self.communicator.post_receive(from, Purpose::Collective, self.stamp, None)
    }
}

/// Puts the count in front, so that parts can be concatenated.
pub(super) fn frame<T: Pod>(data: &[T]) -> Vec<u8> {
    [&(data.len() as u64).to_ne_bytes(), bytemuck::cast_slice(data)].concat()
}

pub(super) fn unframe<T: Pod>(mut frames: &[u8]) -> Vec<Vec<T>> {
    let mut parts = Vec::new();
    while !frames.is_empty() {
        let part;
        (part, frames) = first_frame(frames);
        parts.push(part);
    }
    parts
}

/// Also gives the frames after it.
fn first_frame<T: Pod>(frames: &[u8]) -> (Vec<T>, &[u8]) {
    let (count, rest) = frames.split_first_chunk().expect("a frame begins with its count");
    let mut part = bytemuck::zeroed_vec::<T>(u64::from_ne_bytes(*count) as usize);
    let (bytes, rest) = rest.split_at(size_of_val(part.as_slice()));
    bytemuck::cast_slice_mut(&mut part).copy_from_slice(bytes);
    (part, rest)
}
