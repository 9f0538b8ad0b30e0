//! Which driver a GPU is opened with.

use super::Driver;
use super::adapter::{Adapter, Emulation, GpuInfo};
use crate::error::{Error, ErrorKind, Result, error};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Interface {
    /// CUDA where it has a card, and else wgpu.
    Best,
    Cuda,
    Wgpu,
}

/// Why a driver has no GPU.
#[derive(Clone)]
pub(super) struct Absence {
    pub(super) cause: Error,
    /// The user or a scheduler has hidden its cards, so no other driver may take one unasked.
    pub(super) is_wanted: bool,
}

pub(super) fn not_built(feature: &str) -> Error {
    error!(
        Unsupported,
        "this build has no such GPU back end; turn on halofield's feature `{feature}`"
    )
}

fn cuda_adapters() -> Result<Vec<Adapter>, Absence> {
    #[cfg(feature = "cuda")]
    return super::cuda::adapters();
    #[cfg(not(feature = "cuda"))]
    Err(Absence { cause: not_built("cuda"), is_wanted: false })
}

fn best() -> Interface {
    match cuda_adapters() {
        Err(Absence { is_wanted: false, .. })
            if cfg!(any(feature = "gpu", not(feature = "cuda"))) =>
        {
            Interface::Wgpu
        }
        _ => Interface::Cuda,
    }
}

/// The GPUs of this machine, best first.
pub(in crate::dispatch) fn adapters() -> Vec<Adapter> {
    #[cfg(feature = "gpu")]
    let others = super::wgpu::adapters();
    #[cfg(not(feature = "gpu"))]
    let others = Vec::<Adapter>::new();
    let is_wgpu_best = best() == Interface::Wgpu;
    let others =
        others.into_iter().map(|x| Adapter { is_preferred: x.is_preferred && is_wgpu_best, ..x });
    cuda_adapters().unwrap_or_default().into_iter().chain(others).collect()
}

/// Gives the calling thread the CUDA context that [`open`] will use, if there is one.
#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
pub(in crate::dispatch) fn enter_cuda(rank_on_node: usize) {
    #[cfg(feature = "cuda")]
    super::cuda::make_current(rank_on_node);
}

/// Opens the GPU for the rank with this number on its node.
#[cfg_attr(not(any(feature = "cuda", feature = "gpu")), allow(unused_variables))]
pub(in crate::dispatch) fn open(
    wanted: Interface,
    rank_on_node: usize,
    emulation: Option<Emulation>,
) -> Result<(GpuInfo, Box<dyn Driver>)> {
    let opened = match if wanted == Interface::Best { best() } else { wanted } {
        #[cfg(feature = "cuda")]
        Interface::Cuda => super::cuda::open(rank_on_node, emulation),
        #[cfg(feature = "gpu")]
        Interface::Wgpu => super::wgpu::open(rank_on_node, emulation),
        absent => Err(not_built(if absent == Interface::Cuda { "cuda" } else { "gpu" })),
    };
    let (mut info, driver): (GpuInfo, _) =
        opened.map_err(|error| with_both_causes(wanted, error))?;
    if emulation == Some(Emulation::NoExtras) {
        info.adapter.has_subgroups = false;
        info.limits.has_timestamps = false;
        info.limits.has_device_fence = false;
    }
    info.adapter.has_f64 &= emulation != Some(Emulation::NoF64);
    Ok((info, driver))
}

/// Where wgpu was the second choice and has no GPU either, the user may have meant CUDA's.
fn with_both_causes(wanted: Interface, error: Error) -> Error {
    let was_second =
        cfg!(feature = "cuda") && wanted == Interface::Best && best() == Interface::Wgpu;
    match was_second.then(cuda_adapters) {
        Some(Err(Absence { cause, .. })) if error.kind() == ErrorKind::Unsupported => {
            error!(Unsupported, "{cause}. Through wgpu, {error}")
        }
        _ => error,
    }
}
