//! A request for generateContent.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{API, Gemini, hosted};
use crate::message::{Media, ToolResult};
use crate::model::dialect::{Wire, names};
use crate::model::{ModelError, Reasoning, Request, Settings, ToolChoice};
use crate::provider::wire::{Base64, Effort, Json, Piece, Style, arguments_object, attachment_heading};

/// What Google says to send for a call that its model did not make, and so did not sign.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

impl Gemini {
    pub(super) fn write_body(
        &self,
        request: &Request<'_>,
        tools: &[&Wire],
        body: &mut Json,
    ) -> Result<(), ModelError> {
        let settings = request.settings;
        let style = Style { api: API, takes, context: self.is_third_or_later() };
        if let Some(system) = request.system_prompt() {
            body.key("systemInstruction")
                .object(|content| content.key("parts").array(|parts| write_text(parts, system, None)));
        }
        body.key("contents").array(|contents| {
            contents.history(request, style, |contents, is_model, pieces| {
                if is_model { self.write_model(contents, pieces) } else { write_user(contents, pieces) }
            })
        })?;
        let hosted: Vec<_> = settings.hosted_tools.iter().map(hosted).collect::<Result<_, _>>()?;
        if !tools.is_empty() || !hosted.is_empty() {
            body.key("tools").array(|list| {
                if !tools.is_empty() {
                    list.object(|entry| {
                        entry
                            .key("functionDeclarations")
                            .array(|own| tools.iter().for_each(|tool| _ = own.raw(&tool.json)));
                    });
                }
                hosted.iter().for_each(|tool| _ = list.value(tool));
            });
        }
        let calling = calling_config(request.tool_choice);
        let is_mixed = !hosted.is_empty();
        if !tools.is_empty() && (calling.is_some() || is_mixed) {
            body.key("toolConfig").object(|config| {
                config.optional("functionCallingConfig", calling);
                config.optional("includeServerSideToolInvocations", is_mixed.then_some(true));
            });
        }
        body.key("generationConfig").object(|config| self.write_settings(config, settings));
        Ok(())
    }

    fn write_settings(&self, config: &mut Json, settings: &Settings) {
        let thinking = settings.reasoning.map(|reasoning| match reasoning {
            Reasoning::Off if self.is_third_or_later() => json!({"thinkingLevel": "LOW"}),
            Reasoning::Low | Reasoning::Medium | Reasoning::High if self.is_third_or_later() => {
                json!({"thinkingLevel": reasoning.level().to_uppercase(), "includeThoughts": true})
            }
            _ => json!({"thinkingBudget": reasoning.budget(), "includeThoughts": reasoning.budget() > 0}),
        });
        config
            .optional("maxOutputTokens", settings.max_tokens)
            .optional("temperature", settings.temperature)
            .optional("topP", settings.top_p)
            // The field is a signed 32-bit number.
            .optional("seed", settings.seed.map(|seed| seed % (1 << 31)))
            .optional("stopSequences", settings.stop_sequences())
            .optional("thinkingConfig", thinking);
    }

    fn write_model(&self, contents: &mut Json, pieces: &[Piece<'_>]) {
        // Only the first call of a turn has a signature.
        let mut needs_signature = self.is_third_or_later();
        write_content(contents, "model", |parts| {
            for piece in pieces {
                match piece {
                    Piece::Native(part) => _ = parts.value(part),
                    Piece::Text(text, note) => write_text(parts, text, *note),
                    Piece::Call(call, note) => parts.object(|part| {
                        part.key("functionCall").object(|function| {
                            function.optional("id", call_id(&call.id)).field("name", names::tool(&call.name));
                            function.key("args").raw(&arguments_object(call));
                        });
                        let is_unsigned = std::mem::take(&mut needs_signature) && note.is_none();
                        part.fields(*note)
                            .optional("thoughtSignature", is_unsigned.then_some(FOREIGN_SIGNATURE));
                    }),
                    Piece::Media(_) | Piece::Result(..) => {}
                }
            }
        });
    }
}

fn takes(media: &Media) -> bool {
    let kind = media.media_type();
    matches!(
        kind,
        "image/png" | "image/jpeg" | "image/webp" | "image/heic" | "image/heif" | "application/pdf"
    ) || kind.starts_with("audio/")
        || kind.starts_with("video/")
}

fn call_id(id: &str) -> Option<Cow<'_, str>> {
    (!id.is_empty()).then(|| names::legal(id, b"_-", 64))
}

fn calling_config(choice: &ToolChoice) -> Option<Value> {
    match choice {
        ToolChoice::Auto => None,
        ToolChoice::None => Some(json!({"mode": "NONE"})),
        ToolChoice::Required => Some(json!({"mode": "ANY"})),
        ToolChoice::Tool(name) => Some(json!({"mode": "ANY", "allowedFunctionNames": [names::tool(name)]})),
    }
}

fn write_content(contents: &mut Json, role: &str, write: impl FnOnce(&mut Json)) {
    contents.object(|content| content.field("role", role).key("parts").array(write));
}

/// The turn after calls must hold their responses and nothing else, so the rest has a turn of its own.
fn write_user(contents: &mut Json, pieces: &[Piece<'_>]) {
    if pieces.iter().any(Piece::is_result) {
        write_content(contents, "user", |parts| {
            for piece in pieces {
                if let Piece::Result(result, text, _) = piece {
                    parts.object(|part| {
                        part.key("functionResponse").object(|fields| write_response(fields, result, text))
                    });
                }
            }
        });
    }
    if pieces.iter().all(|piece| matches!(piece, Piece::Result(_, _, media) if media.is_empty())) {
        return;
    }
    write_content(contents, "user", |parts| {
        for piece in pieces {
            match piece {
                Piece::Text(text, _) => write_text(parts, text, None),
                Piece::Media(media) => write_media(parts, media),
                Piece::Result(result, _, media) if !media.is_empty() => {
                    write_text(parts, &attachment_heading(result), None);
                    media.iter().for_each(|media| write_media(parts, media));
                }
                _ => {}
            }
        }
    });
}

fn write_response(fields: &mut Json, result: &ToolResult, text: &str) {
    fields.optional("id", call_id(&result.call_id)).field("name", names::tool(&result.name)).key("response");
    // Gemini takes a `$ref` key anywhere in a response for the name of an attachment.
    let is_json = (result.is_json || result.is_error)
        && !text.contains("\"$ref\"")
        && serde_json::from_str::<IgnoredAny>(text).is_ok();
    match (result.is_error, is_json) {
        (true, true) if text.starts_with("{\"error\"") => _ = fields.raw(text),
        (is_error, _) => fields.object(|response| {
            response.key(if is_error { "error" } else { "output" });
            if is_json {
                response.raw(text)
            } else {
                response.value(text)
            };
        }),
    }
}

fn write_text(parts: &mut Json, text: &str, note: Option<&Value>) {
    parts.object(|part| _ = part.field("text", text).fields(note));
}

fn write_media(parts: &mut Json, media: &Media) {
    parts.object(|part| {
        part.key("inlineData")
            .object(|data| _ = data.field("mimeType", media.media_type()).field("data", Base64(media)));
    });
}
