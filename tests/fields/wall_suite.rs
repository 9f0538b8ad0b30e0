//! Seeded random walls, for any ranks on any device.

use std::array::from_fn;

use fastrand::Rng;
use halofield::prelude::*;
use halofield::{Element, Result};

use crate::samples::{field_of, read_cells, sample};

/// What is set on one face. The degree of a Robin wall is absent if it reflects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Choice {
    Untouched,
    Mirror,
    Robin(f64, f64, Option<usize>),
    Extrapolation(usize),
    Prescribed,
}

impl Choice {
    fn random(rng: &mut Rng, points: usize) -> Self {
        let degree = rng.usize(..points.min(6));
        let exact = (degree > 0 && rng.bool()).then_some(degree);
        match rng.u8(..10) {
            0 => Self::Untouched,
            1 => Self::Mirror,
            2 => Self::Prescribed,
            3 => Self::Extrapolation(degree),
            4 | 5 => Self::Robin(1.0, 0.0, exact),
            6 | 7 => Self::Robin(0.0, 1.0, exact),
            _ => Self::Robin(0.5 + rng.f64(), 0.5 + rng.f64(), exact),
        }
    }

    pub(crate) fn wall<T: Element<Component = f64>, const D: usize>(
        self,
        g: impl Fn(Vector<f64, D>, f64) -> T + Send + Sync + 'static,
    ) -> Wall<T, D> {
        let (wall, degree) = match self {
            Self::Untouched => (Wall::untouched(), None),
            Self::Mirror => (Wall::mirror(), None),
            Self::Prescribed => (Wall::prescribed(g), None),
            Self::Extrapolation(degree) => (Wall::extrapolation(degree), None),
            Self::Robin(1.0, 0.0, degree) => (Wall::dirichlet_with(g), degree),
            Self::Robin(0.0, 1.0, degree) => (Wall::neumann_with(g), degree),
            Self::Robin(a, b, degree) => (Wall::robin_with(a, b, g), degree),
        };
        degree.into_iter().fold(wall, Wall::exact_to_degree)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Case<const D: usize> {
    pub(crate) shape: [usize; D],
    pub(crate) periodic: [bool; D],
    pub(crate) nodal: [bool; D],
    pub(crate) width: usize,
    pub(crate) choices: [[Choice; 2]; D],
}

impl<const D: usize> Case<D> {
    /// Small enough that ranks are often empty, or thinner than a wall's support.
    pub(crate) fn random(rng: &mut Rng) -> Self {
        let shape = from_fn(|_| rng.usize(1..=[16, 11, 8][D - 1]));
        Self {
            shape,
            periodic: from_fn(|_| rng.u8(..4) == 0),
            nodal: from_fn(|_| rng.bool()),
            width: rng.usize(1..=4),
            choices: from_fn(|axis| from_fn(|_| Choice::random(rng, shape[axis]))),
        }
    }

    pub(crate) fn layout(&self, context: &Context) -> Result<Layout<D>> {
        let cells = Layout::builder(self.shape).periodic(self.periodic).ghost_width(self.width);
        let cells = cells.origin(from_fn(|axis| -0.25 * axis as f64 - 0.5));
        let cells = cells.spacing(from_fn(|axis| 0.11 + 0.03 * axis as f64));
        Ok(cells.build(context)?.with_centring(Centring::nodal_on(self.nodal)))
    }

    pub(crate) fn faces(&self) -> impl Iterator<Item = (usize, Side, Choice)> {
        let walled = (0..D).filter(|&axis| !self.periodic[axis]);
        walled.flat_map(|axis| [0, 1].map(|end| (axis, Side::BOTH[end], self.choices[axis][end])))
    }

    /// Noise, between walls whose data varies along them.
    fn field(&self, context: &Context) -> Result<Field<f64, D>> {
        let mut u = field_of(&self.layout(context)?, &|i| noise(i, 1))?;
        for (axis, side, choice) in self.faces() {
            u.set_wall(axis, side, choice.wall(move |x, _| 0.3 * x.norm_sqr() + axis as f64))?;
        }
        Ok(u)
    }
}

pub(crate) fn noise<const D: usize>(index: Index<D>, salt: u64) -> f64 {
    sample::<f64, D>(index, salt) / 7e5 - 0.7
}

/// The owned cells and the ghosts, which must be fresh.
pub(crate) fn all_cells<T: Element, const D: usize>(u: &Field<T, D>) -> Result<Vec<T>> {
    read_cells(u, &Vec::from_iter(u.layout().with_ghosts().iter()))
}

/// The same for stale ghosts, which only a kernel that writes them may read.
pub(crate) fn all_stale_cells<T: Element, const D: usize>(u: &mut Field<T, D>) -> Result<Vec<T>> {
    let (mut copy, cells) = (Field::<T, D>::zeros(u.layout())?, u.layout().with_ghosts());
    let copy_all = kernel!(|i| {
        copy[i] = u[i];
        u[i] = copy[i];
    });
    parallel_for("copy", cells, copy_all)?;
    all_cells(&copy)
}

/// Sets the owned cells and the ghosts.
pub(crate) fn set_all_cells<T: Element, const D: usize>(
    u: &mut Field<T, D>,
    values: &[T],
) -> Result<()> {
    let (cells, device) = (u.layout().with_ghosts(), u.layout().context().device());
    let (values, begin) = (DeviceArray::from_slice(device, cells.shape(), values)?, cells.begin());
    parallel_for("set", cells, kernel!(|i| u[i] = values[i - begin]))
}

/// A stencil, which overlaps its exchange, and then a whole fill give what one rank has.
fn matches_one_rank<const D: usize>(context: &Context, rng: &mut Rng) -> Result<()> {
    let case = Case::<D>::random(rng);
    let alone = case.field(&Context::new(Communicator::single(), context.device().clone())?)?;
    alone.fill_halo()?;
    let assert_bits = |found: Vec<f64>, cells: Vec<Index<D>>, what: &str| {
        for ((found, expected), i) in found.iter().zip(read_cells(&alone, &cells)?).zip(&cells) {
            assert_eq!(found.to_bits(), expected.to_bits(), "{what} at {i}, {case:?}");
        }
        Ok::<_, halofield::Error>(())
    };

    let (u, width) = (case.field(context)?, case.width as i64);
    let offset = match rng.bool() {
        true => Index::splat(0).shifted(rng.usize(..D), rng.i64(-width..=width)),
        false => Index(from_fn(|_| rng.i64(-width..=width))),
    };
    let (mut out, owned) = (Field::<f64, D>::zeros(u.layout())?, Vec::from_iter(u.owned().iter()));
    stencil("offset", kernel!(|i| out[i] = u[i + offset]))?;
    assert_bits(read_cells(&out, &owned)?, owned.iter().map(|&i| i + offset).collect(), "stencil")?;

    u.fill_halo()?;
    assert_bits(all_cells(&u)?, u.layout().with_ghosts().iter().collect(), "fill")
}

pub(crate) fn random_walls_match_one_rank(context: &Context, rounds: usize) -> Result<()> {
    let rng = &mut Rng::with_seed(100 + context.ranks() as u64);
    for _ in 0..rounds {
        matches_one_rank::<1>(context, rng)?;
        matches_one_rank::<2>(context, rng)?;
        matches_one_rank::<3>(context, rng)?;
    }
    Ok(())
}

/// `<fill x - fill 0, y> = <x, accumulate y>`, where each rank has ghosts of `y` of its own.
fn is_adjoint<const D: usize>(context: &Context, rng: &mut Rng) -> Result<()> {
    let case = Case::<D>::random(rng);
    let x = case.field(context)?;
    let zero = x.zeros_like()?;
    Halo::of(&x).and(&zero).fill()?;
    let (filled, offsets) = (all_cells(&x)?, all_cells(&zero)?);

    let (mut y, cells) = (case.field(context)?, Vec::from_iter(x.layout().with_ghosts().iter()));
    let before: Vec<_> = cells.iter().map(|&i| noise(i, 2 + context.rank() as u64)).collect();
    // What an earlier fill has left on a thin rank must not count.
    y.fill_halo()?;
    set_all_cells(&mut y, &before)?;
    y.accumulate_halo()?;
    let after = all_stale_cells(&mut y)?;

    let (domain, mut difference, mut size) = (x.layout().domain(), 0.0, 0.0);
    for (n, &i) in cells.iter().enumerate() {
        let is_beyond = |axis: usize, side| match side {
            Side::Lower => i[axis] < domain.begin()[axis],
            Side::Upper => i[axis] >= domain.end()[axis],
        };
        let is_kept = case.faces().any(|(axis, side, choice)| {
            is_beyond(axis, side) && matches!(choice, Choice::Untouched | Choice::Prescribed)
        });
        difference += (filled[n] - offsets[n]) * before[n];
        size += filled[n].abs() + offsets[n].abs() + after[n].abs();
        if x.owned().contains(i) {
            difference -= filled[n] * after[n];
        } else {
            assert_eq!(after[n], if is_kept { before[n] } else { 0.0 }, "ghost {i}, {case:?}");
        }
    }
    let parts = context.communicator().all_gather(&[difference, size])?;
    let [difference, size] = [0, 1].map(|n| parts.iter().map(|part| part[n]).sum::<f64>());
    assert!(difference.abs() < 1e-13 * size, "{difference} of {size}, {case:?}");
    Ok(())
}

pub(crate) fn random_accumulations_are_adjoint(context: &Context, rounds: usize) -> Result<()> {
    let rng = &mut Rng::with_seed(200 + context.ranks() as u64);
    for _ in 0..rounds {
        is_adjoint::<1>(context, rng)?;
        is_adjoint::<2>(context, rng)?;
        is_adjoint::<3>(context, rng)?;
    }
    Ok(())
}
