//! How long a run waits for its store.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::time::{Instant, sleep};

use super::{StoreError, StoreErrorKind};
use crate::tool::Cancel;

/// What a store still gets for each step of a run that has to end, so that its end can be recorded.
pub(super) const GRACE: Duration = Duration::from_secs(5);

/// Keeps a store that hangs from holding a run past its time limit or its cancellation.
#[derive(Default)]
pub(crate) struct Patience {
    cancel: Option<Cancel>,
    deadline: Option<Instant>,
}

impl Patience {
    pub(crate) fn new(cancel: Option<Cancel>, time: Duration) -> Self {
        Self { cancel, deadline: Instant::now().checked_add(time) }
    }

    pub(crate) async fn bound<T>(&self, work: impl Future<Output = T>) -> Result<T, StoreError> {
        match select(pin!(work), pin!(self.run_out())).await {
            Either::Left((done, _)) => Ok(done),
            Either::Right((cause, _)) => {
                Err(StoreError::new(StoreErrorKind::Io, format!("the store had not answered when {cause}")))
            }
        }
    }

    async fn run_out(&self) -> &'static str {
        let cancelled = pin!(async {
            match &self.cancel {
                Some(cancel) => cancel.cancelled().await,
                None => pending().await,
            }
        });
        let time_left =
            self.deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        let cause = match select(cancelled, pin!(sleep(time_left))).await {
            Either::Left(_) => "the run was cancelled",
            Either::Right(_) => "the run's time was up",
        };
        sleep(GRACE).await;
        cause
    }
}
