//! A model that keeps no state, so that any process can take over from another.

use agent_core::BoxFuture;
use agent_core::message::{Message, Part, ToolCall};
use agent_core::model::{Model, ModelError, Reply, Request};

/// Makes the calls of the turn that the history has come to.
pub struct Plan(pub &'static [&'static [(&'static str, &'static str)]]);

impl Model for Plan {
    fn name(&self) -> &str {
        "plan"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let turn = request.messages.iter().filter(|message| matches!(message, Message::Assistant(_))).count();
        let call = |(name, arguments): &(&str, &str)| Part::ToolCall(ToolCall::new("c", *name, *arguments));
        let parts = self
            .0
            .get(turn)
            .map_or(vec![Part::Text("done".into())], |calls| calls.iter().map(call).collect());
        Box::pin(async { Ok(Reply::new(parts)) })
    }
}
