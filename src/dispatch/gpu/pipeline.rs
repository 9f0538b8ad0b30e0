//! Checks shaders against the GPU's limits, and keeps what they compile to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::wgsl::{Binding, Paging, Shader, StorageBinding, Word};
use crate::dispatch::driver::adapter::{Adapter, GpuInfo, Limits};
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::driver::{Dispatch, Module, ShaderSource};
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::memory::gpu::queue::Queue;
use crate::dispatch::memory::profile::current_timer;
use crate::error::{Result, bail, lock};
use crate::kernel::leaf::Leaf;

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
type Pipelines = HashMap<Option<u64>, Vec<(Variant, Arc<Pipeline>)>>;

/// For each binding, how its array is cut if that takes several.
type Pagings = Vec<Option<Paging>>;

pub(super) struct Pipeline {
    pub(super) words: Vec<Word>,
    pub(super) bindings: Vec<Binding>,
    /// For arrays that each take one binding.
    plain: Module,
    /// For others. They are made from the same shader when they are first needed.
    paged: Mutex<Vec<(Pagings, Module)>>,
    shader: Shader,
    label: String,
    gpu: GpuInfo,
}

/// The pipeline for a variant of a kernel, from the cache or from what `write` puts in a shader.
pub(super) fn pipeline_for(
    gpu: &Gpu,
    label: &str,
    kernel: Option<u64>,
    variant: Variant,
    write: impl FnOnce(&mut Shader) -> Result<()>,
) -> Result<Arc<Pipeline>> {
    let mut write = Some(write);
    cached(gpu, label, kernel, variant, &mut |shader| {
        write.take().expect("it is called once")(shader)
    })
}

fn cached(
    gpu: &Gpu,
    label: &str,
    kernel: Option<u64>,
    variant: Variant,
    write: &mut dyn FnMut(&mut Shader) -> Result<()>,
) -> Result<Arc<Pipeline>> {
    let mut shaders = lock(&gpu.shaders);
    let cache = shaders.get_or_insert_with(|| Box::new(Pipelines::new()));
    let pipelines: &mut Pipelines = cache.downcast_mut().expect("nothing else is kept there");
    let mut known = pipelines.get(&kernel).into_iter().flatten();
    if let Some((_, pipeline)) = known.find(|(known, _)| *known == variant) {
        return Ok(Arc::clone(pipeline));
    }
    let mut shader = Shader::new(&gpu.info.adapter);
    let pipeline = write(&mut shader).and_then(|()| Pipeline::new(gpu, label, shader));
    let pipeline = pipeline.map_err(|error| error.context(format_args!("kernel `{label}`")))?;
    if pipelines.len() == KEPT_KERNELS {
        pipelines.clear();
    }
    let pipeline = Arc::new(pipeline);
    pipelines.entry(kernel).or_default().push((variant, Arc::clone(&pipeline)));
    Ok(pipeline)
}

impl Pipeline {
    fn new(gpu: &Gpu, label: &str, shader: Shader) -> Result<Self> {
        check_limits(&gpu.info, &shader)?;
        let whole = vec![None; shader.bindings.len()];
        Ok(Self {
            words: shader.words.iter().map(|(word, _)| *word).collect(),
            bindings: shader.bindings.iter().map(|storage| storage.binding).collect(),
            plain: compile(&mut lock(&gpu.queue), label, &shader, &whole)?,
            paged: Mutex::default(),
            shader,
            label: label.into(),
            gpu: gpu.info.clone(),
        })
    }

    /// Records a launch of so many `groups` that works on about so many `cells`.
    pub(super) fn launch(
        &self,
        queue: &mut Queue,
        arrays: &[GpuMemory],
        parameters: &[u64],
        groups: usize,
        cells: usize,
    ) -> Result<()> {
        let is_paged = arrays.iter().any(|array| array.paging().is_some());
        let paged = is_paged.then(|| self.paged_for(queue, arrays)).transpose()?;
        let module = paged.as_ref().unwrap_or(&self.plain);
        let timer = current_timer();
        queue.driver.launch(Dispatch { module, arrays, parameters, groups, cells, timer })
    }

    /// The form that takes the pages of these `arrays` as its bindings.
    fn paged_for(&self, queue: &mut Queue, arrays: &[GpuMemory]) -> Result<Module> {
        let label = &self.label;
        let mut pagings = Vec::new();
        for (array, storage) in arrays.iter().zip(&self.shader.bindings) {
            let numbers = array.bytes() / storage.cell.bytes();
            if array.paging().is_some() && numbers > u32::MAX.into() {
                bail!(
                    Unsupported,
                    "kernel `{label}` may use any of the {numbers} numbers of an array, but a GPU \
                     counts fewer than 2^32; share the array among more ranks"
                );
            }
            let pages = |page_bytes| array.bytes().div_ceil(page_bytes) as usize;
            pagings.push(
                array.paging().map(|page_bytes| Paging { pages: pages(page_bytes), page_bytes }),
            );
        }
        let mut paged = lock(&self.paged);
        if let Some((_, module)) = paged.iter().find(|(known, _)| *known == pagings) {
            return Ok(Arc::clone(module));
        }
        let needed: usize = pagings.iter().copied().map(Paging::bindings).sum();
        let GpuInfo {
            adapter: Adapter { name, .. }, limits: Limits { bindings: limit, .. }, ..
        } = &self.gpu;
        if needed > *limit {
            bail!(
                Unsupported,
                "kernel `{label}` needs {needed} bindings for its large arrays, but the limit of \
                 {name} is {limit}; split it in two, or use more ranks"
            );
        }
        let module = compile(queue, label, &self.shader, &pagings)
            .map_err(|error| error.context(format_args!("kernel `{label}`")))?;
        paged.push((pagings, Arc::clone(&module)));
        Ok(module)
    }
}

fn compile(
    queue: &mut Queue,
    label: &str,
    shader: &Shader,
    pagings: &[Option<Paging>],
) -> Result<Module> {
    let wgsl = &shader.source(pagings);
    if std::env::var_os("HALOFIELD_SHOW_SHADERS").is_some() {
        eprintln!("// kernel `{label}`\n{wgsl}");
    }
    let pages = |(storage, paging): (&StorageBinding, &Option<Paging>)| {
        std::iter::repeat_n(storage.is_read_only, Paging::bindings(*paging))
    };
    let is_read_only = &Vec::from_iter(shader.bindings.iter().zip(pagings).flat_map(pages));
    let parameter_bytes = shader.parameter_bytes();
    queue.driver.compile(&ShaderSource { label, wgsl, parameter_bytes, is_read_only })
}

fn check_limits(GpuInfo { adapter, limits, .. }: &GpuInfo, shader: &Shader) -> Result<()> {
    let gpu = &adapter.name;
    if shader.needs_f64 && !adapter.has_f64 {
        bail!(
            Unsupported,
            "it uses f64, which {gpu} lacks; use f32, or a GPU with a Vulkan driver"
        );
    }
    if shader.needs_wide_atomics && !adapter.has_i64_atomics {
        bail!(Unsupported, "it uses atomics of 64 bits, which {gpu} lacks; use a 32-bit type");
    }
    let needs = [
        (
            shader.parameter_bytes(),
            limits.parameter_bytes,
            "bytes of captured values",
            "keep large tables in an array on the device",
        ),
        (shader.bindings.len(), limits.bindings, "arrays", "split it in two"),
        (
            shader.workgroup_bytes,
            limits.group_bytes,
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
