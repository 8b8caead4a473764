//! The SDK's handler: a catalog's tools, and whatever else another handler has.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use agent_core::Catalog;
use rmcp::model::{self, ErrorCode, ServerCapabilities, ServerConfig};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::Server;
use super::connection::Connection;
use super::request::Request;

type Context = RequestContext<RoleServer>;

/// A catalog inside an rmcp server, from [`Server::beside`]. Serve it as a `Server` is served, or as any
/// `ServerHandler`. Each clone is a connection of its own, and all share the one `H`.
#[must_use = "a server does nothing until it is given a transport"]
pub struct Mounted<H> {
    pub(super) server: Arc<Server>,
    own: Arc<H>,
    connection: Connection,
    /// Has seen the catalog that the connection began with.
    catalog: watch::Receiver<Catalog>,
    announcer: OnceLock<AbortOnDropHandle<()>>,
}

/// The rest of a server that has nothing but its catalog.
pub(super) struct Alone(ServerConfig);

impl ServerHandler for Alone {
    fn get_info(&self) -> ServerConfig {
        self.0.clone()
    }

    async fn list_tools(
        &self,
        page: Option<model::PaginatedRequestParams>,
        _: Context,
    ) -> Result<model::ListToolsResult, ErrorData> {
        if is_first(page.as_ref()) {
            return Ok(model::ListToolsResult::default());
        }
        Err(ErrorData::invalid_params("Unknown cursor: all tools are on the first page.", None))
    }

    async fn call_tool(
        &self,
        _: model::CallToolRequestParams,
        _: Context,
    ) -> Result<model::CallToolResponse, ErrorData> {
        Err(ErrorData::method_not_found::<model::CallToolRequestMethod>())
    }
}

fn is_first(page: Option<&model::PaginatedRequestParams>) -> bool {
    page.and_then(|page| page.cursor.as_ref()).is_none_or(String::is_empty)
}

impl Server {
    /// Puts the catalog inside your own rmcp server, which keeps its name, instructions, resources, prompts
    /// and tools. Where both have a tool of one name, the catalog's is served.
    pub fn beside<H: ServerHandler>(self, own: H) -> Mounted<H> {
        Mounted::new(Arc::new(self), Arc::new(own))
    }

    pub(super) fn alone(self) -> Mounted<Alone> {
        let info = self.info.clone();
        self.beside(Alone(info))
    }
}

impl<H> Mounted<H> {
    fn new(server: Arc<Server>, own: Arc<H>) -> Self {
        let mut catalog = server.catalog.clone();
        catalog.mark_unchanged();
        Self { server, own, connection: Connection::default(), catalog, announcer: OnceLock::new() }
    }

    pub(super) fn with_server(self, change: impl FnOnce(Server) -> Server) -> Self {
        Self::new(Arc::new(change(Arc::unwrap_or_clone(self.server))), self.own)
    }

    fn request<'a>(&'a self, context: &'a Context) -> Request<'a> {
        Request::new(&self.server, &self.connection, context)
    }

    fn add_tools(&self, capabilities: &mut ServerCapabilities) {
        let tools = capabilities.tools.get_or_insert_default();
        tools.list_changed = self.server.is_following.then_some(true).or(tools.list_changed);
    }
}

impl<H> Clone for Mounted<H> {
    fn clone(&self) -> Self {
        Self::new(self.server.clone(), self.own.clone())
    }
}

impl<H> fmt::Debug for Mounted<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mounted").field("server", &self.server).finish_non_exhaustive()
    }
}

macro_rules! passed_on {
    ($($method:ident($($params:ident: $kind:ty)?) -> $result:ty;)*) => {$(
        async fn $method(&self, $($params: $kind,)? context: Context) -> Result<$result, ErrorData> {
            self.own.$method($($params,)? context).await
        }
    )*};
}

#[expect(deprecated, reason = "the other handler may still serve what the newest revision has dropped")]
impl<H: ServerHandler> ServerHandler for Mounted<H> {
    fn get_info(&self) -> ServerConfig {
        let mut info = self.own.get_info();
        self.add_tools(&mut info.capabilities);
        info
    }

    async fn initialize(
        &self,
        params: model::InitializeRequestParams,
        context: Context,
    ) -> Result<model::InitializeResult, ErrorData> {
        let client = context.peer.clone();
        let mut result = self.own.initialize(params, context).await?;
        self.add_tools(&mut result.capabilities);
        if self.server.is_following {
            let mut catalog = self.catalog.clone();
            let announce = async move {
                while catalog.changed().await.is_ok() && client.notify_tool_list_changed().await.is_ok() {}
            };
            self.announcer.get_or_init(|| AbortOnDropHandle::new(tokio::spawn(announce)));
        }
        Ok(result)
    }

    async fn discover(&self, context: Context) -> Result<model::DiscoverResult, ErrorData> {
        let mut result = self.own.discover(context).await?;
        self.add_tools(&mut result.capabilities);
        Ok(result)
    }

