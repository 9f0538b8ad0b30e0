//! Counts how many steps the Collatz rule takes from each number, in a scatter target.

use halofield::prelude::*;

const NUMBERS: u64 = 100_000;
const BINS: usize = 12;
const STEPS_PER_BIN: u32 = 30;

#[kernel_fn]
fn bin_of(mut number: u64) -> u32 {
    let mut steps = 0;
    while number != 1 {
        number = if number & 1 == 0 { number / 2 } else { 3 * number + 1 };
        steps += 1;
    }
    steps / STEPS_PER_BIN
}

fn main() {
    halofield::run(|context| {
        let mut counts = DeviceArray::<u32>::zeros(context.device(), [BINS])?;
        let mut bins = Scatter::new(&mut counts, Sum);
        parallel_for("count", 1..NUMBERS, kernel!(|i| bins.contribute(bin_of(i[0] as u64), 1)))?;

        // A `#[kernel_fn]` is still an ordinary function.
        let mut expected = [0; BINS];
        (1..NUMBERS).for_each(|number| expected[bin_of(number) as usize] += 1);
        assert_eq!(counts.to_vec()?, expected);
        for (steps, count) in (0..).step_by(STEPS_PER_BIN as usize).zip(expected) {
            println!("from {steps:3} steps {count:6} {}", "#".repeat(count.div_ceil(500) as usize));
        }
        Ok(())
    })
}
