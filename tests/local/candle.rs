//! The network's logits, beside those of an independent implementation, on random weights.

use std::collections::HashMap;

use agent_granite::{Config, Network};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::granitemoehybrid::{
    GraniteMoeHybrid, GraniteMoeHybridCache, GraniteMoeHybridConfig,
};
use serde_json::json;
use tempfile::NamedTempFile;

// None of these fills a whole vector, panel or block.
const VOCABULARY: usize = 1100;
const WIDTH: usize = 6 * 34;
const SHARED: usize = 2 * 34;
const INNER: usize = 70;

fn config() -> String {
    let config = json!({
        "model_type": "granitemoehybrid", "vocab_size": VOCABULARY, "eos_token_id": 0, "hidden_size": WIDTH,
        "intermediate_size": 1, "shared_intermediate_size": INNER, "num_hidden_layers": 2,
        "num_attention_heads": 6, "num_key_value_heads": 2, "rms_norm_eps": 1e-2, "rope_theta": 500.0,
        "max_position_embeddings": 64, "attention_multiplier": 2.0, "embedding_multiplier": 3.0,
        "residual_multiplier": 0.7, "logits_scaling": 0.25,
    });
    config.to_string()
}

fn weights(random: &mut fastrand::Rng, format: DType) -> HashMap<String, Tensor> {
    let parts: [(_, &[usize]); 8] = [
        ("input_layernorm", &[WIDTH]),
        ("post_attention_layernorm", &[WIDTH]),
        ("self_attn.q_proj", &[WIDTH, WIDTH]),
        ("self_attn.k_proj", &[SHARED, WIDTH]),
        ("self_attn.v_proj", &[SHARED, WIDTH]),
        ("self_attn.o_proj", &[WIDTH, WIDTH]),
        ("shared_mlp.input_linear", &[2 * INNER, WIDTH]),
        ("shared_mlp.output_linear", &[WIDTH, INNER]),
    ];
    let layers =
        (0..2).flat_map(|layer| parts.map(|(part, shape)| (format!("layers.{layer}.{part}"), shape)));
    let ends: [(_, &[usize]); 2] = [("embed_tokens".into(), &[VOCABULARY, WIDTH]), ("norm".into(), &[WIDTH])];
    let tensors = layers.chain(ends).map(|(name, shape)| {
        let scale = if shape.len() == 1 { 2.0 } else { 0.3 };
        let values = (0..shape.iter().product::<usize>()).map(|_| (random.f32() - 0.5) * scale).collect();
        let tensor = Tensor::from_vec(values, shape, &Device::Cpu).unwrap();
        (format!("model.{name}.weight"), tensor.to_dtype(format).unwrap())
    });
    tensors.collect()
}

#[test]
fn logits_equal_candles_in_every_format_however_the_prompt_is_divided() {
    let mut random = fastrand::Rng::with_seed(1);
    for format in [DType::BF16, DType::F16, DType::F32] {
        let weights = weights(&mut random, format);
        let file = NamedTempFile::new().unwrap();
        candle_core::safetensors::save(&weights, file.path()).unwrap();
        let tokens: Vec<_> = (0..45).map(|_| random.u32(..VOCABULARY as u32)).collect();

        let shape = serde_json::from_str::<GraniteMoeHybridConfig>(&config()).unwrap().into_config(false);
        let theirs =
            GraniteMoeHybrid::load(VarBuilder::from_tensors(weights, DType::F32, &Device::Cpu), &shape);
        let mut cache = GraniteMoeHybridCache::new(true, DType::F32, &shape, &Device::Cpu).unwrap();
        let input = Tensor::from_slice(&tokens, (1, tokens.len()), &Device::Cpu).unwrap();
        let expected =
            theirs.unwrap().forward(&input, 0, &mut cache).unwrap().to_vec2::<f32>().unwrap().remove(0);

        let ours = Network::load(Config::parse(&config()).unwrap(), file.path()).unwrap();
        let mut whole = ours.empty_context();
        let logits = ours.predict(&mut whole, &tokens).unwrap();
        assert_eq!(logits.len(), expected.len());
        assert!(expected.iter().any(|logit| logit.abs() > 5.0));
        for (ours, theirs) in logits.iter().zip(expected) {
            assert!((ours - theirs).abs() < 1e-3, "{format:?}: {ours} is not {theirs}");
        }
        for kept in [0, 7, 32, 42] {
            let mut context = whole.prefix(kept);
            tokens[kept..44].chunks(11).for_each(|chunk| ours.read(&mut context, chunk).unwrap());
            assert_eq!(ours.predict(&mut context, &tokens[44..]).unwrap(), logits);
        }
    }
}
