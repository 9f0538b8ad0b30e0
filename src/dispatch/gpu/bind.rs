//! Gives a kernel's shader its arrays and parameters.

use std::sync::Arc;

use wgpu::Buffer;

use super::Gpu;
use super::buffer::GpuBuffer;
use super::grid::Grid;
use super::pipeline::{Pipeline, Variant};
use super::wgsl::{Binding, Bound, Shader, Word};
use crate::dispatch::arguments::{ArrayArgument, Place};
use crate::dispatch::buffer::{Memory, slabs};
use crate::dispatch::copy::CopyList;
use crate::dispatch::cpu;
use crate::dispatch::geometry::Geometry;
use crate::dispatch::launch::{Launch, Range};
use crate::dispatch::reduce::Leaf;
use crate::error::{Result, lock};
use crate::kernel::site::TypedKernel;
use crate::layout::Index;

/// A launch whose arrays are all in the GPU's memory.
pub(super) struct Resident<'a> {
    pub(super) gpu: &'a Arc<Gpu>,
    pub(super) launch: &'a Launch<'a>,
    pub(super) typed: &'a TypedKernel,
    arrays: Vec<(Buffer, Geometry)>,
    /// The copies of the slices and ndarrays that the kernel uses, by their number.
    copies: Vec<(usize, GpuBuffer)>,
}

/// What a dispatch needs besides the kernel's own captures.
#[derive(Default)]
pub(super) struct Extras<'a> {
    pub(super) buffers: &'a [&'a Buffer],
    pub(super) words: &'a [u64],
}

impl<'a> Resident<'a> {
    pub(super) fn new(gpu: &'a Arc<Gpu>, launch: &'a Launch) -> Result<Self> {
        let typed = launch.typed.as_deref().expect("a launch on a GPU has a typed form");
        let mut resident = Self { gpu, launch, typed, arrays: Vec::new(), copies: Vec::new() };
        for (number, array) in launch.arrays().iter().enumerate() {
            if let Place::Device(buffer) = array.place
                && let Memory::Gpu(buffer) = &buffer.memory
            {
                resident.arrays.push((buffer.buffer.clone(), array.geometry));
                continue;
            }
            let geometry = Geometry::packed(array.geometry.cells);
            let copy =
                GpuBuffer::zeroed(gpu, geometry.length().saturating_mul(array.ty.element.bytes()))?;
            resident.transfer(array, &copy, Direction::ToGpu)?;
            resident.arrays.push((copy.buffer.clone(), geometry));
            resident.copies.push((number, copy));
        }
        Ok(resident)
    }

    /// Brings what the kernel wrote back to the host's arrays.
    pub(super) fn finish(self) -> Result<()> {
        let copies =
            self.copies.iter().map(|(number, copy)| (&self.launch.arrays()[*number], copy));
        copies
            .filter(|(array, _)| array.ty.written)
            .try_for_each(|(array, copy)| self.transfer(array, copy, Direction::ToHost))
    }

    fn transfer(
        &self,
        array: &ArrayArgument,
        copy: &GpuBuffer,
        direction: Direction,
    ) -> Result<()> {
        let (on_host, on_gpu) = (&array.geometry, &Geometry::packed(array.geometry.cells));
        let (bytes, threads) = (array.ty.element.bytes(), self.launch.device.host_threads());
        let host = array.host_pointer().expect("an array that is not on the GPU is on the host");
        for slab in slabs(on_host.cells, bytes) {
            let mut packed = vec![0u8; slab.len() * bytes];
            if let Direction::ToGpu = direction {
                // SAFETY: the slab is part of the borrowed array, and `packed` has room for it.
                unsafe {
                    cpu::copy(
                        threads,
                        &CopyList::packing(bytes, on_host, &[slab]),
                        host,
                        packed.as_mut_ptr(),
                    )
                };
                copy.unpack(&[(&CopyList::unpacking(bytes, on_gpu, &[slab]), &packed)])?;
            } else {
                copy.pack(&mut [(&CopyList::packing(bytes, on_gpu, &[slab]), &mut packed)])?;
                // SAFETY: as above, and a written array is borrowed exclusively.
                unsafe {
                    cpu::copy(
                        threads,
                        &CopyList::unpacking(bytes, on_host, &[slab]),
                        packed.as_ptr(),
                        host,
                    )
                };
            }
        }
        Ok(())
    }

