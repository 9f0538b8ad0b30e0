//! Hands a shader's text to the driver.

use std::num::NonZeroU64;

use wgpu::{BindingType, BufferBindingType};

use super::stretch::Page;
use super::wgsl::{Paging, Shader};
use crate::error::{Result, bail};

#[derive(Clone)]
pub(super) struct Compiled {
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) layout: wgpu::BindGroupLayout,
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

/// `source` is that of the `shader` with these `pagings`.
pub(super) fn compile(
    device: &wgpu::Device,
    label: &str,
    shader: &Shader,
    pagings: &[Option<Paging>],
    source: String,
) -> Result<Compiled> {
    if std::env::var_os("HALOFIELD_SHOW_SHADERS").is_some() {
        eprintln!("// kernel `{label}`\n{source}");
    }
    let scopes = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation]
        .map(|filter| device.push_error_scope(filter));
    let descriptor = wgpu::ShaderModuleDescriptor {
        label: Some(label),
        source: wgpu::ShaderSource::Wgsl(source.into()),
    };
    let checks = wgpu::ShaderRuntimeChecks {
        force_loop_bounding: false,
        ..wgpu::ShaderRuntimeChecks::checked()
    };
    // SAFETY: every access stays bounds-checked. Only the counters that end endless loops are
    // off, since they keep drivers from unrolling; such a loop would hang on the CPU too.
    let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };

    let storage = shader.bindings.iter().enumerate().flat_map(|(number, storage)| {
        let pages = pagings.get(number).copied().flatten().map_or(1, |paging| paging.pages);
        std::iter::repeat_n(BufferBindingType::Storage { read_only: storage.is_read_only }, pages)
    });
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
    Ok(Compiled { pipeline, layout })
}
