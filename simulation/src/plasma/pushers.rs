//! The pushers, cut in the middle of their step, where the velocity is at the position's time.
//!
//! A half that is left out is done with a length of zero, and each reads nothing of the other but its result. So a step in
//! two passes runs the same code as one in a single pass, and gives the same bits.

use halofield::particle::kick;
use halofield::prelude::*;

use super::HalfKicks;
use crate::deck::{self, Deck, Pusher};

/// How one pass moves a species.
#[derive(Clone, Copy, Value)]
pub(super) struct Push<T: Real> {
    /// For each half, q dt / 2m or 0.
    pub(super) kicks: [T; 2],
    /// The time of the drift, or 0.
    pub(super) dt: T,
    /// One over the speed of light, or 0 without relativity.
    pub(super) slowness: T,
    /// Only a kernel that knows better clears it.
    is_relativistic: bool,
    is_boris: bool,
    is_vay: bool,
}

impl<T: Real> Push<T> {
    pub(super) fn new(deck: &Deck, species: &deck::Species, halves: HalfKicks) -> Self {
        let half_kick = species.charge / species.mass * deck.dt / 2.0;
        let if_so = |is_so, length| T::of(if is_so && species.is_mobile { length } else { 0.0 });
        let pusher = deck.speed_of_light.map_or(Pusher::Boris, |_| deck.handling.pusher);
        Self {
            kicks: [if_so(halves.arrives, half_kick), if_so(halves.leaves, half_kick)],
            dt: if_so(halves.leaves, deck.dt),
            slowness: T::of(deck.slowness()),
            is_relativistic: true,
            is_boris: pusher == Pusher::Boris,
            is_vay: pusher == Pusher::Vay,
        }
    }

    /// The same without a drift.
    pub(super) fn in_place(self) -> Self {
        Self { dt: T::zero(), ..self }
    }

    /// Higuera and Cary's takes the place of Boris's.
    pub(super) fn without_boris(self) -> Self {
        Self { is_boris: false, ..self }
    }

    pub(super) fn uses_boris(&self) -> bool {
        self.is_boris
    }
}

#[kernel_fn]
impl<T: Real> Push<T> {
    /// With constants for what the caller knows, so that a kernel does not work out both ways.
    pub(super) fn known_as(self, is_boris: bool, is_relativistic: bool) -> Self {
        let mut known = self;
        known.is_boris |= is_boris;
        known.is_relativistic = is_relativistic;
        known
    }

    fn gamma_squared(self, u: Vector<T, 3>) -> T {
        if self.is_relativistic { T::one() + (u * self.slowness).norm_sqr() } else { T::one() }
    }

    /// v for u = γv.
    pub(super) fn velocity(self, u: Vector<T, 3>) -> Vector<T, 3> {
        u * self.gamma_squared(u).sqrt().recip()
    }

    /// Twice the kinetic energy over the mass.
    pub(super) fn energy(self, u: Vector<T, 3>) -> T {
        T::of(2) * u.norm_sqr() / (T::one() + self.gamma_squared(u).sqrt())
    }

    /// γv in the middle and at the end, by the deck's pusher.
    pub(super) fn halves(
        self,
        u: Vector<T, 3>,
        e: Vector<T, 3>,
        b: Vector<T, 3>,
    ) -> [Vector<T, 3>; 2] {
        if self.is_boris {
            self.boris(u, e, b)
        } else {
            // Vay's method is an explicit half and an implicit one, and Higuera and Cary's the other way round.
            let ([first, second], zero) = (self.kicks, T::zero());
            let kicks = if self.is_vay { [first, second, zero] } else { [zero, first, second] };
            let before = self.explicit(u, e * kicks[0], b * kicks[0]);
            let after = self.implicit(before + e * kicks[1], b * kicks[1]);
            [
                if self.is_vay { before } else { after },
                self.explicit(after, e * kicks[2], b * kicks[2]),
            ]
        }
    }

    /// The same by Boris's, which is cut in the middle of its rotation.
    pub(super) fn boris(
        self,
        u: Vector<T, 3>,
        e: Vector<T, 3>,
        b: Vector<T, 3>,
    ) -> [Vector<T, 3>; 2] {
        let now = self.half_turned(kick(u, e, self.kicks[0]), b * self.kicks[0]);
        [now, kick(self.half_turned(now, b * self.kicks[1]), e, self.kicks[1])]
    }

    /// By half of the angle of Boris's rotation, whose tangent is `axis` over γ.
    fn half_turned(self, u: Vector<T, 3>, axis: Vector<T, 3>) -> Vector<T, 3> {
        let squared = self.gamma_squared(u);
        let (gamma, hypotenuse) = (squared.sqrt(), (squared + axis.norm_sqr()).sqrt());
        let sum = gamma + hypotenuse;
        u + (u * sum + u.cross(axis)).cross(axis) * (hypotenuse * sum).recip()
    }

    fn explicit(self, u: Vector<T, 3>, push: Vector<T, 3>, axis: Vector<T, 3>) -> Vector<T, 3> {
        u + push + self.velocity(u).cross(axis)
    }

    /// The w that solves w = u + w × axis / γ(w).
    fn implicit(self, u: Vector<T, 3>, axis: Vector<T, 3>) -> Vector<T, 3> {
        let (turn, along) = (axis.norm_sqr(), (u * self.slowness).dot(axis));
        let (middle, product) = (T::of(0.5) * (self.gamma_squared(u) - turn), turn + along * along);
        let larger = middle.abs() + (middle * middle + product).sqrt();
        let tangent =
            axis * (if middle < T::zero() { product / larger } else { larger }).sqrt().recip();
        (u + tangent * u.dot(tangent) + u.cross(tangent)) * (T::one() + tangent.norm_sqr()).recip()
    }
}
