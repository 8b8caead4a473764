//! Sets up a model over HTTP.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, USER_AGENT};
use reqwest::{Client, Proxy, Url, redirect};

use super::credentials::{Key, TokenSource};
use super::report::root_cause;
use super::service::{SERVICES, Service};
use super::{HttpModel, Limits};
use crate::model::{ModelError, ModelErrorKind};
use crate::provider::registry::ModelString;
use crate::provider::vertex::Vertex;

/// Makes an [`HttpModel`]. What is not set here comes from the provider's environment variables.
///
/// ```no_run
/// use std::time::Duration;
///
/// use agent_core::Agent;
/// use agent_core::provider::HttpModel;
///
/// let model = HttpModel::builder("openai-chat/my-model")
///     .base_url("https://gateway.example.com/v1")
///     .api_key(std::env::var("GATEWAY_KEY")?)
///     .response_timeout(Duration::from_secs(120))
///     .build()?;
/// let agent = Agent::builder(model).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct HttpModelBuilder {
    model: String,
    base_url: Option<String>,
    api_key: Option<String>,
    token: Option<TokenSource>,
    vertex: Option<Vertex>,
    proxy: Option<String>,
    limits: Limits,
    #[cfg(feature = "bedrock")]
    aws: super::aws::AwsOptions,
}

impl HttpModelBuilder {
    pub(super) fn new(model: String) -> Self {
        let limits = Limits {
            connect_timeout: Duration::from_secs(10),
            response_timeout: Duration::from_secs(600),
            idle_timeout: Duration::from_secs(300),
            max_response_bytes: 64 << 20,
            max_retries: 2,
            max_retry_wait: Duration::from_secs(60),
        };
        Self {
            model,
            base_url: None,
            api_key: None,
            token: None,
            vertex: None,
            proxy: None,
            limits,
            #[cfg(feature = "bedrock")]
            aws: Default::default(),
        }
    }

