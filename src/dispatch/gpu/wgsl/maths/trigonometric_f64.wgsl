// Circular functions and their inverses in f64.

// What `angle_reduce_f64` returns, for any finite a above 1/2.
fn angle_reduce_exactly_f64(a: f64) -> vec3<f64> {
    let reduced = reduce_quarter_turns(significand_f64(a), exponent_f64(a) - 52);
    let unit = negate_if_f64(power_of_two_f64(-63 - i32(reduced.y)), reduced.w != 0lu);
    let high = f64(reduced.x >> 11u) * 2048.0lf;
    let low = f64(u32(reduced.x) & 0x7ffu);
    return vec3(pair_sum_f64(high * unit, low * unit), f64(u32(reduced.z)));
}

// The pair r and the whole k with a = r + k pi/2 (mod 2 pi) and |r| <= pi/4, for a finite a >= 0.
fn angle_reduce_f64(a: f64) -> vec3<f64> {
    if !exceeds_f64(a, 1e6lf) {
        // pi/2 in three parts, of which two have 33 bits, so that their products with k are exact.
        let k = round(a * 0.6366197723675814lf);
        let rough = pair_sum_f64(a - k * 1.5707963267341256lf, k * -6.077100506303966e-11lf);
        let r = pair_sum_f64(rough.x, rough.y - k * 2.0222662487959506e-21lf);
        // Very close to a multiple of pi/2, three parts are too few.
        if abs(r.x) >= k * 1e-20lf {
            return vec3(r, k);
        }
    }
    return angle_reduce_exactly_f64(a);
}

fn pair_sin_f64(r: vec2<f64>) -> vec2<f64> {
    let z = r.x * r.x;
    // (sin(r) - r) / r^3 for z in [0, 0.618], by weighted least squares at Chebyshev nodes.
    var p = 1.5896013127663837e-10lf;
    p = fma(p, z, -2.5050743727388215e-8lf);
    p = fma(p, z, 2.755731359215445e-6lf);
    p = fma(p, z, -0.0001984126982948695lf);
    p = fma(p, z, 0.008333333333321946lf);
    p = fma(p, z, -0.1666666666666663lf);
    return pair_sum_f64(r.x, r.y + z * (r.x * p - 0.5lf * r.y));
}

fn pair_cos_f64(r: vec2<f64>) -> vec2<f64> {
    let z = r.x * r.x;
    // (cos(r) - 1 + z/2) / z^2 for z in [0, 0.618], by weighted least squares at Chebyshev nodes.
    var p = -1.1358988541043364e-11lf;
    p = fma(p, z, 2.0875709882915645e-9lf);
    p = fma(p, z, -2.755731424762437e-7lf);
    p = fma(p, z, 2.4801587289091333e-5lf);
    p = fma(p, z, -0.0013888888888873435lf);
    p = fma(p, z, 0.041666666666666595lf);
    let parabola = pair_sum_f64(1.0lf, -0.5lf * z);
    return pair_sum_f64(parabola.x, parabola.y + (z * z * p - r.x * r.y));
}

// sin(|x| + quarters pi/2).
fn shifted_sin_f64(x: f64, quarters: i32) -> f64 {
    if !is_finite_f64(x) {
        return nan_f64();
    }
    let r = angle_reduce_f64(absolute_f64(x));
    let quadrant = i32(r.z) + quarters;
    let value = select(pair_sin_f64(r.xy).x, pair_cos_f64(r.xy).x, (quadrant & 1) != 0);
    return negate_if_f64(value, (quadrant & 2) != 0);
}

fn sin_f64(x: f64) -> f64 {
    if !exceeds_f64(x, 7e-9lf) {
        return x;
    }
    return negate_if_f64(shifted_sin_f64(x, 0), is_sign_negative_f64(x));
}

fn cos_f64(x: f64) -> f64 {
    return shifted_sin_f64(x, 1);
}

fn tan_f64(x: f64) -> f64 {
    if !exceeds_f64(x, 7e-9lf) {
        return x;
    }
    if !is_finite_f64(x) {
        return nan_f64();
    }
    let r = angle_reduce_f64(absolute_f64(x));
    let sine = pair_sin_f64(r.xy);
    let cosine = pair_cos_f64(r.xy);
    let odd = (i32(r.z) & 1) != 0;
    let ratio = pair_divide_f64(select(sine, cosine, odd), select(cosine, sine, odd));
    return negate_if_f64(ratio.x, odd != is_sign_negative_f64(x));
}

