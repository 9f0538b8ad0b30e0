//! Finding the cards, and the context that all users of one card in a process share.

use std::collections::HashMap;
use std::ffi::{CStr, c_int};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use super::api::{Api, Handle, Status};
use super::compile::Function;
use super::{LARGEST_OFFSET, WARP};
use crate::dispatch::driver::adapter::{Adapter, GpuInfo, Limits};
use crate::dispatch::driver::choice::Absence;
use crate::error::{Result, error};

/// Values of `CUdevice_attribute`.
const GENERATION: c_int = 75;
const PROCESSOR_SHARED_BYTES: c_int = 81;
const MOST_SHARED_BYTES: c_int = 97;
const HAS_POOLS: c_int = 115;

/// Volta's, the first whose memory model PTX describes.
const OLDEST_GENERATION: c_int = 7;

/// `CU_MEMPOOL_ATTR_RELEASE_THRESHOLD`, and what the pool then keeps, so that a small array that is
/// made in each step costs no call to the system.
const RELEASE_THRESHOLD: c_int = 4;
const KEPT_POOL_BYTES: u64 = 256 << 20;

/// What a group leaves of its half of a processor's shared memory.
const LEFT_FOR_THE_CACHE: usize = 17 << 10;

static API: LazyLock<Result<Api, libloading::Error>> = LazyLock::new(Api::load);
static CARDS: LazyLock<Result<Vec<Card>, Absence>> = LazyLock::new(find);

pub(super) struct Card {
    pub(super) api: &'static Api,
    pub(super) info: GpuInfo,
    pub(super) has_pools: bool,
    /// By their source. They are never unloaded, so no launch or graph can outlive its code.
    pub(super) functions: Mutex<HashMap<String, Arc<Function>>>,
    pub(super) spare_events: Mutex<Vec<Handle>>,
    pub(super) device: c_int,
    context: OnceLock<Handle>,
}

/// At least one.
pub(super) fn cards() -> Result<&'static [Card], &'static Absence> {
    CARDS.as_deref()
}

fn find() -> Result<Vec<Card>, Absence> {
    let absent = |why: &dyn std::fmt::Display| Absence {
        cause: error!(Unsupported, "no GPU was found for CUDA: {why}"),
        is_wanted: false,
    };
    let api = API.as_ref().map_err(|cause| {
        absent(&format_args!("it needs NVIDIA's driver, version 470 or later ({cause})"))
    })?;
    // SAFETY: it takes no pointer.
    let status = unsafe { (api.init)(0) };
    if let (Status::NO_DEVICE | Status::INVALID_DEVICE, Some(shown)) =
        (status, std::env::var_os("CUDA_VISIBLE_DEVICES"))
    {
        let why = format!("CUDA_VISIBLE_DEVICES is {shown:?}, which names none of this machine's");
        return Err(Absence { is_wanted: true, ..absent(&why) });
    }
    let cards = api.check(status).and_then(|()| {
        // SAFETY: it writes one number.
        let count = api.get(|count| unsafe { (api.count_devices)(count) })?;
        (0..count)
            .filter_map(|number| Card::new(api, number).transpose())
            .collect::<Result<Vec<_>>>()
    });
    match cards.map_err(|cause| absent(&cause))? {
        none if none.is_empty() => Err(absent(&"it needs a compute capability of 7.0 or more")),
        cards => Ok(cards),
    }
}

impl Card {
    /// Gives nothing for one that is too old.
    fn new(api: &'static Api, number: c_int) -> Result<Option<Self>> {
        let mut name = [0; 256];
        // SAFETY: each call writes one value of the type that it is given, or a name within its room.
        let (device, uuid, memory) = unsafe {
            let device = api.get(|device| (api.device)(device, number))?;
            api.check((api.device_name)(name.as_mut_ptr(), name.len() as c_int - 1, device))?;
            let uuid = api.get(|uuid| (api.device_uuid)(uuid, device))?;
            (device, uuid, api.get(|bytes| (api.device_memory)(bytes, device))? as u64)
        };
        // SAFETY: it writes one number.
        let attribute = |which| api.get(|x| unsafe { (api.device_attribute)(x, which, device) });
        if attribute(GENERATION)? < OLDEST_GENERATION {
            return Ok(None);
        }
        let adapter = Adapter {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            interface: "cuda".into(),
            is_software: false,
            has_f64: true,
            has_i64_atomics: true,
            has_subgroups: true,
            largest_array: memory,
            is_preferred: true,
        };
        let limits = Limits {
            largest_group: 1024,
            group_bytes: attribute(MOST_SHARED_BYTES)? as usize,
            rounds_as_written: true,
            roomy_group_bytes: (attribute(PROCESSOR_SHARED_BYTES)? as usize / 2)
                .saturating_sub(LEFT_FOR_THE_CACHE),
            parameter_bytes: 64 << 10,
            bindings: 500,
            binding_bytes: 1 << 62,
            long_array: Some((1 << 31) - LARGEST_OFFSET),
            narrowest_subgroup: WARP,
            has_one_subgroup_width: true,
            has_timestamps: true,
            has_device_fence: true,
            has_float_atomics: true,
        };
        // The slices of one card have one place on the bus.
        let address = format!("{:x}", u128::from_be_bytes(uuid));
        Ok(Some(Self {
            api,
            info: GpuInfo { adapter, limits, memory: Some(memory), address },
            has_pools: attribute(HAS_POOLS)? != 0,
            functions: Mutex::default(),
            spare_events: Mutex::default(),
            device,
            context: OnceLock::new(),
        }))
    }

    /// Makes the context, which lasts as long as the process. It is the one that other libraries use.
    pub(super) fn open(&self) -> Result<()> {
        let Self { api, device, .. } = *self;
        if self.context.get().is_some() {
            return Ok(());
        }
        // SAFETY: the device is the driver's, and each call reads or writes one value.
        unsafe {
            let context = api.get(|context| (api.retain_context)(context, device))?;
            if self.has_pools {
                let pool = api.get(|pool| (api.default_pool)(pool, device))?;
                api.check((api.set_pool_attribute)(pool, RELEASE_THRESHOLD, &KEPT_POOL_BYTES))?;
            }
            self.context.get_or_init(|| context);
        }
        Ok(())
    }

    pub(super) fn context(&self) -> Handle {
        *self.context.get().expect("the card has been opened")
    }

    /// The driver's functions, which from now on act on this card when this thread calls them.
    pub(super) fn enter(&self) -> &'static Api {
        // SAFETY: the context is never released. If this fails, so does the next call.
        let _ = unsafe { (self.api.set_context)(self.context()) };
        self.api
    }
}
