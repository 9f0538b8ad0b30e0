//! Runs kernels. Its floors use each other in one direction: each only those listed before it,
//! and `cpu` and `gpu` not each other.
//!
//! | Floor | Job |
//! |---|---|
//! | [`shape`] | The geometry of arrays and launches |
//! | [`driver`] | The host's threads and memory, and each GPU interface behind one trait |
//! | [`memory`] | Devices, buffers, streams and the profile |
//! | [`capture`] | How a kernel holds its arguments, and its compiled loops |
//! | [`plan`] | Descriptions of work |
//! | `cpu`, `gpu` | The algorithms |
//! | [`launch`] | The public calls, and the choice of a back end |

pub(crate) mod capture;
mod cpu;
pub(crate) mod driver;
mod gpu;
pub(crate) mod launch;
pub(crate) mod memory;
pub(crate) mod plan;
pub(crate) mod shape;
