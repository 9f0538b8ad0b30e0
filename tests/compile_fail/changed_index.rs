use halofield::prelude::*;

fn shadowed(u: &mut Field<f64, 2>) {
    let _ = stencil("shadowed", kernel!(|i| {
        let i = i.up(0);
        u[i] = 1.0;
    }));
}

fn shadowed_by_a_loop(u: &mut Field<f64, 1>) {
    let _ = stencil("loop", kernel!(|i| for i in 0..3 {
        u[i] = 1.0;
    }));
}

fn declared_mutable(u: &mut Field<f64, 2>) {
    let _ = stencil("mutable", kernel!(|mut i| {
        i[0] = 0;
        u[i] = 1.0;
    }));
}

fn assigned(u: &mut Field<f64, 2>) {
    let _ = stencil("assigned", kernel!(|i| {
        i[0] = 0;
        u[i] = 1.0;
    }));
}

fn main() {}
