//! A list of models, each asked when those before it have failed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::BoxFuture;
use crate::model::{
    Cost, Declaration, Delta, DeltaSink, Model, ModelError, ModelErrorKind, Reply, Request, Settings, Usage,
};

pub(super) struct Fallbacks {
    first: Arc<dyn Model>,
    others: Vec<Arc<dyn Model>>,
}

impl Fallbacks {
    pub(super) fn new(mut models: Vec<Arc<dyn Model>>) -> Result<Self, ModelError> {
        if models.is_empty() {
            return Err(ModelError::configuration("the list of models is empty: give at least one"));
        }
        Ok(Self { first: models.remove(0), others: models })
    }
}

impl Model for Fallbacks {
    fn name(&self) -> &str {
        self.first.name()
    }

    fn provider(&self) -> &str {
        self.first.provider()
    }

    fn check(&self, tools: &[Declaration], settings: &Settings) -> Result<(), ModelError> {
        std::iter::once(&self.first).chain(&self.others).try_for_each(|model| model.check(tools, settings))
    }

    /// The dearest, for a reply that broke off. A whole one has the price of the model that gave it.
    fn cost(&self, usage: Usage, settings: &Settings) -> Option<Cost> {
        let first = self.first.cost(usage, settings)?;
        self.others.iter().try_fold(first, |dearest, model| Some(dearest.max(model.cost(usage, settings)?)))
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            let sink = request.deltas.map(Watched::new);
            let request = Request { deltas: sink.as_ref().map(|sink| sink as &dyn DeltaSink), ..request };
            let mut outcome = priced_reply(&*self.first, request).await;
            for next in &self.others {
                let earlier = match outcome {
                    Err(error) if another_may_succeed(&error) && !Watched::has_sent(&sink) => error,
                    settled => return settled,
                };
                tracing::warn!(error = %earlier, model = next.name(), "falling back to the next model");
                outcome = priced_reply(&**next, request).await.map_err(|error| {
                    let message = format!("{earlier}; then {error}");
                    error.with_message(message)
                });
            }
            outcome
        })
    }
}

async fn priced_reply(model: &dyn Model, request: Request<'_>) -> Result<Reply, ModelError> {
    let reply = model.respond(request).await?;
    Ok(Reply { usage: reply.usage.priced(model, request.settings), ..reply })
}

fn another_may_succeed(error: &ModelError) -> bool {
    use ModelErrorKind::{Authentication, BadResponse, RateLimit, Timeout, Unavailable};
    matches!(error.kind(), Authentication | BadResponse | RateLimit | Timeout | Unavailable)
        || error.status() == Some(404)
}

/// A sink that remembers being used. What a reader has seen cannot be taken back, so after that a
/// request is never made again.
pub(super) struct Watched<'a> {
    sink: &'a dyn DeltaSink,
    has_sent: AtomicBool,
}

impl<'a> Watched<'a> {
    pub(super) fn new(sink: &'a dyn DeltaSink) -> Self {
        Self { sink, has_sent: AtomicBool::new(false) }
    }

    pub(super) fn has_sent(sink: &Option<Self>) -> bool {
        sink.as_ref().is_some_and(|sink| sink.has_sent.load(Ordering::Relaxed))
    }
}

impl DeltaSink for Watched<'_> {
    fn send(&self, delta: Delta) -> BoxFuture<'_, ()> {
        self.has_sent.store(true, Ordering::Relaxed);
        self.sink.send(delta)
    }

    fn report_usage(&self, usage: Usage) {
        self.sink.report_usage(usage);
    }
}
