//! Which of a conversation's messages a model is sent, and in what form. It destroys nothing.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::message::{Content, Media, Message, ToolResult};
use crate::tool::cut;

pub(super) const SUMMARY_HEADING: &str = "Summary of the conversation so far:\n\n";
const GAP: &str =
    "[The replies to the messages above, and the work done for them, are left out to save room.]";
const OLD_RESULT: &str = "[This result is left out to save room.]";
const REFUSED_RESULT: &str = "[The tool ran, but the provider refused its result.]";
/// A shorter result costs less than the model loses without it.
const SHORT_RESULT: usize = 200;

/// Each number is a position among the conversation's messages.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Window {
    /// The model's turns before this are not sent. It is never that of results.
    pub(crate) start: usize,
    /// The user's messages from here on are still sent. The request that is being served always is.
    pub(crate) words_from: usize,
    /// The first message is sent, though it is before `words_from`.
    pub(super) keeps_task: bool,
    /// The long results before this give way to a note.
    pub(super) results_from: usize,
    /// The results before a position are cut to a number of bytes.
    pub(super) cut: Option<(usize, usize)>,
    /// What stands in for the messages before `words_from`.
    pub(crate) summary: Option<String>,
    /// The prompts and results that a provider refused. A prompt is sent again until another follows it.
    pub(super) refused: BTreeSet<usize>,
    /// The same, where only the images and files have to go.
    pub(super) refused_media: BTreeSet<usize>,
    /// The replies that broke off. One is sent only if the user has answered it.
    pub(super) broken_off: BTreeSet<usize>,
}

pub(super) fn is_user(message: &Message) -> bool {
    matches!(message, Message::User(_))
}

pub(super) fn is_results(message: &Message) -> bool {
    matches!(message, Message::ToolResults(_))
}

impl Window {
    /// Whether it can be a window on `messages`, which one from a damaged file may not.
    pub(crate) fn fits(&self, messages: &[Message]) -> bool {
        let can_start = self.start == 0 || messages.get(self.start).is_some_and(|first| !is_results(first));
        can_start && self.words_from <= self.start
    }

    /// What the model is sent. Nothing is copied unless something has to change.
    pub(crate) fn on<'a>(&self, messages: &'a [Message]) -> Cow<'a, [Message]> {
        let is_marked = |marks: &BTreeSet<usize>| marks.last().is_some_and(|last| *last >= self.start);
        let is_plain = self.summary.is_none()
            && self.results_from <= self.start
            && self.cut.is_none_or(|(before, _)| before <= self.start)
            && ![&self.refused, &self.refused_media, &self.broken_off].into_iter().any(is_marked);
        let earlier = self.earlier(messages);
        if is_plain && earlier.is_empty() {
            return Cow::Borrowed(&messages[self.start..]);
        }
        let view = View::new(self, messages);
        let mut sent: Vec<Message> = earlier.iter().filter_map(|at| view.shown(*at)).collect();
        // Otherwise a model would take old requests for open ones.
        let answered = sent.len().saturating_sub(usize::from(view.request.is_some()));
        if answered > 0 {
            sent.insert(answered, Message::user(GAP));
        }
        sent.extend((self.start..messages.len()).filter_map(|at| view.shown(at)));
        self.add_summary(&mut sent);
        Cow::Owned(sent)
    }

    /// The messages of `range` as they were said, but for what was refused, after the summary so far.
    pub(crate) fn to_summarise(&self, messages: &[Message], range: Range<usize>) -> Vec<Message> {
        let whole = Self { start: 0, results_from: 0, cut: None, ..self.clone() };
        let view = View::new(&whole, messages);
        let mut read = range.filter_map(|at| view.shown(at)).collect();
        self.add_summary(&mut read);
        read
    }

    fn add_summary(&self, sent: &mut Vec<Message>) {
        let Some(summary) = &self.summary else { return };
        let summary = Content::Text(format!("{SUMMARY_HEADING}{summary}"));
        match sent.first_mut() {
            Some(Message::User(contents)) => contents.insert(0, summary),
            _ => sent.insert(0, Message::User(vec![summary])),
        }
    }

    /// The user's message that the model's turn at `start` serves, if the window begins with such a turn.
    fn request(&self, messages: &[Message]) -> Option<usize> {
        messages.get(self.start).filter(|first| !is_user(first))?;
        messages[..self.start].iter().rposition(is_user)
    }

    /// The positions before `start` that are sent.
    pub(super) fn earlier(&self, messages: &[Message]) -> Vec<usize> {
        let task = (self.keeps_task && self.words_from > 0).then_some(0);
        let words = (self.words_from..self.start).filter(|at| is_user(&messages[*at]));
        let mut earlier: Vec<usize> = task.into_iter().chain(words).chain(self.request(messages)).collect();
        earlier.dedup();
        earlier
    }

    /// How many messages are not sent, and how many of the results that are have been shortened.
    pub(crate) fn losses(&self, messages: &[Message]) -> (usize, usize) {
        let view = View::new(self, messages);
        let positions = self.earlier(messages).into_iter().chain(self.start..messages.len());
        let mut left_out = messages.len();
        let mut shortened = 0;
        for (at, shown) in positions.filter_map(|at| Some((at, view.shown(at)?))) {
            left_out -= 1;
            shortened +=
                shown.results().iter().zip(messages[at].results()).filter(|(new, old)| new != old).count();
        }
        (left_out, shortened)
    }

    /// For when only the first `length` messages are left.
    pub(super) fn rewind(&mut self, length: usize) {
        for marks in [&mut self.refused, &mut self.refused_media, &mut self.broken_off] {
            marks.split_off(&length);
        }
        self.results_from = self.results_from.min(length);
        self.cut = self.cut.map(|(before, bytes)| (before.min(length), bytes));
        if length <= self.start {
            // The summary may tell of what has gone.
            *self =
                Self { start: 0, words_from: 0, keeps_task: false, summary: None, ..std::mem::take(self) };
        }
    }
}

