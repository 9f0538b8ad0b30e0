use halofield::prelude::*;

fn statements(u: &mut Field<f64, 1>) {
    let _ = stencil("macro", kernel!(|i| { println!("{i}"); }));
    let _ = stencil("item", kernel!(|i| { const N: f64 = 1.0; u[i] = N; }));
    let _ = stencil("late", kernel!(|i| { let x; x = 1.0; u[i] = x; }));
    let _ = stencil("swap", kernel!(|i| { let (mut a, mut b) = (1, 2); (a, b) = (b, a); }));
    let _ = stencil("rest", kernel!(|i| { let [a, ..] = [1.0, 2.0]; u[i] = a; }));
    let _ = stencil("break", kernel!(|i| { break; }));
    let _ = stencil("iterator", kernel!(|i| for x in [1.0, 2.0].iter() { u[i] += x; }));
    let _ = stencil("arguments", kernel!(|i, j, k| u[i] = 1.0));
}

fn expressions(u: &mut Field<f64, 1>) {
    let _ = stencil("match", kernel!(|i| u[i] = match i[0] { 0 => 1.0, _ => 2.0 }));
    let _ = stencil("closure", kernel!(|i| { let twice = |x| x + x; }));
    let _ = stencil("unsafe", kernel!(|i| u[i] = unsafe { 1.0 }));
    let _ = stencil("method", kernel!(|i| u[i] = u[i].next_up()));
    let _ = stencil("associated", kernel!(|i| u[i] = f64::sqrt(2.0)));
    let _ = stencil("struct", kernel!(|i| u[i] = Complex { re: 1.0, im: 0.0 }.re));
    let _ = stencil("text", kernel!(|i| { let name = "cell"; }));
}

#[kernel_fn]
fn factorial(n: u64) -> u64 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

fn main() {}
