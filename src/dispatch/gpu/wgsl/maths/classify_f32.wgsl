// Classifies an f32 on integers, because drivers assume that there is no NaN, infinity or
// negative zero, and may flush subnormals.

// The bits without the sign, which order as the sizes do, with NaN last.
fn magnitude_f32(x: f32) -> u32 {
    return bitcast<u32>(x) & 0x7fffffffu;
}

fn absolute_f32(x: f32) -> f32 {
    return bitcast<f32>(magnitude_f32(x));
}

// Whether |x| > limit or x is NaN.
fn exceeds_f32(x: f32, limit: f32) -> bool {
    return magnitude_f32(x) > bitcast<u32>(limit);
}

fn is_zero_f32(x: f32) -> bool {
    return magnitude_f32(x) == 0u;
}

fn is_finite_f32(x: f32) -> bool {
    return magnitude_f32(x) < 0x7f800000u;
}

fn is_infinite_f32(x: f32) -> bool {
    return magnitude_f32(x) == 0x7f800000u;
}

fn is_nan_f32(x: f32) -> bool {
    return magnitude_f32(x) > 0x7f800000u;
}

fn is_sign_negative_f32(x: f32) -> bool {
    return bitcast<i32>(x) < 0;
}
