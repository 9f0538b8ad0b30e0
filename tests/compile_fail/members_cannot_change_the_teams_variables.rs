use halofield::prelude::*;

fn main() {
    let count = team_kernel!(|team| {
        let mut total = 0;
        team.threads(0..4).for_each(|j| total += j);
        total
    });
    parallel_reduce("count", TeamPolicy::new(1).unwrap(), Sum, count).unwrap();
}
