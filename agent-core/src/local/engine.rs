//! Generates one reply at a time.

use agent_granite::{Context, Sampler};

use super::cache::Conversations;
use super::checkpoint::{Checkpoint, Fault};
use super::output::Output;
use super::vocabulary::guard;
use super::{chat, failed};
use crate::model::{Finish, ModelError, ModelErrorKind, Reply, Request, Settings, ToolChoice, Usage};

/// Attention is quadratic, and on a CPU a longer prompt would look like a hang.
const MAX_PROMPT_TOKENS: usize = 8192;
const DEFAULT_MAX_TOKENS: u32 = 1024;
/// Faster and smaller than reading a long prompt at once, and a chance to notice that nobody waits.
const PROMPT_CHUNK: usize = 120;

/// A request that owns its data.
pub(super) struct Task {
    variables: String,
    tool_choice: ToolChoice,
    settings: Settings,
}

impl Task {
    pub(super) fn new(request: &Request<'_>) -> Result<Self, ModelError> {
        if !request.settings.hosted_tools.is_empty() {
            let message = "the local model has no hosted tools: remove them, or choose another model";
            return Err(ModelError::new(ModelErrorKind::Configuration, message));
        }
        let refuse = |what: &str| {
            let message = format!("the tool choice requires {what}, and none is offered");
            Err(ModelError::new(ModelErrorKind::Configuration, message))
        };
        let tool_choice = match request.tool_choice {
            ToolChoice::Tool(name) if !request.tools.iter().any(|tool| tool.name() == name) => {
                return refuse(&format!("a tool named {name:?}"));
            }
            ToolChoice::Required if request.tools.is_empty() => return refuse("a tool"),
            _ if request.tools.is_empty() => ToolChoice::None,
            choice => choice.clone(),
        };
        Ok(Self { variables: chat::variables(request)?, tool_choice, settings: request.settings.clone() })
    }

    /// The start of the reply, where the model has no say in it. Each ends at a boundary between tokens.
    fn opening(&self) -> String {
        match &self.tool_choice {
            ToolChoice::Required => "<tool_call>\n{\"name\": \"".into(),
            ToolChoice::Tool(name) => {
                let name = guard(&serde_json::Value::from(name.as_str()).to_string());
                format!("<tool_call>\n{{\"name\": {name}, \"arguments\":")
            }
            _ => String::new(),
        }
    }
}

/// Whoever waits for a reply.
pub(super) trait Listener {
    fn text(&self, text: &str);
    fn has_left(&self) -> bool;
}

pub(super) struct Engine {
    checkpoint: Checkpoint,
    conversations: Conversations<Context>,
}

impl Engine {
    pub(super) fn new(checkpoint: Checkpoint) -> Self {
        Self { checkpoint, conversations: Conversations::new() }
    }

    /// Returns early, with a reply that is cut off, once the listener has left.
    pub(super) fn respond(&mut self, task: &Task, listener: &dyn Listener) -> Result<Reply, ModelError> {
        let Checkpoint { template, vocabulary, positions, network, .. } = &self.checkpoint;
        let prompt =
            template.render(&task.variables).and_then(|text| vocabulary.encode(&text)).map_err(failed)?;
        let limit = MAX_PROMPT_TOKENS.min(positions.saturating_sub(1));
        if prompt.len() > limit {
            return Err(chat::overflow(prompt.len(), limit, "tokens"));
        }
        // A context holds no logits, so the last token is always read anew.
        let (&last, history) =
            prompt.split_last().ok_or_else(|| failed("its chat template wrote nothing"))?;

        let mut context = self.conversations.resume(history).unwrap_or_else(|| network.empty_context());
        let cached = context.tokens().len();
        for chunk in history[cached..].chunks(PROMPT_CHUNK).take_while(|_| !listener.has_left()) {
            network.read(&mut context, chunk).map_err(failed)?;
        }
        let before_reply = context.tokens().len();
        let mut reply = self.generate(&mut context, last, task, listener).map_err(failed)?;
        self.conversations.keep(context, before_reply);
        reply.usage.input_tokens = prompt.len() as u64;
        reply.usage.cached_tokens = cached as u64;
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
        let settings = &task.settings;
        let room = positions - context.tokens().len() - 1;
        let max_tokens = room.min(settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS) as usize);
        let mut sampler = Sampler::new(settings.seed, settings.temperature, settings.top_p);
        let emit = |text: &str| listener.text(text);
        let mut output = Output::new(vocabulary, &settings.stop, &emit);

        // After a call that was asked for by name, the model could go on to call another tool.
        let one_call =
            matches!(task.tool_choice, ToolChoice::Tool(_)) || settings.parallel_calls == Some(false);

        let mut unread = vec![last_of_prompt];
        for token in vocabulary.encode(&task.opening())?.into_iter().take(max_tokens) {
            output.push(token)?;
            unread.push(token);
        }
        let mut written = unread.len() - 1;
        let mut finish = Finish::Length;
        while written < max_tokens && !listener.has_left() {
            let mut logits = network.predict(context, &unread)?;
            if task.tool_choice == ToolChoice::None
                && let Some(logit) = logits.get_mut(vocabulary.call_start as usize)
            {
                *logit = f32::NEG_INFINITY;
            }
            let token = sampler.sample(logits);
            written += 1;
            if token != *end_of_turn {
                output.push(token)?;
            }
            if token == *end_of_turn || (one_call && token == vocabulary.call_end) || output.is_stopped() {
                finish = Finish::Complete;
                break;
            }
            unread = vec![token];
        }
        Ok(Reply { finish, usage: Usage::new(0, written as u64), ..Reply::new(output.finish()?) })
    }
}
