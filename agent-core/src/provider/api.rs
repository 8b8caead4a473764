//! What an API's encoder and decoder must do. Neither does I/O.

use super::assembler::Assembler;
use super::cures::{Cures, MediaLimits};
use super::wire::{Event, Failure, Framing, Json, ServerEvents};
use crate::model::dialect::{Dialect, Wire};
use crate::model::{Declaration, ModelError, Request, Settings};

/// One API, set up for one model.
pub(super) trait Api: Send + Sync {
    fn dialect(&self) -> Dialect;

    /// What its native parts are tagged with, so that they go back to it alone.
    fn native_api(&self) -> &str;

    /// Whether tools are strict when the settings do not say.
    fn is_strict(&self) -> bool {
        false
    }

    /// What follows the base URL: a path, and perhaps a query.
    fn route(&self, streamed: bool) -> String;

    /// Refuses settings that could never be sent.
    fn check(&self, tools: &[Declaration], settings: &Settings) -> Result<(), ModelError>;

    /// The cures that this model is known to need, which saves a refusal.
    fn foresee(&self, _settings: &Settings) -> Cures {
        Cures::default()
    }

    fn media_limits(&self) -> MediaLimits {
        MediaLimits::NONE
    }

    /// Writes the fields of the body. `tools` are the request's, in this API's dialect. Most of
    /// `cures` have already changed the request, and the rest concern one API's own fields.
    fn encode(
        &self,
        request: &Request<'_>,
        tools: &[&Wire],
        cures: Cures,
        body: &mut Json,
    ) -> Result<(), ModelError>;

    fn decoder(&self) -> Box<dyn Decoder>;

    fn framing(&self) -> Box<dyn Framing> {
        Box::<ServerEvents>::default()
    }

    /// Whether a stream is JSON objects one after another, so that a whole reply is a stream of one.
    fn streams_objects(&self) -> bool {
        false
    }
}

/// Tells an [`Assembler`] what one reply says, from a whole body or from the events of a stream.
pub(super) trait Decoder: Send {
    fn whole(&mut self, body: &str, out: &mut Assembler<'_>) -> Result<(), Failure>;

    fn event(&mut self, event: Event<'_>, out: &mut Assembler<'_>) -> Result<Flow, Failure>;

    /// Tells what had to wait for the end.
    fn finish(&mut self, _out: &mut Assembler<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// Reads an error that holds the model's reply, and says whether it was one.
    fn salvage(&mut self, _error: &str, _out: &mut Assembler<'_>) -> Result<bool, Failure> {
        Ok(false)
    }
}

/// What an event says about the stream.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flow {
    /// Only that the connection is open.
    Idle,
    /// That the reply has begun. Whether it has grown is for the assembler to say.
    Begun,
    /// That nothing more should come.
    End,
}
