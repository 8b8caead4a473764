//! A request that is withdrawn when nobody waits for it any more.

use rmcp::service::{PeerRequestOptions, RequestHandle, ServiceRole};
use rmcp::{Peer, ServiceError};

/// Sends `request`, and tells the peer if this future is dropped, as a timeout or a cancellation does.
pub(super) async fn answer_to<R: ServiceRole>(
    peer: &Peer<R>,
    request: R::Req,
) -> Result<R::PeerResp, ServiceError> {
    let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
    let mut in_flight = InFlight(None);
    let answer = (&mut in_flight.0.insert(sent).rx).await;
    in_flight.0 = None;
    answer.unwrap_or(Err(ServiceError::TransportClosed))
}

struct InFlight<R: ServiceRole>(Option<RequestHandle<R>>);

impl<R: ServiceRole> Drop for InFlight<R> {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(request.cancel(Some("the caller gave up".into())));
        }
    }
}
