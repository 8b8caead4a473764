//! Each file under `ui` makes one mistake, and its `.stderr` is all that the user is shown.
//!
//! trybuild runs `cargo check` as long as no case is expected to pass, so none is listed here.
//! After changing a message, run with `TRYBUILD=overwrite` and read the difference.

#[test]
fn every_mistake_is_an_error_under_cargo_check() {
    trybuild::TestCases::new().compile_fail("ui/*/*.rs");
}
