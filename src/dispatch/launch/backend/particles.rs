//! The loop over particles.

use super::Backend;
use super::reduction::Reduction;
use crate::dispatch::cpu;
use crate::dispatch::cpu::particles::CpuLoopMemory;
use crate::dispatch::cpu::whole_cells::with_whole_cells;
use crate::dispatch::gpu;
use crate::dispatch::gpu::particles::GpuLoopMemory;
use crate::dispatch::plan::particles::{ParticleLoop, Strays, status};
use crate::error::Result;

/// Runs a species' loops, and keeps their memory, so that a steady one allocates no arrays.
#[derive(Default)]
pub(crate) struct LoopRunner {
    /// The deposits that belong to other ranks, in the form of [`Stencil::record_words`].
    ///
    /// [`Stencil::record_words`]: crate::dispatch::plan::particles::stencil::Stencil::record_words
    pub(crate) records: Vec<u64>,
    on_cpu: CpuLoopMemory,
    on_gpu: GpuLoopMemory,
}

impl LoopRunner {
    /// Runs the kernel, and adds its values to the `reduction` if there is one.
    pub(crate) fn run(
        &mut self,
        work: &ParticleLoop,
        mut reduction: Option<&mut Reduction>,
    ) -> Result<()> {
        let Self { records, on_cpu, on_gpu } = self;
        if work.slots.is_empty() {
            return Ok(());
        }
        assert!(reduction.as_ref().is_none_or(|reduction| reduction.is_for(work.launch)));
        work.launch.report_checks(&[]);
        work.launch.issue(&mut || match (Backend::of(&work.launch.device), &mut reduction) {
            (Backend::Cpu, reduction) => with_whole_cells(work.launch, None, &mut |launch| {
                let work = &ParticleLoop { launch, ..work.clone() };
                match reduction {
                    None => cpu::particles::for_each(work, on_cpu, records),
                    // SAFETY: the reduction is this kernel's.
                    Some(Reduction { work: reducing, state, .. }) => unsafe {
                        cpu::particles::reduce(work, on_cpu, records, reducing.reducer(), state)
                    },
                }
            }),
            (Backend::Gpu(device), None) => {
                gpu::particles::for_each(device, work, on_gpu, records, None)
            }
            (Backend::Gpu(device), Some(reduction)) => {
                let reduction = reduction.on(device)?;
                gpu::particles::for_each(device, work, on_gpu, records, Some(reduction))?;
                // The loop's status is read next.
                reduction.expect_a_read();
                Ok(())
            }
        })
    }

    /// If the last loop has other ones than its device's [`Tuning`](crate::dispatch::plan::particles::Tuning).
    pub(crate) fn strays(&self) -> Option<Strays> {
        self.on_gpu.strays
    }

    /// Completes the `records`, once the loop's `status` has been read.
    pub(crate) fn finish(&mut self, status: &[u32]) -> Result<()> {
        self.on_gpu.fetch_last_records(status[status::RECORDED] as usize, &mut self.records)
    }

    /// Deposits `records`, which all are of one stencil and within its sums.
    pub(crate) fn replay(
        &mut self,
        work: &ParticleLoop,
        stencil: usize,
        records: &[u64],
    ) -> Result<()> {
        match Backend::of(&work.launch.device) {
            _ if records.is_empty() => Ok(()),
            Backend::Cpu => {
                cpu::particles::replay(work, stencil, records);
                Ok(())
            }
            Backend::Gpu(device) => {
                gpu::particles::replay(device, work, &mut self.on_gpu, stencil, records)
            }
        }
    }
}
