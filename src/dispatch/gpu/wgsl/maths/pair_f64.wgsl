// Arithmetic on pairs: x is the rounded value and y what the rounding lost, together good to about
// 75 bits. Nothing here needs a fused multiply-add or a correctly rounded quotient or root, or is
// harmed by fusing. Callers keep values far from overflow and underflow.

// Returns x, rounded, in a way that no driver can merge with the arithmetic around it. The integer
// minimum changes only values below -2^1023, which never come here, but no compiler knows that.
fn pin_f64(x: f64) -> f64 {
    let bits = bitcast<u64>(x);
    let high = min(u32(bits >> 32u), 0xffe00000u);
    return bitcast<f64>((u64(high) << 32u) | u64(u32(bits)));
}

// The leading 26 bits, so that the product of two heads is exact.
fn head_f64(x: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(x) & 0xfffffffff8000000lu);
}

fn pair_f64(x: f64) -> vec2<f64> {
    return vec2(pin_f64(x), 0.0lf);
}

// The exact sum, if `large` is zero or a multiple of the last place of `small`.
fn pair_sum_f64(large: f64, small: f64) -> vec2<f64> {
    let a = pin_f64(large);
    let b = pin_f64(small);
    let sum = pin_f64(a + b);
    return vec2(sum, pin_f64(b - pin_f64(sum - a)));
}

fn pair_add_f64(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
    let ordered = abs(a.x) >= abs(b.x);
    let sum = pair_sum_f64(select(b.x, a.x, ordered), select(a.x, b.x, ordered));
    return pair_sum_f64(sum.x, sum.y + a.y + b.y);
}

fn pair_multiply_f64(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
    let a_head = head_f64(a.x);
    let b_head = head_f64(b.x);
    let a_tail = pin_f64(a.x - a_head) + a.y;
    let b_tail = pin_f64(b.x - b_head) + b.y;
    return pair_sum_f64(a_head * b_head, a_head * b_tail + a_tail * b.x);
}

fn pair_divide_f64(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
    let inverse = 1.0lf / b.x;
    let guess = head_f64(a.x * inverse);
    let b_head = head_f64(b.x);
    let b_tail = pin_f64(b.x - b_head) + b.y;
    let rest = pin_f64(a.x - guess * b_head) + (a.y - guess * b_tail);
    return pair_sum_f64(guess, rest * inverse);
}

fn pair_sqrt_f64(a: vec2<f64>) -> vec2<f64> {
    if is_zero_f64(a.x) {
        return pair_f64(0.0lf);
    }
    let root = sqrt(a.x);
    // Rounded to nearest, so that a root close to 1 starts from 1 even if sqrt falls just short.
    let guess = head_f64(bitcast<f64>(bitcast<u64>(root) + 0x4000000lu));
    let rest = pin_f64(a.x - guess * guess) + a.y;
    return pair_sum_f64(guess, rest / (root + guess));
}
