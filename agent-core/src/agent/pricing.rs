//! Holds a run with a limit on cost to models whose price is known.

use super::definition::Agent;
use crate::model::Usage;
use crate::run::{Halt, Limits};

impl Agent {
    /// Why this agent's model cannot be held to `limits`, if it cannot.
    pub(super) fn missing_price(&self, limits: &Limits) -> Option<String> {
        limits.max_cost()?;
        let model = &self.0.model;
        let hint = if cfg!(feature = "cost") { "" } else { "turn on the feature `cost` of agent-core, or " };
        model.cost(Usage::new(1, 1), &self.0.options.settings).is_none().then(|| {
            format!(
                "there is a limit on cost, and the price of {:?} is unknown: {hint}give one with `provider::Priced`",
                model.name()
            )
        })
    }
}

/// A server that counts no tokens would otherwise never reach the limit.
pub(super) fn unpriced_reply(usage: Usage, limits: &Limits) -> Option<Halt> {
    let reason = "there is a limit on cost, and the model's reply has no token counts that can be priced";
    (limits.max_cost().is_some() && usage.cost.is_none()).then(|| Halt::failure(reason.into()))
}
