//! Writing a field.

use std::path::Path;

use super::element::{Cell, descriptor};
use super::header;
use crate::error::Result;
use crate::field::Field;
use crate::io::gather::Spread;
use crate::io::pending::PendingFile;
use crate::io::slab::StoredArray;
use crate::kernel::value::CellValue;

/// Saves `field` as a C-ordered `.npy` file of its own type, without ghosts. Collective.
///
/// The axes of a vector or an array come after the grid's: 8×12 cells of `Vector<f64, 3>` have the
/// shape `(8, 12, 3)`.
///
/// Each rank writes a share of the cells, a few megabytes at a time, and the bytes do not depend on the
/// number of ranks. The file is whole or absent, so it may replace the one that the field was read
/// from. [`NpyFile`](super::NpyFile) has an example.
///
/// # Errors
/// The same on all ranks: those of [`PendingFile`], and a failure of the device or of an earlier
/// kernel on it.
pub fn write_npy<T: CellValue, const D: usize>(
    path: impl AsRef<Path>,
    field: &Field<T, D>,
) -> Result<()> {
    write_pending_npy(path, field)?.commit()
}

/// Like [`write_npy`], but the file does not have its name yet. Collective.
///
/// ```
/// use halofield::io::{PendingFile, write_pending_npy};
/// use halofield::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let [first, second] = ["u.npy", "v.npy"].map(|name| folder.path().join(name));
/// Job::new().ranks(2).try_run(|context| {
///     let u = Field::from_fn(&Layout::builder([8]).build(context)?, |i| i[0])?;
///     let both = [write_pending_npy(&first, &u)?, write_pending_npy(&second, &u)?];
///     PendingFile::commit_all(both)
/// })?;
/// assert!(first.is_file() && second.is_file());
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// As for [`write_npy`].
pub fn write_pending_npy<T: CellValue, const D: usize>(
    path: impl AsRef<Path>,
    field: &Field<T, D>,
) -> Result<PendingFile> {
    let context = field.layout().context();
    let mut file = PendingFile::create(context, path)?;
    context.communicator().agree(write_share(&mut file, field))?;
    file.sync().map(|()| file)
}

/// Collective, though an error may be this rank's alone.
fn write_share<T: CellValue, const D: usize>(
    file: &mut PendingFile,
    field: &Field<T, D>,
) -> Result<()> {
    let (ranks, shape) = (field.layout().context().communicator(), field.layout().domain().shape());
    let header = header::encode(&descriptor::<T>(), &[&shape[..], &Cell::of::<T>().axes].concat())?;
    let element_bytes = size_of::<T>();
    let stored = StoredArray { offset: header.len() as u64, shape, element_bytes };
    Spread { ranks, shape, own: &[field.owned()], element_bytes, depth: 1 }.gather(
        &mut |cells, to| field.storage.read_owned(cells.widen(), to),
        &mut |slab, bytes| stored.write(file, slab, bytes),
    )?;
    if ranks.rank() == 0 { file.write_at(0, &header) } else { Ok(()) }
}
