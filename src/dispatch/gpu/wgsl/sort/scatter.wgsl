// A group sorts one tile into the slots of `staged`, and writes those out in order, so that
// neighbouring threads write neighbouring keys. Each band ranks a stretch of the tile.
const DIGITS_PER_THREAD = DIGITS / THREADS;

fn counter_of(digit: u32) -> u32 {
    return thread / BAND * DIGITS + digit;
}

// Sets `offsets` to where the tile's keys of each digit start in the target.
fn start_tile(tile: u32) {
    for (var counter = thread; counter < BANDS * DIGITS; counter += THREADS) {
        atomicStore(&counts[counter], 0u);
        clear_mask(counter);
    }
    let chunk_row = tiles() + tile / chunk_tiles();
    let total_row = tiles() + chunks();
    for (var digit = thread; digit < DIGITS; digit += THREADS) {
        offsets[digit] = table(total_row * DIGITS + digit) + table(chunk_row * DIGITS + digit)
            + table(tile * DIGITS + digit);
    }
    workgroupBarrier();
}

// Turns each count into the first slot of those keys, and each offset into the distance from a
// slot to its place in the target.
fn assign_slots() {
    workgroupBarrier();
    var sum = 0u;
    for (var own = 0u; own < DIGITS_PER_THREAD; own++) {
        for (var band = 0u; band < BANDS; band++) {
            sum += atomicLoad(&counts[band * DIGITS + thread * DIGITS_PER_THREAD + own]);
        }
    }
    var slot = sum_before(sum);
    for (var own = 0u; own < DIGITS_PER_THREAD; own++) {
        let digit = thread * DIGITS_PER_THREAD + own;
        offsets[digit] -= slot;
        for (var band = 0u; band < BANDS; band++) {
            let count = atomicLoad(&counts[band * DIGITS + digit]);
            atomicStore(&counts[band * DIGITS + digit], slot);
            slot += count;
        }
    }
    workgroupBarrier();
}
