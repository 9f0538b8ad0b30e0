//! The fields that the deck's solver does not find: those of fast species, each from its own frame, and of images
//! in a plane.

use std::array::from_fn;

use halofield::prelude::*;
use halofield::solver::{Method, Poisson};
use halofield::{Movable, Result};

use super::Electrostatic;
use crate::checks::scales::FAST;
use crate::deck::{Deck, Gradient};
use crate::plasma::census::Census;
use crate::plasma::fields::{add, zeros};
use crate::plasma::species::Population;

/// A solver is made anew when the rapidity, or γ times the direction, has changed by so much. That moves a field by up to half as much.
const RAPIDITY_STEP: f64 = 1.0 / 128.0;

/// A species is hot if its r.m.s. speed is so many times its drift. Its drift is then found less often.
const HOT: f64 = 5.0;
const STEPS_BETWEEN_HOT_LOOKS: u64 = 16;

/// An image is left out from so many diagonals of the box away.
const FARTHEST_PLANE: f64 = 10.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Drift {
    /// As a census finds it.
    pub(super) momentum: Vector<f64, 3>,
    pub(super) is_hot: bool,
}

impl Drift {
    pub(super) fn is_fast(&self) -> bool {
        self.momentum.norm() >= FAST
    }
}

fn beta_of(momentum: Vector<f64, 3>) -> Vector<f64, 3> {
    momentum / (1.0 + momentum.norm_sqr()).sqrt()
}

/// A charge or its image, as a solver is built for it.
#[derive(Clone, Copy, PartialEq)]
struct Part<const D: usize> {
    beta: [f64; D],
    /// The axis and the side of the plane, and its distance.
    image: Option<(usize, Side, f64)>,
}

pub(super) struct Beams<T, const D: usize> {
    /// These two have an entry for each species.
    pub(super) drifts: Vec<Drift>,
    /// The charge density over ε₀ of those that are fast.
    pub(super) sources: Vec<Option<Field<T, D>>>,
    /// What their fields have beyond the box's components of E, as an external table has it.
    pub(super) rest: Option<Field<Vector<T, 6>, D>>,
    /// That and such a table together.
    sum: Option<Field<Vector<T, 6>, D>>,
    /// Those of the last solve.
    solvers: Vec<(Part<D>, Poisson<T, D>)>,
}

impl<T: Real, const D: usize> Beams<T, D> {
    pub(super) fn new(species: usize) -> Self {
        let (drifts, sources) = (0..species).map(|_| (Drift::default(), None)).unzip();
        Self { drifts, sources, rest: None, sum: None, solvers: Vec::new() }
    }

    pub(super) fn note(&mut self, deck: &Deck, number: usize, census: &Census) {
        let rms = Vector(census.rms_velocity).norm() * deck.slowness();
        self.drifts[number] =
            Drift { momentum: census.drift, is_hot: rms > HOT * census.drift.norm() };
    }

    /// Finds the drift of a `species` after the push of this `step`, unless it cannot matter. Collective.
    pub(super) fn watch(
        &mut self,
        deck: &Deck,
        number: usize,
        species: &mut Population<T, D>,
        step: u64,
    ) -> Result<()> {
        let drift = &mut self.drifts[number];
        // The energy is that of half a step before, so there is a margin.
        if species.most_rms_speed() * deck.slowness() < 0.25 * FAST {
            *drift = Drift::default();
        } else if !drift.is_hot || drift.is_fast() || step.is_multiple_of(STEPS_BETWEEN_HOT_LOOKS) {
            self.note(deck, number, &species.census(0.0)?);
        }
        Ok(())
    }

