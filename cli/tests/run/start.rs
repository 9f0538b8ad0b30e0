//! Sampled particles: their noise, and densities of any shape.

use std::f64::consts::{PI, TAU};

use halofield::fft::{Fft, Transform};
use halofield::io::openpmd::{File, StoredParticle};
use halofield::prelude::*;

use super::energy::assert_within;
use crate::support::{Folder, PLACES};

const DUMPED: &str = "time.steps = 0\noutput = { dump_every = 1, formats = \"openpmd\" }\n";

fn sampled(deck: &str, flags: &str) -> Folder {
    let folder = Folder::with_deck(&format!("{DUMPED}{deck}"));
    folder.simulate(&format!("deck.toml {flags}"));
    folder
}

/// The largest mode of the density in a unit box after free streaming, and the r.m.s. of the longest.
/// Both are in units of the r.m.s. mode of random draws.
fn noise(particles: &[StoredParticle], cells: [usize; 3], time: f64) -> [f64; 2] {
    let context = Context::new(Communicator::single(), Device::serial()).unwrap();
    let mut counts = halofield::ndarray::Array3::<f64>::zeros(cells);
    for particle in particles {
        let place = particle.position + particle.momentum * time;
        counts[[0, 1, 2]
            .map(|a| (place[a].rem_euclid(1.0) * cells[a] as f64) as usize % cells[a])] += 1.0;
    }
    let layout = Layout::builder(cells).periodic([true; 3]).build(&context).unwrap();
    let counts = Field::from_fn(&layout, |i| counts[i.0.map(|n| n as usize)]).unwrap();
    let mut fft = Fft::<f64, Complex<f64>, 3>::new(&layout, [Transform::Fourier; 3]).unwrap();
    let mut modes = Field::zeros(fft.spectrum_layout()).unwrap();
    fft.forward(&counts, &mut modes).unwrap();
    let squares = modes.to_global().unwrap().map(|mode| mode.norm_sqr() / particles.len() as f64);
    let long = squares.indexed_iter().filter(|((x, y, z), _)| (1..=3).contains(&(x + y + z)));
    let long: Vec<_> = long.map(|(_, square)| square).collect();
    let largest = squares.iter().skip(1).fold(0.0, |most, &square| square.max(most));
    [largest.sqrt(), (long.iter().copied().sum::<f64>() / long.len() as f64).sqrt()]
}

#[test]
fn a_quiet_start_has_no_stripes_on_any_grid_and_count() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut cases = vec![(vec![32; 3], 100_000), (vec![64; 3], 100_000), (vec![512; 2], 1 << 20)];
    for round in 0..12 {
        let (axes, longest) = [(1, 5000), (2, 200), (3, 50)][round % 3];
        let cells = (0..axes).map(|_| random.usize(8..longest)).collect();
        cases.push((cells, 2f64.powf(9.0 + 9.0 * random.f64()) as usize));
    }
    for (round, (cells, count)) in cases.into_iter().enumerate() {
        let deck = format!("box.grid = {cells:?}\nspecies.component.thermal_speed = 1");
        let flags = format!("--particles {count} --seed {round} {}", PLACES[round % PLACES.len()]);
        let particles = sampled(&deck, &flags).dumped(0, 0);
        let cells = [0, 1, 2].map(|axis| cells.get(axis).copied().unwrap_or(1));
        // The largest of M independent modes.
        let random = (cells.iter().product::<usize>() as f64 / 2.0).ln().sqrt();
        for time in [0.0, 0.003, 0.02, 0.1, 1.0] {
            let [largest, long] = noise(&particles, cells, time);
            let is_quiet = long < 0.6 || time > 0.05;
            assert!(
                largest < 4.0 * random && is_quiet,
                "{largest}, {long} at {time} on {cells:?}, {flags}"
            );
        }
    }
}

