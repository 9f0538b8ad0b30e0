//! The calls that all ranks of a group make together.

use std::any::type_name;
use std::fmt;
use std::iter::zip;

use bytemuck::Pod;

use super::calls::Role;
use super::communicator::Communicator;
use super::joins::UserJoin;
use super::outcome::{decode_error, encode_error};
use super::round::Round;
use crate::error::{Error, Result, bail};

/// # Collective calls
///
/// Each of these fails with [`Communication`](crate::ErrorKind::Communication) if a rank that it
/// needs has returned or failed, or if it meets a rank that is in another collective call, gave
/// another type or root, or has skipped an earlier call. The ranks are out of step after such an
/// error, so pass it on.
impl Communicator {
    /// Returns once every rank has called it.
    ///
    /// # Errors
    ///
    /// Those of every [collective call](#collective-calls).
    pub fn barrier(&self) -> Result<()> {
        let round = Round::new(self, &|call| _ = call.say("barrier"))?;
        round.all_reduce(Vec::new(), &|_, _| Vec::new()).map(drop)
    }

    /// Returns the `data` of rank `root` on every rank. What the others pass is ignored.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if there is no rank `root`, and those of
    /// every [collective call](#collective-calls).
    ///
    /// ```
    /// let communicator = halofield::Communicator::single();
    /// let text = if communicator.rank() == 0 { b"steps = 3".to_vec() } else { Vec::new() };
    /// assert_eq!(communicator.broadcast(0, text)?, b"steps = 3");
    /// # Ok::<(), halofield::Error>(())
    /// ```
    pub fn broadcast<T: Pod + Send>(&self, root: usize, data: Vec<T>) -> Result<Vec<T>> {
        self.rooted_round("broadcast from rank ", root, type_name::<T>())?.broadcast(data)
    }

    /// Joins the values of all ranks, in rank order, and gives every rank the same bits.
    ///
    /// `join` should be associative, and need not be commutative. The grouping depends on the
    /// number of ranks alone, so a sum of floats repeats from run to run.
    ///
    /// If `join` captures something, is a function pointer or is other code on some rank, more
    /// messages follow, to check that all ranks' joins give the same.
    ///
    /// # Errors
    ///
    /// [`Communication`](crate::ErrorKind::Communication) if the joins give different results,
    /// and those of every [collective call](#collective-calls).
    ///
    /// ```
    /// let communicator = halofield::Communicator::single();
    /// let ranks = communicator.all_reduce(1, |a, b| a + b)?;
    /// assert_eq!(ranks, communicator.ranks());
    /// # Ok::<(), halofield::Error>(())
    /// ```
    #[track_caller]
    pub fn all_reduce<T: Pod + Send>(&self, value: T, join: impl Fn(T, T) -> T) -> Result<T> {
        let round = self.typed_round("all_reduce of ", type_name::<T>())?;
        let read = bytemuck::pod_read_unaligned::<T>;
        let joined =
            UserJoin::of(&join).reduce(self, &round, bytemuck::bytes_of(&value), &|a, b, to| {
                to.extend_from_slice(bytemuck::bytes_of(&join(read(a), read(b))));
            })?;
        Ok(read(&joined))
    }

    /// [`all_reduce`](Self::all_reduce) for each position of a list, such as a histogram's bins.
    ///
    /// # Errors
    ///
    /// [`Communication`](crate::ErrorKind::Communication) if the lists differ in length, and
    /// those of [`all_reduce`](Self::all_reduce).
    ///
    /// ```
    /// halofield::Job::new().ranks(3).try_run(|context| {
    ///     let counts = [1, context.rank(), 0];
    ///     assert_eq!(context.communicator().all_reduce_each(&counts, |a, b| a + b)?, [3, 3, 0]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), halofield::Error>(())
    /// ```
    #[track_caller]
    pub fn all_reduce_each<T: Pod + Send>(
        &self,
        values: &[T],
        join: impl Fn(T, T) -> T,
    ) -> Result<Vec<T>> {
        let round = Round::new(self, &|call| {
            call.say("all_reduce_each of ").number(values.len()).say(" ");
            call.type_name(type_name::<T>());
        })?;
        let read = |bytes: &[u8]| {
            let mut list = values.to_vec();
            bytemuck::cast_slice_mut(&mut list).copy_from_slice(bytes);
            list
        };
        let own = bytemuck::cast_slice(values);
        let joined = UserJoin::of(&join).reduce(self, &round, own, &|a, b, to| {
            let list = Vec::from_iter(zip(read(a), read(b)).map(|(a, b)| join(a, b)));
            to.extend_from_slice(bytemuck::cast_slice(&list));
        })?;
        Ok(read(&joined))
    }

