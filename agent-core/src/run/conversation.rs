//! A history that outlives one run.

use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::catalog::Approvals;
use crate::id::digest;
use crate::message::{Content, Message, Part, ToolResult, calls_in};
use crate::tool::ToolError;
use crate::version::{Version, is_default};

/// Leaves room, within the 128 tools that OpenAI takes, for the ones that are always offered.
pub(crate) const MOST_LOADED: usize = 96;
const MOST_KEPT_BYTES: usize = 32 << 20;

/// The history that runs continue, one after another. It is always valid to send to a model.
///
/// It is a cheap clone, and serialises to a versioned form that every later release reads.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Conversation {
    version: Version<2>,
    pub(super) messages: Arc<Vec<Message>>,
    /// The tools that have succeeded, which `after` asks about even once their calls are trimmed away.
    pub(crate) succeeded: BTreeSet<String>,
    /// The tools that searches have found, oldest first.
    pub(crate) loaded: Vec<String>,
    /// The tools that a person has approved with `always`.
    #[serde(skip_serializing_if = "is_default")]
    approved: Approvals,
    #[serde(skip)]
    pub(crate) full_results: FullResults,
}

/// Messages that no model could be sent.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("message {position} of the history {fault}")]
pub struct ConversationError {
    position: usize,
    fault: String,
}

agent_text::debug_as_display!(ConversationError);

impl Conversation {
    /// A conversation in which nothing has been said.
    pub fn new() -> Self {
        Self::default()
    }

    /// A conversation with this history. A call that has no result gets one that says it was
    /// interrupted, and is not run again.
    pub fn from_messages(messages: Vec<Message>) -> Result<Self, ConversationError> {
        let messages = paired(messages)?;
        let results = messages.iter().flat_map(Message::results);
        let succeeded = results.filter(|result| !result.is_error).map(|result| result.name.clone()).collect();
        Ok(Self { messages: Arc::new(messages), succeeded, ..Self::default() })
    }

    /// The history, oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Whether a model would have something to answer after `prompt`.
    pub(crate) fn can_be_asked(&self, prompt: &[Content]) -> bool {
        !prompt.is_empty() || !matches!(self.messages.last(), None | Some(Message::Assistant(_)))
    }

    pub(crate) fn messages_mut(&mut self) -> &mut Vec<Message> {
        Arc::make_mut(&mut self.messages)
    }

    pub(crate) fn approved(&self) -> &Approvals {
        &self.approved
    }

    pub(crate) fn grant(&mut self, approvals: Approvals) {
        self.approved.extend(approvals);
        self.version = Version::second_if(!self.approved.is_empty());
    }

    /// New tools go last, so that the declarations before them stay in a provider's prompt cache.
    pub(super) fn load(&mut self, tools: Vec<String>) {
        let new: Vec<String> = tools.iter().filter(|tool| !self.loaded.contains(tool)).cloned().collect();
        self.loaded.extend(new);
        let mut excess = self.loaded.len().saturating_sub(MOST_LOADED);
        self.loaded.retain(|tool| {
            let is_dropped = excess > 0 && !tools.contains(tool);
            excess -= usize::from(is_dropped);
            !is_dropped
        });
    }
}

impl PartialEq for Conversation {
    fn eq(&self, other: &Self) -> bool {
        self.messages == other.messages
            && self.succeeded == other.succeeded
            && self.loaded == other.loaded
            && self.approved == other.approved
    }
}

impl<'de> Deserialize<'de> for Conversation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename = "Conversation")]
        struct Saved {
            version: Version<2>,
            messages: Vec<Message>,
            #[serde(default)]
            succeeded: BTreeSet<String>,
            #[serde(default)]
            loaded: Vec<String>,
            #[serde(default)]
            approved: Approvals,
        }

        let Saved { version, messages, succeeded, loaded, approved } = Saved::deserialize(deserializer)?;
        let mut conversation = Self::from_messages(messages).map_err(de::Error::custom)?;
        conversation.succeeded.extend(succeeded);
        Ok(Self { version, loaded, approved, ..conversation })
    }
}

/// The same messages, with exactly one result for each call, in call order.
fn paired(messages: Vec<Message>) -> Result<Vec<Message>, ConversationError> {
    let mut history = Vec::with_capacity(messages.len());
    let mut messages = messages.into_iter().zip(1..).peekable();
    while let Some((message, position)) = messages.next() {
        let refuse = |fault: &str| Err(ConversationError { position, fault: fault.to_owned() });
        let results = match &message {
            Message::User(_) => Vec::new(),
            _ if position == 1 => return refuse("is not a user's, and a history has to begin with one"),
            Message::ToolResults(_) => return refuse("has results, but does not follow the calls"),
            Message::Assistant(parts) => {
                let given = match messages.next_if(|(next, _)| matches!(next, Message::ToolResults(_))) {
                    Some((Message::ToolResults(given), _)) => given,
                    _ => Vec::new(),
                };
                answers(parts, given).map_err(|fault| ConversationError { position: position + 1, fault })?
            }
        };
        history.push(message);
        history.extend((!results.is_empty()).then_some(Message::ToolResults(results)));
    }
    Ok(history)
}

fn answers(parts: &[Part], given: Vec<ToolResult>) -> Result<Vec<ToolResult>, String> {
    let mut given = VecDeque::from(given);
    let results = calls_in(parts).map(|call| {
        let found = given.iter().position(|result| result.call_id == call.id);
        found.and_then(|found| given.remove(found)).unwrap_or_else(|| ToolError::lost().to_result(call))
    });
    let results = results.collect();
    match given.front() {
        Some(extra) => Err(format!("has a result for {:?}, which is not a call before it", extra.call_id)),
        None => Ok(results),
    }
}

/// The whole text of the latest results that were cut, for the model to page through.
#[derive(Clone, Default)]
pub(crate) struct FullResults(Arc<Mutex<VecDeque<FullResult>>>);

struct FullResult {
    id: String,
    whole: Arc<str>,
    page_size: usize,
}

impl FullResults {
    /// Returns the result's id, unless it alone is larger than the store.
    pub(crate) fn keep(&self, whole: &Arc<str>, page_size: usize) -> Option<String> {
        let room = MOST_KEPT_BYTES.checked_sub(whole.len())?;
        let mut results = self.results();
        let mut used: usize = results.iter().map(|result| result.whole.len()).sum();
        while used > room {
            used -= results.pop_front()?.whole.len();
        }
        // The letter keeps a model from sending the id back as a number. A digest is the same in a
        // replayed run, and never names another result after a restore, as a count would.
        let id = format!("r{}", digest(whole, 8));
        results.push_back(FullResult { id: id.clone(), whole: whole.clone(), page_size });
        Some(id)
    }

    /// The text, and how much of it one page may have.
    pub(crate) fn get(&self, id: &str) -> Option<(Arc<str>, usize)> {
        let results = self.results();
        results.iter().find(|result| result.id == id).map(|result| (result.whole.clone(), result.page_size))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.results().is_empty()
    }

    fn results(&self) -> MutexGuard<'_, VecDeque<FullResult>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for FullResults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.results().iter().map(|result| &result.id)).finish()
    }
}
