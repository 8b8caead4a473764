//! A model, its tools and its instructions, and the runs that put them to work.

mod builder;
mod builtin;
mod call;
mod config;
mod definition;
mod deltas;
mod driver;
mod env;
mod error;
mod event;
mod guarding;
mod handle;
mod history;
mod inbox;
mod jobs;
mod model_hooks;
mod offer;
mod pricing;
mod recovery;
#[cfg(feature = "_remote")]
pub(crate) mod remote;
mod request;
mod run;
mod saving;
mod stream;
mod sub_agent;
mod telemetry;
mod toolbox;

pub use self::builder::AgentBuilder;
pub use self::definition::Agent;
pub use self::error::{BuildError, RunError, RunErrorKind};
pub use self::event::{Event, EventError};
pub use self::history::History;
pub use self::inbox::Inbox;
pub use self::run::Run;
pub use self::stream::RunStream;
pub use crate::hook::{Body, Flow, Hook, RequestDraft, RunInfo};
pub use crate::run::{
    CallRecord, CallStatus, Conversation, ConversationError, InnerDecision, Limits, Metrics, RunResult, Stop,
    ToolUsage,
};
pub use crate::tool::Decided;
