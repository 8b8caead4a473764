//! All that was said, over any number of runs.

use std::borrow::Cow;
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::shortening::{BYTES_PER_TOKEN, weight};
use super::window::{Window, is_results, is_user};
use super::{Compaction, FullResults, Marks, Trust};
use crate::catalog::Approvals;
use crate::id::Id;
use crate::message::{Content, Message, Part, ToolResult, calls_in};
use crate::tool::ToolError;
use crate::version::{Grown, Version, is_default};

/// Leaves room, within the 128 tools that OpenAI takes, for the ones that are always offered.
pub(crate) const MOST_LOADED: usize = 96;

/// In bytes.
const SHORT_HISTORY: usize = 4096;

/// The messages that runs continue, one after another, and the window on them that a model is sent.
///
/// It is a cheap clone, and serialises to a versioned form that every later release reads.
///
/// ```
/// use agent_core::testing::ScriptedModel;
/// use agent_core::{Agent, Conversation};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::builder(ScriptedModel::new().text("Hello, Ada.").text("Ada.")).build()?;
/// let mut conversation = Conversation::new();
/// agent.run("I am Ada").continuing(&mut conversation).await?;
/// agent.run("Who am I?").continuing(&mut conversation).await?;
/// assert_eq!(conversation.messages().len(), 4);
///
/// let saved = serde_json::to_string(&conversation)?;
/// assert_eq!(serde_json::from_str::<Conversation>(&saved)?, conversation);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Conversation {
    messages: Arc<Vec<Message>>,
    window: Window,
    pub(crate) marks: Arc<Marks>,
    /// The tools that have succeeded, which `after` asks about.
    pub(crate) succeeded: BTreeSet<String>,
    /// The tools that searches have found, oldest first.
    pub(crate) loaded: Vec<String>,
    /// The tools that a person has approved with `always`.
    approved: Approvals,
    pub(crate) full_results: FullResults,
    pub(crate) trust: Trust,
    /// How many of the first messages `trust` accounts for. Only a guarded run raises it.
    pub(crate) accounted: usize,
    /// How many of the first messages a store has as they are, so that it need only write the others.
    pub(crate) stored: usize,
    /// The run whose shared history has those, and how many it has.
    pub(crate) stored_with: Option<(Id, usize)>,
    /// How many messages there were at the latest request under this window, and the tokens that it had.
    measured: Option<(usize, u64)>,
    /// What `window` lends, where that is no slice of the messages.
    sent: OnceLock<Arc<[Message]>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Conversation")]
struct Saved<'a> {
    version: Version<2>,
    messages: Cow<'a, [Message]>,
    #[serde(default)]
    succeeded: Cow<'a, BTreeSet<String>>,
    #[serde(default)]
    loaded: Cow<'a, [String]>,
    #[serde(default, skip_serializing_if = "is_default")]
    approved: Cow<'a, Approvals>,
    #[serde(default, skip_serializing_if = "is_default")]
    window: Cow<'a, Window>,
    #[serde(default, skip_serializing_if = "is_default")]
    trust: Cow<'a, Trust>,
    #[serde(default, skip_serializing_if = "is_default")]
    accounted: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    marks: Cow<'a, Marks>,
}

/// Messages that no model could be sent.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("message {position} of the history {fault}")]
pub struct ConversationError {
    position: usize,
    fault: String,
}

agent_text::debug_as_display!(ConversationError);

fn succeeded_in(messages: &[Message]) -> BTreeSet<String> {
    let results = messages.iter().flat_map(Message::results);
    results.filter(|result| !result.is_error).map(|result| result.name.clone()).collect()
}

impl Conversation {
    /// A conversation in which nothing has been said.
    pub fn new() -> Self {
        Self::default()
    }

