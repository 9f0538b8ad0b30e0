//! Bunches in their own field, in a box that follows them, and their moments.

use std::f64::consts::PI;
use std::fs;

use super::energy::assert_within;
use crate::support::{Folder, PLACES};

const C: f64 = 299_792_458.0;

fn doubling_distance(folder: &Folder) -> f64 {
    folder.read_json("out/summary.json")["theory"]["doubling_distance"]["measured"]
        .as_f64()
        .unwrap()
}

#[test]
fn a_bunch_doubles_its_radius_where_theory_says() {
    let folder = Folder::new();
    for precision in ["f64", "f32"] {
        let energy = folder.simulate(&format!(
            "beam --grid 28x24x26 --particles 2e4 --dt 1e-10 --steps 44 --precision {precision}"
        ));
        assert_within(0.03, doubling_distance(&folder), 1.217_827);
        assert_eq!(energy.column("particles")[44], 2e4);
        let species = folder.species();
        assert_within(1e-5, species.column("mean_z")[44], 44e-10 * C * 0.99f64.sqrt());
        assert_within(0.01, species.column("rms_x")[44], 10.0 * species.column("rms_z")[44]);
    }
    assert!(folder.path("out/species.svg").exists());
}

#[test]
fn it_does_so_at_an_angle_to_the_axes() {
    // The same sphere at γ = 2.
    let folder = Folder::with_deck(
        "units = \"si\"\nbox = { grid = \"26x28x24\", length = 2.4e-3, origin = -1.2e-3, boundary = \"open\" }\n\
         time = { dt = 3e-11, steps = 30 }\ntheory.doubling_distance = 1\n[[species]]\ncount = 2e4\ntotal = \"1e-11/q_e\"\n\
         density = \"x^2 + y^2 + z^2 + 3*(0.6*x - 0.8*z)^2 < 1e-6\"\ncomponent.momentum = [\"0.6*sqrt(3)\", 0, \"-0.8*sqrt(3)\"]",
    );
    folder.simulate("deck.toml --ranks 2");
    assert_within(0.03, doubling_distance(&folder), 1.217_827 * (3.0f64 / 99.0).sqrt());
}

/// A heavy line of charge along z, and a light particle 0.2 m beside it.
#[test]
fn a_current_pulls_what_goes_with_it_and_pushes_what_goes_against_it() {
    for (boundary, external) in [("open", "0"), ("dirichlet", "\"1e-30*x^2\"")] {
        let gained = |source: f64, probe: f64| {
            let folder = Folder::with_deck(&format!(
                "units = \"si\"\nbox = {{ grid = \"40x44\", origin = -0.5, boundary = {boundary:?}, follow = false }}\n\
                 time = {{ dt = 1e-12, steps = 2 }}\nfields.e = [0, {external}, 0]\n\
                 [[species]]\nmass = 1\nfile = \"a.txt\"\ntotal = 1e6\n[[species]]\nfile = \"b.txt\"\ntotal = 1e-9"
            ));
            folder.write("a.txt", format!("x y vx vy vz\n0 0 0 0 {}\n", source * C));
            folder.write("b.txt", format!("x y vx vy vz\n0.2 0 0 0 {}\n", probe * C));
            folder.simulate("deck.toml");
            folder.species().column("momentum_x")[5]
        };
        let at_rest = gained(0.0, 0.0);
        for (source, probe) in [(0.9, 0.9), (0.9, -0.5), (0.9, 0.0), (0.0, 0.9)] {
            assert_within(1e-6, gained(source, probe), (1.0 - source * probe) * at_rest);
        }
    }
}

/// A charge of 4π and a mass of 1 is pulled to the plane by π / d², so π / d is what it has gained.
#[test]
fn a_charge_feels_its_image_in_a_plane() {
    for (face, start, speed, follow) in
        [("z_lower", 0.7, -1.0, false), ("x_upper", 1.3, -5.0, true)]
    {
        let folder = Folder::with_deck(&format!(
            "box = {{ grid = \"16x14x20\", length = 2, boundary = \"open\", follow = {follow} }}\ntime = {{ dt = 0.01, steps = {} }}\n\
             wall.{face} = {{ boundary = \"dirichlet\", potential = 3 }}\nspecies = {{ charge = \"4*pi\", file = \"p.txt\", total = 1 }}",
            if follow { 60 } else { 15 }
        ));
        let axis = &face[..1];
        let others = if axis == "x" { "y z vy vz" } else { "x y vx vy" };
        folder.write("p.txt", format!("{axis} v{axis} {others}\n{start} {speed} 1 1.1 0 0\n"));
        let energy = folder.simulate("deck.toml --ranks 2").column("kinetic_energy");
        let end = *folder.species().column(&format!("mean_{axis}")).last().unwrap();
        let distance = if follow { 2.0 - end } else { end };
        assert!(!follow || end < -0.5, "{end}");
        assert_within(
            0.02,
            energy.last().unwrap() - energy[0],
            PI * (distance.recip() - 1.0 / 0.7),
        );
    }
}

