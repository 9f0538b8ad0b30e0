//! A k-d tree over a box, cut where an expression's bounds leave the most in doubt.
//!
//! The bounds hold everywhere, so a foil or a small sphere is found wherever it is. The tree gives
//! the integral, and is the envelope under which a density is sampled by rejection.

use std::array::from_fn;
use std::collections::{BinaryHeap, VecDeque};

use halofield::random::uniform;

use crate::expression::{Bounds, Expression};

/// The lower and the upper corner. They are 0 on the axes that a run lacks.
pub(crate) type Corners = [[f64; 3]; 2];

/// A box that is so small a share of the whole is cut no further.
const LEAST_SHARE: f64 = 1e-30;

/// The pairs of places at which any box is evaluated.
const LEAST_PAIRS: u64 = 4;

pub(crate) struct Subdivision {
    expression: Expression,
    /// A node comes before its children.
    nodes: Vec<Node>,
    /// The leaves by their doubt. Floats that are not negative have the order of their bits.
    doubtful: BinaryHeap<(u64, usize)>,
    /// The leaves without finite bounds, from the largest.
    unbounded: VecDeque<usize>,
}

struct Node {
    corners: Corners,
    /// Of the whole volume.
    share: f64,
    bounds: Bounds,
    /// The axis, and the first of the two children.
    cut: Option<(usize, usize)>,
    /// How often sampling comes here, in proportion.
    weight: f64,
}

/// What evaluating the expression in all leaves has found.
pub(crate) struct Survey {
    pub(crate) mean: f64,
    /// The mean of the magnitude.
    pub(crate) size: f64,
    /// The place of the least value, or of one that is not finite, and that value.
    pub(crate) worst: ([f64; 3], f64),
    pub(crate) peak: f64,
    /// The share of the tries at sampling that succeed.
    pub(crate) acceptance: f64,
}

impl Node {
    fn doubt(&self) -> f64 {
        (self.bounds.high - self.bounds.low) * self.share
    }

    fn is_bounded(&self) -> bool {
        (self.bounds.high - self.bounds.low).is_finite()
    }

    /// Whether its mean is surely near the estimate, so that sampling can stay in it.
    fn is_tight(&self) -> bool {
        2.0 * self.bounds.low >= self.bounds.high
    }

    fn place(&self, shares: [f64; 3]) -> [f64; 3] {
        let [lower, upper] = self.corners;
        from_fn(|axis| lower[axis] + shares[axis] * (upper[axis] - lower[axis]))
    }

    /// In pairs that are opposite about the centre, whose mean is exact for a slope.
    fn probes(&self, pairs: u64) -> impl Iterator<Item = [f64; 3]> {
        // By the place, so that the errors of like cells cancel.
        let words = self.corners.as_flattened().iter().map(|x| x.to_bits());
        let seed = words.fold(0u64, |seed, word| seed.rotate_left(11) ^ word);
        (0..pairs).flat_map(move |pair| {
            let shares: [f64; 3] = from_fn(|axis| uniform(seed, pair, axis as u64));
            [shares, shares.map(|share| 1.0 - share)].map(|shares| self.place(shares))
        })
    }
}

impl Subdivision {
    /// With one leaf.
    pub(crate) fn new(expression: &Expression, corners: Corners) -> Self {
        let mut tree = Self {
            expression: expression.clone(),
            nodes: Vec::new(),
            doubtful: BinaryHeap::new(),
            unbounded: VecDeque::new(),
        };
        tree.add(tree.node(corners, 1.0));
        tree
    }

    /// Cuts until there are so many `leaves`, or nothing is in doubt.
    pub(crate) fn refine(&mut self, leaves: usize) {
        // A pole along a line would take all cuts, so after half of them probes stand in for bounds.
        while let Some(number) = self.unbounded.pop_front() {
            if self.nodes.len() >= leaves || !self.cut(number) {
                self.guess_bounds(number);
            }
        }
        while self.nodes.len() < 2 * leaves {
            let Some((_, number)) = self.doubtful.pop() else { break };
            self.cut(number);
            while let Some(child) = self.unbounded.pop_front() {
                self.guess_bounds(child);
            }
        }
    }

    fn node(&self, corners: Corners, share: f64) -> Node {
        Node { corners, share, bounds: self.expression.bounds(&corners), cut: None, weight: 0.0 }
    }

    fn add(&mut self, node: Node) {
        match node.is_bounded() {
            true if node.doubt() == 0.0 => {}
            true => self.doubtful.push((node.doubt().to_bits(), self.nodes.len())),
            false => self.unbounded.push_back(self.nodes.len()),
        }
        self.nodes.push(node);
    }

    fn guess_bounds(&mut self, number: usize) {
        let node = &self.nodes[number];
        let values = node.probes(LEAST_PAIRS).map(|x| self.expression.density_at(&x));
        let most = values.filter(|value| value.is_finite()).map(f64::abs).fold(0.0, f64::max);
        self.nodes[number].bounds = Bounds { may_be_nan: true, ..Bounds::between(0.0, 4.0 * most) };
        self.doubtful.push((self.nodes[number].doubt().to_bits(), number));
    }

