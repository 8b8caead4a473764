//! Spans and metrics, named as in version 1.41 of OpenTelemetry's GenAI conventions.
//!
//! The `otel.*` fields and the `histogram.` prefix are what `tracing-opentelemetry` looks for.

use std::time::Duration;

use serde_json::{Value, json};
use tracing::field::Empty;
use tracing::{Span, debug, info_span};

use crate::message::{Content, Message, Part, ToolCall};
use crate::model::{Finish, Model, ModelError, Reply, Request, Usage};
use crate::run::{State, Stop};
use crate::tool::{ToolError, ToolOutput, ToolSpec};

const SPANS: &str = "agent_core";
const METRICS: &str = "agent_core::metrics";

/// A span of one GenAI operation, with room for what is only known at its end.
macro_rules! operation {
    ($operation:literal, $subject:expr, $($fields:tt)*) => {
        info_span!(
            target: SPANS,
            $operation,
            "otel.name" = format!("{} {}", $operation, $subject).trim_end(),
            "otel.status_code" = Empty,
            "error.type" = Empty,
            "gen_ai.operation.name" = $operation,
            "gen_ai.usage.input_tokens" = Empty,
            "gen_ai.usage.output_tokens" = Empty,
            "gen_ai.usage.cache_read.input_tokens" = Empty,
            "gen_ai.usage.cache_write.input_tokens" = Empty,
            "gen_ai.usage.reasoning.output_tokens" = Empty,
            $($fields)*
        )
    };
}

pub(super) fn run_span(
    model: &dyn Model,
    agent: Option<&str>,
    description: Option<&str>,
    run_id: Option<&str>,
) -> Span {
    operation!(
        "invoke_agent",
        agent.unwrap_or_default(),
        "gen_ai.provider.name" = model.provider(),
        "gen_ai.request.model" = model.name(),
        "gen_ai.agent.name" = agent,
        "gen_ai.agent.description" = description,
        "agent_core.run.id" = run_id,
        "agent_core.run.stop" = Empty,
    )
}

pub(super) fn run_ended(span: &Span, state: &State, stop: Stop) {
    if span.is_disabled() {
        return;
    }
    record_usage(span, state.metrics.usage);
    let stop_name = name_of(stop);
    span.record("agent_core.run.stop", &stop_name);
    if !matches!(stop, Stop::Finished | Stop::Suspended) {
        record_failure(span, &stop_name);
    }
}

pub(super) fn request_span(model: &dyn Model, request: &Request<'_>, records_content: bool) -> Span {
    let system = || json!([text(request.system)]).to_string();
    let messages = || Value::from_iter(request.messages.iter().map(message)).to_string();
    operation!(
        "chat",
        model.name(),
        "otel.kind" = "client",
        "gen_ai.provider.name" = model.provider(),
        "gen_ai.request.model" = model.name(),
        "gen_ai.request.stream" = request.deltas.is_some(),
        "gen_ai.request.temperature" = request.settings.temperature,
        "gen_ai.request.max_tokens" = request.settings.max_tokens.map(i64::from),
        "gen_ai.system_instructions" = (records_content && !request.system.is_empty()).then(system),
        "gen_ai.input.messages" = records_content.then(messages),
        "gen_ai.output.messages" = Empty,
        "gen_ai.response.id" = Empty,
        "gen_ai.response.model" = Empty,
        "gen_ai.response.finish_reasons" = Empty,
    )
}

