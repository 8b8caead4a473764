//! What OpenAI's two APIs have in common.

use serde::Deserialize;
use serde_json::Value;

use super::wire::Json;
use crate::model::dialect::names;
use crate::model::{Request, ToolChoice, Usage};

/// Token counts, under the names of either API. Gateways send both.
#[derive(Deserialize)]
pub(super) struct Counts {
    input_tokens: Option<u64>,
    prompt_tokens: Option<u64>,
    output_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    input_tokens_details: Option<Details>,
    prompt_tokens_details: Option<Details>,
    output_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
    /// DeepSeek's name for the cached tokens.
    prompt_cache_hit_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
struct Details {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

impl From<Counts> for Usage {
    fn from(counts: Counts) -> Self {
        let input = counts.prompt_tokens_details.or(counts.input_tokens_details).unwrap_or_default();
        let output = counts.completion_tokens_details.or(counts.output_tokens_details).unwrap_or_default();
        Self {
            input_tokens: counts.prompt_tokens.or(counts.input_tokens).unwrap_or(0),
            output_tokens: counts.completion_tokens.or(counts.output_tokens).unwrap_or(0),
            cached_tokens: input.cached_tokens.or(counts.prompt_cache_hit_tokens).unwrap_or(0),
            cache_write_tokens: input.cache_write_tokens.unwrap_or(0),
            reasoning_tokens: output.reasoning_tokens.unwrap_or(0),
        }
    }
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
