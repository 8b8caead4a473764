//! What a model answers.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::{Cost, Model, Settings};
use crate::message::{Part, ToolCall, calls_in};

/// One whole turn of the model, the same whether or not it was streamed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// The content, in the order it came.
    pub parts: Vec<Part>,
    /// Why the turn ended.
    pub finish: Finish,
    /// The tokens that the request cost.
    pub usage: Usage,
    /// The provider's id for the response.
    pub id: Option<String>,
    /// The model that answered, as the provider names it.
    pub model: Option<String>,
}

impl Reply {
    /// A complete turn with these parts.
    pub fn new(parts: Vec<Part>) -> Self {
        Self { parts, ..Self::default() }
    }

    /// The text meant for the user, without reasoning.
    pub fn text(&self) -> String {
        self.parts
            .iter()
            .filter_map(|part| match part {
                Part::Text(text) => Some(text.as_str()),
                _ => None,
            })
            .collect()
    }

    /// The calls, in order.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        calls_in(&self.parts)
    }
}

/// Why a turn ended. Whether tools are called depends on the parts alone, since providers
/// disagree about the reason they give for a turn with calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    /// The model said all it meant to.
    #[default]
    Complete,
    /// The limit on output tokens cut it off. None of its calls is run.
    Length,
    /// The provider paused a long turn, and continues it when asked again.
    Paused,
}

/// Token counts, with the same meaning for every provider, and their price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// All tokens read, cached ones included.
    pub input_tokens: u64,
    /// All tokens generated, reasoning included.
    pub output_tokens: u64,
    /// The input tokens that came from a prompt cache.
    pub cached_tokens: u64,
    /// The input tokens that were written to a prompt cache.
    pub cache_write_tokens: u64,
    /// The output tokens that were spent on reasoning.
    pub reasoning_tokens: u64,
    /// What they cost. `None` if the price of any of them is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
}

impl Usage {
    /// Counts with nothing cached and no reasoning.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    /// Input and output together.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// For the counts of one request, since rates depend on its size. A server that counted nothing is not free.
    pub(crate) fn priced(self, model: &dyn Model, settings: &Settings) -> Self {
        match self.cost {
            None if self.total_tokens() > 0 => Self { cost: model.cost(self, settings), ..self },
            _ => self,
        }
    }
}

impl AddAssign for Usage {
    // The counts come from a server, so they can be anything.
    fn add_assign(&mut self, other: Self) {
        self.cost = match (self.cost, other.cost) {
            (Some(own), Some(more)) => Some(own.plus(more)),
            (None, more) if self.total_tokens() == 0 => more,
            (own, None) if other.total_tokens() == 0 => own,
            _ => None,
        };
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(other.reasoning_tokens);
    }
}
