//! The layers, and one pass through them.
//!
//! Writing a token reads every weight once, so its speed is that of memory. Tensor libraries multiply
//! like types, which means either twice the bytes or 16-bit sums. Here the weights stay in the
//! checkpoint's bf16 and are widened, exactly, in registers. All arithmetic is in f32.

mod attention;
mod config;
mod elementwise;
mod kernel;
mod matrix;
mod weights;

use std::fmt;
use std::path::Path;

use rayon::{ThreadPool, ThreadPoolBuilder};

use self::attention::{Head, Rotations, attend};
pub use self::config::Config;
pub(crate) use self::elementwise::softmax;
use self::elementwise::{gated, normalised};
use self::weights::{Weights, WeightsFile};
use crate::Fault;

/// A model's weights, and the threads that multiply by them.
pub struct Network {
    config: Config,
    /// Also turns the last layer's output into logits.
    embeddings: Weights,
    layers: Vec<Layer>,
    last_norm: Vec<f32>,
    /// Not rayon's global pool, where a long prompt would hold up the host's own work.
    threads: ThreadPool,
}

/// The tokens that a network has read, and what each layer remembers of them.
pub struct Context {
    tokens: Vec<u32>,
    heads: Vec<Head>,
}

impl Network {
    /// Reads a safetensors file.
    pub fn load(config: Config, path: &Path) -> Result<Self, Fault> {
        let mut file = WeightsFile::open(path)?;
        let threads = ThreadPoolBuilder::new().thread_name(|index| format!("local-model-{index}")).build()?;
        let (embeddings, layers, last_norm) = threads.install(|| {
            let embeddings = file.matrix("embed_tokens", config.vocab_size, config.hidden_size)?;
            let layers = (0..config.num_hidden_layers).map(|index| Layer::load(&mut file, index, &config));
            let layers = layers.collect::<Result<_, _>>()?;
            Ok::<_, Fault>((embeddings, layers, file.vector("norm", config.hidden_size)?))
        })?;
        Ok(Self { config, embeddings, layers, last_norm, threads })
    }

    /// A context in which nothing has been read.
    pub fn empty_context(&self) -> Context {
        let heads = (0..self.layers.len() * self.config.shared_heads()).map(|_| Head::new(&self.config));
        Context { tokens: Vec::new(), heads: heads.collect() }
    }

    /// Extends the context by at least one token.
    pub fn read(&self, context: &mut Context, tokens: &[u32]) -> Result<(), Fault> {
        self.threads.install(|| self.pass(context, tokens).map(drop))
    }

    /// Extends the context by at least one token, and returns the logits of the one that follows.
    pub fn predict(&self, context: &mut Context, tokens: &[u32]) -> Result<Vec<f32>, Fault> {
        self.threads.install(|| {
            let rows = self.pass(context, tokens)?;
            let config = &self.config;
            let last =
                normalised(&rows[rows.len() - config.hidden_size..], &self.last_norm, config.rms_norm_eps);
            Ok(self.embeddings.apply(&last).into_iter().map(|logit| logit / config.logits_scaling).collect())
        })
    }

    fn pass(&self, context: &mut Context, tokens: &[u32]) -> Result<Vec<f32>, Fault> {
        let config = &self.config;
        if let Some(token) = tokens.iter().find(|token| **token as usize >= config.vocab_size) {
            return Err(format!("its tokenizer wrote token {token}, for which it has no weights").into());
        }
        let embedded = tokens.iter().flat_map(|token| self.embeddings.of(*token as usize));
        let mut rows: Vec<_> = embedded.map(|x| x * config.embedding_multiplier).collect();
        let rotations = Rotations::new(context.tokens.len()..context.tokens.len() + tokens.len(), config);
        for (layer, heads) in self.layers.iter().zip(context.heads.chunks_mut(config.shared_heads())) {
            layer.pass(&mut rows, heads, &rotations, config);
        }
        context.tokens.extend(tokens);
        Ok(rows)
    }
}

impl Context {
    /// What has been read.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// A copy as it was after its first `tokens` tokens.
    #[must_use]
    pub fn prefix(&self, tokens: usize) -> Self {
        let heads = self.heads.iter().map(|head| head.prefix(tokens)).collect();
        Self { tokens: self.tokens[..tokens].to_vec(), heads }
    }
}

struct Layer {
    attention_norm: Vec<f32>,
    queries: Weights,
    keys: Weights,
    values: Weights,
    attention_output: Weights,
    mlp_norm: Vec<f32>,
    mlp_input: Weights,
    mlp_output: Weights,
}

impl Layer {
    fn load(file: &mut WeightsFile, index: usize, config: &Config) -> Result<Self, Fault> {
        let name = |part| format!("layers.{index}.{part}");
        let width = config.hidden_size;
        let inner = config.inner_size();
        let shared = config.shared_heads() * config.head_size();
        Ok(Self {
            attention_norm: file.vector(&name("input_layernorm"), width)?,
            queries: file.matrix(&name("self_attn.q_proj"), width, width)?,
            keys: file.matrix(&name("self_attn.k_proj"), shared, width)?,
            values: file.matrix(&name("self_attn.v_proj"), shared, width)?,
            attention_output: file.matrix(&name("self_attn.o_proj"), width, width)?,
            mlp_norm: file.vector(&name("post_attention_layernorm"), width)?,
            mlp_input: file.matrix(&name("shared_mlp.input_linear"), 2 * inner, width)?,
            mlp_output: file.matrix(&name("shared_mlp.output_linear"), width, inner)?,
        })
    }

    fn pass(&self, rows: &mut [f32], heads: &mut [Head], rotations: &Rotations, config: &Config) {
        let add = |rows: &mut [f32], changes: Vec<f32>| {
            rows.iter_mut().zip(changes).for_each(|(x, change)| *x += change * config.residual_multiplier);
        };
        let input = normalised(rows, &self.attention_norm, config.rms_norm_eps);
        let (queries, (keys, values)) = rayon::join(
            || rotations.apply(self.queries.apply(&input)),
            || rayon::join(|| rotations.apply(self.keys.apply(&input)), || self.values.apply(&input)),
        );
        add(rows, self.attention_output.apply(&attend(heads, [&queries, &keys, &values], config)));

        let input = normalised(rows, &self.mlp_norm, config.rms_norm_eps);
        add(rows, self.mlp_output.apply(&gated(&self.mlp_input.apply(&input), config.inner_size())));
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network").field("config", &self.config).finish_non_exhaustive()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("tokens", &self.tokens.len()).finish_non_exhaustive()
    }
}
