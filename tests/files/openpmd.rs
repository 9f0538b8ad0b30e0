//! Reading back our own openPMD files, and mistakes in writing them.

use std::fs;

use halofield::Result;
use halofield::algebra::Staggered;
use halofield::io::openpmd::{File, Motion, Series, Unit, is_hdf5};
use halofield::particle::{Particles, particle_kernel};
use halofield::prelude::*;
use tempfile::tempdir;

use crate::npy_bytes::names_in;
use crate::scene::{Ion, PARTICLES, STEP, Scene, arrow, height};
use crate::support::{assert_refused, job, on_all_ranks};

fn check_round_trip<const D: usize>(writers: &Job, readers: &Job) {
    let folder = tempdir().unwrap();
    let write =
        |context: &Context| Ok(Scene::<D>::new(context)?.write_openpmd(folder.path())?.path(STEP));
    let path = on_all_ranks(writers, write).unwrap();
    assert_eq!(names_in(folder.path()), ["run.pmd", "run_000000.h5", "run_000020.h5"]);
    assert!(is_hdf5(&path) && !is_hdf5(folder.path().join("run.pmd")) && !is_hdf5(folder.path()));

    let read = |context: &Context| {
        let (scene, file) = (Scene::<D>::new(context)?, File::open(context, &path)?);
        let cells = scene.rho.layout();
        assert_eq!((file.step(), file.time()), (STEP, 2.5));
        assert_eq!(file.meshes()[0].spacing, cells.mesh().spacing().map(|h| 2.0 * h));
        assert_eq!(file.read_mesh("rho", cells)?, scene.rho);
        assert_eq!(file.read_mesh("phi", scene.phi.layout())?, scene.phi);
        assert_eq!(file.read_mesh("flux/x", scene.flux[0].layout())?, scene.flux[0]);
        assert_eq!(file.read_mesh("E", cells)?, Field::from_position(cells, |x| arrow(x) * 0.5)?);

        assert_eq!(Vec::from_iter(file.species().iter().map(|s| s.count)), [PARTICLES as u64, 0]);
        assert!(file.read_particles("none", 0..0)?.is_empty());
        let mut stored = file.read_particles("ions <&>", 0..PARTICLES as u64)?;
        stored.sort_by_key(|p| p.id);
        for (p, (id, ion)) in stored.iter().zip(scene.ions.to_global()?) {
            assert_eq!(p.position.0[..D], (ion.position * 2.0).0);
            assert_eq!(p.momentum.0, ion.velocity.0.map(|v| 12.0 * 8.0 * f64::from(v)));
            assert_eq!((p.id, p.mass, p.charge), (Some(id), Some(12.0), Some(-8.0)));
            assert_eq!(p.weighting, ion.weight);
        }
        Ok(())
    };
    readers.try_run(read).unwrap();
}

#[test]
fn what_some_ranks_wrote_others_read() {
    check_round_trip::<1>(&job(9), &job(2));
    check_round_trip::<2>(&job(3), &job(4));
    check_round_trip::<3>(&job(3), &job(9));
    #[cfg(feature = "gpu")]
    check_round_trip::<3>(&job(2), &job(3).device(DeviceKind::Gpu));
}

#[test]
fn data_of_several_parts_keep_their_order() {
    let (folder, count) = (tempdir().unwrap(), 200_000);
    let check = |context: &Context| {
        let layout = Layout::builder([70, 110, 120]).build(context)?;
        let u = Field::from_position(&layout, |x| Vector([height(x), x[0], x[1]]))?;
        let mut ions = Particles::<Ion<3>, 3>::new(&layout)?;
        ions.create(
            count,
            particle_kernel!(|p| {
                p.position[2] = (p.id % 120) as f64;
                p.velocity[0] = p.id as f32;
            }),
        )?;
        let series = Series::create(context, folder.path(), "run")?;
        let step = series.step(0, 0.0, 1.0).mesh("u", &u, Unit::ONE);
        step.species("ions", &ions, 7.0, 1.0, |p| Motion::from_momentum(p.velocity)).write()?;

        let file = File::open(context, series.path(0))?;
        assert!(file.read_mesh("u", &layout)? == u);
        let mut stored = file.read_particles("ions", 0..count)?;
        stored.sort_by_key(|p| p.id);
        let found = stored.iter().map(|p| (p.id, p.position[2], p.momentum[0]));
        assert!(found.eq((0..count).map(|id| (Some(id), (id % 120) as f64, id as f64))));
        Ok(())
    };
    job(2).try_run(check).unwrap();
}

