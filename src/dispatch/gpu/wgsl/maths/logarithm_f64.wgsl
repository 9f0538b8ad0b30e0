// Logarithms in f64.

// Whether x is positive and finite. Zero wraps round to the largest integer.
fn has_logarithm_f64(x: f64) -> bool {
    return bitcast<u64>(x) - 1lu < 0x7ff0000000000000lu - 1lu;
}

// The logarithm, to any base, of every other x.
fn ln_limit_f64(x: f64) -> f64 {
    if is_zero_f64(x) {
        return negate_if_f64(infinity_f64(), true);
    }
    return select(x, nan_f64(), is_sign_negative_f64(x));
}

// The exact (f, k) with x = (1 + f) 2^k and 1 + f between sqrt(1/2) and sqrt(2).
fn ln_reduce_f64(x: f64) -> vec2<f64> {
    let bits = normal_bits_f64(x);
    let root_half = 0x3fe6a09e667f3bcdli;
    let k = (bits - root_half) >> 52u;
    return vec2(pin_f64(bitcast<f64>(bits - (k << 52u)) - 1.0lf), f64(i32(k)));
}

// A long polynomial costs no more than a division, whose accuracy is up to the driver.
fn ln_f64(x: f64) -> f64 {
    if !has_logarithm_f64(x) {
        return ln_limit_f64(x);
    }
    let reduced = ln_reduce_f64(x);
    let f = reduced.x;
    let k = reduced.y;
    // (ln(1 + f) - f) / f^2 on [-0.293, 0.415], by weighted least squares at Chebyshev nodes.
    var p = 0.026176741943511057lf;
    p = fma(p, f, -0.060123317053794034lf);
    p = fma(p, f, 0.06535785866644296lf);
    p = fma(p, f, -0.05677623372214077lf);
    p = fma(p, f, 0.05656620662710902lf);
    p = fma(p, f, -0.06194008798641529lf);
    p = fma(p, f, 0.06686300330831398lf);
    p = fma(p, f, -0.07150024599995485lf);
    p = fma(p, f, 0.07691402414330821lf);
    p = fma(p, f, -0.08332855170607399lf);
    p = fma(p, f, 0.09090928959545595lf);
    p = fma(p, f, -0.10000018434375756lf);
    p = fma(p, f, 0.11111111054189096lf);
    p = fma(p, f, -0.124999995888415lf);
    p = fma(p, f, 0.14285714280394304lf);
    p = fma(p, f, -0.16666666671626407lf);
    p = fma(p, f, 0.20000000000078058lf);
    p = fma(p, f, -0.24999999999972666lf);
    p = fma(p, f, 0.33333333333333054lf);
    p = fma(p, f, -0.5000000000000004lf);
    let tail = pin_f64(f * f * p + k * 5.497923018708371e-14lf);
    return pin_f64(k * 0.6931471805598903lf + pin_f64(f + tail));
}

// The logarithm of a positive pair, to the 64 bits that a power needs near overflow.
fn pair_ln_f64(x: vec2<f64>) -> vec2<f64> {
    let reduced = ln_reduce_f64(x.x);
    let k = reduced.y;
    // Only pairs of moderate size have a second part, so the clamp alters nothing.
    let f = pair_sum_f64(reduced.x, x.y * power_of_two_f64(clamp(-i32(k), -100, 100)));
    // ln(1 + f) = 2 atanh(s) = 2 s + s^3 (2/3 + z p), with z = s^2.
    let s = pair_divide_f64(f, pair_add_f64(pair_f64(2.0lf), f));
    let square = pair_multiply_f64(s, s);
    let z = square.x;
    // That p on [0, 0.0295], by weighted least squares at Chebyshev nodes.
    var p = 0.1320400098799182lf;
    p = fma(p, z, 0.1325596045939665lf);
    p = fma(p, z, 0.15386795807267015lf);
    p = fma(p, z, 0.18181783485223324lf);
    p = fma(p, z, 0.2222222253071512lf);
    p = fma(p, z, 0.28571428570033514lf);
    p = fma(p, z, 0.4000000000000241lf);
    let factor = pair_sum_f64(0.6666666666666666lf, z * p + 3.700743415417188e-17lf);
    let tail = pair_multiply_f64(pair_multiply_f64(square, s), factor);
    let whole = pair_sum_f64(k * 0.6931471805598903lf, k * 5.497923018708371e-14lf);
    return pair_add_f64(whole, pair_add_f64(2.0lf * s, tail));
}

// Through pairs, so that a power of the base gives its exponent exactly.
fn log2_f64(x: f64) -> f64 {
    if !has_logarithm_f64(x) {
        return ln_limit_f64(x);
    }
    let log2_e = vec2(1.4426950408889634lf, 2.0355273740931033e-17lf);
    return pair_multiply_f64(pair_ln_f64(pair_f64(x)), log2_e).x;
}

fn log10_f64(x: f64) -> f64 {
    if !has_logarithm_f64(x) {
        return ln_limit_f64(x);
    }
    let log10_e = vec2(0.4342944819032518lf, 1.098319650216765e-17lf);
    return pair_multiply_f64(pair_ln_f64(pair_f64(x)), log10_e).x;
}

fn ln_1p_f64(x: f64) -> f64 {
    if !exceeds_f64(x, 5e-17lf) {
        return x;
    }
    if exceeds_f64(x, 1e18lf) {
        return ln_f64(x);
    }
    let sum = pair_add_f64(pair_f64(1.0lf), pair_f64(x));
    if !has_logarithm_f64(sum.x) {
        return ln_limit_f64(sum.x);
    }
    return pair_ln_f64(sum).x;
}
