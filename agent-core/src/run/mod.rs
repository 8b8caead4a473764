//! A run as plain data: its conversation, its limits, and what it has done.
//!
//! The state machine here has no I/O and no clock. A driver asks it for the next step, carries that
//! out, and tells it the facts. So every driver follows the same limits, order and recovery rules.

mod compaction;
mod conversation;
mod cycle;
mod decisions;
mod fact;
mod full_results;
mod inner_calls;
mod limits;
mod marks;
mod metrics;
mod record;
mod repeats;
mod request;
mod result;
mod shortening;
#[cfg(test)]
mod simulation;
mod slot;
mod state;
mod stop;
#[cfg(feature = "_remote")]
mod travelling;
mod trust;
mod turn;
mod versions;
mod waiting;
mod window;

use self::compaction::Compaction;
pub(crate) use self::conversation::MOST_LOADED;
pub use self::conversation::{Conversation, ConversationError};
pub(crate) use self::decisions::Rejection;
pub(crate) use self::fact::{CallPolicy, Contracts, Fact, Finished, Halt, Replied, ReplyCheck};
pub(crate) use self::full_results::{FullResult, FullResults};
pub(crate) use self::inner_calls::InnerCalls;
pub use self::limits::Limits;
pub(crate) use self::marks::{Mark, Marks};
pub use self::metrics::{Metrics, ToolUsage};
pub use self::record::{CallRecord, CallStatus, InnerDecision};
pub(crate) use self::request::CallRequest;
pub use self::result::RunResult;
pub(crate) use self::slot::{Phase, Slot};
pub(crate) use self::state::{State, Step};
pub use self::stop::Stop;
pub(crate) use self::trust::{Prompt, Trust};
pub(crate) use self::window::Window;
