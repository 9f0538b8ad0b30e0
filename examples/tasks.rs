//! Sorts by recursive tasks, each of which borrows its own part of the numbers.

use halofield::{Result, Tasks, task_scope};

/// Below this a task would cost more than it saves.
const CUT_OFF: usize = 1000;

/// Gives the number of parts that were sorted whole.
fn sort<'env>(tasks: &Tasks<'env>, numbers: &'env mut [u64]) -> Result<usize> {
    if numbers.len() <= CUT_OFF {
        numbers.sort_unstable();
        return Ok(1);
    }
    let (low, _, high) = numbers.select_nth_unstable(numbers.len() / 2);
    let halves = (tasks.spawn(|tasks| sort(tasks, low)), tasks.spawn(|tasks| sort(tasks, high)));
    tasks.after(halves).spawn(|_, (low, high)| Ok(low + high)).wait()
}

fn main() {
    halofield::run(|context| {
        const COUNT: u64 = 100_000;
        let mut numbers: Vec<_> = (0..COUNT).map(|n| n * 7919 % COUNT).collect();
        let parts = task_scope(context.device(), |tasks| sort(tasks, &mut numbers))?;
        assert!(numbers.into_iter().eq(0..COUNT));
        println!("sorted {COUNT} numbers in {parts} parts on {}", context.device());
        Ok(())
    })
}
