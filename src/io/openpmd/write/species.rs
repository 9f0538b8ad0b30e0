//! Particles as a species' records.

use super::series::Scales;
use crate::context::Context;
use crate::error::{Result, bail};
use crate::io::PendingFile;
use crate::io::openpmd::hdf5::{Arrays, Node};
use crate::io::openpmd::{AXIS_NAMES, Unit};
use crate::io::output::check_same_ranks;
use crate::io::source::{AXES, padded, shifted};
use crate::kernel::scalar::{Real, Scalar, ScalarType};
use crate::kernel::vector::Vector;
use crate::particle::{Particle, Particles};

/// How one particle moves, and how many real ones it stands for.
///
/// ```
/// use halofield::Vector;
/// use halofield::io::openpmd::Motion;
///
/// let in_a_plane = Motion::from_velocity(Vector([0.5f32, -1.0])).weighting(1e6);
/// assert_eq!(in_a_plane, Motion::from_velocity(Vector([0.5, -1.0, 0.0])).weighting(1e6));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Motion {
    vector: [f64; AXES],
    is_velocity: bool,
    weighting: f64,
}

impl Motion {
    /// From the momentum of one real particle. The components that it lacks are 0.
    pub fn from_momentum<T: Real, const N: usize>(momentum: Vector<T, N>) -> Self {
        const { assert!(N <= AXES, "a momentum or a velocity has at most 3 components") };
        Self { vector: padded(&momentum.0.map(f64::of), 0.0), is_velocity: false, weighting: 1.0 }
    }

    /// From the momentum divided by the species' mass, which near the speed of light is `γv`.
    pub fn from_velocity<T: Real, const N: usize>(velocity: Vector<T, N>) -> Self {
        Self { is_velocity: true, ..Self::from_momentum(velocity) }
    }

    /// Sets the number of real particles. The default is 1.
    #[must_use]
    pub fn weighting(self, weighting: f64) -> Self {
        Self { weighting, ..self }
    }
}

/// Takes the ids, the positions and the motions of some particles.
type Sink<'s> = dyn FnMut(&[u64], &[[f64; AXES]], &[Motion]) -> Result<()> + 's;
type Stream<'a> = Box<dyn Fn(&mut Sink<'_>) -> Result<()> + 'a>;

pub(super) struct Species<'a> {
    pub(super) name: String,
    pub(super) owned: u64,
    total: u64,
    context: &'a Context,
    dimensions: usize,
    mass: f64,
    charge: f64,
    stream: Stream<'a>,
}

impl<'a> Species<'a> {
    pub(super) fn new<P: Particle<D>, const D: usize>(
        name: &str,
        particles: &'a Particles<P, D>,
        [mass, charge]: [f64; 2],
        motion: impl Fn(&P) -> Motion + 'a,
    ) -> Self {
        let stream: Stream = Box::new(move |sink| {
            particles.in_parts(|ids, positions, part| {
                sink(ids, positions, &Vec::from_iter(part.iter().map(&motion)))
            })
        });
        let (owned, total) = (particles.owned() as u64, particles.total());
        let (name, context) = (name.to_owned(), particles.layout().context());
        Self { name, owned, total, context, dimensions: D, mass, charge, stream }
    }

    /// Its group, and where its arrays start: the positions, momenta, weightings and ids.
    pub(super) fn plan(
        &self,
        context: &Context,
        scales: &Scales,
        momentum_time_offset: f64,
        arrays: &mut Arrays,
    ) -> Result<(Node, Vec<u64>)> {
        let Self { name, mass, charge, total, dimensions, .. } = self;
        check_same_ranks(context, self.context, name)?;
        if !(mass.is_finite() && charge.is_finite()) {
            bail!(
                InvalidInput,
                "{name:?} has the mass {mass} and charge {charge}; give finite ones"
            );
        }
        let mut offsets = Vec::new();
        let mut array = |scalar, to_si: f64| {
            let (node, offset) = arrays.add(scalar, &[*total]);
            offsets.push(offset);
            node.number("unitSI", to_si)
        };
        let constant = |value: f64, to_si: f64| {
            Node::group().number("value", value).numbers("shape", &[*total]).number("unitSI", to_si)
        };
        let position = vector(*dimensions, || array(ScalarType::F64, scales.length));
        let momentum =
            vector(AXES, || array(ScalarType::F64, scales.mass * scales.length / scales.time));
        let (weighting, id) = (array(ScalarType::F64, 1.0), array(ScalarType::U64, 1.0));

        // Each with its unit, and the power of the weighting that gives a macroparticle's value.
        let records = [
            ("position", position, Unit::METRE, 0.0),
            (
                "positionOffset",
                vector(*dimensions, || constant(0.0, scales.length)),
                Unit::METRE,
                0.0,
            ),
            ("momentum", momentum, Unit::NEWTON_SECOND, 1.0),
            ("mass", constant(*mass, scales.mass), Unit::KILOGRAM, 1.0),
            ("charge", constant(*charge, scales.charge), Unit::COULOMB, 1.0),
            ("weighting", weighting, Unit::ONE, 1.0),
            ("id", id, Unit::ONE, 0.0),
        ];
        let group =
            records.into_iter().fold(Node::group(), |group, (name, record, unit, power)| {
                let record = record
                    .numbers("unitDimension", &unit.powers)
                    .number(
                        "timeOffset",
                        if name == "momentum" { momentum_time_offset } else { 0.0 },
                    )
                    .number("macroWeighted", u32::from(name == "weighting"))
                    .number::<f64>("weightingPower", power);
                group.member(name, record)
            });
        Ok((group, offsets))
    }

    /// Writes this rank's particles from `row` on.
    pub(super) fn write(
        &self,
        file: &mut PendingFile,
        offsets: &[u64],
        mut row: u64,
        shift: [f64; AXES],
    ) -> Result<()> {
        (self.stream)(&mut |ids, positions, motions| {
            let mut starts = offsets.iter().map(|offset| offset + row * size_of::<u64>() as u64);
            let mut put = |words: &[u64]| {
                file.write_at(
                    starts.next().expect("every array has its place"),
                    bytemuck::cast_slice(words),
                )
            };
            for axis in 0..self.dimensions {
                put(&Vec::from_iter(
                    positions.iter().map(|&position| shifted(position, shift)[axis].to_bits()),
                ))?;
            }
            for axis in 0..AXES {
                put(&Vec::from_iter(motions.iter().map(|motion| {
                    (motion.vector[axis] * if motion.is_velocity { self.mass } else { 1.0 })
                        .to_bits()
                })))?;
            }
            put(&Vec::from_iter(motions.iter().map(|motion| motion.weighting.to_bits())))?;
            put(ids)?;
            row += ids.len() as u64;
            Ok(())
        })
    }
}

fn vector(components: usize, mut component: impl FnMut() -> Node) -> Node {
    AXIS_NAMES[..components]
        .iter()
        .fold(Node::group(), |record, name| record.member(name, component()))
}
