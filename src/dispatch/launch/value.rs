//! One value on a device.

use std::fmt;
use std::marker::PhantomData;

use halofield_macros::kernel;

use super::array::DeviceArray;
use super::graph::{LendToGraph, LentArray};
use super::parallel::parallel_for;
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::capture::array::{Counted, Handle, IndexedInKernel, Owned};
use crate::dispatch::capture::cursor::{Cursor, Reader};
use crate::dispatch::capture::kernel::baseline;
use crate::dispatch::memory::device::Device;
use crate::error::Result;
use crate::kernel::lower::Capture;
use crate::kernel::program::Access;
use crate::kernel::value::{Value, from_words, words_of};

/// A value that stays on its device, where kernels read it as `value.get()`.
///
/// [`parallel_reduce_into`](crate::parallel_reduce_into) sets one without the host waiting, and a
/// [`Graph`](crate::Graph) takes its new scalars from these.
///
/// ```
/// use halofield::prelude::*;
///
/// halofield::run(|context| {
///     let mut x = DeviceArray::from_slice(context.device(), [2], &[3.0, 4.0f64])?;
///     let mut square = DeviceValue::new(context.device(), 0.0)?;
///     parallel_reduce_into("norm", 2, Sum, &mut square, kernel!(|i| x[i] * x[i]))?;
///     parallel_for("normalise", 2, kernel!(|i| x[i] /= square.get().sqrt()))?;
///     assert_eq!((x.to_vec()?, square.read()?), (vec![0.6, 0.8], 25.0));
///     Ok(())
/// });
/// ```
pub struct DeviceValue<V> {
    pub(crate) words: DeviceArray<u64>,
    value: PhantomData<V>,
}

impl<V: Value> DeviceValue<V> {
    /// Puts `value` on `device`.
    ///
    /// # Errors
    /// If the device has failed.
    pub fn new(device: &Device, value: V) -> Result<Self> {
        let words = DeviceArray::zeros(device, [V::TYPE.scalar_count()])?;
        let mut held = Self { words, value: PhantomData };
        held.set(value).map(|()| held)
    }

    /// Replaces it for the launches that follow, without waiting for the earlier ones.
    ///
    /// # Errors
    /// If the device has failed.
    pub fn set(&mut self, value: V) -> Result<()> {
        set_words(&mut self.words, &words_of(&value))
    }

    /// The value, on the host. On a GPU this waits.
    ///
    /// # Errors
    /// If the device or an earlier kernel on it has failed.
    pub fn read(&self) -> Result<V> {
        Ok(from_words(&self.words.to_vec()?))
    }
}

/// By a kernel, which joins the batch where a copy from the host would end it.
fn set_words(words: &mut DeviceArray<u64>, new: &[u64]) -> Result<()> {
    new.iter().enumerate().try_for_each(|(position, &word)| {
        parallel_for("set", position..position + 1, baseline(kernel!(|i| words[i] = word)))
    })
}

impl<V: Value> LendToGraph for DeviceValue<V> {
    fn lend_to_graph(&self) -> LentArray<'_> {
        self.words.lend_to_graph()
    }
}

impl<V> fmt::Debug for DeviceValue<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceValue<{}> on {}", std::any::type_name::<V>(), self.words.device())
    }
}

impl<V: Value> IndexedInKernel<()> for DeviceValue<V> {
    type Handle = DeviceValueHandle<V>;

    fn __indexed_in_kernel<'a>(
        &'a self,
        name: &'static str,
        _: bool,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        let words = self.words.argument(name, Access::Read);
        arguments.captures.push(Capture::DeviceValue(words.ty, V::TYPE));
        arguments.arrays.push(words);
        DeviceValueHandle(arguments.arrays.len() - 1, PhantomData)
    }
}

/// The handle of a device value.
#[derive(Clone, Copy)]
pub struct DeviceValueHandle<V>(usize, PhantomData<V>);

impl<V> Counted for DeviceValueHandle<V> {}

impl<V: Value, const D: usize> Handle<D> for DeviceValueHandle<V> {
    type Opened<'a> = Owned<Words<V>>;

    #[inline(always)]
    unsafe fn open<'a>(&'a self, cursor: Cursor<'a, D>) -> Self::Opened<'a> {
        // SAFETY: the handle's number is that of an array of words, one for each scalar.
        Owned(Words(unsafe { cursor.reader(self.0, false) }, PhantomData))
    }
}

/// A device value as the body sees it.
pub struct Words<V>(Reader<u64, 1>, PhantomData<V>);

impl<V: Value> Words<V> {
    /// The value.
    #[inline(always)]
    pub fn get(&self) -> V {
        V::take_words(&mut (0usize..).map(|position| self.0[position]))
    }
}
