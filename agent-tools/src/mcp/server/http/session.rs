//! One session of revision 2025-11-25: which stream each message of the server belongs on.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::tool::Cancel;
use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, GetExtensions, GetMeta, JsonRpcMessage, ProgressToken,
    RequestId, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::service::OriginatingRequestId;
use rmcp::transport::Transport;
use tokio::sync::mpsc;
use tokio::time::{Instant, Interval, interval_at};

use super::stream::Events;
use crate::mcp::lock;
use crate::mcp::server::owner::Owner;
use crate::mcp::server::screening::refusal;

const LONGEST_IDLE: Duration = Duration::from_secs(300);
const IDLE_CHECK: Duration = Duration::from_secs(30);
const MOST_REQUESTS: usize = 10_000;
const READ_AHEAD: usize = 16;
/// Answered streams are kept for a client that lost one, up to these limits for all sessions together.
const KEPT_STREAMS: usize = 1024;
const KEPT_BYTES: usize = 16 << 20;

pub(super) struct Session {
    pub(super) owner: Owner,
    /// For what belongs to no request.
    pub(super) general: Arc<Events>,
    pub(super) ended: Cancel,
    inbox: mpsc::Sender<Box<ClientJsonRpcMessage>>,
    routes: Mutex<Routes>,
    kept: Arc<Mutex<Kept>>,
}

struct Routes {
    open: HashMap<RequestId, (Arc<Events>, Option<ProgressToken>)>,
    requests: u64,
    used: Instant,
}

/// The streams that were answered last.
#[derive(Default)]
pub(super) struct Kept {
    /// Each with the general stream of its session, which tells whose it is.
    streams: VecDeque<(std::sync::Weak<Events>, Arc<Events>, usize)>,
    bytes: usize,
}

/// The SDK's end of a session.
pub(super) struct SessionTransport {
    session: Arc<Session>,
    inbox: mpsc::Receiver<Box<ClientJsonRpcMessage>>,
    idle_check: Interval,
}

impl Session {
    pub(super) fn new(owner: Owner, kept: Arc<Mutex<Kept>>) -> (Arc<Self>, SessionTransport) {
        let (sender, inbox) = mpsc::channel(READ_AHEAD);
        let routes = Mutex::new(Routes { open: HashMap::new(), requests: 0, used: Instant::now() });
        let general = Events::new(0);
        let session = Arc::new(Self { owner, general, ended: Cancel::new(), inbox: sender, routes, kept });
        let idle_check = interval_at(Instant::now() + IDLE_CHECK, IDLE_CHECK);
        (session.clone(), SessionTransport { session, inbox, idle_check })
    }

    /// Hands a message to the SDK. For a request, it gives the stream of its answer.
    pub(super) async fn deliver(&self, message: ClientJsonRpcMessage) -> io::Result<Option<Arc<Events>>> {
        // Nothing is awaited after this, so a hang-up cannot leave a stream open for a request that never came.
        let place = self.inbox.reserve().await.map_err(|_| io::Error::other("the session has ended"))?;
        let mut routes = lock(&self.routes);
        routes.used = Instant::now();
        let mut stream = None;
        match &message {
            JsonRpcMessage::Request(it) => {
                routes.requests += 1;
                let events = Events::new(routes.requests);
                if routes.open.len() >= MOST_REQUESTS || routes.open.contains_key(&it.id) {
                    let why = format!("its id is in use, or the session has {MOST_REQUESTS} requests open");
                    events.push(refusal(&why, Some(it.id.clone())));
                    events.end();
                    return Ok(Some(events));
                }
                routes
                    .open
                    .insert(it.id.clone(), (events.clone(), it.request.get_meta().get_progress_token()));
                stream = Some(events);
            }
            JsonRpcMessage::Notification(it) => {
                if let ClientNotification::CancelledNotification(cancelled) = &it.notification
                    && let Some((events, _)) =
                        cancelled.params.request_id.as_ref().and_then(|id| routes.open.remove(id))
                {
                    events.end();
                }
            }
            _ => {}
        }
        place.send(Box::new(message));
        Ok(stream)
    }

    fn route(&self, message: ServerJsonRpcMessage) {
        let mut routes = lock(&self.routes);
        let answered = match &message {
            JsonRpcMessage::Response(it) => Some(&it.id),
            JsonRpcMessage::Error(it) => it.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered {
            routes.used = Instant::now();
            let Some((events, _)) = routes.open.remove(id) else { return };
            drop(routes);
            events.push(message);
            return self.keep(events);
        }
        let own = match &message {
            JsonRpcMessage::Request(it) => {
                it.request.extensions().get::<OriginatingRequestId>().and_then(|id| routes.open.get(&id.0))
            }
            JsonRpcMessage::Notification(it) => match &it.notification {
                ServerNotification::ProgressNotification(it) => {
                    routes.open.values().find(|(_, token)| token.as_ref() == Some(&it.params.progress_token))
                }
                _ => None,
            },
            _ => None,
        };
        own.map_or(&self.general, |(events, _)| events).push(message);
    }

    fn keep(&self, events: Arc<Events>) {
        let bytes = events.end();
        let mut kept = lock(&self.kept);
        kept.bytes += bytes;
        kept.streams.push_back((Arc::downgrade(&self.general), events, bytes));
        while (kept.bytes > KEPT_BYTES || kept.streams.len() > KEPT_STREAMS)
            && let Some((_, _, bytes)) = kept.streams.pop_front()
        {
            kept.bytes -= bytes;
        }
    }

    /// The stream of a request, if it is open or still kept.
    pub(super) fn stream(&self, number: u64) -> Option<Arc<Events>> {
        let open = lock(&self.routes).open.values().map(|it| &it.0).find(|it| it.number == number).cloned();
        open.or_else(|| {
            let kept = lock(&self.kept);
            let mut own = kept.streams.iter().filter(|it| it.0.as_ptr() == Arc::as_ptr(&self.general));
            own.find(|it| it.1.number == number).map(|it| it.1.clone())
        })
    }

    /// Whether it has done more than to begin, and when it was last used. `None` while a request is open.
    pub(super) fn idleness(&self) -> Option<(bool, Instant)> {
        let routes = lock(&self.routes);
        routes.open.is_empty().then_some((routes.requests > 1, routes.used))
    }

    fn has_expired(&self) -> bool {
        let has_listener = Arc::strong_count(&self.general) > 1;
        !has_listener && self.idleness().is_some_and(|(_, used)| used.elapsed() >= LONGEST_IDLE)
    }
}

impl Transport<RoleServer> for SessionTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.session.route(message);
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            tokio::select! {
                biased;
                message = self.inbox.recv() => return message.map(|message| *message),
                () = self.session.ended.cancelled() => return None,
                _ = self.idle_check.tick() => if self.session.has_expired() { return None },
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for SessionTransport {
    fn drop(&mut self) {
        self.inbox.close();
        self.session.general.end();
        for (_, (events, _)) in lock(&self.session.routes).open.drain() {
            events.end();
        }
    }
}
