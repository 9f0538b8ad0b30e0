//! Writes formulas to fields.

use super::binder::{Binder, Fused, Place};
use super::evaluator::{Evaluator, Held, unrolled};
use super::node::{Node, Old};
use super::{Expression, IntoExpression};
use crate::dispatch::capture::kernel::{Launchable, Parts};
use crate::dispatch::launch::backend::for_each;
use crate::error::{Result, bail};
use crate::field::Field;
use crate::field::halo_fill::HaloFill;
use crate::field::sweep::{Sweep, SweepPoints};
use crate::field::wide_layout::WideLayout;
use crate::kernel::value::Element;
use crate::layout::{Index, IndexBox};

const LABEL: &str = "assign";

/// Writes each of its formulas to the target with the same number.
#[derive(Clone, Copy)]
struct Store<N, const K: usize>([N; K]);

impl<N: Node<D, Value: Element>, const K: usize, const D: usize> Node<D> for Store<N, K> {
    type Value = ();

    fn bind<'a>(&mut self, binder: &mut Binder<'a, D>) -> Result<Place<D>>
    where
        Self: 'a,
    {
        for (number, formula) in self.0.iter_mut().enumerate() {
            let target = binder.target_centring(number);
            if let Some(place) = formula.bind(binder)?.filter(|place| *place != target) {
                bail!(
                    InvalidInput,
                    "an expression at {place} cannot be assigned to a field at {target}; make the \
                     field on `layout.with_centring(..)`, or `interpolate` the expression"
                );
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn evaluate<E: Evaluator<D>>(&self, on: &E, offset: Index<D>) -> Held<E, ()> {
        // Each formula may read any target's old value, so nothing is written before all are done.
        let values = self.0.evaluate(on, offset);
        unrolled::<K>(
            #[inline(always)]
            |target| on.write(target, on.part(values, target)),
        );
        on.unit()
    }
}

/// # Safety
/// The targets must be borrowed exclusively for `'a`, by the caller of all kernels that write them.
unsafe fn storing<'a, N: Node<D, Value: Element> + 'a, const K: usize, const D: usize>(
    formulas: [N; K],
    targets: [&'a Field<N::Value, D>; K],
) -> Result<Fused<'a, Store<N, K>, D>> {
    let mut binder = Binder::default();
    let mut store = Store(formulas);
    // SAFETY: the caller vouches for the borrow.
    targets.iter().try_for_each(|target| unsafe { binder.target::<N::Value>(&target.storage) })?;
    store.bind(&mut binder)?;
    // SAFETY: it has just been bound.
    Ok(unsafe { binder.into_kernel(store) })
}

/// Writes fields of several centrings: at once where all have points, and then each at its walls.
pub(super) fn assign_components<N: Node<D, Value: Element>, const D: usize>(
    targets: &mut [Field<N::Value, D>; D],
    formulas: [N; D],
) -> Result<()> {
    let targets = targets.each_ref();
    let shared = targets.iter().fold(targets[0].layout().domain(), |shared, target| {
        shared.intersection(&target.layout().domain())
    });
    // If one overhangs, each gets a sweep, so that the walls of one do not excuse another's reads.
    let overhangs = targets.iter().any(|target| target.layout().domain() != shared);
    let separate = (0..D).filter(|_| overhangs);
    // SAFETY: the targets are borrowed exclusively, and their kernels run one after another.
    let (together, apart) = unsafe {
        let apart = separate.map(|axis| Ok((axis, storing([formulas[axis]], [targets[axis]])?)));
        (storing(formulas, targets)?, apart.collect::<Result<Vec<_>>>()?)
    };
    let apart = Vec::from_iter(
        apart.iter().map(|(axis, kernel)| (&targets[*axis].storage.layout, kernel.parts())),
    );
    run_components(
        SweepPoints::of(&targets[0].storage.layout).within(shared.widen()),
        together.parts(),
        &apart,
    )
}

/// Runs one kernel at the `shared` points, and each of the others at the rest of its layout's.
fn run_components(
    shared: SweepPoints,
    together: Parts,
    apart: &[(&WideLayout, Parts)],
) -> Result<()> {
    let mut halo = HaloFill::empty();
    let main = Sweep::new(LABEL, together, shared, &mut halo)?;
    let walls = apart
        .iter()
        .map(|&(layout, kernel)| Sweep::new(LABEL, kernel, SweepPoints::of(layout), &mut halo));
    let walls = walls.collect::<Result<Vec<_>>>()?;
    let _call = main.begin("", &|_| ());
    main.run_during(halo, &mut for_each)?;
    walls.iter().try_for_each(|sweep| sweep.run_outside(shared.all))?;
    main.finish()
}

fn run(kernel: Parts, points: SweepPoints) -> Result<()> {
    let mut halo = HaloFill::empty();
    let sweep = Sweep::new(LABEL, kernel, points, &mut halo)?;
    let _call = sweep.begin("", &|_| ());
    sweep.run_during(halo, &mut for_each)?;
    sweep.finish()
}

impl<T: Element, const D: usize> Field<T, D> {
    /// Sets every point to the expression's value there, in one kernel. Collective.
    ///
    /// The halos that its derivatives read are exchanged while the interior is computed.
    ///
    /// ```
    /// use halofield::algebra::*;
    /// use halofield::prelude::*;
    ///
    /// halofield::run(|context| {
    ///     let layout = Layout::builder([8, 6]).periodic([true; 2]).build(context)?;
    ///     let u = Field::from_fn(&layout, |i| (i[0] * i[1]) as f64)?;
    ///     let mut next = u.zeros_like()?;
    ///     next.assign(&u + 0.125 * laplace(&u))?;
    ///     assert_eq!(next.sum()?, u.sum()?);
    ///     Ok(())
    /// });
    /// ```
    ///
    /// # Errors
    /// If it mixes layouts or centrings, or a derivative reads further than the ghost width or
    /// beyond a face that has no [`Wall`](crate::Wall), in which cases the field is unchanged; or if
    /// another rank or the device has failed.
    pub fn assign(&mut self, expression: impl IntoExpression<D, Value = T>) -> Result<()> {
        self.assign_to(None, expression.into_expression().0)
    }

    /// Like [`assign`](Self::assign), for the points in `cells` alone. Collective.
    ///
    /// # Errors
    /// As for [`assign`](Self::assign), or if the box is not within the domain.
    pub fn assign_within(
        &mut self,
        cells: IndexBox<D>,
        expression: impl IntoExpression<D, Value = T>,
    ) -> Result<()> {
        self.assign_to(Some(cells), expression.into_expression().0)
    }

    /// Assigns an expression of the field's own old value, as in `p.update(|p| &r + beta * p)`.
    /// Collective.
    ///
    /// A derivative of the old value would race with the writes, so it does not compile:
    ///
    /// ```compile_fail,E0080
    /// use halofield::algebra::*;
    /// use halofield::prelude::*;
    ///
    /// halofield::run(|context| {
    ///     let mut u = Field::<f64, 1>::zeros(&Layout::builder([8]).build(context)?)?;
    ///     u.update(|u| u + laplace(u))
    /// });
    /// ```
    ///
    /// # Errors
    /// As for [`assign`](Self::assign).
    pub fn update<R: IntoExpression<D, Value = T>>(
        &mut self,
        expression: impl FnOnce(Expression<Old<T>, D>) -> R,
    ) -> Result<()> {
        self.assign(expression(Expression(Old::of(self))))
    }

    fn assign_to(
        &mut self,
        cells: Option<IndexBox<D>>,
        formula: impl Node<D, Value = T>,
    ) -> Result<()> {
        // SAFETY: the field is borrowed exclusively.
        let kernel = unsafe { storing([formula], [&*self])? };
        run(
            kernel.parts(),
            SweepPoints::of(&self.storage.layout).chosen(cells.map(|cells| cells.widen()))?,
        )
    }
}

impl<N: Node<D, Value: Element>, const D: usize> Expression<N, D> {
    /// A new field with its values, at its centring, with the ghost width of its first field and
    /// no walls. Collective.
    ///
    /// # Errors
    /// As for [`Field::assign`], or if it has no field, or the result does not fit in memory.
    #[track_caller]
    pub fn to_field(self) -> Result<Field<N::Value, D>> {
        let mut binder = Binder::default();
        let mut formula = self.0;
        let place = formula.bind(&mut binder)?;
        let mut field = Field::zeros(&binder.layout_at(place, "to make a field of")?)?;
        field.assign(self).map(|()| field)
    }
}
