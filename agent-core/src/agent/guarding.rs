//! What a guarded run has to be told about its model's requests.

use serde_json::Value;

use crate::catalog::Reading;
use crate::message::Part;
use crate::model::{Reply, Settings};
use crate::run::{Fact, State};

/// A provider's own tools are read within a reply, which need not show it. So offering one counts as reading
/// its result, and that is recorded before a reply can break off.
pub(super) fn before_request(state: &State, settings: &Settings) -> Option<Fact> {
    hosted_result(state, !settings.hosted_tools.is_empty())
}

/// For hosted tools that a hook has added, or that a model has without being offered them.
pub(super) fn after_reply(state: &State, settings: &Settings, reply: &Reply) -> Option<Fact> {
    hosted_result(
        state,
        state.is_guarded && (!settings.hosted_tools.is_empty() || reply.parts.iter().any(is_hosted)),
    )
}

fn hosted_result(state: &State, is_read: bool) -> Option<Fact> {
    (is_read && state.is_guarded && state.conversation.reading().untrusted.is_none())
        .then(|| Fact::Read(Reading::of_untrusted("the result of a hosted tool")))
}

fn is_hosted(part: &Part) -> bool {
    match part {
        Part::Citation(_) => true,
        // As Anthropic and OpenAI name the blocks of the tools that they run.
        Part::Native(native) => native.data.get("type").and_then(Value::as_str).is_some_and(|kind| {
            kind.ends_with("_tool_result") || (kind.ends_with("_call") && kind != "function_call")
        }),
        _ => false,
    }
}
