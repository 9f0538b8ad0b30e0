//! Devices, and what lives on them.

pub(crate) mod buffer;
pub(crate) mod capabilities;
pub(crate) mod copy_list;
pub(crate) mod device;
pub(super) mod gpu;
mod host_copy;
pub(crate) mod message;
pub(crate) mod profile;
pub(crate) mod stream;
