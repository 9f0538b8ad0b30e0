//! The charge density, the self field, and what is measured of it.

use std::array::from_fn;
use std::f64::consts::TAU;

use halofield::prelude::*;
use halofield::solver::{PendingReport, Poisson};
use halofield::{CellValue, ErrorKind, Result};

use super::PendingMeasures;
use super::coordinates::Coordinates;
use super::surface::Surface;
use crate::background::{in_cell, smooth_variation};
use crate::bad_input;
use crate::checks::rounding;
use crate::deck::{self, Background, Deck};
use crate::diagnostics::FieldMeasures;

pub(super) struct Fields<T: Real, const D: usize> {
    pub(super) solver: Poisson<T, D>,
    /// What the solver's potential lacks everywhere.
    pub(super) bias: f64,
    /// A charge density over ε₀, as is the background: the particles' until a solve adds that.
    pub(super) source: Field<T, D>,
    pub(super) background: Option<Field<T, D>>,
    pub(super) surface: Option<Surface<T, D>>,
    pub(super) e: Field<Vector<T, D>, D>,
    /// exp(−i k·x) for the mode that is followed, and the direction of its k.
    pub(super) wave: Field<Complex<T>, D>,
    direction: Vector<T, D>,
    /// That of the last solve, until its field is measured.
    report: Option<PendingReport>,
}

impl<T: Real, const D: usize> Fields<T, D> {
    /// `charge` is that of all particles at the start. Collective.
    pub(super) fn new(
        layout: &Layout<D>,
        deck: &Deck,
        coordinates: &Coordinates<T, D>,
        charge: f64,
    ) -> Result<Self> {
        let bare = layout.with_ghost_width(0)?;
        let mut e = zeros(layout)?;
        // The gather is then the deposit's adjoint. With any other wall, a particle in the last half
        // cell would feel its own field.
        e.set_walls(Wall::mirror())?;
        let k = wave_vector::<D>(deck);
        let bias = match deck.domain.plane() {
            Some((axis, side)) => deck.domain.wall(axis, side).potential.value.at(&[], 0.0),
            None if size_of::<T>() == 4 => rounding::bias(deck),
            None => 0.0,
        };
        Ok(Self {
            wave: wave(&bare, deck, coordinates)?,
            source: zeros(&bare)?,
            background: background(&bare, deck, coordinates, charge)?,
            surface: Surface::new(&bare, deck, coordinates)?,
            solver: solver(layout, deck, coordinates, bias)?,
            bias,
            direction: Vector(k.0.map(|component| T::of(component / k.norm()))),
            e,
            report: None,
        })
    }

    pub(super) fn has_fixed_charges(&self) -> bool {
        self.surface.is_some() || self.background.is_some()
    }

    pub(super) fn add_fixed_charges(&mut self) -> Result<()> {
        self.surface.iter().try_for_each(|surface| surface.add_to(&mut self.source))?;
        self.background
            .iter()
            .try_for_each(|background| add(&mut self.source, 1.0, background, T::zero()))
    }

    /// Gives the iterations. The next measures tell whether it has worked.
    pub(super) fn solve(&mut self, time: f64) -> Result<usize> {
        self.add_fixed_charges()?;
        self.solver.set_time(time);
        let report = self.solver.field_later(&self.source, &mut self.e)?;
        self.surface.iter().try_for_each(|surface| surface.complete(&mut self.e))?;
        Ok(self.report.insert(report).iterations())
    }

    pub(super) fn measure(&mut self, permittivity: f64) -> Result<PendingMeasures> {
        let report = self.report.take();
        let Self { e, wave, direction, .. } = &*self;
        let direction = *direction;
        let reducers = (ExactSum, Max, ExactSum);
        let sums = stencil_reduce_later(
            "measure",
            reducers,
            kernel!(|i| {
                let mut sizes = e[i];
                for axis in 0..D {
                    sizes[axis] = sizes[axis].abs();
                }
                (sizes * sizes, sizes, wave[i] * e[i].dot(direction))
            }),
        )?;
        let cell_volume = e.layout().mesh().cell_volume();
        let cells = e.layout().domain().len() as f64;
        let padded = |of: Vector<T, D>| from_fn(|axis| of.0.get(axis).map_or(0.0, |&x| f64::of(x)));
        Ok(Box::new(move || {
            report.map(PendingReport::finish).transpose()?;
            let (squares, largest, mode) = sums.finish()?;
            let squares: [f64; 3] = padded(squares).map(|sum| sum * cell_volume);
            Ok(FieldMeasures {
                squares,
                largest: padded(largest),
                energy: 0.5 * permittivity * squares.iter().sum::<f64>(),
                mode: Complex::new(f64::of(mode.re), f64::of(mode.im)) / cells,
                light: None,
            })
        }))
    }
}

