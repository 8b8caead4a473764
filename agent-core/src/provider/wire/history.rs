//! The history as every API wants it: the two sides take turns, and nothing is blank.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::message::{Content, Media, Message, Native, Part, ToolCall, ToolResult};
use crate::model::dialect::names;
use crate::model::{ModelError, ModelErrorKind};

/// The model's turn between results and a prompt, for the APIs that refuse the two together.
pub(crate) const NOTED: &str = "Noted.";

/// One thing to send.
#[derive(Clone)]
pub(crate) enum Piece<'a> {
    /// Text, with the fields that the API attached to it.
    Text(Cow<'a, str>, Option<&'a Value>),
    /// Media that the API takes.
    Media(&'a Media),
    /// A call, with the fields that the API attached to it.
    Call(&'a ToolCall, Option<&'a Value>),
    /// A result, with its text and the media that the API takes.
    Result(&'a ToolResult, Cow<'a, str>, Vec<&'a Media>),
    /// A block of the API's own.
    Native(&'a Value),
}

impl<'a> Piece<'a> {
    pub(crate) fn native(&self) -> Option<&'a Value> {
        if let Self::Native(block) = self { Some(block) } else { None }
    }

    pub(crate) fn is_result(&self) -> bool {
        matches!(self, Self::Result(..))
    }
}

/// Fields that an API attached to a text or a call, such as a signature. They are kept in a
/// [`Part::Native`] just before it, so that the text or call itself stays neutral.
#[derive(Clone, Copy)]
pub(crate) enum Note {
    ForText,
    ForCall,
}

impl Note {
    fn key(self) -> &'static str {
        match self {
            Self::ForText => "for_text",
            Self::ForCall => "for_call",
        }
    }

    pub(crate) fn part(self, api: &str, fields: Value) -> Part {
        Part::Native(Native::new(api, json!({ self.key(): fields })))
    }

    fn read(self, native: Option<&Value>) -> Option<&Value> {
        native?.get(self.key())
    }
}

pub(crate) struct Turns<'a> {
    pieces: Vec<Piece<'a>>,
    /// Whether each turn is the model's, and where its pieces end.
    turns: Vec<(bool, usize)>,
}

impl<'a> Turns<'a> {
    /// The turns for the API called `api`, which takes the media that `takes` says.
    pub(crate) fn new(
        messages: &'a [Message],
        api: &str,
        takes: fn(&Media) -> bool,
    ) -> Result<Self, ModelError> {
        let mut all =
            Self { pieces: Vec::with_capacity(messages.len()), turns: Vec::with_capacity(messages.len()) };
        for (position, message) in (1..).zip(messages) {
            if matches!(message, Message::User(_)) {
                all.drop_abandoned_work();
            }
            let start = all.pieces.len();
            match message {
                Message::User(contents) => all.add_user(contents, takes, position == messages.len())?,
                Message::Assistant(parts) => all.add_assistant(parts, api),
                Message::ToolResults(results) => all.pieces.extend(results.iter().map(|r| result(r, takes))),
            }
            let is_model = matches!(message, Message::Assistant(_));
            match all.turns.last_mut() {
                Some((side, end)) if *side == is_model => *end = all.pieces.len(),
                _ if all.pieces.len() > start => all.turns.push((is_model, all.pieces.len())),
                _ => {}
            }
        }
        Ok(all)
    }

