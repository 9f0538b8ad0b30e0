//! Finding the GPUs, and opening the one for a rank.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use wgpu::{Backend, Backends, DeviceType, Features, InstanceFlags};

use super::batch::PARAMETER_BYTES;
#[cfg(target_os = "linux")]
use super::import::open_for_imports;
use super::subgroups;
#[cfg(any(target_os = "linux", windows))]
use super::vulkan::{memory, with_large_buffers};
use super::wait::poll;
use crate::dispatch::driver::adapter::{Adapter, GpuInfo, Limits};
use crate::error::{Result, bail, error, lock};

/// Indices are 64 bits wide.
const REQUIRED: Features = Features::SHADER_INT64;

const WANTED: Features = Features::SHADER_F64
    .union(Features::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Features::SHADER_INT64_ATOMIC_MIN_MAX)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER)
    .union(Features::TIMESTAMP_QUERY);

/// Shaders count the scalars of an array in 32 bits, and the widest have 8 bytes.
const LARGEST_ARRAY: u64 = 8 * u32::MAX as u64;

/// Asking the drivers is slow, and ranks as threads would each do it.
static USABLE: LazyLock<Vec<(Adapter, wgpu::Adapter)>> = LazyLock::new(usable);

/// Lower is better. A card can appear once for each interface, and only Vulkan has `f64`.
fn class(info: &wgpu::AdapterInfo) -> (u8, bool) {
    let kind = match info.device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    };
    (kind, info.backend != Backend::Vulkan)
}

fn usable() -> Vec<(Adapter, wgpu::Adapter)> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = Backends::PRIMARY;
    // The defaults differ between debug and release builds, and cap buffers at 4 GiB.
    descriptor.flags = InstanceFlags::empty();
    let instance = wgpu::Instance::new(descriptor.with_env());
    let mut found = pollster::block_on(instance.enumerate_adapters(Backends::all()));
    found.retain(|adapter| adapter.features().contains(REQUIRED));
    // The bus address gives every process on the node the same order.
    found.sort_by_cached_key(|adapter| {
        (class(&adapter.get_info()), adapter.get_info().device_pci_bus_id)
    });
    let best = found.first().map(|adapter| class(&adapter.get_info()));
    let describe = |adapter: wgpu::Adapter| {
        let adapter = with_large_buffers(&instance, &adapter).unwrap_or(adapter);
        let info = adapter.get_info();
        let features = adapter.features();
        let description = Adapter {
            interface: info.backend.to_string(),
            is_software: info.device_type == DeviceType::Cpu,
            has_f64: features.contains(Features::SHADER_F64),
            has_i64_atomics: features.contains(Features::SHADER_INT64_ATOMIC_ALL_OPS),
            has_subgroups: features.contains(Features::SUBGROUP | Features::SUBGROUP_BARRIER),
            largest_array: memory(&adapter).unwrap_or(u64::MAX).min(LARGEST_ARRAY),
            is_preferred: Some(class(&info)) == best,
            name: info.name,
        };
        (description, adapter)
    };
    found.into_iter().map(describe).collect()
}

#[cfg(not(any(target_os = "linux", windows)))]
fn memory(_: &wgpu::Adapter) -> Option<u64> {
    None
}

#[cfg(not(any(target_os = "linux", windows)))]
fn with_large_buffers(_: &wgpu::Instance, _: &wgpu::Adapter) -> Option<wgpu::Adapter> {
    None
}

#[cfg(not(target_os = "linux"))]
fn open_for_imports(
    _: &wgpu::Adapter,
    _: &wgpu::DeviceDescriptor,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    None
}

/// wgpu keeps this below 2 GiB on Vulkan, where drivers count a binding's bytes in an `i32`.
pub(super) fn largest_binding(limits: &wgpu::Limits) -> u64 {
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(u32::MAX.into()) / 16
        * 16
}

