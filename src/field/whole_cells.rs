//! Copies with whole cells, for code that cannot take a field that is stored by component.

use super::memory::FieldMemory;
use super::storage::Storage;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::copy_list::CopyList;
use crate::error::Result;

/// Stands in for fields of one type and one partition. It has no memory until one of them is split.
#[derive(Default)]
pub(crate) struct WholeCells(Option<Storage>);

impl WholeCells {
    /// Makes the room that `field` needs.
    pub(crate) fn prepare(&mut self, field: &Storage) -> Result<()> {
        if self.0.is_none() && field.geometry.is_split() {
            let layout = field.layout.with_ghost_width(0)?;
            self.0 = Some(Storage::zeroed(&layout, field.element, field.element_bytes)?);
        }
        Ok(())
    }

    /// The memory of `field` if its cells are whole, and else that of its stand-in.
    pub(crate) fn memory<'a>(&'a self, field: &'a Storage) -> FieldMemory<'a> {
        self.stand_in(field).unwrap_or(field).memory()
    }

    /// Gives the stand-in the owned cells of `field`.
    pub(crate) fn load(&mut self, field: &Storage) -> Result<()> {
        // SAFETY: the stand-in is borrowed exclusively, and the field's owned cells do not change.
        self.stand_in(field).map_or(Ok(()), |whole| unsafe { copy_owned(field, whole) })
    }

    /// Gives them back.
    pub(crate) fn store(&self, field: &mut Storage) -> Result<()> {
        field.outdate_ghosts();
        // SAFETY: the field is borrowed exclusively.
        self.stand_in(field).map_or(Ok(()), |whole| unsafe { copy_owned(whole, field) })
    }

    fn stand_in(&self, field: &Storage) -> Option<&Storage> {
        field.geometry.is_split().then(|| self.0.as_ref().expect("it has been prepared"))
    }
}

/// # Safety
/// No one else may write the owned cells of `from`, or use those of `to`.
unsafe fn copy_owned(from: &Storage, to: &Storage) -> Result<()> {
    let owned = from.layout.owned();
    assert!(owned == to.layout.owned() && from.element_bytes == to.element_bytes);
    let mut list = CopyList::new(from.element_bytes);
    list.push(&from.geometry.part(owned), &to.geometry.part(owned));
    // SAFETY: both have these cells, and the caller vouches for them.
    unsafe { to.buffer.copy_from(&from.buffer, &list) }
}
