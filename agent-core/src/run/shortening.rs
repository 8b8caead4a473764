//! Makes a window smaller, in large steps so that a provider's prompt cache goes on hitting between them.
//!
//! Old results go first, then the model's old turns, and the user's own words last. Each method gives
//! `None` if it can change nothing.

use super::window::{View, Window, is_results, is_user};
use crate::message::{Content, Media, Message, Part};

/// A result cut shorter than this tells the model too little to be worth a request.
const SHORTEST_RESULT: usize = 512;
/// Providers scale an image to about 1,500 tokens, however many bytes it has.
const IMAGE_WEIGHT: usize = 1500 * BYTES_PER_TOKEN;
pub(super) const BYTES_PER_TOKEN: usize = 4;

/// Roughly the bytes of text that would cost a model as much as `message` does.
pub(super) fn weight(message: &Message) -> usize {
    let of_media = |media: &Media| if media.is_image() { IMAGE_WEIGHT } else { media.bytes().len() };
    let of_content = |content: &Content| match content {
        Content::Text(text) => text.len(),
        Content::Media(media) => of_media(media),
    };
    let of_part = |part: &Part| match part {
        Part::Text(text) | Part::Reasoning(text) => text.len(),
        Part::ToolCall(call) => call.name.len() + call.arguments.len(),
        _ => 0,
    };
    let own: usize = match message {
        Message::User(contents) => contents.iter().map(of_content).sum(),
        Message::Assistant(parts) => parts.iter().map(of_part).sum(),
        Message::ToolResults(results) => results
            .iter()
            .map(|result| result.text.len() + result.media.iter().map(of_media).sum::<usize>())
            .sum(),
    };
    own + 4 * BYTES_PER_TOKEN
}

/// Where the part begins that the model has yet to answer. If that has results, it begins with their calls.
fn latest_exchange(messages: &[Message]) -> usize {
    match messages.iter().rposition(|message| !is_user(message)) {
        Some(last) if is_results(&messages[last]) && last + 2 >= messages.len() => last.saturating_sub(1),
        _ => messages.len().saturating_sub(1),
    }
}

impl Window {
    pub(crate) fn weight(&self, messages: &[Message]) -> usize {
        self.on(messages).iter().map(weight).sum()
    }

    /// How many messages it covers.
    pub(crate) fn count(&self, messages: &[Message]) -> usize {
        self.earlier(messages).len() + messages.len() - self.start
    }

    fn unless_same(&self, changed: Self) -> Option<Self> {
        (changed != *self).then_some(changed)
    }

    /// Moves `start` so that at most `most` messages are left after it, or the latest exchange if that is more.
    pub(crate) fn latest(&self, messages: &[Message], most: usize) -> Option<Self> {
        let can_start = |at: &usize| !is_results(&messages[*at]);
        let first = messages.len().saturating_sub(most);
        // A window that opens on the model's turn needs one place for the request that it serves.
        let start = (first..messages.len())
            .find(|at| is_user(&messages[*at]))
            .or_else(|| (first + 1..messages.len()).find(can_start))
            .or_else(|| (0..messages.len()).rfind(can_start))?;
        let is_shorter = start > self.start + usize::from(self.start == 0 && !is_user(&messages[start]));
        is_shorter.then(|| Self { start, ..self.clone() })
    }

    /// Without the user's messages before `start`, but for the request that is being served.
    pub(crate) fn without_earlier_words(self) -> Self {
        Self { words_from: self.start, keeps_task: false, ..self }
    }

    /// Comes as near to a weight of `target` as it can while it keeps the task, and a share for the user's words.
    pub(crate) fn lightened(&self, messages: &[Message], target: usize) -> Option<Self> {
        let mut window = self.clone();
        window.drop_old_results(messages, target);
        if window.weight(messages) > target {
            window.drop_old_turns(messages, target);
        }
        window.cut_latest_results(messages, target);
        self.unless_same(window)
    }

    /// The next thing to try after this did not fit the model's context.
    pub(crate) fn tighter(&self, messages: &[Message]) -> Option<Self> {
        let fewer_words = || {
            let words: Vec<usize> =
                (self.words_from..self.start).filter(|at| is_user(&messages[*at])).collect();
            let words_from = words.get(words.len().saturating_sub(1) / 2)? + 1;
            Some(Self { words_from, keeps_task: self.keeps_task || self.words_from == 0, ..self.clone() })
        };
        let no_results = || Some(Self { results_from: messages.len(), ..self.clone() });
        let no_task = || Some(Self { summary: None, ..self.clone().without_earlier_words() });
        let weight = self.weight(messages);
        let is_lighter = |window: &Self| window.weight(messages) < weight;
        self.lightened(messages, weight / 2)
            .or_else(|| no_results().filter(is_lighter))
            .or_else(|| fewer_words().filter(is_lighter))
            .or_else(|| no_task().filter(is_lighter))
    }

