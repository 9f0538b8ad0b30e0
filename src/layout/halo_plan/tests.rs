//! Plans against an oracle that looks at one cell at a time.

use std::array::from_fn;
use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::layout::Index;
use crate::layout::index_box::IndexBox;
use crate::layout::partition::Partition;

#[derive(Clone, Copy, Debug)]
struct HaloShape<const D: usize> {
    depth: [usize; D],
    corners: bool,
}

fn plan_of<const D: usize>(
    partition: &Partition<D>,
    rank: usize,
    shape: HaloShape<D>,
) -> Arc<HaloPlan> {
    let depth = Index(shape.depth.map(|layers| layers as i64)).widen();
    let layers = Layers { depth, corners: shape.corners };
    partition.0.halo_plan(rank, layers, WallSupport([[0; 2]; _]))
}

fn partition<const D: usize>(shape: [usize; D], ranks: usize, periodic: [bool; D]) -> Partition<D> {
    Partition::new(IndexBox::from_shape(shape).unwrap(), ranks, periodic, [true; D]).unwrap()
}

fn random_partition<const D: usize>(rng: &mut Rng, longest: usize) -> Partition<D> {
    let cells = IndexBox::<D>::from_shape(from_fn(|_| rng.usize(1..=longest))).unwrap();
    let domain = cells.shifted(Index::from_fn(|_| rng.i64(-20..20)));
    let periodic = from_fn(|_| rng.bool());
    let splittable = from_fn(|_| rng.u8(..5) > 0);
    Partition::new(domain, rng.usize(1..=13), periodic, splittable).unwrap()
}

/// Every ghost of `rank` that is not beyond a wall, in order, with the cell that it copies.
fn expected_ghosts<const D: usize>(
    partition: &Partition<D>,
    rank: usize,
    shape: HaloShape<D>,
) -> Vec<(Index<D>, Index<D>)> {
    let domain = partition.domain();
    let owned = partition.owned(rank);
    let mut ghosts = Vec::new();
    for ghost in owned.grown_by_axis(Index::from_fn(|axis| shape.depth[axis] as i64)).iter() {
        let inside = |axis: usize| (owned.begin()[axis]..owned.end()[axis]).contains(&ghost[axis]);
        let axes_outside = (0..D).filter(|&axis| !inside(axis)).count();
        let mut cell = ghost;
        for axis in (0..D).filter(|&axis| partition.periodic()[axis]) {
            let begin = domain.begin()[axis];
            let period = domain.shape()[axis] as i64;
            cell[axis] = begin + (ghost[axis] - begin).rem_euclid(period);
        }
        if (axes_outside == 1 || axes_outside > 1 && shape.corners) && domain.contains(cell) {
            ghosts.push((ghost, cell));
        }
    }
    ghosts
}

/// Plays the exchange on all ranks, with each cell's index as its value.
fn check_exchange<const D: usize>(partition: &Partition<D>, shape: HaloShape<D>) {
    let peers = |transfers: &[Transfer]| Vec::from_iter(transfers.iter().map(|t| t.rank));
    for rank in 0..partition.ranks() {
        let case = format!("rank {rank} of {partition}, {shape:?}");
        let plan = plan_of(partition, rank, shape);
        let neighbours = peers(&plan.receives);
        assert_eq!(peers(&plan.sends), neighbours, "{case}");
        assert!(neighbours.is_sorted_by(|a, b| a < b) && !neighbours.contains(&rank), "{case}");

        let mut written = Vec::new();
        let mut copy = |owner: usize, source: &Cells, ghosts: &Cells| {
            let [source, ghosts] = &[source, ghosts].map(Cells::narrow::<D>);
            assert!(!source.is_empty() && partition.owned(owner).covers(source), "{case}");
            assert_eq!(source.shape(), ghosts.shape(), "{case}");
            written.extend(ghosts.iter().zip(source.iter()));
        };
        for (source, ghosts) in &plan.local {
            copy(rank, source, ghosts);
        }
        for receive in &plan.receives {
            let theirs = plan_of(partition, receive.rank, shape);
            let send = theirs.sends.iter().find(|send| send.rank == rank).expect(&case);
            assert!(!send.boxes.is_empty() && send.boxes.len() == receive.boxes.len(), "{case}");
            for (source, ghosts) in send.boxes.iter().zip(&receive.boxes) {
                copy(receive.rank, source, ghosts);
            }
        }
        written.sort_unstable();
        assert_eq!(written, expected_ghosts(partition, rank, shape), "{case}");
    }
}

