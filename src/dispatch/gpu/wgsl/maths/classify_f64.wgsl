// Classifies an f64 on integers, because drivers assume that there is no NaN, infinity or
// negative zero, and may flush subnormals.

// The bits without the sign, which order as the sizes do, with NaN last.
fn magnitude_f64(x: f64) -> u64 {
    return bitcast<u64>(x) & 0x7ffffffffffffffflu;
}

fn absolute_f64(x: f64) -> f64 {
    return bitcast<f64>(magnitude_f64(x));
}

// Whether |x| > limit or x is NaN.
fn exceeds_f64(x: f64, limit: f64) -> bool {
    return magnitude_f64(x) > bitcast<u64>(limit);
}

fn is_zero_f64(x: f64) -> bool {
    return magnitude_f64(x) == 0lu;
}

fn is_finite_f64(x: f64) -> bool {
    return magnitude_f64(x) < 0x7ff0000000000000lu;
}

fn is_infinite_f64(x: f64) -> bool {
    return magnitude_f64(x) == 0x7ff0000000000000lu;
}

fn is_nan_f64(x: f64) -> bool {
    return magnitude_f64(x) > 0x7ff0000000000000lu;
}

fn is_sign_negative_f64(x: f64) -> bool {
    return bitcast<i64>(x) < 0li;
}
