//! What `energy.svg` and `phase-space.svg` show.

use halofield::{Error, Result};

use super::plot::{self, Curve, Histogram, Panel};
use halofield_simulation::deck::Deck;
use halofield_simulation::{Diagnostics, PhaseSpace};
use halofield_simulation::{Findings, fitted};

pub(super) fn energy(deck: &Deck, rows: &[Diagnostics], findings: &Findings) -> Result<String> {
    let curve = |label: &str, value: &dyn Fn(&Diagnostics) -> f64| Curve {
        label: label.to_owned(),
        points: rows.iter().map(|row| (row.time, value(row))).collect(),
        is_dashed: false,
    };
    let change = |label, value: &dyn Fn(&Diagnostics) -> f64| {
        curve(label, &|row| value(row) - value(&rows[0]))
    };
    let of_mode = |row: &Diagnostics| {
        deck.units.permittivity() * deck.domain.volume() * row.field.mode.norm_sqr()
    };
    let waves = deck.output.mode.iter().map(f64::to_string).collect::<Vec<_>>().join(", ");

    let mut curves = vec![
        curve("whole field", &|row| row.field.energy),
        curve(&format!("mode ({waves})"), &of_mode),
    ];
    let theory = findings.comparisons.iter().find(|comparison| comparison.name == "growth_rate");
    curves.extend(theory.and_then(|rate| slope(deck, rows, rate.theory, &of_mode)));
    let changes = vec![
        change("field", &|row| row.field.energy),
        change("kinetic", &|row| row.kinetic_energy),
        change("both", &|row| row.field.energy + row.kinetic_energy),
    ];
    let unit = ["J/m²", "J/m", "J"][deck.domain.axes() - 1];
    let panels = [
        Panel { y_label: deck.units.label("field energy", unit), is_logarithmic: true, curves },
        Panel {
            y_label: deck.units.label("change of energy", unit),
            is_logarithmic: false,
            curves: changes,
        },
    ];
    plot::curves(&deck.title, &deck.units.label("time", "s"), &panels).map_err(Error::other)
}

/// A line of exp(2γt) over the whole run, which touches the mode's energy in the later half of the fit.
fn slope(
    deck: &Deck,
    rows: &[Diagnostics],
    rate: f64,
    energy: &dyn Fn(&Diagnostics) -> f64,
) -> Option<Curve> {
    let within = fitted(&deck.theory, rows).unwrap_or(rows);
    let later = if rate > 0.0 { &within[within.len().checked_sub(1)?..] } else { within };
    let at_start =
        later.iter().map(|row| energy(row) * (-2.0 * rate * row.time).exp()).fold(0.0, f64::max);
    // Growth ends where the mode's does.
    let top = 3.0 * rows.iter().map(energy).fold(0.0, f64::max);
    let points = rows.iter().map(|row| (row.time, at_start * (2.0 * rate * row.time).exp()));
    Some(Curve {
        label: format!("theory, γ = {rate}").replace('-', "−"),
        points: points.filter(|&(_, energy)| energy <= top).collect(),
        is_dashed: true,
    })
}

/// The one along which the deck's mode has the most waves.
pub(super) fn axis_of(deck: &Deck) -> usize {
    let waves = deck.output.mode.iter().map(|waves| waves.abs()).enumerate();
    waves.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(axis, _)| axis)
}

pub(super) fn phase_space(deck: &Deck, time: f64, all: Vec<PhaseSpace>) -> Result<String> {
    let axis = ["x", "y", "z"][axis_of(deck)];
    let mut panels = Vec::new();
    for (species, PhaseSpace { places, speeds, side, density }) in deck.species.iter().zip(all) {
        let panel = |title, values, is_signed| Histogram {
            title,
            x_label: deck.units.label(axis, "m"),
            y_label: deck.units.label(&format!("v{axis}"), "m/s"),
            x_range: places,
            y_range: speeds,
            shape: [side; 2],
            values,
            is_signed,
        };
        let means: Vec<_> = (0..side)
            .map(|speed| density[speed..].iter().step_by(side).sum::<f64>() / side as f64)
            .collect();
        let ripples =
            density.iter().zip(means.iter().cycle()).map(|(own, mean)| own - mean).collect();
        panels.push(panel(format!("{}: f", species.name), density, false));
        panels.push(panel(format!("f less its mean over {axis}"), ripples, true));
    }
    let time = format!("{time:.3e}").parse().unwrap_or(time);
    plot::histograms(&format!("{} at t = {time:?}", deck.title), &panels).map_err(Error::other)
}
