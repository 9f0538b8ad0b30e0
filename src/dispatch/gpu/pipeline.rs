//! Compiles shaders, and keeps them.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::Arc;

use wgpu::{BindingType, Buffer, BufferBindingType};

use super::Gpu;
use super::queue::PARAMETER_BYTES;
use super::wgsl::{Binding, Shader, Word};
use crate::dispatch::reduce::Leaf;
use crate::error::{Result, bail, lock};

/// Beyond this many kernels the cache starts again.
const KEPT_KERNELS: usize = 4096;

/// What a pipeline is made for, besides its kernel.
#[derive(Clone, PartialEq, Default)]
pub(super) struct Variant {
    /// Which of the shaders that the back end knows.
    pub(super) purpose: &'static str,
    /// Whatever else is built into it.
    pub(super) settings: Vec<usize>,
    pub(super) leaves: Vec<Leaf>,
}

/// By the kernel's id, which shaders without a user's kernel lack.
pub(super) type Pipelines = HashMap<Option<u64>, Vec<(Variant, Arc<Pipeline>)>>;

pub(super) struct Pipeline {
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) layout: wgpu::BindGroupLayout,
    pub(super) words: Vec<Word>,
    pub(super) bindings: Vec<Binding>,
    pub(super) parameter_bytes: usize,
}

impl Pipeline {
    pub(super) fn bind(
        &self,
        device: &wgpu::Device,
        parameters: &Buffer,
        buffers: &[Buffer],
    ) -> wgpu::BindGroup {
        let size = NonZeroU64::new(self.parameter_bytes as u64);
        let parameters = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: parameters,
            offset: 0,
            size,
        });
        let resources =
            std::iter::once(parameters).chain(buffers.iter().map(Buffer::as_entire_binding));
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.layout,
            entries: &entries,
        })
    }
}

impl Gpu {
    /// The pipeline for a variant of a kernel, from the cache or from what `write` puts in a shader.
    pub(super) fn pipeline(
        &self,
        label: &str,
        kernel: Option<u64>,
        variant: Variant,
        write: impl FnOnce(&mut Shader) -> Result<()>,
    ) -> Result<Arc<Pipeline>> {
        let mut pipelines = lock(&self.pipelines);
        if let Some((_, pipeline)) =
            pipelines.get(&kernel).into_iter().flatten().find(|(known, _)| *known == variant)
        {
            return Ok(Arc::clone(pipeline));
        }
        let mut shader = Shader::new(self.adapter.has_subgroups);
        let pipeline = write(&mut shader).and_then(|()| self.compile(label, shader));
        let pipeline =
            Arc::new(pipeline.map_err(|error| error.context(format_args!("kernel `{label}`")))?);
        if pipelines.len() == KEPT_KERNELS {
            pipelines.clear();
        }
        pipelines.entry(kernel).or_default().push((variant, Arc::clone(&pipeline)));
        Ok(pipeline)
    }

    fn check_limits(&self, shader: &Shader, source: &str) -> Result<()> {
        let gpu = &self.adapter.name;
        if source.contains("f64") && !self.adapter.has_f64 {
            bail!(
                Unsupported,
                "it uses f64, which {gpu} lacks; use f32, or a GPU with a Vulkan driver"
            );
        }
        if (source.contains("atomic<u64>") || source.contains("atomic<i64>"))
            && !self.adapter.has_i64_atomics
        {
            bail!(Unsupported, "it uses atomics of 64 bits, which {gpu} lacks; use a 32-bit type");
        }
        let parameter_limit =
            PARAMETER_BYTES.min(self.limits.max_uniform_buffer_binding_size as usize);
        let needs = [
            (
                shader.parameter_bytes(),
                parameter_limit,
                "bytes of captured values",
                "keep large tables in an array on the device",
            ),
            (
                shader.bindings.len(),
                self.limits.max_storage_buffers_per_shader_stage as usize,
                "arrays",
                "split it in two",
            ),
            (
                shader.workgroup_bytes,
                self.most_scratch(),
                "bytes of scratch memory, its reductions' included",
                "ask for less",
            ),
        ];
        match needs.into_iter().find(|(need, limit, ..)| need > limit) {
            Some((need, limit, what, remedy)) => {
                bail!(
                    InvalidInput,
                    "it needs {need} {what}, but the limit of {gpu} is {limit}; {remedy}"
                )
            }
            None => Ok(()),
        }
    }

    fn compile(&self, label: &str, shader: Shader) -> Result<Pipeline> {
        let (source, device) = (shader.source(), &self.device);
        self.check_limits(&shader, &source)?;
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

        let storage = shader
            .bindings
            .iter()
            .map(|(_, read_only)| BufferBindingType::Storage { read_only: *read_only });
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
        Ok(Pipeline {
            pipeline,
            layout,
            parameter_bytes: shader.parameter_bytes(),
            words: shader.words.into_iter().map(|(word, _)| word).collect(),
            bindings: shader.bindings.into_iter().map(|(binding, _)| binding).collect(),
        })
    }
}
