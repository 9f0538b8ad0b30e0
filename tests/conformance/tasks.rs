//! Tasks on the host.

use std::cell::Cell;
use std::sync::{Barrier, Mutex, mpsc};

use crate::devices::on_every_device;
use halofield::prelude::*;
use halofield::{Error, ErrorKind, Result, TaskFuture, Tasks, task_scope};

fn fibonacci(tasks: &Tasks, n: u64) -> Result<u64> {
    if n < 8 {
        return Ok((0..n).fold((0, 1), |(a, b), _| (b, a + b)).0);
    }
    let [a, b] = [1, 2].map(|back| tasks.spawn(move |tasks| fibonacci(tasks, n - back)));
    Ok(a.wait()? + b.wait()?)
}

#[test]
fn tasks_recurse() {
    on_every_device(|device| {
        assert_eq!(task_scope(device, |tasks| fibonacci(tasks, 25))?, 75_025);
        Ok(())
    });
}

#[test]
fn values_flow_through_diamonds_fans_and_long_chains() {
    on_every_device(|device| {
        task_scope(device, |tasks| {
            let top = tasks.spawn(|_| Ok(String::from("a")));
            let left = tasks.after(top.clone()).spawn(|_, text| Ok(text + "b"));
            let right = tasks.after(top.clone()).spawn(|_, text| Ok(text.len()));
            assert_eq!(tasks.when_all((left, right, top)).wait()?, ("ab".into(), 1, "a".into()));

            let fan: Vec<_> = (0..500).map(|n| tasks.spawn(move |_| Ok(n))).collect();
            assert_eq!(tasks.when_all(fan).wait()?, Vec::from_iter(0..500));

            let chain = tasks.spawn(|tasks| {
                let link = |last, _| tasks.after(last).spawn(|_, n: u32| Ok(n + 1));
                (0..20_000).fold(tasks.spawn(|_| Ok(0)), link).wait()
            });
            assert_eq!(chain.wait()?, 20_000);
            Ok(())
        })
    });
}

#[test]
fn the_scope_waits_for_tasks_that_borrow() {
    on_every_device(|device| {
        let mut numbers = [0; 9];
        task_scope(device, |tasks| {
            for (n, number) in numbers.iter_mut().enumerate() {
                tasks
                    .spawn(move |tasks| Ok(tasks.spawn(move |_| Ok(std::mem::replace(number, n)))));
            }
            Ok(())
        })?;
        assert!(numbers.into_iter().eq(0..9));
        Ok(())
    });
}

#[test]
fn tasks_run_at_the_same_time() -> Result<()> {
    let meeting = Barrier::new(3);
    task_scope(&Device::cpu(3)?, |tasks| {
        (0..3).for_each(|_| _ = tasks.spawn(|_| Ok(meeting.wait())));
        Ok(())
    })
}

#[test]
fn the_higher_priority_starts_first() -> Result<()> {
    for device in [Device::serial(), Device::cpu(1)?] {
        let order = &Mutex::new(Vec::new());
        task_scope(&device, |tasks| {
            let gate = tasks.spawn(|_| Ok(()));
            for (name, priority) in [('a', -1), ('b', 5), ('c', 0), ('d', 5), ('e', 9)] {
                tasks.after(gate.clone()).priority(priority).spawn(move |_, ()| {
                    order.lock().unwrap().push(name);
                    Ok(())
                });
            }
            Ok(())
        })?;
        assert_eq!(String::from_iter(&*order.lock().unwrap()), "ebdca");
    }
    Ok(())
}

#[test]
fn a_waiter_is_not_buried_under_a_task_that_waits_for_it() {
    on_every_device(|device| {
        task_scope(device, |tasks| {
            let outer = tasks.after(()).priority(9).spawn(|tasks, ()| {
                let late = tasks.after(()).priority(-1);
                late.spawn(|tasks, ()| fibonacci(tasks, 15)).wait()
            });
            let waiter = |outer: TaskFuture<'static, u64>| tasks.spawn(|_| outer.wait());
            let waiters: Vec<_> = vec![outer; 20].into_iter().map(waiter).collect();
            assert_eq!(tasks.when_all(waiters).wait()?, [610; 20]);
            Ok(())
        })
    });
}

