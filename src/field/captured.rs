//! The fields among a kernel's arrays, for launches that are made outside this module.

use super::halo_fill::HaloFill;
use super::storage::Storage;
pub(crate) use super::sweep::fields_of;
use crate::comm::Signature;
use crate::dispatch::capture::arguments::Arguments;
use crate::error::Result;
use crate::layout::Side;

/// The first face at which a field has no wall, on the axes that are `included`. These are counted
/// as users count them.
pub(crate) fn missing_wall(
    field: &Storage,
    included: impl Fn(usize) -> bool,
) -> Option<(usize, Side)> {
    let Storage { layout, walls, .. } = field;
    let (axis, side) = walls.missing(layout, |axis, _| included(layout.shown_axis(axis)))?;
    Some((layout.shown_axis(axis), side))
}

/// Fills the whole halo of each of them that is only read, within a collective call.
pub(crate) fn fill_halos(arguments: &Arguments, dimensions: usize) -> Result<()> {
    let mut halo = HaloFill::empty();
    for (.., storage) in
        fields_of(arguments, dimensions).filter(|(_, array, _)| !array.ty.is_written())
    {
        halo.add(storage, storage.layout.whole_halo());
    }
    halo.start_in_call()?.finish()
}

/// Adds them to the signature of a collective call.
pub(crate) fn sign_fields(arguments: &Arguments, dimensions: usize, call: &mut Signature) {
    for (_, array, storage) in fields_of(arguments, dimensions) {
        storage.sign(array.name, call.remark(", with "));
    }
}
