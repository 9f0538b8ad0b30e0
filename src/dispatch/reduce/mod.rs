//! Reducers, and a reduction in progress.

pub(crate) mod combiner;
pub(crate) mod exact;
pub(crate) mod extreme;
pub(crate) mod superaccumulator;

use std::any::type_name;
use std::marker::PhantomData;
use std::sync::Arc;

use super::cpu;
use super::gpu::{Gpu, GpuReduction};
use super::kernel::Launchable;
use super::launch::{Launch, Range};
use super::particles::{LoopMemory, ParticleLoop};
use crate::comm::{Communicator, Signature};
use crate::error::Result;
pub(crate) use crate::kernel::leaf::Leaf;
use crate::kernel::value::{Value, for_each_tuple, words_of};
use crate::layout::Index;

/// A way to combine the values `T` that a kernel gives over a `D`-dimensional range.
///
/// | Reducer | Values | Result |
/// |---|---|---|
/// | [`Sum`](crate::Sum), [`Product`](crate::Product) | numbers, vectors, complex numbers | the same type |
/// | [`ExactSum`](crate::ExactSum) | the same | the same bits in any order |
/// | [`Min`](crate::Min), [`Max`](crate::Max) | numbers, vectors | the same type; NaN if any is |
/// | [`MinMax`](crate::MinMax) | numbers | both |
/// | [`MinLocation`](crate::MinLocation), [`MaxLocation`](crate::MaxLocation) | numbers | the value and its lowest index |
/// | [`All`](crate::All), [`Any`](crate::Any) | `bool` | `bool` |
/// | [`BitAnd`](crate::BitAnd), [`BitOr`](crate::BitOr), [`BitXor`](crate::BitXor) | integers | the same type |
/// | [`reducer!`](crate::reducer) | any value | the same type |
/// | a tuple of these | a tuple | a tuple |
pub trait Reducer<T, const D: usize>: Reduce<T, D> {}

impl<R: Reduce<T, D>, T, const D: usize> Reducer<T, D> for R {}

/// The workings of a [`Reducer`], which users cannot name. Its state is a list of words, which is
/// the same on every back end and travels between ranks as it is.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot reduce values of type `{T}`",
    note = "the kernel's last expression is the value; a tuple of reducers takes a tuple"
)]
pub trait Reduce<T, const D: usize>: Sync {
    /// The result.
    type Output;

    /// The length of the state.
    fn words(&self) -> usize;

    /// Makes `state` that of an empty range.
    fn reset(&self, state: &mut [u64]);

    /// Adds `value` of each of `items`, where the `n`-th belongs to `index(n)`.
    fn fold<Item>(
        &self,
        state: &mut [u64],
        items: &[Item],
        value: impl Fn(&Item) -> T + Copy,
        index: impl Fn(usize) -> Index<D> + Copy,
    );

    /// Adds another state.
    fn merge(&self, state: &mut [u64], other: &[u64]);

    /// The result of a state.
    fn finish(&self, state: &[u64]) -> Self::Output;

    /// Describes it for a GPU.
    fn describe(&self, leaves: &mut Vec<Leaf>);

    /// Describes it for the other ranks.
    fn sign(&self, call: &mut Signature) {
        call.say(" ").type_name(type_name::<Self>());
    }
}

macro_rules! tuple_reducer {
    ($($Part:ident $Value:ident $position:tt),*) => {
        #[allow(unused_assignments)]
        impl<$($Part: Reduce<$Value, D>, $Value,)* const D: usize> Reduce<($($Value,)*), D> for ($($Part,)*) {
            type Output = ($($Part::Output,)*);

            fn words(&self) -> usize {
                0 $(+ self.$position.words())*
            }

            fn reset(&self, mut state: &mut [u64]) {
                $(self.$position.reset(front_mut(&mut state, self.$position.words()));)*
            }

            #[inline(always)]
            fn fold<Item>(
                &self,
                mut state: &mut [u64],
                items: &[Item],
                value: impl Fn(&Item) -> ($($Value,)*) + Copy,
                index: impl Fn(usize) -> Index<D> + Copy,
            ) {$(
                let part = front_mut(&mut state, self.$position.words());
                self.$position.fold(part, items, move |item| value(item).$position, index);
            )*}

            fn merge(&self, mut state: &mut [u64], mut other: &[u64]) {$(
                let words = self.$position.words();
                self.$position.merge(front_mut(&mut state, words), front(&mut other, words));
            )*}

            fn finish(&self, mut state: &[u64]) -> Self::Output {
                ($(self.$position.finish(front(&mut state, self.$position.words())),)*)
            }

            fn describe(&self, leaves: &mut Vec<Leaf>) {
                $(self.$position.describe(leaves);)*
            }

            fn sign(&self, call: &mut Signature) {
                $(self.$position.sign(call);)*
            }
        }
    };
}

