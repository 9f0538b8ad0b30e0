//! The profiler's table and trace.

use crate::mpirun;
use crate::mpirun::{is_rerun, rerun};
use halofield::prelude::*;
use halofield::{Error, ProfileRegion, Result};
use serde_json::Value;

const AWKWARD: &str = "a \"b\"\\\n\u{1}é";
const DEVICES: &[&str] = &[
    "serial",
    "cpu",
    #[cfg(feature = "gpu")]
    "gpu",
];

/// More than a GPU times in one batch.
const REPEATS: usize = 1100;

fn every_kind_of_launch(context: &Context) -> Result<()> {
    let layout = Layout::builder([12, 6]).periodic([true; 2]).build(context)?;
    let u = Field::from_fn(&layout, |i| i[0])?;
    let mut v = u.zeros_like()?;
    for _ in 0..3 {
        stencil("smooth", kernel!(|i| v[i] = u[i.up(0)] + u[i.down(0)]))?;
    }
    if context.rank() == 1 {
        let _region = ProfileRegion::new(AWKWARD);
        let mut x = DeviceArray::<i64>::zeros(context.device(), [4])?;
        (0..REPEATS).try_for_each(|_| parallel_for("for", 4, kernel!(|i| x[i] += 1)))?;
        assert_eq!(parallel_reduce("reduce", 4, Max, kernel!(|i| x[i]))?, REPEATS as i64);
        parallel_scan("scan", 4, Sum, Scan::Inclusive, &mut x, kernel!(|i| i[0]))?;
        compact("compact", 4, kernel!(|i| (i[0] > 1, i[0])))?;
    }
    Ok(())
}

/// The ranks, the calls, and the least, mean and most seconds.
#[track_caller]
fn row(stderr: &str, label: &str) -> Vec<f64> {
    let rows: Vec<_> = stderr.lines().filter_map(|line| line.strip_prefix(label)).collect();
    assert_eq!(rows.len(), 1, "{label} in\n{stderr}");
    rows[0].split_whitespace().map(|number| number.parse().unwrap()).collect()
}

fn check_table(stderr: &str) {
    let halo = ["halo pack", "halo wait", "halo unpack", "smooth"].map(|label| (label, 2, 3));
    let once = ["reduce", "scan", "compact", "a \"b\"\\\\n\\u{1}é"].map(|label| (label, 1, 1));
    for (label, ranks, calls) in halo.into_iter().chain(once).chain([("for", 1, REPEATS)]) {
        let row = row(stderr, label);
        assert_eq!(row[..2], [ranks as f64, calls as f64], "{label}");
        assert!(row[2..5].is_sorted(), "{label}");
    }
    let sent = stderr.lines().find_map(|line| line.strip_prefix("a rank sent ")).unwrap();
    assert!(sent.split(' ').next().unwrap().parse::<u64>().unwrap() > 3, "{sent}");
}

fn traced(variables: &[(&str, &str)]) -> (String, Value) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let job = rerun(&[variables, &[("HALOFIELD_TRACE", path.to_str().unwrap())]].concat());
    job.assert_success();
    (job.stderr, serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
}

fn events<'a>(trace: &'a Value, label: &str, rank: usize) -> Vec<&'a Value> {
    let events = trace["traceEvents"].as_array().unwrap().iter();
    events.filter(|event| event["name"] == label && event["pid"] == rank).collect()
}

#[test]
fn the_table_and_the_trace_cover_all_ranks() {
    if is_rerun() {
        return Job::new().ranks(2).threads(2).run(every_kind_of_launch);
    }
    for &device in DEVICES {
        let variables = [("HALOFIELD_PROFILE", "1"), ("HALOFIELD_DEVICE", device)];
        let (stderr, trace) = traced(&variables);
        check_table(&stderr);
        assert!((0..2).all(|rank| events(&trace, "smooth", rank).len() >= 3));
        assert_eq!([0, 1].map(|rank| events(&trace, AWKWARD, rank).len()), [0, 1]);
        let launches = events(&trace, "for", 1);
        assert_eq!(launches.len(), REPEATS);
        assert!(launches.iter().all(|event| (event["tid"] == 0) == (device == "gpu")));
        assert!(launches.iter().any(|event| event["dur"].as_f64() > Some(0.0)));
    }
}

