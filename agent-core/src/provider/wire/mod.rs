//! What an API's encoder and decoder must do, and what they share. Nothing here does I/O.

mod failure;
mod history;
mod json;
mod media;
mod options;
mod renaming;
mod sse;

use serde::Deserialize;

pub(super) use self::failure::{Failure, bad_response, cut_off, refusal};
pub(super) use self::history::{Note, Piece, Turns, arguments_object};
pub(super) use self::json::Json;
pub(super) use self::media::{Base64, DataUrl, is_common_image, is_image_or_pdf};
pub(super) use self::options::{Effort, cannot_host};
pub(super) use self::renaming::{restore_names, wire_arguments};
pub(super) use self::sse::ServerEvents;
use crate::dialect::{Dialect, Wire};
use crate::message::Citation;
use crate::model::{Declaration, Delta, ModelError, Reply, Request, Settings};

/// One API, set up for one model.
pub(super) trait Api: Send + Sync {
    fn dialect(&self) -> Dialect;

    /// Whether tools are strict when the settings do not say.
    fn is_strict(&self) -> bool {
        false
    }

    /// What follows the base URL: path segments, and a query.
    fn route(&self, streamed: bool) -> (Vec<String>, Option<&'static str>);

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

    fn push(&mut self, make: fn(String) -> Delta, text: &str) {
        if let (Some(waiting), false) = (&mut self.0, text.is_empty()) {
            waiting.push(make(text.into()));
        }
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(|error| {
        if error.is_eof() {
            cut_off()
        } else {
            bad_response(format!("the reply was not understood: {error}"))
        }
    })
}

/// Reads `null` as the default, which compatible servers send for anything that they leave empty.
pub(super) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// A call's arguments as text. A call without any has an empty object.
pub(super) fn arguments_text(sent: String) -> String {
    if matches!(sent.trim(), "" | "null") { "{}".into() } else { sent }
}

pub(super) fn parse_text(bytes: &[u8]) -> Result<&str, Failure> {
    str::from_utf8(bytes).map_err(|_| bad_response("the reply is not UTF-8 text"))
}

impl Citation {
    /// Reads a citation from the fields with these names, if it has a source.
    pub(super) fn read(cited: &serde_json::Value, source: &str, title: &str, quote: &str) -> Option<Self> {
        let text = |name: &str| cited[name].as_str().map(String::from);
        Some(Self { source: text(source)?, title: text(title), quote: text(quote) })
    }
}
