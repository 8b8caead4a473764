//! A checkpoint of the real architecture, small enough to make for each test.
//!
//! Its layer is all zeros and its embeddings lie on a circle, so the likeliest token is always the one
//! just read. Its template ends in `a`, so it answers `aaa..` until it is stopped.

use std::f32::consts::TAU;
use std::sync::Arc;

use agent_core::model::Model;
use agent_core::provider::IntoModel;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

const WIDTH: usize = 4;
const MARKERS: [&str; 3] = ["<|end_of_text|>", "<tool_call>", "</tool_call>"];
const TEMPLATE: &str = "{% for message in messages %}{% if message.role == 'assistant' %}a{% endif %}\
                        {{ message.content }}<|end_of_text|>{% endfor %}a";

/// The names and contents of its files.
pub fn files() -> [(&'static str, Vec<u8>); 4] {
    let characters: Map<_, _> = ('!'..='~').zip(0..).map(|(text, id)| (text.into(), id.into())).collect();
    let markers: Vec<_> =
        MARKERS.iter().zip(characters.len()..).map(|(text, id)| json!({"id": id, "content": text})).collect();
    let size = characters.len() + markers.len();
    let config = json!({
        "model_type": "granitemoehybrid", "vocab_size": size, "eos_token_id": characters.len(),
        "hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 1,
        "rms_norm_eps": 1e-5, "max_position_embeddings": 32768,
    });
    let tokenizer = json!({
        "added_tokens": markers,
        "decoder": {"type": "Fuse"},
        "model": {"type": "BPE", "vocab": characters, "merges": []},
    });
    [
        ("config.json", config.to_string().into()),
        ("chat_template.jinja", TEMPLATE.into()),
        ("tokenizer.json", tokenizer.to_string().into()),
        ("model.safetensors", weights(size)),
    ]
}

pub fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files() {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

pub fn model_string(folder: &TempDir) -> String {
    format!("local/{}", folder.path().display())
}

pub fn model(folder: &TempDir) -> Arc<dyn Model> {
    model_string(folder).into_model().unwrap()
}

fn weights(vocabulary: usize) -> Vec<u8> {
    let mut header = Map::new();
    let mut data = Vec::new();
    let mut add = |name: &str, shape: &[usize], values: Vec<f32>| {
        let start = data.len();
        data.extend(values.into_iter().flat_map(f32::to_le_bytes));
        let entry = json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]});
        header.insert(format!("model.{name}.weight"), entry);
    };
    let angles = (0..vocabulary).map(|token| TAU * token as f32 / vocabulary as f32);
    add("embed_tokens", &[vocabulary, WIDTH], angles.flat_map(|at| [at.cos(), at.sin(), 0.0, 0.0]).collect());
    for norm in ["norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"] {
        add(norm, &[WIDTH], vec![1.0; WIDTH]);
    }
    let attention = ["q", "k", "v", "o"].map(|name| (format!("self_attn.{name}_proj"), WIDTH));
    let mlp = [("shared_mlp.input_linear".into(), 2 * WIDTH), ("shared_mlp.output_linear".into(), WIDTH)];
    for (name, rows) in attention.into_iter().chain(mlp) {
        add(&format!("layers.0.{name}"), &[rows, WIDTH], vec![0.0; rows * WIDTH]);
    }
    let header = Value::Object(header).to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()
}
