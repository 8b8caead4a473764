//! A request for Ollama's chat API.

use serde_json::Value;

use super::{API, Ollama};
use crate::message::Media;
use crate::model::dialect::{Wire, names};
use crate::model::{ModelError, Reasoning, Request, ToolChoice};
use crate::provider::openai::joined_text;
use crate::provider::wire::{
    Base64, Effort, Json, Piece, Style, arguments_object, attachment_heading, is_common_image,
};

impl Ollama {
    pub(super) fn write_body(
        &self,
        request: &Request<'_>,
        tools: &[&Wire],
        body: &mut Json,
    ) -> Result<(), ModelError> {
        let settings = request.settings;
        let style = Style { api: API, takes: is_common_image, context: () };
        body.field("model", &self.model).key("messages").array(|messages| {
            if let Some(system) = request.system_prompt() {
                write_message(messages, "system", system, &[]);
            }
            messages.history(request, style, |messages, is_model, pieces| {
                if is_model { write_assistant(messages, pieces) } else { write_user(messages, pieces) }
            })
        })?;
        // Ollama has no way to declare tools and forbid them.
        if !tools.is_empty() && *request.tool_choice != ToolChoice::None {
            body.key("tools").array(|list| tools.iter().for_each(|tool| _ = list.raw(&tool.json)));
        }
        // The first makes a history that does not fit an error. The second ends a reply that fills the context.
        body.field("truncate", false).field("shift", false);
        body.field("stream", request.deltas.is_some());
        body.optional("think", settings.reasoning.map(|reasoning| self.think(reasoning)));
        body.key("options").object(|options| {
            options
                .optional("num_predict", settings.max_tokens)
                .optional("temperature", settings.temperature)
                .optional("top_p", settings.top_p)
                .optional("seed", settings.seed)
                .optional("stop", settings.stop_sequences());
        });
        Ok(())
    }

    /// gpt-oss takes only levels, and the other models only on or off.
    fn think(&self, reasoning: Reasoning) -> Value {
        match (self.model.contains("gpt-oss"), reasoning.budget()) {
            (true, 0) => "low".into(),
            (true, _) => reasoning.level().into(),
            (false, budget) => (budget > 0).into(),
        }
    }
}

fn write_assistant(messages: &mut Json, pieces: &[Piece<'_>]) {
    messages.object(|message| {
        message.field("role", "assistant").field("content", joined_text(pieces));
        message.fields(pieces.iter().rev().find_map(Piece::native));
        if pieces.iter().any(|piece| matches!(piece, Piece::Call(..))) {
            message.key("tool_calls").array(|calls| pieces.iter().for_each(|piece| write_call(calls, piece)));
        }
    });
}

fn write_call(calls: &mut Json, piece: &Piece<'_>) {
    let Piece::Call(call, _) = piece else { return };
    calls.object(|entry| {
        entry.field("id", &call.id).key("function").object(|function| {
            function.field("name", names::tool(&call.name)).key("arguments").raw(&arguments_object(call));
        });
    });
}

/// Few templates show a result's images, so they follow in a user's message.
fn write_user(messages: &mut Json, pieces: &[Piece<'_>]) {
    for piece in pieces {
        let Piece::Result(result, text, _) = piece else { continue };
        messages.object(|message| {
            message.field("role", "tool").field("content", text);
            message.field("tool_name", names::tool(&result.name)).field("tool_call_id", &result.call_id);
        });
    }
    let mut attached = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Result(result, _, images) if !images.is_empty() => {
                write_message(messages, "user", &attachment_heading(result), images);
            }
            Piece::Media(image) => attached.push(*image),
            _ => {}
        }
    }
    if !pieces.iter().all(Piece::is_result) {
        write_message(messages, "user", &joined_text(pieces), &attached);
    }
}

fn write_message(messages: &mut Json, role: &str, text: &str, images: &[&Media]) {
    messages.object(|message| {
        message.field("role", role).field("content", text);
        if !images.is_empty() {
            message.key("images").array(|list| images.iter().for_each(|image| _ = list.value(Base64(image))));
        }
    });
}