#[test]
fn tasks_launch_kernels_while_others_wait_for_them() {
    const COUNT: usize = 300_000;
    fn launch() -> Result<u32> {
        let mut ones = vec![0u32; COUNT];
        parallel_scan("count", COUNT, Sum, Scan::Inclusive, &mut ones, kernel!(|_i| 1u32))?;
        parallel_reduce("last", COUNT, Max, kernel!(|i| ones[i]))
    }
    on_every_device(|device| {
        task_scope(device, |tasks| {
            let mut all = Vec::new();
            for _ in 0..4 {
                let launching = tasks.spawn(|_| launch());
                all.extend([
                    launching.clone(),
                    tasks.spawn(|_| Ok(launching.wait()?.min(launch()?))),
                ]);
            }
            assert_eq!(launch()?, COUNT as u32);
            assert_eq!(tasks.when_all(all).wait()?, [COUNT as u32; 8]);
            Ok(())
        })
    });
}

#[test]
fn the_scopes_device_is_current_in_its_tasks() {
    on_every_device(|device| {
        let plain =
            |_: &Tasks| parallel_reduce("plain", 4, Sum, closure((), |i: Index<1>, ()| i[0]));
        let outcome = task_scope(device, |tasks| tasks.spawn(plain).wait());
        let on_a_gpu = device.kind() == DeviceKind::Gpu;
        let expected = if on_a_gpu { Err(ErrorKind::Unsupported) } else { Ok(6) };
        assert_eq!(outcome.map_err(|error| error.kind()), expected);
        Ok(())
    });
}

#[test]
fn scopes_nest() {
    on_every_device(|device| {
        task_scope(device, |tasks| {
            let shared = tasks.spawn(|tasks| fibonacci(tasks, 12));
            let nested = vec![shared; 6].into_iter().map(|shared| {
                tasks.spawn(|_| task_scope(device, |inner| inner.spawn(|_| shared.wait()).wait()))
            });
            assert_eq!(tasks.when_all(Vec::from_iter(nested)).wait()?, [144; 6]);
            Ok(())
        })
    });
}

#[test]
fn a_team_task_has_ranges_sections_and_zeroed_scratch() {
    on_every_device(|device| {
        task_scope(device, |tasks| {
            let factor = tasks.spawn(|_| Ok(2));
            let team =
                tasks.after(factor).spawn_team(7, 4, 9, |_, team, rows: &[Cell<usize>], by| {
                    assert!(rows.iter().all(|row| row.get() == 0));
                    team.threads(0..9).for_each(|row: usize| {
                        rows[row].set(team.lanes(0..row).reduce(Sum, |_| by));
                    });
                    team.barrier();
                    let total = team.once(|| rows.iter().map(Cell::get).sum::<usize>());
                    Ok((total, team.broadcast(6, || team.team_rank())))
                });
            assert_eq!(team.wait()?, (72, 6));
            let refusal = |size, scratch| {
                let team = tasks.after(()).spawn_team(
                    size,
                    1,
                    scratch,
                    |_, _, _: &[Cell<f64>], ()| Ok(()),
                );
                team.wait().unwrap_err().kind()
            };
            assert_eq!(refusal(0, 1), ErrorKind::InvalidInput);
            assert_eq!(refusal(1, usize::MAX), ErrorKind::OutOfMemory);
            Ok(())
        })
    });
}

#[test]
fn failures_reach_waiters_and_dependents_or_else_the_scope() {
    on_every_device(|device| {
        task_scope(device, |tasks| {
            let panicking = tasks.spawn::<()>(|_| panic!("on purpose"));
            let dependent = tasks.after(panicking.clone()).spawn(|_, ()| Ok("it ran"));
            assert_eq!(dependent.wait().unwrap_err().to_string(), "panicked: on purpose");
            assert_eq!(panicking.wait().unwrap_err().to_string(), "panicked: on purpose");
            let both =
                ["first", "second"].map(|text| tasks.spawn::<()>(move |_| Err(Error::other(text))));
            assert_eq!(tasks.when_all(Vec::from(both)).wait(), Err(Error::other("first")));
            Ok(())
        })?;
        let unseen = task_scope(device, |tasks| {
            tasks.after(tasks.spawn::<()>(|_| Err(Error::other("lost")))).spawn(|_, ()| Ok(()));
            Ok(())
        });
        assert_eq!(unseen, Err(Error::other("a task that nothing waited for: lost")));
        Ok(())
    });
}

#[test]
fn a_task_that_waits_for_itself_fails() {
    on_every_device(|device| {
        let (sender, receiver) = mpsc::channel::<TaskFuture<()>>();
        let outcome = task_scope(device, |tasks| {
            let task = tasks.spawn(move |_| receiver.recv().unwrap().wait());
            sender.send(task.clone()).unwrap();
            task.wait()
        });
        assert!(outcome.unwrap_err().to_string().contains("waits for itself"));
        Ok(())
    });
}
