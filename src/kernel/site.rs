//! Where typed forms come from, and the caches that keep them.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::bounds::{Bounds, Interval};
use super::lower::{Capture, TeamShape, Traced, Tracer, lower_kernel};
use super::probe::{Description, Finding, Probes};
use super::program::Program;
use super::reach::Reach;
use super::sources::{may_be_masked, parameters_in_indices};
use super::staging::Staging;
use super::syntax::Function;
use crate::error::{Result, lock};

/// How many typed forms a site keeps, and how many reaches a typed form keeps.
const KEPT: usize = 64;

/// What describes a kernel.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Macro(&'static Site, Instance),
    Traced(&'a dyn Trace),
}

/// A kernel that describes itself by running on a [`Tracer`].
///
/// # Safety
/// The trace must be what the kernel's body does, and depend on nothing but its code and its
/// captures' typed parts: reads are left unchecked on its word.
pub(crate) unsafe trait Trace: Sync {
    fn trace(&self, tracer: &mut Tracer) -> Traced;

    /// Equal only for kernels whose `trace` is the same code. A type that borrows has no `TypeId`.
    fn code(&self) -> usize {
        Self::trace as fn(&Self, &mut Tracer) -> Traced as usize
    }
}

impl Source<'_> {
    pub(crate) fn typed(
        self,
        dimensions: usize,
        team: Option<&TeamShape>,
        captures: &[Capture],
    ) -> Result<Arc<TypedKernel>> {
        type Variants = Vec<(Vec<Capture>, Arc<TypedKernel>)>;
        static TRACED: Mutex<BTreeMap<(usize, usize), Variants>> = Mutex::new(BTreeMap::new());
        let source = match self {
            Self::Macro(site, instance) => return site.typed(instance, team, captures),
            Self::Traced(source) => source,
        };
        let mut traced = lock(&TRACED);
        let variants = traced.entry((source.code(), dimensions)).or_default();
        if let Some((_, kernel)) = variants.iter().find(|(known, _)| known == captures) {
            return Ok(Arc::clone(kernel));
        }
        let mut tracer = Tracer::new(dimensions, captures);
        let result = source.trace(&mut tracer);
        let program = tracer.finish(result)?;
        let kernel = Arc::new(TypedKernel::new(format!("{program:?}"), program));
        keep(variants, (captures.to_vec(), Arc::clone(&kernel)));
        Ok(kernel)
    }
}

/// The static that `kernel!` makes. Instances of a generic function share it.
pub struct Site {
    function: Function,
    typed: Mutex<Vec<Entry>>,
}

struct Entry {
    instance: Instance,
    team: Option<TeamShape>,
    captures: Vec<Capture>,
    kernel: Arc<TypedKernel>,
}

/// The types with which a site was compiled.
#[derive(Clone, Copy)]
pub(crate) struct Instance {
    probes: TypeId,
    report: fn(&mut Vec<Finding>),
    dimensions: usize,
}

impl Instance {
    pub(crate) fn new<P: Probes>(dimensions: usize) -> Self {
        Self { probes: TypeId::of::<P>(), report: P::report, dimensions }
    }
}

impl Site {
    /// A site with no typed form yet.
    pub const fn new(function: Function) -> Self {
        Self { function, typed: Mutex::new(Vec::new()) }
    }

    fn typed(
        &'static self,
        instance: Instance,
        team: Option<&TeamShape>,
        captures: &[Capture],
    ) -> Result<Arc<TypedKernel>> {
        let mut typed = lock(&self.typed);
        let known = typed.iter().find(|known| {
            (known.instance.probes, known.instance.dimensions)
                == (instance.probes, instance.dimensions)
                && known.team.as_ref() == team
                && known.captures == captures
        });
        if let Some(known) = known {
            return Ok(Arc::clone(&known.kernel));
        }
        let mut findings = Vec::new();
        (instance.report)(&mut findings);
        let description = Description { function: &self.function, findings, constants: Vec::new() };
        let program =
            lower_kernel(description.clone(), instance.dimensions, team.cloned(), captures)?;
        let kernel = Arc::new(TypedKernel::new(description, program));
        keep(
            &mut typed,
            Entry {
                instance,
                team: team.cloned(),
                captures: captures.to_vec(),
                kernel: Arc::clone(&kernel),
            },
        );
        Ok(kernel)
    }
}

fn keep<T>(cache: &mut Vec<T>, entry: T) {
    if cache.len() == KEPT {
        cache.remove(0);
    }
    cache.push(entry);
}

/// A kernel's typed form, with what has been worked out about it.
pub(crate) struct TypedKernel {
    /// Never used again in this process, so back ends can cache by it.
    pub(crate) id: u64,
    /// Equal on ranks that run the same kernel, whatever values it has captured.
    pub(crate) source_hash: u64,
    pub(crate) program: Program,
    pub(crate) cost: usize,
    pub(crate) asks_for_settings: bool,
    pub(crate) shows_its_order: bool,
    pub(crate) lanes_share_memory: bool,
    pub(crate) staging: Option<Staging>,
    pub(crate) may_be_masked: bool,
    reaches: ByParameters<Reach>,
    bounds: ByParameters<Bounds>,
}

/// The results of an analysis, for the values of those parameters that it depends on.
struct ByParameters<T> {
    parameters: Vec<usize>,
    known: Mutex<Vec<(Vec<u64>, Arc<T>)>>,
}

impl<T> ByParameters<T> {
    fn new(parameters: Vec<usize>) -> Self {
        Self { parameters, known: Mutex::default() }
    }

    fn get(
        &self,
        words: &[u64],
        more: impl Iterator<Item = u64>,
        work: impl FnOnce() -> T,
    ) -> Arc<T> {
        let key = Vec::from_iter(self.parameters.iter().map(|&number| words[number]).chain(more));
        let mut known = lock(&self.known);
        if let Some((_, result)) = known.iter().find(|(known, _)| *known == key) {
            return Arc::clone(result);
        }
        let result = Arc::new(work());
        keep(&mut known, (key, Arc::clone(&result)));
        result
    }
}

impl TypedKernel {
    fn new(source: impl Hash, program: Program) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut hasher = DefaultHasher::new();
        source.hash(&mut hasher);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            source_hash: hasher.finish(),
            cost: program.cost(),
            shows_its_order: program.shows_its_order(),
            lanes_share_memory: program.lanes_share_memory(),
            asks_for_settings: program.asks_for_settings(),
            staging: Staging::of(&program),
            may_be_masked: may_be_masked(&program),
            reaches: ByParameters::new(parameters_in_indices(&program, false)),
            bounds: ByParameters::new(parameters_in_indices(&program, true)),
            program,
        }
    }

    pub(crate) fn reach(&self, parameters: &[u64]) -> Arc<Reach> {
        self.reaches.get(parameters, std::iter::empty(), || Reach::of(&self.program, parameters))
    }

    /// `range` has an interval for each axis of the kernel's index.
    pub(crate) fn bounds(&self, parameters: &[u64], range: &[Interval]) -> Arc<Bounds> {
        let ends = range.iter().flat_map(|axis| [axis.0 as u64, axis.1 as u64]);
        self.bounds.get(parameters, ends, || Bounds::of(&self.program, parameters, range))
    }
}