    /// Gives each fast species a source `like` that at rest, and tells whether any has come or gone. Collective.
    pub(super) fn sort(&mut self, like: &Field<T, D>) -> Result<bool> {
        let mut has_changed = false;
        for (drift, source) in self.drifts.iter().zip(&mut self.sources) {
            if drift.is_fast() != source.is_some() {
                *source = drift.is_fast().then(|| zeros(like.layout())).transpose()?;
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// Makes `rest` if it is missing, on the points of the electric field. Collective.
    pub(super) fn rest_on(&mut self, layout: &Layout<D>) -> Result<&mut Field<Vector<T, 6>, D>> {
        mirrored(&mut self.rest, layout)
    }

    /// The six numbers that particles gather beside E, with the `external` ones. Collective.
    #[allow(clippy::type_complexity)]
    pub(super) fn table_and_sources<'s>(
        &'s mut self,
        external: Option<&'s Field<Vector<T, 6>, D>>,
    ) -> Result<(Option<(&'s Field<Vector<T, 6>, D>, bool)>, &'s mut [Option<Field<T, D>>])> {
        let table = match (&self.rest, external) {
            (Some(rest), Some(external)) => {
                let sum = mirrored(&mut self.sum, rest.layout())?;
                stencil("add tables", kernel!(|i| sum[i] = rest[i] + external[i]))?;
                Some(&*sum)
            }
            (rest, _) => rest.as_ref().or(external),
        };
        Ok((table.map(|table| (table, self.rest.is_some())), &mut self.sources))
    }

    pub(super) fn movables(&mut self) -> impl Iterator<Item = &mut dyn Movable<D>> {
        self.sum = None;
        let sources = self.sources.iter_mut().flatten().map(|own| own as &mut dyn Movable<D>);
        sources.chain(self.rest.iter_mut().map(|own| own as &mut dyn Movable<D>))
    }
}

/// With the walls of E, since the two forces must cancel there too.
fn mirrored<'f, T: Real, const D: usize>(
    field: &'f mut Option<Field<Vector<T, 6>, D>>,
    layout: &Layout<D>,
) -> Result<&'f mut Field<Vector<T, 6>, D>> {
    if field.is_none() {
        field.insert(zeros(layout)?).set_walls(Wall::mirror())?;
    }
    Ok(field.as_mut().expect("it has just been made"))
}

/// Gets a solver, its source, and what each component of its field adds to the other six numbers.
type Solve<'f, T, const D: usize> =
    &'f mut dyn FnMut(&mut Poisson<T, D>, &Field<T, D>, [[f64; 6]; D]) -> Result<()>;

impl<T: Real, const D: usize> Electrostatic<'_, T, D> {
    fn has_parts(&self) -> bool {
        self.beams.sources.iter().any(Option::is_some) || self.plane().is_some()
    }

    /// Its axis, its side and its distance, while it is near enough to matter.
    fn plane(&self) -> Option<(usize, Side, f64)> {
        let (axis, side) = self.deck.domain.plane()?;
        let distance = self.travel.distance_from(&self.deck.domain, axis, side);
        let diagonal = Vector(self.fields.e.layout().mesh().size()).norm();
        (distance < FARTHEST_PLANE * diagonal).then_some((axis, side, distance))
    }

    /// After the field at rest. Collective.
    pub(super) fn add_beam_fields(&mut self) -> Result<()> {
        let is_fast = self.beams.sources.iter().any(Option::is_some);
        if !is_fast {
            self.beams.rest = None;
        }
        if !self.has_parts() {
            return Ok(());
        }
        let layout = self.fields.e.layout().clone();
        if is_fast {
            self.beams.rest_on(&layout)?.fill(Vector::splat(T::zero()))?;
        }
        let (mut part, mut rest) = (zeros::<Vector<T, D>, D>(&layout)?, self.beams.rest.take());
        let (plane, at_rest) = (self.plane(), self.has_a_field_at_rest());
        let fields = &mut self.fields;
        let e = &mut fields.e;
        let solved = self.beams.solve_parts(
            self.deck,
            plane,
            at_rest.then_some(&fields.source),
            &mut |solver, source, shares| {
                solver.field(source, &mut part)?;
                let (part, shares) = (&part, shares.map(|six| Vector(six.map(T::of))));
                stencil("add field", kernel!(|i| e[i] += part[i]))?;
                let Some(rest) = &mut rest else { return Ok(()) };
                let magnetic = kernel!(|i| {
                    let mut sum = rest[i];
                    for axis in 0..D {
                        sum += shares[axis] * part[i][axis];
                    }
                    rest[i] = sum;
                });
                stencil("magnetic field", magnetic)
            },
        );
        self.beams.rest = rest;
        solved
    }

    /// The source at rest must have the fixed charges. Collective.
    pub(super) fn add_beam_potentials(&mut self, phi: &mut Field<T, D>) -> Result<()> {
        if !self.has_parts() {
            return Ok(());
        }
        let mut part = zeros(phi.layout())?;
        let (plane, at_rest) = (self.plane(), self.has_a_field_at_rest());
        self.beams.solve_parts(
            self.deck,
            plane,
            at_rest.then_some(&self.fields.source),
            &mut |solver, source, _| {
                solver.potential(source, &mut part)?;
                add(phi, 1.0, &part, T::zero())
            },
        )
    }
}