    fn weight_at(&self, messages: &[Message]) -> Vec<usize> {
        let view = View::new(self, messages);
        (self.start..messages.len()).map(|at| view.shown(at).as_ref().map_or(0, weight)).collect()
    }

    fn drop_old_results(&mut self, messages: &[Message], target: usize) {
        let mut total = self.weight(messages);
        let with = self.weight_at(messages);
        let without = Self { results_from: messages.len(), ..self.clone() }.weight_at(messages);
        for (at, (with, without)) in
            (self.start..latest_exchange(messages)).zip(with.into_iter().zip(without))
        {
            if total > target && with > without {
                total -= with - without;
                self.results_from = at + 1;
            }
        }
    }

    fn drop_old_turns(&mut self, messages: &[Message], target: usize) {
        let of_words = |at: usize| match &messages[at] {
            Message::User(contents) => {
                contents.iter().map(|it| if let Content::Text(text) = it { text.len() } else { 0 }).sum()
            }
            _ => 0,
        };
        let weights = self.weight_at(messages);
        let mut turns: usize = weights.iter().sum();
        let mut words: usize = self.earlier(messages).into_iter().map(of_words).sum();
        let latest = latest_exchange(messages);
        for (at, weight) in (self.start..=latest).zip(weights) {
            if !is_results(&messages[at]) {
                self.start = at;
                // In a chat of months the user's words alone would fill the window, so they get half of it.
                if at == latest || turns + words.min(target / 2) <= target {
                    break;
                }
            }
            turns -= weight;
            words += of_words(at);
        }
        let room = target.saturating_sub(turns).max(target / 2);
        let mut words: usize = (self.words_from.max(1)..self.start).map(of_words).sum();
        for at in self.words_from.max(1)..self.start {
            if words <= room {
                break;
            }
            words -= of_words(at);
            self.keeps_task |= self.words_from == 0;
            self.words_from = at + 1;
        }
    }

    fn cut_latest_results(&mut self, messages: &[Message], target: usize) {
        let sent = self.on(messages);
        let sizes = || sent.iter().flat_map(Message::results).map(|result| result.text.len());
        let long = || sizes().filter(|size| *size > SHORTEST_RESULT);
        let excess = sent.iter().map(weight).sum::<usize>().saturating_sub(target);
        let Some(most) = long().sum::<usize>().saturating_sub(excess).checked_div(long().count()) else {
            return;
        };
        if excess > 0 {
            self.cut = Some((messages.len(), most.max(SHORTEST_RESULT)));
        }
    }

    /// After a refusal that was about what the request said. `is_sure` is false where the cause may as well
    /// be a setting, and then only images and files go.
    pub(crate) fn after_refusal(&self, messages: &[Message], is_sure: bool) -> Option<Self> {
        let mut window = self.clone();
        let is_open =
            |at: &usize| !matches!(messages[*at], Message::Assistant(_)) || self.broken_off.contains(at);
        let open = (0..messages.len()).rev().take_while(is_open);
        window.refused_media.extend(open.clone().filter(|at| messages[*at].has_media()));
        window.refused.extend(open.filter(|at| is_sure && !self.broken_off.contains(at)).take(1));
        self.unless_same(window)
    }

    /// Without what an earlier turn may have left that makes every request fail: the prompts that never got an
    /// answer and, with `drops_media`, the images and files before the latest prompt.
    pub(crate) fn without_suspects(&self, messages: &[Message], drops_media: bool) -> Option<Self> {
        let mut window = self.clone();
        let last_prompt = messages.iter().rposition(is_user)?;
        let unanswered = (self.start..last_prompt).rev().take_while(|at| is_user(&messages[*at]));
        window.refused.extend(unanswered);
        let old =
            self.earlier(messages).into_iter().chain(self.start..last_prompt).filter(|at| *at < last_prompt);
        window.refused_media.extend(old.filter(|at| drops_media && messages[*at].has_media()));
        (window.on(messages) != self.on(messages)).then_some(window)
    }
}
