//! The series of files that a run's dumps go to.

use halofield::io::{openpmd, vtk};
use halofield::{Context, Result};

use super::folder::{DUMP, Folder, OPENPMD, VTK};
use halofield_simulation::Dumps;
use halofield_simulation::deck::{Deck, Format};

/// Goes on with those that the folder has up to `step`. Collective.
pub(super) fn open(context: &Context, folder: &Folder, deck: &Deck, step: u64) -> Result<Dumps> {
    let writes = |format| deck.output.dump_every > 0 && deck.output.formats.contains(&format);
    let openpmd = || openpmd::Series::create(context, folder.file(OPENPMD), DUMP);
    let series = |name: String| vtk::Series::resume(context, folder.file(VTK), &name, step);
    let vtk = || -> Result<_> {
        let species =
            deck.species.iter().map(|own| series(format!("{DUMP}_{}", own.name_in_files)));
        Ok((series(DUMP.into())?, species.collect::<Result<_>>()?))
    };
    // An index must be cut back even if nothing is added to it.
    // Rank 0 alone looks, since NFS would remember that the folder was missing.
    let index = folder.file(VTK).join(format!("{DUMP}.pvd"));
    let has_index = u8::from(context.rank() == 0 && index.exists());
    if !writes(Format::Vtk) && context.communicator().all_reduce(has_index, u8::max)? == 1 {
        vtk()?;
    }
    Ok(Dumps {
        openpmd: writes(Format::Openpmd).then(openpmd).transpose()?,
        vtk: writes(Format::Vtk).then(vtk).transpose()?,
    })
}
