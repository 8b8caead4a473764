//! Any API, over HTTP.

mod asking;
#[cfg(feature = "bedrock")]
mod aws;
mod builder;
mod credentials;
#[cfg(feature = "cost")]
mod prices;
mod receive;
mod report;
mod retry;
mod service;

use std::fmt;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Client, Url};

pub use self::builder::HttpModelBuilder;
use self::credentials::{TokenSource, secret_header};
use self::service::Service;
use super::api::Api;
use super::cures::Memory;
use crate::BoxFuture;
use crate::model::{Declaration, Model, ModelError, Reply, Request, Settings};

/// A model behind one of the HTTP APIs. A model string makes one from the environment, and
/// [`HttpModel::builder`] makes one with its own address, key or limits.
///
/// It keeps its connections open between requests, and remembers what its model has refused. Put it in an
/// `Arc` to share both between agents.
pub struct HttpModel {
    id: String,
    service: &'static Service,
    api: Box<dyn Api>,
    client: Client,
    /// Where unstreamed and streamed requests go.
    urls: [Url; 2],
    headers: HeaderMap,
    /// What must never appear in an error, even if the server echoes it.
    secrets: Vec<String>,
    token: Option<TokenSource>,
    limits: Limits,
    #[cfg(feature = "bedrock")]
    aws: Option<aws::Aws>,
    memory: Memory,
}

#[derive(Clone, Copy, Debug)]
struct Limits {
    connect_timeout: Duration,
    response_timeout: Duration,
    idle_timeout: Duration,
    max_response_bytes: usize,
    max_retries: u32,
    max_retry_wait: Duration,
}

impl HttpModel {
    /// Starts from a model string, such as `openai-chat/gpt-6-luna`.
    pub fn builder(model: impl Into<String>) -> HttpModelBuilder {
        HttpModelBuilder::new(model.into())
    }

    fn headers_with(&self, settings: &Settings) -> Result<HeaderMap, ModelError> {
        let mut headers = self.headers.clone();
        for (name, value) in &settings.extras.headers {
            let (name, value) =
                HeaderName::try_from(name).ok().zip(secret_header(value)).ok_or_else(|| {
                    ModelError::configuration(format!(
                        "the header {name:?} has a character that HTTP does not allow"
                    ))
                })?;
            headers.insert(name, value);
        }
        Ok(headers)
    }

    fn is_strict(&self, settings: &Settings) -> bool {
        settings.strict_tools.unwrap_or_else(|| self.api.is_strict())
    }
}

impl Model for HttpModel {
    fn name(&self) -> &str {
        &self.id
    }

    fn provider(&self) -> &str {
        self.service.provider
    }

    fn check(&self, tools: &[Declaration], settings: &Settings) -> Result<(), ModelError> {
        for (name, value) in [("temperature", settings.temperature), ("top_p", settings.top_p)] {
            if let Some(value) = value.filter(|value| !value.is_finite() || *value < 0.0) {
                return Err(ModelError::configuration(format!("{name} is {value}: give a number from 0 up")));
            }
        }
        self.headers_with(settings)?;
        self.api.dialect().check_names(tools)?;
        self.api.dialect().wires(tools, self.is_strict(settings))?;
        self.api.check(tools, settings)
    }

    #[cfg(feature = "cost")]
    fn cost(&self, usage: crate::model::Usage, settings: &Settings) -> Option<crate::model::Cost> {
        self.list_price(usage, settings)
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(self.ask(request))
    }
}

impl fmt::Debug for HttpModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpModel")
            .field("model", &format_args!("{}/{}", self.service.prefix, self.id))
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
