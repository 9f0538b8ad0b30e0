//! How a kernel takes hold of what it indexes.
//!
//! The macro sees only a name with brackets after it. It calls these methods on the name, so that
//! the type decides, and so that owned values and references are borrowed alike.

use std::marker::PhantomData;
use std::ops::Deref;

use ndarray::{ArrayRef, ArrayViewMut, Dim, Dimension};

use super::arguments::{Arguments, ArrayArgument, Place};
use super::cursor::{Cursor, Reader};
use super::split::{is_large, is_mask};
use super::written::WriteHandle;
use crate::dispatch::shape::geometry::{Geometry, Split};
use crate::kernel::builtin::array;
use crate::kernel::program::{Access, ArrayType};
use crate::kernel::scalar::Scalar;
use crate::kernel::value::{CellValue, Value};
use crate::kernel::vector::Vector;
use crate::layout::{Index, IndexBox};

/// An array that kernels can use: a field, an ndarray or a slice.
///
/// # Safety
/// The argument must describe memory that is valid while `self` is borrowed, and in which distinct
/// indices of a written array are distinct elements.
pub unsafe trait Array<const N: usize> {
    /// The type of its cells.
    type Element: CellValue;

    /// Captures it for reading, and returns its number.
    fn lend<'a>(&'a self, name: &'static str, arguments: &mut Arguments<'a>) -> usize;

    /// Captures it for writing, and returns its number.
    fn lend_mut<'a>(
        &'a mut self,
        name: &'static str,
        access: Access,
        arguments: &mut Arguments<'a>,
    ) -> usize;
}

pub(crate) fn array_type<T: CellValue>(dimensions: usize, access: Access) -> ArrayType {
    ArrayType { element: T::TYPE, dimensions, access }
}

fn host_array<'a, T: CellValue, const N: usize>(
    name: &'static str,
    shape: &[usize],
    strides: &[isize],
    first: *mut T,
    access: Access,
) -> ArrayArgument<'a> {
    let strides = Index::<N>::from_fn(|axis| strides[axis] as i64).widen().0.map(|n| n as isize);
    let cells = box_of_shape::<N>(shape).widen();
    let geometry = Geometry { cells, strides, first: 0, split: Split::WHOLE };
    let ty = array_type::<T>(N, access);
    let place = Place::Host(first.cast());
    ArrayArgument { name, ty, geometry, place, field: None }
}

// SAFETY: a slice's elements follow each other.
unsafe impl<T: CellValue> Array<1> for [T] {
    type Element = T;

    fn lend<'a>(&'a self, name: &'static str, arguments: &mut Arguments<'a>) -> usize {
        arguments.array(host_array::<T, 1>(
            name,
            &[self.len()],
            &[1],
            self.as_ptr().cast_mut(),
            Access::Read,
        ))
    }

    fn lend_mut<'a>(
        &'a mut self,
        name: &'static str,
        access: Access,
        arguments: &mut Arguments<'a>,
    ) -> usize {
        arguments.array(host_array::<T, 1>(name, &[self.len()], &[1], self.as_mut_ptr(), access))
    }
}

macro_rules! arrays_by_deref {
    ($([$($generics:tt)*] $N:tt, $Owner:ty $(where $Bounded:ty: $BoundKernel:path)?;)*) => {$(
        // SAFETY: it lends what it dereferences to.
        unsafe impl<T: CellValue, $($generics)*> Array<$N> for $Owner $(where $Bounded: $BoundKernel)? {
            type Element = T;

            fn lend<'a>(&'a self, name: &'static str, arguments: &mut Arguments<'a>) -> usize {
                (**self).lend(name, arguments)
            }

            fn lend_mut<'a>(&'a mut self, name: &'static str, access: Access, arguments: &mut Arguments<'a>) -> usize {
                (**self).lend_mut(name, access, arguments)
            }
        }
    )*};
}

// Closures take their arrays as generic arguments, which are not dereferenced for them.
arrays_by_deref! {
    [] 1, Vec<T>;
    [const N: usize] N, ndarray::Array<T, Dim<[usize; N]>> where Dim<[usize; N]>: Dimension;
    [const N: usize] N, ArrayViewMut<'_, T, Dim<[usize; N]>> where Dim<[usize; N]>: Dimension;
}

