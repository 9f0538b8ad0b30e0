//! The short MPI messages that carry or announce everything else.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::probe::Probe;
use crate::comm::calls::{Newcomers, Stamp, Wording};
use crate::comm::envelope::{Envelope, Purpose, SHORT_MESSAGE};
use crate::comm::mailbox::Announced;
use crate::comm::outcome::{Outcome, decode_error, encode_error};
use crate::comm::round::{frame, unframe};
use crate::error::Error;

/// After it come the data, and then any wording of its stamp.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    kind: u16,
    tag: u16,
    mpi_tag: u32,
    group: u64,
    length: u64,
    stamp: Stamp,
}

/// The kinds of a message are one of these plus one of the next.
const SHORT: u16 = 0;
const LONG: u16 = 4;
const TAGGED: u16 = 0;
const COLLECTIVE: u16 = 1;
const FAREWELL: u16 = 2;

const RETURNED: u16 = 8;
const RECOVERED: u16 = 9;
const FAILED: u16 = 10;
const FOLLOWED: u16 = 11;
const REFUSED: u16 = 12;
const PROBE: u16 = 13;
const ABORTING: u16 = 14;
const CLOSED: u16 = 15;

pub(super) enum Packet<'a> {
    Short(Envelope, &'a [u8], Option<Arc<Wording>>),
    Long(Announced, Option<Arc<Wording>>),
    /// The sender has left its body. A very long error is cut short.
    Ended(Outcome),
    /// The sender has ended without receiving the long message with this tag.
    Refused {
        mpi_tag: u32,
    },
    Probe(Probe),
    /// The sender prints the job's error and aborts, so nobody else should.
    Aborting,
    /// The sender's last packet, with any difference that it has found in the ranks' last calls.
    Closed(Option<Error>),
}

impl<'a> Packet<'a> {
    pub(super) fn write(&self, bytes: &mut Vec<u8>) {
        let notice = |kind| Header { kind, ..Header::zeroed() };
        let failure = |error: &Error| {
            let mut bytes = encode_error(error);
            bytes.truncate(SHORT_MESSAGE);
            bytes
        };
        let mut put = |header: Header, data: &[u8], wording: &Option<Arc<Wording>>| {
            bytes.extend_from_slice(bytemuck::bytes_of(&header));
            bytes.extend_from_slice(data);
            wording.iter().for_each(|wording| write_wording(wording, bytes));
        };
        match self {
            Self::Short(envelope, data, wording) => {
                put(Header::of(SHORT, envelope, data.len(), 0), data, wording);
            }
            Self::Long(Announced { envelope, length, mpi_tag }, wording) => {
                put(Header::of(LONG, envelope, *length, *mpi_tag), &[], wording);
            }
            Self::Ended(Outcome::Returned) => put(notice(RETURNED), &[], &None),
            Self::Ended(Outcome::Recovered) => put(notice(RECOVERED), &[], &None),
            Self::Ended(Outcome::Failed(error)) => put(notice(FAILED), &failure(error), &None),
            Self::Ended(Outcome::Followed(error)) => put(notice(FOLLOWED), &failure(error), &None),
            &Self::Refused { mpi_tag } => put(Header { mpi_tag, ..notice(REFUSED) }, &[], &None),
            Self::Probe(probe) => put(notice(PROBE), &probe.to_bytes(), &None),
            Self::Aborting => put(notice(ABORTING), &[], &None),
            Self::Closed(error) => {
                put(notice(CLOSED), &error.as_ref().map(failure).unwrap_or_default(), &None);
            }
        }
    }

    pub(super) fn read(from: usize, bytes: &'a [u8]) -> Option<Self> {
        let (header, rest) = bytes.split_at_checked(size_of::<Header>())?;
        let Header { kind, tag, mpi_tag, group, length, stamp } =
            bytemuck::pod_read_unaligned(header);
        let length = length as usize;
        let envelope = || {
            let purpose = match kind % LONG {
                TAGGED => Purpose::Tagged(tag),
                COLLECTIVE => Purpose::Collective,
                _ => Purpose::Farewell,
            };
            Envelope { from, group, purpose, stamp }
        };
        Some(match kind {
            SHORT..LONG => {
                let (data, wording) = rest.split_at_checked(length)?;
                Self::Short(envelope(), data, read_wording(wording))
            }
            LONG..RETURNED => {
                Self::Long(Announced { envelope: envelope(), length, mpi_tag }, read_wording(rest))
            }
            RETURNED => Self::Ended(Outcome::Returned),
            RECOVERED => Self::Ended(Outcome::Recovered),
            FAILED => Self::Ended(Outcome::Failed(decode_error(rest)?)),
            FOLLOWED => Self::Ended(Outcome::Followed(decode_error(rest)?)),
            REFUSED => Self::Refused { mpi_tag },
            PROBE => Self::Probe(Probe::from_bytes(rest)?),
            ABORTING => Self::Aborting,
            CLOSED => Self::Closed(decode_error(rest)),
            _ => return None,
        })
    }
}

impl Header {
    fn of(size: u16, envelope: &Envelope, length: usize, mpi_tag: u32) -> Self {
        let Envelope { group, purpose, stamp, .. } = *envelope;
        let (purpose, tag) = match purpose {
            Purpose::Tagged(tag) => (TAGGED, tag),
            Purpose::Collective => (COLLECTIVE, 0),
            Purpose::Farewell => (FAREWELL, 0),
        };
        Self { kind: size + purpose, tag, mpi_tag, group, length: length as u64, stamp }
    }
}

fn write_wording(Wording { hash, call, previous, newcomers }: &Wording, bytes: &mut Vec<u8>) {
    let mut put = |part: &[u8]| bytes.extend(frame(part));
    put(&hash.to_ne_bytes());
    put(call.as_bytes());
    put(previous.as_bytes());
    if let Some(Newcomers { used, sites }) = newcomers {
        put(bytemuck::cast_slice(used));
        put(bytemuck::cast_slice(sites));
    }
}

fn read_wording(bytes: &[u8]) -> Option<Arc<Wording>> {
    let [hash, call, previous, newcomers @ ..] = &unframe::<u8>(bytes)[..] else { return None };
    Some(Arc::new(Wording {
        hash: u64::from_ne_bytes(*hash.first_chunk()?),
        call: String::from_utf8_lossy(call).into_owned(),
        previous: String::from_utf8_lossy(previous).into_owned(),
        newcomers: newcomers.first_chunk().map(|[used, sites]| Newcomers {
            used: bytemuck::pod_collect_to_vec(used),
            sites: bytemuck::pod_collect_to_vec(sites),
        }),
    }))
}
