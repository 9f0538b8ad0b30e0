//! Turns a formula into a kernel: collects its fields and numbers, and checks that they fit.

use std::cell::RefCell;

use super::evaluator::{OnCpu, OnTracer, Parameter};
use super::node::Node;
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::capture::cursor::Cursor;
use crate::dispatch::capture::kernel::{Captures, Indices, Launchable};
use crate::dispatch::capture::loops::Copies;
use crate::error::{Result, bail};
use crate::field::Layout;
use crate::field::storage::Storage;
use crate::kernel::lower::{Traced, Tracer};
use crate::kernel::program::Access;
use crate::kernel::site::{Source, Trace};
use crate::kernel::value::{Element, Value};
use crate::layout::{Centring, Index, Mesh};

/// Where a formula's values sit; nowhere in particular for a constant.
pub(super) type Place<const D: usize> = Option<Centring<D>>;

/// The captures of a formula that is being bound.
#[derive(Default)]
pub struct Binder<'a, const D: usize> {
    arguments: Arguments<'a>,
    /// That of the first field, with its name.
    layout: Option<(&'static str, &'a Layout<D>)>,
    /// One for each array: the targets, and then the fields that are read.
    fields: Vec<&'a Storage>,
    targets: usize,
}

impl<'a, const D: usize> Binder<'a, D> {
    /// Adds a field to write. All of them come before any that is read.
    ///
    /// # Safety
    /// The field must have elements `T`, and be borrowed exclusively for `'a`.
    pub(super) unsafe fn target<T: Element>(&mut self, storage: &'a Storage) -> Result<()> {
        const NAME: &str = "the target";
        self.meet(NAME, Layout::of(&storage.layout))?;
        self.arguments.array(storage.argument(NAME, T::TYPE, Access::Own));
        self.fields.push(storage);
        self.targets += 1;
        Ok(())
    }

    /// The array's number and the centring of the target whose memory has this id.
    pub(super) fn find_target(&mut self, memory: u64) -> Result<(usize, Centring<D>)> {
        let targets = &self.fields[..self.targets];
        let Some(array) = targets.iter().position(|target| target.buffer.id == memory) else {
            bail!(
                InvalidInput,
                "the old value that `update` lends can only be used to update that same field"
            );
        };
        self.build_in([array]);
        Ok((array, self.target_centring(array)))
    }

    pub(super) fn target_centring(&self, array: usize) -> Centring<D> {
        self.fields[array].layout.centring().narrow()
    }

    /// The array's number of a field with elements `T`. One that is named twice is bound once.
    pub(super) fn field<T: Element>(&mut self, storage: &'a Storage) -> Result<usize> {
        const NAMES: [&str; 6] = [
            "the first field",
            "the second field",
            "the third field",
            "the fourth field",
            "the fifth field",
            "the sixth field",
        ];
        let known = self.fields.iter().position(|known| std::ptr::eq(*known, storage));
        let array = known.unwrap_or(self.fields.len());
        if known.is_none() {
            let name = NAMES.get(array - self.targets).unwrap_or(&"a later field");
            self.meet(name, Layout::of(&storage.layout))?;
            self.arguments.array(storage.argument(name, T::TYPE, Access::Read));
            self.fields.push(storage);
        }
        self.build_in([array]);
        Ok(array)
    }

    pub(super) fn meet(&mut self, name: &'static str, layout: &'a Layout<D>) -> Result<()> {
        let (first, known) = *self.layout.get_or_insert((name, layout));
        if !known.0.matches(&layout.0) {
            bail!(
                InvalidInput,
                "an expression mixes layouts: {first} is on {known:?}, and {name} is on \
                 {layout:?}; make both from one layout, or move one with `move_to`"
            );
        }
        Ok(())
    }

    pub(super) fn parameter<V: Value>(&mut self, parameter: &mut Parameter<V>) {
        parameter.capture = self.arguments.captures.len();
        self.arguments.value(parameter.value, false);
    }

    /// Captures whole numbers on which the formula's trace depends, and returns their place.
    pub(super) fn build_in<V: Value>(&mut self, numbers: V) -> usize {
        self.arguments.value(numbers, true);
        self.arguments.captures.len() - 1
    }

    /// The layout of the fields so far, with the centring of `place`.
    pub(super) fn layout_at(&self, place: Place<D>, doing: &str) -> Result<Layout<D>> {
        let layout = self.layout(doing)?;
        Ok(layout.with_centring(place.unwrap_or(layout.centring())))
    }

    fn layout(&self, doing: &str) -> Result<&'a Layout<D>> {
        match self.layout {
            Some((_, layout)) => Ok(layout),
            None => bail!(InvalidInput, "an expression of constants alone has no points {doing}"),
        }
    }

    pub(super) fn mesh(&self) -> Result<&'a Mesh<D>> {
        self.layout("to take a derivative on").map(Layout::mesh)
    }

    /// # Safety
    /// This must have bound `formula`, and nothing else but its targets.
    pub(super) unsafe fn into_kernel<N>(self, formula: N) -> Fused<'a, N, D> {
        Fused { formula, arguments: self.arguments }
    }
}

/// The place of a value that is made from values at both.
pub(super) fn common_place<const D: usize>(left: Place<D>, right: Place<D>) -> Result<Place<D>> {
    match left.zip(right) {
        Some((left, right)) if left != right => bail!(
            InvalidInput,
            "an expression mixes values at {left} with values at {right}; bring them to the same \
             points with `interpolate`"
        ),
        _ => Ok(left.or(right)),
    }
}

pub(super) fn check_axis<const D: usize>(axis: usize) -> Result<()> {
    if axis >= D {
        bail!(InvalidInput, "there is no axis {axis} in {D} dimensions; axes count from 0");
    }
    Ok(())
}

/// A bound formula as one kernel.
pub(super) struct Fused<'a, N, const D: usize> {
    formula: N,
    arguments: Arguments<'a>,
}

// SAFETY: the body runs the same code, and binding builds in all that steers it.
unsafe impl<N: Node<D>, const D: usize> Trace for Fused<'_, N, D> {
    fn trace(&self, tracer: &mut Tracer) -> Traced {
        self.formula.evaluate(&OnTracer(RefCell::new(tracer)), Index::splat(0)).0
    }
}

impl<N: Node<D>, const D: usize> Launchable<D> for Fused<'_, N, D> {
    type Kind = Indices;
    type Output = N::Value;

    const COPIES: Copies = Copies::Proved;

    fn captures(&self) -> Captures<'_> {
        Captures { arguments: &self.arguments, description: Some(Source::Traced(self)) }
    }

    #[inline(always)]
    fn run(&self, cursor: Cursor<'_, D>) -> N::Value {
        // SAFETY: the launch was made from the parts above.
        self.formula.evaluate(&unsafe { OnCpu::new(cursor) }, Index::splat(0)).0
    }
}
