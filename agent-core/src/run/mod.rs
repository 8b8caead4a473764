//! A run as plain data: its conversation, its limits, and what it has done.
//!
//! The state machine here has no I/O and no clock. A driver asks it for the next step, carries that
//! out, and tells it the facts. So every driver follows the same limits, order and recovery rules.

mod compaction;
mod conversation;
mod cycle;
mod fact;
mod limits;
mod metrics;
mod record;
mod result;
#[cfg(test)]
mod simulation;
mod state;
mod stop;
#[cfg(feature = "_remote")]
mod travelling;
mod turn;
mod waiting;

pub(crate) use self::compaction::Compaction;
pub use self::conversation::{Conversation, ConversationError};
pub(crate) use self::conversation::{Kept, MOST_LOADED};
pub(crate) use self::fact::{Effect, Fact, Finished, Halt, Judgement, Replied, Rule};
pub use self::limits::Limits;
pub use self::metrics::{Metrics, ToolUsage};
pub use self::record::{CallRecord, CallStatus, Decided};
pub use self::result::RunResult;
pub(crate) use self::state::{Order, State, Step};
pub use self::stop::Stop;
pub(crate) use self::turn::{Phase, Slot, record_of};
