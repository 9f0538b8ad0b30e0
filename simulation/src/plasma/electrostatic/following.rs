//! Open space that moves and grows with the particles.
//!
//! The mesh keeps its origin, and the particles move back by what the box moves. To grow, it is made anew.

use std::array::from_fn;

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use super::Electrostatic;
use super::beams::Beams;
use crate::bad_input;
use crate::deck::{Deck, Domain, Follow};
use crate::expression::VARIABLES;
use crate::plasma::coordinates::flight;
use crate::plasma::fields::Fields;
use crate::plasma::pushers::Push;
use crate::plasma::{HalfKicks, layout_of};

/// The factor by which an axis grows at a time.
const GROWTH: f64 = 1.125;

/// The cells at each face that stay empty, unless that is over a quarter of the axis.
const MARGIN: f64 = 2.0;

/// Fewer particles are taken for probes, whose own field does not matter.
const FEWEST_OF_A_BUNCH: u64 = 100;

/// Where the box is, against the deck's.
#[derive(Clone, Copy)]
pub(super) struct Travel {
    /// Once it has begun to follow, it goes on.
    pub(super) has_begun: bool,
    /// That of its lower corner.
    pub(super) way: [f64; 3],
    /// How often each axis has grown.
    pub(super) growths: [i32; 3],
}

impl Travel {
    pub(super) fn new(deck: &Deck) -> Self {
        Self { has_begun: deck.follow == Follow::Always, way: [0.0; 3], growths: [0; 3] }
    }

    /// That of a face from its place in the deck, inwards.
    pub(super) fn distance_from(&self, domain: &Domain, axis: usize, side: Side) -> f64 {
        match side {
            Side::Lower => self.way[axis],
            Side::Upper => {
                (domain.lengths[axis] - length(domain, axis, self.growths[axis])) - self.way[axis]
            }
        }
    }

    /// Centres an `axis` on these `ends`, which count from the present lower corner. It does not pass a plane.
    fn hold(&mut self, domain: &Domain, axis: usize, ends: [f64; 2]) {
        let [mut first, mut last] = ends.map(|end| end + self.way[axis]);
        let plane = domain.plane().filter(|plane| plane.0 == axis).map(|plane| plane.1);
        // What is beyond it is about to be absorbed.
        match plane {
            Some(Side::Lower) => [first, last] = [first, last].map(|end| end.max(0.0)),
            Some(Side::Upper) => {
                [first, last] = [first, last].map(|end| end.min(domain.lengths[axis]))
            }
            None => {}
        }
        let usable = (1.0 - 2.0 * MARGIN / domain.grid.0[axis] as f64).max(0.5);
        let needed =
            ((last - first) / (usable * domain.lengths[axis])).log(GROWTH).ceil().max(0.0) as i32;
        // It shrinks late, so that a bunch at the limit does not make it anew in every step.
        self.growths[axis] = self.growths[axis].clamp(needed, needed + 1);
        let length = length(domain, axis, self.growths[axis]);
        let centred = 0.5 * (first + last - length);
        self.way[axis] = match plane {
            Some(Side::Lower) => centred.max(0.0),
            Some(Side::Upper) => centred.min(domain.lengths[axis] - length),
            None => centred,
        };
    }
}

fn length(domain: &Domain, axis: usize, growths: i32) -> f64 {
    domain.lengths[axis] * GROWTH.powi(growths)
}

