// The digits of a group's exact sums. Positive and negative parts have their own, so carries are short.
// After those of each sum come flags for NaN and the two infinities.
fn add_digit(first: u32, value: u32) {
    var digit = first;
    var carry = value;
    while carry != 0u {
        carry = u32(atomicAdd(&group_digits[digit], carry) > ~carry);
        digit++;
    }
}

// Adds a window of 128 bits, whose lowest is at the position `base`, to the digits from `offset` on.
fn spill(window_low: u64, window_high: u64, base: u32, offset: u32) {
    var low = window_low;
    var high = window_high;
    var first = offset + base / 32u;
    if (high >> 63u) != 0lu {
        high = ~high + u64(u32(low == 0lu));
        low = 0lu - low;
        first += SUM_DIGITS;
    }
    let shift = base % 32u;
    var above = 0u;
    for (var digit = first; (low | high | u64(above)) != 0lu; digit++) {
        let wide = (low & 0xfffffffflu) << shift;
        add_digit(digit, u32(wide) | above);
        above = u32(wide >> 32u);
        low = (low >> 32u) | (high << 32u);
        high >>= 32u;
    }
}
