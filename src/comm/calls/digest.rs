//! A quick hash that is the same in every process.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// Folds `word` into `state`.
#[inline]
pub(in crate::comm) fn mix(state: u64, word: u64) -> u64 {
    // The first digits of pi and of the golden ratio.
    let product = u128::from(state ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

#[derive(Clone, Copy, Default)]
pub(super) struct Digest(u64);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.write_u64(u64::from_le_bytes(word)));
        self.write_u64(rest.iter().fold(1, |word, &byte| word << 8 | u64::from(byte)));
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = mix(self.0.rotate_left(5), word);
    }

    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

type Table<T> = HashMap<u64, T, BuildHasherDefault<Digest>>;

/// A table that holds at least its last `KEPT` entries, and at most twice as many.
pub(in crate::comm) struct Recent<T, const KEPT: usize> {
    young: Table<T>,
    old: Table<T>,
}

impl<T, const KEPT: usize> Default for Recent<T, KEPT> {
    fn default() -> Self {
        Self { young: Table::default(), old: Table::default() }
    }
}

impl<T, const KEPT: usize> Recent<T, KEPT> {
    pub(in crate::comm) fn insert(&mut self, key: u64, value: T) {
        if self.young.len() == KEPT {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(key, value);
    }

    /// Whether it has `key`, and still will after `KEPT` more entries.
    pub(super) fn is_young(&self, key: u64) -> bool {
        self.young.contains_key(&key)
    }

    pub(in crate::comm) fn get_mut(&mut self, key: u64) -> Option<&mut T> {
        self.young.get_mut(&key).or_else(|| self.old.get_mut(&key))
    }
}
