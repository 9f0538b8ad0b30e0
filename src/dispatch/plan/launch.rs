//! A kernel that is ready to run: its device, its typed form, and a guard for each array.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::edge::FaceLaunches;
use super::policy::{Extent, Settings};
use crate::dispatch::capture::arguments::{Arguments, ArrayArgument, Place};
use crate::dispatch::capture::kernel::Parts;
use crate::dispatch::capture::loops::Code;
use crate::dispatch::memory::capabilities::Capabilities;
use crate::dispatch::memory::device::Device;
use crate::dispatch::memory::profile::Call;
use crate::dispatch::memory::stream::Stream;
use crate::dispatch::shape::frame::{Frame, GROUP_THREADS, Range};
use crate::dispatch::shape::ghosts::{EVERYWHERE, Ghosts, PartlyFresh, Reading, Sides};
use crate::dispatch::shape::guard::{Fault, Guard};
use crate::dispatch::shape::in_flight::InFlight;
use crate::error::{Error, Result, bail, error};
use crate::kernel::bounds::{Bounds, Interval};
use crate::kernel::program::Access;
use crate::kernel::reach::{Reach, Read};
use crate::kernel::site::TypedKernel;
use crate::layout::{AXES, Cells, Layers};

pub(crate) struct Launch<'a> {
    pub(crate) label: &'a str,
    pub(crate) dimensions: usize,
    pub(crate) arguments: &'a Arguments<'a>,
    pub(crate) code: Code<'a>,
    pub(crate) device: Device,
    pub(crate) settings: Settings,
    pub(crate) frame: Frame,
    /// Absent for a closure.
    pub(crate) typed: Option<Arc<TypedKernel>>,
    /// Found when it is first needed, since an unchecked launch may never need it.
    reach: OnceLock<Arc<Reach>>,
    pub(crate) guards: Vec<Guard>,
    pub(super) edge: Option<Box<FaceLaunches<'a>>>,
    pub(crate) in_flight: InFlight,
    pub(super) call: Call,
}

impl<'a> Launch<'a> {
    /// Chooses the device and types the kernel. Before it runs, each array must be admitted.
    pub(crate) fn new(
        label: &'a str,
        dimensions: usize,
        parts: Parts<'a>,
        range: Range,
        mut settings: Settings,
    ) -> Result<Self> {
        let Parts { arguments, description, code } = parts;
        if !arguments.is_for_particles && arguments.columns.len() + arguments.ports.len() > 0 {
            bail!(
                InvalidInput,
                "kernel `{label}` gathers, deposits or uses an attribute, which only a \
                 `particle_kernel!` can"
            );
        }
        let device = choose_device(label, arguments, settings.device.take())?;
        let in_kernel = |error: Error| error.context(format_args!("kernel `{label}`"));
        let frame = frame(&device, arguments, dimensions, range, &settings).map_err(in_kernel)?;
        let typed = description
            .map(|source| source.typed(dimensions, frame.team.as_ref(), &arguments.captures));
        let typed = typed.transpose().map_err(in_kernel)?;
        if typed.is_none() && !device.capabilities().runs_any_rust {
            bail!(
                Unsupported,
                "kernel `{label}` is a plain closure, which cannot run on a GPU; write it with \
                 `kernel!`, or choose the device cpu"
            );
        }
        let guards = arguments.arrays.iter().enumerate().map(|(number, array)| {
            let mut guard =
                Guard::new(number, array.name, array.ty.dimensions, array.geometry.cells);
            // Nothing is proved of a plain closure.
            guard.is_audited = device.audits_reads && typed.is_some();
            guard
        });
        let guards = guards.collect();
        Ok(Self {
            call: Call::begin(label, &device),
            label,
            dimensions,
            arguments,
            code,
            device,
            settings,
            frame,
            typed,
            reach: OnceLock::new(),
            guards,
            edge: None,
            in_flight: InFlight::default(),
        })
    }

    /// Another launch of the same call, whose guards may come to differ.
    pub(in crate::dispatch) fn twin(&self) -> Self {
        Self {
            call: self.call.clone(),
            device: self.device.clone(),
            settings: self.settings.clone(),
            frame: self.frame.clone(),
            typed: self.typed.clone(),
            reach: self.reach.clone(),
            guards: self.guards.clone(),
            edge: None,
            in_flight: InFlight::default(),
            ..*self
        }
    }

    /// A launch that is local to the rank, with every array admitted.
    pub(crate) fn local(label: &'a str, parts: Parts<'a>, extent: Result<Extent>) -> Result<Self> {
        let Extent { dimensions, range, settings } = labelled(label, extent)?;
        let mut launch = Self::new(label, dimensions, parts, range, settings)?;
        (0..launch.guards.len()).try_for_each(|array| launch.admit(array))?;
        launch.guard_edge(&|_| EVERYWHERE, true)?;
        launch.note_writes();
        let written = launch.arrays().iter().filter(|array| array.ty.is_written());
        for (field, ty) in written.filter_map(|array| Some((array.field?, array.ty))) {
            field.identity.note_local_write();
            // What atomics leave in the ghosts is a spill, and no boundary condition.
            if matches!(ty.access, Access::Own | Access::Team) && ty.dimensions == dimensions {
                field.ghosts.define(&Cells::between(range.first(), range.end()));
            }
        }
        Ok(launch)
    }

