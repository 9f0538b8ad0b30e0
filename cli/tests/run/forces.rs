//! The forces between particles and from walls, against Coulomb's law and image charges.

use std::f64::consts::PI;

use halofield::io::openpmd::File;
use halofield::prelude::*;

use super::energy::assert_within;
use crate::support::{Folder, PLACES};

const DT: f64 = 1e-4;

/// The forces on electrons of weight 1 at rest at these `places`, in a box of unit cells.
fn forces(cells: &[usize], keys: &str, places: &[Vec<f64>], flags: &str) -> Vec<[f64; 3]> {
    let folder = Folder::with_deck(&format!(
        "box.grid = {cells:?}\nbox.length = {cells:?}\n{keys}\ntime = {{ dt = {DT}, steps = 1 }}\n\
         output = {{ dump_every = 1, formats = \"openpmd\" }}\n\
         species = {{ file = \"p.txt\", total = {} }}",
        places.len()
    ));
    let row =
        |place: &Vec<f64>| place.iter().map(|x| format!("{x} ")).collect::<String>() + "0 0 0\n";
    folder.write("p.txt", places.iter().map(row).collect::<String>());
    folder.simulate(&format!("deck.toml {flags}"));
    folder.dumped(1, 0).iter().map(|particle| particle.momentum.0.map(|p| p / DT)).collect()
}

#[test]
fn like_charges_repel_with_the_force_of_coulomb() {
    let pair = [vec![12.5, 16.5, 16.5], vec![20.5, 16.5, 16.5]];
    let coulomb = 1.0 / (4.0 * PI * 64.0);
    for place in PLACES {
        let found = forces(&[32; 3], "box.boundary = \"open\"", &pair, place);
        assert_within(0.01, found[0][0], -coulomb);
        assert_within(0.01, found[1][0], coulomb);
    }
    let ringing = forces(&[32; 3], "box.boundary = \"open\"", &pair, "--gradient spectral");
    assert_within(0.02, ringing[0][0], 6.7 * coulomb);
}

#[test]
fn any_two_charges_repel_with_every_solver() {
    let mut random = fastrand::Rng::with_seed(11);
    for round in 0..30 {
        let solver = ["fft", "hockney", "cg", "vico", "multigrid"][round % 5];
        let is_open = ["hockney", "vico"].contains(&solver);
        let cells = [(); 3].map(|()| random.usize(if is_open { 16..20 } else { 36..42 }));
        // Charges on cell centres along an axis ring the most.
        let is_aligned = round < 10;
        let first = cells.map(|n| (n / 2 - 3) as f64 + if is_aligned { 0.5 } else { random.f64() });
        let mut offset = [(); 3].map(|()| if is_aligned { 0.0 } else { 5.0 * random.f64() });
        offset[round % 3] = f64::from(random.u32(if is_aligned { 5..8 } else { 1..6 }));
        let second = [0, 1, 2].map(|axis| first[axis] + offset[axis]);
        let keys = format!("particles.spline_order = {}", 1 + round / 10);
        let flags = format!("--solver {solver} --ranks {}", 1 + round % 4);
        let found = forces(&cells, &keys, &[first.to_vec(), second.to_vec()], &flags);

        let distance = offset.into_iter().fold(0.0, f64::hypot);
        let coulomb = 1.0 / (4.0 * PI * distance * distance);
        let along: f64 = (0..3).map(|axis| found[1][axis] * offset[axis]).sum();
        let miss = (0..3).map(|axis| found[1][axis] / coulomb - offset[axis] / distance);
        let is_right = distance < 4.0 || miss.fold(0.0, f64::hypot) < 0.15;
        let is_mutual = (0..3).all(|axis| (found[0][axis] + found[1][axis]).abs() < 1e-6 * coulomb);
        assert!(along > 0.0 && is_right && is_mutual, "{found:?} at {offset:?} with {flags}");
    }
}

#[test]
fn a_sheet_next_to_a_plate_feels_its_image() {
    let cases = ["fft", "cg"].map(|solver| (0..4).map(move |order| (solver, order)));
    for (number, (solver, order)) in cases.into_iter().flatten().enumerate() {
        let keys = format!("box.boundary = \"dirichlet\"\nparticles.spline_order = {order}");
        let flags = format!("--solver {solver} {}", PLACES[number % PLACES.len()]);
        for x in [0.05, 0.8, 1.3, 31.95] {
            let found = forces(&[32], &keys, &[vec![x]], &flags);
            assert_within(0.15, found[0][0], x / 32.0 - 0.5);
        }
    }
}

