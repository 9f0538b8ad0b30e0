//! Streams, their fences and their events.

use crate::devices::on_every_device;
use halofield::prelude::*;
use halofield::{ErrorKind, Result, Stream, task_scope};

fn add(stream: &Stream, x: &mut DeviceArray<i64>, amount: i64) -> Result<()> {
    parallel_for("add", RangePolicy::from_count(4)?.on(stream), kernel!(|i| x[i] += amount))
}

fn divide(policy: RangePolicy<1>, x: &mut DeviceArray<i64>) -> Result<()> {
    parallel_for("divide", policy, kernel!(|i| x[i] = 1 / x[i]))
}

#[test]
fn events_order_the_launches_of_two_streams() {
    on_every_device(|device| {
        let (first, second) = (Stream::new(device), Stream::new(device));
        assert!(first.record().is_done());
        let mut x = DeviceArray::<i64>::zeros(device, [4])?;
        (0..20).try_for_each(|_| add(&first, &mut x, 1))?;
        let added = first.record();
        second.wait_for(&added)?;
        let teams = TeamPolicy::new(4)?.on(&second);
        parallel_for(
            "double",
            teams,
            team_kernel!(|team| {
                let rank = team.league_rank();
                team.once(|| x[rank] *= 2);
            }),
        )?;
        let doubled = second.record();
        while !doubled.is_done() {
            std::thread::yield_now();
        }
        assert!(added.is_done());
        let policy = RangePolicy::from_count(4)?.on(&second);
        assert_eq!(parallel_reduce("sum", policy, Sum, kernel!(|i| x[i]))?, 160);
        second.fence()
    });
}

/// It takes long enough for a launch that does not wait for it to get ahead.
#[kernel_fn]
fn stirred(start: u32) -> u32 {
    let mut state = start;
    for _ in 0..40_000 {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223) ^ (state >> 7);
    }
    state
}

#[test]
fn launches_that_share_an_array_keep_their_order_without_events() {
    on_every_device(|device| {
        let streams = [Stream::new(device), Stream::new(device)];
        let all = RangePolicy::from_count(4)?;
        let on = [all.clone().on(&streams[0]), all.clone().on(&streams[1]), all.on(device)];
        for (slow, quick) in [(0, 1), (1, 2), (2, 0), (0, 1)] {
            let [mut x, mut y, mut z] =
                [(); 3].map(|()| DeviceArray::<u32>::zeros(device, [4]).unwrap());
            parallel_for("write", on[slow].clone(), kernel!(|i| x[i] = stirred(i[0] as u32)))?;
            parallel_for("read", on[quick].clone(), kernel!(|i| y[i] = x[i]))?;
            parallel_for("wait", on[slow].clone(), kernel!(|i| z[i] = stirred(x[i])))?;
            parallel_for("read", on[slow].clone(), kernel!(|i| z[i] ^= y[i]))?;
            parallel_for("overwrite", on[quick].clone(), kernel!(|i| y[i] = 7))?;
            drop(x);
            assert_eq!(z.to_vec()?, [0, 1, 2, 3].map(|n| stirred(stirred(n)) ^ stirred(n)));
            assert_eq!(y.to_vec()?, [7; 4]);
        }
        Ok(())
    });
}

#[test]
fn a_stream_waits_for_another_devices_event() {
    on_every_device(|device| {
        let (stream, mut x) = (Stream::new(device), DeviceArray::<i64>::zeros(device, [4])?);
        add(&stream, &mut x, 3)?;
        let added = stream.record();
        Stream::new(&Device::serial()).wait_for(&added)?;
        assert!(added.is_done());
        Ok(())
    });
}

#[test]
fn a_fault_goes_to_its_own_stream_once() {
    on_every_device(|device| {
        let (good, bad) = (Stream::new(device), Stream::new(device));
        let [mut x, mut y] = [(); 2].map(|()| DeviceArray::<i64>::zeros(device, [4]).unwrap());
        let launched = divide(RangePolicy::from_count(4)?.on(&bad), &mut x);
        add(&bad, &mut x, 1)?;
        add(&good, &mut y, 1)?;
        divide(RangePolicy::from_count(4)?.on(&good), &mut y)?;
        good.fence()?;
        let error = launched.and(bad.fence()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::KernelFault);
        assert!(error.to_string().contains("`divide`"), "{error}");
        bad.fence().and(device.fence())
    });
}

#[test]
fn a_fault_that_no_stream_reports_goes_to_the_device() {
    on_every_device(|device| {
        let (stream, all) = (Stream::new(device), RangePolicy::from_count(4)?);
        let zeros = || DeviceArray::<i64>::zeros(device, [4]);
        let launched = divide(all.clone(), &mut zeros()?);
        add(&stream, &mut zeros()?, 1)?;
        stream.fence()?;
        assert!(launched.and(device.fence()).is_err());
        let mut x = zeros()?;
        assert!(divide(all.on(&stream), &mut x).and(x.to_vec()).is_err());
        device.fence()
    });
}

#[test]
fn tasks_use_streams_side_by_side() {
    on_every_device(|device| {
        let work = || {
            let (stream, mut x) = (Stream::new(device), DeviceArray::<i64>::zeros(device, [4])?);
            for _ in 0..100 {
                add(&stream, &mut x, 1)?;
                divide(RangePolicy::from_count(4)?.on(&stream), &mut x)?;
                stream.fence()?;
                add(&stream, &mut x, 1)?;
                assert!(x.to_vec()?.iter().all(|&n| n == 1 || n == 2));
            }
            Ok(())
        };
        task_scope(device, |tasks| {
            (0..4).for_each(|_| _ = tasks.spawn(move |_| work()));
            Ok(())
        })
    });
}
