use halofield::prelude::*;

#[kernel_fn]
fn above(u: &Reader<f64, 2>, i: Index<2>) -> f64 {
    u[i.up(0)]
}

fn at_an_offset(u: &mut Field<f64, 2>) {
    let _ = stencil("offset", kernel!(|i| u[i] = u[i.down(1)]));
}

fn through_a_local_alias(u: &mut Field<f64, 2>) {
    let _ = stencil("alias", kernel!(|i| {
        let alias = &u;
        u[i] = alias[i.up(0)];
    }));
}

fn through_a_function(u: &mut Field<f64, 2>) {
    let _ = stencil("function", kernel!(|i| u[i] = above(&u, i)));
}

fn main() {}
