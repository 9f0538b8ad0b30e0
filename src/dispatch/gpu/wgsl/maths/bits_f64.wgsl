// Takes an f64 apart and builds one, on integers.

fn negate_if_f64(x: f64, condition: bool) -> f64 {
    return bitcast<f64>(bitcast<u64>(x) ^ select(0lu, 0x8000000000000000lu, condition));
}

// WGSL refuses a constant that is not finite, and a `let` is not a constant.
fn infinity_f64() -> f64 {
    let bits = 0x7ff0000000000000lu;
    return bitcast<f64>(bits);
}

fn nan_f64() -> f64 {
    let bits = 0x7ff8000000000000lu;
    return bitcast<f64>(bits);
}

// The bits of |x|, not zero, as if the exponent field could go below 1 instead of going subnormal.
fn normal_bits_f64(x: f64) -> i64 {
    let bits = magnitude_f64(x);
    if bits >= 0x10000000000000lu {
        return i64(bits);
    }
    let shift = leading_zeros_u64(bits) - 11u;
    return i64(bits << shift) - i64(u64(shift) << 52u);
}

// floor(log2 |x|) for a finite x that is not zero.
fn exponent_f64(x: f64) -> i32 {
    return i32(normal_bits_f64(x) >> 52u) - 1023;
}

// |x| / 2^exponent, in [1, 2).
fn mantissa_f64(x: f64) -> f64 {
    return bitcast<f64>((normal_bits_f64(x) & 0xfffffffffffffli) | 0x3ff0000000000000li);
}

// The mantissa as an integer of 53 bits.
fn significand_f64(x: f64) -> u64 {
    return (u64(normal_bits_f64(x)) & 0xffffffffffffflu) | 0x10000000000000lu;
}

// 2^k, which must be normal.
fn power_of_two_f64(k: i32) -> f64 {
    return bitcast<f64>(i64(k + 1023) << 52u);
}

// x * 2^k for a positive normal x, with overflow and gradual underflow.
fn scale_f64(x: f64, k: i32) -> f64 {
    let field = i32(bitcast<u64>(x) >> 52u) + k;
    if field >= 2047 {
        return infinity_f64();
    }
    if field > 0 {
        return bitcast<f64>(bitcast<i64>(x) + (i64(k) << 52u));
    }
    let shift = u32(min(1 - field, 63));
    let n = significand_f64(x);
    let half_to_even = (1lu << (shift - 1u)) - 1lu + ((n >> shift) & 1lu);
    return bitcast<f64>((n + half_to_even) >> shift);
}

// Mesa's own leaves some large numbers their fraction, and drops the sign of a zero.
fn trunc_f64(x: f64) -> f64 {
    let bits = bitcast<u64>(x);
    let exponent = u32(magnitude_f64(x) >> 52u);
    let fraction = 0xffffffffffffflu >> (clamp(exponent, 1023u, 1075u) - 1023u);
    return bitcast<f64>(bits & ~select(fraction, 0x7ffffffffffffffflu, exponent < 1023u));
}

// Mesa's own adds and subtracts 2^52, and then optimises that away.
fn round_ties_even_f64(x: f64) -> f64 {
    let whole = trunc_f64(x);
    let rest = absolute_f64(x - whole);
    let is_odd = trunc_f64(0.5lf * whole) != 0.5lf * whole;
    let away = (rest > 0.5lf) | ((rest == 0.5lf) & is_odd);
    return select(whole, whole + negate_if_f64(1.0lf, is_sign_negative_f64(x)), away);
}

// Exact, as Rust's `%` is. WGSL's is x - y * trunc(x / y), which rounds.
fn rem_f64(x: f64, y: f64) -> f64 {
    if !is_finite_f64(x) || is_nan_f64(y) || is_zero_f64(y) {
        return nan_f64();
    }
    if magnitude_f64(x) < magnitude_f64(y) {
        return x;
    }
    let gap = u32(exponent_f64(x) - exponent_f64(y));
    let rest = shifted_remainder_u64(significand_f64(x), gap, significand_f64(y), 11u);
    let size = select(scale_f64(f64(rest), exponent_f64(y) - 52), 0.0lf, rest == 0lu);
    return negate_if_f64(size, is_sign_negative_f64(x));
}
