//! What `energy.svg`, `species.svg`, `phase-space.svg` and `fields.svg` show.

use halofield::{Error, Result};

use super::plot::{self, Curve, Histogram, Panel};
use halofield_simulation::deck::{Deck, Method};
use halofield_simulation::{Diagnostics, Moments, PhaseSpace, Picture, SpeciesMeasures};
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

    let mut curves = match deck.solver.method {
        Method::Yee => vec![
            curve("electric", &|row| row.field.energy),
            curve("magnetic", &|row| row.field.light.map_or(0.0, |light| light.magnetic_energy)),
        ],
        _ => vec![curve("whole field", &|row| row.field.energy)],
    };
    curves.push(curve(&format!("mode ({waves})"), &of_mode));
    let theory = findings.comparisons.iter().find(|comparison| comparison.name == "growth_rate");
    curves.extend(theory.and_then(|rate| slope(deck, rows, rate.theory, &of_mode)));
    let changes = vec![
        change("field", &|row| row.field.total_energy()),
        change("kinetic", &|row| row.kinetic_energy),
        change("both", &|row| row.field.total_energy() + row.kinetic_energy),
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

/// The size and the emittance of each species in time.
pub(super) fn species(deck: &Deck, rows: &[SpeciesMeasures]) -> Result<String> {
    let panel = |y_label: String, value: fn(&Moments) -> [f64; 3]| {
        let mut curves = Vec::new();
        for (number, kind) in deck.species.iter().enumerate() {
            let own = rows
                .iter()
                .skip(number)
                .step_by(deck.species.len())
                .filter(|row| row.moments.total > 0.0);
            curves.extend(["x", "y", "z"][..deck.domain.axes()].iter().enumerate().map(
                |(axis, name)| Curve {
                    label: format!("{}, {name}", kind.name),
                    points: own.clone().map(|row| (row.time, value(&row.moments)[axis])).collect(),
                    is_dashed: false,
                },
            ));
        }
        Panel { y_label, is_logarithmic: false, curves }
    };
    let panels = [
        panel(deck.units.label("r.m.s. size", "m"), |own| own.rms),
        panel(deck.units.label("emittance", "m"), |own| own.emittance),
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
            y_label: deck.units.label(
                &format!("{}v{axis}", if deck.speed_of_light.is_some() { "γ" } else { "" }),
                "m/s",
            ),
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
        if !deck.solver.method.is_for_open_space() {
            panels.push(panel(format!("f less its mean over {axis}"), ripples, true));
        }
    }
    plot::histograms(&title_at(deck, time), &panels).map_err(Error::other)
}

fn title_at(deck: &Deck, time: f64) -> String {
    format!("{} at t = {:?}", deck.title, format!("{time:.3e}").parse().unwrap_or(time))
}

/// Leaves out what is zero, unless all is.
pub(super) fn fields(deck: &Deck, time: f64, mut pictures: Vec<Picture>) -> Result<String> {
    let shows = |picture: &Picture| picture.values.iter().any(|&value| value != 0.0);
    if pictures.iter().any(shows) {
        pictures.retain(shows);
    }
    let (title, [x_label, y_label]) =
        (title_at(deck, time), ["x", "y"].map(|axis| deck.units.label(axis, "m")));
    let label = |picture: &Picture| deck.units.label(&picture.name, picture.unit);
    let along_x = |picture: Picture| {
        let ([start, end], count) = (picture.ranges[0], picture.shape[0] as f64);
        let places = (0..).map(|cell| start + (end - start) * (f64::from(cell) + 0.5) / count);
        let (y_label, points) = (label(&picture), places.zip(picture.values).collect());
        Panel {
            y_label,
            is_logarithmic: false,
            curves: vec![Curve { label: String::new(), points, is_dashed: false }],
        }
    };
    let in_a_plane = |picture: Picture| Histogram {
        title: label(&picture),
        x_label: x_label.clone(),
        y_label: y_label.clone(),
        x_range: picture.ranges[0],
        y_range: picture.ranges[1],
        shape: if picture.values.is_empty() { [0; 2] } else { picture.shape },
        is_signed: !picture.name.starts_with("density"),
        values: picture.values,
    };
    match deck.domain.axes() {
        1 => plot::curves(&title, &x_label, &Vec::from_iter(pictures.into_iter().map(along_x))),
        _ => plot::histograms(&title, &Vec::from_iter(pictures.into_iter().map(in_a_plane))),
    }
    .map_err(Error::other)
}
