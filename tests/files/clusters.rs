//! What the ranks ask of a file system that several nodes share.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use halofield::Result;
use halofield::io::openpmd::{self, Motion, Unit};
use halofield::io::{NpyFile, PendingFile, vtk, write_npy};
use halofield::particle::{Particle, Particles};
use halofield::prelude::*;
use tempfile::tempdir;

use crate::support::job;
use crate::system_calls::{Calls, record};

/// That of Linux on some ARM and POWER machines. Others have a divisor of it.
const PAGE: u64 = 64 << 10;

/// The calls of each rank.
fn calls_of(ranks: usize, work: impl Fn(&Context) -> Result<()> + Sync) -> Vec<Calls> {
    let recorded = job(ranks).try_run(|context| {
        let (outcome, calls) = record(|| work(context));
        outcome.map(|()| calls)
    });
    recorded.unwrap()
}

/// Gives the number of pages.
#[track_caller]
fn assert_one_writer_for_each_page(ranks: &[Calls]) -> usize {
    let mut writers = HashMap::new();
    for (rank, calls) in ranks.iter().enumerate() {
        for (path, bytes) in &calls.writes {
            for page in bytes.start / PAGE..bytes.end.div_ceil(PAGE) {
                assert_eq!(*writers.entry((path, page)).or_insert(rank), rank, "page {page}");
            }
        }
    }
    writers.len()
}

#[derive(Particle)]
struct Ion {
    position: Vector<f64, 3>,
    velocity: Vector<f32, 3>,
}

/// Writes every format, with a field of more than one slab, and reads back what can be.
fn write_everything(context: &Context, folder: &Path) -> Result<()> {
    let layout = Layout::builder([61, 53, 67]).periodic([true; 3]).build(context)?;
    let e = Field::from_position(&layout, |x| x)?;
    let phi = Field::from_position(&layout.with_centring(Centring::NODE), |x| x.dot(x) as f32)?;
    let mut ions = Particles::<Ion, 3>::new(&layout)?;
    let positions = layout.owned().iter().step_by(11).map(|cell| layout.position(cell));
    ions.insert(positions.map(|position| Ion { position, velocity: Vector([1.0, 2.0, 3.0]) }))?;

    let series = openpmd::Series::create(context, folder.join("openpmd"), "run")?;
    assert!(openpmd::File::open(context, series.path(0)).is_err());
    let step = series.step(0, 0.0, 1.0).mesh("E", &e, Unit::ONE).mesh("phi", &phi, Unit::ONE);
    step.species("ions", &ions, 1.0, 1.0, |p| Motion::from_velocity(p.velocity)).write()?;
    assert!(openpmd::File::open(context, series.path(0))?.read_mesh("E", &layout)? == e);

    let mut series = vtk::Series::resume(context, folder.join("vtk"), "run", 0)?;
    series.write(0, 0.0, vtk::Image::new(&layout).field("E", &e).field("phi", &phi))?;
    series.write(1, 1.0, vtk::Points::new(&ions).attribute("v", |p| p.velocity))?;

    assert!(NpyFile::open(context, folder.join("e.npy")).is_err());
    write_npy(folder.join("e.npy"), &e)?;
    assert!(NpyFile::open(context, folder.join("e.npy"))?.read(&layout)? == e);

    #[cfg(feature = "checkpoint")]
    {
        use halofield::io::{Checkpoint, Checkpoints};
        let path = folder.join("checkpoints/step-0000000000.checkpoint");
        assert!(Checkpoint::open(context, &path).is_err());
        let mut new = Checkpoints::open(context, folder.join("checkpoints"))?.create(0)?;
        new.state("deck", "of an odd length")?;
        new.field("E", &e)?;
        new.particles("ions", &ions)?;
        new.field("phi", &phi)?;
        new.commit()?;
        let mut read = Field::zeros(&layout)?;
        Checkpoint::open(context, &path)?.read_field("E", &mut read)?;
        assert!(read == e);
    }
    Ok(())
}

