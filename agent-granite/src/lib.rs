//! Runs a dense Granite 4 model on the CPU: it downloads the files, writes the prompt and generates.
//!
//! This is a part of `agent-core`, and promises nothing to other crates. It stands alone so that a
//! debug build can optimise it and nothing else.

#![expect(clippy::missing_errors_doc, reason = "only agent-core uses this crate")]

mod call;
mod checkpoint;
mod conversations;
mod engine;
mod error;
mod hub;
mod network;
mod output;
mod reply;
mod sampler;
mod source;
mod task;
mod template;
mod vocabulary;
mod worker;

pub use self::error::{Error, ErrorKind, Fault};
pub use self::hub::download;
pub use self::network::{Config, Context, Network};
pub use self::reply::{Call, Part, Reply};
pub use self::source::Source;
pub use self::task::{Calls, Prompt, Task};
pub use self::worker::{Event, submit};
