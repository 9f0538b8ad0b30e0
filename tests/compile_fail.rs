//! Programs that must not compile: data races, and syntax outside the kernel language.
//!
//! `TRYBUILD=overwrite cargo test --no-default-features --test compile_fail` renews the snapshots.

#[test]
#[cfg_attr(feature = "gpu", ignore = "it checks all dependencies again, so use few features")]
fn races_and_unsupported_syntax_are_compile_errors() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
