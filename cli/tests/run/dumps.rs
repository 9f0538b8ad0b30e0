//! What a run dumps, and what it loads from a dump.

use std::fs;

use halofield::io::openpmd::{File, StoredParticle};
use halofield::prelude::*;

use super::energy::assert_within;
use crate::support::{Folder, npy};

fn read<R>(
    folder: &Folder,
    step: u64,
    read: impl FnOnce(&Context, File) -> halofield::Result<R>,
) -> R {
    let context = Context::new(Communicator::single(), Device::serial()).unwrap();
    let file = File::open(&context, folder.path(&format!("out/openpmd/dump_{step:06}.h5")));
    read(&context, file.unwrap()).unwrap()
}

impl Folder {
    /// The particles of the species of this `number`, in the order of their ids.
    pub(crate) fn dumped(&self, step: u64, number: usize) -> Vec<StoredParticle> {
        let mut all = read(self, step, |_, file| {
            let species = &file.species()[number];
            file.read_particles(&species.name, 0..species.count)
        });
        all.sort_by_key(|particle| particle.id);
        all
    }
}

fn kinetic_energy(particle: &StoredParticle) -> f64 {
    let (mass, c) = (particle.mass.unwrap(), 299_792_458.0);
    let gamma = (particle.momentum.norm() / (mass * c)).hypot(1.0);
    particle.weighting * particle.momentum.norm_sqr() / ((1.0 + gamma) * mass)
}

fn particles(file: &File) -> halofield::Result<Vec<StoredParticle>> {
    file.read_particles(&file.species()[0].name, 0..file.species()[0].count)
}

#[test]
fn the_fields_and_the_particles_of_a_dump_share_their_axes_and_their_time() {
    let deck = r#"
        units = "si"
        box = { grid = [8, 12, 16], length = [0.08, 0.24, 0.48], origin = [0.1, 0, -0.2] }
        time = { dt = 1e-9, steps = 4 }
        [[species]]
        count = 3000
        density = "1e12 * (2 + sin(2*pi*y/Ly)) * (z + 0.3)"
        component.temperature = 5
    "#;
    let folder = Folder::with_deck(deck);
    let energy = folder.simulate("deck.toml --dump-every 2 --ranks 3");
    let (cells, sides, origin) = ([8, 12, 16], [0.01, 0.02, 0.03], [0.1, 0.0, -0.2]);
    let (all, rho, e) = read(&folder, 2, |context, file| {
        assert_eq!(file.time(), 2e-9);
        let layout = Layout::builder(cells).build(context)?;
        let e: Field<Vector<f64, 3>, 3> = file.read_mesh("E", &layout)?;
        Ok((
            particles(&file)?,
            file.read_mesh::<f64, 3>("rho", &layout)?.to_global()?,
            e.to_global()?,
        ))
    });

    let mut deposited = halofield::ndarray::Array3::<f64>::zeros(cells);
    for (particle, corner) in
        all.iter().flat_map(|particle| (0..8).map(move |corner| (particle, corner)))
    {
        let (mut cell, mut amount) = ([0; 3], particle.charge.unwrap() * particle.weighting / 6e-6);
        for axis in 0..3 {
            let place = (particle.position[axis] - origin[axis]) / sides[axis] - 0.5;
            let point = place.floor() + f64::from(corner >> axis & 1);
            cell[axis] = point.rem_euclid(cells[axis] as f64) as usize;
            amount *= 1.0 - (place - point).abs();
        }
        deposited[cell] += amount;
    }
    halofield::approx::assert_abs_diff_eq!(
        deposited,
        rho,
        epsilon = 1e-11 * rho.mean().unwrap().abs()
    );
    let kinetic = all.iter().map(kinetic_energy);
    assert_within(1e-12, kinetic.sum(), energy.column("kinetic_energy")[2]);
    assert_within(
        1e-12,
        6e-6 * e.iter().map(|e| e[1] * e[1]).sum::<f64>(),
        energy.column("ey_sq")[2],
    );

    let index = fs::read_to_string(folder.path("out/vtk/dump_electrons.pvd")).unwrap();
    assert!(
        index.contains("dump_electrons_000004.vtp")
            && folder.path("out/vtk/dump_000004.vti").exists()
    );

    // The dump is a whole state, so a run from it goes on as the first did.
    folder
        .run("run deck.toml --load out/openpmd/dump_000002.h5 --out out --overwrite")
        .fails(2, "its own input");
    fs::copy(folder.path("out/openpmd/dump_000002.h5"), folder.path("start.h5")).unwrap();
    let again = folder.simulate("deck.toml --load start.h5 --steps 2 --ranks 2");
    assert_within(1e-9, again.column("field_energy")[2], energy.column("field_energy")[4]);
}

