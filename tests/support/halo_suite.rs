//! Seeded random halo cases, for any ranks on any device. Ghosts are checked against a function of
//! the global index.

use fastrand::Rng;
use halofield::prelude::*;
use halofield::{Element, Result};

use crate::samples::{assert_cells, field_of, read_cells, sample, sample_field};

/// The settings of a field.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid<const D: usize> {
    pub(crate) shape: [usize; D],
    pub(crate) periodic: [bool; D],
    pub(crate) width: usize,
    /// Otherwise the walls are untouched.
    pub(crate) mirrored: bool,
}

impl<const D: usize> Grid<D> {
    /// Small enough that ranks are often empty, or thinner than their ghosts.
    pub(crate) fn random(rng: &mut Rng) -> Self {
        let (longest, widest) = [(30, 5), (12, 4), (7, 3), (4, 2)][D - 1];
        Self {
            shape: [(); D].map(|()| rng.usize(1..=longest)),
            periodic: [(); D].map(|()| rng.bool()),
            width: rng.usize(0..=widest).max(rng.usize(0..=1)),
            mirrored: rng.u8(..3) != 0,
        }
    }

    pub(crate) fn layout(&self, context: &Context) -> Result<Layout<D>> {
        Layout::builder(self.shape).periodic(self.periodic).ghost_width(self.width).build(context)
    }

    pub(crate) fn field<T: Element>(&self, layout: &Layout<D>, salt: u64) -> Result<Field<T, D>> {
        let mut field = sample_field(&layout.with_ghost_width(self.width)?, salt)?;
        field.set_walls(if self.mirrored { Wall::mirror() } else { Wall::untouched() })?;
        Ok(field)
    }

    /// What a cell or a filled ghost holds.
    pub(crate) fn value<T: Element>(&self, mut index: Index<D>, salt: u64) -> T {
        for axis in 0..D {
            let (at, extent) = (&mut index[axis], self.shape[axis] as i64);
            while !(0..extent).contains(at) {
                *at = match (self.periodic[axis], self.mirrored) {
                    (true, _) => at.rem_euclid(extent),
                    (false, true) if *at < 0 => -1 - *at,
                    (false, true) => 2 * extent - 1 - *at,
                    _ => return T::zeroed(),
                };
            }
        }
        sample(index, salt)
    }

    /// Checks the owned cells and the faces, and the edges and corners too if `corners`.
    pub(crate) fn assert_ghosts<T: Element>(
        &self,
        field: &Field<T, D>,
        salt: u64,
        corners: bool,
    ) -> Result<()> {
        let (begin, end) = (field.owned().begin(), field.owned().end());
        let axes_outside =
            |i: &Index<D>| (0..D).filter(|&a| !(begin[a]..end[a]).contains(&i[a])).count();
        let cells = field.layout().with_ghosts().iter();
        let cells: Vec<_> = cells.filter(|i| corners || axes_outside(i) <= 1).collect();
        for (&i, value) in cells.iter().zip(read_cells(field, &cells)?) {
            let owned = field.owned();
            assert_eq!(value, self.value(i, salt), "{i} near {owned}, corners {corners}, {self:?}");
        }
        Ok(())
    }
}

/// The same on every rank, and different for each number of them.
fn rng(context: &Context, seed: u64) -> Rng {
    Rng::with_seed(seed << 8 | context.ranks() as u64)
}

/// Fills two fields of different types and widths at once, whole or faces only.
fn fill_two<A: Element, B: Element, const D: usize>(
    context: &Context,
    rng: &mut Rng,
) -> Result<()> {
    let grid = Grid::<D>::random(rng);
    let other = Grid { shape: grid.shape, periodic: grid.periodic, ..Grid::random(rng) };
    let (layout, corners) = (grid.layout(context)?, rng.bool());
    let (a, b) = (grid.field::<A>(&layout, 1)?, other.field::<B>(&layout, 2)?);
    let halo = Halo::of(&a).and(&b);
    let halo = if corners { halo } else { halo.faces_only() };
    if rng.bool() {
        halo.fill()?;
    } else {
        let pending = halo.start()?;
        assert_cells(&a, &|i| sample(i, 1))?;
        pending.finish()?;
    }
    grid.assert_ghosts(&a, 1, corners)?;
    other.assert_ghosts(&b, 2, corners)
}

pub(crate) fn random_fills(context: &Context, rounds: usize) -> Result<()> {
    let rng = &mut rng(context, 1);
    for _ in 0..rounds {
        fill_two::<i64, [u32; 3], 1>(context, rng)?;
        fill_two::<i32, Complex<f64>, 2>(context, rng)?;
        fill_two::<Vector<f32, 3>, i64, 3>(context, rng)?;
        fill_two::<u32, u32, 4>(context, rng)?;
    }
    Ok(())
}

/// A stencil with two random offsets, of which it exchanges only what they need.
fn read_at_offsets<const D: usize>(context: &Context, rng: &mut Rng) -> Result<()> {
    let grid = Grid::<D>::random(rng);
    let u = grid.field::<i64>(&grid.layout(context)?, 3)?;
    let (mut out, width, faces) = (u.zeros_like()?, grid.width as i64, rng.bool());
    let [first, second] = [(); 2].map(|()| match faces {
        true => Index::splat(0).shifted(rng.usize(..D), if rng.bool() { width } else { -width }),
        false => Index([(); D].map(|()| rng.i64(-width..=width))),
    });
    stencil("offsets", kernel!(|i| out[i] = (u[i + first] << 32) + u[i + second]))?;
    assert_cells(&out, &|i| {
        (grid.value::<i64>(i + first, 3) << 32) + grid.value::<i64>(i + second, 3)
    })
}

pub(crate) fn random_stencils(context: &Context, rounds: usize) -> Result<()> {
    let rng = &mut rng(context, 2);
    for _ in 0..rounds {
        read_at_offsets::<1>(context, rng)?;
        read_at_offsets::<2>(context, rng)?;
        read_at_offsets::<3>(context, rng)?;
    }
    Ok(())
}

/// The bits of every cell after some steps of a non-linear diffusion, and then those of their sum.
pub(crate) fn diffusion_bits(context: &Context) -> Result<Vec<u64>> {
    let layout = Layout::builder([9, 14, 11]).periodic([true, false, true]).build(context)?;
    let mut u = field_of(&layout, &|i| sample::<f64, 3>(i, 4) / 1e6)?;
    u.set_walls(Wall::mirror())?;
    let mut next = u.zeros_like()?;
    for _ in 0..6 {
        stencil(
            "diffuse",
            kernel!(|i| {
                let mut around = -6.0 * u[i];
                for axis in 0..3 {
                    around += u[i.up(axis)] + u[i.down(axis)];
                }
                next[i] = u[i] + 0.1 * around / (1.0 + u[i + [1, -1, 1]] * u[i]);
            }),
        )?;
        std::mem::swap(&mut u, &mut next);
    }
    Ok(u.to_global()?.into_iter().chain([u.sum()?]).map(f64::to_bits).collect())
}
