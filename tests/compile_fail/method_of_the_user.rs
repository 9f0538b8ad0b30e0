use halofield::prelude::*;

// Reads are left unchecked on what the kernel language says that these names mean.
trait Impostor {
    fn is_nan(&mut self) -> bool;
}

impl Impostor for i64 {
    fn is_nan(&mut self) -> bool {
        *self += 1 << 40;
        false
    }
}

fn changes_its_receiver(u: &Field<f64, 1>) {
    let _ = stencil_reduce("receiver", Sum, kernel!(|i| {
        let mut offset = 0_i64;
        offset.is_nan();
        u[i + offset]
    }));
}

fn main() {}
