//! `halofield poisson`, on grids too large for the library's own tests.

mod support;

use std::f64::consts::PI;
use std::fs;

use serde_json::{Value, json};
use support::{Folder, npy};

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
    for precision in ["f64", "f32"] {
        let summary = solve(&folder, &format!("{flags} --precision {precision}"));
        let read = if precision == "f64" { Folder::read_f64 } else { Folder::read_f32 };
        assert!(relative_error(&read(&folder, "phi.npy", &shape), &mode(None, 1.0)) < 2e-3);
        assert!(relative_error(&read(&folder, "e.npy", &[3, 40, 31, 27]), &field) < 3e-3);
        assert_eq!(summary["settings"]["boundary"], json!(["periodic", "dirichlet", "neumann"]));
        assert!(summary["removed_mean"].is_null() && summary["solve_seconds"].is_f64());
    }
}

#[test]
fn the_files_have_the_same_bytes_on_any_ranks_and_threads() {
    let folder = with_noise(&[53, 38, 41]);
    let files = || ["phi.npy", "e.npy"].map(|name| fs::read(folder.path(name)).unwrap());
    for method in ["multigrid", "cg --preconditioner chebyshev", "cg --preconditioner multigrid"] {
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
        (format!("in.npy {good} --precision f32 --tolerance 1e-10"), 2, "f32 cannot meet"),
        (format!("in.npy {good} --field ./phi.npy"), 2, "would replace the potential"),
        (format!("nan.npy {good}"), 2, "of nan.npy is NaN"),
        (format!("four.npy {good}"), 2, "give 1 to 3"),
        (format!("complex.npy {good}"), 2, "complex numbers"),
        (format!("in.npy {good} --max-iterations 2"), 1, "no convergence after 2 iterations"),
    ] {
        folder
            .run(&format!("poisson {arguments} --potential phi.npy --ranks 2"))
            .fails(status, words);
        assert_eq!(folder.names(), names);
    }
}