    /// Whether each turn is the model's, and its pieces, of which there is at least one.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (bool, &[Piece<'a>])> {
        let mut start = 0;
        self.turns
            .iter()
            .map(move |&(is_model, end)| (is_model, &self.pieces[std::mem::replace(&mut start, end)..end]))
    }

    /// A turn that was paused and never continued ends with a hosted call, which is refused without its result.
    fn drop_abandoned_work(&mut self) {
        let is_unfinished = |block: &Value| block["type"] == "server_tool_use" || is_reasoning(block);
        while self
            .pieces
            .pop_if(|piece| matches!(piece, Piece::Native(block) if is_unfinished(block)))
            .is_some()
        {}
        let length = self.pieces.len();
        if matches!(self.turns.as_slice(), [.., (_, start), _] if *start == length) {
            self.turns.pop();
        } else if let Some((_, end)) = self.turns.last_mut() {
            *end = length;
        }
    }

    /// Media that cannot be sent fail the prompt that they came with, and none after it.
    fn add_user(
        &mut self,
        contents: &'a [Content],
        takes: fn(&Media) -> bool,
        is_prompt: bool,
    ) -> Result<(), ModelError> {
        let start = self.pieces.len();
        for content in contents {
            self.pieces.push(match content {
                Content::Text(text) if text.trim().is_empty() => continue,
                Content::Text(text) => Piece::Text(text.into(), None),
                Content::Media(media) if takes(media) => Piece::Media(media),
                Content::Media(media) => match as_text(media) {
                    None if is_prompt => return Err(unsendable(media)),
                    text => Piece::Text(text.unwrap_or_else(|| unshown(media, None)).into(), None),
                },
            });
        }
        if self.pieces.len() == start {
            self.pieces.push(Piece::Text("(empty message)".into(), None));
        }
        Ok(())
    }

    fn add_assistant(&mut self, parts: &'a [Part], api: &str) {
        let start = self.pieces.len();
        let mut before = None;
        for part in parts {
            let note = before.take();
            match part {
                Part::Text(text) if !text.trim().is_empty() => {
                    self.pieces.push(Piece::Text(text.into(), Note::ForText.read(note)));
                }
                Part::ToolCall(call) => self.pieces.push(Piece::Call(call, Note::ForCall.read(note))),
                Part::Native(native) if is_for(native, api) => {
                    before = Some(&native.data);
                    if Note::ForText.read(before).or(Note::ForCall.read(before)).is_none() {
                        self.pieces.push(Piece::Native(&native.data));
                    }
                }
                _ => {}
            }
        }
        // Reasoning that led to nothing is refused: it has to be followed by what it was for.
        while self.pieces.len() > start
            && matches!(self.pieces.last(), Some(Piece::Native(data)) if is_reasoning(data))
        {
            self.pieces.pop();
        }
    }
}

/// What introduces a result's media, where they have to follow it in a user's turn.
pub(crate) fn attachment_heading(result: &ToolResult) -> String {
    format!("Attached to the result of {}:", names::tool(&result.name))
}

/// Saved conversations have items of the Responses API that do not say which host they are from.
pub(crate) fn is_for(native: &Native, api: &str) -> bool {
    native.api == api || native.api == "openai" && api.starts_with("openai@")
}

/// What the model reads in place of an attachment.
pub(crate) fn unshown(media: &Media, reason: Option<&str>) -> String {
    let reason = reason.map(|reason| format!(", since {reason}")).unwrap_or_default();
    format!("(a {} file that cannot be shown{reason})", media.media_type())
}

pub(crate) fn is_reasoning(block: &Value) -> bool {
    matches!(block["type"].as_str(), Some("reasoning" | "thinking" | "redacted_thinking"))
        || block.get("reasoningContent").is_some()
}

/// What a tool returned has happened, so media that cannot be sent is mentioned rather than refused.
fn result<'a>(result: &'a ToolResult, takes: fn(&Media) -> bool) -> Piece<'a> {
    let (sent, others): (Vec<_>, Vec<_>) = result.media.iter().partition(|media| takes(media));
    let mut text = Cow::from(&result.text);
    for media in others {
        text.to_mut().extend(["\n\n", &as_text(media).unwrap_or_else(|| unshown(media, None))]);
    }
    if text.trim().is_empty() {
        text = if sent.is_empty() { "(no output)" } else { "(see the attachment)" }.into();
    }
    Piece::Result(result, text, sent)
}

fn as_text(media: &Media) -> Option<String> {
    let kind = media.media_type();
    (kind.starts_with("text/") || kind.ends_with("json") || kind.ends_with("xml")).then(|| {
        format!(
            "Contents of {}:\n{}",
            media.name().unwrap_or("a file"),
            String::from_utf8_lossy(media.bytes())
        )
    })
}

fn unsendable(media: &Media) -> ModelError {
    let message = format!(
        "this API does not take {:?} attachments: send text, or an image or a PDF where it takes them",
        media.media_type()
    );
    ModelError::new(ModelErrorKind::BadRequest, message)
}

/// A past call's arguments as a JSON object. Servers refuse a history with anything else, so what
/// a model got wrong is quoted back inside one.
pub(crate) fn arguments_object(call: &ToolCall) -> Cow<'_, str> {
    match call.arguments.trim() {
        "" => "{}".into(),
        text if text.starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok() => text.into(),
        text => json!({"invalid_json": text}).to_string().into(),
    }
}
