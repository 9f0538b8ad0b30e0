// Hyperbolic functions and their inverses in f32.

// e^|x| / 2, which is finite a little further than e^|x| is.
fn half_exp_f32(x: f32) -> f32 {
    let a = absolute_f32(x);
    if exceeds_f32(a, 120.0) {
        return exp_limit_f32(a);
    }
    return exp_scaled_f32(pair_f32(a), -1);
}

fn sinh_f32(x: f32) -> f32 {
    if !exceeds_f32(x, 2e-4) {
        return x;
    }
    if exceeds_f32(x, 10.0) {
        return negate_if_f32(half_exp_f32(x), is_sign_negative_f32(x));
    }
    // With g = e^|x| - 1, twice the result is g + g / (g + 1), in which nothing cancels.
    let g = pair_exp_m1_f32(absolute_f32(x));
    let twice = pair_add_f32(g, pair_divide_f32(g, pair_add_f32(g, pair_f32(1.0))));
    return negate_if_f32(0.5 * twice.x, is_sign_negative_f32(x));
}

fn cosh_f32(x: f32) -> f32 {
    if exceeds_f32(x, 10.0) {
        return half_exp_f32(x);
    }
    let growth = pair_add_f32(pair_exp_m1_f32(absolute_f32(x)), pair_f32(1.0));
    return 0.5 * pair_add_f32(growth, pair_divide_f32(pair_f32(1.0), growth)).x;
}

fn tanh_f32(x: f32) -> f32 {
    if !exceeds_f32(x, 2e-4) || is_nan_f32(x) {
        return x;
    }
    let g = pair_exp_m1_f32(2.0 * select(absolute_f32(x), 10.0, exceeds_f32(x, 10.0)));
    let ratio = pair_divide_f32(g, pair_add_f32(g, pair_f32(2.0)));
    return negate_if_f32(ratio.x, is_sign_negative_f32(x));
}

// asinh and acosh of an argument beside whose square 1 is lost. Doubling it could overflow.
fn ln_of_twice_f32(a: f32) -> f32 {
    return pin_f32(ln_f32(a) + 0.6931472);
}

fn asinh_f32(x: f32) -> f32 {
    if !exceeds_f32(x, 2e-4) || !is_finite_f32(x) {
        return x;
    }
    let a = pair_f32(absolute_f32(x));
    if exceeds_f32(x, 1e4) {
        return negate_if_f32(ln_of_twice_f32(a.x), is_sign_negative_f32(x));
    }
    let root = pair_sqrt_f32(pair_add_f32(pair_multiply_f32(a, a), pair_f32(1.0)));
    return negate_if_f32(pair_ln_f32(pair_add_f32(a, root)).x, is_sign_negative_f32(x));
}

fn acosh_f32(x: f32) -> f32 {
    if bitcast<i32>(x) < i32(magnitude_f32(1.0)) {
        return nan_f32();
    }
    if !is_finite_f32(x) {
        return x;
    }
    if exceeds_f32(x, 1e4) {
        return ln_of_twice_f32(x);
    }
    let root = pair_sqrt_f32(pair_multiply_f32(pair_sum_f32(x, -1.0), pair_sum_f32(x, 1.0)));
    return pair_ln_f32(pair_add_f32(pair_f32(x), root)).x;
}

fn atanh_f32(x: f32) -> f32 {
    if !exceeds_f32(x, 2e-4) {
        return x;
    }
    if exceeds_f32(x, 1.0) {
        return nan_f32();
    }
    if magnitude_f32(x) == magnitude_f32(1.0) {
        return negate_if_f32(infinity_f32(), is_sign_negative_f32(x));
    }
    // (1 + a) / (1 - a) as 1 + 2a / (1 - a), which keeps the digits of a small a.
    let a = absolute_f32(x);
    let excess = pair_divide_f32(pair_f32(2.0 * a), pair_sum_f32(1.0, -a));
    let twice = pair_ln_f32(pair_add_f32(pair_f32(1.0), excess));
    return negate_if_f32(0.5 * twice.x, is_sign_negative_f32(x));
}
