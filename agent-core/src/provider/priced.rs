//! A model at the host's own rates.

use std::fmt;
use std::sync::Arc;

use super::IntoModel;
use crate::BoxFuture;
use crate::model::{Cost, Declaration, Model, ModelError, Reply, Request, Settings, Usage};

/// A model with a price that the host gives: for its own rates, or for a model that no list has.
///
/// ```
/// use agent_core::provider::Priced;
/// # let model = agent_core::testing::ScriptedModel::new();
///
/// let model = Priced::new(model, |usage| (usage.input_tokens + 4 * usage.output_tokens) as f64 / 1e6)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Priced {
    model: Arc<dyn Model>,
    dollars: Box<dyn Fn(Usage) -> f64 + Send + Sync>,
}

impl Priced {
    /// `dollars` gives the price of one request. One that is negative or not finite counts as unknown.
    ///
    /// # Errors
    ///
    /// The same as [`IntoModel::into_model`], as for a model string that is unknown or has no key.
    pub fn new(
        model: impl IntoModel,
        dollars: impl Fn(Usage) -> f64 + Send + Sync + 'static,
    ) -> Result<Self, ModelError> {
        Ok(Self { model: model.into_model()?, dollars: Box::new(dollars) })
    }
}

impl Model for Priced {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn provider(&self) -> &str {
        self.model.provider()
    }

    fn check(&self, tools: &[Declaration], settings: &Settings) -> Result<(), ModelError> {
        self.model.check(tools, settings)
    }

    fn cost(&self, usage: Usage, _: &Settings) -> Option<Cost> {
        let dollars = (self.dollars)(usage);
        (dollars.is_finite() && dollars >= 0.0).then(|| Cost::from_dollars(dollars))
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            let mut reply = self.model.respond(request).await?;
            // The model within may have put its own price on it.
            reply.usage.cost = None;
            Ok(reply)
        })
    }
}

impl fmt::Debug for Priced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Priced").field("model", &self.model.name()).finish_non_exhaustive()
    }
}
