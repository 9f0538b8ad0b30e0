//! The copies between a field and the messages of one exchange.

use std::sync::{Arc, Mutex};

use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::memory::message::Message;
use crate::dispatch::shape::parts::WORD_BYTES;
use crate::error::lock;

/// A field is exchanged together with few different sets of others.
const KEPT_JOINED: usize = 8;

/// For each of a field's lists, where its bytes are in a buffer, if they are.
pub(super) type Places = Vec<Option<usize>>;

/// For each other rank in ascending order, a list that packs its message or one that unpacks it.
pub(super) struct Transfers {
    pub(super) lists: Vec<(usize, CopyList)>,
    packs: bool,
    joined: Mutex<Vec<(Places, Arc<CopyList>)>>,
}

/// How one field's cells travel between two ranks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route {
    /// In one message with those of other fields.
    Shared,
    Alone,
    /// This goes in place of the message that they would have alone.
    Version(u64),
}

/// The list of this `number` of a `field`.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) rank: usize,
    pub(super) field: usize,
    pub(super) number: usize,
    pub(super) route: Route,
}

impl Transfers {
    pub(super) fn new(lists: Vec<(usize, CopyList)>, packs: bool) -> Self {
        Self { lists, packs, joined: Mutex::default() }
    }

    /// The messages of this field alone, and the list for their buffer.
    pub(super) fn alone(&self) -> (Vec<Message>, Arc<CopyList>) {
        let messages =
            Message::in_a_row(self.lists.iter().map(|(rank, list)| (*rank, list.bytes())));
        let list =
            self.at(&Vec::from_iter(messages.iter().map(|message| Some(message.bytes.start))));
        (messages, list)
    }

    /// The messages for some `parts` of `all`, and each field's places. It sorts the parts as those go.
    pub(super) fn together(all: &[&Self], parts: &mut [Part]) -> (Vec<Message>, Vec<Places>) {
        parts.sort_unstable_by_key(|part| (part.rank, part.route != Route::Shared, part.field));
        let mut messages = Vec::<Message>::new();
        let mut places = Vec::from_iter(all.iter().map(|field| vec![None; field.lists.len()]));
        let mut end = 0usize;
        for &mut Part { rank, field, number, route } in parts {
            let start = end.next_multiple_of(CopyList::WIDEST_UNIT);
            end = start + all[field].lists[number].1.bytes().next_multiple_of(WORD_BYTES);
            let version = if let Route::Version(version) = route { Some(version) } else { None };
            places[field][number] = Some(start).filter(|_| version.is_none());
            match messages.last_mut().filter(|last| last.rank == rank && route == Route::Shared) {
                Some(last) => last.bytes.end = end,
                None => messages.push(Message { rank, bytes: start..end, version }),
            }
        }
        (messages, places)
    }

    /// The lists that have a place, as one.
    pub(super) fn at(&self, places: &[Option<usize>]) -> Arc<CopyList> {
        let mut joined = lock(&self.joined);
        if let Some((_, list)) = joined.iter().find(|(known, _)| known == places) {
            return Arc::clone(list);
        }
        let shift = |place| if self.packs { [0, place] } else { [place, 0] };
        let lists = self
            .lists
            .iter()
            .zip(places)
            .filter_map(|((_, list), &place)| Some((list, shift(place?))));
        let list = Arc::new(CopyList::joined(lists));
        if joined.len() == KEPT_JOINED {
            joined.remove(0);
        }
        joined.push((places.to_vec(), Arc::clone(&list)));
        list
    }
}