    /// Halves a leaf along the axis that takes the most doubt away, or else along its longest.
    fn cut(&mut self, number: usize) -> bool {
        let Node { corners: [lower, upper], share, .. } = self.nodes[number];
        let [start, end] = self.nodes[0].corners;
        let halves = |axis: usize| {
            let middle = lower[axis].midpoint(upper[axis]);
            let at_middle =
                |corner: [f64; 3]| from_fn(|a| if a == axis { middle } else { corner[a] });
            let halves = [[lower, at_middle(upper)], [at_middle(lower), upper]];
            (lower[axis] < middle && middle < upper[axis] && share > LEAST_SHARE)
                .then(|| (axis, halves.map(|corners| self.node(corners, 0.5 * share))))
        };
        // A pole is closed in on from all sides, along the axes on which a slice is clear of it.
        let has_a_clear_slice = |axis: usize| {
            [lower, upper].into_iter().any(|end| {
                let mut slice = [lower, upper];
                slice.iter_mut().for_each(|corner| corner[axis] = end[axis]);
                self.node(slice, 0.0).is_bounded()
            })
        };
        let cost = |(axis, halves): &(usize, [Node; 2])| {
            let doubt: f64 = halves.iter().map(|half| half.doubt().abs()).sum();
            let length = (upper[*axis] - lower[*axis]) / (end[*axis] - start[*axis]);
            match self.nodes[number].is_bounded() {
                true => doubt * (1.0 - 0.01 * length.log2()),
                false => f64::from(!has_a_clear_slice(*axis)) - length,
            }
        };
        let choices = (0..3).filter(|&axis| self.expression.uses(axis)).filter_map(halves);
        let Some((axis, halves)) = choices.min_by(|a, b| cost(a).total_cmp(&cost(b))) else {
            return false;
        };
        self.nodes[number].cut = Some((axis, self.nodes.len()));
        halves.into_iter().for_each(|half| self.add(half));
        true
    }

    fn leaves(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.cut.is_none())
    }

    /// How far apart the bounds on the mean are.
    pub(crate) fn doubt(&self) -> f64 {
        self.leaves().map(Node::doubt).sum()
    }

    /// The middle of each leaf along `axis`.
    pub(crate) fn middles(&self, axis: usize) -> Vec<f64> {
        self.leaves().map(|leaf| leaf.place([0.5; 3])[axis]).collect()
    }

    /// Shares about so many `pairs` of probes among the leaves by their doubt, and prepares sampling.
    pub(crate) fn survey(&mut self, pairs: f64) -> Survey {
        let doubt = self.doubt();
        let mut mean = 0.0;
        let mut size = 0.0;
        let mut peak = 0.0f64;
        let mut worst = ([0.0; 3], f64::MAX);
        for number in (0..self.nodes.len()).rev() {
            let node = &self.nodes[number];
            if let Some((_, first)) = node.cut {
                self.nodes[number].weight = self.nodes[first].weight + self.nodes[first + 1].weight;
                continue;
            }
            let pairs = LEAST_PAIRS.max((node.doubt() / doubt * pairs) as u64);
            let mut sum = 0.0;
            for place in node.probes(pairs) {
                let value = self.expression.density_at(&place);
                if worst.1.is_finite() && (value < worst.1 || !value.is_finite()) {
                    worst = (place, value);
                }
                peak = peak.max(value);
                sum += value;
            }
            let own = sum / (2 * pairs) as f64;
            mean += own * node.share;
            size += own.abs() * node.share;
            let height = if node.is_tight() { own } else { node.bounds.high };
            self.nodes[number].weight = height.max(0.0) * node.share;
        }
        Survey { mean, size, worst, peak, acceptance: mean / self.nodes[0].weight }
    }

    /// A place that is distributed as the expression, which has been surveyed and is not negative.
    ///
    /// `draw` gives the numbers of each try: three for the place, and one for its acceptance. Even
    /// numbers in the first try give even places. A place counts as `round` leaves it. None comes
    /// if rounding takes all to where the expression is zero.
    pub(crate) fn sample(
        &self,
        draw: impl Fn(u64, usize) -> f64,
        round: impl Fn([f64; 3]) -> [f64; 3],
    ) -> Option<[f64; 3]> {
        const MOST_TRIES: u64 = 10_000;
        let mut node = &self.nodes[0];
        for attempt in 0..MOST_TRIES {
            let mut shares: [f64; 3] = from_fn(|axis| draw(attempt, axis));
            while let Some((axis, first)) = node.cut {
                let lower = self.nodes[first].weight / node.weight;
                let is_lower = shares[axis] < lower;
                let (start, width) = if is_lower { (0.0, lower) } else { (lower, 1.0 - lower) };
                shares[axis] = ((shares[axis] - start) / width).min(1.0 - f64::EPSILON);
                node = &self.nodes[first + usize::from(!is_lower)];
            }
            let place = round(node.place(shares));
            if draw(attempt, 3) * node.bounds.high < self.expression.density_at(&place) {
                return Some(place);
            }
            if !node.is_tight() || attempt > 64 {
                node = &self.nodes[0];
            }
        }
        None
    }
}
