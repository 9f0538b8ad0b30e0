//! Layouts in which the ranks have about equal shares of a weight.

use super::storage::Storage;
use super::wide_layout::WideLayout;
use super::{Field, Layout};
use crate::context::Place;
use crate::dispatch::shape::parts::slabs;
use crate::error::{Result, bail};
use crate::kernel::scalar::Scalar;
use crate::layout::{Cells, Centring, WidePartition};

/// The whole number that the greatest weight becomes, unless the sum of all could then overflow.
const FINEST_SCALE: u64 = 1 << 31;

impl<const D: usize> Layout<D> {
    /// This layout with cuts that give each rank about the same sum of `weight`. Collective.
    ///
    /// `weight` is a cell-centred field on this mesh, with any cuts and on any device. The result
    /// depends on neither. Only splittable axes are cut, and no rank is left empty while there are
    /// cells for it. If all weights are 0, the cuts are those of a new layout.
    ///
    /// ```
    /// use halofield::prelude::*;
    ///
    /// Job::new().ranks(2).try_run(|context| {
    ///     let even = Layout::builder([8]).build(context)?;
    ///     let mut cost = Field::from_fn(&even, |i| if i[0] < 2 { 3.0 } else { 1.0 })?;
    ///     let balanced = even.balanced(&cost)?;
    ///     assert_eq!(balanced.partition().owned(0), IndexBox::new(0, 2)?);
    ///     cost.move_to(&balanced)
    /// })?;
    /// # Ok::<(), halofield::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a weight is negative, infinite or NaN; `weight` has another mesh, centring or
    /// communicator; the ranks gave different arguments; the host has no room for 4 bytes a cell;
    /// or a rank or a device has failed.
    pub fn balanced<W: Scalar>(&self, weight: &Field<W, D>) -> Result<Self> {
        let to_float = |bytes: &[u8], floats: &mut Vec<f64>| {
            floats.extend(bytemuck::cast_slice::<u8, W>(bytes).iter().map(|&value| f64::of(value)));
        };
        self.0.balanced(&CellWeights { field: &weight.storage, to_float: &to_float }).map(Self)
    }
}

/// A field of numbers of any type.
struct CellWeights<'a> {
    field: &'a Storage,
    to_float: &'a dyn Fn(&[u8], &mut Vec<f64>),
}

impl CellWeights<'_> {
    /// Lends this rank's in row-major order, a box at a time.
    fn in_slabs(&self, take: &mut dyn FnMut(Cells, &[f64]) -> Result<()>) -> Result<()> {
        let mut floats = Vec::new();
        for cells in slabs(self.field.layout.owned(), size_of::<f64>()) {
            let mut words = vec![0u64; cells.len()];
            let bytes =
                &mut bytemuck::cast_slice_mut(&mut words)[..cells.len() * self.field.element_bytes];
            self.field.read_owned(cells, bytes)?;
            floats.clear();
            (self.to_float)(bytes, &mut floats);
            take(cells, &floats)?;
        }
        Ok(())
    }
}

impl WideLayout {
    fn balanced(&self, weights: &CellWeights) -> Result<Self> {
        let context = self.context();
        let splittable = self.splittable();
        let weighed = &weights.field.layout;
        let checked = self.check_weighs_cells(weighed).and_then(|()| {
            let cells_of = |rank| weighed.partition().owned(rank).len();
            let room = context.reserve(Place::Host, |rank| cells_of(rank) * size_of::<u32>());
            let room = room.map_err(|error| error.context("a copy of the weights does not fit"))?;
            Ok((room, greatest_own_weight(weights)?))
        });
        let (_room, greatest) = self.agree_on(
            format_args!(
                "balances {}, splittable {:?}, by {}",
                self.description(),
                &splittable[self.axes()],
                weights.field.description()
            ),
            checked,
        )?;
        let _call = weights.field.begin("the balancing");
        let ranks = context.communicator();
        let greatest = ranks.all_reduce(greatest, f64::max)?;
        let periodic = self.partition().periodic();
        let even = WidePartition::new(
            self.dimensions(),
            weighed.domain(),
            ranks.ranks(),
            periodic,
            splittable,
        )?;
        if greatest == 0.0 {
            return Ok(self.with_cuts(even));
        }
        let whole = ranks.agree(whole_weights(weights, greatest))?;
        let weighted = even.weighted(splittable, &mut |planes| {
            planes.add(weighed.owned(), &whole);
            let all = ranks.all_reduce_bytes(bytemuck::cast_slice(&planes.sums).to_vec(), add)?;
            planes.sums = bytemuck::pod_collect_to_vec(&all);
            Ok(())
        })?;
        Ok(self.with_cuts(weighted))
    }

    fn check_weighs_cells(&self, weight: &Self) -> Result<()> {
        self.check_same_ranks(weight)?;
        if weight.mesh() != self.mesh() || weight.centring() != Centring::CELL {
            bail!(
                InvalidInput,
                "weights on {weight:?} cannot balance {self:?}; give one for each cell centre of \
                 the same mesh"
            );
        }
        Ok(())
    }
}

fn greatest_own_weight(weights: &CellWeights) -> Result<f64> {
    let mut greatest = 0.0;
    weights.in_slabs(&mut |cells, values| {
        if let Some(position) =
            values.iter().position(|value| !(0.0..f64::INFINITY).contains(value))
        {
            bail!(
                InvalidInput,
                "the weight of cell {} is {}; weights must be finite and at least 0",
                cells.nth(position).shown(weights.field.layout.dimensions()),
                values[position]
            );
        }
        greatest = values.iter().copied().fold(greatest, f64::max);
        Ok(())
    })?;
    Ok(greatest)
}

/// This rank's weights as whole numbers, whose sums do not depend on who adds which. Each is at
/// least 1, so that a region without weight is divided by its cells.
fn whole_weights(weights: &CellWeights, greatest: f64) -> Result<Vec<u32>> {
    let layout = &weights.field.layout;
    let scale = FINEST_SCALE.min((1 << 62) / layout.domain().len() as u64) as f64;
    let mut whole = Vec::with_capacity(layout.owned().len());
    weights.in_slabs(&mut |_, values| {
        whole.extend(values.iter().map(|value| 1 + (value / greatest * scale) as u32));
        Ok(())
    })?;
    Ok(whole)
}

/// Adds two lists of `u64`.
fn add(left: &[u8], right: &[u8]) -> Vec<u8> {
    let pairs = left.as_chunks().0.iter().zip(right.as_chunks().0);
    pairs
        .flat_map(|(&a, &b)| (u64::from_ne_bytes(a) + u64::from_ne_bytes(b)).to_ne_bytes())
        .collect()
}
