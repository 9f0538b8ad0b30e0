// A group sorts one tile into the slots of `staged`, and writes those out in order, so that
// neighbouring threads write neighbouring keys. Each band ranks a stretch of the tile.
const DIGITS_PER_THREAD = DIGITS / THREADS;

fn counter_of(digit: u32) -> u32 {
    return thread / BAND * DIGITS + digit;
}

// Sets `offsets` to where the tile's keys of each digit start in the target.
fn start_tile(tile: u32) {
    for (var counter = thread; counter < BANDS * DIGITS; counter += THREADS) {
        $clear_counter
    }
    let chunk_row = $tiles + tile / $chunk_tiles;
    let total_row = $tiles + $chunks;
    for (var digit = thread; digit < DIGITS; digit += THREADS) {
        offsets[digit] = table[total_row * DIGITS + digit] + table[chunk_row * DIGITS + digit]
            + table[tile * DIGITS + digit];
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

fn work(tile: u32) {
    // The dispatch may have a few groups too many.
    if tile >= $tiles {
        return;
    }
    let filled = min($length - tile * TILE, TILE);
    let first = tile * TILE + thread / BAND * BAND * ITEMS + thread % BAND;
    let index_# = first + #u * BAND;
    let key_# = load_key(index_#);
    start_tile(tile);

    // Past the end, keys take the last digit and so the last slots, which are not written out.
    let digit_# = select(DIGITS - 1u, digit_of(key_#), index_# < $length);
    let rank_# = rank_in_band(digit_#);
    assign_slots();
    let slot_# = atomicLoad(&counts[counter_of(digit_#)]) + rank_#;
    staged[slot_#] = Cell(key_#);
    workgroupBarrier();

    let out_# = thread + #u * THREADS;
    let sorted_# = as_key(staged[out_#]);
    let place_# = offsets[digit_of(sorted_#)] + out_#;
    if out_# < filled { to_keys[place_#] = sorted_#; }
    $move_values
}
