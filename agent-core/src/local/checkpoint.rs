//! Reads a model's files into memory.

use std::fs;
use std::path::{Path, PathBuf};

pub(super) use agent_granite::Fault;
use agent_granite::{Config, Network};

use super::first_line;
use super::hub::Hub;
use super::source::Source;
use super::template::Template;
use super::vocabulary::Vocabulary;
use crate::model::{ModelError, ModelErrorKind};

/// Bounds the memory of one conversation, whatever a configuration claims.
const MAX_POSITIONS: usize = 32_768;

pub(super) struct Checkpoint {
    pub(super) network: Network,
    pub(super) template: Template,
    pub(super) vocabulary: Vocabulary,
    pub(super) end_of_turn: u32,
    /// The most tokens of prompt and reply together.
    pub(super) positions: usize,
}

impl Checkpoint {
    /// Blocks for as long as the download takes.
    pub(super) fn load(source: &Source) -> Result<Self, ModelError> {
        match source {
            Source::Folder(folder) => Self::read(|file| Ok(folder.join(file))),
            Source::Hub(repository) => {
                let mut hub = Hub::new(repository.clone())?;
                Self::read(|file| hub.fetch(file))
            }
        }
    }

    /// The weights come last, so that a model that cannot run is refused before they are downloaded.
    fn read(mut locate: impl FnMut(&str) -> Result<PathBuf, ModelError>) -> Result<Self, ModelError> {
        let config = read_text(&locate("config.json")?, Config::parse)?;
        let template = read_text(&locate("chat_template.jinja")?, Template::new)?;
        let vocabulary = read_text(&locate("tokenizer.json")?, Vocabulary::new)?;
        let weights = locate("model.safetensors")?;
        let (end_of_turn, positions) =
            (config.eos_token_id, config.max_position_embeddings.min(MAX_POSITIONS));
        let network = Network::load(config, &weights).map_err(|fault| unusable(&weights, &fault))?;
        Ok(Self { network, template, vocabulary, end_of_turn, positions })
    }
}

fn read_text<T>(path: &Path, parse: fn(&str) -> Result<T, Fault>) -> Result<T, ModelError> {
    fs::read_to_string(path)
        .map_err(Fault::from)
        .and_then(|text| parse(text.trim_start_matches('\u{FEFF}')))
        .map_err(|fault| unusable(path, &fault))
}

fn unusable(path: &Path, fault: &Fault) -> ModelError {
    let message = format!("the local model cannot use {path:?}: {}", first_line(fault));
    ModelError::new(ModelErrorKind::Configuration, message)
}
