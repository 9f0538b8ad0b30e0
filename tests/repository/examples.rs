//! Runs every example on every back end.
//!
//! A plain `cargo test` builds the examples. `--test repository` alone does not, so run
//! `cargo build --examples` with the same features first.

use crate::mpirun;
use std::collections::BTreeSet;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// A test for each example. One that draws has the size to run it at.
macro_rules! examples {
    ($($name:ident: $size:expr,)*) => {
        const EXAMPLES: &[&str] = &["pic", "em_pic", $(stringify!($name)),*];
        $(#[test]
        fn $name() {
            check(stringify!($name), $size);
        })*
    };
}

examples! {
    advection: Some(4),
    euler: Some(12),
    graph: None,
    gray_scott: Some(20),
    hello_stencil: None,
    histogram: None,
    lattice_boltzmann: Some(16),
    maxwell: Some(6),
    tasks: None,
    team_matrix_vector: None,
    wave: Some(16),
}

fn program(name: &str) -> PathBuf {
    let profile = env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let path = profile.join("examples").join(name).with_extension(env::consts::EXE_EXTENSION);
    assert!(path.exists(), "{} is missing; run `cargo build --examples` first", path.display());
    path
}

fn check(name: &str, size: Option<usize>) {
    let (program, folder) = (program(name), tempfile::tempdir().unwrap());
    let runs = [
        ("serial", Command::new(&program)),
        ("cpu", Command::new(&program)),
        #[cfg(feature = "mpi")]
        ("cpu", mpirun::launcher(3, &program)),
        #[cfg(feature = "gpu")]
        ("gpu", Command::new(&program)),
    ];
    let mut first_picture = None;
    for (number, (device, mut command)) in runs.into_iter().enumerate() {
        let path = folder.path().join(format!("{number}.png"));
        if let Some(size) = size {
            command.arg(&path).arg(size.to_string());
        }
        let finished = mpirun::finish(command.env("HALOFIELD_DEVICE", device));
        assert!(finished.status.success(), "{command:?}: {finished:#?}");
        if size.is_some() {
            assert!(finished.stdout.contains("theory"), "{command:?} checked nothing");
            let picture = fs::read(path).unwrap();
            assert!(colours(&picture) > 10, "{command:?} drew a blank");
            // A GPU agrees only to rounding.
            let first = first_picture.get_or_insert_with(|| picture.clone());
            assert!(device == "gpu" || picture == *first, "{command:?} drew another picture");
        }
    }
}

#[test]
fn pic_damps_its_ripple_and_keeps_its_energy_on_any_ranks_and_device() {
    assert!(include_str!("../../examples/pic.rs").lines().count() <= 80);
    let energies = |device, ranks| {
        let mut command = Command::new(program("pic"));
        command
            .args(["8", "20000", "30"])
            .env("HALOFIELD_DEVICE", device)
            .env("HALOFIELD_RANKS", ranks);
        let rows = mpirun::finish(&mut command).stdout;
        let number = |row: &str, place| row.split(' ').nth(place).unwrap().parse::<f64>().unwrap();
        Vec::from_iter(rows.lines().map(|row| [number(row, 3), number(row, 5)]))
    };
    let rows = energies("serial", "1");
    // Three ripples of 0.05 at k = 0.5 hold 3 V / 400, less a tenth for the splines on 8 cells.
    assert!((rows[0][0] / (0.0075 * 1984.4 * 0.9) - 1.0).abs() < 0.1, "{rows:?}");
    // The first zero of the damped wave is near t = 1.5.
    assert!(rows[30][0] < 0.3 * rows[0][0], "{rows:?}");
    assert!((rows[30][0] + rows[30][1] - rows[0][0] - rows[0][1]).abs() < 0.1 * rows[0][0]);
    assert_eq!(energies("cpu", "3"), rows);
    if cfg!(feature = "gpu") {
        assert!((energies("gpu", "1")[30][0] / rows[30][0] - 1.0).abs() < 1e-7);
    }
}

#[test]
fn em_pic_grows_a_magnetic_field_and_keeps_its_energy_on_any_ranks() {
    assert!(include_str!("../../examples/em_pic.rs").lines().count() <= 100);
    let energies = |ranks, steps| {
        let mut command = Command::new(program("em_pic"));
        command
            .args(["12", "8000", steps])
            .env("HALOFIELD_DEVICE", "cpu")
            .env("HALOFIELD_RANKS", ranks);
        let rows = mpirun::finish(&mut command).stdout;
        let number = |row: &str, place| row.split(' ').nth(place).unwrap().parse::<f64>().unwrap();
        Vec::from_iter(rows.lines().map(|row| [3, 5, 7].map(|place| number(row, place))))
    };
    let rows = energies("1", "100");
    let [first, last] = [rows[0], rows[99]].map(|row| row.iter().sum::<f64>());
    // So few particles give their noise to the fields, which take ten times the error in the energy.
    assert!(rows[99][1] > 10.0 * rows[0][1] && rows[99][0] + rows[99][1] > 1e-2 * first);
    assert!((last / first - 1.0).abs() < 1e-3, "{rows:?}");
    assert_eq!(energies("3", "10"), rows[..10]);
}

fn colours(picture: &[u8]) -> usize {
    let mut reader = png::Decoder::new(Cursor::new(picture)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    assert_eq!(reader.next_frame(&mut bytes).unwrap().color_type, png::ColorType::Rgb);
    bytes.chunks(3).collect::<BTreeSet<_>>().len()
}

#[test]
fn every_example_has_a_test_and_a_line_in_the_readme() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    for entry in fs::read_dir(folder).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        if let Some(name) = file.strip_suffix(".rs") {
            assert!(EXAMPLES.contains(&name), "{name} has no test");
            assert!(
                include_str!("../../README.md").contains(&format!("(examples/{file})")),
                "{name}"
            );
        }
    }
}

#[test]
fn a_bad_size_is_refused() {
    let finished = mpirun::finish(Command::new(program("wave")).args(["unused.png", "7"]));
    assert_eq!(finished.only_error(), "the size is \"7\"; give a whole number of at least 8");
}
