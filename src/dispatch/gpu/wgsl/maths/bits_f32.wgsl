// Takes an f32 apart and builds one, on integers.

fn negate_if_f32(x: f32, condition: bool) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) ^ select(0u, 0x80000000u, condition));
}

// WGSL refuses a constant that is not finite, and a `let` is not a constant.
fn infinity_f32() -> f32 {
    let bits = 0x7f800000u;
    return bitcast<f32>(bits);
}

fn nan_f32() -> f32 {
    let bits = 0x7fc00000u;
    return bitcast<f32>(bits);
}

// The bits of |x|, not zero, as if the exponent field could go below 1 instead of going subnormal.
fn normal_bits_f32(x: f32) -> i32 {
    let bits = magnitude_f32(x);
    if bits >= 0x800000u {
        return i32(bits);
    }
    let shift = countLeadingZeros(bits) - 8u;
    return i32(bits << shift) - i32(shift << 23u);
}

// floor(log2 |x|) for a finite x that is not zero.
fn exponent_f32(x: f32) -> i32 {
    return (normal_bits_f32(x) >> 23u) - 127;
}

// |x| / 2^exponent, in [1, 2).
fn mantissa_f32(x: f32) -> f32 {
    return bitcast<f32>((normal_bits_f32(x) & 0x7fffff) | 0x3f800000);
}

// The mantissa as an integer of 24 bits.
fn significand_f32(x: f32) -> u32 {
    return (u32(normal_bits_f32(x)) & 0x7fffffu) | 0x800000u;
}

// 2^k, which must be normal.
fn power_of_two_f32(k: i32) -> f32 {
    return bitcast<f32>((k + 127) << 23u);
}

// x * 2^k for a positive normal x, with overflow and gradual underflow.
fn scale_f32(x: f32, k: i32) -> f32 {
    let field = i32(bitcast<u32>(x) >> 23u) + k;
    if field >= 255 {
        return infinity_f32();
    }
    if field > 0 {
        return bitcast<f32>(bitcast<i32>(x) + (k << 23u));
    }
    let shift = u32(min(1 - field, 31));
    let n = significand_f32(x);
    let half_to_even = (1u << (shift - 1u)) - 1u + ((n >> shift) & 1u);
    return bitcast<f32>((n + half_to_even) >> shift);
}

// Exact, as Rust's `%` is. WGSL's is x - y * trunc(x / y), which rounds.
fn rem_f32(x: f32, y: f32) -> f32 {
    if !is_finite_f32(x) || is_nan_f32(y) || is_zero_f32(y) {
        return nan_f32();
    }
    if magnitude_f32(x) < magnitude_f32(y) {
        return x;
    }
    let gap = u32(exponent_f32(x) - exponent_f32(y));
    let rest = shifted_remainder_u64(u64(significand_f32(x)), gap, u64(significand_f32(y)), 40u);
    let size = select(scale_f32(f32(u32(rest)), exponent_f32(y) - 23), 0.0, rest == 0lu);
    return negate_if_f32(size, is_sign_negative_f32(x));
}
