//! Group sizes, grid-stride loops, and what a kernel learns of them.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error, first};

fn a_kernel_knows_where_it_is(device: &Device) -> Result<()> {
    let cells = IndexBox::new([2, 1], [25, 90])?.strided([1, 2])?;
    let total = cells.iter().count();
    for (size, grid) in [(256, None), (1, Some(3)), (7, Some(1)), (96, Some(4)), (45, Some(1000))] {
        let mut seen = DeviceArray::<[usize; 7], 2>::zeros(device, [25, 90])?;
        let policy =
            if grid.is_some() { RangePolicy::from(cells).group_size(size) } else { cells.into() };
        let look = kernel!(|i, at| {
            let visits = seen[i][6] + 1;
            seen[i] = [
                at.item(),
                at.total(),
                at.batch(),
                at.batches(),
                at.active(),
                at.is_last_group() as usize,
                visits,
            ];
            at.group_size()
        });
        let policy = grid.into_iter().fold(policy, RangePolicy::grid_stride);
        assert_eq!(parallel_reduce("look", policy, MinMax, look)?, (size, size));

        let (items, mut expected) =
            (Vec::from_iter(cells.iter().enumerate()), vec![[0; 7]; 25 * 90]);
        let groups = Vec::from_iter(items.chunks(size));
        let batches = Vec::from_iter(groups.chunks(grid.unwrap_or(usize::MAX)));
        for (number, batch) in batches.iter().enumerate() {
            for group in *batch {
                let is_last = group[group.len() - 1].0 == total - 1;
                for &(item, i) in *group {
                    expected[(90 * i[0] + i[1]) as usize] =
                        [item, total, number, batches.len(), group.len(), is_last.into(), 1];
                }
            }
        }
        assert!(seen.to_vec()? == expected, "groups of {size}, grid {grid:?}");
    }
    Ok(())
}

fn a_grid_stride_loop_visits_each_index_once(device: &Device) -> Result<()> {
    for (size, grid) in [(1, 100_000), (33, 5), (256, 64)] {
        let mut visits = DeviceArray::<i64>::zeros(device, [100_003])?;
        let policy = RangePolicy::new(3, 100_003)?.group_size(size).grid_stride(grid);
        parallel_for("visit", policy, kernel!(|i| visits[i] += i[0]))?;
        assert!(visits.to_vec()?.into_iter().eq([0; 3].into_iter().chain(3..100_003)));
    }
    Ok(())
}

fn a_stencil_counts_the_items_of_its_rank(backend: &Backend) -> Result<()> {
    let counted = backend.on_ranks(3, |context| {
        let layout = Layout::builder([9, 4]).periodic([true; 2]).build(context)?;
        let (u, mut items) = (Field::<i64, 2>::zeros(&layout)?, Field::zeros(&layout)?);
        stencil("number", kernel!(|i, at| items[i] = at.item() as i64 + u[i.up(0)]))?;
        Ok(items.to_local()?.into_iter().collect::<Vec<_>>())
    })?;
    assert_eq!(counted, vec![Vec::from_iter(0..12); 3]);
    Ok(())
}

fn impossible_groups_are_refused(device: &Device) -> Result<()> {
    let launch = |policy: RangePolicy<1>| parallel_reduce("shape", policy, Sum, kernel!(|i| i[0]));
    assert_error(
        launch(first(4, device).group_size(0)),
        ErrorKind::InvalidInput,
        &["shape", "at least 1"],
    );
    assert_error(launch(first(4, device).grid_stride(0)), ErrorKind::InvalidInput, &["at least 1"]);
    match launch(first(4, device).group_size(50_000)) {
        outcome if device.kind() == DeviceKind::Gpu => {
            assert_error(outcome, ErrorKind::InvalidInput, &["50000", "limit"])
        }
        outcome => assert_eq!(outcome?, 6),
    }
    Ok(())
}

cases!(
    a_kernel_knows_where_it_is,
    a_grid_stride_loop_visits_each_index_once,
    a_stencil_counts_the_items_of_its_rank,
    impossible_groups_are_refused,
);
