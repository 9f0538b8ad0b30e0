// Circular functions and their inverses in f32.

// What `angle_reduce_f32` returns, for any finite a above 1/2.
fn angle_reduce_exactly_f32(a: f32) -> vec3<f32> {
    let reduced = reduce_quarter_turns(u64(significand_f32(a)), exponent_f32(a) - 23);
    let unit = negate_if_f32(power_of_two_f32(-47 - i32(reduced.y)), reduced.w != 0lu);
    let high = f32(u32(reduced.x >> 40u)) * 16777216.0;
    let low = f32(u32(reduced.x >> 16u) & 0xffffffu);
    return vec3(pair_sum_f32(high * unit, low * unit), f32(u32(reduced.z)));
}

// The pair r and the whole k with a = r + k pi/2 (mod 2 pi) and |r| <= pi/4, for a finite a >= 0.
fn angle_reduce_f32(a: f32) -> vec3<f32> {
    if !exceeds_f32(a, 1600.0) {
        // pi/2 in three parts, of which two have 14 bits, so that their products with k are exact.
        let k = round(a * 0.63661975);
        let rough = pair_sum_f32(a - k * 1.5708008, k * 4.454516e-6);
        let r = pair_sum_f32(rough.x, rough.y - k * 6.0771006e-11);
        // Very close to a multiple of pi/2, three parts are too few.
        if abs(r.x) >= k * 3e-8 {
            return vec3(r, k);
        }
    }
    return angle_reduce_exactly_f32(a);
}

fn pair_sin_f32(r: vec2<f32>) -> vec2<f32> {
    let z = r.x * r.x;
    // (sin(r) - r) / r^3 for z in [0, 0.618], by weighted least squares at Chebyshev nodes.
    var p = -0.00019518576;
    p = fma(p, z, 0.008332191);
    p = fma(p, z, -0.16666655);
    return pair_sum_f32(r.x, r.y + z * (r.x * p - 0.5 * r.y));
}

fn pair_cos_f32(r: vec2<f32>) -> vec2<f32> {
    let z = r.x * r.x;
    // (cos(r) - 1 + z/2) / z^2 for z in [0, 0.618], by weighted least squares at Chebyshev nodes.
    var p = 2.4432946e-5;
    p = fma(p, z, -0.0013887313);
    p = fma(p, z, 0.041666646);
    let parabola = pair_sum_f32(1.0, -0.5 * z);
    return pair_sum_f32(parabola.x, parabola.y + (z * z * p - r.x * r.y));
}

// sin(|x| + quarters pi/2).
fn shifted_sin_f32(x: f32, quarters: i32) -> f32 {
    if !is_finite_f32(x) {
        return nan_f32();
    }
    let r = angle_reduce_f32(absolute_f32(x));
    let quadrant = i32(r.z) + quarters;
    let value = select(pair_sin_f32(r.xy).x, pair_cos_f32(r.xy).x, (quadrant & 1) != 0);
    return negate_if_f32(value, (quadrant & 2) != 0);
}

fn sin_f32(x: f32) -> f32 {
    if !exceeds_f32(x, 2e-4) {
        return x;
    }
    return negate_if_f32(shifted_sin_f32(x, 0), is_sign_negative_f32(x));
}

fn cos_f32(x: f32) -> f32 {
    return shifted_sin_f32(x, 1);
}

fn tan_f32(x: f32) -> f32 {
    if !exceeds_f32(x, 2e-4) {
        return x;
    }
    if !is_finite_f32(x) {
        return nan_f32();
    }
    let r = angle_reduce_f32(absolute_f32(x));
    let sine = pair_sin_f32(r.xy);
    let cosine = pair_cos_f32(r.xy);
    let odd = (i32(r.z) & 1) != 0;
    let ratio = pair_divide_f32(select(sine, cosine, odd), select(cosine, sine, odd));
    return negate_if_f32(ratio.x, odd != is_sign_negative_f32(x));
}

// The angle of the point (x, y), or of (-x, y) if mirrored, for x, y >= 0 and not both zero.
fn polar_angle_f32(y: vec2<f32>, x: vec2<f32>, mirrored: bool) -> f32 {
    // Turning the point back by 0, 1 or 2 eighths of a turn leaves a slope t within tan(pi/8).
    var eighths = 0.0;
    var rise = y;
    var run = x;
    if x.x < 0.4142 * y.x {
        eighths = 2.0;
        rise = -x;
        run = y;
    } else if y.x > 0.4142 * x.x {
        eighths = 1.0;
        rise = pair_add_f32(y, -x);
        run = pair_add_f32(y, x);
    }
    if mirrored {
        eighths = 4.0 - eighths;
        rise = -rise;
    }
    let t = pair_divide_f32(rise, run);
    let z = t.x * t.x;
    // (atan(t) - t) / t^3 for z in [0, 0.172], by weighted least squares at Chebyshev nodes.
    var p = -0.06056494;
    p = fma(p, z, 0.10584541);
    p = fma(p, z, -0.14242142);
    p = fma(p, z, 0.19998387);
    p = fma(p, z, -0.33333313);
    // The first part of pi/4 is short enough for its product to be exact.
    let linear = pair_sum_f32(eighths * 0.78539824, t.x);
    let tail = linear.y + t.y + z * (t.x * p - t.y) - eighths * 8.146034e-8;
    return pin_f32(linear.x + pin_f32(tail));
}

// sqrt(1 - a^2) for a in [0, 1].
fn other_leg_f32(a: f32) -> vec2<f32> {
    return pair_sqrt_f32(pair_multiply_f32(pair_sum_f32(1.0, -a), pair_sum_f32(1.0, a)));
}

fn asin_f32(x: f32) -> f32 {
    if !exceeds_f32(x, 2e-4) {
        return x;
    }
    if exceeds_f32(x, 1.0) {
        return nan_f32();
    }
    let a = absolute_f32(x);
    let angle = polar_angle_f32(pair_f32(a), other_leg_f32(a), false);
    return negate_if_f32(angle, is_sign_negative_f32(x));
}

fn acos_f32(x: f32) -> f32 {
    if exceeds_f32(x, 1.0) {
        return nan_f32();
    }
    let a = absolute_f32(x);
    return polar_angle_f32(other_leg_f32(a), pair_f32(a), is_sign_negative_f32(x));
}

fn atan_f32(x: f32) -> f32 {
    return atan2_f32(x, 1.0);
}

fn atan2_f32(y: f32, x: f32) -> f32 {
    if is_nan_f32(x) || is_nan_f32(y) {
        return nan_f32();
    }
    // Two infinities pass as equal numbers. Otherwise they and the zeros put the point on an axis.
    var gap = exponent_f32(y) - exponent_f32(x);
    if is_zero_f32(y) || (is_infinite_f32(x) && is_finite_f32(y)) {
        gap = -400;
    } else if is_zero_f32(x) || (is_infinite_f32(y) && is_finite_f32(x)) {
        gap = 400;
    }
    // Past this gap the angle is the slope itself, or rounds to that of an axis.
    let kept = clamp(gap, -30, 30);
    let rise = pair_f32(mantissa_f32(y) * power_of_two_f32(kept));
    let mirrored = is_sign_negative_f32(x);
    var angle = polar_angle_f32(rise, pair_f32(mantissa_f32(x)), mirrored);
    if gap < kept && !mirrored {
        angle = scale_f32(angle, gap - kept);
    }
    return negate_if_f32(angle, is_sign_negative_f32(y));
}
