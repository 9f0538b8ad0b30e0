// The integer arithmetic that both precisions share.

// naga counts the bits of 32-bit words only.
fn leading_zeros_u64(n: u64) -> u32 {
    let high = u32(n >> 32u);
    return select(countLeadingZeros(high), 32u + countLeadingZeros(u32(n)), high == 0u);
}

// The upper half of the 128-bit product.
fn multiply_high_u64(a: u64, b: u64) -> u64 {
    let mask = 0xfffffffflu;
    let first = (a >> 32u) * (b & mask) + (((a & mask) * (b & mask)) >> 32u);
    let second = (a & mask) * (b >> 32u) + (first & mask);
    return (a >> 32u) * (b >> 32u) + (first >> 32u) + (second >> 32u);
}

// The upper word of high:low << shift, for a shift below 64. A shift by 64 would wrap to none.
fn shift_in_u64(high: u64, low: u64, shift: u32) -> u64 {
    return (high << shift) | ((low >> 1u) >> (63u - shift));
}

// The 64-bit words of 2/pi, word 0 being the first after the point. A switch, because an array
// indexed at run time can cost every invocation scratch memory.
fn two_over_pi_word(index: i32) -> u64 {
    switch index {
        case 0: { return 0xa2f9836e4e441529lu; }
        case 1: { return 0xfc2757d1f534ddc0lu; }
        case 2: { return 0xdb6295993c439041lu; }
        case 3: { return 0xfe5163abdebbc561lu; }
        case 4: { return 0xb7246e3a424dd2e0lu; }
        case 5: { return 0x06492eea09d1921clu; }
        case 6: { return 0xfe1deb1cb129a73elu; }
        case 7: { return 0xe88235f52ebb4484lu; }
        case 8: { return 0xe99c7026b45f7e41lu; }
        case 9: { return 0x3991d639835339f4lu; }
        case 10: { return 0x9c845f8bbdf9283blu; }
        case 11: { return 0x1ff897ffde05980flu; }
        case 12: { return 0xef2f118b5a0a6d1flu; }
        case 13: { return 0x6d367ecf27cb09b7lu; }
        case 14: { return 0x4f463f669e5fea2dlu; }
        case 15: { return 0x7527bac7ebe5f17blu; }
        case 16: { return 0x3d0739f78a5292ealu; }
        case 17: { return 0x6bfb5fb11f8d5d08lu; }
        case 18: { return 0x56033046fc7b6bablu; }
        default: { return 0lu; }
    }
}

// Payne-Hanek reduction of significand * 2^exponent, a float above 1/2, by the nearest multiple of
// pi/2. Returns (n, shift, multiple mod 4, 1 if negative), the size of the rest being
// n / 2^(63 + shift).
fn reduce_quarter_turns(significand: u64, exponent: i32) -> vec4<u64> {
    // Earlier bits of 2/pi give whole turns, and 192 bits outlast the worst cancellation, of 62.
    let first = (exponent - 2) >> 6u;
    let offset = u32((exponent - 2) & 63);
    let second_word = two_over_pi_word(first + 1);
    let third_word = two_over_pi_word(first + 2);
    let a = shift_in_u64(two_over_pi_word(first), second_word, offset);
    let b = shift_in_u64(second_word, third_word, offset);
    let c = shift_in_u64(third_word, two_over_pi_word(first + 3), offset);

    let middle = significand * b;
    let low = middle + multiply_high_u64(significand, c);
    let high = significand * a + multiply_high_u64(significand, b) + select(0lu, 1lu, low < middle);

    // The top two bits count quarter turns, and the next says that the following one is nearer.
    let negative = (high >> 61u) & 1lu;
    let flip = 0lu - negative;
    let rest_high = shift_in_u64(high, low, 2u) ^ flip;
    let rest_low = (low << 2u) ^ flip;
    let shift = leading_zeros_u64(rest_high);
    let half_pi = 0xc90fdaa22168c235lu;
    let n = multiply_high_u64(shift_in_u64(rest_high, rest_low, shift), half_pi);
    return vec4(n, u64(shift), ((high >> 62u) + negative) & 3lu, negative);
}

// n * 2^shift mod divisor, for n and divisor that leave their top `spare` bits clear.
fn shifted_remainder_u64(n: u64, shift: u32, divisor: u64, spare: u32) -> u64 {
    var rest = n;
    var left = shift;
    loop {
        let bits = min(left, spare);
        rest = (rest << bits) % divisor;
        left -= bits;
        if left == 0u {
            break;
        }
    }
    return rest;
}
