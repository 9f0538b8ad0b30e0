//! Times kernels that are hard to prove or to vectorise on one core, beside the same loops in safe plain Rust.
//!
//! `cargo bench --bench cliffs -- CASE... [--size N]`

// Slices of one length, indexed alike, are what the compiler vectorises best.
#![allow(clippy::needless_range_loop)]

#[path = "cliffs/plain.rs"]
mod plain;
mod support;

use std::hint::black_box;
use std::time::Instant;

use halofield::prelude::*;
use halofield::{Element, Result};
use plain::{Cube, with_best_instructions};
use support::Flags;

type Case = fn(&Layout<3>) -> Result<Times>;

const CASES: &[(&str, Case)] = &[
    ("sweep", sweep),
    ("table", table),
    ("clamped", clamped),
    ("halved", halved),
    ("guarded", guarded),
    ("mask", mask),
    ("upwind", upwind),
    ("variable-axis", variable_axis),
    ("variable-radius", variable_radius),
    ("5-fields", five_fields),
    ("12-fields", twelve_fields),
    ("12-in-an-array", array_of_fields),
    ("csr", sparse_product),
    ("recurrence-0", recurrence::<0>),
    ("recurrence-1", recurrence::<1>),
    ("recurrence-2", recurrence::<2>),
    ("red-black", red_black),
];

/// In seconds for one field.
struct Times {
    kernel: f64,
    plain: f64,
}

