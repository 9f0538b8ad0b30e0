use halofield::prelude::*;

fn by_another_name(mut u: Field<f64, 2>) {
    let alias = &u;
    let _ = stencil("alias", kernel!(|i| u[i] = alias[i.up(0)]));
}

fn by_another_spelling(u: &mut Field<f64, 2>) {
    let _ = stencil("spelling", kernel!(|i| u[i] = (*u)[i.up(0)]));
}

fn main() {}