    /// A conversation with this history. A call that has no result gets one that says it was
    /// interrupted, and is not run again.
    ///
    /// # Errors
    ///
    /// If the first message is not a user's, if results do not follow an assistant's message, or if a result
    /// answers no call of that message. The error has the position of the message.
    pub fn from_messages(messages: Vec<Message>) -> Result<Self, ConversationError> {
        let messages = paired(messages)?;
        Ok(Self { succeeded: succeeded_in(&messages), messages: Arc::new(messages), ..Self::default() })
    }

    /// All that was said, oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// What a model is sent: the messages as the agent's [`History`](crate::agent::History) has shortened
    /// them, and without what a provider has refused.
    pub fn window(&self) -> &[Message] {
        if let Some(sent) = self.sent.get() {
            return sent;
        }
        match self.window.on(&self.messages) {
            Cow::Borrowed(sent) => sent,
            Cow::Owned(sent) => self.sent.get_or_init(|| sent.into()),
        }
    }

    /// Makes the [window](Self::window) all that there is, to free the memory of the rest. What is known
    /// by a message's position, such as its id, is forgotten too.
    pub fn forget_before_window(&mut self) {
        let sent = self.window.on(&self.messages).into_owned();
        self.replace_keeping_trust(sent);
        self.window = Window::default();
    }

    /// Keeps the first `length` messages, and gives the others. To regenerate an answer, keep its prompt and
    /// run with an empty one. To edit a prompt, keep what came before it. A call cannot be parted from its result.
    ///
    /// # Errors
    ///
    /// If the conversation has fewer than `length` messages, or if the first message to go has the results of
    /// calls that would stay. The conversation is then unchanged.
    pub fn rewind(&mut self, length: usize) -> Result<Vec<Message>, ConversationError> {
        let refuse = |fault: &str| {
            Err(ConversationError { position: length.saturating_add(1), fault: fault.to_owned() })
        };
        match self.messages.get(length..) {
            None => refuse("is beyond its end"),
            Some([]) => Ok(Vec::new()),
            Some([first, ..]) if is_results(first) => {
                refuse("has results, which cannot go without their calls")
            }
            Some(removed) => {
                let removed = removed.to_vec();
                self.replace_from(length, Vec::new());
                self.window.rewind(length);
                self.rewind_trust(&removed);
                self.succeeded = succeeded_in(&self.messages);
                Ok(removed)
            }
        }
    }

    /// Whether a model would have something to answer after `prompt`.
    pub(crate) fn can_be_asked(&self, prompt: &[Content]) -> bool {
        !prompt.is_empty() || !(self.messages.is_empty() || self.ends_with_reply())
    }

    /// One that broke off does not count.
    pub(crate) fn ends_with_reply(&self) -> bool {
        matches!(self.messages.last(), Some(Message::Assistant(_)))
            && !self.window.broken_off.contains(&(self.messages.len() - 1))
    }

    /// The messages, of which only those from `position` on may be changed.
    fn edit_from(&mut self, position: usize) -> &mut Vec<Message> {
        self.stored = self.stored.min(position);
        self.accounted = self.accounted.min(position);
        self.sent = OnceLock::new();
        Arc::make_mut(&mut self.messages)
    }

    pub(crate) fn push(&mut self, message: Message) {
        self.edit_from(self.messages.len()).push(message);
    }

    pub(crate) fn replace_from(&mut self, position: usize, messages: Vec<Message>) {
        self.measured = None;
        self.drop_marks_from(position);
        // Without this, the messages that go would first be copied.
        if position == 0 {
            self.messages = Arc::default();
        }
        let own = self.edit_from(position);
        own.truncate(position);
        own.extend(messages);
    }

    pub(super) fn add_reply(&mut self, parts: Vec<Part>) {
        if !self.ends_with_reply() {
            if !parts.is_empty() {
                self.push(Message::Assistant(parts));
            }
            return;
        }
        // The reply goes on from one that the provider paused.
        if let Some(Message::Assistant(paused)) = self.edit_from(self.messages.len() - 1).last_mut() {
            paused.extend(parts);
        }
    }

    pub(super) fn add_broken_reply(&mut self, text: String) {
        self.window.broken_off.insert(self.messages.len());
        self.push(Message::Assistant(vec![Part::Text(text)]));
    }

