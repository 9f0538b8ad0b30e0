//! What is wrong with a deck that reads well: before the first step, and as the run goes.

pub(crate) mod probe;
pub(crate) mod rounding;
pub(crate) mod scales;
pub(crate) mod watch;
