//! Checks a particle kernel against its species, and gives it the columns and the sums.
//!
//! The checks see nothing that differs between ranks, so all ranks refuse a kernel alike.

use std::array::from_fn;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::columns::Columns;
use super::container::Species;
use super::schema::Schema;
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::capture::kernel::Parts;
use crate::dispatch::capture::port::{Port, PortKind};
use crate::dispatch::memory::device::Device;
use crate::dispatch::plan::particles::stencil::{FixedPoint, Stencil};
use crate::dispatch::plan::particles::{Motion, status};
use crate::error::{Result, bail};
use crate::field::captured::fields_of;
use crate::field::captured::missing_wall;
use crate::field::storage::Storage;
use crate::field::sums::Sums;
use crate::field::wide_layout::WideLayout;
use crate::kernel::program::{Access, Program};
use crate::kernel::scalar::ScalarType;
use crate::kernel::staging::most_calls;
use crate::kernel::value::Type;
use crate::layout::AXES;

/// The cells that a particle can go beyond its rank's in one step, and still deposit here.
const SPARE_GHOSTS: usize = 2;

/// The bits of all that a particle deposits in one port. The sums of a GPU's group then fit in 64.
const AMOUNT_BITS: i32 = 48;

/// A path in f32 is no more exact than this, and a GPU adds such amounts with one atomic.
const SHORT_CURRENT_BITS: i32 = 30;

/// What a kernel does, as far as the loop must prepare for it.
#[derive(Default)]
pub(super) struct Needs {
    pub(super) source_hash: u64,
    pub(super) stencils: Vec<Stencil>,
    pub(super) writes_attributes: bool,
    pub(super) writes_position: bool,
}

impl Needs {
    pub(super) fn deposits(&self) -> bool {
        self.stencils.iter().any(|stencil| stencil.fixed_point.is_some())
    }

    /// A hash of all that must be equal for the ranks' sums and records to fit together.
    pub(super) fn signature(&self, device: &Device) -> u64 {
        let mut hasher = DefaultHasher::new();
        for stencil in &self.stencils {
            let scale = stencil.fixed_point.map(|fixed| (fixed.unit.to_bits(), fixed.is_odd));
            scale
                .map(|scale| (scale, stencil.degree, device.capabilities().deposit_format))
                .hash(&mut hasher);
        }
        hasher.finish()
    }
}

impl Species {
    pub(super) fn needs_of(&self, parts: Parts) -> Result<Needs> {
        let arguments = parts.arguments;
        let source = parts.description.expect("a macro made it");
        self.check_columns(arguments)?;
        let typed = source.typed(1, None, &arguments.captures)?;
        let program = &typed.program;
        let mut stencils = Vec::new();
        let dimensions = self.dimensions();
        for (array, field, storage) in fields_of(arguments, dimensions) {
            let layout = &storage.layout;
            if !layout.matches(&self.layout) {
                bail!(
                    InvalidInput,
                    "it mixes layouts: the particles are on {:?}, and `{}` is on {layout:?}; move both together with `repartition`",
                    self.layout,
                    field.name
                );
            }
            let Some(port) = arguments.ports.iter().position(|port| port.arrays.contains(&array))
            else {
                continue;
            };
            let earlier = stencils.iter().filter(|stencil: &&Stencil| stencil.port == port);
            let first_component = earlier.map(|stencil| stencil.components).sum();
            let Port { degree, kind, .. } = arguments.ports[port];
            let nodal = from_fn(|axis| {
                layout.axes().nth(axis).is_some_and(|wide| layout.centring().nodal()[wide])
            });
            let is_lowered = matches!(
                kind,
                PortKind::Gather { conserves_energy: true } | PortKind::Current { .. }
            );
            let stencil = Stencil {
                port,
                array,
                first_component,
                components: field.ty.element.scalar_count(),
                degree,
                degrees: from_fn(|axis| match axis < dimensions {
                    true => degree.saturating_sub(usize::from(is_lowered && !nodal[axis])),
                    false => 0,
                }),
                nodal,
                fixed_point: self.fixed_point(&arguments.ports, port, first_component, program)?,
            };
            self.check_stencil(&stencil, &arguments.ports[port], layout)?;
            if stencil.fixed_point.is_none() {
                check_walls(&stencil, field.name, storage)?;
            }
            stencils.push(stencil);
        }
        if stencils.len() != arguments.ports.iter().map(|port| port.arrays.len()).sum::<usize>() {
            bail!(
                InvalidInput,
                "it gathers or deposits with a field that does not have the particles' {dimensions} dimensions"
            );
        }
        if stencils.len() > status::MOST_STENCILS {
            bail!(
                InvalidInput,
                "it gathers and deposits with {} fields, above the limit of {}; split it in two",
                stencils.len(),
                status::MOST_STENCILS
            );
        }
        let is_stored = |array: usize| {
            program
                .outputs
                .iter()
                .any(|output| output.array == array && output.components[0].stored)
        };
        let mut written = arguments.columns.iter().filter(|(array, _)| is_stored(*array));
        Ok(Needs {
            source_hash: typed.source_hash,
            stencils,
            writes_attributes: written.clone().next().is_some(),
            writes_position: written.any(|(_, column)| {
                (self.schema.position..self.schema.position + dimensions).contains(column)
            }),
        })
    }