    /// A model has answered the window as it stands, and has counted this many tokens in it.
    pub(super) fn note_answer(&mut self, input_tokens: u64) {
        self.measured = (input_tokens > 0).then_some((self.messages.len(), input_tokens));
        let Window { refused, refused_media, .. } = &mut self.window;
        if !(refused.is_empty() && refused_media.is_empty())
            && let Some(prompt) = self.messages.iter().rposition(is_user)
        {
            refused.remove(&prompt);
            refused_media.remove(&prompt);
        }
    }

    /// About how many tokens the next request will have.
    pub(crate) fn tokens(&self) -> u64 {
        let (known, more) = match self.measured {
            Some((length, tokens)) => (tokens, self.messages.iter().skip(length).map(weight).sum()),
            None => (0, self.window.weight(&self.messages)),
        };
        known.saturating_add((more / BYTES_PER_TOKEN) as u64)
    }

    pub(crate) fn frame(&self) -> &Window {
        &self.window
    }

    /// A window that does not fit is ignored.
    pub(crate) fn set_frame(&mut self, window: Window) {
        if window.fits(&self.messages) {
            self.window = window;
            self.measured = None;
            self.sent = OnceLock::new();
        }
    }

    pub(super) fn compact(&mut self, compaction: &Compaction) {
        self.window = Window::default();
        self.drop_marks_from(0);
        compaction.apply(self.edit_from(0));
    }

    /// A clone that does not share its list of cut results.
    pub(crate) fn detached(&self) -> Self {
        Self { sent: OnceLock::new(), full_results: self.full_results.all().into(), ..self.clone() }
    }

    /// The same with no messages.
    pub(crate) fn outline(&self) -> Self {
        Self { messages: Arc::default(), ..self.detached() }
    }

    /// Finds out how many of the first messages are stored, given all that are.
    pub(crate) fn note_changes_since(&mut self, stored: &Self) {
        self.stored = stored.messages.iter().zip(self.messages()).take_while(|(old, new)| old == new).count();
    }

    /// Whether a copy costs a store no more than a reference would.
    pub(crate) fn is_short(&self) -> bool {
        self.messages
            .iter()
            .try_fold(SHORT_HISTORY, |room, message| room.checked_sub(weight(message)))
            .is_some()
    }

    pub(crate) fn approved(&self) -> &Approvals {
        &self.approved
    }

    pub(crate) fn grant(&mut self, approvals: Approvals) {
        self.approved.extend(approvals);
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
            && self.window == other.window
            && self.marks == other.marks
            && self.succeeded == other.succeeded
            && self.loaded == other.loaded
            && self.approved == other.approved
            && self.trust == other.trust
            && self.accounted == other.accounted
    }
}

impl Serialize for Conversation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let saved = Saved {
            version: Version::second_if(self.needs_second()),
            messages: self.messages().into(),
            succeeded: Cow::Borrowed(&self.succeeded),
            loaded: self.loaded.as_slice().into(),
            approved: Cow::Borrowed(&self.approved),
            window: Cow::Borrowed(&self.window),
            trust: Cow::Borrowed(&self.trust),
            accounted: self.accounted,
            marks: Cow::Borrowed(&self.marks),
        };
        saved.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Conversation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Saved { messages, succeeded, loaded, approved, window, trust, accounted, marks, .. } =
            Saved::deserialize(deserializer)?;
        let mut conversation = Self::from_messages(messages.into_owned()).map_err(de::Error::custom)?;
        if !window.fits(&conversation.messages) {
            return Err(de::Error::custom("the conversation's window does not fit its messages"));
        }
        conversation.succeeded.extend(succeeded.into_owned());
        conversation.add_marks(marks.into_owned());
        Ok(Self {
            window: window.into_owned(),
            loaded: loaded.into_owned(),
            approved: approved.into_owned(),
            trust: trust.into_owned(),
            accounted: accounted.min(conversation.messages.len()),
            ..conversation
        })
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
