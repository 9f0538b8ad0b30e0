// An exact sum. Each thread adds into a window of 128 bits, and spills that into the group's digits
// when a term falls outside it. Positive and negative parts have their own digits, so carries are
// short. After the digits come flags for NaN and the two infinities.
var<private> NAME_low: u64;
var<private> NAME_high: u64;
var<private> NAME_base: u32;

fn NAME_add_digit(first: u32, value: u32) {
    var digit = first;
    var carry = value;
    while carry != 0u {
        carry = u32(atomicAdd(&NAME_digits[digit], carry) > ~carry);
        digit++;
    }
}

fn NAME_spill() {
    var low = NAME_low;
    var high = NAME_high;
    var first = NAME_base / 32u;
    if (high >> 63u) != 0lu {
        high = ~high + u64(u32(low == 0lu));
        low = 0lu - low;
        first += DIGITS;
    }
    let shift = NAME_base % 32u;
    var above = 0u;
    for (var digit = first; (low | high | u64(above)) != 0lu; digit++) {
        let wide = (low & 0xfffffffflu) << shift;
        NAME_add_digit(digit, u32(wide) | above);
        above = u32(wide >> 32u);
        low = (low >> 32u) | (high << 32u);
        high >>= 32u;
    }
    NAME_low = 0lu;
    NAME_high = 0lu;
}

fn NAME_add(term: FLOAT) {
    let bits = u64(bitcast<UNSIGNED>(term));
    let negative = (bits >> SIGN_BIT) != 0lu;
    let exponent = u32(bits >> FRACTION_BITS) & TOP_EXPONENT;
    let fraction = bits & ((1lu << FRACTION_BITS) - 1lu);
    let significand = fraction | (u64(min(exponent, 1u)) << FRACTION_BITS);
    let position = max(exponent, 1u) + POSITION_OF_EXPONENT_1 - 1u;
    if (position - NAME_base > 63u) | (exponent == TOP_EXPONENT) {
        if exponent == TOP_EXPONENT {
            atomicOr(&NAME_digits[2u * DIGITS + select(1u + u32(negative), 0u, fraction != 0lu)], 1u);
        }
        if (exponent == TOP_EXPONENT) | (significand == 0lu) {
            return;
        }
        NAME_spill();
        // Sums tend to have more small terms than large ones.
        NAME_base = max(position, 40u) - 40u;
    }
    let shift = position - NAME_base;
    let multiple = select(significand, 0lu - significand, negative);
    let low = multiple << shift;
    NAME_low += low;
    NAME_high += bitcast<u64>((bitcast<i64>(multiple) >> 1u) >> (63u - shift)) + u64(u32(NAME_low < low));
}

// Adds the group's digits to those of the whole launch.
fn NAME_publish() {
    NAME_spill();
    workgroupBarrier();
    for (var own = thread; own < 2u * DIGITS + 3u; own += THREADS) {
        var digit = OFFSET + own;
        var carry = atomicLoad(&NAME_digits[own]);
        while carry != 0u {
            carry = u32(atomicAdd(&digits[digit], carry) > ~carry);
            digit++;
        }
    }
}
