//! Seeded random copies and moves between layouts, for any ranks on any device. Values are checked
//! against functions of the global index.

use std::array::from_fn;

use fastrand::Rng;
use halofield::prelude::*;
use halofield::{Element, Result};

use crate::samples::{assert_cells, field_of, sample, sample_field};

/// The same on every rank, and different for each number of them.
fn rng(context: &Context, seed: u64) -> Rng {
    Rng::with_seed(seed << 8 | context.ranks() as u64)
}

/// Small enough that ranks are often empty.
fn random_shape<const D: usize>(rng: &mut Rng) -> [usize; D] {
    from_fn(|_| rng.usize(1..=[30, 12, 8, 5][D - 1]))
}

fn random_flags<const D: usize>(rng: &mut Rng) -> [bool; D] {
    from_fn(|_| rng.bool())
}

fn random_box<const D: usize>(rng: &mut Rng, shape: [usize; D]) -> Result<IndexBox<D>> {
    let ends = shape.map(|extent| match (rng.u8(..3), rng.i64(0..extent as i64)) {
        (0, _) => (0, extent as i64),
        (_, begin) => (begin, rng.i64(begin + 1..=extent as i64)),
    });
    IndexBox::new(ends.map(|(begin, _)| begin), ends.map(|(_, end)| end))
}

/// Cells with random ghosts and splittable axes, cut evenly or by a random weight.
fn random_cuts<const D: usize>(
    context: &Context,
    rng: &mut Rng,
    shape: [usize; D],
    periodic: [bool; D],
) -> Result<Layout<D>> {
    let even = Layout::builder(shape)
        .periodic(periodic)
        .splittable(from_fn(|_| rng.u8(..4) > 0))
        .ghost_width(rng.usize(0..3))
        .origin(from_fn(|axis| 1.0 - axis as f64))
        .spacing(from_fn(|axis| 0.25 * (axis + 1) as f64))
        .build(context)?;
    let salt = rng.u64(..);
    if rng.bool() {
        return Ok(even);
    }
    even.balanced(&field_of(&even, &|i| sample::<f64, D>(i, salt).powi(9))?)
}

fn random_layout<const D: usize>(context: &Context, rng: &mut Rng) -> Result<Layout<D>> {
    let (shape, periodic) = (random_shape(rng), random_flags(rng));
    let centring = Centring::nodal_on(random_flags(rng));
    Ok(random_cuts(context, rng, shape, periodic)?.with_centring(centring))
}

/// Another layout of the same points, which need not wrap as this one does.
fn same_points<const D: usize>(
    context: &Context,
    rng: &mut Rng,
    points: &Layout<D>,
) -> Result<Layout<D>> {
    let (extents, nodal) = (points.domain().shape(), points.centring().nodal());
    let periodic: [bool; D] = from_fn(|axis| rng.bool() || extents[axis] == 1);
    let shape = from_fn(|axis| extents[axis] - usize::from(nodal[axis] && !periodic[axis]));
    Ok(random_cuts(context, rng, shape, periodic)?.with_centring(points.centring()))
}

fn copy_whole_and_box<T: Element, const D: usize>(
    [from, to]: [&Context; 2],
    rng: &mut Rng,
) -> Result<()> {
    let source = sample_field::<T, D>(&random_layout(from, rng)?, 1)?;
    let mut whole = sample_field(&same_points(to, rng, source.layout())?, 2)?;
    whole.copy_from(&source)?;
    assert_cells(&whole, &|i| sample(i, 1))?;

    let mut target = sample_field::<T, D>(&random_layout(to, rng)?, 3)?;
    let [here, there] = [&source, &target].map(|field| field.layout().domain().shape());
    let shape = random_box(rng, from_fn::<_, D, _>(|axis| here[axis].min(there[axis])))?.shape();
    let [corner, at] = [here, there]
        .map(|room| Index::<D>(from_fn(|axis| rng.i64(0..=(room[axis] - shape[axis]) as i64))));
    let cells = IndexBox::from_shape(shape)?.shifted(corner);
    target.copy_box_from(at, &source, cells)?;
    assert_cells(&target, &|i| match i - at + corner {
        original if cells.contains(original) => sample(original, 1),
        _ => sample(i, 3),
    })
}

/// Copies from fields of the first context to fields of the second.
pub(crate) fn random_copies(contexts: [&Context; 2], rounds: usize) -> Result<()> {
    let rng = &mut rng(contexts[0], 1);
    for _ in 0..rounds {
        copy_whole_and_box::<i64, 1>(contexts, rng)?;
        copy_whole_and_box::<Vector<f32, 3>, 2>(contexts, rng)?;
        copy_whole_and_box::<i64, 3>(contexts, rng)?;
    }
    Ok(())
}

