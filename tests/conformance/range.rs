//! Policies visit each of their indices once, and no other.

use halofield::ndarray::{Array2, Array3, AxisDescription, Slice};
use halofield::prelude::*;
use halofield::{ErrorKind, Result, Schedule};

use crate::harness::{Backend, assert_error, first};
use crate::samples::{assert_cells, read_cells, sample, sample_field};

cases!([serial, cpu, gpu, gpu_small_bindings]:
    a_backward_range_is_an_error_that_names_the_axis,
    negative_indices_are_visited,
    only_the_cells_of_the_range_are_visited,
    flat_and_long_ranges_are_visited_once,
    one_kernel_serves_one_to_six_dimensions,
    strided_boxes_skip_the_cells_between,
    schedules_and_tiles_change_nothing,
    a_shift_shrinks_a_view_on_every_side,
    transposed_reversed_and_sliced_views_are_indexed_logically,
    a_broadcast_view_can_be_read,
    a_field_view_shifted_by_the_ghost_width_is_the_owned_box,
    indices_far_from_zero_keep_all_their_bits,
);
cases!([serial, cpu]: launches_that_turn_round_visit_each_index_once, a_fault_repeats);
cases!([gpu]: large_ranges_of_awkward_shapes_are_visited_once);

#[kernel_fn]
fn code<const D: usize>(i: Index<D>) -> i64 {
    let mut code = 1;
    for axis in 0..D {
        code = code * 101 + i[axis];
    }
    code
}

/// Adds each index's code to a field of `shape`, which `policy` may overlap by `width` ghosts.
fn assert_visits<const D: usize>(
    context: &Context,
    (shape, width): ([usize; D], usize),
    policy: RangePolicy<D>,
    is_visited: &dyn Fn(Index<D>) -> bool,
) -> Result<()> {
    let layout = Layout::builder(shape).ghost_width(width).build(context)?;
    let mut visits = Field::<i64, D>::zeros(&layout)?;
    parallel_for("visit", policy, kernel!(|i| visits[i] += code(i)))?;
    assert_cells(&visits, &|i| if is_visited(i) { code(i) } else { 0 })
}

fn assert_whole<const D: usize>(context: &Context, shape: [usize; D]) -> Result<()> {
    assert_visits(context, (shape, 0), RangePolicy::from_shape(shape)?, &|_| true)
}

fn a_backward_range_is_an_error_that_names_the_axis(device: &Device) -> Result<()> {
    let backward = RangePolicy::new([100, 100], [95, 105]);
    assert_error(backward, ErrorKind::InvalidInput, &["axis 0", "100", "95"]);
    let (begin, end) = (7, 3);
    let launch = parallel_for("backward", begin..end, |_: Index<1>| ());
    assert_error(launch, ErrorKind::InvalidInput, &["`backward`", "axis 0"]);
    let mut untouched = vec![5; 2];
    parallel_for("empty", RangePolicy::new(9, 9)?.on(device), kernel!(|i| untouched[i] = 0))?;
    assert_eq!(untouched, [5, 5]);
    Ok(())
}

fn negative_indices_are_visited(context: &Context) -> Result<()> {
    let layout = Layout::builder([5, 6]).ghost_width(4).build(context)?;
    let (mut visits, range) = (Field::<i64, 2>::zeros(&layout)?, IndexBox::new([-4; 2], [4; 2])?);
    parallel_for("visit", range, kernel!(|i| visits[i] += code(i)))?;
    visits.set_walls(Wall::untouched())?;
    // Without a periodic axis this changes no ghost, and lets them be read.
    visits.fill_halo()?;
    let cells: Vec<_> = layout.with_ghosts().iter().collect();
    let expected = cells.iter().map(|&i| if range.contains(i) { code(i) } else { 0 });
    let found = read_cells(&visits, &cells)?;
    assert_eq!(found, expected.collect::<Vec<_>>());
    assert_eq!(found.iter().filter(|&&code| code != 0).count(), 64);
    Ok(())
}

fn only_the_cells_of_the_range_are_visited(context: &Context) -> Result<()> {
    assert_visits(context, ([8], 1), RangePolicy::new(2, 5)?, &|i| (2..5).contains(&i[0]))?;
    assert_visits(context, ([8], 1), RangePolicy::from_count(3)?, &|i| i[0] < 3)?;
    let inner = IndexBox::new([1, 0, 3], [4, 5, 70])?;
    assert_visits(context, ([5, 6, 71], 2), inner.into(), &|i| inner.contains(i))
}

fn flat_and_long_ranges_are_visited_once(context: &Context) -> Result<()> {
    assert_whole(context, [2, 131_072])?;
    assert_whole(context, [131_072, 2])?;
    assert_whole(context, [70_001, 1, 3])?;
    // One more than a GPU's axis takes in groups of 256.
    let mut visits = vec![0u32; 65_535 * 256 + 1];
    let policy = first(visits.len(), context.device());
    parallel_for("long", policy, kernel!(|i| visits[i] += i[0] as u32 + 1))?;
    assert_eq!(visits.iter().zip(1..).position(|(&visits, expected)| visits != expected), None);
    Ok(())
}

