//! Chooses the cheapest loop that keeps a launch within its arrays.

use std::any::Any;

use crate::dispatch::capture::check::Limits;
use crate::dispatch::capture::cursor::Slot;
use crate::dispatch::capture::loops::Rows;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::shape::frame::Range;
use crate::dispatch::shape::guard::{Fault, Guard};
use crate::error::Error;
use crate::layout::AXES;

/// For fewer cells, the checks cost less than working out new bounds would.
const WORTH_BOUNDING: usize = 256;

pub(super) struct Checks<'a> {
    pub(super) rows: Rows<'a>,
    /// The checked arrays whose reads the range and the kernel's branches keep within bounds.
    bounded: Vec<usize>,
}

impl<'a> Checks<'a> {
    pub(super) fn of(launch: &Launch<'a>, range: &Range) -> Self {
        let code = match launch.has_split_arrays() {
            true => launch.code.by_component().expect("any other kernel gets whole cells"),
            false => launch.code,
        };
        let is_audited = launch.device.audits_reads;
        let has_gaps = range.step()[AXES - 1] != 1 && launch.frame.team.is_none();
        let has_gaps = has_gaps || launch.has_gaps();
        let bounded = bounded_arrays(launch);
        launch.report_checks(&bounded);
        let is_unproved = |guard: &&Guard| guard.checked && !bounded.contains(&guard.array);
        let mut unproved = launch.guards.iter().filter(is_unproved).peekable();
        let needs_checks = unproved.peek().is_some();
        let may_stray =
            |guard: &Guard| launch.arguments.straying.unbounded_shr(guard.array as u32) & 1 == 1;
        let only_strays = needs_checks
            && !(has_gaps || is_audited)
            && unproved.all(may_stray)
            && launch.guards.iter().all(|guard| !may_stray(guard) || Limits::may_stray(guard));
        let typed = launch.typed.as_ref().filter(|_| only_strays);
        let rows = typed.and_then(|typed| code.straying_rows(typed.may_be_masked));
        Self { rows: rows.unwrap_or(code.rows(needs_checks || has_gaps, is_audited)), bounded }
    }

    /// Turns off the tests that are not needed.
    pub(super) fn spare(&self, launch: &Launch, slots: &mut [Slot]) {
        for &array in &self.bounded {
            slots[array].limits.is_tested = launch.guards[array].is_audited;
        }
    }

    /// The error for what stopped the kernel.
    pub(super) fn explain(&self, launch: &Launch, payload: &(dyn Any + Send)) -> Error {
        match payload.downcast_ref::<Fault>().filter(|fault| self.bounded.contains(&fault.array)) {
            Some(fault) => {
                let mut proved = launch.guards[fault.array].clone();
                proved.checked = false;
                proved.explain(launch.label, launch.dimensions, fault)
            }
            None => launch.explain_panic(payload),
        }
    }
}

fn bounded_arrays(launch: &Launch) -> Vec<usize> {
    let checked = launch.guards.iter().filter(|guard| guard.checked);
    let is_worth = launch.code.has_proved_rows() && launch.frame.range.len() >= WORTH_BOUNDING;
    let is_tried = (is_worth || launch.device.audits_reads)
        && checked.clone().next().is_some()
        && launch.frame.team.is_none();
    let bounds = is_tried.then(|| launch.bounds(launch.frame.range.hull()));
    let Some(bounds) = bounds.flatten() else { return Vec::new() };
    let is_bounded = |guard: &&Guard| {
        bounds
            .0
            .get(guard.array)
            .is_some_and(|reads| reads.iter().all(|read| guard.allows_within(read)))
    };
    checked.filter(is_bounded).map(|guard| guard.array).collect()
}
