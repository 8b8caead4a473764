//! The `local` model: on a tiny checkpoint made here, and in the ignored tests on the real one.
#![cfg(feature = "local")]

// The shop example is what brings candle into the build.
#[cfg(feature = "shop")]
mod candle;
mod download;
mod folder;
mod granite;
mod llama_cpp;
mod support;
mod tiny;
