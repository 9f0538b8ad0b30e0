//! Programs that must not compile: data races, and syntax outside the kernel language.
//!
//! `TRYBUILD=overwrite cargo test --test compile_fail` renews the snapshots.

#[test]
fn races_and_unsupported_syntax_are_compile_errors() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
