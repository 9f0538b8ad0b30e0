//! How a kernel takes hold of a gather or a deposit, and how the CPU's body uses one.
//!
//! The body only exchanges numbers with rows in the thread's cache. Each call has a row of
//! [`BLOCK`] for each coordinate. Then come the rows of the value or the amount. A current has the end of
//! its path there, then its charge, and then its velocity across the axes of the grid.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

use super::arguments::{Arguments, ArrayArgument};
use super::array::{Counted, Handle, Owned};
use super::cursor::Cursor;
use super::reduce::combiner::{components, from_components};
use crate::kernel::lower::Capture;
use crate::kernel::scalar::Real;
use crate::kernel::value::{Element, Type};
use crate::kernel::vector::Vector;

/// The particles that the CPU takes through each stage together.
pub(crate) const BLOCK: usize = 64;

/// Vectors are gathered so many components at a time.
pub(crate) const VECTOR_LANES: usize = 4;

/// The numbers in the rows of one call.
#[inline(always)]
pub(crate) const fn call_length(dimensions: usize, components: usize) -> usize {
    let padded = if components == 1 { 1 } else { components.next_multiple_of(VECTOR_LANES) };
    (dimensions + padded) * BLOCK
}

/// Which run of a particle kernel's body this is; see [`crate::kernel::staging`].
#[derive(Clone, Copy)]
pub(crate) enum Stage<'a> {
    /// Gathers note their positions and give what earlier rounds have gathered. Nothing else is stored.
    Locate,
    /// Gathers give what has been gathered, and deposits are noted.
    Apply,
    /// The only run. Each call is served at once by this function of the port and the lane.
    Direct(&'a dyn Fn(usize, usize)),
}

/// A gather or a deposit that a kernel has captured.
#[derive(Clone, Debug)]
pub(crate) struct Port {
    pub(crate) name: &'static str,
    /// The fields, whose components in turn are those of `value`.
    pub(crate) arrays: Range<usize>,
    pub(crate) value: Type,
    pub(crate) degree: usize,
    pub(crate) kind: PortKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum PortKind {
    Gather { conserves_energy: bool },
    Deposit { bound: f64, has_images: bool },
    Current { bound: f64, dt: f64 },
}

impl Port {
    /// That of its amounts, unless it gathers.
    pub(crate) fn bound(&self) -> Option<f64> {
        match self.kind {
            PortKind::Gather { .. } => None,
            PortKind::Deposit { bound, .. } | PortKind::Current { bound, .. } => Some(bound),
        }
    }
}

impl<'a> Arguments<'a> {
    pub(crate) fn port<V: Element, Use, const D: usize>(
        &mut self,
        fields: impl Iterator<Item = ArrayArgument<'a>>,
        degree: usize,
        kind: PortKind,
    ) -> PortHandle<V, Use, D> {
        let array = self.arrays.len();
        self.arrays.extend(fields);
        let arrays = array..self.arrays.len();
        let fields = &self.arrays[array..];
        self.captures.push(Capture::Port(fields.iter().map(|field| field.ty).collect(), V::TYPE));
        self.ports.push(Port { name: fields[0].name, arrays, value: V::TYPE, degree, kind });
        PortHandle { port: self.ports.len() - 1, array, types: PhantomData }
    }
}

/// Marks a gather.
#[derive(Clone, Copy)]
pub struct Gathering;

/// Marks a deposit.
#[derive(Clone, Copy)]
pub struct Depositing;

/// Marks a deposit of current.
#[derive(Clone, Copy)]
pub struct Flowing;

/// The handle of a gather or a deposit.
#[derive(Clone, Copy)]
pub struct PortHandle<V, Use, const D: usize> {
    port: usize,
    /// The slot of this array points at the rows.
    array: usize,
    types: PhantomData<(V, Use)>,
}

impl<V, Use, const D: usize> Counted for PortHandle<V, Use, D> {}

impl<V: Element, Use: Copy + 'static, const D: usize, const K: usize> Handle<K>
    for PortHandle<V, Use, D>
{
    type Opened<'a> = Owned<OpenPort<'a, V, Use, D>>;

    #[inline(always)]
    unsafe fn open<'a>(&'a self, cursor: Cursor<'a, K>) -> Self::Opened<'a> {
        // SAFETY: the launch has a slot for each of its arrays.
        let rows = unsafe { cursor.slots.get_unchecked(self.array) }.base.cast();
        let lane = cursor.index[0] as usize;
        let stage = cursor.stage;
        Owned(OpenPort { handle: *self, rows, lane, stage, calls: Cell::new(0) })
    }
}

/// A gather or a deposit as the body sees it.
pub struct OpenPort<'a, V: Element, Use, const D: usize> {
    handle: PortHandle<V, Use, D>,
    rows: *mut V::Component,
    lane: usize,
    stage: Stage<'a>,
    calls: Cell<usize>,
}

