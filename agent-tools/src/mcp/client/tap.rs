//! Reads a server's notifications in the order in which they arrive.
//!
//! The SDK hands each to a task of its own, so that progress would be shuffled, the last report
//! would lose a race with the result, and a flood would pile up.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use agent_core::ToolContext;
use agent_core::tool::{Cancel, Progress};
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, GetExtensions, GetMeta, JsonRpcMessage, ProgressNotificationParam, ProgressToken,
    ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use tokio::sync::watch;

/// In the extensions of a request: who hears of its progress, for as long as the call lasts.
#[derive(Clone)]
pub(super) struct Listener(Weak<ToolContext>);

impl Listener {
    pub(super) fn new(ctx: &Arc<ToolContext>) -> Self {
        Self(Arc::downgrade(ctx))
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
    listeners: HashMap<ProgressToken, Listener>,
}

impl<T> Tap<T> {
    pub(super) fn new(inner: T, signals: Signals) -> Self {
        Self { inner, signals, listeners: HashMap::new() }
    }

    fn report(&self, params: ProgressNotificationParam) {
        let Some(ctx) = self.listeners.get(&params.progress_token).and_then(|it| it.0.upgrade()) else {
            return;
        };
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
            && let Some(token) = sent.request.get_meta().get_progress_token()
        {
            if self.listeners.len() == self.listeners.capacity() {
                self.listeners.retain(|_, listener| listener.0.strong_count() > 0);
            }
            self.listeners.insert(token, listener.clone());
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            // A buffer full of notifications must not keep timers and other tasks waiting.
            tokio::task::coop::consume_budget().await;
            let message = self.inner.receive().await;
            match &message {
                Some(JsonRpcMessage::Notification(it)) => match &it.notification {
                    ServerNotification::ProgressNotification(it) => self.report(it.params.clone()),
                    ServerNotification::ToolListChangedNotification(_) => {
                        self.signals.list_changed.send_replace(())
                    }
                    ServerNotification::CancelledNotification(_)
                    | ServerNotification::SubscriptionsAcknowledgedNotification(_) => return message,
                    _ => {}
                },
                Some(_) => return message,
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
