//! Transforms of lines.

use super::Backend;
use crate::dispatch::cpu::lines::CpuLines;
use crate::dispatch::gpu::lines::GpuLines;
use crate::dispatch::memory::device::Device;
use crate::dispatch::memory::profile::Call;
use crate::dispatch::plan::lines::{Batch, LineSpec};
use crate::error::Result;

/// The tables and the code for one [`LineSpec`] on one device.
pub(crate) struct LineTransform(Prepared);

enum Prepared {
    Cpu(CpuLines),
    Gpu(GpuLines),
}

impl LineTransform {
    pub(crate) fn new(device: &Device, spec: LineSpec) -> Result<Self> {
        Ok(Self(match Backend::of(device) {
            Backend::Cpu => Prepared::Cpu(CpuLines::new(spec)),
            Backend::Gpu(gpu) => Prepared::Gpu(GpuLines::new(gpu, spec)?),
        }))
    }
}

/// Runs the batches in turn. They have the same outer count, and the lines at one outer index need
/// only the results of those at the same index, so a CPU can finish a plane while it is cached.
///
/// # Safety
/// Transforms and buffers must be of `device`, and all lines within their buffers. No two lines of
/// a batch may overlap, except that a line may start where its own result does, with the same step.
/// No one else may write what is read or use what is written.
pub(crate) unsafe fn transform_lines(
    device: &Device,
    batches: &[(&LineTransform, Batch)],
) -> Result<()> {
    Call::begin("fft", device).time_on(device, || {
        let mut on_host = Vec::new();
        for (transform, batch) in batches.iter().filter(|(_, batch)| batch.lines() > 0) {
            match &transform.0 {
                Prepared::Cpu(transform) => on_host.push((transform, batch.merged())),
                Prepared::Gpu(transform) => transform.record(&batch.merged())?,
            }
        }
        // SAFETY: the caller vouches for the lines.
        unsafe { CpuLines::run(device.host_threads(), &on_host) };
        Ok(())
    })
}
