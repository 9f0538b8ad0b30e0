//! The numbers of `halofield diffuse`, against a plain loop and against SciPy.

use crate::support::{Folder, gpu_drivers, npy};

const DEVICES: &[&str] =
    if cfg!(feature = "gpu") { &["serial", "cpu", "gpu"] } else { &["serial", "cpu"] };

fn plain_loop(start: &[f64], shape: &[usize], steps: usize, rate: f64, wraps: bool) -> Vec<f64> {
    let step = |u: Vec<f64>, _| {
        let new_value = |cell: usize| {
            let (mut flow, mut stride) = (0.0, u.len());
            for &extent in shape {
                stride /= extent;
                let at = cell / stride % extent;
                let neighbours = if wraps {
                    [(at + extent - 1) % extent, (at + 1) % extent]
                } else {
                    [at.saturating_sub(1), (at + 1).min(extent - 1)]
                };
                for other in neighbours {
                    flow += u[cell - at * stride + other * stride] - u[cell];
                }
            }
            u[cell] + rate * flow
        };
        (0..u.len()).map(new_value).collect()
    };
    (0..steps).fold(start.to_vec(), step)
}

/// Whole numbers below 1000, with no symmetry that could hide a swapped axis.
fn terrain(shape: &[usize]) -> Vec<f64> {
    (0..shape.iter().product()).map(|n: usize| ((n * n * 31 + n * 457) % 997) as f64).collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, case: &str) {
    assert_eq!(found.len(), expected.len(), "{case}");
    for (cell, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "{case}: {found} for {expected} at {cell}");
    }
}

/// Diffuses `in.npy` on every device, as threads and under mpirun. Only wgpu's bits may differ.
fn check_everywhere(folder: &Folder, shape: &[usize], steps: usize, check: impl Fn(&[f64], &str)) {
    let mut cpu_bytes = None;
    let may_differ = gpu_drivers().first() == Some(&"wgpu");
    let mut check_output = |device: &str, case: &str| {
        check(&folder.read_f64("out.npy", shape), case);
        let bytes = std::fs::read(folder.path("out.npy")).unwrap();
        assert!(
            (device == "gpu" && may_differ) || *cpu_bytes.get_or_insert(bytes.clone()) == bytes,
            "{case}"
        );
        std::fs::remove_file(folder.path("out.npy")).unwrap();
    };
    for (device, ranks) in DEVICES.iter().flat_map(|device| [1, 2, 3, 7].map(|n| (device, n))) {
        let arguments = format!(
            "diffuse in.npy --steps {steps} --rate 0.2 --boundary insulated --output out.npy \
             --device {device}"
        );
        folder.run(&format!("{arguments} --ranks {ranks}")).succeeds();
        check_output(device, &format!("{device}, {ranks} threads as ranks"));
        if cfg!(feature = "mpi") {
            let job = folder.mpirun(ranks, &arguments).succeeds();
            assert_eq!(job.stdout.matches(&format!("{ranks} rank")).count(), 1, "{job:?}");
            check_output(device, &format!("{device}, {ranks} MPI ranks"));
        }
    }
    assert_eq!(folder.names(), ["in.npy"]);
}

#[test]
fn real_elevations_diffuse_as_in_scipy_everywhere() {
    let Some(folder) = Folder::with_outside_data("jacksboro_elevation.npy") else { return };
    check_everywhere(&folder, &[344, 403], 200, |u, case| {
        let [min, max] = [f64::min, f64::max].map(|pick| u.iter().copied().fold(u[0], pick));
        let scipy = [452.9483594652626, 538.4705166015176, 273.88531987283955, 913.534900005306];
        assert_close(&[u[0], u[100 * 403 + 200], min, max], &scipy, 1e-10, case);
        assert_close(&[u.iter().sum()], &[73_617_913.0], 1e-4, case);
    });
}

#[test]
fn made_elevations_diffuse_as_in_a_plain_loop_everywhere() {
    let shape = [34, 41];
    let start = terrain(&shape);
    let data: Vec<_> = start.iter().flat_map(|&height| (height as i16).to_le_bytes()).collect();
    let expected = plain_loop(&start, &shape, 21, 0.2, false);
    let folder = Folder::with_input(&npy::file("<i2", &shape, &data));
    check_everywhere(&folder, &shape, 21, |u, case| assert_close(u, &expected, 1e-10, case));
}

