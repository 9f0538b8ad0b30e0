//! Other projects' readers find the right values in what we write.

use std::fs;
use std::path::Path;

use halofield::prelude::*;
use tempfile::tempdir;

use crate::scene::Scene;
use crate::support::{job, python};

fn write<const D: usize>(job: &Job, root: &Path, name: &str) {
    let folder = root.join(format!("{D}-{name}"));
    let write = |context: &Context| {
        let scene = Scene::<D>::new(context)?;
        scene.write_openpmd(&folder)?;
        scene.write_vtk(&folder)?;
        scene.write_npy(&folder)
    };
    job.try_run(write).unwrap();
}

#[test]
fn the_validator_the_viewer_vtk_and_numpy_read_what_several_ranks_wrote() {
    let root = tempdir().unwrap();
    let root = root.path();
    write::<1>(&job(3), root, "three");
    write::<2>(&job(3), root, "three");
    write::<3>(&job(3), root, "three");
    write::<3>(&job(8), root, "eight");
    write::<3>(&job(9), root, "with-an-empty-rank");
    #[cfg(feature = "gpu")]
    write::<3>(&job(3).device(DeviceKind::Gpu), root, "gpu");

    let expected = format!("checked {}\n", fs::read_dir(root).unwrap().count());
    for script in ["check_openpmd.py", "check_vtk.py", "check_npy.py"] {
        assert!(python(script, root).ends_with(&expected), "{script}");
    }
}
