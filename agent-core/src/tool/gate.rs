//! A tool's own limits on rate and concurrency, shared by every run that uses it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, LazyLock, PoisonError};
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep_until};

use super::{ToolContext, ToolError, ToolSpec};

/// The gates of the tools that are in an `Arc`, by its address. Catalogs come and go, and a tool's
/// counters have to last as long as the tool.
static SHARED: LazyLock<std::sync::Mutex<HashMap<usize, SharedGate>>> = LazyLock::new(Default::default);

struct SharedGate {
    gate: Gate,
    /// It holds a `Weak`, which also keeps the address from being used again.
    is_tool_alive: Box<dyn Fn() -> bool + Send>,
}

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
    /// New counters for the limits of `spec`.
    pub(crate) fn new(spec: &ToolSpec) -> Self {
        let slots = spec.max_concurrent().map(|calls| Semaphore::new(calls.min(Semaphore::MAX_PERMITS)));
        let rate = spec.rate().map(|(calls, period)| Rate { calls, period, starts: Mutex::default() });
        Self { slots: slots.map(Arc::new), rate: rate.map(Arc::new) }
    }

    /// The same counters for every clone of `tool`.
    pub(super) fn shared_by<T: Send + Sync + ?Sized + 'static>(tool: &Arc<T>, spec: &ToolSpec) -> Self {
        let gate = Self::new(spec);
        if gate.is_open() {
            return gate;
        }
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        if shared.len() == shared.capacity() {
            shared.retain(|_, known| (known.is_tool_alive)());
        }
        let weak = Arc::downgrade(tool);
        let is_tool_alive = Box::new(move || weak.strong_count() > 0);
        shared.entry(Arc::as_ptr(tool).addr()).or_insert(SharedGate { gate, is_tool_alive }).gate.clone()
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
