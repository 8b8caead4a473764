//! A request for the Responses API.

use std::borrow::Cow;

use serde_json::json;

use super::{Responses, hosted};
use crate::message::Media;
use crate::model::dialect::{Wire, names};
use crate::model::{ModelError, Request};
use crate::provider::cures::Cures;
use crate::provider::openai::{effort, write_tool_choice};
use crate::provider::wire::{DataUrl, Json, Piece, Style, arguments_object, is_image_or_pdf, write_tools};

impl Responses {
    pub(super) fn write_body(
        &self,
        request: &Request<'_>,
        tools: &[&Wire],
        cures: Cures,
        body: &mut Json,
    ) -> Result<(), ModelError> {
        let settings = request.settings;
        let style = Style { api: &self.native_api, takes: is_image_or_pdf, context: () };
        body.field("model", &self.model).optional("instructions", request.system_prompt());
        body.key("input").array(|items| {
            items.history(request, style, |items, is_model, pieces| {
                if is_model {
                    pieces.iter().for_each(|piece| write_output(items, piece))
                } else {
                    write_user(items, pieces)
                }
            })
        })?;
        if write_tools(body, tools, settings, hosted)? {
            write_tool_choice(body, request, |name| json!({"type": "function", "name": name}));
        }
        // Without this, reasoning can be replayed only where OpenAI has stored it. The models from
        // before reasoning refuse it.
        if !["gpt-3", "gpt-4", "chatgpt-"]
            .iter()
            .any(|old| self.model.trim_start_matches("ft:").starts_with(old))
        {
            body.key("include").raw(r#"["reasoning.encrypted_content"]"#);
        }
        // Left out, it would have OpenAI keep every prompt and reply.
        body.field("store", false)
            .optional("stream", request.deltas.map(|_| true))
            .optional("max_output_tokens", settings.max_tokens)
            .optional("temperature", settings.temperature)
            .optional("top_p", settings.top_p)
            .optional("reasoning", effort(settings, cures).map(|effort| json!({"effort": effort})))
            .optional("prompt_cache_key", settings.cache_key.as_ref());
        Ok(())
    }
}

fn call_id(id: &str) -> Cow<'_, str> {
    names::legal(id, b"_-", 64)
}

fn write_output(items: &mut Json, piece: &Piece<'_>) {
    match piece {
        Piece::Native(item) => _ = items.value(item),
        Piece::Text(text, None) => items.object(|item| {
            item.field("type", "message").field("role", "assistant").field("content", text);
        }),
        Piece::Text(text, note) => items.object(|item| {
            item.field("type", "message")
                .field("role", "assistant")
                .field("status", "completed")
                .fields(*note);
            item.key("content").array(|content| {
                content.object(|part| {
                    _ = part.field("type", "output_text").field("text", text).key("annotations").raw("[]")
                });
            });
        }),
        Piece::Call(call, note) => items.object(|item| {
            item.field("type", "function_call").fields(*note).field("call_id", call_id(&call.id));
            item.field("name", names::tool(&call.name)).field("arguments", arguments_object(call));
        }),
        Piece::Media(_) | Piece::Result(..) => {}
    }
}

fn write_user(items: &mut Json, pieces: &[Piece<'_>]) {
    for group in pieces.chunk_by(|a, b| !a.is_result() && !b.is_result()) {
        items.object(|item| match group {
            [Piece::Result(result, text, media)] => {
                item.field("type", "function_call_output")
                    .field("call_id", call_id(&result.call_id))
                    .key("output");
                if media.is_empty() {
                    item.value(text);
                } else {
                    item.array(|content| {
                        write_text(content, text);
                        media.iter().for_each(|media| write_media(content, media));
                    });
                }
            }
            [Piece::Text(text, _)] => _ = item.field("role", "user").field("content", text),
            _ => item.field("role", "user").key("content").array(|content| {
                for piece in group {
                    match piece {
                        Piece::Text(text, _) => write_text(content, text),
                        Piece::Media(media) => write_media(content, media),
                        _ => {}
                    }
                }
            }),
        });
    }
}

fn write_text(content: &mut Json, text: &str) {
    content.object(|part| _ = part.field("type", "input_text").field("text", text));
}

fn write_media(content: &mut Json, media: &Media) {
    content.object(|part| {
        if media.is_image() {
            part.field("type", "input_image").field("detail", "auto").field("image_url", DataUrl(media));
        } else {
            part.field("type", "input_file").field("filename", media.name().unwrap_or("document.pdf"));
            part.field("file_data", DataUrl(media));
        }
    });
}