fn take_box<const D: usize>(u: &Field<i64, D>, rng: &mut Rng) -> Result<()> {
    let (layout, points) = (u.layout(), u.layout().domain().shape());
    let cells = random_box(rng, points)?;
    let wraps: [bool; D] =
        from_fn(|axis| layout.partition().periodic()[axis] && cells.shape()[axis] == points[axis]);
    if (0..D)
        .any(|axis| layout.centring().nodal()[axis] && !wraps[axis] && cells.shape()[axis] == 1)
    {
        assert!(u.sub_field(cells).is_err_and(|error| error.to_string().contains("spans no cell")));
        return Ok(());
    }
    let part = u.sub_field(cells)?;
    let new = part.layout();
    assert_eq!(new.domain(), IndexBox::from_shape(cells.shape())?);
    assert_eq!((new.centring(), new.ghost_width()), (layout.centring(), layout.ghost_width()));
    assert_eq!(new.partition().periodic(), wraps);
    assert!(new.domain().iter().all(|i| new.position(i) == layout.position(i + cells.begin())));
    assert_cells(&part, &|i| sample(i + cells.begin(), 4))
}

fn take_box_and_plane<const D: usize, const E: usize>(
    context: &Context,
    rng: &mut Rng,
) -> Result<()> {
    let layout = random_layout::<D>(context, rng)?;
    let mut u = sample_field::<i64, D>(&layout, 4)?;
    take_box(&u, rng)?;

    let axis = rng.usize(..D);
    let at = rng.i64(0..layout.domain().end()[axis]);
    let kept: [usize; E] = from_fn(|other| other + usize::from(other >= axis));
    let lifted = |j: Index<E>| {
        Index::<D>(from_fn(|a| kept.iter().position(|&k| k == a).map_or(at, |other| j[other])))
    };
    let plane = u.slice::<E>(axis, at)?;
    let new = plane.layout();
    assert_eq!(new.domain().shape(), kept.map(|a| layout.domain().shape()[a]));
    assert_eq!(new.partition().periodic(), kept.map(|a| layout.partition().periodic()[a]));
    for j in new.domain().iter() {
        assert_eq!(new.position(j).0, kept.map(|a| layout.position(lifted(j))[a]));
    }
    assert_cells(&plane, &|j| sample(lifted(j), 4))?;

    u.set_slice(axis, at, &sample_field(&same_points(context, rng, new)?, 5)?)?;
    assert_cells(&u, &|i| match i[axis] == at {
        true => sample(Index(kept.map(|a| i[a])), 5),
        false => sample(i, 4),
    })
}

pub(crate) fn random_parts(context: &Context, rounds: usize) -> Result<()> {
    let rng = &mut rng(context, 2);
    for _ in 0..rounds {
        take_box_and_plane::<2, 1>(context, rng)?;
        take_box_and_plane::<3, 2>(context, rng)?;
    }
    Ok(())
}

/// Moves fields of several types and centrings, and runs a stencil that needs all their ghosts.
pub(crate) fn random_moves([from, to]: [&Context; 2], rounds: usize) -> Result<()> {
    let rng = &mut rng(from, 3);
    for _ in 0..rounds {
        let (shape, periodic) = (random_shape::<3>(rng), random_flags(rng));
        let old = random_cuts(from, rng, shape, periodic)?;
        let new = random_cuts(to, rng, shape, periodic)?;
        let centring = Centring::nodal_on(random_flags(rng));
        let mut u = sample_field::<i64, 3>(&old.with_ghost_width(2)?, 6)?;
        let mut v = sample_field::<Vector<f32, 3>, 3>(&old.with_centring(centring), 7)?;
        u.set_walls(Wall::mirror())?;
        u.fill_halo()?;
        repartition(&new, &mut [&mut u, &mut v])?;
        assert_eq!((u.layout().partition(), u.layout().ghost_width()), (new.partition(), 2));
        assert_eq!(v.layout().partition(), new.with_centring(centring).partition());
        assert_eq!(v.layout().context().device().kind(), to.device().kind());
        assert_cells(&v, &|i| sample(i, 7))?;

        let offset = Index::<3>(from_fn(|_| rng.i64(-2..=2)));
        let mut out = Field::<i64, 3>::zeros(&new)?;
        stencil("across", kernel!(|i| out[i] = (u[i + offset] << 32) + u[i - offset]))?;
        let value = |i: Index<3>| {
            let inside = from_fn(|axis| match (periodic[axis], shape[axis] as i64) {
                (true, n) => i[axis].rem_euclid(n),
                (false, n) => i[axis].rem_euclid(2 * n).min((-1 - i[axis]).rem_euclid(2 * n)),
            });
            sample::<i64, 3>(Index(inside), 6)
        };
        out.move_to(&old)?;
        assert_eq!(out.owned(), old.owned());
        assert_cells(&out, &|i| (value(i + offset) << 32) + value(i - offset))?;
    }
    Ok(())
}
