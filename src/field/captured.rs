//! The fields among a kernel's arrays, for launches that are made outside this module.

use super::exchange::Halo;
use super::layout::Layout;
use super::sweep::{fields_of, storage_of};
use crate::comm::Signature;
use crate::dispatch::arguments::{Arguments, ArrayArgument};
use crate::error::Result;
use crate::layout::Side;

/// The fields of `D` dimensions, each with its number and its layout.
pub(crate) fn layouts_of<'a, const D: usize>(
    arguments: &'a Arguments<'a>,
) -> impl Iterator<Item = (usize, &'a ArrayArgument<'a>, &'a Layout<D>)> {
    fields_of::<D>(arguments).map(|(number, array, storage)| (number, array, &storage.layout))
}

/// The first face at which one of them has no wall, on the axes that are `included`.
pub(crate) fn missing_wall<const D: usize>(
    field: &ArrayArgument,
    included: impl Fn(usize) -> bool,
) -> Option<(usize, Side)> {
    let storage = storage_of::<D>(field)?;
    storage.walls.missing(&storage.layout, |axis, _| included(axis))
}

/// Fills the whole halo of each of them that is only read, within a collective call.
pub(crate) fn fill_halos<const D: usize>(arguments: &Arguments) -> Result<()> {
    let mut halo = Halo::empty();
    for (.., storage) in fields_of::<D>(arguments).filter(|(_, array, _)| !array.ty.is_written()) {
        halo.add(storage, storage.whole_halo());
    }
    halo.start_in_call()?.finish()
}

/// Adds them to the signature of a collective call.
pub(crate) fn sign_fields<const D: usize>(arguments: &Arguments, call: &mut Signature) {
    for (_, array, storage) in fields_of::<D>(arguments) {
        storage.sign(array.name, call.remark(", with "));
    }
}
