// Arithmetic on pairs: x is the rounded value and y what the rounding lost, together good to about
// 32 bits. Nothing here needs a fused multiply-add or a correctly rounded quotient or root, or is
// harmed by fusing. Callers keep values far from overflow and underflow.

// Returns x, rounded, in a way that no driver can merge with the arithmetic around it. The integer
// minimum changes only values below -2^127, which never come here, but no compiler knows that.
fn pin_f32(x: f32) -> f32 {
    return bitcast<f32>(min(bitcast<u32>(x), 0xff000000u));
}

// The leading 12 bits, so that the product of two heads is exact.
fn head_f32(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u);
}

fn pair_f32(x: f32) -> vec2<f32> {
    return vec2(pin_f32(x), 0.0);
}

// The exact sum, if `large` is zero or a multiple of the last place of `small`.
fn pair_sum_f32(large: f32, small: f32) -> vec2<f32> {
    let a = pin_f32(large);
    let b = pin_f32(small);
    let sum = pin_f32(a + b);
    return vec2(sum, pin_f32(b - pin_f32(sum - a)));
}

fn pair_add_f32(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    let ordered = abs(a.x) >= abs(b.x);
    let sum = pair_sum_f32(select(b.x, a.x, ordered), select(a.x, b.x, ordered));
    return pair_sum_f32(sum.x, sum.y + a.y + b.y);
}

fn pair_multiply_f32(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    let a_head = head_f32(a.x);
    let b_head = head_f32(b.x);
    let a_tail = pin_f32(a.x - a_head) + a.y;
    let b_tail = pin_f32(b.x - b_head) + b.y;
    return pair_sum_f32(a_head * b_head, a_head * b_tail + a_tail * b.x);
}

fn pair_divide_f32(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    let inverse = 1.0 / b.x;
    let guess = head_f32(a.x * inverse);
    let b_head = head_f32(b.x);
    let b_tail = pin_f32(b.x - b_head) + b.y;
    let rest = pin_f32(a.x - guess * b_head) + (a.y - guess * b_tail);
    return pair_sum_f32(guess, rest * inverse);
}

fn pair_sqrt_f32(a: vec2<f32>) -> vec2<f32> {
    if is_zero_f32(a.x) {
        return pair_f32(0.0);
    }
    let root = sqrt(a.x);
    // Rounded to nearest, so that a root close to 1 starts from 1 even if sqrt falls just short.
    let guess = head_f32(bitcast<f32>(bitcast<u32>(root) + 0x800u));
    let rest = pin_f32(a.x - guess * guess) + a.y;
    return pair_sum_f32(guess, rest / (root + guess));
}