/// It leaves a cathode slowly, becomes fast, outgrows its box, and meets a solenoid.
const GUN: &str = "units = \"si\"\nbox = { grid = \"8x9x10\", length = 1e-3, origin = [-5e-4, -5e-4, 0], boundary = \"open\" }\n\
    wall.z_lower.boundary = \"dirichlet\"\ntime.dt = 1e-12\nparticles.rebalance = 0.01\n\
    fields = { e = [0, 0, \"-6e7*cos(100*z)\"], b = [0, 0, \"20*z\"] }\n\
    species = { count = 500, total = 8e8, density = \"(x^2 + y^2 < 1e-7) * (z > 1e-4) * (z < 4e-4)\", component.temperature = 1 }";

#[test]
fn the_bytes_depend_on_no_ranks_dumps_or_restarts() {
    for device in ["cpu", if PLACES.len() > 2 { "gpu" } else { "serial" }] {
        let folder = Folder::with_deck(GUN);
        let alone =
            (folder.simulate(&format!("deck.toml --steps 30 --device {device}")), folder.species());
        assert!(
            alone.1.column("mean_z")[30] > 3e-3
                && alone.1.column("rms_x")[30] > 3e-4
                && alone.1.column("particles")[30] == 500.0
        );
        folder.simulate(&format!(
            "deck.toml --steps 3 --ranks 3 --dump-every 7 --checkpoint-every 10 --device {device}"
        ));
        for (steps, ranks) in [(22, 3), (30, 2)] {
            folder.run(&format!("run deck.toml --out out --steps {steps} --restart --ranks {ranks} --device {device}")).succeeds();
        }
        assert!(
            folder.energy().text == alone.0.text && folder.species().text == alone.1.text,
            "on {device}"
        );
    }
}

#[test]
fn the_moments_are_those_of_a_plain_loop() {
    let folder = Folder::with_deck(
        "box = { grid = \"6x5\", origin = [1000, -2], length = [3, 4] }\ntime.steps = 0\noutput.dump_every = 1\n\
         [[species]]\nname = 'a, \"b\"'\ncount = 0\n[[species]]\nfile = \"p.txt\"",
    );
    let mut random = fastrand::Rng::with_seed(4);
    let mut row = |_| {
        let x = 1e-5 * random.f64();
        [1002.0 + x, random.f64(), 50.0 + 9.0 * x + 1e-4 * random.f64(), 0.1 + random.f64()]
    };
    let rows = Vec::from_iter((0..300).map(&mut row));
    folder.write(
        "p.txt",
        rows.iter().fold("x y vx vy weight\n".to_owned(), |text, [x, y, v, w]| {
            format!("{text}{x} {y} {v} 0 {w}\n")
        }),
    );
    let total: f64 = rows.iter().map(|row| row[3]).sum();
    let mean = |of: &dyn Fn(&[f64; 4]) -> f64| {
        rows.iter().map(|row| of(row) * row[3]).sum::<f64>() / total
    };
    let covariance = |a: usize, b: usize| {
        let means = [a, b].map(|column| mean(&|row| row[column]));
        mean(&|row| (row[a] - means[0]) * (row[b] - means[1]))
    };
    for place in PLACES {
        folder.simulate(&format!("deck.toml {place}"));
        let mut species = folder.species();
        assert!(
            species.text.contains("\n0,0.0,\"a, \"\"b\"\"\",0,0.0,0.0,NaN,"),
            "{}",
            species.text
        );
        species.text = species.text.replace("a, ", "");
        for (name, right) in [
            ("total", total),
            ("kinetic_energy", 0.5 * total * mean(&|row| row[2] * row[2])),
            ("mean_x", mean(&|row| row[0])),
            ("momentum_x", mean(&|row| row[2])),
            ("rms_x", covariance(0, 0).sqrt()),
            ("rms_y", covariance(1, 1).sqrt()),
            ("momentum_spread_x", covariance(2, 2).sqrt()),
            (
                "emittance_x",
                (covariance(0, 0) * covariance(2, 2) - covariance(0, 2).powi(2)).sqrt(),
            ),
        ] {
            assert_within(1e-9, species.column(name)[1], right);
        }
    }
}