/// A window on its messages.
pub(super) struct View<'a> {
    window: &'a Window,
    messages: &'a [Message],
    request: Option<usize>,
    last_prompt: usize,
}

impl<'a> View<'a> {
    pub(super) fn new(window: &'a Window, messages: &'a [Message]) -> Self {
        let last_prompt = messages.iter().rposition(is_user).unwrap_or_default();
        Self { window, messages, request: window.request(messages), last_prompt }
    }

    fn is_among(&self, marks: &BTreeSet<usize>, at: usize) -> bool {
        marks.contains(&at) && at != self.last_prompt
    }

    /// The message at a position that the window covers, as it is sent.
    pub(super) fn shown(&self, at: usize) -> Option<Message> {
        let Self { window, messages, .. } = *self;
        match &messages[at] {
            Message::User(_) if self.is_among(&window.refused, at) => None,
            Message::User(contents) => {
                let is_old = at < window.start && Some(at) != self.request;
                let drops_media = is_old || self.is_among(&window.refused_media, at);
                let shown = |content: &Content| match content {
                    Content::Media(media) if drops_media => Content::Text(note_about(media)),
                    other => other.clone(),
                };
                Some(Message::User(contents.iter().map(shown).collect()))
            }
            Message::ToolResults(results) => {
                Some(Message::ToolResults(results.iter().map(|result| self.result(result, at)).collect()))
            }
            reply => {
                let is_answered = || messages.get(at + 1).is_some_and(is_user);
                let is_refused = || at > 0 && self.is_among(&window.refused, at - 1);
                (!window.broken_off.contains(&at) || (is_answered() && !is_refused())).then(|| reply.clone())
            }
        }
    }

    fn result(&self, result: &ToolResult, at: usize) -> ToolResult {
        let window = self.window;
        if window.refused.contains(&at) {
            return replaced(result, REFUSED_RESULT);
        }
        if at < window.results_from && (result.text.len() > SHORT_RESULT || !result.media.is_empty()) {
            return replaced(result, OLD_RESULT);
        }
        let mut shown = result.clone();
        if let Some((_, most)) = window.cut.filter(|(before, most)| at < *before && result.text.len() > *most)
        {
            let cut = if result.is_json { cut::json } else { cut::text };
            shown.text = cut(&result.text, most, None);
        }
        if window.refused_media.contains(&at) {
            for media in std::mem::take(&mut shown.media) {
                shown.text.extend(["\n", &note_about(&media)]);
                shown.is_json = false;
            }
        }
        shown
    }
}

fn note_about(media: &Media) -> String {
    format!("[An attachment, {}, is left out.]", media.name().unwrap_or(media.media_type()))
}

fn replaced(result: &ToolResult, note: &str) -> ToolResult {
    ToolResult {
        call_id: result.call_id.clone(),
        name: result.name.clone(),
        text: if result.is_error { json!({ "error": note }).to_string() } else { note.to_owned() },
        is_json: result.is_error,
        is_error: result.is_error,
        media: Vec::new(),
    }
}
