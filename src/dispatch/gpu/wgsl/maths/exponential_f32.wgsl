// Exponentials and powers in f32.

// e^r - 1 - r for |r| <= ln(2) / 2.
fn exp_tail_f32(r: f32) -> f32 {
    // (e^r - 1 - r) / r^2 on [-0.347, 0.347], by weighted least squares at Chebyshev nodes.
    var p = 0.00019958447;
    p = fma(p, r, 0.0013933715);
    p = fma(p, r, 0.008333192);
    p = fma(p, r, 0.041666478);
    p = fma(p, r, 0.16666667);
    p = fma(p, r, 0.5);
    return pin_f32(r * r * p);
}

// x - k ln(2). The first part of ln(2) is short enough for its product with k to be exact.
fn exp_reduce_f32(x: vec2<f32>, k: f32) -> vec2<f32> {
    return pair_sum_f32(x.x - k * 0.69314575, x.y - k * 1.4286068e-6);
}

// e^x * 2^shift for |x| <= 120.
fn exp_scaled_f32(x: vec2<f32>, shift: i32) -> f32 {
    let k = round(x.x * 1.442695);
    let r = exp_reduce_f32(x, k);
    let linear = pair_sum_f32(1.0, r.x);
    return scale_f32(linear.x + pin_f32(linear.y + r.y + exp_tail_f32(r.x)), i32(k) + shift);
}

// e^x for an x that is NaN or so large that only its sign matters.
fn exp_limit_f32(x: f32) -> f32 {
    if is_nan_f32(x) {
        return x;
    }
    return select(infinity_f32(), 0.0, is_sign_negative_f32(x));
}

fn exp_f32(x: f32) -> f32 {
    if exceeds_f32(x, 120.0) {
        return exp_limit_f32(x);
    }
    return exp_scaled_f32(pair_f32(x), 0);
}

fn exp2_f32(x: f32) -> f32 {
    if exceeds_f32(x, 160.0) {
        return exp_limit_f32(x);
    }
    let k = round(x);
    let r = pin_f32(pin_f32(pin_f32(x) - k) * 0.6931472);
    return scale_f32(1.0 + pin_f32(r + exp_tail_f32(r)), i32(k));
}

// e^x - 1 for |x| <= 20.
fn pair_exp_m1_f32(x: f32) -> vec2<f32> {
    let k = round(x * 1.442695);
    let r = exp_reduce_f32(pair_f32(x), k);
    let reduced = pair_sum_f32(r.x, r.y + exp_tail_f32(r.x));
    let power = power_of_two_f32(i32(k));
    return pair_add_f32(pair_add_f32(pair_f32(power), pair_f32(-1.0)), reduced * power);
}

fn exp_m1_f32(x: f32) -> f32 {
    if !exceeds_f32(x, 2e-8) {
        return x;
    }
    if exceeds_f32(x, 20.0) {
        return select(exp_f32(x), -1.0, is_sign_negative_f32(x) && !is_nan_f32(x));
    }
    return pair_exp_m1_f32(x).x;
}

// |x|^y for a y that is not zero, and no NaN.
fn power_of_size_f32(x: f32, y: f32) -> f32 {
    if magnitude_f32(x) == magnitude_f32(1.0) {
        return 1.0;
    }
    // Beyond this y, even the neighbours of 1 overflow or vanish.
    if !is_zero_f32(x) && is_finite_f32(x) && !exceeds_f32(y, 1e10) {
        // The exponential turns the absolute error of this product into a relative one.
        let product = pair_multiply_f32(pair_ln_f32(pair_f32(absolute_f32(x))), pair_f32(y));
        if !exceeds_f32(product.x, 120.0) {
            return exp_scaled_f32(product, 0);
        }
    }
    return select(infinity_f32(), 0.0, exceeds_f32(x, 1.0) == is_sign_negative_f32(y));
}

fn powf_f32(x: f32, y: f32) -> f32 {
    if is_zero_f32(y) || bitcast<u32>(x) == magnitude_f32(1.0) {
        return 1.0;
    }
    if is_nan_f32(x) || is_nan_f32(y) {
        return nan_f32();
    }
    // |y| mod 2 in fixed point: the units bit on top, and the fraction below it.
    let exponent = exponent_f32(y);
    let shift = u32(clamp(exponent, 0, 23) + 8);
    let low_bits = select(significand_f32(y) << shift, 0u, exponent > 23);
    let whole = exponent >= 0 && (low_bits << 1u) == 0u;
    let negative = is_sign_negative_f32(x);
    if negative && !whole && is_finite_f32(x) && !is_zero_f32(x) {
        return nan_f32();
    }
    return negate_if_f32(power_of_size_f32(x, y), negative && whole && low_bits != 0u);
}

fn cbrt_f32(x: f32) -> f32 {
    if is_zero_f32(x) || !is_finite_f32(x) {
        return x;
    }
    // The offset makes the division round down.
    let third = (exponent_f32(x) + 150) / 3 - 50;
    let a = mantissa_f32(x) * power_of_two_f32(exponent_f32(x) - 3 * third);
    // The builtins give about 20 bits on [1, 8), and a Newton step doubles that.
    let guess = pair_f32(exp2(log2(a) / 3.0));
    let square = pair_multiply_f32(guess, guess);
    let rest = pair_add_f32(pair_f32(a), -pair_multiply_f32(square, guess));
    let root = guess.x + rest.x / (3.0 * square.x);
    return negate_if_f32(scale_f32(root, third), is_sign_negative_f32(x));
}

fn hypot_f32(x: f32, y: f32) -> f32 {
    if is_infinite_f32(x) || is_infinite_f32(y) {
        return infinity_f32();
    }
    let large = bitcast<f32>(max(magnitude_f32(x), magnitude_f32(y)));
    let small = bitcast<f32>(min(magnitude_f32(x), magnitude_f32(y)));
    let gap = exponent_f32(large) - exponent_f32(small);
    if is_nan_f32(large) || is_zero_f32(small) || gap > 15 {
        return large;
    }
    let a = pair_f32(mantissa_f32(large));
    let b = pair_f32(mantissa_f32(small) * power_of_two_f32(-gap));
    let root = pair_sqrt_f32(pair_add_f32(pair_multiply_f32(a, a), pair_multiply_f32(b, b)));
    return scale_f32(root.x, exponent_f32(large));
}
