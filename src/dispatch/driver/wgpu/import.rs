//! Memory of the host as a buffer, through Vulkan's `VK_EXT_external_memory_host`.

use std::sync::Arc;

use ash::ext::external_memory_host as extension;
use ash::vk;
use wgpu::hal::api::Vulkan;
use wgpu::hal::vulkan;
use wgpu::{Adapter, Buffer, BufferUsages, Device, DeviceDescriptor, Queue};

use crate::dispatch::driver::host::memory::HostMemory;

const KIND: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// Opens the GPU with the extension, if it has that.
pub(super) fn open_for_imports(
    adapter: &Adapter,
    wanted: &DeviceDescriptor,
) -> Option<(Device, Queue)> {
    // SAFETY: the callback only adds an extension that the GPU has, and the device is this adapter's.
    unsafe {
        let raw = adapter.as_hal::<Vulkan>()?;
        raw.physical_device_capabilities().supports_extension(extension::NAME).then_some(())?;
        let add = |arguments: vulkan::CreateDeviceCallbackArgs| {
            arguments.extensions.push(extension::NAME)
        };
        let DeviceDescriptor { required_features, required_limits, memory_hints, .. } = wanted;
        let open = raw.open_with_callback(
            *required_features,
            required_limits,
            memory_hints,
            Some(Box::new(add)),
        );
        adapter.create_device_from_hal::<Vulkan>(open.ok()?, wanted).ok()
    }
}

/// A buffer for copies, whose memory is so many `bytes` of the host's.
pub(super) fn import(device: &Device, memory: &Arc<HostMemory>, bytes: usize) -> Option<Buffer> {
    let size = bytes as u64;
    // SAFETY: the handle is used while the device lives, which is never destroyed.
    let hal = unsafe { device.as_hal::<Vulkan>()? };
    hal.enabled_device_extensions().contains(&extension::NAME).then_some(())?;
    let raw = hal.raw_device().clone();
    let types = host_types(&hal, memory.pointer(), size)?;
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(KIND);
    let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    let description =
        vk::BufferCreateInfo::default().size(size).usage(usage).push_next(&mut external);
    let mut source = vk::ImportMemoryHostPointerInfoEXT::default()
        .handle_type(KIND)
        .host_pointer(memory.pointer().cast());
    // SAFETY: the memory has that size and the alignment, and is kept until wgpu has finished with the buffer.
    unsafe {
        let buffer = raw.create_buffer(&description, None).ok()?;
        let needs = raw.get_buffer_memory_requirements(buffer);
        let types = if needs.size <= size { types & needs.memory_type_bits } else { 0 };
        let request =
            vk::MemoryAllocateInfo::default().allocation_size(size).push_next(&mut source);
        let request = (types != 0).then(|| request.memory_type_index(types.trailing_zeros()));
        let imported = request.and_then(|request| raw.allocate_memory(&request, None).ok());
        let is_bound =
            imported.is_some_and(|imported| raw.bind_buffer_memory(buffer, imported, 0).is_ok());
        let memory = Arc::clone(memory);
        let free = Box::new(move || {
            raw.destroy_buffer(buffer, None);
            raw.free_memory(imported.unwrap_or_default(), None);
            drop(memory);
        });
        let buffer =
            Some(vulkan::Buffer::from_raw_externally_owned(buffer, free)).filter(|_| is_bound)?;
        let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        Some(device.create_buffer_from_hal::<Vulkan>(buffer, &descriptor))
    }
}

/// A bit for each type of memory, of those that need no flushes, as which this memory can be imported.
fn host_types(device: &vulkan::Device, start: *mut u8, size: u64) -> Option<u32> {
    let instance = device.shared_instance().raw_instance();
    let mut limits = vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default();
    let mut possible = vk::MemoryHostPointerPropertiesEXT::default();
    // SAFETY: the device has the extension, and these calls only write their results.
    unsafe {
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
        instance.get_physical_device_properties2(device.raw_physical_device(), &mut properties);
        (start as u64 | size)
            .is_multiple_of(limits.min_imported_host_pointer_alignment)
            .then_some(())?;
        let functions = extension::Device::new(instance, device.raw_device());
        let ask = functions.fp().get_memory_host_pointer_properties_ext;
        ask(functions.device(), KIND, start.cast(), &mut possible).result().ok()?;
        let all = instance.get_physical_device_memory_properties(device.raw_physical_device());
        let is_coherent = |kind: &vk::MemoryType| {
            kind.property_flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT)
        };
        let coherent = all
            .memory_types_as_slice()
            .iter()
            .rfold(0, |bits, kind| bits << 1 | u32::from(is_coherent(kind)));
        Some(coherent & possible.memory_type_bits)
    }
}
