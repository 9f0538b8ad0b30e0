//! Fast particles in SI, against their known orbits.

use super::energy::assert_within;
use crate::support::{Folder, PLACES};

const C: f64 = 299_792_458.0;
const MASS: f64 = 9.109_383_713_9e-31;

/// One electron, too light for its own field to count.
const ALONE: &str = "units = \"si\"\noutput.formats = \"openpmd\"\nspecies.total = 1e-20\n";

fn beta(momentum: halofield::Vector<f64, 3>) -> f64 {
    momentum.norm() / momentum.norm().hypot(MASS * C)
}

#[test]
fn two_megavolts_leave_an_electron_below_c() {
    let folder = Folder::with_deck(&format!(
        "{ALONE}species.file = \"p.txt\"\nbox = {{ grid = 50, boundary = \"dirichlet\" }}\n\
         wall.x_upper.potential = 4e6\ntime = {{ dt = 1e-12, steps = 2052 }}"
    ));
    folder.write("p.txt", "x vx\n0.25 0\n");
    for place in PLACES {
        let energy = folder.simulate(&format!("deck.toml --dump-every 2052 {place}"));
        let electron = folder.dumped(2052, 0)[0];
        assert_within(2e-3, electron.position[0], 0.75);
        assert_within(1e-3, beta(electron.momentum), 0.979);
        assert_within(3e-3, energy.column("kinetic_energy")[2052], 1e-20 * 2e6 * 1.602e-19);
    }
}

#[test]
fn every_pusher_gyrates_at_the_relativistic_radius() {
    for (pusher, method) in [("boris", "fft"), ("vay", "fft"), ("higuera-cary", "yee")] {
        let folder = Folder::with_deck(&format!(
            "{ALONE}species.count = 1\nspecies.component.momentum = [0, \"sqrt(99)\", 0]\nbox.grid = 4\nfields.b = [0, 0, 1]\n\
             particles.pusher = {pusher:?}\nsolver.method = {method:?}\ntime = {{ dt = \"3.572387e-10/1000\", steps = 500 }}"
        ));
        folder.simulate("deck.toml --dump-every 500");
        let [start, end] = [0, 500].map(|step| folder.dumped(step, 0)[0]);
        assert_within(
            1e-4,
            (start.position[0] - end.position[0]).rem_euclid(1.0),
            2.0 * 16.95965e-3,
        );
        assert_within(1e-9, end.momentum[1], -(99f64.sqrt()) * MASS * C);
    }
}

#[test]
fn crossed_fields_cancel_for_vay_and_higuera_cary() {
    let strayed = |pusher: &str| {
        let folder = Folder::with_deck(&format!(
            "box = {{ grid = 4, length = 100 }}\nsolver.method = \"yee\"\ntime = {{ dt = 0.01, steps = 10000 }}\n\
             fields = {{ e = [\"-sqrt(399)/20\", 0, 0], b = [0, 0, 1] }}\nparticles.pusher = {pusher:?}\n\
             species = {{ charge = 1, count = 1, total = 1e-30, component.momentum = [0, \"sqrt(399)\", 0] }}"
        ));
        folder.simulate("deck.toml --dump-every 10000");
        (folder.dumped(10_000, 0)[0].position[0] - folder.dumped(0, 0)[0].position[0]).abs()
    };
    assert!(strayed("vay") < 1e-9 && strayed("higuera-cary") < 1e-9 && strayed("boris") > 1e-6);
}

#[test]
fn nothing_starts_as_fast_as_light() {
    let folder = Folder::new();
    folder.write("p.txt", "x vx\n0.25 0\n0.5 6e8\n");
    for (species, words) in [
        ("component.drift = [\"3*c\", 0, 0]", "3.0000 times that of light"),
        ("component.drift = [0, \"2*c*x\", 0]", "`momentum`"),
        ("file = \"p.txt\"", "line 3"),
    ] {
        folder.write(
            "deck.toml",
            format!("units = \"si\"\nbox.grid = 8\ntime.dt = 1e-12\nspecies.{species}"),
        );
        folder.run("run deck.toml").fails(2, words);
    }
}

#[test]
fn a_drift_and_a_temperature_follow_the_position() {
    let folder = Folder::with_deck(
        "box.grid = 16\ntime.steps = 0\n[[species]]\ncount = 4000\ndensity = \"1 + x\"\n\
         component = { drift = [\"sin(6*x)\", 0, 0], temperature = [0, \"4*(x > 0.5)\", 0] }\n\
         [[species]]\ncharge = 1\ncount = 4000\ndensity = \"1 + x\"\npositions_from = \"electrons\"\nmobile = false",
    );
    folder.simulate("deck.toml --dump-every 1 --ranks 3");
    let [electrons, ions] = [0, 1].map(|number| folder.dumped(0, number));
    assert!(electrons.iter().zip(ions).all(|(own, ion)| own.position == ion.position));
    assert!(
        electrons.iter().all(|own| (own.momentum[0] - (6.0 * own.position[0]).sin()).abs() < 1e-14)
    );
    let (hot, cold): (Vec<_>, Vec<_>) =
        electrons.into_iter().partition(|own| own.position[0] > 0.5);
    assert!(cold.iter().all(|own| own.momentum[1] == 0.0));
    assert_within(
        0.02,
        hot.iter().map(|own| own.momentum[1].powi(2)).sum::<f64>() / hot.len() as f64,
        4.0,
    );
}
