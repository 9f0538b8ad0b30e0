// A group goes through one chunk. It notes its running counts before each tile, and at the end.
fn note_counts(row: u32) {
    workgroupBarrier();
    for (var digit = thread; digit < DIGITS; digit += THREADS) {
        set_table(row * DIGITS + digit, atomicLoad(&counts[digit]));
    }
    workgroupBarrier();
}
