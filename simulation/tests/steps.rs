//! A Rust program drives a deck, and looks at it between the steps.

use std::cell::RefCell;
use std::path::Path;

use halofield::io::Checkpoints;
use halofield::prelude::*;
use halofield::{ErrorKind, Result};
use halofield_simulation::{Deck, Diagnostics, Overrides, Precision, Setup, Simulation};

const WAVE: &str = r#"
box = { grid = "32x6", length = ["4*pi", 3] }
species = [{ count = 40000, density = "1 + 0.1*cos(x/2)" }]
particles.sampling = "quiet"
"#;

fn deck(overrides: &Overrides) -> Deck {
    Deck::parse("wave", WAVE, Path::new(""), overrides).unwrap()
}

fn setup<'a>(context: &'a Context, deck: &'a Deck) -> Setup<'a> {
    Setup { context, deck, precision: Precision::F64, warn: &|_| {} }
}

fn on_ranks<R: Send>(ranks: usize, body: impl Fn(&Context) -> Result<R> + Sync) -> R {
    Job::new().ranks(ranks).device(DeviceKind::Cpu).try_run(body).unwrap().remove(0)
}

fn steps(simulation: &mut Simulation, count: usize) -> Result<Vec<Diagnostics>> {
    (0..count).map(|_| simulation.step()).collect()
}

#[test]
fn the_fields_of_a_ripple_are_those_of_theory() {
    on_ranks(2, |context| {
        let deck = deck(&Overrides::default());
        let mut simulation = setup(context, &deck).start()?;
        let rho = simulation.charge_density::<f64, 2>()?;
        let phi = simulation.potential::<f64, 2>()?;
        let e = simulation.electric_field::<f64, 2>()?;
        for i in e.owned().iter() {
            let (sine, cosine) = (0.5 * e.layout().position(i)[0]).sin_cos();
            assert!((rho[i] + 1.0 + 0.1 * cosine).abs() < 0.02, "rho is {} at {i}", rho[i]);
            assert!((phi[i] + 0.4 * cosine).abs() < 0.01, "phi is {} at {i}", phi[i]);
            assert!((e[i][0] + 0.2 * sine).abs() < 0.01, "E is {:?} at {i}", e[i]);
        }
        assert_eq!(simulation.particles::<f64, 2>("electrons")?.total(), 40_000);
        Ok(())
    });
}

#[test]
fn looking_and_resuming_on_other_ranks_change_no_bit() {
    let folder = tempfile::tempdir().unwrap();
    let deck = deck(&Overrides::default());
    let unseen = on_ranks(1, |context| steps(&mut setup(context, &deck).start()?, 6));
    on_ranks(3, |context| {
        let mut simulation = setup(context, &deck).start()?;
        for expected in &unseen[..3] {
            simulation.potential::<f64, 2>()?;
            assert_eq!(simulation.diagnostics()?, *expected);
            simulation.charge_density::<f64, 2>()?;
            simulation.phase_spaces(1)?;
            // What follows must find the field by itself.
            assert_eq!(simulation.push()?, *expected);
        }
        simulation.save(&Checkpoints::open(context, folder.path())?)?.commit()
    });
    let resumed = on_ranks(2, |context| {
        let checkpoint = Checkpoints::open(context, folder.path())?.newest()?.unwrap();
        let other = self::deck(&Overrides { dt: Some(0.01), ..Default::default() });
        let refusal = setup(context, &other).resume(&checkpoint).err().unwrap();
        assert!(refusal.to_string().contains("`time.dt` was 0.05, and is now 0.01"), "{refusal}");
        steps(&mut setup(context, &deck).resume(&checkpoint)?, 3)
    });
    assert_eq!(resumed, unseen[3..]);
}

#[test]
fn mistakes_are_named_and_warnings_reach_the_caller() {
    on_ranks(1, |context| {
        let deck = deck(&Overrides { dt: Some(1.5), ..Default::default() });
        let warnings = RefCell::new(String::new());
        let warn = |warning: &str| warnings.borrow_mut().push_str(warning);
        let mut simulation = Setup { warn: &warn, ..setup(context, &deck) }.start()?;
        assert!(warnings.borrow().contains("omega_p*dt"), "{warnings:?}");
        let refusals = [
            (simulation.electric_field::<f32, 2>().err(), "ask for `f64, 2`"),
            (simulation.potential::<f64, 3>().err(), "ask for `f64, 2`"),
            (simulation.particles::<f64, 2>("electron").err(), "did you mean `electrons`?"),
            (simulation.phase_spaces(2).err(), "no axis 2"),
        ];
        for (refusal, words) in refusals {
            let refusal = refusal.unwrap();
            assert_eq!(refusal.kind(), ErrorKind::InvalidInput);
            assert!(refusal.to_string().contains(words), "{refusal}");
        }
        Ok(())
    });
}

#[test]
fn nothing_goes_on_from_a_failed_step() {
    // The first solve has nothing to do, and the second has a wall's potential.
    let text = r#"
        box = { grid = "32x6", boundary = "dirichlet" }
        wall.x_lower.potential = "t"
        solver = { method = "cg", max_iterations = 1 }
        species = [{ count = 0 }]
    "#;
    on_ranks(2, |context| {
        let deck = Deck::parse("ramp", text, Path::new(""), &Overrides::default())?;
        let mut simulation = setup(context, &deck).start()?;
        assert!(simulation.step().unwrap_err().to_string().starts_with("step 1"));
        let refusals = [simulation.step().err(), simulation.potential::<f64, 2>().err()];
        assert!(
            refusals.into_iter().all(|error| error.unwrap().to_string().contains("cannot go on"))
        );
        Ok(())
    });
}