impl<V: Element, Use, const D: usize> OpenPort<'_, V, Use, D> {
    const COMPONENTS: usize = size_of::<V>() / size_of::<V::Component>();

    /// The rows of the next call. The loop has made room for all that the typed form has.
    #[inline(always)]
    fn next_rows(&self) -> *mut V::Component {
        match self.stage {
            Stage::Direct(_) => self.rows,
            _ => self.rows.wrapping_add(
                self.calls.replace(self.calls.get() + 1) * call_length(D, Self::COMPONENTS),
            ),
        }
    }

    #[inline(always)]
    fn serve_at_once(&self) {
        if let Stage::Direct(serve) = self.stage {
            serve(self.handle.port, self.lane);
        }
    }

    /// # Safety
    /// The rows must exist.
    #[inline(always)]
    unsafe fn put(&self, rows: *mut V::Component, values: &[V::Component]) {
        for (row, &value) in values.iter().enumerate() {
            // SAFETY: they are this thread's, and the lane is within a block.
            unsafe { *rows.add(row * BLOCK + self.lane) = value };
        }
    }
}

impl<V: Element, const D: usize> OpenPort<'_, V, Gathering, D> {
    /// The field's value at `position`.
    #[inline(always)]
    pub fn at(&self, position: Vector<V::Component, D>) -> V {
        let rows = self.next_rows();
        if !matches!(self.stage, Stage::Apply) {
            // SAFETY: a call has a row for each axis.
            unsafe { self.put(rows, &position.0) };
        }
        self.serve_at_once();
        // SAFETY: after those rows, a call has one for each component.
        from_components(
            #[inline(always)]
            |component| unsafe { *rows.add((D + component) * BLOCK + self.lane) },
        )
    }
}

impl<V: Element, const D: usize> OpenPort<'_, V, Depositing, D> {
    /// Shares `amount` among the field's points around `position`.
    #[inline(always)]
    pub fn deposit(&self, position: Vector<V::Component, D>, amount: V) {
        if matches!(self.stage, Stage::Locate) {
            return;
        }
        let rows = self.next_rows();
        // SAFETY: a call has a row for each axis and for each component.
        unsafe {
            self.put(rows, &position.0);
            self.put(rows.add(D * BLOCK), components(&amount));
        }
        self.serve_at_once();
    }
}

impl<T: Real, const D: usize> OpenPort<'_, Vector<T, 3>, Flowing, D> {
    /// Adds the current of a `charge` that moves from `start` to `end`. Of its `velocity` only the components
    /// count for which the grid has no axis.
    #[inline(always)]
    pub fn deposit(
        &self,
        start: Vector<T, D>,
        end: Vector<T, D>,
        velocity: Vector<T, 3>,
        charge: T,
    ) {
        if matches!(self.stage, Stage::Locate) {
            return;
        }
        let rows = self.next_rows();
        // SAFETY: a call has a row for each axis, and four more.
        unsafe {
            self.put(rows, &start.0);
            self.put(rows.add(D * BLOCK), &end.0);
            self.put(rows.add(2 * D * BLOCK), &[charge]);
            self.put(rows.add((2 * D + 1) * BLOCK), &velocity.0[D..]);
        }
        self.serve_at_once();
    }
}

/// Gives the port behind any references, so that no trait's method can stand in for its own.
#[inline(always)]
pub fn port<'p, 'a, V: Element, Use, const D: usize>(
    port: &'p OpenPort<'a, V, Use, D>,
) -> &'p OpenPort<'a, V, Use, D> {
    port
}
