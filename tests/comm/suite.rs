//! What must hold on any number of ranks, whether they are threads or MPI processes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use halofield::{Communicator, Error, ErrorKind, Result};

/// Calls the macro `$stamp` with the name of every case that suits any number of ranks.
macro_rules! with_every_case {
    ($stamp:ident) => {
        $stamp! {
            messages_of_any_length_go_around_a_ring
            one_tag_keeps_its_order_and_others_pass_it
            a_rank_sends_to_itself
            the_bytes_count_and_not_the_type
            a_wrong_length_is_an_error_and_spoils_nothing
            a_missing_rank_is_refused
            polling_finishes_a_request
            requests_can_be_dropped_and_forgotten
            a_steady_exchange_allocates_no_buffers
            two_threads_of_a_rank_communicate_at_once
            reductions_join_in_rank_order
            every_rank_can_be_the_root
            all_ranks_exchange_parts_of_any_length
            split_groups_are_ordered_and_separate
            all_agree_on_the_lowest_error
        }
    };
}
pub(crate) use with_every_case;

/// Elements of `u64`, well above every eager limit.
pub(crate) const LONG: usize = 40_000;
/// Empty, short, on both sides of 2 KiB, and long.
const LENGTHS: [usize; 5] = [0, 1, 256, 257, LONG];

pub(crate) fn pattern(seed: usize, length: usize) -> Vec<u64> {
    (0..length).map(|i| (seed * 1_000_003 + i) as u64).collect()
}

fn left_and_right(all: &Communicator) -> (usize, usize) {
    ((all.rank() + all.ranks() - 1) % all.ranks(), (all.rank() + 1) % all.ranks())
}

#[track_caller]
pub(crate) fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} not in {message:?}");
}

pub(crate) fn messages_of_any_length_go_around_a_ring(all: Communicator) -> Result<()> {
    let (left, right) = left_and_right(&all);
    for length in LENGTHS {
        let receive = all.start_receive(left, 1, vec![0_u64; length])?;
        let known = all.start_send(right, 1, pattern(all.rank(), length))?;
        let unknown = all.start_send(right, u16::MAX, pattern(all.rank() + 1, length))?;
        assert_eq!(all.receive::<u64>(left, u16::MAX)?, pattern(left + 1, length));
        assert_eq!(receive.wait()?, pattern(left, length));
        known.wait()?;
        unknown.wait()?;
    }
    Ok(())
}

pub(crate) fn one_tag_keeps_its_order_and_others_pass_it(all: Communicator) -> Result<()> {
    let (left, right) = left_and_right(&all);
    let message = |number: usize| pattern(number, LENGTHS[number % LENGTHS.len()]);
    let sends = (0..20).map(|number| all.start_send(right, number as u16 % 2, message(number)));
    let sends = sends.collect::<Result<Vec<_>>>()?;
    for number in (1..20).step_by(2).chain((0..20).step_by(2)) {
        assert_eq!(all.receive::<u64>(left, number as u16 % 2)?, message(number));
    }
    sends.into_iter().try_for_each(|send| send.wait().map(drop))
}

pub(crate) fn a_rank_sends_to_itself(all: Communicator) -> Result<()> {
    for length in LENGTHS {
        all.send(all.rank(), 0, pattern(3, length))?;
        assert_eq!(all.receive::<u64>(all.rank(), 0)?, pattern(3, length));
    }
    Ok(())
}

pub(crate) fn the_bytes_count_and_not_the_type(all: Communicator) -> Result<()> {
    let (left, right) = left_and_right(&all);
    for length in LENGTHS {
        let send = all.start_send(right, 0, vec![0xff_u8; 8 * length])?;
        assert_eq!(all.receive::<u64>(left, 0)?, vec![u64::MAX; length]);
        send.wait()?;
    }
    assert_eq!(all.all_gather(&[(), ()])?, vec![[(), ()]; all.ranks()]);
    Ok(())
}

pub(crate) fn a_wrong_length_is_an_error_and_spoils_nothing(all: Communicator) -> Result<()> {
    let (left, right) = left_and_right(&all);
    for (sent, expected) in [(3, 2), (2, 3), (LONG, 1), (1, LONG), (LONG + 1, LONG)] {
        let receive = all.start_receive(left, 5, vec![0_u64; expected])?;
        let send = all.start_send(right, 5, pattern(0, sent))?;
        let error = receive.wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Communication);
        let (sent, expected) = (format!("sent {} bytes", 8 * sent), (8 * expected).to_string());
        assert_mentions(error, &[&sent, &expected, "tag 5"]);
        send.wait()?;
    }
    all.send(right, 5, vec![0_u8; 7])?;
    assert_mentions(all.receive::<u32>(left, 5).unwrap_err(), &["7 bytes", "elements of 4"]);
    all.send(right, 5, vec![all.rank()])?;
    assert_eq!(all.receive::<usize>(left, 5)?, [left]);
    Ok(())
}

