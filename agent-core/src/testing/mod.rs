//! Test tools and agents with no network, key or model.

mod probe;
mod recording;
mod samples;
mod scripted;
mod stores;

use std::fmt::Display;

use serde_json::Value;

pub use self::probe::{Probe, ProbeError, ProbeReport, probe};
#[cfg(all(test, feature = "sqlite", feature = "_remote"))]
pub(crate) use self::recording::Recording;
pub use self::recording::{Recorder, Replay};
pub use self::samples::{Sample, Samples};
pub use self::scripted::{ScriptedModel, SentRequest};
pub use self::stores::{StoreReport, check_store};
use crate::{Catalog, ToolError};

/// Calls a tool from a plain `#[test]`, and gives its whole result as JSON.
///
/// ```
/// use agent_core::{testing::call, tool, tools};
///
/// /// Add two numbers.
/// #[tool]
/// fn add(a: i32, b: i32) -> i32 { a + b }
///
/// assert_eq!(call(&tools![add], "add", r#"{"a": 2, "b": 3}"#)?, 5);
/// # Ok::<(), agent_core::ToolError>(())
/// ```
///
/// # Errors
///
/// The same as a [direct call](crate::catalog::Call#errors). No approver and no `#[context]` value is
/// supplied, so a tool that needs one fails.
pub fn call(catalog: &Catalog, name: &str, arguments: impl Display) -> Result<Value, ToolError> {
    catalog.call(name, &arguments.to_string()).wait()?.decode().map_err(ToolError::internal)
}
