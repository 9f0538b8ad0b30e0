//! The copies between a field and the messages of one exchange.

use std::sync::{Arc, Mutex};

use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::memory::message::Message;
use crate::error::lock;

/// A field is exchanged together with few different sets of others.
const KEPT_JOINED: usize = 8;

/// For each other rank in ascending order, a list that packs its message or one that unpacks it.
pub(super) struct Transfers {
    pub(super) lists: Vec<(usize, CopyList)>,
    packs: bool,
    /// All lists as one, by where their bytes are in the buffer.
    joined: Mutex<Vec<(Vec<usize>, Arc<CopyList>)>>,
}

impl Transfers {
    pub(super) fn new(lists: Vec<(usize, CopyList)>, packs: bool) -> Self {
        Self { lists, packs, joined: Mutex::default() }
    }

    /// The messages of this field alone, and the list for their buffer.
    pub(super) fn alone(&self) -> (Vec<Message>, Arc<CopyList>) {
        let messages =
            Message::in_a_row(self.lists.iter().map(|(rank, list)| (*rank, list.bytes())));
        let list = self.at(messages.iter().map(|message| message.bytes.start).collect());
        (messages, list)
    }

    /// One message for each rank that any of `all` has, and for each of those the list for the buffer.
    pub(super) fn together(all: &[&Self]) -> (Vec<Message>, Vec<Arc<CopyList>>) {
        let parts = all.iter().enumerate().flat_map(|(field, transfers)| {
            transfers.lists.iter().map(move |(rank, list)| (*rank, field, list.bytes()))
        });
        let mut parts = Vec::from_iter(parts);
        parts.sort_unstable();
        let mut messages = Vec::<Message>::new();
        let mut places = vec![Vec::new(); all.len()];
        let mut end = 0usize;
        for (rank, field, bytes) in parts {
            let start = end.next_multiple_of(CopyList::WIDEST_UNIT);
            end = start + bytes;
            places[field].push(start);
            match messages.last_mut().filter(|last| last.rank == rank) {
                Some(last) => last.bytes.end = end,
                None => messages.push(Message { rank, bytes: start..end }),
            }
        }
        (messages, all.iter().zip(places).map(|(transfers, places)| transfers.at(places)).collect())
    }

    fn at(&self, places: Vec<usize>) -> Arc<CopyList> {
        let mut joined = lock(&self.joined);
        if let Some((_, list)) = joined.iter().find(|(known, _)| *known == places) {
            return Arc::clone(list);
        }
        let shifts = places.iter().map(|&place| if self.packs { [0, place] } else { [place, 0] });
        let list = Arc::new(CopyList::joined(self.lists.iter().map(|(_, list)| list).zip(shifts)));
        if joined.len() == KEPT_JOINED {
            joined.remove(0);
        }
        joined.push((places, Arc::clone(&list)));
        list
    }
}
