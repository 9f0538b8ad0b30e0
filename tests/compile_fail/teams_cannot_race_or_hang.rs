use halofield::prelude::*;

fn main() {
    let (mut y, mut grid) = (vec![0; 8], Scratch::<i32, 2>::new([4, 4]));

    // Every thread writes, outside any section.
    team_kernel!(|team| y[team.league_rank()] = 1);
    // Every thread writes one cell.
    team_kernel!(|team| team.threads(0..4).for_each(|j| y[0] = j));
    team_kernel!(|team| team.threads(0..4).for_each(|j| y[j / 2] = 1));
    team_kernel!(|team| team.threads(0..4).for_each(|j| y[j - j] = 1));
    team_kernel!(|team| team.threads([0, 0]..[2, 2]).for_each(|[j, _]| y[j] = 1));
    // The lanes of different threads meet.
    team_kernel!(|team| team.threads(0..4).for_each(|j| team.lanes(0..4).for_each(|k| y[j + k] = 1)));
    // One thread reads what another writes.
    team_kernel!(|team| team.threads(1..4).for_each(|j| y[j] = y[j - 1]));
    team_kernel!(|team| team.threads([0, 0]..[4, 4]).for_each(|[j, k]| grid[[j, k]] = grid[[k, j]]));
    // A reference would outlive the barrier.
    team_kernel!(|team| {
        let held = &y[0];
        team.once(|| y[0] = *held);
    });
    // Only some threads would reach these barriers.
    team_kernel!(|team| team.threads(0..4).for_each(|_| team.barrier()));
    team_kernel!(|team| team.once(|| team.threads(0..4).for_each(|_| {})));
    team_kernel!(|team| if team.team_rank() == 0 { team.barrier() });
    // The reducer is made outside, where `m` is something else.
    team_kernel!(|team| {
        let m = 10;
        team.threads(0..9).reduce(reducer!(0, |a, b| (a + b) % m), |j| j)
    });
    // A plain read beside an atomic update.
    kernel!(|i| y.atomic_add(0, y[i]));
    // A plain loop would not be shared among the threads.
    team_kernel!(|team| for _ in team.threads(0..4) {});
}