for_each_tuple!(tuple_reducer);

fn front<'a>(words: &mut &'a [u64], count: usize) -> &'a [u64] {
    words.split_off(..count).expect("a tuple's state holds that of each part")
}

fn front_mut<'a>(words: &mut &'a mut [u64], count: usize) -> &'a mut [u64] {
    words.split_off_mut(..count).expect("a tuple's state holds that of each part")
}

/// Adds a reduction to the signature of a collective call.
pub(crate) fn sign_reduction<T, const D: usize>(reducer: &impl Reduce<T, D>, call: &mut Signature) {
    reducer.sign(call.say(" of ").type_name(type_name::<T>()).say(" by"));
}

pub(crate) fn empty_state<T, const D: usize>(reducer: &impl Reduce<T, D>) -> Vec<u64> {
    let mut state = vec![0; reducer.words()];
    reducer.reset(&mut state);
    state
}

/// A reduction over one or more ranges. On a GPU its state stays there until it is asked for.
pub(crate) struct Reduction<'r, R, T, const D: usize> {
    reducer: &'r R,
    state: Vec<u64>,
    on_gpu: Option<GpuReduction>,
    value: PhantomData<T>,
}

impl<'r, R: Reduce<T, D>, T: Value, const D: usize> Reduction<'r, R, T, D> {
    pub(crate) fn new(reducer: &'r R) -> Self {
        Self { reducer, state: empty_state(reducer), on_gpu: None, value: PhantomData }
    }

    /// Runs `kernel`, from which `launch` was made, over a part of the admitted range.
    pub(crate) fn add(
        &mut self,
        launch: &Launch,
        kernel: &impl Launchable<D, Output = T>,
        range: &Range,
    ) -> Result<()> {
        if range.len() == 0 {
            return Ok(());
        }
        let _ghosts = launch.hold_ghosts()?;
        launch.issue(|| match launch.device.as_gpu() {
            Some(gpu) => self.on(gpu).add(launch, range),
            None => cpu::reduce(launch, kernel, range, self.reducer, &mut self.state),
        })
    }

    /// Runs a loop over particles, and adds what its kernel gives.
    pub(crate) fn add_particles(
        &mut self,
        work: &ParticleLoop,
        memory: &mut LoopMemory,
        kernel: &impl Launchable<1, Output = T>,
    ) -> Result<()>
    where
        R: Reduce<T, 1>,
    {
        work.issue(|| match work.launch.device.as_gpu() {
            Some(gpu) => {
                gpu.for_each_particle(work, memory, Some(self.on(gpu)))?;
                // The loop's status is read next.
                self.on(gpu).expect_a_read();
                Ok(())
            }
            None => cpu::particles::reduce(work, memory, kernel, self.reducer, &mut self.state),
        })
    }

    fn on(&mut self, gpu: &Arc<Gpu>) -> &mut GpuReduction {
        self.on_gpu.get_or_insert_with(|| {
            let mut leaves = Vec::new();
            Reduce::<T, D>::describe(self.reducer, &mut leaves);
            GpuReduction::new(gpu, leaves, self.state.len())
        })
    }

    /// Writes the result, as words, to the launch's output.
    pub(crate) fn deliver(mut self, launch: &Launch) -> Result<()>
    where
        R::Output: Value,
    {
        if let Some(gpu) = launch.device.as_gpu() {
            return launch.issue(|| self.on(gpu).deliver(launch));
        }
        let words = words_of(&self.reducer.finish(&self.state));
        let output = launch.output().host_pointer().unwrap_or_default().cast::<u64>();
        // SAFETY: the output is the words of a value of this type, and is borrowed exclusively.
        unsafe { output.copy_from_nonoverlapping(words.as_ptr(), words.len()) };
        Ok(())
    }

    pub(crate) fn into_state(self) -> Result<Vec<u64>> {
        self.on_gpu.map_or(Ok(self.state), GpuReduction::read)
    }

    /// The result over all ranks, which each of them gets. Collective.
    pub(crate) fn finish_on_all(self, ranks: &Communicator) -> Result<R::Output> {
        let reducer = self.reducer;
        let words = bytemuck::pod_collect_to_vec::<u8, u64>;
        let state = bytemuck::pod_collect_to_vec(&self.into_state()?);
        let total = ranks.all_reduce_bytes(state, |left, right| {
            let mut state = words(left);
            reducer.merge(&mut state, &words(right));
            bytemuck::pod_collect_to_vec(&state)
        })?;
        Ok(reducer.finish(&words(&total)))
    }
}
