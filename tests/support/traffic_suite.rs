//! Halos of which only a part travels, for any ranks on any device.

use fastrand::Rng;
use halofield::Result;
use halofield::prelude::*;

use crate::halo_suite::Grid;
use crate::samples::{assert_cells, field_of, sample, sample_field};

/// The bytes that `work` makes this rank send.
fn sent_by(context: &Context, work: &mut dyn FnMut() -> Result<()>) -> Result<usize> {
    let before = context.communicator().traffic();
    work()?;
    let sent = context.communicator().traffic() - before;
    Ok((sent.through_host + sent.device_to_device) as usize)
}

/// Slabs of so many planes for each rank.
fn slabs(context: &Context, planes: usize, face: [usize; 2]) -> Result<Layout<3>> {
    let builder = Layout::builder([planes * context.ranks(), face[0], face[1]]);
    builder.periodic([true; 3]).splittable([true, false, false]).build(context)
}

fn wrapped(layout: &Layout<3>, index: Index<3>) -> Index<3> {
    Index(std::array::from_fn(|axis| index[axis].rem_euclid(layout.domain().end()[axis])))
}

type Populations = [f32; 5];

fn stream(u: &Field<Populations, 3>, [first, second]: [Index<3>; 2]) -> Result<Field<f32, 3>> {
    let mut out = Field::zeros(u.layout())?;
    let streaming = kernel!(|i| {
        let cell = u[i + second];
        out[i] = u[i + first][3] + 2.0 * cell[0] - cell[1] + cell[4];
    });
    stencil("stream", streaming).map(|()| out)
}

fn streamed(u: &dyn Fn(Index<3>) -> Populations, [first, second]: [Index<3>; 2]) -> f32 {
    u(first)[3] + 2.0 * u(second)[0] - u(second)[1] + u(second)[4]
}

pub(crate) fn only_read_components_go(context: &Context, rounds: usize) -> Result<()> {
    let rng = &mut Rng::with_seed(context.ranks() as u64);
    for _ in 0..rounds {
        let grid = Grid { mirrored: true, ..Grid::<3>::random(rng) };
        let u = grid.field(&grid.layout(context)?, 3)?;
        let width = grid.width as i64;
        let offsets = [(); 2].map(|()| Index([(); 3].map(|()| rng.i64(-width..=width))));
        let expected = |i| streamed(&|offset| grid.value(i + offset, 3), offsets);
        assert_cells(&stream(&u, offsets)?, &expected)?;
    }
    let layout = slabs(context, 3, [5, 4])?;
    for (steps, components) in [([1, 0], 1), ([0, -1], 3), ([1, -1], 4), ([1, 1], 4)] {
        let u = sample_field(&layout, 1)?;
        let offsets = steps.map(|step| Index([step, 0, 0]));
        let expected = |i| streamed(&|offset| sample(wrapped(&layout, i + offset), 1), offsets);
        let bytes = sent_by(context, &mut || assert_cells(&stream(&u, offsets)?, &expected))?;
        let cells = 5 * 4 * components * size_of::<f32>();
        assert!((cells..cells + 20).contains(&bytes), "{bytes} bytes for {steps:?}");
    }
    Ok(())
}

fn check_difference(u: &Field<i64, 3>, value: &dyn Fn(Index<3>) -> i64) -> Result<()> {
    let mut out = u.zeros_like()?;
    stencil("difference", kernel!(|i| out[i] = 3 * u[i.up(0)] - u[i.down(0)]))?;
    let at = |i: Index<3>| value(wrapped(u.layout(), i));
    assert_cells(&out, &|i| 3 * at(i.up(0)) - at(i.down(0)))
}

fn add(u: &mut Field<i64, 3>, cells: IndexBox<3>, amount: i64) -> Result<()> {
    parallel_for("add", cells, kernel!(|i| u[i] += amount))
}

