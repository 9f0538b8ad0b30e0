//! Checks every byte of a checkpoint, each rank a share of them.
//!
//! An error of the kind `InvalidInput` means damage. One of another kind says nothing of the file's
//! contents, and is no reason to go back to an older checkpoint.

use std::fs::{self, File};
use std::path::Path;

use super::checksum::share_of;
use super::header::{HEADER_BYTES, Header};
use super::item::Item;
use super::table;
use crate::comm::Communicator;
use crate::dispatch::shape::parts::share;
use crate::error::{Result, bail};
use crate::io::input::rank_0_first;
use crate::io::positioned::read_at;

/// Small enough to be still in the cache when it is summed.
const PIECE_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct WholeFile {
    pub(super) file: File,
    pub(super) header: Header,
    pub(super) items: Vec<Item>,
}

impl WholeFile {
    /// Collective.
    pub(super) fn open(ranks: &Communicator, path: &Path) -> Result<Self> {
        let opened = ranks.agree(rank_0_first(ranks, || Self::read_table(path)))?;
        let shares = ranks.agree_on(
            format_args!("finds {:?}", opened.header),
            opened.checksum_shares(ranks).map(|shares| bytemuck::pod_collect_to_vec(&shares)),
        )?;
        let sums = ranks.all_reduce_bytes(shares, |left, right| {
            Vec::from_iter(left.iter().zip(right).map(|(left, right)| left ^ right))
        })?;
        let mut pairs = opened.items.iter().zip(bytemuck::pod_collect_to_vec::<_, u32>(&sums));
        if let Some((item, _)) = pairs.find(|(item, sum)| item.checksum != *sum) {
            bail!(InvalidInput, "the data of {:?} do not match their checksum", item.name);
        }
        Ok(opened)
    }

    fn read_table(path: &Path) -> Result<Self> {
        // Asked first, because opening a pipe waits for its writer.
        if !fs::metadata(path)?.is_file() {
            bail!(InvalidInput, "it is not a regular file");
        }
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let mut start = vec![0; length.min(HEADER_BYTES as u64) as usize];
        read_at(&file, 0, &mut start)?;
        let header = Header::decode(&start)?;

        table::check_size(header.table_bytes.into(), header.items.into())?;
        let promised = header.table_offset.saturating_add(header.table_bytes.into());
        if length != promised {
            let fault = if length < promised { "cut short" } else { "too long" };
            bail!(InvalidInput, "it is {fault}: it has {length} bytes, and should have {promised}");
        }
        let mut entries = vec![0; header.table_bytes as usize];
        read_at(&file, header.table_offset, &mut entries)?;
        if crc32fast::hash(&entries) != header.table_checksum {
            bail!(InvalidInput, "its table does not match its checksum");
        }
        let items = table::decode(&entries, header.items, header.table_offset)?;
        Ok(Self { file, header, items })
    }

    /// What this rank's part of the file adds to the checksum of each item.
    fn checksum_shares(&self, ranks: &Communicator) -> Result<Vec<u32>> {
        // Far from what this rank wrote, which its node would give from its cache.
        let part = (ranks.rank() + ranks.ranks() / 2) % ranks.ranks();
        let own = share(self.header.table_offset as usize, part, ranks.ranks());
        let mut buffer = vec![0; PIECE_BYTES.min(own.len())];
        let shares = self.items.iter().map(|item| {
            let item_end = (item.offset + item.bytes) as usize;
            let part = own.start.max(item.offset as usize)..own.end.min(item_end);
            part.clone().step_by(PIECE_BYTES).try_fold(0, |sum, start| {
                let piece = &mut buffer[..PIECE_BYTES.min(part.end - start)];
                read_at(&self.file, start as u64, piece)?;
                Ok(sum ^ share_of(piece, (item_end - start - piece.len()) as u64))
            })
        });
        shares.collect()
    }
}
