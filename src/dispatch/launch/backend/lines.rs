//! Transforms of lines.

use super::Backend;
use crate::dispatch::cpu::lines::{CpuLines, HostBatch};
use crate::dispatch::gpu::lines::GpuLines;
use crate::dispatch::memory::device::Device;
use crate::dispatch::memory::profile::Call;
use crate::dispatch::plan::lines::{Batch, LineSpec, SplitLines};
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
/// On a CPU, `split` lines may be what the first reads or what the last writes.
///
/// # Safety
/// Transforms and buffers must be of `device`, and all lines within their buffers. No two lines of
/// a batch may overlap, except that a line may start where its own result does, with the same step.
/// No one else may write what is read or use what is written.
pub(crate) unsafe fn transform_lines(
    device: &Device,
    batches: &[(&LineTransform, Batch)],
    split: Option<SplitLines>,
) -> Result<()> {
    Call::begin("fft", device).time_on(device, || {
        let mut split = split;
        let mut on_host = Vec::new();
        for (number, (transform, batch)) in batches.iter().enumerate() {
            let mut split = split.take_if(|split| split.are_read || number + 1 == batches.len());
            let batch = batch.merged(split.as_mut().map_or(&mut [], |split| &mut split.pieces));
            match &transform.0 {
                _ if batch.lines() == 0 => {}
                Prepared::Cpu(transform) => on_host.push(HostBatch { transform, batch, split }),
                Prepared::Gpu(transform) => {
                    assert!(split.is_none(), "a GPU's lines are in one array");
                    transform.record(&batch)?;
                }
            }
        }
        // SAFETY: the caller vouches for the lines.
        unsafe { CpuLines::run(device.host_threads(), &on_host) };
        Ok(())
    })
}
