//! A request for Converse.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::Bedrock;
use super::layout::Layout;
use crate::message::{Media, ToolResult};
use crate::model::dialect::{Wire, names};
use crate::model::{Declaration, ModelError, Request, ToolChoice};
use crate::provider::api::Api;
use crate::provider::claude::cache_mark;
use crate::provider::wire::{
    Base64, Effort, Json, Piece, Turns, is_common_image, wire_arguments, write_tools,
};

/// The makers whose models refuse `status` on a result. The result's text says that it is an error.
const WITHOUT_STATUS: [&str; 5] = ["meta.", "mistral.", "writer.", "cohere.", "ai21."];

impl Bedrock {
    pub(super) fn write_body(
        &self,
        request: &Request<'_>,
        wires: &[&Wire],
        body: &mut Json,
    ) -> Result<(), ModelError> {
        let settings = request.settings;
        let turns = Turns::new(request.messages, self.native_api(), |media| {
            is_common_image(media) || document_format(media).is_some()
        })?;
        let mark = cache_mark(settings, "default").map(|mark| json!({"cachePoint": mark}));
        // Converse has no way to declare tools and forbid them.
        let has_tools = (!wires.is_empty() || !settings.hosted_tools.is_empty())
            && *request.tool_choice != ToolChoice::None;
        let has_status = !WITHOUT_STATUS.iter().any(|maker| self.model.contains(maker));
        let mut writer = Writer { tools: request.tools, wires, has_tools, has_status, documents: 0 };

        if let Some(system) = request.system_prompt() {
            body.key("system").array(|blocks| {
                write_text(blocks, system);
                mark.iter().for_each(|mark| _ = blocks.value(mark));
            });
        }
        let layout = Layout::of(&self.model, self.claude.is_known());
        let turns = turns.iter().flat_map(|(is_model, pieces)| layout.arrange(is_model, pieces, has_tools));
        body.key("messages").array(|messages| {
            let mut turns = turns.peekable();
            while let Some((is_model, pieces)) = turns.next() {
                messages.object(|message| {
                    message.field("role", if is_model { "assistant" } else { "user" });
                    message.key("content").array(|blocks| {
                        writer.write_turn(blocks, &pieces);
                        mark.iter()
                            .filter(|_| turns.peek().is_none())
                            .for_each(|mark| _ = blocks.value(mark));
                    });
                });
            }
        });
        if has_tools {
            body.key("toolConfig").object(|config| {
                write_tools(config, wires, settings, |tool| self.hosted(tool))?;
                config.optional("toolChoice", tool_choice(request.tool_choice));
                Ok::<_, ModelError>(())
            })?;
        }
        self.write_settings(body, request);
        Ok(())
    }

    fn write_settings(&self, body: &mut Json, request: &Request<'_>) {
        let settings = request.settings;
        let mut max_tokens = settings.max_tokens;
        // Bedrock's own default can be as low as 4,096, with the thinking in it.
        if self.claude.since(4, 5) || self.claude.is_known() && settings.reasoning.is_some() {
            max_tokens = Some(self.claude.max_tokens(request));
            body.optional("additionalModelRequestFields", self.claude.thinking(settings));
        } else if let Some(reasoning) = settings.reasoning.filter(|reasoning| reasoning.budget() > 0) {
            body.field("outputConfig", json!({"effort": reasoning.level()}));
        }
        body.key("inferenceConfig").object(|config| {
            config.optional("maxTokens", max_tokens).optional("temperature", settings.temperature);
            config.optional("topP", settings.top_p).optional("stopSequences", settings.stop_sequences());
        });
    }
}

fn tool_choice(choice: &ToolChoice) -> Option<Value> {
    match choice {
        ToolChoice::Auto | ToolChoice::None => None,
        ToolChoice::Required => Some(json!({"any": {}})),
        ToolChoice::Tool(name) => Some(json!({"tool": {"name": names::tool(name)}})),
    }
}

struct Writer<'a> {
    tools: &'a [Declaration],
    wires: &'a [&'a Wire],
    /// Without tools, Converse refuses calls and results, so they are told as text.
    has_tools: bool,
    has_status: bool,
    documents: usize,
}

impl Writer<'_> {
    fn write_turn(&mut self, blocks: &mut Json, pieces: &[Piece<'_>]) {
        for piece in pieces {
            match piece {
                Piece::Text(text, _) => write_text(blocks, text),
                Piece::Media(media) => self.write_media(blocks, media),
                Piece::Native(block) if self.has_tools || block.get("reasoningContent").is_some() => {
                    _ = blocks.value(block)
                }
                Piece::Native(block) => write_text(blocks, &block.to_string()),
                Piece::Call(call, _) => {
                    let name = names::tool(&call.name);
                    let input = wire_arguments(call, self.tools, self.wires);
                    if self.has_tools {
                        write_member(blocks, "toolUse", |fields| {
                            fields
                                .field("toolUseId", call_id(&call.id))
                                .field("name", name)
                                .key("input")
                                .raw(&input);
                        });
                    } else {
                        write_text(blocks, &format!("(Called {name} with {input})"));
                    }
                }
                Piece::Result(result, text, media) => self.write_result(blocks, result, text, media),
            }
        }
        // A document is refused in a message that has no text.
        let is_document = |piece: &Piece<'_>| matches!(piece, Piece::Media(media) if !media.is_image());
        if pieces.iter().any(is_document) && !pieces.iter().any(|piece| matches!(piece, Piece::Text(..))) {
            write_text(blocks, "(see the attachment)");
        }
    }

    /// JSON goes as text too, which every model takes and which need not be an object.
    fn write_result(&mut self, blocks: &mut Json, result: &ToolResult, text: &str, media: &[&Media]) {
        if !self.has_tools {
            write_text(blocks, &format!("(Result of {}: {text})", names::tool(&result.name)));
            return media.iter().for_each(|media| self.write_media(blocks, media));
        }
        write_member(blocks, "toolResult", |fields| {
            fields.field("toolUseId", call_id(&result.call_id));
            fields.optional("status", (result.is_error && self.has_status).then_some("error"));
            fields.key("content").array(|content| {
                write_text(content, text);
                media.iter().for_each(|media| self.write_media(content, media));
            });
        });
    }

    fn write_media(&mut self, blocks: &mut Json, media: &Media) {
        let document = document_format(media);
        write_member(blocks, if document.is_some() { "document" } else { "image" }, |fields| {
            if document.is_some() {
                // Names must differ and allow few characters, and AWS advises a neutral one.
                self.documents += 1;
                fields.field("name", format!("Document {}", self.documents));
            }
            fields.field("format", document.unwrap_or(media.media_type().trim_start_matches("image/")));
            fields.key("source").object(|source| _ = source.field("bytes", Base64(media)));
        });
    }
}

fn document_format(media: &Media) -> Option<&'static str> {
    Some(match media.media_type() {
        "application/pdf" => "pdf",
        "application/msword" => "doc",
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document" => "docx",
        "application/vnd.ms-excel" => "xls",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet" => "xlsx",
        _ => return None,
    })
}

fn call_id(id: &str) -> Cow<'_, str> {
    // The API also allows `.` and `:`, which Claude behind it does not.
    names::legal(id, b"_-", 64)
}

/// One member of a union, as in `{"toolUse": {..}}`.
fn write_member(blocks: &mut Json, name: &'static str, write: impl FnOnce(&mut Json)) {
    blocks.object(|block| block.key(name).object(write));
}

fn write_text(blocks: &mut Json, text: &str) {
    blocks.object(|block| _ = block.field("text", text));
}
