//! Checks shaders against the GPU's limits, and keeps what they compile to.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::wgsl::{Binding, Form, Paging, Shader, StorageBinding, Word};
use crate::dispatch::driver::adapter::{Adapter, GpuInfo, Limits};
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::driver::{Dispatch, Module, ShaderSource, ptx_of};
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::memory::gpu::queue::Queue;
use crate::dispatch::memory::profile::current_timer;
use crate::error::{Error, Result, bail, lock};
use crate::kernel::leaf::Leaf;

/// Beyond this many kernels the cache starts again.
const KEPT_KERNELS: usize = 4096;

/// What a pipeline is made for, besides its kernel.
#[derive(PartialEq, Default)]
pub(super) struct Variant<'a> {
    /// Which of the shaders that the back end knows.
    pub(super) purpose: &'static str,
    /// Whatever else is built into it.
    pub(super) settings: Vec<usize>,
    pub(super) leaves: Cow<'a, [Leaf]>,
}

/// By the kernel's id, which shaders without a user's kernel lack.
type Pipelines = BTreeMap<Option<u64>, Vec<(Variant<'static>, Arc<Pipeline>)>>;

pub(super) struct Pipeline {
    pub(super) words: Vec<Word>,
    pub(super) bindings: Vec<Binding>,
    /// For arrays that are not large.
    plain: Module,
    /// For others. They are made from the same shader when they are first needed.
    large: Mutex<Vec<(Form, Module)>>,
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
    let mut shader = Shader::new(&gpu.info);
    let pipeline = write(&mut shader).and_then(|()| Pipeline::new(gpu, label, shader));
    let pipeline = pipeline.map_err(|error| error.context(format_args!("kernel `{label}`")))?;
    if pipelines.len() == KEPT_KERNELS {
        pipelines.clear();
    }
    let pipeline = Arc::new(pipeline);
    let Variant { purpose, settings, leaves } = variant;
    let variant = Variant { purpose, settings, leaves: leaves.into_owned().into() };
    pipelines.entry(kernel).or_default().push((variant, Arc::clone(&pipeline)));
    Ok(pipeline)
}

impl Pipeline {
    fn new(gpu: &Gpu, label: &str, shader: Shader) -> Result<Self> {
        check_limits(&gpu.info, &shader)?;
        let form = Form { pagings: vec![None; shader.bindings.len()], is_long: false };
        Ok(Self {
            words: shader.words.iter().map(|(word, _)| *word).collect(),
            bindings: shader.bindings.iter().map(|storage| storage.binding).collect(),
            plain: compile(&mut lock(&gpu.queue), gpu.limits(), label, &shader, &form)?,
            large: Mutex::default(),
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
        let is_long =
            self.gpu.limits.long_array.is_some_and(|long| self.numbers(arrays).any(|n| n >= long));
        let is_large = is_long || arrays.iter().any(|array| array.paging().is_some());
        let large = is_large.then(|| self.for_large(queue, arrays, is_long)).transpose()?;
        let module = large.as_ref().unwrap_or(&self.plain);
        let timer = current_timer();
        queue.launch(Dispatch { module, arrays, parameters, groups, cells, timer })
    }

    /// Those that each of its `arrays` holds.
    fn numbers(&self, arrays: &[GpuMemory]) -> impl Iterator<Item = u64> {
        let both = arrays.iter().zip(&self.shader.bindings);
        both.map(|(array, storage)| array.bytes() >> storage.cell.bytes().ilog2())
    }

    /// The form that takes the pages of these `arrays` as its bindings, or has long positions.
    fn for_large(&self, queue: &mut Queue, arrays: &[GpuMemory], is_long: bool) -> Result<Module> {
        let label = &self.label;
        let mut pagings = Vec::new();
        for ((array, storage), numbers) in
            arrays.iter().zip(&self.shader.bindings).zip(self.numbers(arrays))
        {
            if numbers > u32::MAX.into() && !(is_long && storage.may_be_long) {
                bail!(
                    Unsupported,
                    "kernel `{label}` may use any of the {numbers} numbers of an array, but this GPU \
                     counts fewer than 2^32; share the array among more ranks"
                );
            }
            let pages = |page_bytes| array.bytes().div_ceil(page_bytes) as usize;
            pagings.push(
                array.paging().map(|page_bytes| Paging { pages: pages(page_bytes), page_bytes }),
            );
        }
        let form = Form { pagings, is_long };
        let mut large = lock(&self.large);
        if let Some((_, module)) = large.iter().find(|(known, _)| *known == form) {
            return Ok(Arc::clone(module));
        }
        let needed: usize = form.pagings.iter().copied().map(Paging::bindings).sum();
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
        let module = compile(queue, &self.gpu.limits, label, &self.shader, &form)
            .map_err(|error| error.context(format_args!("kernel `{label}`")))?;
        large.push((form, Arc::clone(&module)));
        Ok(module)
    }
}

fn compile(
    queue: &mut Queue,
    limits: &Limits,
    label: &str,
    shader: &Shader,
    form: &Form,
) -> Result<Module> {
    if let Some(folder) = std::env::var_os("HALOFIELD_WRITE_PTX") {
        write_ptx(folder.as_ref(), label, shader, form)?;
    }
    with_source(label, shader, form, limits.has_float_atomics, |source| {
        if std::env::var_os("HALOFIELD_SHOW_SHADERS").is_some() {
            eprintln!("// kernel `{label}`\n{}", source.wgsl);
        }
        queue.driver.compile(source)
    })
}

fn with_source<R>(
    label: &str,
    shader: &Shader,
    form: &Form,
    has_float_atomics: bool,
    take: impl FnOnce(&ShaderSource) -> R,
) -> R {
    let pages = |(storage, paging): (&StorageBinding, &Option<Paging>)| {
        std::iter::repeat_n(storage.is_read_only, Paging::bindings(*paging))
    };
    take(&ShaderSource {
        label,
        wgsl: &shader.source(form, has_float_atomics),
        parameter_bytes: shader.parameter_bytes(),
        is_read_only: &Vec::from_iter(shader.bindings.iter().zip(&form.pagings).flat_map(pages)),
        has_long_arrays: form.is_long,
        resident_groups: shader.resident_groups,
    })
}

/// Writes what CUDA gets for this shader, whatever the driver is. It has long arrays for pages.
fn write_ptx(folder: &Path, label: &str, shader: &Shader, form: &Form) -> Result<()> {
    let is_long = form.is_long || form.pagings.iter().any(Option::is_some);
    let form = Form { pagings: vec![None; form.pagings.len()], is_long };
    let ptx = with_source(label, shader, &form, true, ptx_of)?;
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&ptx);
    let path = folder.join(format!("{hash:016x}.ptx"));
    let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, ptx));
    written.map_err(|cause| Error::from(cause).context(path.display()))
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
