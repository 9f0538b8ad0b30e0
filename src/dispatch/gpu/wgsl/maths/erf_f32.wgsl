// The error function in f32.

// erf(a) for a in [0, 1].
fn erf_near_f32(a: f32) -> f32 {
    let z = a * a;
    // erf(a) / a - 1 for z in [0, 1], by weighted least squares at Chebyshev nodes.
    var p = 7.919902e-5;
    p = fma(p, z, -0.0008030654);
    p = fma(p, z, 0.005190726);
    p = fma(p, z, -0.026855124);
    p = fma(p, z, 0.11283618);
    p = fma(p, z, -0.3761263);
    p = fma(p, z, 0.12837917);
    // On the mantissa, so that the product cannot be flushed for the smallest a.
    let m = mantissa_f32(a);
    return scale_f32(m + pin_f32(m * pin_f32(p)), exponent_f32(a));
}

// erf(a) for a in [1, 4].
fn erf_far_f32(a: f32) -> f32 {
    let t = pin_f32(a - 1.0);
    // ln(erfc(1 + t)) on [0, 3], by least squares at Chebyshev nodes, weighted by erfc.
    var p = 0.00017193166;
    p = fma(p, t, -0.0017738796);
    p = fma(p, t, 0.009818263);
    p = fma(p, t, -0.041455302);
    p = fma(p, t, -0.8431312);
    p = fma(p, t, -2.6389654);
    p = fma(p, t, -1.8496056);
    return pin_f32(1.0 - exp_scaled_f32(pair_f32(p), 0));
}

fn erf_f32(x: f32) -> f32 {
    if is_zero_f32(x) || is_nan_f32(x) {
        return x;
    }
    var size = 1.0;
    if !exceeds_f32(x, 1.0) {
        size = erf_near_f32(absolute_f32(x));
    } else if !exceeds_f32(x, 4.0) {
        size = erf_far_f32(absolute_f32(x));
    }
    return negate_if_f32(size, is_sign_negative_f32(x));
}
