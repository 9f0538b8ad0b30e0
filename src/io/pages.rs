//! One writer for each page of a file.
//!
//! Linux's NFS client widens a write to whole pages, with zeros or stale bytes, so two nodes that
//! write to one page destroy each other's data. Hence a rank writes only the pages that it has
//! whole. It holds its pieces of the others until they are whole, or go to the page's owner.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;

use super::positioned::write_at;

/// The largest page of Linux on any common processor.
const PAGE: u64 = 64 << 10;

#[derive(Debug)]
pub(super) struct PagedFile {
    pub(super) file: File,
    /// By offset. Each lies within a page, where it touches no other.
    pieces: BTreeMap<u64, Vec<u8>>,
    /// The pages that this rank has written to, and so may write to again.
    own: BTreeSet<u64>,
    /// Those of them that it has not yet told their owners of.
    untold: Vec<u64>,
}

impl PagedFile {
    pub(super) fn new(file: File) -> Self {
        Self { file, pieces: BTreeMap::new(), own: BTreeSet::new(), untold: Vec::new() }
    }

    pub(super) fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if offset.saturating_add(bytes.len() as u64) > i64::MAX as u64 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let to_boundary = (offset.next_multiple_of(PAGE) - offset) as usize;
        let (head, rest) = bytes.split_at(to_boundary.min(bytes.len()));
        let (pages, tail) = rest.split_at(rest.len() - rest.len() % PAGE as usize);
        let start = offset + head.len() as u64;
        let end = start + pages.len() as u64;
        self.hold(offset, head)?;
        self.pieces.extract_if(start..end, |_, _| true).for_each(drop);
        self.write_now(start, pages)?;
        self.hold(end, tail)
    }

    /// Takes the pieces out, as a message for each of the `ranks` about the pages that it owns. An
    /// empty piece stands for a page that has been written whole.
    pub(super) fn pass_on(&mut self, ranks: usize) -> Vec<Vec<u8>> {
        let mut messages = vec![Vec::new(); ranks];
        let whole = self.untold.drain(..).map(|page| (page * PAGE, Vec::new()));
        for (offset, piece) in std::mem::take(&mut self.pieces).into_iter().chain(whole) {
            let message = &mut messages[(offset / PAGE % ranks as u64) as usize];
            message.extend([offset, piece.len() as u64].map(u64::to_le_bytes).as_flattened());
            message.extend(piece);
        }
        messages
    }

    /// Takes the `messages` of [`pass_on`](Self::pass_on), which do not tell what was written last.
    pub(super) fn receive(&mut self, messages: &[Vec<u8>]) -> io::Result<()> {
        let mut pieces = Vec::new();
        for (rank, mut message) in messages.iter().map(Vec::as_slice).enumerate() {
            while let ([offset, length, ..], _) = message.as_chunks() {
                let piece;
                (piece, message) = message[16..].split_at(u64::from_le_bytes(*length) as usize);
                pieces.push((u64::from_le_bytes(*offset), rank, piece));
            }
        }
        pieces.sort_unstable_by_key(|&(offset, ..)| offset);
        for &[(start, first, piece), (next, second, _)] in pieces.array_windows() {
            if next < start + if piece.is_empty() { PAGE } else { piece.len() as u64 } {
                return Err(io::Error::other(format!(
                    "ranks {first} and {second} have both written byte {next}; leave each byte to one"
                )));
            }
        }
        pieces.into_iter().try_for_each(|(offset, _, piece)| self.hold(offset, piece))
    }

    /// Writes the pieces as they are. All ranks must have passed theirs on.
    pub(super) fn write_pieces(&mut self) -> io::Result<()> {
        let pieces = std::mem::take(&mut self.pieces);
        pieces.into_iter().try_for_each(|(offset, piece)| self.write_now(offset, &piece))
    }

    fn write_now(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if !bytes.is_empty() {
            let pages = offset / PAGE..(offset + bytes.len() as u64).div_ceil(PAGE);
            self.untold.extend(pages.filter(|&page| self.own.insert(page)));
        }
        write_at(&self.file, offset, bytes)
    }

    /// Joins `bytes`, which lie within a page, to the pieces that they touch.
    fn hold(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if bytes.is_empty() || self.own.contains(&(offset / PAGE)) {
            return self.write_now(offset, bytes);
        }
        let page = offset - offset % PAGE;
        let before = self.pieces.range(page..=offset).next_back();
        let before = before.filter(|&(start, piece)| start + piece.len() as u64 >= offset);
        let start = before.map_or(offset, |(&start, _)| start);
        let mut piece = self.pieces.remove(&start).unwrap_or_default();
        let last_touched = (offset + bytes.len() as u64).min(page + PAGE - 1);
        for (at, later) in self.pieces.extract_if(offset..=last_touched, |_, _| true) {
            overlay(&mut piece, at - start, &later);
        }
        overlay(&mut piece, offset - start, bytes);
        if piece.len() as u64 == PAGE {
            return self.write_now(start, &piece);
        }
        self.pieces.insert(start, piece);
        Ok(())
    }
}

fn overlay(piece: &mut Vec<u8>, at: u64, bytes: &[u8]) {
    let place = at as usize..at as usize + bytes.len();
    piece.resize(piece.len().max(place.end), 0);
    piece[place].copy_from_slice(bytes);
}
