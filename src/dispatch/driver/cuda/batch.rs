//! Gathers launches into batches, which become graphs when they repeat.
//!
//! A launch of its own costs more than a small kernel takes, both on the host and on the card. So a
//! batch that is seen again, with the same arrays and parameters, is replayed as one graph. The code
//! that launches need not know that it repeats.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use super::Cuda;
use super::api::{Api, Handle, KernelNode};
use super::card::Card;
use super::compile::{Code, Function};
use super::memory::allocation_of;
use super::streams::MAIN;
use crate::dispatch::driver::Dispatch;
use crate::dispatch::driver::memory::GpuMemory;
use crate::error::Result;

/// A batch goes out when it has so many launches, or so many cells that they keep the card busy. The
/// limits are low at first, since after a wait the card is idle.
const SHORTEST_BATCH: usize = 2;
const LONGEST_BATCH: usize = 16;
const BATCH_CELLS: [usize; 2] = [1 << 20, 1 << 23];

/// Making a graph costs about as much as so many launches, so a batch first has to cost that.
const LAUNCHES_FOR_A_GRAPH: usize = 40;

/// At this many different batches, all are forgotten but the graphs that are in use.
const KEPT_BATCHES: usize = 2048;

#[derive(Clone, Default, PartialEq, Eq)]
struct Batch {
    /// Each with its groups, and the start of its parameters.
    launches: Vec<(Code, u32, usize)>,
    parameters: Vec<u64>,
}

/// By one word, since hashing all of them would take longer than recording them has.
impl Hash for Batch {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let mix = |sum: u64, word: &u64| sum.rotate_left(7).wrapping_add(*word);
        hasher.write_u64(self.parameters.iter().fold(0, mix));
    }
}

#[derive(Default)]
pub(super) struct Batches {
    /// It is for the main stream, unless it is about to go out.
    open: Batch,
    cells: usize,
    /// Those that have gone out.
    pub(super) launches_since_a_wait: usize,
    /// Each with its runs, which for a graph are those since the record was last full.
    seen: HashMap<Batch, (usize, Option<Graph>)>,
}

/// One that is ready to run.
struct Graph {
    card: &'static Card,
    instance: Handle,
}

impl Cuda {
    /// The words are `in_memory` if the function takes them from there.
    pub(super) fn record_launch(
        &mut self,
        function: &Function,
        dispatch: Dispatch,
        in_memory: Option<GpuMemory>,
    ) -> Result<()> {
        let Dispatch { arrays, parameters, groups, cells, timer, .. } = dispatch;
        let stream = self.streams.current()?;
        let is_alone = stream != MAIN || timer.is_some();
        if is_alone {
            self.submit()?;
        }
        self.streams.count(stream);
        let is_read_only = function.is_read_only.iter().chain(&[true]);
        for (array, is_read_only) in arrays.iter().chain(&in_memory).zip(is_read_only) {
            self.order(stream, allocation_of(array).0, !is_read_only)?;
        }

        let addresses = arrays.iter().chain(&in_memory).map(|array| allocation_of(array).1);
        let words = if in_memory.is_none() { function.words } else { 0 };
        let words = parameters.iter().copied().chain(std::iter::repeat(0)).take(words);
        self.batches.push(function.code, groups, addresses.chain(words));
        self.batches.cells = self.batches.cells.saturating_add(cells);
        let stream = self.streams.handle(stream);
        match timer {
            Some(timer) => {
                self.timestamps.around(stream, timer, || self.batches.run(self.card, stream))
            }
            None if is_alone || self.batches.is_due() => self.batches.run(self.card, stream),
            None => Ok(()),
        }
    }

    pub(super) fn submit(&mut self) -> Result<()> {
        self.batches.run(self.card, self.streams.handle(MAIN))
    }
}

impl Batches {
    /// The `parameters` must be all that the code takes, and its arrays must outlast the next run.
    pub(super) fn push(
        &mut self,
        code: Code,
        groups: usize,
        parameters: impl Iterator<Item = u64>,
    ) {
        self.open.launches.push((code, groups as u32, self.open.parameters.len()));
        self.open.parameters.extend(parameters);
    }

