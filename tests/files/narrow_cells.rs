//! Fields of `bool`, `u8`, `u16` and enums in files.

use halofield::io::vtk::Image;
use halofield::io::{Checkpoints, NpyFile, write_npy};
use halofield::prelude::*;
use halofield::{CellValue, Result};
use tempfile::tempdir;

use crate::support::{assert_refused, job, on_all_ranks, python};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(u8)]
enum Phase {
    Gas,
    Solid = 7,
}

fn layout(context: &Context) -> Result<Layout<2>> {
    Layout::builder([5, 7]).build(context)
}

/// The cells of `check_narrow.py`.
fn number(i: Index<2>) -> i64 {
    (1000 * i[0] + 37 * i[1]).pow(2) % 65521
}

fn phase(i: Index<2>) -> Phase {
    if number(i) % 3 == 0 { Phase::Solid } else { Phase::Gas }
}

fn assert_kept<T: CellValue>(value: fn(Index<2>) -> T) -> Result<()> {
    let folder = tempdir()?;
    let path = folder.path().join("u.npy");
    on_all_ranks(&job(4), |context| {
        let u = Field::from_fn(&layout(context)?, value)?;
        let mut new = Checkpoints::open(context, folder.path().join("kept"))?.create(0)?;
        new.field("u", &u)?;
        new.commit().and_then(|()| write_npy(&path, &u))
    })?;
    on_all_ranks(&job(3), |context| {
        let expected = Field::from_fn(&layout(context)?, value)?;
        let mut u = expected.zeros_like()?;
        let found = Checkpoints::open(context, folder.path().join("kept"))?.newest()?;
        found.expect("one was committed").read_field("u", &mut u)?;
        assert_eq!(u, expected);
        assert_eq!(NpyFile::open(context, &path)?.read(u.layout())?, expected);
        Ok(())
    })
}

#[test]
fn they_come_back_on_other_ranks() -> Result<()> {
    assert_kept(|i| number(i) % 2 == 1)?;
    assert_kept(|i| [number(i) as u8, 3, i[1] as u8])?;
    assert_kept(|i| number(i) as u16)?;
    assert_kept(phase)
}

#[test]
fn numpy_and_vtk_read_them() -> Result<()> {
    let folder = tempdir()?;
    on_all_ranks(&job(3), |context| {
        let (layout, folder) = (layout(context)?, folder.path());
        let is_odd = Field::from_fn(&layout, |i| number(i) % 2 == 1)?;
        let numbers = Field::from_fn(&layout, |i| number(i) as u16)?;
        let phases = Field::from_fn(&layout, phase)?;
        write_npy(folder.join("is_odd.npy"), &is_odd)?;
        write_npy(folder.join("numbers.npy"), &numbers)?;
        write_npy(folder.join("phases.npy"), &phases)?;
        let image = Image::new(&layout).field("is_odd", &is_odd).field("numbers", &numbers);
        image.field("phases", &phases).write(folder.join("all.vti"))
    })?;
    assert_eq!(python("check_narrow.py", folder.path()), "checked 3\n");
    Ok(())
}

#[test]
fn a_number_that_is_no_such_cell_is_refused() -> Result<()> {
    let folder = tempdir()?;
    let path = folder.path().join("u.npy");
    on_all_ranks(&job(2), |context| {
        let layout = layout(context)?;
        let u = Field::from_fn(&layout, |i| if i == Index([4, 2]) { 9u8 } else { 0 })?;
        let store = Checkpoints::open(context, folder.path().join("kept"))?;
        let mut new = store.create(0)?;
        new.field("u", &u)?;
        new.commit().and_then(|()| write_npy(&path, &u))?;

        let file = NpyFile::open(context, &path)?;
        assert_refused(file.read::<bool, 2>(&layout), "cell [4, 2] is 9, which bool cannot hold");
        assert_refused(file.read::<Phase, 2>(&layout), "Phase cannot hold");
        let found = store.newest()?.expect("one was committed");
        assert_refused(
            found.read_field("u", &mut Field::<Phase, 2>::zeros(&layout)?),
            "it holds 9",
        );
        assert_refused(found.read_field("u", &mut Field::<bool, 2>::zeros(&layout)?), "u8");
        Ok(())
    })
}