// SAFETY: ndarray guarantees its shape and strides, and that a mutable array has no overlap.
unsafe impl<T: CellValue, const N: usize> Array<N> for ArrayRef<T, Dim<[usize; N]>>
where
    Dim<[usize; N]>: Dimension,
{
    type Element = T;

    fn lend<'a>(&'a self, name: &'static str, arguments: &mut Arguments<'a>) -> usize {
        arguments.array(host_array::<T, N>(
            name,
            self.shape(),
            self.strides(),
            self.as_ptr().cast_mut(),
            Access::Read,
        ))
    }

    fn lend_mut<'a>(
        &'a mut self,
        name: &'static str,
        access: Access,
        arguments: &mut Arguments<'a>,
    ) -> usize {
        let first = self.as_mut_ptr();
        arguments.array(host_array::<T, N>(name, self.shape(), self.strides(), first, access))
    }
}

/// A line of numbers that is borrowed already, to be read by one more kernel.
pub(crate) struct Reborrowed<'a, T>(ArrayArgument<'a>, PhantomData<T>);

impl<'a, T: CellValue> Reborrowed<'a, T> {
    pub(crate) fn new(array: ArrayArgument<'a>) -> Self {
        assert_eq!((array.ty.element, array.ty.dimensions), (T::TYPE, 1));
        Self(ArrayArgument { ty: array_type::<T>(1, Access::Read), ..array }, PhantomData)
    }
}

// SAFETY: it describes what its array does, and lends that only for reading.
unsafe impl<T: CellValue> Array<1> for Reborrowed<'_, T> {
    type Element = T;

    fn lend<'a>(&'a self, _: &'static str, arguments: &mut Arguments<'a>) -> usize {
        arguments.array(self.0)
    }

    fn lend_mut<'a>(&'a mut self, _: &'static str, _: Access, _: &mut Arguments<'a>) -> usize {
        unreachable!("it is only read")
    }
}

/// What a kernel may read with brackets. `Kind` keeps the implementations apart.
pub trait IndexedInKernel<Kind> {
    /// What the body holds in its place.
    type Handle;

    /// Captures it.
    fn __indexed_in_kernel<'a>(
        &'a self,
        name: &'static str,
        named_like_a_constant: bool,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle;
}

impl<A: Array<N> + ?Sized, const N: usize> IndexedInKernel<Index<N>> for A {
    type Handle = ReadHandle<A::Element, N>;

    fn __indexed_in_kernel<'a>(
        &'a self,
        name: &'static str,
        _: bool,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        ReadHandle(self.lend(name, arguments), PhantomData)
    }
}

macro_rules! indexed_values {
    ($([$($generics:tt)*] $V:ty;)*) => {$(
        impl<$($generics)*> IndexedInKernel<()> for $V {
            type Handle = ValueHandle<Self>;

            fn __indexed_in_kernel<'a>(
                &'a self,
                _: &'static str,
                named_like_a_constant: bool,
                arguments: &mut Arguments<'a>,
            ) -> Self::Handle {
                ValueHandle(arguments.value(*self, named_like_a_constant))
            }
        }
    )*};
}

indexed_values! {
    [T: Value, const N: usize] [T; N];
    [T: Scalar, const N: usize] Vector<T, N>;
    [const N: usize] Index<N>;
}

/// What a kernel may write with brackets.
pub trait WrittenInKernel<const N: usize>: Array<N> {
    /// Captures it.
    fn __written_in_kernel<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> WriteHandle<Self::Element, N> {
        WriteHandle(self.lend_mut(name, Access::Own, arguments), PhantomData)
    }
}

impl<A: Array<N> + ?Sized, const N: usize> WrittenInKernel<N> for A {}

impl<A: Array<N>, const N: usize, const COUNT: usize> IndexedInKernel<[Index<N>; 1]>
    for [A; COUNT]
{
    type Handle = [ReadHandle<A::Element, N>; COUNT];

    fn __indexed_in_kernel<'a>(
        &'a self,
        name: &'static str,
        _: bool,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        let handles = self.each_ref().map(|one| ReadHandle(one.lend(name, arguments), PhantomData));
        arguments.join_arrays(COUNT);
        handles
    }
}

/// Arrays that a kernel may write with two pairs of brackets.
pub trait SeveralWrittenInKernel<const N: usize> {
    /// What the body holds in their place.
    type Handle;

    /// Captures them.
    fn __written_in_kernel<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle;
}

impl<A: Array<N>, const N: usize, const COUNT: usize> SeveralWrittenInKernel<N> for [A; COUNT] {
    type Handle = [WriteHandle<A::Element, N>; COUNT];

    fn __written_in_kernel<'a>(
        &'a mut self,
        name: &'static str,
        arguments: &mut Arguments<'a>,
    ) -> Self::Handle {
        let lend = |one: &'a mut A| one.lend_mut(name, Access::Own, arguments);
        let handles = self.each_mut().map(lend).map(|number| WriteHandle(number, PhantomData));
        arguments.join_arrays(COUNT);
        handles
    }
}

