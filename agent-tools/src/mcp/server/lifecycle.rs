//! The end of a server: it takes no more requests, and its calls get some time to finish.

use std::time::Duration;

use agent_core::tool::Cancel;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

/// For the last answers to be written, and for a call that was cancelled to say so.
pub(super) const LAST_WRITES: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub(super) struct Lifecycle {
    /// Thrown when no more input will be read.
    pub(super) closing: Cancel,
    /// Thrown when the calls that are left have had their time.
    pub(super) overdue: Cancel,
    pub(super) calls: TaskTracker,
}

impl Lifecycle {
    /// `answered` ends when the transport has no request left that could yet become a call.
    pub(super) async fn finish(&self, grace: Duration, answered: impl Future<Output = ()>) {
        self.closing.cancel();
        self.calls.close();
        let mut done = std::pin::pin!(async {
            answered.await;
            self.calls.wait().await;
        });
        if timeout(grace, &mut done).await.is_err() {
            tracing::warn!("calls were still running {grace:?} after the MCP server began to end");
            self.overdue.cancel();
            let _ = timeout(LAST_WRITES, done).await;
        }
    }
}
