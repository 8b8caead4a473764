//! What differs between generations of Claude, at Anthropic and on Bedrock.

use serde_json::{Value, json};

use super::wire::{Effort, Failure, bad_response, refusal};
use crate::model::{
    Caching, Finish, ModelError, ModelErrorKind, Reasoning, Request, Settings, ToolChoice, Usage,
};

/// The room for an answer when `max_tokens` is not set. Thinking comes on top of it.
const ANSWER_TOKENS: u32 = 8192;

const SMALLEST_BUDGET: u32 = 1024;

/// The version in a model's id, if that names a Claude.
#[derive(Clone, Copy)]
pub(super) struct Claude(Option<(u32, u32)>);

impl Claude {
    /// Reads `claude-3-7-sonnet-20250219` as 3.7, and `us.anthropic.claude-sonnet-4-20250514-v1:0` as 4.0.
    pub(super) fn of(model: &str) -> Self {
        let name = model.split_once("claude-").map_or("", |(_, name)| name);
        let mut numbers =
            name.split(['-', '.']).filter(|word| word.len() <= 2).filter_map(|word| word.parse().ok());
        Self(numbers.next().map(|major| (major, numbers.next().unwrap_or(0))))
    }

    pub(super) fn is_known(self) -> bool {
        self.0.is_some()
    }

    fn since(self, major: u32, minor: u32) -> bool {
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

    pub(super) fn max_tokens(self, settings: &Settings) -> u32 {
        let thinking = settings.reasoning.map_or(0, Effort::budget);
        let answer = if self.is_known() && !self.since(3, 5) { ANSWER_TOKENS / 2 } else { ANSWER_TOKENS };
        settings.max_tokens.unwrap_or(answer.saturating_add(thinking))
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
    pub(super) fn tool_choice<'a>(self, request: &Request<'a>) -> &'a ToolChoice {
        let can_be_forced = self.budget(request.settings).is_none() && !self.since(5, 1);
        match request.tool_choice {
            ToolChoice::Required | ToolChoice::Tool(_) if !can_be_forced => &ToolChoice::Auto,
            choice => choice,
        }
    }
}

/// A mark that ends a cached prefix, of the given `type`.
pub(super) fn cache_mark(settings: &Settings, kind: &str) -> Option<Value> {
    Some(match settings.caching? {
        Caching::Short => json!({"type": kind}),
        Caching::Long => json!({"type": kind, "ttl": "1h"}),
    })
}

/// The meaning of a stop reason. Bedrock took Anthropic's and added its own.
pub(super) fn finish(stop_reason: &str, explanation: Option<&str>) -> Result<Finish, Failure> {
    match stop_reason {
        "max_tokens" => Ok(Finish::Length),
        "pause_turn" => Ok(Finish::Paused),
        "model_context_window_exceeded" => Err(Failure::new(
            ModelErrorKind::ContextOverflow,
            "the context window filled before the reply ended",
        )),
        "refusal" | "guardrail_intervened" | "content_filtered" => {
            Err(refusal(explanation.unwrap_or(stop_reason)))
        }
        "malformed_model_output" | "malformed_tool_use" | "schema_enforcement_failed" => {
            Err(bad_response(format!("the model's output was unusable ({stop_reason})")).transient())
        }
        _ => Ok(Finish::Complete),
    }
}

/// Both APIs count the input that was not cached, that was read from a cache, and that was written to one.
pub(super) fn usage(input: [Option<u64>; 3], output: Option<u64>) -> Usage {
    let [fresh, cached_tokens, cache_write_tokens] = input.map(Option::unwrap_or_default);
    let total = fresh.saturating_add(cached_tokens).saturating_add(cache_write_tokens);
    Usage { cached_tokens, cache_write_tokens, ..Usage::new(total, output.unwrap_or(0)) }
}
