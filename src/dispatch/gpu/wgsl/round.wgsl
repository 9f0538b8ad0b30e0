// The bits of the float nearest to the exact sum whose words start at `first` of the state. The
// float's least subnormal is at the position `lowest` of the sum.
fn round_exact(first: u32, fraction_bits: u32, sign_bit: u32, lowest: u32) -> u64 {
    let sign = 1lu << sign_bit;
    let infinity = ((sign - 1lu) >> fraction_bits) << fraction_bits;
    let upward = state(first + DIGITS + 1u) != 0lu;
    let downward = state(first + DIGITS + 2u) != 0lu;
    if state(first + DIGITS) != 0lu || (upward && downward) {
        return infinity | (1lu << (fraction_bits - 1u));
    }
    if upward || downward {
        return infinity | select(0lu, sign, downward);
    }

    // The last carry is the sign, which the second pass takes out of the digits.
    var carry = 0li;
    for (var digit = 0u; digit < DIGITS; digit++) {
        carry = (bitcast<i64>(state(first + digit)) + carry) >> 32u;
    }
    let negative = carry < 0li;
    var digits: array<u32, DIGITS>;
    var length = 0u;
    carry = 0li;
    for (var digit = 0u; digit < DIGITS; digit++) {
        let word = bitcast<i64>(state(first + digit));
        carry += select(word, -word, negative);
        digits[digit] = u32(bitcast<u64>(carry));
        carry >>= 32u;
        if digits[digit] != 0u {
            length = 32u * digit + 32u - countLeadingZeros(digits[digit]);
        }
    }

    let last_place = max(length, lowest + fraction_bits + 1u) - fraction_bits - 1u;
    var bits = 0lu;
    for (var bit = length; bit > last_place; bit--) {
        bits = (bits << 1u) | u64((digits[(bit - 1u) / 32u] >> ((bit - 1u) % 32u)) & 1u);
    }
    if last_place > 0u {
        let half = last_place - 1u;
        var below = digits[half / 32u] & ((1u << (half % 32u)) - 1u);
        for (var digit = 0u; digit < half / 32u; digit++) {
            below |= digits[digit];
        }
        let is_half_or_more = ((digits[half / 32u] >> (half % 32u)) & 1u) != 0u;
        bits += u64(u32(is_half_or_more && (below != 0u || (bits & 1lu) != 0lu)));
    }
    // The leading bit adds the one that a normal exponent needs.
    let exponent = min(u64(last_place - lowest), infinity >> fraction_bits);
    return min(bits + (exponent << fraction_bits), infinity) | select(0lu, sign, negative);
}
