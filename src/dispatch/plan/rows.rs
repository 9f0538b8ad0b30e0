//! Copies particles with all their columns: to packed rows, from them, or from other slots.

use crate::dispatch::memory::buffer::Buffer;

/// Words have 32 bits.
#[derive(Clone, Copy)]
pub(crate) struct RowColumn<'a> {
    pub(crate) buffer: &'a Buffer,
    /// 1 or 2 for each slot.
    pub(crate) words: usize,
    /// Its first word in a row.
    pub(crate) place: usize,
}

/// What is at the other end from the slots.
#[derive(Clone, Copy)]
pub(crate) enum OtherEnd<'a> {
    ToRows(&'a Buffer),
    FromRows(&'a Buffer),
    /// Those from this one on.
    FromSlots(usize),
}

pub(crate) struct RowCopy<'a> {
    pub(crate) columns: &'a [RowColumn<'a>],
    pub(crate) row_words: usize,
    /// A column of one word is packed with a zero after it.
    pub(crate) is_padded: bool,
    pub(crate) count: usize,
    /// The slots are the `u32` of this from `first` on, or without it those numbers themselves.
    pub(crate) list: Option<&'a Buffer>,
    pub(crate) first: usize,
    pub(crate) other: OtherEnd<'a>,
}
