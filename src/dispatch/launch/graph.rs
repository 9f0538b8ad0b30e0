//! Launches that are recorded once and replayed.

use std::fmt;

use rayon::prelude::*;

use super::parallel::{launch_for, launch_reduce_into, with_result};
use super::value::DeviceValue;
use crate::dispatch::capture::arguments::{Arguments, ArrayArgument, Place};
use crate::dispatch::capture::kernel::{Kernel, Launchable, Parts, Recordable};
use crate::dispatch::capture::reduce::Reducer;
use crate::dispatch::capture::reduce::erased::Reducing;
use crate::dispatch::driver::host::threads::Threads;
use crate::dispatch::memory::device::Device;
use crate::dispatch::plan::launch::labelled;
use crate::dispatch::plan::policy::{Policy, extent_of};
use crate::error::{Result, bail};
use crate::kernel::program::ArrayType;
use crate::kernel::value::{Value, words_of};

/// What a [`Graph`] can use: a field, a [`DeviceArray`](crate::DeviceArray) or a [`DeviceValue`].
pub trait Resident: LendToGraph {}

impl<A: LendToGraph> Resident for A {}

/// The workings of a [`Resident`], which users cannot name.
pub trait LendToGraph {
    /// The array, with no name or access yet.
    fn lend_to_graph(&self) -> LentArray<'_>;
}

/// An array, borrowed for one replay.
pub struct LentArray<'a>(pub(crate) ArrayArgument<'a>);

/// How a node uses an array.
struct Use {
    /// The id of its memory.
    memory: u64,
    name: &'static str,
    ty: ArrayType,
}

type Replay = Box<dyn Fn(&str, &Arguments) -> Result<()> + Send + Sync>;

struct GraphNode {
    label: String,
    /// Without its arrays.
    arguments: Arguments<'static>,
    uses: Vec<Use>,
    is_collective: bool,
    after: Vec<usize>,
    /// The length of the longest chain of nodes before it.
    wave: usize,
    run: Replay,
}

/// Launches that are recorded once, and replayed with the order worked out from what each reads
/// and writes.
///
/// Captured scalars keep their recorded values; put those that change in a [`DeviceValue`]. The
/// graph borrows nothing between replays, so each replay is lent its arrays again. On a CPU,
/// launches that do not depend on each other run at the same time; on a GPU the whole graph joins
/// one batch.
///
/// ```
/// use halofield::prelude::*;
///
/// halofield::run(|context| {
///     let mut x = DeviceArray::<f32>::zeros(context.device(), [4])?;
///     let mut dt = DeviceValue::new(context.device(), 0.0f32)?;
///     let mut graph = Graph::new();
///     graph.parallel_for("drift", 4, kernel!(|i| x[i] += dt.get() * i[0] as f32))?;
///     for step in [0.5, 2.0] {
///         dt.set(step)?;
///         graph.replay(&mut [&mut x], &[&dt])?;
///     }
///     assert_eq!(x.to_vec()?, [0.0, 2.5, 5.0, 7.5]);
///     Ok(())
/// });
/// ```
#[derive(Default)]
pub struct Graph {
    nodes: Vec<GraphNode>,
    /// That of the first array.
    device: Option<Device>,
}

impl Graph {
    /// A graph without launches.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records a [`parallel_for`](crate::parallel_for), and returns its number.
    ///
    /// # Errors
    /// If the policy is bad, or the kernel uses a slice or an ndarray.
    pub fn parallel_for<Kind, const D: usize>(
        &mut self,
        label: &str,
        policy: impl Policy<D, Kind>,
        kernel: impl Kernel<D, Kind, Output = ()> + Recordable<D>,
    ) -> Result<usize> {
        let extent = labelled(label, extent_of(policy))?;
        // SAFETY: each replay gives the body the kernel's arguments, with the same arrays.
        let body = unsafe { kernel.detached() };
        let run = move |label: &str, arguments: &Arguments| {
            launch_for(label, Parts { arguments, ..body.parts() }, Ok(extent.clone()))
        };
        self.record(label, kernel.captures().arguments, false, Box::new(run))
    }

    /// Records a [`parallel_reduce_into`](crate::parallel_reduce_into), and returns its number.
    ///
    /// # Errors
    /// As for [`parallel_for`](Self::parallel_for).
    pub fn parallel_reduce_into<T: Value, R, Kind, const D: usize>(
        &mut self,
        label: &str,
        policy: impl Policy<D, Kind>,
        reducer: R,
        result: &mut DeviceValue<R::Output>,
        kernel: impl Kernel<D, Kind, Output = T> + Recordable<D>,
    ) -> Result<usize>
    where
        R: Reducer<T, D, Output: Value> + Send + 'static,
    {
        let extent = labelled(label, extent_of(policy))?;
        // SAFETY: each replay gives the body the kernel's arguments, with the same arrays.
        let body = unsafe { kernel.detached() };
        let run = move |label: &str, arguments: &Arguments| {
            let work = Reducing::of(&body, &reducer).with_arguments(arguments);
            launch_reduce_into(label, work, Ok(extent.clone()), &|state| {
                words_of(&reducer.finish(state))
            })
        };
        self.record(label, &with_result(kernel.captures().arguments, result), false, Box::new(run))
    }

