//! Ollama's own chat API. Its Chat Completions cannot be told the size of the context, and drops the
//! oldest messages without a word when they do not fit.

mod decode;
mod encode;

use super::api::{Api, Decoder};
use super::cures::{Cure, Cures};
use super::wire::{Framing, Json, cannot_host};
use crate::model::dialect::{Dialect, Wire};
use crate::model::{Declaration, ModelError, Request, Settings};

const API: &str = "ollama";

pub(super) struct Ollama {
    pub(super) model: String,
}

impl Api for Ollama {
    fn dialect(&self) -> Dialect {
        Dialect::OpenAiChat
    }

    fn native_api(&self) -> &str {
        API
    }

    fn route(&self, _streamed: bool) -> String {
        "api/chat".into()
    }

    fn check(&self, _tools: &[Declaration], settings: &Settings) -> Result<(), ModelError> {
        settings.hosted_tools.first().map_or(Ok(()), |tool| Err(cannot_host("Ollama", tool, "it has none")))
    }

    fn foresee(&self, _settings: &Settings) -> Cures {
        Cures::default().with_if(Cure::NoForcedCall, true)
    }

    fn encode(
        &self,
        request: &Request<'_>,
        tools: &[&Wire],
        _: Cures,
        body: &mut Json,
    ) -> Result<(), ModelError> {
        self.write_body(request, tools, body)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(decode::OllamaDecoder)
    }

    fn framing(&self) -> Box<dyn Framing> {
        Box::<decode::Objects>::default()
    }

    fn streams_objects(&self) -> bool {
        true
    }
}
