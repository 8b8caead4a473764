//! Requests that are withdrawn when nobody waits for them any more.

use rmcp::service::{PeerRequestOptions, RequestHandle, ServiceRole};
use rmcp::{Peer, ServiceError};
use tokio_util::task::TaskTracker;

/// Sends requests to one peer.
pub(super) struct Requester<R: ServiceRole> {
    peer: Peer<R>,
    /// A drop cannot wait, so each withdrawal is a task.
    withdrawals: TaskTracker,
}

impl<R: ServiceRole> Requester<R> {
    pub(super) fn new(peer: Peer<R>) -> Self {
        Self { peer, withdrawals: TaskTracker::new() }
    }

    /// Sends `request`, and tells the peer if this future is dropped, as a timeout or a cancellation does.
    pub(super) async fn answer_to(&self, request: R::Req) -> Result<R::PeerResp, ServiceError> {
        let sent = self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        let mut in_flight = InFlight { request: None, withdrawals: &self.withdrawals };
        let answer = (&mut in_flight.request.insert(sent).rx).await;
        // The SDK gives a request up once the input has ended, and the peer may still be working on it.
        in_flight.request.take_if(|_| answer.is_ok());
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }

    /// Waits until the peer has been told of every request that was dropped. The SDK does not know of
    /// a withdrawal that is still on its way, so the connection could otherwise close first.
    pub(super) async fn flush(&self) {
        self.withdrawals.close();
        self.withdrawals.wait().await;
    }
}

struct InFlight<'a, R: ServiceRole> {
    request: Option<RequestHandle<R>>,
    withdrawals: &'a TaskTracker,
}

impl<R: ServiceRole> Drop for InFlight<'_, R> {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.request.take(), tokio::runtime::Handle::try_current()) {
            self.withdrawals.spawn_on(request.cancel(Some("the caller gave up".into())), &runtime);
        }
    }
}
