//! Gives a kernel's shader its arrays and parameters.

use std::sync::Arc;

use super::copy::{pack, unpack};
use super::grid::{GroupGrid, Mapping};
use super::pipeline::{Pipeline, Variant, pipeline_for};
use super::wgsl::{Binding, GuardBound, NearReads, Shader, Word};
use crate::dispatch::capture::arguments::{ArrayArgument, Place};
use crate::dispatch::driver::memory::GpuMemory;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::memory::gpu::queue::Queue;
use crate::dispatch::memory::gpu::{Gpu, GpuBuffer};
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::frame::Range;
use crate::dispatch::shape::geometry::Geometry;
use crate::dispatch::shape::guard::Guard;
use crate::dispatch::shape::parts::slabs;
use crate::error::{Result, bail, lock};
use crate::kernel::leaf::Leaf;
use crate::kernel::program::Access;
use crate::kernel::site::TypedKernel;
use crate::layout::{Cells, Index};

/// What a group's copies of scatter targets may take of its memory.
const SCATTER_COPY_BYTES: usize = 16 << 10;

/// Few enough that joining their copies is cheap, and enough to fill a large GPU.
const GROUPS_WITH_COPIES: usize = 1024;

/// A launch whose arrays are all in the GPU's memory.
pub(super) struct GpuLaunch<'a> {
    pub(super) gpu: &'a Arc<Gpu>,
    pub(super) launch: &'a Launch<'a>,
    pub(super) typed: &'a TypedKernel,
    pub(super) mapping: Mapping,
    /// The groups that may run at once; more are reached by a grid-stride loop.
    pub(super) most_running: usize,
    /// What the entry point builds in, beyond what is known here.
    pub(super) settings: Vec<usize>,
    /// The arrays whose own cell the entry point uses after the kernel.
    pub(super) kept: Vec<usize>,
    /// If the entry point gives the kernel its stepped field.
    pub(super) near_reads: Option<NearReads>,
    /// The offsets from its index at which a thread runs the kernel.
    pub(super) stretch: Cells,
    pub(super) strided: bool,
    /// Scratch has no memory of its own.
    pub(super) arrays: Vec<(Option<GpuMemory>, Geometry)>,
    /// The arrays above one binding of which a dispatch binds only what it uses, if that fits.
    pub(super) windowed: Vec<usize>,
    /// For each array, the scalars of it that a group has in its own memory.
    in_group: Vec<usize>,
    /// The copies of the slices and ndarrays that the kernel uses, by their number.
    copies: Vec<(usize, GpuBuffer)>,
}

/// What a dispatch needs besides the kernel's own captures.
#[derive(Clone, Copy, Default)]
pub(super) struct Extras<'a> {
    pub(super) buffers: &'a [&'a GpuMemory],
    pub(super) words: &'a [u64],
    /// For [`Word::HasBegun`].
    pub(super) has_begun: bool,
}

impl<'a> Extras<'a> {
    pub(super) fn of(buffers: &'a [&'a GpuMemory], words: &'a [u64]) -> Self {
        Self { buffers, words, has_begun: false }
    }
}

