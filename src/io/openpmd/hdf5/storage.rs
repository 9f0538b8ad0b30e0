//! The file that datasets are read from.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::{Arc, Mutex};

use crate::error::{Result, lock};

/// Enough for a chunk of every record of a species, so that batches do not unpack one again.
const MOST_CACHED: (usize, usize) = (16, 256 << 20);

/// An open file, and the chunks that were last unpacked.
pub(crate) struct Storage {
    pub(super) file: File,
    cache: Mutex<VecDeque<(usize, Arc<Vec<u8>>)>>,
}

impl Storage {
    pub(crate) fn new(file: File) -> Self {
        Self { file, cache: Mutex::default() }
    }

    pub(super) fn cached(
        &self,
        key: usize,
        unpack: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Arc<Vec<u8>>> {
        let mut cache = lock(&self.cache);
        let known = cache.iter().position(|(own, _)| *own == key).and_then(|at| cache.remove(at));
        let bytes = known.map_or_else(|| unpack().map(Arc::new), |(_, bytes)| Ok(bytes))?;
        cache.push_back((key, bytes.clone()));
        let (most_chunks, most_bytes) = MOST_CACHED;
        while cache.len() > most_chunks
            || cache.iter().map(|(_, b)| b.len()).sum::<usize>() > most_bytes
        {
            cache.pop_front();
        }
        Ok(bytes)
    }
}
