//! Runs by Yee's method, against theory.

use std::f64::consts::TAU;

use super::energy::assert_within;
use crate::support::{Folder, PLACES};

const YEE: &str = "solver.method = \"yee\"\n";

fn greatest(values: Vec<f64>) -> f64 {
    values.into_iter().fold(0.0, f64::max)
}

fn measured(folder: &Folder, name: &str) -> f64 {
    folder.read_json("out/summary.json")["theory"][name]["measured"].as_f64().unwrap()
}

#[test]
fn a_wave_in_a_vacuum_has_the_frequency_of_the_grid() {
    let folder = Folder::with_deck(&format!(
        "{YEE}box = {{ grid = \"12x7\", length = [1, 2] }}\nspecies.count = 0\n\
         fields.initial_e = [0, 0, \"cos(2*pi*(2*x + y/2))\"]\noutput = {{ mode = [2, 1], mode_field = \"ez\" }}"
    ));
    for place in PLACES {
        let energy = folder.simulate(&format!("deck.toml {place}"));
        let times = energy.column("time");
        assert_within(1e-12, times[1], 0.95 / 12f64.hypot(3.5));
        let on_grid = (12.0 * (TAU / 12.0).sin()).hypot(3.5 * (TAU / 14.0).sin());
        let omega = 2.0 / times[1] * (times[1] * on_grid).asin();
        for (time, mode) in times.into_iter().zip(energy.column("mode_re")) {
            assert!((mode - 0.5 * (omega * time).cos()).abs() < 1e-12, "{mode} at {time}");
        }
    }
}

#[test]
fn a_cold_pair_plasma_has_its_langmuir_wave() {
    let species = |name: &str, sign: &str, more: &str| {
        let part = |a, b, c| format!("\"{sign}u*sin(k*{a})*cos(k*{b})*cos(k*{c})\"");
        format!(
            "[[species]]\nname = {name:?}\ncharge = \"{sign}-q_e\"\ndensity = 2e24\ncount = 262144\n{more}\ncomponent.momentum = [{}, {}, {}]\n",
            part('x', 'y', 'z'),
            part('y', 'z', 'x'),
            part('z', 'x', 'y')
        )
    };
    // One period of the pattern, in cells of the usual test's size.
    let folder = Folder::with_deck(&format!(
        "units = \"si\"\n{YEE}constants = {{ k = \"4*pi/40e-6\", u = \"0.01*k*c/1.128292e14\" }}\n\
         box = {{ grid = \"32x32x32\", length = 20e-6 }}\ntime = {{ dt = \"courant\", steps = 40 }}\n{}{}",
        species("electrons", "", ""),
        species("positrons", "-", "positions_from = \"electrons\"")
    ));
    let energy = folder.simulate("deck.toml");
    for (time, squares) in energy.column("time").into_iter().zip(energy.column("ey_sq")) {
        let amplitude = (8.0 * squares / 20e-6f64.powi(3)).sqrt();
        assert!(
            (amplitude / 1.605351e9 - (1.128292e14 * time).sin().abs()).abs() < 0.05,
            "{amplitude:e} at {time:e}"
        );
    }
    assert!(greatest(energy.column("gauss_error")) < 1e-11);
}

#[test]
fn weibels_instability_grows_at_its_rate() {
    let folder = Folder::new();
    let energy = folder.simulate("weibel --grid 32 --particles 2e5 --steps 420");
    assert_within(0.03, measured(&folder, "growth_rate"), 0.068659);
    assert!(greatest(energy.column("gauss_error")) < 1e-12);
    assert!(folder.path("out/fields.svg").exists());
}

#[test]
fn a_pulse_leaves_the_linear_wake() {
    let folder = Folder::new();
    let energy = folder.simulate("wakefield --grid 1920 --particles 2400");
    assert_within(0.03, measured(&folder, "wake"), 3.80e-3 * 200.67e9);
    assert!(greatest(energy.column("gauss_error")) < 1e-10);
}

#[test]
fn a_slanting_pulse_is_absorbed() {
    let folder = Folder::with_deck(&format!(
        "units = \"si\"\n{YEE}species.count = 0\ntime = {{ dt = \"courant\", steps = 300 }}\n\
         box = {{ grid = \"128x512\", length = [60e-6, 240e-6], boundary = \"absorbing\" }}\n\
         laser = {{ a0 = 1, wavelength = 2e-6, waist = 5e-6, duration = 15e-15, centre = [30e-6, 120e-6], direction = [1, 1] }}"
    ));
    let energy = folder.simulate("deck.toml");
    let total =
        |step: usize| energy.column("field_energy")[step] + energy.column("magnetic_energy")[step];
    assert!(total(300) < 5.7e-7 * total(0), "{:e}", total(300) / total(0));
}

