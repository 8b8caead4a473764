//! A stored conversation, as the items that its turns were streamed in.

use std::collections::HashSet;
use std::ops::Range;

use agent_core::agent::Stop;
use agent_core::message::{Citation, Content, Message, Part, ToolCall};
use agent_core::{Agent, Conversation, RunResult};

use super::item::{Call, Ending, Item, Outcome, error_field};

/// A conversation, with its last run if that was read too.
pub(super) enum Transcript {
    Alone(Box<Conversation>),
    WithRun(Box<RunResult>),
}

/// A prompt, and the positions of the messages that answer it.
pub(super) struct Exchange<'a> {
    pub(super) id: String,
    pub(super) prompt: &'a [Content],
    pub(super) answer: Range<usize>,
}

pub(super) fn answer_id(prompt_id: &str) -> String {
    format!("{prompt_id}-answer")
}

impl Transcript {
    fn conversation(&self) -> &Conversation {
        match self {
            Self::Alone(conversation) => conversation,
            Self::WithRun(run) => &run.conversation,
        }
    }

    pub(super) fn run(&self) -> Option<&RunResult> {
        if let Self::WithRun(run) = self { Some(run) } else { None }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.conversation().messages().is_empty()
    }

    /// The latest comes first.
    pub(super) fn exchanges(&self) -> impl Iterator<Item = Exchange<'_>> {
        let conversation = self.conversation();
        let mut end = conversation.messages().len();
        conversation.messages().iter().enumerate().rev().filter_map(move |(position, message)| {
            let Message::User(prompt) = message else { return None };
            if conversation.is_withheld(position) {
                return None;
            }
            // The host's own runs can add prompts that have no id.
            let id =
                conversation.prompt_id(position).map_or_else(|| format!("message-{position}"), Into::into);
            Some(Exchange { id, prompt, answer: position + 1..std::mem::replace(&mut end, position) })
        })
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.conversation().messages().iter().flat_map(Message::tool_calls)
    }

    pub(super) fn ending(&self, exchange: &Exchange<'_>, agent: &Agent) -> Ending {
        let messages = self.conversation().messages();
        match self.run().filter(|_| exchange.answer.end == messages.len()) {
            Some(run) => Ending::of(run, |name| is_clients(agent, name)),
            None => Ending {
                sources: sources(&messages[exchange.answer.clone()]),
                ..Ending::bare(Stop::Finished)
            },
        }
    }

    /// Whether a result only stands in for that of a call which the run has yet to finish.
    fn is_open(&self, position: usize, call_id: &str) -> bool {
        self.run().is_some_and(|run| {
            matches!(run.stop, Stop::Suspended | Stop::Unfinished)
                && position + 1 == run.conversation.messages().len()
                && !run.tool_calls.iter().any(|record| record.id == call_id)
        })
    }
}

fn sources(messages: &[Message]) -> Vec<Citation> {
    let replies =
        messages.iter().filter_map(|it| if let Message::Assistant(parts) = it { Some(parts) } else { None });
    replies
        .flatten()
        .filter_map(|part| if let Part::Citation(it) = part { Some(it.clone()) } else { None })
        .collect()
}

pub(super) fn is_clients(agent: &Agent, tool: &str) -> bool {
    agent.specs().any(|spec| spec.is_external() && spec.name() == tool)
}

/// Tells each part of one answer once, however often it is read as it grows.
pub(super) struct Narrator {
    pub(super) agent: Agent,
    /// The replies before this position have been told.
    next_reply: usize,
    called: HashSet<String>,
    answered: HashSet<String>,
    /// Whether the last reply has calls that are not over.
    pub(super) is_step_open: bool,
}

impl Narrator {
    pub(super) fn new(agent: Agent) -> Self {
        Self { agent, next_reply: 0, called: HashSet::new(), answered: HashSet::new(), is_step_open: false }
    }

    pub(super) fn call(&mut self, call: &ToolCall) -> Option<Item> {
        let is_new = self.called.insert(call.id.clone());
        is_new.then(|| Item::Call(Call::new(call.clone(), is_clients(&self.agent, &call.name))))
    }

    pub(super) fn result(&mut self, outcome: Outcome) -> Option<Item> {
        self.answered.insert(outcome.call_id.clone()).then_some(Item::Result(outcome))
    }

    pub(super) fn read(&mut self, transcript: &Transcript, exchange: &Exchange<'_>) -> Vec<Item> {
        let conversation = transcript.conversation();
        let messages = conversation.messages();
        let mut items = Vec::new();
        self.is_step_open = false;
        for position in exchange.answer.clone() {
            let Message::Assistant(parts) = &messages[position] else { continue };
            let is_withheld = conversation.is_withheld(position);
            let results = messages.get(position + 1).map_or(&[][..], Message::results);
            if position >= self.next_reply && !(is_withheld && results.is_empty()) {
                self.next_reply = position + 1;
                items.push(Item::Step);
                items.extend(parts.iter().filter(|_| !is_withheld).filter_map(|part| match part {
                    Part::Text(text) => Some(Item::Text(text.clone())),
                    Part::Reasoning(text) => Some(Item::Reasoning(text.clone())),
                    _ => None,
                }));
            }
            for (call, result) in messages[position].tool_calls().zip(results) {
                if !transcript.is_open(position + 1, &call.id) {
                    items.extend(self.call(call));
                    items.extend(self.result(Outcome::of_result(result)));
                    continue;
                }
                self.is_step_open = true;
                // A client that saw a call which waits its turn would wait for that call too.
                if error_field(result, "kind").as_deref() != Some("pending") {
                    items.extend(self.call(call));
                }
            }
        }
        items
    }
}
