//! What OpenAI's two APIs, and those that are modelled on them, have in common.

use std::borrow::Cow;

use serde_json::Value;

use super::cures::{Cure, Cures};
use super::wire::{Effort, Json, Piece, Raw};
use crate::model::dialect::names;
use crate::model::{Request, Settings, ToolChoice, Usage};

/// Token counts, under the names of either API. Gateways send both.
pub(super) fn usage(counts: Raw<'_>) -> Usage {
    let names = [
        "prompt_tokens",
        "input_tokens",
        "completion_tokens",
        "output_tokens",
        "prompt_tokens_details",
        "input_tokens_details",
        "completion_tokens_details",
        "output_tokens_details",
        // DeepSeek's name for the cached tokens.
        "prompt_cache_hit_tokens",
    ];
    let [prompt, input, completion, output, of_prompt, of_input, of_completion, of_output, cache_hits] =
        counts.fields(names).unwrap_or_default();
    let [cached, written] =
        of_prompt.or(of_input).fields(["cached_tokens", "cache_write_tokens"]).unwrap_or_default();
    Usage {
        input_tokens: prompt.count().or(input.count()).unwrap_or(0),
        output_tokens: completion.count().or(output.count()).unwrap_or(0),
        cached_tokens: cached.or(cache_hits).count().unwrap_or(0),
        cache_write_tokens: written.count().unwrap_or(0),
        reasoning_tokens: of_completion.or(of_output).get("reasoning_tokens").count().unwrap_or(0),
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
