//! An array to which a kernel contributes at any index.

use std::marker::PhantomData;

use super::arguments::Arguments;
use super::array::{Array, Handle, Owned};
use super::atomic::{UpdatedInKernel, atomically, updated};
use super::cursor::{Cursor, Reader};
use super::position::Position;
use super::reduce::combiner::{Max, Min, Sum, components};
use crate::error::debug_by_name;
use crate::kernel::program::{Access, Update};
use crate::kernel::scalar::ScalarType;
use crate::kernel::value::Element;

/// How contributions combine: [`Sum`], [`Min`] or [`Max`].
#[diagnostic::on_unimplemented(
    message = "a scatter target combines by `Sum`, `Min` or `Max`, not by `{Self}`"
)]
pub trait ScatterRule: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const UPDATE: Update;
}

impl ScatterRule for Sum {
    const UPDATE: Update = Update::Add;
}

impl ScatterRule for Min {
    const UPDATE: Update = Update::Min;
}

impl ScatterRule for Max {
    const UPDATE: Update = Update::Max;
}

/// The word that changes nothing when it is contributed.
pub(crate) fn identity(update: Update, ty: ScalarType) -> u64 {
    match (update, ty.is_float()) {
        (Update::Min, true) => ty.float(f64::INFINITY),
        (Update::Max, true) => ty.float(f64::NEG_INFINITY),
        (Update::Min, false) => ty.wrap(ty.limits().1),
        (Update::Max, false) => ty.wrap(ty.limits().0),
        _ => 0,
    }
}

/// An array that a kernel changes by `target.contribute(index, value)`, at any index.
///
/// Contributions join what the array already holds, component by component. Since the kernel sees
/// no result, each thread or group works on a copy of a small array, which is much faster than
/// atomics. A float sum depends on the order in which they arrive.
///
/// ```
/// use halofield::prelude::*;
///
/// let (rolls, mut counts) = (vec![2, 0, 2, 2, 1], vec![0u32; 3]);
/// let mut tally = Scatter::new(&mut counts, Sum);
/// parallel_for("tally", 5, kernel!(|i| tally.contribute(rolls[i], 1)))?;
/// assert_eq!(counts, [1, 1, 3]);
/// # Ok::<(), halofield::Error>(())
/// ```
pub struct Scatter<'a, A: ?Sized, Rule> {
    array: &'a mut A,
    rule: PhantomData<Rule>,
}

debug_by_name!([A: ?Sized, Rule] Scatter<'_, A, Rule>);

impl<'a, A: ?Sized, Rule: ScatterRule> Scatter<'a, A, Rule> {
    /// The target for contributions to `array`: a field, a device array, an ndarray or a slice.
    pub fn new(array: &'a mut A, _: Rule) -> Self {
        Self { array, rule: PhantomData }
    }
}

impl<A: Array<N> + ?Sized, Rule: ScatterRule, const N: usize> UpdatedInKernel<[(); N]>
    for Scatter<'_, A, Rule>
{
    type Handle = ScatterHandle<A::Element, Rule, N>;

    fn __updated_in_kernel<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        ScatterHandle(
            self.array.lend_mut(name, Access::Scatter(Rule::UPDATE), arguments),
            PhantomData,
        )
    }
}

/// The handle of a scatter target.
#[derive(Clone, Copy)]
pub struct ScatterHandle<T, Rule, const N: usize>(usize, PhantomData<(T, Rule)>);

impl<T: Element, Rule: ScatterRule, const N: usize, const D: usize> Handle<D>
    for ScatterHandle<T, Rule, N>
{
    type Opened<'a> = Owned<Contributions<T, Rule, N>>;

    #[inline(always)]
    unsafe fn open<'a>(&'a self, cursor: Cursor<'a, D>) -> Self::Opened<'a> {
        // SAFETY: the handle's number and types are those of one of the launch's arrays.
        let (cells, slot) =
            unsafe { (cursor.reader(self.0, false), cursor.slots.get_unchecked(self.0)) };
        Owned(Contributions { cells, is_private: slot.is_private, rule: PhantomData })
    }
}

/// A scatter target as the body sees it.
pub struct Contributions<T, Rule, const N: usize> {
    cells: Reader<T, N>,
    is_private: bool,
    rule: PhantomData<Rule>,
}

impl<T: Element, Rule: ScatterRule, const N: usize> Contributions<T, Rule, N> {
    /// Joins `value` to the cell at `position`.
    #[inline(always)]
    pub fn contribute(&self, position: impl Position<N>, value: T) {
        let cell = self.cells.cell(position.to_index()).cast::<T::Component>();
        for (n, &value) in components(&value).iter().enumerate() {
            // SAFETY: the cell exists. It is this thread's own, or else only used atomically.
            unsafe {
                if self.is_private {
                    *cell.add(n) = updated(*cell.add(n), Rule::UPDATE, value, value);
                } else {
                    atomically(cell.add(n), Rule::UPDATE, value, value);
                }
            }
        }
    }
}
