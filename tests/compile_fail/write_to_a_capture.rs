use halofield::prelude::*;

#[kernel_fn]
fn add_to(total: &mut f64, term: f64) {
    *total += term;
}

fn scalar(u: &Field<f64, 2>, mut total: f64) {
    let _ = stencil("scalar", kernel!(|i| total += u[i]));
}

fn through_a_function(u: &Field<f64, 2>, mut total: f64) {
    let _ = stencil("function", kernel!(|i| add_to(&mut total, u[i])));
}

fn in_a_closure(mut u: Field<f64, 2>, mut total: f64) {
    let _ = stencil("closure", closure(&mut u, |_, cell| total += *cell));
}

fn main() {}
