//! Outputs are whole or absent, and stay where they were asked for.

use std::fs;
use std::path::Path;
use std::process::Command;

use halofield::io::openpmd::{self, Unit};
use halofield::io::{PendingFile, vtk, write_npy};
use halofield::prelude::*;
use halofield::{Error, ErrorKind, Result};
use tempfile::tempdir;

use crate::npy_bytes::names_in;
use crate::support::{assert_refused, job, on_all_ranks};

#[test]
fn a_failure_while_writing_leaves_the_old_file_and_nothing_else() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("out");
    fs::write(&path, "old").unwrap();
    let result = job(3).try_run(|context| {
        let mut file = PendingFile::create(context, &path)?;
        file.write_at(context.rank() as u64, b"x")?;
        if context.rank() == 1 { Err(Error::other("no more")) } else { file.commit() }
    });
    assert!(result.is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(names_in(folder.path()), ["out"]);
}

#[test]
fn outputs_that_are_committed_together_are_all_there_or_none() {
    let folder = tempdir().unwrap();
    let paths = ["old", "new", "blocked", "last"].map(|name| folder.path().join(name));
    fs::write(&paths[0], "old").unwrap();
    let write = |is_blocked: bool| {
        on_all_ranks(&job(3), |context| {
            let mut files = Vec::new();
            for path in &paths {
                let mut file = PendingFile::create(context, path)?;
                file.write_at(context.rank() as u64, context.rank().to_string().as_bytes())?;
                files.push(file);
            }
            if is_blocked && context.rank() == 0 {
                fs::create_dir(&paths[2])?;
            }
            PendingFile::commit_all(files)
        })
    };
    assert!(write(true).unwrap_err().to_string().contains("blocked: "));
    assert_eq!(names_in(folder.path()), ["blocked", "old"]);
    assert_eq!(fs::read_to_string(&paths[0]).unwrap(), "old");

    fs::remove_dir(&paths[2]).unwrap();
    write(false).unwrap();
    assert_eq!(names_in(folder.path()), ["blocked", "last", "new", "old"]);
    assert!(paths.iter().all(|path| fs::read(path).unwrap() == b"012"));
}

#[test]
#[cfg(unix)]
fn outputs_follow_links_and_have_the_usual_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let mode = |name| fs::metadata(path(name)).unwrap().permissions().mode() & 0o777;
    let write = |name| job(2).try_run(|context| PendingFile::create(context, path(name))?.commit());
    fs::write(path("plain"), "old").unwrap();
    write("new").unwrap();
    assert_eq!(mode("new"), mode("plain"));

    fs::set_permissions(path("plain"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("plain", path("link")).unwrap();
    write("link").unwrap();
    assert!(path("link").is_symlink() && fs::read(path("plain")).unwrap().is_empty());
    assert_eq!(mode("plain"), 0o640);

    fs::create_dir(path("scratch")).unwrap();
    for (link, target) in [("far", "near"), ("near", "scratch/first"), ("lost", "absent/first")] {
        symlink(target, path(link)).unwrap();
    }
    write("far").unwrap();
    assert!(path("far").is_symlink() && path("near").is_symlink());
    assert_eq!(names_in(&path("scratch")), ["first"]);
    assert_refused(write("lost"), "there is no folder");
    symlink("loop", path("loop")).unwrap();
    assert_refused(write("loop"), "symbolic links");

    fs::set_permissions(path("plain"), fs::Permissions::from_mode(0o440)).unwrap();
    assert_refused(write("plain"), "read-only");
}

type Writer = fn(&Field<f64, 2>, &Path, &str) -> Result<()>;

/// Each writes step 0 of a series, in this folder and of this name.
const SERIES: [Writer; 2] = [
    |u, folder, name| {
        let series = openpmd::Series::create(u.layout().context(), folder, name)?;
        series.step(0, 0.0, 1.0).mesh("u", u, Unit::ONE).write()
    },
    |u, folder, name| {
        let mut series = vtk::Series::create(u.layout().context(), folder, name)?;
        series.write(0, 0.0, vtk::Image::new(u.layout()).field("u", u))
    },
];

const NPY: Writer = |u, folder, name| write_npy(folder.join(format!("{name}.npy")), u);

fn write(writer: Writer, side: usize, folder: &Path, name: &str) -> Result<()> {
    on_all_ranks(&job(3), |context| {
        let layout = Layout::builder([side, side]).build(context)?;
        writer(&Field::from_fn(&layout, |i| (i[0] - i[1]) as f64)?, folder, name)
    })
}

#[test]
fn the_name_of_a_series_cannot_leave_its_folder() {
    let folder = tempdir().unwrap();
    let (inner, absolute) = (folder.path().join("inner"), folder.path().join("out"));
    let long = "n".repeat(201);
    for name in ["../out", absolute.to_str().unwrap(), "..", "a\\b", "c:d", "%T", "a\nb", "", &long]
    {
        SERIES
            .into_iter()
            .for_each(|writer| assert_refused(write(writer, 4, &inner, name), "series"));
    }
    assert!(names_in(folder.path()).is_empty());
}

#[test]
fn a_folder_that_cannot_be_written_is_refused_on_all_ranks() {
    let folder = tempdir().unwrap();
    let in_a_file = folder.path().join("file/inner");
    fs::write(folder.path().join("file"), "").unwrap();
    for writer in SERIES {
        assert_refused(write(writer, 4, &in_a_file, "run"), "cannot make the folder");
    }
    assert_refused(write(NPY, 4, &in_a_file, "run"), "cannot write");
}

/// A limit on the size of files stands for the disk. It is the process's, so a child runs into it.
#[test]
#[cfg(unix)]
fn a_full_disk_is_an_error_on_all_ranks_and_leaves_the_old_files() {
    const FOLDER: &str = "HALOFIELD_TEST_FULL_FOLDER";
    let writers = [SERIES[0], SERIES[1], NPY];
    if let Some(folder) = std::env::var_os(FOLDER) {
        for writer in writers {
            let error = write(writer, 200, Path::new(&folder), "run").unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Io, "{error}");
            assert!(error.to_string().contains("cannot write"), "{error}");
        }
        return;
    }
    let folder = tempdir().unwrap();
    writers.into_iter().for_each(|writer| write(writer, 4, folder.path(), "run").unwrap());
    let contents = || {
        let data = ["run_000000.h5", "run_000000.vti", "run.npy"];
        (names_in(folder.path()), data.map(|name| fs::read(folder.path().join(name)).unwrap()))
    };
    let before = contents();
    let child = Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -f 256; exec "$0" a_full_disk_is_an_error"#])
        .arg(std::env::current_exe().unwrap())
        .env(FOLDER, folder.path())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&child.stdout);
    assert!(child.status.success() && said.contains("1 passed"), "{said}");
    assert!(contents() == before);
}
