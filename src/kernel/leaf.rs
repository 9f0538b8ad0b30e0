//! The description of a reducer.

use super::probe::Description;
use super::scalar::ScalarType;
use super::value::Type;

/// An independent part of a reducer. Leaves take the scalars of the value, and the words of the
/// state, in turn.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, clippy::large_enum_variant)]
pub enum Leaf {
    Joined {
        state: Type,
        identity: Vec<u64>,
        /// For a state that is not the value itself: the value's type, and the function of it and
        /// its index that gives a state.
        lift: Option<(Type, Description)>,
        join: Description,
    },
    /// One float, summed exactly.
    Exact(ScalarType),
}