    fn is_due(&self) -> bool {
        let gone = self.launches_since_a_wait;
        let launches = gone.clamp(SHORTEST_BATCH, LONGEST_BATCH);
        self.open.launches.len() >= launches || self.cells >= BATCH_CELLS[usize::from(gone > 0)]
    }

    pub(super) fn run(&mut self, card: &'static Card, stream: Handle) -> Result<()> {
        let Self { open, seen, .. } = self;
        if open.launches.is_empty() {
            return Ok(());
        }
        let api = card.enter();
        let outcome = match graph_of(open, seen, card) {
            // SAFETY: it has the addresses of the open batch, whose arrays exist.
            Some(graph) => api.check(unsafe { (api.launch_graph)(graph, stream) }),
            None => open.launches.iter().try_for_each(|&(code, groups, start)| {
                // SAFETY: those are the parameters that its code takes.
                unsafe { launch(api, stream, code, groups, &open.parameters[start..]) }
            }),
        };
        self.launches_since_a_wait += open.launches.len();
        open.launches.clear();
        open.parameters.clear();
        self.cells = 0;
        outcome
    }
}

/// Notes that `batch` is about to run, and gives its graph if that pays.
fn graph_of(
    batch: &Batch,
    seen: &mut HashMap<Batch, (usize, Option<Graph>)>,
    card: &'static Card,
) -> Option<Handle> {
    // A single launch is no faster as a graph.
    if batch.launches.len() == 1 {
        return None;
    }
    match seen.get_mut(batch) {
        Some((runs, Some(graph))) => {
            *runs = 1;
            return Some(graph.instance);
        }
        Some((runs, none)) if *runs * batch.launches.len() >= LAUNCHES_FOR_A_GRAPH => {
            // Where there is no room for one, the launches run by themselves.
            *runs = 1;
            return Some(none.insert(Graph::of(card, batch).ok()?).instance);
        }
        Some((runs, _)) => *runs += 1,
        None => {
            if seen.len() >= KEPT_BATCHES {
                seen.retain(|_, (runs, graph)| graph.is_some() && std::mem::take(runs) > 0);
            }
            seen.insert(batch.clone(), (1, None));
        }
    }
    None
}

/// # Safety
/// The `parameters` must begin with all that the code takes, and its arrays must outlast it.
unsafe fn launch(
    api: &Api,
    stream: Handle,
    Code { handle, threads, shared_bytes }: Code,
    groups: u32,
    parameters: &[u64],
) -> Result<()> {
    let only = &parameters.as_ptr();
    // SAFETY: passed on to the caller.
    api.check(unsafe {
        (api.launch)(
            handle,
            groups,
            1,
            1,
            threads,
            1,
            1,
            shared_bytes,
            stream,
            only,
            std::ptr::null(),
        )
    })
}

impl Graph {
    /// A chain, in which each launch follows the one before.
    fn of(card: &'static Card, batch: &Batch) -> Result<Self> {
        let api = card.api;
        // SAFETY: the driver copies each node's parameters, which are those that its code takes. An
        // instance does not need its graph.
        unsafe {
            let graph = api.get(|graph| (api.new_graph)(graph, 0))?;
            let mut last = Vec::new();
            let added = batch.launches.iter().try_for_each(|&(code, groups, start)| {
                let kernel = KernelNode {
                    function: code.handle,
                    grid: [groups, 1, 1],
                    block: [code.threads, 1, 1],
                    shared_bytes: code.shared_bytes,
                    parameters: &batch.parameters[start..].as_ptr(),
                    extra: std::ptr::null(),
                };
                let add = |node: &mut _| {
                    (api.add_kernel_node)(node, graph, last.as_ptr(), last.len(), &kernel)
                };
                api.get(add).map(|node| last = vec![node])
            });
            let instance = added.and_then(|()| api.get(|new| (api.instantiate)(new, graph, 0)));
            let _ = (api.destroy_graph)(graph);
            Ok(Self { card, instance: instance? })
        }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the driver keeps one that is running until it has ended.
        let _ = unsafe { (self.card.enter().destroy_instance)(self.instance) };
    }
}