    /// The pipeline in which `write` surrounds the kernel, which is the function `body` by then.
    pub(super) fn pipeline(
        &self,
        purpose: &'static str,
        range: &Range,
        leaves: &[Leaf],
        write: impl FnOnce(&mut Shader) -> Result<()>,
    ) -> Result<Arc<Pipeline>> {
        let Launch { label, dimensions, guards, .. } = self.launch;
        let strided = range.step() != Index::splat(1);
        let settings =
            guards.iter().map(|guard| guard.checked).chain([strided]).map(usize::from).collect();
        self.gpu.pipeline(
            label,
            Some(self.typed.id),
            Variant { purpose, settings, leaves: leaves.to_vec() },
            |shader| {
                shader.set_range(*dimensions, strided);
                shader.kernel(&self.typed.program, guards);
                write(shader)
            },
        )
    }

    pub(super) fn dispatch(
        &self,
        pipeline: &Pipeline,
        grid: &Grid,
        groups: usize,
        extras: &Extras,
    ) -> Result<()> {
        let (mut queue, mut ticket) = (lock(&self.gpu.queue), 0);
        if pipeline.bindings.contains(&Binding::Fault) {
            if queue.faults.is_full() {
                queue.fence()?;
            }
            ticket = queue.faults.ticket(self.launch);
        }
        let buffers = pipeline.bindings.iter().map(|binding| match *binding {
            Binding::Array(array) => self.arrays[array].0.clone(),
            Binding::Fault => queue.faults.record.clone(),
            Binding::Extra(extra) => extras.buffers[extra].clone(),
        });
        let buffers = buffers.collect();
        let words = pipeline.words.iter().map(|word| match *word {
            Word::Range(what, axis) => grid.word(what, axis),
            Word::Origin(array) => self.arrays[array].1.offset(Index::splat(0)) as u64,
            Word::Stride(array, axis) => self.arrays[array].1.strides[axis] as u64,
            Word::Guard(array, bound, axis) => {
                let guard = &self.launch.guards[array];
                (match bound {
                    Bound::ReadableBegin => guard.readable.begin()[axis],
                    Bound::ReadableEnd => guard.readable.end()[axis],
                    Bound::OwnedBegin => guard.owned.begin()[axis],
                    Bound::OwnedEnd => guard.owned.end()[axis],
                    Bound::Radius => guard.radius[axis],
                }) as u64
            }
            Word::LacksCorners(array) => self.launch.guards[array].lacks_corners.into(),
            Word::Parameter(parameter) => self.launch.arguments.parameters[parameter],
            Word::Ticket => ticket as u64,
            Word::Extra(extra) => extras.words[extra],
        });
        queue.dispatch(pipeline, buffers, &words.collect::<Vec<_>>(), groups, grid.range.len());
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Direction {
    ToGpu,
    ToHost,
}

impl Gpu {
    /// Dispatches a shader that holds no user's kernel.
    pub(super) fn dispatch_plain(
        &self,
        pipeline: &Pipeline,
        groups: usize,
        cells: usize,
        extras: &Extras,
    ) {
        let buffers = pipeline.bindings.iter().map(|binding| match *binding {
            Binding::Extra(extra) => extras.buffers[extra].clone(),
            _ => unreachable!("only a kernel has other bindings"),
        });
        let words = pipeline.words.iter().map(|word| match *word {
            Word::Extra(extra) => extras.words[extra],
            _ => unreachable!("only a kernel has other words"),
        });
        lock(&self.queue).dispatch(
            pipeline,
            buffers.collect(),
            &words.collect::<Vec<_>>(),
            groups,
            cells,
        );
    }
}