pub(super) fn request_ended(
    span: &Span,
    model: &dyn Model,
    reply: &Result<Reply, ModelError>,
    time: Duration,
    records_content: bool,
) {
    let error = reply.as_ref().err().map(|error| name_of(error.kind()));
    macro_rules! measure {
        ($($fields:tt)*) => {
            debug!(
                target: METRICS,
                { "gen_ai.operation.name" = "chat", "gen_ai.provider.name" = model.provider(), "gen_ai.request.model" = model.name(), $($fields)* },
                "measured"
            )
        };
    }
    measure!("histogram.gen_ai.client.operation.duration" = time.as_secs_f64(), "error.type" = error);
    error.iter().for_each(|error| record_failure(span, error));
    let Ok(reply) = reply else { return };
    for (kind, tokens) in [("input", reply.usage.input_tokens), ("output", reply.usage.output_tokens)] {
        measure!("histogram.gen_ai.client.token.usage" = tokens, "gen_ai.token.type" = kind);
    }
    if span.is_disabled() {
        return;
    }
    let finish = match reply.finish {
        Finish::Length => "length",
        _ if reply.tool_calls().next().is_some() => "tool_call",
        Finish::Paused => "paused",
        Finish::Complete => "stop",
    };
    record_usage(span, reply.usage);
    span.record("gen_ai.response.id", &reply.id).record("gen_ai.response.model", &reply.model);
    // A `tracing` field cannot be an array, so it is the array's JSON.
    span.record("gen_ai.response.finish_reasons", json!([finish]).to_string());
    if records_content {
        let output = json!([{ "role": "assistant", "parts": parts(&reply.parts), "finish_reason": finish }]);
        span.record("gen_ai.output.messages", output.to_string());
    }
}

pub(super) fn call_span(spec: &ToolSpec, call: &ToolCall, records_content: bool) -> Span {
    operation!(
        "execute_tool",
        spec.name(),
        "gen_ai.tool.name" = spec.name(),
        "gen_ai.tool.description" = spec.description(),
        "gen_ai.tool.type" = "function",
        "gen_ai.tool.call.id" = call.id,
        "gen_ai.tool.call.arguments" = records_content.then_some(call.arguments.as_str()),
        "gen_ai.tool.call.result" = Empty,
    )
}

pub(super) fn call_ended(
    span: &Span,
    spec: &ToolSpec,
    outcome: &Result<ToolOutput, ToolError>,
    time: Duration,
    records_content: bool,
) {
    let error = outcome.as_ref().err().map(|error| error.kind().as_str());
    debug!(
        target: METRICS,
        {
            "histogram.gen_ai.client.operation.duration" = time.as_secs_f64(),
            "gen_ai.operation.name" = "execute_tool",
            "gen_ai.tool.name" = spec.name(),
            "error.type" = error,
        },
        "measured"
    );
    error.iter().for_each(|error| record_failure(span, error));
    if let (Ok(output), true) = (outcome, records_content) {
        span.record("gen_ai.tool.call.result", output.as_str());
    }
}

fn record_usage(span: &Span, usage: Usage) {
    let counts = [
        ("gen_ai.usage.input_tokens", usage.input_tokens),
        ("gen_ai.usage.output_tokens", usage.output_tokens),
        ("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens),
        ("gen_ai.usage.cache_write.input_tokens", usage.cache_write_tokens),
        ("gen_ai.usage.reasoning.output_tokens", usage.reasoning_tokens),
    ];
    // OpenTelemetry has no unsigned integers, and would make strings of them.
    for (field, count) in counts {
        span.record(field, i64::try_from(count).unwrap_or(i64::MAX));
    }
}

fn record_failure(span: &Span, kind: &str) {
    span.record("otel.status_code", "ERROR").record("error.type", kind);
}

fn name_of(variant: impl serde::Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}

fn text(content: &str) -> Value {
    json!({ "type": "text", "content": content })
}

fn parts(parts: &[Part]) -> Value {
    let shown = parts.iter().filter_map(|part| match part {
        Part::Text(content) => Some(text(content)),
        Part::Reasoning(content) => Some(json!({ "type": "reasoning", "content": content })),
        Part::ToolCall(call) => Some(
            json!({ "type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments }),
        ),
        _ => None,
    });
    shown.collect()
}

fn message(message: &Message) -> Value {
    let (role, parts) = match message {
        Message::Assistant(said) => ("assistant", parts(said)),
        Message::User(contents) => {
            let shown = contents.iter().map(|content| match content {
                Content::Text(content) => text(content),
                Content::Media(media) => json!({ "type": "attachment", "mime_type": media.media_type() }),
            });
            ("user", shown.collect())
        }
        Message::ToolResults(results) => {
            let shown = results.iter().map(|result| json!({ "type": "tool_call_response", "id": result.call_id, "response": result.text }));
            ("tool", shown.collect())
        }
    };
    json!({ "role": role, "parts": parts })
}
