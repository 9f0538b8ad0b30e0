//! The short MPI messages that carry or announce everything else.

use crate::comm::envelope::{Envelope, Purpose, SHORT_MESSAGE};
use crate::comm::mailbox::Announced;
use crate::comm::outcome::{Outcome, decode_error, encode_error};

/// The kind, the tag of the data, three words of purpose and a spare; then the group and length.
type Header = ([u32; 6], [u64; 2]);
const WORDS_BYTES: usize = size_of::<[u32; 6]>();
const HEADER_BYTES: usize = WORDS_BYTES + size_of::<[u64; 2]>();
pub(super) const MAX_PACKET_BYTES: usize = HEADER_BYTES + SHORT_MESSAGE;

const SHORT: u32 = 0;
const LONG: u32 = 1;
const RETURNED: u32 = 2;
const FAILED: u32 = 3;
const FOLLOWED: u32 = 4;
const REFUSED: u32 = 5;
const ABORTING: u32 = 6;
const CLOSED: u32 = 7;

pub(super) enum Packet<'a> {
    Short(Envelope, &'a [u8]),
    Long(Announced),
    /// The sender has left its body. A very long error is cut short.
    Ended(Outcome),
    /// The sender has ended without receiving the long message with this tag.
    Refused {
        mpi_tag: u32,
    },
    /// The sender prints the job's error and aborts, so nobody else should.
    Aborting,
    /// The sender's last packet.
    Closed,
}

impl<'a> Packet<'a> {
    pub(super) fn write(&self, bytes: &mut Vec<u8>) {
        let notice = |kind, mpi_tag| ([kind, mpi_tag, 0, 0, 0, 0], [0, 0]);
        let message = |kind, mpi_tag, envelope: &Envelope, length: usize| {
            let [a, b, c] = envelope.purpose.to_words();
            ([kind, mpi_tag, a, b, c, 0], [envelope.group, length as u64])
        };
        let mut put = |(words, longs): Header, data: &[u8]| {
            bytes.extend_from_slice(bytemuck::bytes_of(&words));
            bytes.extend_from_slice(bytemuck::bytes_of(&longs));
            bytes.extend_from_slice(&data[..data.len().min(SHORT_MESSAGE)]);
        };
        match self {
            Self::Short(envelope, data) => put(message(SHORT, 0, envelope, data.len()), data),
            Self::Long(long) => put(message(LONG, long.mpi_tag, &long.envelope, long.length), &[]),
            Self::Ended(Outcome::Returned) => put(notice(RETURNED, 0), &[]),
            Self::Ended(Outcome::Failed(error)) => put(notice(FAILED, 0), &encode_error(error)),
            Self::Ended(Outcome::Followed(error)) => put(notice(FOLLOWED, 0), &encode_error(error)),
            Self::Refused { mpi_tag } => put(notice(REFUSED, *mpi_tag), &[]),
            Self::Aborting => put(notice(ABORTING, 0), &[]),
            Self::Closed => put(notice(CLOSED, 0), &[]),
        }
    }

    pub(super) fn read(from: usize, bytes: &'a [u8]) -> Option<Self> {
        let (header, data) = bytes.split_at_checked(HEADER_BYTES)?;
        let (words, longs) = header.split_at(WORDS_BYTES);
        let ([kind, mpi_tag, a, b, c, _], [group, length]): Header =
            (bytemuck::pod_read_unaligned(words), bytemuck::pod_read_unaligned(longs));
        let envelope = || Some(Envelope { from, group, purpose: Purpose::from_words([a, b, c])? });
        Some(match kind {
            SHORT => Self::Short(envelope()?, data),
            LONG => {
                Self::Long(Announced { envelope: envelope()?, length: length as usize, mpi_tag })
            }
            RETURNED => Self::Ended(Outcome::Returned),
            FAILED => Self::Ended(Outcome::Failed(decode_error(data)?)),
            FOLLOWED => Self::Ended(Outcome::Followed(decode_error(data)?)),
            REFUSED => Self::Refused { mpi_tag },
            ABORTING => Self::Aborting,
            CLOSED => Self::Closed,
            _ => return None,
        })
    }
}
