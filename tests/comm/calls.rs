//! Ranks that disagree on a collective call, and ranks that only seem to.

use std::thread::sleep;
use std::time::Duration;

use halofield::fft::{Fft, Transform};
use halofield::particle::*;
use halofield::prelude::*;
use halofield::solver::Poisson;
use halofield::{Result, task_scope};

type Grid = Field<f64, 2>;

/// Does one thing on the first rank and another elsewhere.
macro_rules! either {
    ($context:expr, $first:expr, $others:expr) => {
        if $context.rank() == 0 { $first.map(drop) } else { $others.map(drop) }
    };
}

fn layout(context: &Context) -> Result<Layout<2>> {
    Layout::builder([12, 5]).periodic([true; 2]).build(context)
}

fn ramp(layout: &Layout<2>, slope: i64) -> Result<Grid> {
    Field::from_fn(layout, |i| (slope * i[0] + i[1]) as f64)
}

/// Three fields from one line.
fn fields(context: &Context) -> Result<[Grid; 3]> {
    let layout = layout(context)?;
    Ok([ramp(&layout, 1)?, ramp(&layout, 7)?, ramp(&layout, 0)?])
}

fn smooth(label: &str, u: &Grid, next: &mut Grid) -> Result<()> {
    stencil(label, kernel!(|i| next[i] = u[i.up(0)] + u[i.down(0)]))
}

fn double(label: &str, u: &mut Grid) -> Result<()> {
    stencil(label, kernel!(|i| u[i] *= 2.0))
}

#[derive(Particle)]
struct Grain {
    position: Vector<f64, 2>,
    mass: f64,
    charge: f64,
}

fn grains(layout: &Layout<2>) -> Result<Particles<Grain, 2>> {
    let mut grains = Particles::<Grain, 2>::new(layout)?;
    grains.create(20, particle_kernel!(|p| p.position[0] = 0.5 * p.id as f64))?;
    Ok(grains)
}

/// A wrong program, and what its error must mention.
pub(crate) type Disagreement = (fn(&Context) -> Result<()>, &'static [&'static str]);

const OTHER_FIELDS: &str = "the same fields";