#[test]
fn species_start_apart_unless_asked() {
    for density in ["1 + x", "1 + x*y"] {
        let species =
            format!("count = 20000, density = \"{density}\", component.thermal_speed = 1");
        let deck = format!(
            "box.grid = [8, 6]\nspecies = [{{ {species} }}, {{ {species} }}, \
             {{ {species}, positions_from = \"electrons\" }}]"
        );
        let folder = sampled(&deck, "--ranks 3");
        let [first, second, third] = [0, 1, 2].map(|species| folder.dumped(0, species));
        let correlation = |other: &[StoredParticle], of: fn(&StoredParticle) -> f64| {
            let mean = |of: &dyn Fn(usize) -> f64| (0..20_000).map(of).sum::<f64>() / 2e4;
            let centre = mean(&|n| of(&first[n]));
            let product = mean(&|n| (of(&first[n]) - centre) * (of(&other[n]) - centre));
            product / mean(&|n| (of(&first[n]) - centre).powi(2))
        };
        assert!(correlation(&second, |own| own.position[0]).abs() < 0.03);
        assert!(correlation(&second, |own| own.momentum[0]).abs() < 0.03);
        assert!(correlation(&third, |own| own.momentum[0]).abs() < 0.03);
        assert!(first.iter().zip(&third).all(|(a, b)| a.position == b.position));
    }
}

/// The keys of the box, a density, its integral, a feature of it, and the share of that.
type Shape = (&'static str, &'static str, f64, fn([f64; 3]) -> bool, f64);

const CUBE: &str = "grid = [8, 6, 4], length = 2, origin = -1";
const SHAPES: [Shape; 13] = [
    (
        "grid = [512, 16, 16], length = 2, origin = -1",
        "0.01 + 100*(x > 0.1)*(x < 0.11)*(abs(y) < 0.5)",
        2.08,
        |[x, y, _]| (0.1..0.11).contains(&x) && y.abs() < 0.5,
        2.0005 / 2.08,
    ),
    (
        "grid = 65536",
        "1 + 1e4*(x > 0.61)*(x < 0.6101)",
        2.0,
        |[x, ..]| (0.61..0.6101).contains(&x),
        0.5,
    ),
    (
        "grid = 16",
        "1 + 1e9*exp(-((x - 0.3)/1e-9)^2)/sqrt(pi)",
        2.0,
        |[x, ..]| (x - 0.3).abs() < 1e-8,
        0.5,
    ),
    (
        "grid = [32, 32, 32], length = 100, origin = -50",
        "x^2 + y^2 + z^2 < 1",
        4.0 * PI / 3.0,
        |x| Vector(x).norm() < 1.0,
        1.0,
    ),
    (CUBE, "1e6*(abs(x - y - 0.5) < 1e-4)", 600.0, |[x, y, _]| (x - y - 0.5).abs() < 1e-4, 1.0),
    (
        CUBE,
        "abs(sqrt(x*x + y*y + z*z) - 0.7) < 0.002",
        2.0 * TAU * 0.49 * 0.004,
        |x| (Vector(x).norm() - 0.7).abs() < 0.002,
        1.0,
    ),
    (
        CUBE,
        "(x^2 + y^2 + z^2 < 1e-4) / sqrt(x^2 + y^2 + z^2)",
        TAU * 1e-4,
        |x| Vector(x).norm() < 0.005,
        0.25,
    ),
    ("grid = 32", "sin(1000*pi*x) > 0.999", 0.014_236_4, |[x, ..]| x < 0.37, 0.37),
    ("grid = 32", "10000*x - floor(10000*x) < 0.1", 0.1, |[x, ..]| x < 0.37, 0.37),
    // The integral is (Si(30) - sin²(15) / 15) / 15.
    ("grid = 32", "(sin(30*(x - 0.5))/(30*(x - 0.5)))^2", 0.102_571, |[x, ..]| x < 0.5, 0.5),
    (
        "grid = [32, 32]",
        "exp(-((x - .5)^2 - 1.998*(x - .5)*(y - .5) + (y - .5)^2)/1e-5)",
        7.026_571e-4,
        |[x, y, _]| (x - y).abs() < 0.02,
        1.0,
    ),
    (CUBE, "max(sqrt(0.01 - x^2 - y^2), 0)", 4e-3 * PI / 3.0, |[x, y, _]| x.hypot(y) < 0.1, 1.0),
    (CUBE, "1 + cos(pi*(x + y))", 8.0, |[x, y, _]| (PI * (x + y)).cos() > 0.0, 0.5 + 1.0 / PI),
];

