//! `halofield poisson`, on grids too large for the library's own tests.

use std::f64::consts::PI;
use std::fs;

use crate::support::{Folder, npy};
use serde_json::{Value, json};

/// The values at the cell centres of a box, in C order.
fn sampled(shape: [usize; 3], size: [f64; 3], value: impl Fn([f64; 3]) -> f64) -> Vec<f64> {
    let centre = |n: usize| {
        let index = [n / (shape[1] * shape[2]), n / shape[2] % shape[1], n % shape[2]];
        [0, 1, 2].map(|axis| (index[axis] as f64 + 0.5) * size[axis] / shape[axis] as f64)
    };
    (0..shape.iter().product()).map(|n| value(centre(n))).collect()
}

fn relative_error(found: &[f64], exact: &[f64]) -> f64 {
    let errors: f64 = found.iter().zip(exact).map(|(a, b)| (a - b).powi(2)).sum();
    (errors / exact.iter().map(|b| b * b).sum::<f64>()).sqrt()
}

/// A folder whose input has something of every mode.
fn with_noise(shape: &[usize]) -> Folder {
    let noise = |n: usize| halofield::random::uniform(1, n as u64, 0);
    let values: Vec<f64> = (0..shape.iter().product()).map(noise).collect();
    Folder::with_input(&npy::of_f64(shape, &values))
}

fn solve(folder: &Folder, flags: &str) -> Value {
    folder.run(&format!("poisson in.npy --potential phi.npy --summary s.json {flags}")).succeeds();
    folder.read_json("s.json")
}

/// The figures are IPPL's, from its issue 535.
#[test]
fn conjugate_gradients_give_the_published_errors_and_iterations() {
    let wave = |x: f64| (PI * x).sin().sin();
    let bend = |x: f64| {
        let (sin, cos) = (PI * x).sin_cos();
        PI * PI * (sin.cos() * sin + sin.sin() * cos * cos)
    };
    for (cells, error, iterations) in [(32, 3.72428e-3, 28), (64, 9.27749e-4, 56)] {
        let (shape, size) = ([cells; 3], [2.0; 3]);
        let exact = sampled(shape, size, |x| x.map(wave).iter().product());
        let rho = sampled(shape, size, |x| {
            (0..3).map(|a| bend(x[a]) * wave(x[(a + 1) % 3]) * wave(x[(a + 2) % 3])).sum()
        });
        let folder = Folder::with_input(&npy::of_f64(&shape, &rho));
        let gpu = cfg!(feature = "gpu").then_some("--device gpu");
        for place in ["--ranks 1", "--ranks 3", "--ranks 4"].into_iter().chain(gpu) {
            let flags =
                format!("--length 2 --boundary periodic --method cg --tolerance 1e-13 {place}");
            assert_eq!(solve(&folder, &flags)["iterations"], iterations, "{cells} with {place}");
            let found = relative_error(&folder.read_f64("phi.npy", &shape), &exact);
            assert!((found / error - 1.0).abs() < 1e-5, "{found} on {cells} with {place}");
        }
    }
}

/// Vico's figures are IPPL's, and 0 stands for rounding. The others were computed with NumPy.
#[test]
fn open_boundaries_give_the_published_errors() {
    const SIGMA: f64 = 0.05;
    let radius = |x: [f64; 3]| x.iter().map(|x| (x - 0.5).powi(2)).sum::<f64>().sqrt();
    let rho = |r: f64| (-0.5 * (r / SIGMA).powi(2)).exp() / (2.0 * PI * SIGMA * SIGMA).powf(1.5);
    let phi = |r: f64| halofield::Real::erf(r / (2f64.sqrt() * SIGMA)) / (4.0 * PI * r);
    for (cells, method, errors) in [
        (16, "--method vico", [2.88952e-4, 1.86118e-2]),
        (32, "--method vico", [1.17436e-9, 5.81148e-7]),
        (64, "--method vico", [0.0; 2]),
        (16, "--method hockney --gradient spectral", [8.20561e-3, 4.46255e-2]),
        (32, "--gradient spectral", [2.44229e-3, 1.37584e-2]),
        (64, "--gradient spectral", [6.39306e-4, 3.72036e-3]),
    ] {
        let (shape, size) = ([cells; 3], [1.0; 3]);
        let folder =
            Folder::with_input(&npy::of_f64(&shape, &sampled(shape, size, |x| rho(radius(x)))));
        let potential = sampled(shape, size, |x| phi(radius(x)));
        let along_x = sampled(shape, size, |x| {
            let r = radius(x);
            (x[0] - 0.5) * (phi(r) - SIGMA * SIGMA * rho(r)) / (r * r)
        });
        let gpu = cfg!(feature = "gpu").then_some("--device gpu");
        for place in ["--ranks 1", "--ranks 3", "--ranks 4"].into_iter().chain(gpu) {
            solve(&folder, &format!("--length 1 --boundary open --field e.npy {method} {place}"));
            let field = folder.read_f64("e.npy", &[3, cells, cells, cells]);
            let found = [
                relative_error(&folder.read_f64("phi.npy", &shape), &potential),
                relative_error(&field[..along_x.len()], &along_x),
            ];
            let is_right = |n: usize| (found[n] - errors[n]).abs() < (5e-5 * errors[n]).max(1e-13);
            assert!(is_right(0) && is_right(1), "{found:?} on {cells} with {method} {place}");
        }
    }
}

