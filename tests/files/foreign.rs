//! openPMD files that other codes wrote.

use std::array::from_fn;
use std::path::Path;

use halofield::Result;
use halofield::approx::assert_relative_eq;
use halofield::io::openpmd::{File, is_hdf5};
use halofield::particle::{Particle, Particles, Spline};
use halofield::prelude::*;
use tempfile::{TempDir, tempdir};

use crate::npy_bytes::outside_data;
use crate::support::{assert_refused, job, on_all_ranks, python};

#[derive(Particle)]
struct Charge {
    position: Vector<f64, 3>,
    amount: f64,
}

pub(crate) fn made_by_h5py() -> TempDir {
    let folder = tempdir().unwrap();
    python("make_foreign.py", folder.path());
    folder
}

/// Loads the species `e` in batches, and compares its charge with the mesh `rho`.
fn check_density(context: &Context, file: &File, count: u64) -> Result<()> {
    let info = file.meshes().iter().find(|mesh| mesh.name == "rho").unwrap();
    assert_eq!((&info.shape[..], &info.position[..]), (&[8, 12, 16][..], &[0.5; 3][..]));
    assert_eq!(info.axes, ["x", "y", "z"]);
    let cells = Layout::builder([8, 12, 16])
        .origin(from_fn(|axis| info.origin[axis]))
        .spacing(from_fn(|axis| info.spacing[axis]))
        .periodic([true; 3])
        .build(context)?;
    let rho: Field<f64, 3> = file.read_mesh("rho", &cells)?;

    assert_eq!((&*file.species()[0].name, file.species()[0].count), ("e", count));
    let mut charges = Particles::<Charge, 3>::new(&cells)?;
    let (rank, ranks, batch) = (context.rank() as u64, context.ranks() as u64, 100);
    for round in 0..count.div_ceil(batch * ranks) {
        let [first, end] = [0, 1].map(|n| count.min((round * ranks + rank + n) * batch));
        let stored = file.read_particles("e", first..end)?.into_iter();
        charges.insert(
            stored
                .map(|p| Charge { position: p.position, amount: p.weighting * p.charge.unwrap() }),
        )?;
    }
    assert_eq!(charges.total(), count);

    let mut nodes = Field::<f64, 3>::zeros(&cells.with_centring(Centring::NODE))?;
    charges.deposit(|p| p.amount, Spline::Linear, &mut nodes)?;
    let (nodes, rho) = (nodes.to_global()?, rho.to_global()?);
    let largest = rho.fold(0.0, |largest, value| value.abs().max(largest));
    assert!(largest > 0.0);
    for ((x, y, z), value) in rho.indexed_iter() {
        let corner = |n: usize| nodes[[(x + n / 4) % 8, (y + n / 2 % 2) % 12, (z + n % 2) % 16]];
        let mean = (0..8).map(corner).sum::<f64>() / 8.0 / cells.mesh().cell_volume();
        assert!((mean - value).abs() < 1e-13 * largest, "{mean} for {value} at {x}, {y}, {z}");
    }
    Ok(())
}

#[test]
fn the_particles_that_warpx_wrote_give_its_rho() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    if let Some(path) = outside_data(root, "warpx_es_000002.h5") {
        job(3)
            .try_run(|context| check_density(context, &File::open(context, &path)?, 1536))
            .unwrap();
    }
}

fn check_records(context: &Context, file: &File) -> Result<()> {
    assert_eq!((file.steps(), file.step(), file.time()), (&[3, 7][..], 7, 3.5));
    let names = Vec::from_iter(file.meshes().iter().map(|mesh| &mesh.name));
    assert_eq!(names, ["B/x", "B/y", "rho"]);
    assert_eq!(file.meshes()[0].position, [0.5, 0.5, 0.0]);
    let cells = Layout::builder([8, 12, 16]).build(context)?;
    let counting = |i: Index<3>| ((i[0] * 12 + i[1]) * 16 + i[2] - 100) as f32;
    let expected = Field::from_fn(&cells, |i| Vector([0.5 * counting(i), 2.5]))?;
    assert_eq!(file.read_mesh("B", &cells)?, expected);
    assert_refused(file.read_mesh::<Vector<f32, 3>, 3>("B", &cells), "no mesh \"B/z\"");
    assert_refused(file.read_mesh::<f32, 3>("modes", &cells), "not on a Cartesian grid");

    let electrons = file.read_particles("e", 60..200)?;
    assert_eq!(electrons.len(), 140);
    for (p, row) in electrons.iter().zip(60u64..) {
        assert_eq!((p.weighting, p.id), ((1 + row % 7) as f64, Some(row + (1 << 63))));
        assert_eq!((p.mass, p.momentum[0], p.momentum[1]), (Some(9e-31), 0.0, 0.0));
        assert_relative_eq!(p.momentum[2] * 1e24, row as f64, max_relative = 1e-15);
        assert_relative_eq!(p.charge.unwrap() * 1e19, -1.6, max_relative = 1e-15);
    }
    assert_eq!(file.species()[1].axes, [false, false, true]);
    let probe = file.read_particles("probes", 1..2)?[0];
    assert_eq!((probe.position, probe.weighting), (Vector([0.0, 0.0, 2.0]), 1.0));
    assert_eq!((probe.mass, probe.charge, probe.id), (None, None, None));
    Ok(())
}

#[test]
fn every_way_of_storing_gives_the_same_values() {
    let folder = made_by_h5py();
    for name in ["packed", "v110", "growing", "tree", "fortran", "compact", "linked", "linked110"] {
        let path = folder.path().join(format!("{name}.h5"));
        assert!(is_hdf5(&path));
        let check = |context: &Context| {
            let file = File::open(context, &path)?;
            check_density(context, &file, 500)?;
            check_records(context, &file)?;
            let earlier = File::open_step(context, &path, 3)?;
            assert!(earlier.time() == 1.5 && earlier.meshes().is_empty());
            assert_refused(File::open_step(context, &path, 4), "no step 4; give one of its 2");
            Ok(())
        };
        job(3).try_run(check).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn what_is_not_read_is_refused_with_its_reason() {
    let folder = made_by_h5py();
    let open =
        |context: &Context, name| File::open(context, folder.path().join(format!("{name}.h5")));
    for (name, mesh, shape, words) in [
        ("lzf", "rho", [8, 12, 16], "filter 32000"),
        ("v200", "rho", [8, 12, 16], "HDF5 2.0's layout"),
        ("beyond", "unwritten", [8, 12, 16], "chunks were never written"),
        ("beyond", "external", [8, 12, 16], "kept in other files"),
        ("beyond", "large", [256; 3], "134217728 bytes, and the most is 67108864"),
    ] {
        let read = on_all_ranks(&job(2), |context| {
            let layout = Layout::builder(shape).build(context)?;
            open(context, name)?.read_mesh::<f32, 3>(mesh, &layout).map(drop)
        });
        assert_refused(read, words);
    }
    let check = |context: &Context| {
        for (name, words) in [
            ("elsewhere", "e/weighting is a link to another file"),
            ("dangling", "e/weighting is a link that leads nowhere"),
            ("uneven", "where its species has"),
        ] {
            assert_refused(open(context, name)?.read_particles("e", 0..1), words);
        }
        let file = open(context, "beyond")?;
        assert_refused(file.read_particles("many", 0..1 << 40), "read them in batches");
        assert_eq!(file.read_particles("many", (1 << 40) - 1..1 << 40)?[0].position[0], 1.0);
        assert_eq!(open(context, "nested")?.step(), 7);
        Ok(())
    };
    job(1).try_run(check).unwrap();
}
