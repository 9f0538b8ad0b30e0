//! Checks shaders against the GPU's limits, and keeps what they compile to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::Gpu;
use super::adapter::most_bindings;
use super::compile::{Compiled, compile};
use super::queue::PARAMETER_BYTES;
use super::stretch::Stretch;
use super::wgsl::{Binding, Paging, Shader, Word};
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
    pub(super) words: Vec<Word>,
    pub(super) bindings: Vec<Binding>,
    pub(super) parameter_bytes: usize,
    /// For arrays that each take one binding.
    plain: Compiled,
    /// For others, by their pages. They are made from the same shader when they are first needed.
    paged: Mutex<Vec<(Vec<Option<Paging>>, Compiled)>>,
    shader: Shader,
    label: String,
}

impl Pipeline {
    /// The form that takes the pages of these `arrays` as its bindings.
    pub(super) fn compiled_for(
        &self,
        device: &wgpu::Device,
        arrays: &[Stretch],
    ) -> Result<Compiled> {
        if arrays.iter().all(|array| array.paging().is_none()) {
            return Ok(self.plain.clone());
        }
        let label = &self.label;
        let mut pagings = Vec::new();
        for (number, array) in arrays.iter().enumerate() {
            let Some(page_bytes) = array.paging() else {
                pagings.push(None);
                continue;
            };
            let (bytes, value_bytes) = (array.bytes(), self.shader.value_bytes(number));
            if bytes / value_bytes > u32::MAX.into() {
                bail!(
                    Unsupported,
                    "kernel `{label}` may use any of the {} numbers of an array, but a GPU counts \
                     fewer than 2^32; share the array among more ranks",
                    bytes / value_bytes
                );
            }
            pagings.push(Some(Paging { pages: bytes.div_ceil(page_bytes) as usize, page_bytes }));
        }
        let mut paged = lock(&self.paged);
        if let Some((_, compiled)) = paged.iter().find(|(known, _)| *known == pagings) {
            return Ok(compiled.clone());
        }
        let needed: usize = arrays.iter().map(|array| array.pages().count()).sum();
        let limit = most_bindings(&device.limits());
        if needed > limit {
            bail!(
                Unsupported,
                "kernel `{label}` needs {needed} bindings for its large arrays, but the limit of {} \
                 is {limit}; split it in two, or use more ranks",
                device.adapter_info().name
            );
        }
        let compiled = compile(device, label, &self.shader, &pagings, self.shader.source(&pagings))
            .map_err(|error| error.context(format_args!("kernel `{label}`")))?;
        paged.push((pagings, compiled.clone()));
        Ok(compiled)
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
        let pipeline = write(&mut shader).and_then(|()| self.finish(label, shader));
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
            (shader.bindings.len(), most_bindings(&self.limits), "arrays", "split it in two"),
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

    fn finish(&self, label: &str, shader: Shader) -> Result<Pipeline> {
        let source = shader.source(&[]);
        self.check_limits(&shader, &source)?;
        Ok(Pipeline {
            words: shader.words.iter().map(|(word, _)| *word).collect(),
            bindings: shader.bindings.iter().map(|storage| storage.binding).collect(),
            parameter_bytes: shader.parameter_bytes(),
            plain: compile(&self.device, label, &shader, &[], source)?,
            paged: Mutex::default(),
            shader,
            label: label.into(),
        })
    }
}