fn check_random_exchanges<const D: usize>(cases: usize, longest: usize, deepest: usize) {
    let mut rng = Rng::with_seed(D as u64);
    for _ in 0..cases {
        let partition = random_partition::<D>(&mut rng, longest);
        let depth = from_fn(|_| rng.usize(0..=deepest));
        for corners in [false, true] {
            check_exchange(&partition, HaloShape { depth, corners });
        }
    }
}

#[test]
fn every_ghost_is_written_once_from_the_right_cell() {
    check_random_exchanges::<1>(200, 20, 25);
    check_random_exchanges::<2>(200, 12, 7);
    check_random_exchanges::<3>(100, 7, 4);
    check_random_exchanges::<4>(40, 5, 3);
    check_random_exchanges::<5>(20, 4, 2);
    check_random_exchanges::<6>(15, 3, 2);
}

#[test]
fn thin_and_empty_ranks_and_deep_halos() {
    for ranks in [1, 2, 3, 4, 6, 7, 12] {
        for periodic in [false, true] {
            let corners = true;
            check_exchange(&partition([2], ranks, [periodic]), HaloShape { depth: [3], corners });
            let square = partition([3, 3], ranks, [periodic, true]);
            check_exchange(&square, HaloShape { depth: [1; 2], corners });
            let cube = partition([4; 3], ranks, [periodic; 3]);
            check_exchange(&cube, HaloShape { depth: [4; 3], corners });
        }
    }
}

#[test]
fn a_face_is_one_box_and_corners_add_neighbours() {
    let partition = partition([64, 64, 4], 16, [true; 3]);
    let faces = plan_of(&partition, 5, HaloShape { depth: [2; 3], corners: false });
    assert_eq!((faces.local.len(), faces.sends.len()), (2, 4));
    assert!(faces.sends.iter().all(|send| send.boxes.len() == 1));
    assert_eq!(plan_of(&partition, 5, HaloShape { depth: [2; 3], corners: true }).sends.len(), 8);
}

#[test]
fn plans_are_cached_and_do_not_affect_equality() {
    let used = partition([8], 2, [true]);
    let fresh = partition([8], 2, [true]);
    let shape = HaloShape { depth: [1], corners: false };
    assert!(Arc::ptr_eq(&plan_of(&used, 0, shape), &plan_of(&used, 0, shape)));
    assert_eq!(used, fresh);
}

#[test]
fn overlaps_are_the_intersections_with_each_rank() {
    let mut rng = Rng::with_seed(7);
    for _ in 0..500 {
        let partition = random_partition::<3>(&mut rng, 9);
        let begin = partition.domain().begin() + Index::from_fn(|_| rng.i64(-3..5));
        let cells = IndexBox::between(begin, begin + Index::from_fn(|_| rng.i64(0..12)));
        let parts = (0..partition.ranks()).map(|r| (r, partition.owned(r).intersection(&cells)));
        let expected: Vec<_> = parts.filter(|(_, part)| !part.is_empty()).collect();
        let found = partition.0.overlaps(&cells.widen());
        let found = Vec::from_iter(found.iter().map(|(rank, part)| (*rank, part.narrow())));
        assert_eq!(found, expected, "{cells} in {partition}");
    }
}

/// With `--nocapture` it also tells how long that takes.
#[test]
fn one_rank_of_a_hundred_thousand_plans_by_itself() {
    // The second is a prime, whose boxes do not line up.
    for (ranks, most_neighbours) in [(100_000, 26), (99_991, 40)] {
        let start = std::time::Instant::now();
        let shape = HaloShape { depth: [2; 3], corners: true };
        let all = partition([8000, 6000, 5000], ranks, [true; 3]);
        let plan = plan_of(&all, 54_321, shape);
        let pencils = Partition::new(all.domain(), ranks, [false; 3], [true, true, false]).unwrap();
        let parts = pencils.0.overlaps(&all.owned(54_321).widen());
        println!("{ranks} ranks: {:?}, {} parts for a transform", start.elapsed(), parts.len());

        let owned = all.owned(54_321);
        let boxes = plan.receives.iter().flat_map(|from| &from.boxes);
        assert_eq!(boxes.map(IndexBox::len).sum::<usize>(), owned.grown(2).len() - owned.len());
        assert!(plan.sends.len() <= most_neighbours && parts.len() < 200);
        assert_eq!(parts.iter().map(|(_, part)| part.len()).sum::<usize>(), owned.len());
    }
}
