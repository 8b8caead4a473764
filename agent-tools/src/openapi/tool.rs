//! The tool of one operation.

use std::sync::Arc;
use std::time::Duration;

use agent_core::tool::{Arguments, Tool, ToolSpec};
use agent_core::{BoxFuture, ToolContext, ToolError, ToolOutput};
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use serde_json::Value;

use super::Credential;
use super::definitions::Named;
use super::reply::asked_wait;
use super::request::Endpoint;
use crate::support::http_client::{Credentials, Transport};

/// How often one call waits for a `Retry-After`.
const MOST_WAITS: u32 = 2;
/// For finding an owner's credential.
const SPARE_TIME: Duration = Duration::from_secs(30);

pub(super) type OwnerLookup =
    Arc<dyn Fn(String) -> BoxFuture<'static, Result<Option<Credential>, ToolError>> + Send + Sync>;

/// What all the tools of a document share.
pub(super) struct Api {
    pub(super) transport: Transport,
    pub(super) headers: HeaderMap,
    pub(super) credentials: Credentials,
    /// With the origin that those credentials go to.
    pub(super) of_owners: Option<(Url, OwnerLookup)>,
}

impl Api {
    async fn credentials(&self, ctx: &ToolContext) -> Result<Credentials, ToolError> {
        let mut credentials = self.credentials.clone();
        if let Some((origin, lookup)) = &self.of_owners {
            let missing = || ToolError::forbidden("This caller has no credential for the API.");
            let owner = ctx.owner().ok_or_else(|| missing().with_source("the call has no owner"))?;
            let credential = lookup(owner.to_owned()).await?.ok_or_else(missing)?;
            credential.add_to(&mut credentials, origin).map_err(ToolError::internal)?;
        }
        Ok(credentials)
    }
}

pub(super) struct OperationTool {
    pub(super) api: Arc<Api>,
    pub(super) name: String,
    pub(super) title: Option<String>,
    pub(super) description: String,
    /// Without its `$defs`, which the tools share until a catalog asks for the whole.
    pub(super) schema: Value,
    pub(super) definitions: Vec<Named>,
    pub(super) targets: Vec<String>,
    pub(super) endpoint: Endpoint,
}

impl OperationTool {
    async fn run(&self, arguments: Arguments<'_>, ctx: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { api, endpoint, .. } = self;
        let request = endpoint.request(&arguments.json()?, &api.headers, ctx).await?;
        let credentials = api.credentials(ctx).await?;
        let mut waits = 0;
        let mut patience = api.transport.timeout;
        loop {
            let received = api.transport.exchange(request.clone(), &credentials).await?;
            match asked_wait(&received) {
                Some(wait) if endpoint.is_repeatable() && waits < MOST_WAITS && wait <= patience => {
                    waits += 1;
                    patience -= wait;
                    tokio::time::sleep(wait).await;
                }
                _ => return endpoint.outcome(received, &credentials),
            }
        }
    }
}

impl Tool for OperationTool {
    fn spec(&self) -> ToolSpec {
        let mut schema = self.schema.clone();
        if !self.definitions.is_empty() {
            schema["$defs"] = self.definitions.iter().map(|named| (**named).clone()).collect();
        }
        let Transport { timeout, max_body, .. } = self.api.transport;
        // A document says nothing of who may read an answer, or of who can read what is written.
        let spec = ToolSpec::new(&self.name, &self.description, schema).open_world().private_output();
        let most_input = spec.max_input().max(max_body);
        let spec = spec.with_timeout(timeout * (MOST_WAITS + 2) + SPARE_TIME).with_max_input(most_input);
        let spec = self.title.iter().fold(spec, ToolSpec::with_title);
        let spec = self.targets.iter().fold(spec, ToolSpec::with_target);
        match self.endpoint.method {
            ref method if method.is_safe() => spec.read_only(),
            Method::PUT => spec.idempotent().publishes(),
            Method::DELETE => spec.destructive().publishes(),
            _ => spec.publishes(),
        }
    }

    fn call<'a>(
        &'a self,
        arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<ToolOutput, ToolError>> {
        Box::pin(self.run(arguments, ctx))
    }

    /// Nobody is asked about a call that cannot be sent.
    fn review<'a>(
        &'a self,
        arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<bool, ToolError>> {
        Box::pin(async move {
            self.endpoint.request(&arguments.json()?, &self.api.headers, ctx).await.map(|_| true)
        })
    }
}
