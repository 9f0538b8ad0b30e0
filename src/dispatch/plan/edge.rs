//! Keeps a launch from reading ghosts that nothing defines, as beyond a face with no wall.
//!
//! Only the indices next to such a face, the launch's edge, need their reads checked.

use super::launch::Launch;
use crate::dispatch::capture::arguments::ArrayArgument;
use crate::dispatch::shape::frame::Range;
use crate::dispatch::shape::ghosts::{EVERYWHERE, opened};
use crate::dispatch::shape::guard::Guard;
use crate::error::Result;
use crate::kernel::program::Access;
use crate::kernel::reach::Read;
use crate::layout::{AXES, Cells};

/// The indices of `kept` that are outside `inner`.
pub(crate) struct FaceLaunches<'a> {
    kept: Cells,
    inner: Cells,
    /// The launch as it was without the checks, for all other indices.
    elsewhere: Launch<'a>,
    /// Takes its place within `inner` if reads are audited.
    audit: Option<Launch<'a>>,
}

impl Launch<'_> {
    /// Refuses reads of undefined ghosts from the indices `kept`; what the others compute is
    /// discarded. If the range `may_cross` a face and does, it means to use those ghosts. All
    /// arrays must be admitted.
    pub(crate) fn guard_edge(
        &mut self,
        kept: &dyn Fn(&Self) -> Cells,
        may_cross: bool,
    ) -> Result<()> {
        let is_exposed = |(array, guard): (&ArrayArgument, &Guard)| {
            let field = array.field.filter(|_| array.ty.access == Access::Read);
            field.is_some_and(|field| !field.ghosts.defined().covers(&guard.readable))
        };
        if !self.arrays().iter().zip(&self.guards).any(is_exposed) {
            return Ok(());
        }
        let kept = kept(self);
        let all = self.frame.range.hull();
        let hull = all.intersection(&kept);
        let meant = may_cross.then_some(all);
        let defined = |launch: &Self, array: usize| {
            let argument = &launch.arrays()[array];
            let field = argument.field.filter(|_| argument.ty.access == Access::Read);
            let defined = field.map_or(EVERYWHERE, |field| field.ghosts.defined());
            let meant = meant.filter(|_| argument.ty.dimensions == launch.dimensions);
            meant.map_or(defined, |meant| opened(defined, &meant))
        };
        let mut inner = hull;
        for (array, guard) in self.guards.iter().enumerate() {
            let defined = defined(self, array);
            if !defined.covers(&guard.readable) {
                let within = |cells, read| self.staying_within(cells, read, guard, &defined);
                let none = inner.with_axis(0, 0, 0);
                inner = self.reads(array).map_or(none, |reads| reads.iter().fold(inner, within));
            }
        }
        if hull.is_empty() || inner == hull {
            return Ok(());
        }
        let audit = self.device.audits_reads.then(|| {
            let mut audit = self.twin();
            let guards = audit.guards.iter_mut().enumerate();
            guards.for_each(|(array, guard)| guard.keep_within(defined(self, array)));
            audit
        });
        self.edge = Some(Box::new(FaceLaunches { kept, inner, elsewhere: self.twin(), audit }));
        for array in 0..self.guards.len() {
            let defined = defined(self, array);
            if defined == EVERYWHERE {
                continue;
            }
            let reads = self.reads(array).map(<[Read]>::to_vec);
            let guard = &mut self.guards[array];
            guard.keep_within(defined);
            // Whichever faces this rank has, so that a cell gets the same shader on any partition.
            guard.checked |= reads.as_ref().is_some_and(|reads| !reads.is_empty());
            if let Some(fault) = guard.prove(&reads.unwrap_or_default(), &hull, self.dimensions) {
                return Err(self.explain(&fault));
            }
        }
        Ok(())
    }

    /// The indices among `cells` from which `read` is sure to stay within `bounds`.
    fn staying_within(
        &self,
        mut cells: Cells,
        read: &Read,
        array: &Guard,
        bounds: &Cells,
    ) -> Cells {
        let far = i128::from(EVERYWHERE.end()[0]);
        for (axis, span) in (AXES - array.dimensions..).zip(&read.spans) {
            let [begin, end] = [bounds.begin(), bounds.end()].map(|at| i128::from(at[axis]));
            let first = if begin == -far { -far } else { (begin - span.low).clamp(-far, far) };
            let after = if end == far { far } else { (end - span.high).clamp(-far, far) };
            cells = match span.axis {
                Some(source) => {
                    let source = AXES - self.dimensions + source;
                    cells.intersection(&EVERYWHERE.with_axis(source, first as i64, after as i64))
                }
                None if (first..after).contains(&0) => cells,
                None => cells.with_axis(0, 0, 0),
            };
        }
        cells
    }

    /// The places along `axis` at which [`Self::in_parts`] may cut a range.
    pub(crate) fn edge_cuts(&self, axis: usize) -> Vec<i64> {
        let boxes = self.edge.iter().flat_map(|edge| [edge.kept, edge.inner]);
        boxes.flat_map(|cells| [cells.begin()[axis], cells.end()[axis]]).collect()
    }

    /// Calls `run` for parts that make up `range`, with checks only where they are needed.
    pub(crate) fn in_parts(
        &self,
        range: &Range,
        run: &mut dyn FnMut(&Launch, &Range) -> Result<()>,
    ) -> Result<()> {
        let Some(FaceLaunches { kept, inner, elsewhere, audit }) = self.edge.as_deref() else {
            return run(self, range);
        };
        let cells = range.hull();
        let counts_items = self.typed.as_ref().is_some_and(|typed| typed.asks_for_settings);
        if counts_items || self.frame.team.is_some() || range.len() != cells.len() {
            return run(self, range);
        }
        let discarded = cells.without(kept).into_iter().map(|part| (elsewhere, part));
        let proved = (audit.as_ref().unwrap_or(elsewhere), cells.intersection(inner));
        let checked = cells.intersection(kept).without(inner).into_iter().map(|part| (self, part));
        let parts = discarded.chain([proved]).chain(checked);
        parts
            .filter(|(_, part)| !part.is_empty())
            .try_for_each(|(launch, part)| run(launch, &part.into()))
    }
}
