//! What an API's encoder and decoder must do, and what they share. Nothing here does I/O.

mod failure;
mod history;
mod json;
mod media;
mod options;
mod reading;
mod renaming;
mod sse;

pub(super) use self::failure::{Failure, bad_response, cut_off, refusal};
pub(super) use self::history::{Note, Piece, Turns, arguments_object, attachment_heading};
pub(super) use self::json::Json;
pub(super) use self::media::{Base64, DataUrl, is_common_image, is_image_or_pdf};
pub(super) use self::options::{Effort, cannot_host, path_segment, write_tools};
pub(super) use self::reading::{
    append, arguments_text, members, or_default, parse, parse_or_default, parse_text, text_of,
};
pub(super) use self::renaming::{restore_names, wire_arguments};
pub(super) use self::sse::ServerEvents;
use crate::message::Part;
use crate::model::dialect::{Dialect, Wire};
use crate::model::{Declaration, Delta, ModelError, Reply, Request, Settings};

/// One API, set up for one model.
pub(super) trait Api: Send + Sync {
    fn dialect(&self) -> Dialect;

    /// Whether tools are strict when the settings do not say.
    fn is_strict(&self) -> bool {
        false
    }

    /// What follows the base URL: a path, and perhaps a query.
    fn route(&self, streamed: bool) -> String;

    /// Refuses settings that could never be sent.
    fn check(&self, tools: &[Declaration], settings: &Settings) -> Result<(), ModelError>;

    /// Writes the fields of the body. `tools` are the request's, in this API's dialect.
    fn encode(&self, request: &Request<'_>, tools: &[&Wire], body: &mut Json) -> Result<(), ModelError>;

    fn decoder(&self) -> Box<dyn Decoder + '_>;

    fn framing(&self) -> Box<dyn Framing> {
        Box::<ServerEvents>::default()
    }
}

/// Builds one reply, from a whole body or from the events of a stream.
pub(super) trait Decoder: Send {
    fn whole(&mut self, body: &str, deltas: &mut Deltas) -> Result<(), Failure>;

    fn event(&mut self, event: Event<'_>, deltas: &mut Deltas) -> Result<Flow, Failure>;

    /// Fails unless the provider said that the reply was over.
    fn finish(self: Box<Self>) -> Result<Reply, Failure>;
}

/// Cuts a stream of bytes into events.
pub(super) trait Framing: Send {
    /// Takes the next bytes, or `None` at the end, and passes on each event that they complete.
    fn push(&mut self, bytes: Option<&[u8]>, on_event: &mut OnEvent<'_>) -> Result<(), Failure>;
}

pub(super) type OnEvent<'a> = dyn FnMut(Event<'_>) -> Result<(), Failure> + 'a;

#[derive(Clone, Copy)]
pub(super) struct Event<'a> {
    /// Empty when the event has none.
    pub(super) name: &'a str,
    pub(super) data: &'a str,
}

impl Event<'_> {
    /// Whether it is none of the API's own, whose names are absent or start with one of `prefixes`.
    /// Its data need not even be JSON.
    pub(super) fn is_foreign(&self, prefixes: &[&str]) -> bool {
        let is_named = !matches!(self.name, "" | "message");
        self.data == "[DONE]" || is_named && !prefixes.iter().any(|prefix| self.name.starts_with(prefix))
    }
}

/// What an event says about the stream.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flow {
    /// Only that the connection is open, which does not put off the idle timeout.
    Idle,
    Progress,
    /// Nothing more will come.
    End,
}

/// The pieces that are waiting to be passed on, if anyone is listening.
pub(super) struct Deltas(pub(super) Option<Vec<Delta>>);

impl Deltas {
    pub(super) fn text(&mut self, text: &str) {
        self.push(Delta::Text, text);
    }

    pub(super) fn reasoning(&mut self, text: &str) {
        self.push(Delta::Reasoning, text);
    }

    /// Passes on a reply that came all at once.
    pub(super) fn whole(&mut self, parts: &[Part]) {
        for part in parts {
            match part {
                Part::Text(text) => self.text(text),
                Part::Reasoning(text) => self.reasoning(text),
                _ => {}
            }
        }
    }

    fn push(&mut self, make: fn(String) -> Delta, text: &str) {
        if let (Some(waiting), false) = (&mut self.0, text.is_empty()) {
            waiting.push(make(text.into()));
        }
    }
}
