//! The body of a remote tool.

use std::sync::Arc;
use std::time::Duration;

use agent_core::tool::ToolOutput;
use agent_core::{ToolContext, ToolError};
use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, ErrorCode, GetExtensions, InputRequest,
    InputResponses, JsonObject, ServerResult,
};
use serde_json::Value;

use super::connection::Connection;
use super::error::chain;
use super::secrets::Secrets;
use super::tap::Listener;
use super::upstream::Upstream;
use super::{output, questions};

/// How often a server may answer "call again", with questions and with none.
const MOST_ROUNDS: u32 = 100;
const MOST_IDLE_ROUNDS: u32 = 10;
const ROUND_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct RemoteTool {
    pub(super) upstream: Arc<Upstream>,
    /// The server's own name for the tool, whatever a catalog calls it.
    pub(super) name: String,
    pub(super) is_wrapped: bool,
}

impl RemoteTool {
    pub(super) async fn call(
        self: Arc<Self>,
        arguments: JsonObject,
        ctx: ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let ctx = Arc::new(ctx);
        let result = exchange(&self.upstream, &ctx, |state, answers| {
            let mut params = CallToolRequestParams::new(self.name.clone()).with_arguments(arguments.clone());
            params.request_state = state;
            params.input_responses = answers;
            ClientRequest::CallToolRequest(CallToolRequest::new(params))
        })
        .await?;
        self.upstream.links.note(&result, &ctx);
        output::read(result, self.is_wrapped, &Secrets::of(&self.upstream.remote))
    }
}

/// Sends a request, and again with the state and the answers that the server asks for, until it has a result.
/// Every round uses one connection, since a server that was started again would begin the work anew.
pub(super) async fn exchange(
    upstream: &Upstream,
    ctx: &Arc<ToolContext>,
    request: impl Fn(Option<String>, Option<InputResponses>) -> ClientRequest,
) -> Result<Value, ToolError> {
    let connection = upstream.connection().await.map_err(|error| {
        let told =
            ToolError::not_available("The connection to the MCP server is closed. The call did not run.");
        told.with_retryable(false).with_source(error)
    })?;
    let mut next = request(None, None);
    let mut idle_rounds = 0;
    for _ in 0..MOST_ROUNDS {
        let (listener, asked) = Listener::new(ctx);
        next.extensions_mut().insert(listener);
        let result = tokio::select! {
            result = connection.calls.answer_to(next) => result.map_err(|error| failure(&connection, &error))?,
            never = questions::serve(asked, ctx) => match never {},
        };
        let ServerResult::InputRequiredResult(needs) = result else {
            return Ok(serde_json::to_value(result).unwrap_or_default());
        };
        let mut answers = InputResponses::new();
        for (key, wanted) in needs.input_requests.unwrap_or_default() {
            let InputRequest::Elicitation(form) = wanted else {
                return Err(ToolError::failed("The MCP server asks for input that this client cannot give."));
            };
            answers.insert(key, questions::reply(&form.params, ctx).await);
        }
        if answers.is_empty() {
            tokio::time::sleep(ROUND_PAUSE * idle_rounds).await;
            idle_rounds += 1;
        }
        if idle_rounds == MOST_IDLE_ROUNDS {
            break;
        }
        next = request(needs.request_state, Some(answers).filter(|answers| !answers.is_empty()));
    }
    Err(ToolError::failed("The MCP server asked to be called again too often, and gave no result."))
}

fn failure(connection: &Connection, error: &ServiceError) -> ToolError {
    let told = match error {
        ServiceError::McpError(it) if it.code == ErrorCode::INVALID_PARAMS => {
            return ToolError::invalid_input(it.message.clone());
        }
        ServiceError::McpError(it) => return ToolError::failed(it.message.clone()),
        _ if error.is_authorization_required() || error.auth_challenge().is_some() => {
            ToolError::forbidden("The MCP server refused this client's credentials.")
        }
        _ => ToolError::interrupted(
            "The connection to the MCP server failed. The call's outcome is unknown: it may have taken effect.",
        ),
    };
    told.with_source(connection.error(chain(error)))
}