impl<'a> GpuLaunch<'a> {
    /// Takes the `mapping` that is given, else the one that the launch needs for `range`.
    pub(super) fn new(
        gpu: &'a Arc<Gpu>,
        launch: &'a Launch,
        range: &Range,
        mapping: Option<Mapping>,
    ) -> Result<Self> {
        launch.report_checks(&[]);
        let typed = launch.typed.as_deref().expect("a launch on a GPU has a typed form");
        let mut arrays = Vec::with_capacity(launch.arrays().len());
        let mut copies = Vec::new();
        for (number, array) in launch.arrays().iter().enumerate() {
            arrays.push(match array.place {
                Place::Scratch => (None, array.geometry),
                Place::Device(buffer) => (Some(buffer.on_gpu().memory.clone()), array.geometry),
                Place::Host(_) if let Some(written) = launch.arguments.reread_by(number) => {
                    Clone::clone(&arrays[written])
                }
                Place::Host(_) => {
                    let geometry = Geometry::packed(array.geometry.cells);
                    let copy = GpuBuffer::zeroed(
                        gpu,
                        geometry.length().saturating_mul(array.ty.element.bytes()),
                    )?;
                    copy_to_gpu(launch, array, &copy)?;
                    let memory = copy.memory.clone();
                    copies.push((number, copy));
                    (Some(memory), geometry)
                }
            });
        }
        let can_count = launch.dimensions == 1 || range.len() < 1 << 31;
        // A copy for each group pays only if it gets many contributions.
        let mut room = if can_count && launch.frame.team.is_none() {
            SCATTER_COPY_BYTES.min(range.len() / 16)
        } else {
            0
        };
        let in_group = launch.arrays().iter().zip(&arrays).map(|(array, (_, geometry))| {
            if !matches!(array.ty.access, Access::Scatter(_)) && !array.is_scratch() {
                return 0;
            }
            let cells = geometry.length().div_ceil(geometry.split.count);
            let bytes = cells * array.ty.element.bytes();
            let scalars =
                geometry.length() * array.ty.element.components().1 / geometry.split.count;
            match array.ty.access {
                Access::Scatter(_) if bytes <= room => room -= bytes,
                _ if array.is_scratch() => {}
                _ => return 0,
            }
            scalars
        });
        let (in_group, Launch { frame, settings, label, .. }): (Vec<_>, _) =
            (in_group.collect(), launch);
        let has_copies = frame.team.is_none() && in_group.iter().any(|&scalars| scalars > 0);
        let by_items = has_copies
            || typed.asks_for_settings
            || settings.group_size.or(settings.grid).is_some();
        let mapping = mapping.unwrap_or(match &frame.team {
            Some(team) => Mapping::Teams(team.size * lanes_for(gpu, team.vector_length, typed)),
            None if by_items => Mapping::Items(frame.group_size),
            None => Mapping::Boxes,
        });
        if mapping != Mapping::Boxes && !can_count {
            bail!(
                Unsupported,
                "kernel `{label}` takes its {} indices in order, which over several axes a GPU \
                 does for fewer than 2^31; launch it in parts",
                range.len()
            );
        }
        let most_running =
            frame.grid.unwrap_or(if has_copies { GROUPS_WITH_COPIES } else { usize::MAX });
        let strided = range.step() != Index::splat(1);
        let mut placed = Self {
            gpu,
            launch,
            typed,
            mapping,
            most_running,
            settings: Vec::new(),
            kept: Vec::new(),
            near_reads: None,
            stretch: Cells::between(Index::splat(0), Index::splat(1)),
            strided,
            arrays,
            windowed: Vec::new(),
            in_group,
            copies,
        };
        // A group's copy of a scatter target is joined to all of it.
        let is_windowed = |&array: &usize| {
            placed.arrays[array].0.as_ref().is_some_and(GpuMemory::has_windows)
                && placed.in_group[array] == 0
                && placed.alias(array).is_none()
        };
        placed.windowed = (0..placed.arrays.len()).filter(is_windowed).collect();
        Ok(placed)
    }

    /// What scratch and the copies of scatter targets take of a group's memory, at most.
    pub(super) fn bytes_in_group(&self) -> usize {
        self.in_group.iter().map(|scalars| (8 * scalars).next_multiple_of(16)).sum()
    }

    /// Brings what the kernel wrote back to the host's arrays.
    pub(super) fn finish(self) -> Result<()> {
        let copies =
            self.copies.iter().map(|(number, copy)| (&self.launch.arrays()[*number], copy));
        copies
            .filter(|(array, _)| array.ty.is_written())
            .try_for_each(|(array, copy)| copy_to_host(self.launch, array, copy))
    }

    /// For an array that is read, the written one in the same buffer. Windows can have one, and
    /// a dispatch may not bind a buffer both for reading alone and for writing.
    fn alias(&self, array: usize) -> Option<usize> {
        let arguments = self.launch.arrays();
        let own = self.arrays[array].0.as_ref().filter(|_| !arguments[array].ty.is_written())?;
        arguments.iter().zip(&self.arrays).position(|(other, (its, _))| {
            other.ty.is_written() && its.as_ref().is_some_and(|its| its.shares_memory_with(own))
        })
    }

    pub(super) fn aliases(&self) -> impl Iterator<Item = Option<usize>> {
        (0..self.arrays.len()).map(|array| self.alias(array))
    }

