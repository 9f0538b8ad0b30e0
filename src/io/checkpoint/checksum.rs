//! The CRC-32 of data whose pieces pass through the ranks in any order.

use crc32fast::Hasher;

/// What `piece` adds to the CRC of data that go on for `bytes_after` it. A CRC is linear, so that
/// of the whole is the exclusive or of its pieces' shares.
pub(super) fn share_of(piece: &[u8], bytes_after: u64) -> u32 {
    let mut hasher = Hasher::new();
    hasher.update(piece);
    hasher.combine(&Hasher::new_with_initial_len(0, bytes_after));
    hasher.finalize()
}
