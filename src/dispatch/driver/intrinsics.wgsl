// What WGSL cannot say. The CUDA driver knows these names, and for others they do nothing.

// The lanes that take part in the next subgroup operations. Lanes that have parted ways need not be
// together again where the text has them so, and are waited for.
var<private> partners = 0xffffffffu;

// Orders what a group has stored, up to its last barrier, with this thread's atomics for all other
// groups. Only a driver with `has_device_fence` promises that.
fn device_fence() {}

// A shader may also declare `float_addend_f32` and `float_addend_f64`, which give the bits of a float.
// Under `HAS_FLOAT_ATOMICS`, an `atomicAdd` of those adds them as a float.