/// A capture as the CPU's body holds it.
pub trait Handle<const D: usize> {
    /// What the body dereferences to get at the capture.
    type Opened<'a>
    where
        Self: 'a;

    /// Prepares it for one index.
    ///
    /// # Safety
    /// The cursor must come from a launch with the arguments that made this handle. It is used
    /// only as the kernel's description says.
    unsafe fn open<'a>(&'a self, cursor: Cursor<'a, D>) -> Self::Opened<'a>;
}

/// A handle, or a list of them in nested pairs.
pub trait Counted {
    /// How many arrays it stands for, of those that a kernel can index.
    const ARRAYS: usize = 0;

    /// Whether one of those might be stored by component.
    const HAS_LARGE_CELLS: bool = false;

    /// Whether it reads one that might be a mask.
    const HAS_MASKS: bool = false;

    /// Whether it has [`EvenLoops`].
    const HAS_EVEN_LOOPS: bool = false;
}

/// Stands among a kernel's handles for its loops with captured bounds.
pub struct EvenLoops;

impl Counted for EvenLoops {
    const HAS_EVEN_LOOPS: bool = true;
}

impl Counted for () {}

impl<First: Counted, Rest: Counted> Counted for (First, Rest) {
    const ARRAYS: usize = First::ARRAYS + Rest::ARRAYS;
    const HAS_LARGE_CELLS: bool = First::HAS_LARGE_CELLS || Rest::HAS_LARGE_CELLS;
    const HAS_MASKS: bool = First::HAS_MASKS || Rest::HAS_MASKS;
    const HAS_EVEN_LOOPS: bool = First::HAS_EVEN_LOOPS || Rest::HAS_EVEN_LOOPS;
}

impl<H: Counted, const COUNT: usize> Counted for [H; COUNT] {
    const ARRAYS: usize = COUNT * H::ARRAYS;
    const HAS_LARGE_CELLS: bool = H::HAS_LARGE_CELLS;
    const HAS_MASKS: bool = H::HAS_MASKS;
}

impl<V> Counted for ValueHandle<V> {}

impl<T: CellValue, const N: usize> Counted for ReadHandle<T, N> {
    const ARRAYS: usize = 1;
    const HAS_LARGE_CELLS: bool = is_large::<T>();
    const HAS_MASKS: bool = is_mask(&T::TYPE);
}

/// The handle of a small array, vector or index.
#[derive(Clone, Copy)]
pub struct ValueHandle<V>(pub(super) V);

impl<V, const D: usize> Handle<D> for ValueHandle<V> {
    type Opened<'a>
        = &'a V
    where
        V: 'a;

    #[inline(always)]
    unsafe fn open<'a>(&'a self, _: Cursor<'a, D>) -> &'a V {
        &self.0
    }
}

/// The handle of an array that is read.
#[derive(Clone, Copy)]
pub struct ReadHandle<T, const N: usize>(pub(super) usize, pub(super) PhantomData<T>);

/// Lets the body treat a value that it owns like a reference.
pub struct Owned<V>(pub(crate) V);

impl<V> Deref for Owned<V> {
    type Target = V;

    #[inline(always)]
    fn deref(&self) -> &V {
        &self.0
    }
}

impl<V> std::ops::DerefMut for Owned<V> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut V {
        &mut self.0
    }
}

impl<T: CellValue, const N: usize, const D: usize> Handle<D> for ReadHandle<T, N> {
    type Opened<'a> = Owned<Reader<T, N>>;

    #[inline(always)]
    unsafe fn open<'a>(&'a self, cursor: Cursor<'a, D>) -> Self::Opened<'a> {
        // SAFETY: the handle's number and types are those of one of the launch's arrays.
        Owned(unsafe { cursor.reader(self.0, false) })
    }
}

impl<T: CellValue, const N: usize, const COUNT: usize, const D: usize> Handle<D>
    for [ReadHandle<T, N>; COUNT]
{
    type Opened<'a> = Owned<[Reader<T, N>; COUNT]>;

    #[inline(always)]
    unsafe fn open<'a>(&'a self, cursor: Cursor<'a, D>) -> Self::Opened<'a> {
        // SAFETY: passed on to the caller.
        Owned(array(
            #[inline(always)]
            |number| unsafe { self[number].open(cursor).0 },
        ))
    }
}

pub(crate) fn box_of_shape<const D: usize>(shape: &[usize]) -> IndexBox<D> {
    IndexBox::between(Index::splat(0), Index::from_fn(|axis| shape[axis] as i64))
}
