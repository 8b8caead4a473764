//! Words the refusal of a call so that this model tries again.
//!
//! After any result of the form `{"error": ..}` it apologises to the user, whatever the text asks of it.
//! That suits a tool's own failure, but not a call that only needs correcting. The sentences here were
//! chosen by trial: see docs/leaderboard.md before changing one.

use serde_json::Value;

use crate::arguments::{NO_SUCH_TOOL, REFUSED};
use crate::message::ToolResult;

const TRY_AGAIN: &str = "To make a tool call, return a json object with function name and arguments within \
                         tool_call XML tags. Make the corrected tool call now.";

/// What to show in place of `result`, if the call path refused its call.
pub(super) fn reworded(result: &ToolResult) -> Option<String> {
    let error: Value = serde_json::from_str(result.is_error.then_some(&result.text)?).ok()?;
    let message = error["error"].as_str()?;
    match message.strip_prefix(REFUSED) {
        Some(faults) => Some(format!("Fix these arguments:{faults}\n{TRY_AGAIN}")),
        None => message.starts_with(NO_SUCH_TOOL).then(|| format!("{message}\n{TRY_AGAIN}")),
    }
}
