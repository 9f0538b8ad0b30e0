//! The messages of a halo fill: the cells or their [versions](super::versions), then the answers to
//! those versions, and then the cells that have been asked for.

use std::sync::Arc;

use super::halo::HaloCopies;
use super::storage::Storage;
use super::transfers::{Part, Places, Route, Transfers};
use crate::comm::{Communicator, Request};
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::message::{Incoming, Outgoing};
use crate::dispatch::memory::profile::Call;
use crate::error::Result;

/// The fields of a fill, which have one partition. There is at least one.
pub(super) type Fields<'a> = [(&'a Storage, Arc<HaloCopies>)];

#[derive(Default)]
pub(super) struct HaloMessages {
    /// With a field's number added, the version of the cells that are sent first.
    token: u64,
    sent: Vec<Part>,
    outgoing: Outgoing,
    awaited: Awaited,
}

#[derive(Default)]
struct Awaited {
    parts: Vec<Part>,
    places: Vec<Places>,
    incoming: Incoming,
}

impl HaloMessages {
    /// Unless it `finishes_in_call`, there can be no answers, and so all cells go.
    pub(super) fn start(fields: &Fields, finishes_in_call: bool) -> Result<Self> {
        let token = ranks_of(fields).new_token();
        let (mut sent, mut received) = (Vec::new(), Vec::new());
        for (field, (storage, copies)) in fields.iter().enumerate() {
            storage.with_versions(|versions| {
                versions.catch_up(storage);
                for (number, &(rank, _)) in copies.receives.lists.iter().enumerate() {
                    let route =
                        if versions.tracks_ghosts_of(rank) { Route::Alone } else { Route::Shared };
                    received.push(Part { rank, field, number, route });
                }
                for (number, &(rank, _)) in copies.sends.lists.iter().enumerate() {
                    let route = match versions.sent_to(rank) {
                        None => Route::Shared,
                        Some(Some(version)) if finishes_in_call => Route::Version(*version),
                        Some(version) => {
                            *version = Some(token.wrapping_add(field as u64));
                            Route::Alone
                        }
                    };
                    sent.push(Part { rank, field, number, route });
                }
            });
        }
        let awaited = Awaited::start(fields, received)?;
        Ok(Self { token, outgoing: send(fields, &mut sent)?, sent, awaited })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.outgoing.is_empty() && self.awaited.incoming.is_empty()
    }

    /// Waits for the other ranks' cells, and puts them in the ghosts. It gives the sends that may still
    /// be under way.
    pub(super) fn finish(
        self,
        fields: &Fields,
        [waiting, unpacking]: [&Call; 2],
    ) -> Result<[Outgoing; 2]> {
        let Self { token, mut sent, outgoing, mut awaited } = self;
        if sent.is_empty() && awaited.parts.is_empty() {
            return Ok(Default::default());
        }
        waiting.time_on_host(|| awaited.incoming.wait().map(drop))?;
        let mut offered = awaited.take_versions();
        let lacks = |&(Part { rank, field, .. }, version): &(Part, u64)| {
            let (storage, copies) = &fields[field];
            !storage.with_versions(|versions| versions.holds(rank, version, &copies.wanted))
        };
        let ranks = ranks_of(fields);
        let answer = |all: &[(Part, u64)]| {
            ranks.start_halo_send(
                all[0].0.rank,
                all.iter().map(|one| u32::from(lacks(one))).collect(),
            )
        };
        let answers = offered.chunk_by(|a, b| a.0.rank == b.0.rank).map(answer);
        let answers = answers.collect::<Result<Vec<_>>>()?;
        offered.retain(lacks);
        sent.retain(|part| matches!(part.route, Route::Version(_)));
        let ask = |all: &[Part]| ranks.start_halo_receive(all[0].rank, vec![0_u32; all.len()]);
        let wishes = sent.chunk_by(|a, b| a.rank == b.rank).map(ask).collect::<Result<Vec<_>>>()?;
        let mut late = Awaited::start(fields, offered.iter().map(|(part, _)| *part).collect())?;

        let unpacked =
            awaited.unpack(fields, unpacking, &|number, _| token.wrapping_add(number as u64));
        let wishes = wishes.into_iter().chain(answers).map(Request::wait);
        let wishes = waiting.time_on_host(|| wishes.collect::<Result<Vec<_>>>())?.concat();
        let asked_for = sent.iter().zip(wishes).filter(|(_, wish)| *wish != 0);
        let again = send(
            fields,
            &mut Vec::from_iter(asked_for.map(|(part, _)| Part { route: Route::Alone, ..*part })),
        )?;
        waiting.time_on_host(|| late.incoming.wait().map(drop))?;
        let version = |field, rank| {
            let offer = offered.iter().find(|(part, _)| (part.field, part.rank) == (field, rank));
            offer.expect("no other has been asked for").1
        };
        unpacked.and(late.unpack(fields, unpacking, &version)).map(|()| [outgoing, again])
    }
}