#[test]
fn every_dimension_precision_and_boundary_matches_a_plain_loop() {
    let shapes: [&[usize]; 6] =
        [&[2], &[9, 14], &[7, 1, 6], &[4, 3, 5, 2], &[3, 4, 2, 3, 4], &[3, 2, 4, 3, 2, 3]];
    for shape in shapes {
        let (start, rate) = (terrain(shape), 0.5 / shape.len() as f64);
        let data: Vec<_> = npy::fortran_order(shape).flat_map(|n| start[n].to_be_bytes()).collect();
        let text = npy::dictionary(">f8", true, shape);
        let folder = Folder::with_input(&npy::with_header(2, &text, &data));
        for boundary in ["periodic", "insulated"] {
            let expected = plain_loop(&start, shape, 5, rate, boundary == "periodic");
            for device in &DEVICES[1..] {
                let case = format!(
                    "diffuse in.npy --steps 5 --rate {rate} --boundary {boundary} --ranks 3 \
                     --device {device}"
                );
                folder.run(&case).succeeds();
                assert_close(&folder.read_f64("diffused.npy", shape), &expected, 1e-10, &case);
                folder.run(&format!("{case} --precision f32")).succeeds();
                assert_close(&folder.read_f32("diffused.npy", shape), &expected, 1e-3, &case);
            }
        }
    }
}

#[test]
fn files_written_by_numpy_are_read_or_refused() {
    let counting: Vec<_> = (0..24).map(f64::from).collect();
    let names = ["example_f64_big_endian_standard.npy", "example_f64_little_endian_fortran.npy"];
    for folder in names.into_iter().filter_map(Folder::with_outside_data) {
        folder.run("diffuse in.npy --steps 0 --ranks 2").succeeds();
        assert_eq!(folder.read_f64("diffused.npy", &[2, 3, 4]), counting);
    }
    if let Some(folder) = Folder::with_outside_data("example_c64_little_endian_standard.npy") {
        folder.run("diffuse in.npy").fails(2, "complex");
    }
}

#[test]
fn the_output_may_replace_the_input() {
    let (shape, start) = ([6, 5], terrain(&[6, 5]));
    let folder = Folder::with_input(&npy::of_f64(&shape, &start));
    for _ in 0..2 {
        folder
            .run("diffuse in.npy --grid 6x5 --steps 3 --rate 0.1 --output in.npy --ranks 3")
            .succeeds();
    }
    let expected = plain_loop(&start, &shape, 6, 0.1, false);
    assert_close(&folder.read_f64("in.npy", &shape), &expected, 1e-10, "twice in place");
    assert_eq!(folder.names(), ["in.npy"]);
}

/// A limit on the size of files stands for the disk: 1 KiB holds the array, and not the summary.
#[test]
#[cfg(unix)]
fn no_room_for_the_summary_spares_the_input() {
    let start = npy::of_f64(&[16, 5], &terrain(&[16, 5]));
    let folder = Folder::with_input(&start);
    let command = "halofield diffuse in.npy --output in.npy --summary run.json --ranks 16";
    let limited = folder.shell(&format!("trap '' XFSZ; ulimit -f 1; {command}"));
    limited.fails(1, "cannot write run.json");
    assert_eq!(folder.names(), ["in.npy"]);
    assert_eq!(std::fs::read(folder.path("in.npy")).unwrap(), start);
}

#[test]
fn without_an_input_it_starts_from_a_centred_gaussian() {
    let folder = Folder::new();
    folder.run("diffuse --grid 8x16 --steps 0 --ranks 2").succeeds();
    let gaussian = |n: u8| {
        let (x, y) = (f64::from(n / 16) - 3.5, (f64::from(n % 16) - 7.5) / 2.0);
        (-(x * x + y * y) / 2.0).exp()
    };
    let expected: Vec<_> = (0..128).map(gaussian).collect();
    assert_close(&folder.read_f64("diffused.npy", &[8, 16]), &expected, 1e-15, "blob");
}
