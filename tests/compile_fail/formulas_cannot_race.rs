use halofield::algebra::*;
use halofield::prelude::*;

fn diffuses_in_place(u: &mut Field<f64, 2>) {
    let _ = u.assign(0.1 * laplace(&*u));
}

fn main() {}