impl<T: Real, const D: usize> Electrostatic<'_, T, D> {
    pub(super) fn follows(&self) -> bool {
        let present = self
            .species
            .iter()
            .zip(&self.beams.drifts)
            .filter(|(own, _)| own.particles.total() > 0);
        let are_fast = present.map(|(_, drift)| drift.is_fast()).reduce(|all, own| all && own);
        self.travel.has_begun || self.deck.follow == Follow::Fast && are_fast == Some(true)
    }

    /// Whether a kick could make it do so.
    pub(super) fn may_follow(&self) -> bool {
        self.travel.has_begun
            || self.deck.follow == Follow::Fast && self.deck.speed_of_light.is_some()
    }

    /// After a pass that has only kicked. The box stays unless it [follows](Self::follows) by then. Collective.
    pub(super) fn drift_with_the_box(&mut self, step: u64) -> Result<()> {
        let deck = self.deck;
        let mut narrowest = [(f64::INFINITY, 0); D];
        let mut extents = [[f64::INFINITY, f64::NEG_INFINITY]; D];
        for (number, species) in self.species.iter_mut().enumerate() {
            let census = species.census(deck.dt)?;
            self.beams.note(deck, number, &census);
            for (least, [first, last]) in narrowest.iter_mut().zip(census.places) {
                if species.particles.total() >= FEWEST_OF_A_BUNCH && last - first < least.0 {
                    *least = (last - first, number);
                }
            }
            for (all, own) in
                extents.iter_mut().zip(census.places).filter(|_| species.particles.total() > 0)
            {
                *all = [all[0].min(own[0]), all[1].max(own[1])];
            }
        }
        let (old, origin) = (self.travel, self.fields.e.layout().mesh().origin());
        let mut new = Travel { has_begun: self.follows(), ..old };
        let follows = new.has_begun;
        for (axis, ends) in
            extents.into_iter().enumerate().filter(|(_, ends)| follows && ends[0] <= ends[1])
        {
            if !(ends[1] - ends[0]).is_finite() {
                return Err(bad_input(format_args!(
                    "at step {step} a position is not finite; check the units and the time step"
                )));
            }
            new.hold(&deck.domain, axis, ends.map(|end| end - origin[axis]));
            let (width, number) = narrowest[axis];
            let cells = width / length(&deck.domain, axis, new.growths[axis])
                * deck.domain.grid.0[axis] as f64;
            if cells < 2.0 && GROWTH.powi(new.growths[axis]) > 2.0 {
                self.notices.insert("unresolved", format!(
                    "the box has grown along {} to hold all species, and `{}` now spans {cells:.2} cells, which do not resolve \
                     its own field; give more cells, or run the species apart",
                    VARIABLES[axis], deck.species[number].name
                ));
            }
        }
        // The particles must be within the mesh before their drift, and after it.
        self.resize(from_fn(|axis| old.growths[axis].max(new.growths[axis])))?;
        let back = Vector::<T, D>(from_fn(|axis| T::of(new.way[axis] - old.way[axis])));
        let dither = self.coordinates.dither(step);
        for species in &mut self.species {
            let push =
                Push::<T>::new(deck, species.kind, HalfKicks { arrives: false, leaves: true });
            let (dt, none) = (push.dt, Vector::splat(T::zero()));
            species.particles.for_each(
                "drift",
                particle_kernel!(
                    |p| p.position += (flight(push.velocity(p.velocity), dt, none) - back) + dither
                ),
            )?;
        }
        self.resize(new.growths)?;
        self.travel = new;
        Ok(())
    }

    /// Makes the mesh anew if it has other `growths`, with fields of zero. Collective.
    pub(super) fn resize(&mut self, growths: [i32; 3]) -> Result<()> {
        if std::mem::replace(&mut self.travel.growths, growths) == growths {
            return Ok(());
        }
        let (deck, offset) = (self.deck, self.coordinates.offset);
        let lengths = from_fn(|axis| length(&deck.domain, axis, growths[axis]));
        let layout = layout_of(self.fields.e.layout().context(), deck, offset, lengths)?;
        self.species.iter_mut().try_for_each(|own| own.particles.move_to(&layout))?;
        self.fields = Fields::new(&layout, deck, &self.coordinates, 0.0)?;
        self.external.move_to(&layout)?;
        let drifts = std::mem::take(&mut self.beams.drifts);
        self.beams = Beams::new(drifts.len());
        self.beams.drifts = drifts;
        Ok(())
    }
}