/// So large that a GPU's threads take several cells, with some left over, in boxes and without;
/// and that it takes them in bands across the middle axis or the last.
#[cfg(feature = "gpu")]
fn large_ranges_of_awkward_shapes_are_visited_once(device: &Device) -> Result<()> {
    let cases = [([9, 1030, 1022], 1), ([2001, 67, 65], 2), ([5, 3, 300_001], 1), ([3, 17, 9], 1)];
    for (shape, step) in cases {
        let mut visits = DeviceArray::<u32, 3>::zeros(device, shape)?;
        let range = IndexBox::from_shape(shape)?;
        let visit = kernel!(|i| visits[i] += (1 + i[0] + 7 * i[1] + 31 * i[2]) as u32);
        parallel_for("visit", range.strided([step, 1, 1])?, visit)?;
        let expected = |Index([x, y, z]): Index<3>| {
            u32::from(x % step as i64 == 0) * (1 + x + 7 * y + 31 * z) as u32
        };
        let wrong = range.iter().zip(visits.to_vec()?).find(|&(i, found)| found != expected(i));
        assert_eq!(wrong, None, "{shape:?}");
        let total = parallel_reduce("total", range, Sum, kernel!(|i| (visits[i] > 0) as u64))?;
        assert_eq!(total as usize, shape[0].div_ceil(step) * shape[1] * shape[2], "{shape:?}");
    }
    Ok(())
}

/// A thread takes every other one of these from its end, as each outgrows its nearest caches.
fn launches_that_turn_round_visit_each_index_once(context: &Context) -> Result<()> {
    fn thrice<const D: usize>(context: &Context, shape: [usize; D], step: usize) -> Result<()> {
        let mut visits = Field::<i64, D>::zeros(&Layout::builder(shape).build(context)?)?;
        let steps = std::array::from_fn(|axis| if axis + 1 < D { step } else { 1 });
        let range = visits.owned().strided(steps)?;
        (0..3).try_for_each(|_| parallel_for("visit", range, kernel!(|i| visits[i] += code(i))))?;
        let is_visited = |i: Index<D>| (0..D).all(|axis| i[axis] % steps[axis] as i64 == 0);
        assert_cells(&visits, &|i| if is_visited(i) { 3 * code(i) } else { 0 })
    }
    thrice(context, [1_000_003], 1)?;
    thrice(context, [1201, 1303], 2)?;
    thrice(context, [11, 70_001], 1)?;
    thrice(context, [9, 1031, 307], 2)
}

/// The range is of a size that would be turned round.
fn a_fault_repeats(context: &Context) -> Result<()> {
    let mut out = Field::<i64, 1>::zeros(&Layout::builder([1_000_003]).build(context)?)?;
    for _ in 0..2 {
        let (table, range) = ([1, 2, 3], out.owned());
        let outcome = parallel_for("look up", range, kernel!(|i| out[i] = table[i[0] as usize]));
        let error = outcome.expect_err("the table is short").to_string();
        assert!(error.ends_with("the index is 3"), "{error}");
    }
    Ok(())
}

fn one_kernel_serves_one_to_six_dimensions(context: &Context) -> Result<()> {
    assert_whole(context, [1031])?;
    assert_whole(context, [37, 19])?;
    assert_whole(context, [5, 11, 7])?;
    assert_whole(context, [3, 7, 2, 9])?;
    assert_whole(context, [4, 1, 3, 6, 5])?;
    assert_whole(context, [2, 5, 3, 1, 4, 7])
}

fn strided_boxes_skip_the_cells_between(context: &Context) -> Result<()> {
    let hull = IndexBox::new([1, 0, 2], [9, 13, 300])?;
    for step in [[2, 3, 1], [1, 1, 2], [3, 2, 7], [20, 1, 1000]] {
        let on_the_lattice =
            |i: Index<3>| (0..3).all(|a| (i[a] - hull.begin()[a]) % step[a] as i64 == 0);
        let policy = hull.strided(step)?.into();
        assert_visits(context, ([9, 14, 301], 1), policy, &|i| {
            hull.contains(i) && on_the_lattice(i)
        })?;
    }
    Ok(())
}

fn schedules_and_tiles_change_nothing(context: &Context) -> Result<()> {
    let cells = IndexBox::new([1, 2, 3], [23, 31, 97])?;
    for schedule in [Schedule::Static, Schedule::Dynamic] {
        let plain = RangePolicy::from(cells).schedule(schedule);
        let tiles = [[4, 4, 16], [1, 1, 1], [0, 5, 0], [100, 7, usize::MAX]];
        for policy in tiles.map(|tile| plain.clone().tile(tile)).into_iter().chain([plain]) {
            assert_visits(context, ([24, 31, 99], 1), policy, &|i| cells.contains(i))?;
        }
    }
    Ok(())
}