    /// [`all_reduce`](Self::all_reduce) for values whose length is not fixed.
    pub(crate) fn all_reduce_bytes(
        &self,
        value: Vec<u8>,
        join: impl Fn(&[u8], &[u8]) -> Vec<u8>,
    ) -> Result<Vec<u8>> {
        Round::new(self, &|call| _ = call.say("all_reduce"))?.all_reduce(value, &join)
    }

    /// Returns the `data` of every rank, in rank order, on every rank. The lengths may differ.
    ///
    /// # Errors
    ///
    /// Those of every [collective call](#collective-calls).
    ///
    /// ```
    /// let communicator = halofield::Communicator::single();
    /// assert_eq!(communicator.all_gather(&[4, 5])?, [[4, 5]]);
    /// # Ok::<(), halofield::Error>(())
    /// ```
    pub fn all_gather<T: Pod + Send>(&self, data: &[T]) -> Result<Vec<Vec<T>>> {
        self.typed_round("all_gather of ", type_name::<T>())?.all_gather(data)
    }

    /// Returns the `data` of every rank, in rank order, on rank `root`, and `None` elsewhere. The
    /// lengths may differ.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if there is no rank `root`, and those of
    /// every [collective call](#collective-calls).
    pub fn gather<T: Pod + Send>(&self, root: usize, data: &[T]) -> Result<Option<Vec<Vec<T>>>> {
        self.rooted_round("gather to rank ", root, type_name::<T>())?.gather(data)
    }

    /// Sends `parts[r]` to each rank `r`, and returns what each rank sent to this one. The lengths
    /// may differ.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) unless there is one part for each rank,
    /// and those of every [collective call](#collective-calls).
    pub fn all_to_all<T: Pod + Send>(&self, parts: Vec<Vec<T>>) -> Result<Vec<Vec<T>>> {
        if parts.len() != self.ranks() {
            bail!(
                InvalidInput,
                "all_to_all was given {} parts for {} ranks; give one for each rank, empty if need be",
                parts.len(),
                self.ranks()
            );
        }
        self.typed_round("all_to_all of ", type_name::<T>())?.all_to_all(parts)
    }

    /// Makes a group of the ranks that give the same `colour`, ordered by `key` and then by their
    /// rank here. Its messages never mix with those of any other communicator.
    ///
    /// # Errors
    ///
    /// Those of every [collective call](#collective-calls).
    ///
    /// ```
    /// let all = halofield::Communicator::single();
    /// let row = all.split(all.rank() / 4, all.rank())?;
    /// assert_eq!(row.rank(), all.rank() % 4);
    /// # Ok::<(), halofield::Error>(())
    /// ```
    pub fn split(&self, colour: usize, key: usize) -> Result<Communicator> {
        let mine = [colour as u64, key as u64, self.endpoint().unused_group_id()];
        let all = Round::new(self, &|call| _ = call.say("split"))?.all_gather(&[mine])?.concat();
        let mut members: Vec<_> = (all.into_iter().enumerate())
            .filter(|&(_, [their_colour, ..])| their_colour == colour as u64)
            .map(|(rank, [_, key, id])| (key, rank, id))
            .collect();
        members.sort_unstable();
        let (_, _, first_members_id) = members[0];
        let ranks: Vec<_> = members.iter().map(|&(_, rank, _)| rank).collect();
        let rank = ranks.iter().take_while(|&&rank| rank != self.rank()).count();
        Ok(self.subgroup(first_members_id, &ranks, rank))
    }

    /// The ranks that share memory with this one, in their order here.
    pub(crate) fn split_by_node(&self) -> Result<Communicator> {
        let mine = self.transport().node_name()?;
        let names = self.all_gather(&mine)?;
        self.split(names.iter().take_while(|&name| *name != mine).count(), 0)
    }

