//! A request for Chat Completions.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{Chat, Server};
use crate::message::{Media, Message, Part};
use crate::model::dialect::{Wire, names};
use crate::model::{ModelError, Request, Settings};
use crate::provider::cures::{Cure, Cures};
use crate::provider::openai::{effort, joined_text, write_tool_choice};
use crate::provider::wire::{
    DataUrl, Json, NOTED, Piece, Style, arguments_object, attachment_heading, is_for, is_image_or_pdf,
};

const MAX_CALL_ID: usize = 40;

impl Chat {
    pub(super) fn write_body(
        &self,
        request: &Request<'_>,
        tools: &[&Wire],
        cures: Cures,
        body: &mut Json,
    ) -> Result<(), ModelError> {
        // A model that has this field in one turn may want it in all, also where it did not think.
        let all_reason = cures.has(Cure::ReasoningInEveryTurn)
            || request.after_plain_messages().iter().any(|it| self.has_reasoned(it));
        let style =
            Style { api: &self.native_api, takes: is_image_or_pdf, context: (self.server, all_reason) };
        body.field("model", &self.model).key("messages").array(|messages| {
            if let Some(system) = request.system_prompt() {
                write_plain(messages, "system", system);
            }
            messages.history(request, style, |messages, is_model, pieces| {
                if is_model {
                    self.write_assistant(messages, pieces, all_reason)
                } else {
                    self.write_user(messages, pieces)
                }
            })
        })?;
        if !tools.is_empty() {
            body.key("tools").array(|list| tools.iter().for_each(|tool| _ = list.raw(&tool.json)));
            write_tool_choice(body, request, |name| json!({"type": "function", "function": {"name": name}}));
        }
        if request.deltas.is_some() {
            body.field("stream", true);
            // Mistral refuses the option, and sends the counts unasked.
            if self.server != Server::Mistral && !cures.has(Cure::NoStreamOptions) {
                body.key("stream_options").raw(r#"{"include_usage":true}"#);
            }
        }
        self.write_settings(request.settings, cures, body);
        Ok(())
    }

    fn has_reasoned(&self, message: &Message) -> bool {
        let Message::Assistant(parts) = message else { return false };
        parts.iter().any(|part| matches!(part, Part::Native(it) if is_for(it, &self.native_api) && has_reasoning(&it.data)))
    }

    fn write_settings(&self, settings: &Settings, cures: Cures, body: &mut Json) {
        // OpenAI's reasoning models refuse the old name, also behind a gateway. Others know no new one.
        let is_openai = self.server == Server::OpenAi
            || matches!(
                self.model.as_bytes(),
                [b'o', b'1'..=b'9', ..] | [b'g', b'p', b't', b'-', b'5'..=b'9', ..]
            );
        // A project at OpenAI can be set to keep whatever does not say otherwise. Others refuse the field.
        let may_store = is_openai || self.model.starts_with("gpt-") && !self.model.starts_with("gpt-oss");
        body.optional("store", (may_store && !cures.has(Cure::NoStoreField)).then_some(false));
        let has_new_limit = is_openai || cures.has(Cure::NewTokenLimit);
        body.optional(
            if has_new_limit { "max_completion_tokens" } else { "max_tokens" },
            settings.max_tokens,
        )
        .optional(if self.server == Server::Mistral { "random_seed" } else { "seed" }, settings.seed)
        .optional("temperature", settings.temperature)
        .optional("top_p", settings.top_p)
        .optional("stop", settings.stop_sequences())
        .optional("reasoning_effort", effort(settings, cures))
        .optional("prompt_cache_key", settings.cache_key.as_ref());
        if !settings.hosted_tools.is_empty() {
            body.key("web_search_options").raw("{}");
        }
    }

    fn write_assistant(&self, messages: &mut Json, pieces: &[Piece<'_>], all_reason: bool) {
        messages.object(|message| {
            // Some servers refuse a missing or null content, and none an empty one.
            message.field("role", "assistant").field("content", joined_text(pieces));
            let native = pieces.iter().rev().find_map(Piece::native);
            message.fields(native);
            if all_reason && !native.is_some_and(has_reasoning) {
                // Kimi takes an empty one for none.
                message.field("reasoning_content", " ");
            }
            if pieces.iter().any(|piece| matches!(piece, Piece::Call(..))) {
                message
                    .key("tool_calls")
                    .array(|calls| pieces.iter().for_each(|piece| self.write_call(calls, piece)));
            }
        });
    }

    fn write_call(&self, calls: &mut Json, piece: &Piece<'_>) {
        let Piece::Call(call, note) = piece else { return };
        calls.object(|entry| {
            entry.field("id", self.call_id(&call.id)).field("type", "function").fields(*note);
            entry.key("function").object(|function| {
                function.field("name", names::tool(&call.name)).field("arguments", arguments_object(call));
            });
        });
    }

    /// A result can only be text, so its media follow in a user's message.
    fn write_user(&self, messages: &mut Json, pieces: &[Piece<'_>]) {
        let mut has_results = false;
        let mut has_text = false;
        let mut has_media = false;
        for piece in pieces {
            match piece {
                Piece::Result(result, text, media) => {
                    has_results = true;
                    has_media |= !media.is_empty();
                    messages.object(|message| {
                        let id = self.call_id(&result.call_id);
                        message.field("role", "tool").field("tool_call_id", id).field("content", text);
                    });
                }
                Piece::Media(_) => has_media = true,
                _ => has_text = true,
            }
        }
        if has_results && (has_text || has_media) && self.server == Server::Mistral {
            // Mistral refuses a user's message straight after a tool's.
            write_plain(messages, "assistant", NOTED);
        }
        if has_media {
            messages.object(|message| {
                message.field("role", "user").key("content");
                message.array(|content| pieces.iter().for_each(|piece| write_content(content, piece)));
            });
        } else if has_text {
            write_plain(messages, "user", &joined_text(pieces));
        }
    }

    /// Any characters are kept, since some models read the tool's name out of the id.
    fn call_id<'a>(&self, id: &'a str) -> Cow<'a, str> {
        match self.server {
            Server::Mistral if id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                id.into()
            }
            Server::Mistral => names::digest(id, 9).into(),
            _ if (1..=MAX_CALL_ID).contains(&id.len()) => id.into(),
            _ => names::legal(id, b"", MAX_CALL_ID),
        }
    }
}

fn write_plain(messages: &mut Json, role: &str, text: &str) {
    messages.object(|message| _ = message.field("role", role).field("content", text));
}

fn has_reasoning(fields: &Value) -> bool {
    fields.get("reasoning_content").is_some()
}

fn write_content(content: &mut Json, piece: &Piece<'_>) {
    let write_text = |content: &mut Json, text: &str| {
        content.object(|part| _ = part.field("type", "text").field("text", text))
    };
    match piece {
        Piece::Text(text, _) => write_text(content, text),
        Piece::Media(media) => write_media(content, media),
        Piece::Result(result, _, media) if !media.is_empty() => {
            write_text(content, &attachment_heading(result));
            media.iter().for_each(|media| write_media(content, media));
        }
        _ => {}
    }
}

fn write_media(content: &mut Json, media: &Media) {
    content.object(|part| {
        if media.is_image() {
            part.field("type", "image_url")
                .key("image_url")
                .object(|image| _ = image.field("url", DataUrl(media)));
        } else {
            part.field("type", "file").key("file").object(|file| {
                file.field("filename", media.name().unwrap_or("document.pdf"))
                    .field("file_data", DataUrl(media));
            });
        }
    });
}