#[test]
fn a_lone_charge_in_open_space_feels_nothing() {
    for place in [vec![0.05, 3.2], vec![8.9, 0.7, 4.4], vec![0.01, 6.99, 1.2]] {
        for flags in PLACES {
            let keys =
                format!("box.boundary = \"open\"\nparticles.spline_order = {}", place.len() - 1);
            let found =
                forces(&[9, 7, 5][..place.len()], &keys, std::slice::from_ref(&place), flags);
            assert!(found[0].iter().all(|force| force.abs() < 1e-13), "{found:?} at {place:?}");
        }
    }
}

#[test]
fn insulating_walls_charge_up_and_make_a_sheath() {
    let deck = r#"
        box = { grid = 64, length = 64, boundary = "neumann" }
        wall = { x_lower.particles = "absorbing", x_upper.particles = "absorbing" }
        fields.background = "none"
        time = { dt = 0.1, steps = 2000 }
        species = [
            { count = 10000, component.thermal_speed = 1 },
            { name = "ions", count = 10000, charge = 1, mass = 1836 },
        ]
    "#;
    let left = |deck: &str| Folder::with_deck(deck).simulate("deck.toml").column("particles")[2000];
    // By symmetry, floating walls are at one potential.
    let (floating, grounded) = (left(deck), left(&deck.replace("neumann", "dirichlet")));
    assert!(floating > 18_000.0 && (floating - grounded).abs() < 200.0, "{floating}, {grounded}");
}

#[test]
fn what_an_insulator_absorbs_stays_where_it_has_hit() {
    // A sheet of electrons with a ripple, so heavy that it flies straight into the lower wall.
    let deck = r#"
        box = { grid = [48, 32], length = [3, "2*pi"], boundary = ["dirichlet", "periodic"] }
        wall.x_lower = { boundary = "neumann", particles = "absorbing" }
        time = { dt = 0.02, steps = 12 }
        [[species]]
        count = 20000
        mass = 1e12
        density = "10 * (x < 0.1) * (1 + cos(y))"
        component.drift = [-1, 0, 0]
    "#;
    let folder = Folder::with_deck(deck);
    let first = folder.simulate("deck.toml");
    assert_eq!(first.column("particles")[6], 0.0);
    // The potential of σ = 1 + cos y is (3 - x) + cos y sinh(3 - x) / cosh 3.
    assert_within(0.01, first.column("field_energy")[12], 3.0 * PI + 0.5 * PI * 3f64.tanh());
    let next_to_the_wall = 1.0 + f64::cosh(3.0 - 1.0 / 32.0) / 3f64.cosh();
    assert_within(0.05, first.column("ex_max")[12], next_to_the_wall);

    folder.simulate("deck.toml --steps 3 --checkpoint-every 3 --ranks 4 --rebalance 0");
    folder.run("run deck.toml --out out --restart --ranks 3").succeeds();
    assert_eq!(folder.energy().text, first.text);
    for flags in PLACES {
        let found = folder.simulate(&format!("deck.toml --solver cg {flags}"));
        assert_within(0.01, found.column("field_energy")[12], first.column("field_energy")[12]);
    }
}

#[test]
fn light_particles_have_their_field_once_a_heavy_one_has_gone() {
    let deck = "box = { grid = 32, boundary = \"dirichlet\" }\ntime = { dt = 1e-4, steps = 3 }\n\
                species = { mass = 1e30, file = \"p.csv\" }";
    let folder = Folder::with_deck(deck);
    let light: String =
        (0..50).map(|n| format!("{},0,{}\n", 0.2 + 0.01 * f64::from(n), 1 + n % 3)).collect();
    folder.write("p.csv", format!("x,vx,weight\n{light}"));
    let expected = folder.simulate("deck.toml").column("field_energy")[3];
    folder.write("p.csv", format!("x,vx,weight\n0.99,1e3,1e20\n{light}"));
    for flags in PLACES {
        let found = folder.simulate(&format!("deck.toml {flags}")).column("field_energy");
        found[1..].iter().for_each(|&energy| assert_within(1e-9, energy, expected));
    }
    let whole = folder.simulate("deck.toml").text;
    folder.simulate("deck.toml --steps 1 --checkpoint-every 1");
    folder.run("run deck.toml --out out --restart --ranks 2").succeeds();
    assert_eq!(folder.energy().text, whole);
}

