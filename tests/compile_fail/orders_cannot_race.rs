use halofield::prelude::*;

fn without_an_order(u: &mut Field<f64, 1>) {
    let _ = stencil("smooth", in_place_kernel!(|i| u[i] = u[i - 1]));
}

fn write_to_a_neighbour(u: &mut Field<f64, 1>) {
    let _ = stencil_in_place("push", SweepOrder::red_black(), in_place_kernel!(|i| u[i + 1] = u[i]));
}

fn with_atomics(u: &mut Field<f64, 1>, counts: &mut [u32]) {
    let count = in_place_kernel!(|i| {
        u[i] = u[i - 1];
        counts.atomic_add(0, 1);
    });
}

fn main() {}
