//! Several steps of a stencil in one call.

mod blocked;
mod deep;
mod depth;
mod fused;

use std::marker::PhantomData;
use std::ptr::NonNull;

use self::blocked::Blocked;
use self::deep::Deep;
use super::Field;
use super::halo_fill::HaloFill;
use super::stencil::prepare;
use super::storage::Storage;
use super::sweep::{Sweep, fields_of, storage_of};
use crate::dispatch::capture::arguments::{Arguments, ArrayArgument};
use crate::dispatch::capture::array::Array;
use crate::dispatch::capture::cursor::Cursor;
use crate::dispatch::capture::kernel::{BoundKernel, Handles, Indices, Launchable, Parts};
use crate::dispatch::launch::backend::{for_each, fused_depth};
use crate::dispatch::plan::fusion::Fusion;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::ghosts::EVERYWHERE;
use crate::error::{Result, bail, debug_by_name};
use crate::kernel::program::Access;
use crate::kernel::reach::Read;
use crate::kernel::value::CellValue;
use crate::layout::{Cells, Layers};

/// Advances `u` by so many `steps` of a kernel that computes `next` from it. Collective: all
/// ranks give the same count and kernel.
///
/// Both fields end with the bits that they have after this loop:
///
/// ```text
/// for _ in 0..steps {
///     stencil(label, kernel(&u, &mut next))?;
///     std::mem::swap(&mut u, &mut next);
/// }
/// ```
///
/// So they trade their walls too, and a kernel that reads `next[i]` finds the step before `u`
/// there. It may read other fields and arrays. Parts of the grid go through several steps
/// before they go back to memory, or ranks exchange one deep halo for several steps;
/// `docs/kernels.md` says when. Afterwards, take the ghosts of all these fields to be stale.
///
/// ```
/// use halofield::prelude::*;
///
/// Job::new().ranks(2).try_run(|context| {
///     let layout = Layout::builder([7]).periodic([true]).build(context)?;
///     let mut u = Field::from_fn(&layout, |i| i32::from(i[0] == 0))?;
///     let mut next = u.zeros_like()?;
///     stencil_steps("Pascal", 4, &mut u, &mut next, |u, next| {
///         kernel!(|i| next[i] = u[i] + u[i - 1])
///     })?;
///     assert_eq!(u.to_global()?.to_vec(), [1, 4, 6, 4, 1, 0, 0]);
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// If the fields differ in layout or centring, if the kernel does not write `next`, and as for
/// [`stencil`](crate::stencil). After a kernel's fault, the fields hold a mixture of steps.
pub fn stencil_steps<
    'f,
    T: CellValue,
    Body: Fn(Cursor<'_, D>) + Sync,
    H: Handles,
    const D: usize,
>(
    label: &str,
    steps: usize,
    u: &'f mut Field<T, D>,
    next: &'f mut Field<T, D>,
    kernel: impl for<'k> FnOnce(
        &'k Stepped<'f, T, D>,
        &'k mut Stepped<'f, T, D>,
    ) -> BoundKernel<'k, Body, D, Indices, H>,
) -> Result<()> {
    {
        let fields = [u.argument("u", Access::Read), next.argument("next", Access::Read)];
        let [read, mut written] = [&*u, &*next].map(|field| Stepped(field.into(), PhantomData));
        let kernel = kernel(&read, &mut written);

        advance(label, steps, kernel.parts(), fields)?;
    }
    if steps % 2 == 1 {
        std::mem::swap(u, next);
    }
    Ok(())
}

/// A field as [`stencil_steps`] lends it to a kernel. It can be indexed there, and nothing else.
// Both fields are written while it is borrowed, so it must not give views. Its lifetime tells the
// compiler that whatever else the kernel borrows outlives the borrow of this.
pub struct Stepped<'f, T, const D: usize>(NonNull<Field<T, D>>, PhantomData<&'f ()>);

debug_by_name!([T, const D: usize] Stepped<'_, T, D>);

// SAFETY: it describes its field, which `stencil_steps` has borrowed exclusively and lends once.
unsafe impl<T: CellValue, const D: usize> Array<D> for Stepped<'_, T, D> {
    type Element = T;

    fn lend<'a>(&'a self, name: &'static str, arguments: &mut Arguments<'a>) -> usize {
        // SAFETY: this lives only within the call that has borrowed the field.
        arguments.array(unsafe { self.0.as_ref() }.argument(name, Access::Read))
    }

    fn lend_mut<'a>(
        &'a mut self,
        name: &'static str,
        access: Access,
        arguments: &mut Arguments<'a>,
    ) -> usize {
        // SAFETY: as above.
        arguments.array(unsafe { self.0.as_ref() }.argument(name, access))
    }
}