    /// Adds a node that calls `run` with `arguments`, whose arrays are then those of the replay.
    pub(crate) fn record(
        &mut self,
        label: &str,
        arguments: &Arguments,
        is_collective: bool,
        run: Replay,
    ) -> Result<usize> {
        let mut uses = Vec::new();
        for &ArrayArgument { name, ty, place, .. } in &arguments.arrays {
            match place {
                Place::Device(buffer) => {
                    self.device.get_or_insert_with(|| buffer.device.clone());
                    uses.push(Use { memory: buffer.id, name, ty });
                }
                Place::Scratch => {}
                Place::Host(_) => bail!(
                    InvalidInput,
                    "kernel `{label}` uses `{name}`, a slice or an ndarray, which a graph cannot \
                     find again; put it in a `DeviceArray`"
                ),
            }
        }
        // Collective launches also keep their order, since all ranks must agree on it.
        let clashes = |node: &GraphNode| {
            let clash = |a: &Use, b: &Use| {
                a.memory == b.memory
                    && (a.ty.is_written()
                        || b.ty.is_written()
                        || node.is_collective
                        || is_collective)
            };
            (is_collective && node.is_collective)
                || uses.iter().any(|a| node.uses.iter().any(|b| clash(a, b)))
        };
        let after: Vec<_> =
            (0..self.nodes.len()).filter(|&earlier| clashes(&self.nodes[earlier])).collect();
        let wave = after.iter().map(|&earlier| self.nodes[earlier].wave + 1).max().unwrap_or(0);
        let label = label.into();
        let arguments = arguments.without_borrows();
        self.nodes.push(GraphNode { label, arguments, uses, is_collective, after, wave, run });
        Ok(self.nodes.len() - 1)
    }

    /// The earlier launches that the one with this number must wait for: those that write what it
    /// uses, or use what it writes.
    ///
    /// # Panics
    /// If there is no such launch.
    pub fn dependencies(&self, launch: usize) -> &[usize] {
        &self.nodes[launch].after
    }

    /// Runs the launches. `written` has every array that one of them writes, and `read` the others,
    /// in any order. They must be the recorded arrays, whatever their variables are called now.
    ///
    /// # Errors
    /// If an array is missing, in which case nothing runs, or a launch fails.
    pub fn replay(&self, written: &mut [&mut dyn Resident], read: &[&dyn Resident]) -> Result<()> {
        let lent = written.iter().map(|array| (array.lend_to_graph().0, true));
        let lent: Vec<_> =
            lent.chain(read.iter().map(|array| (array.lend_to_graph().0, false))).collect();
        let mut launches = self
            .nodes
            .iter()
            .map(|node| Ok((node, node.bind(&lent)?)))
            .collect::<Result<Vec<_>>>()?;
        launches.sort_by_key(|(node, _)| node.wave);
        let run = |(node, arguments): &(&GraphNode, Arguments)| (node.run)(&node.label, arguments);
        let pool = self
            .device
            .as_ref()
            .filter(|device| device.capabilities().overlaps_launches)
            .map_or(&Threads::Caller, Device::host_threads);
        launches.chunk_by(|a, b| a.0.wave == b.0.wave).try_for_each(|wave| {
            if wave.len() == 1
                || pool.count() == 1
                || wave.iter().any(|(node, _)| node.is_collective)
            {
                return wave.iter().try_for_each(run);
            }
            pool.enter(|| wave.par_iter().map(run).find_first(Result::is_err).unwrap_or(Ok(())))
        })
    }
}

impl GraphNode {
    /// The node's arguments with the arrays that were `lent`, each exclusively or not.
    fn bind<'a>(&self, lent: &[(ArrayArgument<'a>, bool)]) -> Result<Arguments<'a>> {
        let mut arguments: Arguments<'a> = self.arguments.clone();
        let borrowed = arguments.arrays.iter_mut().filter(|array| !array.is_scratch());
        for (array, &Use { memory, name, ty }) in borrowed.zip(&self.uses) {
            let fits = |(array, is_exclusive): &&(ArrayArgument, bool)| {
                matches!(array.place, Place::Device(buffer) if buffer.id == memory)
                    && (*is_exclusive || !ty.is_written())
            };
            let Some((found, _)) = lent.iter().find(fits) else {
                let label = &self.label;
                let list = if ty.is_written() { "written" } else { "read" };
                bail!(
                    InvalidInput,
                    "kernel `{label}` of the graph needs `{name}`; pass that same array to `replay` as {list}"
                );
            };
            *array = ArrayArgument { name, ty, ..*found };
        }
        Ok(arguments)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.nodes.iter().map(|node| (&node.label, &node.after))).finish()
    }
}
