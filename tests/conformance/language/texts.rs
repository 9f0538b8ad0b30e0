//! Assertions and printing.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error, first};
use crate::mpirun::{is_rerun, rerun};

cases!(a_failed_assertion_stops_the_kernel_with_its_message, printing_formats_as_rust_does);
cases!([gpu]: a_gpu_says_when_it_has_lost_lines);

#[kernel_fn]
fn root(x: f64) -> f64 {
    assert!(x >= 0.0, "{x:.2} has no root, {}", x > -10.0);
    x.sqrt()
}

fn a_failed_assertion_stops_the_kernel_with_its_message(backend: &Backend) -> Result<()> {
    let device = backend.private_device()?;
    let all = || first(4, &device);
    let fails = |outcome: Result<f64>, message| {
        assert_error(outcome, ErrorKind::KernelFault, &["`check`", message]);
    };
    let x = vec![4.0, 9.0, -1.5, 16.0];
    fails(parallel_reduce("check", all(), Sum, kernel!(|i| root(x[i]))), "-1.50 has no root, true");
    assert_eq!(parallel_reduce("check", all(), Sum, kernel!(|i| root(x[i] * x[i])))?, 30.5);
    let plain = kernel!(|i| {
        assert!(x[i] < 10.0);
        x[i]
    });
    fails(parallel_reduce("check", all(), Sum, plain), "assertion failed: x[i] < 10.0");
    let unequal = kernel!(|i| {
        assert_ne!(i[0] as i32 - 3, -2);
        x[i]
    });
    fails(parallel_reduce("check", all(), Sum, unequal), "with -2 and -2");
    let endless = kernel!(|i| {
        let mut y = x[i];
        loop {
            y -= 1.0;
            match y {
                0.0 => break y,
                ..-20.0 => unreachable!("{i:?} has passed 0"),
                _ => debug_assert_eq!(y, y),
            }
        }
    });
    fails(parallel_reduce("check", all(), Sum, endless), "[2] has passed 0");
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
enum Phase {
    Liquid,
    Gas,
}

#[derive(Clone, Copy, Debug, Value)]
struct Drop {
    phase: Phase,
    speed: Vector<f32, 2>,
    wave: Complex<f64>,
    tags: (u64, [i32; 2], bool),
}

#[kernel_fn]
fn drop_at(n: i64) -> Drop {
    Drop {
        phase: if n == 1 { Phase::Liquid } else { Phase::Gas },
        speed: Vector([n as f32 / 8.0, -1e-3]),
        wave: Complex { re: 0.1, im: n as f64 },
        tags: (u64::MAX, [-7, n as i32], n == 2),
    }
}

fn printing_formats_as_rust_does(backend: &Backend) -> Result<()> {
    if is_rerun() {
        let (device, scale) = (backend.private_device()?, 1234.5678);
        let say = kernel!(|i| if i[0] > 0 {
            println!("said {i} {:?}", drop_at(i[0]));
            eprintln!("said {{{scale:>9.2}}} {0:.1e} {n:03} {0}", scale * 2.0, n = i[0]);
        });
        parallel_for("say", first(3, &device), say)?;
        return device.fence();
    }
    let finished = rerun(&[]);
    finished.assert_success();
    for n in 1..3 {
        assert!(
            finished.stdout.contains(&format!("said [{n}] {:?}\n", drop_at(n))),
            "{finished:?}"
        );
        let line = format!("said {{  1234.57}} 2.5e3 00{n} 2469.1356\n");
        assert!(finished.stderr.contains(&line), "{finished:?}");
    }
    assert_eq!(finished.stdout.matches("said").count(), 2);
    Ok(())
}

fn a_gpu_says_when_it_has_lost_lines(backend: &Backend) -> Result<()> {
    if is_rerun() {
        let device = backend.private_device()?;
        for count in [6000, 2] {
            parallel_for(
                "say",
                first(count, &device),
                kernel!(|i| println!("said {i} of {count}")),
            )?;
            device.fence()?;
        }
        return Ok(());
    }
    let finished = rerun(&[]);
    assert_eq!(finished.stdout.matches(" of 6000\n").count(), (1 << 14) / 3);
    assert_eq!(finished.stdout.matches(" of 2\n").count(), 2);
    assert_eq!(finished.stderr.matches("the rest is lost").count(), 1);
    Ok(())
}