// The angle of the point (x, y), or of (-x, y) if mirrored, for x, y >= 0 and not both zero.
fn polar_angle_f64(y: vec2<f64>, x: vec2<f64>, mirrored: bool) -> f64 {
    // Turning the point back by 0, 1 or 2 eighths of a turn leaves a slope t within tan(pi/8).
    var eighths = 0.0lf;
    var rise = y;
    var run = x;
    if x.x < 0.4142lf * y.x {
        eighths = 2.0lf;
        rise = -x;
        run = y;
    } else if y.x > 0.4142lf * x.x {
        eighths = 1.0lf;
        rise = pair_add_f64(y, -x);
        run = pair_add_f64(y, x);
    }
    if mirrored {
        eighths = 4.0lf - eighths;
        rise = -rise;
    }
    let t = pair_divide_f64(rise, run);
    let z = t.x * t.x;
    // (atan(t) - t) / t^3 for z in [0, 0.172], by weighted least squares at Chebyshev nodes.
    var p = -0.017852325710913188lf;
    p = fma(p, z, 0.038013853576605125lf);
    p = fma(p, z, -0.050372813222999lf);
    p = fma(p, z, 0.05847432882026477lf);
    p = fma(p, z, -0.0666304008411298lf);
    p = fma(p, z, 0.07692054452217119lf);
    p = fma(p, z, -0.09090897424093491lf);
    p = fma(p, z, 0.11111110771417834lf);
    p = fma(p, z, -0.1428571427994364lf);
    p = fma(p, z, 0.199999999999509lf);
    p = fma(p, z, -0.33333333333333187lf);
    // The first part of pi/4 is short enough for its product to be exact.
    let linear = pair_sum_f64(eighths * 0.7853981633974483lf, t.x);
    let tail = linear.y + t.y + z * (t.x * p - t.y) + eighths * 3.061616997868383e-17lf;
    return pin_f64(linear.x + pin_f64(tail));
}

// sqrt(1 - a^2) for a in [0, 1].
fn other_leg_f64(a: f64) -> vec2<f64> {
    return pair_sqrt_f64(pair_multiply_f64(pair_sum_f64(1.0lf, -a), pair_sum_f64(1.0lf, a)));
}

fn asin_f64(x: f64) -> f64 {
    if !exceeds_f64(x, 7e-9lf) {
        return x;
    }
    if exceeds_f64(x, 1.0lf) {
        return nan_f64();
    }
    let a = absolute_f64(x);
    let angle = polar_angle_f64(pair_f64(a), other_leg_f64(a), false);
    return negate_if_f64(angle, is_sign_negative_f64(x));
}

fn acos_f64(x: f64) -> f64 {
    if exceeds_f64(x, 1.0lf) {
        return nan_f64();
    }
    let a = absolute_f64(x);
    return polar_angle_f64(other_leg_f64(a), pair_f64(a), is_sign_negative_f64(x));
}

fn atan_f64(x: f64) -> f64 {
    return atan2_f64(x, 1.0lf);
}

fn atan2_f64(y: f64, x: f64) -> f64 {
    if is_nan_f64(x) || is_nan_f64(y) {
        return nan_f64();
    }
    // Two infinities pass as equal numbers. Otherwise they and the zeros put the point on an axis.
    var gap = exponent_f64(y) - exponent_f64(x);
    if is_zero_f64(y) || (is_infinite_f64(x) && is_finite_f64(y)) {
        gap = -4000;
    } else if is_zero_f64(x) || (is_infinite_f64(y) && is_finite_f64(x)) {
        gap = 4000;
    }
    // Past this gap the angle is the slope itself, or rounds to that of an axis.
    let kept = clamp(gap, -60, 60);
    let rise = pair_f64(mantissa_f64(y) * power_of_two_f64(kept));
    let mirrored = is_sign_negative_f64(x);
    var angle = polar_angle_f64(rise, pair_f64(mantissa_f64(x)), mirrored);
    if gap < kept && !mirrored {
        angle = scale_f64(angle, gap - kept);
    }
    return negate_if_f64(angle, is_sign_negative_f64(y));
}
