//! What a model is asked.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Declaration, Settings};
use crate::BoxFuture;
use crate::message::Message;

/// One request for a turn. It borrows the history and the declarations, so it costs nothing to make.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The system prompt, or the empty string.
    pub system: &'a str,
    /// The history, which starts with a user's turn and has a result for every call.
    pub messages: &'a [Message],
    /// The tools on offer.
    pub tools: &'a [Declaration],
    /// Whether the model must call one.
    pub tool_choice: &'a ToolChoice,
    /// How to generate.
    pub settings: &'a Settings,
    /// Where to send text as it is generated, when the run is streamed.
    pub deltas: Option<&'a dyn DeltaSink>,
    #[cfg(feature = "_http")]
    pub(crate) last_sent: Option<&'a super::LastSent>,
    /// All the messages of the run's conversation, which only grows while the run lasts.
    #[cfg(feature = "_http")]
    pub(crate) conversation: &'a [Message],
}

impl<'a> Request<'a> {
    /// An unstreamed request with no system prompt and no tools. Set the other fields as needed.
    pub fn new(messages: &'a [Message], settings: &'a Settings) -> Self {
        Self {
            system: "",
            messages,
            tools: &[],
            tool_choice: &ToolChoice::Auto,
            settings,
            deltas: None,
            #[cfg(feature = "_http")]
            last_sent: None,
            #[cfg(feature = "_http")]
            conversation: &[],
        }
    }

    /// Where in the conversation the messages begin, if they are its own and not a copy that may have been edited.
    #[cfg(feature = "_http")]
    pub(crate) fn start_in_conversation(&self) -> Option<usize> {
        let start = self.conversation.len().checked_sub(self.messages.len())?;
        std::ptr::eq(&self.conversation[start..], self.messages).then_some(start)
    }

    /// The messages that may have media or a native part, so that a search for those need not read a long history
    /// in every cycle.
    #[cfg(feature = "_http")]
    pub(crate) fn after_plain_messages(&self) -> &[Message] {
        let Some((memory, start)) = self.last_sent.zip(self.start_in_conversation()) else {
            return self.messages;
        };
        &self.conversation[memory.plain_messages(self.conversation).max(start)..]
    }
}

impl fmt::Debug for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("system", &self.system)
            .field("messages", &self.messages)
            .field("tools", &self.tools)
            .field("tool_choice", &self.tool_choice)
            .finish_non_exhaustive()
    }
}

/// Whether the model may, must or must not call a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// The tools stay declared, but none may be called.
    None,
    /// Some tool must be called.
    Required,
    /// This tool must be called.
    Tool(String),
}

/// A piece of a reply that is still being generated.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delta {
    /// More of the answer.
    Text(String),
    /// More of the reasoning.
    Reasoning(String),
}

/// Receives the pieces of a streamed reply.
pub trait DeltaSink: Send + Sync {
    /// Passes a piece on. The future waits while the reader is behind.
    fn send(&self, delta: Delta) -> BoxFuture<'_, ()>;

    /// Says what the reply has cost so far, which is what counts if it never ends.
    fn report_usage(&self, _usage: super::Usage) {}
}