    /// Makes a failure on some ranks a failure on all.
    ///
    /// Use it after a step that may fail on one rank alone, such as opening a file, so that every
    /// rank takes the same path afterwards.
    ///
    /// # Errors
    ///
    /// The error of the lowest rank that has one, and those of every
    /// [collective call](#collective-calls).
    ///
    /// ```
    /// use halofield::{Communicator, Error};
    ///
    /// let communicator = Communicator::single();
    /// let steps = communicator.agree("many".parse::<u32>().map_err(Error::other));
    /// assert!(steps.is_err());
    /// ```
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        match self.lowest_error(outcome.as_ref().err()) {
            Ok(lowest) => lowest.map_or(outcome, Err),
            // This rank's own error says more than the failure to share it.
            Err(error) => outcome.and(Err(error)),
        }
    }

    fn lowest_error(&self, own: Option<&Error>) -> Result<Option<Error>> {
        let round = Round::start(self, Role::Agreement, 0, &|call| _ = call.say("agree"))?;
        let own = own.map(encode_error).unwrap_or_default();
        let first = |low: &[u8], high: &[u8]| if low.is_empty() { high } else { low }.to_vec();
        let lowest = decode_error(&round.all_reduce(own, &first)?);
        if let Some(calls) = self.calls().filter(|_| lowest.is_some()) {
            calls.start_afresh();
            self.deferred().clear();
        }
        Ok(lowest)
    }

    /// Gives `checked` if all ranks describe the same `call` and none has an error, and else the
    /// same error on all of them.
    pub(crate) fn agree_on<T>(&self, call: fmt::Arguments, checked: Result<T>) -> Result<T> {
        if self.calls().is_none() {
            return self.agree(checked);
        }
        let own = call.to_string();
        let _call =
            self.begin_as(Role::Agreement, &|call| _ = call.remark("a call that ").remark(&own));
        let first = self.broadcast(0, own.clone().into_bytes())?;
        self.agree(check_same_call(&own, &first, self.rank()).and(checked))
    }

    fn typed_round(&self, what: &str, element: &str) -> Result<Round<'_>> {
        Round::new(self, &|call| _ = call.say(what).type_name(element))
    }

    fn rooted_round(&self, what: &str, root: usize, element: &str) -> Result<Round<'_>> {
        Round::start(self, Role::Ordinary, root, &|call| {
            call.say(what).number(root).say(" of ").type_name(element);
        })
    }
}

fn check_same_call(own: &str, first: &[u8], rank: usize) -> Result<()> {
    if own.as_bytes() != first {
        let first = String::from_utf8_lossy(first);
        bail!(
            InvalidInput,
            "all ranks must give the same arguments, but rank 0 {first}, while rank {rank} {own}"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::comm::{self, Communicator, Ranks};
    use crate::error::Result;

    fn launch<R: Send>(
        ranks: usize,
        body: &(dyn Fn(Communicator) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        comm::launch(Ranks { threads: Some(ranks), is_independent: true }, body)
    }

    #[test]
    fn byte_reductions_join_in_rank_order() {
        let joined = launch(7, &|all| {
            all.all_reduce_bytes(vec![all.rank() as u8], |left, right| [left, right].concat())
        });
        assert_eq!(joined.unwrap(), [[0, 1, 2, 3, 4, 5, 6]; 7]);
    }

    #[test]
    fn many_ranks_relay_their_parts() {
        let part = |from: usize, to: usize| vec![(100 * from + to) as u16; (from + 2 * to) % 4];
        for size in [33, 64, 70] {
            let received = launch(size, &|all| {
                all.all_to_all((0..size).map(|to| part(all.rank(), to)).collect())
            });
            for (to, parts) in received.unwrap().into_iter().enumerate() {
                assert_eq!(parts, Vec::from_iter((0..size).map(|from| part(from, to))));
            }
        }
    }

    #[test]
    fn threads_share_one_node() {
        let places = launch(3, &|all| all.split_by_node().map(|n| (n.rank(), n.ranks())));
        assert_eq!(places.unwrap(), [(0, 3), (1, 3), (2, 3)]);
    }

    #[test]
    fn halos_pass_tagged_messages_and_later_collectives() {
        let halos = launch(2, &|all| {
            let other = 1 - all.rank();
            let halo = all.start_halo_receive(other, vec![0_u8])?;
            all.send(other, 0, vec![9_u8])?;
            all.start_halo_send(other, vec![all.rank() as u8])?.wait()?;
            all.barrier()?;
            halo.wait()
        });
        assert_eq!(halos.unwrap(), [[1], [0]]);
    }
}
