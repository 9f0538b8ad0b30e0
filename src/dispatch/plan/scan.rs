//! The kinds of scan.

/// Whether a prefix includes the value at its own index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// The values up to and with its own.
    Inclusive,
    /// The values before its own; the first prefix is the identity.
    Exclusive,
}