#[test]
fn f32_keeps_small_moves_far_from_the_origin() {
    let deck = r#"
        units = "si"
        box = { grid = 64, length = 1e-3, origin = 1 }
        time = { dt = 1e-11, steps = 200 }
        fields.e = ["1e3 * (x - 1.0002)", 0, 0]
        output.dump_every = 200
        species = { charge = 0, mass = "m_p", file = "p.txt" }
    "#;
    let folder = Folder::with_deck(deck);
    folder.write("p.txt", "x vx weight\n1.0002 5e3 1\n1.0005 1e4 1");
    for flags in PLACES {
        folder.simulate(&format!(
            "deck.toml --precision f32 --steps 70 --checkpoint-every 70 {flags}"
        ));
        folder
            .run(&format!("run deck.toml --precision f32 --out out --restart {flags}"))
            .succeeds();
        let found = folder.dumped(200, 0);
        assert_within(1e-4, found[0].position[0] - 1.0002, 10e-6);
        assert_within(1e-4, found[1].position[0] - 1.0005, 20e-6);
    }
}

#[test]
fn f32_keeps_moves_below_the_rounding_of_a_position() {
    let deck = r#"
        units = "si"
        box = { grid = 128, length = 0.067 }
        time = { dt = 5e-12, steps = 1000 }
        output = { dump_every = 1000, formats = "openpmd" }
        species = { charge = "q_e", mass = "40*m_u", count = 200, component.temperature = 0.026 }
    "#;
    let folder = Folder::with_deck(deck);
    for flags in PLACES {
        folder.simulate(&format!("deck.toml --precision f32 {flags}"));
        for (start, end) in folder.dumped(0, 0).iter().zip(folder.dumped(1000, 0)) {
            let expected = start.momentum[0] / start.mass.unwrap() * 5e-9;
            let found = end.position[0] - start.position[0];
            // A move is about 1.2e-6, and the numbers are up to 7.5e-9 apart.
            assert!((found - expected).abs() < 5e-8 + 0.01 * expected.abs(), "{found}, {expected}");
        }
    }
}

#[test]
fn an_oblique_particle_charges_an_insulator_where_it_crosses() {
    let deck = r#"
        box = { grid = [8, 12], length = [8, 12], boundary = ["dirichlet", "periodic"] }
        wall.x_lower = { boundary = "neumann", particles = "absorbing" }
        time = { dt = 1, steps = 2 }
        output.mode = [0, 1]
        species = { mass = 1e12, file = "p.txt" }
    "#;
    let folder = Folder::with_deck(deck);
    folder.write("p.txt", "x y vx vy weight\n1.5 4.5 -3 4 1");
    for flags in PLACES {
        let energy = folder.simulate(&format!("deck.toml {flags}"));
        // The field of a negative charge at y has the mode i exp(-i k y).
        let mode =
            halofield::Complex::new(energy.column("mode_im")[2], energy.column("mode_re")[2]);
        assert_within(1e-6, mode.arg().rem_euclid(2.0 * PI) * 6.0 / PI, 6.5);
    }
}

#[test]
fn f32_refuses_kicks_that_it_would_lose() {
    let ions = "species = { charge = \"q_e\", mass = \"131*m_u\", count = 9, \
                component.drift = [2e4, 2e4, 0] }";
    for field in ["fields.e = [1000, 0, 0]", "fields.b = [0, 0, 0.02]"] {
        let folder = Folder::with_deck(&format!(
            "units = \"si\"\nbox.grid = 16\ntime = {{ dt = 1e-12, steps = 4000 }}\n{field}\n{ions}"
        ));
        folder.run("run deck.toml --precision f32").fails(2, "give --precision f64");
        folder.run("run deck.toml --precision f32 --dt 1e-9 --dry-run").succeeds();
        folder.run("run deck.toml --dry-run").succeeds();
    }
}

#[test]
fn f32_keeps_a_volt_between_walls_at_a_high_voltage() {
    let deck = "box = { grid = 256, boundary = \"dirichlet\" }\ntime.steps = 0\nspecies.count = 0\n\
                wall = { x_lower.potential = 1e5, x_upper.potential = 100001 }\noutput.dump_every = 1";
    let folder = Folder::with_deck(deck);
    for flags in PLACES {
        let energy = folder.simulate(&format!("deck.toml --precision f32 {flags}"));
        assert_within(1e-3, energy.column("field_energy")[0], 0.5);
    }
    let context = Context::new(Communicator::single(), Device::serial()).unwrap();
    let dump = File::open(&context, folder.path("out/openpmd/dump_000000.h5")).unwrap();
    let phi = dump.read_mesh::<f64, 1>("phi", &Layout::builder([256]).build(&context).unwrap());
    assert_within(1e-7, phi.unwrap().average().unwrap(), 100_000.5);
}
