//! One connection to a server, from its handshake to its end.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientConfig, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{AuthClient, AuthorizationManager, StreamableHttpClientTransport, Transport};
use rmcp::{Peer, RoleClient};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::error::chain;
use super::http::Http;
use super::pipes::Pipes;
use super::process::Process;
use super::questions::Asked;
use super::remote::Place;
use super::secrets::Secrets;
use super::tap::{Signals, Tap};
use super::{Error, Remote};
use crate::mcp::request::Requester;

/// A broken stream is resumed this often, and then its call fails rather than wait for its timeout.
const RESUMPTIONS: usize = 3;
const FIRST_RESUMPTION: Duration = Duration::from_millis(200);
const SUBSCRIPTION_PAUSE: Duration = Duration::from_secs(2);
const CLOSING_GRACE: Duration = Duration::from_secs(2);

type Service = RunningService<RoleClient, Asked>;

pub(super) struct Connection {
    pub(super) remote: Remote,
    pub(super) peer: Peer<RoleClient>,
    pub(super) calls: Requester<RoleClient>,
    pub(super) signals: Signals,
    service: tokio::sync::Mutex<Service>,
    process: Option<Arc<Process>>,
}

impl Connection {
    pub(super) async fn open(
        remote: Remote,
        deadline: Instant,
        list_changed: &watch::Sender<()>,
    ) -> Result<Self, Error> {
        let mut is_legacy = remote.is_legacy;
        loop {
            let signals = Signals { list_changed: list_changed.clone(), ..Signals::default() };
            let mut process = None;
            let attempt = timeout_at(deadline, handshake(&remote, is_legacy, signals.clone(), &mut process));
            let reason = match attempt.await {
                Ok(Ok(service)) => {
                    let peer = service.peer().clone();
                    let calls = Requester::new(peer.clone());
                    return Ok(Self { remote, peer, calls, signals, service: service.into(), process });
                }
                Ok(Err(reason)) => reason,
                Err(_) => format!("it did not answer within {:?}", remote.start_timeout),
            };
            let reason = reason + &post_mortem(process).await;
            // Some older servers die of a request that comes before `initialize`.
            if std::mem::replace(&mut is_legacy, true) || Instant::now() >= deadline {
                return Err(remote.error(reason));
            }
        }
    }

    /// From revision 2026-07-28, a server tells of changes only while a subscription is open.
    pub(super) async fn subscribe(&self) {
        let Some(info) = self.peer.peer_info().filter(|info| !info.protocol_version.has_initialize()) else {
            return;
        };
        if info.capabilities.tools.as_ref().and_then(|tools| tools.list_changed) != Some(true) {
            return;
        }
        let peer = self.peer.clone();
        let Signals { list_changed, closed } = self.signals.clone();
        let listen = async move || {
            let filter = SubscriptionFilter::builder().tools_list_changed().build();
            timeout(SUBSCRIPTION_PAUSE, peer.listen(filter)).await.ok()?.ok()
        };
        let mut subscription = listen.clone()().await;
        let stay_subscribed = async move {
            let mut pause = SUBSCRIPTION_PAUSE;
            loop {
                if let Some(open) = &mut subscription {
                    while let Ok(Some(_)) = open.next().await {}
                    pause = SUBSCRIPTION_PAUSE;
                }
                sleep(pause).await;
                pause = pause.saturating_mul(2).min(SUBSCRIPTION_PAUSE * 30);
                subscription = listen.clone()().await;
                // A change may have been missed meanwhile.
                list_changed.send_if_modified(|()| subscription.is_some());
            }
        };
        tokio::spawn(async move {
            tokio::select! {
                () = closed.cancelled() => {}
                () = stay_subscribed => {}
            }
        });
    }

    /// An error that has the end of the server's stderr.
    pub(super) fn error(&self, reason: impl Into<String>) -> Error {
        self.remote
            .error(reason.into() + &self.process.as_ref().map(|it| it.last_words()).unwrap_or_default())
    }

    /// Ends a server that turned out to be of no use, and says why.
    pub(super) async fn give_up(&self, reason: String) -> Error {
        self.remote.error(reason + &post_mortem(self.process.clone()).await)
    }