#[test]
fn one_charged_cell_has_the_field_of_coulomb() {
    for (shape, lengths, flags) in [
        ([40, 36, 38], [40.0, 36.0, 38.0], "--boundary periodic"),
        ([72, 64, 32], [36.0, 32.0, 32.0], "--boundary dirichlet,periodic,dirichlet"),
        ([16, 14, 15], [16.0, 14.0, 15.0], "--boundary open"),
        ([16, 14, 15], [16.0, 14.0, 15.0], "--boundary open --method vico --gradient differences"),
    ] {
        let sides = [0, 1, 2].map(|axis| lengths[axis] / shape[axis] as f64);
        let charge = [0, 1, 2].map(|axis| ((shape[axis] / 2) as f64 + 0.5) * sides[axis]);
        let offsets = [0, 1, 2].map(|axis| sampled(shape, lengths, |x| x[axis] - charge[axis]));
        let offset = |cell: usize| halofield::Vector(offsets.each_ref().map(|along| along[cell]));
        let cells = offsets[0].len();
        let density = sides.iter().product::<f64>().recip();
        let rho =
            Vec::from_iter((0..cells).map(|cell| density * f64::from(offset(cell).norm() < 1e-9)));
        let folder = Folder::with_input(&npy::of_f64(&shape, &rho));
        let lengths = lengths.map(|length| length.to_string()).join(",");
        solve(&folder, &format!("--length {lengths} {flags} --field e.npy --ranks 2"));
        let e = folder.read_f64("e.npy", &[3, shape[0], shape[1], shape[2]]);
        for cell in (0..cells).filter(|&cell| (0.1..7.0).contains(&offset(cell).norm())) {
            let r = offset(cell);
            let found = halofield::Vector([0, 1, 2].map(|axis| e[axis * cells + cell]));
            let miss = (found * (4.0 * PI * r.norm_sqr()) - r / r.norm()).norm();
            assert!(
                found.dot(r) > 0.0 && (miss < 0.15 || r.norm() < 4.0),
                "{miss} at {r:?}, {flags}"
            );
        }
    }
}

#[test]
fn multigrid_needs_few_iterations_on_any_grid() {
    let shapes: [&[usize]; 6] =
        [&[32; 3], &[64; 3], &[33; 3], &[61, 47, 13], &[509, 257], &[10_007]];
    for shape in shapes {
        let folder = with_noise(shape);
        for boundary in ["periodic", "dirichlet", "neumann"] {
            for (method, most) in [("cg --preconditioner multigrid", 12), ("multigrid", 18)] {
                let summary = solve(
                    &folder,
                    &format!("--length 1 --boundary {boundary} --method {method} --threads 1"),
                );
                let iterations = summary["iterations"].as_u64().unwrap();
                assert!(summary["residual"].as_f64().unwrap() <= 1e-10);
                assert!(iterations <= most, "{iterations} by {method} on {shape:?}, {boundary}");
            }
        }
    }
}

#[test]
fn mixed_boundaries_give_the_potential_and_the_field() {
    let (shape, size) = ([40, 31, 27], [1.0, 2.0, 0.5]);
    let k = [2.0 * PI / size[0], PI / size[1], PI / size[2]];
    // Turning a factor by a quarter of its period is taking its derivative.
    let mode = |turned: Option<usize>, factor: f64| {
        let phase =
            |axis| [0.4, 0.0, PI / 2.0][axis] + if turned == Some(axis) { PI / 2.0 } else { 0.0 };
        sampled(shape, size, |x| (0..3).fold(factor, |all, a| all * (k[a] * x[a] + phase(a)).sin()))
    };
    let folder =
        Folder::with_input(&npy::of_f64(&shape, &mode(None, k.iter().map(|k| k * k).sum())));
    let field = [0, 1, 2].map(|axis| mode(Some(axis), -k[axis])).concat();
    let flags = "--length 1,2,0.5 --boundary periodic,dirichlet,neumann --field e.npy --ranks 2";
    for (precision, method, limit) in [
        ("f64", "--method multigrid", 2e-3),
        ("f32", "--method multigrid", 2e-3),
        ("f64", "--gradient spectral", 1e-13),
        ("f32", "--gradient spectral --tolerance 1e-10", 2e-5),
        ("f64", "", 2e-5),
    ] {
        let summary = solve(&folder, &format!("{flags} --precision {precision} {method}"));
        let is_direct = !method.contains("multigrid");
        assert_eq!(summary["settings"]["method"], if is_direct { "fft" } else { "multigrid" });
        assert_eq!(summary["iterations"].is_null(), is_direct);
        let read = if precision == "f64" { Folder::read_f64 } else { Folder::read_f32 };
        assert!(relative_error(&read(&folder, "phi.npy", &shape), &mode(None, 1.0)) < limit);
        assert!(relative_error(&read(&folder, "e.npy", &[3, 40, 31, 27]), &field) < 1.5 * limit);
        assert_eq!(summary["settings"]["boundary"], json!(["periodic", "dirichlet", "neumann"]));
        assert!(summary["removed_mean"].is_null() && summary["solve_seconds"].is_f64());
    }
}

