//! Runs a dense Granite 4 transformer on the CPU, from token ids to token ids.
//!
//! This is a part of `agent-core`, and promises nothing to other crates. It stands alone so that a
//! debug build can optimise it and nothing else.
//!
//! Writing a token reads every weight once, so its speed is that of memory. Tensor libraries multiply
//! like types, which means either twice the bytes or 16-bit sums. Here the weights stay in the
//! checkpoint's bf16 and are widened, exactly, in registers. All arithmetic is in f32.

mod attention;
mod config;
mod elementwise;
mod kernel;
mod matrix;
mod network;
mod sampler;
mod weights;

pub use self::config::Config;
pub use self::network::{Context, Network};
pub use self::sampler::Sampler;

/// Why a file cannot be used, or a token cannot be read.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;
