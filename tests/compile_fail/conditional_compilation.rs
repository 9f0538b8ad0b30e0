use halofield::prelude::*;

// What is compiled out would still be described, and reads are left unchecked on that description.
fn in_a_kernel(u: &Field<f64, 1>, near: i64, far: i64) {
    let _ = stencil_reduce("statement", Sum, kernel!(|i| {
        let offset = far;
        #[cfg(any())]
        let offset = near;
        u[i + offset]
    }));
}

#[kernel_fn]
fn in_a_function(near: i64, far: i64) -> i64 {
    let [offset] = [#[cfg(any())] near, far];
    offset
}

fn main() {}