    fn splits(&self) -> impl Iterator<Item = bool> {
        self.arrays.iter().map(|(_, geometry)| geometry.is_split())
    }

    /// The pipeline in which `write` surrounds the kernel, which is the function `body` by then.
    pub(super) fn pipeline(
        &self,
        purpose: &'static str,
        leaves: &[Leaf],
        write: impl FnOnce(&mut Shader) -> Result<()>,
    ) -> Result<Arc<Pipeline>> {
        let Launch { label, dimensions, guards, frame, .. } = self.launch;
        let switches = guards
            .iter()
            .map(Guard::is_tested)
            .chain(self.splits())
            .chain([self.strided, self.mapping == Mapping::Boxes]);
        let settings = switches
            .map(usize::from)
            .chain([self.mapping.threads()])
            .chain(self.in_group.iter().chain(&self.settings).copied())
            .chain(self.aliases().map(|alias| alias.unwrap_or(usize::MAX)))
            .collect();
        pipeline_for(
            self.gpu,
            label,
            Some(self.typed.id),
            Variant { purpose, settings, leaves: leaves.into() },
            |shader| {
                shader.aliases = self.aliases().collect();
                shader.splits = self.splits().collect();
                shader.set_range(*dimensions, self.strided, self.mapping);
                if let Some(team) = &frame.team {
                    shader.set_team(lanes_for(self.gpu, team.vector_length, self.typed));
                }
                for (number, (array, &scalars)) in
                    self.launch.arrays().iter().zip(&self.in_group).enumerate()
                {
                    match array.ty.access {
                        _ if array.is_scratch() => shader.scratch(number, array.ty, scalars),
                        Access::Scatter(update) if scalars > 0 => {
                            shader.copy_for_each_group(number, array.ty, update, scalars)
                        }
                        _ => {}
                    }
                }
                for &array in &self.kept {
                    shader.keep_own_cell(
                        array,
                        self.launch.arrays()[array].ty.element.components().0,
                    );
                }
                self.near_reads.iter().for_each(|reads| shader.take_from_variables(reads));
                shader.kernel(&self.typed.program, guards)?;
                write(shader)
            },
        )
    }

    pub(super) fn dispatch(
        &self,
        pipeline: &Pipeline,
        grid: &GroupGrid,
        groups: usize,
        extras: &Extras,
    ) -> Result<()> {
        self.record(&mut lock(&self.gpu.queue), pipeline, grid, groups, extras)
    }

    pub(super) fn record(
        &self,
        queue: &mut Queue,
        pipeline: &Pipeline,
        grid: &GroupGrid,
        groups: usize,
        extras: &Extras,
    ) -> Result<()> {
        let mut ticket = 0;
        if pipeline.bindings.contains(&Binding::Fault) {
            if queue.faults.is_full() {
                queue.fence()?;
            }
            let Launch { label, dimensions, typed, guards, .. } = self.launch;
            ticket = queue.faults.ticket((label, *dimensions), typed.as_ref(), guards);
        }
        // For each array, the elements before its window, if any has one.
        let mut skipped = vec![0; if self.windowed.is_empty() { 0 } else { self.arrays.len() }];
        let buffers = pipeline.bindings.iter().map(|binding| match *binding {
            Binding::Array(array) if skipped.is_empty() => self.memory(array).clone(),
            Binding::Array(array) => {
                let window;
                (window, skipped[array]) = self.window(array, &grid.hull);
                window
            }
            Binding::Fault => queue.faults.record.clone(),
            Binding::Extra(extra) => extras.buffers[extra].clone(),
        });
        let buffers: Vec<_> = buffers.collect();
        let words = pipeline.words.iter().map(|word| match *word {
            Word::Range(what, axis) => grid.axis(what, axis),
            Word::Grid(fact) => grid.fact(fact, groups, &self.launch.frame),
            Word::Origin(array) => {
                let origin = self.arrays[array].1.offset(Index::splat(0)) as u64;
                match skipped.is_empty() {
                    true => origin,
                    false => origin.wrapping_sub(skipped[self.alias(array).unwrap_or(array)]),
                }
            }
            Word::Stride(array, axis) => self.arrays[array].1.strides[axis] as u64,
            Word::ComponentStride(array) => self.arrays[array].1.split.stride as u64,
            Word::Guard(array, bound, axis) => {
                let guard = &self.launch.guards[array];
                (match bound {
                    GuardBound::ReadableBegin => guard.readable.begin()[axis],
                    GuardBound::ReadableEnd => guard.readable.end()[axis],
                    GuardBound::OwnedBegin => guard.owned.begin()[axis],
                    GuardBound::OwnedEnd => guard.owned.end()[axis],
                    GuardBound::Radius => guard.radius[axis],
                    GuardBound::Period => {
                        i64::from(guard.wraps_rows) * guard.owned.shape()[axis] as i64
                    }
                }) as u64
            }
            Word::LacksCorners(array) => self.launch.guards[array].lacks_corners.into(),
            Word::Parameter(parameter) => self.launch.arguments.parameters[parameter],
            Word::Ticket => ticket as u64,
            Word::HasBegun => extras.has_begun.into(),
            Word::Extra(extra) => extras.words[extra],
        });
        pipeline.launch(queue, &buffers, &words.collect::<Vec<_>>(), groups, grid.range.len())
    }
}

