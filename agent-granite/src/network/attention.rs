//! Causal attention with rotary positions, where a group of query heads shares its keys and values.

use rayon::prelude::*;

use super::Config;
use super::elementwise::softmax;
use super::kernel::Wide;
use super::matrix::Matrix;

/// The tokens of one task, which keeps its scores in the processor's cache.
const TOKENS_AT_ONCE: usize = 6;

/// What one shared head remembers of the tokens read so far.
pub(crate) struct Head {
    keys: Matrix<Wide>,
    values: Matrix<Wide>,
}

impl Head {
    pub(crate) fn new(config: &Config) -> Self {
        Self { keys: Matrix::without_inputs(0), values: Matrix::without_inputs(config.head_size()) }
    }

    pub(crate) fn prefix(&self, tokens: usize) -> Self {
        Self { keys: self.keys.first_outputs(tokens), values: self.values.first_inputs(tokens) }
    }

    /// Answers a group of queries for each token from `position` on.
    fn answer(&self, queries: &[f32], position: usize, config: &Config) -> Vec<f32> {
        let group = config.num_attention_heads / config.shared_heads();
        let mut scores = self.keys.apply(queries);
        for (query, scores) in scores.chunks_mut(self.keys.outputs).enumerate() {
            let (past, future) = scores.split_at_mut(position + query / group + 1);
            softmax(past, config.attention_multiplier);
            future.fill(0.0);
        }
        self.values.apply(&scores)
    }
}

/// Adds some tokens to a layer's `heads`, and returns what each finds there. All have a row for each token.
pub(crate) fn attend(heads: &mut [Head], [queries, keys, values]: [&[f32]; 3], config: &Config) -> Vec<f32> {
    let size = config.head_size();
    let width = config.hidden_size;
    let position = heads[0].keys.outputs;
    let count = heads.len();
    let group_width = width / heads.len();
    let by_head = heads.par_iter_mut().enumerate().map(|(index, head)| {
        for (key, value) in keys.chunks(size).zip(values.chunks(size)).skip(index).step_by(count) {
            head.keys.push_output(key);
            head.values.push_input(value);
        }
        let queries = queries.chunks(group_width).skip(index).step_by(count).collect::<Vec<_>>().concat();
        let tasks = queries.par_chunks(TOKENS_AT_ONCE * group_width).enumerate();
        let answers =
            tasks.map(|(task, queries)| head.answer(queries, position + task * TOKENS_AT_ONCE, config));
        answers.collect::<Vec<_>>().concat()
    });
    let by_head: Vec<_> = by_head.collect();
    let mut answers = Vec::with_capacity(queries.len());
    for token in 0..queries.len() / width {
        by_head
            .iter()
            .for_each(|head| answers.extend_from_slice(&head[token * group_width..][..group_width]));
    }
    answers
}

/// The sines and cosines that mark each of some tokens with its position.
pub(crate) struct Rotations(Vec<Vec<(f32, f32)>>);

impl Rotations {
    pub(crate) fn new(positions: std::ops::Range<usize>, config: &Config) -> Self {
        let pairs = config.head_size() / 2;
        let speeds: Vec<_> =
            (0..pairs).map(|pair| config.rope_base().powf(pair as f32 / pairs as f32).recip()).collect();
        Self(positions.map(|at| speeds.iter().map(|speed| (at as f32 * speed).sin_cos()).collect()).collect())
    }

    /// Turns every head of each token's row.
    pub(crate) fn apply(&self, mut rows: Vec<f32>) -> Vec<f32> {
        let width = rows.len() / self.0.len();
        for (row, angles) in rows.chunks_mut(width).zip(&self.0) {
            for (xs, ys) in row.chunks_mut(2 * angles.len()).map(|head| head.split_at_mut(angles.len())) {
                for ((x, y), (sin, cos)) in xs.iter_mut().zip(ys).zip(angles) {
                    (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
                }
            }
        }
        rows
    }
}
