//! A request for the Messages API.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{API, Anthropic, hosted};
use crate::message::Media;
use crate::model::dialect::{Wire, names};
use crate::model::{Declaration, ModelError, Request, ToolChoice};
use crate::provider::claude::cache_mark;
use crate::provider::wire::{Base64, Json, Piece, Style, is_image_or_pdf, wire_arguments, write_tools};

impl Anthropic {
    pub(super) fn write_body(
        &self,
        request: &Request<'_>,
        tools: &[&Wire],
        body: &mut Json,
    ) -> Result<(), ModelError> {
        let settings = request.settings;
        let renamed = request.tools.iter().zip(tools).filter(|(_, wire)| !wire.renamed.is_empty());
        let renamed: Vec<_> = renamed.map(|(tool, wire)| (tool.name(), &wire.renamed)).collect();
        let style = Style { api: API, takes: is_image_or_pdf, context: renamed };
        let mark = cache_mark(settings, "ephemeral");
        match self.on_vertex {
            Some(_) => body.field("anthropic_version", "vertex-2023-10-16"),
            None => body.field("model", &self.model),
        };
        body.field("max_tokens", self.claude.max_tokens(request));
        match (request.system_prompt(), &mark) {
            // A mark of its own lets other conversations share the tools and the system prompt.
            (Some(system), Some(mark)) => body.key("system").array(|blocks| {
                blocks.object(|block| {
                    _ = block.field("type", "text").field("text", system).field("cache_control", mark)
                });
            }),
            (system, _) => _ = body.optional("system", system),
        }
        body.key("messages").array(|messages| {
            messages.history(request, style, |messages, is_model, pieces| {
                messages.object(|message| {
                    message.field("role", if is_model { "assistant" } else { "user" }).key("content");
                    message.array(|blocks| {
                        pieces.iter().for_each(|piece| write_block(blocks, piece, request.tools, tools))
                    });
                });
            })
        })?;
        if write_tools(body, tools, settings, hosted)? {
            body.optional("tool_choice", self.tool_choice(request));
        }
        body.optional("cache_control", mark)
            .optional("stream", request.deltas.map(|_| true))
            .optional("temperature", settings.temperature)
            .optional("top_p", settings.top_p)
            .optional("stop_sequences", settings.stop_sequences())
            .fields(self.claude.thinking(settings).as_ref());
        Ok(())
    }

    fn tool_choice(&self, request: &Request<'_>) -> Option<Value> {
        let one_at_a_time = request.settings.parallel_calls == Some(false);
        let mut choice = match request.tool_choice {
            ToolChoice::Auto if !one_at_a_time => return None,
            ToolChoice::None => return Some(json!({"type": "none"})),
            ToolChoice::Auto => json!({"type": "auto"}),
            ToolChoice::Required => json!({"type": "any"}),
            ToolChoice::Tool(name) => json!({"type": "tool", "name": names::tool(name)}),
        };
        if one_at_a_time {
            choice["disable_parallel_tool_use"] = true.into();
        }
        Some(choice)
    }
}

fn call_id(id: &str) -> Cow<'_, str> {
    names::legal(id, b"_-", 64)
}

fn write_block(blocks: &mut Json, piece: &Piece<'_>, tools: &[Declaration], wires: &[&Wire]) {
    match piece {
        Piece::Native(block) => _ = blocks.value(block),
        Piece::Text(text, note) => write_text(blocks, text, *note),
        Piece::Media(media) => write_media(blocks, media),
        Piece::Call(call, _) => blocks.object(|block| {
            block
                .field("type", "tool_use")
                .field("id", call_id(&call.id))
                .field("name", names::tool(&call.name));
            block.key("input").raw(&wire_arguments(call, tools, wires));
        }),
        Piece::Result(result, text, media) => blocks.object(|block| {
            block.field("type", "tool_result").field("tool_use_id", call_id(&result.call_id));
            block.optional("is_error", result.is_error.then_some(true)).key("content");
            // An error's content may only be text.
            if media.is_empty() || result.is_error {
                block.value(text);
            } else {
                block.array(|content| {
                    write_text(content, text, None);
                    media.iter().for_each(|media| write_media(content, media));
                });
            }
        }),
    }
}

fn write_text(blocks: &mut Json, text: &str, note: Option<&Value>) {
    blocks.object(|block| _ = block.field("type", "text").field("text", text).fields(note));
}

fn write_media(blocks: &mut Json, media: &Media) {
    blocks.object(|block| {
        block.field("type", if media.is_image() { "image" } else { "document" }).key("source").object(
            |source| {
                source
                    .field("type", "base64")
                    .field("media_type", media.media_type())
                    .field("data", Base64(media));
            },
        );
    });
}
