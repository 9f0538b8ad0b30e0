//! What a deck can set, each against a closed form or a plain loop.

use std::f64::consts::PI;

use super::energy::assert_within;
use crate::support::Folder;

/// A species whose own field is too weak to matter. Its kinetic energy is 1e-12 v²/2.
const TEST_PARTICLE: &str = "\n[[species]]\nfile = \"one.csv\"\ntotal = 1e-12\n";

fn speeds_squared(deck: &str, particle: &str, flags: &str) -> Vec<f64> {
    let folder = Folder::with_deck(&format!("{deck}{TEST_PARTICLE}"));
    folder.write("one.csv", particle);
    let energy = folder.simulate(&format!("deck.toml {flags}"));
    energy.column("kinetic_energy").into_iter().map(|energy| 2e12 * energy).collect()
}

#[test]
fn a_particle_follows_the_equation_of_motion_in_any_external_fields() {
    type Fields = fn([f64; 3], f64) -> [[f64; 3]; 2];
    let cases: [(&str, Fields, f64); 2] = [
        (
            r#"e = ["cos(t)*(y - 4)", 0.3, "x/10"], b = [0.2, "t/4", "1 + x/5"]"#,
            |[x, y, _], t| [[t.cos() * (y - 4.0), 0.3, x / 10.0], [0.2, t / 4.0, 1.0 + x / 5.0]],
            1e-4,
        ),
        (
            r#"e = ["sin(x - t)", 0.3, "cos(y)"], b = ["x*y/20", 0, "1 + x/5"]"#,
            |[x, y, _], t| [[(x - t).sin(), 0.3, y.cos()], [x * y / 20.0, 0.0, 1.0 + x / 5.0]],
            3e-3,
        ),
    ];
    for (text, fields, tolerance) in cases {
        let deck = format!(
            "box = {{ grid = [96, 80], length = [10, 8] }}\ntime = {{ dt = 0.01, steps = 200 }}\n\
             fields = {{ {text} }}"
        );
        let found = speeds_squared(&deck, "x y vx vy vz\n5 4.5 0.5 -0.3 0.8", "--ranks 2");
        let (mut x, mut v, dt) = ([5.0, 4.5, 0.0], [0.5, -0.3, 0.8], 1e-6);
        for step in 0..2_000_000 {
            let ([e, b], old) = (fields(x, f64::from(step) * dt), v);
            for axis in 0..3 {
                let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
                v[axis] -= dt * (e[axis] + old[next] * b[last] - old[last] * b[next]);
                x[axis] += dt * old[axis];
            }
        }
        assert_within(tolerance, found[200], v.iter().map(|v| v * v).sum());
    }
}

#[test]
fn an_electron_crosses_a_charged_gap_and_is_absorbed_or_reflected() {
    let deck = "box = { grid = 20, length = 2, boundary = \"dirichlet\" }\n\
                time = { dt = 0.01, steps = 240 }\n[wall.x_upper]\npotential = \"3*x\"\n";
    for solver in ["fft", "cg"] {
        // The acceleration is 3, so from 0.5 it arrives at t = 1.
        let flags = format!("--solver {solver}");
        let absorbed = speeds_squared(deck, "0.5 0", &flags);
        assert_within(1e-6, absorbed[99], (3.0f64 * 0.99).powi(2));
        assert_eq!(absorbed[102], 0.0);
        let bounced = speeds_squared(&format!("{deck}particles = \"reflecting\""), "0.5 0", &flags);
        // A bounce within a step costs up to a kick, which is 2% of this speed.
        assert_within(0.05, bounced[150], 1.5 * 1.5);
    }
}

#[test]
fn a_ball_in_open_space_has_the_field_of_gauss() {
    let deck = "box = { grid = [24, 28, 32], length = [2.4, 2.8, 3.2], origin = [-1.2, -1.4, -1.6], \
                boundary = \"open\" }\n[[species]]\ncount = 3e5\ndensity = \"2*(x^2 + y^2 + z^2 < 1)\"";
    let energy = Folder::with_deck(deck).simulate("deck.toml --steps 0");
    let squared = |cell: usize| {
        let place = [(cell / 896, 1.2), (cell / 32 % 28, 1.4), (cell % 32, 1.6)];
        let r =
            place.map(|(i, half)| 0.1 * (i as f64 + 0.5) - half).into_iter().fold(0.0, f64::hypot);
        (2.0 / 3.0 * r.min(r.powi(-2))).powi(2)
    };
    let expected = 0.5e-3 * (0..24 * 28 * 32).map(squared).sum::<f64>();
    assert_within(0.02, energy.column("field_energy")[0], expected);
}

