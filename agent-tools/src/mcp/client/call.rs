//! The body of a remote tool.

use std::sync::Arc;
use std::time::Duration;

use agent_core::tool::ToolOutput;
use agent_core::{ToolContext, ToolError};
use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, ErrorCode, JsonObject, ServerResult,
};

use super::connection::Connection;
use super::error::chain;
use super::output;
use super::secrets::Secrets;
use super::tap::Listener;

/// How often a server may answer "call again with this state".
const MOST_ROUNDS: u32 = 10;
const ROUND_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct RemoteTool {
    pub(super) connection: Arc<Connection>,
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
        if self.connection.signals.closed.is_cancelled() {
            let error =
                ToolError::not_available("The connection to the MCP server is closed. The call did not run.");
            return Err(error
                .with_retryable(false)
                .with_source(self.connection.error("the connection is closed")));
        }
        let ctx = Arc::new(ctx);
        let mut params = CallToolRequestParams::new(self.name.clone()).with_arguments(arguments);
        for round in 0..MOST_ROUNDS {
            match self.send(params.clone(), &ctx).await.map_err(|error| self.failure(&error))? {
                ServerResult::InputRequiredResult(needs) => {
                    if needs.input_requests.is_some_and(|requests| !requests.is_empty()) {
                        return Err(ToolError::failed(
                            "The MCP server asks for input that this client cannot give.",
                        ));
                    }
                    params.request_state = needs.request_state;
                    tokio::time::sleep(ROUND_PAUSE * round).await;
                }
                result => {
                    let result = serde_json::to_value(result).unwrap_or_default();
                    return output::read(result, self.is_wrapped, &Secrets::of(&self.connection.remote));
                }
            }
        }
        Err(ToolError::failed(format!("The MCP server had no result after {MOST_ROUNDS} rounds.")))
    }

    async fn send(
        &self,
        params: CallToolRequestParams,
        ctx: &Arc<ToolContext>,
    ) -> Result<ServerResult, ServiceError> {
        let mut request = CallToolRequest::new(params);
        request.extensions.insert(Listener::new(ctx));
        self.connection.calls.answer_to(ClientRequest::CallToolRequest(request)).await
    }

    fn failure(&self, error: &ServiceError) -> ToolError {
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
        told.with_source(self.connection.error(chain(error)))
    }
}