pub(crate) fn a_missing_rank_is_refused(all: Communicator) -> Result<()> {
    let size = all.ranks();
    for error in [
        all.send(size, 0, vec![0]).unwrap_err(),
        all.receive::<u8>(size, 0).unwrap_err(),
        all.broadcast(size, vec![0]).unwrap_err(),
        all.gather(size, &[0]).unwrap_err(),
        all.all_to_all(vec![vec![0]; size + 1]).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_mentions(error, &[&size.to_string()]);
    }
    all.barrier()
}

pub(crate) fn polling_finishes_a_request(all: Communicator) -> Result<()> {
    let (left, right) = left_and_right(&all);
    let mut receive = all.start_receive(left, 0, vec![0_u64; LONG])?;
    assert!(!receive.is_done()?);
    all.barrier()?;
    let mut send = all.start_send(right, 0, pattern(all.rank(), LONG))?;
    while !(receive.is_done()? && send.is_done()?) {
        std::thread::yield_now();
    }
    assert_eq!(receive.wait()?, pattern(left, LONG));
    Ok(())
}

pub(crate) fn requests_can_be_dropped_and_forgotten(all: Communicator) -> Result<()> {
    let (left, right) = left_and_right(&all);
    for length in [1, LONG] {
        drop(all.start_receive(left, 0, vec![0_u64; length])?);
        std::mem::forget(all.start_send(right, 0, pattern(1, length))?);
        drop(all.start_send(right, 0, pattern(2, length))?);
        assert_eq!(all.receive::<u64>(left, 0)?, pattern(2, length));
        // These two never find a partner.
        drop(all.start_send(right, 1, pattern(3, length))?);
        std::mem::forget(all.start_receive(left, 2, vec![0_u64; length])?);
    }
    Ok(())
}