#[test]
fn mistakes_in_writing_are_refused_on_all_ranks() {
    type Mistake = fn(&Series, &Scene<2>) -> Result<()>;
    fn mesh(series: &Series, scene: &Scene<2>, names: &[&str], unit: Unit) -> Result<()> {
        let step = series.step(0, 0.0, 1.0);
        names.iter().fold(step, |step, name| step.mesh(name, &scene.rho, unit)).write()
    }
    fn species(series: &Series, scene: &Scene<2>, name: &str, mass: f64) -> Result<()> {
        let motion = |p: &Ion<2>| Motion::from_velocity(p.velocity);
        series.step(0, 0.0, 1.0).species(name, &scene.ions, mass, 1.0, motion).write()
    }
    let mistakes: [(Mistake, &str); 11] = [
        (|s, scene| mesh(s, scene, &["a/b"], Unit::ONE), "only letters, digits and _"),
        (|s, scene| mesh(s, scene, &["u", "u"], Unit::ONE), "\"u\" is added twice"),
        (|s, scene| mesh(s, scene, &["u"], Unit::ONE.times(0.0)), "the unit of u is 0"),
        (|s, scene| species(s, scene, "../up", 1.0), "a plain name"),
        (|s, scene| species(s, scene, "a\0b", 1.0), "a control character"),
        (|s, scene| species(s, scene, "µ", 1.0), "not ASCII"),
        (|s, scene| species(s, scene, "ions", f64::NAN), "the mass NaN"),
        (|s, _| s.step(0, f64::INFINITY, 1.0).write(), "give finite ones"),
        (
            |s, scene| s.step(0, scene.rho.layout().context().rank() as f64, 1.0).write(),
            "rank 1 describes other contents",
        ),
        (
            |s, scene| {
                let wide = Field::<Vector<f64, 4>, 2>::zeros(scene.rho.layout())?;
                s.step(0, 0.0, 1.0).mesh("u", &wide, Unit::ONE).write()
            },
            "has 4 components",
        ),
        (
            |s, scene| {
                let walled = Staggered::<f64, 2>::zeros(scene.rho.layout(), Centring::face)?;
                s.step(0, 0.0, 1.0).mesh("u", &walled, Unit::ONE).write()
            },
            "[8, 12] and [8, 13] points",
        ),
    ];
    let folder = tempdir().unwrap();
    for (mistake, words) in mistakes {
        let write = |context: &Context| {
            mistake(&Series::create(context, folder.path(), "run")?, &Scene::new(context)?)
        };
        assert_refused(on_all_ranks(&job(2), write), words);
    }
    assert_eq!(names_in(folder.path()), ["run.pmd"]);
}

#[test]
fn mistakes_in_reading_are_refused() {
    let folder = tempdir().unwrap();
    let check = |context: &Context| {
        let scene = Scene::<2>::new(context)?;
        let (series, cells) = (scene.write_openpmd(folder.path())?, scene.rho.layout());
        let file = File::open(context, series.path(0))?;
        assert_refused(file.read_mesh::<f64, 2>("E", cells), "no mesh \"E\"; it has [\"E/x\",");
        assert_refused(file.read_mesh::<f64, 2>("phi", cells), "[8, 13] points along");
        assert_refused(file.read_particles("electrons", 0..1), "no species \"electrons\"");
        assert_refused(file.read_particles("none", 0..1), "the rows 0..0, and not 0..1");

        series.step(1, 0.0, 1.0).mesh("u", &scene.rho, Unit::ONE.times(1e38)).write()?;
        let huge = File::open(context, series.path(1))?;
        assert_refused(huge.read_mesh::<f32, 2>("u", cells), "overflows f32");
        assert_refused(File::open(context, folder.path().join("run.pmd")), "not an HDF5 file");
        assert_refused(File::open(context, folder.path()), "it is a folder");
        assert_refused(File::open(context, series.path(2)), "no such file");
        Ok(series.path(0))
    };
    let path = on_all_ranks(&job(2), check).unwrap();
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
    assert_refused(on_all_ranks(&job(2), |context| File::open(context, &path)), "is truncated");
}
