//! The geometry of arrays and launches. Nothing here knows a device.

pub(crate) mod frame;
pub(crate) mod geometry;
pub(crate) mod ghosts;
pub(crate) mod guard;
pub(crate) mod in_flight;
pub(crate) mod parts;

pub(crate) mod sheet;
