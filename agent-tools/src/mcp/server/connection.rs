//! What is known of one client for as long as the SDK serves it.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};

use rmcp::model::RequestId;
use tokio::sync::watch;

/// A call looks its id up as soon as it has been woken, so few are needed.
const CANCELLATIONS_KEPT: usize = 1024;

#[derive(Default)]
pub(super) struct Connection {
    /// The SDK throws one token for a cancellation and for a hang-up. These are the former, as hashes.
    cancelled: watch::Sender<VecDeque<u64>>,
    hasher: RandomState,
}

impl Connection {
    /// Different for every connection.
    pub(super) fn id(&self) -> u128 {
        u128::from(self.hasher.hash_one(0_u8)) << 64 | u128::from(self.hasher.hash_one(1_u8))
    }

    pub(super) fn cancel(&self, request: &RequestId) {
        self.cancelled.send_modify(|cancelled| {
            cancelled.truncate(CANCELLATIONS_KEPT);
            cancelled.push_front(self.hasher.hash_one(request));
        });
    }

    /// Waits until a message has cancelled `request`.
    pub(super) async fn cancelled(&self, request: &RequestId) {
        let hash = self.hasher.hash_one(request);
        let _ = self.cancelled.subscribe().wait_for(|cancelled| cancelled.contains(&hash)).await;
        // A careless client uses the id again.
        self.cancelled.send_modify(|cancelled| cancelled.retain(|known| *known != hash));
    }
}