#[test]
fn the_files_have_the_same_bytes_on_any_ranks_and_threads() {
    let folder = with_noise(&[53, 38, 41]);
    let files = || ["phi.npy", "e.npy"].map(|name| fs::read(folder.path(name)).unwrap());
    for method in
        ["fft", "multigrid", "cg --preconditioner chebyshev", "cg --preconditioner multigrid"]
    {
        let flags = format!(
            "--length 1 --boundary neumann,periodic,neumann --field e.npy --method {method}"
        );
        let summary = solve(&folder, &format!("{flags} --device serial"));
        assert!((summary["removed_mean"].as_f64().unwrap() - 0.5).abs() < 0.01);
        let alone = files();
        for place in ["--threads 3", "--ranks 3", "--ranks 12"] {
            solve(&folder, &format!("{flags} {place}"));
            assert!(files() == alone, "{method} with {place}");
        }
    }
}

#[test]
fn mistakes_are_named_and_write_nothing() {
    let folder = with_noise(&[6, 5]);
    fs::write(folder.path("nan.npy"), npy::of_f64(&[3], &[0.0, f64::NAN, 1.0])).unwrap();
    fs::write(folder.path("four.npy"), npy::of_f64(&[1; 4], &[1.0])).unwrap();
    fs::write(folder.path("complex.npy"), npy::file("<c16", &[1], &[0; 16])).unwrap();
    let names = folder.names();
    let good = "--length 1 --boundary dirichlet";
    for (arguments, status, words) in [
        ("in.npy --length 1".into(), 2, "--boundary"),
        ("in.npy --length 1,2,3 --boundary neumann".into(), 2, "--length has 3 values"),
        ("in.npy --length -1 --boundary neumann".into(), 2, "--length is -1"),
        (format!("in.npy {good},neumann,neumann"), 2, "--boundary has 3 values"),
        (format!("in.npy {good} --preconditioner jacobi"), 2, "add --method cg"),
        (
            format!("in.npy {good} --method cg --precision f32 --tolerance 1e-10"),
            2,
            "f32 cannot meet",
        ),
        (
            format!("in.npy {good} --method cg --gradient spectral"),
            2,
            "cg has no spectral gradient",
        ),
        (format!("in.npy {good} --field ./phi.npy"), 2, "would replace the potential"),
        (format!("nan.npy {good}"), 2, "of nan.npy is NaN"),
        (format!("four.npy {good}"), 2, "give 1 to 3"),
        (format!("complex.npy {good}"), 2, "complex numbers"),
        ("in.npy --length 1 --boundary open,neumann".into(), 2, "mixes open with neumann"),
        ("in.npy --length 1 --boundary open --method fft".into(), 2, "--method hockney or vico"),
        ("in.npy --length 1 --boundary open --method vico".into(), 2, "3 dimensions, not 2"),
        (format!("in.npy {good} --method hockney"), 2, "only open boundaries"),
        (
            format!("in.npy {good} --method cg --max-iterations 2"),
            1,
            "no convergence after 2 iterations",
        ),
    ] {
        folder
            .run(&format!("poisson {arguments} --potential phi.npy --ranks 2"))
            .fails(status, words);
        assert_eq!(folder.names(), names);
    }
}

/// A limit on the size of files stands for the disk: 12 KiB hold the potential, and not the field.
#[test]
#[cfg(unix)]
fn no_room_for_the_field_spares_the_input() {
    let folder = with_noise(&[32, 32]);
    let rho = fs::read(folder.path("in.npy")).unwrap();
    let command = "halofield poisson in.npy --length 1 --boundary dirichlet --potential in.npy \
                   --field e.npy --summary run.json --ranks 2";
    folder.shell(&format!("trap '' XFSZ; ulimit -f 12; {command}")).fails(1, "cannot write e.npy");
    assert_eq!(folder.names(), ["in.npy"]);
    assert!(fs::read(folder.path("in.npy")).unwrap() == rho);

    folder.shell(command).succeeds();
    assert_eq!(folder.names(), ["e.npy", "in.npy", "run.json"]);
    assert!(fs::read(folder.path("in.npy")).unwrap() != rho);
}
