//! The built-in cases against kinetic theory and against IPPL.

use std::f64::consts::PI;
use std::fs;

use super::energy::{Energy, assert_within, slope};
use crate::support::Folder;

/// The growth rate and the frequency of a standing wave, from the peaks of its energy.
fn rates_from_peaks(energy: &Energy, times: std::ops::Range<f64>) -> [f64; 2] {
    let mut peaks = energy.peaks(&energy.mode());
    peaks.retain(|(time, _)| times.contains(time));
    assert!(peaks.len() >= 3, "{peaks:?}");
    let half_period =
        slope(peaks.iter().zip(0..).map(|(peak, number)| (f64::from(number), peak.0)));
    [slope(peaks.iter().map(|&(time, height)| (time, height.ln()))) / 2.0, PI / half_period]
}

fn reported(folder: &Folder, name: &str) -> f64 {
    folder.read_json("out/summary.json")["theory"][name]["measured"].as_f64().unwrap()
}

#[test]
fn landau_damping_has_the_rates_of_theory_and_keeps_its_energy() {
    let folder = Folder::new();
    let report = folder.run("run landau --out out").succeeds();
    assert!(report.stdout.contains("theory -0.15336") && report.stderr.is_empty(), "{report:#?}");
    let energy = folder.energy();
    let in_summary = ["growth_rate", "frequency"].map(|name| reported(&folder, name));
    for [growth_rate, frequency] in [rates_from_peaks(&energy, 2.0..10.0), in_summary] {
        assert_within(0.05, growth_rate, -0.15336);
        assert_within(0.02, frequency, 1.41566);
    }

    let (field, kinetic) = (energy.column("field_energy"), energy.column("kinetic_energy"));
    let drift = |step: usize| (field[step] + kinetic[step] - field[0] - kinetic[0]).abs();
    assert_eq!(energy.column("time")[200], 10.0);
    assert!((0..=200).all(|step| drift(step) < 0.05 * field[0]));

    for (name, words) in
        [("energy.svg", "theory, γ = −0.15336"), ("phase-space.svg", "electrons: f")]
    {
        let text = fs::read_to_string(folder.path("out").join(name)).unwrap();
        let picture = roxmltree::Document::parse(&text).unwrap();
        assert!(picture.descendants().any(|node| node.text() == Some(words)), "{name}");
    }
}

#[test]
fn more_particles_do_not_spoil_the_damping() {
    let energy = Folder::new().simulate("landau --particles 4194304 --steps 200");
    let peaks = energy.peaks(&energy.column("field_energy"));
    assert_within(
        0.06,
        slope(peaks.iter().map(|&(time, height)| (time, height.ln()))) / 2.0,
        -0.15336,
    );
}

/// The figures are from the validation run of IPPL's `LandauDamping`, at commit 0424793e.
#[test]
fn the_landau_curve_is_that_of_ippl_within_its_noise() {
    let theirs = [9.67427, 8.91721, 6.96535, 4.43921, 2.09094, 0.53020];
    let flags =
        "landau --grid 16x16x16 --particles 1e7 --sampling random --gradient spectral --steps 25";
    let ours: Vec<_> =
        Folder::new().simulate(flags).column("ex_sq").into_iter().step_by(5).collect();
    // The noise of one run's first value is 1.8%.
    assert_within(0.05, ours[0], theirs[0]);
    for (our, their) in ours.iter().zip(theirs) {
        assert!((our / ours[0] - their / theirs[0]).abs() < 0.02, "{ours:?}");
    }
}

#[test]
fn landau_damping_is_the_same_in_one_and_two_dimensions_in_f32_and_by_each_solver() {
    for flags in ["64 --solver cg", "64 --precision f32", "64x8 --solver multigrid"] {
        let energy =
            Folder::new().simulate(&format!("landau --particles 4e5 --steps 210 --grid {flags}"));
        let [growth_rate, frequency] = rates_from_peaks(&energy, 2.0..10.0);
        assert_within(0.05, growth_rate, -0.15336);
        assert_within(0.02, frequency, 1.41566);
    }
}

#[test]
fn the_instabilities_grow_at_the_rates_of_theory() {
    let cases = [("two-stream", 0.31824, 0.05), ("bump-on-tail", 0.15283, 0.1)];
    for (case, theory, share) in cases {
        let folder = Folder::new();
        folder.simulate(&format!("{case} --grid 64 --particles 2e5"));
        assert_within(share, reported(&folder, "growth_rate"), theory);

        // From a smaller seed, the growing wave leaves the others behind before it saturates.
        let deck = folder.run(&format!("deck {case} --grid 64")).succeeds().stdout;
        folder.write("deck.toml", deck.replace("0.01*cos", "0.0003*cos"));
        let energy = folder.simulate("deck.toml --particles 2e5 --steps 1000");
        let points = energy.column("time").into_iter().zip(energy.mode());
        let peak = energy.mode().into_iter().fold(0.0, f64::max);
        let linear =
            points.take_while(|point| point.1 < 0.05 * peak).filter(|point| point.1 > 1e-3 * peak);
        assert_within(share, slope(linear.map(|(time, square)| (time, square.ln()))) / 2.0, theory);
    }
}

#[test]
fn the_trap_reports_its_three_frequencies() {
    let folder = Folder::new();
    folder.simulate("penning --grid 8x8x8 --particles 1000 --steps 1");
    for (number, theory) in [(1, 0.15479), (2, 1.22474), (3, 4.84521)] {
        assert_within(1e-4, reported(&folder, &format!("orbit_frequency_{number}")), theory);
    }
}

#[test]
fn a_plasma_in_si_units_oscillates_at_its_plasma_frequency() {
    let deck = r#"
        units = "SI"
        box = { grid = [48, 3], length = [0.02, 0.001] }
        time = { dt = 1e-12, steps = 400 }
        [[species]]
        count = 100000
        density = "1e18 * (1 + 0.01*sin(2*pi*x/Lx))"
    "#;
    // √(n e² / ε₀ m) for 10¹⁸ electrons in a cubic metre.
    let plasma_frequency = 5.641_46e10;
    for precision in ["f64", "f32"] {
        let energy =
            Folder::with_deck(deck).simulate(&format!("deck.toml --precision {precision}"));
        assert_within(0.005, rates_from_peaks(&energy, 0.0..1.0)[1], plasma_frequency);

        let amplitude = 0.01 * 1e18 * 1.602_177e-19 * 0.02 / (2.0 * PI * 8.854_188e-12);
        let stored = 0.25 * 8.854_188e-12 * amplitude * amplitude * 0.02 * 0.001;
        assert_within(0.02, energy.column("field_energy")[0], stored);
        assert_within(
            0.02,
            energy.column("kinetic_energy").into_iter().fold(0.0, f64::max),
            stored,
        );
    }
}
