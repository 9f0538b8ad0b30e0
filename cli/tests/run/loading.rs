//! Particles from the files of other codes. `tests/files/python/make_species.py` writes them.

use std::path::Path;
use std::process::Command;

use halofield::io::openpmd::File;
use halofield::prelude::*;

use super::energy::assert_within;
use crate::support::{Finished, Folder, finish};

const MASS: f64 = 9.109_383_713_9e-31;
const C: f64 = 299_792_458.0;

const X: [f64; 4] = [1e-3, 3e-3, 5e-3, 7e-3];
const Y: [f64; 4] = [2e-3, 2e-3, 4e-3, 6e-3];
const Z: [f64; 4] = [8e-3, 6e-3, 4e-3, 2e-3];
const TIMES: [f64; 4] = [-2e-9, 4e-9, 2e-9, -3e-9];

const CUBE: &str = "grid = \"4x4x4\", length = 0.02, origin = -0.01";

fn with_files() -> Folder {
    let (folder, root) = (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap());
    let mut python = Command::new(root.join("target/python-readers/bin/python"));
    python.arg("-B").arg(root.join("tests/files/python/make_species.py")).arg(folder.path(""));
    finish(&mut python).succeeds();
    folder
}

/// Dumps step 0 of a run from `file`, with these keys of the box and of the species.
fn run(folder: &Folder, file: &str, domain: &str, species: &str) -> Finished {
    let deck = format!(
        "units = \"si\"\nbox = {{ {domain} }}\ntime = {{ dt = 1e-15, steps = 0 }}\n\
         output = {{ dump_every = 1, formats = \"openpmd\" }}\n[[species]]\n{species}"
    );
    folder.write("deck.toml", deck);
    folder.run(&format!("run deck.toml --load {file} --out out --overwrite --ranks 2 --threads 1"))
}

/// What a run started with, in the order of the file.
struct Start {
    warnings: String,
    positions: [Vec<f64>; 3],
    first_velocity: [f64; 3],
    weights: Vec<f64>,
}

fn load(folder: &Folder, file: &str, domain: &str, species: &str) -> Start {
    let warnings = run(folder, file, domain, species).succeeds().stderr;
    let context = Context::new(Communicator::single(), Device::serial()).unwrap();
    let dump = File::open(&context, folder.path("out/openpmd/dump_000000.h5")).unwrap();
    let mut all = dump.read_particles("electrons", 0..dump.species()[0].count).unwrap();
    all.sort_by_key(|particle| particle.id);
    Start {
        warnings,
        positions: [0, 1, 2].map(|axis| all.iter().map(|own| own.position[axis]).collect()),
        first_velocity: (all[0].momentum / all[0].mass.unwrap()).0,
        weights: all.iter().map(|own| own.weighting).collect(),
    }
}

