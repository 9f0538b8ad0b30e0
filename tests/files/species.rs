//! The same particles as several codes write them, and what stands beside them.

use std::path::Path;

use halofield::Result;
use halofield::approx::assert_relative_eq;
use halofield::io::openpmd::{File, StoredParticle};
use halofield::prelude::*;
use tempfile::tempdir;

use crate::npy_bytes::outside_data;
use crate::support::{assert_refused, job, python};

const MASS: f64 = 9.109_383_713_9e-31;
const CHARGE: f64 = 1.602_176_634e-19;
const C: f64 = 299_792_458.0;

/// Runs `check` on two ranks, with a way to open the files of `make_species.py`.
fn with_files(check: impl Fn(&Context, &dyn Fn(&str) -> Result<File>) -> Result<()> + Sync) {
    let folder = tempdir().unwrap();
    python("make_species.py", folder.path());
    let path = |name: &str| folder.path().join(format!("{name}.h5"));
    job(2).try_run(|context| check(context, &|name| File::open(context, path(name)))).unwrap();
}

fn electrons(file: &File) -> Result<Vec<StoredParticle>> {
    let info = file.species().iter().find(|info| info.name.starts_with("electron")).unwrap();
    file.read_particles(&info.name, 0..info.count)
}

#[test]
fn every_dialect_gives_the_same_particles_and_meshes() {
    let positions = [[1.0, 2.0, 8.0], [3.0, 2.0, 6.0], [5.0, 4.0, 4.0], [7.0, 6.0, 2.0]];
    let names = "long_doubles long_doubles110 soft_links soft_links110 momentum_offset fbpic \
                 variable_based smilei version_2 neighbours linked_meshes bunch_at_root \
                 bunch_by_name bunch_at_screen";
    with_files(|context, open| {
        for name in names.split(' ') {
            let file = open(name)?;
            let found = electrons(&file)?;
            assert_eq!(found.len(), 4, "{name}");
            for ((p, position), weight) in found.iter().zip(positions).zip([1.0, 2.0, 3.0, 4.0]) {
                assert!((1e3 * p.position - Vector(position)).norm() < 1e-12, "{name}: {p:?}");
                assert!((p.momentum / MASS - Vector([1e5, 2e5, 3e5])).norm() < 1e-3, "{name}");
                assert_relative_eq!(p.weighting, weight, max_relative = 1e-12);
                assert_relative_eq!(p.charge.unwrap() / CHARGE, -1.0, max_relative = 1e-12);
                assert!(name == "smilei" || (p.mass.unwrap() / MASS - 1.0).abs() < 1e-8, "{name}");
            }
            let steps = match name {
                "soft_links" | "soft_links110" => Vec::from_iter(5..2006),
                "bunch_at_root" | "bunch_by_name" => vec![0],
                _ => vec![5],
            };
            assert_eq!(file.steps(), steps, "{name}");
            assert_eq!(file.time(), if name.starts_with("bunch") { 0.0 } else { 2.5 * 1e-9 });

            if !["bunch", "fbpic", "linked"].iter().any(|start| name.starts_with(start)) {
                let [mesh] = file.meshes() else { panic!("{name}: {:?}", file.meshes()) };
                assert_eq!([&mesh.position, &mesh.spacing], [&[0.5; 2], &[1.0; 2]], "{name}");
                let layout = Layout::builder([2, 2]).build(context)?;
                let counting = Field::from_fn(&layout, |i| (2 * i[0] + i[1]) as f64)?;
                assert_eq!(file.read_mesh("rho", &layout)?, counting);
            }
        }

        let p = electrons(&open("cathode")?)?[1];
        assert_eq!((p.time, p.status, p.total_charge), (Some(4e-9 + 1e-8), 1, Some(2.0 * CHARGE)));
        assert_eq!(electrons(&open("some_dead")?)?[1].status, 3);
        let [unknown, doubly] =
            ["carbon", "carbon_2"].map(|name| open(name)?.read_particles("#12C", 3..4));
        let (unknown, doubly) = (unknown?[0], doubly?[0]);
        assert_eq!((unknown.mass, unknown.charge, unknown.weighting), (None, None, 1.0));
        assert_eq!((doubly.charge, doubly.weighting), (Some(2.0 * CHARGE), 2.0));
        Ok(())
    });
}

#[test]
fn what_cannot_be_read_is_listed_with_its_reason() {
    with_files(|context, open| {
        let (file, line) = (open("neighbours")?, Layout::builder([2]).build(context)?);
        let readable = Vec::from_iter(file.species().iter().map(|info| (&*info.name, info.count)));
        assert_eq!(readable, [("HeI", 0), ("electrons", 4)]);
        let reasons = [
            ("far", "a link to another file"),
            ("lost", "a link that leads nowhere"),
            ("rings", "position/r is not along x, y or z"),
            ("worded", "the attribute `macroWeighted` of /data/5/particles/worded/position is not"),
        ];
        assert!(file.unreadable_species().iter().map(|own| &own.name).eq(reasons.map(|r| r.0)));
        for (name, words) in reasons {
            assert_refused(file.read_particles(name, 0..1), words);
        }
        assert_eq!(file.unreadable_meshes()[0].name, "f");
        assert_refused(file.read_mesh::<f64, 1>("f", &line), "has 4 axes");
        assert_refused(open("linked_meshes")?.read_mesh::<f64, 1>("rho", &line), "another file");
        assert_refused(open("linked_step"), "/data/6 is a link to another file");
        Ok(())
    });
}

/// The total charge and the kinetic energy, and the mean of a function.
fn moments(all: &[StoredParticle], of: fn(&StoredParticle) -> f64) -> [f64; 3] {
    let sum = |of: &dyn Fn(&StoredParticle) -> f64| all.iter().map(|p| p.weighting * of(p)).sum();
    let energy = |p: &StoredParticle| {
        let (square, mass) = (p.momentum.norm_sqr(), p.mass.unwrap());
        square / (mass + (mass * mass + square / (C * C)).sqrt())
    };
    let count: f64 = sum(&|_| 1.0);
    [sum(&|p| p.charge.unwrap()), sum(&energy), sum(&of) / count]
}

#[test]
fn the_bunches_of_distgen_and_astra_have_the_values_that_h5py_gives() -> Result<()> {
    let (root, context) = (
        Path::new(env!("CARGO_MANIFEST_DIR")),
        Context::new(Communicator::single(), Device::serial())?,
    );
    let assert_close = |found: &[f64], expected: &[f64]| {
        assert!(found.iter().zip(expected).all(|(a, b)| (a / b - 1.0).abs() < 2e-7), "{found:?}");
    };
    if let Some(path) = outside_data(root, "distgen_particles.h5") {
        let all = electrons(&File::open(&context, path)?)?;
        let [charge, energy, square] = moments(&all, |p| p.position[0].powi(2));
        assert_close(&[all.len() as f64, charge, energy], &[1e4, -1e-11, 2.251_019e-12]);
        assert!((square.sqrt() - 2.008e-3).abs() < 5e-7);
    }
    if let Some(path) = outside_data(root, "astra_particles.h5") {
        let file = File::open(&context, path)?;
        let all = electrons(&file)?;
        assert_eq!((file.steps(), all.len()), (&[0, 1][..], 998));
        assert_close(&moments(&all, |p| p.position[2]), &[-99.8998e-12, 4.992_885e-5, 0.999_965_3]);
        assert_close(&moments(&all, |p| p.momentum[2])[2..], &[4.660_780e-22]);
    }
    Ok(())
}