#[test]
fn writes_are_large_and_share_no_page_and_only_rank_0_misses_a_name() {
    for ranks in [3, 8] {
        let folder = tempdir().unwrap();
        let calls = calls_of(ranks, |context| write_everything(context, folder.path()));
        let pages = assert_one_writer_for_each_page(&calls);
        let writes: usize = calls.iter().map(|calls| calls.writes.len()).sum();
        assert!(pages > 280 && writes < pages / 2, "{writes} writes to {pages} pages");
        assert!(calls.iter().all(|calls| !calls.writes.is_empty()));

        let is_ours = |path: &&String| Path::new(path).starts_with(&folder);
        let misses = |calls: &Calls| Vec::from_iter(calls.misses.iter().filter(is_ours).cloned());
        assert!(!misses(&calls[0]).is_empty());
        assert_eq!(calls[1..].iter().flat_map(misses).next(), None);
    }
}

#[test]
fn pieces_in_any_order_and_rewritten_ones_share_no_page() {
    const RANKS: usize = 3;
    let mut random = fastrand::Rng::with_seed(1);
    let (mut writes, mut expected) = (Vec::new(), Vec::new());
    for _ in 0..60 {
        let (rank, most) = (random.usize(..RANKS), [9, 9000, 200_000][random.usize(..3)]);
        let own = expected.len()..expected.len() + random.usize(1..most);
        expected.resize(own.end, 0);
        // The gaps between these stay holes.
        for _ in 0..4 {
            let start = random.usize(own.clone());
            let part = &mut expected[start..random.usize(start..=own.end)];
            random.fill(part);
            writes.push((rank, start as u64, part.to_vec()));
        }
    }
    writes.push((0, expected.len() as u64, vec![1]));
    expected.push(1);

    let folder = tempdir().unwrap();
    let calls = calls_of(RANKS, |context| {
        let mut file = PendingFile::create(context, folder.path().join("out"))?;
        let mut own = writes.iter().filter(|(rank, ..)| *rank == context.rank());
        own.try_for_each(|(_, offset, bytes)| file.write_at(*offset, bytes))?;
        file.commit()
    });
    assert!(assert_one_writer_for_each_page(&calls) > 20);
    assert!(fs::read(folder.path().join("out")).unwrap() == expected);
}

#[test]
fn bytes_that_two_ranks_write_are_refused() {
    for lengths in [[8, 8], [8, 1 << 18], [1 << 18, 1 << 18]] {
        let folder = tempdir().unwrap();
        let outcome = Job::new().ranks(2).try_run(|context| {
            let mut file = PendingFile::create(context, folder.path().join("out"))?;
            file.write_at(3 << 16, &vec![1; lengths[context.rank()]])?;
            file.commit()
        });
        assert!(outcome.unwrap_err().to_string().contains("have both written byte"));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}

#[test]
fn an_index_costs_its_size_and_is_whole_after_every_write() {
    // A long name fills pages with few steps.
    let (folder, name) = (tempdir().unwrap(), "n".repeat(200));
    let index = folder.path().join(format!("{name}.pvd"));
    let calls = calls_of(1, |context| {
        let layout = Layout::builder([4]).build(context)?;
        let mut series = vtk::Series::create(context, &folder, &name)?;
        for step in 0..260 {
            series.write(step, step as f64, vtk::Image::new(&layout))?;
            let text = fs::read_to_string(&index)?;
            assert_eq!(text.matches(".vti\"/>\n").count() as u64, step + 1);
            assert!(text.ends_with("</Collection>\n</VTKFile>\n"));
        }
        Ok(())
    });
    let sizes = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().metadata().unwrap().len());
    let written: u64 = calls[0].writes.iter().map(|(_, bytes)| bytes.end - bytes.start).sum();
    assert!(written < 2 * sizes.sum::<u64>(), "{written} bytes");
    // A kill ends a write only between pages.
    let in_place = calls[0].writes.iter().filter(|(path, _)| path.ends_with(format!("{name}.pvd")));
    let in_one_page = in_place.map(|(_, bytes)| bytes.start / 4096 == (bytes.end - 1) / 4096);
    let in_one_page = Vec::from_iter(in_one_page);
    assert!(in_one_page.len() > 200 && !in_one_page.contains(&false));
}