impl Start {
    #[track_caller]
    fn warns(&self, words: &str) -> &Self {
        assert!(self.warnings.contains(words), "no `{words}` in: {}", self.warnings);
        self
    }
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let size = expected.iter().fold(0.0, |size, own| own.abs().max(size));
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-8 * size);
    assert!(is_close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

#[test]
fn a_run_of_fewer_dimensions_takes_the_axes_that_the_file_uses() {
    let folder = with_files();
    let plane = load(&folder, "warpx_2d.h5", "grid = \"4x4\", length = 0.01", "");
    assert_close(&plane.positions[..2].concat(), &[X, Z].concat());
    assert_close(&plane.first_velocity, &[1e5, 3e5, -2e5]);
    assert!(!plane.warns("its x, z and -y become").warnings.contains("ignores"));

    let line = load(&folder, "warpx_1d.h5", "grid = 4, length = 0.01", "");
    assert_close(&line.positions[0], &Z);
    assert_close(&line.warns("its z, x and y become").first_velocity, &[3e5, 1e5, 2e5]);

    let shadow = load(&folder, "plain.h5", "grid = 4, length = 0.01", "");
    assert_close(&shadow.warns("ignores its positions along y and z").positions[0], &X);
}

#[test]
fn times_of_their_own_become_places_at_one_time() {
    let folder = with_files();
    let flown = |start: [f64; 4], speed: f64, time: f64| {
        Vec::from_iter(start.iter().zip(TIMES).map(|(start, own)| start + speed * (time - own)))
    };
    // Relativity slows them by 8 parts in ten million.
    let slowed = 1.0 / (1.0 + 14e10 / (C * C)).sqrt();
    let open = load(&folder, "cathode.h5", &format!("{CUBE}, boundary = \"open\""), "");
    assert_close(&open.warns("to the mean of them, 1.000000e-8 s").weights, &[1.0, 2.0, 3.0, 4.0]);
    assert_close(&open.positions[1], &flown(Y, 2e5 * slowed, 0.0));
    assert_close(&open.positions[2], &flown([0.0; 4], 3e5 * slowed, 0.0));

    let gun = "grid = \"4x4x4\", length = 0.01, boundary = \"dirichlet\"";
    let gun = load(&folder, "cathode.h5", gun, "");
    assert_close(&gun.warns("to the last").positions[2], &flown([0.0; 4], 3e5 * slowed, 4e-9));

    let speed = 2.0 * C / (5.0 + 5e10 / (C * C)).sqrt();
    let fast = load(&folder, "fast_screen.h5", CUBE, "");
    assert_close(&fast.positions[2], &flown([0.0; 4], 1e-3 * speed, 0.0));

    let clocks = load(&folder, "clocks.h5", CUBE, "");
    assert_close(&clocks.warns("these are ignored").positions[2], &flown([5e-3; 4], -3e5, 0.0));
}

#[test]
fn what_is_left_out_or_assumed_is_said() {
    let folder = with_files();
    let alive = load(&folder, "some_dead.h5", CUBE, "");
    assert_close(&alive.warns("2 of its 4 particles are left out").weights, &[1.0, 4.0]);
    assert_close(&load(&folder, "unborn.h5", CUBE, "").warns("loaded as alive").positions[2], &Z);

    let bare = load(&folder, "bare.h5", CUBE, "");
    assert_eq!(bare.warns("no `momentum` along x, y, z").first_velocity, [0.0; 3]);
    assert_eq!(bare.warns("no `weighting`").weights, [1.0; 4]);
    assert_eq!(load(&folder, "bare.h5", CUBE, "total = 20").weights, [5.0; 4]);

    let ions = load(&folder, "carbon.h5", CUBE, "charge = \"2 * q_e\"\nmass = 2e-26");
    assert_close(&ions.weights, &[0.5, 1.0, 1.5, 2.0]);
    load(&folder, "ionised.h5", CUBE, "charge = \"-q_e\"").warns("its charge goes from");

    assert!(!load(&folder, "neighbours.h5", CUBE, "").warnings.contains("neighbours.h5"));
    let energy = 10.0 * MASS * 14e10 / (1.0 + (1.0 + 14e10 / (C * C)).sqrt());
    assert_within(1e-8, folder.energy().column("kinetic_energy")[0], energy);
}

#[test]
fn what_would_load_wrongly_is_refused_with_the_remedy() {
    let folder = with_files();
    std::fs::create_dir(folder.path("in.bp5")).unwrap();
    folder.write("in.json", "{\"attributes\": {\"openPMD\": {\"value\": \"1.1.0\"}}}");
    folder.write("in.pmd", "in_%06T.h5\n");
    for (file, species, words) in [
        ("velocity.h5", "", "it has `velocity`, but no `momentum`"),
        ("ux.h5", "", "it has `ux`"),
        ("drift.h5", "", "it has `drift`"),
        ("protons.h5", "", "give `mass` in the deck"),
        ("ionised.h5", "", "save each kind as a species of its own"),
        ("carbon.h5", "mass = 2e-26", "\"#12C\", which does not tell the charge"),
        ("all_dead.h5", "", "no particle is alive"),
        ("neighbours.h5", "name = \"rings\"", "position/r is not along x, y or z"),
        ("neighbours.h5", "name = \"ions\"", "[\"HeI\", \"electrons\", \"far\""),
        ("in.bp5", "", "ADIOS2, which is not read; convert it with `openpmd-pipe"),
        ("in.json", "", "JSON, which is not read"),
        ("in.pmd", "", "the file of one step"),
    ] {
        run(&folder, file, CUBE, species).fails(2, words);
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn the_bunch_of_distgen_runs_in_open_space() {
    let Some(folder) = Folder::with_outside_data("distgen_particles.h5") else { return };
    let domain = "grid = \"8x8x8\", length = 0.02, origin = -0.01, boundary = \"open\"";
    let start = load(&folder, "in.npy", domain, "");
    start.warns("times of their own");
    assert_within(1e-6, folder.energy().column("kinetic_energy")[0], 2.251_019e-12);
    assert_within(1e-9, 1.602_176_634e-19 * start.weights.iter().sum::<f64>(), 1e-11);
    let square = start.positions[0].iter().map(|x| x * x).sum::<f64>() / 1e4;
    assert_within(3e-4, square.sqrt(), 2.008e-3);
}

#[test]
fn the_bunch_of_astra_has_its_probes() {
    let Some(folder) = Folder::with_outside_data("astra_particles.h5") else { return };
    let domain = "grid = \"4x4x4\", length = 3, origin = -1, boundary = \"open\"";
    let weights = load(&folder, "in.npy", domain, "").weights;
    assert_eq!(weights.len(), 998);
    assert_within(1e-6, 1.602_176_634e-19 * weights.iter().sum::<f64>(), 99.8998e-12);
}

#[test]
fn a_species_is_found_alone_under_the_name_that_it_had_beside_another() {
    let pair = "species = [{ name = \"e-\", count = 3 }, { name = \"e+\", charge = 1, count = 5 }]";
    let folder = Folder::with_deck(&format!("box.grid = 4\ntime.steps = 0\n{pair}"));
    folder.simulate("deck.toml --dump-every 1");
    std::fs::rename(folder.path("out/openpmd/dump_000000.h5"), folder.path("both.h5")).unwrap();
    folder.write("deck.toml", "box.grid = 4\nspecies = { name = \"e+\", charge = 1 }");
    assert_eq!(folder.simulate("deck.toml --load both.h5 --steps 0").column("particles"), [5.0]);
}

#[test]
fn the_bunch_of_astra_drifts_with_its_momenta() {
    let Some(folder) = Folder::with_outside_data("astra_particles.h5") else { return };
    folder.write(
        "deck.toml",
        "units = \"si\"\ntime = { dt = 1e-10, steps = 10 }\n\
         box = { grid = \"12x12x16\", length = 0.02, origin = [-0.01, -0.01, 0.99], boundary = \"open\" }",
    );
    let energy = folder.simulate("deck.toml --load in.npy");
    assert_within(1e-6, energy.column("kinetic_energy")[0], 4.992_885e-5);
    let (species, momentum) = (folder.species(), 4.660_780e-22 / (MASS * C));
    assert_within(1e-6, species.column("momentum_z")[0], momentum);
    let places = species.column("mean_z");
    assert_within(1e-6, places[0], 0.999_965_3);
    assert_within(1e-3, places[10] - places[0], 1e-9 * C * momentum / momentum.hypot(1.0));
    assert_eq!(energy.column("particles")[10], 998.0);
}
