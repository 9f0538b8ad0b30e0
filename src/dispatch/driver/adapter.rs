//! What a GPU is, and what it allows.

/// A GPU that the system offers, as [`Device::adapters`](crate::Device::adapters) lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adapter {
    /// The name that its driver gives.
    pub name: String,
    /// The programming interface, such as `vulkan`.
    pub interface: String,
    /// It runs on the CPU, and is good for tests only.
    pub is_software: bool,
    /// Kernels can use `f64`.
    pub has_f64: bool,
    /// Kernels can use atomics of 64 bits.
    pub has_i64_atomics: bool,
    /// Threads of a group can exchange values directly.
    pub has_subgroups: bool,
    /// The bytes that one array can hold: 32 GiB, or all its memory if that is known to be less.
    pub largest_array: u64,
    /// Ranks take it unasked: no adapter is of a better class.
    pub is_preferred: bool,
}

/// What the GPU's algorithms ask of their driver.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// The threads of a group.
    pub(crate) largest_group: usize,
    /// The bytes of a group's own memory.
    pub(crate) group_bytes: usize,
    pub(crate) parameter_bytes: usize,
    /// The arrays or pages that one shader can bind.
    pub(crate) bindings: usize,
    pub(crate) binding_bytes: u64,
    pub(crate) narrowest_subgroup: usize,
    /// It can time its launches without being waited for.
    pub(crate) has_timestamps: bool,
}

/// A GPU that has been opened.
#[derive(Clone)]
pub(crate) struct GpuInfo {
    pub(crate) adapter: Adapter,
    pub(crate) limits: Limits,
    /// The bytes of its own memory, if they are known.
    pub(crate) memory: Option<u64>,
    /// Its place on the bus, which does not depend on the GPUs that a process is shown.
    pub(crate) address: String,
}

/// A lesser GPU that a driver imitates for a test.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Emulation {
    /// It has no subgroup operations or timestamps.
    NoExtras,
    NoF64,
    SmallBindings,
    SmallBuffers,
}