pub(crate) const DISAGREEMENTS: &[Disagreement] = &[
    (|c| fields(c).and_then(|[u, ..]| either!(c, u.sum(), u.max())), &["`sum`", "`max`"]),
    (|c| fields(c).and_then(|[u, ..]| either!(c, u.min(), u.max())), &["`min`", "`max`"]),
    (
        |c| fields(c).and_then(|[u, v, _]| either!(c, u.sum(), v.sum())),
        &["`sum`", "made at calls.rs", "as number 2", OTHER_FIELDS],
    ),
    (
        // Both have been used, and a field that only one rank has is alive.
        |c| {
            let [u, v, _] = fields(c)?;
            let _own = (c.rank() == 0).then(|| u.zeros_like());
            u.inner::<_, f64>(&v)?;
            either!(c, u.sum(), v.sum())
        },
        &[OTHER_FIELDS],
    ),
    (
        // Neither has been used.
        |c| {
            let [u, v, _] = fields(c)?;
            let _own = (c.rank() == 1).then(|| u.try_clone());
            either!(c, u.sum(), v.sum())
        },
        &[OTHER_FIELDS],
    ),
    (
        |c| fields(c).and_then(|[u, v, _]| u.max().and(either!(c, u.sum(), v.sum()))),
        &[OTHER_FIELDS],
    ),
    (
        |c| fields(c).and_then(|[u, ..]| either!(c, u.reduce(Min), u.reduce(Max))),
        &["by Min", "by Max"],
    ),
    (
        |c| {
            let [u, ..] = fields(c)?;
            either!(c, u.reduce(reducer!(0.0, |a, b| a + b)), u.reduce(reducer!(0.0, |a, b| a * b)))
        },
        &["`reducer!`", "another kernel"],
    ),
    (
        |c| fields(c).and_then(|[u, v, _]| either!(c, (&u + &v).sum(), (&u * &v).sum())),
        &["`sum`", "formula"],
    ),
    (
        |c| fields(c).and_then(|[u, ..]| either!(c, u.norm_lp::<f64>(3.0), u.norm_lp::<f64>(4.0))),
        &["`norm_lp`", "argument"],
    ),
    (
        |c| {
            let [u, v, mut w] = fields(c)?;
            let order = if c.rank() == 0 { [("b", &v), ("a", &u)] } else { [("a", &u), ("b", &v)] };
            order.into_iter().try_for_each(|(label, read)| smooth(label, read, &mut w))
        },
        &["stencil `a`", "stencil `b`"],
    ),
    (
        |c| {
            let [u, v, mut w] = fields(c)?;
            smooth("a", if c.rank() == 0 { &u } else { &v }, &mut w)
        },
        &["stencil `a`", OTHER_FIELDS],
    ),
    (
        |c| {
            let [u, _, mut w] = fields(c)?;
            let max = if c.rank() == 0 { u.max() } else { Ok(0.0) };
            max.and_then(|_| smooth("a", &u, &mut w))
        },
        &["`max`", "stencil `a`"],
    ),
    (
        // Calls that send nothing are compared by the next that does.
        |c| {
            let [mut u, ..] = fields(c)?;
            either!(c, double("a", &mut u), double("b", &mut u)).and_then(|()| u.sum().map(drop))
        },
        &["after stencil `a`", "after stencil `b`"],
    ),
    (
        |c| {
            let [mut u, mut v, _] = fields(c)?;
            either!(c, double("a", &mut u), double("a", &mut v))
        },
        &["after stencil `a`", OTHER_FIELDS],
    ),
    (
        |c| {
            let [mut u, mut v, _] = fields(c)?;
            let steps = 3 + c.rank().min(1);
            stencil_steps("a", steps, &mut u, &mut v, |u, v| kernel!(|i| v[i] = u[i.up(0)]))
        },
        &["`a` for 3", "`a` for 4"],
    ),
    (
        |c| {
            let mut u = ramp(&Layout::builder([12, 5]).build(c)?, 1)?;
            u.set_walls(if c.rank() == 0 { Wall::dirichlet(1.0) } else { Wall::neumann(1.0) })?;
            u.fill_halo()
        },
        &["a halo fill", "wall"],
    ),
    (
        |c| fields(c).and_then(|[u, v, _]| either!(c, u.fill_halo(), v.fill_halo())),
        &["a halo fill", OTHER_FIELDS],
    ),
    (
        |c| fields(c).and_then(|[mut u, ..]| either!(c, u.fill_halo(), u.accumulate_halo())),
        &["a halo fill", "accumulate_halo"],
    ),
    (
        |c| fields(c).and_then(|[u, v, mut w]| either!(c, w.copy_from(&u), w.copy_from(&v))),
        &["a copy", OTHER_FIELDS],
    ),
    (
        |c| fields(c).and_then(|[u, v, _]| either!(c, u.to_global(), v.to_global())),
        &["to_global", OTHER_FIELDS],
    ),
    (
        |c| {
            let [u, mut v, _] = fields(c)?;
            let mut fft = Fft::<f64, f64, 2>::new(u.layout(), [Transform::Cosine2; 2])?;
            let mut spectrum = Field::zeros(fft.spectrum_layout())?;
            either!(c, fft.forward(&u, &mut spectrum), fft.inverse(&spectrum, &mut v))
        },
        &["forward transform", "inverse transform"],
    ),
    (
        |c| {
            let [u, mut v, mut w] = fields(c)?;
            let mut poisson = Poisson::builder(u.layout()).build()?;
            either!(c, poisson.potential(&u, &mut v), poisson.potential(&u, &mut w))
        },
        &["Poisson", OTHER_FIELDS],
    ),
    (
        |c| {
            let layout = layout(c)?;
            let mut species = [grains(&layout)?, grains(&layout)?];
            species[c.rank().min(1)].for_each("push", particle_kernel!(|p| p.position[0] += 3.0))
        },
        &["the loop `push`", "Grain", OTHER_FIELDS],
    ),
    (
        |c| {
            let mut grains = grains(&layout(c)?)?;
            either!(
                c,
                grains.reduce("total", Sum, particle_kernel!(|p| p.mass)),
                grains.reduce("total", Sum, particle_kernel!(|p| p.charge))
            )
        },
        &["the loop `total`", "another kernel"],
    ),
    (
        |c| {
            let (all, x) = (c.communicator(), c.rank() as f64);
            either!(c, all.all_reduce(x, f64::min), all.all_reduce(x, f64::max))
        },
        &["min", "max", "the same join"],
    ),
    (
        // On three ranks, the second joins nothing itself.
        |c| {
            let join: fn(u32, u32) -> u32 = if c.rank() == 1 { |a, b| a + b } else { u32::max };
            c.communicator().all_reduce_each(&[1, 2], join).map(drop)
        },
        &["all_reduce", "the same join"],
    ),
    (
        |c| {
            either!(c, c.communicator().all_gather(&[1_f32]), c.communicator().all_gather(&[1_i32]))
        },
        &["all_gather of f32", "all_gather of i32"],
    ),
    (
        |c| c.communicator().all_reduce_each(&vec![1; c.rank().min(1)], u32::max).map(drop),
        &["all_reduce_each of 0 u32", "all_reduce_each of 1 u32"],
    ),
    (
        |c| c.communicator().broadcast(c.rank().min(1), vec![1_u8]).map(drop),
        &["broadcast from rank"],
    ),
];

/// Every way in which a right program's ranks differ. Its sums are checked against one rank's.
pub(crate) fn ranks_that_only_seem_to_disagree(context: &Context) -> Result<()> {
    let alone = Context::new(Communicator::single(), context.device().clone())?;
    let expected = sums_by_other_ways(&alone)?;
    assert_eq!(sums_by_other_ways(context)?, expected);
    // Each half makes other calls.
    let half = context.communicator().split(context.rank() % 2, 0)?;
    let half = Context::new(half, context.device().clone())?;
    for _ in 0..context.rank() % 2 + 1 {
        assert_eq!(sums_by_other_ways(&half)?, expected);
    }
    context.communicator().barrier()
}

