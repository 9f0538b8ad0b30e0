//! The fields at the start.

use std::array::from_fn;

use halofield::Result;
use halofield::algebra::Staggered;
use halofield::prelude::*;
use halofield::solver::Poisson;

use super::{Electromagnetic, add};
use crate::checks::scales::FAST;
use crate::deck::{Background, Component};
use crate::expression::Expression;
use crate::laser::Pulse;
use crate::plasma::coordinates::Coordinates;
use crate::plasma::{charge_of, fields};

/// Up to this share of its energy, the divergence of a given field is put down to the grid, and taken out.
const GRID_ERROR: f64 = 0.01;

type Profile<'a> = &'a (dyn Fn(Vector<f64, 3>) -> Vector<f64, 3> + Sync);

/// Collective.
fn add_profile<T: Real, const D: usize>(
    field: &mut Staggered<T, D, 3>,
    coordinates: &Coordinates<T, D>,
    profile: Profile,
) -> Result<()> {
    field.add_from_position(|x| {
        let place = coordinates.to_deck(x.0);
        Vector(
            profile(Vector(from_fn(|axis| place.get(axis).copied().unwrap_or(0.0)))).0.map(T::of),
        )
    })
}

fn of_expressions(all: &[Expression; 3]) -> impl Fn(Vector<f64, 3>) -> Vector<f64, 3> + Sync {
    |place| Vector(all.each_ref().map(|own| own.at(&place.0, 0.0)))
}

impl<T: Real, const D: usize> Electromagnetic<'_, T, D> {
    /// Gives its warnings. Collective.
    pub(super) fn start_fields(&mut self) -> Result<Vec<String>> {
        let (deck, coordinates) = (self.deck, self.coordinates);
        let light = deck.light.as_ref().expect("the method is Yee's");
        let given = &of_expressions(&light.initial_e.value);
        let mut has_divergence = false;
        if !light.initial_e.value.iter().all(Expression::is_zero) {
            add_profile(&mut self.yee.e, &coordinates, given)?;
            let before = self.measure_fields()?()?.energy;
            self.yee.impose_gauss(&self.fixed)?;
            has_divergence = self.measure_fields()?()?.energy < (1.0 - GRID_ERROR) * before;
        }
        if has_divergence {
            self.yee.e.fill(T::zero())?;
        }
        add_profile(&mut self.yee.b, &coordinates, &of_expressions(&light.initial_b.value))?;
        for pulse in light.lasers.iter().map(|laser| Pulse::new(laser, deck)) {
            add_profile(&mut self.yee.e, &coordinates, &|place| pulse.electric(place))?;
            add_profile(&mut self.yee.b, &coordinates, &|place| pulse.magnetic(place))?;
        }
        let charge = self.start_charge()?;
        self.yee.impose_gauss(&charge)?;
        if has_divergence {
            add_profile(&mut self.yee.e, &coordinates, given)?;
        }
        let warning = format!(
            "{}: it has a divergence, which acts as a fixed charge and counts in gauss_error",
            light.initial_e.origin
        );
        Ok(Vec::from_iter(has_divergence.then_some(warning)))
    }

    /// Adds what a `charge` that has always moved at `beta` has beside a gradient, which Gauss's law then gives. The
    /// greatest component within the box shapes its potential. Collective.
    fn add_field_of_motion(&mut self, charge: &Field<T, D>, beta: Vector<f64, 3>) -> Result<()> {
        let main = (0..D).max_by(|&a, &b| beta[a].abs().total_cmp(&beta[b].abs())).unwrap_or(0);
        let solved = from_fn(|axis| if axis == main { beta[axis] } else { 0.0 });
        let solver =
            Poisson::builder(charge.layout()).walls(Wall::dirichlet(T::zero())).moving(solved);
        let mut phi = charge.layout().context().communicator().agree(self.yee.zero_charge())?;
        solver.build()?.potential(charge, &mut phi)?;
        let (phi, spacing) = (&phi, charge.layout().mesh().spacing());
        let step = |axis: usize| Index::<D>(from_fn(|own| i64::from(own == axis)));
        let add_slope = |target: &mut Field<T, D>, axis: usize, across: Index<D>, factor: f64| {
            let (along, factor) = (step(axis), T::of(0.5 * factor / spacing[axis]));
            let slope = kernel!(|i| target[i] +=
                factor * ((phi[i + along] - phi[i]) + (phi[i + along + across] - phi[i + across])));
            stencil("field of motion", slope)
        };
        add_slope(&mut self.yee.e[main], main, Index::splat(0), beta[main] * beta[main])?;
        // B is the curl of β φ / c.
        for (axis, (turn, sign)) in
            (0..D).flat_map(|axis| [(1, 1.0), (2, -1.0)].map(|own| (axis, own)))
        {
            let (other, last) = ((axis + turn) % 3, (axis + 3 - turn) % 3);
            add_slope(
                &mut self.yee.b[last],
                axis,
                step(other),
                sign * beta[other] * self.deck.slowness(),
            )?;
        }
        Ok(())
    }

    /// Sets the fixed charge, and gives it with that of the species.
    fn start_charge(&mut self) -> Result<Field<T, D>> {
        let (deck, zero) = (self.deck, T::zero());
        let is_local =
            deck.window().is_some() && matches!(deck.background.value, Background::Neutralising);
        let mut total =
            self.fixed.layout().context().communicator().agree(self.yee.zero_charge())?;
        for (number, kind) in deck.species.iter().enumerate() {
            let own = self.charge(number)?;
            add(&mut total, 1.0, &own, zero)?;
            let drift = self.species[number].census(0.0)?.drift;
            if drift.norm() >= FAST {
                self.add_field_of_motion(&own, drift / (1.0 + drift.norm_sqr()).sqrt())?;
            }
            if is_local && kind.file.is_none() && !kind.components.iter().any(Component::drifts) {
                add(&mut self.fixed, -1.0, &own, zero)?;
            }
        }
        let (nodes, charge) = (self.fixed.layout().clone(), charge_of(&self.species));
        if let Some(background) =
            fields::background(&nodes, deck, &self.coordinates, charge)?.filter(|_| !is_local)
        {
            add(&mut self.fixed, 1.0, &background, zero)?;
        }
        add(&mut total, 1.0, &self.fixed, zero)?;
        if deck.domain.is_closed() {
            let mean = total.sum()? / T::of(nodes.domain().len());
            add(&mut self.fixed, 0.0, &total, -mean)?;
            add(&mut total, 0.0, &self.fixed, -mean)?;
        }
        Ok(total)
    }
}