#[test]
fn two_species_oscillate_at_the_sum_of_their_squared_frequencies_with_every_spline() {
    let deck = r#"
        box = { grid = 128, length = 10 }
        time = { dt = 0.02, steps = 400 }
        fields.background = "none"
        particles.spline_order = ORDER
        [[species]]
        count = 3000
        density = "1 + 0.02*cos(2*pi*x/10)"
        [[species]]
        name = "ions"
        count = 1000
        charge = 2
        mass = 4
        density = 0.5
    "#;
    for order in 0..=4 {
        let folder = Folder::with_deck(&deck.replace("ORDER", &order.to_string()));
        let energy = folder.simulate("deck.toml --particles 4e4");
        assert_eq!(energy.column("particles")[400], 4e4);
        let peaks = energy.peaks(&energy.mode());
        // The nearest point hardly sees so small a displacement.
        assert_within(if order == 0 { 0.02 } else { 0.002 }, peaks[2].0, 3.0 * PI / 1.5f64.sqrt());
    }
}

#[test]
fn a_background_and_a_temperature_are_as_given() {
    let deck = r#"
        box = { grid = 32, length = "2*pi" }
        fields.background = "3 + 0.5*sin(2*x)"
        [[species]]
        density = 3
        mass = 2
        component = [{ temperature = [1, 2, 3], fraction = 3 }, { drift = [0, 2, 0] }]
    "#;
    let energy = Folder::with_deck(deck).simulate("deck.toml --steps 0");
    assert_within(1e-3, energy.column("ex_sq")[0], PI / 16.0);
    assert_within(1e-3, energy.column("kinetic_energy")[0], 6.0 * PI * (0.75 * 3.0 + 0.25 * 4.0));
}

#[test]
fn a_table_reads_alike_however_it_was_saved_and_its_weights_count() {
    let folder = Folder::new();
    let load = |text: &str| {
        folder.write("table.txt", text);
        folder.simulate("landau --grid 4x5x6 --steps 3 --load table.txt")
    };
    let clean = load("1,2,3,0.5,0,0\n4,5.5,6,0,-1,2\n");
    let saved =
        "\u{feff}My beam\r\n2\r\n# VZ;vy;vx;Z;y;x\r\n\r\n0;0;5,0D-1;3;2;1\r\n2;-1;0;6;5,5;4\r\n";
    assert_eq!(load(saved).text, clean.text);
    // The two share the case's charge.
    let half = (4.0 * PI).powi(3) / 2.0;
    assert_within(1e-9, clean.column("kinetic_energy")[0], half * (0.25 + 5.0) / 2.0);

    let weighted = load("x y z vx vy vz weight\n1 2 3 0.5 0 0 3\n4 5.5 6 0 -1 2 6");
    let repeated = load("x y z vx vy vz w\n1 2 3 0.5 0 0 3\n4 5.5 6 0 -1 2 3\n4 5.5 6 0 -1 2 3");
    for name in ["kinetic_energy", "field_energy"] {
        assert_within(1e-12, weighted.column(name)[3], repeated.column(name)[3]);
    }
}

#[test]
fn a_printed_deck_and_the_deck_as_used_repeat_the_run() {
    let folder = Folder::new();
    let grids =
        [("landau", "6"), ("two-stream", "4x8"), ("bump-on-tail", "4x5x8"), ("penning", "6x5x4")];
    for (case, grid) in grids {
        let flags = "--particles 500 --steps 3 --seed 7 --dt 0.03 --sampling random";
        let built_in = folder.simulate(&format!("{case} --grid {grid} {flags}"));
        assert_eq!(folder.simulate("out/deck.toml").text, built_in.text);
        let printed = folder.run(&format!("deck {case} --grid {grid}")).succeeds().stdout;
        let as_windows_saves_it = format!("\u{feff}{}", printed.replace('\n', "\r\n"));
        folder.write(
            "own.toml",
            Vec::from_iter(as_windows_saves_it.encode_utf16().flat_map(u16::to_le_bytes)),
        );
        assert_eq!(folder.simulate(&format!("own.toml {flags}")).text, built_in.text);
        assert_ne!(
            folder.simulate(&format!("own.toml {}", flags.replace('7', "8"))).text,
            built_in.text
        );
    }
}
