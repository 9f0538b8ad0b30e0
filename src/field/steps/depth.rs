//! Whether a deep halo is right and pays, and how deep.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::may_reorder;
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::plan::launch::Launch;
use crate::error::Result;
use crate::field::storage::Storage;
use crate::field::wide_layout::WideLayout;
use crate::kernel::lower::Capture;
use crate::layout::{AXES, Index, Layers, WideIndex};

const MOST_STEPS: usize = 8;

/// Fewer do not repay the copies.
const FEWEST_STEPS: usize = 16;

// Times in a kernel's operations, fitted to MPI ranks on one machine.
const PER_EXCHANGE: f64 = 5e5;
const PER_CELL_SENT: f64 = 130.0;
const WORTH_IT: f64 = 0.95;

/// The steps for each exchange, and how far each reaches into other ranks' cells. Collective.
/// The first two `fields` are those that are stepped.
pub(super) fn agree(
    launch: &Launch,
    fields: &[(&Storage, Layers)],
    count: usize,
) -> Result<Option<(usize, WideIndex)>> {
    let layout = &fields[0].0.layout;
    let shape = fields[0].1;
    let ranks = layout.context().communicator();
    let owned = layout.owned();
    let domain = layout.domain();
    let fewest = if launch.device.caches.forced.is_some() { 2 } else { FEWEST_STEPS };
    if ranks.ranks() == 1 || count < fewest {
        return Ok(None);
    }
    let wish = if may_repeat(launch, fields) { wish(launch, layout, shape) } else { 1 };
    // A kernel that has captured something of its rank cannot stand in for a neighbour's.
    let captures = fingerprint(launch.arguments);
    let mut votes = [1; 3 + AXES];
    votes[..3].copy_from_slice(&[wish as u64, captures, !captures]);
    for axis in 0..AXES {
        votes[3 + axis] =
            u64::from(owned.is_empty() || owned.shape()[axis] == domain.shape()[axis]);
    }
    let [depth, least, not_most, is_whole @ ..] =
        ranks.all_reduce(votes, |a, b| std::array::from_fn(|n| a[n].min(b[n])))?;
    let growth = Index::from_fn(|axis| (1 - is_whole[axis] as i64) * shape.depth[axis]);
    let pays = depth > 1 && growth != Index::splat(0);
    Ok((pays && least == !not_most).then_some((depth as usize, growth)))
}

/// Whether this rank can compute its neighbours' cells, given their fields.
fn may_repeat(launch: &Launch, fields: &[(&Storage, Layers)]) -> bool {
    let centring = fields[0].0.layout.centring();
    let suits = |(number, (field, shape)): (usize, &(&Storage, Layers))| {
        let needs_no_walls = number >= 2 && shape.axes() == 0;
        field.layout.centring() == centring
            && (needs_no_walls || field.walls.only_reflect(&field.layout))
    };
    launch.device.capabilities().tiles_steps_in_cache
        && may_reorder(launch, [fields[0].0, fields[1].0])
        && fields[0].0.layout.ghost_width() == fields[1].0.layout.ghost_width()
        && launch
            .arrays()
            .iter()
            .all(|array| array.field.is_some() && array.ty.dimensions == launch.dimensions)
        && fields.iter().enumerate().all(suits)
}

/// The steps for each exchange that suit this rank best.
fn wish(launch: &Launch, layout: &WideLayout, shape: Layers) -> usize {
    let owned = layout.owned();
    let device = &launch.device;
    if let Some((depth, _)) = device.caches.forced {
        return depth;
    }
    let is_cut = |axis: usize| owned.shape()[axis] < layout.domain().shape()[axis];
    let growth = Index::from_fn(|axis| i64::from(is_cut(axis)) * shape.depth[axis]);
    let bytes: usize = launch.arrays().iter().map(|array| array.ty.element.bytes()).sum();
    let fits = |&depth: &usize| {
        let width = depth * shape.depth.0.into_iter().max().unwrap_or(0) as usize;
        let bytes = owned.grown_by_axis(layout.depth(width)).len().saturating_mul(bytes);
        depth == 1 || bytes <= 3 * device.threads() * device.caches.near_bytes()
    };
    let per_cell = launch.typed.as_ref().map_or(1, |typed| typed.cost) as f64;
    let cost = |depth: usize| {
        let cells = |steps: usize| owned.grown_by_axis(growth * steps as i64).len() as f64;
        let computed: f64 = (0..depth).map(cells).sum();
        let work = computed * per_cell + (cells(depth) - cells(0)) * PER_CELL_SENT;
        let time = (work / device.threads() as f64 + PER_EXCHANGE) / depth as f64;
        if depth == 1 { WORTH_IT * time } else { time }
    };
    (1..=MOST_STEPS).filter(fits).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(1)
}

/// Equal on ranks whose kernels have captured the same values.
fn fingerprint(arguments: &Arguments) -> u64 {
    let mut hasher = DefaultHasher::new();
    arguments.parameters.hash(&mut hasher);
    for capture in &arguments.captures {
        if let Capture::Constant(_, words) = capture {
            words.hash(&mut hasher);
        }
    }
    hasher.finish()
}
