// Exponentials and powers in f64.

// e^r - 1 - r for |r| <= ln(2) / 2.
fn exp_tail_f64(r: f64) -> f64 {
    // (e^r - 1 - r) / r^2 on [-0.347, 0.347], by weighted least squares at Chebyshev nodes.
    var p = 2.0919536841426014e-9lf;
    p = fma(p, r, 2.510923149436572e-8lf);
    p = fma(p, r, 2.7557259117012546e-7lf);
    p = fma(p, r, 2.7557243661925588e-6lf);
    p = fma(p, r, 2.4801587340687264e-5lf);
    p = fma(p, r, 0.0001984126988666152lf);
    p = fma(p, r, 0.0013888888888877427lf);
    p = fma(p, r, 0.008333333333321421lf);
    p = fma(p, r, 0.04166666666666668lf);
    p = fma(p, r, 0.16666666666666677lf);
    p = fma(p, r, 0.5lf);
    return pin_f64(r * r * p);
}

// x - k ln(2). The first part of ln(2) is short enough for its product with k to be exact.
fn exp_reduce_f64(x: vec2<f64>, k: f64) -> vec2<f64> {
    return pair_sum_f64(x.x - k * 0.6931471805598903lf, x.y - k * 5.497923018708371e-14lf);
}

// e^x * 2^shift for |x| <= 800.
fn exp_scaled_f64(x: vec2<f64>, shift: i32) -> f64 {
    let k = round(x.x * 1.4426950408889634lf);
    let r = exp_reduce_f64(x, k);
    let linear = pair_sum_f64(1.0lf, r.x);
    return scale_f64(linear.x + pin_f64(linear.y + r.y + exp_tail_f64(r.x)), i32(k) + shift);
}

// e^x for an x that is NaN or so large that only its sign matters.
fn exp_limit_f64(x: f64) -> f64 {
    if is_nan_f64(x) {
        return x;
    }
    return select(infinity_f64(), 0.0lf, is_sign_negative_f64(x));
}

fn exp_f64(x: f64) -> f64 {
    if exceeds_f64(x, 800.0lf) {
        return exp_limit_f64(x);
    }
    return exp_scaled_f64(pair_f64(x), 0);
}

fn exp2_f64(x: f64) -> f64 {
    if exceeds_f64(x, 1100.0lf) {
        return exp_limit_f64(x);
    }
    let k = round(x);
    let r = pin_f64(pin_f64(pin_f64(x) - k) * 0.6931471805599453lf);
    return scale_f64(1.0lf + pin_f64(r + exp_tail_f64(r)), i32(k));
}

// e^x - 1 for |x| <= 40.
fn pair_exp_m1_f64(x: f64) -> vec2<f64> {
    let k = round(x * 1.4426950408889634lf);
    let r = exp_reduce_f64(pair_f64(x), k);
    let reduced = pair_sum_f64(r.x, r.y + exp_tail_f64(r.x));
    let power = power_of_two_f64(i32(k));
    return pair_add_f64(pair_add_f64(pair_f64(power), pair_f64(-1.0lf)), reduced * power);
}

fn exp_m1_f64(x: f64) -> f64 {
    if !exceeds_f64(x, 5e-17lf) {
        return x;
    }
    if exceeds_f64(x, 40.0lf) {
        return select(exp_f64(x), -1.0lf, is_sign_negative_f64(x) && !is_nan_f64(x));
    }
    return pair_exp_m1_f64(x).x;
}

// |x|^y for a y that is not zero, and no NaN.
fn power_of_size_f64(x: f64, y: f64) -> f64 {
    if magnitude_f64(x) == magnitude_f64(1.0lf) {
        return 1.0lf;
    }
    // Beyond this y, even the neighbours of 1 overflow or vanish.
    if !is_zero_f64(x) && is_finite_f64(x) && !exceeds_f64(y, 1e19lf) {
        // The exponential turns the absolute error of this product into a relative one.
        let product = pair_multiply_f64(pair_ln_f64(pair_f64(absolute_f64(x))), pair_f64(y));
        if !exceeds_f64(product.x, 800.0lf) {
            return exp_scaled_f64(product, 0);
        }
    }
    return select(infinity_f64(), 0.0lf, exceeds_f64(x, 1.0lf) == is_sign_negative_f64(y));
}

fn powf_f64(x: f64, y: f64) -> f64 {
    if is_zero_f64(y) || bitcast<u64>(x) == magnitude_f64(1.0lf) {
        return 1.0lf;
    }
    if is_nan_f64(x) || is_nan_f64(y) {
        return nan_f64();
    }
    // |y| mod 2 in fixed point: the units bit on top, and the fraction below it.
    let exponent = exponent_f64(y);
    let shift = u32(clamp(exponent, 0, 52) + 11);
    let low_bits = select(significand_f64(y) << shift, 0lu, exponent > 52);
    let whole = exponent >= 0 && (low_bits << 1u) == 0lu;
    let negative = is_sign_negative_f64(x);
    if negative && !whole && is_finite_f64(x) && !is_zero_f64(x) {
        return nan_f64();
    }
    return negate_if_f64(power_of_size_f64(x, y), negative && whole && low_bits != 0lu);
}

fn cbrt_f64(x: f64) -> f64 {
    if is_zero_f64(x) || !is_finite_f64(x) {
        return x;
    }
    // The offset makes the division round down.
    let third = (exponent_f64(x) + 1200) / 3 - 400;
    let a = mantissa_f64(x) * power_of_two_f64(exponent_f64(x) - 3 * third);
    // The builtins give about 20 bits on [1, 8), and each Newton step doubles that.
    let seed = f64(exp2(log2(f32(a)) / 3));
    let guess = pair_f64(seed + (a - seed * seed * seed) / (3.0lf * seed * seed));
    let square = pair_multiply_f64(guess, guess);
    let rest = pair_add_f64(pair_f64(a), -pair_multiply_f64(square, guess));
    let root = guess.x + rest.x / (3.0lf * square.x);
    return negate_if_f64(scale_f64(root, third), is_sign_negative_f64(x));
}

fn hypot_f64(x: f64, y: f64) -> f64 {
    if is_infinite_f64(x) || is_infinite_f64(y) {
        return infinity_f64();
    }
    let large = bitcast<f64>(max(magnitude_f64(x), magnitude_f64(y)));
    let small = bitcast<f64>(min(magnitude_f64(x), magnitude_f64(y)));
    let gap = exponent_f64(large) - exponent_f64(small);
    if is_nan_f64(large) || is_zero_f64(small) || gap > 30 {
        return large;
    }
    let a = pair_f64(mantissa_f64(large));
    let b = pair_f64(mantissa_f64(small) * power_of_two_f64(-gap));
    let root = pair_sqrt_f64(pair_add_f64(pair_multiply_f64(a, a), pair_multiply_f64(b, b)));
    return scale_f64(root.x, exponent_f64(large));
}