fn proved_and_checked(context: &Context) -> Result<()> {
    let layout = Layout::builder([600, 200]).build(context)?;
    let (u, kind) = (Field::from_fn(&layout, |i| i[1] as f64)?, Field::<u32, 2>::zeros(&layout)?);
    let (mut v, table, last) = (u.zeros_like()?, vec![1.0; 200], 199);
    stencil("plain", kernel!(|i| v[i] += u[i] * table[i[1]]))?;
    stencil("by data", kernel!(|i| v[i] = table[kind[i]]))?;
    stencil(
        "by a guard of data",
        kernel!(|i| if kind[i] > 0 {
            v[i] = u[i.up(1)]
        }),
    )?;
    let bounded = kernel!(|i| {
        let (own, after) = (kind[i] as usize, u[[i[0], (i[1] + 1).min(last)]]);
        v[i] = table[i[1] / 2] + table[(i[0] + i[1]) % 7] + after;
        if i[1] > 0 && own < table.len() {
            v[i] += table[i[1] - 1] * table[own] * u[i.down(1)];
        }
    });
    stencil("bounded", bounded)
}

#[test]
fn the_table_names_the_checked_reads_and_gives_the_bandwidth() {
    if is_rerun() {
        return halofield::run(proved_and_checked);
    }
    for &device in DEVICES {
        let stderr = traced(&[("HALOFIELD_PROFILE", "1"), ("HALOFIELD_DEVICE", device)]).0;
        let checks = |label| {
            let start = format!("kernel `{label}` checked ");
            stderr.lines().find_map(|line| line.strip_prefix(&start))
        };
        assert_eq!(checks("plain"), None);
        assert_eq!(checks("by data"), Some("`table[?]`"));
        assert_eq!(checks("by a guard of data"), Some("`u[i[0], i[1]+1]`"));
        assert_eq!(checks("bounded").is_some(), device == "gpu", "{stderr}");
        let &[.., seconds, rate] = &row(&stderr, "plain")[..] else { panic!("{stderr}") };
        let gigabytes = 600.0 * 200.0 * 24e-9;
        assert!(
            (gigabytes / (seconds + 1e-6) - 0.06..gigabytes / (seconds - 1e-6) + 0.06)
                .contains(&rate)
        );
    }
}

#[cfg(feature = "gpu")]
#[test]
fn a_gpu_without_timestamps_is_timed_by_the_host() {
    if is_rerun() {
        return halofield::run(|_| {
            let mut x = DeviceArray::<i64>::zeros(&Device::gpu_without_subgroups()?, [4])?;
            parallel_for("for", 4, kernel!(|i| x[i] += 1))
        });
    }
    let (_, trace) = traced(&[]);
    assert!(matches!(events(&trace, "for", 0)[..], [event] if event["tid"] != 0));
}

#[test]
fn a_full_trace_counts_what_it_leaves_out() {
    if is_rerun() {
        return halofield::run(|_| {
            (0..(1 << 18) + 5).for_each(|_| drop(ProfileRegion::new("r")));
            Ok(())
        });
    }
    let variables = [("HALOFIELD_PROFILE", "1")];
    let (stderr, trace) = traced(&variables);
    assert_eq!(trace["otherData"]["eventsLeftOut"], 5);
    assert_eq!(row(&stderr, "r ")[1], f64::from((1 << 18) + 5));
}

#[test]
fn failures_end_a_profiled_job_with_their_own_message() {
    if is_rerun() {
        let body = |rank| if rank == 1 { Err(Error::other("on purpose")) } else { Ok(()) };
        return Job::new().ranks(3).run(|context| body(context.rank()));
    }
    let folder = tempfile::tempdir().unwrap();
    let nowhere = folder.path().join("missing/trace.json");
    for (variable, value, message) in [
        ("HALOFIELD_PROFILE", "1", "on purpose"),
        ("HALOFIELD_PROFILE", "yes", "choose 0 or 1"),
        ("HALOFIELD_TRACE", nowhere.to_str().unwrap(), "cannot write HALOFIELD_TRACE"),
    ] {
        let job = rerun(&[(variable, value)]);
        assert!(job.only_error().contains(message), "{}", job.stderr);
    }
}

#[test]
fn nothing_is_printed_unasked() {
    if is_rerun() {
        return Job::new().ranks(2).run(every_kind_of_launch);
    }
    let job = rerun(&[("HALOFIELD_PROFILE", "0")]);
    job.assert_success();
    assert!(!job.stderr.contains("smooth"), "{}", job.stderr);
}

#[cfg(feature = "mpi")]
#[test]
fn one_table_comes_from_mpirun() {
    // The launcher inherits its variables, so it is started from a rerun that has them.
    match ["OMPI_COMM_WORLD_RANK", "PMI_RANK"].map(std::env::var_os) {
        [None, None] if is_rerun() => check_table(&mpirun::mpirun(2).stderr),
        [None, None] => rerun(&[("HALOFIELD_PROFILE", "1")]).assert_success(),
        _ => halofield::run(every_kind_of_launch),
    }
}