fn a_shift_shrinks_a_view_on_every_side(device: &Device) -> Result<()> {
    for shift in 0..=3 {
        let mut table = Array2::<i64>::zeros((6, 9));
        let policy = RangePolicy::from_view(&table, shift)?.on(device);
        assert_eq!(policy.cells().is_empty(), shift == 3);
        parallel_for("inner", policy, kernel!(|i| table[i] += code(i)))?;
        let expected = Array2::from_shape_fn((6, 9), |(row, column)| {
            let inside = (shift..6 - shift).contains(&row) && (shift..9 - shift).contains(&column);
            i64::from(inside) * code(Index([row as i64, column as i64]))
        });
        assert_eq!(table, expected);
    }
    let too_far = RangePolicy::from_view(&Array2::<i64>::zeros((9, 6)), 4);
    assert_error(too_far, ErrorKind::InvalidInput, &["shift 4", "axis 1", "6"]);
    Ok(())
}

fn transposed_reversed_and_sliced_views_are_indexed_logically(device: &Device) -> Result<()> {
    let numbers = |salt| {
        Array3::from_shape_fn((12, 12, 12), |(a, b, c)| {
            sample::<i64, 3>(Index([a, b, c].map(|n| n as i64)), salt)
        })
    };
    // The begin, end and step on each axis, and the order of the axes. Each has the shape 4x5x6.
    let cuts = [
        ([(0, 4, 1), (0, 5, 1), (0, 6, 1)], [0, 1, 2]),
        ([(0, 6, 1), (1, 6, 1), (2, 6, 1)], [2, 1, 0]),
        ([(3, 7, -1), (0, 5, 1), (6, 12, -1)], [0, 1, 2]),
        ([(0, 12, 2), (0, 12, -3), (1, 11, 2)], [1, 2, 0]),
    ];
    let slices = |cut: [(isize, isize, isize); 3]| {
        move |axis: AxisDescription| {
            let (begin, end, step) = cut[axis.axis.index()];
            Slice::new(begin, Some(end), step)
        }
    };
    let input = numbers(1);
    for ((from, from_axes), (to, to_axes)) in cuts.iter().flat_map(|&a| cuts.map(|b| (a, b))) {
        let source = input.slice_each_axis(slices(from)).permuted_axes(from_axes);
        let (mut output, mut expected) = (numbers(2), numbers(2));
        let mut target = output.slice_each_axis_mut(slices(to)).permuted_axes(to_axes);
        let policy = RangePolicy::from_view(&target, 1)?.on(device);
        parallel_for("views", policy, kernel!(|i| target[i] -= 3 * source[i + [1, 0, -1]]))?;
        let mut target = expected.slice_each_axis_mut(slices(to)).permuted_axes(to_axes);
        for [a, b, c] in IndexBox::new([1; 3], [3, 4, 5])?.iter().map(|i| i.0.map(|n| n as usize)) {
            target[[a, b, c]] -= 3 * source[[a + 1, b, c - 1]];
        }
        assert_eq!(output, expected);
    }
    Ok(())
}

fn a_broadcast_view_can_be_read(device: &Device) -> Result<()> {
    let row = halofield::ndarray::array![3, -1, 4, 9];
    let (rows, mut table) = (row.broadcast((3, 4)).unwrap(), Array2::<i64>::zeros((3, 4)));
    let policy = RangePolicy::from_view(&rows, 0)?.on(device);
    parallel_for("outer", policy, kernel!(|i| table[i] = rows[i] * i[0]))?;
    assert_eq!(table, Array2::from_shape_fn((3, 4), |(a, b)| row[b] * a as i64));
    Ok(())
}

fn a_field_view_shifted_by_the_ghost_width_is_the_owned_box(backend: &Backend) -> Result<()> {
    let owned = backend.on_ranks(3, |context| {
        let mut cells = 0;
        // The second leaves a rank without cells.
        for shape in [[13, 5], [2, 1]] {
            let layout = Layout::builder(shape).ghost_width(2).build(context)?;
            let mut u = sample_field::<i64, 2>(&layout, 1)?;
            assert_eq!(RangePolicy::from_view(&u, 0)?.cells(), layout.with_ghosts());
            let policy = RangePolicy::from_view(&u, 2)?;
            assert!(policy.cells().iter().eq(layout.owned().iter()));
            cells += policy.cells().len();
            parallel_for("owned", policy, kernel!(|i| u[i] += code(i)))?;
            assert_cells(&u, &|i| sample::<i64, 2>(i, 1) + code(i))?;
        }
        Ok(cells)
    })?;
    assert_eq!(owned.iter().sum::<usize>(), 13 * 5 + 2);
    Ok(())
}

fn indices_far_from_zero_keep_all_their_bits(device: &Device) -> Result<()> {
    let begin = Index([-(1 << 45), (1 << 32) - 3]);
    let cells = IndexBox::new(begin, begin + [3, 7])?;
    let policy = RangePolicy::from(cells).on(device);
    let total = parallel_reduce("far", policy, Sum, kernel!(|i| code(i)))?;
    assert_eq!(total, cells.iter().map(code).sum::<i64>());
    Ok(())
}
