//! What the encoders and decoders of the APIs share. Nothing here does I/O.

mod failure;
mod history;
mod json;
mod media;
mod options;
mod reading;
mod renaming;
mod resending;
mod sse;

pub(super) use self::failure::{
    Failure, MAX_ERROR_BYTES, bad_response, cut_off, odd_stream, refusal, unknown_ending,
};
pub(super) use self::history::{
    NOTED, Note, Piece, Turns, arguments_object, attachment_heading, is_for, is_reasoning, unshown,
};
pub(super) use self::json::Json;
pub(super) use self::media::{Base64, DataUrl, is_common_image, is_image_or_pdf};
pub(super) use self::options::{Effort, cannot_host, is_azure, path_segment, write_tools};
pub(super) use self::reading::{Nesting, Raw, parse, parse_text};
pub(super) use self::renaming::{restore_names, wire_arguments};
pub(super) use self::resending::Style;
pub(super) use self::sse::ServerEvents;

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