    pub(super) async fn close(&self) {
        self.signals.closed.cancel();
        let _ = timeout(CLOSING_GRACE, self.calls.flush()).await;
        let _ = self.service.lock().await.close_with_timeout(CLOSING_GRACE).await;
        if let Some(process) = self.process.clone() {
            let _ = tokio::task::spawn_blocking(move || process.end(CLOSING_GRACE)).await;
        }
    }
}

async fn post_mortem(process: Option<Arc<Process>>) -> String {
    let Some(process) = process else { return String::new() };
    tokio::task::spawn_blocking(move || process.post_mortem()).await.unwrap_or_default()
}

/// Leaves a process that it starts in `started`, where it outlasts a timeout.
async fn handshake(
    remote: &Remote,
    is_legacy: bool,
    signals: Signals,
    started: &mut Option<Arc<Process>>,
) -> Result<Service, String> {
    match &remote.place {
        Place::Program(_) if !remote.headers.is_empty() || remote.oauth.is_some() => {
            Err("headers and tokens are for a URL, and this is a command".into())
        }
        Place::Url(_) if !remote.args.is_empty() => {
            Err("arguments are for a command, and this is a URL".into())
        }
        Place::Program(program) => {
            let (process, stdout, stdin) = Process::start(program, remote)
                .map_err(|error| format!("it could not be started: {error}"))?;
            *started = Some(Arc::new(process));
            greet(Pipes::new(stdout, stdin), remote, is_legacy, signals).await
        }
        Place::Url(url) => {
            let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            let url = url.ok_or("its address is not an http:// or https:// URL")?;
            let origin = url.origin().ascii_serialization();
            let config = http_config(&origin, &remote.headers)?;
            let http = Http::new(url, Secrets::of(remote)).map_err(|error| chain(&error))?;
            let Some(manager) = remote.oauth.clone() else {
                return greet(
                    StreamableHttpClientTransport::with_client(http, config),
                    remote,
                    is_legacy,
                    signals,
                )
                .await;
            };
            // The SDK has no constructor for a manager that is shared.
            let unused = AuthorizationManager::new(origin).await.map_err(|error| chain(&error))?;
            let mut client = AuthClient::new(http, unused);
            client.auth_manager = manager;
            greet(StreamableHttpClientTransport::with_client(client, config), remote, is_legacy, signals)
                .await
        }
    }
}

async fn greet(
    transport: impl Transport<RoleClient> + 'static,
    remote: &Remote,
    is_legacy: bool,
    signals: Signals,
) -> Result<Service, String> {
    let me = ClientConfig::new(crate::mcp::with_forms(), crate::mcp::this_program())
        .with_protocol_version(ProtocolVersion::V_2025_11_25);
    let lifecycle = if is_legacy {
        ClientLifecycleMode::Initialize
    } else {
        ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: None,
        }
    };
    serve_client_with_lifecycle(Asked(me), Tap::new(transport, signals, Secrets::of(remote)), lifecycle)
        .await
        .map_err(|error| match error {
            _ if error.is_authorization_required() => "it wants a valid token (HTTP 401)".into(),
            ClientInitializeError::ConnectionClosed(_) => {
                "it closed the connection before it answered".into()
            }
            ClientInitializeError::TransportError { error, .. } => {
                format!("it could not be reached: {}", chain(&*error.error))
            }
            error => format!("the handshake failed: {}", chain(&error)),
        })
}

fn http_config(
    origin: &str,
    headers: &[(String, String)],
) -> Result<StreamableHttpClientTransportConfig, String> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(origin);
    for (name, value) in headers {
        let name =
            HeaderName::try_from(name).map_err(|_| "a header's name has characters that HTTP forbids")?;
        let mut value = HeaderValue::try_from(value.trim())
            .map_err(|_| format!("the value of the header {name} has characters that HTTP forbids"))?;
        value.set_sensitive(true);
        config.custom_headers.insert(name, value);
    }
    let mut resumption = ExponentialBackoff::default();
    resumption.max_times = Some(RESUMPTIONS);
    resumption.base_duration = FIRST_RESUMPTION;
    config.retry_config = Arc::new(resumption);
    Ok(config)
}