    async fn list_tools(
        &self,
        page: Option<model::PaginatedRequestParams>,
        context: Context,
    ) -> Result<model::ListToolsResult, ErrorData> {
        let mut tools =
            if is_first(page.as_ref()) { self.request(&context).tools().await? } else { Vec::new() };
        let own = match self.own.list_tools(page, context).await {
            Err(error) if error.code == ErrorCode::METHOD_NOT_FOUND => model::ListToolsResult::default(),
            own => own?,
        };
        let catalog = self.server.catalog();
        tools.extend(own.tools.into_iter().filter(|tool| catalog.get(&tool.name).is_none()));
        // Its hints for caches are left out, since a catalog's list can differ by caller.
        let all = model::ListToolsResult::with_all_items(tools);
        Ok(model::ListToolsResult { next_cursor: own.next_cursor, meta: own.meta, ..all })
    }

    async fn call_tool(
        &self,
        call: model::CallToolRequestParams,
        context: Context,
    ) -> Result<model::CallToolResponse, ErrorData> {
        let request = self.request(&context);
        if self.server.catalog().get(&call.name).is_some() {
            // The SDK copies this future a dozen times as it spawns it, so the large parts are boxed.
            return Box::pin(request.call(call)).await;
        }
        let _running = (self.server.lifecycle.calls.token(), request.admit()?);
        let name = call.name.clone();
        match self.own.call_tool(call, context.clone()).await {
            // It has no tools, so the catalog words the refusal, with the nearest name.
            Err(error) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                Box::pin(request.call(model::CallToolRequestParams::new(name))).await
            }
            answer => answer,
        }
    }

    fn get_tool(&self, name: &str) -> Option<model::Tool> {
        self.server.catalog().get(name).is_none().then(|| self.own.get_tool(name))?
    }

    fn accepted_subscription_filter(
        &self,
        asked: &model::SubscriptionFilter,
    ) -> Option<model::SubscriptionFilter> {
        let mut accepted = self.own.accepted_subscription_filter(asked);
        if self.server.is_following {
            accepted.get_or_insert_default().tools_list_changed = Some(true);
        }
        accepted
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let _admission = self.request(subscription.request_context()).admit()?;
        let client = subscription.sink().clone();
        let mut catalog = self.catalog.clone();
        let announce = async {
            while catalog.changed().await.is_ok() && client.notify_tool_list_changed().await.is_ok() {}
            std::future::pending().await
        };
        tokio::select! {
            ended = self.own.listen(subscription) => ended,
            never = Box::pin(announce) => never,
            () = self.server.lifecycle.closing.cancelled() => Ok(()),
        }
    }

    async fn on_cancelled(
        &self,
        params: model::CancelledNotificationParam,
        context: NotificationContext<RoleServer>,
    ) {
        params.request_id.iter().for_each(|id| self.connection.cancel(id));
        self.own.on_cancelled(params, context).await;
    }

    async fn on_progress(
        &self,
        params: model::ProgressNotificationParam,
        context: NotificationContext<RoleServer>,
    ) {
        self.own.on_progress(params, context).await;
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.own.on_initialized(context).await;
    }

    async fn on_roots_list_changed(&self, context: NotificationContext<RoleServer>) {
        self.own.on_roots_list_changed(context).await;
    }

    async fn on_custom_notification(
        &self,
        params: model::CustomNotification,
        context: NotificationContext<RoleServer>,
    ) {
        self.own.on_custom_notification(params, context).await;
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [model::ProtocolVersion]> {
        self.own.supported_protocol_versions()
    }

    passed_on! {
        ping() -> ();
        complete(params: model::CompleteRequestParams) -> model::CompleteResult;
        set_level(params: model::SetLevelRequestParams) -> ();
        get_prompt(params: model::GetPromptRequestParams) -> model::GetPromptResponse;
        list_prompts(page: Option<model::PaginatedRequestParams>) -> model::ListPromptsResult;
        list_resources(page: Option<model::PaginatedRequestParams>) -> model::ListResourcesResult;
        list_resource_templates(page: Option<model::PaginatedRequestParams>) -> model::ListResourceTemplatesResult;
        read_resource(params: model::ReadResourceRequestParams) -> model::ReadResourceResponse;
        subscribe(params: model::SubscribeRequestParams) -> ();
        unsubscribe(params: model::UnsubscribeRequestParams) -> ();
        on_custom_request(request: model::CustomRequest) -> model::CustomResult;
        get_task(params: model::GetTaskParams) -> model::GetTaskResult;
        update_task(params: model::UpdateTaskParams) -> ();
        cancel_task(params: model::CancelTaskParams) -> ();
        list_skills(page: Option<model::PaginatedRequestParams>) -> model::ListSkillsResult;
        get_skill(params: model::GetSkillRequestParams) -> model::GetSkillResult;
        read_resource_directory(params: model::ReadResourceDirectoryRequestParams) -> model::ReadResourceDirectoryResult;
    }
}