    /// The array to which the launch itself writes its result.
    pub(crate) fn output(&self) -> &'a ArrayArgument<'a> {
        self.arrays().last().expect("this kind of launch adds its output to the kernel's arrays")
    }

    pub(crate) fn arrays(&self) -> &'a [ArrayArgument<'a>] {
        &self.arguments.arrays
    }

    /// How the kernel reads `array`, if that is known.
    pub(crate) fn reads(&self, array: usize) -> Option<&[Read]> {
        self.reach().map(|reach| reach.0.get(array).map_or(&[][..], |reads| reads))
    }

    fn reach(&self) -> Option<&Arc<Reach>> {
        let typed = self.typed.as_ref()?;
        Some(self.reach.get_or_init(|| typed.reach(&self.arguments.parameters)))
    }

    /// Those of the kernel's reads from the indices `cells`, if they are known.
    pub(crate) fn bounds(&self, cells: Cells) -> Option<Arc<Bounds>> {
        let along = |axis| Interval(cells.begin()[axis].into(), (cells.end()[axis] - 1).into());
        let range = Vec::from_iter((AXES - self.dimensions..AXES).map(along));
        Some(self.typed.as_ref()?.bounds(&self.arguments.parameters, &range))
    }

    /// Whether reads must be checked, or an array's rows have gaps.
    pub(crate) fn is_general(&self) -> bool {
        self.guards.iter().any(|guard| guard.checked) || self.has_gaps()
    }

    pub(crate) fn has_gaps(&self) -> bool {
        self.arrays().iter().any(|array| array.geometry.strides[AXES - 1] != 1)
    }

    pub(crate) fn has_split_arrays(&self) -> bool {
        self.arrays().iter().any(|array| array.geometry.is_split())
    }

    /// Whether each cell that the kernel writes in `array` is replaced without being read.
    pub(crate) fn overwrites(&self, array: usize) -> Option<bool> {
        let outputs = &self.typed.as_ref()?.program.outputs;
        Some(outputs.iter().any(|output| output.array == array && output.overwrites()))
    }

    /// Makes sure that the kernel stays within `array`, and within its fresh ghosts.
    pub(crate) fn admit(&mut self, array: usize) -> Result<()> {
        let argument = &self.arrays()[array];
        let hull = self.frame.range.hull();
        let label = self.label;
        let name = argument.name;
        self.reach();
        let reads = self.reach.get().and_then(|reach| reach.0.get(array));
        let guard = &mut self.guards[array];
        guard.is_written = argument.ty.is_written();
        match (argument.ty.access, argument.field, &self.frame.team) {
            _ if hull.is_empty() => return Ok(()),
            (Access::Own, ..) if !argument.geometry.cells.covers(&hull) => {
                let [range, cells] =
                    [hull, argument.geometry.cells].map(|b| b.shown(self.dimensions));
                bail!(
                    InvalidInput,
                    "kernel `{label}` writes `{name}` over {range}, but on this rank `{name}` has \
                     the cells {cells}; take the range from it with `RangePolicy::from_view`"
                );
            }
            (Access::Team, _, Some(team)) if argument.ty.dimensions >= self.dimensions => {
                guard.keep_to_tiles(&team.tile, &self.frame.range)
            }
            (Access::Team, ..) => bail!(
                InvalidInput,
                "kernel `{label}` writes `{name}`, which has fewer axes than the teams' tiles, so \
                 they would share its cells; use atomics or a `Scatter`"
            ),
            (Access::Read, Some(field), _) => {
                let Ghosts { owned, .. } = *field.ghosts;
                let is_enough = |PartlyFresh { layers, sides, .. }: &PartlyFresh| {
                    let is_fresh =
                        |read| is_among(read, (hull, self.dimensions), owned, (layers, sides));
                    reads.is_some_and(|reads| reads.iter().all(is_fresh))
                };
                let may_wrap = self.arguments.rereads.is_empty();
                let part = field.ghosts.partly_fresh().filter(is_enough);
                let part = part.filter(|part| may_wrap || !part.wraps_rows);
                guard.wraps_rows = part.is_some_and(|part| part.wraps_rows);
                guard.restrict(owned, part.map_or(field.ghosts.fresh(), |part| part.layers))
            }
            _ => {}
        }
        let fault = reads.and_then(|reads| guard.prove(reads, &hull, self.dimensions));
        fault.map_or(Ok(()), |fault| Err(self.explain(&fault)))
    }

    /// Marks the ghosts of the written fields stale, as far as the range makes them so.
    pub(crate) fn note_writes(&self) {
        let range = &self.frame.range;
        let hull = self.frame.range.hull();
        for (number, array) in self.arrays().iter().enumerate() {
            match (array.field, array.ty.access) {
                (None, _) | (_, Access::Read) => {}
                (Some(field), Access::Own) => {
                    let overwrites = self.overwrites(number).unwrap_or(true);
                    field.ghosts.note_write(&hull, range.len() == hull.len(), overwrites);
                }
                (Some(field), _) => field.ghosts.outdate(),
            }
        }
    }

    /// Keeps other threads from filling the ghosts that this launch reads.
    fn hold_ghosts(&self) -> Result<Vec<Reading<'a>>> {
        let read = self.arrays().iter().filter(|array| !array.ty.is_written());
        read.filter_map(|array| Some(array.field?.ghosts.read())).collect()
    }

    pub(crate) fn explain(&self, fault: &Fault) -> Error {
        self.guards[fault.array].explain(self.label, self.dimensions, fault)
    }

    /// The error for what stopped a kernel on the CPU.
    pub(crate) fn explain_panic(&self, payload: &(dyn Any + Send)) -> Error {
        match payload.downcast_ref::<Fault>() {
            Some(fault) => self.explain(fault),
            None => error!(KernelFault, "kernel `{}` {}", self.label, Error::from_panic(payload)),
        }
    }

    /// Runs `piece`, which hands work to the back end, on the launch's stream and under its label.
    pub(crate) fn issue(&self, piece: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let _ghosts = self.hold_ghosts()?;
        let launching = self.settings.stream.as_ref().and_then(Stream::begin_launch);
        let outcome = self.call.time_on(&self.device, piece);
        drop(launching);
        outcome
    }
}

