//! What Vulkan knows about a GPU's memory, and wgpu does not pass on.

use ash::vk;
use wgpu::hal::api::Vulkan;
use wgpu::{Adapter, DeviceType, Instance};

const NVIDIA: u32 = 0x10de;

/// The bytes of the GPU's own memory. One that shares the host's may use more than it declares.
pub(super) fn memory(adapter: &Adapter) -> Option<u64> {
    if !matches!(adapter.get_info().device_type, DeviceType::DiscreteGpu | DeviceType::Cpu) {
        return None;
    }
    // SAFETY: the handles are only asked for properties, while the adapter keeps them alive.
    let properties = unsafe {
        let raw = adapter.as_hal::<Vulkan>()?;
        let instance = raw.shared_instance().raw_instance();
        instance.get_physical_device_memory_properties(raw.raw_physical_device())
    };
    let heaps = properties.memory_heaps_as_slice().iter();
    let own = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    own.map(|heap| heap.size).max()
}

/// The same GPU with buffers as large as Vulkan allows.
///
/// wgpu stops at `maxMemoryAllocationSize`, which is 4 GiB on NVIDIA's cards. Beyond that an
/// allocation is valid and may merely fail, which theirs do not. Other drivers keep wgpu's limit.
pub(super) fn with_large_buffers(instance: &Instance, adapter: &Adapter) -> Option<Adapter> {
    // SAFETY: the handles are only asked about, and never destroyed.
    let (raw, api) = unsafe { (adapter.as_hal::<Vulkan>()?, instance.as_hal::<Vulkan>()?) };
    let device = raw.raw_physical_device();
    let shared = raw.shared_instance();
    let known = raw.physical_device_capabilities().properties();
    let version = known.api_version.min(shared.instance_api_version());
    if known.vendor_id != NVIDIA || version < vk::API_VERSION_1_3 {
        return None;
    }
    let mut sizes = vk::PhysicalDeviceMaintenance4Properties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes);
    // SAFETY: the device is of this instance, and Vulkan 1.3 has these properties.
    unsafe { shared.raw_instance().get_physical_device_properties2(device, &mut properties) };
    let mut exposed = api.expose_adapter(device)?;
    let limit = &mut exposed.capabilities.limits.max_buffer_size;
    *limit = sizes.max_buffer_size.max(*limit);
    // SAFETY: the new adapter is of this instance, and its limit is the driver's own.
    Some(unsafe { instance.create_adapter_from_hal(exposed) })
}
