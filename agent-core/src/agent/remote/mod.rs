//! The loop in two halves, for a driver that keeps the state in one place and does the work in another.
//! `agent-temporal` is written on this. It is not public API.

#![expect(clippy::missing_errors_doc, reason = "only agent-temporal calls these")]
#![allow(missing_debug_implementations)]

mod machine;
mod sizes;
mod worker;

pub use self::machine::{DecisionUpdate, Facts, Job, Machine, Next, ResultUpdate};
pub use self::sizes::Page;
pub use self::worker::StepExecutor;
