// The error function in f64.

// erf(a) for a in [0, 1].
fn erf_near_f64(a: f64) -> f64 {
    let z = a * a;
    // erf(a) / a - 1 for z in [0, 1], by weighted least squares at Chebyshev nodes.
    var p = -7.783072047256754e-10lf;
    p = fma(p, z, 1.3712628814674872e-8lf);
    p = fma(p, z, -1.6206608356867929e-7lf);
    p = fma(p, z, 1.6447154868122808e-6lf);
    p = fma(p, z, -1.4924712509522804e-5lf);
    p = fma(p, z, 0.0001205529346521502lf);
    p = fma(p, z, -0.000854832591965114lf);
    p = fma(p, z, 0.005223977605729029lf);
    p = fma(p, z, -0.026866170643026575lf);
    p = fma(p, z, 0.11283791670943219lf);
    p = fma(p, z, -0.3761263890318347lf);
    p = fma(p, z, 0.12837916709551256lf);
    // On the mantissa, so that the product cannot be flushed for the smallest a.
    let m = mantissa_f64(a);
    return scale_f64(m + pin_f64(m * pin_f64(p)), exponent_f64(a));
}

// erf(a) for a in [1, 6].
fn erf_far_f64(a: f64) -> f64 {
    let t = pin_f64(a - 1.0lf);
    // ln(erfc(1 + t)) on [0, 5], by least squares at Chebyshev nodes, weighted by erfc.
    var p = -4.789237657921165e-12lf;
    p = fma(p, t, 1.177568559937808e-10lf);
    p = fma(p, t, -1.3046360354843883e-9lf);
    p = fma(p, t, 8.440289269405724e-9lf);
    p = fma(p, t, -3.311248986752334e-8lf);
    p = fma(p, t, 5.7329224966043e-8lf);
    p = fma(p, t, 2.0599091735056134e-7lf);
    p = fma(p, t, -2.133385999547307e-6lf);
    p = fma(p, t, 9.672621906013175e-6lf);
    p = fma(p, t, -2.7199697526646128e-5lf);
    p = fma(p, t, 2.6296585560849314e-5lf);
    p = fma(p, t, 0.00023731639778644024lf);
    p = fma(p, t, -0.001977901226350952lf);
    p = fma(p, t, 0.010033825185388494lf);
    p = fma(p, t, -0.04156109802635347lf);
    p = fma(p, t, -0.8431072563592917lf);
    p = fma(p, t, -2.6389675142347806lf);
    p = fma(p, t, -1.8496055099332482lf);
    return pin_f64(1.0lf - exp_scaled_f64(pair_f64(p), 0));
}

fn erf_f64(x: f64) -> f64 {
    if is_zero_f64(x) || is_nan_f64(x) {
        return x;
    }
    var size = 1.0lf;
    if !exceeds_f64(x, 1.0lf) {
        size = erf_near_f64(absolute_f64(x));
    } else if !exceeds_f64(x, 6.0lf) {
        size = erf_far_f64(absolute_f64(x));
    }
    return negate_if_f64(size, is_sign_negative_f64(x));
}