/// A kernel, with its arguments for even and for odd steps.
struct Steps<'a> {
    label: &'a str,
    parts: [Parts<'a>; 2],
    /// What those steps read.
    fields: [&'a Storage; 2],
}

impl<'a> Steps<'a> {
    fn prepare(&self, step: usize) -> Result<(Sweep<'a>, HaloFill<'a>)> {
        prepare(self.label, self.fields[0].layout.dimensions(), self.parts[step % 2])
    }

    /// The owned cells that no wall of either field sets, and that none reads but by reflection.
    fn clear_cells(&self) -> Cells {
        let clear = self.fields.map(|field| field.walls.clear_points(&field.layout));
        self.fields[0].layout.owned().intersection(&clear[0]).intersection(&clear[1])
    }

    fn one_by_one(&self, first: (Sweep, HaloFill), count: usize) -> Result<()> {
        let later = (1..count).map(|step| self.prepare(step));
        [Ok(first)].into_iter().chain(later).try_for_each(|prepared| {
            let (sweep, halo) = prepared?;
            sweep.run_during(halo, &mut for_each)?;
            sweep.finish()
        })
    }
}

fn advance(label: &str, count: usize, even: Parts, pair: [ArrayArgument; 2]) -> Result<()> {
    let fields = pair.map(|array| storage_of(&array).expect("both are fields"));
    let [from, to] = fields.map(|storage| &storage.layout);
    if !from.matches(to) || from.centring() != to.centring() {
        bail!(
            InvalidInput,
            "kernel `{label}` steps between a field on {from:?} and one on {to:?}; make the second \
             with `zeros_like`"
        );
    }
    let mut odd = even.arguments.clone();
    let mut writes_next = false;
    for (number, array, storage) in fields_of(even.arguments, from.dimensions()) {
        if let Some(role) = fields.iter().position(|field| std::ptr::eq(*field, storage)) {
            odd.arrays[number] = ArrayArgument { name: array.name, ty: array.ty, ..pair[1 - role] };
            writes_next |= array.ty.is_written();
        }
    }
    if !writes_next {
        bail!(
            InvalidInput,
            "kernel `{label}` does not write the field that is to hold the next step; assign to \
             the closure's second argument"
        );
    }
    if count == 0 {
        return Ok(());
    }
    let steps = Steps { label, parts: [even, Parts { arguments: &odd, ..even }], fields };
    let first = steps.prepare(0)?;
    let _call = first.0.begin("stencil_steps ", &|call| _ = call.say(" for ").number(count));
    if let Some(deep) = Deep::plan(&steps, &first, count)? {
        return deep.run(count);
    }
    let fusion = fused::fusion(&steps, &first);
    match agree_on_passes(&steps, &first, &fusion, count)? {
        Some(depth) if first.0.launch.device.capabilities().tiles_steps_in_cache => {
            Blocked::new(&steps, &first, depth, count).run(first, count)?
        }
        Some(depth) if depth < count => fused::run(&steps, first, (&fusion, depth), count)?,
        _ => steps.one_by_one(first, count)?,
    }
    // As after a deep halo, so that what may be read next does not depend on the ranks.
    fields.iter().for_each(|field| field.ghosts.set_fresh(Layers::NONE));
    Ok(())
}

/// The steps of a pass. Collective, so that no rank runs its core while its neighbours wait in their shells.
fn agree_on_passes(
    steps: &Steps,
    first: &(Sweep, HaloFill),
    fusion: &Fusion,
    count: usize,
) -> Result<Option<usize>> {
    let ([u, next], launch) = (steps.fields, &first.0.launch);
    if count < 2 || u.layout.ghost_width() != next.layout.ghost_width() {
        return Ok(None);
    }
    let is_tiled = launch.device.capabilities().tiles_steps_in_cache;
    let wish = match may_reorder(launch, steps.fields) {
        true if is_tiled => Blocked::best_depth(steps, first),
        true => fused_depth(launch, fusion),
        false => Some(1),
    };
    let votes = [wish.unwrap_or(usize::MAX), is_tiled.into(), (!is_tiled).into()];
    let least = |a: [usize; 3], b: [usize; 3]| std::array::from_fn(|n| a[n].min(b[n]));
    let [depth, all_tile, none_tiles] =
        u.layout.context().communicator().all_reduce(votes, least)?;
    Ok(Some(depth).filter(|depth| (2..usize::MAX).contains(depth) && all_tile + none_tiles > 0))
}

/// Whether the cells of different steps may run in any order that their reads allow, unchecked.
fn may_reorder(launch: &Launch, stepped: [&Storage; 2]) -> bool {
    // The launch is that of the even steps, and in the odd ones the two fields change places.
    let may_need_checks = |(array, _, field): (usize, _, &Storage)| {
        let is_stepped = stepped.iter().any(|other| std::ptr::eq(*other, field));
        let mut fields = stepped.into_iter().filter(|_| is_stepped).chain([field]);
        let is_aside = |read: &Read| read.spans.iter().any(|span| (span.low, span.high) != (0, 0));
        launch.reads(array).unwrap_or_default().iter().any(|read| !read.certain && is_aside(read))
            && fields.any(|field| field.ghosts.defined() != EVERYWHERE)
    };
    launch.typed.as_ref().is_some_and(|typed| !typed.asks_for_settings && !typed.program.prints())
        && launch.arrays().iter().filter(|array| array.ty.is_written()).count() == 1
        && !launch.is_general()
        && !launch.has_split_arrays()
        && !fields_of(launch.arguments, launch.dimensions).any(may_need_checks)
}
