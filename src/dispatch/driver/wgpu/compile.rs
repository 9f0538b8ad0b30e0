//! Hands a shader's text to wgpu.

use std::num::NonZeroU64;

use wgpu::{BindingType, BufferBindingType};

use super::buffers::Page;
use crate::dispatch::driver::ShaderSource;
use crate::error::{Result, bail};

pub(super) struct Compiled {
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) layout: wgpu::BindGroupLayout,
    pub(super) parameter_bytes: usize,
}

impl Compiled {
    pub(super) fn bind(
        &self,
        device: &wgpu::Device,
        parameters: Page,
        pages: &[Page],
    ) -> wgpu::BindGroup {
        let entries: Vec<_> = (0..)
            .zip(std::iter::once(&parameters).chain(pages))
            .map(|(binding, Page { buffer, offset, bytes })| {
                let part =
                    wgpu::BufferBinding { buffer, offset: *offset, size: NonZeroU64::new(*bytes) };
                wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(part) }
            })
            .collect();
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.layout,
            entries: &entries,
        })
    }
}

pub(super) fn compile(device: &wgpu::Device, source: &ShaderSource) -> Result<Compiled> {
    let &ShaderSource { label, wgsl, parameter_bytes, is_read_only, .. } = source;
    let scopes = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation]
        .map(|filter| device.push_error_scope(filter));
    let descriptor = wgpu::ShaderModuleDescriptor {
        label: Some(label),
        source: wgpu::ShaderSource::Wgsl(wgsl.into()),
    };
    let checks = wgpu::ShaderRuntimeChecks {
        force_loop_bounding: false,
        ..wgpu::ShaderRuntimeChecks::checked()
    };
    // SAFETY: every access stays bounds-checked. Only the counters that end endless loops are
    // off, since they keep drivers from unrolling; such a loop would hang on the CPU too.
    let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };

    let storage = is_read_only.iter().map(|&read_only| BufferBindingType::Storage { read_only });
    let entries = (0..).zip(std::iter::once(BufferBindingType::Uniform).chain(storage)).map(
        |(binding, ty)| {
            let ty = BindingType::Buffer {
                ty,
                has_dynamic_offset: binding == 0,
                min_binding_size: None,
            };
            wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty,
                count: None,
            }
        },
    );
    let entries: Vec<_> = entries.collect();
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries,
    });
    let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &[Some(&layout)],
        immediate_size: 0,
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(label),
        layout: Some(&pipeline_layout),
        module: &module,
        entry_point: Some("main"),
        // The shaders clear what they need to.
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: false,
            ..Default::default()
        },
        cache: None,
    });
    let failures: Vec<_> =
        scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
    if let Some(cause) = failures.first() {
        bail!(Device, "its shader was refused: {cause}");
    }
    Ok(Compiled { pipeline, layout, parameter_bytes })
}