/// Collective.
pub(super) fn zeros<V: CellValue, const D: usize>(layout: &Layout<D>) -> Result<Field<V, D>> {
    layout.context().communicator().agree(Field::zeros(layout))
}

/// Sets `sum` to itself plus `factor` times `term`, plus a `constant`. Collective.
pub(super) fn add<T: Real, const D: usize>(
    sum: &mut Field<T, D>,
    factor: f64,
    term: &Field<T, D>,
    constant: T,
) -> Result<()> {
    let factor = T::of(factor);
    stencil("add", kernel!(|i| sum[i] += factor * term[i] + constant))
}

/// That of the mode that is followed.
pub(super) fn wave_vector<const D: usize>(deck: &Deck) -> Vector<f64, D> {
    Vector(from_fn(|axis| TAU * deck.output.mode[axis] / deck.domain.lengths[axis]))
}

/// exp(−i k·x) for it. Collective.
pub(super) fn wave<T: Real, const D: usize>(
    layout: &Layout<D>,
    deck: &Deck,
    coordinates: &Coordinates<T, D>,
) -> Result<Field<Complex<T>, D>> {
    let k = wave_vector::<D>(deck);
    layout.context().communicator().agree(Field::from_position(layout, |x| {
        let (sine, cosine) = k.dot(Vector(coordinates.to_deck(x.0))).sin_cos();
        Complex::new(T::of(cosine), T::of(-sine))
    }))
}

/// Its density over ε₀ at the points of `layout`, for particles of this `charge`. Collective.
pub(super) fn background<T: Real, const D: usize>(
    layout: &Layout<D>,
    deck: &Deck,
    coordinates: &Coordinates<T, D>,
    charge: f64,
) -> Result<Option<Field<T, D>>> {
    let over_permittivity = |density: f64| T::of(density / deck.units.permittivity());
    let field = match &deck.background.value {
        // The solver takes the mean away in any case.
        Background::Neutralising if deck.domain.is_closed() => return Ok(None),
        Background::Density(density) if density.is_zero() => return Ok(None),
        Background::Neutralising => {
            Field::from_fn(layout, |_| over_permittivity(-charge / deck.domain.volume()))
        }
        Background::Density(density) => {
            let smooth = smooth_variation(density, &deck.domain);
            Field::from_position(layout, |x| {
                over_permittivity(in_cell(density, &deck.domain, &coordinates.to_deck(x.0), smooth))
            })
        }
    };
    let field = layout.context().communicator().agree(field)?;
    match (field.max()? - field.min()?).is_finite() {
        true => Ok(Some(field)),
        false => Err(bad_input(format_args!(
            "{}: it is not finite all over the box",
            deck.background.origin
        ))),
    }
}

fn solver<T: Real, const D: usize>(
    layout: &Layout<D>,
    deck: &Deck,
    coordinates: &Coordinates<T, D>,
    bias: f64,
) -> Result<Poisson<T, D>> {
    let deck::Solver { in_library, gradient, tolerance, origin, .. } = &deck.solver;
    let solver = Poisson::builder(layout).method(*in_library).tolerance(*tolerance);
    let mut solver = solver.gradient(gradient.in_library());
    for (axis, side, wall) in deck.domain.closed_walls() {
        solver = solver.wall(axis, side, condition_at(wall, *coordinates, bias));
    }
    let is_refused = |kind| kind == ErrorKind::InvalidInput;
    solver
        .build()
        .map_err(|error| if is_refused(error.kind()) { error.context(origin) } else { error })
}

fn condition_at<T: Real, const D: usize>(
    wall: &deck::Wall,
    coordinates: Coordinates<T, D>,
    bias: f64,
) -> Wall<T, D> {
    let potential = wall.potential.value.clone();
    match potential.as_number() {
        _ if !wall.fixes_the_potential() => Wall::mirror(),
        Some(constant) => Wall::dirichlet(T::of(constant - bias)),
        None => Wall::dirichlet_with(move |x, time| {
            T::of(potential.at(&coordinates.to_deck(x.0), time) - bias)
        }),
    }
}
