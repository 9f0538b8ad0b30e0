//! How the cell and the step compare with the plasma's own scales, and the memory of a run.

use std::f64::consts::PI;

use halofield::{Context, Result, Vector};

use crate::background;
use crate::bad_input;
use crate::checks::probe::strongest_magnetic_field;
use crate::checks::watch::Watch;
use crate::deck::{Background, Deck, Follow};
use crate::deck::{Gradient, Method};
use crate::loading::Loading;
use crate::precision::Precision;

/// From this mean γv/c on, a species' field is found in its own frame. That changes its force on itself by 1%.
pub(crate) const FAST: f64 = 0.1;

/// How the cell and the step compare with the plasma's own scales at the start.
#[derive(Clone, Debug)]
pub struct Scales {
    /// The greatest plasma frequency times the step.
    pub plasma_frequency_dt: f64,
    /// The greatest cyclotron frequency times the step.
    pub cyclotron_frequency_dt: f64,
    /// The longest side of a cell over the shortest Debye length.
    pub cell_over_debye_length: f64,
    /// The cells that a particle of the fastest species' r.m.s. speed crosses in a step.
    cells_per_step: f64,
    /// An estimate, over all ranks.
    pub memory_bytes: f64,
    has_a_particle_a_cell: bool,
    /// The charge that the box cannot hold, as a share of all that is in it.
    excess_charge: f64,
    /// Whether the deck leaves a plasma at rest between walls without the charge that would hold it.
    lacks_ions: bool,
}

impl Scales {
    pub(crate) fn of(deck: &Deck, loadings: &[Loading], precision: Precision) -> Self {
        let domain = &deck.domain;
        let axes = deck.domain.axes();
        let mut frequency_squared = 0.0;
        let mut inverse_length_squared = 0.0;
        let mut cells_per_step = 0.0f64;
        let mut charge_over_mass = 0.0f64;
        for (species, loading) in deck.species.iter().zip(loadings).filter(|(own, _)| own.is_mobile)
        {
            let own = loading.density * species.charge * (species.charge / species.mass);
            let [mean, square] = loading.velocity;
            // A beam is heavier by γ. Poisson's equation in its frame also has its force on itself, which is less by γ².
            let of_drift = gamma_of(mean.map(|own| own * own), deck);
            let at_rest = own / deck.units.permittivity();
            let own = at_rest / of_drift.powi(if deck.light.is_some() { 1 } else { 3 });
            let spread: f64 = (0..axes).map(|axis| square[axis] - mean[axis] * mean[axis]).sum();
            frequency_squared += own;
            // Ions are too slow to shield on the scale of a step, however cold they are.
            if own > 0.0 && at_rest >= 0.1 * fastest_squared(deck, loadings) {
                inverse_length_squared += own / (spread.max(0.0) / axes as f64);
            }
            let gamma = gamma_of(square, deck);
            let crossed = domain
                .spacings()
                .zip(square)
                .map(|(h, square)| square.sqrt() / gamma * deck.dt / h);
            cells_per_step = crossed.fold(cells_per_step, f64::max);
            charge_over_mass = charge_over_mass.max((species.charge / species.mass).abs() / gamma);
        }
        let is_fast = |own: &Loading| Vector(own.velocity[0]).norm() * deck.slowness() >= FAST;
        let follows = deck.follow == Follow::Always
            || deck.follow == Follow::Fast && loadings.iter().all(is_fast);
        let has_charges = |sign: f64| {
            deck.species
                .iter()
                .zip(loadings)
                .any(|(own, loading)| loading.count > 1 && own.charge * sign > 0.0)
        };
        let count: f64 = loadings.iter().map(|loading| loading.count as f64).sum();
        Self {
            plasma_frequency_dt: f64::sqrt(frequency_squared) * deck.dt,
            cyclotron_frequency_dt: charge_over_mass * strongest_magnetic_field(deck) * deck.dt,
            cell_over_debye_length: domain.spacings().fold(0.0, f64::max)
                * f64::sqrt(inverse_length_squared),
            cells_per_step: if follows { 0.0 } else { cells_per_step },
            memory_bytes: memory_bytes(deck, count, precision),
            has_a_particle_a_cell: count >= domain.grid.cells(),
            excess_charge: excess_charge(deck, loadings),
            lacks_ions: deck.light.is_some()
                && !deck.domain.is_closed()
                && matches!(&deck.background.value, Background::Density(density) if density.is_zero())
                && !loadings.iter().any(is_fast)
                && [1.0, -1.0].into_iter().filter(|&sign| has_charges(sign)).count() == 1,
        }
    }

    /// Refuses a run that cannot fit, before any of it is made. Collective.
    pub(crate) fn check_memory(&self, context: &Context) -> Result<()> {
        let fits = context.check_memory((self.memory_bytes / context.ranks() as f64) as usize);
        fits.map_err(|error| bad_input(error.context("the run does not fit")))
    }

