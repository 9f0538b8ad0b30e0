// Logarithms in f32.

// Whether x is positive and finite. Zero wraps round to the largest integer.
fn has_logarithm_f32(x: f32) -> bool {
    return bitcast<u32>(x) - 1u < 0x7f800000u - 1u;
}

// The logarithm, to any base, of every other x.
fn ln_limit_f32(x: f32) -> f32 {
    if is_zero_f32(x) {
        return negate_if_f32(infinity_f32(), true);
    }
    return select(x, nan_f32(), is_sign_negative_f32(x));
}

// The exact (f, k) with x = (1 + f) 2^k and 1 + f between sqrt(1/2) and sqrt(2).
fn ln_reduce_f32(x: f32) -> vec2<f32> {
    let bits = normal_bits_f32(x);
    let root_half = 0x3f3504f3;
    let k = (bits - root_half) >> 23u;
    return vec2(pin_f32(bitcast<f32>(bits - (k << 23u)) - 1.0), f32(k));
}

// A long polynomial costs no more than a division, whose accuracy is up to the driver.
fn ln_f32(x: f32) -> f32 {
    if !has_logarithm_f32(x) {
        return ln_limit_f32(x);
    }
    let reduced = ln_reduce_f32(x);
    let f = reduced.x;
    let k = reduced.y;
    // (ln(1 + f) - f) / f^2 on [-0.293, 0.415], by weighted least squares at Chebyshev nodes.
    var p = -0.07617845;
    p = fma(p, f, 0.12908556);
    p = fma(p, f, -0.13246241);
    p = fma(p, f, 0.14181246);
    p = fma(p, f, -0.16608633);
    p = fma(p, f, 0.20001999);
    p = fma(p, f, -0.25001603);
    p = fma(p, f, 0.33333325);
    p = fma(p, f, -0.49999988);
    let tail = pin_f32(f * f * p + k * 1.4286068e-6);
    return pin_f32(k * 0.69314575 + pin_f32(f + tail));
}

// The logarithm of a positive pair, to the 31 bits that a power needs near overflow.
fn pair_ln_f32(x: vec2<f32>) -> vec2<f32> {
    let reduced = ln_reduce_f32(x.x);
    let k = reduced.y;
    // Only pairs of moderate size have a second part, so the clamp alters nothing.
    let f = pair_sum_f32(reduced.x, x.y * power_of_two_f32(clamp(-i32(k), -100, 100)));
    // ln(1 + f) = 2 atanh(s) = 2 s + s^3 (2/3 + z p), with z = s^2.
    let s = pair_divide_f32(f, pair_add_f32(pair_f32(2.0), f));
    let square = pair_multiply_f32(s, s);
    let z = square.x;
    // That p on [0, 0.0295], by weighted least squares at Chebyshev nodes.
    var p = 0.23430814;
    p = fma(p, z, 0.28546566);
    p = fma(p, z, 0.4000016);
    let factor = pair_sum_f32(0.6666667, z * p - 1.9868216e-8);
    let tail = pair_multiply_f32(pair_multiply_f32(square, s), factor);
    let whole = pair_sum_f32(k * 0.69314575, k * 1.4286068e-6);
    return pair_add_f32(whole, pair_add_f32(2.0 * s, tail));
}

// Through pairs, so that a power of the base gives its exponent exactly.
fn log2_f32(x: f32) -> f32 {
    if !has_logarithm_f32(x) {
        return ln_limit_f32(x);
    }
    let log2_e = vec2(1.442695, 1.925963e-8);
    return pair_multiply_f32(pair_ln_f32(pair_f32(x)), log2_e).x;
}

fn log10_f32(x: f32) -> f32 {
    if !has_logarithm_f32(x) {
        return ln_limit_f32(x);
    }
    let log10_e = vec2(0.4342945, -1.010305e-8);
    return pair_multiply_f32(pair_ln_f32(pair_f32(x)), log10_e).x;
}

fn ln_1p_f32(x: f32) -> f32 {
    if !exceeds_f32(x, 2e-8) {
        return x;
    }
    if exceeds_f32(x, 1e9) {
        return ln_f32(x);
    }
    let sum = pair_add_f32(pair_f32(1.0), pair_f32(x));
    if !has_logarithm_f32(sum.x) {
        return ln_limit_f32(sum.x);
    }
    return pair_ln_f32(sum).x;
}
