//! Kernels that hold any Rust: closures and functor structs, for the CPU.

use super::arguments::Arguments;
use super::array::Array;
use super::cursor::{Cursor, Reader};
use super::kernel::{BoundKernel, Kernel, body};
use crate::kernel::program::Access;
use crate::kernel::value::for_each_tuple;
use crate::layout::Index;

/// The arrays of a [`closure`] or a [`functor`]: `&mut` of one to write it, `&` of one to read it,
/// or a tuple of these.
pub trait Operands<'a, const D: usize>: Lend<'a, D> {}

impl<'a, L: Lend<'a, D>, const D: usize> Operands<'a, D> for L {}

/// What the body gets for its operands, with the lifetime of one call. `Implied` limits that
/// lifetime to what the operands outlive.
pub trait LentCells<'call, const D: usize, Implied = &'call ()> {
    /// `&mut T` for an array that is written, `&Reader` for one that is read.
    type Cells;
}

/// The workings of [`Operands`], which users cannot name.
pub trait Lend<'a, const D: usize>: for<'call> LentCells<'call, D> {
    /// What must live on the stack during one call.
    type Held;

    /// Captures the arrays.
    fn lend(self, arguments: &mut Arguments<'a>);

    /// Opens the arrays from number `next` on, and moves it past them.
    ///
    /// # Safety
    /// The cursor's launch must have these operands there, and they are opened once for it.
    unsafe fn hold(cursor: Cursor<'_, D>, next: &mut usize) -> Self::Held;

    /// Lends them to the body.
    ///
    /// # Safety
    /// `held` must come from [`hold`](Self::hold), in the same call.
    unsafe fn cells<'call>(held: &'call mut Self::Held) -> <Self as LentCells<'call, D>>::Cells;
}

/// Arrays have no names here, so errors call them by their place.
fn name(arguments: &Arguments) -> &'static str {
    const NAMES: [&str; 8] = [
        "operand 0",
        "operand 1",
        "operand 2",
        "operand 3",
        "operand 4",
        "operand 5",
        "operand 6",
        "operand 7",
    ];
    NAMES.get(arguments.arrays.len()).unwrap_or(&"an operand")
}

fn take(next: &mut usize) -> usize {
    std::mem::replace(next, *next + 1)
}

impl<'call, A: Array<D> + ?Sized, const D: usize> LentCells<'call, D> for &mut A {
    type Cells = &'call mut A::Element;
}

impl<'a, A: Array<D> + ?Sized, const D: usize> Lend<'a, D> for &'a mut A {
    type Held = *mut A::Element;

    fn lend(self, arguments: &mut Arguments<'a>) {
        self.lend_mut(name(arguments), Access::Own, arguments);
    }

    #[inline(always)]
    unsafe fn hold(cursor: Cursor<'_, D>, next: &mut usize) -> Self::Held {
        // SAFETY: the caller vouches for the array, and that no one else has this cell.
        unsafe { cursor.own_cell::<A::Element>(take(next)) }
    }

    #[inline(always)]
    unsafe fn cells(held: &mut Self::Held) -> &mut A::Element {
        // SAFETY: `hold` has made the pointer, from a reference that lasts for the call.
        unsafe { &mut **held }
    }
}

impl<'call, A: Array<D> + ?Sized, const D: usize> LentCells<'call, D> for &A {
    type Cells = &'call Reader<A::Element, D>;
}

impl<'a, A: Array<D> + ?Sized, const D: usize> Lend<'a, D> for &'a A {
    type Held = Reader<A::Element, D>;

    fn lend(self, arguments: &mut Arguments<'a>) {
        A::lend(self, name(arguments), arguments);
    }

    #[inline(always)]
    unsafe fn hold(cursor: Cursor<'_, D>, next: &mut usize) -> Self::Held {
        // SAFETY: the caller vouches for the array, and every read is checked.
        unsafe { cursor.reader(take(next), true) }
    }

    #[inline(always)]
    unsafe fn cells(held: &mut Self::Held) -> &Self::Held {
        held
    }
}

