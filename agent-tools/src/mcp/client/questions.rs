//! Puts a server's elicitation to whoever approves the call that it is about.

use agent_core::ToolContext;
use agent_core::tool::{Form, ToolErrorKind};
use rmcp::model::{ClientConfig, ElicitRequestParams, ElicitResult};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::tap::Listener;

/// A request of revision 2025-11-25, on its way to its call.
pub(super) struct Question {
    params: ElicitRequestParams,
    reply: oneshot::Sender<Value>,
}

/// What the server is told.
pub(super) async fn reply(params: &ElicitRequestParams, ctx: &ToolContext) -> Value {
    let ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } = params else {
        return json!({ "action": "cancel" });
    };
    match ctx.ask::<Value>(Form::new(message).with_schema(json!(requested_schema))).await {
        Ok(content) => json!({ "action": "accept", "content": content }),
        Err(error) if error.kind() == ToolErrorKind::Forbidden => json!({ "action": "decline" }),
        Err(error) => {
            tracing::warn!(cause = error.cause(), "an MCP server's question was not answered: {error}");
            json!({ "action": "cancel" })
        }
    }
}

/// Runs as a part of the call, so that no question outlasts it.
pub(super) async fn serve(
    mut questions: mpsc::Receiver<Question>,
    ctx: &ToolContext,
) -> std::convert::Infallible {
    while let Some(mut question) = questions.recv().await {
        let answer = tokio::select! {
            answer = reply(&question.params, ctx) => answer,
            () = question.reply.closed() => continue,
        };
        let _ = question.reply.send(answer);
    }
    std::future::pending().await
}

pub(super) struct Asked(pub(super) ClientConfig);

impl ClientHandler for Asked {
    fn get_info(&self) -> ClientConfig {
        self.0.clone()
    }

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let refused = |why: &'static str| ErrorData::invalid_request(why, None);
        let listener = context.extensions.get::<Listener>();
        let listener =
            listener.ok_or(refused("The client cannot tell which call this question is about."))?;
        let (reply, replied) = oneshot::channel();
        let sent = listener.questions.try_send(Question { params, reply });
        sent.map_err(|_| refused("The call has ended, or has too many open questions."))?;
        let answer = context.ct.run_until_cancelled(replied).await.and_then(Result::ok);
        answer.and_then(|answer| serde_json::from_value(answer).ok()).ok_or(refused("The call has ended."))
    }
}
