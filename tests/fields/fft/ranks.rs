//! The same bits on any cuts, ranks and threads.

use halofield::Result;
use halofield::fft::Transform::*;
use halofield::prelude::*;

use super::direct::{C32, C64, check};
use crate::harness::Backend;
use crate::samples::field_of;

cases!(ranks_and_cuts_do_not_change_the_bits);
cases!([gpu_small_bindings]: bindings_do_not_change_the_bits);
cases!([serial]: rounds_do_not_change_the_bits, lines_through_other_ranks_arrays_have_the_same_bits);

/// Checks many transforms on the `cuts`-th way to cut their grids, and gives their fingerprints.
fn fingerprints(context: &Context, cuts: usize) -> Result<Vec<[u64; 2]>> {
    fn grid<const D: usize>(
        context: &Context,
        cuts: usize,
        shape: [usize; D],
    ) -> Result<Layout<D>> {
        let splittable = std::array::from_fn(|axis| cuts >= 3 || axis == cuts % D);
        let even =
            Layout::builder(shape).splittable(splittable).ghost_width(cuts % 3).build(context)?;
        if cuts < 4 {
            return Ok(even);
        }
        let weight = |i: Index<D>| 1.0 + i.0.iter().product::<i64>() as f64;
        even.balanced(&field_of(&even, &weight)?)
    }
    let (cells, small) = (grid(context, cuts, [24, 17, 14])?, grid(context, cuts, [6, 6, 3])?);
    let nodes = small.with_centring(Centring::NODE);
    Ok(vec![
        check::<f64, C64, 3>(&cells, [Fourier; 3])?,
        check::<C64, C64, 3>(&grid(context, cuts, [3, 24, 33])?, [Fourier; 3])?,
        check::<f32, C32, 3>(&grid(context, cuts, [5, 5, 40])?, [Fourier; 3])?,
        check::<Vector<f64, 3>, [C64; 3], 3>(&nodes, [Sine3, Fourier, Cosine1])?,
        check::<f64, f64, 3>(&nodes, [Sine1, Cosine3, Sine3])?,
        check::<f64, C64, 3>(&nodes, [Fourier, Cosine3, Sine1])?,
        check::<C64, C64, 2>(&grid(context, cuts, [3, 2])?, [Fourier, Sine2])?,
        check::<Vector<f64, 4>, [C64; 4], 2>(&grid(context, cuts, [6, 5])?, [Fourier; 2])?,
        check::<f64, C64, 1>(&grid(context, cuts, [60])?, [Fourier])?,
    ])
}

fn ranks_and_cuts_do_not_change_the_bits(backend: &Backend) -> Result<()> {
    let alone = backend.on_ranks(1, |context| fingerprints(context, 0))?.remove(0);
    for (ranks, cuts) in [(3, 0), (3, 2), (4, 1), (7, 3), (7, 4)] {
        let shared = backend.on_ranks(ranks, |context| fingerprints(context, cuts))?;
        assert_eq!(shared[0], alone, "{ranks} ranks, cuts {cuts}");
    }
    Ok(())
}

#[cfg(feature = "gpu")]
fn bindings_do_not_change_the_bits(backend: &Backend) -> Result<()> {
    let expected = Backend::Gpu.on_ranks(1, |context| fingerprints(context, 0))?.remove(0);
    for (ranks, cuts) in [(1, 1), (2, 0)] {
        let found = backend.on_ranks(ranks, |context| fingerprints(context, cuts))?;
        assert_eq!(found[0], expected, "{ranks} ranks");
    }
    Ok(())
}

/// So large that planes are transformed and sent a few at a time, and a single plane in parts.
fn rounds_do_not_change_the_bits(backend: &Backend) -> Result<()> {
    let cases = [
        ([37, 90, 80], [true, false, false], 2),
        ([3, 400, 300], [false, true, false], 2),
        // Each round brings planes from several places on the first axis.
        ([95, 70, 66], [true, true, false], 6),
        ([61, 66, 70], [true, false, true], 4),
    ];
    for (shape, splittable, ranks) in cases {
        let on = |ranks| {
            backend.on_ranks(ranks, |context| {
                let layout = Layout::builder(shape).splittable(splittable).build(context)?;
                check::<f64, C64, 3>(
                    &layout.with_centring(Centring::NODE),
                    [Sine1, Fourier, Cosine3],
                )
            })
        };
        assert_eq!(on(ranks)?[0], on(1)?[0]);
    }
    Ok(())
}

/// So large that the ranks share the plan's arrays, as slabs, as pencils and on uneven cuts.
fn lines_through_other_ranks_arrays_have_the_same_bits(backend: &Backend) -> Result<()> {
    let on = |ranks, is_balanced| {
        backend.on_ranks(ranks, |context| {
            let mut layout = Layout::builder([50, 46, 70]).build(context)?;
            if is_balanced {
                let weight = |i: Index<3>| 1.0 + (i[0] * i[1] + i[2]) as f64;
                layout = layout.balanced(&field_of(&layout, &weight)?)?;
            }
            Ok([
                check::<f64, C64, 3>(&layout, [Fourier; 3])?,
                check::<Vector<f32, 3>, [C32; 3], 3>(&layout, [Fourier, Sine2, Cosine4])?,
                check::<C64, C64, 2>(&Layout::builder([210, 190]).build(context)?, [Fourier; 2])?,
            ])
        })
    };
    let alone = on(1, false)?[0];
    for (ranks, is_balanced) in [(3, false), (7, true), (16, false)] {
        assert_eq!(on(ranks, is_balanced)?[0], alone, "{ranks} ranks");
    }
    Ok(())
}

/// Some of these counts take whole planes, and the others share each pass.
#[test]
fn threads_do_not_change_the_bits() -> Result<()> {
    let on = |device| {
        let layout =
            Layout::builder([12, 30, 50]).build(&Context::new(Communicator::single(), device)?)?;
        Ok([
            check::<f64, C64, 3>(&layout, [Fourier; 3])?,
            check::<f32, C32, 3>(&layout, [Fourier; 3])?,
            check::<f64, f64, 3>(&layout, [Cosine2, Sine1, Sine4])?,
        ])
    };
    let serial: Result<_> = on(Device::serial());
    [2, 3, 5].into_iter().try_for_each(|threads| {
        assert_eq!(on(Device::cpu(threads)?)?, serial.clone()?, "{threads} threads");
        Ok(())
    })
}

#[test]
#[cfg(feature = "mpi")]
fn processes_do_not_change_the_bits() {
    use crate::mpirun::{is_rerun, mpirun};
    if !is_rerun() {
        return mpirun(3).assert_success();
    }
    Job::new().device(DeviceKind::Cpu).run(|context| {
        assert_eq!(context.ranks(), 3, "the ranks of mpirun have not found each other");
        let alone = Context::new(Communicator::single(), Device::serial())?;
        assert_eq!(fingerprints(context, 4)?, fingerprints(&alone, 0)?);
        // Messages so long that a send waits for its receive.
        let large =
            |on| check::<f64, C64, 2>(&Layout::builder([300, 500]).build(on)?, [Fourier; 2]);
        assert_eq!(large(context)?, large(&alone)?);
        let in_rounds =
            |on| check::<f64, C64, 3>(&Layout::builder([70, 66, 90]).build(on)?, [Fourier; 3]);
        assert_eq!(in_rounds(context)?, in_rounds(&alone)?);
        Ok(())
    });
}
