//! A checkpoint's `config.json`.

use serde::Deserialize;
use serde_json::Value;

use crate::Fault;

const UNSUPPORTED: &str = "only dense, attention-only Granite 4 models such as granite-4.0-350m can run";
/// Far above any real model's, and low enough that no product of two sizes overflows.
const MAX_SIZE: usize = 1 << 15;

/// The shape of a network that can run here.
#[derive(Debug, Deserialize)]
pub struct Config {
    /// The token that ends a turn.
    pub eos_token_id: u32,
    /// The most tokens of prompt and reply together.
    pub max_position_embeddings: usize,
    pub(crate) vocab_size: usize,
    pub(crate) hidden_size: usize,
    pub(crate) num_hidden_layers: usize,
    pub(crate) num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    intermediate_size: usize,
    shared_intermediate_size: Option<usize>,
    pub(crate) rms_norm_eps: f32,
    rope_theta: Option<f32>,
    /// Where version 5 of `transformers` saves the former.
    rope_parameters: Option<RopeParameters>,
    #[serde(default = "one")]
    pub(crate) attention_multiplier: f32,
    #[serde(default = "one")]
    pub(crate) embedding_multiplier: f32,
    #[serde(default = "one")]
    pub(crate) residual_multiplier: f32,
    #[serde(default = "one")]
    pub(crate) logits_scaling: f32,
}

#[derive(Debug, Deserialize)]
struct RopeParameters {
    rope_theta: f32,
}

fn one() -> f32 {
    1.0
}

impl Config {
    /// Refuses a model of any other architecture, which would compute nonsense.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let json: Value = serde_json::from_str(text)?;
        if json["model_type"] != "granitemoehybrid" {
            return Err(format!("model_type is {}, and {UNSUPPORTED}", json["model_type"]).into());
        }
        for (key, expected) in [
            ("num_local_experts", Value::from(0)),
            ("position_embedding_type", "rope".into()),
            ("rope_scaling", Value::Null),
            ("rope_parameters/rope_type", "default".into()),
            ("hidden_act", "silu".into()),
            ("tie_word_embeddings", true.into()),
            ("attention_bias", false.into()),
        ] {
            if let Some(found) = json.pointer(&format!("/{key}")).filter(|found| **found != expected) {
                return Err(format!("{key} is {found}, and {UNSUPPORTED}").into());
            }
        }
        if json["layer_types"].as_array().into_iter().flatten().any(|layer| layer != "attention") {
            return Err(format!("it has Mamba or other such layers, and {UNSUPPORTED}").into());
        }
        let config: Self = serde_json::from_value(json)?;
        if !config.is_possible() {
            return Err("its sizes, its multipliers or its numbers of heads and layers are impossible".into());
        }
        Ok(config)
    }

    fn is_possible(&self) -> bool {
        let heads = self.num_attention_heads;
        let shared_heads = self.shared_heads();
        let sizes = [self.hidden_size, self.inner_size(), self.num_hidden_layers, heads, shared_heads];
        sizes.iter().all(|size| (1..=MAX_SIZE).contains(size))
            && self.vocab_size > 0
            && self.attention_multiplier.min(self.logits_scaling) > 0.0
            && heads.is_multiple_of(shared_heads)
            && self.hidden_size.is_multiple_of(2 * heads)
    }

    /// The heads of keys and values, each of which serves a group of the query heads.
    pub(crate) fn shared_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub(crate) fn head_size(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }

    pub(crate) fn inner_size(&self) -> usize {
        self.shared_intermediate_size.unwrap_or(self.intermediate_size)
    }

    pub(crate) fn rope_base(&self) -> f32 {
        self.rope_parameters.as_ref().map(|rope| rope.rope_theta).or(self.rope_theta).unwrap_or(10_000.0)
    }
}
