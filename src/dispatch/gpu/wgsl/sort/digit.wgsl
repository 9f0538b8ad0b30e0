// A key's digit in this pass. A key of one word stands for both halves.
fn digit_of(key: Key) -> u32 {
    let halves = vec2<u32>(key);
    let half = select(halves.x, halves.y, shift() >= 32u);
    let flip = select(flip_if_clear(), flip_if_set(), halves.y >= 0x80000000u);
    return ((half ^ flip) >> (shift() % 32u)) % DIGITS;
}

// Past the end it repeats the last key, so that loads need no branch and can overlap.
fn load_key(index: u32) -> Key {
    return from_keys(min(index, key_count() - 1u));
}
