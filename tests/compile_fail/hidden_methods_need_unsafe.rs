// A bound by a public trait brings the methods of its unnameable supertrait into scope.
#![forbid(unsafe_code)]

use halofield::Operands;

fn from_a_null_pointer<'a, O: Operands<'a, 1, Held = *mut f64>>() {
    O::cells(&mut std::ptr::null_mut());
}

fn main() {}
