use halofield::prelude::*;

fn keep(_: &'static f64) {}

fn a_cell_from_a_closure(u: &Field<f64, 2>) {
    let _ = stencil("cell", closure(u, |i, u| keep(&u[i])));
}

fn by_a_copy(u: &Field<f64, 2>) {
    let _ = stencil("copy", closure(u, |_, u| drop(Box::new(*u))));
}

fn from_a_kernel(u: &Field<f64, 2>) {
    let _ = kernel!(|_: Index<2>| &u);
}

fn main() {}
