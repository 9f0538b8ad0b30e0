//! The short MPI messages that carry or announce everything else.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::ending::Standing;
use super::probe::Probe;
use crate::comm::calls::{Newcomers, Stamp, Wording};
use crate::comm::completion::Ending;
use crate::comm::envelope::{Envelope, Purpose, SHORT_MESSAGE};
use crate::comm::mailbox::Announced;
use crate::comm::outcome::{Outcome, decode_error, encode_error};
use crate::comm::round::{frame, unframe};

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

const ENDED: u16 = 8;
const NOTED: u16 = 9;
const LISTENING: u16 = 10;
const REFUSED: u16 = 11;
const PROBE: u16 = 12;
const ABORTING: u16 = 13;
const REPORT: u16 = 14;
const RESULT: u16 = 15;

pub(super) enum Packet<'a> {
    Short(Envelope, &'a [u8], Option<Arc<Wording>>),
    Long(Announced, Option<Arc<Wording>>),
    /// The sender has begun to receive from this rank, and so wants to hear of its end.
    Listening,
    /// The sender has left its body.
    Ended(Outcome),
    /// The answer to that.
    Noted,
    /// The sender has ended without receiving the long message with this tag.
    Refused {
        mpi_tag: u32,
        ending: Ending,
    },
    Probe(Probe),
    /// The sender prints the job's error and aborts, so nobody else should.
    Aborting,
    /// These two go up and down the tree, in the first or the second reduction at the end.
    Report(usize, Standing),
    Result(usize, Standing),
}

impl<'a> Packet<'a> {
    pub(super) fn write(&self, bytes: &mut Vec<u8>) {
        let notice = |kind| Header { kind, ..Header::zeroed() };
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
            Self::Listening => put(notice(LISTENING), &[], &None),
            Self::Ended(outcome) => put(notice(ENDED), &encode_outcome(outcome), &None),
            Self::Noted => put(notice(NOTED), &[], &None),
            &Self::Refused { mpi_tag, ending } => {
                let has_failed = u8::from(ending == Ending::Failed);
                put(Header { mpi_tag, ..notice(REFUSED) }, &[has_failed], &None);
            }
            Self::Probe(probe) => put(notice(PROBE), &probe.to_bytes(), &None),
            Self::Aborting => put(notice(ABORTING), &[], &None),
            Self::Report(round, standing) | Self::Result(round, standing) => {
                let kind = if let Self::Report(..) = self { REPORT } else { RESULT };
                let numbers = [*round, standing.rank, standing.is_alike.into()];
                let data =
                    [bytemuck::bytes_of(&numbers), &encode_outcome(&standing.outcome)].concat();
                put(notice(kind), &data, &None);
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
            LONG..ENDED => {
                Self::Long(Announced { envelope: envelope(), length, mpi_tag }, read_wording(rest))
            }
            LISTENING => Self::Listening,
            ENDED => Self::Ended(decode_outcome(rest)?),
            NOTED => Self::Noted,
            REFUSED => {
                let ending = if rest == [0] { Ending::Returned } else { Ending::Failed };
                Self::Refused { mpi_tag, ending }
            }
            PROBE => Self::Probe(Probe::from_bytes(rest)?),
            ABORTING => Self::Aborting,
            REPORT | RESULT => {
                let (numbers, outcome) = rest.split_at_checked(size_of::<[usize; 3]>())?;
                let [round, rank, is_alike] = bytemuck::pod_read_unaligned::<[usize; 3]>(numbers);
                let outcome = decode_outcome(outcome)?;
                let standing = Standing { outcome, rank, is_alike: is_alike != 0 };
                (if kind == REPORT { Self::Report } else { Self::Result })(round % 2, standing)
            }
            _ => return None,
        })
    }

    /// A very long error is cut short, so a rank must compare its own as the others get it.
    pub(super) fn as_sent(outcome: &Outcome) -> Outcome {
        decode_outcome(&encode_outcome(outcome)).unwrap_or_else(|| outcome.clone())
    }
}

fn encode_outcome(outcome: &Outcome) -> Vec<u8> {
    let kind = match outcome {
        Outcome::Returned => 0,
        Outcome::Recovered => 1,
        Outcome::Failed(_) => 2,
        Outcome::Followed(_) => 3,
    };
    let mut bytes = [vec![kind], outcome.error().map(encode_error).unwrap_or_default()].concat();
    bytes.truncate(SHORT_MESSAGE);
    bytes
}

fn decode_outcome(bytes: &[u8]) -> Option<Outcome> {
    Some(match bytes.split_first()? {
        (0, _) => Outcome::Returned,
        (1, _) => Outcome::Recovered,
        (2, error) => Outcome::Failed(decode_error(error)?),
        (_, error) => Outcome::Followed(decode_error(error)?),
    })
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
