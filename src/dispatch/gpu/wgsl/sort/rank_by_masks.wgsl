// How many earlier keys of the band have this digit. Members find their peers by each setting a bit.
fn rank_in_band(digit: u32) -> u32 {
    let counter = counter_of(digit);
    let own = 1u << (thread % BAND);
    atomicOr(&masks[counter], own);
    workgroupBarrier();
    let peers = atomicLoad(&masks[counter]);
    let counted = atomicLoad(&counts[counter]);
    workgroupBarrier();
    // Each clears only its own bit, so others may already be setting theirs for the next key.
    atomicAnd(&masks[counter], ~own);
    let earlier = countOneBits(peers & (own - 1u));
    if earlier == 0u {
        atomicStore(&counts[counter], counted + countOneBits(peers));
    }
    return counted + earlier;
}

fn clear_mask(counter: u32) {
    atomicStore(&masks[counter], 0u);
}
