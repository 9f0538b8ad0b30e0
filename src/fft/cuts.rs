//! Chooses slabs or pencils for each move of a transform, by a model of its time.
//!
//! The candidates are grids of ranks in row-major order, so a move between two of them can stay within
//! the rows or the columns of the grid. Costs count in the time that a rank takes to copy one number.

use std::array::from_fn;
use std::ops::Range;

use crate::layout::{AXES, WidePartition};

const TRANSFORM: f64 = 2.0;
const SENDING: f64 = 3.0;
const MESSAGE: f64 = 8192.0;

/// With so many partners each message costs twice as much, which keeps large jobs from slabs.
const CROWD: f64 = 64.0;

/// Rows of fewer numbers fill neither vector registers nor a GPU's loads.
const SHORTEST_ROW: usize = 16;
const SHORT_ROWS: f64 = 8.0;

/// A grid may give its fullest rank so much more than the mean.
const WORST_IMBALANCE: f64 = 1.34;

/// The ranks whose boxes stand for all.
const SAMPLES: usize = 8;

type Slabs = [usize; AXES];

/// A box as fractions of each axis.
type Share = [[f64; 2]; AXES];

pub(super) struct Model<'a> {
    pub(super) ranks: usize,
    pub(super) axes: Range<usize>,
    /// The extents of the values just before an axis is transformed.
    pub(super) shape_before: &'a dyn Fn(usize) -> [usize; AXES],
}

impl Model<'_> {
    /// The best grid that leaves `axis` whole after the cuts of `now`, unless none is even enough.
    pub(super) fn best_grid(&self, now: &WidePartition, axis: usize) -> Option<Slabs> {
        let domain = now.domain();
        let fraction =
            |axis: usize, at: i64| (at - domain.begin()[axis]) as f64 / domain.shape()[axis] as f64;
        let shares = self.samples().map(|rank| {
            let owned = now.owned(rank);
            from_fn(|a| [owned.begin()[a], owned.end()[a]].map(|at| fraction(a, at)))
        });
        self.best_move(&shares, axis).map(|(slabs, _)| slabs)
    }

    fn samples(&self) -> [usize; SAMPLES] {
        from_fn(|sample| (sample * self.ranks / SAMPLES + sample * 2) % self.ranks)
    }

    /// Also gives the cost of all that is left.
    fn best_move(&self, from: &[Share; SAMPLES], axis: usize) -> Option<(Slabs, f64)> {
        let shape = (self.shape_before)(axis);
        let mean = shape.iter().map(|&extent| extent as f64).product::<f64>() / self.ranks as f64;
        let grids = self.grids(axis).filter(|slabs| {
            (0..AXES).all(|a| slabs[a] <= shape[a])
                && fullest(shape, *slabs) <= WORST_IMBALANCE * mean
        });
        let with_cost = |slabs| {
            let to = self.samples().map(|rank| share_of(rank, slabs));
            let moves =
                from.iter().zip(&to).map(|(from, to)| move_cost(from, to, fullest(shape, slabs)));
            (slabs, moves.sum::<f64>() / SAMPLES as f64 + self.cost_from(slabs, &to, axis))
        };
        grids.map(with_cost).min_by(|(_, a), (_, b)| a.total_cmp(b))
    }

    /// Of the transforms along `axis` and those before it, beginning with these cuts.
    fn cost_from(&self, slabs: Slabs, shares: &[Share; SAMPLES], axis: usize) -> f64 {
        let shape = (self.shape_before)(axis);
        let cells = fullest(shape, slabs);
        if slabs[axis] > 1 {
            let uneven = cells * (1.0 + SENDING + TRANSFORM) + MESSAGE * self.ranks as f64;
            return self.best_move(shares, axis).map_or(uneven, |(_, cost)| cost);
        }
        let across = slabs[AXES - 1];
        let has_short_rows = across > 1 && shape[AXES - 1] / across < SHORTEST_ROW;
        let rest =
            if axis > self.axes.start { self.cost_from(slabs, shares, axis - 1) } else { 0.0 };
        cells * (TRANSFORM + if has_short_rows { SHORT_ROWS } else { 0.0 }) + rest
    }

    /// All that leave `axis` whole.
    fn grids(&self, axis: usize) -> impl Iterator<Item = Slabs> {
        let mut others = self.axes.clone().filter(|&other| other != axis);
        let (first, second, ranks) = (others.next(), others.next(), self.ranks);
        let small = (1..=ranks.isqrt()).filter(move |&count| ranks.is_multiple_of(count));
        let grid = move |count: usize| {
            from_fn(|a| match Some(a) {
                a if a == first => ranks / count,
                a if a == second => count,
                _ => 1,
            })
        };
        let grids = small.flat_map(move |count| [count, ranks / count]).map(grid);
        grids.filter(move |slabs: &Slabs| slabs.iter().product::<usize>() == ranks)
    }
}

fn fullest(shape: [usize; AXES], slabs: Slabs) -> f64 {
    (0..AXES).map(|axis| shape[axis].div_ceil(slabs[axis]) as f64).product()
}

fn share_of(mut rank: usize, slabs: Slabs) -> Share {
    let mut share = [[0.0; 2]; AXES];
    for axis in (0..AXES).rev() {
        let slab = rank % slabs[axis];
        share[axis] = [slab, slab + 1].map(|end| end as f64 / slabs[axis] as f64);
        rank /= slabs[axis];
    }
    share
}

/// For a rank that has so many `cells` afterwards.
fn move_cost(from: &Share, to: &Share, cells: f64) -> f64 {
    let mut kept = 1.0;
    let mut partners = 1.0;
    for ([begin, end], [low, high]) in from.iter().zip(to) {
        kept *= (end.min(*high) - begin.max(*low)).max(0.0) / (high - low);
        partners *= ((end - begin) / (high - low) - 0.01).ceil().max(1.0);
    }
    cells * (1.0 + SENDING * (1.0 - kept)) + MESSAGE * partners * (1.0 + partners / CROWD)
}
