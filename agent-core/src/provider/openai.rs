//! What OpenAI's two APIs, and those that are modelled on them, have in common.

use std::borrow::Cow;

use serde_json::Value;

use super::cures::{Cure, Cures};
use super::wire::{Effort, Json, Piece, Raw};
use crate::model::dialect::names;
use crate::model::{Request, Settings, ToolChoice, Usage};

/// Token counts, under the names of either API. Gateways send both.
pub(super) fn usage(counts: Raw<'_>) -> Usage {
    let count = |chat: &str, responses: &str| counts.get(chat).count().or(counts.get(responses).count());
    let input = counts.get("prompt_tokens_details").or(counts.get("input_tokens_details"));
    let output = counts.get("completion_tokens_details").or(counts.get("output_tokens_details"));
    // The second is DeepSeek's name.
    let cached = input.get("cached_tokens").or(counts.get("prompt_cache_hit_tokens"));
    Usage {
        input_tokens: count("prompt_tokens", "input_tokens").unwrap_or(0),
        output_tokens: count("completion_tokens", "output_tokens").unwrap_or(0),
        cached_tokens: cached.count().unwrap_or(0),
        cache_write_tokens: input.get("cache_write_tokens").count().unwrap_or(0),
        reasoning_tokens: output.get("reasoning_tokens").count().unwrap_or(0),
        cost: None,
    }
}

pub(super) fn effort(settings: &Settings, cures: Cures) -> Option<&'static str> {
    let level = settings.reasoning?.level();
    Some(if level == "none" && cures.has(Cure::MinimalReasoning) { "minimal" } else { level })
}

/// One string, because not every server takes a list of texts.
pub(super) fn joined_text<'a>(pieces: &'a [Piece<'_>]) -> Cow<'a, str> {
    let mut joined = Cow::from("");
    for piece in pieces {
        match piece {
            Piece::Text(text, _) if joined.is_empty() => joined = Cow::from(&**text),
            Piece::Text(text, _) => joined.to_mut().extend(["\n\n", text]),
            _ => {}
        }
    }
    joined
}

/// Writes `tool_choice` and `parallel_tool_calls`. The APIs differ only in how they name one tool.
pub(super) fn write_tool_choice(body: &mut Json, request: &Request<'_>, named: fn(&str) -> Value) {
    let choice = match request.tool_choice {
        ToolChoice::Auto => None,
        ToolChoice::None => Some("none".into()),
        ToolChoice::Required => Some("required".into()),
        ToolChoice::Tool(name) => Some(named(&names::tool(name))),
    };
    body.optional("tool_choice", choice).optional("parallel_tool_calls", request.settings.parallel_calls);
}
