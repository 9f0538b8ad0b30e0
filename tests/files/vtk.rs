//! The index of a VTK series, large images, and mistakes.

use std::fs;
use std::path::Path;

use halofield::Result;
use halofield::io::vtk::{Image, Points, Series};
use halofield::prelude::*;
use tempfile::tempdir;

use crate::npy_bytes::names_in;
use crate::scene::Scene;
use crate::support::{assert_refused, job, on_all_ranks};

/// Writes `steps` to the series `run`, which is new or goes on from a step. Gives its index.
pub(crate) fn run(folder: &Path, ranks: usize, from: Option<u64>, steps: &[u64]) -> Result<String> {
    on_all_ranks(&job(ranks), |context| {
        let layout = Layout::builder([4]).build(context)?;
        let mut series = match from {
            None => Series::create(context, folder, "run")?,
            Some(step) => Series::resume(context, folder, "run", step)?,
        };
        steps
            .iter()
            .try_for_each(|&step| series.write(step, 0.1 * step as f64, Image::new(&layout)))
    })?;
    Ok(fs::read_to_string(folder.join("run.pvd"))?)
}

#[test]
fn a_resumed_index_is_that_of_a_run_that_never_stopped() -> Result<()> {
    let folder = tempdir()?;
    let folder = folder.path();
    let whole = run(folder, 1, Some(0), &[0, 3, 6, 1_000_000])?;
    assert_eq!(whole.matches("<DataSet ").count(), 4);
    let early = run(folder, 3, Some(3), &[])?;
    assert!(early.contains("run_000003.vti") && !early.contains("run_000006.vti"));
    assert_eq!(run(folder, 2, Some(3), &[3, 6, 1_000_000])?, whole);
    assert_eq!(run(folder, 2, Some(u64::MAX), &[])?, whole);
    assert_eq!(run(folder, 2, None, &[0, 3])?, early);
    Ok(())
}

#[test]
fn a_long_index_is_resumed_and_is_mended_if_it_is_changed_meanwhile() -> Result<()> {
    let (folder, steps) = (tempdir()?, Vec::from_iter(0..90));
    let (whole, index) = (run(folder.path(), 1, None, &steps)?, folder.path().join("run.pvd"));
    assert!(whole.len() > 4096 && whole.matches("<DataSet ").count() == 90);
    assert_eq!(run(folder.path(), 2, Some(80), &steps[80..])?, whole);
    job(2).try_run(|context| {
        let layout = Layout::builder([4]).build(context)?;
        let mut series = Series::resume(context, &folder, "run", 85)?;
        let earlier = fs::read(&index)?;
        for step in 86..90 {
            match (context.rank(), step) {
                (0, 87) => fs::remove_file(&index)?,
                (0, 89) => fs::write(&index, &earlier)?,
                _ => {}
            }
            series.write(step, 0.1 * step as f64, Image::new(&layout))?;
        }
        Ok(())
    })?;
    assert_eq!(fs::read_to_string(&index)?, whole);
    Ok(())
}

#[test]
fn an_index_that_is_not_ours_is_refused_and_kept() -> Result<()> {
    let folder = tempdir()?;
    let (whole, index) = (run(folder.path(), 1, None, &[0, 3])?, folder.path().join("run.pvd"));
    for (text, words) in [
        (whole.replace("\"run_000003", "\"../run_000003"), "not an entry of this series"),
        (whole[..whole.len() - 5].to_owned(), "not a whole index"),
    ] {
        fs::write(&index, &text)?;
        assert_refused(run(folder.path(), 2, Some(3), &[]), words);
        assert_eq!(fs::read_to_string(&index)?, text);
    }
    fs::File::create(&index)?.set_len(1 << 27)?;
    assert_refused(run(folder.path(), 2, Some(3), &[]), "the most is 67108864");
    Ok(())
}

#[test]
fn x_varies_fastest_in_an_image_of_several_slabs() -> Result<()> {
    let (folder, [nx, ny, nz]) = (tempdir()?, [210, 190, 70]);
    let path = folder.path().join("u.vti");
    job(2).try_run(|context| {
        let layout = Layout::builder([nx, ny, nz].map(|n| n as usize))
            .splittable([false, false, true])
            .build(context)?;
        let u = Field::from_fn(&layout, |i| (i[2] * ny + i[1]) * nx + i[0])?;
        Image::new(&layout).field("u", &u).write(&path)
    })?;
    let bytes = fs::read(&path)?;
    let start = bytes.windows(2).position(|pair| pair == b"\n_").unwrap() + 2;
    let mut words = bytes[start..].as_chunks().0.iter().map(|word| i64::from_ne_bytes(*word));
    assert_eq!(words.next(), Some(8 * nx * ny * nz));
    assert!(words.take((nx * ny * nz) as usize).eq(0..nx * ny * nz));
    Ok(())
}

#[test]
fn mistakes_are_refused_on_all_ranks() {
    let folder = tempdir().unwrap();
    let path = &folder.path().join("out");
    let check = |context: &Context| {
        let scene = Scene::<2>::new(context)?;
        let image = || Image::new(scene.rho.layout()).field("rho", &scene.rho);
        assert_refused(image().field("rho", &scene.phi).write(path), "two arrays are named");
        assert_refused(image().field("a\u{1}", &scene.phi).write(path), "a control character");
        assert_refused(image().field("f", &scene.flux[0]).write(path), "cannot share an image");
        let other = Field::<f64, 2>::zeros(&Layout::builder([8, 12]).build(context)?)?;
        assert_refused(image().field("other", &other).write(path), "a file of its own");
        let large = Layout::builder([2; 4]).build(context)?;
        assert_refused(Image::new(&large).write(path), "4 dimensions");
        assert_refused(
            Points::new(&scene.ions).attribute("id", |p| p.weight).write(path),
            "\"id\"",
        );
        let mut series = Series::create(context, folder.path(), "run")?;
        assert_refused(series.write(0, f64::NAN, image()), "give a finite one");
        Ok(())
    };
    job(2).try_run(check).unwrap();
    assert_eq!(names_in(folder.path()), ["run.pvd"]);
}
