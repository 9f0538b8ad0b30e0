//! Reductions give what a sequential loop gives, on any threads, ranks and back end.

mod custom;
mod exact;
mod extremes;
mod plain;

/// Around the sizes of a subgroup, a group, and a CPU's buffer, and large enough for many parts.
const LENGTHS: [usize; 9] = [0, 1, 2, 31, 65, 256, 513, 4099, 150_001];
