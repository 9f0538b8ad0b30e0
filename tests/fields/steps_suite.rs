//! Several steps in one call against one by one, for seeded random grids and walls on any ranks.

use std::array::from_fn;

use fastrand::Rng;
use halofield::prelude::*;
use halofield::{Element, Result};

use crate::samples::field_of;
use crate::wall_suite::{Case, Choice, noise, set_all_cells};

/// These ranks, made to take several steps at once in tiles of a few cells.
pub(crate) fn forced(context: &Context, rng: &mut Rng) -> Result<Context> {
    let (steps, cache_bytes) = (rng.usize(2..=5), 1 << rng.u32(9..17));
    let device = context.device().clone().with_forced_passes(steps, cache_bytes);
    Context::new(context.communicator().clone(), device)
}

/// The owned cells, as bytes.
pub(crate) fn bits<T: Element, const D: usize>(field: &Field<T, D>) -> Result<Vec<u8>> {
    let mut values = vec![T::zeroed(); field.owned().len()];
    field.copy_to_slice(field.owned(), &mut values)?;
    Ok(bytemuck::pod_collect_to_vec(&values))
}

/// Large enough for cores and shells, and at times with an axis that leaves ranks thin or empty.
fn random_case<const D: usize>(rng: &mut Rng, reflects: bool) -> Case<D> {
    let mut case = Case::<D>::random(rng);
    for axis in 0..D {
        case.shape[axis] += if rng.u8(..6) == 0 { 0 } else { rng.usize(..[200, 60, 26][D - 1]) };
        case.periodic[axis] |= rng.u8(..4) == 0;
        if reflects {
            let choices =
                [Choice::Mirror, Choice::Robin(0.0, 1.0, None), Choice::Robin(0.7, 1.2, None)];
            case.choices[axis] = from_fn(|_| choices[rng.usize(..3)]);
        }
    }
    Case { width: rng.usize(1..=2), ..case }
}

/// Noise, in the ghosts too, where an untouched wall keeps it.
fn field<const D: usize>(
    case: &Case<D>,
    layout: &Layout<D>,
    salt: u64,
    reflects: bool,
) -> Result<Field<f64, D>> {
    let mut u = Field::zeros(layout)?;
    set_all_cells(&mut u, &Vec::from_iter(layout.with_ghosts().iter().map(|i| noise(i, salt))))?;
    for (axis, side, choice) in case.faces() {
        let wall = match choice {
            Choice::Robin(a, b, _) if reflects => Wall::robin(a, b, salt as f64 + axis as f64),
            _ => choice.wall(move |x, _| 0.3 * x.norm_sqr() + salt as f64),
        };
        u.set_wall(axis, side, wall)?;
    }
    Ok(u)
}

fn steps_match_one_by_one<const D: usize>(context: &Context, rng: &mut Rng) -> Result<()> {
    let (context, reflects) = (&forced(context, rng)?, rng.u8(..3) == 0);
    let case = random_case::<D>(rng, reflects);
    let (layout, width, steps) = (case.layout(context)?, case.width as i64, rng.usize(..12));
    let mut offset = || match rng.bool() {
        true => Index::splat(0).shifted(rng.usize(..D), rng.i64(-width..=width)),
        false => Index(from_fn(|_| rng.i64(-width..=width))),
    };
    let [first, second, of_weight] = from_fn(|_| offset());
    let weight = match of_weight == Index::splat(0) {
        true => field_of(&layout.with_ghost_width(0)?, &|i| noise(i, 3))?,
        false => field(&case, &layout, 3, reflects)?,
    };
    // A rank cannot compute another's cells with its own value of this.
    let source = if rng.u8(..8) == 0 { context.rank() as f64 } else { 0.01 };
    // A GPU takes several steps at once only of a kernel that replaces `next`.
    let leaps = rng.bool();
    macro_rules! step {
        ($u:ident, $next:ident, $before:ident) => {
            kernel!(|i| {
                let around = weight[i + of_weight] * $u[i + first] + 0.4 * $u[i + second];
                $next[i] = around
                    + 0.3 * ($u[i - first] - $before[i])
                    + source * (i[0] - 2 * i[D - 1]) as f64;
            })
        };
    }
    let pair = || {
        Ok::<_, halofield::Error>((
            field(&case, &layout, 1, reflects)?,
            field(&case, &layout, 2, reflects)?,
        ))
    };
    let ((mut u, mut next), (mut slow, mut slow_next)) = (pair()?, pair()?);
    match leaps {
        true => stencil_steps("at once", steps, &mut u, &mut next, |u, next| step!(u, next, next)),
        false => stencil_steps("at once", steps, &mut u, &mut next, |u, next| step!(u, next, u)),
    }?;
    for _ in 0..steps {
        match leaps {
            true => stencil("one by one", step!(slow, slow_next, slow_next)),
            false => stencil("one by one", step!(slow, slow_next, slow)),
        }?;
        std::mem::swap(&mut slow, &mut slow_next);
    }
    let what = format!("{steps} steps that read {first}, {second} and {of_weight} on {case:?}");
    assert!(bits(&u)? == bits(&slow)?, "the last of {what}");
    assert!(bits(&next)? == bits(&slow_next)?, "the last but one of {what}");
    Ok(())
}

pub(crate) fn random_steps_match_one_by_one(context: &Context, rounds: usize) -> Result<()> {
    let rng = &mut Rng::with_seed(300 + context.ranks() as u64);
    for _ in 0..rounds {
        steps_match_one_by_one::<1>(context, rng)?;
        steps_match_one_by_one::<2>(context, rng)?;
        steps_match_one_by_one::<3>(context, rng)?;
    }
    Ok(())
}
