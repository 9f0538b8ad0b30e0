//! A kernel means on every back end what its body means as plain Rust.

/// Evaluates `$body` for each `$n` below [`inputs::COUNT`], in a kernel and as plain Rust, and
/// compares the two. The body gives an array element.
macro_rules! assert_agrees {
    ($device:expr, |$n:ident| $body:expr) => {
        assert_agrees!($device, 0.0, |$n| $body)
    };
    ($device:expr, $tolerance:expr, |$n:ident| $body:expr) => {{
        let expected: Vec<_> = (0..$crate::language::inputs::COUNT).map(|$n| $body).collect();
        let mut found = bytemuck::zeroed_vec(expected.len());
        $crate::language::same_type(&found, &expected);
        let policy = $crate::harness::first(found.len(), $device);
        let work = halofield::kernel!(|own| {
            let $n = own[0] as usize;
            found[own] = $body;
        });
        halofield::parallel_for("agrees", policy, work)?;
        $crate::harness::assert_close(&found, &expected, $tolerance);
    }};
}

mod arrays;
mod captures;
mod control;
mod floats;
mod functions;
#[rustfmt::skip]
mod generated;
mod generator;
mod inputs;
mod integers;
mod interpreter;
#[cfg(feature = "gpu")]
mod maths;
mod patterns;
mod reads;
mod structs;
mod texts;
mod values;

/// A kernel must know the type of an array before it can capture it.
fn same_type<T>(_: &T, _: &T) {}
