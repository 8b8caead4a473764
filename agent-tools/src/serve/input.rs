//! All that the server takes from a request, in no protocol's words.

use agent_core::message::{Content, Media};

use super::answers::Answer;
use super::refusal::Refusal;

const LONGEST_ID: usize = 256;
/// For a message's text, an answer and the result of a client's tool.
const LONGEST_TEXT: usize = 1 << 20;
const MOST_ATTACHMENTS: usize = 20;

#[derive(Default)]
pub(super) struct Input {
    pub(super) prompt: Option<Prompt>,
    pub(super) answers: Vec<Answer>,
}

pub(super) struct Prompt {
    pub(super) id: String,
    pub(super) text: String,
    pub(super) attachments: Vec<Media>,
    pub(super) if_known: IfKnown,
}

/// What a prompt means whose id the conversation already has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfKnown {
    /// The request came twice, and nothing may be done twice.
    Repeat,
    Edit,
    Regenerate,
}

impl Prompt {
    pub(super) fn new(
        id: Option<String>,
        texts: &[String],
        attachments: Vec<Media>,
        if_known: IfKnown,
    ) -> Result<Self, Refusal> {
        let id = id.unwrap_or_else(new_id);
        check_id(&id, "message")?;
        let text = texts.join("\n\n");
        check_length(&text, "The message")?;
        if attachments.len() > MOST_ATTACHMENTS {
            let message = format!("The message has more than the limit of {MOST_ATTACHMENTS} attachments.");
            return Err(Refusal::too_large(message));
        }
        if text.trim().is_empty() && attachments.is_empty() {
            return Err(Refusal::bad("The message is empty."));
        }
        Ok(Self { id, text, attachments, if_known })
    }

    pub(super) fn says(&self, saved: &[Content]) -> bool {
        let text = (!self.text.trim().is_empty()).then(|| Content::Text(self.text.clone()));
        text.into_iter().chain(self.attachments.iter().cloned().map(Content::Media)).eq(saved.iter().cloned())
    }
}

pub(super) fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

pub(super) fn check_id(id: &str, of: &str) -> Result<(), Refusal> {
    match id.len() {
        1..=LONGEST_ID => Ok(()),
        _ => Err(Refusal::bad(format!("The id of a {of} has to have from 1 to {LONGEST_ID} bytes."))),
    }
}

pub(super) fn check_length(text: &str, what: &str) -> Result<(), Refusal> {
    match text.len() {
        ..=LONGEST_TEXT => Ok(()),
        _ => Err(Refusal::too_large(format!("{what} has more than the limit of {LONGEST_TEXT} bytes."))),
    }
}
