//! Answers `tools/list` and `tools/call`.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CancelledNotificationParam, ListToolsResult,
    PaginatedRequestParams, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::Server;
use super::connection::Connection;
use super::request::Request;

/// Serves one connection. A clone serves another.
pub(super) struct Handler {
    pub(super) server: Arc<Server>,
    connection: Connection,
}

impl Handler {
    pub(super) fn new(server: Server) -> Self {
        Self { server: Arc::new(server), connection: Connection::default() }
    }
}

impl Clone for Handler {
    fn clone(&self) -> Self {
        Self { server: self.server.clone(), connection: Connection::default() }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        self.server.info.clone()
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.and_then(|page| page.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("Unknown cursor: all tools are on the first page.", None));
        }
        Request::new(&self.server, &self.connection, &context).tools().map(ListToolsResult::with_all_items)
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Request::new(&self.server, &self.connection, &context).call(call).await
    }

    async fn on_cancelled(&self, cancelled: CancelledNotificationParam, _: NotificationContext<RoleServer>) {
        cancelled.request_id.iter().for_each(|id| self.connection.cancel(id));
    }
}