fn sums_by_other_ways(context: &Context) -> Result<Vec<f64>> {
    let (rank, all) = (context.rank(), context.communicator());
    // From four ranks on, some have no cells.
    let layout = Layout::builder([3, 5]).periodic([true; 2]).splittable([true, false]);
    let layout = layout.build(context)?;
    let mut sums = Vec::new();

    // Fields of its own, from the line that makes the shared ones too.
    let _own = (0..rank).map(|_| ramp(&layout, 2)).collect::<Result<Vec<_>>>()?;
    let mut u = ramp(&layout, 3)?;
    let mut next = if rank == 0 { u.zeros_like()? } else { Field::zeros(&layout)? };
    smooth(&format!("smooth {} on rank {rank}", layout.owned()), &u, &mut next)?;
    sums.push(if rank == 0 { next.sum()? } else { next.within(layout.owned()).sum()? });

    // A field that one rank replaces, with or without dropping the old one.
    if rank == 1 {
        next = next.try_clone()?;
    }
    let copy = (rank == 0).then(|| next.try_clone()).transpose()?;
    sums.push(copy.as_ref().unwrap_or(&next).max()?);

    // Each rank takes as many local steps as it likes, with two buffers and with three.
    let mut spare = u.zeros_like()?;
    for round in 0..3 {
        for _ in 0..(rank + round) % 4 {
            parallel_for("copy", layout.owned(), kernel!(|i| next[i] = u[i]))?;
            std::mem::swap(&mut u, &mut next);
            if round > 0 {
                std::mem::swap(&mut next, &mut spare);
            }
        }
        smooth("smooth", &u, &mut next)?;
        sums.push(next.sum()?);
    }

    // Fills that are under way during other calls, and end in any order.
    let mut pending = vec![Halo::of(&u).start()?, Halo::of(&next).faces_only().start()?];
    sums.push(u.min()?);
    pending.push(Halo::of(&spare).start()?);
    pending.rotate_left(rank % 3);
    pending.into_iter().try_for_each(|fill| fill.finish())?;
    let above = kernel!(|i| u[i.up(0)] * next[i.up(1)]);
    sums.push(parallel_reduce_all("above", all, layout.owned(), ExactSum, above)?);

    // Joins that are other code, and mean the same.
    let own = f64::from(rank == 0);
    let joined = match rank {
        0 => all.all_reduce(own, f64::max),
        _ => all.all_reduce(own, |a, b| if a > b { a } else { b }),
    };
    sums.push(joined?);

    // A failure makes one rank skip a call, and all learn of it.
    let skipped =
        if rank == 0 { Err(halofield::Error::other("full")) } else { double("a", &mut spare) };
    assert_eq!(all.agree(skipped), Err(halofield::Error::other("full")));
    sums.push(u.sum()?);
    Ok(sums)
}

/// Longer than the library waits before it looks for a deadlock.
pub(crate) const SLOW: Duration = Duration::from_millis(2200);

/// The others wait for the first rank in a chain, each for the one before it.
pub(crate) fn wait_for_a_slow_rank(all: Communicator) -> Result<()> {
    match all.rank() {
        0 => sleep(SLOW),
        rank => assert_eq!(all.receive::<usize>(rank - 1, 0)?, [rank - 1]),
    }
    if all.rank() + 1 < all.ranks() {
        all.send(all.rank() + 1, 0, vec![all.rank()])?;
    }
    all.barrier()
}

/// Two ranks wait for each other, until a slow thread or task of the first sends.
#[allow(dead_code, reason = "ranks as threads cannot tell whose a thread is")]
pub(crate) fn wait_for_a_slow_thread(context: &Context) -> Result<()> {
    let all = context.communicator();
    let send_late = || {
        // To the system, a wait with a timeout looks much like an idle thread's.
        let (_open, nothing) = std::sync::mpsc::channel::<()>();
        assert!(nothing.recv_timeout(SLOW).is_err());
        all.send(1, 0, vec![7_u8])
    };
    if all.rank() == 1 {
        return (0..2).try_for_each(|_| all.receive::<u8>(0, 0).and_then(|_| all.barrier()));
    }
    task_scope(context.device(), |tasks| {
        let (started, has_started) = std::sync::mpsc::channel();
        let sent = tasks.spawn(move |_| started.send(()).map_or(Ok(()), |()| send_late()));
        has_started.recv().unwrap();
        all.barrier().and(sent.wait())
    })?;
    std::thread::scope(|scope| {
        let sent = scope.spawn(send_late);
        all.barrier().and(sent.join().unwrap())
    })
}

/// Each rank waits for the next: to receive, or to be rid of a long message. The last comes late.
pub(crate) fn wait_in_a_circle(all: Communicator) -> Result<()> {
    let next = (all.rank() + 1) % all.ranks();
    if next == 0 {
        sleep(SLOW / 2);
    }
    match all.rank() % 2 {
        0 => all.receive::<u8>(next, 3).map(drop),
        _ => all.send(next, 4, vec![0_u64; 40_000]),
    }
}
