use halofield::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Gas {
    density: f64,
}

#[kernel_fn]
impl Gas {
    fn drain(&mut self) -> f64 {
        self.density *= 0.5;
        self.density
    }
}

fn as_a_statement(gas: &mut Field<Gas, 1>) {
    let _ = stencil("neighbour", kernel!(|i| { gas[i.up(0)].drain(); }));
}

fn in_a_value(gas: &mut Field<Gas, 1>, p: &mut Field<f64, 1>) {
    let _ = stencil("neighbour", kernel!(|i| p[i] = gas[i.up(0)].drain()));
}

fn of_a_capture(p: &mut Field<f64, 1>, shared: &mut Gas) {
    let _ = stencil("capture", kernel!(|i| p[i] = shared.drain()));
}

fn closures(p: &mut Field<f64, 1>) {
    let _ = stencil("parameter", kernel!(|i| { let mut set = |i: Index<1>| p[i] = 1.0; set(i.up(0)); }));
    let _ = stencil("arm", kernel!(|i| match i.up(0) { i => p[i] = 1.0 }));
    let _ = stencil("swap", kernel!(|i| std::mem::swap(&mut p[i], &mut p[i.up(0)])));
}

fn several(all: &mut [Field<f64, 1>; 2]) {
    let _ = stencil("write", kernel!(|i| all[0][i.up(0)] = 1.0));
    let _ = stencil("read", kernel!(|i| all[0][i] = all[1][i.up(0)]));
}

fn main() {}
