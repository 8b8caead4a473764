//! Generates one reply at a time.

use crate::checkpoint::Checkpoint;
use crate::conversations::Conversations;
use crate::output::Output;
use crate::sampler::Sampler;
use crate::{Calls, Context, Error, Fault, Reply, Task};

/// Attention is quadratic, and on a CPU a longer prompt would look like a hang.
const MAX_PROMPT_TOKENS: usize = 8192;
const DEFAULT_MAX_TOKENS: u32 = 1024;
/// Faster and smaller than reading a long prompt at once, and a chance to notice that nobody waits.
const PROMPT_CHUNK: usize = 120;

/// Whoever waits for a reply.
pub(crate) trait Listener {
    fn text(&self, text: &str);
    fn has_left(&self) -> bool;
}

pub(crate) struct Engine {
    checkpoint: Checkpoint,
    conversations: Conversations<Context>,
}

impl Engine {
    pub(crate) fn new(checkpoint: Checkpoint) -> Self {
        Self { checkpoint, conversations: Conversations::new() }
    }

    /// Returns early, with a reply that is cut off, once the listener has left.
    pub(crate) fn respond(&mut self, task: &Task, listener: &dyn Listener) -> Result<Reply, Error> {
        let Checkpoint { template, vocabulary, positions, network, .. } = &self.checkpoint;
        let prompt = template
            .render(&task.prompt.0)
            .and_then(|text| vocabulary.encode(&text))
            .map_err(Error::failed)?;
        let limit = MAX_PROMPT_TOKENS.min(positions.saturating_sub(1));
        if prompt.len() > limit {
            return Err(Error::overflow(prompt.len(), limit, "tokens"));
        }
        // A context holds no logits, so the last token is always read anew.
        let (&last, history) =
            prompt.split_last().ok_or_else(|| Error::failed("its chat template wrote nothing"))?;

        let mut context = self.conversations.resume(history).unwrap_or_else(|| network.empty_context());
        let cached = context.tokens().len();
        for chunk in history[cached..].chunks(PROMPT_CHUNK).take_while(|_| !listener.has_left()) {
            network.read(&mut context, chunk).map_err(Error::failed)?;
        }
        let before_reply = context.tokens().len();
        let mut reply = self.generate(&mut context, last, task, listener).map_err(Error::failed)?;
        self.conversations.keep(context, before_reply);
        reply.input_tokens = prompt.len() as u64;
        reply.cached_tokens = cached as u64;
        Ok(reply)
    }

    fn generate(
        &self,
        context: &mut Context,
        last_of_prompt: u32,
        task: &Task,
        listener: &dyn Listener,
    ) -> Result<Reply, Fault> {
        let Checkpoint { network, vocabulary, positions, end_of_turn, .. } = &self.checkpoint;
        let room = positions - context.tokens().len() - 1;
        let max_tokens = room.min(task.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS) as usize);
        let mut sampler = Sampler::new(task.seed, task.temperature, task.top_p);
        let emit = |text: &str| listener.text(text);
        let mut output = Output::new(vocabulary, &task.stop, &emit);

        let mut unread = vec![last_of_prompt];
        for token in vocabulary.encode(&task.opening())?.into_iter().take(max_tokens) {
            output.push(token)?;
            unread.push(token);
        }
        let mut written = unread.len() - 1;
        let mut is_cut_off = true;
        while written < max_tokens && !listener.has_left() {
            let mut logits = network.predict(context, &unread)?;
            if task.calls == Calls::None
                && let Some(logit) = logits.get_mut(vocabulary.call_start as usize)
            {
                *logit = f32::NEG_INFINITY;
            }
            let token = sampler.sample(logits);
            written += 1;
            if token != *end_of_turn {
                output.push(token)?;
            }
            let was_last_call = token == vocabulary.call_end && task.ends_after_one_call();
            if token == *end_of_turn || was_last_call || output.is_stopped() {
                is_cut_off = false;
                break;
            }
            unread = vec![token];
        }
        Ok(Reply { parts: output.finish()?, is_cut_off, output_tokens: written as u64, ..Reply::default() })
    }
}
