//! Lets a thread that is done with a large part take the last sheets of the others.
//!
//! A core that is shared, or far from its memory, would otherwise hold up the whole launch.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The cells that are taken at once. A helper must first load the planes behind them.
const PIECE: usize = 1 << 15;

/// The sheets of one part, in the order in which its own thread takes them. It has a cache line to itself.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct SharedPart {
    /// Set when that thread has begun.
    pub(super) backwards: OnceLock<bool>,
    next_piece: AtomicUsize,
}

impl SharedPart {
    const ALL_TAKEN: usize = usize::MAX / 2;

    pub(super) fn has_work(&self) -> bool {
        self.next_piece.load(Relaxed) < Self::ALL_TAKEN
    }

    /// A test that must see the cells of each sheet in turn, and passes those that this thread is to run.
    pub(super) fn claims(&self) -> impl FnMut(usize) -> bool {
        let (mut piece, mut cells_in_piece, mut claimed) = (0, 0, None);
        move |cells| {
            if cells_in_piece >= PIECE {
                (piece, cells_in_piece) = (piece + 1, 0);
            }
            cells_in_piece += cells;
            if claimed < Some(piece) {
                claimed = Some(self.next_piece.fetch_add(1, Relaxed));
            }
            claimed == Some(piece)
        }
    }

    /// For a thread that has seen all sheets.
    pub(super) fn close(&self) {
        self.next_piece.store(Self::ALL_TAKEN, Relaxed);
    }
}