    fn check_columns(&self, arguments: &Arguments) -> Result<()> {
        for (number, array) in
            arguments.arrays.iter().enumerate().filter(|(_, array)| array.ty.access == Access::Own)
        {
            let is_own = |&(_, column): &(usize, usize)| {
                self.schema
                    .columns
                    .get(column)
                    .is_some_and(|(_, ty)| Type::Scalar(*ty) == array.ty.element)
                    && arguments.columns.iter().filter(|(_, other)| *other == column).count() == 1
            };
            if !arguments.columns.iter().find(|(known, _)| *known == number).is_some_and(is_own) {
                bail!(
                    InvalidInput,
                    "`{}` is not an attribute of these particles, or is one under two names",
                    array.name
                );
            }
        }
        Ok(())
    }

    fn check_stencil(&self, stencil: &Stencil, port: &Port, layout: &WideLayout) -> Result<()> {
        let name = port.name;
        let bits = port.value.components().0.bits();
        let conserves_energy = matches!(port.kind, PortKind::Gather { conserves_energy: true });
        let reach = if conserves_energy { stencil.degree / 2 + 1 } else { stencil.reach() };
        if port.value.components().0 != self.schema.real() {
            bail!(
                InvalidInput,
                "`{name}` holds f{bits}, but the particles' coordinates are f{}; use one type for both",
                self.schema.real().bits()
            );
        }
        if conserves_energy && port.degree == 0 {
            bail!(
                InvalidInput,
                "`{name}` cannot conserve energy at degree 0; use `Spline::Linear` or higher"
            );
        }
        if let PortKind::Current { dt, .. } = port.kind {
            let is_edge = |axis| stencil.nodal[axis] == (axis != stencil.first_component);
            if !(0..self.dimensions()).all(is_edge) {
                bail!(
                    InvalidInput,
                    "a current lies on edges, but component {} of `{name}` is at {}; make it with `Staggered::edges`",
                    stencil.first_component,
                    layout.shown_centring()
                );
            }
            if port.degree == 0 {
                bail!(
                    InvalidInput,
                    "`{name}` cannot conserve charge at degree 0; use `Spline::Linear` or higher"
                );
            }
            if !dt.is_normal() {
                bail!(
                    InvalidInput,
                    "the time step of `{name}` is {dt}; give the time that a path takes"
                );
            }
        }
        if port.bound().is_none() && layout.ghost_width() < reach {
            bail!(
                InvalidInput,
                "a spline of degree {} at {} reaches {reach} ghosts of `{name}`, but its ghost width is {}; build its layout with `.ghost_width({reach})`",
                stencil.degree,
                layout.shown_centring(),
                layout.ghost_width()
            );
        }
        Ok(())
    }

    /// That of a `component` of the port with this `number`. It does not depend on the particles.
    fn fixed_point(
        &self,
        ports: &[Port],
        number: usize,
        component: usize,
        program: &Program,
    ) -> Result<Option<FixedPoint>> {
        let port = &ports[number];
        let (Some(bound), name) = (port.bound(), port.name) else { return Ok(None) };
        if !(bound.is_finite() && bound >= 0.0) {
            bail!(
                InvalidInput,
                "the bound of `{name}` is {bound}; give the greatest size that an amount can have"
            );
        }
        let Some(calls) = most_calls(program, number) else {
            bail!(
                InvalidInput,
                "it deposits to `{name}` in a loop of unknown length, which could overflow the sums; loop over a short constant range"
            );
        };
        let is_f32 = self.schema.real() == ScalarType::F32;
        let mut bits = AMOUNT_BITS - calls.next_power_of_two().ilog2() as i32;
        let mut fixed = FixedPoint {
            bound: bound.abs(),
            scale: 1.0,
            unit: 1.0,
            is_odd: [false; _],
            slowness: None,
        };
        match port.kind {
            PortKind::Current { dt, .. } => {
                let spacing = &self.layout.mesh().spacing[self.layout.axes()];
                let widest = spacing.iter().copied().fold(0.0, f64::max);
                fixed.unit = spacing.get(component).unwrap_or(&widest) / dt;
                fixed.slowness = Some(dt / widest);
                fixed.is_odd = from_fn(|axis| axis != component);
                bits = if is_f32 { bits.min(SHORT_CURRENT_BITS) } else { bits };
            }
            PortKind::Deposit { has_images, .. } => fixed.is_odd = [has_images; _],
            PortKind::Gather { .. } => {}
        }
        let limit = if is_f32 { f32::MAX_EXP } else { f64::MAX_EXP } - 2;
        let scale = libm::scalbn(1.0, limit.min(bits - libm::frexp(bound).1));
        Ok(Some(FixedPoint { scale, unit: fixed.unit / scale, ..fixed }))
    }

