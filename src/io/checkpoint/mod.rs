//! Checkpoints that load on any ranks and any device. `docs/checkpoints.md` has their format.

mod cells;
mod checksum;
mod folder;
mod header;
mod item;
mod read;
mod records;
mod signals;
mod store;
mod table;
mod verify;
mod write;

pub use self::read::Checkpoint;
pub use self::signals::{StopSignal, StopSignals};
pub use self::store::Checkpoints;
pub use self::write::PendingCheckpoint;

const _: () = assert!(cfg!(target_endian = "little"), "checkpoints need a little-endian target");
