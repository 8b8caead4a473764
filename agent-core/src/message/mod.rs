//! The history of a conversation, in no provider's dialect.

pub(crate) mod attachments;
mod media;

use serde::{Deserialize, Serialize};

pub use self::media::Media;

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// What a person said, and what they attached.
    User(Vec<Content>),
    /// What the model answered, in the order it came.
    Assistant(Vec<Part>),
    /// One result for each call of the turn before, in call order.
    ToolResults(Vec<ToolResult>),
}

impl Message {
    /// A user's turn of plain text.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Content::Text(text.into())])
    }

    /// The calls in it, which only a model's turn has.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        calls_in(if let Self::Assistant(parts) = self { parts } else { &[] })
    }

    /// The results in it, which only [`Message::ToolResults`] has.
    pub fn results(&self) -> &[ToolResult] {
        if let Self::ToolResults(results) = self { results } else { &[] }
    }

    /// Whether it has an image or a document, as an attachment or in a result.
    pub(crate) fn has_media(&self) -> bool {
        match self {
            Self::User(contents) => contents.iter().any(|content| matches!(content, Content::Media(_))),
            other => other.results().iter().any(|result| !result.media.is_empty()),
        }
    }
}

/// A piece of a user's turn.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Content {
    /// Plain text.
    Text(String),
    /// An image or a document.
    Media(Media),
}

/// A piece of the model's turn.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Text meant for the user.
    Text(String),
    /// Reasoning for people to read. What the provider needs back is in a [`Part::Native`].
    Reasoning(String),
    /// A call of one of the offered tools.
    ToolCall(ToolCall),
    /// A source that a hosted tool consulted.
    Citation(Citation),
    /// Something that only one API understands, such as signed reasoning.
    Native(Native),
}

pub(crate) fn calls_in(parts: &[Part]) -> impl Iterator<Item = &ToolCall> {
    parts.iter().filter_map(|part| match part {
        Part::ToolCall(call) => Some(call),
        _ => None,
    })
}

/// A call as the model made it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result. The run replaces an id that is empty or repeated.
    pub id: String,
    /// The tool's name in the catalog.
    pub name: String,
    /// The arguments as sent, which need not be valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// A call of `name` with JSON text for its arguments.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into() }
    }
}

/// What the model is told about the outcome of a call.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The id of the call that this answers.
    pub call_id: String,
    /// The name of the tool that was called.
    pub name: String,
    /// The text that the model reads. It may be empty.
    pub text: String,
    /// Whether `text` is one JSON value.
    pub is_json: bool,
    /// Whether the call failed. `text` is then a JSON object with an `error` key.
    pub is_error: bool,
    /// Images and files that came with the result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<Media>,
}

impl ToolResult {
    /// A successful result of plain text.
    pub fn new(call: &ToolCall, text: impl Into<String>) -> Self {
        Self {
            call_id: call.id.clone(),
            name: call.name.clone(),
            text: text.into(),
            is_json: false,
            is_error: false,
            media: Vec::new(),
        }
    }
}

/// A source behind an answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Citation {
    /// A URL, or the provider's id for a file.
    pub source: String,
    /// The title of the page or the name of the file.
    pub title: Option<String>,
    /// The passage that was cited.
    pub quote: Option<String>,
}

/// Data that is sent back unchanged to the API it came from, and to no other.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Native {
    /// The API that produced it, such as `anthropic`.
    pub api: String,
    /// The API's own JSON.
    pub data: serde_json::Value,
}

impl Native {
    /// Keeps `data` for the API called `api`.
    pub fn new(api: impl Into<String>, data: serde_json::Value) -> Self {
        Self { api: api.into(), data }
    }
}
