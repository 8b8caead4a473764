//! Sentence embeddings from sentence-transformers/all-MiniLM-L6-v2, downloaded once (90 MB).

use anyhow::{Error, Result};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use tokenizers::Tokenizer;

pub struct Embedder {
    model: BertModel,
    tokenizer: Tokenizer,
}

impl Embedder {
    pub async fn load() -> Result<Self> {
        // The local model's downloader is built already. It is internal, so your program needs its own.
        let files = ["config.json", "tokenizer.json", "model.safetensors"];
        let download = move || agent_granite::download("sentence-transformers/all-MiniLM-L6-v2", files);
        let [config, tokenizer, weights] = tokio::task::spawn_blocking(download).await??;

        let config = serde_json::from_slice(&std::fs::read(config)?)?;
        let weights =
            VarBuilder::from_buffered_safetensors(std::fs::read(weights)?, DType::F32, &Device::Cpu)?;
        let mut tokenizer = Tokenizer::from_file(tokenizer).map_err(Error::from_boxed)?;
        tokenizer.with_padding(None);
        Ok(Self { model: BertModel::load(weights, &config)?, tokenizer })
    }

    /// The mean over the tokens at unit length, so that a dot product is the cosine.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        let tokens = self.tokenizer.encode(text, true).map_err(Error::from_boxed)?;
        let ids = Tensor::new(tokens.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        let mean = self.model.forward(&ids, &ids.zeros_like()?, None)?.mean(1)?.squeeze(0)?;
        Ok(mean.broadcast_div(&mean.sqr()?.sum_all()?.sqrt()?)?.to_vec1()?)
    }
}
