//! Reads a server's notifications in the order in which they arrive.
//!
//! The SDK hands each to a task of its own, so that progress would be shuffled, the last report
//! would lose a race with the result, and a flood would pile up.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use agent_core::ToolContext;
use agent_core::tool::{Cancel, Progress};
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, GetExtensions, GetMeta, JsonRpcMessage, ProgressNotificationParam, ProgressToken,
    RequestId, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::service::InboundStreamOrigin;
use rmcp::transport::Transport;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout_at};

use super::questions::Question;
use super::secrets::Secrets;

/// With this many answers to the server's own requests unwritten, nothing more is read.
const MOST_UNWRITTEN: usize = 256;
/// A server that takes none of them for so long is given up.
const LONGEST_STALL: Duration = Duration::from_secs(3);

const MOST_OPEN_QUESTIONS: usize = 16;
/// For so long after a call was cancelled, a question may still be about it.
const LATE_QUESTIONS: Duration = Duration::from_secs(2);

/// In the extensions of a request: who hears of its progress and its questions, for as long as the call lasts.
#[derive(Clone)]
pub(super) struct Listener {
    ctx: Weak<ToolContext>,
    pub(super) questions: mpsc::Sender<Question>,
    /// The owner and the run.
    whose: [Option<String>; 2],
}

impl Listener {
    pub(super) fn new(ctx: &Arc<ToolContext>) -> (Self, mpsc::Receiver<Question>) {
        let (questions, asked) = mpsc::channel(MOST_OPEN_QUESTIONS);
        let whose = [ctx.owner(), ctx.run_id()].map(|it| it.map(str::to_owned));
        (Self { ctx: Arc::downgrade(ctx), questions, whose }, asked)
    }
}

/// What the tap tells the rest of the client.
#[derive(Clone, Default)]
pub(super) struct Signals {
    pub(super) list_changed: watch::Sender<()>,
    pub(super) closed: Cancel,
}

pub(super) struct Tap<T> {
    inner: T,
    signals: Signals,
    secrets: Secrets,
    /// The calls that have not been answered.
    calls: HashMap<RequestId, (Option<ProgressToken>, Listener)>,
    /// Whose calls were given up lately, and when.
    given_up: HashMap<[Option<String>; 2], Instant>,
    unwritten: watch::Sender<usize>,
    stalled_since: Option<Instant>,
}

impl<T> Tap<T> {
    pub(super) fn new(inner: T, signals: Signals, secrets: Secrets) -> Self {
        Self {
            inner,
            signals,
            secrets,
            calls: HashMap::new(),
            given_up: HashMap::new(),
            unwritten: watch::Sender::new(0),
            stalled_since: None,
        }
    }

    fn forget_ended_calls(&mut self) {
        let ended = self.calls.extract_if(|_, (_, listener)| listener.questions.is_closed());
        self.given_up.extend(ended.map(|(_, (_, listener))| (listener.whose, Instant::now())));
        self.given_up.retain(|_, at| at.elapsed() < LATE_QUESTIONS);
    }

    /// The call that a message which names none has to be about. A guess could show one user another's question.
    fn only_call(&mut self) -> Option<RequestId> {
        self.forget_ended_calls();
        let (id, (_, listener)) = self.calls.iter().next().filter(|_| self.calls.len() == 1)?;
        self.given_up.keys().all(|whose| *whose == listener.whose).then(|| id.clone())
    }

    /// Waits until the server has read enough of what it asked for, and says whether it has.
    async fn has_room(&mut self) -> bool {
        if *self.unwritten.borrow() >= MOST_UNWRITTEN {
            let deadline = *self.stalled_since.get_or_insert_with(Instant::now) + LONGEST_STALL;
            let mut unwritten = self.unwritten.subscribe();
            if timeout_at(deadline, unwritten.wait_for(|count| *count < MOST_UNWRITTEN)).await.is_err() {
                tracing::warn!("an MCP server is given up: it sends requests, and reads no answers");
                return false;
            }
        }
        self.stalled_since = None;
        true
    }

    fn report(&self, params: ProgressNotificationParam) {
        let call = self.calls.values().find(|(token, _)| token.as_ref() == Some(&params.progress_token));
        let Some(ctx) = call.and_then(|(_, listener)| listener.ctx.upgrade()) else { return };
        let progress = Progress::from(params.message.unwrap_or_default());
        ctx.progress(match params.total {
            // Steps are whole, so a fraction of one becomes a percentage.
            Some(1.0) if params.progress.fract() > 0.0 => {
                progress.at((params.progress * 100.0).round() as u64, 100)
            }
            Some(total) => progress.at(params.progress as u64, total.ceil() as u64),
            None => progress,
        });
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tap<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let JsonRpcMessage::Request(sent) = &message
            && let Some(listener) = sent.request.extensions().get::<Listener>()
        {
            self.calls
                .insert(sent.id.clone(), (sent.request.get_meta().get_progress_token(), listener.clone()));
        }
        // Giving a call up sends a notification.
        if matches!(message, JsonRpcMessage::Notification(_)) || self.calls.len() == self.calls.capacity() {
            self.forget_ended_calls();
        }
        let is_answer = matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_));
        let unwritten = is_answer.then(|| self.unwritten.clone());
        unwritten.iter().for_each(|unwritten| unwritten.send_modify(|count| *count += 1));
        let sending = self.inner.send(message);
        async move {
            let sent = sending.await;
            unwritten.iter().for_each(|unwritten| unwritten.send_modify(|count| *count -= 1));
            sent
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            // A buffer full of notifications must not keep timers and other tasks waiting.
            tokio::task::coop::consume_budget().await;
            let mut message = if self.has_room().await { self.inner.receive().await } else { None };
            match &mut message {
                Some(JsonRpcMessage::Notification(it)) => match &it.notification {
                    ServerNotification::ProgressNotification(it) => self.report(it.params.clone()),
                    ServerNotification::ToolListChangedNotification(_) => {
                        self.signals.list_changed.send_replace(())
                    }
                    ServerNotification::CancelledNotification(_)
                    | ServerNotification::SubscriptionsAcknowledgedNotification(_) => return message,
                    _ => {}
                },
                Some(JsonRpcMessage::Response(it)) => {
                    self.calls.remove(&it.id);
                    return message;
                }
                Some(JsonRpcMessage::Error(it)) => {
                    // A server that could not read a request does not know its id.
                    it.id = it.id.take().or_else(|| self.only_call());
                    it.id.iter().for_each(|id| drop(self.calls.remove(id)));
                    self.secrets.hide_in_error(&mut it.error);
                    return message;
                }
                Some(JsonRpcMessage::Request(it)) => {
                    let call = match it.request.extensions().get() {
                        Some(InboundStreamOrigin::OutboundRequest(call)) => Some(call.clone()),
                        _ => self.only_call(),
                    };
                    if let Some((_, listener)) = call.and_then(|call| self.calls.get(&call)) {
                        it.request.extensions_mut().insert(listener.clone());
                    }
                    return message;
                }
                None => {
                    self.signals.closed.cancel();
                    return None;
                }
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.signals.closed.cancel();
        self.inner.close().await
    }
}
