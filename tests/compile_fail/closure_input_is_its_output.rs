use halofield::prelude::*;

fn as_two_operands(mut u: Field<f64, 2>) {
    let operands = (&mut u, &u);
    let _ = stencil("operands", closure(operands, |i, (out, u)| *out = u[i.up(0)]));
}

fn as_operand_and_capture(mut u: Field<f64, 2>) {
    let (output, above) = (&mut u, |i: Index<2>| u[i.up(0)]);
    let _ = stencil("capture", closure(output, |i, out| *out = above(i)));
}

fn main() {}