fn limits_of(device: &wgpu::Device) -> Limits {
    let limits = device.limits();
    let threads = limits.max_compute_invocations_per_workgroup;
    // On Metal a shader's parameters count among its buffers.
    let buffers = limits.max_buffers_and_acceleration_structures_per_shader_stage - 1;
    let group_bytes = limits.max_compute_workgroup_storage_size as usize;
    // What a CPU can do of CUDA's ways, it does, so that tests run those shaders without a card.
    let is_software = device.adapter_info().device_type == DeviceType::Cpu;
    Limits {
        largest_group: threads.min(limits.max_compute_workgroup_size_x) as usize,
        group_bytes,
        rounds_as_written: false,
        roomy_group_bytes: if is_software { group_bytes } else { 0 },
        parameter_bytes: PARAMETER_BYTES.min(limits.max_uniform_buffer_binding_size as usize),
        bindings: limits.max_storage_buffers_per_shader_stage.min(buffers) as usize,
        binding_bytes: largest_binding(&limits),
        long_array: None,
        narrowest_subgroup: device.adapter_info().subgroup_min_size.max(1) as usize,
        // These drivers fold the width into a shader themselves.
        has_one_subgroup_width: false,
        has_timestamps: device.features().contains(Features::TIMESTAMP_QUERY),
        has_device_fence: is_software,
        has_float_atomics: false,
    }
}

pub(in crate::dispatch::driver) fn adapters() -> Vec<Adapter> {
    USABLE.iter().map(|(description, _)| description.clone()).collect()
}

/// Open devices that nothing uses, by the number of their adapter.
static IDLE: Mutex<Vec<(usize, wgpu::Device, wgpu::Queue)>> = Mutex::new(Vec::new());

/// Whether the subgroups of each adapter that has been opened can be used.
static HAS_SUBGROUPS: Mutex<BTreeMap<usize, bool>> = Mutex::new(BTreeMap::new());

/// An open device, which is kept for the next user when this is dropped. NVIDIA's driver can
/// deadlock if one thread destroys a device while another that used the driver ends.
pub(super) struct Lease {
    adapter: usize,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let parts = (self.adapter, self.device.clone(), self.queue.clone());
        // A submission and a wait free the buffers that were dropped, and show a lost device.
        let is_sound = self.queue.submit([]).is_some() && poll(&self.device, None, None).is_ok();
        if is_sound { lock(&IDLE).push(parts) } else { std::mem::forget(parts) }
    }
}

pub(super) fn open(rank_on_node: usize) -> Result<(GpuInfo, Lease)> {
    let mut preferred = USABLE.clone();
    preferred.retain(|(description, _)| description.is_preferred);
    if preferred.is_empty() {
        bail!(
            Unsupported,
            "no GPU with 64-bit integers was found; install the card's Vulkan driver and the \
             Vulkan loader (libvulkan1 on Debian), or choose the device cpu"
        );
    }
    let number = rank_on_node % preferred.len();
    let (mut description, adapter) = preferred.swap_remove(number);
    let mut idle = lock(&IDLE);
    let memory = memory(&adapter);
    let address = Some(adapter.get_info().device_pci_bus_id).filter(|bus| !bus.is_empty());
    let address = address.unwrap_or_else(|| format!("{} {number}", description.name));
    let (device, queue) = match idle.iter().position(|(adapter, ..)| *adapter == number) {
        Some(position) => {
            let (_, device, queue) = idle.swap_remove(position);
            (device, queue)
        }
        None => {
            let wanted = wgpu::DeviceDescriptor {
                label: Some("halofield"),
                required_features: REQUIRED | (adapter.features() & WANTED),
                required_limits: adapter.limits(),
                ..Default::default()
            };
            let plain = || pollster::block_on(adapter.request_device(&wanted));
            let opened = open_for_imports(&adapter, &wanted).map_or_else(plain, Ok);
            opened.map_err(|cause| {
                error!(Device, "cannot open the GPU {}: {cause}", description.name)
            })?
        }
    };
    let mut tested = lock(&HAS_SUBGROUPS);
    description.has_subgroups = match tested.get(&number) {
        Some(&known) => known,
        None => description.has_subgroups && subgroups::are_in_order(&device, &queue)?,
    };
    tested.insert(number, description.has_subgroups);
    let info = GpuInfo { adapter: description, limits: limits_of(&device), memory, address };
    Ok((info, Lease { adapter: number, device, queue }))
}
