use halofield::prelude::*;

fn at_an_offset(u: &mut Field<f64, 2>) {
    let _ = stencil("offset", kernel!(|i| u[i.up(0)] = 1.0));
}

fn at_a_fixed_cell(u: &mut Field<f64, 2>) {
    let _ = stencil("fixed", kernel!(|i| u[[0, 0]] += i[0] as f64));
}

fn through_a_borrow(u: &mut Field<f64, 2>) {
    let _ = stencil("borrow", kernel!(|i| {
        let whole = &mut u;
        whole[i] = 1.0;
    }));
}

fn main() {}
