//! Tests that a GPU's subgroups are runs of consecutive threads.
//!
//! Scans, sorts and teams rest on that. It is how drivers work, but Vulkan does not promise it.

use super::transfer::unreadable;
use super::wait::poll;
use crate::error::Result;

/// A usual group, and one whose last subgroup is not full.
const GROUPS: [usize; 2] = [256, 100];

/// Each thread that is where the shaders expect it leaves a 1.
const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> found: array<u32>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_index) thread: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
) {
    let first = subgroupShuffle(thread, 0u);
    found[FIRST + thread] = u32(lane == thread % lanes && first == thread - lane);
}";

pub(super) fn are_in_order(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<bool> {
    use wgpu::BufferUsages as Usage;
    let size = 4 * GROUPS.iter().sum::<usize>() as u64;
    let [found, copy] =
        [Usage::STORAGE | Usage::COPY_SRC, Usage::COPY_DST | Usage::MAP_READ].map(|usage| {
            let descriptor =
                wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
            device.create_buffer(&descriptor)
        });
    let mut encoder = device.create_command_encoder(&Default::default());
    for (first, threads) in [0, GROUPS[0]].into_iter().zip(GROUPS) {
        let text = format!("const FIRST = {first}u;\nconst THREADS = {threads}u;{SHADER}");
        let source = wgpu::ShaderSource::Wgsl(text.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("subgroups"),
            layout: None,
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: found.as_entire_binding() }],
        });
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }
    encoder.copy_buffer_to_buffer(&found, 0, &copy, 0, size);
    let submission = queue.submit([encoder.finish()]);
    copy.map_async(wgpu::MapMode::Read, .., drop);
    poll(device, submission, None)?;
    let words = copy.get_mapped_range(..).map_err(unreadable)?;
    Ok(words.chunks_exact(4).all(|word| word == 1u32.to_le_bytes()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_gpu_of_the_tests_keeps_its_subgroups() -> crate::Result<()> {
        let Some(offered) = super::super::adapters().into_iter().next() else {
            // A machine may have CUDA alone.
            return crate::Device::cuda(0).map(drop);
        };
        let (opened, _lease) = super::super::adapter::open(0)?;
        assert_eq!(opened.adapter.has_subgroups, offered.has_subgroups);
        Ok(())
    }
}
