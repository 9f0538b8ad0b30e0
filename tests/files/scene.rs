//! Fields and particles on the first axes of an 8×12×16 grid, as `python/scene.py` expects them.

use std::array::from_fn;
use std::path::Path;

use halofield::algebra::Staggered;
use halofield::io::openpmd::{self, Motion, Unit};
use halofield::io::{vtk, write_npy};
use halofield::particle::{Particle, Particles};
use halofield::prelude::*;
use halofield::{Context, Result};

pub(crate) const STEP: u64 = 20;
pub(crate) const PARTICLES: usize = 50;
/// Every character that means something in XML.
const AWKWARD_NAME: &str = "<a b=\"c\">&amp;'é'";

#[derive(Particle)]
pub(crate) struct Ion<const D: usize> {
    pub(crate) position: Vector<f64, D>,
    pub(crate) velocity: Vector<f32, 3>,
    pub(crate) weight: f64,
}

/// Different at every point of the grid, and exact in f32.
pub(crate) fn height<const D: usize>(x: Vector<f64, D>) -> f64 {
    1000.0 + (0..D).map(|axis| [1.0, 16.0, 512.0][axis] * x[axis]).sum::<f64>()
}

pub(crate) fn arrow<const D: usize>(x: Vector<f64, D>) -> Vector<f32, 3> {
    Vector([1.0, -2.0, 4.0].map(|factor| (factor * height(x)) as f32))
}

pub(crate) struct Scene<const D: usize> {
    pub(crate) rho: Field<f64, D>,
    pub(crate) e: Field<Vector<f32, 3>, D>,
    pub(crate) phi: Field<f64, D>,
    pub(crate) flux: Staggered<f64, D>,
    pub(crate) ions: Particles<Ion<D>, D>,
    none: Particles<Ion<D>, D>,
}

impl<const D: usize> Scene<D> {
    /// With more than 8 ranks, some are empty.
    pub(crate) fn new(context: &Context) -> Result<Self> {
        let grid = || {
            Layout::builder(from_fn(|axis| [8, 12, 16][axis]))
                .origin(from_fn(|axis| [1.0, -2.0, 0.5][axis]))
                .spacing(from_fn(|axis| [0.5, 0.25, 0.125][axis]))
                .splittable(from_fn(|axis| axis == 0 || context.ranks() <= 8))
        };
        let cells = grid().periodic(from_fn(|axis| axis != 1)).build(context)?;
        let torus = grid().periodic([true; D]).build(context)?;
        let mut ions = Particles::new(&cells)?;
        ions.insert((0..PARTICLES as i64).filter(|_| context.rank() == 0).map(|id| {
            let position =
                cells.position(from_fn(|axis| [id * 3 % 8, id * 5 % 12, id * 7 % 16][axis]));
            Ion { position, velocity: arrow(position), weight: height(position) }
        }))?;
        Ok(Self {
            rho: Field::from_position(&cells, height)?,
            e: Field::from_position(&cells, arrow)?,
            phi: Field::from_position(&cells.with_centring(Centring::NODE), height)?,
            flux: Staggered::from_position(&torus, Centring::face, |x| Vector([height(x); D]))?,
            none: Particles::new(&cells)?,
            ions,
        })
    }

    pub(crate) fn write_openpmd(&self, folder: &Path) -> Result<openpmd::Series> {
        let series = openpmd::Series::create(self.rho.layout().context(), folder, "run")?;
        let series = series.length_unit(2.0).time_unit(0.25).mass_unit(4.0).charge_unit(8.0);
        let motion = |p: &Ion<D>| Motion::from_velocity(p.velocity).weighting(p.weight);
        for step in [0, STEP] {
            series
                .step(step, step as f64 * 0.5, 0.5)
                .mesh("rho", &self.rho, Unit::COULOMB_PER_CUBIC_METRE)
                .mesh("E", &self.e, Unit::VOLT_PER_METRE.times(0.5))
                .mesh("phi", &self.phi, Unit::VOLT)
                .mesh("flux", &self.flux, Unit::ONE)
                .species("ions <&>", &self.ions, 3.0, -1.0, motion)
                .species("none", &self.none, 1.0, 1.0, motion)
                .momentum_time_offset(-0.25)
                .write()?;
        }
        Ok(series)
    }

    pub(crate) fn write_vtk(&self, folder: &Path) -> Result<()> {
        let layout = self.rho.layout();
        let index = Field::from_fn(layout, |i| -i[0] as i32)?;
        let image = vtk::Image::new(layout).field("rho", &self.rho).field("E", &self.e);
        let image = image.field("phi", &self.phi).field(AWKWARD_NAME, &index);
        vtk::Series::create(layout.context(), folder, "a&b")?.write(STEP, 10.0, image)?;
        vtk::Image::new(layout).field("flux", &self.flux[0]).write(folder.join("faces.vti"))?;

        let ions = vtk::Points::new(&self.ions).attribute("velocity", |p| p.velocity);
        let ions = ions.attribute(AWKWARD_NAME, |p| p.weight);
        vtk::Series::create(layout.context(), folder, "ions")?.write(STEP, 10.0, ions)?;
        vtk::Points::new(&self.none).write(folder.join("none.vtp"))
    }

    pub(crate) fn write_npy(&self, folder: &Path) -> Result<()> {
        let waves = Field::from_position(self.rho.layout(), |x| [Complex::new(height(x), 1.0); 2])?;
        write_npy(folder.join("rho.npy"), &self.rho)?;
        write_npy(folder.join("E.npy"), &self.e)?;
        write_npy(folder.join("waves.npy"), &waves)
    }
}
