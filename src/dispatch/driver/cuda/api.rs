//! The functions of NVIDIA's driver, which are looked up at run time, so a build needs none of it.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use libloading::Library;

use crate::error::{Error, Result, error};

/// A context, module, function, stream, event, graph, node or pool. The driver lets any thread use it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Handle(usize);

/// `CUresult`.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
#[must_use]
pub(super) struct Status(c_int);

impl Status {
    pub(super) const SUCCESS: Self = Self(0);
    pub(super) const OUT_OF_MEMORY: Self = Self(2);
    pub(super) const NO_DEVICE: Self = Self(100);
    pub(super) const INVALID_DEVICE: Self = Self(101);
    pub(super) const NOT_READY: Self = Self(600);
    pub(super) const PEER_ALREADY_ENABLED: Self = Self(704);
}

/// The first version of `CUDA_KERNEL_NODE_PARAMS`, which every driver takes.
#[repr(C)]
pub(super) struct KernelNode {
    pub(super) function: Handle,
    pub(super) grid: [c_uint; 3],
    pub(super) block: [c_uint; 3],
    pub(super) shared_bytes: c_uint,
    pub(super) parameters: *const *const u64,
    pub(super) extra: *const c_void,
}

macro_rules! functions {
    ($($name:ident = $symbol:ident($($argument:ty),*);)*) => {
        pub(super) struct Api {
            $(pub(super) $name: unsafe extern "system" fn($($argument),*) -> Status,)*
            _library: Library,
        }

        impl Api {
            pub(super) fn load() -> Result<Self, libloading::Error> {
                let file = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
                // SAFETY: this is NVIDIA's driver, whose functions have the types that `cuda.h` gives them.
                unsafe {
                    let library = Library::new(file)?;
                    Ok(Self {
                        $($name: *library.get(concat!(stringify!($symbol), "\0").as_bytes())?,)*
                        _library: library,
                    })
                }
            }
        }
    };
}

functions! {
    init = cuInit(c_uint);
    error_name = cuGetErrorName(Status, *mut *const c_char);
    error_text = cuGetErrorString(Status, *mut *const c_char);

    count_devices = cuDeviceGetCount(*mut c_int);
    device = cuDeviceGet(*mut c_int, c_int);
    device_name = cuDeviceGetName(*mut u8, c_int, c_int);
    device_uuid = cuDeviceGetUuid_v2(*mut [u8; 16], c_int);
    device_memory = cuDeviceTotalMem_v2(*mut usize, c_int);
    device_attribute = cuDeviceGetAttribute(*mut c_int, c_int, c_int);
    retain_context = cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    set_context = cuCtxSetCurrent(Handle);

    load_module = cuModuleLoadDataEx(*mut Handle, *const c_char, c_uint, *const c_int, *mut usize);
    find_function = cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    set_function_attribute = cuFuncSetAttribute(Handle, c_int, c_int);
    launch = cuLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *const *const u64,
        *const c_void
    );

    new_graph = cuGraphCreate(*mut Handle, c_uint);
    add_kernel_node = cuGraphAddKernelNode(*mut Handle, Handle, *const Handle, usize, *const KernelNode);
    instantiate = cuGraphInstantiateWithFlags(*mut Handle, Handle, u64);
    launch_graph = cuGraphLaunch(Handle, Handle);
    destroy_graph = cuGraphDestroy(Handle);
    destroy_instance = cuGraphExecDestroy(Handle);

    new_stream = cuStreamCreate(*mut Handle, c_uint);
    query_stream = cuStreamQuery(Handle);
    wait_for_stream = cuStreamSynchronize(Handle);
    follow_event = cuStreamWaitEvent(Handle, Handle, c_uint);
    destroy_stream = cuStreamDestroy_v2(Handle);

    new_event = cuEventCreate(*mut Handle, c_uint);
    record_event = cuEventRecord(Handle, Handle);
    query_event = cuEventQuery(Handle);
    wait_for_event = cuEventSynchronize(Handle);
    elapsed_time = cuEventElapsedTime(*mut f32, Handle, Handle);
    destroy_event = cuEventDestroy_v2(Handle);

    default_pool = cuDeviceGetDefaultMemPool(*mut Handle, c_int);
    set_pool_attribute = cuMemPoolSetAttribute(Handle, c_int, *const u64);
    allocate_in_order = cuMemAllocAsync(*mut u64, usize, Handle);
    free_in_order = cuMemFreeAsync(u64, Handle);
    allocate = cuMemAlloc_v2(*mut u64, usize);
    free = cuMemFree_v2(u64);
    allocate_pinned = cuMemHostAlloc(*mut usize, usize, c_uint);
    free_pinned = cuMemFreeHost(usize);
    pin = cuMemHostRegister_v2(*mut u8, usize, c_uint);
    unpin = cuMemHostUnregister(*mut u8);
    set_bytes = cuMemsetD8Async(u64, u8, usize, Handle);
    copy_to_device = cuMemcpyHtoDAsync_v2(u64, *const u8, usize, Handle);
    can_reach_peer = cuDeviceCanAccessPeer(*mut c_int, c_int, c_int);
    enable_peer = cuCtxEnablePeerAccess(Handle, c_uint);
    copy_from_peer = cuMemcpyPeerAsync(u64, Handle, u64, Handle, usize, Handle);
    copy_to_host = cuMemcpyDtoHAsync_v2(*mut u8, u64, usize, Handle);
}

impl Api {
    /// The driver's words for a status.
    pub(super) fn describe(&self, status: Status) -> String {
        let [text, name] = [self.error_text, self.error_name].map(|look_up| {
            let mut text = std::ptr::null();
            // SAFETY: a call that succeeds leaves a pointer to a constant string.
            unsafe {
                let is_known = look_up(status, &mut text) == Status::SUCCESS;
                if is_known { CStr::from_ptr(text) } else { c"unknown" }.to_string_lossy()
            }
        });
        format!("{text} ({name})")
    }

    #[inline]
    pub(super) fn check(&self, status: Status) -> Result<()> {
        if status == Status::SUCCESS { Ok(()) } else { Err(self.failure(status)) }
    }

    /// The result of a `call` that writes it through a pointer.
    pub(super) fn get<T: Default>(&self, call: impl FnOnce(&mut T) -> Status) -> Result<T> {
        let mut result = T::default();
        self.check(call(&mut result)).map(|()| result)
    }

    #[cold]
    fn failure(&self, status: Status) -> Error {
        let cause = self.describe(status);
        match status.0 {
            2 => error!(
                OutOfMemory,
                "the GPU's memory is full; use more GPUs, fewer ranks on each, or a smaller problem"
            ),
            // After these the context is of no more use.
            214 | 220 | 700 | 702 | 709..=719 | 999 => error!(Device, "the GPU was lost: {cause}"),
            _ => error!(Device, "CUDA reports: {cause}"),
        }
    }
}