/// With a face of 2 MiB, a GPU's messages go through the host in several pieces.
pub(crate) fn unwritten_sides_stay(context: &Context, face: [usize; 2]) -> Result<()> {
    let layout = slabs(context, 3, face)?;
    let face_bytes = face[0] * face[1] * size_of::<i64>();
    let mut u = sample_field::<i64, 3>(&layout, 1)?;
    let plane = |number: i64| {
        let first = layout.owned().begin()[0] + number;
        IndexBox::new([first, 0, 0], [first + 1, face[0] as i64, face[1] as i64])
    };
    let mut added = [0; 3];
    for (written, faces) in [(None, 2), (None, 0), (Some(1), 0), (Some(2), 1), (None, 0)] {
        if let Some(number) = written {
            add(&mut u, plane(number as i64)?, 7)?;
            added[number] += 7;
        }
        let value = |i: Index<3>| sample::<i64, 3>(i, 1) + added[i[0] as usize % 3];
        let bytes = sent_by(context, &mut || check_difference(&u, &value))?;
        // Two ranks are each other's neighbours on both sides, in one message.
        let faces = if context.ranks() == 2 && faces > 0 { 2 } else { faces };
        assert!((faces * face_bytes..faces * face_bytes + 100).contains(&bytes), "{bytes} bytes");
    }
    Ok(())
}

/// One rank at a time changes its part of two fields, which the others do not learn.
pub(crate) fn random_local_changes(context: &Context, steps: usize) -> Result<()> {
    let layout = slabs(context, 3, [47, 45])?;
    let rng = &mut Rng::with_seed(context.ranks() as u64);
    let mut fields = [sample_field::<i64, 3>(&layout, 0)?, sample_field(&layout, 1)?];
    // For each field and plane, its salt and what has been added.
    let mut planes = [0, 1].map(|salt| vec![(salt, 0); 3 * context.ranks()]);
    let value = |planes: &[(u64, i64)], i: Index<3>| {
        let (salt, added) = planes[i[0] as usize];
        sample::<i64, 3>(i, salt) + added
    };
    for _ in 0..steps {
        let (rank, number) = (rng.usize(..context.ranks()), rng.usize(..2));
        let acts = rank == context.rank();
        let mut plane = 3 * rank as i64 + 1;
        let change = rng.u8(..6);
        // Around a swap, since ranks that have written the same fields must also swap the same.
        let fill_both = |[first, second]: &[Field<i64, 3>; 2]| match change {
            2..=4 => Halo::of(first).and(second).fill(),
            _ => Ok(()),
        };
        fill_both(&fields)?;
        match change {
            0 => plane += rng.i64(-1..=1),
            1 => plane += [-2, 2][rng.usize(..2)],
            2 => {
                let [first, second] = planes.each_mut().map(|all| &mut all[3 * rank..][..3]);
                first.swap_with_slice(second);
                fields.rotate_left(usize::from(acts));
            }
            3 if acts => fields[number] = field_of(&layout, &|i| value(&planes[number], i))?,
            _ => {}
        }
        if acts {
            add(&mut fields[number], IndexBox::new([plane, 0, 0], [plane + 1, 47, 45])?, 5)?;
        }
        if plane.div_euclid(3) == rank as i64 {
            planes[number][plane as usize].1 += 5;
        }
        fill_both(&fields)?;
        let read = rng.usize(..2);
        check_difference(&fields[read], &|i| value(&planes[read], i))?;
    }
    Ok(())
}

/// One rank cannot fill its ghosts while the others offer versions.
pub(crate) fn a_refused_fill_can_be_agreed_on(context: &Context) -> Result<()> {
    let u = sample_field::<i64, 3>(&slabs(context, 2, [47, 45])?, 1)?;
    u.fill_halo()?;
    let view = (context.rank() == 1).then(|| u.view_with_ghosts()).transpose()?;
    let error = context.communicator().agree(u.fill_halo()).expect_err("one holds a view");
    assert!(error.to_string().contains("drop its view"), "{error}");
    drop(view);
    check_difference(&u, &|i| sample(i, 1))
}
