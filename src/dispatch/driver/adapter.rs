//! What a GPU is, and what it allows.

/// A GPU that the system offers, as [`Device::adapters`](crate::Device::adapters) lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adapter {
    /// The name that its driver gives.
    pub name: String,
    /// The programming interface, such as `cuda` or `vulkan`.
    pub interface: String,
    /// It runs on the CPU, and is good for tests only.
    pub is_software: bool,
    /// Kernels can use `f64`.
    pub has_f64: bool,
    /// Kernels can use atomics of 64 bits.
    pub has_i64_atomics: bool,
    /// Threads of a group can exchange values directly.
    pub has_subgroups: bool,
    /// The bytes that one array can hold: all its memory, but through wgpu at most 32 GiB.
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
    /// So many of those leave room for a second group and for a cache. 0 if that is not known.
    pub(crate) roomy_group_bytes: usize,
    pub(crate) parameter_bytes: usize,
    /// The arrays or pages that one shader can bind.
    pub(crate) bindings: usize,
    pub(crate) binding_bytes: u64,
    /// From so many numbers on, an array needs positions of 64 bits. Absent if it has no such positions.
    pub(crate) long_array: Option<u64>,
    pub(crate) narrowest_subgroup: usize,
    /// All subgroups have that width.
    pub(crate) has_one_subgroup_width: bool,
    /// It can time its launches without being waited for.
    pub(crate) has_timestamps: bool,
    /// It neither fuses nor reorders float arithmetic, so that all shaders give a kernel the same bits.
    pub(crate) rounds_as_written: bool,
    /// These two are explained in `intrinsics.wgsl`.
    pub(crate) has_device_fence: bool,
    pub(crate) has_float_atomics: bool,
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
    /// It has no subgroup operations, timestamps or fence.
    NoExtras,
    NoF64,
    SmallBindings,
    SmallBuffers,
}
