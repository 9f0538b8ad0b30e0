// The 32 lanes around this one for which `condition` holds.
fn ballot(condition: bool) -> u32 {
    let votes = subgroupBallot(condition);
    if lanes <= 32u {
        return votes.x;
    }
    return votes[lane / 32u];
}

// How many earlier keys of the band have this digit. A band is all or part of one subgroup.
fn rank_in_band(digit: u32) -> u32 {
    var others = 0u;
    for (var bit = 1u; bit < DIGITS; bit <<= 1u) {
        let is_set = (digit & bit) != 0u;
        others |= ballot(is_set) ^ select(0u, ~0u, is_set);
    }
    let member = thread % BAND;
    let first_lane = lane - member;
    let peers = (~others >> (first_lane % 32u)) & (~0u >> (32u - BAND));
    let earlier = countOneBits(peers & ((1u << member) - 1u));
    var counted = 0u;
    if earlier == 0u {
        counted = atomicAdd(&counts[counter_of(digit)], countOneBits(peers));
    }
    // Another lane may add to this counter for the next key, and must come second.
    subgroupBarrier();
    return subgroupShuffle(counted, first_lane + firstTrailingBit(peers)) + earlier;
}

// This way needs no masks.
fn clear_mask(counter: u32) {}
