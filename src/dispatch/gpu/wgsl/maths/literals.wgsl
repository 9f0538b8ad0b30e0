// These give back a constant as a run-time value, so that only the driver folds it.
fn late_u32(bits: u32) -> u32 {
    return bits;
}

fn late_u64(bits: u64) -> u64 {
    return bits;
}
