//! A kernel that is ready to run: its device, its typed form, and a guard for each array.

use std::sync::Arc;

use super::arguments::{Arguments, ArrayArgument, Place};
use super::cpu;
use super::device::Device;
use super::ghosts::Reading;
use super::guard::{Fault, Guard};
use super::kernel::{Launchable, Parts};
use super::policy::Tuning;
use crate::error::{Error, Result, bail};
use crate::kernel::reach::{Reach, Read};
use crate::kernel::site::TypedKernel;
use crate::layout::{AXES, StridedBox};

/// The indices of one launch, or of a part of it.
pub(crate) type Range = StridedBox<AXES>;

pub(crate) struct Launch<'a> {
    pub(crate) label: &'a str,
    pub(crate) dimensions: usize,
    pub(crate) arguments: &'a Arguments<'a>,
    pub(crate) device: Device,
    pub(crate) tuning: Tuning,
    /// Absent for a closure.
    pub(crate) typed: Option<Arc<TypedKernel>>,
    reach: Option<Arc<Reach>>,
    pub(crate) guards: Vec<Guard>,
}

impl<'a> Launch<'a> {
    /// Chooses the device and types the kernel. Before it runs, each array must be admitted.
    pub(crate) fn new(
        label: &'a str,
        dimensions: usize,
        Parts { arguments, description }: Parts<'a>,
        device: Option<Device>,
        tuning: Tuning,
    ) -> Result<Self> {
        let device = choose_device(label, arguments, device)?;
        let typed = description.map(|(site, instance)| site.typed(instance, &arguments.captures));
        let typed =
            typed.transpose().map_err(|error| error.context(format_args!("kernel `{label}`")))?;
        if typed.is_none() && device.as_gpu().is_some() {
            bail!(
                Unsupported,
                "kernel `{label}` is a plain closure, which cannot run on a GPU; write it with \
                 `kernel!`, or choose the device cpu"
            );
        }
        let reach = typed.as_ref().map(|typed| typed.reach(&arguments.parameters));
        let guards = arguments.arrays.iter().enumerate().map(|(number, array)| {
            Guard::new(number, array.name, array.ty.dimensions, array.geometry.cells)
        });
        Ok(Self {
            label,
            dimensions,
            arguments,
            device,
            tuning,
            typed,
            reach,
            guards: guards.collect(),
        })
    }

    /// A launch that is local to the rank, with every array admitted for `range`.
    pub(crate) fn local(
        label: &'a str,
        dimensions: usize,
        parts: Parts<'a>,
        range: &Range,
        device: Option<Device>,
        tuning: Tuning,
    ) -> Result<Self> {
        let mut launch = Self::new(label, dimensions, parts, device, tuning)?;
        (0..launch.guards.len()).try_for_each(|array| launch.admit(array, range))?;
        launch.note_writes(range);
        Ok(launch)
    }

    pub(crate) fn arrays(&self) -> &'a [ArrayArgument<'a>] {
        &self.arguments.arrays
    }

    /// How the kernel reads `array`, if that is known.
    pub(crate) fn reads(&self, array: usize) -> Option<&[Read]> {
        self.reach.as_ref().map(|reach| &reach.0[array][..])
    }

    /// Whether each cell that the kernel writes in `array` is replaced without being read.
    pub(crate) fn overwrites(&self, array: usize) -> Option<bool> {
        let outputs = &self.typed.as_ref()?.program.outputs;
        Some(outputs.iter().any(|output| output.array == array && output.overwrites()))
    }

    /// Makes sure that over `range` the kernel stays within `array` and its fresh ghosts.
    pub(crate) fn admit(&mut self, array: usize, range: &Range) -> Result<()> {
        let (argument, hull) = (&self.arrays()[array], range.hull());
        if hull.is_empty() {
            return Ok(());
        }
        if argument.ty.written {
            if !argument.geometry.cells.covers(&hull) {
                let (label, name) = (self.label, argument.name);
                let [range, cells] =
                    [hull, argument.geometry.cells].map(|b| b.shown(self.dimensions));
                bail!(
                    InvalidInput,
                    "kernel `{label}` writes `{name}` over {range}, but on this rank `{name}` has \
                     the cells {cells}; take the range from it with `RangePolicy::from_view`"
                );
            }
            return Ok(());
        }
        let guard = &mut self.guards[array];
        if let Some(field) = argument.field {
            guard.restrict(field.ghosts.owned, field.ghosts.fresh());
        }
        let fault = self
            .reach
            .as_ref()
            .and_then(|reach| guard.prove(&reach.0[array], &hull, self.dimensions));
        fault.map_or(Ok(()), |fault| Err(self.explain(&fault)))
    }

    /// Marks the ghosts of the written fields stale, as far as `range` makes them so.
    pub(crate) fn note_writes(&self, range: &Range) {
        let hull = range.hull();
        for (number, array) in self.arrays().iter().enumerate() {
            if let Some(field) = array.field.filter(|_| array.ty.written) {
                let overwrites = self.overwrites(number).unwrap_or(true);
                field.ghosts.note_write(&hull, range.len() == hull.len(), overwrites);
            }
        }
    }

    /// Keeps other threads from filling the ghosts that this launch reads.
    pub(crate) fn hold_ghosts(&self) -> Result<Vec<Reading<'a>>> {
        let read = self.arrays().iter().filter(|array| !array.ty.written);
        read.filter_map(|array| Some(array.field?.ghosts.read())).collect()
    }

    pub(crate) fn explain(&self, fault: &Fault) -> Error {
        self.guards[fault.array].explain(self.label, self.dimensions, fault)
    }

    /// Runs `kernel`, from which this launch was made, over a part of the admitted range.
    pub(crate) fn run<K: Launchable<D, Output = ()>, const D: usize>(
        &self,
        kernel: &K,
        range: &Range,
    ) -> Result<()> {
        if range.len() == 0 {
            return Ok(());
        }
        let _ghosts = self.hold_ghosts()?;
        match self.device.as_gpu() {
            Some(gpu) => gpu.for_each(self, range),
            None => cpu::for_each(self, kernel, range),
        }
    }
}

fn choose_device(label: &str, arguments: &Arguments, wanted: Option<Device>) -> Result<Device> {
    let mut homes = arguments.arrays.iter().filter_map(|array| match array.place {
        Place::Device(buffer) => Some((array.name, &buffer.device)),
        Place::Host(_) => None,
    });
    let first_home = || homes.clone().next().map(|(_, device)| device.clone());
    let device = wanted.or_else(first_home).unwrap_or_else(Device::current);
    match homes.find(|(_, home)| !home.shares_memory_with(&device)) {
        Some((name, home)) => bail!(
            InvalidInput,
            "kernel `{label}` runs on {device}, but `{name}` lives on another device, {home}; \
             make all its arrays from one context"
        ),
        None => Ok(device),
    }
}
