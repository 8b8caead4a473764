//! Reads a model's files into memory.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use candle_transformers::models::granitemoehybrid::{
    GraniteMoeHybrid, GraniteMoeHybridCache, GraniteMoeHybridConfig, GraniteMoeHybridInternalConfig,
    GraniteMoeHybridLayerType,
};
use serde_json::Value;

use super::hub::Hub;
use super::source::Source;
use super::template::Template;
use super::vocabulary::Vocabulary;
use super::{failed, first_line};
use crate::model::{ModelError, ModelErrorKind};

/// The rotary tables are computed up front for this many positions, whatever a configuration claims.
const MAX_POSITIONS: usize = 32_768;

/// Why a file cannot be used.
pub(super) type Fault = Box<dyn Error + Send + Sync>;

pub(super) struct Checkpoint {
    pub(super) network: GraniteMoeHybrid,
    pub(super) empty_cache: GraniteMoeHybridCache,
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
        let (config, end_of_turn) = read_text(&locate("config.json")?, parse_config)?;
        let template = read_text(&locate("chat_template.jinja")?, Template::new)?;
        let vocabulary = read_text(&locate("tokenizer.json")?, Vocabulary::new)?;
        let weights = locate("model.safetensors")?;
        let network = read_weights(&weights, &config).map_err(|fault| unusable(&weights, &fault))?;
        let empty_cache =
            GraniteMoeHybridCache::new(true, DType::F32, &config, &Device::Cpu).map_err(failed)?;
        let positions = config.max_position_embeddings;
        Ok(Self { network, empty_cache, template, vocabulary, end_of_turn, positions })
    }
}

fn read_text<T>(path: &Path, parse: fn(&str) -> Result<T, Fault>) -> Result<T, ModelError> {
    fs::read_to_string(path)
        .map_err(Fault::from)
        .and_then(|text| parse(text.trim_start_matches('\u{FEFF}')))
        .map_err(|fault| unusable(path, &fault))
}

/// In f32: on a CPU the 16-bit types are no faster, and 8 bits change which tools this model calls.
fn read_weights(path: &Path, config: &GraniteMoeHybridInternalConfig) -> Result<GraniteMoeHybrid, Fault> {
    let weights = VarBuilder::from_buffered_safetensors(fs::read(path)?, DType::F32, &Device::Cpu)
        .map_err(|error| format!("it is damaged, so delete it and fetch it again: {error}"))?;
    Ok(GraniteMoeHybrid::load(weights, config)?)
}

fn unusable(path: &Path, fault: &Fault) -> ModelError {
    let message = format!("the local model cannot use {path:?}: {}", first_line(fault));
    ModelError::new(ModelErrorKind::Configuration, message)
}

/// The configuration, and the token that ends a turn.
fn parse_config(text: &str) -> Result<(GraniteMoeHybridInternalConfig, u32), Fault> {
    const UNSUPPORTED: &str = "only dense, attention-only Granite 4 models such as granite-4.0-350m can run";

    let json: Value = serde_json::from_str(text)?;
    // candle does not read these, and would run such a model and compute nonsense.
    let expected = [
        ("num_local_experts", Value::from(0)),
        ("position_embedding_type", "rope".into()),
        ("tie_word_embeddings", true.into()),
        ("attention_bias", false.into()),
    ];
    if json["model_type"] != "granitemoehybrid" {
        return Err(format!("model_type is {}, and {UNSUPPORTED}", json["model_type"]).into());
    }
    if let Some((key, _)) = expected.iter().find(|(key, value)| json.get(key).is_some_and(|v| v != value)) {
        return Err(format!("{key} is {}, and {UNSUPPORTED}", json[key]).into());
    }

    let mut config: GraniteMoeHybridConfig = serde_json::from_value(json)?;
    if config.layer_types.iter().any(|layer| matches!(layer, GraniteMoeHybridLayerType::Mamba)) {
        return Err(format!("it has Mamba layers, and {UNSUPPORTED}").into());
    }
    let heads = config.num_attention_heads.min(config.num_key_value_heads());
    if heads == 0 || config.hidden_size < config.num_attention_heads || config.num_hidden_layers > 1024 {
        return Err("its numbers of heads and layers are impossible".into());
    }
    let end_of_turn = config.eos_token_id.ok_or("it has no eos_token_id")?;
    config.max_position_embeddings = config.max_position_embeddings.min(MAX_POSITIONS);
    Ok((config.into_config(false), end_of_turn))
}