#[test]
fn one_electron_in_the_trap_has_the_three_frequencies() {
    let folder = Folder::new();
    folder.write("one.csv", "x,y,z,vx,vy,vz,weight\n12,10,11,0,3,0,1e-9");
    let deck = folder.run("deck penning").succeeds().stdout;
    folder.write("deck.toml", format!("{deck}\n[output]\nformats = \"openpmd\""));
    folder.simulate(
        "deck.toml --load one.csv --grid 4x4x4 --steps 8192 --dump-every 1024 --device serial",
    );

    // x + iy is the sum of two circles, which start with the position 2 and the velocity 3i.
    let (axial, fast, slow) = (1.224_745, 4.845_208, 0.154_792);
    let small = (3.0 - 2.0 * slow) / (fast - slow);
    for step in (0..=8192).step_by(1024) {
        let (time, found) = (
            step as f64 * 10.0 / 2048.0,
            read(&folder, step, |_, file| particles(&file))[0].position,
        );
        let circles =
            Complex::from_polar(small, fast * time) + Complex::from_polar(2.0 - small, slow * time);
        let expected =
            Vector([10.0 + circles.re, 10.0 + circles.im, 10.0 + f64::cos(axial * time)]);
        // At t = 40 that holds each frequency to a part in a thousand, or better.
        assert!((found - expected).norm() < 0.008, "{found:?} is not {expected:?} at {time}");
    }
}

#[test]
fn names_stay_text_and_inside_the_folder() {
    let name = "../../<b>&\\\"é";
    let folder = Folder::with_deck(&format!(
        "title = \"{name}\"\nbox.grid = 4\nspecies = {{ name = \"{name}\", count = 9 }}"
    ));
    folder.simulate("deck.toml --steps 1 --dump-every 1");
    let name = name.replace('\\', "");
    assert_eq!(folder.read_json("out/summary.json")["settings"]["species"][0], name);
    for picture in ["out/energy.svg", "out/phase-space.svg"] {
        let text = fs::read_to_string(folder.path(picture)).unwrap();
        let picture = roxmltree::Document::parse(&text).unwrap();
        assert!(
            picture
                .descendants()
                .any(|node| node.text().is_some_and(|text| text.starts_with(&name)))
        );
    }
    assert_eq!(folder.names(), ["deck.toml", "out"]);
    assert_eq!(npy::names_in(&folder.path("out/vtk")).len(), 6);
}

#[test]
fn species_whose_names_differ_only_in_signs_are_dumped_apart() {
    let species =
        ["e-", "e+", "α", "β"].map(|name| format!("[[species]]\nname = \"{name}\"\ncount = 9\n"));
    let folder = Folder::with_deck(&format!("box.grid = 4\n{}", species.concat()));
    folder.simulate("deck.toml --steps 0 --dump-every 1");
    let names = read(&folder, 0, |_, file| {
        Ok(Vec::from_iter(file.species().iter().map(|own| own.name.clone())))
    });
    assert_eq!(names, ["e_minus", "e_plus", "u03b1", "u03b2"]);
    assert!(names.iter().all(|name| folder.path(&format!("out/vtk/dump_{name}.pvd")).exists()));
}

#[test]
fn the_particles_of_warpx_load() {
    let Some(folder) = Folder::with_outside_data("warpx_es_000002.h5") else { return };
    folder.write(
        "deck.toml",
        "units = \"si\"\nbox.grid = [8, 12, 16]\ntime = { dt = 1e-15, steps = 0 }",
    );
    let energy = folder.simulate("deck.toml --load in.npy --dump-every 1 --ranks 3");
    let context = Context::new(Communicator::single(), Device::serial()).unwrap();
    let theirs = particles(&File::open(&context, folder.path("in.npy")).unwrap()).unwrap();
    let kinetic = theirs.iter().map(kinetic_energy);
    assert_eq!(energy.column("particles"), [1536.0]);
    assert_within(1e-8, energy.column("kinetic_energy")[0], kinetic.sum());
}
