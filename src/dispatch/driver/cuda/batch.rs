//! Launches, of which long runs of small ones become graphs when they repeat.
//!
//! A launch of its own costs more than a small kernel takes, both on the host and on the card. So such
//! runs are gathered into batches, and a batch that is seen again, with the same arrays and
//! parameters, is replayed as one graph. The code that launches need not know that it repeats.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use super::Cuda;
use super::api::{Api, Handle, KernelNode};
use super::card::Card;
use super::compile::{Code, Function};
use super::memory::allocation_of;
use super::streams::MAIN;
use crate::dispatch::driver::Dispatch;
use crate::error::Result;

/// So many launches after a wait go out at once, since the card is idle.
const PROMPT_LAUNCHES: usize = 8;

/// A batch goes out when it is this long, or has so many cells that the card is busy for a while.
const BATCH_LAUNCHES: usize = 16;
const BATCH_CELLS: usize = 1 << 20;

/// A shorter batch is no faster as a graph.
const SHORTEST_GRAPH: usize = 3;

/// Making a graph costs as much as several runs of its launches.
const RUNS_BEFORE_A_GRAPH: u32 = 3;

/// Beyond this many different batches the record starts again.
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
    pub(super) launches_since_a_wait: usize,
    seen: HashMap<Batch, (u32, Option<Graph>)>,
}

/// One that is ready to run.
struct Graph {
    card: &'static Card,
    instance: Handle,
}

impl Cuda {
    pub(super) fn record_launch(&mut self, dispatch: Dispatch) -> Result<()> {
        let Dispatch { module, arrays, parameters, groups, cells, timer } = dispatch;
        let function: &Function = module.downcast_ref().expect("this driver has compiled it");
        let in_memory =
            function.has_words_in_memory.then(|| self.holding(parameters)).transpose()?;
        let stream = self.streams.current()?;
        let is_alone = stream != MAIN || timer.is_some() || cells >= BATCH_CELLS;
        if is_alone {
            self.submit()?;
        }
        self.streams.count(stream);
        let is_read_only = function.is_read_only.iter().chain(&[true]);
        for (array, is_read_only) in arrays.iter().chain(&in_memory).zip(is_read_only) {
            self.order(stream, allocation_of(array).0, !is_read_only)?;
        }

        let Batches { open, launches_since_a_wait, .. } = &mut self.batches;
        open.launches.push((function.code, groups as u32, open.parameters.len()));
        open.parameters.extend(arrays.iter().chain(&in_memory).map(|array| allocation_of(array).1));
        if in_memory.is_none() {
            let end = open.parameters.len() + function.words;
            open.parameters.extend_from_slice(parameters);
            open.parameters.resize(end, 0);
        }
        *launches_since_a_wait += 1;
        let is_due =
            *launches_since_a_wait <= PROMPT_LAUNCHES || open.launches.len() == BATCH_LAUNCHES;
        self.batches.cells = self.batches.cells.saturating_add(cells);
        let stream = self.streams.handle(stream);
        match timer {
            Some(timer) => {
                self.timestamps.around(stream, timer, || self.batches.run(self.card, stream))
            }
            None if is_alone || is_due || self.batches.cells >= BATCH_CELLS => {
                self.batches.run(self.card, stream)
            }
            None => Ok(()),
        }
    }

    pub(super) fn submit(&mut self) -> Result<()> {
        self.batches.run(self.card, self.streams.handle(MAIN))
    }
}

impl Batches {
    fn run(&mut self, card: &'static Card, stream: Handle) -> Result<()> {
        let Self { open, seen, .. } = self;
        if open.launches.is_empty() {
            return Ok(());
        }
        let api = card.enter();
        let outcome = graph_of(open, seen, card).and_then(|graph| match graph {
            // SAFETY: it has the addresses of the open batch, whose arrays exist.
            Some(graph) => api.check(unsafe { (api.launch_graph)(graph, stream) }),
            None => open.launches.iter().try_for_each(|&(code, groups, start)| {
                // SAFETY: those are the parameters that its code takes.
                unsafe { launch(api, stream, code, groups, &open.parameters[start..]) }
            }),
        });
        open.launches.clear();
        open.parameters.clear();
        self.cells = 0;
        outcome
    }
}

/// Notes that `batch` is about to run, and gives its graph if that pays.
fn graph_of(
    batch: &Batch,
    seen: &mut HashMap<Batch, (u32, Option<Graph>)>,
    card: &'static Card,
) -> Result<Option<Handle>> {
    if batch.launches.len() < SHORTEST_GRAPH {
        return Ok(None);
    }
    match seen.get_mut(batch) {
        Some((_, Some(graph))) => return Ok(Some(graph.instance)),
        Some((RUNS_BEFORE_A_GRAPH, none)) => {
            return Ok(Some(none.insert(Graph::of(card, batch)?).instance));
        }
        Some((runs, _)) => *runs += 1,
        None => {
            if seen.len() >= KEPT_BATCHES {
                seen.clear();
            }
            seen.insert(batch.clone(), (1, None));
        }
    }
    Ok(None)
}

/// # Safety
/// The `parameters` must begin with all that the code takes, and its arrays must outlast it.
pub(super) unsafe fn launch(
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