/// Hot electrons beside a conductor that reflects them, and one that absorbs them.
const BOXED: &str = "box = { grid = \"24x10\", length = [6, 2], boundary = [\"conducting\", \"periodic\"] }\n\
    wall.x_lower.particles = \"reflecting\"\nparticles = { spline_order = 2, rebalance = 0.01 }\n\
    species = { count = 1500, density = \"exp(-x)\", component.thermal_speed = 0.2 }\nfields.background = \"exp(-x)\"";

#[test]
fn gausss_law_holds_through_walls_rebalancing_and_a_restart() {
    let folder = Folder::with_deck(&format!("{YEE}{BOXED}"));
    folder.simulate("deck.toml --steps 1000 --ranks 2 --checkpoint-every 1000");
    folder.run("run deck.toml --out out --steps 10000 --restart --threads 1").succeeds();
    let energy = folder.energy();
    assert!(
        greatest(energy.column("gauss_error")) < 1e-11
            && energy.column("particles")[10_000] < 1500.0
    );
}

#[test]
fn the_bytes_depend_on_no_ranks_dumps_or_restarts() {
    let moving = "solver.smoothing = 1\nsolver.absorbing_cells = 3\nparticles.pusher = \"vay\"\nwindow.speed = 0.7\n\
        box = { grid = \"40x12\", length = [8, 6], boundary = [\"conducting\", \"absorbing\"] }\n\
        laser = { a0 = 1, wavelength = 1.5, duration = 1, waist = 1.5, centre = [4, 3], polarisation = [0, 1, 1] }\n\
        species = { count = 900, density = \"0.1*x*(x > 5)\", component.thermal_speed = \"0.01*y\" }";
    for (deck, device) in [
        (BOXED, "cpu"),
        (moving, "cpu"),
        (
            moving,
            PLACES.last().map_or("cpu", |last| if last.contains("gpu") { "gpu" } else { "serial" }),
        ),
    ] {
        let folder = Folder::with_deck(&format!("{YEE}{deck}"));
        let alone = folder.simulate(&format!("deck.toml --steps 36 --device {device}")).text;
        folder.simulate(&format!(
            "deck.toml --steps 19 --ranks 3 --dump-every 7 --checkpoint-every 10 --device {device}"
        ));
        folder
            .run(&format!(
                "run deck.toml --out out --steps 36 --restart --ranks 2 --device {device}"
            ))
            .succeeds();
        assert!(folder.energy().text == alone, "{deck} on {device}");
    }
}

#[test]
fn a_divergent_start_is_kept_with_a_warning() {
    let folder = Folder::with_deck(&format!(
        "{YEE}box.grid = 16\nspecies.count = 0\nfields.initial_e = [\"sin(2*pi*x)\", 0, 0]"
    ));
    let run = folder.run("run deck.toml --out out");
    assert!(run.status == Some(0) && run.stderr.contains("has a divergence"), "{run:#?}");
    assert_within(1e-12, folder.energy().column("field_energy")[100], 0.25);
}

#[test]
fn mistakes_name_their_key() {
    let laser = "laser = { a0 = 1, duration = 0.1, centre = [0.5]";
    let folder = Folder::new();
    for (deck, words) in [
        (format!("{YEE}box.grid = 8\ntime.dt = 0.13"), "Courant limit of 0.125"),
        (format!("{YEE}box.boundary = \"dirichlet\""), "conducting"),
        ("box.boundary = \"conducting\"".into(), "yee"),
        ("fields.initial_b = [0, 0, 1]".into(), "yee"),
        (format!("{YEE}particles.spline_order = 0"), "give 1 to 4"),
        (format!("{YEE}box = {{ grid = 20, boundary = \"absorbing\" }}"), "absorbing_cells"),
        (format!("{YEE}window.speed = 1"), "not periodic"),
        (format!("{YEE}box.grid = 8\n{laser} }}"), "`laser[1].wavelength`: it is missing"),
        (format!("{YEE}box.grid = 8\n{laser}, wavelength = 0.25 }}"), "2.00 cells"),
        (
            format!("{YEE}box.grid = 80\n{laser}, wavelength = 0.25, polarisation = [1, 1, 0] }}"),
            "right angles",
        ),
        (format!("{YEE}fields.b = [0, 0, \"x^2\"]"), "initial_b"),
        ("species = { mobile = false, component.temperature = 1 }".into(), "fixed charges"),
    ] {
        folder.write("deck.toml", deck);
        folder.run("run deck.toml").fails(2, words);
    }
}

#[test]
fn the_printed_decks_run_with_any_axes() {
    for case in ["weibel", "wakefield"] {
        for grid in ["8", "8x8"] {
            let deck = Folder::new().run(&format!("deck {case} --grid {grid}")).succeeds().stdout;
            let energy = Folder::with_deck(&deck).simulate("deck.toml --steps 1 --particles 500");
            assert_eq!(energy.column("particles").len(), 2, "{case} on {grid}");
        }
    }
}