    /// For what only the run will show.
    pub(crate) fn watch(&self) -> Watch {
        Watch::new(self.cells_per_step > 1.0, self.plasma_frequency_dt > 1.0)
    }

    pub(crate) fn warnings(&self, deck: &Deck) -> Vec<String> {
        let mut warnings = Vec::from_iter(density_warning(self.plasma_frequency_dt, deck.dt));
        let cyclotron = self.cyclotron_frequency_dt;
        if cyclotron > 1.0 {
            warnings.push(format!(
                "omega_c*dt is {cyclotron:.3}: the step does not resolve the gyration, so its \
                 frequency and radius come out wrong; try a dt of {:.1e}",
                0.2 * deck.dt / cyclotron
            ));
        }
        // Yee's method conserves energy, and so has no such instability at rest. Nor does a bunch that may keep its cells.
        if self.cell_over_debye_length > PI
            && self.has_a_particle_a_cell
            && deck.light.is_none()
            && !(deck.follow == Follow::Always
                || deck.follow == Follow::Fast && deck.speed_of_light.is_some())
        {
            let fact = match self.cell_over_debye_length {
                f64::INFINITY => {
                    "the plasma is cold, so no cell resolves its Debye length".to_owned()
                }
                ratio => format!("a cell is {ratio:.3} Debye lengths, which is above pi"),
            };
            warnings.push(format!(
                "{fact}: the finite-grid instability can heat it; give a thermal speed, more cells \
                 or a higher `spline_order`"
            ));
        }
        warnings.extend(speed_warning(self.cells_per_step));
        if self.lacks_ions {
            warnings.push(
                "all charges have one sign, and between walls nothing neutralises them, so they will fly apart; for a plasma, add \
                 ions with the same `density`, `positions_from` and `mobile = false`"
                    .to_owned(),
            );
        }
        if self.excess_charge.abs() > 1e-4 {
            warnings.push(format!(
                "the particles and the background have a net charge, {:.3}% of all, which a box \
                 without a dirichlet or open boundary cannot hold; the solver takes it away, as a \
                 neutralising background would",
                100.0 * self.excess_charge.abs()
            ));
        }
        warnings
    }
}

/// γ for these mean `squares` of the components of γv.
pub(crate) fn gamma_of(squares: [f64; 3], deck: &Deck) -> f64 {
    (1.0 + squares.iter().sum::<f64>() * deck.slowness().powi(2)).sqrt()
}

pub(crate) fn density_warning(plasma_frequency_dt: f64, dt: f64) -> Option<String> {
    let why = match plasma_frequency_dt >= 2.0 {
        true => "from 2 on, leapfrog is unstable and plasma oscillations grow without bound",
        false => "plasma oscillations come out too fast, and are unstable from 2 on",
    };
    let dt = 0.2 * dt / plasma_frequency_dt;
    (plasma_frequency_dt > 1.0)
        .then(|| format!("omega_p*dt is {plasma_frequency_dt:.3}: {why}; try a dt of {dt:.1e}"))
}

pub(crate) fn speed_warning(cells_per_step: f64) -> Option<String> {
    (cells_per_step > 1.0).then(|| {
        format!(
            "a typical particle crosses {cells_per_step:.3} cells in a step: it skips the field \
             between, which heats the plasma; give a smaller dt"
        )
    })
}

fn excess_charge(deck: &Deck, loadings: &[Loading]) -> f64 {
    match &deck.background.value {
        Background::Density(density) if deck.domain.is_closed() => {
            let species = deck.species.iter().zip(loadings);
            let charges = species.map(|(own, loading)| own.charge * loading.weights.sum);
            let charges = charges.chain(background::total(density, &deck.domain));
            charges.clone().sum::<f64>() / charges.map(f64::abs).sum::<f64>()
        }
        _ => 0.0,
    }
}

/// The square of the highest plasma frequency of any one species.
fn fastest_squared(deck: &Deck, loadings: &[Loading]) -> f64 {
    let all = deck.species.iter().zip(loadings);
    let squares = all
        .filter(|(own, _)| own.is_mobile)
        .map(|(own, loading)| loading.density * own.charge * (own.charge / own.mass));
    squares.fold(0.0, f64::max) / deck.units.permittivity()
}

fn memory_bytes(deck: &Deck, particles: f64, precision: Precision) -> f64 {
    let axes = deck.domain.axes() as f64;
    let real = precision.bytes() as f64;
    // Its attributes, its id, and what sorting takes; with a sixteenth to spare.
    let of_a_particle = ((axes + 4.0) * real + 8.0 + 24.0) * 17.0 / 16.0;
    let solver = match deck.solver.method {
        Method::Fft if deck.solver.gradient == Gradient::Differences => 4.0,
        Method::Fft => 3.0 + 2.0 * axes,
        Method::Cg | Method::Multigrid => 9.0,
        Method::Yee => 30.0,
        Method::Hockney | Method::Vico => 3.5 * axes.exp2(),
    };
    particles * of_a_particle + deck.domain.grid.cells() * ((3.0 + axes + solver) * real + 8.0)
}
