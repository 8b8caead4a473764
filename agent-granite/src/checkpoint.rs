//! Reads a model's files into memory.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::first_line;
use crate::hub::Hub;
use crate::source::{Place, Source};
use crate::template::Template;
use crate::vocabulary::Vocabulary;
use crate::{Config, Error, ErrorKind, Fault, Network};

/// Bounds the memory of one conversation, whatever a configuration claims.
const MAX_POSITIONS: usize = 32_768;

pub(crate) struct Checkpoint {
    pub(crate) network: Network,
    pub(crate) template: Template,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) end_of_turn: u32,
    /// The most tokens of prompt and reply together.
    pub(crate) positions: usize,
}

impl Checkpoint {
    /// Blocks for as long as the download takes.
    pub(crate) fn load(source: &Source) -> Result<Self, Error> {
        match &source.0 {
            Place::Folder(folder) => Self::read(|file| Ok(folder.join(file))),
            Place::Hub(repository) => {
                let mut hub = Hub::new(repository.clone())?;
                Self::read(|file| hub.fetch(file))
            }
        }
    }

    /// The weights come last, so that a model that cannot run is refused before they are downloaded.
    fn read(mut locate: impl FnMut(&str) -> Result<PathBuf, Error>) -> Result<Self, Error> {
        let config = read_text(&locate("config.json")?, Config::parse)?;
        let template = read_text(&locate("chat_template.jinja")?, Template::new)?;
        let vocabulary = read_text(&locate("tokenizer.json")?, Vocabulary::new)?;
        let weights = locate("model.safetensors")?;
        let end_of_turn = config.eos_token_id;
        let positions = config.max_position_embeddings.min(MAX_POSITIONS);
        let network = Network::load(config, &weights).map_err(|fault| unusable(&weights, &fault))?;
        Ok(Self { network, template, vocabulary, end_of_turn, positions })
    }
}

fn read_text<T>(path: &Path, parse: fn(&str) -> Result<T, Fault>) -> Result<T, Error> {
    fs::read_to_string(path)
        .map_err(Fault::from)
        .and_then(|text| parse(text.trim_start_matches('\u{FEFF}')))
        .map_err(|fault| unusable(path, &fault))
}

fn unusable(path: &Path, fault: &Fault) -> Error {
    let message = format!("the local model cannot use {path:?}: {}", first_line(fault));
    Error::new(ErrorKind::Configuration, message)
}
