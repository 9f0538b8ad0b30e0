//! What saving and loading allocate. Large fields and columns are mapped, and so are not counted.

use halofield::Result;
use halofield::io::Checkpoints;
use halofield::particle::*;
use halofield::prelude::*;

use super::support::*;
use crate::allocations::Peak;
use crate::mpirun;

const IONS: u64 = 1_500_000;

/// The first nine tenths are in one cell, so all ranks read for its owner at once.
fn crowded(n: u64) -> Ion {
    Ion { position: Vector([if n < IONS / 10 * 9 { 0.3 } else { -0.9 }, 2.0]), ..ion(n) }
}

#[test]
fn crowded_particles_pass_in_slabs() -> Result<()> {
    if !mpirun::is_rerun() {
        mpirun::rerun(&[]).assert_success();
        return Ok(());
    }
    let (context, folder) = (alone(), tempfile::tempdir()?);
    let mut ions = Particles::new(&layout(&context)?)?;
    ions.insert((0..IONS).map(crowded))?;
    let (peak, mut new) = (Peak::start(), Checkpoints::open(&context, &folder)?.create(0)?);
    new.particles("ions", &ions)?;
    new.commit()?;
    assert!(peak.bytes() < 8 << 20, "writing 78 MB took {} bytes", peak.bytes());

    let peak = Peak::start();
    on_ranks(3, |context| {
        let mut ions = Particles::<Ion, 2>::new(&layout(context)?)?;
        Checkpoints::open(context, &folder)?
            .newest()?
            .unwrap()
            .read_particles("ions", &mut ions)?;
        assert!(peak.bytes() < 3 * (12 << 20), "reading 78 MB took {} bytes", peak.bytes());
        context.communicator().barrier()?;
        assert_eq!(ions.owned() as u64, [IONS / 10, 0, IONS / 10 * 9][context.rank()]);
        let mut local = ions.to_local()?;
        local.sort_unstable_by_key(|&(id, _)| id);
        let ids = if context.rank() == 0 { IONS / 10 * 9.. } else { 0.. };
        assert!(local.iter().zip(ids).all(|(&particle, id)| particle == (id, crowded(id))));
        Ok(())
    });
    Ok(())
}
