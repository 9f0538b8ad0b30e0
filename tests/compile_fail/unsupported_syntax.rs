use halofield::prelude::*;

fn statements(u: &mut Field<f64, 1>) {
    let _ = stencil("macro", kernel!(|i| { let all = vec![1.0]; }));
    let _ = stencil("item", kernel!(|i| { const N: f64 = 1.0; u[i] = N; }));
    let _ = stencil("swap", kernel!(|i| { let (mut a, mut b) = (1, 2); (a, b) = (b, a); }));
    let _ = stencil("rest", kernel!(|i| { let [a, ..] = [1.0, 2.0]; u[i] = a; }));
    let _ = stencil("break", kernel!(|i| { break; }));
    let _ = stencil("iterator", kernel!(|i| for (n, x) in [1.0, 2.0].iter().enumerate() { u[i] += x; }));
    let _ = stencil("arguments", kernel!(|i, j, k| u[i] = 1.0));
}

fn expressions(u: &mut Field<f64, 1>) {
    let _ = stencil("alternatives", kernel!(|i| u[i] = match (i[0], 1) { (0, n) | (n, 0) => 1.0, _ => 2.0 }));
    let _ = stencil("closure", kernel!(|i| { let twice = move |x: f64| x + x; }));
    let _ = stencil("unsafe", kernel!(|i| u[i] = unsafe { 1.0 }));
    let _ = stencil("method", kernel!(|i| u[i] = u[i].next_up()));
    let _ = stencil("associated", kernel!(|i| u[i] = f64::from_bits(2)));
    let _ = stencil("fold", kernel!(|i| u[i] = [1.0, 2.0].iter().fold(0.0, |a, b| a + b)));
    let _ = stencil("text", kernel!(|i| { let name = "cell"; }));
}

#[kernel_fn]
fn factorial(n: u64) -> u64 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

fn main() {}
