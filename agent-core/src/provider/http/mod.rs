//! Any API, over HTTP.

#[cfg(feature = "bedrock")]
mod aws;
mod builder;
mod receive;
mod report;
mod retry;
mod service;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, Url};

pub use self::builder::HttpModelBuilder;
use self::report::Failed;
use self::service::Service;
use super::fallback::Watched;
use super::wire::{Api, Json, restore_names};
use crate::BoxFuture;
use crate::model::{Declaration, DeltaSink, Model, ModelError, ModelErrorKind, Reply, Request, Settings};

/// A model behind one of the HTTP APIs. A model string makes one from the environment, and
/// [`HttpModel::builder`] makes one with its own address, key or limits.
///
/// It keeps its connections open between requests. Put it in an `Arc` to share them between agents.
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
    limits: Limits,
    #[cfg(feature = "bedrock")]
    aws: Option<aws::Aws>,
    /// Set once the provider has found the strict tools too much to compile.
    strict_was_refused: AtomicBool,
    /// The size of the last body, which the next one will just outgrow.
    body_size: AtomicUsize,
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
    /// Starts from a model string, such as `openai-chat/llama-3.3-70b`.
    pub fn builder(model: impl Into<String>) -> HttpModelBuilder {
        HttpModelBuilder::new(model.into())
    }

    async fn ask(&self, request: &Request<'_>, strict: bool) -> Result<Reply, ModelError> {
        let wires = self.api.dialect().wires(request.tools, strict)?;
        let capacity = self.body_size.load(Ordering::Relaxed).min(1 << 20) + 1024;
        let body = Json::body(capacity, &request.settings.extras.body, |body| {
            self.api.encode(request, &wires, body)
        })?;
        self.body_size.store(body.len(), Ordering::Relaxed);
        let body = bytes::Bytes::from(body);

        let sink = request.deltas.map(Watched::new);
        let mut retries = 0;
        loop {
            let mut post =
                reqwest::Request::new(Method::POST, self.urls[usize::from(sink.is_some())].clone());
            *post.headers_mut() = self.headers_with(request.settings)?;
            *post.body_mut() = Some(body.clone().into());
            let failed = match self.attempt(post, sink.as_ref().map(|sink| sink as &dyn DeltaSink)).await {
                Ok(mut reply) => {
                    restore_names(&mut reply, request.tools, &wires);
                    return Ok(reply);
                }
                Err(failed) => failed,
            };
            let wait =
                retry::wait(&failed.failure, retries, &self.limits).filter(|_| !Watched::has_sent(&sink));
            let error = self.report(failed, request.settings);
            let Some(wait) = wait else { return Err(error) };
            tracing::info!(%error, ?wait, "retrying a model request");
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    async fn attempt(&self, post: reqwest::Request, sink: Option<&dyn DeltaSink>) -> Result<Reply, Failed> {
        #[cfg(feature = "bedrock")]
        if let Some(aws) = &self.aws {
            let mut post = post;
            let secrets = Box::pin(aws.prepare(&mut post)).await?;
            return receive::exchange(self, post, sink).await.map_err(|failed| Failed { secrets, ..failed });
        }
        receive::exchange(self, post, sink).await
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
        let by_default = || self.api.is_strict() && !self.strict_was_refused.load(Ordering::Relaxed);
        settings.strict_tools.unwrap_or_else(by_default)
    }
}

fn secret_header(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Claude compiles a request's strict tools into one grammar, whose limit on size is not published.
fn refuses_strict_tools(error: &ModelError) -> bool {
    let said = error.to_string();
    error.kind() == ModelErrorKind::BadRequest
        && ["grammar is too large", "too complex for compilation", "not support strict"]
            .iter()
            .any(|phrase| said.contains(phrase))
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

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            let strict = self.is_strict(request.settings);
            match self.ask(&request, strict).await {
                Err(error)
                    if strict && request.settings.strict_tools.is_none() && refuses_strict_tools(&error) =>
                {
                    tracing::warn!(%error, "sending tools without strict mode from now on");
                    self.strict_was_refused.store(true, Ordering::Relaxed);
                    Box::pin(self.ask(&request, false)).await
                }
                outcome => outcome,
            }
        })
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