    /// The server's address, meaning what it does in the maker's own SDK. A key in the environment
    /// is never sent to an address that is set here: give it with [`api_key`](Self::api_key).
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// The key.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(key.into());
        self
    }

    /// Gets a bearer token in place of a key, for Azure, Vertex AI or a gateway whose tokens expire.
    /// `fetch` is called before every attempt, so it should keep a token for as long as that is valid.
    pub fn token<F, E>(mut self, fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: Into<Box<dyn Error + Send + Sync>>,
    {
        self.token = Some(Arc::new(move || {
            let fetching = fetch();
            Box::pin(async move { fetching.await.map_err(Into::into) })
        }));
        self
    }

    /// Asks a `gemini/` or `anthropic/` model on Vertex AI, in a location such as `global` or
    /// `europe-north1`. No variable of the environment is read, so it needs a [`token`](Self::token).
    pub fn vertex(mut self, project: impl Into<String>, location: impl Into<String>) -> Self {
        self.vertex = Some(Vertex { project: project.into(), location: location.into() });
        self
    }

    /// The region of a `bedrock/` model, in place of the one that the AWS chain finds.
    #[cfg(feature = "bedrock")]
    pub fn aws_region(mut self, region: impl Into<String>) -> Self {
        self.aws.region = Some(region.into());
        self
    }

    /// The credentials of a `bedrock/` model, in place of those that the AWS chain finds.
    #[cfg(feature = "bedrock")]
    pub fn aws_credentials(
        mut self,
        access_key_id: &str,
        secret_key: &str,
        session_token: Option<&str>,
    ) -> Self {
        let token = session_token.map(Into::into);
        self.aws.credentials =
            Some(aws_credential_types::Credentials::new(access_key_id, secret_key, token, None, "code"));
        self
    }

    /// Sends every request through this proxy, whatever `HTTPS_PROXY` and `NO_PROXY` say.
    pub fn proxy(mut self, url: impl Into<String>) -> Self {
        self.proxy = Some(url.into());
        self
    }

    /// How long making a connection may take. The default is 10 seconds.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.limits.connect_timeout = timeout;
        self
    }

    /// How long the reply may take to begin. An unstreamed one begins when all of it has been
    /// generated. The default is 10 minutes.
    pub fn response_timeout(mut self, timeout: Duration) -> Self {
        self.limits.response_timeout = timeout;
        self
    }

    /// How long a reply that has begun may go without progress. Comments and pings are not
    /// progress. The default is 5 minutes, since a model can think in silence.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.limits.idle_timeout = timeout;
        self
    }

    /// The most bytes that one reply may have on the wire. The default is 64 MiB.
    pub fn max_response_bytes(mut self, bytes: usize) -> Self {
        self.limits.max_response_bytes = bytes;
        self
    }

    /// How many times a request is made again after a passing failure. The default is 2.
    pub fn max_retries(mut self, retries: u32) -> Self {
        self.limits.max_retries = retries;
        self
    }

    /// The longest wait before a retry. A server that asks for more gets no retry. The default is
    /// 60 seconds.
    pub fn max_retry_wait(mut self, wait: Duration) -> Self {
        self.limits.max_retry_wait = wait;
        self
    }

    /// Makes the model. Nothing is contacted.
    ///
    /// # Errors
    ///
    /// - [`ModelErrorKind::Configuration`] if the model string is unknown, is `local`, or needs a cargo
    ///   feature that is off. Also if the base URL, the proxy or a setting for Vertex AI is not valid, or the
    ///   HTTP client cannot be set up.
    /// - [`ModelErrorKind::Authentication`] if the provider needs a key or a token and has none, or the key
    ///   has a control character in it.
    pub fn build(self) -> Result<HttpModel, ModelError> {
        let parsed = ModelString::parse(&self.model)?;
        let service = match SERVICES.iter().find(|service| service.prefix == parsed.prefix) {
            Some(service) => service,
            None if parsed.prefix == "local" => {
                return Err(ModelError::configuration(
                    "a local model is not reached over HTTP: give its string to the agent",
                ));
            }
            None => return Err(parsed.missing_feature()),
        };
        self.check_vertex(service)?;
        let base = self.base(service)?;
        let key = self.key(service, &base)?;
        let api = (service.api)(parsed.id, base.host_str().unwrap_or_default(), self.vertex.as_ref());
        Ok(HttpModel {
            id: parsed.id.into(),
            service,
            client: self.client()?,
            urls: [false, true].map(|streamed| join(&base, &api.route(streamed))),
            api,
            headers: headers(service, key.as_ref())?,
            #[cfg(feature = "bedrock")]
            aws: service.is_aws().then(|| {
                let needs_endpoint = Some(&base) == service.base_url(service.default_url).as_ref();
                super::aws::Aws::new(self.aws, needs_endpoint, key.is_none() && self.token.is_none())
            }),
            secrets: key.map(|key| key.text).into_iter().chain(base.password().map(Into::into)).collect(),
            limits: self.limits,
            token: self.token,
            memory: Default::default(),
        })
    }

    fn check_vertex(&self, service: &Service) -> Result<(), ModelError> {
        let Some(vertex) = &self.vertex else { return Ok(()) };
        if !matches!(service.prefix, "gemini" | "anthropic") {
            return Err(ModelError::configuration(
                "only gemini/ and anthropic/ models can be asked on Vertex AI",
            ));
        }
        if self.token.is_none() && self.api_key.is_none() {
            return Err(ModelError::new(
                ModelErrorKind::Authentication,
                "Vertex AI needs a token: give one with `token`",
            ));
        }
        vertex.check()
    }

    fn key(&self, service: &Service, base: &Url) -> Result<Option<Key>, ModelError> {
        if self.token.is_some() {
            return Ok(None);
        }
        if self.api_key.is_some() || self.base_url.is_some() {
            return Ok(self.api_key.as_deref().and_then(non_blank).map(|text| Key::new(text, service, base)));
        }
        let Some(name) = service.key_variable else { return Ok(None) };
        let key = Key::from_variables(service, base, variable);
        if service.is_aws() {
            #[cfg(feature = "bedrock")]
            return Ok(key.filter(|_| self.aws.credentials.is_none()));
        }
        key.map(Some).ok_or_else(|| {
            let hint =
                variable(service.url_variable).map_or("", |_| ", or to any text if your server needs none");
            let message = format!("{} needs a key: set {name} to your API key{hint}", self.model.trim());
            ModelError::new(ModelErrorKind::Authentication, message)
        })
    }

    fn base(&self, service: &Service) -> Result<Url, ModelError> {
        let text = self.base_url.clone().or(self.vertex.as_ref().map(Vertex::base_url));
        let text = text.or_else(|| variable(service.url_variable));
        service.base_url(text.as_deref().unwrap_or(service.default_url).trim()).ok_or_else(|| {
            // The text is left out because it may hold a password.
            let source = if self.base_url.is_some() { "the base URL" } else { service.url_variable };
            ModelError::configuration(format!(
                "{source} is not a valid URL: it must start with http:// or https://"
            ))
        })
    }

    fn client(&self) -> Result<Client, ModelError> {
        // A redirect would carry the key to wherever it pointed.
        let mut client =
            Client::builder().redirect(redirect::Policy::none()).connect_timeout(self.limits.connect_timeout);
        if let Some(url) = &self.proxy {
            client = client.proxy(
                Proxy::all(url).map_err(|_| ModelError::configuration("the proxy is not a valid URL"))?,
            );
        }
        client.build().map_err(|error| {
            ModelError::configuration(format!(
                "the HTTP client could not be set up: {}",
                root_cause(&error.without_url())
            ))
        })
    }
}

fn variable(name: &str) -> Option<String> {
    non_blank(&std::env::var(name).ok()?)
}

/// A value read from a file often ends in a line break.
fn non_blank(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Keeps the base's query, which is where Azure takes its API version.
fn join(base: &Url, route: &str) -> Url {
    let (path, query) = route.split_once('?').unzip();
    let queries: Vec<_> = base.query().into_iter().chain(query).collect();
    let mut url = base.clone();
    url.set_path(&format!("{}/{}", base.path().trim_end_matches('/'), path.unwrap_or(route)));
    url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
    url
}

fn headers(service: &Service, key: Option<&Key>) -> Result<HeaderMap, ModelError> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(USER_AGENT, HeaderValue::from_static(concat!("agent-core/", env!("CARGO_PKG_VERSION"))));
    for (name, value) in service.headers {
        headers.insert(*name, HeaderValue::from_static(value));
    }
    if let Some(key) = key {
        key.add_to(&mut headers)?;
    }
    Ok(headers)
}

impl fmt::Debug for HttpModelBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpModelBuilder")
            .field("model", &self.model)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