#[test]
fn a_restart_keeps_the_rows_and_refuses_changed_ones() {
    let folder = Folder::with_deck(
        "box.grid = 8\noutput.moments_every = 2\nspecies = [{ count = 9, name = 'a,b' }, { count = 5 }]",
    );
    folder.simulate("deck.toml --steps 5 --checkpoint-every 5");
    let (energy, whole) = (folder.energy().text, folder.species().text);
    assert_eq!(whole.lines().filter(|line| line.contains("NaN")).count(), 6);
    folder.write("out/species.csv", whole.replacen(",9,", ",8,", 1));
    folder
        .run("run deck.toml --out out --restart --steps 7")
        .fails(2, "species.csv: a row up to step 5");
    assert_eq!(folder.energy().text, energy);
    folder.write("out/species.csv", whole.replace('\n', "\r\n"));
    folder.run("run deck.toml --out out --restart --steps 7").succeeds();
    assert_eq!(folder.species().text.lines().count(), 17);
}

#[test]
fn a_run_from_before_relativity_keeps_its_speed() {
    let folder = Folder::new();
    let kept = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/run/before_relativity");
    fs::create_dir_all(folder.path("out/checkpoints")).unwrap();
    for (name, place) in [
        ("deck.toml", "out"),
        ("energy.csv", "out"),
        ("step-0000000002.checkpoint", "out/checkpoints"),
    ] {
        fs::copy(kept.join(name), folder.path(place).join(name)).unwrap();
    }
    for steps in [3, 4] {
        assert_eq!(
            folder
                .run(&format!("run out/deck.toml --restart --steps {steps}"))
                .succeeds()
                .stderr
                .matches("lacks")
                .count(),
            0
        );
    }
    let places = folder.species().column("mean_x");
    assert_within(1e-9, places[2] - places[0], 0.6 * C * 2e-9);
}

#[test]
fn mistakes_name_their_key() {
    let open = "box = { grid = \"4x4\", boundary = \"open\"";
    let plane = "wall.x_lower.boundary = \"dirichlet\"";
    let folder = Folder::new();
    for (deck, words) in [
        ("box.follow = true".to_owned(), "only open space"),
        (format!("{open}, follow = 1 }}"), "true, false or"),
        (format!("{open}, follow = true }}\nspecies.mobile = false"), "fixed species"),
        (format!("{open}, follow = \"fast\" }}\nfields.background = 1"), "background"),
        (
            format!("{open} }}\n{plane}\nwall.y_upper.boundary = \"dirichlet\""),
            "y_upper`: open space can have one plane",
        ),
        (format!("{open} }}\n{plane}\nwall.x_lower.potential = \"y\""), "one potential"),
        (format!("{open} }}\n{plane}\nsolver.gradient = \"spectral\""), "with differences"),
        (format!("{open} }}\nwall.x_lower.boundary = \"neumann\""), "conducting plane"),
    ] {
        folder.write("deck.toml", deck);
        folder.run("run deck.toml").fails(2, words);
    }
}

/// A uniform sphere of 1 mm and 10 pC in its own frame, along z.
fn bunch(gamma: f64, more: &str) -> Folder {
    Folder::with_deck(&format!(
        "units = \"si\"\nconstants.g = {gamma:?}\n{more}\n[box]\ngrid = \"20x22x18\"\nboundary = \"open\"\n\
         length = [2.6e-3, 2.6e-3, \"2.6e-3/g\"]\norigin = [-1.3e-3, -1.3e-3, \"-1.3e-3/g\"]\n\
         [[species]]\ncount = 5000\ntotal = \"1e-11/q_e\"\ndensity = \"x^2 + y^2 + (g*z)^2 < 1e-6\"\n\
         [[species.component]]\nmomentum = [0, 0, \"sqrt(g^2 - 1)\"]"
    ))
}

#[test]
fn a_bunch_swells_alike_at_any_energy() {
    let folder = bunch(1000.0, "time = { dt = 2e-8, steps = 23 }\ntheory.doubling_distance = 1");
    folder.simulate("deck.toml");
    assert_within(0.03, doubling_distance(&folder), 1.217_827 * 1000.0 / 99f64.sqrt());
}

#[test]
fn the_box_keeps_a_bunch_that_one_kick_makes_fast() {
    // This field has no value just above the deck's box, where the bunch never comes.
    let folder = bunch(
        1.0,
        "time = { dt = 5e-12, steps = 12 }\nfields.e = [0, 0, \"1e9 + sqrt(1.31e-3 - z)\"]",
    );
    let deck = fs::read_to_string(folder.path("deck.toml")).unwrap();
    folder.write("deck.toml", format!("{deck}\nthermal_speed = [0, 0, 1e8]"));
    assert_eq!(folder.simulate("deck.toml").column("particles")[12], 5000.0);
}

