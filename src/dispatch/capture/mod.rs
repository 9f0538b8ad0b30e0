//! How a kernel holds its arguments, and how its types are erased for the floors above.

mod apart;
pub(crate) mod arguments;
pub(crate) mod array;
pub(crate) mod atomic;
pub(crate) mod attribute;
pub(crate) mod check;
pub(crate) mod closure;
pub(crate) mod cursor;
pub(crate) mod in_place;
pub(crate) mod kernel;
pub(crate) mod loops;
pub(crate) mod port;
pub(crate) mod position;
pub(crate) mod reads;
pub(crate) mod reduce;
pub(crate) mod scatter;
pub(crate) mod split;
pub(crate) mod table;
pub(crate) mod team;
pub(crate) mod window;
pub(crate) mod written;
