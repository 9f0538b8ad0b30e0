//! The moves of a transform's values to other cuts.

use std::sync::Arc;

use super::batches::Batches;
use super::route::{RoutePlace, RouteStep};
use crate::error::Result;
use crate::field::copy_plan::{CopyPlan, Pace};
use crate::field::memory::FieldMemory;
use crate::field::shared_copy::{OtherParts, PrivateWork, SharedCopy};
use crate::field::storage::Storage;
use crate::field::wide_layout::WideLayout;

/// A rank's part of an array that is smaller than this goes as fast in messages.
const LEAST_SHARED_BYTES: usize = 32 << 10;

pub(super) struct Move {
    round_bytes: usize,
    /// If an end is in shared memory: the node's other parts of it, and whether it is the source.
    pub(super) shared: Option<(Arc<OtherParts>, bool)>,
    /// For each ghost width and component that has been met: the messages, and the rest.
    plans: Vec<(CopyPlan, Option<SharedCopy>)>,
}

impl Move {
    pub(super) fn new(round_bytes: usize) -> Self {
        Self { round_bytes, shared: None, plans: Vec::new() }
    }

    /// Also runs the lines `before` and `after` it. Where it can, it leaves the node's cells where they are,
    /// and those lines go through the other ranks' arrays.
    ///
    /// # Safety
    /// As for [`CopyPlan::exchange`] and [`Batches::run`].
    pub(super) unsafe fn run(
        &mut self,
        step: &RouteStep,
        [from, to]: [FieldMemory; 2],
        [before, after]: [&Batches; 2],
    ) -> Result<()> {
        let known = self.plans.iter().position(|(plan, _)| plan.serves(to, from));
        let number = known.unwrap_or_else(|| {
            self.plans.push(self.plan(step, [from, to]));
            self.plans.len() - 1
        });
        let (messages, within_node) = &mut self.plans[number];
        let shared =
            within_node.as_ref().zip(self.shared.as_ref()).map(|(copy, (others, pulls))| {
                let buffers = if *pulls { [to, from] } else { [from, to] }.map(|end| end.buffer);
                let lines = if *pulls { after } else { before };
                (copy, others, buffers, lines, lines.split(*pulls, &copy.pieces(buffers, others)))
            });
        let direct = shared.as_ref().and_then(|(.., lines, split)| split.as_ref().map(|_| *lines));
        let whole = |lines: &Batches| match direct {
            _ if lines.are_in_planes => Ok(()),
            Some(direct) if std::ptr::eq(direct, lines) => Ok(()),
            // SAFETY: passed on to the caller.
            _ => unsafe { lines.run() },
        };
        let outcome = whole(before);
        // SAFETY: passed on to the caller. Pieces are used only while their owners leave them alone.
        let moved = unsafe {
            let prepare = &mut |planes| before.run_planes(false, planes);
            let finish = &mut |planes| after.run_planes(true, planes);
            match shared {
                None => messages.exchange(to, from, prepare, finish),
                Some((copy, others, buffers, lines, mut split)) => {
                    let nothing = |_| Ok(());
                    let remote =
                        &mut || messages.exchange(to, from, &mut { nothing }, &mut { nothing });
                    let in_place = &mut || {
                        let mut all = split.take().into_iter().flatten();
                        all.try_for_each(|(planes, split)| lines.run_some(planes, Some(split)))
                    };
                    let work = match direct {
                        Some(_) => PrivateWork::InPlace(in_place),
                        None => PrivateWork::Copy,
                    };
                    copy.exchange(buffers, others, [prepare, finish], work, remote)
                }
            }
        };
        outcome.and(moved).and(whole(after))
    }

    fn plan(
        &self,
        step: &RouteStep,
        [from, to]: [FieldMemory; 2],
    ) -> (CopyPlan, Option<SharedCopy>) {
        let (_, node) = from.layout.context().node();
        let needs_messages = &|rank| self.shared.is_none() || node.binary_search(&rank).is_err();
        let pace = Pace::Flowing { round_bytes: self.round_bytes };
        let within_node = self.shared.as_ref().map(|(others, pulls)| {
            let [from, to] = [(from, step.from.cells), (to, step.to.cells)];
            let ends = if *pulls { [to, from] } else { [from, to] };
            SharedCopy::new(ends, others, *pulls, self.round_bytes)
        });
        (
            CopyPlan::between(to, step.to.cells, from, step.from.cells, pace, needs_messages),
            within_node,
        )
    }
}

/// Puts an `array` of the plan's own in shared memory, if that serves most of its moves' cells. Each of
/// `moves` has its place in this array, and the layout and the place of its other end. Collective.
pub(super) fn share(
    array: &mut Storage,
    moves: &[(RoutePlace, WideLayout, RoutePlace)],
) -> Result<Option<OtherParts>> {
    let layout = array.layout.clone();
    let context = layout.context();
    let bytes = layout.domain().len() / context.ranks() * array.memory().element_bytes;
    if moves.is_empty() || bytes < LEAST_SHARED_BYTES {
        return Ok(None);
    }
    let partners = moves.iter().flat_map(|(here, other, there)| {
        let cells = there.cells.intersection(&other.owned());
        layout.partition().overlaps(&cells.shifted(here.cells.begin() - there.cells.begin()))
    });
    let partners =
        Vec::from_iter(partners.map(|(rank, _)| rank).filter(|&rank| rank != context.rank()));
    let near = partners.iter().filter(|rank| context.node().1.binary_search(rank).is_ok()).count();
    if context.communicator().all_reduce(u8::from(2 * near >= partners.len()), u8::min)? == 0 {
        return Ok(None);
    }
    let offer = array.share();
    OtherParts::map(array, offer, &|rank| partners.contains(&rank))
}

#[cfg(test)]
mod tests {
    use crate::comm::threads::NODE;
    use crate::fft::{Fft, Transform};
    use crate::prelude::*;

    /// Each row of three or four ranks has half of its partners on its own node, or more.
    #[test]
    fn lines_may_be_partly_on_another_node() {
        let transformed = |ranks, on_a_node: usize| {
            let job = Job::new().ranks(ranks).device(DeviceKind::Serial);
            job.try_run(|context| {
                NODE.set((context.rank() / on_a_node) as u8);
                let context = Context::new(context.communicator().clone(), Device::serial())?;
                let layout = Layout::builder([64, 60, 70]).build(&context)?;
                let mut u = Field::from_fn(&layout, |i| ((i[0] * i[1] + 7 * i[2]) as f64).sin())?;
                let mut fft = Fft::<f64, Complex<f64>, 3>::new(&layout, [Transform::Fourier; 3])?;
                let mut spectrum = Field::zeros(fft.spectrum_layout())?;
                fft.forward(&u, &mut spectrum)?;
                fft.inverse(&spectrum, &mut u)?;
                Ok((spectrum.to_global()?, u.to_global()?))
            })
        };
        let alone = transformed(1, 1).unwrap().remove(0);
        for (ranks, on_a_node) in [(6, 3), (8, 4), (12, 6)] {
            assert!(transformed(ranks, on_a_node).unwrap()[0] == alone, "{ranks} ranks");
        }
    }
}