#[test]
fn a_few_fast_particles_leave_the_field_of_the_rest() {
    let folder = bunch(1.0, "time = { dt = 1e-15, steps = 0 }");
    let at_rest = folder.simulate("deck.toml").column("ez_sq")[0];
    let deck = fs::read_to_string(folder.path("deck.toml")).unwrap();
    folder.write(
        "deck.toml",
        format!("{deck}\n[[species.component]]\nfraction = 0.01\nmomentum = [0, 0, 500]"),
    );
    assert_within(1e-3, folder.simulate("deck.toml").column("ez_sq")[0], at_rest);
}

#[test]
fn the_force_along_the_motion_does_not_depend_on_its_direction() {
    let spread = |momentum: &str| {
        let folder = Folder::with_deck(&format!(
            "units = \"si\"\nbox = {{ grid = \"20x20\", length = 2.6e-3, origin = -1.3e-3, boundary = \"open\" }}\n\
             time = {{ dt = 1e-10, steps = 2 }}\noutput.dump_every = 2\n\
             species = {{ count = 4000, total = 1e11, density = \"x^2 + y^2 < 1e-6\", component.momentum = [{momentum}, 0] }}"
        ));
        folder.simulate("deck.toml");
        let all = folder.dumped(2, 0);
        let mean =
            all.iter().fold(halofield::Vector([0.0; 3]), |sum, own| sum + own.momentum) / 4000.0;
        all.iter()
            .map(|own| (own.momentum - mean).dot(mean / mean.norm()).powi(2))
            .sum::<f64>()
            .sqrt()
    };
    assert_within(0.25, spread("60, 80"), spread("100, 0"));
}

#[test]
fn a_diverging_beam_keeps_its_emittance_in_f32() {
    let folder = Folder::with_deck(
        "box = { grid = 8, origin = 2 }\ntime.steps = 0\n\
         species = { count = 4000, density = \"x < 2.1\", component = { drift = [\"x - 2\", 0, 0], thermal_speed = 3e-6 } }",
    );
    folder.simulate("deck.toml --precision f32");
    assert_within(0.01, folder.species().column("emittance_x")[0], 3e-7 / 12f64.sqrt());
}

#[test]
fn a_beam_starts_in_yees_field_of_its_motion() {
    let folder = Folder::with_deck(
        "solver.method = \"yee\"\nbox = { grid = \"96x30\", length = [6, 3], boundary = [\"periodic\", \"conducting\"] }\n\
         time.steps = 60\nspecies = { count = 2e4, mass = 1e9, density = \"exp(-(x - 3)^2/0.3 - (y - 1.5)^2/0.2)\", \
         component.drift = [-0.9, 0, 0] }",
    );
    for place in PLACES {
        let energy = folder.simulate(&format!("deck.toml {place}"));
        for step in [0, 25, 60] {
            assert_within(
                0.01,
                energy.column("magnetic_energy")[step],
                0.5 * 0.81 * energy.column("ey_sq")[0],
            );
            assert_within(0.02, energy.column("ex_sq")[step], energy.column("ex_sq")[0]);
        }
    }
}

#[test]
fn what_goes_wrong_unseen_gets_a_warning() {
    let open = "box = { grid = \"8x8\", boundary = \"open\"";
    let beam = |speed: i32| {
        format!(
            "{{ count = 100, total = 1e-9, density = \"x < 0.5\", component.drift = [{speed}, 0, 0] }}"
        )
    };
    for (deck, words) in [
        (format!("{open} }}\nspecies = {}", beam(1)), "`box.follow = true`"),
        (format!("{open}, follow = true }}\nspecies = [{}, {}]", beam(1), beam(-1)), "grown along x"),
        ("solver.method = \"yee\"\nbox = { grid = 8, boundary = \"conducting\" }\nspecies.count = 50".into(), "one sign"),
    ] {
        let warnings = Folder::with_deck(&deck).run("run deck.toml --steps 30").succeeds().stderr;
        assert_eq!(warnings.matches(words).count(), 1, "{warnings}");
    }
}

/// Vay's pusher has no false force by construction.
#[test]
fn yees_default_keeps_a_beams_forces_in_balance() {
    let swelling = |pusher: &str| {
        let folder = Folder::with_deck(&format!(
            "solver.method = \"yee\"\nbox = {{ grid = 256, length = 8, boundary = \"conducting\" }}\ntime = {{ dt = 0.03, steps = 5000 }}\n\
             species = {{ count = 1000, density = \"270*(abs(x - 4) < 1)\", component.momentum = [0, 0, 300] }}\n{pusher}"
        ));
        folder.simulate("deck.toml");
        let sizes = folder.species().column("rms_x");
        sizes[5000] / sizes[0] - 1.0
    };
    let right = swelling("particles.pusher = \"vay\"");
    assert_within(0.01, swelling(""), right);
    assert!(swelling("particles.pusher = \"boris\"") > 2.0 * right);
}
