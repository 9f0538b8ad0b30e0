use halofield::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Unordered {
    density: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Mixed {
    density: f64,
    kind: u32,
}

#[derive(Clone, Copy, PartialEq, Value)]
enum Source {
    Constant(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Wide {
    Air,
}

#[derive(Clone, Copy)]
struct Plain {
    density: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Gas {
    density: f64,
}

impl Gas {
    fn thin() -> Self {
        Self { density: 0.1 }
    }

    fn pressure(self) -> f64 {
        self.density
    }
}

#[kernel_fn]
impl Gas {
    fn norm(self) -> f64 {
        self.density
    }
}

fn underived(p: &mut Field<f64, 1>) {
    let _ = stencil("plain", kernel!(|i| p[i] = Plain { density: 1.0 }.density));
}

fn unmarked(gas: &Field<Gas, 1>, p: &mut Field<f64, 1>) {
    let _ = stencil("method", kernel!(|i| p[i] = gas[i].pressure()));
    let _ = stencil("function", kernel!(|i| p[i] = Gas::thin().density));
}

fn main() {}
