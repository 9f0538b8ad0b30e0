//! The memory and the time that writing about 1 GiB takes, beyond the data themselves. Linux only.
//!
//! The argument is one of [`CASES`]. Each needs a process of its own, or it would reuse what the
//! one before has freed.

use std::fs;
use std::path::Path;
use std::time::Instant;

use halofield::io::openpmd::{self, Motion, Unit};
use halofield::io::{vtk, write_npy};
use halofield::particle::{Particle, Particles};
use halofield::prelude::*;
use halofield::{Error, Result};

const CASES: [&str; 5] = ["npy", "openpmd-mesh", "vtk-image", "openpmd-species", "vtk-points"];
const SIDE: usize = 512;
const PARTICLES: u64 = 1 << 24;
const MIB: f64 = (1 << 20) as f64;

#[derive(Particle)]
struct Ion {
    position: Vector<f64, 3>,
    velocity: Vector<f64, 3>,
}

fn main() {
    let case = std::env::args().skip(1).find(|argument| CASES.contains(&argument.as_str()));
    let Some(case) = case else { return eprintln!("give one of {CASES:?}") };
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(&case);
    halofield::run(|context| {
        let layout = Layout::builder([SIDE; 3]).periodic([true; 3]).build(context)?;
        let series = openpmd::Series::create(context, &folder, "run")?;
        let (path, step) = (series.path(0), series.step(0, 0.0, 1.0));
        if CASES[..3].contains(&case.as_str()) {
            let u = Field::from_position(&layout, |x| x[0] + x[1] * x[2])?;
            measure(context, &case, &path, || match case.as_str() {
                "npy" => write_npy(&path, &u),
                "vtk-image" => vtk::Image::new(&layout).field("u", &u).write(&path),
                _ => step.mesh("u", &u, Unit::ONE).write(),
            })
        } else {
            let ions = ions(&layout)?;
            let motion = |p: &Ion| Motion::from_velocity(p.velocity);
            measure(context, &case, &path, || match case.as_str() {
                "vtk-points" => vtk::Points::new(&ions).attribute("v", |p| p.velocity).write(&path),
                _ => step.species("ions", &ions, 1.0, 1.0, motion).write(),
            })
        }
    })
}

/// Each rank makes its own in small batches, so that no large buffer is left for the writer.
fn ions(layout: &Layout<3>) -> Result<Particles<Ion, 3>> {
    const BATCH: usize = 4096;
    let (mut ions, mut cells) = (Particles::new(layout)?, layout.owned().iter());
    while ions.total() < PARTICLES {
        let positions = cells.by_ref().take(BATCH).map(|cell| layout.position(cell));
        ions.insert(positions.map(|position| Ion { position, velocity: position }))?;
    }
    Ok(ions)
}

fn measure(
    context: &Context,
    case: &str,
    path: &Path,
    write: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let ranks = context.communicator();
    // Sets this process's peak to what is resident now.
    fs::write("/proc/self/clear_refs", "5")?;
    let before = peak_bytes()?;
    ranks.barrier()?;
    let start = Instant::now();
    write()?;
    let seconds = start.elapsed().as_secs_f64();
    let growth = ranks.all_reduce(peak_bytes()? - before, f64::max)? / MIB;
    if context.rank() == 0 {
        let size = fs::metadata(path)?.len() as f64 / MIB;
        println!(
            "{case}: {size:.0} MiB in {seconds:.1} s, with at most {growth:.1} MiB more on a rank"
        );
        fs::remove_file(path)?;
    }
    Ok(())
}

fn peak_bytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(1024.0 * peak.unwrap_or_default().trim().parse::<f64>().map_err(Error::other)?)
}
