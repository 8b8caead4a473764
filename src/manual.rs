//! Compiles and runs the code in the manual.

#[doc = include_str!("../README.md")]
mod readme {}
