//! The `local` model: on a tiny checkpoint made here, and in the ignored tests on the real one.

#[cfg(feature = "candle")]
mod candle;
mod download;
mod folder;
mod granite;
mod llama_cpp;
mod support;
mod tiny;
