// A group goes through one chunk. It notes its running counts before each tile, and at the end.
fn note_counts(row: u32) {
    workgroupBarrier();
    for (var digit = thread; digit < DIGITS; digit += THREADS) {
        table[row * DIGITS + digit] = atomicLoad(&counts[digit]);
    }
    workgroupBarrier();
}

fn work(chunk: u32) {
    for (var digit = thread; digit < DIGITS; digit += THREADS) {
        atomicStore(&counts[digit], 0u);
    }
    let end = min((chunk + 1u) * $chunk_tiles, $tiles);
    for (var tile = chunk * $chunk_tiles; tile < end; tile++) {
        let first = tile * TILE + thread;
        let key_# = load_key(first + #u * THREADS);
        note_counts(tile);
        if first + #u * THREADS < $length { atomicAdd(&counts[digit_of(key_#)], 1u); }
    }
    note_counts($tiles + chunk);
}
