//! A radix sort on the host, from the lowest digit up.
//!
//! In a pass each thread counts the digits of its share, is lent a stretch of the target for each
//! digit, and fills those. So no two threads can write the same place.

use std::sync::Mutex;
use std::{array, slice};

use crate::dispatch::driver::host::threads::Threads;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::plan::sort::{DIGITS, digit_shifts, ordering_flips};
use crate::dispatch::shape::parts::share;
use crate::error::{Result, lock};
use crate::kernel::scalar::Scalar;
use crate::kernel::value::Element;

/// For fewer keys, waking the threads costs more than they save.
const THREADED_FROM: usize = 1 << 15;

/// `spares` is room for the keys and the values between two passes.
pub(crate) fn sort<K: Scalar, V: Element>(
    keys: &mut Buffer,
    values: &mut Buffer,
    length: usize,
    [spare_keys, spare_values]: &mut [Option<Buffer>; 2],
) -> Result<()> {
    let device = keys.device.clone();
    let threads = if length < THREADED_FROM { &Threads::Caller } else { device.host_threads() };
    let varying = varying_bits::<K>(threads, elements(keys, length));
    if varying == 0 {
        return Ok(());
    }
    for (spare, array) in [(&mut *spare_keys, &*keys), (&mut *spare_values, &*values)] {
        if spare.as_ref().is_none_or(|spare| spare.bytes() < array.bytes()) {
            *spare = None;
            *spare = Some(Buffer::zeroed(&device, array.bytes())?);
        }
    }
    let [spare_keys, spare_values] =
        [spare_keys, spare_values].map(|spare| spare.as_mut().expect("it has been made"));
    let mut from = (elements::<K>(keys, length), elements::<V>(values, length));
    let mut to = (elements::<K>(spare_keys, length), elements::<V>(spare_values, length));
    let mut is_in_spare = false;
    for shift in digit_shifts(K::SCALAR_TYPE).filter(|&shift| digit(varying, shift) != 0) {
        pass(threads, shift, (from.0, from.1), (to.0, to.1));
        (from, to, is_in_spare) = (to, from, !is_in_spare);
    }
    if is_in_spare {
        copy(threads, from.0, to.0);
        copy(threads, from.1, to.1);
    }
    Ok(())
}

fn elements<T: Element>(array: &mut Buffer, length: usize) -> &mut [T] {
    assert!(length * size_of::<T>() <= array.bytes());
    let start = array.host_pointer().expect("the array is on the host");
    // SAFETY: the buffer is aligned, holds this many plain values, and is borrowed exclusively.
    unsafe { slice::from_raw_parts_mut(start.cast(), length) }
}

/// The unsigned integer that sorts as `key` does.
#[inline(always)]
fn ordered<K: Scalar>(key: K) -> u64 {
    let mut bits = 0;
    key.put_words(&mut |word| bits = word);
    let [if_clear, if_set] = ordering_flips(K::SCALAR_TYPE);
    bits ^ if bits >> (K::SCALAR_TYPE.bits() - 1) == 0 { if_clear } else { if_set }
}

#[inline(always)]
fn digit(bits: u64, shift: u32) -> usize {
    (bits >> shift) as usize % DIGITS
}

/// The bits in which some keys differ. A digit without any needs no pass.
fn varying_bits<K: Scalar>(threads: &Threads, keys: &[K]) -> u64 {
    let first = ordered(keys[0]);
    let varying = Mutex::new(0);
    threads.on_each(&|thread, threads| {
        let own = keys[share(keys.len(), thread, threads)].iter();
        let bits = own.fold(0, |bits, &key| bits | (ordered(key) ^ first));
        *lock(&varying) |= bits;
    });
    *lock(&varying)
}

fn pass<K: Scalar, V: Element>(
    threads: &Threads,
    shift: u32,
    (keys, values): (&[K], &[V]),
    (mut free_keys, mut free_values): (&mut [K], &mut [V]),
) {
    let own = |thread| share(keys.len(), thread, threads.count());
    let mut counts = vec![[0; DIGITS]; threads.count()];
    with_one_each(threads, &mut counts, |thread, counts| {
        for &key in &keys[own(thread)] {
            counts[digit(ordered(key), shift)] += 1;
        }
    });

    let mut places: Vec<[_; DIGITS]> =
        counts.iter().map(|_| array::from_fn(|_| Default::default())).collect();
    for digit in 0..DIGITS {
        for (places, counts) in places.iter_mut().zip(&counts) {
            places[digit] =
                (take(&mut free_keys, counts[digit]), take(&mut free_values, counts[digit]));
        }
    }
    with_one_each(threads, &mut places, |thread, places| {
        for (&key, &value) in keys[own(thread)].iter().zip(&values[own(thread)]) {
            let (key_places, value_places) = &mut places[digit(ordered(key), shift)];
            *key_places.next().expect("each key was counted") = key;
            *value_places.next().expect("each key was counted") = value;
        }
    });
}

fn copy<T: Element>(threads: &Threads, from: &[T], mut free: &mut [T]) {
    let own = |thread| share(from.len(), thread, threads.count());
    let places = (0..threads.count()).map(|thread| take(&mut free, own(thread).len()).into_slice());
    with_one_each(threads, &mut places.collect::<Vec<_>>(), |thread, places| {
        places.copy_from_slice(&from[own(thread)]);
    });
}

/// Cuts the first `count` places off `free`.
fn take<'a, T>(free: &mut &'a mut [T], count: usize) -> slice::IterMut<'a, T> {
    free.split_off_mut(..count).expect("the target is as long as the source").iter_mut()
}

/// Calls `work` on every thread, with its number and its own one of `states`.
fn with_one_each<S: Send>(
    threads: &Threads,
    states: &mut [S],
    work: impl Fn(usize, &mut S) + Sync,
) {
    let states: Vec<_> = states.iter_mut().map(Mutex::new).collect();
    threads.on_each(&|thread, _| work(thread, &mut lock(&states[thread])));
}