macro_rules! tuple_operands {
    ($($Part:ident $Other:ident $position:tt),*) => {
        impl<'call, $($Part: LentCells<'call, D>,)* const D: usize> LentCells<'call, D> for ($($Part,)*) {
            type Cells = ($($Part::Cells,)*);
        }

        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        impl<'a, $($Part: Lend<'a, D>,)* const D: usize> Lend<'a, D> for ($($Part,)*) {
            type Held = ($($Part::Held,)*);

            fn lend(self, arguments: &mut Arguments<'a>) {
                $(self.$position.lend(arguments);)*
            }

            #[inline(always)]
            unsafe fn hold(cursor: Cursor<'_, D>, next: &mut usize) -> Self::Held {
                // SAFETY: the parts are opened in the order in which they were lent.
                unsafe { ($($Part::hold(cursor, next),)*) }
            }

            #[inline(always)]
            unsafe fn cells<'call>(held: &'call mut Self::Held) -> <Self as LentCells<'call, D>>::Cells {
                // SAFETY: each part comes from its own `hold`.
                unsafe { ($($Part::cells(&mut held.$position),)*) }
            }
        }
    };
}

tuple_operands!();
for_each_tuple!(tuple_operands);

/// A kernel from a plain closure, which may hold any Rust and runs on the CPU.
///
/// The closure gets its index, and for each operand `&mut` of its own cell if that is written, or
/// a [`Reader`] if it is read. Reads are checked. [`stencil`](crate::stencil) exchanges the whole
/// halo of each field among the operands that is read.
///
/// ```
/// use halofield::prelude::*;
///
/// let words = ["one", "three", "eleven"];
/// let (mut lengths, mut steps) = (vec![0usize; 3], vec![0usize; 3]);
/// let measure = closure(&mut lengths, |i, out| *out = words[i[0] as usize].len());
/// parallel_for("measure", 3, measure)?;
/// let subtract = closure((&mut steps, &lengths), |i, (out, n)| *out = n[i] - n[i - 1]);
/// parallel_for("subtract", 1..3, subtract)?;
/// assert_eq!(steps, [0, 2, 1]);
/// # Ok::<(), halofield::Error>(())
/// ```
pub fn closure<'a, O, F, R, const D: usize>(operands: O, work: F) -> impl Kernel<D, Output = R>
where
    O: Operands<'a, D>,
    F: for<'call> Fn(Index<D>, <O as LentCells<'call, D>>::Cells) -> R + Sync,
{
    let mut arguments = Arguments::default();
    operands.lend(&mut arguments);
    BoundKernel::opaque(
        arguments,
        body(
            #[inline(always)]
            move |cursor| {
                // SAFETY: the launch's arguments are exactly these operands.
                let mut held = unsafe { O::hold(cursor, &mut 0) };
                // SAFETY: they have just been opened.
                work(cursor.index, unsafe { O::cells(&mut held) })
            },
        ),
    )
}

/// A struct that is a kernel's body, for [`functor`]. `Cells` is what a [`closure`] would get.
pub trait Functor<Cells, const D: usize>: Sync {
    /// What it gives for each index: `()`, or the value to reduce.
    type Output;

    /// The work for one index.
    fn call(&self, index: Index<D>, cells: Cells) -> Self::Output;
}

/// A kernel from a struct, which like a [`closure`] runs on the CPU.
///
/// ```
/// use halofield::prelude::*;
///
/// struct Ramp {
///     slope: f64,
/// }
///
/// impl<const D: usize> Functor<&mut f64, D> for Ramp {
///     type Output = ();
///
///     fn call(&self, i: Index<D>, out: &mut f64) {
///         *out = self.slope * i[0] as f64;
///     }
/// }
///
/// let mut line = vec![0.0; 3];
/// parallel_for("ramp", 3, functor(&mut line, &Ramp { slope: 0.5 }))?;
/// assert_eq!(line, [0.0, 0.5, 1.0]);
/// # Ok::<(), halofield::Error>(())
/// ```
pub fn functor<'a, O, F, R, const D: usize>(operands: O, work: &F) -> impl Kernel<D, Output = R>
where
    O: Operands<'a, D>,
    F: for<'call> Functor<<O as LentCells<'call, D>>::Cells, D, Output = R>,
{
    closure(operands, move |index, cells| work.call(index, cells))
}