fn main() -> Result<()> {
    let flags = Flags::parse(CASES)?;
    let cases = flags.cases_or(CASES);
    flags.job.threads(1).run(|context| {
        let layout = Layout::builder([flags.size.unwrap_or(48); 3]).periodic([true; 3]).build(context)?;
        let unit = sweep(&layout)?.kernel;
        for (name, case) in &cases {
            let Times { kernel, plain } = case(&layout)?;
            let (sweeps, over_plain) = (kernel / unit, kernel / plain);
            println!(r#"{{"name":"{name}","seconds":{kernel:.3e},"sweeps":{sweeps:.2},"over_plain":{over_plain:.2}}}"#);
        }
        Ok(())
    });
    Ok(())
}

/// The medians of both, which take turns.
fn times(
    fields: usize,
    mut kernel: impl FnMut() -> Result<()>,
    mut plain: impl FnMut(),
) -> Result<Times> {
    let mut rounds = [Vec::new(), Vec::new()];
    for _ in 0..support::ROUNDS {
        let mut plain = || {
            plain();
            Ok(())
        };
        for (work, rounds) in
            [&mut kernel as &mut dyn FnMut() -> _, &mut plain].into_iter().zip(&mut rounds)
        {
            work()?;
            let start = Instant::now();
            (0..8).try_for_each(|_| work())?;
            rounds.push(start.elapsed().as_secs_f64() / (8 * fields) as f64);
        }
    }
    let [kernel, plain] = rounds.map(|mut rounds| {
        rounds.sort_by(f64::total_cmp);
        rounds[rounds.len() / 2]
    });
    Ok(Times { kernel, plain })
}

/// Rough numbers below `end`, with their ghosts.
fn rough<T: Scalar + Element>(
    layout: &Layout<3>,
    seed: u64,
    end: u64,
) -> Result<(Field<T, 3>, Cube<T>)> {
    let field = Field::from_fn(layout, |i| {
        T::of(
            fastrand::Rng::with_seed(seed + (i[0] << 40 | i[1] << 20 | i[2] << 5) as u64)
                .u64(..end),
        )
    })?;
    field.fill_halo()?;
    let cube = Cube::of(&field)?;
    Ok((field, cube))
}

#[kernel_fn]
fn star(u: &Reader<f64, 3>, i: Index<3>) -> f64 {
    u[i.down(0)] + u[i.up(0)] + u[i.down(1)] + u[i.up(1)] + u[i.down(2)] + u[i.up(2)] - 6.0 * u[i]
}

/// Times `$kernel`, and `$plain` for each row. Both must give the same `$out` from `$u`.
macro_rules! compared {
    ($layout:ident, |$u:ident, $out:ident, $i:ident| $kernel:expr, |$row:ident| $plain:expr) => {{
        let ((field, cube), (mut $out, mut plain)) =
            (rough::<f64>($layout, 0, 999)?, rough($layout, 1, 1)?);
        let kernel = || {
            let $u = &field;
            parallel_for("cliff", $layout.owned(), kernel!(|$i| $kernel))
        };
        let times = times(1, kernel, || {
            with_best_instructions(
                #[inline(always)]
                || {
                    for $row in cube.rows() {
                        let ($u, $out) = (&cube, plain.row_mut($row));
                        $plain
                    }
                },
            )
        })?;
        plain.assert_is(&$out).map(|()| times)
    }};
}

fn sweep(layout: &Layout<3>) -> Result<Times> {
    compared!(layout, |u, out, i| out[i] = star(&u, i), |row| {
        let star = u.star(row, out.len());
        for k in 0..out.len() {
            out[k] = star(k);
        }
    })
}

fn table(layout: &Layout<3>) -> Result<Times> {
    let (table, (material, plain_material)) = (line(7), rough::<u32>(layout, 2, 7)?);
    compared!(layout, |u, out, i| out[i] = table[material[i]] * star(&u, i), |row| {
        let (star, material) = (u.star(row, out.len()), plain_material.line(row, out.len()));
        for k in 0..out.len() {
            out[k] = table[material[k] as usize] * star(k);
        }
    })
}

fn line(length: usize) -> Vec<f64> {
    black_box(Vec::from_iter((0..length).map(|k| 1.0 + (k * k % 11) as f64)))
}

fn clamped(layout: &Layout<3>) -> Result<Times> {
    let dz = line(layout.domain().shape()[2]);
    let last = dz.len() as i64 - 1;
    compared!(layout, |u, out, i| out[i] = dz[(i[2] + 1).min(last)] * star(&u, i), |row| {
        let star = u.star(row, out.len());
        for k in 0..out.len() {
            out[k] = dz[(k + 1).min(last as usize)] * star(k);
        }
    })
}

fn halved(layout: &Layout<3>) -> Result<Times> {
    let dz = line(layout.domain().shape()[2].div_ceil(2));
    compared!(layout, |u, out, i| out[i] = dz[i[2] / 2] * star(&u, i), |row| {
        let star = u.star(row, out.len());
        for k in 0..out.len() {
            out[k] = dz[k / 2] * star(k);
        }
    })
}

fn guarded(layout: &Layout<3>) -> Result<Times> {
    let dz = line(layout.domain().shape()[2]);
    let last = dz.len() as i64 - 1;
    compared!(
        layout,
        |u, out, i| out[i] = if i[2] < last { dz[i[2] + 1] } else { 1.0 } * star(&u, i),
        |row| {
            let star = u.star(row, out.len());
            for k in 0..out.len() {
                out[k] = if k < last as usize { dz[k + 1] } else { 1.0 } * star(k);
            }
        }
    )
}

fn mask(layout: &Layout<3>) -> Result<Times> {
    let (solid, plain_solid) = rough::<u32>(layout, 2, 9)?;
    compared!(
        layout,
        |u, out, i| if solid[i] != 0 {
            out[i] = star(&u, i)
        },
        |row| {
            let (star, solid) = (u.star(row, out.len()), plain_solid.line(row, out.len()));
            for k in 0..out.len() {
                if solid[k] != 0 {
                    out[k] = star(k);
                }
            }
        }
    )
}

fn upwind(layout: &Layout<3>) -> Result<Times> {
    let (wind, plain_wind) = rough::<u32>(layout, 2, 2)?;
    compared!(
        layout,
        |u, out, i| out[i] = star(&u, i) + if wind[i] != 0 { u[i.down(0)] } else { u[i.up(1)] },
        |row| {
            let (star, wind) = (u.star(row, out.len()), plain_wind.line(row, out.len()));
            let [plane, pitch, _] = u.strides();
            let [behind, beside] = [row - plane, row + pitch].map(|row| u.line(row, out.len()));
            for k in 0..out.len() {
                out[k] = star(k) + if wind[k] != 0 { behind[k] } else { beside[k] };
            }
        }
    )
}

fn variable_axis(layout: &Layout<3>) -> Result<Times> {
    let axis = black_box(1);
    compared!(layout, |u, out, i| out[i] = star(&u, i) + u[i.up(axis)], |row| {
        let (star, next) = (u.star(row, out.len()), u.line(row + u.strides()[axis], out.len()));
        for k in 0..out.len() {
            out[k] = star(k) + next[k];
        }
    })
}

fn variable_radius(layout: &Layout<3>) -> Result<Times> {
    let radius = black_box(1);
    compared!(
        layout,
        |u, out, i| {
            let mut sum = -6.0 * u[i];
            for distance in 1..=radius {
                for axis in 0..3 {
                    sum += u[i.shifted(axis, -distance)] + u[i.shifted(axis, distance)];
                }
            }
            out[i] = sum;
        },
        |row| for (at, out) in (row..).zip(out) {
            let mut sum = -6.0 * u.cells[at];
            for distance in 1..=radius as usize {
                for stride in u.strides() {
                    sum += u.cells[at - distance * stride] + u.cells[at + distance * stride];
                }
            }
            *out = sum;
        }
    )
}

/// Times `kernel`, which gives each output the star of its input.
fn several<const N: usize>(
    layout: &Layout<3>,
    kernel: impl Fn(&[Field<f64, 3>; N], &mut [Field<f64, 3>; N]) -> Result<()>,
) -> Result<Times> {
    let [(inputs, cubes), (mut outputs, mut plain)] = [999, 1].map(|end| {
        let all = (0..N as u64).map(|seed| rough(layout, seed, end).expect("there is room"));
        let (fields, cubes): (Vec<_>, Vec<_>) = all.unzip();
        (<[_; N]>::try_from(fields).expect("there are so many"), cubes)
    });
    let times = times(
        N,
        || kernel(&inputs, &mut outputs),
        || {
            with_best_instructions(
                #[inline(always)]
                || {
                    for row in cubes[0].rows() {
                        for (u, out) in cubes.iter().zip(&mut plain) {
                            let out = out.row_mut(row);
                            let star = u.star(row, out.len());
                            for k in 0..out.len() {
                                out[k] = star(k);
                            }
                        }
                    }
                },
            )
        },
    )?;
    plain.iter().zip(&outputs).try_for_each(|(plain, out)| plain.assert_is(out)).map(|()| times)
}

macro_rules! named_fields {
    ($layout:ident, $($u:ident $out:ident),*) => {
        several($layout, |[$($u),*], [$($out),*]| {
            parallel_for("cliff", $layout.owned(), kernel!(|i| { $($out[i] = star(&$u, i);)* }))
        })
    };
}

fn five_fields(layout: &Layout<3>) -> Result<Times> {
    named_fields!(layout, a0 b0, a1 b1, a2 b2, a3 b3, a4 b4)
}

fn twelve_fields(layout: &Layout<3>) -> Result<Times> {
    named_fields!(layout, a0 b0, a1 b1, a2 b2, a3 b3, a4 b4, a5 b5, a6 b6, a7 b7, a8 b8, a9 b9, c0 d0, c1 d1)
}

fn array_of_fields(layout: &Layout<3>) -> Result<Times> {
    several::<12>(layout, |u, out| {
        parallel_for(
            "cliff",
            layout.owned(),
            kernel!(|i| for q in 0..12 {
                out[q][i] = star(&u[q], i)
            }),
        )
    })
}

/// The 7-point matrix, by compressed rows.
fn sparse_product(layout: &Layout<3>) -> Result<Times> {
    let (rows, edge) = (layout.domain().len(), layout.domain().shape()[0] as isize);
    let (mut starts, mut columns) = (vec![0], Vec::new());
    for row in 0..rows {
        let near = [-edge * edge, -edge, -1, 0, 1, edge, edge * edge]
            .map(|by| row.wrapping_add_signed(by));
        columns
            .extend(near.into_iter().filter(|&column| column < rows).map(|column| column as u32));
        starts.push(columns.len());
    }
    let (values, x, mut y, mut plain) = (line(columns.len()), line(rows), line(rows), line(rows));
    let kernel = || {
        parallel_for(
            "csr",
            rows,
            kernel!(|i| {
                let mut sum = 0.0;
                for k in starts[i]..starts[i + 1] {
                    sum += values[k] * x[columns[k]];
                }
                y[i] = sum;
            }),
        )
    };
    let times = times(1, kernel, || {
        with_best_instructions(
            #[inline(always)]
            || {
                for (row, y) in plain.iter_mut().enumerate() {
                    let terms =
                        (starts[row]..starts[row + 1]).map(|k| values[k] * x[columns[k] as usize]);
                    *y = terms.fold(0.0, |sum, term| sum + term);
                }
            },
        )
    })?;
    assert!(y == plain);
    Ok(times)
}

/// Times `kernel` and `plain`, which change the same cells in place, all but the outermost.
fn in_place(
    layout: &Layout<3>,
    kernel: impl Fn(&mut Field<f64, 3>, IndexBox<3>) -> Result<()>,
    plain: impl Fn(&mut Cube<f64>),
) -> Result<Times> {
    let (_, mut cube) = rough::<f64>(layout, 0, 999)?;
    let shape = layout.domain().shape().map(|edge| edge + 2);
    let whole = Layout::builder(shape).ghost_width(0).build(layout.context())?;
    let mut u = Field::zeros(&whole)?;
    u.copy_from_slice(whole.owned(), &cube.cells)?;
    let times = times(
        1,
        || kernel(&mut u, whole.owned().grown(-1)),
        || {
            with_best_instructions(
                #[inline(always)]
                || plain(&mut cube),
            )
        },
    )?;
    assert!(u.to_global()?.iter().eq(&cube.cells), "the kernel and the plain loop differ");
    Ok(times)
}

fn recurrence<const AXIS: usize>(layout: &Layout<3>) -> Result<Times> {
    let edge = layout.domain().shape()[0];
    in_place(
        layout,
        |x, cells| {
            let eliminate = in_place_kernel!(|i| x[i] = 0.7 * x[i] + 0.3 * x[i.down(AXIS)]);
            parallel_for_in_place("cliff", cells, SweepOrder::along(AXIS), eliminate)
        },
        #[inline(always)]
        |x| {
            let stride = x.strides()[AXIS];
            for row in x.rows() {
                let (before, own) = x.cells.split_at_mut(row);
                let (before, own) = (&before[row - stride..], &mut own[..edge]);
                if AXIS == 2 {
                    let mut last = before[0];
                    for own in own {
                        last = 0.7 * *own + 0.3 * last;
                        *own = last;
                    }
                } else {
                    own.iter_mut()
                        .zip(before)
                        .for_each(|(own, last)| *own = 0.7 * *own + 0.3 * last);
                }
            }
        },
    )
}

fn red_black(layout: &Layout<3>) -> Result<Times> {
    let edge = layout.domain().shape()[0];
    in_place(
        layout,
        |u, cells| {
            let relax = in_place_kernel!(|i| u[i] += 0.125 * star(&u, i));
            parallel_for_in_place("cliff", cells, SweepOrder::red_black(), relax)
        },
        #[inline(always)]
        |u| {
            let [plane, pitch, _] = u.strides();
            for colour in 0..2 {
                for (j, k) in (1..=edge).flat_map(|j| (1..=edge).map(move |k| (j, k))) {
                    let (row, u) = (j * plane + k * pitch, &mut u.cells[..]);
                    for at in (row + 1 + (j + k + 1 + colour) % 2..row + 1 + edge).step_by(2) {
                        let sum = u[at - plane] + u[at + plane] + u[at - pitch] + u[at + pitch];
                        u[at] += 0.125 * (sum + u[at - 1] + u[at + 1] - 6.0 * u[at]);
                    }
                }
            }
        },
    )
}