impl<T: Real, const D: usize> Beams<T, D> {
    fn solve_parts(
        &mut self,
        deck: &Deck,
        plane: Option<(usize, Side, f64)>,
        at_rest: Option<&Field<T, D>>,
        solve: Solve<T, D>,
    ) -> Result<()> {
        let mut old = std::mem::take(&mut self.solvers);
        let fast = self
            .sources
            .iter()
            .zip(&self.drifts)
            .filter_map(|(own, drift)| Some((own.as_ref()?, drift.momentum)));
        let images = fast
            .clone()
            .chain(at_rest.map(|source| (source, Vector::default())))
            .filter(|_| plane.is_some());
        for ((source, momentum), image) in
            fast.map(|own| (own, None)).chain(images.map(|own| (own, plane)))
        {
            let part = Part { beta: solved_motion(deck, momentum, image.is_some()), image };
            let mut solver = match old.iter().position(|(own, _)| *own == part) {
                Some(position) => old.swap_remove(position).1,
                None => part.solver(source.layout(), deck)?,
            };
            let mut beta = beta_of(momentum);
            image.into_iter().for_each(|(axis, ..)| beta[axis] = -beta[axis]);
            solve(&mut solver, source, shares(beta, deck.slowness()))?;
            self.solvers.push((part, solver));
        }
        Ok(())
    }
}

/// The nearest motion that a solver takes. Towards a wall or a plane, that is along one axis.
fn solved_motion<const D: usize>(
    deck: &Deck,
    momentum: Vector<f64, 3>,
    is_image: bool,
) -> [f64; D] {
    let beta = beta_of(momentum);
    let main = (0..D).max_by(|&a, &b| beta[a].abs().total_cmp(&beta[b].abs())).unwrap_or(0);
    let is_free =
        |axis: usize| !is_image && (deck.domain.is_open() || deck.domain.walls[axis].is_none());
    let kept = Vector::<f64, D>(from_fn(|axis| {
        if axis == main || is_free(main) && is_free(axis) { beta[axis] } else { 0.0 }
    }));
    // Without a difference of nearly equal numbers, for what is left out.
    let left_out: f64 =
        (0..3).filter(|&axis| axis >= D || kept[axis] == 0.0).map(|axis| beta[axis].powi(2)).sum();
    let momentum = kept / ((1.0 + momentum.norm_sqr()).recip() + left_out).sqrt();
    // The direction must be right to well within 1/γ, so the components are rounded on a scale of their own.
    let round = |x: f64| (x / RAPIDITY_STEP).round() * RAPIDITY_STEP;
    let scale = round(momentum.norm().asinh()).sinh() / momentum.norm().max(f64::MIN_POSITIVE);
    let rounded = Vector(momentum.0.map(|own| round(own * scale)));
    (rounded / (1.0 + rounded.norm_sqr()).sqrt()).0
}

/// What each of the box's components of E adds to the others, and to B = β × E / c.
fn shares<const D: usize>(beta: Vector<f64, 3>, slowness: f64) -> [[f64; 6]; D] {
    let within: f64 = beta.0[..D].iter().map(|own| own * own).sum();
    from_fn(|axis| {
        let beyond = Vector::<f64, 3>(from_fn(|own| {
            if own < D { 0.0 } else { -beta[own] * beta[axis] / (1.0 - within) }
        }));
        let b = beta.cross(beyond + Vector(from_fn(|own| f64::from(own == axis)))) * slowness;
        from_fn(|number| if number < 3 { beyond[number] } else { b[number - 3] })
    })
}

impl<const D: usize> Part<D> {
    /// A direct one, which needs no warm start. Collective.
    fn solver<T: Real>(&self, layout: &Layout<D>, deck: &Deck) -> Result<Poisson<T, D>> {
        let method = if deck.domain.is_open() { Method::Hockney } else { Method::Spectral };
        let gradient =
            if self.image.is_some() { Gradient::Differences } else { deck.solver.gradient };
        let mut builder = Poisson::builder(layout)
            .method(method)
            .gradient(gradient.in_library())
            .moving(self.beta);
        if let Some((axis, side, distance)) = self.image {
            builder = builder.image(axis, side, distance);
        }
        for (axis, side, wall) in deck.domain.closed_walls() {
            builder = builder.wall(
                axis,
                side,
                if wall.fixes_the_potential() {
                    Wall::dirichlet(T::zero())
                } else {
                    Wall::mirror()
                },
            );
        }
        builder.build()
    }
}
