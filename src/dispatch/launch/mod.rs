//! The calls that run work. Only [`backend`] knows which back end gets it.

pub(crate) mod array;
pub(crate) mod backend;
pub(crate) mod graph;
pub(crate) mod in_place;
pub(crate) mod parallel;
pub(crate) mod scan;
pub(crate) mod sort;
pub(crate) mod task;
pub(crate) mod value;
