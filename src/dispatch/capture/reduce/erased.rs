//! A kernel and its reducer with their types erased.

use std::marker::PhantomData;
use std::sync::Arc;

use super::Reduce;
use crate::comm::Signature;
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::capture::kernel::{Launchable, Parts};
use crate::dispatch::driver::host::isa::multiversion;
use crate::dispatch::shape::sheet::Sheet;
use crate::kernel::leaf::Leaf;
use crate::kernel::value::Value;

/// A [`Reduce`] of values of any type.
pub(crate) trait ErasedReducer: Sync {
    /// The state of an empty range.
    fn empty_state(&self) -> Vec<u64>;

    /// Adds the values of a sheet.
    ///
    /// # Safety
    /// `values` must hold one of the reducer's type for each index.
    unsafe fn fold(&self, state: &mut [u64], values: *const u64, sheet: &Sheet);

    fn merge(&self, state: &mut [u64], other: &[u64]);

    fn describe(&self, leaves: &mut Vec<Leaf>);

    /// Adds it to the signature of a collective call.
    fn sign(&self, call: &mut Signature);
}

/// A kernel, and a reducer that takes what it gives.
#[derive(Clone, Copy)]
pub(crate) struct Reducing<'a> {
    kernel: Parts<'a>,
    reducer: &'a dyn ErasedReducer,
}

impl<'a> Reducing<'a> {
    pub(crate) fn of<T: Value, R: Reduce<T, D>, const D: usize>(
        kernel: &'a impl Launchable<D, Output = T>,
        reducer: &'a R,
    ) -> Self {
        // SAFETY: the wrapper is transparent.
        let reducer = unsafe { &*std::ptr::from_ref(reducer).cast::<OfValues<R, T, D>>() };
        Self { kernel: kernel.parts(), reducer }
    }

    pub(crate) fn kernel(&self) -> Parts<'a> {
        self.kernel
    }

    pub(crate) fn reducer(&self) -> &'a dyn ErasedReducer {
        self.reducer
    }

    /// The same with other `arguments`, which must be like the kernel's own.
    pub(crate) fn with_arguments(self, arguments: &'a Arguments<'a>) -> Self {
        Self { kernel: Parts { arguments, ..self.kernel }, ..self }
    }
}

/// One that outlives its launch, and gives a result of type `Output`.
pub(crate) trait OwnedReducer<Output>: ErasedReducer + Send {
    fn finish(&self, state: &[u64]) -> Output;
}

pub(crate) fn owned<T: Value, R: Reduce<T, D> + Send + 'static, const D: usize>(
    reducer: R,
) -> Arc<dyn OwnedReducer<R::Output>> {
    Arc::new(OfValues(reducer, PhantomData))
}

impl<R: Reduce<T, D> + Send, T: Value, const D: usize> OwnedReducer<R::Output>
    for OfValues<R, T, D>
{
    fn finish(&self, state: &[u64]) -> R::Output {
        self.0.finish(state)
    }
}

#[repr(transparent)]
struct OfValues<R, T, const D: usize>(R, PhantomData<fn(T)>);

impl<R: Reduce<T, D>, T: Value, const D: usize> ErasedReducer for OfValues<R, T, D> {
    fn empty_state(&self) -> Vec<u64> {
        let mut state = vec![0; self.0.words()];
        self.0.reset(&mut state);
        state
    }

    unsafe fn fold(&self, state: &mut [u64], values: *const u64, sheet: &Sheet) {
        let fold = const { fold_copies::<R, T, D>() }.best();
        // SAFETY: the caller vouches for the values, and the processor has the instructions.
        unsafe {
            let values = std::slice::from_raw_parts(values.cast(), sheet.rows * sheet.length);
            fold(&self.0, state, values, sheet);
        }
    }

    fn merge(&self, state: &mut [u64], other: &[u64]) {
        self.0.merge(state, other);
    }

    fn describe(&self, leaves: &mut Vec<Leaf>) {
        self.0.describe(leaves);
    }

    fn sign(&self, call: &mut Signature) {
        self.0.sign(call.say(" of ").type_name(std::any::type_name::<T>()).say(" by"));
    }
}

#[inline(always)]
fn fold_sheet<R: Reduce<T, D>, T: Value, const D: usize>(
    reducer: &R,
    state: &mut [u64],
    values: &[T],
    sheet: &Sheet,
) {
    reducer.fold_all(state, values, |position| sheet.index(position).narrow());
}

multiversion! {
    fn fold_copies[R: Reduce<T, D>, T: Value, const D: usize](
        reducer: &R, state: &mut [u64], values: &[T], sheet: &Sheet
    ) = fold_sheet[R, T, D];
}
