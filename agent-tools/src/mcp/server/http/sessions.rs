//! The sessions of an endpoint. The SDK's own have no owner and no limit, keep every result for a minute,
//! and stall on one stream that nobody reads.

use std::cell::Cell;
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::tool::Cancel;
use futures_util::{Stream, StreamExt, stream};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::common::server_side_http::{ServerSseMessage, SessionId, session_id};
use rmcp::transport::streamable_http_server::SessionManager;

use super::session::{Kept, Session, SessionTransport};
use super::stream::Events;
use crate::mcp::lock;
use crate::mcp::server::owner::Owner;

const MOST_SESSIONS: usize = 2_000;
const RESUME_AFTER: Duration = Duration::from_secs(3);

tokio::task_local! {
    /// The SDK opens a session without saying for which request. This has that request's owner, and is
    /// told if there was no room.
    pub(super) static OPENER: (Owner, Cell<bool>);
}

pub(super) struct Sessions {
    all: Mutex<HashMap<SessionId, Arc<Session>>>,
    kept: Arc<Mutex<Kept>>,
    closing: Cancel,
}

impl Sessions {
    pub(super) fn new(closing: Cancel) -> Self {
        Self { all: Mutex::default(), kept: Arc::default(), closing }
    }

    pub(super) fn is_of_another(&self, id: &str, owner: &Owner) -> bool {
        lock(&self.all).get(id).is_some_and(|session| session.owner != *owner)
    }

    fn get(&self, id: &SessionId) -> io::Result<Arc<Session>> {
        lock(&self.all).get(id).cloned().ok_or_else(|| io::Error::other("the session has ended"))
    }

    async fn ask(&self, id: &SessionId, request: ClientJsonRpcMessage) -> io::Result<Arc<Events>> {
        self.get(id)?.deliver(request).await?.ok_or_else(|| io::Error::other("that is not a request"))
    }

    /// A stream that only listens would never end by itself, and so hold up the server's end.
    fn read(
        &self,
        events: Arc<Events>,
        after: u64,
    ) -> impl Stream<Item = ServerSseMessage> + Send + Sync + use<> {
        let closing = (events.number == 0).then(|| self.closing.clone());
        events.after(after).take_until(async move {
            match closing {
                Some(closing) => closing.cancelled().await,
                None => std::future::pending().await,
            }
        })
    }
}

/// An idle session of the owner who has the most. One that was never used goes first.
fn idlest(all: &HashMap<SessionId, Arc<Session>>) -> Option<SessionId> {
    let mut counts: HashMap<&Owner, usize> = HashMap::new();
    all.values().for_each(|session| *counts.entry(&session.owner).or_default() += 1);
    let ranked =
        all.iter().filter_map(|(id, it)| Some(((std::cmp::Reverse(counts[&it.owner]), it.idleness()?), id)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, id)| id.clone())
}

impl SessionManager for Sessions {
    type Error = io::Error;
    type Transport = SessionTransport;

    async fn create_session(&self) -> io::Result<(SessionId, SessionTransport)> {
        let mut all = lock(&self.all);
        if all.len() >= MOST_SESSIONS {
            let Some(idlest) = idlest(&all).and_then(|id| all.remove(&id)) else {
                let _ = OPENER.try_with(|(_, is_full)| is_full.set(true));
                return Err(io::Error::other(format!("all {MOST_SESSIONS} sessions are in use")));
            };
            idlest.ended.cancel();
        }
        let owner = OPENER.try_with(|(owner, _)| owner.clone()).map_err(io::Error::other)?;
        let (session, transport) = Session::new(owner, self.kept.clone());
        let id = session_id();
        all.insert(id.clone(), session);
        Ok((id, transport))
    }

    async fn initialize_session(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> io::Result<ServerJsonRpcMessage> {
        let answer = self.ask(id, message).await?.after(0).next().await.and_then(|event| event.message);
        answer.map(Arc::unwrap_or_clone).ok_or_else(|| io::Error::other("the session has ended"))
    }

    async fn has_session(&self, id: &SessionId) -> io::Result<bool> {
        Ok(lock(&self.all).contains_key(id))
    }

    async fn close_session(&self, id: &SessionId) -> io::Result<()> {
        lock(&self.all).remove(id).inspect(|session| session.ended.cancel());
        Ok(())
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> io::Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        let events = self.ask(id, message).await?;
        // It gives the client an id to resume from.
        let first = ServerSseMessage::priming(events.id(0), RESUME_AFTER);
        Ok(stream::iter([first]).chain(events.after(0)))
    }

    async fn accept_message(&self, id: &SessionId, message: ClientJsonRpcMessage) -> io::Result<()> {
        self.get(id)?.deliver(message).await.map(drop)
    }

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> io::Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        Ok(self.read(self.get(id)?.general.clone(), 0))
    }

    async fn resume(
        &self,
        id: &SessionId,
        last_event: String,
    ) -> io::Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        let session = self.get(id)?;
        // The SDK itself begins the general stream, with the id 0.
        let (index, number) = last_event.split_once('/').unwrap_or((&last_event, "0"));
        let events = match number.parse().map_err(io::Error::other)? {
            0 => session.general.clone(),
            number => {
                session.stream(number).ok_or_else(|| io::Error::other("that stream is no longer kept"))?
            }
        };
        let index = index.parse::<u64>().map_err(io::Error::other)?.min(events.last());
        Ok(self.read(events, index))
    }
}
