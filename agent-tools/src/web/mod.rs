//! HTTP requests to the hosts on a list.

#![expect(clippy::missing_errors_doc, reason = "a tool's doc comment is written for the model")]

mod budget;
mod markdown;
mod messages;
mod shape;
mod table;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use agent_core::{ToolContext, ToolError, tool};
use reqwest::Url;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, SET_COOKIE};
use tokio::sync::Semaphore;

use self::budget::Budget;
use self::messages::{Method, Response};
use crate::support::deep_stack;
use crate::support::http_client::{Credentials, Host, LONGEST_TIMEOUT, Received, Request, Text, Transport};

const MAX_CONVERSION_TIME: Duration = Duration::from_secs(20);

/// The tree of a page takes many times the memory of its text.
static CONVERSIONS: Semaphore = Semaphore::const_new(4);

/// The tools `http_request` and `web_fetch`. `Web::{web_fetch}` alone is read-only.
///
/// ```no_run
/// use agent_core::tools;
/// use agent_tools::web::Web;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let web = tools![Web = Web::allow(["example.com", "*.wikipedia.org"])];
/// let page = web.call("web_fetch", r#"{"url": "https://example.com/"}"#).await?;
/// println!("{page}");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Web {
    transport: Transport,
    credentials: Credentials,
}

#[tool]
impl Web {
    /// Allows these hosts: `example.com`, `example.com:8443`, `*.example.com` for its subdomains, an IP
    /// address, or `*` for any.
    ///
    /// # Panics
    ///
    /// If an entry is none of those, as `tools!` does for any other mistake in a catalog.
    #[track_caller]
    pub fn allow(entries: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut hosts = Vec::new();
        for entry in entries {
            let Some(host) = Host::parse(entry.as_ref()) else {
                // Without any password or query in it.
                let shown = entry.as_ref().rsplit('@').next().and_then(|rest| rest.split('?').next());
                panic!(
                    "Web::allow has {:?}, which is not a host, as example.com is",
                    shown.unwrap_or_default()
                );
            };
            hosts.push(host);
        }
        Self { transport: Transport::new(hosts), credentials: Credentials::default() }
    }

    /// Lets the allowed hosts be in a network that is not public, such as `10.20.0.0/16`.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if `network` is not an IP network.
    pub fn allow_network(mut self, network: &str) -> io::Result<Self> {
        self.transport.policy_mut().allow_network(network).map_err(invalid)?;
        Ok(self)
    }

    /// Sends a header with every request to one origin, such as `https://api.example.com`, and to no other
    /// scheme, host or port. The secret is taken out of whatever a server answers.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if `origin` is not an http or https URL, or if HTTP does not allow `header` or `value`.
    pub fn credential(mut self, origin: &str, header: &str, value: &str) -> io::Result<Self> {
        let fault =
            || invalid("a credential needs an http or https URL, a header's name, and one line".into());
        self.credentials.insert(origin, header, value).ok_or_else(fault)?;
        Ok(self)
    }

    /// Looks names up with this, in place of the system's resolver. Its answers are judged all the same.
    #[must_use]
    pub fn resolver<F>(mut self, lookup: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<Vec<IpAddr>>> + Send + 'static,
    {
        self.transport.policy_mut().look_up_with(Arc::new(move |name| Box::pin(lookup(name))));
        self
    }

    /// Sets how long a request may take with its redirects and its body, up to an hour. The default is 30 s.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.transport.timeout = timeout.min(LONGEST_TIMEOUT);
        self
    }

    /// Sets how many bytes of a body are read, before and after decompression. The default is 2 MiB.
    #[must_use]
    pub fn max_body(mut self, bytes: usize) -> Self {
        self.transport.max_body = bytes;
        self
    }

    /// Send an HTTP request, and get the status, headers and body. Any credentials are added for you.
    #[tool(publishes, timeout = "2h")]
    pub async fn http_request(
        &self,
        #[arg(default)] method: Method,
        #[arg(target, length(max = 8000))] url: &str,
        #[arg(default, length(max = 50))] headers: BTreeMap<String, String>,
        body: Option<String>,
    ) -> Result<Response, ToolError> {
        let mut headers = messages::header_map(&headers)?;
        if body.as_deref().is_some_and(|body| serde_json::from_str::<serde::de::IgnoredAny>(body).is_ok()) {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        }
        let received = self.request(method, url, headers, body).await?;
        let mut response = self.response(&received).0;
        // A cookie may be a session that the host's credential opened.
        for name in received.headers.keys().filter(|&name| name != SET_COOKIE) {
            let value = self.credentials.hidden_in(received.header_text(name));
            response.headers.insert(name.to_string(), value);
        }
        Ok(response)
    }

    /// Read a web page as Markdown, or any other text as it is.
    #[tool(read_only, timeout = "2h")]
    pub async fn web_fetch(
        &self,
        ctx: &ToolContext,
        #[arg(target, length(max = 8000))] url: &str,
    ) -> Result<Response, ToolError> {
        let received = self.request(Method::Get, url, HeaderMap::new(), None).await?;
        let (mut response, is_html) = self.response(&received);
        let url = received.url.clone();
        drop(received);
        if is_html {
            let html = response.body;
            let ctx = ctx.clone();
            let time = self.transport.timeout.min(MAX_CONVERSION_TIME);
            let convert = move || markdown::convert(&html, &url, Budget::new(ctx, time, html.len()));
            let markdown = deep_stack::run_in_turn(&CONVERSIONS, convert).await?;
            response.body = self.credentials.hidden_in(markdown);
        }
        Ok(response)
    }

    async fn request(
        &self,
        method: Method,
        url: &str,
        headers: HeaderMap,
        body: Option<String>,
    ) -> Result<Received, ToolError> {
        let url = Url::parse(url).map_err(|error| {
            ToolError::invalid_input(format!(
                "url: {error}. Give a whole one, such as https://example.com/a."
            ))
        })?;
        let body = body.map(String::into_bytes);
        let request = Request { method: method.on_the_wire(), url, headers, body, is_operation: false };
        self.transport.exchange(request, &self.credentials).await
    }

    /// The response without its headers, and whether its body is HTML.
    fn response(&self, received: &Received) -> (Response, bool) {
        let Text { text, is_html, note, .. } = received.text();
        let response = Response {
            status: received.status,
            url: self.credentials.hidden_in(received.url.as_str()),
            headers: BTreeMap::new(),
            cut: received.cut.as_ref().map(|why| format!("The body was cut, because {why}.")),
            note,
            body: self.credentials.hidden_in(text),
        };
        (response, is_html)
    }
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

impl fmt::Debug for Web {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Web").field("hosts", &self.transport.policy.hosts).finish_non_exhaustive()
    }
}
