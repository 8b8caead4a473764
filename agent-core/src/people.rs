//! Tools with which a model asks a person. They wait as a `confirmation` tool does: for the run's
//! callback, or suspended in a store.
//!
//! ```
//! use agent_core::{Agent, people, tool::Decision};
//! # let model = agent_core::testing::ScriptedModel::new().call("ask_user", r#"{"question": "Which size?"}"#).text("Ordered.");
//!
//! let agent = Agent::builder(model).tools(people::ask_user()).build()?;
//! let result = agent.run("Order me shoes").approve(|_question| async { Decision::answer("42") }).wait()?;
//! assert_eq!(result.tool_calls[0].outcome.as_ref().unwrap().as_str(), "42");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::future::ready;

use serde::de::IgnoredAny;
use serde_json::json;

use crate::tool::{Confirmation, DEADLINE, DynamicTool, PersonTool, ToolError, ToolOutput, ToolSpec};

/// `ask_user(question, deadline_seconds)`, whose result is the text of a
/// [`Decision::answer`](crate::tool::Decision::answer).
pub fn ask_user() -> DynamicTool {
    let description =
        "Ask the user a question, and wait for the answer. Use it when you cannot go on without them.";
    let spec = spec("ask_user", description, ("question", "The question, in full."), PersonTool::AskUser);
    // An answer takes the place of the body, which a plain approval reaches.
    DynamicTool::new(spec, |_: IgnoredAny, _| {
        ready(Err(ToolError::not_available("Nobody answered.").with_retryable(false)))
    })
}

/// `request_approval(action, deadline_seconds)`. It is the model's own choice to ask, and binds no
/// other call: a tool that must never run unapproved needs `confirmation`.
pub fn request_approval() -> DynamicTool {
    let description = "Ask a person to approve something before you do it, and wait for the decision.";
    let spec = spec(
        "request_approval",
        description,
        ("action", "What you mean to do, and why."),
        PersonTool::RequestApproval,
    );
    DynamicTool::new(spec, |_: IgnoredAny, _| ready(Ok(ToolOutput::text("Approved."))))
}

fn spec(name: &str, description: &str, (parameter, about): (&str, &str), kind: PersonTool) -> ToolSpec {
    let properties = json!({
        parameter: { "type": "string", "minLength": 1, "maxLength": 10_000, "description": about },
        DEADLINE: { "type": "integer", "minimum": 1, "maximum": u32::MAX, "description": "How long to wait, if not for good." },
    });
    let spec = ToolSpec::new(name, description, json!({ "properties": properties, "required": [parameter] }));
    let mut spec = spec.read_only().with_confirmation(Confirmation::Always);
    spec.person = Some(kind);
    spec
}
