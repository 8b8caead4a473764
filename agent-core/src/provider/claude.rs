//! What differs between generations of Claude, at Anthropic and on Bedrock.

use serde_json::{Value, json};

use super::assembler::{Assembler, Ending};
use super::cures::{Cure, Cures};
use super::wire::{Effort, Failure, bad_response, refusal, unknown_ending};
use crate::model::{Caching, ModelError, ModelErrorKind, Reasoning, Request, Settings, Usage};

/// The least room for an answer when `max_tokens` is not set. A budget for thinking comes on top of it.
const ANSWER_TOKENS: u32 = 8192;

/// The most that every Claude from 4.5 can write, which may think unasked within it.
const STREAMED_TOKENS: u32 = 64_000;

/// The most that Anthropic expects to be written in the ten minutes that an unstreamed reply has.
const UNSTREAMED_TOKENS: u32 = 21_333;

const SMALLEST_BUDGET: u32 = 1024;

/// The version in a model's id, if that names a Claude.
#[derive(Clone, Copy)]
pub(super) struct Claude(Option<(u32, u32)>);

impl Claude {
    /// Reads `claude-3-7-sonnet-20250219` as 3.7, and `us.anthropic.claude-sonnet-4-20250514-v1:0` as 4.0.
    /// One that has no number is taken for the newest.
    pub(super) fn of(model: &str) -> Self {
        Self(model.split_once("claude-").map(|(_, name)| {
            let words = name.split(['-', '.', '@']).filter(|word| word.len() <= 2);
            let mut numbers = words.filter_map(|word| word.parse().ok());
            (numbers.next().unwrap_or(u32::MAX), numbers.next().unwrap_or(0))
        }))
    }

    pub(super) fn is_known(self) -> bool {
        self.0.is_some()
    }

    pub(super) fn since(self, major: u32, minor: u32) -> bool {
        self.0 >= Some((major, minor))
    }

    pub(super) fn has_strict_mode(self) -> bool {
        self.since(4, 5)
    }

    /// The budget to send, if thinking is on and this model is told a budget rather than a level.
    fn budget(self, settings: &Settings) -> Option<u32> {
        let reasoning = settings.reasoning.filter(|reasoning| reasoning.budget() > 0)?;
        let is_adaptive = self.since(4, if matches!(reasoning, Reasoning::Budget(_)) { 7 } else { 6 });
        (!is_adaptive).then(|| reasoning.budget().max(SMALLEST_BUDGET))
    }

    pub(super) fn check(self, settings: &Settings) -> Result<(), ModelError> {
        match (self.budget(settings), settings.max_tokens) {
            (Some(budget), Some(limit)) if limit <= budget => Err(ModelError::configuration(format!(
                "max_tokens is {limit}, and includes {budget} for reasoning: raise it, or ask for less reasoning"
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn max_tokens(self, request: &Request<'_>) -> u32 {
        let settings = request.settings;
        let thinking = settings.reasoning.map_or(0, Effort::budget);
        let answer = if self.is_known() && !self.since(3, 5) { ANSWER_TOKENS / 2 } else { ANSWER_TOKENS };
        let most = if request.deltas.is_some() { STREAMED_TOKENS } else { UNSTREAMED_TOKENS };
        let roomy = if self.since(4, 5) { most } else { 0 };
        settings.max_tokens.unwrap_or(answer.saturating_add(thinking).max(roomy))
    }

    /// The fields that set how much it thinks.
    pub(super) fn thinking(self, settings: &Settings) -> Option<Value> {
        Some(match (settings.reasoning?, self.budget(settings)) {
            (_, Some(budget)) => json!({"thinking": {"type": "enabled", "budget_tokens": budget}}),
            (on, None) if on.budget() > 0 => {
                json!({"thinking": {"type": "adaptive"}, "output_config": {"effort": on.level()}})
            }
            // Some of these models cannot stop thinking.
            _ if self.since(5, 0) => json!({"output_config": {"effort": "low"}}),
            _ => json!({"thinking": {"type": "disabled"}}),
        })
    }

    /// Claude refuses to be forced to call a tool while it thinks to a budget, and the newest ones always do.
    pub(super) fn foresee(self, settings: &Settings) -> Cures {
        Cures::default().with_if(Cure::NoForcedCall, self.budget(settings).is_some() || self.since(5, 1))
    }
}

/// A mark that ends a cached prefix, of the given `type`.
pub(super) fn cache_mark(settings: &Settings, kind: &str) -> Option<Value> {
    Some(match settings.caching? {
        Caching::Short => json!({"type": kind}),
        Caching::Long => json!({"type": kind, "ttl": "1h"}),
    })
}

/// Passes on a stop reason, if there is one. Bedrock took Anthropic's and added its own.
pub(super) fn end(reason: &str, explanation: &str, out: &mut Assembler<'_>) -> Result<(), Failure> {
    out.end(match reason {
        "" => return Ok(()),
        "end_turn" | "stop_sequence" => Ending::Complete,
        "tool_use" => Ending::Calls,
        "max_tokens" => Ending::Length,
        "pause_turn" => Ending::Paused,
        "model_context_window_exceeded" => {
            let message = "the context window filled before the reply ended";
            return Err(Failure::new(ModelErrorKind::ContextOverflow, message));
        }
        "refusal" | "guardrail_intervened" | "content_filtered" => {
            return Err(refusal(if explanation.is_empty() { reason } else { explanation }));
        }
        "malformed_model_output" | "malformed_tool_use" | "schema_enforcement_failed" => {
            return Err(bad_response(format!("the model's output was unusable ({reason})")).transient());
        }
        _ => return Err(unknown_ending(reason)),
    });
    Ok(())
}

/// Both APIs count the input that was not cached, that was read from a cache, and that was written to one.
pub(super) fn usage([fresh, cached_tokens, cache_write_tokens]: [u64; 3], output: u64) -> Usage {
    let total = fresh.saturating_add(cached_tokens).saturating_add(cache_write_tokens);
    Usage { cached_tokens, cache_write_tokens, ..Usage::new(total, output) }
}