#[test]
fn a_density_is_found_however_narrow_and_nothing_is_where_it_is_zero() {
    for (number, (keys, density, total, is_in_feature, share)) in SHAPES.into_iter().enumerate() {
        let deck =
            format!("box = {{ {keys} }}\nspecies = {{ count = 20000, density = \"{density}\" }}");
        let particles = sampled(&deck, PLACES[number % PLACES.len()]).dumped(0, 0);
        assert_within(0.003, particles.iter().map(|own| own.weighting).sum(), total);
        let inside = particles.iter().filter(|own| is_in_feature(own.position.0)).count();
        assert_within(if share == 1.0 { 0.0 } else { 0.02 }, inside as f64 / 2e4, share);
    }
}

#[test]
fn a_joint_density_is_quiet_too() {
    let deck =
        "box.grid = [16, 12]\nspecies = { count = 1e5, density = \"1 + 0.5*cos(2*pi*(x + y))\" }";
    let particles = sampled(deck, "").dumped(0, 0);
    for (k, expected) in [([1.0, 1.0], 0.25), ([1.0, 0.0], 0.0), ([2.0, -1.0], 0.0)] {
        let waves = particles
            .iter()
            .map(|own| (TAU * (k[0] * own.position[0] + k[1] * own.position[1])).cos());
        // Random draws would be off by 2e-3.
        assert!((waves.sum::<f64>() / 1e5 - expected).abs() < 3e-4, "{k:?}");
    }
}

#[test]
fn a_background_that_is_thinner_than_a_cell_has_its_charge() {
    let deck = "box = { grid = 50, boundary = \"dirichlet\" }\nspecies.count = 0\n\
                fields.background = \"1e4*(x > 0.503)*(x < 0.5031)\"";
    // A unit sheet in the middle has a field of a half on both sides.
    assert_within(0.05, sampled(deck, "--ranks 2").energy().column("ex_sq")[0], 0.25);
}

#[test]
fn so_has_one_that_is_thin_and_oblique_or_tiny() {
    for (grid, background, charge) in [
        ("[32, 32]", "abs(x - y - 0.01) < 1e-4", 1.98e-4),
        ("[32, 24]", "abs(x - y) < 1e-5", 2e-5),
        ("[12, 10, 8]", "abs(x + y + z - 1.5) < 0.001", 1.5e-3),
        ("[16, 16, 16]", "(x - .3)^2 + (y - .7)^2 + (z - .2)^2 < 1e-6", 4e-9 * PI / 3.0),
    ] {
        // Between an insulator and a conductor, all of the flux leaves through the last cells.
        let deck = format!(
            "box = {{ grid = {grid}, boundary = \"neumann\" }}\nwall.x_upper.boundary = \"dirichlet\"\n\
             solver.method = \"cg\"\nspecies.count = 0\nfields.background = \"{background}\""
        );
        let folder = sampled(&deck, "--ranks 2");
        let context = Context::new(Communicator::single(), Device::serial()).unwrap();
        let dump = File::open(&context, folder.path("out/openpmd/dump_000000.h5")).unwrap();
        let flux = match dump.meshes()[0].shape[..] {
            [x, y] => flux(&context, &dump, [x, y]),
            [x, y, z] => flux(&context, &dump, [x, y, z]),
            _ => unreachable!(),
        };
        assert_within(0.015, flux, charge);
    }
    let too_fine = "box.grid = [4, 4, 4]\nfields.background = \"abs(x + y + z - 1.4) < 1e-9\"";
    Folder::with_deck(too_fine).run("run deck.toml --dry-run").fails(2, "too fine");
}

/// Through the grounded upper face of x in a unit box.
fn flux<const D: usize>(context: &Context, dump: &File, shape: [usize; D]) -> f64 {
    let layout = Layout::builder(shape).build(context).unwrap();
    let phi = dump.read_mesh::<f64, D>("phi", &layout).unwrap();
    let last = layout.domain().split(0, shape[0] as i64 - 1).1;
    2.0 * shape[0] as f64 * phi.within(last).average().unwrap()
}