    /// Puts in front of the workspace's sums those for each deposit among `stencils`, in turn.
    pub(super) fn provide_sums(
        &mut self,
        arguments: &Arguments,
        stencils: &[Stencil],
    ) -> Result<()> {
        let dimensions = self.dimensions();
        let sums = &mut self.workspace.sums;
        for (turn, stencil) in
            stencils.iter().filter(|stencil| stencil.fixed_point.is_some()).enumerate()
        {
            let (.., Storage { layout: target, .. }) = fields_of(arguments, dimensions)
                .find(|(array, ..)| *array == stencil.array)
                .expect("it is a field");
            let is_odd = from_fn(|wide| {
                let axis = (wide + dimensions).checked_sub(AXES);
                axis.zip(stencil.fixed_point).is_some_and(|(axis, fixed)| fixed.is_odd[axis])
            });
            let ghosts = stencil.degree / 2 + 1 + SPARE_GHOSTS;
            let fits = |sums: &Sums| {
                let layout = sums.layout();
                (layout.centring(), layout.ghost_width()) == (target.centring(), ghosts)
                    && (sums.components(), sums.is_odd()) == (stencil.components, is_odd)
            };
            let found = sums[turn..].iter().position(fits).map_or(sums.len(), |later| turn + later);
            if found == sums.len() {
                sums.push(Sums::zeros(
                    &target.with_ghost_width(ghosts)?,
                    stencil.components,
                    is_odd,
                )?);
            }
            sums.swap(turn, found);
        }
        Ok(())
    }
}

/// The kernel's `arguments` with real columns and sums, and with what the faces act on if it `moves`.
pub(super) fn bind<'a>(
    arguments: &Arguments<'a>,
    (columns, schema): (&'a Columns, &Schema),
    (stencils, sums): (&[Stencil], &'a [Sums]),
    moves: bool,
) -> (Arguments<'a>, Option<Motion>) {
    let mut bound = arguments.clone();
    for &(array, column) in &arguments.columns {
        bound.arrays[array] =
            columns.argument(column, arguments.arrays[array].name, schema.columns[column].1);
    }
    for (stencil, sums) in stencils.iter().filter(|stencil| stencil.fixed_point.is_some()).zip(sums)
    {
        bound.arrays[stencil.array] = sums.argument(arguments.arrays[stencil.array].name);
    }
    let mut array_of =
        |column: usize| match arguments.columns.iter().find(|(_, known)| *known == column) {
            Some(&(array, _)) => array,
            None => {
                let (name, ty) = schema.columns[column];
                bound.arrays.push(columns.argument(column, name, ty));
                bound.arrays.len() - 1
            }
        };
    let motion = moves.then(|| Motion {
        positions: (0..schema.dimensions).map(|axis| array_of(schema.position + axis)).collect(),
        velocities: schema
            .velocities
            .iter()
            .map(|&(axis, column)| (axis, array_of(column)))
            .collect(),
    });
    (bound, motion)
}

/// Refuses a gather whose spline can reach beyond a face with no wall, where it would find zeros.
fn check_walls(gather: &Stencil, name: &str, field: &Storage) -> Result<()> {
    match missing_wall(field, |axis| gather.degrees[axis] > usize::from(gather.nodal[axis])) {
        None => Ok(()),
        Some((axis, side)) => bail!(
            InvalidInput,
            "a spline of degree {} reaches beyond the {side} end of axis {axis}, where `{}` has no \
             wall; give it one with `set_walls`, such as `Wall::extrapolation(1)`",
            gather.degree,
            name
        ),
    }
}
