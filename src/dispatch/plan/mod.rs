//! Descriptions of work, which every back end takes.

mod edge;
pub(crate) mod fusion;
pub(crate) mod launch;
pub(crate) mod lines;
pub(crate) mod order;
pub(crate) mod particles;
pub(crate) mod policy;
mod report;
pub(crate) mod rows;
pub(crate) mod scan;
pub(crate) mod sort;
pub(crate) mod team_policy;