fn ranks_of<'a>(fields: &Fields<'a>) -> &'a Communicator {
    fields[0].0.layout.context().communicator()
}

fn send(fields: &Fields, parts: &mut [Part]) -> Result<Outgoing> {
    if parts.is_empty() {
        return Ok(Outgoing::default());
    }
    let layout = &fields[0].0.layout;
    let all = Vec::from_iter(fields.iter().map(|(_, copies)| &copies.sends));
    let (messages, places) = Transfers::together(&all, parts);
    let packed = layout.messages().pack(layout.context().passage(), &messages, &mut |buffer| {
        // SAFETY: the lists read owned cells, which do not change while the field is borrowed.
        fields.iter().zip(&places).try_for_each(|((storage, copies), places)| unsafe {
            buffer.copy_from(&storage.buffer, &copies.sends.at(places))
        })
    });
    packed?.send()
}

impl Awaited {
    fn start(fields: &Fields, mut parts: Vec<Part>) -> Result<Self> {
        if parts.is_empty() {
            return Ok(Self::default());
        }
        let layout = &fields[0].0.layout;
        let all = Vec::from_iter(fields.iter().map(|(_, copies)| &copies.receives));
        let (messages, places) = Transfers::together(&all, &mut parts);
        let incoming = layout.messages().start_receiving(layout.context().passage(), &messages)?;
        Ok(Self { parts, places, incoming })
    }

    /// After the wait: the parts for which a version has come.
    fn take_versions(&mut self) -> Vec<(Part, u64)> {
        let mut offered = Vec::new();
        self.parts.retain(|part| {
            let place = &mut self.places[part.field][part.number];
            if let Some(version) = place.and_then(|place| self.incoming.version_at(place)) {
                *place = None;
                offered.push((*part, version));
            }
            place.is_some()
        });
        offered
    }

    /// After the wait. The `version` is that of a field's cells from a rank.
    fn unpack(
        &self,
        fields: &Fields,
        call: &Call,
        version: &dyn Fn(usize, usize) -> u64,
    ) -> Result<()> {
        let Some(messages) = self.incoming.buffer().filter(|_| !self.parts.is_empty()) else {
            return Ok(());
        };
        call.time_on(&messages.device, || {
            for (number, (storage, copies)) in fields.iter().enumerate() {
                let _sole_right = storage.ghosts.fill()?;
                // SAFETY: the list writes ghosts, to which this has the sole right.
                unsafe {
                    storage.buffer.copy_from(messages, &copies.receives.at(&self.places[number]))?
                };
                storage.with_versions(|versions| {
                    for &Part { rank, .. } in self.parts.iter().filter(|part| part.field == number)
                    {
                        versions.note_arrival(rank, version(number, rank), &copies.wanted);
                    }
                });
            }
            Ok(())
        })
    }
}
