//! A tool's own limits on rate and concurrency, shared by every run that uses it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep_until};

use super::{ToolContext, ToolError};

/// The limits of one tool. Clones count the same calls.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    slots: Option<Arc<Semaphore>>,
    rate: Option<Arc<Rate>>,
}

#[derive(Debug)]
struct Rate {
    calls: usize,
    period: Duration,
    /// When the latest calls began. The lock is fair, so waiting calls go in order.
    starts: Mutex<VecDeque<Instant>>,
}

impl Gate {
    pub(super) fn limit_concurrency(&mut self, calls: usize) {
        self.slots = Some(Arc::new(Semaphore::new(calls.clamp(1, Semaphore::MAX_PERMITS))));
    }

    pub(super) fn limit_rate(&mut self, calls: usize, period: Duration) {
        self.rate = Some(Arc::new(Rate { calls: calls.max(1), period, starts: Mutex::default() }));
    }

    pub(crate) fn is_open(&self) -> bool {
        self.slots.is_none() && self.rate.is_none()
    }

    /// Waits for the call's turn. The wait counts against its timeout.
    pub(crate) async fn enter(&self, ctx: &ToolContext) -> Result<(), ToolError> {
        ctx.wait();
        if let Some(slots) = &self.slots {
            ctx.hold(slots.clone().acquire_owned().await.map_err(ToolError::hidden)?);
        }
        if let Some(rate) = &self.rate {
            let mut starts = rate.starts.lock().await;
            if let Some(oldest) = starts.front().filter(|_| starts.len() == rate.calls) {
                sleep_until(*oldest + rate.period).await;
                starts.pop_front();
            }
            starts.push_back(Instant::now());
        }
        ctx.begin()
    }
}
