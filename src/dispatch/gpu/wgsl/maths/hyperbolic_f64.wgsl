// Hyperbolic functions and their inverses in f64.

// e^|x| / 2, which is finite a little further than e^|x| is.
fn half_exp_f64(x: f64) -> f64 {
    let a = absolute_f64(x);
    if exceeds_f64(a, 800.0lf) {
        return exp_limit_f64(a);
    }
    return exp_scaled_f64(pair_f64(a), -1);
}

fn sinh_f64(x: f64) -> f64 {
    if !exceeds_f64(x, 7e-9lf) {
        return x;
    }
    if exceeds_f64(x, 20.0lf) {
        return negate_if_f64(half_exp_f64(x), is_sign_negative_f64(x));
    }
    // With g = e^|x| - 1, twice the result is g + g / (g + 1), in which nothing cancels.
    let g = pair_exp_m1_f64(absolute_f64(x));
    let twice = pair_add_f64(g, pair_divide_f64(g, pair_add_f64(g, pair_f64(1.0lf))));
    return negate_if_f64(0.5lf * twice.x, is_sign_negative_f64(x));
}

fn cosh_f64(x: f64) -> f64 {
    if exceeds_f64(x, 20.0lf) {
        return half_exp_f64(x);
    }
    let growth = pair_add_f64(pair_exp_m1_f64(absolute_f64(x)), pair_f64(1.0lf));
    return 0.5lf * pair_add_f64(growth, pair_divide_f64(pair_f64(1.0lf), growth)).x;
}

fn tanh_f64(x: f64) -> f64 {
    if !exceeds_f64(x, 7e-9lf) || is_nan_f64(x) {
        return x;
    }
    let g = pair_exp_m1_f64(2.0lf * select(absolute_f64(x), 20.0lf, exceeds_f64(x, 20.0lf)));
    let ratio = pair_divide_f64(g, pair_add_f64(g, pair_f64(2.0lf)));
    return negate_if_f64(ratio.x, is_sign_negative_f64(x));
}

// asinh and acosh of an argument beside whose square 1 is lost. Doubling it could overflow.
fn ln_of_twice_f64(a: f64) -> f64 {
    return pin_f64(ln_f64(a) + 0.6931471805599453lf);
}

fn asinh_f64(x: f64) -> f64 {
    if !exceeds_f64(x, 7e-9lf) || !is_finite_f64(x) {
        return x;
    }
    let a = pair_f64(absolute_f64(x));
    if exceeds_f64(x, 1e9lf) {
        return negate_if_f64(ln_of_twice_f64(a.x), is_sign_negative_f64(x));
    }
    let root = pair_sqrt_f64(pair_add_f64(pair_multiply_f64(a, a), pair_f64(1.0lf)));
    return negate_if_f64(pair_ln_f64(pair_add_f64(a, root)).x, is_sign_negative_f64(x));
}

fn acosh_f64(x: f64) -> f64 {
    if bitcast<i64>(x) < i64(magnitude_f64(1.0lf)) {
        return nan_f64();
    }
    if !is_finite_f64(x) {
        return x;
    }
    if exceeds_f64(x, 1e9lf) {
        return ln_of_twice_f64(x);
    }
    let root = pair_sqrt_f64(pair_multiply_f64(pair_sum_f64(x, -1.0lf), pair_sum_f64(x, 1.0lf)));
    return pair_ln_f64(pair_add_f64(pair_f64(x), root)).x;
}

fn atanh_f64(x: f64) -> f64 {
    if !exceeds_f64(x, 7e-9lf) {
        return x;
    }
    if exceeds_f64(x, 1.0lf) {
        return nan_f64();
    }
    if magnitude_f64(x) == magnitude_f64(1.0lf) {
        return negate_if_f64(infinity_f64(), is_sign_negative_f64(x));
    }
    // (1 + a) / (1 - a) as 1 + 2a / (1 - a), which keeps the digits of a small a.
    let a = absolute_f64(x);
    let excess = pair_divide_f64(pair_f64(2.0lf * a), pair_sum_f64(1.0lf, -a));
    let twice = pair_ln_f64(pair_add_f64(pair_f64(1.0lf), excess));
    return negate_if_f64(0.5lf * twice.x, is_sign_negative_f64(x));
}