/// Whether a read from a range of so many axes needs no other sides and components of these layers.
fn is_among(
    read: &Read,
    (range, dimensions): (Cells, usize),
    owned: Cells,
    (layers, sides): (&Layers, &Sides),
) -> bool {
    read.spans.iter().zip(AXES - read.spans.len()..).all(|(span, axis)| {
        let along = span.axis.map(|along| AXES - dimensions + along);
        let ends = along.map_or([0; 2], |along| [range.begin()[along], range.end()[along] - 1]);
        let is_beyond = [
            i128::from(ends[0]) + span.low < owned.begin()[axis].into(),
            i128::from(ends[1]) + span.high >= owned.end()[axis].into(),
        ];
        let has_all = |side: usize| !is_beyond[side] || read.components & !sides[axis][side] == 0;
        layers.depth[axis] == 0 || (has_all(0) && has_all(1))
    })
}

pub(crate) fn labelled<T>(label: &str, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| error.context(format_args!("kernel `{label}`")))
}

/// Checks what the policy asks of the device.
fn frame(
    device: &Device,
    arguments: &Arguments,
    dimensions: usize,
    range: Range,
    settings: &Settings,
) -> Result<Frame> {
    let Capabilities { largest_group: largest, most_scratch: most, .. } = device.capabilities();
    let group_size = settings.group_size.unwrap_or(GROUP_THREADS);
    if group_size == 0 || settings.grid == Some(0) {
        bail!(InvalidInput, "a group size or a grid of 0 runs nothing; ask for at least 1");
    }
    if group_size > largest {
        bail!(
            InvalidInput,
            "groups of {group_size} threads were asked for, but the limit of {device} is {largest}"
        );
    }
    let scratch = arguments.arrays.iter().filter(|array| array.is_scratch());
    if let Some(array) = scratch.clone().next().filter(|_| arguments.has_lanes.is_none()) {
        bail!(InvalidInput, "`{}` is scratch memory, which only a `team_kernel!` has", array.name);
    }
    let bytes = |array: &ArrayArgument| {
        let (scalar, numbers) = array.ty.element.components();
        let cell = numbers * scalar.bytes().max(device.capabilities().least_scratch_number);
        array.geometry.length().saturating_mul(cell)
    };
    let scratch = scratch.map(bytes).fold(0, usize::saturating_add);
    if scratch > most {
        bail!(
            InvalidInput,
            "it needs {scratch} bytes of scratch memory, but the limit of {device} is {most}; ask for less"
        );
    }
    let team = arguments
        .has_lanes
        .map(|has_lanes| settings.team.shape(device, has_lanes, &range, dimensions));
    Ok(Frame { range, group_size, grid: settings.grid, team: team.transpose()? })
}

pub(crate) fn choose_device(
    label: &str,
    arguments: &Arguments,
    wanted: Option<Device>,
) -> Result<Device> {
    let mut homes = arguments.arrays.iter().filter_map(|array| match array.place {
        Place::Device(buffer) => Some((array.name, &buffer.device)),
        Place::Host(_) | Place::Scratch => None,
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
