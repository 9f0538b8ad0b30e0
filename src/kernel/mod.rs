//! What a portable kernel is: its values, its description, its typed form and its reach.

pub(crate) mod bounds;
pub(crate) mod builtin;
mod flow;
pub(crate) mod leaf;
pub(crate) mod liveness;
pub(crate) mod lower;
pub(crate) mod probe;
pub(crate) mod program;
pub mod random;
pub(crate) mod reach;
pub(crate) mod scalar;
pub(crate) mod site;
mod sources;
pub(crate) mod span;
pub(crate) mod staging;
pub(crate) mod syntax;
pub(crate) mod text;
pub(crate) mod unroll;
pub(crate) mod value;
pub(crate) mod vector;