fn copy_to_gpu(launch: &Launch, array: &ArrayArgument, copy: &GpuBuffer) -> Result<()> {
    let on_gpu = &Geometry::packed(array.geometry.cells);
    let bytes = array.ty.element.bytes();
    let host = array.host_pointer().expect("an array that is not on the GPU is on the host");
    for slab in slabs(on_gpu.cells, bytes) {
        let mut packed = vec![0u8; slab.len() * bytes];
        let packing = CopyList::packing(bytes, &array.geometry, &[slab]);
        // SAFETY: the slab is part of the borrowed array, and `packed` has room for it.
        unsafe { packing.run_on_host(launch.device.host_threads(), host, packed.as_mut_ptr()) };
        unpack(copy, &[(&CopyList::unpacking(bytes, on_gpu, &[slab]), &packed)])?;
    }
    Ok(())
}

fn copy_to_host(launch: &Launch, array: &ArrayArgument, copy: &GpuBuffer) -> Result<()> {
    let on_gpu = &Geometry::packed(array.geometry.cells);
    let bytes = array.ty.element.bytes();
    let host = array.host_pointer().expect("an array that is not on the GPU is on the host");
    for slab in slabs(on_gpu.cells, bytes) {
        let mut packed = vec![0u8; slab.len() * bytes];
        pack(copy, &mut [(&CopyList::packing(bytes, on_gpu, &[slab]), &mut packed)])?;
        let unpacking = CopyList::unpacking(bytes, &array.geometry, &[slab]);
        // SAFETY: the slab is part of an array that is borrowed exclusively, and `packed` holds it.
        unsafe { unpacking.run_on_host(launch.device.host_threads(), packed.as_ptr(), host) };
    }
    Ok(())
}

/// The GPU's threads for each thread of a team. Lanes need subgroup operations to work
/// together, so where those are narrower or missing, each does the work of several.
/// So it does if they pass values through memory, which a subgroup's barrier does not order.
fn lanes_for(gpu: &Gpu, vector_length: usize, kernel: &TypedKernel) -> usize {
    if gpu.info.adapter.has_subgroups && !kernel.lanes_share_memory {
        vector_length.min(gpu.limits().narrowest_subgroup)
    } else {
        1
    }
}

/// Dispatches a shader that holds no user's kernel.
pub(super) fn dispatch_plain(
    gpu: &Gpu,
    pipeline: &Pipeline,
    groups: usize,
    cells: usize,
    extras: &Extras,
) -> Result<()> {
    let mut queue = lock(&gpu.queue);
    let buffers = pipeline.bindings.iter().map(|binding| match *binding {
        Binding::Extra(extra) => extras.buffers[extra].clone(),
        Binding::Fault => {
            queue.faults.expect_a_join();
            queue.faults.record.clone()
        }
        Binding::Array(_) => unreachable!("only a kernel has arrays"),
    });
    let buffers: Vec<_> = buffers.collect();
    let words = pipeline.words.iter().map(|word| match *word {
        Word::HasBegun => extras.has_begun.into(),
        Word::Extra(extra) => extras.words[extra],
        _ => unreachable!("only a kernel has other words"),
    });
    pipeline.launch(&mut queue, &buffers, &words.collect::<Vec<_>>(), groups, cells)
}
