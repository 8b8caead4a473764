//! The host's way to stop a call or a run.

use tokio_util::sync::CancellationToken;

/// Stops the runs and calls that it was given to. Clones are the same switch.
#[derive(Clone, Debug, Default)]
pub struct Cancel(CancellationToken);

impl Cancel {
    /// A switch that has not been thrown.
    pub fn new() -> Self {
        Self::default()
    }

    /// Throws the switch, for good.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether it has been thrown.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until it is thrown.
    pub async fn cancelled(&self) {
        self.0.cancelled().await;
    }

    /// A switch that is thrown with this one, and can also be thrown alone.
    pub(crate) fn child(&self) -> Self {
        Self(self.0.child_token())
    }
}