thread_local!(static LONG_ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct CountingAllocator;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LONG_ALLOCATIONS.set(LONG_ALLOCATIONS.get() + usize::from(layout.size() >= 8 * LONG));
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

pub(crate) fn a_steady_exchange_allocates_no_buffers(all: Communicator) -> Result<()> {
    let (left, right) = left_and_right(&all);
    let (mut outgoing, mut incoming) = (vec![0; LONG], vec![0; LONG]);
    let before = LONG_ALLOCATIONS.get();
    for step in 0..20 {
        outgoing.clear();
        outgoing.resize(LONG, step * 100 + all.rank());
        let send = all.start_send(right, 0, outgoing)?;
        if step % 2 == 0 {
            // The message is certain to come before its receive.
            all.barrier()?;
        }
        incoming = all.start_receive(left, 0, incoming)?.wait()?;
        outgoing = send.wait()?;
        assert_eq!([incoming[0], incoming[LONG - 1]], [step * 100 + left; 2]);
    }
    assert_eq!(LONG_ALLOCATIONS.get(), before);
    Ok(())
}

pub(crate) fn two_threads_of_a_rank_communicate_at_once(all: Communicator) -> Result<()> {
    let (left, right) = left_and_right(&all);
    std::thread::scope(|scope| {
        let receiver = scope.spawn(|| all.receive::<u64>(left, 0));
        all.barrier()?;
        all.send(right, 0, pattern(all.rank(), LONG))?;
        assert_eq!(receiver.join().unwrap()?, pattern(left, LONG));
        Ok(())
    })
}

pub(crate) fn reductions_join_in_rank_order(all: Communicator) -> Result<()> {
    let span = all.all_reduce([all.rank(), all.rank() + 1], |[start, middle], [next, end]| {
        assert_eq!(middle, next);
        [start, end]
    })?;
    assert_eq!(span, [0, all.ranks()]);
    let term = (all.rank() as f64 + 0.1).powi(9).sin() * 10_f64.powi(all.rank() as i32 % 5);
    let sum = all.all_reduce(term, |a, b| a + b)?.to_bits();
    assert_eq!(all.all_gather(&[sum])?, vec![[sum]; all.ranks()]);
    Ok(())
}

pub(crate) fn every_rank_can_be_the_root(all: Communicator) -> Result<()> {
    let part = |rank: usize| pattern(rank, LENGTHS[(rank + 4) % LENGTHS.len()]);
    let parts: Vec<_> = (0..all.ranks()).map(part).collect();
    for root in 0..all.ranks() {
        assert_eq!(all.broadcast(root, part(all.rank()))?, part(root));
        let gathered = all.gather(root, &part(all.rank()))?;
        assert_eq!(gathered.as_ref(), (all.rank() == root).then_some(&parts));
    }
    assert_eq!(all.all_gather(&part(all.rank()))?, parts);
    Ok(())
}

pub(crate) fn all_ranks_exchange_parts_of_any_length(all: Communicator) -> Result<()> {
    let part = |from, to| pattern(from * 100 + to, LENGTHS[(from + 4 * to) % LENGTHS.len()]);
    let received = all.all_to_all((0..all.ranks()).map(|to| part(all.rank(), to)).collect())?;
    assert_eq!(received, (0..all.ranks()).map(|from| part(from, all.rank())).collect::<Vec<_>>());
    Ok(())
}

pub(crate) fn split_groups_are_ordered_and_separate(all: Communicator) -> Result<()> {
    let third = all.split(all.rank() % 3, usize::MAX - all.rank())?;
    let members: Vec<_> = (all.rank() % 3..all.ranks()).step_by(3).rev().collect();
    assert_eq!(third.all_gather(&[all.rank()])?.concat(), members);
    assert_eq!(members[third.rank()], all.rank());

    let twin = third.split(usize::MAX, 0)?;
    assert_eq!((twin.rank(), twin.ranks()), (third.rank(), third.ranks()));
    let (left, right) = left_and_right(&third);
    third.send(right, 0, vec![1])?;
    twin.send(right, 0, vec![2])?;
    assert_eq!((twin.receive(left, 0)?, third.receive(left, 0)?), (vec![2], vec![1]));
    Ok(())
}

pub(crate) fn all_agree_on_the_lowest_error(all: Communicator) -> Result<()> {
    assert_eq!(all.agree(Ok(all.rank()))?, all.rank());
    let error_of = |rank| Error::new(ErrorKind::Io, format!("no file {rank} ").repeat(500));
    let lowest = all.ranks() / 2;
    let outcome = if all.rank() >= lowest { Err(error_of(all.rank())) } else { Ok(()) };
    assert_eq!(all.agree(outcome), Err(error_of(lowest)));
    Ok(())
}

/// Two fields, one with a short halo and one with a long one, on one tag.
pub(crate) fn many_alternating_exchanges(all: Communicator) -> Result<()> {
    let (left, right) = left_and_right(&all);
    for step in 0..100_000 {
        let length = [3, 300][step % 2];
        let receive = all.start_receive(left, 0, vec![0; length])?;
        let send = all.start_send(right, 0, vec![step * 16 + all.rank(); length])?;
        assert_eq!(receive.wait()?, vec![step * 16 + left; length]);
        send.wait()?;
    }
    Ok(())
}

/// From rank 0 to rank 1.
pub(crate) fn a_message_above_2_gib(all: Communicator) -> Result<()> {
    const LENGTH: usize = (1 << 28) + 1001;
    if all.rank() == 0 {
        return all.send(1, 0, (0..LENGTH as u64).collect());
    }
    let data = all.receive::<u64>(0, 0)?;
    assert!(data.len() == LENGTH && data.iter().zip(0..).all(|(&value, i)| value == i));
    Ok(())
}

/// Rank 1 does `instead` while the others sum.
pub(crate) fn sum_without_rank_1(all: Communicator, instead: fn() -> Result<()>) -> Result<()> {
    if all.rank() == 1 { instead() } else { all.all_reduce(1, |a, b| a + b).map(drop) }
}

/// Rank 1 fails while the others compute for longer than any test may take.
pub(crate) fn fail_while_others_compute(all: Communicator) -> Result<()> {
    if all.rank() != 1 {
        std::thread::sleep(std::time::Duration::from_secs(3600));
    }
    Err(Error::other("the disk is full"))
}

/// Rank 1 returns without receiving what rank 0 sends.
pub(crate) fn send_to_a_rank_that_returns(all: Communicator) -> Result<()> {
    if all.rank() == 0 { all.send(1, 4, pattern(0, LONG)) } else { Ok(()) }
}

pub(crate) fn call_different_collectives(all: Communicator) -> Result<()> {
    if all.rank() == 0 { all.barrier() } else { all.all_gather(&[1]).map(drop) }
}

pub(crate) fn bad_input(_: Communicator) -> Result<()> {
    Err(Error::new(ErrorKind::InvalidInput, "the step is negative"))
}
